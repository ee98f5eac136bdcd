"""Copilot CLI, and Copilot in VS Code, which runs the same hook file with payloads of its own."""

# ruff: noqa: RUF012

import os
import re
import time
from collections.abc import Sequence

from aimemory_vault.harnesses import base, events
from aimemory_vault.harnesses.base import AGENTS_MD, FEW_TOOLS, HOOK_SECONDS, SHARED_SKILLS, Environ, Harness
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import (
    absolute,
    answered,
    field,
    items,
    last_rows,
    parsed,
    string,
    without_elements,
)

_EDITOR_SERVERS = ".vscode/mcp.json"
_MOST_TRIES, _PAUSE_SECONDS = 100, 0.01


class Copilot(Harness):
    name = "copilot"
    title = "Copilot"
    models = "copilot-*"
    signs = (".github/copilot-instructions.md", ".github/instructions", ".github/prompts", ".github/hooks")
    launcher = ("copilot", "--interactive")
    instructions = ".github/copilot-instructions.md"
    also_reads = (AGENTS_MD, "CLAUDE.md", "GEMINI.md")
    skills = SHARED_SKILLS
    servers = {".mcp.json": "mcpServers", _EDITOR_SERVERS: "servers"}
    hook_file = ".github/hooks/aimemory.json"
    hook_file_version = 1
    user_folder = ".copilot"
    user_folder_variable = "COPILOT_HOME"
    user_hook_file = "hooks/aimemory.json"
    hook_events = {
        "sessionStart": events.START,
        "userPromptSubmitted": events.PROMPT,
        "preToolUse": events.BEFORE_TOOL,
        "postToolUse": events.AFTER_TOOL,
        "notification": events.PERMISSION,
        "agentStop": events.TURN_END,
        "errorOccurred": events.ERROR,
        "preCompact": events.COMPACT,
        "sessionEnd": events.END,
    }
    trust_steps = "trust the folder when it asks; with -p it runs no hook in a folder that is not trusted"
    context_events = ("sessionStart", "userPromptSubmitted", "postToolUse")
    allow_steps = "start it with --allow-tool aimemory, which lets it use our server's tools"
    session_variable = "COPILOT_AGENT_SESSION_ID"
    shells = ("bash", "powershell")
    editors = ("create", "edit")
    readers = ("view",)
    dialogs = ("permission_prompt", "elicitation_dialog")  # `permissionRequest` fires for what is allowed too

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        if string(payload, "session_id"):
            return _InEditor().read_payload(kind, name, payload, environ)
        parent = string(payload, "parentAgentId")
        event = HookEvent(kind, parent or string(payload, "sessionId"), string(payload, "cwd"))
        event.from_subagent = bool(parent)
        event.key = str(field(payload, "timestamp") or "")
        event.is_continuation = field(payload, "stop_hook_active") is True
        if kind == events.PROMPT:
            event.text = without_elements(string(payload, "prompt"), "system_notification")
        elif kind in events.TOOLS:
            self._read_tool(event, payload, environ)
        elif kind == events.PERMISSION:
            event.text = string(payload, "message")
        elif kind == events.ERROR:
            if string(payload, "errorContext") != "model_call":
                return None
            event.text = string(payload, "error", "message")
        if kind in (events.BEFORE_TOOL, events.TURN_END) or event.written:
            transcript = string(payload, "transcriptPath") or _transcript(event.session, environ)
            if kind == events.TURN_END and not event.from_subagent:
                _wait_until_written(transcript, field(payload, "timestamp"))
            message = _last_message(transcript)
            event.model = string(message, "model")
            event.text = string(message, "content") if kind == events.TURN_END else ""
        return event

    def context_reply(self, name: str, text: str) -> dict[str, object]:
        """The CLI and VS Code look in different places."""
        return {"additionalContext": text, **super().context_reply(name[0].upper() + name[1:], text)}

    def go_on_reply(self, text: str) -> dict[str, object]:
        reply = super().go_on_reply(text)
        return {"hookSpecificOutput": {"hookEventName": "Stop", **reply}, **reply}

    def hook_entry(self, name: str, line: str) -> dict[str, object]:
        entry = {"type": "command", "bash": line, "powershell": line, "timeoutSec": HOOK_SECONDS}
        return {"matcher": "|".join(self.shells), **entry} if name == "preToolUse" else entry

    def server_entry(self, file: str, words: Sequence[str]) -> dict[str, object]:
        entry = super().server_entry(file, words)
        return {"type": "stdio", **entry} if file == _EDITOR_SERVERS else entry

    def tool_filter(self, file: str, words: Sequence[str]) -> dict[str, object]:
        # Claude Code, which shares the file, passes over this key.
        return {} if file == _EDITOR_SERVERS else {"tools": list(FEW_TOOLS)}

    def _read_tool(self, event: HookEvent, payload: object, environ: Environ) -> None:
        tool, given = string(payload, "toolName"), field(payload, "toolArgs")
        arguments = (parsed(given) or given) if isinstance(given, str) else given
        output = string(payload, "toolResult", "textResultForLlm")
        if result := string(payload, "toolResult", "resultType"):
            event.failed = result != "success"
        self.describe_tool(event, tool, arguments, output)
        if ending := re.search(r"exit code (-?\d+)>\s*\Z", event.output[-100:]):
            event.failed = ending[1] != "0"
        elif tool == "ask_user" and (said := re.match(r"(?s)User (?:responded|selected):(.+)", output)):
            question = string(arguments, "question") or string(arguments, "message")
            event.kind, event.text = events.REMARK, answered([(question, said[1].strip())])
        elif tool == "sql" and "todos" in str(given).lower():
            event.todos = _todos(os.path.dirname(_transcript(event.session, environ)))


