"""Jobs: each is given once, in its turn, and comes back if its holder stops."""

import os
import re
import subprocess
import sys

import pytest

from driver import (
    BIN,
    Refused,
    amend_handoff,
    capture,
    close_handoffs,
    end,
    list_handoffs,
    log_event,
    printed_warnings,
    receive_handoff,
    reply_to_handoff,
    run_here,
    send_handoff,
    show_handoff,
    show_status,
    start,
    sync,
    wait,
)
from helpers import append, event, notes, write
from news.windows import at_work
from reading import assert_equals_fresh_build


def add(vault, topic, sender="user", **more):
    return send_handoff(vault, sender, f"Build the {topic}.", to="any-capable", topic=topic, **more)


def take(vault, agent=None, **more):
    """The topic that it is given, if any."""
    try:
        return wait(vault, agent, next=True, timeout=0, **more).handoffs[0].handoff.topic
    except Refused as refusal:
        assert refusal.code == "timeout"
        return None


def status_of(vault, topic):
    return show_handoff(vault, topic).handoff.status


def test_jobs_are_given_once_by_priority_then_age_and_only_to_the_able(shop):
    add(shop, "sign", needs="vision", priority="BLOCKING")
    add(shop, "oven")
    add(shop, "till")
    add(shop, "menu", priority="HIGH")
    assert show_handoff(shop, "oven").handoff.type == "TASK"
    assert [take(shop, agent) for agent in ("ann", "bob", "ann", "cy")] == ["menu", "oven", "till", None]
    start(shop, "cy", capabilities="vision")
    assert take(shop, "cy") == "sign"


def test_an_old_job_keeps_its_turn_when_later_ones_are_done(shop):
    for topic in ("oven", "a", "b", "c", "till"):
        add(shop, topic)
    close_handoffs(shop, "bob", ["a", "b", "c"])
    assert take(shop, "ann") == "oven"


def test_windows_of_one_model_share_out_the_jobs_that_one_of_them_wrote(shop):
    one, two = at_work(shop), at_work(shop, "two")
    one.runs(add, "oven", None)
    one.runs(add, "till", None)
    assert [two.runs(take), one.runs(take), one.runs(take)] == ["oven", "till", None]
    with pytest.raises(Refused, match=f"claude-opus-5 .session {two.key}. took handoff_oven"):
        one.runs(receive_handoff, None, "oven")
    two.runs(reply_to_handoff, None, "oven", "Built.")
    one.runs(end, None, "complete", "Built.")
    assert [status_of(shop, topic) for topic in ("oven", "till")] == ["answered", "closed"]


def test_a_job_waits_for_all_that_it_comes_after_and_tells_their_branches(shop, annex):
    add(shop, "oven")
    add(shop, "till")
    add(shop, "release", after=["oven", "till"], priority="HIGH")
    assert [take(annex, "ann"), take(shop, "bob"), take(shop, "cy")] == ["oven", "till", None]
    close_handoffs(annex, "ann", ["oven"], "It is warm.")
    with pytest.raises(Refused, match="waits on till"):
        receive_handoff(shop, "cy", "release")
    reply_to_handoff(shop, "bob", "till", "It adds up.")
    said = run_here("wait", "--next", "--timeout", 0, "--agent", "cy", cwd=shop.project).stdout
    rows = [line.split(maxsplit=4) for line in said.splitlines()[-2:]]
    assert rows == [
        ["oven", "ann", "on", "annex", "It is warm."],
        ["till", "bob", "on", "main", "It adds up."],
    ]


def test_an_unknown_topic_and_a_cycle_are_refused(shop):
    add(shop, "oven")
    add(shop, "till", after="oven")
    header = "**From**: user\n**To**: any-capable\n**Type**: TASK\n**After jobs**: sign"
    write(shop, "handoff_menu.user.md", f"# Menu\n\n{header}\n")
    with pytest.raises(Refused, match="no handoff called 'ovne'"):
        add(shop, "door", after="ovne")
    with pytest.raises(Refused, match="wait for itself"):
        amend_handoff(shop, "user", "oven", "Later.", after="till")
    with pytest.raises(Refused, match="wait for itself"):
        add(shop, "sign", after="menu")
    assert {h.topic: h.waits_on for h in list_handoffs(shop).handoffs} == {
        "oven": [],
        "till": ["oven"],
        "menu": ["sign"],
    }
    amend_handoff(shop, "user", "menu", "Now.", after="none")
    assert show_handoff(shop, "menu_v2").handoff.waits_on == []


def test_an_amended_job_stays_with_its_holder_and_still_holds_others_back(shop):
    add(shop, "oven")
    add(shop, "till", after="oven")
    take(shop, "ann")
    amend_handoff(shop, "user", "oven", "Make it a stone one.")
    assert take(shop, "bob") is None
    assert end(shop, "ann", "complete", "Built.").finished_jobs == ["oven_v2"]
    assert take(shop, "bob") == "till"
    sync(shop)
    assert_equals_fresh_build(shop)


