"""The processes above this one, and whether a process that was seen earlier still runs.

Linux is asked directly: psutil's start times move there whenever the clock is set, as after a laptop's sleep.
"""

import os
import re
import sys
from collections import namedtuple
from contextlib import suppress

_MOST_ANCESTORS = 40
# They stand between a program and a command that it runs, and end with that command.
_SHELLS = "sh bash dash ash zsh ksh fish nu busybox pwsh powershell cmd"
_GO_BETWEENS = f"{_SHELLS} conhost env timeout nice nohup sudo uv uvx pipx git aimemory"


class Process(namedtuple("Process", "pid parent name began")):
    __slots__ = ()
    pid: int
    parent: int
    name: str
    began: int

    @property
    def mark(self) -> str:
        """Names this process and no other, though its id be used again."""
        return f"{self.pid} {self.began} {_place()}"


def ancestors() -> list[Process]:
    """The parent first."""
    found: list[Process] = []
    pid = os.getppid()
    while pid and len(found) < _MOST_ANCESTORS and (process := _process_at(pid)):
        found.append(process)
        pid = process.parent
    return found


def calling_process() -> Process | None:
    """The program that had this one run, past shells and launchers."""
    return next((process for process in ancestors() if not _is_go_between(process)), None)


def _is_go_between(process: Process) -> bool:
    name = process.name.lower().removesuffix(".exe")
    is_stub = sys.platform == "win32" and name == "python"  # a virtual environment starts Python through one
    return is_stub or name in _GO_BETWEENS.split()


def looping_process() -> Process | None:
    """As `calling_process`, but a shell counts if it outlasts the command, as in a script or a loop."""
    import psutil

    for process in ancestors():
        with suppress(psutil.Error, OSError, IndexError):
            words = psutil.Process(process.pid).cmdline()  # a script's process is named after the script
            if sys.platform != "win32" and os.path.basename(words[0]).lstrip("-") in _SHELLS.split():
                is_subshell = bool(process.parent) and words == psutil.Process(process.parent).cmdline()
                is_inline = any(re.fullmatch(r"-[a-z]*c[a-z]*", word) for word in words[1:])
                has_loop = re.search(r"(?s)[;\n]\s*do\s.*\bdone\b", " ".join(words))
                if is_subshell or (is_inline and not has_loop):
                    continue
                return process
        if not _is_go_between(process):
            return process
    return None


def is_running(mark: str) -> bool | None:
    """None if the process was on another machine or in another container, where nothing can be seen."""
    pid, _, rest = mark.partition(" ")
    if not pid.isdigit() or rest.partition(" ")[2] != _place():
        return None
    process = _process_at(int(pid))
    return process is not None and process.mark == mark


def program_of(process: Process) -> str:
    """Its name, and the paths of its program and of the script that this may be running."""
    import psutil

    with suppress(psutil.Error, OSError):
        words = [word for word in psutil.Process(process.pid).cmdline() if not word.startswith("-")]
        is_interpreter = bool(words) and os.path.basename(words[0]).startswith(("node", "bun", "python"))
        return " ".join([process.name, *words[: 2 if is_interpreter else 1]])
    return process.name


if sys.platform == "linux":

    def _process_at(pid: int) -> Process | None:
        try:
            with open(f"/proc/{pid}/stat", "rb") as file:
                start, _, rest = file.read().rpartition(b")")
        except OSError:
            return None
        state, parent, *others = rest.split()
        name = os.fsdecode(start.partition(b"(")[2])
        return None if state == b"Z" else Process(pid, parent=int(parent), name=name, began=int(others[17]))

    def _place() -> str:
        try:
            return f"{os.uname().nodename} {os.readlink('/proc/self/ns/pid')}"
        except OSError:
            return os.uname().nodename

else:

    def _process_at(pid: int) -> Process | None:
        import psutil

        with suppress(psutil.Error, OSError):  # Windows has refusals that psutil does not translate
            found = psutil.Process(pid)
            if found.status() != psutil.STATUS_ZOMBIE:
                return Process(pid, parent=found.ppid(), name=found.name(), began=int(found.create_time()))
        return None

    def _place() -> str:
        return sys.platform
