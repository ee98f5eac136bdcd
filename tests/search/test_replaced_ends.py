"""An end that a hook logs before a commit stands only until the turn's own end."""

from driver import capture, search, sync
from helpers import git
from repositories import commit
from sessions.window import Window


def ends(vault, query):
    return [hit.snippet for hit in search(vault, query, type="WORK_END").hits]


def test_search_drops_a_provisional_end_once_it_is_replaced_and_keeps_real_ones(vault):
    git(vault.project, "init", "-q")
    capture(vault, "log")
    sync(vault)
    commit(vault)
    window = Window(vault)
    window.start()
    window.prompt("Add rye")
    window.write("rye.txt")
    window.run("git add rye.txt")
    window.run("git commit -m Rye")
    assert ["Committing" in end for end in ends(vault, "rye")] == [True]
    window.answer("Rye is in.")
    assert ["Rye is in." in end for end in ends(vault, "rye")] == [True]
    assert not any("Committing" in end for end in ends(vault, "committing"))
    window.prompt("go on")
    window.write("spelt.txt")
    window.answer("Rye has spelt beside it.")
    assert len(ends(vault, "rye")) == 2
