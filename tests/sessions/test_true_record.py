"""What a turn's task says: whose files, which checkout, which title and agent, and how it ended."""

import os
import shutil
import time

import pytest

from driver import Vault, capture, end, init, list_events, list_sessions, result, start, sync, why
from helpers import git, notes
from repositories import commit, worktree
from sessions.window import Window


@pytest.fixture(autouse=True)
def log_mode(shop):
    capture(shop, "log")
    sync(shop)
    commit(shop)


def tasks(vault):
    sync(vault)
    return sorted((note["summary"], note["status"]) for note in notes(vault, "task"))


def is_clean(vault):
    return git(vault.project, "status", "--porcelain").stdout == ""


def saves(path, text="mine\n"):
    """A person does, between two of the agent's tools."""
    time.sleep(0.02)
    path.write_text(text)
    time.sleep(0.02)


# The outcome


def test_a_clean_checkout_shows_the_real_end_at_once_and_a_later_commit_takes_it(shop, window):
    git(shop.project, "switch", "-qc", "rye")
    window.prompt("Add rye")
    window.write("rye.txt")
    window.run("git add rye.txt && git commit -m Rye")
    window.close()
    assert is_clean(shop) and tasks(shop) == [("Add rye", "partial")]
    later = Window(shop, "two")
    for branch, is_there in (("-c spelt main", False), ("-c oats rye", True)):
        git(shop.project, "checkout", "-q", "--", ".")
        git(shop.project, "switch", "-q", *branch.split())
        later.prompt("Add more")
        later.write("more.txt")
        later.run("git add more.txt && git commit -m More")
        later.answer()
        assert ("Status: partial" in shop.session_logs()) == is_there
    assert sum("partial" in event.body for event in list_events(shop, type="WORK_END").events) == 1


# Whose file it is


@pytest.mark.parametrize("ends_itself", [False, True])
def test_only_what_changed_while_a_command_ran_is_the_agents(shop, window, ends_itself):
    saves(shop.project / "README.md")
    window.prompt("Tidy up")
    window.run("git stash && git stash pop && cp -p README.md copy.md")
    saves(shop.project / "mine.txt")
    window.run("ls")
    if ends_itself:
        result(shop, "end", "Tidied.", env=window.environ)
    window.answer()
    assert (window.story.turns[0].files, window.story.turns[0].uncertain) == ({"copy.md": "created"}, set())
    assert "copy.md" in shop.session_logs() and not {"mine.txt", "README.md"} & set(
        shop.session_logs().split()
    )


def test_a_persons_commit_between_commands_is_not_the_agents(shop, window, monkeypatch):
    window.prompt("Look round")
    window.run("ls")
    saves(shop.project / "mine.txt")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"@{int(time.time()) + 5} +0000")
    commit(shop)
    window.answer()
    assert (window.story.files, window.story.commits) == ([], [])


def test_a_deletion_counts_though_its_folder_changes_later(shop, window):
    window.prompt("Tidy up")
    window.run("rm README.md")
    saves(shop.project / "mine.txt")
    window.answer()
    assert (window.story.turns[0].files, window.story.turns[0].uncertain) == ({"README.md": "deleted"}, set())


def test_a_command_that_never_ended_makes_its_files_uncertain(shop, window):
    window.prompt("Build")
    window.send("PreToolUse", tool_name="Bash", tool_input={"command": "make"})
    saves(shop.project / "built.txt")
    window.close()
    assert window.story.turns[0].uncertain == {"built.txt"}


@pytest.mark.parametrize("failing", ["rev-list", "status", "diff-index"])
@pytest.mark.parametrize("when", ["prompt", "answer"])
def test_if_git_fails_nothing_is_claimed(shop, window, tmp_path, monkeypatch, failing, when):
    broken = tmp_path / "bin/git"
    broken.parent.mkdir()
    broken.write_text(
        f'#!/bin/sh\ncase "$*" in *{failing}*) exit 128;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    broken.chmod(0o755)
    saves(shop.project / "mine.txt")
    for step in ("prompt", "answer"):
        with monkeypatch.context() as patch:
            if step == when:
                patch.setenv("PATH", f"{broken.parent}{os.pathsep}{os.environ['PATH']}")
            getattr(window, step)("Words")
        if step == "prompt":
            window.write("rye.txt")
            window.run("touch mine.txt .gitignore")
    assert window.story.files == ["rye.txt"]


# Where the session is


@pytest.mark.parametrize("has_a_vault", [False, True])
def test_a_session_stays_with_its_repository(shop, window, tmp_path, monkeypatch, has_a_vault):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop.project))
    (tmp_path / "scratch").mkdir()
    if has_a_vault:
        init(tmp_path / "scratch")
    window.prompt("Add rye")
    window.write("rye.txt")
    window.cwd = tmp_path / "scratch"
    window.run("echo 5 > ../shop/spelt.txt")
    window.answer()
    assert tasks(shop) == [("Add rye", "complete")] and window.story.files == ["rye.txt", "spelt.txt"]


