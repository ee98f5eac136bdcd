"""Attempts that failed: how they are found, and where they are shown."""

import datetime
import json

import pytest

from driver import forget_sessions, import_sessions, run_here, search, sync, why
from helpers import git, notes, unresolved_links
from reading import assert_equals_fresh_build
from sessions.window import Window

REASON = "Floats make the invoices drift by a cent, because each line is rounded."
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


@pytest.fixture
def window(shop):
    """It has changed a committed file, in a turn that is still open."""
    for name in ("tax.py", "menu.py"):
        (shop.project / name).write_text("cents\n")
    git(shop.project, "add", "-A")
    git(shop.project, "commit", "-qm", "Add tax")
    window = Window(shop)
    window.start()
    window.prompt("Round the tax with floats")
    window.write("tax.py", "floats\n")
    return window


def tried(window, subject="tax.py"):
    return why(window.vault, subject).tried


@pytest.mark.parametrize("undo", ["git checkout tax.py", "git restore .", "echo cents > tax.py", None])
def test_edits_that_are_undone_leave_a_lesson_with_the_reason_from_any_paragraph(window, undo):
    window.shell("pytest", error="Exit code 1\ncollected 9 items\nFAILED test_totals: 9.99 != 10.00")
    window.run(undo) if undo else window.write("tax.py", "cents\n")
    window.answer(
        f"I looked at it.\n\n{'The module has a table of rates. ' * 12}\n\n{REASON}\n\nAnything else?"
    )
    [lesson] = tried(window)
    assert (lesson.how, lesson.asked, lesson.files) == ("undone", "Round the tax with floats", ["tax.py"])
    assert (lesson.failure, lesson.agent_said) == ("pytest: FAILED test_totals: 9.99 != 10.00", REASON)


@pytest.mark.parametrize("by_hand", [True, False])
def test_edits_that_the_user_has_undone_later_leave_one_with_the_users_words(window, by_hand):
    window.answer("It uses floats now.")
    if by_hand:
        git(window.cwd, "restore", "tax.py")
    window.prompt(f"Undo that. {REASON}")
    if not by_hand:
        window.write("tax.py", "cents\n")
    window.answer("Reverted.")
    [lesson] = tried(window)
    assert (lesson.turn, lesson.user_said) == (1, f"Undo that. {REASON}")


@pytest.mark.parametrize(
    "commands",
    [
        "true",
        "git stash -q",
        "git commit -qam Floats && git checkout -- .",
        "git checkout -q -b side && git commit -qam Floats && git checkout -q main",
        "git add tax.py && git restore --staged tax.py",
    ],
)
def test_work_that_is_kept_somewhere_is_no_lesson(window, commands):
    window.run(commands)
    window.answer()
    window.prompt("Now list the loaves")
    window.answer()
    assert tried(window) == []


@pytest.mark.parametrize("then", ["true", "git commit -qam Floats"])
def test_nor_is_work_before_a_turns_first_end(window, then):
    window.run(then)
    window.answer()
    window.run("true")
    window.answer("One more thing.")
    assert tried(window) == []


def test_nor_what_the_user_commits_on_another_branch(window):
    window.answer()
    for command in ("switch -qc side", "commit -qam Floats", "switch -q main"):
        git(window.cwd, *command.split())
    window.prompt("Now list the loaves")
    assert tried(window) == []


def test_in_a_file_with_other_changes_the_agents_word_is_taken(window):
    window.answer()
    window.prompt("Round each line")
    window.write("tax.py", "floats, rounded\n")
    window.shell("pytest", error="FAILED test_totals")
    window.write("tax.py", "floats\n")
    window.answer(f"I reverted the change. {REASON}")
    assert [lesson.asked for lesson in tried(window)] == ["Round each line"]


def test_neither_is_a_scratch_file_an_ignored_one_or_an_edit_that_was_made_again(window):
    window.run("git checkout tax.py")
    window.write("tax.py", "decimals\n")
    window.answer("I reverted my first try.")
    (window.cwd / ".git/info/exclude").write_text(".env\n")
    for name, command in (("probe.py", "rm probe.py"), (".env", "true")):
        window.prompt("Why is the rate wrong?")
        window.write(name)
        window.run(command)
        window.answer("Because it is rounded twice.")
    assert search(window.vault, "tried before", type="LESSON").hits == []


