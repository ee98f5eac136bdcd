"""Memory of scope user: one person's, for all their projects."""

import re
import shlex
import shutil
import zipfile

import pytest

from aimemory_vault.harnesses import all_harnesses
from driver import (
    Refused,
    add_memory,
    approve_memory,
    ask,
    call_tool,
    capture,
    context,
    doctor,
    erase,
    erase_text,
    export_bundle,
    forget_memory,
    list_memory,
    reject_memory,
    result,
    run_here,
    search,
    show_status,
    start,
    sync,
)
from helpers import eventually, git, snapshot, write
from obsidian.desk import opened
from sessions.window import Window

TABS = "I indent with tabs."
IN_SESSION = {"CLAUDE_CODE_SESSION_ID": "one"}


def remember(vault, agent="user", title="Indents", text=TABS, **flags):
    return add_memory(vault, agent, title, text, scope="user", **flags)


def about_user(vault):
    return "".join(
        re.findall(r"## About the user.*?(?=\n\n|\Z)", start(vault, "bob", peek=True).text, re.DOTALL)
    )


def holders(folder, words="with tabs"):
    return [path for path in folder.rglob("*") if path.is_file() and words.encode() in path.read_bytes()]


def test_the_users_entry_holds_everywhere_and_is_in_no_project(shop, farm, tmp_path, home):
    remember(shop)
    for vault in (shop, farm):
        assert f"Indents: {TABS}" in about_user(vault)
        found = search(vault, "how to indent")
        assert (found.hits[0].snippet, found.missing, found.weak) == (TABS, [], False)
        assert TABS in context(vault, "indenting").text
        assert search(vault, "indent", kind="event").hits == []
        assert [entry.flags for entry in list_memory(vault).entries] == [["personal"]]
        sync(vault)
        assert holders(vault.project) == holders(vault.project, "Indents") == []
    export_bundle(shop, tmp_path / "shop.zip")
    with zipfile.ZipFile(tmp_path / "shop.zip") as bundle:
        assert not any(b"tabs" in bundle.read(name) for name in bundle.namelist())
    assert [path.name for path in holders(home)] == ["agent-memory.md"]


def test_what_is_typed_holds_at_once_and_the_brief_keeps_to_its_share(shop, mine):
    token = "ghp_" + "a1B2" * 9
    (mine / "agent-memory.md").write_text(
        f"# Me\r\n\r\n- Answer in Dutch.\r\n- My key is {token}\r\n", "utf-16"
    )
    assert "- Answer in Dutch." in about_user(shop) and token not in about_user(shop)
    assert search(shop, "dutch").hits[0].line == 3
    (mine / "agent-memory.md").write_bytes("I work in a caf\xe9.".encode("cp1252"))
    assert search(shop, "work").hits[0].snippet.startswith("I work in a caf")
    entries = (f"### 2031-03-04 - Habit {n}\n- Content: {'긴 글 ' * 200}\n\n" for n in range(9))
    (mine / "agent-memory.md").write_text("".join(entries), "utf-8")
    assert "Habit 8" in (section := about_user(shop)) and "more" in section and len(section.encode()) <= 1000


def test_recall_offers_what_the_brief_had_no_room_for_and_no_note_quotes_it(shop):
    remember(shop, title="Releases", text="I want every changelog written before tagging a release.")
    for number in range(4):
        remember(shop, title=f"Habit {number}", text=f"Habit {number}. " + "Tea comes first. " * 17)
    capture(shop, "private")
    window = Window(shop)
    assert "changelog" not in window.start()
    assert "before tagging" not in window.prompt("Draw the release poster in green ink")
    window.answer()
    assert "before tagging" in window.prompt("Prepare the changelog and tag the release")
    window.answer()
    assert "before tagging" not in window.prompt("Prepare the changelog and tag the release")
    sync(shop)
    assert holders(shop.root, "personal memory") and holders(shop.project, "before tagging") == []


def test_a_projects_entry_of_the_same_title_wins_there(shop, farm):
    remember(shop)
    add_memory(shop, "ann", "indents", "This project indents with spaces.")
    assert about_user(shop) == "" and TABS not in context(shop, "indents").text
    assert TABS in about_user(farm)


