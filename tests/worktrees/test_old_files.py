"""However old a file of another worktree is, a change in place is seen by the next command."""

import os

from driver import search
from helpers import event, write
from repositories import commit, repository, worktree

LONG_AGO = (1_000_000_000, 1_000_000_000)


def test_an_append_to_the_oldest_log_and_an_edit_that_keeps_size_and_time(tmp_path, monkeypatch):
    home = repository(tmp_path / "shop", monkeypatch)
    for day in range(1, 29):
        write(home, f"sessions/2020-02-{day:02}T09-00__ann__a.log", event(when=f"2020-02-{day:02} 09:00"))
    write(home, "recipes.md", "# Recipes\n\nUse wheat.\n")
    commit(home)
    side = worktree(home, "side")
    log, page = side.root / "sessions/2020-02-01T09-00__ann__a.log", side.root / "recipes.md"
    for path in (log, page):
        os.utime(path, LONG_AGO)
    assert not search(home, "spelt oven").hits
    with open(log, "a") as file:
        file.write(event(body="The oven is hot."))
    assert [hit.snippet for hit in search(home, "oven").hits] == ["The oven is hot."]
    page.write_text("# Recipes\n\nUse spelt.\n")
    os.utime(page, LONG_AGO)
    assert [hit.snippet for hit in search(home, "spelt").hits] == ["Use spelt."]