def test_a_commit_that_a_person_reverts_leaves_one_with_their_message(window):
    window.run("git commit -qam 'Use floats'")
    window.answer()
    window.close()
    assert tried(window) == []
    commit = git(window.cwd, "rev-parse", "HEAD").stdout.strip()
    git(window.cwd, "revert", "-n", "HEAD")
    git(window.cwd, "commit", "-qm", f'Revert "Use floats"\n\nThis reverts commit {commit}.\n\n{REASON}')
    [lesson] = tried(window)
    assert (lesson.how, lesson.user_said, lesson.files) == ("reverted", REASON, ["tax.py"])
    assert tried(window, commit) == tried(window, "HEAD") == [lesson] and window.story.state == "ended"


@pytest.mark.parametrize("reverts_at_a_time", [(1, 1, 1), (2, 1), (1, 2)])
def test_a_commit_that_is_reapplied_leaves_none_until_it_is_reverted_again(window, reverts_at_a_time):
    window.run("git commit -qam 'Use floats'")
    window.answer()
    window.close()
    reverts = 0
    for count in reverts_at_a_time:
        for _ in range(count):
            git(window.cwd, "revert", "--no-edit", "HEAD")
        reverts += count
        assert [lesson.how for lesson in tried(window)] == ["reverted"] * (reverts % 2)
        sync(window.vault)
        assert_equals_fresh_build(window.vault)
    log = window.story.log
    git(window.cwd, "commit", "-qm", "Go on", "--allow-empty")
    assert len(tried(window)) == 1 and window.story.log == log


def test_the_reason_of_a_session_that_reverted_it_goes_when_that_is_forgotten(window, shop):
    window.run("git commit -qam 'Use floats'")
    window.answer()
    window.close()
    later = Window(shop, "two")
    later.prompt("The totals are off")
    later.run("git revert --no-edit HEAD")
    sync(shop)
    later.answer(f"I reverted the last commit. {REASON}")
    later.close()
    sync(shop)
    assert REASON in tried(window)[0].agent_said
    assert sum(REASON in note.body for note in notes(shop, "session")) == 2
    forget_sessions(shop, [later.key])
    assert tried(window)[0].agent_said == "" and not any(REASON in note.body for note in notes(shop))


def refusal_rows(project, words):
    call = {"type": "tool_use", "id": "t1", "name": "Edit", "input": {"file_path": str(project / "rates.py")}}
    refusal = {"type": "tool_result", "tool_use_id": "t1", "is_error": True, "content": REFUSED + words}
    said = [("user", "Store the rates"), ("assistant", [call]), ("user", [refusal])]
    shared = {"cwd": str(project), "timestamp": datetime.datetime.now(datetime.UTC).isoformat()}
    return "".join(
        f"{json.dumps({'type': who, 'message': {'content': what}, **shared})}\n" for who, what in said
    )


@pytest.mark.parametrize(
    ("words", "count"), [(REASON, 1), ("wait, make a branch first", 0), ("why here?", 0)]
)
@pytest.mark.parametrize("is_imported", [True, False])
def test_a_refusal_that_says_why_leaves_one(shop, home, is_imported, words, count):
    (shop.project / "rates.py").touch()
    (transcript := home / ".claude/projects/shop/one.jsonl").parent.mkdir(parents=True)
    window = Window(shop)
    if not is_imported:
        window.prompt("Store the rates")
    transcript.write_text(refusal_rows(shop.project, words))
    import_sessions(shop) if is_imported else window.send("Stop", transcript_path=str(transcript))
    found = [(lesson.how, lesson.asked, lesson.user_said) for lesson in tried(window, "rates.py")]
    assert found == [("refused", "Store the rates", REASON)] * count


def test_it_is_shown_by_why_in_the_notes_and_by_search_and_never_committed(window, shop):
    window.run("git checkout tax.py")
    window.answer(f"I reverted it. {REASON} [[x]] `$= 1`")
    sync(shop)
    assert f"The agent said: I reverted it. {REASON}" in run_here("why", "tax.py", cwd=shop.project).stdout
    [of_file] = [note for note in notes(shop, "file") if note["path"] == "tax.py"]
    [of_session] = notes(shop, "session")
    assert REASON in of_file.body.partition("## Tried before")[2] and REASON in of_session["tried"][0]
    assert unresolved_links(shop) == []
    assert search(shop, "invoices", type="LESSON").hits[0].title == "Tried before and undone"
    assert git(shop.project, "grep", "--untracked", "Tried before and", check=False).stdout == ""


@pytest.mark.parametrize("is_another_session", [False, True])
def test_the_fix_that_takes_an_attempt_out_is_no_failed_attempt_itself(shop, window, is_another_session):
    window.answer("It uses floats now.")
    fixer = Window(shop, "two") if is_another_session else window
    fixer.prompt("The tax test fails, use whole cents")
    fixer.write("tax.py", "cents\n")
    fixer.answer(f"I restored whole cents. {REASON}")
    assert [lesson.asked for lesson in tried(window)] == ["Round the tax with floats"] * (
        not is_another_session
    )


