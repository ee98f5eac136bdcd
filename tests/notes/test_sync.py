import os
import shutil

import pytest

from aimemory_vault.cli import sync as sync_command
from driver import Refused, Vault, ask, printed_warnings, run, sync
from helpers import append, event, notes, snapshot, write
from reading import assert_equals_fresh_build, changed, derived, file_states, page

DAY = "generated/days/2031-03-04.md"


def names(vault):
    return {note.path.name for note in notes(vault, "event")}


def history(count):
    for n in range(count):
        when, agent = f"2031-02-{1 + n * 28 // count:02} 09:10", ("ann", "bob")[n % 2]
        yield event("WORK_START", f"Task: job {n}", agent, when)
        yield event("FILES_MODIFIED", f"- src/{n % 7}.py", agent, when)
        yield event("HANDOFF", f"→ cy: handoff_t{n}.md", agent, when)
        yield event("WORK_END", "complete", agent, when)


@pytest.mark.parametrize("count", [28, 140])
def test_an_append_renders_only_the_notes_that_it_touches(vault, count, monkeypatch):
    append(vault, *history(count))
    sync(vault)
    append(vault, event(when="2031-02-28 10:00"))
    for name in ("_SHOW_FROM_NOTES", "_PLAIN_LINE_SECONDS"):
        monkeypatch.setattr(sync_command, name, 0)
    answer = ask(vault, "sync")
    report, rendered = answer.result, int(answer.stderr.split()[-1])
    # The event, the one before it, its agent, its day and the Overview.
    assert (report.created, report.updated, rendered, report.index) == (1, 4, 5, "current")


def test_a_sync_with_nothing_to_do_loads_no_renderer(vault):
    append(vault, *history(2))
    script = """import atexit, sys
atexit.register(lambda: print(*sys.modules))
from aimemory_vault.cli.main import main
main()"""
    runs = [run("-c", script, "sync", program="python", cwd=vault.project) for _ in range(3)]
    loaded = ["aimemory_vault.notes.day" in done.stdout.split() for done in runs]
    assert loaded == [True, False, False]


def test_a_new_project_root_alone_reaches_the_overview(vault):
    append(vault, event("FILES_MODIFIED", "- /srv/shop/a.py"))
    sync(vault)
    write(vault, "INDEX.md", "- PROJECT_ROOTS: /srv/shop\n")
    sync(vault)
    assert "|a.py]]" in page(vault, "generated/Overview.md")


def test_a_rotation_changes_no_event_note(vault):
    old, new = "".join(history(5)), event()
    write(vault, "work.log", old + new)
    sync(vault)
    before = file_states(vault.root / "generated/events")
    write(vault, "archive/work-2031-02-28.log", old)
    write(vault, "work.log", new)
    sync(vault)
    assert file_states(vault.root / "generated/events") == before


def test_twins_and_inserted_older_events_rename_no_note(vault):
    append(vault, event())
    sync(vault)
    before = names(vault)
    write(vault, "work.log", event(when="2031-03-01 08:00") + event() * 2)
    sync(vault)
    assert before < names(vault)
    assert len(names(vault)) == 3


def test_deleted_notes_return_and_notes_without_a_source_go(vault):
    append(vault, *history(2))
    sync(vault)
    before = derived(vault)
    shutil.rmtree(vault.root / "generated/tasks")
    assert (sync(vault).created, derived(vault)) == (2, before)
    write(vault, "work.log", "")
    sync(vault)
    assert {note["kind"] for note in notes(vault)} <= {"overview", "index"}


def test_orphans_go_even_when_the_cache_is_lost(vault, home):
    append(vault, *history(2))
    sync(vault)
    shutil.rmtree(home / ".cache")
    write(vault, "work.log", event())
    assert sync(vault).rescued == 0
    assert_equals_fresh_build(vault)


