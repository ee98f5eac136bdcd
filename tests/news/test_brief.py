"""What a brief says of its reader's own past, and that news goes by what was told."""

import json
import re

import pytest

from driver import (
    add_memory,
    amend_handoff,
    close_handoffs,
    end,
    hook,
    log_event,
    run,
    send_handoff,
    show_handoff,
    start,
)
from helpers import append, event, git, write
from reading import events
from repositories import remove, repository, worktree


def brief(vault, agent="ann", task=None, **options):
    return start(vault, agent, task=task, **options).text


def hooks_brief(vault, session):
    """The one that Codex's start hook gives, which knows the agent by its alias."""
    payload = {"session_id": session, "cwd": str(vault.project)}
    reply = hook("codex", "SessionStart", payload, env={"AIMEMORY_AGENT": "codex"})
    return json.loads(reply)["hookSpecificOutput"]["additionalContext"]


def part(text, heading):
    return text.partition(f"\n## {heading}")[2].partition("\n\n")[0]


def ask(vault, title, by="ann", to="bob", kind="QUESTION", **more):
    return send_handoff(vault, by, f"About {title}.", to=[to], type=kind, title=title, **more)


@pytest.mark.parametrize("when", ["2001-01-01 09:00", "2099-01-01 09:00"])
@pytest.mark.parametrize(
    "log", ["work.log", "archive/work-2001-01-01.log", "sessions/2001-01-01T00-00__bob__x.log"]
)
def test_news_is_told_once_wherever_it_sorts(vault, when, log):
    brief(vault)
    append(vault, event(body="Do not deploy.", agent="bob", when=when), name=log)
    log_event(vault, "ann", "NOTE", "Busy.")
    told = ["Do not deploy" in brief(vault, peek=peek) for peek in (True, True, False, True)]
    assert told == [True, True, True, False]


def test_what_did_not_fit_comes_in_the_next_brief(vault):
    brief(vault)
    log_event(vault, "bob", "RE_ENGAGED")
    append(vault, *(event(body=f"Loaf {number}.", agent="bob") for number in range(40)))
    texts = [brief(vault, budget=budget) for budget in (0, 700, 9000, 9000, 9000)]
    assert sorted(int(n) for text in texts for n in re.findall(r"Loaf (\d+)", text)) == list(range(40))


def test_a_long_backlog_is_dropped_only_once_it_has_been_counted(vault):
    brief(vault)
    log_event(vault, "bob", "RE_ENGAGED")
    append(vault, *(event(body=f"Loaf {number}.", agent="bob") for number in range(300)))
    brief(vault, budget=0)
    assert ["(+280 more" in brief(vault), "(+60 more" in brief(vault)] == [True, True]


def test_a_hooks_brief_is_told_to_its_session_alone(vault):
    brief(vault)
    log_event(vault, "bob", "NOTE", "Rye is back.")

    def hears(session):
        arguments = ("start", "--peek", "--agent", "ann")
        return "Rye" in run(*arguments, cwd=vault.project, env={"CODEX_SESSION_ID": session}).stdout

    options = {"cwd": vault.project, "env": {"AIMEMORY_AGENT": "ann"}, "stdin": '{"session_id": "one"}'}
    assert "Rye" in run("hook", "codex", "SessionStart", **options).stdout
    assert [hears("one"), hears("two")] == [False, True]


def test_each_open_window_hears_the_news_and_a_later_one_does_not(vault):
    for session in ("one", "two"):
        brief(vault, session=session)
    log_event(vault, "bob", "NOTE", "Rye is back.")
    assert ["Rye" in brief(vault, session=name) for name in ("one", "two", "three")] == [True, True, False]
    brief(vault, task="Budgets", session="two")
    assert "ann (another session) WORK_START: Budgets" in brief(vault, session="one")
    assert not part(brief(vault, session="two"), "What")


def test_what_an_alias_did_under_its_models_name_is_not_news_to_it(vault):
    write(vault, "INDEX.md", "## Configuration\n- AGENT_ALIASES: codex = gpt-*\n")
    hooks_brief(vault, "codex-1")
    brief(vault, "gpt-5.5", "Add prices", session="codex-1")
    log_event(vault, "gpt-5.5", "FILES_MODIFIED", "prices.txt")
    asked = ask(vault, "Rye", by="gpt-5.5")
    close_handoffs(vault, "gpt-5.5", [asked.file], "Never mind.")
    log_event(vault, "bob", "NOTE", "The oven is hot.")
    for session in ("codex-1", "codex-2"):
        text = hooks_brief(vault, session)
        assert "gpt-5.5" not in part(text, "What is new") + part(text, "Sent by you")
        assert ("The oven is hot" in text) == (session == "codex-1")
    brief(vault, "gpt-5.5", "Add a menu", session="codex-2")
    text = hooks_brief(vault, "codex-1")
    assert "gpt-5.5 (another session) WORK_START: Add a menu" in text


def test_where_i_left_off(vault):
    for title, status in (("Prices", "blocked"), ("Menus", "complete")):
        brief(vault, task=title)
        end(vault, "ann", status, f"The {title} story.")
    left_off = part(brief(vault), "Where you left off")
    assert "you ended “Menus” as complete: The Menus story." in left_off and "BLOCKED “Prices”" in left_off
    theirs = brief(vault, "bob")
    assert "ann: BLOCKED “Prices”" in part(theirs, "Unfinished") and "No task is unfinished" not in theirs


