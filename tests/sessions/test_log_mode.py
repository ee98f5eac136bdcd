"""Hooks following the protocol for the agent."""

import shutil
import time

import pytest

from aimemory_vault.log.format import read_log
from driver import (
    Vault,
    ask,
    capture,
    forget_sessions,
    hook,
    list_decisions,
    list_events,
    log_event,
    result,
    send_handoff,
    show_handoff,
    show_status,
    sync,
    why,
)
from helpers import append, event, git, notes, write
from sessions.window import Window


@pytest.fixture(autouse=True)
def log_mode(shop):
    capture(shop, "log")


def logged(vault):
    return [event.header.types[0] for event in read_log(vault.session_logs().encode(), "work.log").events]


def tasks(vault):
    sync(vault)
    return sorted(
        (note["summary"], note["status"], len(note.properties.get("files", [])))
        for note in notes(vault, "task")
    )


def commit_all(vault):
    return lambda: (git(vault.project, "add", "-A"), git(vault.project, "commit", "-qm", "Work"))


def is_clean(vault):
    return git(vault.project, "status", "--porcelain").stdout == ""


def test_each_turn_that_changes_the_project_is_one_task(shop, window):
    window.prompt("What is rye?")
    window.answer()
    assert is_clean(shop)
    for word in ("rye", "spelt"):
        window.prompt(f"Price the {word}\nPRIVATE")
        window.write(f"{word}.txt")
        window.write(".env")
        window.shell("echo PRIVATE", error="PRIVATE")
        window.answer(f"Priced {word}.\n\nPRIVATE")
    window.close()
    assert logged(shop) == ["RE_ENGAGED", *["WORK_START", "FILES_CREATED", "WORK_END"] * 2]
    assert tasks(shop) == [("Price the rye", "complete", 1), ("Price the spelt", "complete", 1)]
    text = shop.session_logs()
    assert "Priced rye." in text and "PRIVATE" not in text and ".env" not in text


@pytest.mark.parametrize("writes", [True, False])
def test_a_decision_in_the_last_message_is_logged_once(shop, window, writes):
    window.prompt("Which flour?")
    if writes:
        window.write("rye.txt")
        log_event(shop, "claude", "NOTE", "Decision: keep salt.")
    window.answer(
        "Rye. Decision: keep salt.\n\nPRIVATE\n\n- **Decision:** use rye.\n```\nDecision: code\n```"
    )
    window.prompt("Thanks")
    window.answer()
    window.close()
    assert sorted(d.text for d in result(shop, "decisions").decisions) == ["keep salt.", "use rye."]
    assert "PRIVATE" not in shop.session_logs()


@pytest.mark.parametrize("has_committed", [False, True])
def test_a_decision_leaves_a_clean_checkout_clean_and_goes_out_with_the_next_work(
    shop, window, has_committed
):
    window.prompt("Which flour?")
    if has_committed:
        window.write("rye.txt")
        window.shell("git add -A && git commit -m Rye", commit_all(shop))
    window.answer("Decision: use rye.")
    assert is_clean(shop)
    [decision] = result(shop, "decisions").decisions
    window.prompt("Salt it")
    window.write("salt.txt")
    window.answer()
    assert [(d.id, d.only_in_store) for d in result(shop, "decisions").decisions] == [(decision.id, False)]


@pytest.mark.parametrize("events_written", [2, 3, 4])
def test_a_task_whose_hook_was_killed_is_finished_once(shop, window, events_written):
    window.prompt("Price the rye")
    window.write("rye.txt")
    window.answer()
    whole = logged(shop)
    for path, kept in (
        (next(shop.root.glob("sessions/*.log")), events_written),
        (shop.store / "captured" / f"{window.key}.log", -1),
    ):
        opening, *entries = path.read_text().split("\n### ")
        path.write_text("\n### ".join([opening, *entries[:kept]]))
    shutil.rmtree(shop.store / "kept")
    window.prompt("What is spelt?")
    window.answer()
    listed = result(shop, "events", "-n0")["events"]
    assert sorted(event["type"] for event in listed if event["type"] != "NOTE") == sorted(whole)
    assert tasks(shop) == [("Price the rye", "complete", 1)]


