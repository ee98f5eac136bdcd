"""Reading one log into the cache, from its last event on if the rest is unchanged."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from aimemory_vault.base.database import AMONG, Changed, Db, column, get_meta, insert, record_changed
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.secrets.private import as_read
from aimemory_vault.base.sources import kind_of, retired_offset
from aimemory_vault.documents.tables import store_words
from aimemory_vault.documents.topics import archive_summary, event_topics
from aimemory_vault.index.order import Backlog, same_start
from aimemory_vault.index.problems import copy_of_a_log, repeats_a_log, secret_problems
from aimemory_vault.log.bodies import with_new_ids
from aimemory_vault.log.format import Event, LogEvent, body_of
from aimemory_vault.log.headers import read_header
from aimemory_vault.log.zones import Zones
from aimemory_vault.worktrees.overlay import ForeignLog
from aimemory_vault.worktrees.records import read_tail


class _Occurrence(NamedTuple):
    """Where an event stands in one file."""

    id: str
    line: int
    stamp: str
    zone: str
    peak: str = ""
    sort_stamp: str = ""
    task: str | None = None


def ingest_log(
    db: Db, path: str, data: bytes | None, gone: set[str], backlog: Backlog
) -> tuple[int, list[Problem]]:
    """Returns the line from which the file was read, and the problems from there on."""
    kind = kind_of(path)
    content = (data or b"")[retired_offset(path) if kind == "retired" else 0 :]
    resume = column(db, "SELECT resume FROM sources WHERE path = ?", path)[0]
    sql = "SELECT ordinal FROM occurrences INDEXED BY occurrences_by_id WHERE source = ? AND id = ?"
    log, line, skipped, resume = read_tail(path, content, resume, partial(column, db, sql, path))
    ours, theirs = ([event for event in side if event.id not in gone] for side in (log.events, log.theirs))
    if kind == "archive" or len(ours) < len(log.events):  # an archive is described as a whole
        resume = None

    found = [] if kind == "retired" else log.problems
    events = {event.id: event for event in _masked(db, path, (*theirs, *ours), found)}
    backlog.parsed |= events
    top = _replace_occurrences(db, path, 0, skipped, map(_occurrence, ours), backlog)
    top = max(top, _replace_occurrences(db, path, 1, 0, map(_occurrence, theirs), backlog))
    db.execute("UPDATE sources SET resume = ?, top = ? WHERE path = ?", (resume, top, path))
    if kind == "archive":
        _describe_archive(db, path, None if data is None else list(events.values()))
    if data is not None and (kind == "copy" or repeats_a_log(db, path)):
        found.append(copy_of_a_log(path))
    return line, found


def ingest_foreign_log(db: Db, name: str, log: ForeignLog | None, backlog: Backlog) -> None:
    """The events that another checkout or branch has in one of its logs."""
    successors, events, occurrences = get_meta(db, "successors", {}), {}, []
    for record in log.read() if log else ():
        if header := read_header(record.text.partition("\n")[0]):
            event = events[record.id] = LogEvent(record.id, record.line, 0, record.date, header, record.text)
            task = successors.get(record.task, record.task)
            occurrences.append(_occurrence(event)._replace(peak=record.peak, task=task))
    new = events.keys() - column(db, f"SELECT id FROM events WHERE id {AMONG}", json.dumps(list(events)))
    backlog.parsed |= {event.id: event for event in _masked(db, name, map(events.__getitem__, new), [])}
    top = _replace_occurrences(db, name, 0, 0, occurrences, backlog)
    db.execute("DELETE FROM sources WHERE path = ?", (name,))
    if log:
        row = (name, "elsewhere", log.signature, top, log.branch)
        insert(db, "sources", ("path", "kind", "signature", "top", "branch"), [row])


def _occurrence(event: LogEvent) -> _Occurrence:
    return _Occurrence(event.id, event.line, event.stamp, event.zone)


def _masked(db: Db, path: str, events: Iterable[LogEvent], found: list[Problem]) -> Iterator[Event]:
    """Secrets are masked on the way in, so that nothing made from the cache can show one."""
    not_secrets, successors = get_meta(db, "not_secrets", []), get_meta(db, "successors", {})
    for event in events:
        header = event.header
        text, secrets = mask(with_new_ids(event.text, successors), not_secrets)
        if (text := as_read(text)) != event.text:
            found += secret_problems(secrets, path, event.line)
            header = read_header(text.partition("\n")[0]) or header._replace(rest=mask(header.rest)[0])
        when, who = (event.stamp, event.date, header.stamp.time), (header.agent, header.label)
        kind, body = "+".join(header.types), body_of(header, text)
        yield Event(0, event.id, *when, *who, kind, summary="", text=text, body=body, zone=event.zone)


def _replace_occurrences(
    db: Db, path: str, side: int, skipped: int, found: Iterable[_Occurrence], backlog: Backlog
) -> str:
    """Replace all but so many first ones. Returns the file's last sort stamp."""
    where = "FROM occurrences WHERE source = ? AND side = ? AND ordinal"
    sql = f"SELECT {', '.join(_Occurrence._fields)} {where} >= ? ORDER BY ordinal"
    old = list(map(_Occurrence._make, db.execute(sql, (path, side, skipped))))
    latest: str = next(iter(column(db, f"SELECT sort_stamp {where} = ?", path, side, skipped - 1)), "")
    new, zones = [], Zones.of(db)
    for occurrence in found:
        latest = zones.sort_stamp(latest, occurrence.stamp, occurrence.zone, occurrence.peak)
        new.append(occurrence._replace(sort_stamp=latest))
    same = same_start((one._replace(line=0) for one in old), (one._replace(line=0) for one in new))
    if stamps := [zones.in_utc(one.stamp, one.zone) for one in (*old[same:], *new[same:])]:
        backlog.reach_back(min(stamps))
    db.execute(f"DELETE {where} >= ?", (path, side, skipped))
    numbered = ((path, side, ordinal, *occurrence) for ordinal, occurrence in enumerate(new, skipped))
    insert(db, "occurrences", ("source", "side", "ordinal", *_Occurrence._fields), numbered)
    return latest


def _describe_archive(db: Db, path: str, events: list[Event] | None) -> None:
    db.execute("DELETE FROM archives WHERE path = ?", (path,))
    record_changed(db, Changed(archives={path}))
    store_words(db, path, None if events is None else event_topics(events))
    if events is not None:
        dates = sorted({event.date for event in events if event.date}) or [""]
        row = (path, dates[0], dates[-1], len(events), archive_summary(events))
        db.execute("INSERT INTO archives VALUES (?, ?, ?, ?, ?)", row)
