import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from driver import (
    Refused,
    add_memory,
    approve_memory,
    ask,
    cache_folder,
    context,
    dream,
    forget_memory,
    list_events,
    list_memory,
    reject_memory,
    result,
    run,
    search,
    show_status,
    sync,
    verify_memory,
)
from helpers import append, event, notes, snapshot, unresolved_links, write

FILE = "agent-memory.md"


def add(vault, title, text, **options):
    return add_memory(vault, "ann", title, text, **options)


def entry(title, content, date="2020-03-04", more=""):
    return f"\n### {date} - {title}\n- Content: {content}\n{more}"


def flags(vault):
    return {item.title: item.flags for item in list_memory(vault).entries}


def trail(vault):
    return [item.type for item in list_events(vault).events]


def test_the_same_title_replaces_the_older_entry_and_keeps_it(vault):
    add(vault, "Oven", "It runs at 220.")
    assert add(vault, "Oven", "It runs at 220.").action == "unchanged"
    assert add(vault, "OVEN", "It runs at 240.").superseded == ["Oven"]
    add(vault, "Heat", "The oven runs at 250.", supersedes="oven")
    assert flags(vault) == {"Heat": []}
    assert "[[Memory/retired.md]]" in vault.read_text(FILE)
    assert "at 220" in vault.read_text("Memory/retired.md")
    assert trail(vault) == ["MEMORY_ADDED"] * 3
    assert [hit.flags for hit in search(vault, "220").hits] == [["superseded"]]
    assert [hit.title for hit in context(vault, "oven").included] == ["Heat"]
    assert sorted(note["status"] for note in notes(vault, "memory")) == ["active", "superseded", "superseded"]


def test_a_contradiction_flags_both_until_one_is_forgotten(vault):
    first = add(vault, "Opens early", "The shop opens at six.")
    add(vault, "Opens late", "The shop opens at nine.", contradicts=first.id)
    assert flags(vault) == {"Opens early": ["contradicted"], "Opens late": ["contradicted"]}
    assert "Contradicts: Opens late" in context(vault, "six").text
    forget_memory(vault, "ann", "opens early")
    assert flags(vault) == {"Opens late": []}
    assert search(vault, "six").hits == [] and len(notes(vault, "memory")) == 1


def test_changed_evidence_is_flagged_everywhere_and_line_endings_are_no_change(vault):
    file = vault.project / "oven.py"
    file.write_bytes(b"heat = 220\n")
    add(vault, "Oven", "It runs at 220.", evidence=["oven.py"])
    file.write_bytes(b"heat = 220\r\n")
    assert run("memory", "verify", cwd=vault.project).returncode == 0
    file.write_bytes(b"heat = 240\n")
    assert run("memory", "verify", cwd=vault.project).returncode == 1
    assert search(vault, "oven", file="oven.py").hits[0].flags == ["evidence changed"]
    assert "EVIDENCE CHANGED" in context(vault, "oven").text
    add(vault, "Oven", "It runs at 220.", evidence=["oven.py"])
    assert verify_memory(vault).faults == []
    file.unlink()
    assert flags(vault) == {"Oven": ["evidence gone"]}


