"""Which checkout or branch a record comes from, in the cache and in results."""

import os
from collections.abc import Mapping
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple, Self

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Changed, Db, column, insert, record_changed
from aimemory_vault.base.repository import checkout_at

_OWN = ""


class Origin(NamedTuple):
    """Where a record stands."""

    branch: str | None = None
    worktree: str | None = None  # None if no checkout holds the record any more
    file: str | None = None  # its full path in that worktree
    line: int | None = None  # of a memory entry
    entry_file: str | None = None  # its file's path in the vault
    is_kept: bool = False  # only the store has it


def origin_of(db: Db, key: str, path: str) -> Origin:
    """`key` is a source's name or a memory entry's id, and `path` its file's path in the vault."""
    found = (key and foreign_origin(db, key)) or Origin()
    if found.branch is not None:
        return found
    own = foreign_origin(db, _OWN)
    assert own and own.file
    file = os.path.normpath(os.path.join(own.file, found.entry_file or path))
    return found._replace(branch=own.branch, worktree=own.worktree, file=file)


def foreign_origin(db: Db, key: str) -> Origin | None:
    """None for what the cache's own checkout holds, but for a memory entry in a file of its own."""
    row = db.execute(f"SELECT {', '.join(Origin._fields)} FROM origins WHERE key = ?", (key,)).fetchone()
    return Origin._make(os.fsdecode(v) if isinstance(v, bytes) else v for v in row) if row else None


def is_absent(db: Db, path: str) -> bool:
    """Whether this is a document of which the cache's own checkout has no file."""
    return bool(column(db, "SELECT 1 FROM sources WHERE path = ? AND signature LIKE 'absent %'", path))


def store_origins(db: Db, own: Origin, foreign: Mapping[str, Origin]) -> None:
    """`own.file` is the vault's folder."""
    old = set(db.execute("SELECT key, branch, entry_file, is_kept FROM origins WHERE key != ?", (_OWN,)))
    new = {(key, origin.branch, origin.entry_file, origin.is_kept) for key, origin in foreign.items()}
    if moved := {key for key, *_ in old ^ new}:  # to or from a branch
        documents = {key for key in moved if key.lower().endswith(".md")}
        memories = moved.intersection(column(db, "SELECT id FROM memories"))
        record_changed(db, Changed(documents=documents, memories=memories))
    db.execute("DELETE FROM origins")
    rows = ((key, *map(_storable, origin)) for key, origin in {**foreign, _OWN: own}.items())
    insert(db, "origins", ("key", *Origin._fields), rows)


def _storable(value: object) -> object:
    """A folder's name need not be UTF-8, and SQLite takes no other text."""
    return os.fsencode(value) if isinstance(value, str) and not value.isprintable() else value


@dataclass(kw_only=True)
class Located:
    """Where a record comes from. Outside git only `path` is known."""

    worktree: str | None = None  # None also once the record's checkout or branch has gone
    branch: str | None = None
    path: str | None = None  # the file in which to read it, in full
    only_in_store: bool = False  # no checkout has it in a file

    @classmethod
    def of(cls, record: object, origin: Origin | None, **given: Any) -> Self:
        """A view of a record. A field that is not given is the record's attribute of that name."""
        given |= located(origin)
        shared = {field.name: getattr(record, field.name) for field in fields(cls) if field.name not in given}
        return cls(**shared, **given)

    @property
    def elsewhere(self) -> str | None:
        """Its branch, if it is not in the checkout in which this command runs."""
        return None if self.worktree and self.worktree == _top_at(os.getcwd()) else self.branch

    def cite(self, source: str, line: int) -> str:
        """`file:line`, in full where the file is another checkout's."""
        if self.only_in_store:
            return f"{source} (on {self.branch}, in no checkout)"
        if not self.elsewhere:
            return f"{source}:{line}"
        return f"{self.path or source}:{line} (on {self.elsewhere})"


def located(origin: Origin | None) -> dict[str, Any]:
    """The fields of a Located."""
    branch, worktree, file, *_, is_kept = origin or Origin()
    return {"worktree": worktree, "branch": branch, "path": file, "only_in_store": bool(is_kept)}


@lru_cache(maxsize=1)
def _top_at(folder: str) -> str | None:
    checkout = checkout_at(folder)
    return checkout.top if checkout else None
