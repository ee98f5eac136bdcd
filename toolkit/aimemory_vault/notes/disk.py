"""The generated folder on disk: writing and removing notes without losing what a person typed in one.

An edited note is kept in rescued/, or in the private store if it is a session's.
"""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR

from aimemory_vault.base import files, state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.problems import Problem, warn
from aimemory_vault.base.saving import free_name, sweep, sweep_tree
from aimemory_vault.base.state import LOCAL
from aimemory_vault.base.system import BINARY, exchange, stats_in
from aimemory_vault.base.vault import GENERATED, Vault, move_to_rescued, rescue
from aimemory_vault.notes.edits import Edits, as_plain_note, is_only_restyled, was_generated
from aimemory_vault.notes.note import Note
from aimemory_vault.sessions.store import edited_notes_folder

_SPARE_NOTE = f"{LOCAL}/{state.SPARE_NOTE}"  # one name will do, since syncs take turns
UNKNOWN_SESSION = "unknown"

_OF_FILE_MANAGERS = ("thumbs.db", "desktop.ini", "icon\r")

# How a session's note is named: by default, and readably. See `base.names.session_path`.
_SESSION_NAME = r"(?:Session \d{4}-\d\d-\d\d \d{4}|\w+ session, \d{4}-\d\d-\d\d at \d{4}) "
_SESSION_KEY = r"([a-z]+-[0-9a-f]{12})"
_SESSION_LINK = rb"\[\[(?:[^\[\]|\n]*/)?%s[^\[\]\n]*\]\]" % _SESSION_NAME.encode()


@dataclass
class SyncReport:
    """What a sync did, or in a dry run would do."""

    events: int = 0
    created: int = 0
    updated: int = 0
    removed: int = 0
    rescued: int = 0
    # Or updated; held, if now is not the time to write it; partial, if some sources cannot be read.
    index: str = "current"

    @property
    def changed(self) -> bool:
        return bool(self.created or self.updated or self.removed or self.rescued or self.index == "updated")

    def words(self) -> str:
        counts = {verb: getattr(self, verb) for verb in ("created", "updated", "removed", "rescued")}
        parts = [f"{count:,} {verb}" for verb, count in counts.items() if count]
        notes = f"notes {', '.join(parts)}" if parts else ""
        return "; ".join(filter(None, [notes, "INDEX.md updated" * (self.index == "updated")]))


class Disk:
    def __init__(self, vault: Vault, report: SyncReport, dry_run: bool) -> None:
        self.vault, self.report, self.dry_run = vault, report, dry_run
        self._owners: dict[str, int] = {}  # of the folders that have been checked
        self._edits = Edits(vault)
        self.renamed: list[str] = []  # the paths at which notes were found that the toolkit did not put there

    def put(self, note: Note) -> str:
        """Make the file hold this note, and return its signature."""
        path = self._place(note.path)
        if not self.dry_run and (signature := _create(path, note.data)):
            if self._owners[note.path.rpartition("/")[0]]:  # what root makes in its own folder stays its own
                files.hand_over(path)
            self.report.created += 1
            return signature
        old = _read(path)
        if old is None and self.dry_run:
            self.report.created += 1
        elif old != note.data and not is_only_restyled(old or b"", note.data):
            self.report.updated += 1
            if old is None:
                self._move_out(note.path)
            elif self._edits.is_edited(old, note.data):
                self._rescue(note.path, old)
            if not self.dry_run and (displaced := self._replace(path, note.data)) not in (old, None):
                self._rescue(note.path, displaced or b"")  # it was saved again a moment ago
        return "" if self.dry_run else note_signature(path)

    def discard(self, relative: str, was_ours: bool) -> None:
        """Remove a note whose source is gone, or move a person's own file out of the folder."""
        path = self._place(relative)
        old = _read(path)
        if old is None:
            return
        if was_ours or (relative.endswith(".md") and was_generated(old)):
            self.report.removed += 1
            if not was_ours:
                self.renamed.append(relative)
            if self._edits.is_edited(old, b""):
                self._rescue(relative, old)
        elif _session_of_note(relative, old):
            self._rescue(relative, old)
        else:
            if old.strip():  # an empty one has just been made by Calendar, and is about to be typed in
                self._move_out(relative)
            return
        if not self.dry_run:
            files.remove(path)
            with suppress(OSError):
                os.removedirs(os.path.dirname(path))  # stops at generated/, which holds its .gitignore
                self._owners.clear()

    def remove_abandoned(self) -> None:
        """What killed commands left. The many folders of notes never hold a temporary file."""
        if not self.dry_run:
            self.vault.path(_SPARE_NOTE).unlink(missing_ok=True)
            sweep(self.vault.path(GENERATED))
            sweep_tree(self.vault.root, skipped=(GENERATED, ".git", "node_modules"))

    def _place(self, relative: str) -> str:
        folder = relative.rpartition("/")[0]
        if folder not in self._owners:
            checked = self.vault.path(folder)
            if not self.dry_run:
                files.make_folder(checked)
            self._owners[folder] = 0 if self.dry_run else checked.stat().st_uid
        return f"{self.vault.root}/{relative}"

    @cached_property
    def _spare(self) -> Path:
        self.vault.ignored_folder(LOCAL)
        return self.vault.path(_SPARE_NOTE)

    def _replace(self, path: str, data: bytes) -> bytes | None:
        """In one step, so that Obsidian never reads half a note. Returns what was displaced, if known."""
        spare = self._spare
        while not _create(str(spare), data, like=path):
            spare.unlink()  # a killed sync has left it
        if not exchange(spare, Path(path)):
            _move_over(spare, path)
            return None
        displaced = _read(str(spare))
        spare.unlink()
        return displaced

    def _rescue(self, relative: str, data: bytes) -> None:
        self.report.rescued += 1
        if self.dry_run:
            return
        if key := _session_of_note(relative, data):
            folder = edited_notes_folder(str(self.vault.store), key)
            kept = str(free_name(Path(folder, os.path.basename(relative))))
            files.write_private(kept, data)
        else:  # other notes show a session only inside a link
            kept = rescue(self.vault, relative, re.sub(_SESSION_LINK, b"(a session)", as_plain_note(data)))
        _tell(relative, f"someone's own text was found in this generated note, and is now in {kept}")

    def _move_out(self, relative: str) -> None:
        self.report.rescued += 1
        if not self.dry_run:
            _tell(relative, f"this is no generated note, and is now {move_to_rescued(self.vault, relative)}")


