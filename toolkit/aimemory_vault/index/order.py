"""The order of the merged log, and how little of it a change needs to merge again.

The archives by name and then work.log are the main sequence, whatever their timestamps say. Every
other log is merged into it by time, in a way that keeps each log's own order.

- An event's *sort stamp* is the latest time so far in its log, in UTC (see log/zones.py). These never
  go down, so they can be merged.
- A file's *floor stamp* is the latest stamp in the files before it in the main sequence. It raises the
  sort stamps of that file, as if the archives and work.log were one file.
- `changed_since` is the earliest stamp that a change touched. Only the events whose sort stamp is at or
  past it are merged again.

For example, with ann's clock behind:

    file                    event  stamp  sort stamp
    an archive              A      09:00  09:00
                            B      09:30  09:30
    work.log (floor 09:30)  C      09:10  09:30  (ann's, which stays after B)
                            D      09:50  09:50
    a session log           S      09:40  09:40

The merged log is A B C S D. If an event of 09:45 is appended to the session log, A B C S stay where they
are, and only D is merged again with the new event.
"""

from collections.abc import Iterable
from dataclasses import field
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db, column, insert
from aimemory_vault.log import tables as events
from aimemory_vault.log.format import Event
from aimemory_vault.log.zones import update_zones

_MAIN, _OWN, _FOREIGN = range(3)


@dataclass
class Backlog:
    """What one refresh has still to do; each stage adds to it for the next."""

    parsed: dict[str, Event] = field(default_factory=dict)  # by id, and not yet given their place
    changed_since: str | None = None  # the merged log is the same as before up to this stamp
    agents: set[str] = field(default_factory=set)
    days: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    name_groups: set[str] = field(default_factory=set)

    def reach_back(self, stamp: str) -> None:
        if self.changed_since is None or stamp < self.changed_since:
            self.changed_since = stamp


class Placed(NamedTuple):
    """An event in the merged log."""

    id: str
    branch: str | None = None  # if it comes from another checkout
    task: str | None = None  # then, the one that its author had open there
    log: str | None = None  # if it is not in the main sequence


def merged_tail(db: Db, backlog: Backlog) -> tuple[int, list[Placed]]:
    """The first place at which the merged log has changed, and the events from there on."""
    if backlog.changed_since is not None and (moved := update_zones(db, backlog.changed_since)) is not None:
        backlog.reach_back(moved)
    main_files = _update_floors(db, backlog)
    end = column(db, "SELECT coalesce(max(seq), 0) + 1 FROM merge_order")[0]
    since = backlog.changed_since
    if since is None:
        return end, []

    newest_first = db.execute("SELECT sort_stamp, id, branch, task, log FROM merge_order ORDER BY seq DESC")
    old = [Placed(*placed) for _, *placed in takewhile(lambda row: row[0] >= since, newest_first)][::-1]
    newest_first.close()
    start = end - len(old)
    db.execute("DELETE FROM merge_order WHERE seq >= ?", (start,))
    merged = _merge(db, main_files, since, start, {placed.id for placed in old})
    rows = ((seq, sort_stamp, *placed) for seq, (placed, sort_stamp) in enumerate(merged.items(), start))
    insert(db, "merge_order", ("seq", "sort_stamp", *Placed._fields), rows)

    new = list(merged)
    same = same_start(old, new)
    return start + same, new[same:]


def same_start(old: Iterable[object], new: Iterable[object]) -> int:
    """How many items they begin with alike."""
    return sum(takewhile(bool, map(eq, old, new)))


def placed_before(db: Db, seq: int) -> list[Placed]:
    rows = db.execute("SELECT id, branch, task, log FROM merge_order WHERE seq < ? ORDER BY seq", (seq,))
    return list(map(Placed._make, rows))


def _update_floors(db: Db, backlog: Backlog) -> list[str]:
    """Returns the files of the main sequence, in order."""
    sql = "SELECT kind, path, top, floor_stamp FROM sources WHERE kind IN ('archive', 'hot')"
    files = sorted(db.execute(sql), key=lambda row: (row[0], row[1][: -len(".log")]))
    floor = ""
    for _, path, top, old in files:
        if old != floor:
            # No event of the file sorts below the lesser floor, or below the file's first stamp.
            sql = "SELECT sort_stamp FROM occurrences WHERE source = ? AND side = 0 AND ordinal = 0"
            if first := column(db, sql, path):
                backlog.reach_back(max(min(old, floor), first[0]))
            db.execute("UPDATE sources SET floor_stamp = ? WHERE path = ?", (floor, path))
        floor = max(floor, top)
    return [path for _, path, *_ in files]


def _merge(db: Db, main_files: list[str], since: str, start: int, displaced: set[str]) -> dict[Placed, str]:
    """Each event whose sort stamp is at or past `since`, with that stamp, in order."""
    position = {path: number for number, path in enumerate(main_files)}
    recent = """SELECT path, floor_stamp, branch FROM sources WHERE max(top, floor_stamp) >= ?
        AND kind IN ('archive', 'hot', 'session', 'copy', 'retired', 'elsewhere')"""
    found = []
    for path, floor_stamp, branch in db.execute(recent, (since,)).fetchall():
        for side in (0, 1):
            rank = _MAIN if path in position and not side else _OWN if branch is None else _FOREIGN
            sql = """SELECT max(sort_stamp, ?), ordinal, id, task FROM occurrences
                WHERE source = ? AND side = ? ORDER BY ordinal DESC"""
            rows = db.execute(sql, (floor_stamp if rank == _MAIN else "", path, side))
            # The names of session logs order the events of one second, whichever branches hold them.
            order, log = (position[path], None) if rank == _MAIN else ((events.path_of(path), path), path)
            for sort_stamp, ordinal, event_id, task in takewhile(lambda row: row[0] >= since, rows):
                found.append((sort_stamp, rank, order, side, ordinal, Placed(event_id, branch, task, log)))
            rows.close()

    # An event takes its place from the main sequence if that has it, else from this checkout if that has.
    best = {row[-1].id: row for row in sorted(found, key=lambda row: (row[1], row), reverse=True)}

    def is_placed_before(event_id: str) -> bool:
        is_free = start == 1 or event_id in displaced
        return not is_free and bool(events.count(db, "id = ? AND seq < ?", event_id, start))

    return {placed: stamp for stamp, *_, placed in sorted(best.values()) if not is_placed_before(placed.id)}
