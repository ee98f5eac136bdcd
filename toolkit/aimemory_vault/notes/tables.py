"""Which notes need rendering, and what the last sync left on disk."""

import json
from collections.abc import Iterable, Sequence, Set

from aimemory_vault.base.database import AMONG, Db, column


def related(db: Db, sql: str, keys: Set[str]) -> set[str]:
    """What a query finds for these keys, which it names with `AMONG`."""
    return set(column(db, sql, json.dumps(list(keys)))) - {None} if keys else set()


def signatures(db: Db) -> dict[str, str]:
    """Of each note, by its path."""
    return dict(db.execute("SELECT path, signature FROM notes"))


def keys_of(db: Db, kind: str) -> set[str]:
    return set(column(db, "SELECT key FROM notes WHERE kind = ?", kind))


def mark(db: Db, kind: str, keys: Iterable[str]) -> None:
    """These notes must be rendered again."""
    db.executemany("INSERT OR IGNORE INTO dirty VALUES (?, ?)", ((kind, key) for key in keys))


def mark_all(db: Db) -> None:
    db.execute("INSERT OR IGNORE INTO dirty SELECT kind, key FROM notes")


def mark_differing(db: Db, found: dict[str, str]) -> bool:
    """`found` has signatures by path. Tells whether any is not that which the last sync left."""
    sql = f"SELECT kind, key, path, signature FROM notes WHERE path {AMONG}"
    rows = db.execute(sql, (json.dumps(list(found)),)) if found else []
    differing = [(kind, key) for kind, key, path, signature in rows if signature != found[path]]
    db.executemany("INSERT OR IGNORE INTO dirty VALUES (?, ?)", differing)
    return bool(differing)


def dirty_count(db: Db) -> int:
    return int(column(db, "SELECT count(*) FROM dirty")[0])


def dirty_keys(db: Db, kind: str) -> list[str]:
    """Events come in log order, which keeps reads and writes close together."""
    return column(db, "SELECT key FROM dirty LEFT JOIN events ON id = key WHERE kind = ? ORDER BY seq", kind)


def paths_of(db: Db, kind: str, keys: Sequence[str]) -> set[str]:
    return set(column(db, f"SELECT path FROM notes WHERE key {AMONG} AND kind = ?2", json.dumps(keys), kind))


def record(db: Db, kind: str, keys: Sequence[str], notes: Iterable[tuple[str, str, str]]) -> None:
    """These keys are rendered, and of them only these have a note: each a key, a path and a signature."""
    for table in ("dirty", "notes"):
        db.execute(f"DELETE FROM {table} WHERE key {AMONG} AND kind = ?2", (json.dumps(keys), kind))
    db.executemany("INSERT INTO notes VALUES (?, ?, ?, ?)", ((kind, *note) for note in notes))


def count_without_events(db: Db) -> int:
    """The notes of all other kinds, as of the last sync."""
    return int(column(db, "SELECT count(*) FROM notes WHERE kind != 'event'")[0])
