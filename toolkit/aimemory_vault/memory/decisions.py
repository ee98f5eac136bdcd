"""Decisions: those that events state, that handoffs relay, and that memory entries and records keep."""

import json
import re
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from aimemory_vault.base import origins
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import handoff_path, page_note_path
from aimemory_vault.base.origins import Located, Origin
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.sources import MEMORY
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.log import tables as events
from aimemory_vault.log.bodies import SUPERSEDING_TYPES, read_notes_before, supersedes_line
from aimemory_vault.log.format import Event
from aimemory_vault.log.listing import Filters, selection_of
from aimemory_vault.log.tables import event_path
from aimemory_vault.log.zones import Zones
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.format import Entry
from aimemory_vault.memory.tables import MemoryStatus, memory_path
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.tables import decision_records
from aimemory_vault.project import Project

_IS_REPLACED = "EXISTS (SELECT 1 FROM supersessions WHERE target = events.id)"
_IS_CORRECTED = "EXISTS (SELECT 1 FROM corrections WHERE target = events.seq AND sure)"

_WHERE = "`aimemory decisions` and `aimemory memory list` show the ids"
_HOW_TO_RETIRE = "set its status to superseded in its own file"
_ALIKE = 0.6  # the share of their words that two decisions have in common
_MOST_COMPARED = 1000
_WORD = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+"  # Han and kana are counted one by one
_FILLERS = frozenset("a an and are as be for in is it of on the to use we".split())  # noqa: SIM905


class Decision(NamedTuple):
    id: str  # of its event or memory entry; for a handoff that no event sent or a record, its file
    text: str
    agent: str | None
    stamp: str
    record: Event | Handoff | Entry | Page
    status: str  # standing, superseded or corrected, or what a record says instead, such as proposed


@dataclass
class DecisionView(Located):
    id: str  # what --supersedes takes
    kind: str  # event, handoff, memory or record
    text: str
    agent: str | None
    date: str | None
    status: str
    stated_status: str | None  # of a record, such as accepted
    superseded_by: str | None  # an event's id, or a record's file
    note: str


@dataclass
class Decisions:
    total: int  # of those that fit
    decisions: list[DecisionView]  # newest first


def list_decisions(
    project: Project, filters: Filters, standing_only: bool = False, limit: int = 30
) -> Decisions:
    """A limit of 0 means all."""
    if limit < 0:
        raise WrongUsage("bad_limit", f"the limit cannot be {limit}", "use 0 for all")
    with project.reading() as db:
        wanted = selection_of(db, project.vault, filters)
        found = [
            d for d in newest(db, None, standing_only) if wanted.authors is None or d.agent in wanted.authors
        ]
        found = [d for d in found if (wanted.since or "") <= d.stamp[:10] <= (wanted.until or d.stamp)]
        return Decisions(len(found), [_view(db, decision) for decision in found[: limit or None]])


def checked_supersedes_line(project: Project, event_type: str, target: str) -> str:
    if event_type not in SUPERSEDING_TYPES:
        message = f"a {event_type} cannot supersede anything"
        raise WrongUsage("bad_supersedes", message, 'log the new decision as a NOTE: "Decision: …"')
    target = target.strip().lower()
    with project.reading() as db:
        _check(db, target)
    project.needs_sync = True  # the project's overview may list it
    return supersedes_line(target)


def warn_of_similar(project: Project, texts: Iterable[str]) -> None:
    """Before these are logged: a decision that reverses another would leave both standing."""
    with project.reading() as db:
        standing = newest(db, _MOST_COMPARED, standing_only=True)
    for text in texts:
        closest = max(standing, key=partial(_likeness, text), default=None)
        if closest and _likeness(text, closest) >= _ALIKE:
            hint = f"log it again with `--supersedes {closest.id}`"
            hint = _HOW_TO_RETIRE if isinstance(closest.record, Page) else hint
            message = f"a similar decision stands ({closest.id}): {shorten(closest.text, 200)}"
            warn(Problem("similar_decision", message, f"if yours replaces it, {hint}"))


