"""What needs a person, what is under way and what was done: for the Overview, day notes and `status`.

The moment and the open windows are given, since notes may know neither. The shapes here are public.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import islice

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import days_after
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import day_path, handoff_path, session_path
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.sources import PROPOSED
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.log import days
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import USER
from aimemory_vault.log.bodies import AT_THE_COMMIT, read_commits, read_outcome
from aimemory_vault.log.format import Event
from aimemory_vault.memory import decisions
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.decisions import Decision
from aimemory_vault.memory.format import Entry
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.tables import Session
from aimemory_vault.sessions.taken_over import is_finished
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.tables import Task

QUIET_DAYS = 7  # after so long with no event, open work counts as stuck, and a cut-off session is forgotten
TITLE_CHARS = 120
DETAIL_CHARS = 200

_LATEST_DAYS = 3
_MOST_DAYS = 62  # of a period
_MOST_IN_A_DAY = 10  # unless a period is asked for
_MOST_DECISIONS = 5  # of a task
# What a close says of files, before and after its result.
_OF_FILES = regex(
    r"^(?:← \S+ )?\S*handoff_\S+\.md(?: \(\w+\))?[.:]?(?: [—-])?(?: |$)| See(?: \S*handoff_\S*|…)$"
)


@dataclass
class Item:
    kind: str  # handoff, task, session, memory, decision or knowledge
    id: str  # by which commands know it
    title: str
    agent: str | None
    state: str
    at: str | None
    note: str | None
    detail: str = ""
    to: list[str] = field(default_factory=list)
    reply_by: str | None = None
    branch: str | None = None  # of a session, or of an event that this checkout lacks
    session: str | None = None
    decisions: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    tests_failed: bool = False  # in its last run
    reverted: bool = False  # one of its commits
    verdict: str | None = None  # of the task's latest review
    window: str | None = None  # where a session waits for the user


@dataclass
class DoneDay:
    date: str
    event_count: int
    note: str
    items: list[Item]  # newest first
    more: bool  # the day's note has earlier ones


@dataclass
class DeskSection:
    count: int
    items: list[Item]  # the first few
    more: dict[str, int]  # the others, by kind


@dataclass
class Desk:
    needs_you: DeskSection
    working_now: DeskSection
    stuck: DeskSection
    between_agents: DeskSection
    done: list[DoneDay]

    def sections(self) -> list[tuple[str, DeskSection]]:
        """All but Done, with their headings."""
        return [
            ("Needs you", self.needs_you),
            ("Working now", self.working_now),
            ("Stuck", self.stuck),
            ("Waiting between agents", self.between_agents),
        ]

    def items(self) -> list[Item]:
        above = [item for _, part in self.sections() for item in part.items]
        return above + [item for day in self.done for item in day.items]


def read_desk(
    db: Db,
    stuck_ends: list[str],
    today: str,
    most: int,
    windows: Mapping[str, Item] | None = None,
    since: str | None = None,
) -> Desk:
    """`windows` are the open sessions, if known. `since` narrows Stuck and Done, never what waits."""
    quiet_before = days_after(today, -QUIET_DAYS) if today else ""
    asked, stale, between = _waiting(db, most)
    blocked, half_done = _unfinished(db, stuck_ends, most)
    proposals = [_proposal_item(entry) for entry in memories.entries(db) if entry.source == PROPOSED]
    stopped = {item.id: item for item in _stopped_sessions(db, quiet_before, windows)}
    under_way = [item for item in _under_way(db, quiet_before, windows) if item.session not in stopped]
    working = [item for item in under_way if item.state in ("open", "working", "idle")]
    cut_off = [i for i in under_way if i.state in ("interrupted", "quiet") and not _is_taken_over(db, i)]
    stuck = _section(most, _whole(cut_off), half_done, stale, since=since or "")
    # Neither what is stuck nor a turn that ends in an open question is done.
    not_done = {item.id for item in (*blocked.items, *stuck.items) if item.kind == "task"}
    asking = (sessions.last_turn(db, key) for key, item in stopped.items() if item.state == "question")
    not_done.update(turn.task or f"{turn.key} {turn.turn}" for turn in asking if turn)
    not_done.update(_ended_for_a_commit(db, [*working, *stopped.values()]))
    needs_you = _section(most, _whole(list(stopped.values())), asked, blocked, _whole(proposals))
    done = _done_days(db, most, since, not_done)
    return Desk(needs_you, _section(most, _whole(working)), stuck, _section(most, between), done)


def _ended_for_a_commit(db: Db, at_work: Sequence[Item]) -> Iterator[str]:
    """The tasks of these sessions' open turns. The commit may yet be refused."""
    for item in at_work:
        turn = sessions.last_turn(db, item.id) if item.kind == "session" and item.state != "idle" else None
        task = tasks.by_id(db, turn.task) if turn else None
        if task and task.end_seq and AT_THE_COMMIT in events.by_seq(db, task.end_seq).body:
            yield task.id


