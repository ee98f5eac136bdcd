"""A cold digest of a period, whose gist goes into PROJECT_OVERVIEW.md. No archive is ever deleted.

Every line of a drafted one is somebody's own words and cites its event.
"""

import calendar
import datetime
import re
from collections.abc import Iterable, Iterator, Sequence

from aimemory_vault.base import state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.decoding import newline_of
from aimemory_vault.base.inert import counted, defused, prose, shorten
from aimemory_vault.base.names import content_hash
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.saving import create_file, replace_file, replace_if_unchanged
from aimemory_vault.base.vault import PROJECT_OVERVIEW, Vault, rescue, template
from aimemory_vault.documents.markdown import read_markdown
from aimemory_vault.documents.topics import choose_topics, event_topics
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.log.appending import log_event, masked
from aimemory_vault.log.bodies import QUESTION, read_outcome, unquoted, without_bookkeeping
from aimemory_vault.log.files import recent_events
from aimemory_vault.log.format import Event
from aimemory_vault.memory import decisions
from aimemory_vault.notes import links
from aimemory_vault.notes.markup import bullets, section
from aimemory_vault.notes.sync import sync_after_writing
from aimemory_vault.project import Project
from aimemory_vault.sessions.taken_over import still_stuck
from aimemory_vault.tasks import tables as tasks

_MOST_HAPPENINGS = 10
_MOST_WORK = 5  # lines in the overview
_MOST_LINES = 25
_LINE_CHARS = 280
_WEIGHTS = {"WORK_END": 4, "PROMPT": 3, "WORK_START": 2, "HANDOFF_CLOSED": 1.6, "NOTE": 1, "HANDOFF": 0.5}


@dataclass
class Digest:
    file: str
    period: str
    event_count: int
    text: str


def write_digest(project: Project, period: str, body: str = "", force: bool = False) -> Digest:
    """With no `body`, one is drafted from the history.

    Every step can be repeated, and a marker says until the end that the file is this command's own.
    """
    vault, agent = project.vault, project.agent or TOOLKIT
    period, first, last = span = _read_period(period)
    file, marker = f"cold/digest-{period}.md", f"{state.LOCAL}/{state.named(state.UNFINISHED_DIGEST, period)}"
    with project.lock("digest"):
        path = vault.path(file)
        is_resumed = path.is_file() and content_hash(path.read_bytes()) in vault.read_text(marker)
        if path.exists() and not (force or project.dry_run or is_resumed):
            hint = "pass --force to write it anew; the old one is kept in rescued/"
            raise Failure("exists", f"{file} exists", hint)
        with project.reading(own_files=True) as db:
            text, gist = _compose(db, span, agent, defused(masked(vault, body)[0]))
            digest = Digest(file, period, events.count_between(db, first, last), text)
        if not project.dry_run:
            _save(project, digest, marker)
            _add_to_overview(vault, digest, gist)
            opening = f"Wrote {file}, "
            if not (is_resumed and any(event.body.startswith(opening) for event in recent_events(vault))):
                counts = counted(digest.event_count, "event")
                log_event(project, "NOTE", f"{opening}a digest of {counts}.", agent=agent)
            sync_after_writing(project)
            vault.path(marker).unlink(missing_ok=True)
    return digest


def _compose(db: Db, span: tuple[str, str, str], by: str, body: str) -> tuple[str, dict[str, list[str]]]:
    """Its text, and its gist by heading."""
    period, first, last = span
    if body:
        finished = _bullets_under(body, "what happened")
    elif events.count_between(db, first, last):
        body, finished = _draft(db, first, last)
        by += ", drafted from the log by `aimemory digest`"
    else:
        raise Failure("empty_period", f"nothing was logged from {first} to {last}", "see `aimemory events`")
    logs = ", ".join(events.logs_between(db, first, last)) or "none"
    head = f"# Cold digest — {period}\n\n**Period covered**: {first} to {last}\n"
    head += f"**Source archives**: {logs}\n**Distilled by**: {by}\n\n"
    gist = {"Major work": finished[:_MOST_WORK], "Decisions": _bullets_under(body, "decision")}
    return f"{body}\n" if body.startswith("# Cold digest") else f"{head}{body}\n", gist


