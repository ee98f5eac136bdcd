"""What the cache knows of the checkouts' files, the default branch's and the store's."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial

from aimemory_vault.base.database import AMONG, Db, column, get_meta, set_meta
from aimemory_vault.base.names import with_lf
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.sources import signature
from aimemory_vault.base.system import file_stat
from aimemory_vault.log.format import counts_as_log
from aimemory_vault.worktrees.records import (
    ERASED,
    LogState,
    Record,
    is_log,
    read_records,
    read_tail,
    version_of,
)
from aimemory_vault.worktrees.store import lines_in, record_from

DEFAULT = ""  # the holder that stands for the default branch's newest commit

# Conditions on a record `r`, and on a file `f`.
_IN = "EXISTS (SELECT 1 FROM {} WHERE key = r.key AND {})".format
_MERGED, _REMOVED = _IN("held", "holder = ''"), _IN("removed", 1)
_LACKED = "NOT " + _IN("held", "holder = ?2")
_DIFFERS_FROM = "version IS NOT (SELECT version FROM held_files WHERE holder = {} AND path = f.path)".format
UNKEPT, IS_FILE = "NOT " + _IN("kept", 1), "key GLOB 'f*'"  # the latter: a document or a memory entry

_NOT_ON_DEFAULT = "FROM held r INDEXED BY held_unmerged WHERE record IS NOT NULL"
_UNREAD = (None, "{}", "[]")  # a file's `resume`, `state` and `problems`


def signatures(db: Db, holder: str) -> dict[str, str]:
    """The default branch's are its blobs."""
    return dict(db.execute("SELECT path, signature FROM held_files WHERE holder = ?", (holder,)))


def file_in(db: Db, holder: str, path: str) -> tuple[str, str | None]:
    """Its version and its signature. The version is empty if there is no such file."""
    sql = "SELECT version, signature FROM held_files WHERE holder = ? AND path = ?"
    return db.execute(sql, (holder, path)).fetchone() or ("", None)


def has_changed_or_moved(db: Db, holder: str, document: Record) -> bool:
    sql = "SELECT 1 FROM held_files WHERE holder = ? AND (path = ? OR version = ?)"
    return bool(column(db, sql, holder, document.path, document.id))


def problems(db: Db, holder: str) -> list[Problem]:
    """What could not be read in those of its logs that differ from the default branch's."""
    sql = f"""SELECT problems FROM held_files f INDEXED BY held_with_problems
        WHERE holder = ? AND problems != '[]' AND {_DIFFERS_FROM("?")}"""
    return [Problem(*row) for rows in column(db, sql, holder, DEFAULT) for row in json.loads(rows)]


def unmerged(db: Db, holder: str, condition: str = "1", lacked_by: str | None = None) -> list[Record]:
    """What a checkout holds that has never been on the default branch."""
    sql = f"SELECT record {_NOT_ON_DEFAULT} AND holder = ?1 AND {condition} AND NOT {_REMOVED} AND {_LACKED}"
    return _records(db, f"{sql} ORDER BY path, ordinal", holder, lacked_by)


def has_unmerged(db: Db) -> bool:
    return bool(column(db, f"SELECT 1 {_NOT_ON_DEFAULT} UNION ALL SELECT 1 FROM kept WHERE unmerged LIMIT 1"))


def cut_from_default(db: Db, holder: str) -> set[tuple[str, str]]:
    """The key and path of each record that a checkout still holds and the default branch no longer does."""
    sql = f"SELECT key, path {_NOT_ON_DEFAULT} AND holder = ? AND {_REMOVED} AND NOT {_IN('kept', 'written')}"
    return set(db.execute(sql, (holder,)))


def lacking(db: Db, holder: str) -> dict[str, list[str]]:
    sql = f"""SELECT path, key FROM held_files f CROSS JOIN held r USING (holder, path)
        WHERE holder = ?1 AND {_DIFFERS_FROM("?2")} AND {_LACKED} ORDER BY path, ordinal"""
    keys: dict[str, list[str]] = defaultdict(list)
    if get_meta(db, "lacks_nothing") != holder:  # it takes a look at every event, and no append changes it
        for path, key in db.execute(sql, (DEFAULT, holder)):
            keys[path].append(key)
        set_meta(db, "lacks_nothing", None if keys else holder)
    return keys


