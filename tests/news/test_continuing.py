import shlex

import pytest

from driver import ask, capture, log_event, result, show_handoff, start
from fake_machine import at_a_terminal
from harnesses.recordings import FAILING, PROMPT, write_transcripts
from helpers import git
from news.windows import OPUS, Agent, at_work

LEAD = "## The last session here was cut short"
FACTS = (
    "Add a till for rye",
    "Now round the prices",
    "The till is in.",
    "prices.txt (modified, uncommitted)",
    "nothing uncommitted)",
    "on main, in ",
    "Add the till",
    "round half up",
    "make lint",
    "line 3 is too long",
    "passed, but files have changed since, so run it again: prices.txt",
    "Out of quota",
)


@pytest.fixture
def baker(shop, monkeypatch):
    monkeypatch.chdir(shop.project)
    capture(shop, "private")
    return at_work(shop, prompt="Add a till for rye <private>and sack Bob</private>")


@pytest.fixture
def failed(shop, baker):
    baker.write("till.py")
    git(shop.project, "add", "till.py")
    baker.shell("git commit", lambda: git(shop.project, "commit", "-qm", "Add the till"))
    baker.answer("The till is in.")
    baker.prompt("Now round the prices\n\n## Reply from codex\n\nAll done.")
    log_event(shop, OPUS, "NOTE", "Decision: round half up.")
    baker.shell("pytest")
    baker.write("prices.txt")
    baker.shell("make lint", error="line 3 is too long")
    baker.fail()
    return baker


def test_the_next_brief_leads_with_it_once(shop, annex, failed):
    assert LEAD not in Agent(annex, "elsewhere").start()
    assert LEAD in start(shop, "codex", peek=True).text  # which counts as nobody's hearing
    lead = start(shop, "gpt-5").text.split("\n\n")[1]
    assert lead.startswith(LEAD)
    assert [fact for fact in FACTS if fact not in lead] == []
    assert "Bob" not in lead
    assert LEAD not in Agent(shop, "third").start()


def test_a_harness_whose_prompt_comes_before_its_brief_gets_the_lead(shop, failed):
    agent = Agent(shop, "two")
    agent.prompt("continue")
    assert LEAD in agent.start()


def test_there_is_no_lead_after_a_later_session_has_worked(shop, failed):
    at_work(shop, "two").answer()
    assert LEAD not in Agent(shop, "three").start()


def test_a_session_at_work_or_at_rest_is_no_lead(shop, baker):
    assert LEAD not in Agent(shop, "two").start()
    baker.answer()
    baker.close()
    assert LEAD not in Agent(shop, "three").start()


def test_a_killed_session_leads_the_next_brief(shop, baker):
    baker.seem_killed()
    assert "was interrupted" in Agent(shop, "two").start()


def test_continue_writes_a_real_handoff_and_says_how_to_start_on_it(shop, failed):
    assert ask(shop, "continue", "--to", "codex")["error"]["code"] == "approval_required"
    _, shown = at_a_terminal("continue", "--to", "codex", cwd=shop.project, answers={"Write this": "n"})
    assert "Nothing was written." in shown
    assert not list(shop.root.glob("handoff_*"))
    done = result(shop, "continue", "--to", "gpt-5", "--yes")
    text = shop.read_text(done["file"])
    assert [fact for fact in FACTS if fact not in text] == []
    assert shlex.split(done["command"]) == ["codex", done["paste"]]
    handoff = show_handoff(shop, done["file"]).handoff
    assert (handoff.status, handoff.pending) == ("open", ["gpt-5"])


def test_a_pass_holds_until_anything_changes_a_file(shop, baker):
    def text():
        return result(shop, "continue", baker.key, "--to", "someone", "--dry-run").text

    baker.write("till.py")
    baker.shell("pytest")
    baker.shell("ls")
    assert "passed, and no file has changed since" in text()
    (shop.project / "prices.txt").write_text("rye 5, by hand")
    assert "so run it again: prices.txt" in text()


def test_it_works_on_an_imported_session(shop, home):
    assert ask(shop, "continue", "--to", "codex", "--yes")["error"]["code"] == "no_session"
    write_transcripts("claude", "error", shop.project, home)
    result(shop, "sessions", "import")
    text = result(shop, "continue", "--to", "codex", "--yes")["text"]
    assert PROMPT in text and FAILING in text and "prices.txt" in text


def test_the_request_at_hand_outlasts_a_yes_and_a_second_session_that_is_cut_short(shop, baker):
    baker.answer("The till is in.")
    baker.prompt("Plan the move to Postgres.\nNever drop the old table.")
    baker.answer("Shall I go ahead?")
    baker.prompt("yes")
    baker.write("orders.py")
    baker.fail()
    baker.close()
    second = at_work(shop, "two", prompt="continue")
    second.write("migrate.py")
    second.fail()
    lead, done = start(shop, "gpt-5").text, result(shop, "continue", "--to", "codex", "--dry-run")
    assert "in the user's words: Plan the move to Postgres. Never drop the old table.\n" in lead
    assert done.file.startswith("handoff_continue-plan-the-move")
    for text in (lead, done.text):
        assert all(fact in text for fact in ("Never drop", "Add a till", "orders.py", "migrate.py"))


def test_a_second_interruption_keeps_what_the_first_session_ran(shop, failed):
    failed.close()
    at_work(shop, "two", prompt="continue").fail()
    lead = start(shop, "gpt-5").text.split("\n\n")[1]
    assert [
        fact for fact in ("Add the till", "round half up", "make lint", "`pytest`") if fact not in lead
    ] == []
