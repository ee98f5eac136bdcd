"""What a brief says of work: a session that was cut short, open tasks, who is active, and what is new."""

import datetime
import json
from collections.abc import Sequence, Set
from itertools import accumulate, filterfalse

from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.base.dates import QUIET, ago, on_this_clock, spoken
from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.base.vault import Vault
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import USER, Agent
from aimemory_vault.log.bodies import DISMISSED, TaskContext, read_context, read_outcome, without_task_lines
from aimemory_vault.log.format import Event
from aimemory_vault.memory import decisions
from aimemory_vault.news.notices import MOST, Notice, Section
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.delivered import cut_short_key, delivered_events
from aimemory_vault.sessions.store import read_story
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.tables import Stuck, Task

_ACTIVE = datetime.timedelta(minutes=30)
_PROMPT_BYTES = 560
_MOST_STUCK = 5
_MOST_STEPS = 2
_MOST_KEPT = 100  # new events, for later briefs; older news is told as a count alone

# Memory events would give away the titles of proposals, and a handoff's file is named by its HANDOFF.
_NEWSWORTHY = f"""{events.NOT_ROUTINE} AND type NOT IN ('RE_ENGAGED', 'PROMPT') AND type NOT GLOB 'MEMORY_*'
    AND {events.NOT_REPLACED} AND (summary NOT GLOB 'Created handoff_*.md' OR summary GLOB '*, *')
    AND summary NOT GLOB 'Working at the same time as *'
    AND body NOT GLOB '*Heard; it asks for nothing.'"""
_OWN_WORK = f"agent = ? AND seq > ? AND type NOT GLOB 'FILES_*' AND {_NEWSWORTHY}"
# The reader's own events count only in the tasks of its other windows.
_NEWS_AMONG = f"""SELECT id FROM events WHERE id {AMONG} AND {_NEWSWORTHY}
    AND (coalesce(agent, '') NOT IN (SELECT value FROM json_each(?2))
        OR task IN (SELECT value FROM json_each(?3))) ORDER BY seq DESC"""


def cut_short_section(db: Db, vault: Vault, caller: Caller) -> Section:
    """It goes to one reader, the first."""
    if not any(run.state == "interrupted" for run in sessions.latest(db, 5, worktree=str(vault.project))):
        return Section("", [])
    from aimemory_vault.sessions.continuing import UnfinishedWork, latest_story, still_to_do  # seldom needed

    story = latest_story(db, vault, caller.session)
    is_cut_short = story and story.state == "interrupted" and story.key != caller.session
    if not story or not is_cut_short or cut_short_key(story) in caller.delivered_to_anybody:
        return Section("", [])
    left = UnfinishedWork(db, vault, story)
    failing, test = shorten(left.failing_command or "", 200), shorten(left.test_command or "", 200)
    output = left.failing_output and f"; its output ended: {' '.join(left.failing_output.split())[-300:]}"
    lines = {
        "The request at hand, in the user's words": left.request,
        "Earlier requests": _listed([shorten(text, 300) for text in left.earlier_requests]),
        "Files changed": f"{_listed(left.files) or 'none is recorded'}; {left.place}",
        "The last failing command": failing and f"`{failing}`{output or ''}",
        "The last test run": test and f"`{test}` {left.test_standing}",
        "Still on its to-do list": _listed(still_to_do(left.todos)),
        "Its last message": left.last_message,
        "Commits": _listed(left.commits),
        "Decisions": _listed([shorten(text, 200) for text in left.decisions]),
    }
    more = f"aimemory sessions show {story.key}"
    first = Notice(f"{left.who} {left.ending}. All of it: `{more}`", cut_short_key(story))
    heading = "The last session here was cut short: if the user says to continue, this is the work"
    told = (f"{label}: {text}" for label, text in lines.items() if text)
    return Section(heading, [first, *told], more, is_whole=True)


