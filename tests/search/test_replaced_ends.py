"""An end that a hook logs before a commit stands only until the turn's own end."""

from driver import capture, search, sync
from helpers import append, event, git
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
    assert ["Logged at the commit" in end for end in ends(vault, "rye")] == [True]
    window.answer("Rye is in.")
    assert ["Rye is in." in end for end in ends(vault, "rye")] == [True]
    assert not ends(vault, '"logged at the commit"')
    window.prompt("go on")
    window.write("spelt.txt")
    window.answer("Rye has spelt beside it.")
    assert len(ends(vault, "rye")) == 2


def test_so_it_does_with_one_that_an_older_release_logged(vault):
    append(vault, event("WORK_START", "Task: Add rye"))
    task = f"Task-id: {search(vault, 'rye').hits[0].id}"
    append(vault, event("WORK_END", f"{task}\nStatus: complete. Committing “Rye”.\nTurn: 1"))
    assert len(ends(vault, "committing")) == 1
    append(vault, event("WORK_END", f"{task}\nStatus: complete. Rye is in.\nTurn: 1"))
    assert not ends(vault, "committing")