def kept(db: Db, keys: Iterable[str]) -> dict[str, Record]:
    """A look and a command may both have kept a record, and then the command's counts."""
    sql = f"SELECT record FROM kept WHERE key {AMONG} ORDER BY written, file, line"
    return {record.key: record for record in _records(db, sql, json.dumps(list(keys)))}


def kept_files_with(db: Db, keys: Iterable[str]) -> list[str]:
    sql = f"SELECT DISTINCT file FROM kept WHERE key {AMONG}"
    return list(map(os.fsdecode, column(db, sql, json.dumps(list(keys)))))


def only_kept(db: Db, also: Iterable[str]) -> list[Record]:
    """What exists only because the store has it, with those of `also` that a command wrote."""
    sql = f"""SELECT key, file, line FROM kept r INDEXED BY kept_unmerged
        WHERE unmerged AND iif({_REMOVED}, written, NOT {_IN("held", 1)})
        UNION SELECT key, file, line FROM kept WHERE key {AMONG} AND written ORDER BY file, line"""
    keys = dict.fromkeys(column(db, sql, json.dumps(list(also))))
    return list(map(kept(db, keys).__getitem__, keys))


def undone(db: Db) -> list[str]:
    return column(db, "SELECT key FROM kept INDEXED BY kept_undone WHERE undone")


def has_landed(db: Db, key: str) -> bool:
    return bool(column(db, f"SELECT 1 FROM (SELECT ? AS key) r WHERE {_MERGED} OR {_REMOVED}", key))


def is_named_in_an_event(db: Db, name: str) -> bool:
    sql = "SELECT 1 FROM kept WHERE key GLOB 'e*' AND instr(record, ?) LIMIT 1"
    return bool(column(db, sql, json.dumps(name)[1:-1]))


def erased_lines(db: Db) -> list[str]:
    sql = "SELECT key FROM held WHERE key GLOB ?1 UNION SELECT key FROM kept WHERE key GLOB ?1"
    return [key.removeprefix(ERASED) for key in column(db, sql, f"{ERASED}*")]


def load_store(db: Db, files: Iterable[str]) -> None:
    """Only the files that have changed are read, and of those only the new lines are parsed."""
    now = {}
    for name in map(os.fsencode, files):
        with suppress(FileNotFoundError):
            now[name] = signature(file_stat(os.stat(name)))
    for name in {name for name, _ in now.items() ^ set(db.execute("SELECT * FROM kept_files"))}:
        old = set(db.execute("SELECT line, record FROM kept WHERE file = ?", (name,)))
        new = set(enumerate(lines_in(file := os.fsdecode(name))))
        db.executemany("DELETE FROM kept WHERE file = ? AND line = ?", ((name, at) for at, _ in old - new))
        records = ((at, record_from(file, line)) for at, line in new - old)
        rows = ((name, at, r.key, r.written, r.undone, r.as_json()) for at, r in records if r)
        db.executemany("INSERT INTO kept VALUES (?, ?, ?, ?, ?, 1, ?)", rows)
        db.execute(f"UPDATE kept AS r SET unmerged = 0 WHERE file = ? AND unmerged AND {_MERGED}", (name,))
        db.execute("DELETE FROM kept_files WHERE file = ?", (name,))
        if name in now:
            db.execute("INSERT INTO kept_files VALUES (?, ?)", (name, now[name]))


def follow_default(db: Db, paths: Iterable[str], lost: Collection[str]) -> None:
    """The default branch has changed these files, and lost these keys. Checkouts must be compared anew."""
    anew, lost_keys = "UPDATE held_files SET signature = ''", (json.dumps(list(lost)),)
    db.execute(f"{anew} WHERE holder != '' AND path {AMONG}", (json.dumps(list(paths)),))
    with_lost = f"SELECT holder, path FROM held r WHERE key {AMONG} AND NOT {_MERGED}"
    db.execute(f"{anew}, resume = NULL WHERE (holder, path) IN ({with_lost})", lost_keys)
    db.execute(f"UPDATE kept SET unmerged = 1 WHERE key {AMONG}", lost_keys)
    db.execute(f"UPDATE kept AS r INDEXED BY kept_unmerged SET unmerged = 0 WHERE unmerged AND {_MERGED}")
    has_landed_now = f"record IS NOT NULL AND {_MERGED}"
    db.execute(f"UPDATE held AS r INDEXED BY held_unmerged SET record = NULL WHERE {has_landed_now}")