@pytest.mark.parametrize("between", ["", "forget", "switch"])
def test_a_task_that_a_session_left_unlogged_comes_with_the_next_change(shop, window, between):
    window.prompt("Price the rye")
    rye = shop.project / "rye.txt"
    window.shell("./price-and-ship", lambda: (rye.write_text("4\n"), commit_all(shop)()))
    window.answer()
    window.close()
    assert is_clean(shop) and not logged(shop)
    if between == "forget":
        result(shop, "sessions", "forget", window.key)
    elif between == "switch":
        git(shop.project, "switch", "-qc", "spelt")
    later = Window(shop, "two", "gpt-5")
    for word in ("spelt", "oats"):
        later.prompt(f"Price the {word}")
        later.write(f"{word}.txt")
        later.answer()
    assert len(tasks(shop)) == (2 if between else 3)
    assert (("Price the rye", "complete", 1) in tasks(shop)) == (not between)
    assert ("claude-opus-5 | WORK_START" in shop.session_logs()) == (not between)


def test_the_agents_commit_takes_the_task_with_it(shop, window):
    window.prompt("Add prices")
    for name in ("prices.txt", "menu.txt"):
        window.write(name)
        window.shell(
            "git add -A && git commit -m \"$(cat <<'EOF'\nList prices\n\nMore\nEOF\n)\"", commit_all(shop)
        )
    window.answer()
    assert is_clean(shop) and "About to commit “List prices”. " in shop.session_logs()
    assert logged(shop).count("WORK_START") == 1 and "menu.txt" in shop.session_logs()


def test_a_clean_checkout_stays_clean_and_the_task_waits(shop, window):
    window.prompt("Add prices")
    window.shell(
        "touch a.txt && git add -A && git commit -m x",
        lambda: ((shop.project / "a.txt").touch(), commit_all(shop)()),
    )
    window.answer()
    assert is_clean(shop)
    window.prompt("Add a menu")
    window.write("menu.txt")
    window.answer()
    assert tasks(shop) == [("Add a menu", "complete", 1), ("Add prices", "complete", 1)]


def test_a_rebase_under_way_is_not_disturbed(shop, window):
    (shop.project / ".git/rebase-merge").mkdir()
    window.prompt("Resolve it")
    window.write("prices.txt")
    window.answer()
    assert logged(shop) == []


def test_a_turn_that_was_private_stays_so(shop, window):
    capture(shop, "private")
    window.prompt("Hush")
    window.write("prices.txt")
    window.answer()
    capture(shop, "log")
    window.prompt("Aloud")
    window.write("menu.txt")
    window.close()
    assert tasks(shop) == [("Aloud", "partial", 1)]


def test_so_does_one_that_was_answered_in_private(shop, window):
    window.prompt("Add prices")
    window.write("prices.txt")
    capture(shop, "private")
    window.answer("Hush.")
    capture(shop, "log")
    window.prompt("Aloud")
    window.write("menu.txt")
    window.answer()
    assert tasks(shop) == [("Aloud", "complete", 1)]


def test_what_the_agent_logged_itself_is_not_doubled(shop, window):
    window.prompt("Add prices")
    result(shop, "start", "--agent", "opus", "--task", "Mine", env=window.environ)
    window.write("prices.txt")
    window.answer()
    window.prompt("Finish")
    window.write("menu.txt")
    result(shop, "end", "--status", "complete", "Done", env=window.environ)
    window.answer()
    assert tasks(shop) == [("Mine", "complete", 2)]
    assert logged(shop).count("RE_ENGAGED") == 1 and shop.session_logs().count("menu.txt") == 1
    window.prompt("Next")
    window.write("menu.txt", "more")
    window.answer()
    assert ("Next", "complete", 1) in tasks(shop)


