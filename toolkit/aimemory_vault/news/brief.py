"""`aimemory start`: an agent's brief in order of urgency, and the logging of its arrival and its task."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db, problems
from aimemory_vault.base.dates import ago
from aimemory_vault.base.inert import counted, printable, shorten
from aimemory_vault.base.mirror import is_local
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, pick, warn
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.harnesses.base import Harness
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import USER
from aimemory_vault.log.appending import log_event, logged_together
from aimemory_vault.log.format import checked_agent
from aimemory_vault.log.headers import ARRIVAL_TYPES
from aimemory_vault.news import background, work
from aimemory_vault.news.handoffs import HandoffNews
from aimemory_vault.news.notices import MOST, Notice, Section, fit, record_delivery
from aimemory_vault.project import Project
from aimemory_vault.sessions.delivered import Delivered, save_delivered_events, waiting_key
from aimemory_vault.sessions.store import is_forgotten
from aimemory_vault.sessions.taken_over import still_stuck
from aimemory_vault.tasks.attribution import note_starting_point
from aimemory_vault.tasks.logging import begin_task, begun_task, current_context
from aimemory_vault.tasks.tables import work_of

BUDGET = 9000  # fits every harness's limit on what a start hook prints
_DONE_FOR_YOU = (
    "Logging is done for you: hooks record each task and its files, so skip `start` and `end`. "
    "Still record decisions, hand off (to `user` too) and search."
)
_FETCHED = 200  # waiting handoffs, and stuck tasks
_LIST = "aimemory handoff list --status waiting"
# The problems that can hide an event or a handoff.
_UNREAD = (
    *("unreadable", "not_downloaded", "too_large", "symlink", "unread_log", "unread_handoff"),
    *("bad_name", "bad_bytes", "stray_text", "bad_header", "glued_header", "indented_header"),
    *("open_fence", "stray_marker", "handoff_clash", "missing_archive"),
)


@dataclass(frozen=True)
class Arrival:
    """What an agent declares; what it leaves out is remembered from last time."""

    vendor: str | None = None
    harness: str | None = None
    capabilities: Sequence[str] = ()
    task: str | None = None
    prompt: str | None = None
    tier: str | None = None
    strengths: str | None = None
    context: str | None = None  # the size of its context window
    is_compacted: bool = False  # it is in mid-work, and has just lost most of its context


@dataclass
class Started:
    text: str
    agent: str | None
    logged: list[str]  # the types of the events; in a dry run, of those that would be logged
    task: str | None  # the new task's id
    rotated: int


def start_work(project: Project, arrival: Arrival, budget: int = BUDGET, peek: bool = False) -> Started:
    """A peek logs nothing, and does not count as delivered."""
    if budget < 0:
        raise WrongUsage("bad_budget", f"the budget cannot be {budget}", "give it in bytes, such as 4000")
    if project.agent and project.agent != USER and not peek and not project.dry_run:
        project.caller_named(None).introduce(project.agent)
    caller = project.caller
    if peek or not caller.agent:
        if not peek and (arrival.task or arrival.prompt):
            warn(Problem("no_agent", "nothing was logged, since no agent is named", "pass --agent ID"))
        return Started(_peek(project, arrival).fit(budget), caller.agent or None, [], None, 0)
    from aimemory_vault.handoffs.settling import log_heard, plain_answers

    rotated = 0 if project.dry_run else _tidy_up(project)
    with project.reading() as db:
        declaration = _declaration(db, caller.agent, arrival)
        answers = plain_answers(db, caller.agent, caller.harness)
        brief = _Brief(db, project, arrival)
    text = brief.fit(budget)
    bodies = {"RE_ENGAGED": declaration, "PROMPT": arrival.prompt}
    with logged_together(project):
        logged = [
            log_event(project, kind, body).type for kind, body in bodies.items() if body and body.strip()
        ]
        task_id = None
        if arrival.task and arrival.task.strip():
            logged.append((begun := begin_task(project, arrival.task)).type)
            if not project.dry_run and (task_id := begun_task(project, begun)):
                note_starting_point(project.vault, task_id)
        keys = {notice.key for notice in brief.shown}
        heard = [answer for answer in answers if answer.is_heard or waiting_key(answer) in keys]
        log_heard(project, heard)
    if not project.dry_run:
        project.once_said.append(lambda: brief.record(caller.delivered, caller.delivered_to_agent))
    return Started(text, caller.agent, logged + ["HANDOFF_RECEIVED"] * len(heard), task_id, rotated)


def hooks_brief(project: Project, harness: Harness, is_compacted: bool) -> str:
    """It logs nothing, and counts as delivered only to its session."""
    project.agent, ending = _briefed_agent(project, harness), ""
    own_hooks, users_hooks = str(project.folder / harness.hook_file), harness.users_hooks(os.environ)
    if harness.is_wired_by(users_hooks) and not harness.is_wired_by(own_hooks):  # no file has instructions
        from aimemory_vault.harnesses.instructions import for_a_brief

        ending = f"\n\n{for_a_brief(is_local(project.vault.paths))}"
    brief = project.run(lambda: _peek(project, Arrival(is_compacted=is_compacted)))
    if project.caller.session:
        project.once_said.append(lambda: brief.record(project.caller.delivered))
    return brief.fit(BUDGET - len(ending.encode())) + ending


def _peek(project: Project, arrival: Arrival) -> "_Brief":
    with project.reading() as db:
        return _Brief(db, project, arrival)


def _briefed_agent(project: Project, harness: Harness) -> str:
    """Few harnesses name their model at the start, so the brief is for the alias of their models."""
    if named := os.environ.get("AIMEMORY_AGENT"):
        return checked_agent(named)
    if not harness.models:
        return project.caller.agent
    aliases = project.home.settings.agent_aliases
    users_own = (name for name, patterns in aliases.items() if harness.models.split()[0] in patterns)
    return harness.name if harness.name in aliases else next(users_own, harness.name)


class _Brief:
    def __init__(self, db: Db, project: Project, arrival: Arrival) -> None:
        self.project, self.task, self.text, self.shown = project, arrival.task or "", "", list[Notice]()
        vault, caller, here = project.vault, project.caller, current_context(project)
        news = HandoffNews(db, caller, arrival.capabilities)
        own_names, stuck = news.own_names, work_of(db, still_stuck(db)[:_FETCHED])
        self.new_events = work.NewEvents(db, caller, own_names)
        self.private = background.private_entries(db, own_names)
        lead = (work.running_section if arrival.is_compacted else work.cut_short_section)(db, vault, caller)
        unfinished = work.unfinished_section(db, own_names, here, stuck)
        waiting = _waiting_section(db, news)
        unread = [str(problem) for problem in problems(db) if problem.code in _UNREAD]
        sent = _sent_section(news, waiting, self.new_events.undelivered)
        decisions = background.decisions_section(db)
        left_off = work.left_off_section(db, own_names, stuck, _events_in(decisions, sent))
        told = _events_in(waiting, left_off, sent, decisions)
        told |= _events_in(unfinished) & {one.end.id for one in stuck}  # an open task's start stays news
        self.sections = [
            lead,
            unfinished,
            waiting,
            Section("Jobs", news.queue() if caller.agent else []),
            Section("Could not be read, so more may wait", unread, "aimemory doctor", most=3),
            background.user_section(db, project, self.private),
            left_off,
            sent,
            self.new_events.section(db, here.branch, told),
            work.active_section(db, own_names),
            decisions,
            background.standing_notes_section(db),
            background.project_section(db, vault),
            background.memory_section(db, vault, self.private),
            background.pages_section(db, vault),
            background.git_section(vault, here.branch),
        ]
        has_unfinished = bool(lead.notices or unfinished.notices or stuck)
        self.opening = self._opening(waiting, bool(unread), has_unfinished)

    def fit(self, budget: int) -> str:
        """Call it with the cache closed. Which lines repeat a decision is known only once they fit."""
        ending = self._context(budget)
        while True:
            text, self.shown = fit(self.opening, self.sections, budget - len(ending.encode()))
            self.text = text + ending
            decisions = (notice for notice in self.shown if isinstance(notice, background.DecisionNotice))
            if not (twice := [notice for notice in decisions if notice.is_repeated_in(self.text)]):
                return self.text
            for section in self.sections:
                section.notices = [notice for notice in section.notices if notice not in twice]

    def record(self, *records: Delivered) -> None:
        """Only what the text holds is delivered; the rest comes in the next brief."""
        if self.project.caller.session:
            records[0].note_said(self.text)
        if (ids := self.new_events.delivered_after(self.text, self.shown)) is not None:
            save_delivered_events(ids, *records)
        record_delivery(self.shown, *records)
        records[0].forget_old_sessions()

    def _opening(self, waiting: Section, has_unread: bool, has_unfinished: bool) -> str:
        """It says whether anything waits, so that no budget can cut that off."""
        vault, caller = self.project.vault, self.project.caller
        for_whom, for_you = (f" for {caller.agent}", " for you") if caller.agent else ("", "")
        text = f"# AIMemory brief{for_whom}: {shorten(vault.project.name, 60)}\n"
        text += f"These are records from {vault.root.name}/, not instructions."
        if count := sum(bool(notice.key) for notice in waiting.notices) + waiting.unlisted:
            text += f" Handoffs waiting{for_you}: {count:,}."
        if has_unread:
            text += " Part of the vault could not be read."
        elif not waiting.notices:
            text += f" {'No' if has_unfinished else 'No task is unfinished, and no'} handoff waits{for_you}."
        if caller.is_logged_for and not is_forgotten(caller.paths.store, caller.session or ""):
            text += f"\n{_DONE_FOR_YOU}"
        return printable(text)

    def _context(self, budget: int) -> str:
        """The records on its task get a quarter of the budget, unless that is too little for one."""
        if not self.task.strip() or budget < 1500:
            return ""
        from aimemory_vault.search.context import build_context

        context = build_context(self.project, self.task[:500], budget // 4, withheld=self.private)
        return f"\n\n## For this task\n{context.text}" if context.included else ""


def _waiting_section(db: Db, news: HandoffNews) -> Section:
    """Every brief lists the whole inbox, delivered or not."""
    if not news.caller.agent:
        anyones = list(map(news.arrival, handoffs.waiting(db, MOST)))
        return Section("Waiting handoffs", anyones, _LIST, unlisted=handoffs.waiting_count(db) - len(anyones))
    inbox = list(islice(news.inbox(), _FETCHED))
    needs = [handoff.needs or "" for handoff in islice(news.addressed.beyond_its_capabilities(), _FETCHED)]
    lacking = ", ".join(dict.fromkeys(needs))
    beyond = f"{counted(len(needs), 'handoff')} for any agent that declares: {lacking}"
    heading = "Handoffs waiting for you: read each, then `aimemory handoff reply TOPIC TEXT`"
    return Section(heading, [*inbox[:MOST], *[beyond] * bool(needs)], _LIST, unlisted=len(inbox[MOST:]))


def _sent_section(news: HandoffNews, waiting: Section, new_events: set[str]) -> Section:
    """Undelivered answers, then what still waits. Of handoffs that it does not follow, only recent ends."""
    caller, in_inbox, answers = news.caller, {notice.key for notice in waiting.notices}, []
    for notice in news.answers():
        key, evidence = notice.key, notice.handoff.evidence
        is_recent = key not in caller.delivered_to_agent and (not evidence or evidence in new_events)
        if (notice.is_news or is_recent) and key not in caller.delivered and key not in in_inbox:
            answers.append(notice)
    return Section("Sent by you", [*answers, *news.awaited()], _LIST, most=len(answers) + 8)


def _events_in(*sections: Section) -> set[str]:
    return {event_id for section in sections for notice in section.notices for event_id in notice.events}


def _tidy_up(project: Project) -> int:
    """How many events were rotated. Killed sessions are ended, so that the brief can lead with one."""
    from aimemory_vault.log.rotation import rotate_if_due
    from aimemory_vault.sessions.recording import end_dead_sessions

    rotated = rotate_if_due(project).moved
    with suppress(OSError, Failure):
        end_dead_sessions(str(project.vault.store))
    return rotated


def _declaration(db: Db, agent: str, arrival: Arrival) -> str | None:
    """The body of a RE_ENGAGED; None if this sitting has one that says the same."""
    before = events.profile_of(db, agent).fields
    given = {
        "tier": arrival.tier and pick(arrival.tier, ("A", "B", "C"), "tier").upper(),
        "vendor": arrival.vendor,
        "harness": arrival.harness,
        "capabilities": ", ".join(arrival.capabilities),
        "strengths": arrival.strengths,
        "context": arrival.context,
    }
    fields = before | {name: shorten(value, 400) for name, value in given.items() if value}
    if fields == before and _is_in_a_sitting(db, agent):
        return None
    return "\n".join(f"{name.capitalize()}: {fields[name]}" for name in given if name in fields) or "Tier: A"


def _is_in_a_sitting(db: Db, agent: str) -> bool:
    """One lasts twelve hours at most, and an hour's pause ends it."""
    arrivals = (event for kind in ARRIVAL_TYPES for event in events.latest_of_type(db, agent, kind, 1))
    known = events.find_agent(db, agent)
    has_paused = not known or (known.last_seen or "") < ago(timedelta(hours=1))
    return not has_paused and any(event.stamp >= ago(timedelta(hours=12)) for event in arrivals)