def test_what_i_sent_and_what_came_of_it(vault):
    brief(vault)
    files = {title: ask(vault, title).file for title in ("Ovens", "Menus", "Prices")}
    ask(vault, "Weather", kind="STATUS_REPORT")
    close_handoffs(vault, "bob", ["menus"], "Twelve loaves.")
    append(vault, "\n## Reply from bob\nWhole cents, please.\n", name=files["Prices"])
    sent = part(brief(vault), "Sent by you")
    assert re.search(f"Your {files['Menus']} is closed. bob logged .*Twelve loaves", sent)
    assert re.search(f"{files['Prices']} holds a reply from bob, which ends .*Whole cents", sent)
    assert re.findall(r"handoff_(\w+)", part(brief(vault), "Sent by you")) == ["ovens"]


def test_only_decisions_that_stand_are_told(vault):
    for text in ("Decision: prices are floats", "We looked. Decided: menus are weekly", "A decision is due."):
        log_event(vault, "bob", "NOTE", text)
    log_event(vault, "bob", "CORRECTION", f"{events(vault)[0].id} was wrong.")
    ask(vault, "Ovens", by="bob", to="cy", kind="DECISION_RELAY")
    amend_handoff(vault, "bob", "ovens", "Ovens run at 230.")
    lines = part(brief(vault), "Decisions").splitlines()[1:]
    assert [line.partition("bob: ")[2].partition(" (")[0] for line in lines] == [
        "menus are weekly",
        "Ovens run at 230.",
    ]


def test_standing_notes_and_the_projects_own_words(vault):
    write(vault, "persona.md", "# Persona\nBe brief.\n")
    write(vault, "plan.md", "# Plan\n## Now\n- [x] Buy flour\n- [ ] Bake\n")
    write(vault, "scratchpad.md", "Try rye.\n")
    write(vault, "PROJECT_OVERVIEW.md", "# Project overview\n## Tech stack\n(none yet)\n")
    write(vault, "ovens.bob.md", "# Ovens\nThey run hot.\n")
    (vault.project / "README.md").write_text("# Shop\n\n![badge](x)\n\nIt sells bread.\n\nMore.\n")
    text = brief(vault)
    assert part(text, "Standing").splitlines()[1:] == [
        "- persona.md: Be brief.",
        "- plan.md: Now: [ ] Bake",
        "- scratchpad.md: Try rye.",
    ]
    assert part(text, "The project").splitlines()[1:] == [
        "- README.md: It sells bread.",
        "- AIMemory/ovens.bob.md: Ovens",
    ]


def test_session_memory_is_in_its_authors_brief_alone(vault):
    add_memory(vault, "ann", "Oven trial", "Try the left shelf.", scope="session")
    assert ["left shelf" in brief(vault, name, "The oven trial") for name in ("ann", "bob")] == [True, False]


def test_it_never_says_that_nothing_waits_unless_it_knows(vault):
    assert "no handoff waits" in brief(vault)
    append(vault, "\n## 2031-03-04 09:10 ¦ bob ¦ HANDOFF\n", event(when="2031-13-45 09:10", agent="bob"))
    write(vault, ".handoff_oven.bob.md.icloud", "a placeholder")
    text = brief(vault)
    assert "handoff waits" not in text and "handoff_oven.bob.md" in part(text, "Could not be read")
    ask(vault, "Menus", by="bob", to="ann")
    assert "Handoffs waiting for you: 1." in brief(vault, budget=200)


def test_a_handoff_in_another_checkout_says_how_to_read_it(tmp_path, monkeypatch):
    vault = repository(tmp_path, monkeypatch)
    side = worktree(vault, "side")
    file = ask(side, "Menus", by="bob", to="ann").file
    assert f"`aimemory handoff show {file}`" in brief(vault)
    assert "Menus" in show_handoff(vault, file).text
    remove(vault, side)
    assert f"`aimemory handoff show {file}`" in brief(vault)


def test_a_stuck_task_is_told_in_one_place(vault):
    brief(vault)
    start(vault, "bob", task="Mend the oven")
    log_event(vault, "bob", "FILES_MODIFIED", "oven.py")
    end(vault, "bob", "blocked", "No spare part.")
    for text in (brief(vault), brief(vault), brief(vault, "dee")):
        assert [text.count(words) for words in ("Mend the oven", "No spare part")] == [1, 1]
        assert "FILES_MODIFIED" not in text


def test_it_lists_what_is_uncommitted_in_the_project_alone(vault):
    top = vault.project.parent
    git(top, "init", "-qb", "main")
    for name in ("shop/gone.py", "shop/kept.py", "beside.py"):
        (top / name).write_text(name)
    git(top, "add", "shop/gone.py", "shop/kept.py")
    git(top, "commit", "-qm", "Open")
    git(top, "mv", "shop/gone.py", "shop/café au lait.py")
    (top / "shop/new").mkdir()
    (top / "shop/new/oven.py").touch()
    write(vault, "notes.md", "Rye")
    assert "- On main; 3 uncommitted files: café au lait.py, gone.py, new/oven.py" in brief(vault)
    git(top, "switch", "-q", "--detach")
    assert "- On detached HEAD; 3 uncommitted" in brief(vault)
