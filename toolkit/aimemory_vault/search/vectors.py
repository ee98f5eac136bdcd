"""The records' vectors: keeping them current, and finding those that are close to a query.

They lie in the store, under a hash of their text, so they outlive a cache and serve every worktree.
"""

import heapq
import json
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from aimemory_vault.base import state
from aimemory_vault.base.database import AMONG, Db, cache_folder, column, transaction
from aimemory_vault.base.files import OWNER_ONLY, read_private, write_file
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.vault import Vault
from aimemory_vault.project import Project
from aimemory_vault.search.index import ANY_ROW, SAYS_SOMETHING, pieces_at, searching

if TYPE_CHECKING:
    from aimemory_vault.search.embedding import Model, Query

CHOICE, VECTORS = "model", "vectors.sqlite"  # in the store's folder for meaning
_INSTALL = "in the folder that you cloned, run `pipx install --force '.[mcp,meaning]'`"
NO_EXTRA = ("no_meaning", "search by meaning needs the extra `meaning`", _INSTALL)

_SAVED_AT_ONCE = 20
_ROUND_SECONDS = 10  # then the cache is read again, for what has come or been erased meanwhile

# The rows that get vectors. Undated ones are documents, which are few and say much.
_WANTED = f"""SELECT id, key, date FROM text_keys JOIN (
    SELECT seq AS id, date FROM events WHERE {SAYS_SOMETHING}
    UNION ALL SELECT id, coalesce(date, '9999') FROM passages) USING (id)"""


def meaning_folder(vault: Vault) -> Path:
    return vault.store / state.MEANING


def model_folder(vault: Vault) -> Path | None:
    """None while search by meaning is off."""
    name = read_private(str(meaning_folder(vault) / CHOICE)).strip()
    return cache_folder() / state.MODELS / name.decode() if name.isalnum() else None


@lru_cache(maxsize=1)
def load_model(folder: Path) -> "Model":
    try:
        from aimemory_vault.search.embedding import Model

        (model := Model(folder)).vectors(["a trial"])
    except ImportError as error:
        raise Failure(*NO_EXTRA) from error
    except Exception as error:  # the libraries' errors have no other base
        message = "the model for search by meaning is missing or damaged"
        raise Failure("bad_model", message, "run `aimemory meaning on`") from error
    return model


def update_vectors(project: Project) -> None:
    """Embeds what has no vectors, the newest first. The project's `progress` may raise to stop it."""
    folder, done = model_folder(project.vault), 0
    while folder:
        with searching(project) as db, _opened(project.vault) as kept:
            missing = _drop_unwanted(db, kept)
            if not missing:
                return
            model, total, until = load_model(folder), done + len(missing), time.monotonic() + _ROUND_SECONDS
            for start in range(0, len(missing), _SAVED_AT_ONCE):
                batch = missing[start : start + _SAVED_AT_ONCE]
                rows = [(key, model.vectors(p.text for p in pieces_at(db, row))) for key, row in batch]
                with transaction(kept):
                    kept.executemany("REPLACE INTO vectors VALUES (?, ?)", rows)
                project.progress(done := done + len(batch), total)
                if time.monotonic() > until:
                    break
        folder = folder if folder == model_folder(project.vault) else None


def drop_erased_vectors(project: Project) -> None:
    """Those of text that no record holds any more. It needs no model."""
    if (meaning_folder(project.vault) / VECTORS).exists():
        with searching(project) as db, _opened(project.vault) as kept:
            _drop_unwanted(db, kept)


def coverage_of(project: Project) -> tuple[int, int]:
    """How many records have vectors, and how many there are. Equal texts count once."""
    with searching(project) as db:
        wanted = set(column(db, f"SELECT key FROM ({_WANTED})"))
    with suppress(sqlite3.Error), _read_only(project.vault) as kept:
        return len(wanted.intersection(column(kept, "SELECT key FROM vectors"))), len(wanted)
    return 0, len(wanted)


def _drop_unwanted(db: Db, kept: Db) -> list[tuple[int, int]]:
    """Returns the key and a row of each text that has no vectors yet, the newest first."""
    wanted = dict(db.execute(f"SELECT key, id FROM ({_WANTED}) ORDER BY date DESC, id DESC"))
    held = set(column(kept, "SELECT key FROM vectors"))
    if unwanted := held - wanted.keys():
        kept.execute(f"DELETE FROM vectors WHERE key {AMONG}", (json.dumps(list(unwanted)),))
    return [(key, row) for key, row in wanted.items() if key not in held]


