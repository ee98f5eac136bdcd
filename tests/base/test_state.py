"""The list of state files is complete, and a sandbox's spare folder stays in the vault."""

import os
from fnmatch import fnmatchcase

from aimemory_vault.base import state
from aimemory_vault.sessions.delivered import Delivered
from driver import Vault, cache_folder, result
from helpers import git
from sessions.window import Window


def unlisted(names):
    listed = [value for constant, value in vars(state).items() if constant.isupper() and value]
    return [name for name in names if not any(fnmatchcase(name, each) for each in listed)]


def test_a_day_of_use_leaves_no_file_that_the_list_lacks(vault):
    git(vault.project, "init", "-q")
    result(vault, "init")
    result(vault, "connect", "claude")
    result(vault, "capture", "log")
    git(vault.project, "add", "-A")
    git(vault.project, "commit", "-qm", "Open the shop")
    git(vault.project, "worktree", "add", "-q", "../side")
    side = Vault(vault.project.parent / "side/AIMemory")
    kept, forgotten = Window(vault), Window(side, "two")
    for window in (kept, forgotten):
        window.start()
        window.prompt("Price the rye")
        window.write("rye.txt")
        window.answer()
    forgotten.close()
    result(side, "start", "--task", "Bake", "--agent", "ann")
    question = ("--to", "bob", "--type", "QUESTION", "--title", "Rye", "How much?")
    result(side, "handoff", "send", "--agent", "ann", *question)
    result(vault, "handoff", "reply", "rye", "Four.", "--agent", "bob")
    result(vault, "memory", "add", "Rye", "It costs four.", "--agent", "bob")
    result(vault, "sessions", "forget", forgotten.key)
    result(vault, "rotate", "--force", "--keep", 1)
    result(vault, "sync")

    for folder in (vault.store, state.settings_folder(), cache_folder()):
        assert unlisted(os.listdir(folder)) == []
    for root in (vault.root, side.root):
        assert unlisted(os.listdir(root / state.LOCAL)) == []
        beside = {f".aimemory/{name}" for name in os.listdir(root / ".aimemory")}
        assert beside == {state.MANIFEST, state.CONNECTED, state.LOCAL}


def test_the_spare_folder_is_written_where_the_store_cannot_be(vault, tmp_path):
    (store := tmp_path / "store").write_text("no folder")
    record = Delivered.to_anybody(str(store), str(vault.root)).to_session("reader")
    assert [record.add("rye") for _ in range(2)] == [True, False]
    assert (vault.root / state.LOCAL / state.TOLD / "reader").is_dir()


def test_a_spare_folder_that_is_a_link_is_not_cleaned_out(vault, tmp_path):
    (old := tmp_path / "mine/old").mkdir(parents=True)
    os.utime(old, (0, 0))
    (vault.root / state.LOCAL).mkdir(parents=True)
    (vault.root / state.LOCAL / state.TOLD).symlink_to(old.parent)
    Delivered.to_anybody(str(tmp_path / "store"), str(vault.root)).forget_old_sessions()
    assert old.is_dir()
