"""A sync service's copies under any name, other files of events, and iCloud's placeholders."""

import pytest

from driver import Refused, Vault, doctor, export_bundle, import_bundle, init, list_memory, log_event, sync
from helpers import event, snapshot, write
from reading import assert_equals_fresh_build, bodies, problems, statuses

SHARED = event(body="shared", when="2031-03-04 09:00")
OWN = event(body="own", when="2031-03-04 10:00")
HANDOFF = "# Oven\n\n**From**: ann\n**To**: bob\n**Date**: 2031-03-04\n**Type**: QUESTION\n\nIs it hot?\n"
CLOSED = event("HANDOFF_CLOSED", "handoff_oven.ann.md", "bob")
SUFFIXES = [
    " 2",
    " (1)",
    "-DESKTOP-AB12CD3",
    "-Anns MacBook Air",
    " (Ann の競合コピー 2031-03-04)",
    " - Kopie",
]


def entry(title):
    return f"\n### 2031-03-04 - {title}\n- Content: About {title}.\n"


def copies_left(vault):
    return [problem.file for problem in doctor(vault, fix=True).problems if problem.code == "conflict_copy"]


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        *(("work.log", f"work{suffix}.log") for suffix in (*SUFFIXES, "-bakery")),
        ("work.log", "Kopie von work.log"),
        ("archive/work-2031-03-04.log", "archive/work-2031-03-04-BAKERY.log"),
        ("archive/work-2031-03-04.log", "archive 2/work-2031-03-04.log"),
        ("sessions/ann.log", "sessions/ann (copie en conflit).log"),
    ],
)
def test_a_copy_of_a_log_is_read_reported_and_absorbed(vault, original, copy):
    write(vault, original, SHARED)
    write(vault, copy, SHARED + OWN)
    assert (bodies(vault), problems(vault)) == (["shared", "own"], [("conflict_copy", copy, None)])
    assert copies_left(vault) == [] and not (vault.root / copy).exists()
    assert bodies(vault) == ["shared", "own"]


def test_a_log_is_a_copy_only_while_its_original_is_there(vault):
    write(vault, "sessions/ann-BAKERY.log", SHARED + OWN)
    assert problems(vault) == []
    original = write(vault, "sessions/ann.log", SHARED)
    assert problems(vault) == [("conflict_copy", "sessions/ann-BAKERY.log", None)]
    original.unlink()
    assert problems(vault) == []


def test_a_log_that_only_extends_a_name_is_no_copy(vault):
    write(vault, "sessions/ann.log", SHARED)
    write(vault, "sessions/ann-2.log", OWN)
    write(vault, "worker.log", "starting\n[2031-03-04 09:10] QUEUE_FULL retrying\n")
    write(vault, "picture.png", bytes(range(256)))
    assert (bodies(vault), problems(vault)) == (["shared", "own"], [])


@pytest.mark.parametrize(
    "name",
    ["build.log", "archive/old.log", "tmp/work.log", "work.log.bak", "events", "work.md", "work.log.md"],
)
def test_another_file_of_events_is_reported_while_it_holds_them(vault, name):
    write(vault, name, OWN)
    assert (bodies(vault), problems(vault)) == ([], [("unread_log", name, None)])
    write(vault, name, "nothing")
    assert problems(vault) == []


@pytest.mark.parametrize("suffix", [*SUFFIXES, "-bakery"])
def test_a_copy_of_a_closed_handoff_does_not_wait(vault, suffix):
    copy = f"handoff_oven.ann{suffix}.md"
    write(vault, "work.log", CLOSED)
    write(vault, "handoff_oven.ann.md", HANDOFF)
    write(vault, copy, HANDOFF.replace("\n", "\r\n"))
    assert (statuses(vault), problems(vault)) == ({"oven": "closed"}, [("conflict_copy", copy, None)])
    assert copies_left(vault) == [] and len(snapshot(vault.root / "rescued")) == 1


@pytest.mark.parametrize("mark", [*SUFFIXES, ".sync-conflict-20310304-ABC"])
def test_a_mark_before_the_author_makes_a_copy_too(vault, mark):
    copy = f"handoff_oven{mark}.ann.md"
    write(vault, copy, HANDOFF)
    sync(vault)
    write(vault, "handoff_oven.ann.md", HANDOFF)
    sync(vault)
    assert (statuses(vault), problems(vault)) == ({"oven": "open"}, [("conflict_copy", copy, None)])
    assert_equals_fresh_build(vault)
    assert copies_left(vault) == []