def _likeness(text: str, other: Decision) -> float:
    """Zero for the same words, which reverse nothing. A reversal has reasons of its own."""
    if text.casefold().strip(" .") == other.text.casefold().strip(" ."):
        return 0
    said = other.record.title if isinstance(other.record, Page | Entry) else other.text
    ours, theirs = _wordings(text), _wordings(other.text) + _wordings(said)
    return max(2 * len(a & b) / (len(a) + len(b) or 1) for a in ours for b in theirs)


def _wordings(text: str) -> list[set[str]]:
    """Its words, with and without its reason."""
    whole = text[:1000].casefold()
    forms = {whole, re.split(r" (?:because|since|so that) |[;.] ", whole)[0]}
    return [set(re.findall(_WORD, form)) - _FILLERS for form in forms]


def newest(db: Db, limit: int | None = None, standing_only: bool = False) -> list[Decision]:
    condition = f"NOT {_IS_REPLACED} AND NOT {_IS_CORRECTED}" if standing_only else "1"
    others = [d for d in _others(db) if d.status == "standing" or not standing_only]
    found, zones = [*_stated(db, condition, limit=limit), *others], Zones.of(db)
    found.sort(key=lambda d: zones.in_utc(d.stamp, getattr(d.record, "zone", "")), reverse=True)
    return found[:limit]


def count(db: Db) -> int:
    return int(column(db, "SELECT count(*) FROM decisions")[0]) + len(_others(db))


def of_day(db: Db, date: str, limit: int) -> list[Decision]:
    """The latest that its events state, newest first."""
    return _stated(db, "decisions.date = ?", date, limit=limit)


def of_task(db: Db, task_id: str) -> list[Decision]:
    """Newest first, with those in the earlier notes that its start names."""
    start = events.by_id(db, task_id)
    named = [events.by_id(db, event_id) for event_id in read_notes_before(start.body)] if start else []
    earlier = of_events(db, filter(None, named)) if named else []
    return _stated(db, "decisions.task = ?", task_id) + earlier


def of_events(db: Db, logged: Iterable[Event]) -> list[Decision]:
    """Newest first."""
    return _stated(db, f"seq {AMONG}", json.dumps([event.seq for event in logged]))


def of_handoff(db: Db, handoff: Handoff) -> list[Decision]:
    """One for a relay, unless the event that sent it states the decision itself."""
    if handoff.type != "DECISION_RELAY" or handoff.status == "untracked":
        return []
    if column(db, "SELECT 1 FROM decisions WHERE seq = ?", handoff.seq):
        return []
    sent = handoff.first_send.event if handoff.first_send else handoff.file
    text = handoff.summary or handoff.title or handoff.topic
    status = "superseded" if handoff.status == "superseded" or successor_of(db, sent) else "standing"
    return [Decision(sent, text, handoff.sender, handoff.date or "", handoff, status)]


def of_entry(memory: MemoryStatus) -> list[Decision]:
    """One for an entry of that category in agent-memory.md."""
    entry = memory.entry
    if entry.category != "decision" or entry.source != MEMORY:
        return []
    status = "standing" if memory.status == "active" else "superseded"
    return [
        Decision(entry.id, f"{entry.title}: {entry.content}", entry.agent, entry.date or "", entry, status)
    ]


def decision_path(decision: Decision) -> str:
    record = decision.record
    if isinstance(record, Page):
        return page_note_path(record.path)
    if isinstance(record, Handoff):
        return handoff_path(record.key, record.topic)
    return memory_path(record) if isinstance(record, Entry) else event_path(record)


def replaced_among(db: Db, ids: Iterable[str]) -> list[str]:
    sql = f"SELECT DISTINCT target FROM supersessions WHERE target {AMONG}"
    return column(db, sql, json.dumps(list(ids)))


def replaced_by(db: Db, event: Event) -> list[str]:
    """The words of the decisions that it supersedes."""
    sql = """SELECT d.text FROM supersessions s CROSS JOIN events e ON e.id = target
        CROSS JOIN decisions d ON d.seq = e.seq WHERE s.seq = ?"""
    return column(db, sql, event.seq)


