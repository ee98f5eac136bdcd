"""What is kept of a hook's event: private parts go first, then secrets, and only then is the text cut."""

import os
import re
import time
from collections.abc import Sequence

from aimemory_vault.base.limits import COMMAND_CHARS, FAILED_OUTPUT_BYTES, ITEMS_PER_RECORD, KB, MESSAGE_CHARS
from aimemory_vault.base.paths import not_secrets_of, shown_name
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.secrets.private import without_private
from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.sessions import format as session_log
from aimemory_vault.sessions.format import Entry
from aimemory_vault.sessions.live import LiveSession, checksum
from aimemory_vault.sessions.shell import (
    have_tests_failed,
    project_holding,
    runs_tests,
    without_heredocs,
)

_MARGIN = 32 * KB  # past a cut, so that a secret which straddles it is seen whole
_END_CHARS = 2000
_ESCAPES = r"\x1b\[[0-9;?]{0,40}[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff]"

# As a brief, a list, a search and a context show it. A later part of the same command may be what failed.
_PERSONAL_MEMORY = r"(?m)^(?:## About the user|.*(?:\[personal\]|\| PERSONAL\b)).*(?:\r?\n[-> ] .*)*"

_RESULTS = {True: "failed", False: "passed", None: ""}
_PLAIN = {events.INTERRUPT: session_log.INTERRUPTED, events.END: session_log.SESSION_END}


class Redactor:
    def __init__(self, root: str) -> None:
        self._root = root

    def message(self, text: str, limit: int = MESSAGE_CHARS) -> str:
        """A prompt, an answer or an error."""
        public = without_private(text)
        kept = self._masked(public[: limit + _MARGIN]).strip()
        if len(public) > limit + _MARGIN:  # masks may have drawn the far end, with half a secret, into view
            return kept[: max(0, min(limit, len(kept) - KB))] + "…"
        return kept if len(kept) <= limit else kept[:limit] + "…"

    def answer(self, text: str) -> str:
        """A long one's end is kept too, since its question and decisions stand there."""
        public = without_private(text)
        if len(public) <= MESSAGE_CHARS:
            return self.message(text)
        end = self._masked(public[-_MARGIN:]).rstrip()[-_END_CHARS:].partition("\n")[2].strip()
        return f"{self.message(text, MESSAGE_CHARS - len(end))}\n\n{end}".strip()

    def command(self, command: str) -> str:
        if "erase" in command and re.search(r"aimemory\b.*\berase\b.*--text", command, re.DOTALL):
            return "aimemory erase --text"  # the rest would put the secret back
        if _adds_personal_memory(command):
            return "aimemory memory add --scope user"
        public = without_heredocs(without_private(command))  # a private part may begin in a heredoc
        lines = self.message(public, COMMAND_CHARS).replace("\\\n", " ").splitlines()
        return " ; ".join(line.strip() for line in lines if line.strip())

    def output(self, output: str) -> str:
        """The end of a failed command's output."""
        public = without_private(output)[-2 * _MARGIN :]
        kept = self._masked(re.sub(_PERSONAL_MEMORY, "", public)).strip()
        return kept.encode(errors="replace")[-FAILED_OUTPUT_BYTES:].decode(errors="ignore")

    def name(self, name: str) -> str:
        """A path, a branch or a model."""
        name = shown_name(name[:_MARGIN], self._root)
        return "".join(letter if letter.isprintable() else "\ufffd" for letter in name[:KB])

    def _masked(self, text: str) -> str:
        if not text.replace("\n", "").isprintable():  # a colour code could split a secret in two
            text = re.sub(_ESCAPES, "", text)
        masked, found = mask(text)
        return mask(text, not_secrets_of(self._root))[0] if found else masked


def entry_for(event: HookEvent, projects: Sequence[str], redactor: Redactor) -> Entry | None:
    """None for an event that leaves no record, such as a file being read. Its own project comes first."""
    key = {"Key": checksum(event.key) if event.key else ""}
    if event.kind in (events.PROMPT, events.TURN_END):
        key["Turn"] = event.turn and checksum(event.turn)
        if event.kind == events.PROMPT:
            return Entry(session_log.PROMPT, key, redactor.message(event.text))
        return Entry(session_log.TURN_END, key, redactor.answer(event.text))
    if event.kind == events.REMARK:
        tool = event.refused
        paths = [redactor.name(in_project(path, projects[0])) for path in tool.written] if tool else []
        refusal = {"Refusal": "yes", "Command": redactor.command(tool.command)} if tool else {}
        return Entry(session_log.REMARK, key | refusal, redactor.message(event.text), paths)
    if event.kind == events.ERROR:
        return Entry(session_log.ERROR, key, redactor.message(event.text, KB))
    if event.kind in _PLAIN:
        return Entry(_PLAIN[event.kind])
    if event.kind == events.AFTER_TOOL and event.written:
        project = project_holding(event.written[0], projects)
        key["Worktree"] = project if project != projects[0] else ""
        paths = [redactor.name(in_project(path, project)) for path in event.written[:ITEMS_PER_RECORD]]
        return Entry(session_log.FILES["modified"], key, paths=paths)
    if event.kind == events.AFTER_TOOL and event.todos is not None and not event.from_subagent:
        lines = (" ".join(f"[{status}] {words}".split()) for status, words in event.todos)
        return Entry(session_log.TODOS, key, redactor.message("\n".join(lines)))
    if event.kind == events.AFTER_TOOL and event.command:
        is_test = runs_tests(event.command)
        failed = have_tests_failed(event.command, event.failed, event.output) if is_test else event.failed
        fields = {"Command": redactor.command(event.command), "Result": _RESULTS[failed]}
        if is_test:  # a file may change within the same second, before the test or after it
            fields |= {"Test": "yes", "Clock": f"{event.at or time.time():.3f}"}
        has_output = failed and not _adds_personal_memory(event.command)
        return Entry(session_log.COMMAND, key | fields, redactor.output(event.output) if has_output else "")
    return None


def place_entry(session: LiveSession, redactor: Redactor) -> Entry:
    fields = {
        "Harness": session.harness,
        "Session": session.id,
        "Model": redactor.name(session.model),
        "Branch": redactor.name(session.branch),
        "Worktree": session.project,
    }
    return Entry(session_log.PLACE, fields)


def in_project(path: str, project: str) -> str:
    """From the project's folder and with `/`, as git names it. A path outside stays as it is."""
    prefix = os.path.join(project, "")
    if not path.startswith(prefix) and len(path) < 4 * KB:
        folder, name = os.path.split(path)
        resolved = os.path.join(os.path.realpath(folder), name)
        path = resolved if resolved.startswith(prefix) else path
    return path.removeprefix(prefix).replace(os.sep, "/")


def _adds_personal_memory(command: str) -> bool:
    """Its words belong to no project, and a refusal repeats them."""
    if "--scope" not in command or "aimemory" not in command:
        return False
    return all(re.search(sign, command) for sign in (r"\bmemory\s+add\b", r"""(?i)--scope[\s=\\"']+user"""))
