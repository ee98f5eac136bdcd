"""What the desk says of captured sessions: who waits for the user, and what is really done."""

import re

import pytest

import driver
from driver import capture, hook, init, show_status, sync
from helpers import append, event, git, notes, unresolved_links, write
from notes.test_desk import OVERVIEW, parts, shown, status_lines, task
from reading import assert_equals_fresh_build, page
from sessions.window import Window


@pytest.fixture(params=["private", "log"])
def shop(vault, request):
    git(vault.project, "init", "-q")
    init(vault.root)
    git(vault.project, "add", "-A")
    git(vault.project, "commit", "-qm", "Open the shop")
    capture(vault, request.param)
    return vault


@pytest.fixture
def window(vault):
    write(vault, "work.log", "")
    capture(vault, "private")
    window = Window(vault)
    window.prompt("Add refunds")
    return window


def kill(window):
    window.seem_killed()
    assert show_status(window.vault).desk.needs_you.items[0].window is None
    Window(window.vault, "next").start()  # any hook finds it dead


def done(vault):
    return [item for day in show_status(vault).desk.done for item in day.items]


@pytest.mark.parametrize("ending", [lambda window: window.prompt("Cash"), Window.close, kill])
def test_a_question_needs_you_until_the_session_goes_on_or_ends(shop, ending):
    window = Window(shop)
    window.prompt("Add refunds")
    window.write("tax.py")
    window.answer("The form is there.\n\nShould refunds be cash or vouchers?")
    assert shown(shop) == {"Needs you": [("question", "Add refunds")]}
    sync(shop)
    for text in ("\n".join(status_lines(shop)), parts(page(shop, OVERVIEW))["Needs you"]):
        assert "Should refunds be cash or vouchers?" in text and "the claude window in shop" in text
    ending(window)
    assert "Needs you" not in shown(shop)


@pytest.mark.parametrize(
    ("message", "waits"),
    [
        ("Refunds are in. Want me to add docs?", False),
        ("All green. Should I also fix the lint?", False),
        ("It is saved. Ready to commit?", False),
        ("Done. Is there anything else?", False),
        ("It now asks:\n```\nPay in cash?\n```", False),
        ('The till says "Sure?" and calls `a?.b`, as https://example.org/?q does.', False),
        ("Was it the tax? No, the rounding. It is mended.", False),
        ("The rounding is at fault. Want me to implement the fix?", True),
        ("Should I drop the old table?", True),
        ("Want me to keep both, or only the new one?", True),
        ("**Which till?**\n1. The front one\n2. The back one", True),
        ("Please confirm the rate.", True),
        ("返金は現金にしますか\uff1f", True),
    ],
)
def test_an_offer_is_no_question(window, message, waits):
    window.answer(message)
    assert ("Needs you" in shown(window.vault)) == waits


def test_a_permission_needs_you_until_any_tool_has_run(window):
    vault = window.vault
    window.send("Notification", notification_type="idle_prompt", message="Claude is waiting")
    assert list(shown(vault)) == ["Working now"]
    assert window.send("Notification", notification_type="permission_prompt", message="May it read?") == ""
    assert shown(vault) == {"Needs you": [("permission", "Add refunds")]}
    sync(vault)
    assert "May it read?" in parts(page(vault, OVERVIEW))["Needs you"]
    window.send("PostToolUse", tool_name="Read", tool_input={"file_path": "/etc/hosts"}, tool_use_id="r")
    assert shown(vault) == {"Working now": [("working", "Add refunds")]}


@pytest.mark.parametrize(
    ("harness", "prompt", "name", "fields"),
    [
        ("codex", "UserPromptSubmit", "PermissionRequest", {"tool_name": "Bash"}),
        ("gemini", "BeforeAgent", "Notification", {"notification_type": "ToolPermission"}),
        ("copilot", "userPromptSubmitted", "notification", {"notification_type": "permission_prompt"}),
        ("opencode", "chat.message", "permission.asked", {}),
    ],
)
def test_other_harnesses_dialogs(vault, harness, prompt, name, fields):
    capture(vault, "private")
    session = {"session_id": "a", "sessionId": "a", "session": "a", "cwd": str(vault.project)}
    hook(harness, prompt, session | {"prompt": "Bake", "text": "Bake"})
    assert hook(harness, name, session | fields) == ""
    assert shown(vault) == {"Needs you": [("permission", "Bake")]}


def test_done_marks_failing_tests_until_they_pass(shop):
    window = Window(shop)
    window.prompt("Add refunds")
    window.write("tax.py")
    window.shell("pytest", error="1 failed")
    window.answer("Refunds are in.")
    window.prompt("What is the rate")
    window.answer("It is one.")
    assert {item.title: item.tests_failed for item in done(shop)} == {
        "Add refunds": True,
        "What is the rate": False,
    }
    sync(shop)
    for text in ("\n".join(status_lines(shop)), page(shop, OVERVIEW)):
        assert "tests failed:" in text.lower()
    window.prompt("Run them again")
    window.shell("pytest")
    window.answer("They pass.")
    assert not any(item.tests_failed for item in done(shop))