def test_a_decision_made_before_the_task_is_written_belongs_to_it_in_a_clone(shop, window, tmp_path):
    for oven, has_twin in (("gas", False), ("wood", True)):
        if has_twin:  # whose note it might be
            Window(shop, "two").prompt("Something else")
        window.prompt(f"Fit a {oven} oven")
        log_event(shop, window.model, "NOTE", f"Decision: burn {oven}")
        window.write(f"{oven}.txt")
        window.answer()
    commit_all(shop)()
    git(tmp_path, "clone", "-q", str(shop.project), "clone")
    clone = Vault(tmp_path.resolve() / "clone/AIMemory")
    assert [why(clone, name).reasons[0].decisions for name in ("gas.txt", "wood.txt")] == [["burn gas"], []]
    done = [item for day in show_status(clone).desk.done for item in day.items]
    assert {item.title: item.decisions for item in done} == {
        "Fit a gas oven": ["burn gas"],
        "Fit a wood oven": [],
        "burn wood": [],
    }


def test_end_needs_no_start(shop, window):
    assert ask(shop, "end", "Priced.", env=window.environ)["error"]["code"] == "usage"
    other = Window(shop, "two")
    other.prompt("Theirs")
    result(shop, "start", "--task", "Theirs", env=other.environ)
    window.prompt("Add prices")
    window.write("prices.txt")
    assert result(shop, "end", "Priced.", env=window.environ)["task"] == "Add prices"
    window.answer("All done.")
    assert [task[:2] for task in tasks(shop)] == [("Add prices", "complete"), ("Theirs", "open")]
    assert logged(shop).count("WORK_END") == 1 and shop.session_logs().count("prices.txt") == 1


def test_an_end_after_the_commit_replaces_the_provisional_one(shop, window):
    window.prompt("Add prices")
    window.write("prices.txt")
    window.run("git add prices.txt && git commit -m x")
    answer = ask(shop, "end", "--status", "blocked", "No till.", env=window.environ)
    assert (answer["result"]["task"], answer["warnings"]) == ("Add prices", [])
    window.answer()
    assert tasks(shop) == [("Add prices", "blocked", 1)]


def test_two_windows_of_one_model_each_get_their_task(shop, window):
    other = Window(shop, "two")
    for each in (window, other):
        each.prompt("Add prices")
    for each in (window, other):
        each.write("prices.txt", each.session)
        each.answer()
    assert tasks(shop) == [("Add prices", "complete", 1)] * 2


def test_a_hook_neither_rotates_nor_changes_a_tracked_file(shop, window):
    write(shop, "INDEX.md", "- HOT_RETENTION_EVENTS: 4\n")
    append(shop, *(event(body=str(number), when="2020-03-04 09:10") for number in range(9)))
    commit_all(shop)()
    shutil.rmtree(shop.root / "sessions")  # as where an earlier release had the consent
    window.start()
    window.prompt("Add prices")
    window.write("prices.txt")
    window.answer()
    assert git(shop.project, "status", "--porcelain").stdout == "?? AIMemory/sessions/\n?? prices.txt\n"


def test_one_pointer_in_work_log_leads_every_clone_to_the_session_logs(shop, tmp_path):
    append(shop, event(body="Before.", when="2020-03-04 09:10"))
    for _ in range(2):
        capture(shop, "log")
    assert [each.agent for each in list_events(shop).events] == ["ann", "aimemory"]
    assert shop.read_text("work.log").count("goes on in sessions/") == 1
    commit_all(shop)()
    git(tmp_path, "clone", "-q", str(shop.project), "clone")
    assert log_event(Vault(tmp_path.resolve() / "clone/AIMemory"), "bob", "NOTE", "x").log != "work.log"


def test_a_start_hook_that_cannot_record_promises_nothing(shop):
    (shop.store / "captured").write_text("in the way")
    start = {"session_id": "one", "cwd": str(shop.project)}
    brief = hook("codex", "SessionStart", start)
    assert "AIMemory brief" in brief and "done for you" not in brief


