"""A captured session's log. It has the protocol's grammar, in one clean form that only the toolkit writes.

For example:

    ### 2031-03-04 09:10:11 | gpt-5-codex | COMMAND
    Command: make test
    Result: failed
    > 1 failed, 8 passed

Free text stands behind `> ` and paths behind `- `, so neither can pass for a header or a field.
"""

import re
import time
from collections.abc import Iterator, Mapping, Sequence

# The types of entry, each with its fields. Those of FILES are By and Uncertain.
# FILES, COMMIT and TASK_LOGGED name a Worktree, which is otherwise the one that the session is in.
PLACE = "RE_ENGAGED"  # Harness, Session, Model, Branch, Worktree, and Source if it was imported
PROMPT = "PROMPT"  # Turn, Capture; no text if the prompt's own hook was killed
REMARK = "REMARK"  # the user's words within a turn; Refusal, with the tool's Command or paths
FILES = {"created": "FILES_CREATED", "modified": "FILES_MODIFIED", "deleted": "FILES_DELETED"}
COMMAND = "COMMAND"  # Command, Result, Test, Clock
COMMIT = "COMMIT"  # Commit, Uncertain
TODOS = "TODOS"  # the agent's whole list, an item to a line
UNDONE = "UNDONE"  # How, and the paths that are again as they were
REVERTED = "REVERTED"  # Turn-number, and the Commit that reverted it, with its message; or Reapplied-by
OFFERED = "OFFERED"  # At, and the paths are pointers: each record's kind, day and place, but never its words
TURN_END = "TURN_END"  # Turn, and Capture unless it is log
WAITING = "WAITING"  # for a permission
WENT_ON = "WENT_ON"  # the wait is over
ERROR = "ERROR"
INTERRUPTED = "INTERRUPTED"
SESSION_END = "SESSION_END"  # Reason
TASK_LOGGED = "TASK_LOGGED"  # Turn-number, Task-id, Provisional, and the paths that the log has been given

_HEADER = r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) \| ([^|]*) \| (\w+)"


class Entry:
    def __init__(
        self, type: str, fields: Mapping[str, str] | None = None, text: str = "", paths: Sequence[str] = ()
    ) -> None:
        self.type = type
        self.fields = {name: value for name, value in fields.items() if value} if fields else {}
        self.text = text
        self.paths = list(paths)
        self.at = ""  # local time, as 2031-03-04T09:10:11
        self.agent = ""
        self.line = 0


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(seconds))


def compose_entry(entry: Entry, at: str, agent: str) -> bytes:
    lines = [f"### {at.replace('T', ' ')} | {agent} | {entry.type}"]
    lines += [f"{name}: {' '.join(value.splitlines())}" for name, value in entry.fields.items()]
    lines += [f"- {' '.join(path.splitlines())}" for path in entry.paths]
    lines += [f"> {line}" for line in entry.text.splitlines()]
    return "\n".join(["", *lines, ""]).encode(errors="replace")


def read_entries(data: bytes, lines_before: int = 0) -> Iterator[Entry]:
    """Whatever does not have the clean form is passed over."""
    before, *blocks = f"\n{data.decode(errors='replace')}".replace("\r\n", "\n").split("\n### ")
    number, read_header = lines_before + before.count("\n") + 1, re.compile(_HEADER, re.ASCII).fullmatch
    for block in blocks:
        lines = block.split("\n")
        if header := read_header(lines[0]):
            day, clock, agent, kind = header.groups()
            entry, quoted = Entry(kind), []
            entry.at, entry.agent, entry.line = f"{day}T{clock}", agent, number
            for line in filter(None, lines):
                if line[0] == ">":
                    quoted.append(line[2:])
                elif line[0].isupper():
                    name, _, value = line.partition(": ")
                    entry.fields[name] = value
                elif line.startswith("- "):
                    entry.paths.append(line[2:])
            entry.text = "\n".join(quoted)
            yield entry
        number += len(lines)