def forget(db: Db, holder: str, paths: Iterable[str]) -> set[str]:
    """Returns the keys that those files held."""
    keys = set()
    for path in paths:
        db.execute("DELETE FROM held_files WHERE holder = ? AND path = ?", (holder, path))
        keys |= _cut(db, holder, path, 0)
        set_meta(db, "lacks_nothing", None)
    return keys


def hold(
    db: Db, holder: str, path: str, data: bytes, seen: str, over: Callable[[str], str] = str
) -> tuple[list[Record], set[str]]:
    """Read a file. Returns the records that are new in it, and the keys of those that it has lost."""
    version = _checksum(data) if is_log(path) else version_of(data)
    is_as_on_default = holder != DEFAULT and version == file_in(db, DEFAULT, path)[0]
    skipped, records, reading = _read(db, holder, path, data, is_as_on_default)
    keys = [record.key for record in records]
    sql = f"SELECT key FROM (SELECT value AS key FROM json_each(?)) r WHERE {_MERGED}"
    merged = set(column(db, sql, json.dumps(keys)) if keys and holder != DEFAULT else keys)
    if records and records[0].kind == "document" and not merged:
        records = [records[0]._replace(over=over(path))]
    file, before = (holder, path, seen, version, *reading), _cut(db, holder, path, skipped)
    db.execute("REPLACE INTO held_files VALUES (?, ?, ?, ?, ?, ?, ?)", file)
    rows = (
        (holder, path, ordinal, record.key, None if record.key in merged else record.as_json())
        for ordinal, record in enumerate(records, skipped)
    )
    db.executemany("INSERT INTO held VALUES (?, ?, ?, ?, ?)", rows)
    if holder == DEFAULT or before.difference(keys) or (not skipped and file_in(db, DEFAULT, path)[0]):
        set_meta(db, "lacks_nothing", None)
    old = before if holder == DEFAULT else before | merged
    return [record for record in records if record.key not in old], before.difference(keys)


def written_over(db: Db, holder: str, path: str) -> list[str]:
    """The version over which a checkout's unmerged document was written."""
    sql = "SELECT json_extract(record, '$.over') FROM held WHERE holder = ? AND path = ?"
    return column(db, sql, holder, path)


def _read(
    db: Db, holder: str, path: str, data: bytes, is_as_on_default: bool
) -> tuple[int, list[Record], tuple[str | None, str, str]]:
    """How many records were skipped, those after them, and what the next read needs."""
    sql = "SELECT resume, state, problems FROM held_files WHERE holder = ? AND path = ?"
    resume, facts, problems = db.execute(sql, (holder, path)).fetchone() or _UNREAD
    if is_as_on_default and not resume:  # but a log that has been read stays ready for an append
        return 0, [], _UNREAD
    if not (is_log(path) and counts_as_log(path, data)):
        return 0, read_records(path, data), _UNREAD
    sql = "SELECT ordinal FROM held INDEXED BY held_by_key WHERE holder = ? AND path = ? AND key = ?"
    log, line, skipped, resume = read_tail(path, data, resume, partial(column, db, sql, holder, path))
    state = LogState(**json.loads(facts)) if skipped else LogState()
    records = list(state.records(path, log.events[:-1]))
    facts = json.dumps(vars(state))
    records += [*state.records(path, log.events[-1:]), *LogState().records(path, log.theirs)]
    earlier = [p for p in map(Problem._make, json.loads(problems)) if skipped and (p.line or 0) < line]
    return skipped, records, (resume, facts, json.dumps(earlier + log.problems))


def _checksum(log: bytes) -> str:
    """A log's version is no id, and is taken at every append, so it need not be a slow hash."""
    plain = with_lf(log)
    return f"{len(plain)} {zlib.crc32(plain)}"


def _records(db: Db, sql: str, *parameters: object) -> list[Record]:
    return list(map(Record.from_json, column(db, sql, *parameters)))


def _cut(db: Db, holder: str, path: str, ordinal: int) -> set[str]:
    rest = "FROM held WHERE holder = ? AND path = ? AND ordinal >= ?"
    keys = set(column(db, f"SELECT key {rest}", holder, path, ordinal))
    db.execute(f"DELETE {rest}", (holder, path, ordinal))
    return keys