def test_a_note_follows_its_evidence_as_a_fresh_build_would(vault):
    write(vault, "INDEX.md", "# AIMemory Index\n")
    (vault.project / "oven.py").touch()
    append(vault, event(body="Measured 220."))
    add(
        vault,
        "Oven <%* x %>",
        "[status:: done] `=1`",
        evidence=["work.log:2", "oven.py"],
        expires="2031-01-01",
    )
    append(vault, event("FILES_MODIFIED", "- oven.py"), event("CORRECTION", "The NOTE of 09:10 meant 240"))
    sync(vault)
    (note,) = notes(vault, "memory")
    assert [link[:2] for link in note["evidence"]] == ["[[", "[["] and str(note["expires"]) == "2031-01-01"
    assert "<%" not in note.path.read_text() and "status::" not in note.body
    assert [item.state for item in verify_memory(vault).faults[0].evidence] == ["changed", "ok"]
    write(vault, "work.log", event())
    sync(vault)
    assert unresolved_links(vault) == []
    incremental = snapshot(vault.root)
    for folder in (cache_folder(), vault.root / "generated"):
        shutil.rmtree(folder)
    sync(vault)
    assert snapshot(vault.root) == incremental


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"text": "the key is ghp_" + "a1" * 18, "allow_personal": True}, "secret"),
        ({"title": "Ask owner@example.org"}, "personal_data"),
        ({"text": "Call +1 202 555 0100"}, "personal_data"),
        ({"text": "Card 4111 1111 1111 1111"}, "personal_data"),
        ({"text": " "}, "bad_entry"),
        ({"text": "x" * 5000}, "bad_entry"),
        ({"scope": "galaxy"}, "bad_scope"),
        ({"expires": "03/04/2031"}, "bad_date"),
        ({"evidence": ["../outside.txt"]}, "bad_evidence"),
        ({"evidence": ["AIMemory"]}, "bad_evidence"),
        ({"supersedes": "nothing"}, "no_entry"),
    ],
)
def test_a_refused_entry_changes_nothing(vault, options, code):
    (vault.project.parent / "outside.txt").touch()
    with pytest.raises(Refused) as refusal:
        add(vault, **{"title": "Oven", "text": "Hot."} | options)
    assert refusal.value.code == code and snapshot(vault.root) == {}


def test_personal_data_passes_with_the_flag_and_its_lookalikes_without(vault):
    add(vault, "Owner", "owner@example.org", allow_personal=True)
    add(vault, "Build", "git@example.org:shop, vite@5.0.1, icon@2x.png, 2031-03-04, id 20310304-101010-1234")
    assert list(flags(vault)) == ["Owner", "Build"]


def test_under_review_an_entry_is_unseen_until_approved(vault):
    add(vault, "Oven", "It runs at 220.")
    write(vault, "INDEX.md", "- MEMORY_REVIEW: on\n")
    proposal = add(vault, "Furnace", "It runs at 240.", supersedes="Oven")
    add(vault, "Rumour", "It runs on coal.")
    assert flags(vault) == {"Oven": [], "Furnace": ["proposed"], "Rumour": ["proposed"]}
    assert "240" not in vault.read_text(FILE) and show_status(vault).proposal_count == 2
    assert context(vault, "furnace 240 rumour").included == []
    assert approve_memory(vault, "user", proposal.id).id == proposal.id
    reject_memory(vault, "user", "rumour")
    assert flags(vault) == {"Furnace": []} and "240" in context(vault, "furnace").text
    assert trail(vault)[1:] == ["MEMORY_PROPOSED", "MEMORY_PROPOSED", "MEMORY_APPROVED", "MEMORY_REJECTED"]


def test_an_edit_keeps_every_byte_that_it_does_not_understand(vault):
    start = b"\xef\xbb\xbf# Mine\r\n\r\ncaf\xe9\r\n"
    end = b"\r\nA remark.\r\n\r\n### 2020-03-04 - Tin\r\n* **content:** Grease it.\r\n- Mood: calm\r\n"
    path = write(vault, FILE, start + b"\r\n### 2020-03-04 - Oven\r\n- Content: caf\xe9\r\n" + end)
    forget_memory(vault, "ann", list_memory(vault).entries[0].id)
    assert path.read_bytes() == start + end
    add(vault, "Salt", "Two\npercent.")
    assert path.read_bytes().startswith(start + end) and b"Two\r\n    percent." in path.read_bytes()


def test_a_utf16_file_is_read_and_extended(vault):
    write(vault, FILE, entry("오븐", "뜨겁다").replace("\n", "\r\n").encode("utf-16"))
    add(vault, "Salt", "Two percent.")
    assert [item.content for item in list_memory(vault).entries] == ["뜨겁다", "Two percent."]


def test_concurrent_adds_lose_no_entry(vault):
    def add_one(number):
        return result(vault, "memory", "add", f"Fact {number}", "text", "--agent", "ann")["title"]

    with ThreadPoolExecutor(6) as pool:
        titles = set(pool.map(add_one, range(6)))
    assert (
        set(flags(vault)) == titles and len(titles) == len(trail(vault)) == len(notes(vault, "memory")) == 6
    )


