"""OpenCode, which has no command hooks: the plugin in `opencode.mjs` calls ours, with payloads of its own."""

# ruff: noqa: RUF012

import os
from collections.abc import Sequence

from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.base import FEW_TOOLS, SHARED_SKILLS, Environ, Harness
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import field, string


class OpenCode(Harness):
    name = "opencode"
    title = "OpenCode"
    signs = ("opencode.json", "opencode.jsonc", ".opencode")
    launcher = ("opencode", "--prompt")
    skills = SHARED_SKILLS
    servers = {"opencode.json": "mcp"}
    server_file_schema = "https://opencode.ai/config.json"
    hook_file = ".opencode/plugins/aimemory.js"
    plugin = "opencode.mjs"
    user_folder = "opencode"
    user_folder_variable = "XDG_CONFIG_HOME"
    user_hook_file = "plugins/aimemory.js"
    hook_events = {
        "session.started": events.START,
        "session.compacted": events.COMPACT,
        "chat.message": events.PROMPT,
        "tool.execute.before": events.BEFORE_TOOL,
        "tool.execute.after": events.AFTER_TOOL,
        "permission.asked": events.PERMISSION,
        "session.idle": events.TURN_END,
        "session.error": events.ERROR,
        "dispose": events.END,
    }
    session_variable = "AIMEMORY_OPENCODE_SESSION"  # the plugin sets it
    context_events = ("session.started", "session.compacted", "chat.message", "tool.execute.after")
    can_go_on = False  # `opencode run` has ended by the time that a plugin could prompt it
    shells = ("bash",)
    editors = ("write", "edit")
    readers = ("read",)
    todo_tool = ("todowrite", "todos", "content")

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        event = HookEvent(kind, string(payload, "session"), string(payload, "cwd"), string(payload, "model"))
        event.from_subagent = field(payload, "subagent") is True
        event.key = string(payload, "id")
        if kind == events.PROMPT:
            # `opencode run` puts quotes round an argument that holds a space.
            text = string(payload, "text").strip()
            is_quoted = text[:1] == text[-1:] == '"' and '"' not in text[1:-1].replace('\\"', "")
            event.text = text[1:-1].replace('\\"', '"') if is_quoted else text
        elif kind in events.TOOLS:
            if isinstance(code := field(payload, "exit"), int):
                event.failed = code != 0
            self.describe_tool(
                event, string(payload, "tool"), field(payload, "args"), string(payload, "output")
            )
        elif kind in (events.TURN_END, events.PERMISSION):
            event.text = string(payload, "text")
        elif string(payload, "error", "name") == "MessageAbortedError":
            event.kind = events.INTERRUPT
        elif kind == events.ERROR:
            event.text = string(payload, "error", "data", "message") or string(payload, "error", "name")
        return event

    def users_folder(self, environ: Environ) -> str:
        above = environ.get(self.user_folder_variable) or os.path.expanduser("~/.config")
        return os.path.join(above, self.user_folder)

    def context_reply(self, name: str, text: str) -> dict[str, object]:
        return {"context": text}

    def server_entry(self, file: str, words: Sequence[str]) -> dict[str, object]:
        return {"type": "local", "command": list(words)}

    def tool_filter(self, file: str, words: Sequence[str]) -> dict[str, object]:
        # Its own filter is a list of permissions, which are the user's.
        return {"command": [*words, "--tools", ",".join(FEW_TOOLS)]}


OPENCODE = OpenCode()
