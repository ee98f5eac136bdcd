import pytest

from aimemory_vault.log.bodies import (
    decisions_in,
    read_caps,
    read_commits,
    read_context,
    read_fields,
    read_outcome,
    summarise,
    task_title,
)


@pytest.mark.parametrize(
    ("body", "status", "rest"),
    [
        ("Status: partial. Oven left.", "partial", "Oven left."),
        ("Blocked — no key", "blocked", "no key"),
        ("Blocked on the key", "blocked", "Blocked on the key"),
        ("complete\nSummary: baked", "complete", "baked"),
        ("**Status**: `complete`", "complete", ""),
        ("(complete)\nBaked.", "complete", "Baked."),
        ("状态：完成。烤箱已修好", "complete", "烤箱已修好"),
        ("상태: 완료", "complete", ""),
        ("Menu printed.", "ended", "Menu printed."),
        ("Complete rewrite is still to do", "ended", "Complete rewrite is still to do"),
        ("Status: not complete", "ended", "Status: not complete"),
        ("", "ended", ""),
    ],
)
def test_outcomes(body, status, rest):
    assert read_outcome(body) == (status, rest)


@pytest.mark.parametrize(
    "body",
    ["Task: Bake", "Capability used: none\nTask: Bake", "Bake\nthen rest", "**Task**: Bake", "任务：Bake"],
)
def test_the_title_of_a_task(body):
    assert task_title(body) == "Bake"


@pytest.mark.parametrize("body", ["> Print the\n> menu", "Print the menu"])
def test_a_prompt_need_not_be_quoted(body):
    assert summarise(["PROMPT"], body) == "Print the menu"


@pytest.mark.parametrize(
    ("kind", "body", "summary"),
    [
        ("HANDOFF", "→ bob: Look. See handoff_a.md.\nPriority: HIGH. Reply by: Friday.", "→ bob: Look."),
        ("HANDOFF", "→ bob: See handoff_a.md", "→ bob: See handoff_a.md"),
        ("HANDOFF_CLOSED", "← ann: handoff_a.md\nCompleted: It is lit.", "It is lit."),
        ("NOTE", "Lit.\n\n---", "Lit."),
        ("CHORE_DONE", "", "Chore done"),
    ],
)
def test_summaries_leave_out_the_routine_words(kind, body, summary):
    assert summarise([kind], body) == summary


@pytest.mark.parametrize(
    "line", ["Caps: web-search, shell-exec", "**Caps**: shell", "- caps: web-fetch audio"]
)
def test_a_leading_list_of_capabilities_is_no_title_or_summary(line):
    assert read_caps(f"{line}\nBake") == (line.partition(": ")[2], "Bake")
    assert task_title(f"{line}\nBake") == summarise(["NOTE"], f"{line}\nBake") == "Bake"
    assert read_outcome(f"{line}\nBlocked: no key") == ("blocked", "no key")


def test_a_sentence_about_caps_stays():
    assert task_title("Caps: the lock is stuck\nMend it") == "Caps: the lock is stuck"


def test_fields_are_free_pairs_and_the_first_wins():
    body = "Vendor: Acme\n- **Shoe size**: 9\nvendor: Other\nEmpty:\nplain prose"
    assert read_fields(body) == {"vendor": "Acme", "shoe size": "9"}


@pytest.mark.parametrize(
    "retype",
    [
        lambda body: body.replace("\n", " \n") + " ",
        lambda body: body.replace(" ", "\xa0"),
        lambda body: "\n".join(f"\x1b[32m{line}\x1b[0m" for line in body.split("\n")),
    ],
    ids=["trailing spaces", "no-break spaces", "colours"],
)
def test_what_cannot_be_seen_changes_no_reading(retype):
    start, end = (
        retype("Task: Bake rye\nStarted: session s1"),
        "Status: blocked. No key.\nCommits: 57c857c8\nTurn: 2",
    )
    assert (task_title(start), read_context(start).session) == ("Bake rye", "s1")
    assert (read_outcome(end := retype(end)), read_commits(end)) == (("blocked", "No key."), ["57c857c8"])
    assert decisions_in(["NOTE"], retype("Decision: whole cents")) == ["whole cents"]
    assert summarise(["HANDOFF"], retype("→ bob: Look. See handoff_a.md\nPriority: HIGH.")) == "→ bob: Look."
