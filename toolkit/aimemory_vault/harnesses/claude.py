"""Claude Code."""

# ruff: noqa: RUF012

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from aimemory_vault.harnesses import base, events
from aimemory_vault.harnesses.base import WAKE_CODE, WAKE_SECONDS, Environ, Harness, Rule
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import (
    answered,
    field,
    items,
    last_rows,
    moment,
    parsed,
    string,
    tail_of,
    text_of,
    without_elements,
)

_MOST_OPEN_CALLS = 32  # that are kept while a transcript is read on for their results
_REFUSAL = (
    r"(?s)(?:The user doesn't want|Permission for this tool use was denied).{0,400}?"
    r"(?:the user said|reason for the rejection):(?!\s*The user wants to clarify)"
    r"(.*?)(?:\n\nNote: The user's next message.*)?$"
)
_REMARK_SIGNS = (b'"queued_command"', b"the user said:", b"reason for the rejection:")
_ADDED_TO_PROMPTS = (
    *("task-notification", "system-reminder", "ide_opened_file", "ide_selection"),
    *("local-command-caveat", "local-command-stdout", "bash-stdout", "bash-stderr"),
)


class ClaudeCode(Harness):
    name = "claude"
    title = "Claude Code"
    models = "claude-*"
    signs = ("CLAUDE.md", ".claude")
    launcher = ("claude",)
    instructions = "CLAUDE.md"
    hiding_agents_md = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    skills = ".claude/skills"
    servers = {".mcp.json": "mcpServers"}
    hook_file = ".claude/settings.json"
    personal_hook_file = ".claude/settings.local.json"
    user_folder = ".claude"
    user_folder_variable = "CLAUDE_CONFIG_DIR"
    user_hook_file = "settings.json"
    hook_events = {
        "SessionStart": events.START,
        "UserPromptSubmit": events.PROMPT,
        "PreToolUse": events.BEFORE_TOOL,
        "PostToolUse": events.AFTER_TOOL,
        "PostToolUseFailure": events.AFTER_TOOL,
        "Notification": events.PERMISSION,
        "Stop": events.TURN_END,
        "StopFailure": events.ERROR,
        "SessionEnd": events.END,
    }
    trust_steps = (
        "say yes when it asks to trust the folder and to use the aimemory server; both default to no"
    )
    context_events = ("SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure")
    session_variable = "CLAUDE_CODE_SESSION_ID"
    borrower_variable = "CURSOR_VERSION"
    shells = ("Bash", "PowerShell")
    editors = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    readers = ("Read",)
    todo_tool = ("TodoWrite", "todos", "content")
    dialogs = ("permission_prompt", "elicitation_dialog")
    transcripts = "projects/*/*.jsonl"

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        if _is_from_another_harness(payload, environ):
            return None
        event, tool = base.usual_event(kind, payload), string(payload, "tool_name")
        if kind == events.PROMPT:
            event.text = without_elements(string(payload, "prompt"), *_ADDED_TO_PROMPTS)
        elif tool == "AskUserQuestion" and (answers := _answers_in(field(payload, "tool_response"))):
            event.kind, event.text = events.REMARK, answers
        elif tool in ("TaskCreate", "TaskUpdate"):
            event.todos = self._tasks(event.session, environ)
        elif kind in events.TOOLS:
            event.failed = name == "PostToolUseFailure"
            output = string(payload, "error") or string(payload, "tool_response", "stdout")
            self.describe_tool(event, tool, field(payload, "tool_input"), output)
        elif event.kind in (events.TURN_END, events.ERROR, events.COMPACT):
            event.remarks = _last_remarks(event.session, string(payload, "transcript_path"))
        return event

    def transcript_events(self, path: str, rows: Iterable[object]) -> Iterator[HookEvent]:
        calls: dict[str, HookEvent] = {}
        session = ""
        for row in rows:
            kind = string(row, "type")
            yield from _remarks_in(session, row, calls) if session else ()
            if kind not in ("user", "assistant") or field(row, "isSidechain") or not string(row, "cwd"):
                continue
            if not session:
                # A forked session's first rows carry its parent's id.
                session = os.path.basename(path).removesuffix(".jsonl")
                yield _event_at(events.START, session, row)
            yield from (_said_by_user if kind == "user" else _said_by_agent)(session, row, calls)

    def go_on_reply(self, text: str) -> dict[str, object]:
        return self.context_reply("Stop", text)  # it would show the user a `block` as an error

    def hook_entry(self, name: str, line: str) -> dict[str, object]:
        entry = super().hook_entry(name, line)
        return {"matcher": "|".join(self.shells), **entry} if name == "PreToolUse" else entry

    def with_waker(self, name: str, entry: dict[str, object], command: str) -> dict[str, object]:
        """It wakes at exit code 2. To PowerShell, `${null-…}` is nothing."""
        line = f"{command} 2>${{null-/dev/null}}; exit ${{null-$((2*($?=={WAKE_CODE})))}}; trap {{exit}}"
        waker = {"type": "command", "command": line, "timeout": WAKE_SECONDS, "asyncRewake": True}
        return {**entry, "hooks": [*items(entry, "hooks"), waker]} if name == "Stop" else entry

    def can_wake(self, environ: Environ) -> bool:
        """With nobody attending, as with `-p`, it runs that hook in the foreground and would hang."""
        return environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "1" and os.name != "nt"

    def allow_rules(self, commands: Sequence[str]) -> list[Rule]:
        rules = [*(f"Bash({command}:*)" for command in commands), "mcp__aimemory"]
        return [(self.hook_file, ("permissions", "allow"), rule) for rule in rules]

    def _tasks(self, session: str, environ: Environ) -> list[tuple[str, str]]:
        """Its task tools change one item at a time, and it keeps each in a numbered file."""
        name = os.path.basename(environ.get("CLAUDE_CODE_TASK_LIST_ID") or session)
        paths = base.files_matching(os.path.join(self.users_folder(environ), "tasks", name), "*.json")
        paths.sort(key=lambda path: (len(path), path))
        return base.todo_list([parsed(tail_of(path)) for path in paths], "subject")


