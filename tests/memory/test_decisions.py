import pytest

from aimemory_vault.log.bodies import decisions_in
from driver import (
    Refused,
    ask,
    context,
    list_decisions,
    list_memory,
    log_event,
    printed_warnings,
    run,
    search,
    start,
    sync,
)
from helpers import append, event, notes, unresolved_links, write
from reading import assert_equals_fresh_build, events, page

PAGE = "generated/All decisions.md"
RELAY = "From: ann\nTo: bob\nType: DECISION_RELAY\n\n## Summary\nThe shop shuts on Mondays.\n"
ENTRY = "### 2020-03-01 - Flour\n- Category: decision\n- Content: Buy from the mill.\n"


def listed(vault, **options):
    return {d.text: d for d in list_decisions(vault, **options).decisions}


def replace(vault, old, text):
    log_event(vault, "bob", "NOTE", text, supersedes=listed(vault)[old].id)


def brief(vault):
    return start(vault, "cy", peek=True).text


@pytest.fixture
def shop(vault):
    append(vault, event(body="Decision: keep orders in SQLite", when="2020-03-02 09:00"))
    append(vault, event("HANDOFF", "→ bob: see handoff_hours.ann.md", when="2020-03-03 09:00"))
    write(vault, "handoff_hours.ann.md", RELAY)
    write(vault, "agent-memory.md", ENTRY)
    return vault


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        ("NOTE", "Decision: rye\nTask-id: e0123456789ab", ["rye"]),
        ("NOTE", "Tasted both. We decided on rye.", ["We decided on rye."]),
        ("NOTE", "- Decision: rye\n- Decision: no salt", ["rye", "no salt"]),
        ("NOTE", "결정: 호밀", ["호밀"]),
        ("NOTE", "Rye after all\nSupersedes: e0123456789ab", ["Rye after all"]),
        ("DECISION", "Rye", ["Rye"]),
        ("WORK_END", "Status: complete.\nDecision: rye", ["rye"]),
        ("NOTE", "Decision: rye or spelt?", []),
        ("NOTE", "The decision is pending", []),
        ("PROMPT", "Decision: rye", []),
        ("MEMORY_PROPOSED", "Decision: rye", []),
    ],
)
def test_what_a_decision_is(kind, body, expected):
    assert decisions_in([kind], body) == expected


def test_events_relays_and_memory_are_listed_newest_first(shop):
    assert [decision.kind for decision in listed(shop).values()] == ["handoff", "event", "memory"]
    assert list(listed(shop, by="ann", until="2020-03-02")) == ["keep orders in SQLite"]
    sync(shop)
    assert all(text in page(shop, PAGE) for text in listed(shop))
    in_notes = {text for note in notes(shop) if note.properties.get("standing") for text in note["decisions"]}
    assert in_notes == set(listed(shop))


@pytest.mark.parametrize(
    ("old", "word"),
    [
        ("keep orders in SQLite", "SQLite"),
        ("The shop shuts on Mondays.", "Mondays"),
        ("Flour: Buy from the mill.", "mill"),
    ],
)
def test_a_superseded_record_is_flagged_and_follows_its_successor(shop, old, word):
    sync(shop)
    replace(shop, old, "Decision: do it otherwise")
    found = listed(shop)
    assert (found[old].status, found[old].superseded_by) == ("superseded", found["do it otherwise"].id)
    assert old not in listed(shop, standing=True)
    first, second = search(shop, word).hits
    assert (first.title, first.flags, second.flags) == ("Decision: do it otherwise", [], ["superseded"])
    before, _, after = context(shop, word).text.partition("do it otherwise")
    assert after and word not in before and (word not in after or "SUPERSEDED" in after)
    sync(shop)
    standing, _, replaced = page(shop, PAGE).partition("## Superseded")
    assert old in replaced and old not in standing
    [note] = (note for note in notes(shop) if note.properties.get("standing") is False)
    assert "otherwise" in note["superseded_by"] and "[!warning] Superseded" in note.body
    assert unresolved_links(shop) == []
    assert_equals_fresh_build(shop)


def test_a_brief_gives_what_stands_and_flags_the_rest(shop):
    assert "the mill" in brief(shop)
    replace(shop, "keep orders in SQLite", "Decision: use Postgres")
    replace(shop, "Flour: Buy from the mill.", "Grind our own")
    lines = brief(shop).splitlines()
    assert "the mill" not in brief(shop) and "Grind our own" in brief(shop)
    assert any("use Postgres (superseded: keep orders in SQLite)" in line for line in lines)
    assert all("superseded" in line for line in lines if "SQLite" in line)
    assert list_memory(shop).entries[0].flags == ["superseded"]


def test_a_chain_leads_to_the_one_that_stands(shop):
    replace(shop, "keep orders in SQLite", "Decision: use Postgres")
    replace(shop, "use Postgres", "Decision: use paper")
    assert [hit.title.split()[-1] for hit in search(shop, "SQLite").hits] == ["paper", "Postgres", "SQLite"]
    assert [hit.agent for hit in search(shop, "SQLite", by="ann").hits] == ["ann"]
    with printed_warnings() as warnings:
        replace(shop, "keep orders in SQLite", "Decision: use slates")
    assert "use paper" in warnings[0].message


def test_a_long_decision_still_supersedes(shop):
    replace(shop, "keep orders in SQLite", "Decision: " + "words " * 900)
    assert listed(shop)["keep orders in SQLite"].status == "superseded"


def test_what_cannot_be_superseded_is_refused_and_nothing_is_logged(shop):
    append(shop, event("WORK_START", "Task: Bake"))
    decision, task = events(shop)[0].id, events(shop)[-1].id
    cases = [("NOTE", "e000000000000"), ("NOTE", ""), ("NOTE", task), ("WORK_START", decision)]
    codes = []
    for kind, target in cases:
        with pytest.raises(Refused) as refusal:
            log_event(shop, "bob", kind, "Decision: no", supersedes=target)
        codes.append(refusal.value.code)
    assert codes == ["not_found", "not_found", "not_a_decision", "bad_supersedes"]
    assert len(events(shop)) == 3


def test_the_command_line_shows_the_id_that_it_takes(shop):
    lines = run("decisions", cwd=shop.project).stdout.splitlines()
    old = lines[lines.index("  keep orders in SQLite") - 1].split()[0]
    done = run(
        "log", "NOTE", "Decision: use Postgres", "--supersedes", old, "--agent", "bob", cwd=shop.project
    )
    assert done.returncode == 0
    assert f"{old}  2020-03-02  ann  SUPERSEDED by e" in run("decisions", cwd=shop.project).stdout


def test_each_decision_in_a_note_can_be_superseded_alone(vault):
    log_event(vault, "ann", "NOTE", "Decision: tabs.\nDecision: the MIT licence.")
    tabs = next(decision for decision in list_decisions(vault).decisions if decision.text == "tabs.")
    log_event(vault, "ann", "NOTE", "Decision: spaces.", supersedes=tabs.id)
    standing = list_decisions(vault, standing=True).decisions
    assert [decision.text for decision in standing] == ["spaces.", "the MIT licence."]


def test_superseding_an_event_with_several_decisions_names_them(vault):
    append(vault, event(body="Decision: tabs.\nDecision: the MIT licence."))
    target = list_decisions(vault).decisions[0].id
    answer = ask(vault, "log", "NOTE", "Decision: spaces.", "--agent=ann", f"--supersedes={target}")
    assert "tabs.; the MIT licence." in str(answer["warnings"])
