"""NOTE_NAMES and EVENT_NOTES_SINCE."""

import os
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aimemory_vault.base.names import note_name_form, readable_name
from aimemory_vault.base.vault import find_vault
from aimemory_vault.doctor import checks
from aimemory_vault.notes.disk import notes_on_disk
from driver import doctor, result, show_handoff, sync
from helpers import append, event, unresolved_links, write
from reading import assert_equals_fresh_build, events, handoffs, page, problems

READABLE, SINCE = "- NOTE_NAMES: readable\n", "- EVENT_NOTES_SINCE: 2031-03\n"


def configure(vault, lines):
    kept = re.sub(r"(?m)^- (NOTE_NAMES|EVENT_NOTES_SINCE).*\n", "", vault.read_text("INDEX.md"))
    os.utime(write(vault, "INDEX.md", lines + kept), (1, 1))
    return sync(vault)


def names(vault, folder):
    return sorted(path.stem for path in (vault.root / "generated" / folder).rglob("*.md"))


def words(vault, folder):
    return [name.rpartition(" (")[0] for name in names(vault, folder)]


@pytest.fixture
def shop(vault):
    february = {"when": "2031-02-10 09:10"}
    write(vault, "plan.ann.md", "# Oven plan\n")
    write(
        vault, "handoff_topic-0a1b2c.ann.md", "# 烤箱坏了\n**From**: ann\n**To**: bob\n**Type**: QUESTION\n"
    )
    write(vault, "agent-memory.md", "### 2031-03-04 - Pão de centeio\n- Scope: project\n- Content: rye\n")
    append(
        vault,
        event("WORK_START", "Task: 결제 모듈 고치기", **february),
        event("FILES_MODIFIED", "- shop/__init__.py\n- till/__init__.py", **february),
        event("NOTE", "Read plan.ann.md\nsecond line <% x %>", **february),
        event("HANDOFF", "→ bob: see handoff_topic-0a1b2c.ann.md and plan.ann.md"),
        event("NOTE", "Warm", agent="gpt-5.5"),
    )
    sync(vault)
    return vault


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fix: the [[oven]] #1 | 100%% <% x %>", "Fix the oven 1 100 x"),
        ("भुगतान सेवा ✅️", "भुगतान सेवा"),
        (unicodedata.normalize("NFD", "결제 ação"), "결제 ação"),
        (".gitignore", "gitignore"),
        ("aux.c", "aux c"),
        ("handoff_oven.md", "handoff oven.md"),
        ("../\u202e\x00", "Untitled"),
        ("word " * 30, ("word " * 10).strip()),
        ("烤" * 100, "烤" * 32),
    ],
)
def test_a_readable_name_leads_with_the_words(text, expected):
    assert readable_name(text, "key")[:-10] == expected


def test_a_readable_name_never_changes():
    assert readable_name("Fix the oven", "tasks e0123456789ab") == "Fix the oven (89qyte0)"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text() | st.text("aA.é\u0301 ß#[烤"))
def test_any_text_gives_a_safe_name(text):
    name = readable_name(text, "key", "2031-03-04")
    assert len(name.encode()) < 120 and len(name) <= 60 and name.isprintable() and name[0] not in ". "
    assert not re.search(r'[\\/:*?"<>|#^\[\]%`]', name) and unicodedata.is_normalized("NFC", name)
    assert note_name_form(name.casefold()) == "readable"
    other = readable_name(text.swapcase(), "key", "2031-03-04")
    assert other == name or other.casefold() != name.casefold()


def test_every_kind_of_note_gets_a_readable_name(shop):
    configure(shop, READABLE)
    assert words(shop, "tasks") == ["결제 모듈 고치기"] and words(shop, "handoffs") == ["烤箱坏了"]
    assert words(shop, "files") == ["__init__.py in shop", "__init__.py in till"]
    assert words(shop, "memory") == ["Pão de centeio"] and "Note by gpt-5.5, Warm" in words(shop, "events")
    assert "@ann" in names(shop, "agents") and "@gpt-5.5" in words(shop, "agents")
    assert f"[[{names(shop, 'handoffs')[0]}|thread]]" in shop.read_text("INDEX.md")
    [handoff] = handoffs(shop).values()
    for given_name in (handoff.note, unicodedata.normalize("NFD", names(shop, "handoffs")[0].upper())):
        assert show_handoff(shop, given_name).handoff.file == handoff.file


@pytest.mark.parametrize("then", [READABLE, ""])
def test_a_name_says_who_joined_or_is_done_and_links_from_0_2_0_still_lead_there(vault, then):
    append(vault, event("RE_ENGAGED", "Harness: Codex CLI", "bob"), event("WORK_END", "done", "bob"))
    configure(vault, READABLE)
    assert words(vault, "events") == ["Work end by bob, Complete", "bob joined from Codex CLI"]
    former = [readable_name(logged.summary, logged.id, logged.date) for logged in events(vault)]
    write(vault, "mine.md", " ".join(f"[[{name}]]" for name in former))
    configure(vault, then)
    assert names(vault, "moved") == sorted(former) and unresolved_links(vault) == []
    assert_equals_fresh_build(vault)


