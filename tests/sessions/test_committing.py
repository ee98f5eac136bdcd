"""What hooks add to an agent's commit, and what they take back."""

import pytest

from driver import (
    Vault,
    add_memory,
    capture,
    list_decisions,
    list_events,
    log_event,
    result,
    send_handoff,
    show_status,
    sync,
    why,
)
from helpers import append, git, notes, write
from repositories import commit
from sessions.window import Window


@pytest.fixture(autouse=True)
def at_work(shop, window):
    capture(shop, "log")
    sync(shop)
    commit(shop)
    window.prompt("Add rye")
    window.write("README.md", "Rye.\n")


def status(shop):
    return git(shop.project, "status", "--porcelain", "-uall").stdout.splitlines()


def committed(shop):
    return git(shop.project, "show", "--name-only", "--format=").stdout.split()


def tasks(vault):
    sync(vault)
    return [(note["summary"], note["status"]) for note in notes(vault, "task")]


def refuse_commits(shop):
    hook = shop.project / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    return hook


@pytest.mark.parametrize(
    "command",
    [
        "git add README.md && git commit -m 'Add rye; and more'",
        "git commit -qam Rye 2>&1 | tail -1",
        "git add -u\n# it's ready\ngit commit --no-verify --message=Rye >/dev/null",
        'git add . && git commit -m "$(cat <<\'EOF\'\nAdd "rye" (it\'s new)\n\nMore\nEOF\n)" && git status',
        "git add README.md; git commit -F - <<'EOF'\nAdd rye\nEOF",
        "cd AIMemory && true && git -C .. add '*.md' && LANG=C git -c a.b=c commit -s -m Rye",
        "git checkout -b rye && git commit -a -m Rye",
    ],
)
def test_a_plain_commit_takes_the_task_and_leaves_nothing(shop, window, tmp_path, command):
    assert window.run(command).returncode == 0
    window.answer()
    window.close()
    assert status(shop) == []
    git(tmp_path, "clone", "-q", shop.project, "clone")
    assert tasks(Vault(tmp_path.resolve() / "clone/AIMemory")) == [("Add rye", "complete")]


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m Rye README.md",
        "git commit -m Rye -- README.md",
        "git stash && git stash pop && git commit -am Rye",
        "sh -c 'git commit -am Rye'",
    ],
)
def test_any_other_commit_is_left_alone_and_the_next_takes_its_task(shop, window, command):
    window.run(command)
    window.answer()
    assert (status(shop), committed(shop)) == ([], ["README.md"])
    window.prompt("Add spelt")
    window.write("spelt.txt")
    window.run("git add spelt.txt && git commit -m Spelt")
    assert status(shop) == [] and len(tasks(shop)) == 2


@pytest.mark.parametrize("command", ["git commit -m Rye", "git add .gitignore && git commit -m Rye"])
def test_no_commit_holds_only_the_log(shop, window, command):
    log_event(shop, "ann", "NOTE", "Untracked.")
    assert window.run(command).returncode == 1


def test_what_commands_wrote_goes_too_and_the_users_drafts_do_not(shop, window):
    git(shop.project, "switch", "-qc", "rye")
    sent = send_handoff(shop, "ann", "Good?", to="bob", type="QUESTION", topic="rye")
    spilled = log_event(shop, "ann", "NOTE", "See diary.md. " * 400).document
    add_memory(shop, "ann", "Rye", "It is sour.")
    for name in ("diary.md", "handoff_draft.user.md"):
        write(shop, name, "Mine.\n")
    window.run("git commit -am Rye")
    assert status(shop) == ["?? AIMemory/diary.md", "?? AIMemory/handoff_draft.user.md"]
    assert {f"AIMemory/{spilled}", f"AIMemory/{sent.file}"} < set(committed(shop))


@pytest.mark.parametrize("how", ["fails", "is denied", "is killed"])
def test_nothing_stays_staged_or_complete_if_the_commit(shop, window, how):
    if how == "fails":
        refuse_commits(shop)
        window.run("git commit -am Rye")
        assert tasks(shop) == [("Add rye", "open")]
    else:
        window.send("PreToolUse", tool_name="Bash", tool_input={"command": "git commit -am Rye"})
        assert any(line.startswith("A") for line in status(shop))
    if how == "is killed":
        window.seem_killed()
    window.start() if how == "is killed" else window.close()
    assert {line[:2] for line in status(shop)} == {" M", "??"}
    assert tasks(shop) == [("Add rye", "partial")]
    assert "Committed" not in shop.session_logs()