def test_done_and_the_brief_mark_work_that_was_reverted(shop):
    window = Window(shop)
    for request, name in (("Add refunds", "refunds.py"), ("Add tips", "tips.py")):
        window.prompt(request)
        window.write(name)
        window.run(f"git add {name} && git commit -qm '{request}'")
        window.answer("It is in.")
    window.close()
    sync(shop)
    git(shop.project, "revert", "-n", "HEAD")
    git(shop.project, "restore", "--staged", "--worktree", "AIMemory")
    commit = git(shop.project, "rev-parse", "HEAD").stdout.strip()
    git(shop.project, "commit", "-qm", f"No tips\n\nThis reverts commit {commit}.")
    assert {item.title: item.reverted for item in done(shop)} == {"Add refunds": False, "Add tips": True}
    sync(shop)
    for text in ("\n".join(status_lines(shop)), page(shop, OVERVIEW)):
        assert text.count("Reverted:") == 1
    assert_equals_fresh_build(shop)
    if capture(shop).mode == "log":
        assert "“Add tips” (reverted since)" in driver.start(shop, "bob").text
        assert "as complete (reverted since)" in driver.start(shop, window.story.agent).text


def test_each_request_has_its_own_answer(window):
    window.answer("They are in.")
    window.prompt("Who sells flour")
    window.answer("The mill does.")
    pairs = [(item.title, item.detail) for item in done(window.vault)]
    assert pairs == [("Who sells flour", "The mill does."), ("Add refunds", "They are in.")]


def cut_short(vault, session, prompt):
    window = Window(vault, session)
    window.prompt(prompt)
    window.write("tax.py", session)
    window.fail()
    window.close()
    return window


@pytest.mark.parametrize(
    ("prompt", "answer", "is_stuck"),
    [
        ("Please continue.", "Refunds are finished.", False),
        ("add refunds", "Refunds are finished.", False),
        ("Continue with the menu", "The menu is there.", True),
        ("Round the tax", "It is rounded.", True),
    ],
)
def test_work_that_another_session_finished_is_not_stuck(shop, prompt, answer, is_stuck):
    cut_short(shop, "a", "Add refunds")
    window = Window(shop, "b")
    window.prompt(prompt)
    window.write("tax.py", "b")
    assert "Stuck" in shown(shop)
    window.answer(answer)
    sync(shop)
    assert ("Stuck" in shown(shop), "## Stuck" in page(shop, OVERVIEW)) == (is_stuck, is_stuck)
    assert is_stuck or "PARTIAL" not in driver.start(shop, "cy", peek=True).text


def test_nor_is_work_that_took_several_attempts(shop):
    cut_short(shop, "a", "Add refunds")
    window = cut_short(shop, "b", "Continue")
    window.prompt("Go on")
    window.answer("Cash or vouchers?")
    window.prompt("Cash")
    window.write("tax.py", "cash")
    window.answer("Refunds are finished.")
    assert "Stuck" not in shown(shop)


def test_nor_is_work_whose_handoff_was_settled(shop):
    window = cut_short(shop, "a", "Add refunds")
    file = driver.result(shop, "continue", window.key, "--to", "bob", "--yes").file
    assert "Stuck" in shown(shop)
    driver.close_handoffs(shop, "bob", [file], "Finished.")
    assert "Stuck" not in shown(shop)


def test_what_a_list_leaves_out_is_behind_a_link(vault):
    init(vault.root)
    append(vault, *(task(f"Job {n}", "Status: blocked.", "2031-03-04 09:10") for n in range(60)))
    append(vault, *(event("HANDOFF", f"→ user: see handoff_t{n}.ann.md") for n in range(17)))
    sync(vault)
    rest = "- … and [[generated/All handoffs|2 more handoffs]], [[dashboards/Tasks.base|60 more tasks]]"
    assert rest in parts(page(vault, OVERVIEW))["Needs you"]
    assert [note.path for note in notes(vault) if re.search(r"(?:… and|After) \d", note.body)] == []
    assert unresolved_links(vault) == []


def test_a_day_of_sessions_alone_is_among_the_days(vault):
    append(vault, event(when="2020-03-04 09:10"), event(when="2090-03-04 09:10"))
    capture(vault, "private")
    sync(vault)
    Window(vault).prompt("Price the rye")
    sync(vault)
    before, today, after = notes(vault, "day")
    link = f"[[{today['date']}]]"
    assert f"{link} →" in before.body and f"← {link}" in after.body
    assert "← [[2020-03-04]] · [[2090-03-04]] →" in today.body
    assert f"Days: [[2090-03-04]] · {link} · [[2020-03-04]]" in page(vault, OVERVIEW)
    assert_equals_fresh_build(vault)


def test_a_day_of_many_long_sessions_lists_a_few_requests_of_each(vault):
    write(vault, "work.log", "")
    capture(vault, "private")
    for window in (Window(vault, f"window-{number}") for number in range(10)):
        for number in range(8):
            window.prompt(f"Price loaf {number}")
    sync(vault)
    listed = "".join(day.body for day in notes(vault, "day"))
    assert listed.count("|Price loaf") == 10 * 5 and listed.count("|3 more]]") == 10
