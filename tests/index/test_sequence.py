"""Which files are logs, and the one history that they make."""

import shutil
import sys

import pytest

from driver import list_decisions, rotate, run, sync
from helpers import append, event, git, snapshot, write
from reading import assert_equals_fresh_build, bodies, events, page, problems, statuses


def at(time, body=None):
    return event(body=body or time, when=f"2031-03-04 {time}")


def test_archives_then_the_log_are_one_sequence_whatever_the_clock_says(vault):
    append(vault, at("10:40"), at("10:05"))
    append(vault, at("12:00"), name="archive/work-2031-03-02.log")
    append(vault, at("11:00"), name="archive/work-2031-03-03.log")
    assert bodies(vault) == ["12:00", "11:00", "10:40", "10:05"]


def test_session_logs_merge_by_time_and_keep_their_own_order(vault):
    append(vault, at("09:00"), at("11:00"))
    append(vault, at("10:00"), at("08:00"), at("12:00"), name="sessions/claude-desktop-2.log")
    assert bodies(vault) == ["09:00", "10:00", "08:00", "11:00", "12:00"]
    assert problems(vault) == []


def test_an_event_counts_as_often_as_the_file_that_has_it_most(vault):
    append(vault, at("09:00") * 2)
    append(vault, at("09:00") * 3, name="work 2.log")
    assert len(events(vault)) == 3


def test_other_files_are_not_logs(vault):
    for name in (
        "build.log",
        "archive/old.log",
        "tmp/work.log",
        "notes.md",
        "work.log.bak",
        "generated/work.log",
    ):
        write(vault, name, event())
    write(vault, "picture.png", bytes(range(256)))
    assert (events(vault), {code for code, *_ in problems(vault)}) == ([], {"unread_log"})


@pytest.mark.parametrize(
    "name",
    [
        "work (conflict 2031-03-04).log",
        "work.log (conflict 2031-03-04).log",
        "work.sync-conflict-20310304-101010-ABCDEFG.log",
        "work (Ann's conflicted copy).log",
        "work 2.log",
        "work-DESKTOP-4K2J9QX.log",
        "archive/work-2031-03-04 2.log",
        "sessions/ann (conflict 1).log",
    ],
)
def test_a_conflict_copy_adds_only_its_new_events_and_is_reported(vault, name):
    append(vault, at("09:00"), at("11:00"))
    append(vault, at("09:00"), at("10:00"), name=name)
    assert bodies(vault) == ["09:00", "10:00", "11:00"]
    assert problems(vault) == [("conflict_copy", name, None)]


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_branches_that_append_and_rotate_merge_with_markers_left_in(vault, style):
    def commit(name, *logged):
        write(vault, name, "".join(at(time, f"{time}\nStatus: complete") for time in logged))
        git(vault.project, "add", ".")
        git(vault.project, "commit", "-m", name)

    git(vault.project, "init")
    commit("work.log", "09:01", "09:02", "09:03")
    git(vault.project, "checkout", "-b", "other")
    commit("archive/work-2031-03-04.log", "09:01", "09:02")
    commit("work.log", "09:03", "09:05")
    git(vault.project, "checkout", "main")
    commit("work.log", "09:01", "09:02", "09:03", "09:04")
    assert git(vault.project, "-c", f"merge.conflictStyle={style}", "merge", "other", check=False).returncode
    assert bodies(vault) == [f"09:0{n}\nStatus: complete" for n in range(1, 6)]
    first_marker = vault.read_text("work.log").split("\n").index("<<<<<<< HEAD") + 1
    assert problems(vault) == [("conflict_markers", "work.log", first_marker)]


def test_a_log_read_after_every_byte_ends_as_if_read_at_once(vault):
    data = (
        at("09:00") + "### 09:10 | ann | NOTE\n烤\n[2031-03-04 09:11] NOTE bob: hi\n" + at("09:00")
    ).encode()
    for size in range(len(data) + 1):
        write(vault, "work.log", data[:size])
        found = bodies(vault)
    assert (found, problems(vault)) == (["09:00", "烤", "hi", "09:00"], [])