def ended_task_item(db: Db, end: Event, task: Task | None) -> Item:
    """An end with no start is titled by its own words."""
    words = shorten(read_outcome(end.body)[1], DETAIL_CHARS)
    began = tasks.context_of(db, task) if task and end.branch else None  # another branch may carry its end
    return Item(
        kind="task",
        id=task.id if task else end.id,
        title=shorten(task.title if task else words or end.summary, TITLE_CHARS),
        agent=task.agent if task else end.agent,
        state=end.outcome or "ended",
        at=end.stamp or None,
        note=tasks.task_path(task) if task else events.event_path(end),
        detail=words if task else "",
        branch=(began and began.branch) or end.branch,
        commits=read_commits(end.body),
    )


def decision_item(decision: Decision) -> Item:
    title, note = shorten(decision.text, DETAIL_CHARS), decisions.decision_path(decision)
    return Item("decision", decision.id, title, decision.agent, decision.status, decision.stamp or None, note)


def _section(most: int, *parts: DeskSection, since: str = "") -> DeskSection:
    """The parts as one."""
    items = [item for part in parts for item in part.items]
    counts = sum((Counter(part.more) for part in parts), Counter(item.kind for item in items))
    shown = [item for item in items if (item.at or "") >= since][:most]
    return DeskSection(counts.total(), shown, dict(counts - Counter(item.kind for item in shown)))


def _whole(items: list[Item]) -> DeskSection:
    return DeskSection(len(items), items, {})


def _waiting(db: Db, most: int) -> Iterator[DeskSection]:
    """The handoffs that wait for the user, the stale ones among the rest, and all others."""
    roster = events.roster_of(db)
    own = [name for name in handoffs.waiting_addresses(db) if roster.group(name) == roster.group(USER)]
    for keys in handoffs.waiting_keys(db, own):
        items = list(map(_handoff_item, handoffs.by_keys(db, keys[:most])))
        yield DeskSection(len(keys), items, {"handoff": len(keys[most:])})


def _unfinished(db: Db, stuck_ends: list[str], most: int) -> Iterator[DeskSection]:
    """The blocked work, and the partial."""
    for ends in tasks.blocked_and_partial(db, stuck_ends):
        items = [ended_task_item(db, *work) for work in tasks.work_of(db, ends[:most])]
        yield DeskSection(len(ends), items, {"task": len(ends[most:])})


def _stopped_sessions(db: Db, quiet_before: str, windows: Mapping[str, Item] | None) -> Iterator[Item]:
    """Those that wait at a dialog or a question. A question outlasts its window until the end is recorded."""
    for session in sessions.waiting(db):
        is_open = session.last_at >= quiet_before if windows is None else session.key in windows
        is_question = session.state != "working"
        is_waiting = is_open or (is_question and session.last_at >= quiet_before)
        if is_waiting and (turn := sessions.last_turn(db, session.key)):
            item, folder = _session_item(session, turn.request), os.path.basename(session.worktree or "")
            item.state = "question" if is_question else "permission"
            item.detail = shorten(session.waits_for or "", DETAIL_CHARS)
            item.window = f"the {session.harness} window in {folder}" if is_open else None
            yield item