def running_section(db: Db, vault: Vault, caller: Caller) -> Section:
    """After compaction. A summary tends to lose the user's exact words, and above all their corrections."""
    story = read_story(caller.paths.store, caller.session or "")
    prompts = [turn.prompt for turn in story.turns if turn.prompt]
    if not prompts:
        return Section("", [])
    from aimemory_vault.sessions.continuing import changed_files, still_to_do

    left_out, later = len(prompts[1:-6]), prompts[1:][-6:]
    lines = [
        f"The user asked: {_both_ends(prompts[0])}",
        *[f"({counted(left_out, 'prompt')} left out)"] * bool(left_out),
        *(f"Then said: {_both_ends(prompt)}" for prompt in later),
        f"Files changed so far: {_listed(changed_files(story)) or 'none is recorded'}",
    ]
    if todos := still_to_do(story.todos):
        lines.append(f"Still on your to-do list: {_listed(todos)}")
    heading = "Your work so far, from before compaction: the user's later words correct earlier ones"
    return Section(heading, lines, f"aimemory sessions show {story.key}", is_whole=True)


def _both_ends(prompt: str) -> str:
    """What the user adds in mid-turn comes at its end."""
    data = " ".join(prompt.split()).encode(errors="replace")
    half = _PROMPT_BYTES // 2
    kept = data if len(data) <= _PROMPT_BYTES else data[:half] + " … ".encode() + data[-half:]
    return kept.decode(errors="ignore")


def _listed(texts: list[str]) -> str:
    """As many as fit in a line, and at least one."""
    count = max(1, sum(end <= 382 for end in accumulate(len(text) + 2 for text in texts)))
    return "; ".join(texts[:count]) + (f"; and {len(texts) - count:,} more" if texts[count:] else "")


def unfinished_section(db: Db, own_names: Sequence[str], here: TaskContext, stuck: list[Stuck]) -> Section:
    """Open tasks, and the stuck work of others."""
    live, roster = tasks.active_since(db, ago(QUIET)[:10]), events.roster_of(db)
    inbox_mates = [name for name in roster.agents if own_names and roster.reaches(own_names[0], name)]
    notices = [Notice(_open_line(db, task, here, inbox_mates), events=[task.id]) for task in live[:MOST]]
    theirs = [work for work in stuck if work.agent not in own_names]
    notices += [_stuck_notice(work, f"{work.agent or 'unnamed'}: ") for work in theirs[:_MOST_STUCK]]
    if quiet := tasks.open_count(db) - len(live):
        notices.append(Notice(f"{counted(quiet, 'open task')} quiet for over a week: see `aimemory status`"))
    heading = "Unfinished tasks: ask the user before resuming one"
    return Section(heading, notices, "aimemory status", unlisted=len(live[MOST:]) + len(theirs[_MOST_STUCK:]))


def _open_line(db: Db, task: Task, here: TaskContext, inbox_mates: Sequence[str]) -> str:
    """It names the task's session, worktree and branch where they may differ from the reader's."""
    facts = [f"began {spoken(task.started_at)}"]
    if (last := tasks.last_activity(db, task)) != task.started_at:
        facts.append(f"last event {spoken(last)}")
    if there := tasks.context_of(db, task):
        if there.session and here.session and task.agent in inbox_mates:
            facts.append("in this session" if there.session == here.session else "in another session")
        if there.worktree != here.worktree:
            facts.append(f"in the worktree {there.worktree}" if there.worktree else "in the main checkout")
        if there.branch and there.branch != here.branch:
            facts.append(f"on {there.branch}")
    return f"{task.agent or 'unnamed'}: {shorten(task.title, 140)} ({', '.join(facts)}, id {task.id})"


def _stuck_notice(work: Stuck, whose: str = "") -> Notice:
    title = f" “{shorten(work.title, 100)}”" if work.title else ""
    text = f"{whose}{(work.end.outcome or '').upper()}{title} ({spoken(work.end.stamp)}, id {work.id})"
    return Notice(f"{text}: {shorten(work.reason, 240)}".rstrip(": "), events=[work.end.id, work.id])


