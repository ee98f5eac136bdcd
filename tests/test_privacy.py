"""What is private stays out of the vault, and what commands write there never runs."""

import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import driver
from aimemory_vault.base.inert import as_sent, defused
from aimemory_vault.documents.quoting import fenced
from driver import capture, init, list_sessions, log_event, send_handoff, start, sync
from helpers import append, event, git, notes, snapshot
from sessions.window import Window

SAID = "Fix the till <private>since a\nclerk stole</private> today"
CODE = "Views\nUse <%= total %>, `$= dv.span(2)` and `= this.x`:\n\n```dataviewjs\ndv.span(1)\n```"


@pytest.fixture
def shop(home):
    """A repository in the user's home."""
    return project_in(home / "shop")


def project_in(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    init(folder)
    return driver.Vault(folder.resolve() / "AIMemory")


def files_with(vault, words):
    return [name for name, data in snapshot(vault.root).items() if words.encode() in data]


def test_no_writer_keeps_a_private_part(shop, tmp_path):
    start(shop, "ann", task=SAID, prompt=SAID, strengths=SAID)
    log_event(shop, "ann", "NOTE", SAID)
    log_event(shop, "ann", "NOTE", SAID + " and more" * 500)
    log_event(shop, "ann", "FILES_CREATED", "till.py\n<private>\nclerk.txt\n</private>")
    send_handoff(shop, "ann", SAID, to="bob", topic=SAID, title=SAID, action=[SAID])
    driver.amend_handoff(shop, "ann", "fix-the-till-today", SAID)
    driver.reply_to_handoff(shop, "bob", "fix-the-till-today_v2", SAID)
    driver.close_handoffs(shop, "ann", ["fix-the-till-today-reply"], SAID)
    driver.add_memory(shop, "ann", SAID, SAID, source=SAID)
    (tmp_path / "short.md").write_text(f"### 2031-03-04 - Fix the till today\n- Content: {SAID}\n")
    driver.dream(shop, "ann", apply=tmp_path / "short.md")
    driver.digest(shop, "ann", "2031-03", SAID)
    driver.end(shop, "ann", "complete", SAID)
    assert {"work.log", "agent-memory.md", "cold/digest-2031-03.md"} < set(files_with(shop, "till  today"))
    assert files_with(shop, "clerk") == [] and not list(shop.root.rglob("*clerk*"))


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("Rye <private>and all the rest", "Rye"),
        ("<PRIVATE>All of it</PRIVATE>", "(private)"),
        ("Strip `<private>` in every writer", "Strip `<private>` in every writer"),
        ("A `<private>` word `</private>` here", "A `` here"),
    ],
)
def test_the_author_hears_of_what_is_left_out(vault, given, kept):
    with driver.printed_warnings() as warnings:
        assert log_event(vault, "ann", "NOTE", given).text.endswith(f"NOTE\n{kept}\n")
    assert [warning.code for warning in warnings] == ["private"] * (kept != given)


def test_under_private_capture_a_given_prompt_goes_to_the_store(shop):
    capture(shop, "private")
    start(shop, "ann", task="Till", prompt="Mend my till <private>for the clerk</private>")
    log_event(shop, "ann", "PROMPT", "Oil my till")
    assert "my till" not in shop.read_text("work.log")
    found = {(session.agent, session.title, session.state) for session in list_sessions(shop).sessions}
    assert found == {("ann", "Mend my till", "idle"), ("ann", "Oil my till", "idle")}


def test_a_prompt_that_a_hook_has_recorded_is_not_kept_twice(shop):
    capture(shop, "private")
    window = Window(shop)
    window.prompt("Mend my till")
    start(shop, "claude-opus-5", task="Till", prompt="Mend my till", session=window.key)
    assert [(turn.prompt, turn.outcome) for turn in window.story.turns] == [("Mend my till", "open")]
    assert "my till" not in shop.read_text("work.log")


def test_the_home_folder_is_named_in_nothing_that_is_committed(shop, home):
    driver.connect(shop, ["claude", "codex", "gemini", "cursor", "copilot", "opencode"])
    capture(shop, "log")
    window = Window(shop)
    window.prompt(f"Mend {shop.project}/till.py as in {home}/notes.txt")
    window.write("till.py")
    window.shell(f"cd {shop.project} && pytest", error=f"{shop.project}/till.py:1: failed")
    window.answer(f"Mended [till.py]({shop.project}/till.py) in {shop.project}.")
    window.close()
    start(shop, "ann", task="Oven", prompt=f"Look in {home}")
    (shop.project / "oven.py").write_text("heat = 1\n")
    log_event(shop, "ann", "FILES_MODIFIED", str(home / ".profile"))
    driver.add_memory(shop, "ann", "Oven", "It is slow.", evidence=[shop.project / "oven.py"])
    send_handoff(shop, "ann", "Is it hot?", to="bob")
    driver.result(shop, "continue", window.key, "--to", "bob", "--agent", "ann", "--yes")
    driver.end(shop, "ann", "complete", "Done.")
    git(shop.project, "add", "-A")
    assert git(shop.project, "grep", "--cached", "-F", home.name, check=False).stdout == ""
    logged = "\n".join(event.body for event in driver.list_events(shop).events)
    for words in ("Mend till.py as in ~/notes.txt", "[till.py](till.py)", "- ~/.profile", "- oven.py"):
        assert words in logged


