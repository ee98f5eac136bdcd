"""Where a command's output goes: a full disk, or a terminal at which someone waits."""

import os
import subprocess
import sys

import pytest

from driver import BIN, list_events
from helpers import append, event

needs_a_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")


def to_a_full_disk(vault, *arguments, errors_too=False):
    with open("/dev/full", "w") as full:
        streams = {"stdout": full, "stderr": full if errors_too else subprocess.PIPE}
        return subprocess.run([BIN / "aimemory", *arguments], cwd=vault.project, text=True, **streams)


@needs_a_full_disk
@pytest.mark.parametrize("command", ["status", "events --json", "--help", "--version", "stauts --json"])
def test_output_to_a_full_disk_is_one_plain_error(vault, command):
    append(vault, event())
    done = to_a_full_disk(vault, *command.split())
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert done.stderr.startswith("error: the output could not be written (No space left on device)")


@needs_a_full_disk
def test_what_is_logged_stays_when_nothing_can_be_said(vault):
    assert to_a_full_disk(vault, "log", "NOTE", "Hot.", "--agent", "ann", errors_too=True).returncode == 1
    assert [logged.summary for logged in list_events(vault).events] == ["Hot."]


@pytest.mark.skipif(sys.platform == "win32", reason="no pseudo-terminals")
@pytest.mark.parametrize("line", ["status", "sync", "search oven"])
def test_a_long_first_read_is_announced_at_a_terminal_alone(vault, line):
    append(vault, *(event(body=f"oven {n}") for n in range(200)))
    impatient = "from aimemory_vault.cli import frame, main; frame._PATIENCE_SECONDS = 0; main.main()"
    command = [sys.executable, "-c", impatient, *line.split()]
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb", buffering=0) as errors:
        at_terminal = subprocess.run(command, cwd=vault.project, stdout=subprocess.PIPE, stderr=errors)
        errors.write(b".")  # so that reading never blocks
        assert b"Reading the vault" in shown.read(4096)
    piped = subprocess.run(command, cwd=vault.project, capture_output=True)
    assert piped.stderr == b"" and b"Reading" not in piped.stdout + at_terminal.stdout