class _InEditor(Harness):
    shells = ("run_in_terminal",)
    editors = (
        *("create_file", "replace_string_in_file", "multi_replace_string_in_file", "insert_edit_into_file"),
        *("edit_notebook_file", "editFiles"),
    )
    readers = ("read_file",)
    todo_tool = ("manage_todo_list", "todoList", "title")

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent:
        event, tool, given = (
            base.usual_event(kind, payload),
            string(payload, "tool_name"),
            field(payload, "tool_input"),
        )
        self.describe_tool(event, tool, given, string(payload, "tool_response"))
        event.todos = event.todos or None  # the tool also reads the list
        if kind == events.PROMPT:
            event.text, event.takes_context = string(payload, "prompt").strip(), False
        elif kind == events.TURN_END:
            event.text = string(_last_message(string(payload, "transcript_path")), "content")
        elif tool in self.editors:
            replaced = (string(edit, "filePath") for edit in items(given, "replacements"))
            event.written = absolute(
                event.cwd, *event.written, *replaced, *map(string, items(given, "files"))
            )
        return event


def _todos(session_folder: str) -> list[tuple[str, str]] | None:
    """The agent keeps them in a table of its session's database."""
    import sqlite3
    from contextlib import closing, suppress
    from pathlib import Path

    with suppress(sqlite3.Error, ValueError):
        address = f"{Path(session_folder, 'session.db').as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True, timeout=0.1)) as db:
            return [(str(row[0]), str(row[1])) for row in db.execute("SELECT status, title FROM todos")]
    return None


def _transcript(session: str, environ: Environ) -> str:
    home = COPILOT.users_folder(environ)
    return os.path.join(home, "session-state", os.path.basename(session), "events.jsonl")


def _wait_until_written(transcript: str, milliseconds: object) -> None:
    """Copilot writes its transcript in batches, so the turn's last message can reach it after the hook."""
    if not isinstance(milliseconds, int):
        return
    for _ in range(_MOST_TRIES):
        if not os.path.isfile(transcript) or os.stat(transcript).st_mtime_ns >= milliseconds * 1_000_000:
            return
        time.sleep(_PAUSE_SECONDS)


def _last_message(transcript: str) -> object:
    """No payload holds the agent's words or its model."""
    rows = last_rows(transcript, b'"assistant.message"')
    return next((field(row, "data") for row in rows if string(row, "type") == "assistant.message"), None)


COPILOT = Copilot()
