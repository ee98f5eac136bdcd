"""The real vault-sync process, beside real shells and real git."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from aimemory_vault.base.vault import find_vault
from aimemory_vault.notes.sync import mark_edited
from driver import BIN, add_memory, result, run, stop_watcher, sync, watcher_status
from helpers import append, event, eventually, git, notes, write
from reading import changed, derived, file_states, fresh_build, page


@pytest.fixture
def watch(vault, tmp_path):
    started = []

    def start(*flags):
        with open(tmp_path / "watcher.out", "wb") as output:
            started.append(
                subprocess.Popen([BIN / "vault-sync", vault.root, *flags], stdout=output, stderr=output)
            )
        eventually(
            lambda: watcher_status(vault).pid == started[-1].pid and (vault.root / "INDEX.md").exists()
        )
        return started[-1]

    append(vault, event(body="first"))
    yield start
    for process in started:
        process.kill()
        process.wait()
    assert "Traceback" not in (tmp_path / "watcher.out").read_text()


def shell_append(vault, text, name="work.log"):
    subprocess.run(["sh", "-c", 'cat >> "$0"', vault.root / name], input=text.encode(), check=True)


def shows(vault, text, name="generated/days/2031-03-04.md"):
    def is_there():
        try:
            return text in page(vault, name)
        except FileNotFoundError:
            return False

    return eventually(is_there)


def settles(vault):
    def is_fresh():
        try:
            return derived(vault) == fresh_build(vault)[0]
        except OSError:  # a file went while it was being read
            return False

    return eventually(is_fresh)


def handoff(topic):
    return event("HANDOFF", f"→ bob: see handoff_{topic}.md")


@pytest.mark.parametrize(("flags", "ending"), [([], signal.SIGTERM), (["--poll"], signal.SIGINT)])
def test_appends_reach_the_notes_and_the_index_and_a_signal_ends_it_cleanly(vault, watch, flags, ending):
    process = watch(*flags)
    shell_append(vault, handoff("oven"))
    shows(vault, "handoff_oven.md", "INDEX.md")
    (vault.root / "sessions").mkdir()
    shell_append(vault, event(body="from a new folder"), "sessions/bob.log")
    shows(vault, "from a new folder")
    settles(vault)
    process.send_signal(ending)
    assert process.wait(60) == 0
    assert not watcher_status(vault).running
    assert not changed(sync(vault, check=True))


def test_every_way_of_saving_ends_as_a_fresh_build(vault, watch, tmp_path):
    watch()
    log = vault.root / "work.log"
    write(vault, ".work.tmp", event(body="by rename")).replace(log)
    shows(vault, "by rename")
    log.unlink()
    log.write_text(event(body="made anew"))
    shows(vault, "made anew")
    log.write_text("")
    eventually(lambda: not (vault.root / "generated/days/2031-03-04.md").exists())
    log.write_text(event(body="written back"))
    shows(vault, "written back")
    os.link(log, tmp_path / "elsewhere")  # a write by this name raises no event in the vault
    shell_append(vault, event(body="unannounced"), tmp_path / "elsewhere")
    shows(vault, "unannounced")
    vault.root.rename(tmp_path / "old")
    vault.root.mkdir(exist_ok=True)
    shell_append(vault, handoff("new-folder"))
    shows(vault, "new-folder", "INDEX.md")
    assert settles(vault)


def test_bad_files_busy_writers_and_manual_syncs_do_not_stop_it(vault, watch):
    process = watch()
    write(vault, "handoff_junk.md", bytes(range(256)) * 9)
    loop = f'for n in $(seq 20); do printf "{event(body="$n", agent="$0")}" >> work.log; sleep 0.01; done'
    writers = [subprocess.Popen(["sh", "-c", loop, name], cwd=vault.root) for name in ("ann", "bob")]
    while any(writer.poll() is None for writer in writers):
        assert sync(vault).rescued == 0
    assert settles(vault)
    assert (len(notes(vault, "event")), process.poll()) == (41, None)


def test_reading_and_waiting_cause_no_write(vault, watch):
    watch("--poll")
    settles(vault)
    before = file_states(vault.root)
    assert result(vault, "status")["watcher"]["running"]
    time.sleep(1.2)  # two scans; on a slow machine fewer, which cannot fail the test
    assert file_states(vault.root) == before


def test_git_is_never_blocked_by_a_change_of_the_watchers(vault, watch):
    def do(*arguments):
        return git(vault.project, *arguments).stdout

    def is_left_clean(text):
        eventually(
            lambda: text == vault.read_text("generated/All handoffs.md").partition('summary: "')[2][:9]
        )
        time.sleep(1.3)  # past the moment for which any git command holds the watcher back
        return do("status", "--porcelain") == ""

    # Neither branch's INDEX.md lists its own handoff, so the watcher has a reason to write on both.
    sync(vault)
    do("init")
    do("add", ".")
    do("commit", "-m", "start")
    do("checkout", "-b", "other")
    write(vault, "INDEX.md", page(vault, "INDEX.md").replace("# AIMemory Index", "# Other"))
    append(vault, handoff("oven"))
    do("commit", "-am", "other")
    do("checkout", "main")
    (vault.project / "readme").touch()
    do("add", ".")
    do("commit", "-m", "main")
    append(vault, event(body="started"))
    watch()
    shows(vault, "started")
    do("stash")
    do("checkout", "other")
    assert is_left_clean("1 waiting")
    do("rebase", "main")
    do("checkout", "main")
    do("merge", "other")
    assert is_left_clean("1 waiting")
    shell_append(vault, event(body="work goes on"))
    shows(vault, "handoff_oven.md", "INDEX.md")


def test_an_index_that_git_restores_stays_as_restored(vault, watch):
    write(vault, "INDEX.md", "# Committed before any sync\n")
    git(vault.project, "init")
    git(vault.project, "add", ".")
    git(vault.project, "commit", "-m", "start")
    watch()
    shows(vault, "aimemory:begin", "INDEX.md")
    git(vault.project, "restore", ".")
    time.sleep(1.5)
    assert page(vault, "INDEX.md") == "# Committed before any sync\n"
    shell_append(vault, event(body="work goes on"))
    shows(vault, "aimemory:begin", "INDEX.md")


def test_a_branch_without_the_vault_and_back(vault, watch):
    sync(vault)
    git(vault.project, "init")
    git(vault.project, "commit", "--allow-empty", "-m", "before the vault")
    git(vault.project, "checkout", "-b", "with")
    git(vault.project, "add", ".")
    git(vault.project, "commit", "-m", "the vault")
    shutil.rmtree(vault.root / "generated")
    watch()
    shows(vault, "first")
    git(vault.project, "checkout", "main")
    eventually(lambda: [note.properties.get("branch") for note in notes(vault, "event")] == ["with"])
    time.sleep(1.3)
    assert git(vault.project, "status", "--porcelain").stdout == ""
    git(vault.project, "checkout", "with")
    assert settles(vault)


def test_a_second_watcher_is_refused_until_the_first_is_killed(vault, watch):
    first = watch()
    second = run(vault.root, program="vault-sync")
    assert second.returncode == 1
    assert f"already running for this vault (process {first.pid})" in second.stderr
    first.kill()
    first.wait()
    watch()
    shell_append(vault, event(body="second watcher"))
    shows(vault, "second watcher")


def test_background_status_and_stop(vault):
    append(vault, event(body="first"))
    try:
        pid = result(vault, "--background", program="vault-sync")["pid"]
        assert result(vault, "--status", program="vault-sync") == {"running": True, "pid": pid}
        shows(vault, "created", ".aimemory/local/watcher.log")
        assert result(vault, "--stop", program="vault-sync") == {"stopped": True, "pid": pid}
        assert not watcher_status(vault).running
    finally:
        stop_watcher(vault)


def test_stop_never_signals_a_stranger_with_the_old_process_id(vault):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as stranger:
        write(vault, ".aimemory/local/watcher.lock", f"{stranger.pid}\n")
        assert stop_watcher(vault) is None
        stranger.communicate(b"\n")
    assert stranger.returncode == 0


@pytest.mark.parametrize("by_rename", [False, True])
def test_a_status_edited_in_a_note_is_rescued_and_the_note_restored(vault, watch, tmp_path, by_rename):
    watch()
    shell_append(vault, handoff("oven"))  # its folder is newer than the watch
    shows(vault, "handoff_oven.md", "INDEX.md")
    (note,) = notes(vault, "handoff")
    right = note.path.read_text("utf-8")
    saved = note.path.with_name(".saving") if by_rename else note.path
    saved.write_text(right.replace('status: "open"', "status: closed"), "utf-8")
    saved.replace(note.path)
    eventually(lambda: note.path.read_text("utf-8") == right)
    (kept,) = (vault.root / "rescued").rglob("*.md")
    assert "status: closed" in kept.read_text("utf-8")
    eventually(lambda: "is now in rescued/" in (tmp_path / "watcher.out").read_text())


def test_a_syncs_own_writes_are_no_edits(vault):
    append(vault, event())
    sync(vault)
    paths = [note.path.relative_to(vault.root).as_posix() for note in notes(vault)]
    assert not mark_edited(find_vault(vault.root), paths)
    write(vault, paths[-1], "mine")
    assert mark_edited(find_vault(vault.root), paths)


def committed(vault):
    sync(vault)
    for step in (["init"], ["add", "."], ["commit", "-m", "start"]):
        git(vault.project, *step)


def test_off_the_default_branch_it_keeps_only_the_documents(vault, watch):
    write(vault, "plan.md", "# The plan")
    committed(vault)
    git(vault.project, "switch", "-c", "rye")
    watch()
    write(vault, "handoff_oven.md", "# Oven timer\nFrom: ann\nTo: bob\nThe oven timer is in plan.md")
    add_memory(vault, "ann", "Rye", "Its price is in plan.md")
    shell_append(vault, handoff("oven") + event(body="read plan.md"))
    shows(vault, "1 waiting", "generated/All handoffs.md")
    write(vault, "costs.md", "# Flour costs\nFlour costs are as in plan.md")
    shows(vault, "[[plan.md]] — The plan ← [[costs.md]] <", "INDEX.md")
    difference = git(vault.project, "diff", "-U0", "AIMemory/INDEX.md").stdout.splitlines()
    assert [line[:15] for line in difference if line.startswith("+")][1:] == [
        "+- [[plan.md]] ",
        "+- [[costs.md]]",
    ]


def test_times_from_a_clock_that_was_fast_neither_hold_it_back_nor_let_it_block_git(vault, watch):
    write(vault, "plan.md", "# The plan")
    committed(vault)
    for path in (*vault.project.glob(".git/**/*"), vault.root / "plan.md"):
        os.utime(path, (time.time() + 3600,) * 2)
    watch()
    write(vault, "costs.md", "# Costs")
    shows(vault, "costs.md", "INDEX.md")
    git(vault.project, "restore", "AIMemory/INDEX.md")
    time.sleep(1.5)
    assert "costs.md" not in page(vault, "INDEX.md")


def test_notes_that_are_all_deleted_come_back(vault, watch):
    watch()
    settles(vault)
    (vault.root / "generated").rename(vault.project / "trash")
    shows(vault, "first")
