import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aimemory_vault.base import system
from aimemory_vault.base.saving import locked
from aimemory_vault.base.vault import find_vault
from aimemory_vault.log import files, rotation
from aimemory_vault.log.format import read_log
from driver import BIN, Refused, Vault, ask, list_events, log_event, result, rotate, run, sync
from helpers import append, event, eventually, real_vault, snapshot, write


def fill(vault, count=12):
    append(
        vault, *(event("NOTE", f"n{n}", when=f"2031-03-0{1 + n * 3 // count} 09:10") for n in range(count))
    )
    return [f"n{n}" for n in range(count)]


def bodies(vault):
    return [e.body for e in list_events(vault).events if e.agent != "aimemory"]


def rotate_alone(vault, **flags):
    """With no sync after it, which is given up at once where no cache can be opened."""
    with mock.patch("sqlite3.connect", side_effect=OSError):
        return rotate(vault, **flags)


def on_disk(vault):
    """What an agent with only `cat` finds."""
    logs = [*sorted(vault.root.glob("archive/*.log")), vault.root / "work.log"]
    found = (e for path in logs for e in read_log(path.read_bytes(), path.name).events)
    return [e.body for e in found if e.header.agent != "aimemory"]


def test_events_move_byte_for_byte_when_due(vault):
    write(vault, "INDEX.md", "- HOT_RETENTION_EVENTS: 4\n")
    write(vault, "work.log", b"# head\r\n")
    fill(vault, 6)
    assert result(vault, "rotate")["moved"] == 0
    with open(vault.root / "work.log", "ab") as log:
        log.write(b"\r\n### 2031-03-01 23:00 | ann | NOTE\r\ncaf\xe9\r\n")
    expected, before = bodies(vault), (vault.root / "work.log").read_bytes()
    assert result(vault, "rotate", "--keep", "1", "--dry-run")["moved"] == 6
    assert (vault.root / "work.log").read_bytes() == before

    done = result(vault, "rotate")
    assert (done["moved"], done["archives"]) == (
        3,
        ["archive/work-2031-03-01.log", "archive/work-2031-03-02.log"],
    )
    head, rest = (vault.root / "work.log").read_bytes().split(b"\n\n", 1)
    archived = b"".join((vault.root / name).read_bytes() for name in done["archives"])
    assert (head + b"\n\n" + archived + rest).startswith(before)
    assert b"| aimemory | NOTE\nRotated 3 events" in rest
    assert bodies(vault) == expected
    assert "archive/work-2031-03-02.log" in (vault.root / "INDEX.md").read_text()


def test_a_task_start_and_the_watcher_rotate(vault):
    write(vault, "INDEX.md", "- HOT_RETENTION_EVENTS: 2\n")
    fill(vault)
    result(vault, "log", "WORK_START", "x", "--agent", "ann")
    assert len(read_log((vault.root / "work.log").read_bytes(), "").events) == 3
    with subprocess.Popen([BIN / "vault-sync", vault.root, "--rotate"], stderr=subprocess.DEVNULL) as watcher:
        try:
            append(vault, *(event("NOTE", f"later {n}", when="2099-01-01 09:00") for n in range(5)))
            eventually((vault.root / "archive/work-2099-01-01.log").exists)
        finally:
            watcher.terminate()


def test_a_rotation_is_skipped_or_refused_where_it_is_not_safe(vault, monkeypatch):
    expected = fill(vault)
    with locked(vault.root / ".rotation.lock"):
        assert "under way" in rotate(vault, keep=2).skipped

    def no_links(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "link", no_links)
    with pytest.raises(Refused, match="hard-linked"):
        rotate(vault, keep=2)
    assert on_disk(vault) == expected and not (vault.root / "archive").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="its writers are bash loops")
def test_eight_writers_through_fifty_rotations(vault):
    one = "printf '\\n### 2031-03-04 09:10 | w%s | NOTE\\nw%s-%s\\n%s\\nend\\n' $0 $0 $n $pad"
    loop = """pad=$(printf 'x%%.0s' $(seq 900)); n=0
        until [ -e ../stop ]; do n=$((n+1)); %s || exit 1; sleep .02; done; echo $n"""
    ways = (
        [f"{one} >event$0; cat event$0 >>work.log"] * 3
        + [f"{one} >event$0; flock work.log tee -a work.log <event$0 >/dev/null"] * 3
        + [f"printf 'w%s-%s\\n%s\\nend' $0 $n $pad | '{BIN}/aimemory' log NOTE --agent w$0 >/dev/null"] * 2
    )
    writers = [
        subprocess.Popen(["bash", "-c", loop % way, str(n)], cwd=vault.root, stdout=subprocess.PIPE)
        for n, way in enumerate(ways)
    ]
    try:
        for _ in range(50):
            eventually(lambda: rotate_alone(vault, force=True, keep=2).moved)
    finally:
        (vault.project / "stop").touch()
        counts = [int(writer.communicate()[0]) for writer in writers]
    rotate_alone(vault)
    written = Counter(
        f"w{w}-{n + 1}\n{'x' * 900}\nend" for w, count in enumerate(counts) for n in range(count)
    )
    assert Counter(on_disk(vault)) == Counter(bodies(vault)) == written


