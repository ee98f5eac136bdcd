"""A command that cannot append to the log either leaves nothing, or says that its record counts."""

import subprocess

import pytest

from driver import BIN, capture, list_events, result, show_status
from helpers import append, event, git
from sessions.window import Window

resource = pytest.importorskip("resource", reason="needs a limit on the size of files")


def fill(vault):
    append(vault, *(event("NOTE", f"{n} {'x' * 2000}") for n in range(20)))


def with_files_of_at_most(size, vault, *command):
    return subprocess.run(
        [BIN / "aimemory", *command],
        cwd=vault.project,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )


def with_a_full_log(vault, *command, room=0):
    """Smaller files can still be written."""
    if len(vault.read_text("work.log")) < 40_000:
        fill(vault)
    before = (vault.root / "work.log").read_bytes()
    done = with_files_of_at_most(len(before) + room, vault, *command, "--agent", "ann")
    assert (vault.root / "work.log").read_bytes() == before
    return done


def test_a_long_note_leaves_no_document(vault):
    assert with_a_full_log(vault, "log", "NOTE", "rye " * 1000).returncode == 1
    assert not list(vault.root.glob("note-*"))


def test_a_list_of_files_is_logged_whole_or_not_at_all(vault):
    paths = [f"src/loaves/number_{n}.py" for n in range(300)]
    assert with_a_full_log(vault, "log", "FILES_MODIFIED", *paths, room=4000).returncode == 1


def test_a_handoff_that_is_written_is_no_failure(vault):
    done = with_a_full_log(vault, "handoff", "send", "Bake rye", "--to", "bob")
    assert done.returncode == 0 and "do not write it again" in done.stderr
    assert len(list(vault.root.glob("handoff_*"))) == 1


def test_an_end_that_fails_logs_no_files_and_can_be_repeated(vault):
    git(vault.project, "init")
    result(vault, "start", "--task", "Bake rye", "--agent", "ann")
    (vault.project / "rye.py").write_text("4")
    assert with_a_full_log(vault, "end", "--status", "complete", "rye " * 200, room=400).returncode == 1
    assert not list_events(vault, type="FILES_CREATED").events
    assert result(vault, "end", "--status", "complete", "Baked.", "--agent", "ann").files == {
        "rye.py": "created"
    }


@pytest.mark.parametrize("command", [("end",), ("log", "WORK_END")])
def test_an_end_that_fails_leaves_no_late_start(vault, monkeypatch, command):
    fill(vault)
    result(vault, "start", "--task", "Bake rye", "--agent", "ann", env={"AIMEMORY_SESSION": "one"})
    monkeypatch.setenv("AIMEMORY_SESSION", "two")
    assert with_a_full_log(vault, *command, "--status", "complete", "rye " * 200, room=500).returncode == 1


def test_a_task_with_no_date_is_ended_by_one_event_or_none(vault):
    append(vault, event("WORK_START", "Task: Bake rye", when="09:10"), event(body="x" * 40_000, when="09:11"))
    command = ("end", "--status", "complete", "rye " * 200)
    assert with_a_full_log(vault, *command, room=400).returncode == 1
    result(vault, *command, "--agent", "ann")
    assert show_status(vault).open_tasks == []


def test_a_start_that_fails_logs_no_arrival(vault):
    command = ("start", "--prompt", "Bake it.", "--task", "rye " * 200)
    assert with_a_full_log(vault, *command, room=400).returncode == 1


def test_an_end_that_cannot_close_its_job_logs_nothing(vault):
    result(vault, "handoff", "send", "Bake rye", "--type", "TASK", "--to", "any-capable", "--agent", "bob")
    result(vault, "handoff", "receive", "bake-rye", "--agent", "ann")
    command = ("end", "--status", "complete", "rye " * 100)
    assert with_a_full_log(vault, *command, room=800).returncode == 1
    assert result(vault, *command, "--agent", "ann").finished_jobs == ["bake-rye"]


def test_an_end_that_fails_in_a_turn_leaves_no_start(vault, monkeypatch):
    git(vault.project, "init")
    capture(vault, "log")
    window = Window(vault)
    window.prompt("Bake rye")
    window.write("rye.py")
    for name, value in window.environ.items():
        monkeypatch.setenv(name, value)
    command = ("end", "--status", "complete", "rye " * 600)
    assert with_files_of_at_most(2000, vault, *command).returncode == 1 and not vault.session_logs()
    assert result(vault, *command).files == {"rye.py": "created"}
