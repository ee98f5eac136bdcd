"""What every harness's module fills in. The defaults are the forms that most harnesses share."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import absolute, field, items, string

AGENTS_MD = "AGENTS.md"
SHARED_SKILLS = ".agents/skills"
HOOK_SECONDS = 15
IDLE = "Idle"  # our name for the hook that waits in the background, and can wake its session
WAKE_SECONDS = 12 * 3600
WAKE_CODE = 75  # it exits with this to do so; a broken program may well exit with 2
# For a harness that sends every tool's schema in every request. Its shell does the rest.
FEW_TOOLS = ("search", "why", "log", "handoffs", "handoff_send")

# Both sh and PowerShell read this as "show no error, and exit 0", which a machine needs that has
# no toolkit. In PowerShell `${null-…}` is an unset variable, so errors go nowhere, and a trap
# covers the whole line, a missing program included. sh has left before it comes to the trap.
_QUIETLY = "2>${null-/dev/null}; exit 0; trap {exit}"
FOLDER_VARIABLE = "AIMEMORY_FOLDER"  # tells a server that starts elsewhere which folder is open

_PATH_ARGUMENTS = ("file_path", "filePath", "notebook_path", "path")
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"

Environ = Mapping[str, str]
Rule = tuple[str, tuple[str, ...], str]  # a JSON file, the keys that lead to a list in it, and an item


class Harness:
    name = ""  # also its alias in INDEX.md
    title = ""
    models = ""  # the ids that its alias covers
    signs: Sequence[str] = ()  # files which show that a project uses it
    launcher: Sequence[str] = ()  # the words that, with a prompt after them, start it at a terminal

    instructions = AGENTS_MD
    also_reads: Sequence[str] = ()  # other harnesses' instruction files
    hiding_agents_md: Sequence[str] = ()  # it reads AGENTS.md too, unless one of these exists
    overriding_instructions = ""  # a file that it reads in their place, if there is one
    instruction_bytes = 0  # how much of that file it reads, if not all
    reading_list = ""  # a YAML file whose `read` must name the instructions
    skills = ""
    servers: Mapping[str, str] = {}  # each file that lists MCP servers, and the key of the list
    server_file_schema = ""  # which it would otherwise write into that file itself
    hook_file = ""
    hook_file_version = 0
    personal_hook_file = ""  # not for git; the only one that it reads when started in a subfolder
    user_folder = ""  # of its settings for all projects, in the home folder
    user_folder_variable = ""  # names another
    user_hook_file = ""  # in that folder
    transcripts = ""  # a pattern for those in that folder, of every project
    plugin = ""  # the file beside this one that is copied to `hook_file`
    hook_events: Mapping[str, str] = {}  # its name for each event that we hook, and our kind
    trust_steps = ""
    user_trust_steps = ""
    allow_steps = ""  # how to allow our commands, where no file in the project can

    session_variable = ""  # holds the session's id in the agent's shell
    shell_variable = ""  # is set in the agent's shell, where no variable holds the id
    context_events: Sequence[str] = ()  # those whose reply reaches the model
    can_go_on = True
    borrower_variable = ""  # is set where another harness runs its hooks, and may send them no payload

    # The names of its tools.
    shells: Sequence[str] = ()
    editors: Sequence[str] = ()
    readers: Sequence[str] = ()
    todo_tool = ("", "", "")  # also the argument that holds the list, and the key of each item's words
    dialogs: Sequence[str] = ()  # if it tells of other things too, its notifications that wait for the user

    def event(self, name: str, payload: object, environ: Environ) -> HookEvent | None:
        """Our event for the hook of this name, or None if there is nothing to record or answer."""
        kind = self.hook_events.get(name)
        if (
            kind == events.PERMISSION
            and self.dialogs
            and string(payload, "notification_type") not in self.dialogs
        ):
            return None
        if not kind or not (event := self.read_payload(kind, name, payload, environ)):
            return None
        event.takes_context &= name in self.context_events
        if event.kind == events.START and not event.session and not event.from_subagent:
            return event  # nothing can be recorded, but it gets its brief
        if event.kind == events.PROMPT and not _is_users(event.text):
            event.kind, event.text = events.NUDGE, ""
        event.key = event.key and f"{event.kind}:{event.key}:{_checksum(event)}"
        return event if is_wanted(event) else None

    def read_payload(self, kind: str, name: str, payload: object, environ: Environ) -> HookEvent | None:
        return None

    def describe_tool(self, event: HookEvent, tool: str, arguments: object, output: str = "") -> None:
        """A tool that failed has read and changed nothing."""
        todo_tool, todo_argument, words_key = self.todo_tool
        paths = absolute(event.cwd, *(string(arguments, key) for key in _PATH_ARGUMENTS))
        if tool in self.shells:
            event.command, event.output = string(arguments, "command"), output
        elif event.failed or not tool:
            return
        elif tool in self.readers:
            event.read = paths
        elif tool in self.editors:
            event.written = paths
        elif tool == "apply_patch":
            patch = string(arguments) or "".join(
                string(arguments, k) for k in ("command", "input", "patchText")
            )
            event.written = absolute(event.cwd, *map(str.strip, re.findall(_PATCHED_FILE, patch)))
        elif tool == todo_tool:
            event.todos = todo_list(items(arguments, todo_argument), words_key)

    @property
    def start_event(self) -> str:
        return next(name for name, kind in self.hook_events.items() if kind == events.START)

    def users_folder(self, environ: Environ) -> str:
        return os.path.expanduser(environ.get(self.user_folder_variable) or f"~/{self.user_folder}")

    def users_hooks(self, environ: Environ) -> str:
        return os.path.abspath(os.path.join(self.users_folder(environ), self.user_hook_file))

    def is_wired_by(self, path: str) -> bool:
        """Whether this hook file calls us."""
        with suppress(OSError), open(path, "rb") as file:
            return bool(self.plugin) or b"aimemory hook" in file.read()
        return False

    def add_context(self, name: str, text: str) -> str:
        """What the hook of this name prints to hand the model a text; empty where it cannot."""
        return json.dumps(self.context_reply(name, text)) if name in self.context_events else ""

    def go_on(self, text: str) -> str:
        """What a hook prints at the turn's end to make the agent go on; empty where it cannot."""
        return json.dumps(self.go_on_reply(events.OUR_MARK + text)) if self.can_go_on else ""

    def context_reply(self, name: str, text: str) -> dict[str, object]:
        return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}

    def go_on_reply(self, text: str) -> dict[str, object]:
        return {"decision": "block", "reason": text}

    def transcript_events(self, path: str, rows: Iterable[object]) -> Iterator[HookEvent]:
        """The events in one transcript's rows, beginning with a start that names the session and folder.

        Each message that may have ended a turn is given as a turn's end; the caller keeps the last.
        """
        return iter(())

    def hook_entry(self, name: str, line: str) -> dict[str, object]:
        """The item of its hook file that runs a command line at an event."""
        return {"hooks": [{"type": "command", "command": line, "timeout": HOOK_SECONDS}]}

    def with_waker(self, name: str, entry: dict[str, object], command: str) -> dict[str, object]:
        """An event's entry, with the command that can wake an idle session if it belongs there."""
        return entry

    def can_wake(self, environ: Environ) -> bool:
        return False

    def hook_line(self, command: str) -> str:
        return f"{command} {_QUIETLY}"

    def allow_rules(self, commands: Sequence[str]) -> list[Rule]:
        """What lets an agent run commands that begin with these words, and our server's tools, unasked."""
        return []

    def server_entry(self, file: str, words: Sequence[str]) -> dict[str, object]:
        return {"command": words[0], "args": list(words[1:])}

    def tool_filter(self, file: str, words: Sequence[str]) -> dict[str, object]:
        """The keys that, put into the server's entry in this file, offer it only a few tools."""
        return {}