def test_a_conflict_that_is_resolved_in_a_rebase_is_no_lesson(window):
    window.run("git switch -qc floats && git commit -qam Floats")
    window.answer()
    git(window.cwd, "switch", "-q", "main")
    (window.cwd / "tax.py").write_text("mills\n")
    git(window.cwd, "commit", "-qam", "Mills")
    git(window.cwd, "switch", "-q", "floats")
    window.prompt("Rebase it on main")
    assert window.run("git rebase main").returncode
    window.write("tax.py", "both\n")
    assert not window.run("git add tax.py && GIT_EDITOR=true git rebase --continue").returncode
    window.answer("Rebased, and kept both changes.")
    assert tried(window) == []


@pytest.mark.parametrize(
    ("words", "lessons"), [("Try again", 0), ("Round the tax with floats", 0), ("Yes", 1)]
)
def test_an_attempt_that_works_at_the_second_try_is_no_lesson(window, words, lessons):
    window.run("git checkout tax.py")
    window.answer("I reverted it because the import failed. Shall I go on?")
    assert len(tried(window)) == 1
    window.prompt(words)
    window.write("tax.py", "floats, imported\n")
    window.answer()
    assert len(tried(window)) == lessons


@pytest.mark.parametrize(
    ("command", "output", "result"),
    [
        ("pytest -q 2>&1 | tail -3", "1 failed, 2 passed in 0.1s", "failed"),
        ("pytest -q 2>&1 | tail -3", "3 passed, 1 xfailed in 0.1s", "passed"),
        ("pytest | head -1", "collecting", ""),
        ("npm test || true", "Tests: 2 failed, 9 total", "failed"),
        ("go test ./...; echo done", "FAIL\tshop\ndone", "failed"),
        ("cargo test | tail", "test result: ok. 4 passed; 0 failed", "passed"),
        ("cargo test | head", "test result: ok. 4 passed; 0 failed\nrunning 40 tests", ""),
        ("npm test | tail", "  ✓ retries after 3 failed attempts\nTests: 5 passed", "passed"),
        ("pytest -v | tail", "test_state[FAILED] PASSED\n5 passed in 1s", "passed"),
        ("pytest; ruff check --fix", "14 passed in 0.2s\nFound 1 error (1 fixed)", "passed"),
        ("ls | head; pytest -k 'a|b' 2>&1 && echo", "FAILED is expected here", "passed"),
    ],
)
def test_a_test_run_whose_exit_code_is_lost_goes_by_its_summary(window, command, output, result):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": output}}
    window.send("PostToolUse", **call)
    assert window.story.last_test.result == result


@pytest.mark.parametrize(
    "command",
    [
        "git stash -q && pytest; git stash pop",
        "cp tax.py .. && git checkout tax.py && pytest; cp ../tax.py .",
        "pytest -q --collect-only",
        "pytest --version",
        "pytest >out.txt 2>&1 &",
    ],
)
def test_only_a_whole_run_on_the_code_as_it_is_counts_as_the_last(window, command):
    window.shell("pytest", error="1 failed")
    window.shell(command)
    assert (window.story.last_test.line, window.story.last_test.result) == ("pytest", "failed")


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        ("git checkout tax.py", "It floors. I removed my debug print."),
        ("git checkout tax.py", "The test bites: I temporarily broke the rate, and restored the file."),
        ("cp tax.py .. && git checkout tax.py && true; cp ../tax.py .", "I restored the fix afterwards."),
    ],
)
def test_an_edit_that_was_only_a_probe_is_no_lesson(window, command, answer):
    window.run(command)
    window.answer(answer)
    assert tried(window) == []


def test_nor_is_work_of_which_the_user_keeps_a_part(window):
    window.answer()
    window.prompt("Please revert the logging, but keep the floats")
    window.write("tax.py", "floats, quietly\n")
    window.answer("Reverted the logging.")
    assert tried(window) == []


def test_a_commit_that_is_reset_is_a_lesson_and_stays_one_if_another_way_works(window):
    window.run("git commit -qam Floats")
    window.run("git reset --hard HEAD~1")
    window.answer(f"I undid it. {REASON}")
    window.prompt("Try again")
    window.write("tax.py", "whole cents\n")
    window.answer("I used whole cents instead.")
    assert [lesson.agent_said for lesson in tried(window)] == [f"I undid it. {REASON}"]