def _is_from_another_harness(payload: object, environ: Environ) -> bool:
    """Copilot and Cursor run this hook file too. A variable proves nothing alone, since it is inherited."""
    if field(payload, "cursor_version"):
        return True
    own = ["projects", f"{string(payload, 'session_id')}.jsonl"]  # VS Code's has such a name too
    is_own_transcript = re.split(r"[/\\]", string(payload, "transcript_path"))[-3::2] == own
    return not is_own_transcript and bool(environ.get("COPILOT_CLI") or field(payload, "timestamp"))


def _event_at(kind: str, session: str, row: object, text: str = "") -> HookEvent:
    model = string(row, "message", "model").replace("<synthetic>", "")
    event = HookEvent(kind, session, string(row, "cwd"), model, moment(row))
    event.key, event.branch, event.text = string(row, "uuid"), string(row, "gitBranch"), text
    return event


def _last_remarks(session: str, transcript: str) -> list[HookEvent]:
    rows, calls = list(last_rows(transcript, *_REMARK_SIGNS))[::-1], dict[str, HookEvent]()
    parts = (part for row in rows for part in items(row, "message", "content"))
    if ids := [call.encode(errors="replace") for part in parts if (call := string(part, "tool_use_id"))]:
        for row in last_rows(transcript, *ids):
            list(_said_by_agent(session, row, calls))
    return [said for row in rows for said in _remarks_in(session, row, calls)]


def _remarks_in(session: str, row: object, calls: dict[str, HookEvent]) -> list[HookEvent]:
    """None of them is filed as a message of the user's."""
    queued, content = field(row, "attachment"), items(row, "message", "content")
    texts = [_answers_in(field(row, "toolUseResult"))]
    if string(queued, "type") == "queued_command" and string(queued, "commandMode") in ("prompt", ""):
        texts.append("" if field(queued, "isMeta") else text_of(field(queued, "prompt")))
    refusals = {
        string(part, "tool_use_id"): refusal[1]
        for part in content
        if field(part, "is_error") is True
        and (refusal := re.match(_REFUSAL, text_of(field(part, "content"))))
    }
    texts += refusals.values()
    words = "\n\n".join(filter(None, (without_elements(text, *_ADDED_TO_PROMPTS) for text in texts)))
    if not words or field(row, "isSidechain"):
        return []
    remark = _event_at(events.REMARK, session, row, words)
    for call in refusals:
        remark.refused = calls.get(call) or HookEvent(events.AFTER_TOOL, session)
    return [remark]


def _answers_in(result: object) -> str:
    answers = field(result, "answers") if items(result, "questions") else None
    return answered((key, string(answers, key)) for key in answers) if isinstance(answers, dict) else ""


def _said_by_agent(session: str, row: object, calls: dict[str, HookEvent]) -> Iterator[HookEvent]:
    content = field(row, "message", "content")
    for part in items(content):
        if string(part, "type") == "tool_use" and len(calls) < _MOST_OPEN_CALLS:
            call = calls[string(part, "id")] = _event_at(events.AFTER_TOOL, session, row)
            call.key = string(part, "id")
            CLAUDE.describe_tool(call, string(part, "name"), field(part, "input"))
    if field(row, "isApiErrorMessage"):
        yield _event_at(events.ERROR, session, row, text_of(content))
    elif (text := text_of(content)) and string(row, "message", "stop_reason") != "tool_use":
        yield _event_at(events.TURN_END, session, row, text)


def _said_by_user(session: str, row: object, calls: dict[str, HookEvent]) -> Iterator[HookEvent]:
    """Tools' results, and much that the harness adds, are filed as the user's too."""
    content = field(row, "message", "content")
    results = [part for part in items(content) if string(part, "type") == "tool_result"]
    for result in results:
        if call := calls.pop(string(result, "tool_use_id"), None):
            call.at, call.failed = moment(row), field(result, "is_error") is True
            call.output = text_of(field(result, "content")) if call.command else ""
            if call.failed:
                call.written = call.read = ()
            yield call
    if results or field(row, "isMeta") or field(row, "isCompactSummary"):
        return
    calls.clear()
    text = without_elements(text_of(content), *_ADDED_TO_PROMPTS)
    if text.startswith("[Request interrupted by user"):
        yield _event_at(events.INTERRUPT, session, row)
    elif text.startswith("<command-message>"):  # a skill or a command of the user's own
        words = re.findall(r"<command-(?:name|args)>([^<]+)", text)
        yield _event_at(events.PROMPT, session, row, " ".join(words))
    elif not text.startswith(("<command-name>", "<bash-input>", "Stop hook feedback:")):
        yield _event_at(events.PROMPT, session, row, text)


CLAUDE = ClaudeCode()
