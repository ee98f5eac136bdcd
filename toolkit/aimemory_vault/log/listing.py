"""Listing events, and the filters that commands share: author, type, dates and file."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db, column, problems
from aimemory_vault.base.dates import read_day
from aimemory_vault.base.inert import printable
from aimemory_vault.base.origins import Located
from aimemory_vault.base.problems import Failure, warn_of_all
from aimemory_vault.base.vault import Vault
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import read_agent
from aimemory_vault.log.format import Event
from aimemory_vault.log.tables import event_path, roster_of
from aimemory_vault.project import Project

_AMONG = "IN (SELECT value FROM json_each(?))"  # unlike `AMONG`, for a parameter in any position
_KNOWN_FILES = """SELECT path FROM files
    UNION SELECT replace('AIMemory/' || path, 'AIMemory/../', '') FROM documents
    UNION SELECT target FROM memory_evidence UNION SELECT path FROM session_files"""


@dataclass(frozen=True)
class Filters:
    """As the user typed them."""

    by: str | None = None
    type: str | None = None
    since: str | None = None
    until: str | None = None
    file: str | None = None


@dataclass(frozen=True)
class Selection:
    """Filters in the cache's terms. None leaves that side open."""

    authors: Sequence[str] | None = None
    type: str | None = None
    since: str | None = None
    until: str | None = None
    files: Sequence[str] | None = None
    log: str | None = None
    kind: str | None = None  # of record, in a search


@dataclass
class EventView(Located):
    id: str
    date: str | None
    time: str | None
    agent: str | None
    label: str | None
    type: str
    types: list[str]
    summary: str
    body: str
    source: str
    line: int
    note: str


@dataclass
class EventList:
    events: list[EventView]  # the latest that fit, oldest first
    total: int  # of all that fit


def list_events(project: Project, filters: Filters, limit: int = 0, log: str | None = None) -> EventList:
    """A limit of 0 means all. `log` keeps only the events that stand in that file."""
    source = _source_named(project.vault, log) if log else None
    with project.reading(own_files=bool(log)) as db:
        warn_of_all(problems(db))
        selection = replace(selection_of(db, project.vault, filters), log=source)
        condition, parameters = joined(event_clauses(selection))
        found = events.latest(db, limit or -1, condition, *parameters)
        return EventList([event_view(db, event) for event in found], events.count(db, condition, *parameters))


def event_view(db: Db, event: Event) -> EventView:
    source, line = events.place_of(db, event.id)
    origin = events.origin_of(db, event.id)
    return EventView.of(event, origin, source=source, line=line, note=event_path(event))


def _source_named(vault: Vault, log: str) -> str:
    """From the vault, as events are cited, or else from the working folder."""
    path = next((path for path in (vault.root / log, Path(log)) if os.path.isfile(path)), None)
    if not path:
        hint = "name a log as `aimemory events --full` does"
        raise Failure("no_log", f"there is no file {log[:200]}", hint)
    path = path.resolve()
    return (path.relative_to(vault.root) if path.is_relative_to(vault.root) else path).as_posix()


def selection_of(db: Db, vault: Vault, filters: Filters) -> Selection:
    """What the user typed, as the names and days that the cache holds."""
    author = filters.by and (read_agent(filters.by)[0] or filters.by)
    return Selection(
        authors=roster_of(db).own_names(author) if author else None,
        type=printable(filters.type).upper().replace("-", "_") if filters.type else None,
        since=read_day(filters.since) if filters.since else None,
        until=read_day(filters.until) if filters.until else None,
        files=files_meant(db, vault, filters.file) if filters.file else None,
    )


def files_meant(db: Db, vault: Vault, path: str) -> list[str]:
    """The known files with this path or ending, or under this folder."""
    absolute = os.path.abspath(path)
    spellings = {path.replace("\\", "/").removeprefix("./").rstrip("/")}
    if absolute.startswith(f"{vault.project}{os.sep}"):
        spellings.add(os.path.relpath(absolute, vault.project).replace(os.sep, "/"))
    return [
        known
        for known in column(db, _KNOWN_FILES)
        if any(f"/{known}".endswith(f"/{name}") or known.startswith(f"{name}/") for name in spellings)
    ]


def event_clauses(selection: Selection) -> dict[str, str | None]:
    return shared_clauses(selection) | {
        f"seq IN (SELECT seq FROM touches WHERE path {_AMONG})": as_json(selection.files),
        "id IN (SELECT id FROM occurrences WHERE source = ?)": selection.log,
    }


def shared_clauses(selection: Selection) -> dict[str, str | None]:
    return {
        f"agent {_AMONG}": as_json(selection.authors),
        "instr('+' || type || '+', '+' || ? || '+')": selection.type,
        "date >= ?": selection.since,
        "date <= ?": selection.until,
    }


def as_json(values: Sequence[str] | None) -> str | None:
    return None if values is None else json.dumps(values)


def joined(clauses: dict[str, str | None]) -> tuple[str, list[str]]:
    given = {clause: value for clause, value in clauses.items() if value is not None}
    return " AND ".join(given) or "1", list(given.values())