def _read_period(text: str) -> tuple[str, str, str]:
    """Its name, and its first and last day."""
    try:
        if week := re.fullmatch(r"(\d{4})-?[Ww](\d\d?)", text):
            year, number = map(int, week.groups())
            first, last = (datetime.date.fromisocalendar(year, number, day) for day in (1, 7))
            return f"{year}-W{number:02}", str(first), str(last)
        first = datetime.datetime.strptime(text, "%Y-%m").date()
        last = first.replace(day=calendar.monthrange(first.year, first.month)[1])
        return str(first)[:7], str(first), str(last)
    except ValueError:
        message = f"'{text[:40]}' is not a month or a week"
        raise WrongUsage("bad_period", message, "write 2031-03 or 2031-W10") from None


def _save(project: Project, digest: Digest, marker: str) -> None:
    vault, path, data = project.vault, project.vault.path(digest.file), digest.text.encode()
    replace_file(vault.path(marker), f"{vault.read_text(marker)}{content_hash(data)}\n".encode())
    if not create_file(path, data) and (old := path.read_bytes()) != data:
        rescue(vault, digest.file, old)
        if not replace_if_unchanged(path, old, data):
            raise Failure("busy", f"{digest.file} is being saved", "run the command again")
    project.keep(digest.file)


def _bullets_under(text: str, heading: str) -> list[str]:
    parts = (part for part in read_markdown(text).sections if part.heading.lower().startswith(heading))
    items = (item.text for part in parts for item in part.items if item.depth == 0)
    return [item for item in items if not re.match(r"(?i)\W*none\W*$|… and", item)]


def _add_to_overview(vault: Vault, digest: Digest, gist: dict[str, list[str]]) -> None:
    """Each period has one block, which is replaced if its digest is written anew."""
    period = digest.period
    begin, end = (f"<!-- aimemory:{edge} digest-{period} -->" for edge in ("begin", "end"))
    lists = (f"**{name}**\n{bullets(lines)}" for name, lines in gist.items() if lines)
    parts = [f"{begin}\n## From the digest of {period}", f"More in [[{digest.file}]].", *lists]
    block = "\n\n".join(parts) + f"\n{end}"
    path = vault.path(PROJECT_OVERVIEW)
    create_file(path, template(PROJECT_OVERVIEW))
    old = path.read_bytes()
    newline = newline_of(old.decode(errors="replace")).encode()
    data = block.encode().replace(b"\n", newline)
    if previous := re.search(rb"(?s)%s.*?%s" % (begin.encode(), end.encode()), old):
        if previous[0] == data:
            return
        rescue(vault, f"{PROJECT_OVERVIEW[:-3]} {period}.md", previous[0])
        new = old[: previous.start()] + data + old[previous.end() :]
    else:
        new = old + newline * (1 if old.endswith(b"\n") else 2) + data + newline
    if b"\x00" in old or not replace_if_unchanged(path, old, new):
        hint = "save it as UTF-8, close it, and run the command again with --force"
        warn(Problem("overview_not_updated", "the digest was not carried into it", hint, PROJECT_OVERVIEW))


def _draft(db: Db, first: str, last: str) -> tuple[str, list[str]]:
    """The text, and lines about work that was completed."""
    logged = events.select(db, f"date BETWEEN ? AND ? AND {events.NOT_ROUTINE} ORDER BY seq", first, last)
    sent = handoffs.select(db, "substr(date, 1, 10) BETWEEN ? AND ? ORDER BY date, key", first, last)
    deeds = [event for event in logged if not event.body.startswith("Decision: ")]
    happened = bullets(_cited(db, event, _gist(db, event)) for event in _highlights(deeds, _MOST_HAPPENINGS))
    topics = choose_topics({"": event_topics(logged)}, events.roster_of(db).agents)[""]
    sections = [
        section("What happened (chronological)", happened or "Only routine notes."),
        section("Decisions locked in", _listed(_decided(db, logged, sent)) or "The log states none as such."),
        section("Open questions / unresolved", _listed(_unresolved(db, logged, sent)) or "None."),
        section("Topics", ", ".join(topics) or "None."),
    ]
    completed = _highlights([event for event in logged if event.outcome == "complete"], _MOST_WORK)
    return "\n\n".join(sections), [_cited(db, event, _gist(db, event)) for event in completed]