@pytest.mark.parametrize("way", ["by path", "by moving", "by shell", "inside"])
def test_work_in_another_worktree_is_logged_there(shop, window, way):
    folder = "trees/rye" if way == "inside" else "../rye"
    (shop.project / ".git/info/exclude").write_text("trees/\n")
    window.prompt("Add rye")
    window.write("README.md", "Rye is coming.\n")
    window.run(f"git worktree add -q {folder}")
    side = Vault((shop.project / folder).resolve() / "AIMemory")
    if way == "by moving":
        window.cwd, folder = side.project, "."
    if way == "by shell":
        window.run(f"echo 4 > {folder}/rye.txt")
    else:
        window.write(f"{folder}/rye.txt")
    window.run(f"cd {folder} && git add rye.txt && git commit -m Rye")
    window.answer()
    assert is_clean(side) and "FILES_CREATED\n- rye.txt" in side.session_logs()
    assert "README.md" not in side.session_logs() and "rye.txt" not in shop.session_logs()
    assert "README.md" in shop.session_logs()
    for subject in ("rye.txt", "HEAD"):
        assert {reason.title for reason in why(side, subject).reasons} == {"Add rye"}


def test_a_look_into_another_windows_worktree_claims_nothing(shop, window):
    side = worktree(shop, "rye")
    Window(side, "two").prompt("Add rye")
    window.prompt("How is it going?")
    window.shell("git -C ../rye status", lambda: saves(side.project / "rye.txt"))
    window.answer()
    assert window.story.files == []


# Titles and names


@pytest.mark.parametrize("ends_itself", [False, True])
def test_go_on_continues_the_task_before_it(shop, window, ends_itself):
    window.prompt("Add rye")
    window.write("rye.txt")
    window.prompt("go on")
    assert tasks(shop) == [("Add rye", "partial")]
    window.write("spelt.txt")
    if ends_itself:
        result(shop, "end", "Added.", env=window.environ)
    window.answer()
    assert tasks(shop) == [("Add rye", "complete")] and len(notes(shop, "task")[0]["files"]) == 2


@pytest.mark.parametrize(("mode", "title"), [("log", "How would we add rye?"), ("private", "Done.")])
def test_a_yes_takes_the_title_of_what_was_asked_unless_that_was_private(shop, window, mode, title):
    capture(shop, mode)
    window.prompt("How would we add rye?")
    window.answer("Like so.")
    capture(shop, "log")
    window.prompt("Yes, do it")
    window.write("rye.txt")
    window.answer()
    assert tasks(shop) == [(title, "complete")]


def test_a_new_session_that_is_told_to_continue_takes_up_the_unfinished_task(shop, window):
    window.prompt("Add rye")
    window.write("rye.txt")
    window.close()
    later = Window(shop, "two")
    later.prompt("Continue")
    later.write("spelt.txt")
    later.answer()
    assert tasks(shop) == [("Add rye", "complete"), ("Add rye", "partial")]


def test_a_model_that_is_named_in_several_ways_is_one_agent(shop, window):
    names = ["claude-opus-5-1", "claude-opus-5.1-20310304", "us.anthropic.claude-opus-5-1-v1:0", "opus[1m]"]
    for window.model in names:
        window.prompt("Add rye")
        window.write("rye.txt", window.model)
        window.answer()
    result(shop, "log", "NOTE", "Rye it is.", "--agent", "claude-opus-5", env=window.environ)
    result(shop, "start", "--agent", "opus", "--task", "Spelt", env=window.environ)
    assert {event.agent for event in list_events(shop).events} == {"claude-opus-5-1"}
    window.model = "claude-opus-5-1-mini"
    window.prompt("Be quick")
    assert list_sessions(shop).sessions[0].agent == window.model


# Another's task


@pytest.mark.parametrize("command", [["end"], ["log", "WORK_END"]])
def test_a_session_ends_anothers_task_only_by_its_id(shop, command):
    task = start(shop, "ann", task="Migrate", session="left").task
    words = [*command, "Fixed a typo.", "--status", "complete", "--agent", "ann"]
    result(shop, *words, env={"AIMEMORY_SESSION": "right"})
    assert tasks(shop) == [("Fixed a typo.", "complete"), ("Migrate", "open")]
    assert end(shop, "ann", "complete", "Migrated.", task_id=task, session="right").task == "Migrate"


def test_in_private_capture_an_end_claims_only_what_the_session_changed(shop, window):
    capture(shop, "private")
    window.prompt("Add rye")
    result(shop, "start", "--task", "Add rye", env=window.environ)
    window.write("rye.txt")
    window.answer()
    saves(shop.project / "mine.txt")
    window.prompt("And spelt")
    window.run("echo 4 > spelt.txt")
    ended = result(shop, "end", "Added.", "--status", "complete", env=window.environ)
    assert set(ended.files) == {"rye.txt", "spelt.txt"}


def test_going_on_takes_up_the_last_request_though_that_had_changed_nothing(shop, window):
    window.prompt("Move the cart")
    window.write("cart.txt")
    window.fail()
    window.prompt("Round the tax")
    window.fail()
    window.close()
    time.sleep(1)  # a session's log has whole seconds
    later = Window(shop, "two")
    later.prompt("Claude ran out of quota, so please continue")
    later.write("tax.txt")
    later.answer()
    assert tasks(shop) == [("Move the cart", "partial"), ("Round the tax", "complete")]


def test_a_checkpoint_does_not_tell_other_clones_that_the_work_is_done(shop, window):
    window.prompt("Move the cart")
    window.write("cart.txt")
    window.run("git add cart.txt && git commit -m 'WIP: half the cart'")
    assert "Status: partial. About to commit" in git(shop.project, "show").stdout