def test_a_brief_counts_free_jobs_and_leaves_out_what_another_holds(shop):
    for topic in ("oven", "till", "menu"):
        add(shop, topic)
    add(shop, "release", after="oven")
    take(shop, "ann")
    bobs, anns = (start(shop, agent, peek=True).text for agent in ("bob", "ann"))
    assert "Free jobs: 2. If the user asks" in bobs and "wait --next --timeout 0" in bobs
    assert "TASK from" not in bobs and anns.count("TASK from") == 1
    assert [found.handoff.topic for found in wait(shop, "bob", timeout=0).handoffs] == ["till", "menu"]


@pytest.mark.parametrize("status", ["partial", "blocked"])
def test_a_job_that_is_given_back_goes_to_another_with_what_was_done(shop, annex, status):
    add(shop, "oven")
    take(annex, "ann")
    start(annex, "ann", task="Build the oven")
    (annex.project / "oven.py").write_text("heat = 1\n")
    assert end(annex, "ann", status, "The door is missing.").given_back == ["oven"]
    assert (status_of(shop, "oven"), take(annex, "ann")) == ("open", None)
    attempt = wait(shop, "bob", next=True, timeout=0).background.earlier_attempt
    assert all(fact in attempt for fact in ("ann had it on annex", "The door is missing.", "oven.py"))
    assert (take(shop, "cy"), show_status(shop).stuck_count) == (None, 1)
    close_handoffs(shop, "bob", ["oven"])
    assert show_status(shop).stuck_count == 0


@pytest.mark.parametrize("ending", ["seem_killed", "close"])
def test_a_dead_sessions_job_goes_on_with_what_continue_gives(shop, ending):
    capture(shop, "private")
    add(shop, "oven")
    window = at_work(shop, prompt="Take a job")
    window.runs(take)
    window.write("oven.py")
    window.shell("pytest", error="Exit code 1\nthe oven is cold")
    assert take(shop, "bob") is None
    getattr(window, ending)()
    attempt = wait(shop, "bob", next=True, timeout=0).background.earlier_attempt
    assert "oven.py (created, uncommitted)" in attempt and "the oven is cold" in attempt
    window.start()
    with pytest.raises(Refused, match="bob took"):
        window.runs(receive_handoff, None, "oven")


@pytest.mark.skipif(sys.platform == "win32", reason="it is a loop for sh")
def test_a_shell_loop_holds_its_job_for_the_agent_that_it_starts_until_it_is_killed(shop):
    add(shop, "oven")
    loop = """while job=$(aimemory wait --next --agent codex | cat); do
        aimemory handoff receive oven --agent gpt-5 >/dev/null; echo $?; read line; done"""
    environ = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", loop], cwd=shop.project, env=environ, **pipes) as shell:
        try:
            assert shell.stdout.readline() == b"0\n"
            assert take(shop, "bob") is None
            assert end(shop, "codex", "complete", "Another loop's work.").finished_jobs == []
        finally:
            shell.kill()
    assert take(shop, "bob") == "oven"


def test_neither_a_turns_end_nor_a_question_nor_other_work_finishes_a_job(shop):
    capture(shop, "log")
    add(shop, "oven")
    window = at_work(shop)
    window.runs(take)
    window.write("oven.py")
    window.answer("I began on handoff_oven.user.md.")
    window.prompt("Go on")
    window.write("door.py")
    window.fail()
    window.runs(reply_to_handoff, None, "oven", "There is no clay.", type="BLOCKER_RAISED")
    log_event(shop, "bob", "WORK_END", "Read handoff_oven.user.md.", status="complete")
    assert (status_of(shop, "oven"), take(shop, "cy")) == ("received", None)
    window.prompt("Finish")
    assert window.runs(end, None, "complete", "Built.").finished_jobs == ["oven"]


def test_an_end_does_not_guess_which_of_two_jobs_is_complete(shop):
    add(shop, "oven")
    add(shop, "till")
    take(shop, "ann"), take(shop, "ann")
    assert [job.topic for job in end(shop, "ann", "complete", "Built one.").unclosed] == ["oven", "till"]


@pytest.mark.parametrize(("text", "needs_you"), [("Done.", 0), ("Done.\n\nShall I light it?", 1)])
def test_a_plain_done_does_not_need_the_user(shop, text, needs_you):
    add(shop, "oven")
    take(shop, "ann")
    reply_to_handoff(shop, "ann", "oven", text)
    assert show_status(shop).desk.needs_you.count == needs_you


def test_the_board_shows_each_job_in_its_column_and_its_notes_follow(shop, annex):
    for topic in ("oven", "till", "menu"):
        add(shop, topic)
    add(shop, "release", after=["oven", "till"])
    take(annex, "ann")
    close_handoffs(annex, "ann", ["oven"], "It is warm.")
    window = at_work(annex)
    window.runs(take)
    sync(shop)
    shown = run_here("status", cwd=shop.project).stdout
    for text, jobs in ((shown, "\nJobs\n"), (shop.read_text("generated/Overview.md"), "\n## Jobs\n")):
        assert re.search(
            r"(?s)Ready: 1.*menu.*Waiting on: 1.*release.*after till.*"
            r"Taken: 1.*till.*by claude-opus-5 · since 20[^\n]* · on annex.*"
            r"Done: 1.*oven.*on annex · It is warm",
            text.partition(jobs)[2],
        )
        assert "between agents" not in text
    window.seem_killed()
    assert show_status(shop).board.counts == {"ready": 2, "waiting": 1, "taken": 0, "done": 1}
    close_handoffs(shop, "user", ["till"])
    states = {note["topic"]: note["job_state"] for note in notes(shop, "handoff")}
    assert states == {"oven": "done", "till": "done", "menu": "ready", "release": "ready"}