def test_symlinks_and_loops_are_reported_and_not_followed(vault, tmp_path):
    (tmp_path / "theirs.log").write_text(event())
    (vault.root / "work.log").symlink_to(tmp_path / "theirs.log")
    (vault.root / "loop").symlink_to(vault.root)
    (vault.root / "self.md").symlink_to("self.md")
    assert events(vault) == []
    assert problems(vault) == [("symlink", name, None) for name in ("loop", "self.md", "work.log")]


@pytest.mark.parametrize(
    ("tokyo", "berlin"),
    [("09:00 +09:00", "06:00 +01:00"), ("09:00+0900", "05:00Z"), ("09:00 JST", "06:00 UTC+1")],
)
def test_logs_merge_by_the_instant_where_offsets_are_written(vault, tokyo, berlin):
    append(vault, at(berlin, "Decision: second"), name="sessions/a.log")
    append(vault, at(tokyo, "Decision: first"), name="sessions/b.log")
    assert bodies(vault) == ["Decision: first", "Decision: second"]
    assert [decision.text for decision in list_decisions(vault).decisions] == ["second", "first"]


def test_an_event_with_no_offset_is_in_the_zone_of_those_that_have_one(vault):
    append(vault, at("09:00"), at("09:20"))
    append(vault, at("09:05-10:30"), at("09:30"), name="sessions/a.log")
    sync(vault)
    append(vault, at("09:10 +09:00"), name="sessions/b.log")
    assert bodies(vault) == ["09:00", "09:05-10:30", "09:10 +09:00", "09:20", "09:30"]
    sync(vault)
    assert_equals_fresh_build(vault)


@pytest.mark.skipif(sys.platform == "win32", reason="TZ is for POSIX")
def test_commands_write_their_offset_so_a_reply_from_another_zone_comes_after(vault):
    write(vault, "sessions/.gitignore", "!*.log\n")
    for zone, *words in (
        ("EAST-12", "handoff", "send", "Port?", "--to", "bob", "--agent", "ann"),
        ("WEST+11:30", "handoff", "reply", "port", "8000", "--agent", "bob"),
    ):
        assert run(*words, env={"TZ": zone}, cwd=vault.project).returncode == 0
    logs = "".join(log.read_text("utf-8") for log in vault.root.glob("sessions/*.log"))
    assert " +12:00 | ann | " in logs and " -11:30 | bob | " in logs
    assert [logged.agent for logged in events(vault)] == ["ann", "ann", "bob"]
    assert statuses(vault)["port"] == "answered"


@pytest.fixture
def archive(vault):
    append(vault, *(at(f"09:0{n}") for n in range(5)))
    rotate(vault, keep=1)
    sync(vault)
    return vault.root / "archive/work-2031-03-04.log"


def test_a_missing_archive_is_reported_and_no_note_goes_until_it_is_given_up(vault, archive):
    before = snapshot(vault.root / "generated"), page(vault, "INDEX.md")
    archive.unlink()
    assert problems(vault) == [("not_downloaded", "archive/work-2031-03-04.log", None)]
    sync(vault)
    assert (snapshot(vault.root / "generated"), page(vault, "INDEX.md")) == before
    archive.touch()
    assert (sync(vault).events, problems(vault)) == (2, [])
    assert_equals_fresh_build(vault)


def test_an_archive_that_was_never_here_is_reported_and_holds_up_no_note(vault, archive):
    archive.unlink()
    shutil.rmtree(vault.root / "generated")
    sync(vault)
    append(vault, at("10:00"))
    assert sync(vault).created == 1
    assert problems(vault) == [("missing_archive", "archive/work-2031-03-04.log", None)]


def test_an_archive_whose_events_are_in_another_log_is_not_missing(vault, archive):
    write(vault, "sessions/old.log", archive.read_bytes())
    archive.unlink()
    assert problems(vault) == []
