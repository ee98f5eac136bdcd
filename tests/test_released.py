"""What users stored with a release opens whole. Each folder in released/ is that release's own work
(see record_release.py), and is never edited. Only the program is asked, so its code can change freely."""

import json
import re
import shutil
import sys

import pytest

from releases import (
    PLACEHOLDER,
    PROGRAM,
    RELEASED,
    files_in,
    note_properties,
    output,
    restore_store,
    result,
    write,
)


def releases_with(part):
    found = [path.parent for path in sorted(RELEASED.glob(f"*/{part}"))]
    return pytest.fixture(params=found, ids=lambda release: release.name)


@releases_with("AIMemory")
def released_vault(request):
    return request.param


@releases_with("store")
def release(request):
    if sys.platform == "win32":
        pytest.skip("the store was recorded with POSIX paths")
    return request.param


@pytest.fixture
def shop(release, home):
    return restore_store(release, home.resolve())


def recorded(path):
    return json.loads(path.read_bytes())


def losses(now, then, place=""):
    """Each way in which `now` lacks what `then` had. It may gain keys and list entries, and fill a null."""
    if then is None:
        return []
    if isinstance(then, dict) and isinstance(now, dict):
        gone = [f"{place}.{key}: is gone" for key in then if key not in now]
        kept = [key for key in then if key in now]
        return gone + [loss for key in kept for loss in losses(now[key], then[key], f"{place}.{key}")]
    if isinstance(then, list) and isinstance(now, list):
        return [loss for entry in then for loss in losses_of_nearest(now, entry, f"{place}[]")]
    return [] if now == then else [f"{place}: was {then!r}, is {now!r}"]


def losses_of_nearest(entries, then, place):
    return min(
        (losses(entry, then, place) for entry in entries), key=len, default=[f"{place}: lost {then!r}"]
    )


def ids(entries):
    return [entry["id"] for entry in entries]


def text_under(folder):
    return "".join(path.read_text("utf-8", "replace") for path in files_in(folder).values())


def broken_links(vault):
    files = files_in(vault)
    # Obsidian takes any ending of a path.
    targets = {name.split("/", depth)[-1] for name in files for depth in range(name.count("/") + 1)}
    notes = [path for name, path in files.items() if re.fullmatch(r"INDEX\.md|generated/.*\.md", name)]
    prose = [re.sub(r"(?ms)^(`{3,})\w*\n.*?^\1$", "", path.read_text("utf-8")) for path in notes]
    links = re.findall(r"\[\[([^\]|#]+?)(?:#[^\]|]*?)?\\?(?:\||\]\])", "\n".join(prose))
    return [link for link in links if not targets & {link, f"{link}.md"}]


def test_its_vault_opens_whole(released_vault, tmp_path):
    vault = shutil.copytree(released_vault / "AIMemory", tmp_path / "shop" / "AIMemory")
    sources = [path for name, path in files_in(vault).items() if not name.startswith(("generated", "INDEX"))]
    before = [path.read_bytes() for path in sources]
    assert result(vault.parent, "sync")["rescued"] == 0
    assert [path.read_bytes() for path in sources] == before
    assert broken_links(vault) == []
    assert losses(note_properties(vault), recorded(released_vault / "notes.json")) == []
    then = recorded(released_vault / "results.json")
    now = {command: result(vault.parent, *command.split()) for command in then}
    assert losses(now, then) == []
    assert ids(now["events"]["events"]) == ids(then["events"]["events"])


def test_its_store_opens_whole(release, shop):
    """The consent, each session with its turns, and each record with its branch."""
    then = recorded(release / "store/results.json")
    assert result(shop, "sync")["rescued"] == 0
    answers = json.dumps({command: result(shop, *command.split()) for command in then})
    now = json.loads(answers.replace(str(shop.parent), PLACEHOLDER))
    assert losses(now, then) == []
    for command, rows in [
        ("sessions list", "sessions"),
        ("events --full", "events"),
        ("memory list", "entries"),
        ("unmerged list --full", "records"),
    ]:
        assert sorted(ids(now[command][rows])) == sorted(ids(then[command][rows]))
        assert all(
            (shop / "AIMemory" / row["note"]).exists() for row in now[command][rows] if row.get("note")
        )


def test_records_outlive_a_worktree_that_only_the_release_saw(release, shop):
    output(shop, "git", "worktree", "remove", "--force", "../rye")
    output(shop, "git", "branch", "-D", "rye")
    then = recorded(release / "store/results.json")["unmerged list --full"]["records"]
    now = result(shop, "unmerged", "list", "--full")["records"]
    assert losses(now, [record | {"worktree": None} for record in then]) == []


def test_consent_holds_for_its_own_device_alone(shop, home):
    assert result(shop, "capture")["mode"] == "log"
    shutil.rmtree(home / ".config")
    assert result(shop, "capture")["mode"] == "off"


def test_a_forgotten_session_is_not_imported_again(shop, home):
    for session in ("forgotten", "new"):
        row = {"type": "user", "cwd": str(shop), "timestamp": "2020-03-04T09:00:00Z"}
        row["message"] = {"content": "Plan the surprise party"}
        write(home / f".claude/projects/shop/{session}.jsonl", json.dumps(row).encode() + b"\n")
    result(shop, "sessions", "import")
    sessions = result(shop, "sessions", "list")["sessions"]
    assert sorted(session["harness_id"] for session in sessions) == ["logged", "new", "private"]


def test_words_typed_in_a_session_note_stay_private_until_it_is_forgotten(shop):
    words = "My own words: ask about holidays."
    result(shop, "sync")
    assert words in text_under(shop / ".git") and words not in text_under(shop / "AIMemory")
    sessions = {row["harness_id"]: row["id"] for row in result(shop, "sessions", "list")["sessions"]}
    result(shop, "sessions", "forget", sessions["private"])
    assert words not in text_under(shop)


def test_what_was_told_is_not_told_again(shop):
    def news(session):
        payload = {"session_id": session, "model": "claude-opus-5", "cwd": str(shop), "prompt": "Go on."}
        return output(shop, PROGRAM, "hook", "claude", "UserPromptSubmit", stdin=json.dumps(payload).encode())

    def brief(agent):
        return result(shop, "start", "--peek", "--agent", agent)["text"]

    assert "rye dough" not in brief("ann") and "rye dough" in brief("claude-opus-5")
    assert b"Is the till right?" not in news("logged") and b"Is the till right?" in news("new")