def note_signature(file: int | str | os.PathLike[str]) -> str:
    """Empty if it is gone."""
    try:
        status = os.fstat(file) if isinstance(file, int) else os.lstat(file)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def notes_on_disk(vault: Vault) -> Iterator[tuple[str, str]]:
    """The path and signature of every file in the generated folder, but for other programs' hidden ones."""
    vault.path(GENERATED)
    folders = [GENERATED]
    for folder in folders:
        with suppress(FileNotFoundError):
            for name, (mode, _, size, modified_ns, _) in stats_in(vault.root / folder).items():
                if name[0] == "." or name.lower() in _OF_FILE_MANAGERS:
                    continue
                if S_ISDIR(mode):
                    folders.append(f"{folder}/{name}")
                else:
                    yield _as_written(vault, f"{folder}/{name}"), f"{size} {modified_ns}"


def _as_written(vault: Vault, path: str) -> str:
    """Some file systems, such as HFS+, list a readable name with its accents and syllables taken apart."""
    if path.isascii() or not path.endswith(").md") or unicodedata.is_normalized("NFC", path):
        return path
    composed = unicodedata.normalize("NFC", path)
    with suppress(OSError):
        if os.path.samefile(vault.root / path, vault.root / composed):
            return composed
    return path


def _tell(relative: str, message: str) -> None:
    warn(Problem("rescued", message, "keep your own notes outside generated/", relative))


def _create(path: str, data: bytes, like: str | None = None) -> str | None:
    """Write a new file and return its signature; None if the name is taken."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o666)
    except FileExistsError:
        return None
    try:
        if like:
            files.hand_over(path)
            with suppress(FileNotFoundError):
                files.copy_access(os.stat(like), descriptor)
        while data:
            data = data[os.write(descriptor, data) :]
        return note_signature(descriptor)
    finally:
        os.close(descriptor)
        if data:
            os.unlink(path)


def _move_over(spare: Path, path: str) -> None:
    """On Windows a note that some program keeps open cannot be replaced, but can mostly be written."""
    try:
        files.replace(spare, path, files.MOMENT_SECONDS)
    except OSError as error:
        if not files.is_in_use(error) or os.path.islink(path):
            raise
        Path(path).write_bytes(spare.read_bytes())
        files.remove(spare)


def _read(path: str) -> bytes | None:
    if os.path.islink(path) or not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()


def session_shown_in(vault: Vault, relative: str) -> str | None:
    """The key of the session whose generated note this is."""
    data = _read(f"{vault.root}/{relative}") if relative.startswith(f"{GENERATED}/sessions/") else None
    return _session_of_note(relative, data) if data and was_generated(data) else None


def _session_of_note(relative: str, data: bytes) -> str | None:
    """The key of the session whose note this is, or was before it was renamed or copied."""
    text = data.decode(errors="replace")
    if "aimemory/session" in text and (stated := re.search(rf'(?m)^id: "?{_SESSION_KEY}', text)):
        return stated[1]
    named = re.search(rf"/{_SESSION_NAME}{_SESSION_KEY}?", relative)
    return (named[1] or UNKNOWN_SESSION) if named else None