@pytest.mark.parametrize("way", ["named", "session", "server"])
def test_an_agents_entry_holds_in_its_project_until_the_user_approves(shop, farm, way):
    if way == "server":
        added = call_tool(shop, "memory_add", title="Indents", text=TABS, scope="user", agent="user")
    else:
        agent, env = ("ann", None) if way == "named" else ("user", IN_SESSION)
        added = result(shop, "memory", "add", "Indents", TABS, "--scope=User", "--agent", agent, env=env)
    assert added.action == "proposed" and f"not yet approved]: {TABS}" in about_user(shop)
    assert about_user(farm) == "" and search(farm, "tabs").hits == list_memory(farm).entries == []
    (waiting,) = show_status(shop).desk.needs_you.items
    assert waiting.id == added.id and waiting.agent != "user" and holders(shop.project) == []
    for agent, env in (
        ("ann", None),
        ("user", IN_SESSION),
        ("user", IN_SESSION | {"AIMEMORY_SESSION": "obsidian"}),
    ):
        assert ask(shop, "memory", "approve", added.id, "--agent", agent, env=env).error.code == "users_only"
    approve_memory(shop, "user", added.id)
    assert f"Indents: {TABS}" in about_user(farm) and show_status(shop).desk.needs_you.count == 0


def test_under_review_an_agents_entry_holds_nowhere_and_can_be_rejected(shop):
    write(
        shop, "INDEX.md", shop.read_text("INDEX.md").replace("MEMORY_REVIEW", "X") + "\n- MEMORY_REVIEW: on\n"
    )
    remember(shop, "ann")
    assert about_user(shop) == ""
    reject_memory(shop, "user", "Indents")
    assert list_memory(shop).entries == []


def test_the_panel_approves_even_if_an_agent_started_obsidian(shop, farm, monkeypatch):
    remember(shop, title="Old habit", text="Two spaces.")
    remember(shop, "ann", supersedes="Old habit")
    with monkeypatch.context() as patch:
        for harness in all_harnesses():
            for name in filter(None, (harness.session_variable, harness.shell_variable)):
                patch.setenv(name, "one")
        with opened(shop) as obsidian:
            (card,) = obsidian.cards("Needs you")
            assert card.startswith("Personal | Indents | ann") and f"{TABS} | replaces Old habit" in card
            obsidian("click", "Approve for all projects")
            eventually(lambda: obsidian.cards("Needs you") == [])
    assert TABS in about_user(farm) and "Two spaces" not in about_user(farm)


def test_an_agent_cannot_change_what_holds_everywhere(shop, farm, mine, tmp_path):
    entry = remember(shop)
    remember(shop, "ann", text="Spaces are better.")
    assert "Spaces" in about_user(shop) and TABS not in about_user(shop)
    forget_memory(shop, "ann", "Indents")
    (tmp_path / "short.md").write_text("### 2031-03-04 - Indents\n- Content: Spaces.\n")
    for command in (
        ("memory", "forget", "Indents"),
        ("erase", entry.id, "--yes"),
        ("memory", "dream", "--scope", "user", "--apply", tmp_path / "short.md"),
        ("memory", "move", "Indents"),
        ("init", "--personal", tmp_path / "elsewhere"),
    ):
        assert ask(shop, *command, env=IN_SESSION).error.code == "users_only"
    masking = ask(shop, "erase", "--text", "--yes", stdin="with tabs", env=IN_SESSION)
    assert [warning.code for warning in masking.warnings] == ["not_erased"]
    assert TABS in about_user(shop) and TABS in about_user(farm) and holders(mine, "Spaces") == []


def test_a_sandbox_is_given_the_command_and_its_session_keeps_none_of_the_words(shop, farm, mine):
    capture(shop, "log")
    shutil.rmtree(mine / ".aimemory")
    (mine / ".aimemory").write_text("nothing can be made under a file")
    text = "-I indent with tabs; it's $HOME."
    command = ["memory", "add", "--scope", "user", "--category", "workflow", "--", "Indents", text]
    refusal = ask(shop, *command, env=IN_SESSION).error
    window = Window(shop)
    window.prompt("Remember that")
    window.shell(shlex.join(["aimemory", *command]), error=refusal.hint)
    window.answer()
    sync(shop)
    assert refusal.code == "not_writable" and holders(shop.project) == []
    (mine / ".aimemory").unlink()
    given = shlex.split(refusal.hint.partition("aimemory ")[2])
    assert run_here(*given, cwd=shop.project, is_terminal=True).returncode == 0
    assert [(entry.content, entry.category) for entry in list_memory(farm).entries] == [(text, "workflow")]