def test_an_agent_with_only_a_shell_claims_a_job_and_gives_it_back(shop):
    file = add(shop, "oven").file
    append(shop, event("HANDOFF_RECEIVED", file, "ann"))
    assert take(shop, "bob") is None
    append(shop, event("WORK_END", f"Status: blocked. No clay for {file}.", "ann"))
    assert "No clay" in wait(shop, "bob", next=True, timeout=0).background.earlier_attempt


@pytest.mark.parametrize(
    ("text", "is_done"),
    [
        ("Which bricks should I use?", False),
        ("I could not build it: no bricks.", False),
        ("Failed to build it.", False),
        ("Failed joints are mended. Shall I paint it?", True),
    ],
)
def test_a_reply_needs_no_type_to_be_a_question_or_a_blocker(shop, text, is_done):
    add(shop, "oven")
    take(shop, "ann")
    reply_to_handoff(shop, "ann", "oven", text)
    assert (status_of(shop, "oven") == "answered") == is_done


@pytest.mark.parametrize("sender", ["user", "bob"])
def test_the_users_word_on_a_job_goes_to_its_holder_and_never_finishes_it(shop, sender):
    add(shop, "oven", sender)
    take(shop, "ann")
    assert reply_to_handoff(shop, "user", "oven", "Use red bricks.").recipients == ["ann"]
    assert status_of(shop, "oven") == "received"
    end(shop, "ann", "partial", "No bricks.")
    assert take(shop, "cy") == "oven"


def test_an_amended_job_is_withdrawn_by_its_first_name_but_not_finished_by_it(shop):
    add(shop, "oven", action="Test it")
    add(shop, "shop", after="oven")
    amend_handoff(shop, "user", "oven", "", priority="HIGH")
    given = run_here("wait", "--next", "--agent", "ann", cwd=shop.project).stdout
    assert all(words in given for words in ("HIGH", "Test it", "handoff show handoff_oven.user.md"))
    with printed_warnings() as warnings:
        close_handoffs(shop, "ann", ["oven"])
        assert show_handoff(shop, "oven_v2").handoff.waiting
        close_handoffs(shop, "user", ["oven"], "Cancelled.")
    assert status_of(shop, "oven_v2") == "closed"
    assert [warning.code for warning in warnings] == ["amended", "already_closed", "job_freed"]


def test_a_holder_hears_what_was_changed_and_why_the_job_is_off(shop):
    add(shop, "oven")
    holder = at_work(shop)
    holder.runs(take)
    holder.tool()
    amend_handoff(shop, "user", "oven", "Make it gas.")
    assert "amends handoff_oven.user.md: “Make it gas.”" in holder.tool()
    close_handoffs(shop, "user", ["oven_v2"], "We buy one.")
    assert "We buy one." in holder.tool()


def test_an_end_that_says_failed_gives_the_job_back(shop):
    file = add(shop, "oven").file
    append(shop, event("HANDOFF_RECEIVED", f"← user: {file}"), event("WORK_END", f"Status: failed\n{file}"))
    assert take(shop, "bob") == "oven"


def test_a_topic_that_is_used_again_never_gives_the_old_answer(shop):
    send_handoff(shop, "ann", "Drop the test data?", to="user", topic="data")
    reply_to_handoff(shop, "user", "data", "Yes.")
    again = send_handoff(shop, "ann", "Drop the real data?", to="user", topic="data").file
    with pytest.raises(Refused, match=again):
        wait(shop, "ann", "data", timeout=0)
    with pytest.raises(Refused, match=again):
        reply_to_handoff(shop, "user", "data", "No.")


def test_a_window_can_answer_its_twin_under_their_harnesss_name(shop):
    one, two = at_work(shop), at_work(shop, "two")
    one.runs(send_handoff, None, "Are you at the till?", to="claude", topic="till")
    assert "at the till" in two.tool()
    two.runs(reply_to_handoff, None, "till", "I am.")
    assert "I am." in one.runs(wait, None, "till", timeout=0).handoffs[1].text
    assert list_handoffs(shop, "waiting").handoffs == []


def test_a_withdrawn_job_is_not_said_to_be_done_by_anyone(shop):
    add(shop, "oven")
    add(shop, "till")
    close_handoffs(shop, "ann", [take(shop, "ann")])
    close_handoffs(shop, "user", ["till"], "We rent one.")
    said = run_here("status", cwd=shop.project).stdout
    assert "Build the oven. · by ann" in said and "Build the till. · closed by user" in said
    assert [item.title for day in show_status(shop).desk.done for item in day.items] == ["Build the oven."]