@pytest.mark.parametrize(("mark", "text"), [("-2", HANDOFF), (" (1)", HANDOFF.replace("bob", "cy"))])
def test_a_second_handoff_of_one_author_is_no_copy(vault, mark, text):
    write(vault, "handoff_oven.ann.md", HANDOFF)
    write(vault, f"handoff_oven{mark}.ann.md", text)
    assert (list(statuses(vault).values()), problems(vault)) == (["open", "open"], [])


def test_a_copy_with_words_of_its_own_is_left_to_a_person(vault):
    write(vault, "handoff_oven.ann.md", HANDOFF)
    write(vault, "handoff_oven.ann-BAKERY.md", HANDOFF + "And the proofer?\n")
    assert copies_left(vault) == ["handoff_oven.ann-BAKERY.md"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("handoff_oven-2.md", HANDOFF.replace("hot", "clean")),
        ("handoff_oven 2.md", HANDOFF.replace("bob", "cy")),
        ("handoff_oven2.md", HANDOFF),
    ],
)
def test_another_handoff_with_a_longer_name_still_waits(vault, name, text):
    write(vault, "handoff_oven.md", HANDOFF)
    write(vault, name, text)
    assert (list(statuses(vault).values()), problems(vault)) == (["open", "open"], [])


@pytest.mark.parametrize("copy", ["handoff_oven 2.md", "handoff_oven (conflict 1).md"])
def test_a_copy_is_the_handoff_while_its_original_is_gone(vault, copy):
    write(vault, copy, HANDOFF)
    for exists in (False, True, False):
        original = write(vault, "handoff_oven.md", HANDOFF)
        if not exists:
            original.unlink()
        sync(vault)
        assert list(statuses(vault).values()) == ["open"]
        assert_equals_fresh_build(vault)


@pytest.mark.parametrize("suffix", [*SUFFIXES, "-bakery"])
def test_fix_merges_a_copy_of_the_memory_and_revives_nothing(vault, suffix):
    copy = f"agent-memory{suffix}.md"
    write(vault, "agent-memory.md", "# Agent memory\n" + entry("Rye") + entry("Oats"))
    write(vault, "Memory/retired.md", entry("Barley") + "- Status: forgotten\n")
    write(vault, copy, "# Agent memory\n" + entry("Rye") + entry("Barley") + entry("Spelt"))
    assert problems(vault) == [("conflict_copy", copy, None)]
    assert copies_left(vault) == []
    assert [found.title for found in list_memory(vault).entries] == ["Rye", "Oats", "Spelt"]


def test_a_bundle_carries_the_events_of_copies_and_no_other_file(vault, tmp_path):
    for name, text in {"work.log": SHARED, "work-BAKERY.log": OWN, "worker.log": "x", "a.txt": "x"}.items():
        write(vault, name, text)
    assert export_bundle(vault, tmp_path / "all.zip").files == ["work-BAKERY.log", "work.log"]
    other = Vault(tmp_path / "other/AIMemory")
    write(other, "work.log", SHARED)
    assert [import_bundle(other, tmp_path / "all.zip").events for _ in range(2)] == [1, 0]
    assert bodies(other) == ["shared", "own"]


@pytest.mark.parametrize("name", ["work.log", "archive/work-2031-03-04.log", "handoff_oven.md", "INDEX.md"])
def test_a_placeholder_is_an_error_and_nothing_is_put_in_its_place(vault, name):
    init(vault.root)
    path = write(vault, name, "")
    path.rename(path.with_name(f".{path.name}.icloud"))
    write(vault, ".picture.png.icloud", "stub")
    found = doctor(vault, fix=True).problems
    assert [(p.code, p.severity, p.file, p.count) for p in found] == [("not_downloaded", "error", name, 1)]
    sync(vault)
    assert not path.exists()


def test_logging_beside_a_placeholder_is_refused(vault):
    write(vault, ".work.log.icloud", "stub")
    with pytest.raises(Refused, match="iCloud"):
        log_event(vault, "ann", "NOTE", "Rye.")
    assert not (vault.root / "work.log").exists()
