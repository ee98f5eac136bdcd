"""What a project already holds: decision records, a README, an AKBP knowledge base."""

import json

import pytest

from driver import (
    Refused,
    add_memory,
    doctor,
    import_bundle,
    init,
    list_decisions,
    list_memory,
    log_event,
    printed_warnings,
    result,
    run,
    run_here,
    search,
    start,
    sync,
)
from helpers import append, event, git, notes, write
from reading import assert_equals_fresh_build

RECORDS = {
    "0001-files.md": "# 1. Files\n\nDate: 2020-01-02\n\n## Status\n\nSuperceded by [2. Rows](0002-rows.md)\n",
    "0002-rows.md": "# 2. Rows\nDate: 2020-02-03\n## Status\nAccepted\n## Decision\nOrders are rows.\n",
    "0003-queue.md": "---\nstatus: on hold\n---\n# Queue\n\n## Decision Outcome\n\nChosen: none.\n",
    "0004-cache.md": "# Cache\n\n* Status: rejected\n",
    "0005-names.md": "---\nsupersedes: ADR-0006\n---\n# Names\n",
    "0006-numbers.md": "# Numbers\n",
    "README.md": "# Decisions\n",
    "adr-template.md": "# {title}\n",
}


@pytest.fixture
def shop(vault):
    for name, text in RECORDS.items():
        write(vault, f"../docs/adr/{name}", text)
    write(vault, "../README.md", "Shop\n====\n\nIt sells bread.\n")
    return vault


def test_init_and_doctor_offer_the_folders_that_they_see(shop):
    for name in ("EchoesVault/pages/a.md", "kb/wiki/a.md", "kb/akbp.json", "memory-bank/a.md", "wiki/a.md"):
        write(shop, f"../{name}", "# A\n")
    write(shop, "../.gitignore", "memory-bank/\n")
    git(shop.project, "init")
    line = "- PAGES: docs/adr; EchoesVault/pages; kb/wiki"
    assert f"`{line}`" in run("init", "--no-input", cwd=shop.project).stdout
    assert any(line in finding.hint for finding in doctor(shop).problems)
    run_here("init", stdin="y\n" + "n\n" * 9, cwd=shop.project, is_terminal=True)
    assert f"{line}\n" in shop.read_text("INDEX.md") and search(shop, "rows").hits
    assert not any("PAGES" in finding.hint for finding in doctor(shop).problems)


def test_decision_records_are_listed_with_their_status(shop):
    write(shop, "INDEX.md", "- PAGES: docs/adr\n")
    found = {d.id[9:13]: (d.status, d.stated_status) for d in list_decisions(shop).decisions}
    assert found == {
        "0001": ("superseded", "superseded"),
        "0002": ("standing", "accepted"),
        "0003": ("on hold", "on hold"),
        "0004": ("rejected", "rejected"),
        "0005": ("standing", None),
        "0006": ("superseded", "superseded"),
    }
    assert list_decisions(shop).decisions[1].superseded_by == "docs/adr/0002-rows.md"
    brief = start(shop, "ann", peek=True).text
    assert "template" not in brief
    assert "docs/adr/0002-rows.md: 2. Rows: Orders are rows." in brief and "1. Files" not in brief


def test_the_overview_is_filled_in_until_someone_edits_it(shop):
    init(shop.project)
    write(shop, "pages/oven.md", "---\nsummary: How it bakes.\nstack: [Go]\n---\n# Oven\n")
    append(
        shop, *(event(body=f"Decision: rule {n} holds.", when=f"2020-03-04 09:{n}") for n in range(10, 50))
    )
    sync(shop)
    text = shop.read_text("PROJECT_OVERVIEW.md")
    assert all(words in text for words in ("It sells bread.", "How it bakes.", "rule 49"))
    assert "(none yet)" not in text and text.count("\n") < 45
    assert [hit.kind for hit in search(shop, '"rule 49"').hits] == ["event"]

    write(shop, "PROJECT_OVERVIEW.md", text := text.replace("bread", "cake"))
    log_event(shop, "ann", "NOTE", "Decision: close on Mondays.")
    assert shop.read_text("PROJECT_OVERVIEW.md") == text
    log_event(shop, "ann", "NOTE", "Decision: no rule.", supersedes=list_decisions(shop).decisions[1].id)
    text = shop.read_text("PROJECT_OVERVIEW.md")
    assert "It sells cake." in text and "rule 49" not in text


def test_a_decision_that_resembles_another_shows_how_to_supersede_it(vault):
    log_event(vault, "ann", "NOTE", "Decision: the default delivery fee is 5 euros")
    old = list_decisions(vault).decisions[0].id
    with printed_warnings() as warnings:
        log_event(vault, "ann", "NOTE", "Decision: the default oven is the new one")
        assert not warnings
        log_event(vault, "ann", "NOTE", "Decision: the default delivery fee is 0 euros")
    assert [(w.message[-7:], f"--supersedes {old}" in w.hint) for w in warnings] == [("5 euros", True)]


