import pytest

from driver import (
    Refused,
    Vault,
    cache_folder,
    capture,
    connect,
    hook,
    init,
    result,
    run_here,
    start_watcher,
    stop_watcher,
    sync,
    watcher_status,
)
from helpers import git, snapshot
from repositories import commit, note, remove, repository, worktree


@pytest.fixture
def vault(tmp_path, monkeypatch):
    vault = repository(tmp_path, monkeypatch)
    init(vault.project)
    (vault.project / "CLAUDE.md").write_text("Be brief.\n")
    connect(vault, ["claude", "codex"])
    commit(vault)
    return vault


def outside(vault):
    return sorted(path.name for path in vault.project.iterdir() if path.name not in (".git", "AIMemory"))


def test_it_first_says_what_exists_nowhere_else_and_needs_a_yes(vault):
    capture(vault, "private")
    hook(
        "claude",
        "UserPromptSubmit",
        {"session_id": "s", "cwd": str(vault.project), "prompt": "Price the rye"},
    )
    side = worktree(vault, "side")
    note(side, "An abandoned idea")
    remove(vault, side)
    git(vault.project, "branch", "-q", "-D", "side")
    note(vault, "In a file")
    before = snapshot(vault.project)
    with pytest.raises(Refused, match="--yes"):
        result(vault, "uninstall")
    said = run_here("uninstall", stdin="n\n", is_terminal=True, cwd=vault.project).stderr
    lost = said.partition("To be removed")[0]
    assert "Price the rye" in lost and "An abandoned idea" in lost and "In a file" not in lost
    assert not result(vault, "uninstall", "--dry-run").removed
    assert vault.store.is_dir() and all(
        data == before[name] for name, data in snapshot(vault.project).items() if not name.startswith(".git/")
    )


def test_nothing_is_left_outside_the_vault(vault, tmp_path):
    side, other = worktree(vault, "side"), Vault(init(tmp_path / "other").vault)
    connect(side, ["claude"])
    sync(side)
    note(vault, "It stays")
    of_the_other = sorted(result(other, "uninstall", "--dry-run").removals, key=str)
    start_watcher(vault)
    try:
        assert result(vault, "uninstall", "--yes").removed
        assert not vault.store.exists() and not watcher_status(vault).running
    finally:
        stop_watcher(vault)
    assert outside(vault) == outside(side) == ["CLAUDE.md"]
    assert (vault.project / "CLAUDE.md").read_text() == "Be brief.\n"
    assert "aimemory" not in (vault.project / ".git/config").read_text()
    assert "It stays" in vault.read_text("work.log")
    assert result(vault, "uninstall").removals == [] and not vault.store.exists()
    assert sorted(result(other, "uninstall", "--yes").removals, key=str) == of_the_other
    assert not list(cache_folder().iterdir())


def test_another_vault_of_the_repository_keeps_its_store_and_the_driver(vault):
    inner = Vault(init(vault.project / "till").vault)
    capture(inner, "private")
    commit(vault)
    result(vault, "uninstall", "--yes")
    assert capture(inner).mode == "private"
    assert "merge-driver" in (vault.project / ".git/config").read_text()


def test_a_local_vault_becomes_a_plain_folder(tmp_path):
    git(tmp_path, "init", "-q")
    exclude = (tmp_path / ".git/info/exclude").read_bytes()
    vault = Vault(init(tmp_path, local=True).vault)
    connect(None, ["claude"], user=True, yes=True)
    assert "connect --user --remove" in run_here("uninstall", "--yes", cwd=tmp_path).stdout
    assert (tmp_path / ".git/info/exclude").read_bytes() == exclude
    assert not vault.store.exists() and not (vault.root / ".git").exists() and vault.read_text("work.log")
    assert git(tmp_path, "status", "--porcelain").stdout == ""


def test_the_sessions_leave_the_notes_too_and_edited_files_are_told_from_removed_ones(vault):
    capture(vault, "private")
    hook("claude", "UserPromptSubmit", {"session_id": "s", "cwd": str(vault.project), "prompt": "Price rye"})
    sync(vault)
    removals = [item.what for item in result(vault, "uninstall", "--yes").removals]
    assert f"our lines in {vault.project / 'CLAUDE.md'}" in removals
    assert not any(b"Price rye" in data for data in snapshot(vault.project).values())
    assert not vault.store.exists() and not list(cache_folder().glob("*.sqlite"))


def test_a_vault_that_was_local_can_be_shared_afterwards(tmp_path):
    git(tmp_path, "init", "-q")
    vault = Vault(init(tmp_path, local=True).vault)
    result(vault, "uninstall", "--yes")
    assert git(tmp_path, "status", "--porcelain").stdout == ""
    init(tmp_path, shared=True)
    assert git(tmp_path, "status", "--porcelain").stdout == "?? AIMemory/\n"