def _is_taken_over(db: Db, item: Item) -> bool:
    turn = sessions.last_turn(db, item.session) if item.session and item.state == "interrupted" else None
    return bool(turn and is_finished(db, turn))


def _under_way(db: Db, quiet_before: str, windows: Mapping[str, Item] | None) -> list[Item]:
    """Open tasks, and the sessions that no task speaks for. The latest to be active comes first."""
    runs = _sessions(db, quiet_before, windows)
    found = [_open_task_item(db, task, runs, quiet_before) for task in tasks.open_tasks(db)]
    spoken_for = {item.session for item in found}
    found += [item for key, item in runs.items() if key not in spoken_for]
    return sorted(found, key=lambda item: (item.state != "idle", item.at or ""), reverse=True)


def _sessions(db: Db, quiet_before: str, windows: Mapping[str, Item] | None) -> dict[str, Item]:
    """Those in the middle of a turn, those cut off lately, and any other open window."""
    found = dict(windows or {})
    recorded = [session for key in found if (session := sessions.by_key(db, key))]
    for session in (*sessions.unfinished_since(db, quiet_before), *recorded):
        turn = sessions.last_turn(db, session.key)
        item = _session_item(session, turn.request if turn else "")
        if item.state == "working" and windows is not None and item.id not in windows:
            item.state = "interrupted"  # its window is gone, and no hook has found that yet
        elif item.state == "ended":
            item.state = "idle"  # it was opened again
        task = tasks.by_id(db, turn.task) if turn else None
        if item.state == "interrupted" and task and task.end_seq:
            found.pop(item.id, None)  # the log has that turn as a task that has ended
        else:
            found[item.id] = item
    return found


def _done_days(db: Db, most: int, since: str | None, not_done: Collection[str]) -> list[DoneDay]:
    """Newest first."""
    most = most if since else min(most, _MOST_IN_A_DAY)
    found: list[DoneDay] = []
    date = "9999-99-99"
    for _ in range(_MOST_DAYS):
        date = days.last_with_results(db, date) or ""
        if not date or (date < since if since else len(found) == _LATEST_DAYS):
            break
        if items := _done_on(db, date, most + 1, not_done):
            count = days.event_count(db, date)
            found.append(DoneDay(date, count, day_path(date), items[:most], more=len(items) > most))
    return found


def _done_on(db: Db, date: str, most: int, not_done: Collection[str]) -> list[Item]:
    endings = days.endings(db, date, 3 * most + len(not_done))  # several closes may be one handoff's
    ends = [end for end in endings if end.outcome and (end.task or end.id) not in not_done]
    ended = [_done_task_item(db, end) for end in ends[:most]]
    told = {item.id for item in ended}
    for item in ended:
        made = decisions.of_task(db, item.id)
        told.update(decision.id for decision in made)
        words = (_decision_words(decision) for decision in reversed(made))
        item.decisions = [text for text in words if text not in item.detail][-_MOST_DECISIONS:]
    loose = [
        decision_item(decision)
        for decision in decisions.of_day(db, date, most * _MOST_DECISIONS)
        if not {decision.id, getattr(decision.record, "task", None)} & told
    ]
    closed = _closed_handoffs(db, [close for close in endings if not close.outcome and not close.task], most)
    found = [*ended, *closed, *islice(_answered_turns(db, date, not_done), most), *loose]
    return sorted(found, key=lambda item: item.at or "", reverse=True)[:most]


def _done_task_item(db: Db, end: Event) -> Item:
    item = ended_task_item(db, end, task := tasks.by_id(db, end.task))
    item.commits = item.commits or sessions.commits_of_task(db, item.id)  # a hook logs before the commit
    item.verdict = review.review if (review := handoffs.review_of_task(db, item.id)) else None
    item.tests_failed = bool(task and _has_failing_tests(db, task))
    item.reverted = sessions.was_reverted(db, item.id)
    return item


