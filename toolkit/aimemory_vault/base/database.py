"""Opening the cache. It can always be thrown away, so a damaged one is built anew."""

import json
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from stat import S_ISDIR
from typing import Any, NamedTuple

import platformdirs

from aimemory_vault.base.names import short_hash
from aimemory_vault.base.problems import CacheFault, Failure, Problem
from aimemory_vault.base.state import LOCAL, SPARE_CACHE
from aimemory_vault.base.system import stats_in
from aimemory_vault.base.vault import Vault

Db = sqlite3.Connection

_IN_MEMORY = Path(":memory:")
_BUSY_SECONDS = 5
_UNUSED_SECONDS = 3600
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_IN_USE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL)
_REFUSED = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM)
_DISK_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

HOOK_WAIT_SECONDS = 0.1

AMONG = "IN (SELECT value FROM json_each(?1))"


def cache_folder() -> Path:
    return Path(platformdirs.user_cache_dir("aimemory-vault", appauthor=False))


def cache_path(vault: Vault, variant: str = "all") -> Path:
    return cache_folder() / f"{short_hash(str(vault.root))}-{variant}-{_program_fingerprint()}.sqlite"


def cache_places(usual: Path, asked_from: Vault, failed: set[Path]) -> Iterator[Path]:
    """Where to try in turn: the user's cache folder, the vault that asks, as in a sandbox, and memory.

    Each comes twice, since a damaged cache is deleted and built anew.
    """
    yield from (usual for _ in range(2) if usual not in failed)
    with suppress(OSError, Failure):
        if (spare := asked_from.root / LOCAL / SPARE_CACHE / usual.name) not in failed:
            asked_from.ignored_folder(LOCAL)
            yield from (spare for _ in range(2) if spare not in failed)
    yield _IN_MEMORY


@contextmanager
def connected(path: Path, vault: Vault, asked_from: Vault, failed: set[Path]) -> Iterator[Db]:
    """A cache that fails is deleted, or added to `failed`. Any other SQLite error is our mistake."""
    if path != _IN_MEMORY and not os.path.exists(path):
        _make_room(path)
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
            _prepare(db, vault)
            yield db
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _DAMAGED:
            _remove(path.parent.glob(f"{path.name}*"))
        elif code in _REFUSED + _DISK_FAULTS:
            failed.add(path)
        elif code in _IN_USE:  # a lock passes, so it is no reason to keep a second cache
            failed.update((path, asked_from.root / LOCAL / SPARE_CACHE / path.name))
        else:
            raise
        message = f"the cache failed ({error})"
        raise CacheFault("cache_failed", message, "nothing that was written is lost") from error


def is_ready(home: Vault) -> bool:
    """True if home's cache has been built, and nobody holds it for long."""
    with suppress(sqlite3.Error), _existing(cache_path(home), HOOK_WAIT_SECONDS) as db, transaction(db):
        return get_meta(db, "scan_problems") is not None
    return False


def erase_caches(vaults: Iterable[Vault]) -> None:
    """Delete them, since SQLite leaves the bytes of deleted rows in its files."""
    for vault in vaults:
        _remove(cache_folder().glob(f"{short_hash(str(vault.root))}-*"))
        _remove((vault.root / LOCAL / SPARE_CACHE).glob("*.sqlite*"))


def cached_vaults(is_wanted: Callable[[Db], bool] = lambda db: True) -> Iterator[Path]:
    """The vaults that have a cache on this machine. Some may have been moved or deleted."""
    for path in cache_folder().glob("*.sqlite"):
        # A cache that cannot be read is rebuilt by its vault's next command.
        with suppress(sqlite3.Error), _existing(path, _BUSY_SECONDS) as db:
            if is_wanted(db) and (root := get_meta(db, "vault")):
                yield Path(root)


@contextmanager
def transaction(db: Db, mode: str = "IMMEDIATE") -> Iterator[None]:
    db.execute(f"BEGIN {mode}")
    with db:
        yield