# Dies before its nth change to the file system. On the way, a writer that opened the log early appends.
KILLED = """
import os, sys
from pathlib import Path
from aimemory_vault.cli.main import main
root, left = Path(sys.argv[1]), int(sys.argv[2])
early = open(root / "work.log", "ab", buffering=0)
def guard(name):
    real = getattr(os, name)
    def step(*arguments, **options):
        global left
        if (left := left - 1) < 0:
            os.kill(os.getpid(), 9)
        if name in ("link", "replace", "rename") and left < 20:
            early.write(b"\\n### 2031-03-04 09:10 | bob | NOTE\\nlate %d\\n" % left)
            print("late", left, flush=True)
        return real(*arguments, **options)
    setattr(os, name, step)
for name in ("link", "replace", "rename", "unlink", "write", "fsync"):
    guard(name)
sys.argv[1:] = ["rotate", "--force", "--keep", "3", "--json", "--vault", str(root)]
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_rotation_killed_at_each_step_loses_nothing(tmp_path):
    for step in range(100):
        vault = Vault(tmp_path / str(step) / "AIMemory")
        write(vault, "generated", "")  # in the way of the sync, whose steps are not the rotation's
        expected = fill(vault)
        done = subprocess.run(
            [sys.executable, "-c", KILLED, vault.root, str(step)], capture_output=True, text=True
        )
        expected += [line for line in done.stdout.splitlines() if line.startswith("late")]
        assert sorted(bodies(vault)) == sorted(expected), step
        rotate(vault, force=True, keep=3)
        assert sorted(on_disk(vault)) == sorted(expected), step
        assert not (vault.root / "rescued").exists(), step
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, done.stderr) == (0, "") and step > 15


@pytest.mark.skipif(sys.platform == "win32", reason="Windows replaces no open file")
def test_a_writer_that_opened_the_log_before_the_rotation(vault):
    expected = fill(vault)
    with open(vault.root / "work.log", "ab", buffering=0) as early:
        rotate(vault, keep=3)
        early.write(event("NOTE", "late", when="2031-03-04 09:10").encode())
        assert sorted(bodies(vault)) == sorted([*expected, "late"])
        log_event(vault, "bob", "NOTE", "next")
        assert on_disk(vault) == [*expected, "late", "next"]
        early.write(b"and its second half\n")
    result(vault, "rotate")
    assert (vault.root / "work.log").read_text().endswith("belongs to an event above:\nand its second half\n")


@pytest.mark.parametrize("command", [["rotate", "--keep", "2"], ["log", "NOTE", "x" * 500, "--agent", "ann"]])
def test_a_full_disk_leaves_every_event_once(vault, command):
    resource = pytest.importorskip("resource", reason="needs a limit on the size of files")
    append(vault, *(event("NOTE", f"{n} {'x' * 300}") for n in range(12)))
    expected, before = bodies(vault), (vault.root / "work.log").read_bytes()
    room = 2000 if command[0] == "rotate" else len(before) + 100
    done = subprocess.run(
        [BIN / "aimemory", *command],
        cwd=vault.project,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode == 1 and "free disk space" in done.stderr
    assert (vault.root / "work.log").read_bytes() == before
    rotate(vault, keep=2)
    assert on_disk(vault) == expected


def history_notes(vault):
    sync(vault)
    return {
        k: v
        for k, v in snapshot(vault.root / "generated").items()
        if k.startswith(("events", "tasks", "handoffs"))
    }


KINDS = [
    ("WORK_START", "Task: oven"),
    ("WORK_END", "Status: complete"),
    ("HANDOFF", "→ bob: see handoff_oven.ann.md"),
    ("HANDOFF_CLOSED", "← ann: handoff_oven.ann.md"),
    ("NOTE", "ok"),
]
STAMPS = [
    "2031-03-04 10:40",
    "2031-03-04 10:05",
    "2031-03-05 00:10",
    "2031-03-03",
    "23:50",
    "00:20",
    "03/04/2031",
]


@settings(max_examples=5 if sys.platform == "win32" else 60)  # Wine is slow
@given(
    st.lists(
        st.tuples(st.sampled_from(KINDS), st.sampled_from(["ann", "bob"]), st.sampled_from(STAMPS)),
        max_size=14,
    ),
    st.lists(st.tuples(st.integers(0, 14), st.integers(1, 4)), min_size=1, max_size=3).map(dict),
)
def test_rotating_at_any_point_changes_no_note(steps, rotations):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            rotation, "log_event", lambda *_, **__: None
        )  # its NOTE is a new event, with a note of its own
        plain, rotated = (Vault(Path(folder, name, "AIMemory").resolve()) for name in "ab")
        era = 0
        for vault in (plain, rotated):
            vault.root.mkdir(parents=True)
            append(vault, event("NOTE", "first", when="2031-03-02 09:00"))
        for at, ((kind, body), agent, stamp) in enumerate(steps):
            for vault in (plain, rotated):
                # Twins abound, but not across a rotation: those are one event by definition.
                append(vault, event(kind, f"{body} {era}", agent, stamp))
            if at in rotations:
                era += 1
                rotate_alone(rotated, force=True, keep=rotations[at])
        assert history_notes(rotated) == history_notes(plain)


def test_replaying_a_real_log_with_rotations_changes_no_note(tmp_path, monkeypatch):
    monkeypatch.setattr(rotation, "log_event", lambda *_, **__: None)
    plain, replayed = (real_vault("team", tmp_path / name) for name in "ab")
    data = (plain.root / "work.log").read_bytes()
    cuts = [0, *(e.offset for e in read_log(data, "").events[7::7]), len(data)]
    write(replayed, "work.log", b"")
    moved = 0
    for start, end in zip(cuts, cuts[1:], strict=False):  # noqa: RUF007
        with open(replayed.root / "work.log", "ab") as log:
            log.write(data[start:end])
        moved += rotate_alone(replayed, force=True, keep=5).moved
        bodies(replayed)
    assert moved == 348  # the log's last day has a date-only event, which waits for a later one
    for vault in (plain, replayed):
        append(vault, event())
    assert moved + rotate_alone(replayed, force=True, keep=12).moved > 470
    assert history_notes(replayed) == history_notes(plain)


def test_a_conflicted_log_is_not_rotated(vault):
    append(vault, "<<<<<<< HEAD", event(body="a"), "=======", event(body="b"), ">>>>>>> side\n")
    assert ask(vault, "rotate", "--force", "--keep", "1")["error"]["code"] == "conflict_markers"
    assert run("log", "WORK_START", "x", "--agent", "ann", cwd=vault.project).returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows replaces no open file")
def test_sync_copies_back_a_late_arrival_unless_it_is_a_check(vault):
    expected = fill(vault)
    with open(vault.root / "work.log", "ab") as early:
        rotate(vault, force=True, keep=2)
        early.write(event(body="late").encode())
    sync(vault, check=True)
    assert on_disk(vault) == expected
    sync(vault)
    assert on_disk(vault) == [*expected, "late"]


def test_a_drain_that_overlaps_the_end_of_a_rotation_doubles_nothing(vault, monkeypatch):
    expected, is_writing = fill(vault), threading.Event()
    replace, write_whole = os.replace, system.append_whole
    other = threading.Thread(target=files.drain, args=[find_vault(vault.root)])

    def write_slowly(descriptor, data):
        write_whole(descriptor, data)
        is_writing.set()
        time.sleep(0.1)

    def replace_then_drain(source, target):
        if Path(target).name != "work.log":
            return replace(source, target)
        append(vault, event(body="late"))
        replace(source, target)
        other.start()
        return is_writing.wait(30)

    monkeypatch.setattr(files, "append_whole", write_slowly)
    monkeypatch.setattr(os, "replace", replace_then_drain)
    rotate(vault, force=True, keep=2)
    other.join()
    assert on_disk(vault) == [*expected, "late"]


def test_a_long_log_is_not_parsed_before_it_may_be_due_and_still_rotates_on_time(vault, monkeypatch):
    write(vault, "INDEX.md", "- HOT_RETENTION_EVENTS: 100\n")
    append(vault, *(event(body=f"Loaf {n}.\n" * 200) for n in range(100)))
    reads, ids_in = [], rotation.ids_in
    monkeypatch.setattr(rotation, "ids_in", lambda *given: reads.append(1) or ids_in(*given))
    for _ in range(5):
        append(vault, event("WORK_START", "Task: x"))
        assert not rotate(vault).moved
    assert not reads
    append(vault, *(event(body=f"{n}") for n in range(46)))
    assert rotate(vault).moved == 51
