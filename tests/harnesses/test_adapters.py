"""Payloads that real harnesses sent, read as our events."""

import os
import re
import subprocess
import sys
from copy import deepcopy
from unittest import mock

import pytest

from aimemory_vault.harnesses import WITH_HOOKS, harness_named, sessions_in
from harnesses.recordings import ANSWER, COMMIT, FAILING, PROMPT, RECORDED, calls, write_transcripts

MODELS = {"codex": "gpt-5.5", "gemini": "gemini-2.5-pro"}


@pytest.fixture
def story(vault, home):
    def events(name, story):
        write_transcripts(name, story, vault.project, home)
        heard = calls(name, story, vault.project, home)
        read = (harness_named(call.harness).event(call.event, call.payload, {}) for call in heard)
        return [event for event in read if event]

    return events


def of_kind(events, kind):
    return [event for event in events if event.kind == kind]


@pytest.mark.parametrize("name", RECORDED)
def test_a_turn(story, vault, name):
    events = story(name, "turn")
    assert {event.kind for event in events} == {
        "start",
        "prompt",
        "before_tool",
        "after_tool",
        "turn_end",
        "end",
    }
    assert len({event.session for event in events}) == 1
    assert {event.cwd for event in events} == {vault.project.as_posix()}
    assert {event.model for event in events} - {""} == {MODELS.get(name, "claude-opus-4-5")}
    assert [event.text for event in events if event.text] == [PROMPT, ANSWER]
    assert [event.command for event in of_kind(events, "before_tool")][-2:] == [FAILING, COMMIT]
    reading, writing, failing, committing = of_kind(events, "after_tool")
    assert reading.read == [str(vault.project / "README.md")] and not reading.written
    assert writing.written == [str(vault.project / "prices.txt")]
    assert (failing.command, failing.failed) == (FAILING, True) and "no price for spelt" in failing.output
    assert (committing.command, committing.failed) == (COMMIT, False)


@pytest.mark.parametrize("name", RECORDED)
def test_a_key_is_the_same_only_for_the_same_event(story, name):
    keys = [event.key for event in story(name, "turn") if event.kind not in ("start", "end")]
    assert all(keys) and len(set(keys)) == len(keys)
    assert keys == [event.key for event in story(name, "turn") if event.kind not in ("start", "end")]


@pytest.mark.parametrize("name", RECORDED)
def test_a_model_that_fails_ends_no_turn(story, name):
    events = story(name, "error")
    assert not of_kind(events, "turn_end")
    # Gemini CLI tells neither its hooks nor its transcript.
    assert any("The quota is used up." in event.text for event in events) == (name != "gemini")


@pytest.mark.parametrize("name", RECORDED)
def test_a_subagent_adds_only_its_tool_calls(story, vault, name):
    events = story(name, "subagent")
    assert len({event.session for event in events}) == len(of_kind(events, "turn_end")) == 1
    assert [event.text for event in of_kind(events, "prompt")] == [PROMPT]
    assert [path for event in events for path in event.written] == [str(vault.project / "prices.txt")]


def test_claudes_hooks_ignore_copilot_and_cursor_but_not_a_claude_that_they_started(vault, home):
    claude = harness_named("claude")
    own = calls("claude", "turn", vault.project, home)[1]
    assert claude.event(own.event, own.payload, {"COPILOT_CLI": "1", "CURSOR_VERSION": "3"}).text == PROMPT
    assert claude.event(own.event, {**own.payload, "cursor_version": "3"}, {}) is None
    borrowed = [call for call in calls("copilot", "turn", vault.project, home) if call.harness == "claude"]
    assert borrowed and not any(claude.event(call.event, call.payload, {}) for call in borrowed)