def get_meta(db: Db, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return json.loads(row[0]) if row else default


def set_meta(db: Db, key: str, value: object) -> bool:
    """Store a JSON value, and tell whether it differs from the one before."""
    text = json.dumps(value)
    if db.execute("SELECT 1 FROM meta WHERE key = ? AND value = ?", (key, text)).fetchone():
        return False
    db.execute("REPLACE INTO meta VALUES (?, ?)", (key, text))
    return True


def column(db: Db, sql: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(sql, parameters)]


def insert(db: Db, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A row replaces any that has its key."""
    marks = ", ".join("?" * len(columns))
    db.executemany(f"REPLACE INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)


def _existing(path: Path, wait: float) -> closing[Db]:
    return closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", timeout=wait, isolation_level=None, uri=True))


def _make_room(path: Path) -> None:
    """Other versions' caches of this vault go, unless a watcher of theirs may still be using one."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        others = (p for p in path.parent.glob(f"{path.name[:12]}-*") if _program_fingerprint() not in p.name)
        _remove(old for old in others if time.time() - old.stat().st_mtime > _UNUSED_SECONDS)


def _prepare(db: Db, vault: Vault) -> None:
    db.execute("PRAGMA synchronous = NORMAL")
    # A first build writes all over its indexes, so the WAL is copied back seldom.
    db.execute("PRAGMA cache_size = -32000")
    db.execute("PRAGMA wal_autocheckpoint = 25000")
    if column(db, "PRAGMA user_version")[0]:
        return
    db.execute("PRAGMA journal_mode = WAL")
    with transaction(db):
        if not column(db, "PRAGMA user_version")[0]:  # another command may have been quicker
            for schema in sorted(Path(__file__).parents[1].glob("*/schema.sql")):
                for statement in schema.read_text(encoding="utf-8").split(";\n"):
                    db.execute(statement)
            set_meta(db, "vault", str(vault.root))
            db.execute("PRAGMA user_version = 1")


def _remove(paths: Iterable[Path]) -> None:
    with suppress(OSError):
        for path in list(paths):
            path.unlink(missing_ok=True)


def program_stamp() -> str:
    """Changes with the program's files, and is never the same for two versions."""
    folders, stats = [str(Path(__file__).parents[1])], []
    for folder in folders:
        for name, (mode, _, size, modified_ns, _) in stats_in(folder).items():
            if name.endswith((".py", ".sql")):
                stats.append(f"{name} {size} {modified_ns}")
            elif S_ISDIR(mode) and name[0] != "_":  # neither bytecode nor data
                folders.append(f"{folder}/{name}")
    return short_hash(" ".join(sorted(stats)), 8)


# Of the program as this process found it, so that an upgrade never trusts what an older version derived.
_program_fingerprint = cache(program_stamp)


class Changed(NamedTuple):
    """The keys of the records that came, went or differ.

    A reading command may refresh the cache long before the notes are written, so the cache keeps this.
    What an event or a session belongs to changes with it, before and after: an event that is removed
    leaves its task, handoffs, agent, day and files here.
    """

    events: Set[str] = frozenset()  # also those that moved, were corrected, or stand in a changed handoff
    tasks: Set[str] = frozenset()
    handoffs: Set[str] = frozenset()
    agents: Set[str] = frozenset()
    days: Set[str] = frozenset()
    calendar: Set[str] = frozenset()  # the days that may have got a note, or lost it
    files: Set[str] = frozenset()
    references: Set[str] = frozenset()  # the names by which the changed part of the log refers to documents
    decisions: Set[str] = frozenset()  # the ids of what it states, corrects or supersedes
    documents: Set[str] = frozenset()
    archives: Set[str] = frozenset()
    memories: Set[str] = frozenset()
    sessions: Set[str] = frozenset()
    settings: Set[str] = frozenset()  # "naming", "roster" (who is who) or "routine" (who is a program)


def record_changed(db: Db, changed: Changed) -> None:
    rows = ((kind, key) for kind, keys in changed._asdict().items() for key in keys if key)
    db.executemany("INSERT OR IGNORE INTO changed VALUES (?, ?)", rows)


def has_changed(db: Db) -> bool:
    return bool(column(db, "SELECT 1 FROM changed LIMIT 1"))


def take_changed(db: Db) -> Changed:
    """Returns the changes and forgets them, so act on them in the same transaction."""
    keys = defaultdict(set)
    for kind, key in db.execute("SELECT kind, key FROM changed"):
        keys[kind].add(key)
    db.execute("DELETE FROM changed")
    return Changed(**keys)


def problems(db: Db) -> list[Problem]:
    rows = db.execute("SELECT code, message, hint, file, line FROM problems ORDER BY file, line, code")
    return [Problem(*row) for row in (*get_meta(db, "scan_problems", []), *rows)]