def test_a_turn_whose_commit_was_refused_is_not_complete(shop, window):
    refuse_commits(shop)
    window.run("git commit -am Rye")
    window.answer("The linter rejects it.")
    assert [(work.status, work.reason) for work in show_status(shop).stuck] == [
        ("partial", "The linter rejects it.")
    ]


def test_a_second_attempt_takes_the_task(shop, window):
    hook = refuse_commits(shop)
    window.run("git commit -am Rye")
    hook.unlink()
    window.run("git commit -am Rye")
    window.answer()
    assert status(shop) == [] and tasks(shop) == [("Add rye", "complete")]


def test_the_turns_end_replaces_the_provisional_one(shop, window):
    window.run("git commit -am Rye")
    assert tasks(shop) == [("Add rye", "complete")]
    window.write("spelt.txt")
    window.close()
    assert tasks(shop) == [("Add rye", "partial")] and "spelt.txt" in notes(shop, "task")[0].body
    assert not [item for day in show_status(shop).desk.done for item in day.items]
    assert len(list_events(shop, type="WORK_END").events) == 2


def test_a_brief_tells_only_the_real_end(shop, window):
    window.run("git commit -am Rye")
    window.answer("Rye is in.")
    brief = Window(shop, "two", "claude-sonnet-5").start()
    assert "Rye is in." in brief and "About to commit" not in brief


def test_a_handoff_leaves_a_clean_checkout_free_to_pull(shop, window):
    window.run("git commit -am Rye")
    send_handoff(shop, "ann", "Good?", to="bob", type="QUESTION", topic="rye")
    assert {line[:2] for line in status(shop)} == {"??"}
    window.write("README.md", "Spelt.\n")
    send_handoff(shop, "ann", "Good?", to="bob", type="QUESTION", topic="spelt")
    assert "handoff_rye" in shop.read_text("INDEX.md")


@pytest.mark.parametrize("is_refused", [False, True])
def test_a_commit_of_named_files_takes_what_commands_changed(shop, window, is_refused):
    add_memory(shop, "ann", "Rye", "It is sour.")
    commit(shop)
    window.write("README.md", "Spelt.\n")
    add_memory(shop, "ann", "Spelt", "It is nutty.")
    send_handoff(shop, "ann", "Good?", to="bob", type="QUESTION", topic="rye")
    changed = [" M AIMemory/INDEX.md", " M AIMemory/agent-memory.md"]
    assert status(shop)[:2] == changed
    if is_refused:
        refuse_commits(shop)
    window.run("git add README.md && git commit -m Spelt")
    assert status(shop)[:2] == (changed if is_refused else [])


def test_what_the_user_typed_in_the_index_is_theirs_to_commit(shop, window):
    append(shop, "\nMine.\n", name="INDEX.md")
    window.run("git add README.md && git commit -m Rye")
    assert status(shop) == [" M AIMemory/INDEX.md"]


def test_an_edit_that_the_turn_undid_is_not_logged(shop, window):
    window.write("spelt.txt")
    window.run("git restore README.md")
    window.answer("Rye broke the tests, so I reverted it.")
    assert "spelt.txt" in shop.session_logs() and "README.md" not in shop.session_logs()
    commit(shop)
    (shop.project / "README.md").write_text("By hand.\n")
    git(shop.project, "commit", "-qam", "By hand")
    assert "By hand" in [change.subject for change in why(shop, "README.md").unaccounted]


def test_what_waits_for_the_next_commit_is_not_called_lost(shop, window):
    window.run("git commit -am Rye")
    window.answer("Rye is in.\n\nDecision: bake rye daily")
    sync(shop)
    assert [decision.only_in_store for decision in list_decisions(shop).decisions] == [False]
    assert not any("No file holds" in note.body for note in notes(shop, "event"))
    assert "Add rye · Complete: Rye is in." in [note["aliases"][0] for note in notes(shop, "event")]


