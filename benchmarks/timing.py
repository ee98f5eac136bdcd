"""Timing whole processes against P, the time of `python -c pass` in the same run."""

import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ROUNDS = 11


def isolate(folder: Path) -> None:
    """Its own home and cache, no harness's variables, and compiled modules, as when installed."""
    kept = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder), "LANG": "C.UTF-8"}
    os.environ.clear()
    os.environ.update(kept)
    (folder / ".gitconfig").write_text("[user]\nname = bench\nemail = bench@example.org\n[gc]\nauto = 0\n")


def first_on_path(folder: Path) -> None:
    """In place of the one that `isolate` put there. Hooks find their program by it."""
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH'].partition(os.pathsep)[2]}"


def cpu_of_children() -> float:
    """A clock that other work on the machine disturbs less than the wall's."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(*command: str | Path, cwd: Path | None = None, given: str = "") -> tuple[float, str]:
    """Its seconds of CPU, and what it printed."""
    began = cpu_of_children()
    done = subprocess.run(command, cwd=cwd, input=given.encode(), capture_output=True)
    seconds = cpu_of_children() - began
    if done.returncode:
        raise SystemExit(f"{command} failed: {done.stderr.decode()}")
    return seconds, done.stdout.decode()


def one_p() -> float:
    return run(sys.executable, "-c", "pass")[0]


def p_now() -> float:
    return statistics.median(one_p() for _ in range(ROUNDS))
