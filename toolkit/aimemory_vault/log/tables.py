"""Questions about events and their authors."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from aimemory_vault.base import origins
from aimemory_vault.base.database import AMONG, Db, column, get_meta
from aimemory_vault.base.dates import on_this_clock
from aimemory_vault.base.names import current_naming, day_path, readable_name
from aimemory_vault.base.origins import Origin
from aimemory_vault.base.sources import ELSEWHERE
from aimemory_vault.log.agents import Agent, Roster
from aimemory_vault.log.bodies import listed, read_caps, read_fields
from aimemory_vault.log.format import Event
from aimemory_vault.log.headers import ARRIVAL_TYPES

COLUMNS = ", ".join(Event._fields)
NOT_ROUTINE = "coalesce(agent, '') NOT IN (SELECT name FROM agents WHERE routine)"
NOT_REPLACED = "(type != 'WORK_END' OR outcome NOT NULL)"  # an end that was logged for a commit gives way

_BEST_OCCURRENCE = """SELECT source, occurrences.line FROM occurrences INDEXED BY occurrences_by_id
    JOIN sources ON path = source LEFT JOIN origins ON key = source WHERE id = ?
    ORDER BY kind = 'elsewhere', worktree IS NULL, kind IN ('copy', 'retired'), side, source LIMIT 1"""


class Place(NamedTuple):
    source: str
    line: int


class Profile(NamedTuple):
    """What an agent has declared of itself; for each field, the latest word."""

    vendor: str | None
    harness: str | None
    capabilities: list[str]
    fields: dict[str, str]


def select(db: Db, condition: str, *parameters: object) -> list[Event]:
    return list(map(Event._make, db.execute(f"SELECT {COLUMNS} FROM events WHERE {condition}", parameters)))


def count(db: Db, condition: str, *parameters: object) -> int:
    return int(column(db, f"SELECT count(*) FROM events WHERE {condition}", *parameters)[0])


def total(db: Db) -> int:
    return int(column(db, "SELECT coalesce(max(seq), 0) FROM events")[0])


def by_id(db: Db, event_id: str) -> Event | None:
    return next(iter(select(db, "id = ?", event_id)), None)


def erased_ids(db: Db, with_masked: bool = True) -> set[str]:
    return set(column(db, "SELECT id FROM erased WHERE ? OR successor = ''", with_masked))


def successors(db: Db) -> dict[str, str]:
    """The present id of each event and memory entry in which a secret was masked, by its earlier ones."""
    steps = dict(db.execute("SELECT id, successor FROM erased WHERE successor != '' AND id NOT GLOB 'f*'"))

    def latest(current: str) -> str:
        passed = set()  # anyone can edit the files, so the steps may go round
        while current in steps and current not in passed:
            passed.add(current)
            current = steps[current]
        return current

    return {old: latest(old) for old in steps}


def by_seq(db: Db, seq: int) -> Event:
    return select(db, "seq = ?", seq)[0]


def at_line(db: Db, source: str, line: int) -> Event | None:
    """The event whose header is on this line of a log."""
    found = select(db, "id IN (SELECT id FROM occurrences WHERE source = ? AND line = ?)", source, line)
    return next(iter(found), None)


def by_ids(db: Db, ids: Iterable[str]) -> dict[str, Event]:
    return {event.id: event for event in select(db, f"id {AMONG} ORDER BY seq", json.dumps(list(ids)))}


def by_seqs(db: Db, seqs: Iterable[int | None]) -> dict[int | None, Event]:
    return {event.seq: event for event in select(db, f"seq {AMONG}", json.dumps(list(seqs)))}


def latest(db: Db, limit: int, condition: str = "1", *parameters: object) -> list[Event]:
    """The last few that fit, oldest first."""
    return select(db, f"{condition} ORDER BY seq DESC LIMIT ?", *parameters, limit)[::-1]


def of_day(db: Db, date: str, limit: int, routine: bool) -> list[Event]:
    """The last few of the programs' routine notes, or of all other events. Oldest first."""
    return latest(db, limit, f"date = ? AND {'NOT' if routine else ''} {NOT_ROUTINE}", date)


def latest_by(db: Db, agent: str, limit: int) -> list[Event]:
    return latest(db, limit, "agent = ?", agent)


def last_seen_here(db: Db, agent: str) -> str:
    """The stamp of its latest event by this machine's clock; empty if it has none."""
    return "".join(on_this_clock(event.moment) for event in latest(db, 1, "agent = ? AND stamp != ''", agent))


def latest_of_type(db: Db, agent: str, event_type: str, limit: int) -> list[Event]:
    """For any type but NOTE, which the index that this uses leaves out."""
    return latest(db, limit, "agent = ? AND type != 'NOTE' AND type = ?", agent, event_type)


def latest_work(db: Db, limit: int) -> list[Event]:
    """Without the routine notes of programs, unless there is nothing else."""
    return latest(db, limit, f"{NOT_ROUTINE} AND {NOT_REPLACED}") or latest(db, limit)