def test_a_turn_that_ends_twice_leaves_nothing_behind_and_keeps_both_decisions(shop, window):
    window.run("git commit -qam Rye")
    window.answer("An agent is at it.\n\nDecision: use rye.")
    window.prompt("<task-notification>Done</task-notification>")
    window.answer("Rye is in.\n\nDecision: keep salt.")
    decided = {decision.text for decision in list_decisions(shop).decisions}
    assert decided == {"use rye.", "keep salt."}
    window.prompt("Add spelt")
    window.write("README.md", "Spelt.\n")
    window.answer()
    commit(shop)
    assert result(shop, "unmerged", "list")["records"] == []
    assert [shop.session_logs().count(f"Decision: {text}") for text in decided] == [1, 1]


def test_work_is_not_put_on_the_branch_that_only_carries_its_end(shop, window):
    git(shop.project, "switch", "-qc", "rye")
    window.run("git commit -qam Rye")
    window.answer("Rye is in.")
    git(shop.project, "switch", "-qc", "spelt")
    window.prompt("Add spelt")
    window.write("README.md", "Spelt.\n")
    window.run("git commit -qam Spelt")
    window.answer("Spelt is in.")
    git(shop.project, "switch", "-q", "@{-2}")
    done = [(item.title, item.branch) for day in show_status(shop).desk.done for item in day.items]
    assert sorted(done) == [("Add rye", "rye"), ("Add spelt", "spelt")]


def test_the_next_agent_is_told_that_the_quota_ran_out(shop, window):
    window.fail("rate_limit")
    window.close()
    log_event(shop, "user", "NOTE", "Over to you.")
    brief = Window(shop, "two", "claude-sonnet-5").start()
    assert "reached a usage limit" in brief and "user, last seen" not in brief


@pytest.mark.parametrize(
    ("options", "what"),
    [
        ("-m 'Add rye'", "“Add rye”"),
        ("-F - <<'EOF'\nAdd rye\n\nMore\nEOF", "“Add rye”"),
        ("-F README.md", "the work"),
    ],
)
def test_a_clone_that_never_gets_the_real_end_knows_what_was_committed(shop, window, tmp_path, options, what):
    window.run(f"git commit -a {options}")
    window.answer("Rye is in.")
    git(tmp_path, "clone", "-q", shop.project, "clone")
    [end] = list_events(Vault(tmp_path.resolve() / "clone/AIMemory"), type="WORK_END").events
    assert end.summary == f"Complete: About to commit {what}. Logged at the commit, before the turn ended."


@pytest.mark.parametrize("is_another_session", [False, True])
def test_work_that_was_cut_short_is_finished_by_the_turn_that_only_commits_it(
    shop, window, tmp_path, is_another_session
):
    window.fail()
    if is_another_session:
        window.close()
        window = Window(shop, "two")
    window.prompt("continue")
    window.run("git commit -qam Rye")
    window.answer("It was all there.")
    git(tmp_path, "clone", "-q", shop.project, "clone")
    for vault in (shop, Vault(tmp_path / "clone/AIMemory")):
        desk = show_status(vault).desk
        assert desk.stuck.items == [] and ("Add rye", "complete") in tasks(vault)
    assert status(shop) == []


def test_a_commit_that_has_not_run_is_not_done(shop, window):
    window.send("PreToolUse", tool_name="Bash", tool_input={"command": "git commit -am Rye"})
    assert "About to commit “Rye”" in shop.session_logs()
    assert not [item for day in show_status(shop).desk.done for item in day.items]


def test_forgetting_a_branch_spares_what_it_carried_of_other_work(shop, window):
    window.run("git commit -qam Rye")
    window.answer("Rye is in.\n\nDecision: bake rye daily.")
    git(shop.project, "switch", "-qc", "spelt")
    window.prompt("Add spelt")
    window.write("README.md", "Spelt.\n")
    window.run("git commit -qam Spelt")
    window.answer("Spelt is in.\n\nDecision: bake spelt too.")
    git(shop.project, "switch", "-q", "main")
    git(shop.project, "branch", "-qD", "spelt")
    result(shop, "unmerged", "forget", "spelt", "--yes")
    [item] = [item for day in show_status(shop).desk.done for item in day.items]
    assert (item.title, item.detail, item.decisions) == ("Add rye", "Rye is in.", ["bake rye daily."])