@pytest.mark.parametrize("name", ["src/a.py", "run", "Menu ideas.txt", "a, b.txt", "a -> b.py", "x (old)"])
def test_a_logged_path_reads_back_as_that_file(shop, name):
    path = shop.project / name
    path.parent.mkdir(exist_ok=True)
    path.touch()
    log_event(shop, "ann", "FILES_CREATED", str(path))
    sync(shop)
    assert [note["path"] for note in notes(shop, "file")] == [name]


def test_full_and_relative_paths_name_one_file(shop):
    append(shop, event("FILES_CREATED", "- /srv/shop/oven.py\n(project root: /srv/shop)"))
    log_event(shop, "ann", "FILES_MODIFIED", "oven.py (the timer)")
    sync(shop)
    assert [(note["path"], note["change_count"]) for note in notes(shop, "file")] == [("oven.py", 2)]


def test_code_is_defused_in_files_and_given_back_as_it_was_sent(shop):
    sent = send_handoff(shop, "ann", CODE + " <%+ x %>", to="bob", topic="view")
    driver.add_memory(shop, "ann", "Views", CODE)
    for name in (sent.file, "agent-memory.md"):
        assert not re.search(r"<%|`\$?=|```dataview", shop.read_text(name))
    assert CODE.removeprefix("Views") in driver.run_here("handoff", "show", "view", cwd=shop.project).stdout
    assert "<%= total %>, `$= dv.span(2)`" in driver.list_memory(shop).entries[0].content
    assert "live_templater" not in [problem.code for problem in driver.doctor(shop).problems]


PIECES = [*"`~<>%=$-\n\r\t a&", "```", "~~~", "    ", "dataviewjs", "&#100;ataview", "<code>", "1. ", "\n\n"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_code_is_left_for_a_plugin_to_run(text):
    written = defused(text)
    assert (as_sent(written), defused(written)) == (text, written)
    assert "<%" not in written and "<code" not in written
    for token in MarkdownIt().parse(written):
        assert not token.info.strip().startswith(("dataview", "&#100;"))
        for code in (part for part in token.children or [token] if part.type.startswith(("code", "fence"))):
            assert not re.match(r"\s*\$?=(?!=)", code.content)


def test_no_text_can_set_a_property_of_its_note(tmp_path):
    demo = driver.make_demo(tmp_path / "demo")
    names = {name for note in notes(demo) for name in note.properties}
    assert [name for name in names if f"{name}::a" in fenced(f"{name}::a")] == []


def test_notes_in_a_synced_folder_leave_out_what_was_said(home):
    shop = project_in(home / "work/shop")
    capture(shop, "private")
    window = Window(shop)
    for _ in range(2):
        window.prompt("Write to my landlord")
        window.write("letter.txt")
        window.shell("mail landlord", error="no landlord")
        window.answer("Your landlord has it.")
    window.prompt("Ring my landlord")
    sync(shop)
    assert len(files_with(shop, "landlord")) >= 5
    (home / "work/.stfolder").mkdir()
    sync(shop)
    assert files_with(shop, "landlord") == [] and len(notes(shop, "session")) == 1
    assert list_sessions(shop).sessions[0].title == "Write to my landlord"


def test_a_private_part_that_was_typed_into_a_file_is_copied_nowhere(shop, tmp_path):
    (shop.project / "README.md").write_text("A bakery's shop.\n")
    append(shop, event(body=f"Decision: {SAID}"))
    (shop.root / "plan.md").write_text(f"# Plan {SAID[13:].replace(chr(10), ' ')}\n\n{SAID}\n")
    entries = "### 2031-03-04 - Till\n- Category: decision\n- Content: Lock it <private>from the clerk\n\n"
    (shop.root / "agent-memory.md").write_text(f"{entries}### 2031-03-05 - Rye\n- Content: Four crowns.\n")
    driver.digest(shop, "ann", "2031-03")
    sync(shop)
    assert sorted(files_with(shop, "clerk")) == ["agent-memory.md", "plan.md", "work.log"]
    assert "Four crowns." in start(shop, "bob", peek=True).text


def test_an_export_leaves_out_one_that_a_stored_digest_quotes(shop, tmp_path):
    (shop.root / "cold").mkdir()
    (shop.root / "cold/digest-2031-03.md").write_text("- Fix <\u200bprivate>the clerk…\n- Rye\n", "utf-8")
    driver.export_bundle(shop, tmp_path / "memory.zip")
    with zipfile.ZipFile(tmp_path / "memory.zip") as bundle:
        assert bundle.read("cold/digest-2031-03.md") == b"- Fix \n- Rye\n"
