"""Codex."""

# ruff: noqa: RUF012

import re
from collections.abc import Iterable, Iterator

from aimemory_vault.harnesses import base, events
from aimemory_vault.harnesses.base import AGENTS_MD, HOOK_SECONDS, SHARED_SKILLS, Environ, Harness
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import (
    absolute,
    answered,
    field,
    items,
    last_rows,
    moment,
    parsed,
    string,
    text_of,
)

_DIALOG = "request_user_input"
_SECONDS_WHEN_LEAVING = 3  # the most that it allows


class Codex(Harness):
    name = "codex"
    title = "Codex"
    models = "gpt-*"
    signs = (".codex", AGENTS_MD)
    launcher = ("codex",)
    overriding_instructions = "AGENTS.override.md"
    instruction_bytes = 32 * 1024
    skills = SHARED_SKILLS
    servers = {".codex/config.toml": "mcp_servers"}
    hook_file = ".codex/hooks.json"
    user_folder = ".codex"
    user_folder_variable = "CODEX_HOME"
    user_hook_file = "hooks.json"
    hook_events = {
        "SessionStart": events.START,
        "UserPromptSubmit": events.PROMPT,
        "PreToolUse": events.BEFORE_TOOL,
        "PostToolUse": events.AFTER_TOOL,
        "PermissionRequest": events.PERMISSION,
        "Stop": events.TURN_END,
        "Interrupt": events.INTERRUPT,
        "SessionEnd": events.END,
    }
    trust_steps = "trust the folder, then the hooks, when it asks; until then it skips them in silence"
    user_trust_steps = "trust the hooks when it asks; until then it skips them in silence"
    context_events = ("SessionStart", "UserPromptSubmit", "PostToolUse")
    session_variable = "CODEX_SESSION_ID"
    shells = ("Bash",)
    todo_tool = ("update_plan", "plan", "step")
    transcripts = "*sessions/**/rollout-*.jsonl"  # archived ones too

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        event, tool = base.usual_event(kind, payload), string(payload, "tool_name")
        arguments, response = field(payload, "tool_input"), string(payload, "tool_response")
        transcript = string(payload, "transcript_path")
        if kind == events.PROMPT:
            event.text = _own_words(string(payload, "prompt"))
        elif kind == events.PERMISSION:
            event.text = f"It asks to use {tool or 'a tool'}"
        elif tool == _DIALOG and (answers := _answers_to(arguments, response)):
            event.kind, event.text = events.REMARK, answers
        elif kind in events.TOOLS and not (tool == "apply_patch" and re.match("Exit code: (?!0)", response)):
            self.describe_tool(event, tool, arguments, response)
            if event.command and kind == events.AFTER_TOOL:
                # Only the transcript has the exit code, and the files that the command read.
                rows = last_rows(transcript, event.key.encode(errors="replace"))
                found = (field(row, "payload", "item") for row in rows)
                _describe_outcome(
                    event, next((item for item in found if string(item, "id") == event.key), None)
                )
        elif kind == events.END:  # no hook reports that the model failed
            event.text = _error_in(field(next(last_rows(transcript, b'"task_'), None), "payload"))
        return event

    def transcript_events(self, path: str, rows: Iterable[object]) -> Iterator[HookEvent]:
        session = cwd = model = branch = ""
        prompts: int | None = None  # in the turn that is under way, where the transcript marks its start
        dialogs: dict[str, object] = {}
        for row in rows:
            kind, data = string(row, "type"), field(row, "payload")
            event = HookEvent("", session, cwd, model, moment(row))
            if kind == "session_meta" and not session:
                if field(data, "source", "subagent"):
                    return
                session, cwd, branch = string(data, "id"), string(data, "cwd"), string(data, "git", "branch")
                event = HookEvent(events.START, session, cwd, at=event.at)
            elif kind == "turn_context":
                cwd, model = string(data, "cwd") or cwd, string(data, "model")
            elif kind == "event_msg":
                _describe_message(event, data)
                if string(data, "type") in ("task_started", "task_complete", "turn_aborted"):
                    prompts = 0 if string(data, "type") == "task_started" else None
                elif event.kind == events.PROMPT and prompts is not None:
                    event.kind, prompts = events.REMARK if prompts else events.PROMPT, prompts + 1
            elif string(data, "name") == _DIALOG:
                dialogs = {string(data, "call_id"): parsed(string(data, "arguments"))}
            elif asked := dialogs.get(string(data, "call_id")):
                event.kind, event.text = events.REMARK, _answers_to(asked, text_of(field(data, "output")))
            if event.kind:
                event.branch = branch
                yield event

    def hook_entry(self, name: str, line: str) -> dict[str, object]:
        seconds = _SECONDS_WHEN_LEAVING if name in ("Interrupt", "SessionEnd") else HOOK_SECONDS
        hook = {"type": "command", "command": line, "timeout": seconds}
        # On Windows its shell is PowerShell or cmd.exe. This form suits both, unless it holds quotes.
        command = line.partition(" 2>")[0]
        if '"' not in command:
            hook["commandWindows"] = f'cmd /d /c "{command} 2>nul & exit 0"'
        return {"matcher": "Bash", "hooks": [hook]} if name == "PreToolUse" else {"hooks": [hook]}


