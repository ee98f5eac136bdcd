"""A review request says what to review, and its verdict comes back to the task."""

import subprocess
import sys

import pytest

from driver import capture, end, reply_to_handoff, send_handoff, show_handoff, show_status, start, sync
from helpers import git, notes
from news.windows import at_work


def ask_for_review(vault, agent=None):
    return send_handoff(vault, agent, "Please look.", to="codex", type="REVIEW_REQUEST", topic="rate").text


def commit(vault, name, subject):
    (vault.project / name).write_text("committed words\n")
    git(vault.project, "add", name)
    git(vault.project, "commit", "-qm", subject)


def test_a_request_names_the_change_and_holds_nothing_private(shop, annex):
    capture(shop, "private")
    window = at_work(annex)
    commit(annex, "tax.py", "Raise the rate")
    commit(shop, "sign.py", "Paint the sign")
    window.shell("pytest -k hidden_word", error="Exit code 1\nhidden output")
    window.write("fee.py", "hidden content\n")
    text = window.runs(ask_for_review)
    for fact in (
        "On annex, from the base",
        "Raise the rate",
        "tax.py (created)",
        "fee.py (created, uncommitted)",
    ):
        assert fact in text
    assert "The last test run failed, but files have changed since" in text
    assert not any(word in text for word in ("hidden", "committed words", "sign", str(shop.project.parent)))


@pytest.mark.skipif(sys.platform == "win32", reason="it is a line for sh")
def test_show_gives_a_command_for_the_diff_with_the_worktree_and_without(shop, annex):
    def diff():
        command = show_handoff(shop, "rate").diff_command
        return subprocess.check_output(command, shell=True, cwd=shop.project, text=True)

    commit(annex, "tax.py", "Raise the rate")
    (annex.project / "tax.py").write_text("later words\n")
    (annex.project / "fee.py").write_text("new\n")
    assert "No test run is recorded" in ask_for_review(annex, "ann")
    assert "+later words" in diff() and "fee.py" in diff()
    git(shop.project, "worktree", "remove", "--force", annex.project)
    assert "+committed words" in diff()


def test_on_the_default_branch_the_change_is_the_tasks_and_its_note_gets_the_verdict(shop):
    git(shop.project, "commit", "--allow-empty", "-qm", "Earlier work")
    start(shop, "ann", task="Raise the rate")
    commit(shop, "tax.py", "Raise it")
    end(shop, "ann", "complete", "Raised.")
    text = ask_for_review(shop, "ann")
    assert "tax.py (created)" in text and "Raise it" in text and "Earlier work" not in text
    for verdict in ("changes", "approve"):
        reply_to_handoff(shop, "gpt-5", "rate", "Seen.", verdict=verdict)
        assert [note["verdict"] for note in notes(shop, "task")] == [verdict]
    assert [item.verdict for item in show_status(shop).desk.done[0].items if item.kind == "task"] == [
        "approve"
    ]


def test_the_verdict_reaches_a_task_that_hooks_log(shop):
    capture(shop, "log")
    window = at_work(shop, prompt="Raise the rate")
    window.write("tax.py")
    window.runs(ask_for_review)
    window.answer()
    reply_to_handoff(shop, "gpt-5", "rate", "Good.", verdict="approve")
    sync(shop)
    assert [(note["status"], note["verdict"]) for note in notes(shop, "task")] == [("complete", "approve")]


def test_a_question_is_no_review_and_a_second_round_asks_for_one(shop):
    ask_for_review(shop, "ann")
    reply_to_handoff(shop, "codex", "rate", "Which file?")
    assert show_handoff(shop, "rate").handoff.waiting
    reply_to_handoff(shop, "codex", "rate", "Round it.", verdict="changes")
    again = show_handoff(shop, reply_to_handoff(shop, "ann", "rate", "It is rounded now.").file).handoff
    assert (again.type, again.pending) == ("REVIEW_REQUEST", ["codex"])