def test_a_check_writes_nothing(vault):
    append(vault, event())
    assert changed(sync(vault, check=True))
    assert os.listdir(vault.root) == ["work.log"]
    sync(vault)
    assert not changed(sync(vault, check=True))
    write(vault, "work.log", event(body="other"))
    write(vault, DAY, "mine")
    before = snapshot(vault.root)
    foretold = sync(vault, check=True)
    assert snapshot(vault.root) == before
    assert foretold == sync(vault)


@pytest.mark.parametrize("source_stays", [True, False])
def test_an_edited_note_is_rescued_without_our_kind_and_tags(vault, source_stays):
    append(vault, event())
    sync(vault)
    write(vault, DAY, page(vault, DAY).replace("# 2031", "My thought\n# 2031"))
    write(vault, "work.log", event() if source_stays else "")
    with printed_warnings() as warnings:
        assert sync(vault).rescued == 1
    rescued = page(vault, "rescued/2031-03-04 (rescued).md")
    assert "My thought" in rescued
    assert "kind:" not in rescued
    assert "aimemory/day" not in rescued
    assert [(warning.code, warning.file) for warning in warnings] == [("rescued", DAY)]
    assert_equals_fresh_build(vault)


def test_foreign_files_are_rescued_and_never_over_each_other(vault):
    append(vault, event())
    write(vault, "generated/days/2031-03-05.md", "tomorrow")
    for text in ("first", "second", "---"):
        write(vault, DAY, text)
        sync(vault)
    assert sorted(snapshot(vault.root / "rescued").values()) == [b"first", b"second", b"tomorrow"]
    assert page(vault, "rescued/2031-03-05 (rescued).md") == "tomorrow"
    assert_equals_fresh_build(vault)


@pytest.mark.parametrize(
    "change",
    [lambda _: "", lambda text: text.replace("\n", "\r\n")],
)
def test_an_empty_file_and_other_line_ends_need_no_rescue(vault, change):
    append(vault, event())
    sync(vault)
    before = page(vault, DAY)
    write(vault, DAY, change(before))
    assert (sync(vault).rescued, page(vault, DAY)) == (0, before)


def test_a_persons_copy_of_a_note_is_not_lost(vault):
    append(vault, event())
    sync(vault)
    write(vault, "generated/days/Mine.md", page(vault, DAY) + "my words")
    sync(vault)
    assert any(b"my words" in data for data in snapshot(vault.root).values())


@pytest.mark.parametrize("link", ["generated", "generated/days", DAY, "INDEX.md", "rescued", ".aimemory"])
def test_nothing_is_written_through_a_symlink(vault, tmp_path, link):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "2031-03-04.md").write_text("theirs")
    append(vault, event())
    if link == "rescued":
        write(vault, DAY, "mine")
    (vault.root / link).parent.mkdir(parents=True, exist_ok=True)
    (vault.root / link).symlink_to(outside / "2031-03-04.md" if link.endswith(".md") else outside)
    with printed_warnings() as warnings:
        try:
            sync(vault)
        except Refused as failure:
            warnings.append(failure)
    assert warnings
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("2031-03-04.md", "theirs")]


def test_the_bytes_depend_on_neither_folder_nor_time_zone(vault, tmp_path):
    append(vault, *history(3))
    other = Vault(shutil.copytree(vault.root, tmp_path / "notes 烤"))
    sync(vault)
    done = run("sync", "--vault", other.root, env={"TZ": "Asia/Seoul", "LC_ALL": "C", "PYTHONHASHSEED": "7"})
    assert (done.returncode, derived(other)) == (0, derived(vault))


def test_a_command_that_writes_brings_back_a_deleted_folder_of_notes(vault):
    append(vault, *history(2))
    sync(vault)
    shutil.rmtree(vault.root / "generated")
    ask(vault, "handoff", "send", "Is the oven hot?", "--to", "bob", "--agent", "ann")
    assert_equals_fresh_build(vault)
