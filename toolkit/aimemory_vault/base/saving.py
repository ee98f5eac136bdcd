"""Saving and locking a user's files, so that a crash or a second writer loses nothing.

A writer holds a shared lock on the folder while its temporary file exists. So whoever gets the
folder's exclusive lock knows that the temporary files in it belong to nobody.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from aimemory_vault.base.cloud import refuse_a_rival
from aimemory_vault.base.files import (
    hand_over,
    make_folder,
    names_in,
    open_descriptor,
    replace,
    temporary_file,
)
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.system import BINARY, exchange, try_lock

_ENDING = ".aimemory.tmp"
_ABANDONED_SECONDS = 600

_swept: set[Path] = set()  # by this process, so that writing many files lists their folder once


class Busy(Failure):
    def __init__(self, path: Path) -> None:
        super().__init__("busy", f"another process holds the lock on {path.name}", "try again in a moment")


def replace_file(path: Path, data: bytes) -> None:
    with staged(path, data) as temporary:
        replace(temporary, path)


def create_file(path: Path, data: bytes, like: Path | None = None) -> bool:
    """Write a new file, whole or not at all. False if the name is taken. `like` lends its owner and mode."""
    if os.path.lexists(path):
        return False
    refuse_a_rival(path)
    with staged(path, data, like) as temporary:
        try:
            os.link(temporary, path)
        except FileExistsError:
            return False
        except OSError:  # no hard links here
            if os.path.lexists(path):
                return False
            replace(temporary, path)
    return True


def replace_if_unchanged(path: Path, old: bytes | None, new: bytes) -> bool:
    """Replace a file that someone may be saving at this moment. False if they were first.

    `old` is what it held, or None if it did not exist.
    """
    if old is None:
        return create_file(path, new)
    with staged(path, new) as temporary:
        try:
            if path.read_bytes() != old:
                return False
        except FileNotFoundError:
            return False
        if not exchange(temporary, path):
            replace(temporary, path)
            return True
        if temporary.read_bytes() == old:
            return True
        # A save slipped in and was displaced. Put it back; if that displaces a newer one, so again.
        expected = new
        while True:
            restored = temporary.read_bytes()
            exchange(temporary, path)
            if temporary.read_bytes() == expected:
                return False
            expected = restored


def create_numbered(folder: Path, stem: str, ending: str, data: bytes) -> str:
    """Create `<stem><ending>`, or `<stem>-2<ending>` and so on, and return the name."""
    names = chain([stem + ending], (f"{stem}-{number}{ending}" for number in count(2)))
    return next(name for name in names if create_file(folder / name, data))


def free_name(path: Path) -> Path:
    """The path itself, or the first of `name 2`, `name 3`… that is not taken."""
    numbered = (path.with_stem(f"{path.stem} {number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not os.path.lexists(each))


@contextmanager
def staged(path: Path, data: bytes, like: Path | None = None) -> Iterator[Path]:
    """The data, safely on disk in a hidden file beside `path`.

    It has the owner, group and mode of `path`, or of `like` if `path` is new.
    """
    make_folder(path.parent)
    if path.parent not in _swept:
        _swept.add(path.parent)
        sweep(path.parent)
    access = None
    for model in filter(None, (like, path)):
        with suppress(FileNotFoundError):
            access = model.stat()
    with (
        _folder_lock(path.parent, shared=True),
        temporary_file(path, data, like=access, is_durable=True, ending=_ENDING) as temporary,
    ):
        yield Path(temporary)


def sweep(folder: Path) -> None:
    """Remove what killed commands left in a folder. Where no lock can tell, as on Windows, their age does."""
    if stems := names_in(str(folder), _ENDING):
        with _folder_lock(folder, shared=False) as is_alone:
            for path in (folder / f"{stem}{_ENDING}" for stem in stems):
                with suppress(OSError):
                    if is_alone or time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS:
                        path.unlink()


def sweep_tree(root: Path, skipped: tuple[str, ...]) -> None:
    """Sweep a vault, without the folders of the `skipped` names."""
    for folder, subfolders, _ in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in skipped]
        sweep(Path(folder))


@contextmanager
def locked(path: Path, wait: float = 30) -> Iterator[int]:
    """Hold the lock on a file, creating it if need be, and give a descriptor that appends to it."""
    refuse_a_rival(path)
    deadline = time.monotonic() + wait
    while True:
        descriptor = _open(path)
        try:
            if try_lock(descriptor) and _still_names(path, descriptor):
                yield descriptor
                return
        finally:
            os.close(descriptor)
        if time.monotonic() >= deadline:
            raise Busy(path)
        time.sleep(0.002)


@contextmanager
def _folder_lock(folder: Path, shared: bool) -> Iterator[bool]:
    """Try for a moment to lock a folder, and tell whether that worked."""
    is_locked, deadline = False, time.monotonic() + 0.05
    with ExitStack() as held:
        with suppress(OSError):  # Windows, an unreadable folder, or a mount with no such locks
            descriptor = os.open(folder, os.O_RDONLY)
            held.callback(os.close, descriptor)
            while not (is_locked := try_lock(descriptor, shared)) and time.monotonic() < deadline:
                time.sleep(0.001)
        yield is_locked


def _open(path: Path) -> int:
    flags = os.O_RDWR | os.O_APPEND | BINARY
    try:
        return open_descriptor(path, flags)
    except FileNotFoundError:
        descriptor = open_descriptor(path, flags | os.O_CREAT)
        hand_over(path)
        return descriptor


def _still_names(path: Path, descriptor: int) -> bool:
    """A rotation or an editor may have replaced the file since it was opened."""
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except FileNotFoundError:
        return False