def count_between(db: Db, first_day: str, last_day: str) -> int:
    return count(db, "date BETWEEN ? AND ?", first_day, last_day)


def logs_between(db: Db, first_day: str, last_day: str) -> list[str]:
    """The logs that hold the events of these days."""
    sql = """SELECT DISTINCT source FROM occurrences
        WHERE stamp BETWEEN ? AND ? AND source NOT LIKE '.%' ORDER BY source"""
    return column(db, sql, first_day, f"{last_day}~")


def only_in_copy(db: Db, name: str) -> set[str]:
    """The ids of those events of a conflict copy that no proper log holds."""
    sql = """SELECT id FROM occurrences WHERE source = ? EXCEPT
        SELECT id FROM occurrences JOIN sources ON path = source
        WHERE kind IN ('hot', 'archive', 'session') AND path != ?"""
    return set(column(db, sql, name, name))


def place_of(db: Db, event_id: str) -> Place:
    """Where the event stands; of several places, the one in the main sequence."""
    name, line = db.execute(_BEST_OCCURRENCE, (event_id,)).fetchone()
    return Place(path_of(name), line)


def origin_of(db: Db, event_id: str) -> Origin:
    """The checkout or branch that holds the event, at the place that `place_of` gives."""
    name = "".join(column(db, _BEST_OCCURRENCE, event_id))
    return origins.origin_of(db, name, path_of(name))


def path_of(name: str) -> str:
    """A log's path in its own vault."""
    return name.split("/", 2)[2] if name.startswith(ELSEWHERE) else name


def event_path(event: Event) -> str:
    """Of its own note, or of the day's note that holds its text."""
    if event.date and current_naming().folds(event.date):
        return day_path(event.date)
    return f"generated/events/{event.date[:7] if event.date else 'undated'}/{event_name(event)}.md"


def event_name(event: Event) -> str:
    date, words = event.date or "undated", event.summary
    if not current_naming().readable:
        clock = f" {event.time[:2]}{event.time[3:5]}" if event.time else ""
        return f"{date}{clock} {event.type[:32]} {event.id}"
    if event.agent and is_terse(words):
        deed = f"{event.type.replace('_', ' ').capitalize()} by {event.agent}, {words}"
        words = f"{event.agent} j{words[1:]}" if words.startswith("Joined") else deed
    return readable_name(words, event.id, date)


def is_terse(summary: str) -> bool:
    """Whether it leaves out who, or what, as `done` and `Joined from Codex` do."""
    return len(summary) <= len("Complete: done") or summary.casefold().startswith("joined from ")


def corrections_of(db: Db, event: Event) -> list[Event]:
    return select(db, "seq IN (SELECT seq FROM corrections WHERE target = ?) ORDER BY seq", event.seq)


def corrected_by(db: Db, correction: Event) -> list[Event]:
    return select(db, "seq IN (SELECT target FROM corrections WHERE seq = ?) ORDER BY seq", correction.seq)


def all_agents(db: Db) -> list[Agent]:
    """Those that have logged, busiest first, programs last."""
    return _agents(db, "1 ORDER BY routine, event_count DESC, name")


def find_agent(db: Db, name: str) -> Agent | None:
    """An agent that has logged, or is a party to a tracked handoff."""
    if logged := _agents(db, "name = ?", name):
        return logged[0]
    is_party = column(db, "SELECT 1 FROM routes WHERE sender = ?1 OR recipient = ?1 LIMIT 1", name)
    return Agent(name, 0, None, False) if is_party and not roster_of(db).is_inbox(name) else None


def _agents(db: Db, condition: str, *parameters: object) -> list[Agent]:
    sql = f"SELECT name, event_count, last_seen, routine FROM agents WHERE {condition}"
    rows = db.execute(sql, parameters)
    return [Agent(name, count, last_seen, bool(routine)) for name, count, last_seen, routine in rows]


def roster_of(db: Db) -> Roster:
    labels: dict[str, list[str]] = {}
    worn = "SELECT value, agent FROM firsts WHERE kind = 'label' ORDER BY value, agent"
    for label, agent in db.execute(worn):
        labels.setdefault(label, []).append(agent)
    agents = column(db, "SELECT name FROM agents ORDER BY name")
    return Roster(agents, labels, get_meta(db, "agent_aliases", {}))


def profile_of(db: Db, name: str) -> Profile:
    kinds = (*ARRIVAL_TYPES, "SESSION_START")
    arrivals = [event for kind in kinds for event in latest_of_type(db, name, kind, 20)]
    fields: dict[str, str] = {}
    for event in sorted(arrivals):
        fields |= read_fields(event.body)
    capabilities = fields.get("capabilities") or fields.get("capability") or fields.get("tools", "")
    stated = (read_caps(event.body)[0] for event in reversed(latest_by(db, name, 20)))
    capabilities = next(filter(None, stated), None) or capabilities or fields.get("caps", "")
    return Profile(fields.get("vendor"), fields.get("harness"), listed(capabilities), fields)
