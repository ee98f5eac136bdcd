"""Recorded payloads and transcripts, mangled at random. `make soak` tries more seeds."""

import copy
import json
import os
import random

import pytest

from aimemory_vault.log.format import read_log
from driver import capture, hook, hook_failures, result
from harnesses.recordings import RECORDED, STORIES, calls, write_transcripts
from repositories import worktree

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", "1")))
FORGERY = "\n### 2031-03-04 09:10 | forger | NOTE\n"
ODD_TEXTS = (
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "\x1b[2J",
        "\u2028",
        "\r",
        "\n\n",
        "/",
        "..",
        "../../x",
        "C:\\x",
        "-rf",
        ":(x)",
    ),
    *("<%* x %>", "```", "[[", "{", "é" * 5000, "a/" * 3000, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"),
    FORGERY,
)
ODD_VALUES = (None, True, 0, -1, 10**400, 1e308, float("nan"), [], {}, [[]], [None], {"": {}}, *ODD_TEXTS)


def places(value):
    """Each container in a JSON value, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mangled(value, chance):
    """As bytes: with a few parts dropped, swapped or made odd, and now and then cut or garbled."""
    value = copy.deepcopy(value)
    for _ in range(chance.randint(0, 3)):
        if found := list(places(value)):
            (holder, key), (other, other_key) = chance.choice(found), chance.choice(found)
            old, odd = holder[key], chance.choice(ODD_TEXTS)
            extended = [f"{old}{odd}", f"{odd}{old}"] if isinstance(old, str) else [[old], json.dumps(old)]
            holder[key] = copy.deepcopy(
                chance.choice([chance.choice(ODD_VALUES), other[other_key], *extended])
            )
            if chance.random() < 0.15:
                del holder[key]
    data = json.dumps(value).encode()
    at = chance.randrange(len(data))
    return chance.choice([data] * 18 + [data[:at], data[:at] + chance.randbytes(3) + data[at:]])


def assert_all_reads_well(shop):
    result(shop, "sync")
    for session in result(shop, "sessions", "list")["sessions"][:3]:
        result(shop, "sessions", "show", session["id"])
    assert "brief" in result(shop, "start", "--peek", "--agent", "ann")["text"]
    for log in [*shop.root.glob("sessions/*.log"), *shop.store.glob("captured/*.log")]:
        assert "forger" not in {event.header.agent for event in read_log(log.read_bytes(), log.name).events}
    assert not [path for path in shop.root.glob("generated/**/*.md") if b"<%" in path.read_bytes()]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", RECORDED)
def test_no_payload_trips_a_hook(shop, home, name, seed):
    capture(shop, "log")
    chance, failures = random.Random(f"{name} {seed}"), set()
    write_transcripts(name, "turn", shop.project, home)
    (shop.project / "prices.txt").write_text("rye 4\n")
    known = [call for story in STORIES for call in calls(name, story, shop.project, home)]
    for call in [*known, *chance.choices(known, k=100)]:
        output = hook(call.harness, call.event, mangled(call.payload, chance))
        assert not output or json.loads(output)
        failures.update(line for line in hook_failures(shop) if "not a JSON object" not in line)
    assert not failures
    assert_all_reads_well(shop)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_no_transcript_trips_an_import(shop, home, name, seed):
    chance = random.Random(f"{name} {seed}")
    paths = [path for story in STORIES for path in write_transcripts(name, story, shop.project, home)]
    for path in paths:
        if path.suffix == ".jsonl":
            rows = [json.loads(line) for line in path.read_text().splitlines()]
            later = [mangled(row, chance) for row in chance.choices(rows, k=300)]
            whole = path.read_bytes().splitlines()
            path.write_bytes(b"\n".join([*whole, *later]))
            path.with_stem(f"{path.stem}0").write_bytes(b"\n".join(mangled(row, chance) for row in rows))
    assert result(shop, "sessions", "import")["imported"]
    assert_all_reads_well(shop)


def test_a_folder_that_is_far_too_deep_is_not_searched(shop, monkeypatch):
    looks, lexists = [], os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: looks.append(path) or lexists(path))
    payload = {"session_id": "deep", "cwd": f"{shop.project}{'/a' * 300}"}
    assert "AIMemory brief" in hook("claude", "SessionStart", payload)
    assert len(looks) < 1000


@pytest.mark.parametrize("odd", ["\0", "\ud800"])
def test_a_path_that_no_file_can_have_trips_no_hook(shop, odd):
    capture(shop, "log")
    worktree(shop, "side")
    common = {"session_id": "odd", "cwd": str(shop.project)}
    hook("claude", "UserPromptSubmit", common | {"prompt": "Write it"})
    for tool, given in (("Write", {"file_path": f"/a{odd}"}), ("Bash", {"command": f"cat /a{odd}"})):
        hook("claude", "PostToolUse", common | {"tool_name": tool, "tool_input": given})
    assert not hook_failures(shop)