def successor_of(db: Db, record_id: str | None) -> Event | None:
    """The latest event that says that it replaces this event or memory entry."""
    replacing = "seq IN (SELECT seq FROM supersessions WHERE target = ?)"
    return next(iter(events.latest(db, 1, replacing, record_id)), None)


def successors_of(db: Db, record_id: str | None) -> list[Event]:
    """Its successor, then that one's, and so on to the one that stands."""
    chain: list[Event] = []
    while (event := successor_of(db, record_id)) and event not in chain:
        chain.append(event)
        record_id = event.id
    return chain


def _stated(db: Db, condition: str, *parameters: object, limit: int | None = None) -> list[Decision]:
    sql = f"""SELECT decisions.text,
            CASE WHEN {_IS_REPLACED} THEN 'superseded'
                WHEN {_IS_CORRECTED} THEN 'corrected' ELSE 'standing' END,
            {", ".join(f"events.{name}" for name in Event._fields)}
        FROM decisions CROSS JOIN events USING (seq) WHERE {condition}
        ORDER BY seq DESC, place DESC LIMIT {limit or -1:d}"""
    found = ((text, status, Event._make(row)) for text, status, *row in db.execute(sql, parameters))
    return [
        Decision(event.id, text, event.agent, event.stamp, event, status) for text, status, event in found
    ]


def _others(db: Db) -> list[Decision]:
    """Those that no event states. Records are numbered, so of two with one date the later comes first."""
    found = [decision for handoff in handoffs.relays(db) for decision in of_handoff(db, handoff)]
    found += [decision for memory in memories.statuses(db) for decision in of_entry(memory)]
    for page in reversed(decision_records(db)):
        status = "standing" if page.is_in_force else page.status
        found.append(Decision(page.file(), page.decision, None, page.date, page, status))
    return found


def _view(db: Db, decision: Decision) -> DecisionView:
    record, successor = decision.record, successor_of(db, decision.id)
    later, stated = successor.id if successor else None, None
    origin: Origin | None
    if isinstance(record, Page):
        kind, origin, stated = (
            "record",
            origins.origin_of(db, record.path, record.path),
            record.status or None,
        )
        later = next((Page(path).file() for path in record.links.get("superseded_by", ())), None)
    elif isinstance(record, Handoff):
        kind, origin = "handoff", record.origin
    elif isinstance(record, Event):
        kind, origin = "event", events.origin_of(db, record.id)
    else:
        kind, origin = "memory", origins.origin_of(db, record.id, record.source)
    date, note = decision.stamp[:10] or None, decision_path(decision)
    return DecisionView.of(
        decision, origin, kind=kind, date=date, stated_status=stated, superseded_by=later, note=note
    )


def _check(db: Db, target: str) -> None:
    if any(page.file().lower() == target for page in decision_records(db)):
        raise Failure("not_found", f"{target} is a decision record", _HOW_TO_RETIRE)
    if event := events.by_id(db, target):
        is_relay = any(decision.id == target for decision in _others(db))
        if not (event.type == "NOTE" or is_relay or of_events(db, [event])):
            raise Failure("not_a_decision", f"{target} is a {event.type} that states no decision", _WHERE)
        if len(stated := of_events(db, [event])) > 1:
            message = f"{target} states {len(stated)} decisions, and all of them are superseded"
            words = "; ".join(shorten(decision.text, 100) for decision in reversed(stated))
            warn(Problem("several_decisions", f"{message}: {words}", "log again any that still holds"))
    elif not any(entry.id == target and entry.source == MEMORY for entry in memories.entries(db)):
        raise Failure("not_found", f"no decision or memory entry has the id '{target[:40]}'", _WHERE)
    if later := successors_of(db, target):
        message = f"{target} was superseded before, and {later[-1].id} still stands: {later[-1].summary}"
        warn(Problem("already_superseded", message, "if that no longer holds, supersede it too"))