def test_the_brief_says_that_logging_is_done(shop, window):
    def is_said(**options):
        return "logging is done for you" in result(shop, "start", "--peek", **options)["text"].lower()

    assert not is_said() and not is_said(env=window.environ)  # no hook has fired
    assert "done for you" in window.start()
    assert is_said(env=window.environ)
    capture(shop, "private")
    assert not is_said(env=window.environ) and "done for you" not in window.start()


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("has_committed", [False, True])
def test_a_turn_whose_prompts_hook_was_killed_is_a_task_of_its_own(shop, window, has_committed, has_ids):
    window.tools_name_turns = has_ids
    window.prompt("Add rye")
    window.write("rye.txt")
    window.answer("Rye is in.")
    window.begin_turn()
    window.write("spelt.txt")
    if has_committed:
        window.run("git add -A && git commit -m Spelt")
    window.answer("Spelt is in.")
    assert [task[1:] for task in tasks(shop)] == [("complete", 1)] * 2
    [rye] = [note for note in notes(shop, "task") if note["summary"] == "Add rye"]
    assert "Rye is in." in rye.body and "pelt" not in rye.body


def test_work_after_a_hook_made_it_go_on_belongs_to_the_same_turn(shop, window):
    window.tools_name_turns = False
    sync(shop)
    window.prompt("Add rye")
    send_handoff(shop, "ann", "Stop!", to=window.model, type="QUESTION", topic="fire", priority="BLOCKING")
    assert "fire" in window.answer()
    window.write("rye.txt")
    assert len(window.story.turns) == 1


def test_work_after_a_notification_belongs_to_the_turn_that_asked(shop, window):
    window.prompt("Add rye")
    window.answer("An agent is at it.")
    window.prompt("<task-notification>Done</task-notification>")
    window.write("rye.txt")
    window.answer("Rye is in.")
    assert tasks(shop) == [("Add rye", "complete", 1)] and len(window.story.turns) == 1


@pytest.mark.parametrize("has_replied", [False, True])
def test_a_turn_that_ends_on_a_question_is_partial_and_stuck_only_if_left(shop, window, has_replied):
    window.prompt("Add refunds")
    window.write("tax.py")
    window.answer("The form is there.\n\nShould refunds be cash or vouchers?")
    assert tasks(shop) == [("Add refunds", "partial", 1)] and not show_status(shop).stuck
    if has_replied:
        window.prompt("Leave it as it is")
        window.answer()
    window.close()
    assert bool(show_status(shop).stuck) != has_replied
    git(shop.project, "add", "-A")
    git(shop.project, "commit", "-m", "Refunds")
    git(shop.project, "clone", ".", "../clone")
    clone = Vault(shop.project.parent / "clone/AIMemory")
    assert list_events(clone, type="WORK_END").events and not show_status(clone).stuck


@pytest.mark.parametrize("to", ["claude", "claude-opus-5"])
@pytest.mark.parametrize("has_committed", [False, True])
def test_the_turn_that_finishes_a_continued_session_closes_its_handoff(shop, window, to, has_committed):
    left = Window(shop, "left", "gpt-5")
    left.prompt("Add refunds")
    left.write("tax.py")
    left.close()
    sent = result(shop, "continue", "--to", to, "--yes")
    window.prompt(sent.paste)
    window.write("tax.py", "cash or vouchers")
    window.answer("Cash or vouchers?")
    assert show_handoff(shop, sent.file).handoff.status == "open"
    window.prompt("Cash")
    window.write("tax.py", "cash")
    if has_committed:
        window.run("git add -A && git commit -m Refunds")
    window.answer("Refunds are finished.")
    assert show_handoff(shop, sent.file).handoff.status == "closed" and not show_status(shop).stuck
    assert is_clean(shop) == has_committed
    window.prompt("Add rye")
    window.write("rye.txt")
    window.answer()
    assert shop.session_logs().count("| HANDOFF_CLOSED") == 1


def test_other_work_after_a_question_closes_no_continued_session(shop, window):
    left = Window(shop, "left", "gpt-5")
    left.prompt("Add refunds")
    left.close()
    sent = result(shop, "continue", "--to", "claude", "--yes")
    window.prompt(sent.paste)
    window.answer("Cash or vouchers?")
    window.prompt("Leave that for tomorrow, and fix the typo")
    window.write("README.md", "A shop.")
    window.answer("It is fixed.")
    assert show_handoff(shop, sent.file).handoff.status == "open"