@pytest.mark.parametrize("arguments", [("add", "Oven", "Cold."), ("forget", "Oven"), ("dream",)])
def test_a_dry_run_writes_nothing(vault, arguments):
    write(vault, FILE, entry("Oven", "Hot."))
    assert ask(vault, "memory", *arguments, "--dry-run", "--agent", "ann")["result"]["dry_run"]
    assert [path.name for path in vault.root.iterdir()] == [FILE]
    assert (vault.root / FILE).read_text() == entry("Oven", "Hot.")


def test_a_dream_drops_only_what_is_outdated_and_reports_the_rest(vault):
    wording = "The dough needs nine hours to prove."
    text = "# Memory\n\nA remark.\n" + "".join(entry(f"Port {n}", "Open.") for n in range(70))
    text += entry("Sale", "Half price.", more="- Expires: 2020-04-01\n")
    text += entry("Dough", wording) + entry("Proving", wording, "2020-03-05", "- Category: warning\n")
    text += entry("Rising", wording, "2020-03-06") + entry("Port 1", "Closed.", "2020-03-09")
    text += "\n## Mine\n" + entry("Tin", "Grease it.")
    write(vault, FILE, text)
    assert flags(vault)["Sale"] == ["expired"] and "A dream is due" in run("status", cwd=vault.project).stdout
    done = dream(vault, "ann")
    assert done.dropped == {"duplicate": ["Dough"], "superseded": ["Port 1"], "expired": ["Sale"]}
    assert (vault.root / done.snapshot).read_text() == text and done.to_condense == done.lines_after - 70
    assert len(flags(vault)) == done.entries == 73
    after = vault.read_text(FILE)
    assert "A remark." in after and "## Mine\n\n### 2020-03-04 - Tin" in after
    assert "## Warnings\n\n### 2020-03-05 - Proving" in after
    assert dream(vault, "ann").snapshot is None and trail(vault) == ["MEMORY_DREAMED"]


def test_a_condensed_version_must_account_for_every_live_entry(vault, tmp_path):
    proof = "- Evidence: oven.py (sha256:0123456789abcdef)\n"
    original = entry("Oven", "Hot.", more=proof) + entry("Tin", "Grease it.")
    write(vault, FILE, original)
    file, merged = (
        tmp_path / "short.md",
        entry("Baking", "Hot oven, greased tin.", more="- Merges: Oven; Tin\n"),
    )
    for text, reason in [
        ("Some prose.", "no memory entry"),
        (entry("Oven", "Hot.", more=proof), "'Tin' .* is missing"),
        (merged, "'Oven' .* has lost evidence"),
        (merged + proof + "- Expires: 2020-01-01\n", "another expiry"),
        (merged + proof + "ghp_" + "a1" * 18, "secret"),
    ]:
        file.write_text(text)
        with pytest.raises(Refused, match=reason):
            dream(vault, "ann", file)
        assert snapshot(vault.root) == {FILE: original.encode()}
    file.write_text(merged + proof)
    assert (vault.root / dream(vault, "ann", file).snapshot).read_text() == original
    assert list(flags(vault)) == ["Baking"]


def test_the_same_words_confirm_an_entry_with_all_that_it_had(vault):
    for name in ("oven.py", "gone.py"):
        (vault.project / name).write_text("220")
    options = {"category": "decision", "expires": "2999-01-01", "evidence": ["oven.py", "gone.py"]}
    add(vault, "Oven", "It runs at 220.", **options)
    (vault.project / "oven.py").write_text("220, still")
    (vault.project / "gone.py").unlink()
    add(vault, "Oven", "It runs at 220.")
    [entry] = list_memory(vault).entries
    assert (entry.category, entry.expires, entry.flags) == ("decision", "2999-01-01", [])
    assert [item.target for item in entry.evidence] == ["oven.py"]
    add(vault, "Oven", "It runs at 220.", category="fact", expires="permanent")
    assert [(entry.category, entry.expires) for entry in list_memory(vault).entries] == [("fact", None)]


def test_a_dream_parts_no_entry_from_its_heading_or_from_the_text_below_it(vault):
    text = "# Memory\n" + entry("Reset", "Run this:") + "\n```\nmake reset\n```\n\n## Staging\n"
    text += entry("Wipe", "It may be wiped.", more="- Category: decision\n")
    write(vault, FILE, text)
    add_memory(vault, "ann", "Prices", "Whole cents.")
    dream(vault, "ann")
    assert vault.read_text(FILE).startswith(f"{text}\n## Facts\n")
