"""Searching the personal memory. Its index is made for one query, so that no project's cache holds it."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

from aimemory_vault.base.database import Db, column
from aimemory_vault.base.sources import MEMORY_FOLDERS, PROPOSED
from aimemory_vault.personal.folder import has_memory, personal_folder
from aimemory_vault.project import Project
from aimemory_vault.search.index import TOKENIZER
from aimemory_vault.search.query import Term, indexed

if TYPE_CHECKING:
    from aimemory_vault.log.listing import Selection
    from aimemory_vault.memory.reading import MemoryView


class PersonalMatch(NamedTuple):
    entry: "MemoryView"
    terms: list[Term]  # those that it holds
    share: float  # of the query

    @property
    def is_good(self) -> bool:
        return self.share >= 0.5

    @property
    def is_close(self) -> bool:
        """Enough to be told unasked. Two words meet by chance, unless they are most of the topic."""
        return len(self.terms) > 1 and self.share > (0.4 if len(self.terms) > 2 else 0.6)


def personal_matches(
    db: Db, project: Project, terms: Sequence[Term], wanted: "Selection | None" = None
) -> list[PersonalMatch]:
    """Among the entries that hold in this project, the best first."""
    if not has_memory() and not (personal_folder().root / MEMORY_FOLDERS[PROPOSED]).exists():
        return []
    from aimemory_vault.personal.reading import read_personal  # most users never pay for it

    entries = [e for e in read_personal(db, project).holding() if not wanted or _is_selected(e, wanted)]
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute(f"CREATE VIRTUAL TABLE t USING fts5(text, tokenize = '{TOKENIZER}')")
        rows = enumerate(indexed(f"{entry.title}\n{entry.content}") for entry in entries)
        index.executemany("INSERT INTO t (rowid, text) VALUES (?, ?)", rows)
        holders = {term: column(index, "SELECT rowid FROM t WHERE t MATCH ?", term.match) for term in terms}
    found = []
    for row, entry in enumerate(entries):
        held = [term for term in holders if row in holders[term]]
        if held and all(term in held for term in holders if term.required):
            found.append(PersonalMatch(entry, held, len(held) / len(holders)))
    return sorted(found, key=lambda match: -match.share)


def _is_selected(entry: "MemoryView", wanted: "Selection") -> bool:
    if wanted.kind not in (None, "memory") or wanted.type or wanted.files is not None:
        return False
    is_in_time = entry.date and (wanted.since or "") <= entry.date <= (wanted.until or "9")
    is_by = wanted.authors is None or entry.agent in wanted.authors
    return is_by and bool(is_in_time or not (wanted.since or wanted.until))
