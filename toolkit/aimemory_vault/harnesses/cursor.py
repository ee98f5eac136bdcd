"""Cursor. Written from its maker's documents and from others' accounts; it has not been run."""

# ruff: noqa: RUF012

import re
from collections.abc import Sequence

from aimemory_vault.base.system import native
from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.base import FOLDER_VARIABLE, HOOK_SECONDS, SHARED_SKILLS, Environ, Harness
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import absolute, field, items, last_rows, parsed, string, text_of

_STOPS = {"aborted": events.INTERRUPT, "error": events.ERROR}


class Cursor(Harness):
    name = "cursor"
    title = "Cursor"
    models = "cursor-* composer-*"
    signs = (".cursor", ".cursorrules")
    launcher = ("cursor-agent",)
    skills = SHARED_SKILLS
    servers = {".cursor/mcp.json": "mcpServers"}
    hook_file = ".cursor/hooks.json"
    hook_file_version = 1
    user_folder = ".cursor"
    user_hook_file = "hooks.json"
    hook_events = {
        "sessionStart": events.START,
        "beforeSubmitPrompt": events.PROMPT,
        "preToolUse": events.BEFORE_TOOL,
        "postToolUse": events.AFTER_TOOL,
        "postToolUseFailure": events.AFTER_TOOL,
        "afterFileEdit": events.AFTER_TOOL,
        "afterAgentResponse": events.MESSAGE,
        "stop": events.TURN_END,
        "preCompact": events.COMPACT,
        "sessionEnd": events.END,
    }
    trust_steps = (
        "trust the workspace, and switch the aimemory server on. This wiring has not been run in Cursor"
    )
    allow_steps = "add the commands that you want to its allowlist, in its settings"
    session_variable = "CURSOR_CONVERSATION_ID"
    shell_variable = "CURSOR_AGENT"
    context_events = ("sessionStart", "postToolUse")
    shells = ("Shell",)
    readers = ("Read", "Write")  # `afterFileEdit` records an edit, but takes no news

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        roots = [native(string(root)) for root in items(payload, "workspace_roots")]
        cwd = native(string(payload, "cwd") or next(iter(roots), ""))
        session = string(payload, "conversation_id") or string(payload, "session_id")
        event = HookEvent(kind, session, cwd, string(payload, "model_id") or string(payload, "model"))
        event.other_folders = roots
        event.turn = string(payload, "generation_id")
        event.key = "" if kind in events.TOOLS else event.turn
        if kind in (events.PROMPT, events.MESSAGE):
            event.text = string(payload, "prompt" if kind == events.PROMPT else "text").strip()
        elif name == "afterFileEdit":
            event.written = absolute(cwd, string(payload, "file_path"))
        elif kind in events.TOOLS:
            result = parsed(string(payload, "tool_output"))
            output = string(payload, "error_message") or string(result, "stdout") + string(result, "stderr")
            event.key, event.failed = string(payload, "tool_use_id"), name == "postToolUseFailure" or None
            if isinstance(code := field(result, "exitCode"), int):
                event.failed = code != 0
            self.describe_tool(event, string(payload, "tool_name"), field(payload, "tool_input"), output)
        elif kind == events.TURN_END:
            event.kind = _STOPS.get(string(payload, "status"), kind)
            event.is_continuation = bool(field(payload, "loop_count"))
            rows = last_rows(string(payload, "transcript_path"), b'"assistant"')
            last = next((row for row in rows if string(row, "role") == "assistant"), None)
            event.text = text_of(field(last, "message", "content"))
        return event

    def context_reply(self, name: str, text: str) -> dict[str, object]:
        return {"additional_context": text}

    def go_on_reply(self, text: str) -> dict[str, object]:
        return {"followup_message": text}

    def hook_line(self, command: str) -> str:
        """Its CLI adds the payload after the line, and its app may use fish or PowerShell.

        So the line must be one plain command. Git has sh on every system, and runs an alias in it.
        """
        words = re.sub(r'"([^"]*)"', lambda name: name[1].replace(" ", "\\ "), command)
        return f"git -c 'alias.quietly=!unset GIT_DIR GIT_WORK_TREE; {words} 2>/dev/null; exit 0' quietly"

    def server_entry(self, file: str, words: Sequence[str]) -> dict[str, object]:
        return {**super().server_entry(file, words), "env": {FOLDER_VARIABLE: "${workspaceFolder}"}}

    def hook_entry(self, name: str, line: str) -> dict[str, object]:
        entry = {"command": line, "timeout": HOOK_SECONDS}
        return {"matcher": "Shell", **entry} if name == "preToolUse" else entry


CURSOR = Cursor()
