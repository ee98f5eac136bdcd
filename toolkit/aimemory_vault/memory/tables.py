"""Memory entries in the cache, and the status of each, as far as the vault's own files can tell."""

import json
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from aimemory_vault.base.database import Changed, Db, column, get_meta, record_changed, set_meta
from aimemory_vault.base.names import note_path
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES, PROPOSED
from aimemory_vault.log.bodies import with_new_ids
from aimemory_vault.memory.format import DREAM_DUE_LINES, Entry, names_in, read_entries

UNWANTED = ("forgotten", "rejected", "duplicate")  # kept in the retired file, and shown nowhere else


class Evidence(NamedTuple):
    kind: str  # event, file, or text if there is nothing to check it by
    target: str
    hash: str | None = None

    def __str__(self) -> str:
        return f"{self.target} (sha256:{self.hash})" if self.hash else self.target


class MemoryStatus(NamedTuple):
    entry: Entry
    status: str  # active, proposed, superseded, or the reason for which it was retired
    contradicts: list[Entry]


def store_entries(db: Db, path: str, text: str, written: str) -> list[Problem]:
    """`text` is masked. The ids come from what is `written` in the file, so that no masking changes one."""
    entries, problems = read_entries(path, text)
    if text != written:
        ids = {entry.line: entry.id for entry in read_entries(path, written)[0]}
        for entry in entries:
            entry.id = ids.get(entry.line, entry.id)
    if successors := get_meta(db, "successors"):
        for values in (values for entry in entries for values in entry.fields.values()):
            values[:] = [with_new_ids(value, successors) for value in values]
    old = column(db, "SELECT id FROM memories WHERE path = ?", path)
    record_changed(db, Changed(memories={*old, *(entry.id for entry in entries)}))
    for table in ("memories", "memory_evidence"):
        db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
    rows = ((path, entry.line, entry.id, json.dumps(vars(entry))) for entry in entries)
    db.executemany("INSERT INTO memories VALUES (?, ?, ?, ?)", rows)
    evidence = ((item.target, path, entry.id) for entry in entries for item in evidence_of(entry))
    db.executemany("INSERT OR IGNORE INTO memory_evidence VALUES (?, ?, ?)", evidence)
    if path == MEMORY:
        set_meta(db, "memory_lines", text.rstrip().count("\n") + 1)
    return problems


def entries(db: Db) -> list[Entry]:
    """Those of agent-memory.md, then the proposed, then the retired."""
    sql = "SELECT data FROM memories WHERE path = ? ORDER BY line"
    return [Entry(**json.loads(data)) for path in MEMORY_FILES for data in column(db, sql, path)]


def statuses(db: Db) -> list[MemoryStatus]:
    """Of all entries, with those that a decision in the log replaces as superseded."""
    replaced = column(db, "SELECT target FROM supersessions WHERE target GLOB 'm*'")
    return statuses_of(entries(db), set(replaced))


def count(db: Db, path: str) -> int:
    return int(column(db, "SELECT count(*) FROM memories WHERE path = ?", path)[0])


def is_dream_due(db: Db) -> bool:
    return bool(get_meta(db, "memory_lines", 0) > DREAM_DUE_LINES)


def memory_path(entry: Entry) -> str:
    return note_path("memory", "Memory", entry.title, entry.id)


def statuses_of(entries: Sequence[Entry], replaced: Collection[str] = ()) -> list[MemoryStatus]:
    """Each entry's status. Of those with one title the newest is active, unless its id is in `replaced`."""
    in_file = sorted((entry for entry in entries if entry.source == MEMORY), key=lambda e: e.date or "")
    newest = {entry.subject: entry for entry in in_file}
    found = [MemoryStatus(entry, _status(entry, newest, replaced), []) for entry in entries]
    active = {name: s for s in found if s.status == "active" for name in (s.entry.id, s.entry.subject)}
    for entry, status, contradicts in (s for s in found if s.status in ("active", "proposed")):
        for reference in entry.fields.get("contradicts", ()):
            other = next((active[name] for name in names_in(reference) if name in active), None)
            if other and other.entry is not entry and other.entry not in contradicts:
                contradicts.append(other.entry)
                if status == "active":
                    other.contradicts.append(entry)
    return found


def _status(entry: Entry, newest: dict[str, Entry], replaced: Collection[str]) -> str:
    if entry.source == MEMORY:
        return "active" if newest[entry.subject] is entry and entry.id not in replaced else "superseded"
    if entry.source == PROPOSED:
        return "proposed"
    reason = re.match(r"[a-z]+", entry.fields.get("status", [""])[-1].lower())
    return reason[0] if reason and reason[0] in (*UNWANTED, "expired") else "superseded"


def evidence_of(entry: Entry) -> list[Evidence]:
    return [_evidence(text) for text in entry.fields.get("evidence", ()) if text]


def _evidence(text: str) -> Evidence:
    if hashed := re.fullmatch(r"`?(.+?)`? \(sha256:([0-9a-f]{8,64})\)", text):
        return Evidence("file", hashed[1], hashed[2])
    return Evidence("event" if re.fullmatch(r"e[0-9a-f]{12}", text) else "text", text)