def test_a_brief_has_each_decision_once_and_fills_its_room_with_the_newest_facts(vault):
    facts = (
        f"### 2020-{1 + n % 12:02}-{1 + n // 12:02} - Fact {n}\n- Content: It holds.\n\n" for n in range(61)
    )
    write(vault, "agent-memory.md", "".join(facts))
    append(
        vault,
        event(body="Decision: bake at night."),
        event(body="Decision: Bake at night", agent="cy"),
        event("WORK_END", "Status: complete. Done. Decision: sell by weight.", agent="bob"),
        event(body="Decision: prices are cents."),
    )
    add_memory(vault, "ann", "Prices", "prices are cents.", category="decision")
    brief = start(vault, "bob", peek=True, task="bake at night").text.lower()
    assert [brief.count(words) for words in ("sell by weight", "prices are cents")] == [1, 1]
    assert brief.partition("## for this task")[0].count("bake at night") == 0
    brief = start(vault, "bob", peek=True).text
    assert brief.lower().count("bake at night") == 1 and brief.count("It holds.") == 61
    assert brief.index("Fact 59:") < brief.index("Fact 11:") < brief.index("Fact 60:")


def test_a_files_note_follows_what_is_known(vault):
    append(vault, event("FILES_MODIFIED", "src/ovens/oven.py"))
    sync(vault)
    write(vault, "oven.md", "# Ovens\nAll in `src/ovens/`.\n")
    write(vault, "map.md", "# Map\nAll in `src/`.\n")
    append(vault, event(body="Decision: oven.py stays small."))
    sync(vault)
    (note,) = notes(vault, "file")
    assert "\n\n- Page: [[oven.md|Ovens]]\n- Decision: " in note.body
    (vault.root / "oven.md").unlink()
    sync(vault)
    assert_equals_fresh_build(vault)


def claim(name, text, **more):
    return json.dumps(
        {"id": name, "text": text, "status": "stable", "created_at": "2020-04-01T09:00:00Z"} | more
    )


def test_claims_become_memory_with_their_evidence_and_status(vault):
    claims = [
        claim("old", "Bake by day.", status="superseded"),
        claim(
            "new", "Bake by night.", type="decision", supersedes=["old"], evidence=["s1", "https://x.test/a"]
        ),
        claim("doubt", "Rye sells.", status="contested"),
        claim("hidden", "Gone.", status="redacted"),
        claim("own", "Mine.", scope="private"),
        claim("key", "The key is ghp_" + "aB3" * 12),
        "{broken",
    ]
    write(vault, "work.log", "")
    write(vault, "../kb/claims/claims.jsonl", "\n".join(claims))
    write(vault, "../kb/raw/sources/sources.jsonl", json.dumps({"id": "s1", "locator": "raw/note.md"}))
    write(vault, "../kb/raw/note.md", "A note.")
    assert import_bundle(vault, "kb", dry_run=True).added == ["new"] and not list_memory(vault).entries

    done = import_bundle(vault, "kb")
    assert [reason.split(": ")[0] for reason in done.left_out] == [
        "claims/claims.jsonl:7",
        "hidden",
        "own",
        "key",
    ]
    entries = result(vault, "memory", "list", "--all").entries
    assert [(e.content, e.status, e.date) for e in entries] == [
        ("Bake by night.", "active", "2020-04-01"),
        ("Rye sells.", "proposed", "2020-04-01"),
        ("Bake by day.", "superseded", "2020-04-01"),
    ]
    assert [(e.target, e.state) for e in entries[0].evidence] == [
        ("kb/raw/note.md", "ok"),
        ("https://x.test/a", "unchecked"),
    ]
    assert import_bundle(vault, "kb").known == ["old", "new", "doubt"]
    with pytest.raises(Refused, match="has no claims"):
        import_bundle(vault, "kb/raw")


def test_a_reversal_resembles_its_decision_whatever_the_reasons(vault):
    log_event(vault, "ann", "NOTE", "Decision: keep keys sorted by default, because site builders diff them")
    with printed_warnings() as warnings:
        log_event(vault, "bob", "NOTE", "Decision: keys are not sorted by default, since users asked")
    assert [warning.code for warning in warnings] == ["similar_decision"]


def test_a_record_retires_the_one_that_its_status_supersedes(vault):
    write(vault, "adr/0001-files.md", "# 1. Files\n\n## Status\n\nAccepted\n")
    write(vault, "adr/0002-rows.md", "# 2. Rows\n\n## Status\n\nAccepted\n\nSupersedes [1](0001-files.md)\n")
    assert [decision.text for decision in result(vault, "decisions", "--standing").decisions] == ["2. Rows"]