def _closed_handoffs(db: Db, closes: Sequence[Event], most: int) -> list[Item]:
    """Work that was handed over and closed with no task of its own."""
    found: dict[str, Item] = {}
    for close in closes:
        for handoff in handoffs.of_event(db, close.id) if len(found) < most else ():
            if handoff.status == "closed" and not handoff.may_be_withdrawn and handoff.key not in found:
                item = found[handoff.key] = _handoff_item(handoff)
                item.at, item.detail = close.stamp, _OF_FILES.sub("", close.summary)
    return list(found.values())


def _answered_turns(db: Db, date: str, not_done: Collection[str]) -> Iterator[Item]:
    """That day's requests that the log does not hold as tasks, newest first, each with its own answer."""
    for turn, answer, commits in sessions.answers_on(db, date):
        if f"{turn.key} {turn.turn}" not in not_done and (session := sessions.by_key(db, turn.key)):
            item = _session_item(session, turn.request)
            item.state, item.at = "answered", turn.began_at[:16]
            item.detail, item.commits = "" if answer == item.title else answer, commits.split()
            item.tests_failed = sessions.has_failing_tests(db, turn.key, [turn.turn])
            item.reverted = sessions.was_reverted(db, turn)
            yield item


def _has_failing_tests(db: Db, task: Task) -> bool:
    """In the turns that were logged as this task, or else in those of its session while it was open."""
    if logged := sessions.turns_of_task(db, task.id):
        key = logged[-1].key
        turns = [turn.turn for turn in logged if turn.key == key]
    else:
        key = task.session or ""
        turns = sessions.turns_between(db, key, task.started_at, task.ended_at or "")
    return sessions.has_failing_tests(db, key, turns)


def _handoff_item(handoff: Handoff) -> Item:
    is_blocking = handoff.waiting and (handoff.rank == 0 or handoff.type == "BLOCKER_RAISED")
    return Item(
        kind="handoff",
        id=handoff.file,
        title=shorten(handoff.title or handoff.topic, TITLE_CHARS),
        agent=handoff.sender,
        state="stale" if handoff.stale else "blocking" if is_blocking else handoff.status,
        at=handoff.date,
        note=handoff_path(handoff.key, handoff.topic),
        detail=shorten(handoff.summary, DETAIL_CHARS) if handoff.summary != handoff.title else "",
        to=handoff.pending if handoff.waiting else handoff.recipients,
        reply_by=handoff.reply_by if handoff.waiting else None,
    )


def _open_task_item(db: Db, task: Task, runs: Mapping[str, Item], quiet_before: str) -> Item:
    """`at` is the time of its last event."""
    at = tasks.last_activity(db, task) or None
    key = task.session or next((turn.key for turn in sessions.turns_of_task(db, task.id)), None)
    if key and key in runs:
        state = "interrupted" if runs[key].state == "interrupted" else "open"
    elif key and (session := sessions.by_key(db, key)) and session.ended_at:
        state = "interrupted"
    else:
        state = "quiet" if at and at < quiet_before else "open"
    title, note, start = shorten(task.title, TITLE_CHARS), tasks.task_path(task), events.by_seq(db, task.seq)
    return Item("task", task.id, title, task.agent, state, at, note, branch=start.branch, session=key)


def _session_item(session: Session, title: str) -> Item:
    key, at, note = session.key, session.last_at[:16], session_path(session.key, session.started_at)
    item = Item("session", key, title, session.agent, session.state, at, note)
    item.branch, item.session = session.branch, key
    return item


def _proposal_item(entry: Entry) -> Item:
    title = shorten(entry.title, TITLE_CHARS)
    return Item("memory", entry.id, title, entry.agent, "proposed", entry.date, memories.memory_path(entry))


def _decision_words(decision: Decision) -> str:
    text = shorten(decision.text, DETAIL_CHARS)
    return text if decision.status == "standing" else f"{text} ({decision.status})"
