"""What the shared log gets of an agent's last message."""

import pytest

from driver import capture, list_decisions, list_events, log_event, send_handoff, show_handoff
from sessions.window import Window


@pytest.fixture
def window(shop):
    capture(shop, "log")
    window = Window(shop)
    window.prompt("Add rye")
    window.write("rye.txt")
    return window


def decided(vault):
    return sorted(decision.text for decision in list_decisions(vault).decisions)


def outcome(vault):
    return list_events(vault, type="WORK_END").events[-1].summary


@pytest.mark.parametrize(
    ("answer", "decisions"),
    [
        ("**Decision:** Use cents\nTests pass, 14 of 14", ["Use cents"]),
        ("Decision: use cents, since floats\ndrift.", ["use cents, since floats drift."]),
        ("### Decision: no ORM\n\n1. **Decision:** no cache.", ["no ORM", "no cache."]),
        ("Decision: use these:\n- httpx\n- attrs", ["use these: httpx; attrs"]),
        ("Decision:\n- Round up, as the law\n  says\n- Keep VAT", ["Round up, as the law says; Keep VAT"]),
        ("Decision:\n\n1. Redis\n2. Polling\n\nWhich do you prefer?", []),
        ("Decision:\n\n| Option | Verdict |\n|---|---|", []),
        ("Decision:\n\n```\nx = 1\n```\n\nA customer leaves in March.", []),
        ("It is one word. Decision:\n\nA customer leaves in March.", []),
        ("~~~\nDecision: a\n~~~\n\n    Decision: b\n\nWrite `x. Decision: c` so.\n> Decision: d", []),
        ("- Decision: pending, I need your input.\n- Decision: none needed.", []),
        ("".join(f"Decision: no {n}.\n" for n in range(10, 23)), [f"no {n}." for n in range(10, 23)]),
        ("It is long.\n\n" * 2000 + "Decision: the last word.", ["the last word."]),
    ],
    ids=range(13),
)
def test_only_what_was_decided_is_logged_and_all_of_it(shop, window, answer, decisions):
    window.answer(answer)
    assert decided(shop) == decisions


def test_a_decision_is_logged_once_though_another_begins_alike(shop, window):
    for text in ("use Redis for the cart.", "use cents, because floats drift."):
        log_event(shop, window.model, "NOTE", f"Decision: {text}")
    window.answer("Decision: use Redis.\nDecision: use cents.")
    assert decided(shop) == ["use Redis for the cart.", "use Redis.", "use cents, because floats drift."]


@pytest.mark.parametrize(
    ("answer", "summary"),
    [
        ("## Summary\n\nRye is not priced yet.\n\nMore.", "Rye is not priced yet."),
        ("Perfect!\n\nRye is in.\n\nMore.", "Perfect! Rye is in."),
        (
            "This is how it stands:\n\n- Rye fails.\n- Oats too.",
            "This is how it stands: Rye fails. Oats too.",
        ),
    ],
)
def test_the_outcome_is_no_mere_heading_or_lead_in(shop, window, answer, summary):
    window.answer(answer)
    assert outcome(shop) == f"Complete: {summary}"


def test_a_refused_commit_leaves_the_task_partial_though_a_pipe_hid_that(shop, window):
    window.shell("git commit -m Rye | tail -5")
    window.answer("The hook refused the commit.")
    assert outcome(shop).startswith("Partial")


def test_naming_a_handoff_does_not_answer_it(shop, window):
    file = send_handoff(shop, "gpt-5", "Is the rate right?", to=window.model).file
    window.answer(f"Rye is in. I have not answered {file} yet.")
    assert file in outcome(shop) and show_handoff(shop, file).handoff.waiting