def test_a_handoff_whose_title_changes_takes_its_links_along(shop):
    configure(shop, READABLE)
    write(shop, "handoff_topic-0a1b2c.ann.md", "# 烤箱好了\n**From**: ann\n**To**: bob\n")
    sync(shop)
    assert words(shop, "handoffs") == ["烤箱好了"] and unresolved_links(shop) == []
    assert_equals_fresh_build(shop)


@pytest.mark.parametrize("setting", [READABLE, SINCE, READABLE + SINCE])
def test_switching_is_clean_both_ways(shop, setting):
    def generated():
        return {path: path.read_bytes() for path in (shop.root / "generated").rglob("*.md")}

    before, index = generated(), shop.read_text("INDEX.md")
    assert not configure(shop, setting).rescued
    assert generated() != before and unresolved_links(shop) == []
    assert_equals_fresh_build(shop)
    assert not configure(shop, "").rescued
    assert generated() == before and shop.read_text("INDEX.md") == index


@pytest.mark.parametrize("command", ["status", "events", "search 결제", "memory list", "handoff list"])
def test_results_lead_to_notes_that_exist(shop, command):
    def note_paths(value):
        if isinstance(value, dict):
            yield from filter(None, [value.get("note")])
            value = list(value.values())
        for item in value if isinstance(value, list) else ():
            yield from note_paths(item)

    configure(shop, READABLE + SINCE)
    paths = list(note_paths(result(shop, *command.split())))
    assert paths and all((shop.root / path).is_file() for path in paths)


def test_index_lines_written_under_the_default_names_are_not_taken_for_edits(shop):
    """A teammate's older release writes them, whatever the setting says."""
    theirs = shop.read_text("INDEX.md")
    configure(shop, READABLE)
    ours = shop.read_text("INDEX.md")
    (shop.root / ".aimemory/index-lines").write_text(ours)
    os.utime(write(shop, "INDEX.md", READABLE + theirs), (1, 1))
    sync(shop)
    assert shop.read_text("INDEX.md") == ours


def test_folded_events_stand_whole_in_their_day(shop):
    configure(shop, SINCE)
    assert len(names(shop, "events")) == 2
    day = page(shop, "generated/days/2031-02-10.md")
    assert "second line <\u200b% x %>" in day
    for folded in events(shop)[:3]:
        assert folded.note == "generated/days/2031-02-10.md" and f" ^{folded.id}\n\n" in day
        assert f"[[2031-02-10#^{folded.id}|" in page(shop, f"generated/tasks/{names(shop, 'tasks')[0]}.md")
    append(shop, event("CORRECTION", "2031-02-10 09:10 was wrong"))
    sync(shop)
    assert "[!warning]" in page(shop, "generated/days/2031-02-10.md")


@pytest.mark.parametrize(("first", "then"), [("", READABLE), (READABLE, ""), ("", SINCE)])
def test_links_in_documents_outlive_a_switch(shop, first, then):
    configure(shop, first)
    linked = [name for folder in ("events", "tasks", "files", "handoffs") for name in names(shop, folder)]
    linked += names(shop, "memory") + names(shop, "agents")
    mine = write(shop, "mine.md", " ".join(f"[[{name}]]" for name in linked))
    sync(shop)
    assert names(shop, "moved") == []
    configure(shop, then)
    assert names(shop, "moved") and set(linked) <= set(names(shop, "")) and unresolved_links(shop) == []
    assert_equals_fresh_build(shop)
    write(shop, "work.log", event("NOTE", "Warm", agent="gpt-5.5"))
    sync(shop)
    assert_equals_fresh_build(shop)
    mine.unlink()
    sync(shop)
    assert names(shop, "moved") == []


def test_a_name_listed_in_decomposed_form_is_the_same_note(shop):
    configure(shop, READABLE)
    [note] = (shop.root / "generated/tasks").iterdir()
    twin = note.with_name(unicodedata.normalize("NFD", note.name))
    if not twin.exists():
        os.link(note, twin)  # one file under both spellings, as on HFS+
    listed = {path for path, _ in notes_on_disk(find_vault(shop.root)) if "/tasks/" in path}
    assert listed == {f"generated/tasks/{note.name}"}


@pytest.mark.parametrize("line", ["NOTE_NAMES: pretty", "EVENT_NOTES_SINCE: 2031-13", "EVENT_NOTES_SINCE: x"])
def test_a_bad_value_is_reported_and_changes_nothing(shop, line):
    assert not configure(shop, f"- {line}\n").removed
    assert "bad_setting" in str(problems(shop))


def test_doctor_suggests_a_month_for_a_large_vault(shop, monkeypatch):
    def hints():
        return sorted(set(re.findall(r"- EVENT_NOTES_SINCE: [\d-]+", str(doctor(shop)))))

    assert hints() == []
    monkeypatch.setattr(checks, "MOST_NOTES", 6)
    assert hints() == [SINCE.strip()]
    configure(shop, SINCE)
    assert hints() == []


def test_notes_link_to_each_other_without_events(shop):
    task, handoff = (names(shop, folder)[0] for folder in ("tasks", "handoffs"))
    assert f"[[{handoff}|" in page(shop, f"generated/tasks/{task}.md")
    for note in (f"tasks/{task}", f"handoffs/{handoff}", "agents/@ann"):
        assert "- [[plan.ann.md]]" in page(shop, f"generated/{note}.md")
    (shop.root / "plan.ann.md").unlink()
    sync(shop)
    assert_equals_fresh_build(shop)