def _own_words(prompt: str) -> str:
    """Its editor extension puts the open tabs and the selected text first."""
    return re.split(r"(?m)^## My request for Codex:", prompt)[-1].strip()


def _answers_to(dialog: object, output: str) -> str:
    answers = field(parsed(output), "answers")
    return answered(
        (string(asked, "question"), "; ".join(map(string, items(answers, string(asked, "id"), "answers"))))
        for asked in items(dialog, "questions")
    )


def _describe_outcome(event: HookEvent, item: object) -> None:
    if isinstance(code := field(item, "exit_code"), int):
        event.failed = code != 0
    readings = (part for part in items(item, "parsed_cmd") if string(part, "type") == "read")
    event.read = absolute(event.cwd, *(string(part, "path") for part in readings))


def _describe_message(event: HookEvent, data: object) -> None:
    """Older transcripts have a type of message for each thing that newer ones give as a completed item."""
    item = field(data, "item") if string(data, "type") == "item_completed" else data
    kind, changes = string(item, "type"), field(item, "changes")
    event.key = string(item, "id") or string(item, "call_id")
    if kind in ("UserMessage", "user_message"):
        event.kind = events.PROMPT
        event.text = _own_words(text_of(field(item, "content")) or string(item, "message"))
    elif kind in ("CommandExecution", "exec_command_end"):
        words = [string(word) for word in items(item, "command")]
        is_script = len(words) > 2 and words[-2].lower() in ("-c", "-lc", "-command", "/c")
        event.kind, event.command = events.AFTER_TOOL, words[-1] if is_script else " ".join(words)
        event.output = string(item, "aggregated_output")
        _describe_outcome(event, item)
    elif kind in ("FileChange", "patch_apply_end") and isinstance(changes, dict):
        if string(item, "status") == "completed" or field(item, "success"):
            moved_to = (string(change, "move_path") for change in changes.values())
            event.kind, event.written = events.AFTER_TOOL, absolute(event.cwd, *changes, *moved_to)
    elif kind == "turn_aborted":
        event.kind = events.INTERRUPT
    elif error := _error_in(item):
        event.kind, event.text = events.ERROR, error
    elif kind in ("task_complete", "agent_message"):
        event.kind = events.TURN_END
        event.text = string(item, "last_agent_message") or string(item, "message")


def _error_in(data: object) -> str:
    message = string(data, "error", "message") if string(data, "type") == "task_complete" else ""
    return string(parsed(message), "error", "message") or message


CODEX = Codex()
