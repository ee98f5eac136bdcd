"""Gemini CLI."""

# ruff: noqa: RUF012

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from aimemory_vault.harnesses import base, events
from aimemory_vault.harnesses.base import HOOK_SECONDS, SHARED_SKILLS, Environ, Harness, Rule
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import (
    answered,
    field,
    items,
    last_rows,
    moment,
    parsed,
    string,
    text_of,
    without_elements,
)

_SHELL = "run_shell_command"
# Automatic compression is announced before every request, whether or not it follows.
_MATCHERS = {"BeforeTool": _SHELL, "PreCompress": "manual"}
_MESSAGE_KINDS = {"user": events.PROMPT, "gemini": events.TURN_END, "error": events.ERROR}
# The exchange that stands for a compressed history. Neither the user nor the model said it to the other.
_COMPRESSION = (
    r"(?s)(?:<scratchpad>.*|```\w*\s*)?<state_snapshot>.*</state_snapshot>[\s`]*"
    r"|Got it\. Thanks for the additional context!"
)


class GeminiCli(Harness):
    name = "gemini"
    title = "Gemini CLI"
    models = "gemini-*"
    signs = ("GEMINI.md", ".gemini")
    launcher = ("gemini", "--prompt-interactive")
    instructions = "GEMINI.md"
    skills = SHARED_SKILLS
    servers = {".gemini/settings.json": "mcpServers"}
    hook_file = ".gemini/settings.json"
    user_folder = ".gemini"
    user_folder_variable = "GEMINI_CLI_HOME"
    user_hook_file = "settings.json"
    hook_events = {
        "SessionStart": events.START,
        "BeforeAgent": events.PROMPT,
        "BeforeTool": events.BEFORE_TOOL,
        "AfterTool": events.AFTER_TOOL,
        "Notification": events.PERMISSION,
        "AfterAgent": events.TURN_END,
        "PreCompress": events.COMPACT,
        "SessionEnd": events.END,
    }
    trust_steps = "trust the folder when it asks, and start it in the project's top folder"
    context_events = ("SessionStart", "BeforeAgent", "AfterTool")
    shell_variable = "GEMINI_CLI"
    shells = (_SHELL,)
    editors = ("write_file", "replace")
    readers = ("read_file",)
    todo_tool = ("write_todos", "todos", "description")
    dialogs = ("ToolPermission",)
    transcripts = "tmp/*/chats/session-*.jsonl"

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        if kind == events.COMPACT and string(payload, "trigger") != "manual":
            return None
        event, transcript = base.usual_event(kind, payload), string(payload, "transcript_path")
        event.takes_context = string(payload, "source") != "clear"
        if kind in (events.PROMPT, events.AFTER_TOOL):
            event.compaction = _latest_compaction(transcript)
        if kind == events.PROMPT:
            event.text = _own_words(string(payload, "prompt"))
        elif kind in events.TOOLS:
            event.failed = bool(field(payload, "tool_response", "error"))
            output = text_of(field(payload, "tool_response", "llmContent"))
            self.describe_tool(event, string(payload, "tool_name"), field(payload, "tool_input"), output)
        elif kind == events.TURN_END:
            event.text = string(payload, "prompt_response").strip()
        if kind in (events.BEFORE_TOOL, events.TURN_END) or event.written:
            rows = last_rows(transcript, b'"model"')
            event.model = next((model for row in rows if (model := string(row, "model"))), "")
        return event

    def describe_tool(self, event: HookEvent, tool: str, arguments: object, output: str = "") -> None:
        if tool == _SHELL:
            output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
            output = re.sub(r"\nProcess Group PGID: \d+\Z", "", output).removeprefix("Output: ")
            if re.search(r"\n(Exit Code: -?[1-9]\d*|Signal: \w+)(\nBackground PIDs: .*)?\Z", output):
                event.failed = True
        elif tool == "ask_user":
            answers, questions = field(parsed(output), "answers"), enumerate(items(arguments, "questions"))
            event.text = answered((string(one, "question"), string(answers, str(n))) for n, one in questions)
            event.kind = events.REMARK if event.text else event.kind
        super().describe_tool(event, tool, arguments, output)

    def users_folder(self, environ: Environ) -> str:
        """Its variable names the folder above."""
        return os.path.join(
            environ.get(self.user_folder_variable) or os.path.expanduser("~"), self.user_folder
        )

    def transcript_events(self, path: str, rows: Iterable[object]) -> Iterator[HookEvent]:
        rows = iter(rows)
        header = next(rows, None)
        if string(header, "kind") == "subagent":
            return
        with open(os.path.join(os.path.dirname(os.path.dirname(path)), ".project_root"), "rb") as file:
            cwd = os.fsdecode(file.read(4096)).strip()
        session = string(header, "sessionId")
        yield HookEvent(events.START, session, cwd, at=moment(header, "startTime"))
        # A message is written again each time that it changes, so only its last row counts.
        held = None
        for row in (row for row in rows if string(row, "id")):
            if held and string(held, "id") != string(row, "id"):
                yield from _events_in(held, session, cwd)
            held = row
        yield from _events_in(held, session, cwd)

    def hook_entry(self, name: str, line: str) -> dict[str, object]:
        hooks = [{"type": "command", "command": line, "timeout": HOOK_SECONDS * 1000}]
        return {"matcher": _MATCHERS[name], "hooks": hooks} if name in _MATCHERS else {"hooks": hooks}

    def tool_filter(self, file: str, words: Sequence[str]) -> dict[str, object]:
        # Fewer than the others get, since it lengthens each schema by 275 bytes.
        return {"includeTools": ["search", "log"]}

    def allow_rules(self, commands: Sequence[str]) -> list[Rule]:
        rules = [*(f"{_SHELL}({command})" for command in commands), "mcp_aimemory_*"]
        return [(self.hook_file, ("tools", "allowed"), rule) for rule in rules]


def _latest_compaction(transcript: str) -> str:
    """Known by the first message that it took out of the history."""
    removals = (items(row, "$patch", "removeIds") for row in last_rows(transcript, b'"removeIds"'))
    return next((string(ids[0]) for ids in removals if ids), "")


def _own_words(prompt: str) -> str:
    """Without hooks' text, and without the files that `@name` pulled in."""
    words = prompt.partition("--- Content from referenced files ---")[0]
    return without_elements(words, "hook_context", "session_context")


def _events_in(message: object, session: str, cwd: str) -> Iterator[HookEvent]:
    calls, model = items(message, "toolCalls"), string(message, "model")
    for call in (call for call in calls if string(call, "status") in ("success", "error")):
        event = HookEvent(events.AFTER_TOOL, session, cwd, model, moment(call))
        event.key, event.failed = string(call, "id"), string(call, "status") == "error"
        responses = (field(result, "functionResponse", "response") for result in items(call, "result"))
        output = "".join(string(response, "output") or string(response, "error") for response in responses)
        GEMINI.describe_tool(event, string(call, "name"), field(call, "args"), output)
        yield event
    kind = _MESSAGE_KINDS.get(string(message, "type"))
    text = text_of(field(message, "content"))
    if kind and not calls and text and not re.fullmatch(_COMPRESSION, text.strip()):
        event = HookEvent(kind, session, cwd, model, moment(message))
        event.key, event.text = string(message, "id"), _own_words(text) if kind == events.PROMPT else text
        yield event


GEMINI = GeminiCli()
