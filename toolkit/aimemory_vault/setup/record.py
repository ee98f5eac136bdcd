"""Making edits in files, and the record that lets them be taken back."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import text_to_edit
from aimemory_vault.base.limits import DOCUMENT_BYTES
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.saving import replace_file, replace_if_unchanged, sweep
from aimemory_vault.setup.edits import Edit, Made, Unfit

FILE, _FOLDER = "file", "folder"  # among a path's parts, if we made it


@dataclass
class FilePlan:
    name: str  # as it is shown
    path: Path  # with links resolved, since harnesses share files and one is often a link to another
    root: Path  # which it must not leave, and from which the record names it
    is_undo: bool
    edits: list[Edit]


@dataclass
class EditedFile:
    file: str
    action: str  # created, updated, removed or skipped


@dataclass
class ConnectRecord:
    """Committed with the vault, so that any teammate can disconnect. It never holds a file's text."""

    path: Path
    harnesses: list[str] = field(default_factory=list)
    made: dict[str, list[str]] = field(default_factory=dict)  # path in the project: its parts that are ours
    install_from: str = ""  # where the instructions say that people get the toolkit

    @classmethod
    def read(cls, path: Path) -> "ConnectRecord":
        try:
            data = json.loads(path.read_bytes())
            made = {name: list(map(str, parts)) for name, parts in data["made"].items()}
            return cls(path, list(map(str, data["harnesses"])), made, str(data.get("install_from", "")))
        except FileNotFoundError:
            return cls(path)
        except (ValueError, LookupError, TypeError, AttributeError):
            hint = "restore it from git; without it, --remove leaves hooks and MCP entries in place"
            raise Failure("bad_record", f"{path} cannot be read", hint) from None

    def carry_out(self, plans: Iterable[FilePlan], dry_run: bool) -> list[EditedFile]:
        changes = []
        try:
            for plan in plans:
                try:
                    if action := self._edit(plan, dry_run):
                        changes.append(EditedFile(plan.name, action))
                except (Unfit, OSError) as error:
                    reason = getattr(error, "strerror", None) or error
                    hint = "edit it by hand, or mend that and run the command again"
                    warn(Problem("file_skipped", f"left alone, because {reason}", hint, plan.name))
                    changes.append(EditedFile(plan.name, "skipped"))
        finally:
            if not dry_run:
                self._save()
        return changes

    def _edit(self, plan: FilePlan, dry_run: bool) -> str | None:
        """What became of the file, or None if it is as it should be."""
        path, root = plan.path, plan.root
        if not path.is_relative_to(root) or ".git" in path.relative_to(root).parts:
            raise Unfit("a link leads it out of the project's files")
        name, old = path.relative_to(root), read_plain(path)
        made = Made(self.made.get(name.as_posix(), ()))
        if old is None:
            made.add(FILE)
        new: bytes | None = edited(old, plan.edits, made, plan.is_undo)
        if plan.is_undo and not new and FILE in made:
            new = None
        if new != old and old is not None and not os.access(path, os.W_OK):
            raise Unfit("it is read-only")
        action = None if new == old else "created" if old is None else "removed" if new is None else "updated"
        if dry_run:
            return action
        sweep(path.parent)
        folders = [folder.as_posix() for folder in name.parents[:-1]]
        if plan.is_undo:
            _write(path, old, new)
            is_done_with = FILE in made or not self.harnesses
            self.made[name.as_posix()] = [] if is_done_with else sorted(made)
            for folder in folders:
                if folder in self.made and _remove_if_empty(root / folder):
                    del self.made[folder]
            return action
        # Recorded first, so that what a killed command has written can still be taken back.
        before, missing = self.made, [folder for folder in folders if not (root / folder).exists()]
        self.made = before | {folder: [_FOLDER] for folder in missing} | {name.as_posix(): sorted(made)}
        try:
            self._save()
            _write(path, old, new)
        except (Unfit, OSError):
            self.made = before
            raise
        return action

    def _save(self) -> None:
        self.made = {name: parts for name, parts in sorted(self.made.items()) if parts}
        if not self.harnesses and all(parts == [_FOLDER] for parts in self.made.values()):
            self.path.unlink(missing_ok=True)
        elif self.read(self.path) != self:
            source = {"install_from": self.install_from} if self.install_from else {}
            data = json.dumps({"harnesses": self.harnesses, **source, "made": self.made}, indent=2)
            replace_file(self.path, f"{data}\n".encode())


def read_plain(path: Path) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not path.is_file() or path.stat().st_size > DOCUMENT_BYTES:
        raise Unfit("it is not a plain file, or is too large")
    return path.read_bytes()


def edited(data: bytes | None, edits: Sequence[Edit], made: Made, undo: bool = False) -> bytes:
    try:
        bom, text = text_to_edit(data or b"")
    except UnicodeError:
        raise Unfit("it is UTF-16 or not text (save it as UTF-8)") from None
    for edit in reversed(edits) if undo else edits:
        text = edit.undo(text, made) if undo else edit.apply(text, made)
    return (bom + text).encode("utf-8", "surrogateescape")


def _write(path: Path, old: bytes | None, new: bytes | None) -> None:
    if new == old:
        return
    if new is None and path.read_bytes() == old:
        path.unlink()
    elif new is None or not replace_if_unchanged(path, old, new):
        raise Unfit("it changed while it was being edited")


def _remove_if_empty(folder: Path) -> bool:
    """A harness may put a .gitignore that hides itself into a folder of ours. Alone, it serves nothing."""
    lone = folder / ".gitignore"
    with suppress(OSError):
        if os.listdir(folder) == [lone.name] and b".gitignore" in lone.read_bytes().split():
            lone.unlink()
        folder.rmdir()
    return not folder.exists()