def test_a_private_turns_decision_stays_private_after_a_change_of_mode(shop, window):
    capture(shop, "private")
    window.prompt("Who should leave?")
    window.answer("Decision: the zebra leaves on Monday.")
    capture(shop, "log")
    window.close()
    assert not result(shop, "decisions").decisions


def test_an_edit_that_cursor_reports_late_begins_no_task(shop):
    capture(shop, "log")
    common = {"conversation_id": "one", "generation_id": "g", "workspace_roots": [str(shop.project)]}
    hook("cursor", "beforeSubmitPrompt", common | {"prompt": "Price the rye"})
    hook("cursor", "stop", common | {"status": "completed"})
    hook("cursor", "afterFileEdit", common | {"file_path": str(write(shop, "../rye.txt", "4"))})
    hook("cursor", "sessionEnd", common)
    assert tasks(shop) == [("Price the rye", "complete", 1)]


def test_a_decision_belongs_to_its_own_turn_alone(shop, window):
    window.prompt("Rewrite the README")
    window.write("README.md", "Floats.")
    window.run("git checkout README.md")
    window.answer("I undid it.")
    window.prompt("Shorten the README")
    window.write("README.md", "A shop.")
    window.answer("It is short.\n\nDecision: the README has one line")
    decided = {reason.title: reason.decisions for reason in why(shop, "README.md").reasons}
    assert decided == {"Rewrite the README": [], "Shorten the README": ["the README has one line"]}


def decided(vault):
    return {decision.text: decision.status for decision in list_decisions(vault).decisions}


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("**Decision:**\n- use ruff\n- drop black", "use ruff; drop black"),
        ("**Decision**:\n\n1. use ruff\n2. drop black", "use ruff; drop black"),
        ("Decision:\nuse ruff.", "use ruff."),
        ("Decision: logs are text,\nexcept in production.", "logs are text, except in production."),
    ],
)
def test_a_decision_of_several_lines_is_whole(shop, window, words, text):
    window.prompt("Set up linting")
    window.write("lint.toml")
    window.answer(f"Done.\n\n{words}\n\nPRIVATE")
    assert list(decided(shop)) == [text] and "PRIVATE" not in shop.session_logs()
    log_event(shop, "ann", "NOTE", words.replace("use", "keep").replace("logs", "notes"))
    assert text.replace("use", "keep").replace("logs", "notes") in [
        " ".join(t.split()) for t in decided(shop)
    ]


def test_a_last_message_can_reverse_a_decision(shop, window):
    window.prompt("Do we need Redis?")
    log_event(shop, "claude", "NOTE", "Decision: do not use Redis")
    [first] = list_decisions(shop).decisions
    window.answer(f"On second thought.\n\nDecision: use Redis.\nSupersedes: {first.id}")
    assert decided(shop) == {"use Redis.": "standing", "do not use Redis": "superseded"}


def test_a_decision_of_a_mere_talk_is_in_no_later_task_and_goes_with_its_session(shop, window):
    window.prompt("Which database?")
    window.answer("Decision: orders are in SQLite.")
    time.sleep(1)  # stamps go by the second
    window.prompt("Fix the typo")
    window.write("README.md")
    window.answer()
    assert why(shop, "README.md").reasons[0].decisions == [] and "SQLite" in shop.session_logs()
    forget_sessions(shop, [window.key])
    assert decided(shop) == {} and "SQLite" not in shop.session_logs()


def test_a_task_for_a_job_is_named_after_it(shop):
    for topic in ("oven", "sign"):
        send_handoff(shop, "user", f"Make the {topic}", to="any-capable", topic=topic)
        window = Window(shop, topic)
        window.prompt("Take a job with `aimemory wait --next --timeout 0`, and do it.")
        result(shop, "wait", "--next", "--timeout", "0", env=window.environ)
        window.write(f"{topic}.txt")
        window.answer()
    assert [title for title, *_ in tasks(shop)] == ["Do the job oven", "Do the job sign"]
