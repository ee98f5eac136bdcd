"""An upgrade loses nothing that a person typed, even where it looks like a formatter's work."""

import pytest

from aimemory_vault.setup import seeding
from driver import export_bundle, init, upgrade
from helpers import snapshot, write

NAME = "PROTOCOL.md"


@pytest.fixture(autouse=True)
def seeded(vault):
    init(vault.root)


def release_a_newer_one(monkeypatch):
    newer = seeding._template() | {NAME: b"# Newer\n"}
    monkeypatch.setattr(seeding, "_template", lambda: newer)


def edit_punctuation(vault):
    mine = (vault.root / NAME).read_bytes().replace(b", ", b"; ", 1)
    return write(vault, NAME, mine).read_bytes()


def test_an_edit_of_punctuation_stays_until_there_is_news_and_is_then_rescued(vault, monkeypatch):
    mine = edit_punctuation(vault)
    assert upgrade(vault).refreshed == [] and (vault.root / NAME).read_bytes() == mine
    release_a_newer_one(monkeypatch)
    done = upgrade(vault)
    assert done.refreshed == [NAME] and [(vault.root / name).read_bytes() for name in done.rescued] == [mine]


def test_replace_takes_back_an_edit_of_punctuation(vault):
    shipped, mine = (vault.root / NAME).read_bytes(), edit_punctuation(vault)
    upgrade(vault, replace=[NAME])
    assert (vault.root / NAME).read_bytes() == shipped
    assert list(snapshot(vault.root / "rescued").values()) == [mine]


def test_a_file_that_nobody_touched_leaves_no_copy_and_is_not_missed_from_a_bundle(vault, monkeypatch, home):
    release_a_newer_one(monkeypatch)
    assert export_bundle(vault, home / "all.zip").left_out == []
    done = upgrade(vault)
    assert (done.refreshed, done.rescued) == ([NAME], [])