class Hookless(Harness):
    def __init__(self, name: str, signs: Sequence[str], reading_list: str = "") -> None:
        self.name, self.title, self.signs, self.reading_list = name, name.title(), signs, reading_list


def usual_event(kind: str, payload: object) -> HookEvent:
    """From a payload of Claude Code's form, which other harnesses have taken up."""
    event = HookEvent(kind, string(payload, "session_id"), string(payload, "cwd"), string(payload, "model"))
    event.turn = string(payload, "prompt_id") or string(payload, "turn_id")
    own_id = string(payload, "tool_use_id") if kind in events.TOOLS else event.turn
    event.key = own_id or string(payload, "timestamp")
    event.from_subagent = bool(string(payload, "agent_id"))
    event.is_continuation = field(payload, "stop_hook_active") is True
    if kind == events.START and string(payload, "source") == "compact":
        event.kind = events.COMPACT
    elif kind == events.PERMISSION:
        event.text = string(payload, "message")
    elif kind in (events.TURN_END, events.ERROR):
        event.text = string(payload, "last_assistant_message") or string(payload, "error")
    return event


def files_matching(folder: str, pattern: str) -> list[str]:
    from glob import glob

    return [os.path.join(folder, name) for name in glob(pattern, root_dir=folder, recursive=True)]


def todo_list(entries: list[object], words_key: str) -> list[tuple[str, str]]:
    return [(string(entry, "status"), words) for entry in entries if (words := string(entry, words_key))]


def is_wanted(event: HookEvent) -> bool:
    """False for a prompt that is not the user's, and for all that a subagent does but use tools."""
    if not event.session or (event.from_subagent and event.kind not in (*events.TOOLS, events.PERMISSION)):
        return False
    if event.kind in (events.PROMPT, events.REMARK):
        return _is_users(event.text)
    return event.kind != events.BEFORE_TOOL or bool(event.command)


def _is_users(text: str) -> bool:
    return bool(text) and not text.startswith(events.OUR_MARK)


def _checksum(event: HookEvent) -> int:
    """Tells apart events that share an id, such as two prompts in one turn. hashlib is slow to import."""
    goes_on = event.kind == events.TURN_END and event.is_continuation
    content = ascii((event.text, event.command, event.written, goes_on))
    return int.from_bytes(content.encode()) % 4_294_967_291


# These are given the instructions alone, so they need no module of their own.
ANTIGRAVITY = Hookless("antigravity", (".agent", ".agents/rules", ".antigravity"))
WINDSURF = Hookless("windsurf", (".windsurf", ".windsurfrules"))
CLINE = Hookless("cline", (".clinerules", ".cline"))
AIDER = Hookless("aider", (".aider.conf.yml", ".aider.chat.history.md"), reading_list=".aider.conf.yml")