def left_off_section(db: Db, names: Sequence[str], stuck: list[Stuck], shown_elsewhere: Set[str]) -> Section:
    """The reader's last outcome, what it logged after that, and its own stuck or forgotten work."""
    outcomes = [_stuck_notice(work) for work in stuck if work.agent in names]
    ends = (end for name in names for end in events.latest_of_type(db, name, "WORK_END", 50))
    last_end = max((end for end in ends if DISMISSED not in end.body), default=None)
    if last_end and not any(last_end.id in notice.events for notice in outcomes):
        outcomes.insert(0, Notice(_outcome_line(db, last_end), events=[last_end.id]))
    forgotten = []
    for task in (task for name in names for task in tasks.open_tasks_of(db, name)[:1]):
        if (last := tasks.last_activity(db, task)) < ago(QUIET)[:10]:
            text = f"Never ended: {shorten(task.title, 140)} (last event {spoken(last)}, id {task.id})"
            forgotten.append(Notice(text, events=[task.id]))
    after = last_end.seq if last_end else 0
    later = (event for name in names for event in events.latest(db, _MOST_STEPS, _OWN_WORK, name, after))
    steps = [
        Notice(f"{spoken(event.stamp)} {event.type}: {_words(event)}", events=[event.id])
        for event in sorted(later, reverse=True)
        if event.type not in ("WORK_START", "WORK_END", "HANDOFF_RECEIVED")
        and event.id not in shown_elsewhere
    ]
    notices = [*outcomes[:1], *forgotten, *steps[:_MOST_STEPS], *outcomes[1:]]
    return Section("Where you left off", notices, "aimemory status", most=10)


def _outcome_line(db: Db, end: Event) -> str:
    task = tasks.by_id(db, end.task)
    status, words = read_outcome(end.body)
    title = f" “{shorten(task.title, 100)}”" if task else ""
    how = "" if status == "ended" else f" as {status}"
    how += " (reverted since)" * bool(task and sessions.was_reverted(db, task.id))
    return f"{spoken(end.stamp)} you ended{title}{how}: {shorten(words, 360)}".rstrip(": ")


def _words(event: Event) -> str:
    """An event's summary; for a NOTE, a longer excerpt."""
    return shorten(without_task_lines(event.body), 300) if event.type == "NOTE" else event.summary


def active_section(db: Db, own_names: Sequence[str]) -> Section:
    lines = [
        f"COLLISION: {' and '.join(names)} each have {path} in an open task"
        for path, names in tasks.collisions(db)[:MOST]
    ]
    since, until = ago(_ACTIVE), ago(-_ACTIVE)
    for other in events.all_agents(db):
        if other.routine or other.name in (*own_names, USER):
            continue
        if since <= events.last_seen_here(db, other.name) <= until and not _has_left(db, other, since):
            seen, files = f"{other.name}, last seen {spoken(other.last_seen)}", _files_in_hand(db, other.name)
            lines.append(f"{seen}, on {', '.join(files[:10])}" if files else seen)
    return Section("Active now", lines)


def _has_left(db: Db, agent: Agent, since: str) -> bool:
    """Whether all its recent sessions have ended, and it has logged nothing after that minute."""
    ends = [run.ended_at for run in sessions.latest(db, MOST, agent.name) if run.last_at >= since]
    return bool(ends) and all(ends) and (agent.last_seen or "")[:16] <= max(filter(None, ends))


def _files_in_hand(db: Db, agent: str) -> list[str]:
    """The project's files that it has just touched, then those of its open tasks."""
    recent = (e for e in events.latest_by(db, agent, 50) if on_this_clock(e.moment) >= ago(_ACTIVE))
    paths = tasks.files_in(db, recent)
    for task in tasks.open_tasks_of(db, agent)[::-1]:
        paths += tasks.files_of(db, task)
    return [path for path in dict.fromkeys(paths) if not path.startswith("AIMemory/")]


