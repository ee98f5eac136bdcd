"""The files on disk that can hold words, and changing one while others write to it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base import state
from aimemory_vault.base.files import make_folder, remove, replace
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.saving import free_name, locked, replace_if_unchanged
from aimemory_vault.base.sources import ERASED, REPLACED_LOGS, retired_offset
from aimemory_vault.base.vault import GENERATED, Vault
from aimemory_vault.erase.erasers import PRIVATE, Eraser, Masking, is_log
from aimemory_vault.log.files import drain, rewrite_log
from aimemory_vault.sessions import store as session_logs

Edit = Callable[[bytes], bytes | None]

# Notes and caches are made anew; kept records, the mirror and vectors have their own ways.
# The rest has no words.
_SKIPPED_IN_VAULT = (GENERATED, ERASED, ".aimemory", ".obsidian/plugins", ".obsidian/themes")
_SKIPPED_IN_STORE = (
    *(state.KEPT, state.SPARE_CACHE, state.REPLACED, state.OTHER_STORES, state.MIRROR, state.MEANING),
    *(state.CONSENT, state.FORGOTTEN, state.IGNORE_FILE),
)
_OF_OTHER_TOOLS = (".git", "node_modules")
_ATTEMPTS = 20


class File(NamedTuple):
    vault: Vault
    name: str  # as erasers know it
    path: Path


def all_files(vaults: Sequence[Vault]) -> Iterator[File]:
    for vault in vaults:
        yield from (File(vault, name, path) for name, path in files_under(vault.root, _SKIPPED_IN_VAULT))
    private = {vault.root / state.LOCAL: vault for vault in vaults} | {vaults[0].store: vaults[0]}
    for folder, vault in private.items():
        found = files_under(folder, _SKIPPED_IN_STORE) if folder.resolve() == folder else ()
        yield from (File(vault, PRIVATE + name, path) for name, path in found if path.suffix != ".lock")


def is_skipped(name: str) -> bool:
    return name.startswith(tuple(f"{folder}/" for folder in _SKIPPED_IN_VAULT if folder != GENERATED))


def is_binary(name: str, data: bytes) -> bool:
    """UTF-16 has NULs too."""
    is_text = name.lower().endswith((".md", ".log", ".txt")) or data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return not is_text and (b"\x00" in data or data.startswith(b"%PDF"))


def change_file(file: File, edit: Edit, new_name: str) -> None:
    """`edit` is given the bytes as they are by then, and answers None if the file is to go."""
    with suppress(FileNotFoundError):
        if file.name.startswith(f"{PRIVATE}{state.CAPTURED}/") and file.path.suffix == ".log":
            with session_logs.opened(str(file.path.parents[1]), file.path.stem) as log:
                log.replace(edit(file.path.read_bytes()) or b"")
        elif is_log(file.name):
            try:
                rewrite_log(file.vault, lambda old: new if (new := edit(old)) != old else None, file.name)
            except Failure as error:
                if error.problem.code != "no_hard_links":
                    raise
                with locked(file.path):
                    _replace(file, edit)
        else:
            _replace(file, edit)
        if new_name != file.name:
            _rename(file, new_name)


def blank_replaced_logs(vault: Vault, eraser: Eraser) -> None:
    """A late writer may still have one open, so it keeps its place and its length."""

    def holds(data: bytes) -> bool:
        return eraser.has_secret(data) if isinstance(eraser, Masking) else eraser.may_hold(WORK_LOG, data)

    drain(vault)
    for path in vault.path(REPLACED_LOGS).glob("[0-9]*.log"):
        with suppress(FileNotFoundError):
            if path.is_symlink() or not holds(data := path.read_bytes()):
                continue
            if path.stat().st_nlink > 1:  # its bytes are a backup's too
                remove(path)
                continue
            old = data[: retired_offset(path.name)]
            last = old[old.rfind(b"\n#") + 1 :]  # by which a late event's rest finds its start
            with open(path, "r+b") as log:
                log.write(b"\n" * (len(old) - (0 if holds(last) else len(last))))


def _replace(file: File, edit: Edit) -> None:
    for _ in range(_ATTEMPTS):
        new = edit(old := file.path.read_bytes())
        if new is None:
            return remove(file.path)
        if new == old or replace_if_unchanged(file.path, old, new):
            return None
    raise Failure("busy", "a file keeps changing while it is edited", "erase again in a moment")


def _rename(file: File, new_name: str) -> None:
    inside = file.name.removeprefix(PRIVATE)
    target = free_name(file.path.parents[inside.count("/")] / new_name.removeprefix(PRIVATE))
    make_folder(target.parent)
    replace(file.path, target)
    with suppress(OSError):
        os.removedirs(file.path.parent)  # only those that are empty


def files_under(root: Path, skipped: Sequence[str] = (), folder: str = "") -> Iterator[tuple[str, Path]]:
    """Links are not followed."""
    try:
        entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if (name := folder + entry.name) in skipped or entry.name in _OF_OTHER_TOOLS:
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from files_under(root, skipped, f"{name}/")
        elif entry.is_file(follow_symlinks=False):
            yield name, Path(entry.path)