@contextmanager
def _opened(vault: Vault) -> Iterator[Db]:
    try:
        with closing(_open(meaning_folder(vault) / VECTORS)) as kept:
            yield kept
    except sqlite3.OperationalError as error:
        raise Failure("vectors_failed", f"the vectors cannot be written ({error})", "sync again") from error


def _open(path: Path) -> Db:
    """A damaged file is begun anew. There is no write-ahead log, in which deleted vectors would stay."""
    if not path.exists():
        write_file(path, b"", OWNER_ONLY)
    kept = sqlite3.connect(path, isolation_level=None)
    try:
        kept.execute("PRAGMA secure_delete = ON")
        kept.execute("CREATE TABLE IF NOT EXISTS vectors (key INTEGER PRIMARY KEY, pieces BLOB)")
        kept.execute("SELECT count(*) FROM vectors")
    except sqlite3.DatabaseError as error:
        kept.close()
        if isinstance(error, sqlite3.OperationalError):
            raise
        path.unlink()
        return _open(path)
    return kept


def _read_only(vault: Vault) -> closing[Db]:
    return closing(sqlite3.connect(f"{(meaning_folder(vault) / VECTORS).as_uri()}?mode=ro", uri=True))


class Closeness:
    """How close in meaning each record is to one query: the cosine of its closest piece."""

    def __init__(self, db: Db, vault: Vault, query: "Query") -> None:
        self._db, self._vault, self._query = db, vault, query
        self._by_key: dict[int, float] = {}
        with _read_only(vault) as kept:
            cursor = kept.execute("SELECT key, pieces FROM vectors")
            while batch := dict(cursor.fetchmany(500)):
                self._by_key.update(zip(batch, query.closest(list(batch.values())), strict=True))
        sample = sorted(islice(self._by_key.values(), 2000))  # keys are hashes, so this is a fair one
        self.usual = sample[len(sample) // 2] if sample else 0.0

    def of(self, rows: Collection[int]) -> dict[int, float | None]:
        """None for a row whose vectors are still to come. One that never gets any has 0."""
        sql = f"SELECT id, key FROM ({_WANTED}) WHERE id {AMONG}"
        keys = self._db.execute(sql, (json.dumps(list(rows)),))
        return dict.fromkeys(rows, 0.0) | {row: self._by_key.get(key) for row, key in keys}

    def nearest(self, most: int, least: float, allowed: str = ANY_ROW) -> list[int]:
        """Rows with a cosine of at least so much."""
        keys = {key for key, cosine in self._by_key.items() if cosine >= least}
        if allowed != ANY_ROW:
            keys.intersection_update(column(self._db, f"SELECT key FROM text_keys WHERE id {allowed}"))
        sql = f"SELECT max(id) FROM text_keys WHERE key {AMONG} AND id {allowed} GROUP BY key"
        return column(self._db, sql, json.dumps(heapq.nlargest(most, keys, key=self._by_key.__getitem__)))

    def of_pieces(self, row: int) -> list[float]:
        """A cosine for each of the row's pieces; none if it has no vectors."""
        key = column(self._db, "SELECT key FROM text_keys WHERE id = ?", row)[0]
        with _read_only(self._vault) as kept:
            found = column(kept, "SELECT pieces FROM vectors WHERE key = ?", key)
        return list(self._query.cosines(found[0])) if found else []


def closeness_to(db: Db, vault: Vault, query: str) -> Closeness | None:
    """None where words alone must do. The model knows English, and no other script."""
    folder, letters = model_folder(vault), [c for c in query if c.isalpha()]
    if not folder or 2 * sum(c < "\u0250" for c in letters) <= len(letters):
        return None
    try:
        return Closeness(db, vault, load_model(folder).query(query))
    except Failure as failure:
        problem = failure.problem
    except (sqlite3.Error, ValueError):
        hint = "run `aimemory sync`, or else turn `aimemory meaning` off and on"
        problem = Problem("no_vectors", "the vectors cannot be read", hint)
    warn(problem._replace(message=f"searched by words alone: {problem.message}"))
    return None
