"""Editing the memory files entry by entry. Every other line stays as it was."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from aimemory_vault.base import sources
from aimemory_vault.base.dates import today
from aimemory_vault.base.decoding import decode, newline_of, text_to_edit
from aimemory_vault.base.inert import defused
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.saving import create_file, replace_if_unchanged
from aimemory_vault.base.sources import MEMORY, MEMORY_FOLDERS, PROPOSED, RETIRED
from aimemory_vault.base.vault import Vault
from aimemory_vault.memory.format import (
    ADDED_AGAIN,
    EVERYWHERE,
    Entry,
    read_entries,
    retired_everywhere,
    wording,
)
from aimemory_vault.project import Project

T = TypeVar("T")
Adopted = Sequence[tuple[str, str, list[str]]]  # each entry's proper file, id and lines

_TITLES = {MEMORY: "# Agent memory", PROPOSED: "# Proposed memory", RETIRED: "# Retired memory"}
_ATTEMPTS = 5


class MemoryFile:
    def __init__(self, vault: Vault, name: str) -> None:
        self.name, self._path, self._vault = name, vault.path(name), vault
        self.target = name  # where new entries are saved
        if (vault.root / name).is_symlink() or (self._path.exists() and not self._path.is_file()):
            raise Failure("not_a_file", f"{name} is not a plain file", "put the real file in its place")
        self.saved = sources.read_source(vault, name)[0] if self._path.exists() else None
        data, self._is_wide = self.saved or b"", False
        if limit := sources.excess_of(name, data):
            raise Failure("too_large", f"{name} is over {limit}", "move part of it away")
        try:
            self._bom, text = text_to_edit(data)
        except UnicodeError:
            decoded = decode(data)
            self._bom, text, self._is_wide = "", decoded.text, True
            if not decoded.wide:
                place = ":".join(map(str, [name, *decoded.damaged[:1]]))
                raise Failure("not_text", f"{place} holds a NUL byte", "save it as UTF-8 text") from None
        self._newline = newline_of(text)
        # A BOM inside the file, where two were joined, would hide the heading behind it.
        self.lines = re.split(r"(?:\r*\n|\r)\ufeff*", text.rstrip("\r\n")) if text.strip() else []
        self._as_read = list(self.lines)
        self.appended: list[str] = []

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def entries(self) -> list[Entry]:
        return read_entries(self.name, self.text)[0]

    def lines_of(self, entry: Entry) -> list[str]:
        return self.lines[entry.line - 1 : entry.end]

    def append(self, lines: list[str]) -> None:
        self.lines = self.lines or [_TITLES[sources.memory_file_of(self.name) or MEMORY]]
        if self.lines[-1].strip():
            self.lines.append("")
        self.lines += map(defused, lines)
        self.appended.append("\n".join(self.lines[-len(lines) :]))

    def remove(self, entries: Iterable[Entry]) -> None:
        for entry in sorted(entries, key=lambda entry: -entry.line):
            start = entry.line - 1
            follows = self.lines[entry.end : entry.end + 1]
            has_gap = start > 0 and not self.lines[start - 1].strip() and not "".join(follows).strip()
            del self.lines[start - has_gap : entry.end]

    def save(self) -> bool:
        """False if someone else saved the file since it was read."""
        if self.target != self.name:
            added = "\n".join(f"{text}\n" for text in self.appended).encode(errors="replace")
            return not added or create_file(self._vault.path(self.target), added)
        if self.lines == self._as_read:
            return True
        data = (self._bom + self._newline.join([*self.lines, ""])).encode("utf-8", "surrogateescape")
        if self._is_wide:
            warn(Problem("utf16", "it held UTF-16 text, and is now UTF-8", "", self.name))
        return replace_if_unchanged(self._path, self.saved, data)


class MemoryFiles:
    def __init__(self, vault: Vault, proposed: str = PROPOSED) -> None:
        self.live, self.proposed, self.retired = (MemoryFile(vault, n) for n in (MEMORY, proposed, RETIRED))
        self.vault = vault
        self._drop_retired()

    def __iter__(self) -> Iterator[MemoryFile]:
        """In the order of saving: an entry reaches its new place before it leaves the old one."""
        return iter((self.retired, self.live, self.proposed))

    def adopt(self, entries: Adopted) -> None:
        """Copy in entries from other files."""
        retired = {wording(self.retired.lines_of(entry)) for entry in self.retired.entries}
        for name, _, lines in entries:
            if name == RETIRED and wording(lines) not in retired:
                self.retired.append(lines)
        self._drop_retired()
        for file in (self.live, self.proposed):
            known = {entry.id for each in (self.live, file) for entry in each.entries}
            for name, entry_id, lines in entries:
                if name == file.name and entry_id not in known:
                    known.add(entry_id)
                    file.append(lines)
        self._drop_retired()
        for file in self:
            file.appended.clear()

    def _drop_retired(self) -> None:
        """Take out the entries that a merge has brought back, or that another branch has retired."""
        gone = self._retired_everywhere()
        for file in (self.live, self.proposed) if gone else ():
            file.remove([entry for entry in file.entries if wording(file.lines_of(entry)) in gone])

    def unlike_the_retired(self, lines: list[str]) -> list[str]:
        """An entry that is added again word for word must not pass for the one that was retired."""
        gone = self._retired_everywhere()
        again = ([*lines, f"{ADDED_AGAIN} ({number})"] for number in itertools.count(1))
        return next(form for form in itertools.chain([lines], again) if wording(form) not in gone)

    def _retired_everywhere(self) -> set[str]:
        wordings = (retired_everywhere(self.retired.lines_of(entry)) for entry in self.retired.entries)
        return set(filter(None, wordings))

    def retire(self, file: MemoryFile, entries: list[Entry], status: str) -> None:
        # A duplicate's twin stays, and an expired entry is flagged wherever it turns up.
        if checkout_at(str(self.vault.root)) and not status.startswith(("duplicate", "expired")):
            status += EVERYWHERE
        for entry in entries:
            lines = list(map(defused, [*file.lines_of(entry), f"- Status: {status}"]))
            if self.retired.lines[-len(lines) :] != lines:  # an interrupted attempt got this far
                self.retired.append(lines)
        file.remove(entries)


def edit_memory(project: Project, edit: Callable[[MemoryFiles], T], only_adds: bool = False) -> T:
    """With `only_adds`, the files stay as they are, and what they would gain is saved in new ones."""

    def read() -> MemoryFiles:
        files = MemoryFiles(project.vault)
        for file in files if only_adds else ():
            file.target = f"{MEMORY_FOLDERS[file.name]}/{today()}-{os.urandom(5).hex()}.md"
        return files

    def save_and_keep(file: MemoryFile) -> bool:
        if (is_saved := file.save()) and file.appended:
            project.keep(file.target, file.appended)
        return is_saved

    with project.lock("memory"):
        return edit(read()) if project.dry_run else edit_files(read, edit, save_and_keep)


def edit_files(
    read: Callable[[], MemoryFiles], edit: Callable[[MemoryFiles], T], save: Callable[[MemoryFile], bool]
) -> T:
    """It starts again if someone else saves a file meanwhile."""
    for _ in range(_ATTEMPTS):
        outcome = edit(files := read())
        if all(map(save, files)):
            return outcome
    raise Failure("busy", f"{MEMORY} keeps changing while it is edited", "try again in a moment")
