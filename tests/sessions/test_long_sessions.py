"""A session that grows is read into the cache only from where it changed."""

import random

import pytest

from driver import capture, sync
from helpers import git, notes
from reading import assert_equals_fresh_build


@pytest.mark.parametrize("seed", range(2))
def test_the_notes_of_a_growing_session_equal_a_fresh_build(shop, window, seed):
    capture(shop, "log")
    sync(shop)
    chance = random.Random(seed)
    window.prompt("Add oats")
    window.write("oats.txt")
    window.run("git add -A && git commit -m Oats")
    window.answer()
    for number in range(6):
        window.prompt(chance.choice([f"Try recipe {number}", "go on"]))
        window.write("README.md", f"Recipe {number}\n")
        window.answer()
        if chance.random() < 0.5:
            window.prompt("Undo that, because it is too sour")
            window.run("git restore README.md")
            window.answer("I reverted it.")
    sync(shop)
    assert_equals_fresh_build(shop)
    git(shop.project, "commit", "-qam", f"No oats\n\nThis reverts commit {next(iter(window.story.commits))}.")
    sync(shop)
    assert sum("Tried before" in note.body for note in notes(shop, "file")) == 2
    assert_equals_fresh_build(shop)