def test_a_failed_command_that_printed_it_leaves_it_in_no_session(shop):
    remember(shop)
    capture(shop, "private")
    (window := Window(shop)).prompt("Look around")
    for command in (("start", "--peek"), ("memory", "list"), ("search", "indent"), ("context", "indent")):
        printed = run_here(*command, cwd=shop.project).stdout
        assert TABS in printed
        window.shell(f"aimemory {shlex.join(command)} && make", error=f"{printed}\nmake: no target")
    window.answer()
    assert holders(shop.store, "no target") and holders(shop.project) == []


def test_dream_forget_and_erase_work_on_every_copy(shop, mine):
    remember(shop, text="Once I did it with tabs.")
    remember(shop)
    remember(shop, title="Leave", text="I am away.", expires="2020-01-01")
    kept = remember(shop, title="Tea", text="I drink lapsang.")
    assert result(shop, "memory", "dream", "--scope=user", "--agent=user").dropped.expired == ["Leave"]
    shutil.copy(mine / "agent-memory.md", mine / "agent-memory (conflicted copy).md")
    assert "conflict_copy" in [problem.code for problem in doctor(shop).problems]
    (mine / "Diary.md").write_text("I drink lapsang.")
    before = snapshot(mine)
    result(shop, "memory", "forget", "Indents", "--agent=user", "--dry-run")
    assert snapshot(mine) == before
    forget_memory(shop, "user", "Indents")
    assert holders(mine) == holders(mine, "Indents") == []
    erase_text(shop, "lapsang")
    assert holders(mine, "lapsang") == [mine / "Diary.md"]
    erase(shop, [entry.id for entry in list_memory(shop).entries])
    assert list_memory(shop).entries == holders(shop.project, kept.id) == []
    assert "Facts" not in about_user(shop)
    assert "MEMORY" not in shop.read_text("work.log")


def test_doctor_offers_to_move_an_entry_that_a_project_holds(shop, farm):
    write(shop, "agent-memory.md", f"### 2031-03-04 - Indents\n- Scope: user\n- Content: {TABS}\n")
    (offer,) = [problem for problem in doctor(shop, fix=True).problems if problem.code == "user_memory"]
    assert TABS in start(shop, "bob", peek=True).text and about_user(farm) == ""
    result(shop, *offer.hint.split("`")[1].split()[1:], "--agent=user")
    assert TABS in about_user(farm) and TABS in about_user(shop) and holders(shop.project) == []


def test_moving_unites_two_memories_and_writes_nowhere_else(shop, tmp_path, home):
    remember(shop)
    remember(shop, "ann", "Tea", "Likes tea.")
    (notes := tmp_path / "Notes").mkdir()
    git(notes, "init", "-q")
    before = snapshot(notes)
    (notes / "Agents").mkdir()
    (notes / "Agents/agent-memory.md").write_text("### 2031-03-04 - Tone\n- Content: Be brief.\n")
    result(None, "init", "--personal", notes / "Agents")
    approve_memory(shop, "user", "Tea")
    assert all(words in about_user(shop) for words in (TABS, "Be brief.", "Likes tea."))
    assert holders(home) == [] and (notes / "Agents/Agent desk.md").exists()
    shutil.move(notes / "Agents", tmp_path / "away")
    sync(shop)
    assert snapshot(notes) == before and "is missing" in about_user(shop)
    with pytest.raises(Refused, match="init --personal"):
        remember(shop)


def test_bad_places_and_bad_entries_are_refused(shop):
    for place in (shop.root / "mine", shop.project / "docs/mine", shop.root / "INDEX.md"):
        assert not ask(None, "init", "--personal", place).ok
    for flags in ({"evidence": "AIMemory/INDEX.md"}, {"text": "Key ghp_" + "a1B2" * 9}):
        with pytest.raises(Refused):
            remember(shop, **flags)
    assert list_memory(shop).entries == []


def test_an_entry_that_is_moved_leaves_no_earlier_wording_in_the_project(shop):
    for words in (f"{TABS} Or so.", TABS):
        add_memory(shop, "user", "Indents", words)
    result(shop, "memory", "move", "Indents", "--agent=user")
    assert TABS in about_user(shop) and holders(shop.project) == []