class NewEvents:
    """The events that a reader has not had, whatever their stamps and places in the log."""

    def __init__(self, db: Db, caller: Caller, own_names: Sequence[str]) -> None:
        self.own_names = own_names
        everything, windows = _event_ids(db), _sessions_of_tasks(db, own_names)
        had = delivered_events(caller.delivered) if caller.session else None
        other_windows = [task for task, key in windows.items() if key != caller.session and had is not None]
        if had is None:
            # A new session knows what its agent does, and what the session that last worked for it did.
            last = map(caller.delivered.to_session, list(windows.values())[-1:])
            had = delivered_events(caller.delivered_to_agent, *last)
        if had is None:
            (heading, self.undelivered), had = _without_a_record(db, own_names), set(everything)
        else:
            heading, self.undelivered = "What is new to you", set(filterfalse(had.__contains__, everything))
        had |= self.undelivered
        self.heading, self.known = f"{heading}, newest first", had
        lists = (json.dumps(list(values)) for values in (self.undelivered, own_names, other_windows))
        ids = column(db, _NEWS_AMONG, *lists)
        self.kept = list(events.by_ids(db, ids[:_MOST_KEPT]).values())[::-1]  # newest first
        self.older = len(ids) - len(self.kept)
        # A task that has ended takes one line: its end stands for its start and its files.
        ends = {event.task: event.id for event in self.kept if event.outcome and event.task}
        parts = (e for e in self.kept if e.type == "WORK_START" or e.type.startswith("FILES_"))
        self.folded_into = {event.id: ends[event.task] for event in parts if event.task in ends}

    def section(self, db: Db, branch: str | None, shown_elsewhere: Set[str]) -> Section:
        left = [e for e in self.kept if e.id not in shown_elsewhere and e.id not in self.folded_into]
        notices = [Notice(self._line(db, event, branch), events=[event.id]) for event in left[:20]]
        return Section(self.heading, notices, "aimemory events", unlisted=len(left[20:]) + self.older)

    def delivered_after(self, text: str, shown: Sequence[Notice]) -> set[str] | None:
        """All that the reader has had after this brief. None if old news was not even shown as a count."""
        if self.older and f"\n## {self.heading}\n" not in text:
            return None
        told = {event_id for notice in shown for event_id in notice.events}
        self.known -= {e.id for e in self.kept if told.isdisjoint((e.id, self.folded_into.get(e.id)))}
        return self.known

    def _line(self, db: Db, event: Event, branch: str | None) -> str:
        task = tasks.by_id(db, event.task) if event.outcome else None
        title = f" of “{shorten(task.title, 80)}”" if task else ""
        title += " (reverted since)" * bool(task and sessions.was_reverted(db, task.id))
        title += " (superseded)" * bool(decisions.successor_of(db, event.id))
        who = (event.agent or "unnamed") + " (another session)" * (event.agent in self.own_names)
        where = f" [on {event.branch}]" if event.branch and event.branch != branch else ""
        return f"{spoken(event.stamp)} {who} {event.type}{title}: {event.summary}{where}"


def _without_a_record(db: Db, own_names: Sequence[str]) -> tuple[str, set[str]]:
    """What follows the agent's own last event; for a newcomer, the latest few."""
    tomorrow = ago(-datetime.timedelta(days=1))  # no time zone is further ahead
    sql = """SELECT coalesce((SELECT seq FROM events WHERE agent = ?1 AND stamp <= ?2 ORDER BY seq DESC),
        (SELECT max(seq) FROM events WHERE agent = ?1), 0)"""
    if last := max((column(db, sql, name, tomorrow)[0] for name in own_names), default=0):
        return "What others did since you were last here", set(_event_ids(db, after=last))
    return "The latest work", {event.id for event in events.latest(db, MOST, _NEWSWORTHY)}


def _sessions_of_tasks(db: Db, own_names: Sequence[str]) -> dict[str, str]:
    """For the reader's latest tasks that name their session, oldest first."""
    starts = (start for name in own_names for start in events.latest_of_type(db, name, "WORK_START", 20))
    contexts = {start.id: read_context(start.body) for start in sorted(starts)}
    return {task_id: context.session for task_id, context in contexts.items() if context and context.session}


def _event_ids(db: Db, after: int = 0) -> list[str]:
    """Of all events, or of those past a place in the log."""
    condition = f"WHERE seq > {after:d}" if after else ""
    return str(column(db, f"SELECT group_concat(id, ' ') FROM events {condition}")[0] or "").split()