def _listed(found: Iterable[str]) -> str:
    lines = list(found)
    return bullets(lines[-_MOST_LINES:], links.more(len(lines) - _MOST_LINES, "event", "earlier"))


def _highlights(logged: Sequence[Event], most: int) -> list[Event]:
    """The weightiest event of each stretch, so that the whole period is covered."""
    ended = {event.task for event in logged if event.outcome}
    telling = [e for e in logged if e.types[0] in _WEIGHTS and e.id not in ended] or logged
    stretches = (telling[n * len(telling) // most : (n + 1) * len(telling) // most] for n in range(most))
    return [max(stretch, key=_weight) for stretch in stretches if stretch]


def _weight(event: Event) -> float:
    # Length stands in for substance: "ok, go on" should not beat a finding.
    return _WEIGHTS.get(event.types[0], 0.1) * (0.2 + min(len(event.body.encode()), 400) / 400)


def _gist(db: Db, event: Event) -> str:
    kind = event.types[0]
    if kind == "WORK_END":
        status, words = read_outcome(event.body)
        title = f" “{shorten(task.title, 80)}”" if (task := tasks.by_id(db, event.task)) else ""
        return f"{status.capitalize()}{title}: {words}"
    if kind == "HANDOFF_CLOSED":
        topics = ", ".join(handoff.topic for handoff in handoffs.of_event(db, event.id))
        result = event.body.partition("Completed:")[2] or event.body.lstrip("← ")
        return f"Closed{f' {topics}' if topics else ''}: {result}"
    leads = {"PROMPT": f"The user asked: {unquoted(event.body)}", "WORK_START": f"Started: {event.summary}"}
    return leads.get(kind, without_bookkeeping(event.body))


def _cited(db: Db, source: Event | Handoff, text: str) -> str:
    if isinstance(source, Handoff):
        when, who, cited = source.date, source.sender, [links.handoff(source.key, source.topic)]
    else:
        when, who, cited = source.stamp, source.agent, [links.event(source, "event")]
        cited += (links.event(later, "corrected") for later in events.corrections_of(db, source))
    words = prose(shorten(text, _LINE_CHARS))
    return f"{spoken(when)}, {prose(who or links.NOBODY)}: {words} ({', '.join(cited)})"


def _decided(db: Db, logged: Sequence[Event], sent: Sequence[Handoff]) -> Iterator[str]:
    """Without what has been superseded since."""
    relayed = [decision for handoff in sent for decision in decisions.of_handoff(db, handoff)]
    for decision in (*reversed(decisions.of_events(db, logged)), *relayed):
        if decision.status != "superseded" and isinstance(decision.record, Event | Handoff):
            yield _cited(db, decision.record, decision.text)


def _unresolved(db: Db, logged: Sequence[Event], sent: Sequence[Handoff]) -> Iterator[str]:
    still_open, stuck = {task.id for task in tasks.open_tasks(db)}, set(still_stuck(db))
    for event in logged:
        if event.id in still_open:
            yield _cited(db, event, f"Never ended: {event.summary}")
        elif event.id in stuck:
            yield _cited(db, event, _gist(db, event))
    for handoff in sent:
        if handoff.waiting:
            gist = handoff.title or handoff.summary
            yield _cited(db, handoff, f"Still waiting for {', '.join(handoff.pending)}: {gist}")
    for event in logged:
        asked = [event.body] if "QUESTION" in event.types else re.findall(QUESTION, event.body[:20_000])
        yield from (_cited(db, event, text) for text in asked)
