"""The file, process and stream primitives that differ between operating systems. Hooks import this."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any, NoReturn, TextIO

REPLACES_OPEN_FILES = sys.platform != "win32"

if sys.platform == "win32":
    import msvcrt

    BINARY, _ONLY_A_FOLDER, _CHANGED = os.O_BINARY, 0, "st_mtime_ns"
    NO_WINDOW = 0x0800_0000  # for `creationflags`: a child of a process with no console would open one
    _OWN_GROUP = 0x200  # with DETACHED_PROCESS, a virtual environment's launcher would open a window

    def try_lock(descriptor: int, shared: bool = False) -> bool:
        """Windows has no shared locks. Its locks are mandatory, so the locked byte lies far past any data."""
        os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        finally:
            os.lseek(descriptor, 0, os.SEEK_SET)
        return True

else:
    import fcntl

    BINARY = NO_WINDOW = _OWN_GROUP = 0
    _ONLY_A_FOLDER, _CHANGED = os.O_DIRECTORY, "st_ctime_ns"

    def try_lock(descriptor: int, shared: bool = False) -> bool:
        """Take the lock that `flock(1)` takes. It ends with the descriptor, so with its process."""
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True


def detached() -> dict[str, Any]:
    """Arguments for `Popen` that let the child outlive this terminal."""
    return {"start_new_session": sys.platform != "win32", "creationflags": NO_WINDOW | _OWN_GROUP}


def become(command: Sequence[str]) -> NoReturn:
    """Run a program in this one's place, so that a service manager sees no exit. Windows can only wait."""
    import subprocess

    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(command[0], list(command))


# A file's mode, id, size, time of modification, and time of any change, which Windows does not keep.
FileStat = tuple[int, int, int, int, int]
file_stat = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", _CHANGED)


def stats_in(folder: str | Path) -> dict[str, FileStat]:
    """By name, with links not followed. Every command passes thousands of files here.

    Each is asked, since on Windows a listing may give an old size and time for a file that is in use.
    """
    found, descriptor = {}, os.open(folder, os.O_RDONLY | _ONLY_A_FOLDER) if _ONLY_A_FOLDER else None
    inside = f"{folder}/" if descriptor is None else ""  # a name alone is quicker to find than a path
    try:
        for name in os.listdir(folder):
            try:
                found[name] = file_stat(os.lstat(inside + name, dir_fd=descriptor))
            except OSError as error:  # it has gone, or is a temporary file on its way out
                if not isinstance(error, FileNotFoundError) and name[0] != ".":
                    raise
    finally:
        if descriptor is not None:
            os.close(descriptor)
    return found


def modified_ns(path: str | Path) -> int:
    """0 if there is no such file."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def if_past(moment_ns: int) -> int:
    """A time that is still to come was taken from a wrong clock, so it counts as long ago."""
    return moment_ns if moment_ns <= time.time_ns() + 2 * 10**9 else 0  # some file systems round up


def append_whole(descriptor: int, data: bytes) -> None:
    """One write, so that writers with no lock cannot cut in; half of one is taken back."""
    written = os.write(descriptor, data)
    if written < len(data):
        end = os.lseek(descriptor, 0, os.SEEK_CUR)
        if os.fstat(descriptor).st_size == end:
            os.ftruncate(descriptor, end - written)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def exchange(first: Path, second: Path) -> bool:
    """Swap two files in one step. False where the system or the file system cannot."""
    import ctypes

    one, other, swap, working_folder = os.fsencode(first), os.fsencode(second), 2, -100
    with suppress(AttributeError):  # an old C library
        if sys.platform == "linux":
            return not ctypes.CDLL(None).renameat2(working_folder, one, working_folder, other, swap)
        if sys.platform == "darwin":
            return not ctypes.CDLL(None).renamex_np(one, other, swap)
    return False


def native(path: str) -> str:
    """On Windows an editor may say `/c:/shop`, and Git Bash `/c/shop`, for `C:/shop`."""
    if os.sep == "/" or not (drive := re.match(r"/([A-Za-z]):?(?:/|$)", path)):
        return path
    return f"{drive[1].upper()}:/{path[drive.end() :]}"


def prepare_output() -> None:
    """Windows would give a pipe, which is how agents read, its old code page and CRLF."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            if sys.platform == "win32":
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace")


def is_terminal(stream: TextIO | None) -> bool:
    """On Windows `isatty` is also true of NUL, which harnesses give their commands as input."""
    if not stream or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def is_reader_gone(error: OSError) -> bool:
    """Whether the pipe was closed at its other end, as by `head`. Windows calls that an invalid argument."""
    is_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or is_on_windows