@pytest.mark.parametrize(
    ("name", "event", "prompt", "words"),
    [
        ("claude", "UserPromptSubmit", "<task-notification>\nDone\n</task-notification>", None),
        ("claude", "UserPromptSubmit", "<ide_selection>a = 1</ide_selection> Why?", "Why?"),
        ("claude", "UserPromptSubmit", "What is <system-reminder>?", "What is <system-reminder>?"),
        ("gemini", "BeforeAgent", "<hook_context>A brief</hook_context>\n\nHello", "Hello"),
        ("gemini", "BeforeAgent", "See @a\n--- Content from referenced files ---\nsecret", "See @a"),
        ("opencode", "chat.message", '"Say \\"hi\\""', 'Say "hi"'),
        ("opencode", "chat.message", '"rye" or "spelt"', '"rye" or "spelt"'),
    ],
)
def test_only_the_users_words_are_a_prompt(name, event, prompt, words):
    payload = {"session_id": "s", "session": "s", "prompt": prompt, "text": prompt}
    read = harness_named(name).event(event, payload, {})
    assert (read.kind, read.text) == (("prompt", words) if words else ("nudge", ""))


@pytest.mark.parametrize("name", [name for name in WITH_HOOKS if harness_named(name).can_go_on])
def test_what_makes_an_agent_go_on_is_not_taken_for_a_prompt(name):
    harness = harness_named(name)
    *_, reason = re.findall(r'"([^"]*waits.)"', harness.go_on("A handoff waits."))
    event = next(event for event, kind in harness.hook_events.items() if kind == "prompt")
    assert harness.event(event, {"session_id": "s", "sessionId": "s", "prompt": "Hi"}, {}).kind == "prompt"
    assert harness.event(event, {"session_id": "s", "sessionId": "s", "prompt": reason}, {}).kind == "nudge"


def test_cursor_as_its_documents_describe_it(tmp_path):
    def read(event, **fields):
        payload = {"conversation_id": "c", "workspace_roots": [str(tmp_path)], **fields}
        return harness_named("cursor").event(event, payload, {})

    assert read("afterFileEdit", file_path="a.py").written == [str(tmp_path / "a.py")]
    kinds = [read("stop", status=status).kind for status in ("completed", "aborted", "error")]
    assert kinds == ["turn_end", "interrupt", "error"]
    assert read("stop", loop_count=1).is_continuation


def spoiled(value):
    """Copies of a JSON value with one part replaced by something of the wrong kind."""
    yield from (None, 7, "\x00\ud800", [[]], {"": {}})
    if isinstance(value, dict):
        for key, item in value.items():
            yield from ({**value, key: other} for other in spoiled(deepcopy(item)))


@pytest.mark.parametrize("name", RECORDED)
def test_no_payload_raises(vault, home, name):
    for call in calls(name, "turn", vault.project, home) + calls(name, "error", vault.project, home):
        for payload in spoiled(call.payload):
            for reader in (call.harness, "cursor"):
                for event in harness_named(reader).hook_events:
                    read = harness_named(reader).event(event, payload, {})
                    assert read is None or isinstance(read.text + read.session + read.command, str)


def test_a_shell_shows_each_harness_that_it_runs_under():
    assert sessions_in({"PATH": "/bin"}) == []
    assert sessions_in({"CODEX_SESSION_ID": "a", "GEMINI_CLI": "1"}) == [("codex", "a"), ("gemini", "")]


def test_adapters_load_nothing_heavy():
    script = """
import collections.abc, contextlib, json, os, posixpath, re, sys
import aimemory_vault.base.system
before = set(sys.modules)
from aimemory_vault.harnesses import all_harnesses
all_harnesses()
print(*(name for name in set(sys.modules) - before if not name.startswith("aimemory_vault.harnesses")))
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == []


def test_copilots_last_message_is_awaited_when_its_transcript_lags(vault, home):
    [transcript] = write_transcripts("copilot", "turn", vault.project, home)
    stop = next(call for call in calls("copilot", "turn", vault.project, home) if call.event == "agentStop")
    whole = transcript.read_text()
    transcript.write_text(whole[: whole.index(ANSWER)].rpartition("\n")[0])
    os.utime(transcript, (1, 1))
    payload = {**stop.payload, "timestamp": 2000}
    late = transcript.with_suffix(".late")
    late.write_text(whole)
    with mock.patch("time.sleep", lambda _: late.replace(transcript)):
        assert harness_named("copilot").event(stop.event, payload, {}).text == ANSWER
