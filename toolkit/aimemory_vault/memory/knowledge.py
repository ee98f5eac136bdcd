"""What is known of the project's files: the pages, facts and decisions that name each."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from aimemory_vault.base.database import Db
from aimemory_vault.base.names import page_note_path
from aimemory_vault.base.paths import names_for
from aimemory_vault.memory import decisions
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.decisions import Decision, decision_path
from aimemory_vault.memory.format import Entry
from aimemory_vault.memory.tables import MemoryStatus, evidence_of, memory_path
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.tables import all_pages

KINDS = ("page", "fact", "decision")

_MOST_DECISIONS = 1000
_READ_CHARS = 4000
_MOST_NAMES = 20  # in one record
# A name speaks for all that its folder holds, but a passing mention of one of these does not.
_TOO_WIDE = {"src", "lib", "app", "pkg", "cmd", "internal", "packages", "scripts", "docs", "test", "tests"}
# The second pattern finds `app.py` where no space sets it off, as in Chinese, or before a Korean particle.
_WORDS = (r"[\w@+./\\-]+", r"[A-Za-z0-9_@+./\\-]+")
_FILE_LIKE = r"\.\w*[A-Za-z]|/\w|^[A-Z][a-z]+file$"


class Known(NamedTuple):
    kind: str
    id: str  # for a page, its path from the vault
    text: str
    record: Page | MemoryStatus | Decision

    @property
    def names(self) -> list[str]:
        """Whatever may be a file's name or path. One that names no file is never looked up."""
        record = self.record.record if isinstance(self.record, Decision) else self.record
        if isinstance(record, Page):
            cited = {source.strip("./") for source in record.sources}
            return [name for name in record.files if name not in _TOO_WIDE - cited]
        evidence = evidence_of(record.entry) if isinstance(record, MemoryStatus) else []
        names = [item.target for item in evidence if item.kind != "event"] + _file_names_in(self.text)
        return [name for name in dict.fromkeys(names) if name not in _TOO_WIDE]

    @property
    def note(self) -> str:
        """What to open in Obsidian."""
        if isinstance(self.record, Page):
            return page_note_path(self.id) if self.record.is_in_project else self.id
        record = self.record
        return decision_path(record) if isinstance(record, Decision) else memory_path(record.entry)


def all_known(db: Db) -> list[Known]:
    """What stands: pages, then facts and decisions with the newest first. A fact may have expired."""
    pages = [page for page in all_pages(db).values() if page.files and not page.is_history]
    pages.sort(key=lambda page: not page.is_described)
    facts = [s for s in memories.statuses(db)[::-1] if s.status == "active" and s.entry.scope != "session"]
    decided = decisions.newest(db, _MOST_DECISIONS, standing_only=True)
    return [
        *(Known("page", page.path, page.summary or page.title, page) for page in pages),
        *(Known("fact", fact.entry.id, f"{fact.entry.title}: {fact.entry.content}", fact) for fact in facts),
        *(Known("decision", d.id, d.text, d) for d in decided if not isinstance(d.record, Entry)),
    ]


def known_of(db: Db, path: str) -> list[Known]:
    """Those that name it most closely come first."""
    known = by_name(all_known(db))
    found = (item for name in names_for(path) for item in known.get(name, ()))
    return sorted({(item.id, item.text): item for item in found}.values(), key=lambda i: KINDS.index(i.kind))


def by_name(known: Iterable[Known]) -> dict[str, list[Known]]:
    found: dict[str, list[Known]] = {}
    for item in known:
        for name in item.names:
            found.setdefault(name, []).append(item)
    return found


def _file_names_in(text: str) -> list[str]:
    text = text[:_READ_CHARS]
    words = (word.rstrip(".") for pattern in _WORDS for word in re.findall(pattern, text))
    names = [word.replace("\\", "/") for word in words if re.search(_FILE_LIKE, word)]
    names += re.findall(r"`([^`\n]{1,200})`", text)
    return list(dict.fromkeys(name.removeprefix("./") for name in names))[:_MOST_NAMES]
