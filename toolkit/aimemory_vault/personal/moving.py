"""`init --personal`: moving the personal folder, perhaps to one that another machine has filled."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import make_folder
from aimemory_vault.base.paths import FOLDER_NAME, nearest_vault
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.saving import create_file, free_name
from aimemory_vault.base.sources import MEMORY, PROPOSED, RETIRED, memory_file_of
from aimemory_vault.base.vault import Vault
from aimemory_vault.memory.files import MemoryFile, MemoryFiles, edit_files
from aimemory_vault.memory.format import other_lines
from aimemory_vault.personal import folder

_FIRST_WORDS = b"# Agent memory\n\n<!-- What you type here is given to your agents in every project. -->\n"


@dataclass
class PersonalFolder:
    folder: Path
    moved: list[str]
    dry_run: bool


def move_personal_folder(path: Path, dry_run: bool) -> PersonalFolder:
    """The old files go last, so a move that is cut short loses nothing, and can be run again."""
    old, new = folder.personal_folder(), Vault(Path(os.path.expanduser(path)).resolve())
    _check_place(new.root)
    desk = (folder.DESK_PAGE, folder.DESK_BASE, f"{folder.DESK_NOTES}/*.md", folder.RESCUED_NOTES)
    names = [
        *folder.memory_files(old),
        *(name for pattern in desk for name in folder.files_like(old, pattern)),
    ]
    done = PersonalFolder(new.root, names if old != new else [], dry_run)
    if dry_run:
        return done
    make_folder(new.root)
    with new.lock("memory"):
        copied = {name: _copy(old, new, name) for name in done.moved}
        create_file(new.path(MEMORY), _FIRST_WORDS)
        folder.point_at(new.root)
    for name, data in copied.items():
        if (file := old.path(name)).read_bytes() == data:
            file.unlink()
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):
                (old.root / parent).rmdir()
    return done


def _check_place(root: Path) -> None:
    if root.exists() and not root.is_dir():
        raise Failure("not_a_folder", f"{root} is not a folder", "name a new or an existing folder")
    vault, checkout = nearest_vault(str(root)), checkout_at(str(root))
    is_in_project = vault and (root.is_relative_to(vault) or (checkout and checkout == checkout_at(vault)))
    if is_in_project or root.name.lower() == FOLDER_NAME.lower():
        message = f"{root} is part of a project, or named like a project's vault"
        raise Failure("in_a_project", message, "name a folder of your own, such as ~/Notes/Agents")


def _copy(old: Vault, new: Vault, name: str) -> bytes:
    data = old.path(name).read_bytes()
    if create_file(new.path(name), data) or new.path(name).read_bytes() == data:
        return data
    if memory_file_of(name):
        read = partial(MemoryFiles, new, PROPOSED if name in (MEMORY, RETIRED) else name)
        edit_files(read, partial(_unite, MemoryFile(old, name)), MemoryFile.save)
    elif not name.startswith((folder.DESK_PAGE, folder.DESK_NOTES)):  # those are made again
        create_file(free_name(new.path(name)), data)
    return data


def _unite(source: MemoryFile, files: MemoryFiles) -> None:
    target = {MEMORY: files.live, RETIRED: files.retired}.get(source.name, files.proposed)
    known = {entry.id for file in (target, files.retired) for entry in file.entries}
    words = other_lines(source.text, source.entries)
    if new_words := [line for line in words if line not in map(str.strip, target.lines)]:
        target.append(["## From before the move", "", *new_words])
    for entry in source.entries:
        if entry.id not in known:
            target.append(source.lines_of(entry))
