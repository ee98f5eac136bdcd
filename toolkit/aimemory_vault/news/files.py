"""Notices of a file that a session has just read or edited: who else is changing it, and what names it.

Hooks import this after every tool, and must not open the cache for it. So the hook that does open the cache
leaves a plain list of file notes. Its first line says what it was made from, and each other line is a note.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections import namedtuple
from collections.abc import Iterator
from itertools import islice

from aimemory_vault.base.paths import Paths, names_for
from aimemory_vault.base.processes import is_running
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.news.notices import Notice, clipped, quoted
from aimemory_vault.sessions import live
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.delivered import Cursor
from aimemory_vault.sessions.live import LiveSession, checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aimemory_vault.base.database import Db
    from aimemory_vault.memory.knowledge import Known

_MOST_FILES = 20
_MOST_NOTES = 3  # for one file, and as many pages; `aimemory why` has the older ones
_RECENT_SECONDS = 8 * 3600
_SHOWING = ("cat", "head", "tail", "sed", "nl", "less", "bat", "type", "Get-Content")
_PAGE = "page "  # begins the key of a page's note

# `name` is a path from the project's folder, its end, or a folder. A decision has its `agent`, its `stamp`
# and the `log` in which it stands. A fact has `evidence`: as JSON, the files to check when it is told.
FileNote = namedtuple("FileNote", "name key agent stamp log text evidence", defaults=("", "", "", "", ""))


def file_notices(caller: Caller, event: HookEvent, cursor: Cursor) -> list[Notice]:
    opened = opened_files(caller.paths, event)
    if not opened:
        return []
    others = [session for session in live.live_sessions(caller.paths.store) if session.key != caller.session]
    notices = [
        Notice(_change_line(caller.paths, other, path), key)
        for path in opened
        for other in others
        if abs(time.time() - other.files.get(path, 0)) < _RECENT_SECONDS
        and (key := f"changing {other.key} {path}") not in caller.delivered
        and is_running(other.process) is not False
    ]
    listed = caller.delivered_to_anybody.read(_list_name(cursor))
    return notices + [
        Notice(f"{path} {note.text}{_doubts(caller.paths, note)}", note.key)
        for path in opened
        for note in _notes_naming(listed, path)
        if note.key not in caller.delivered and not _is_own(caller, note, cursor)
        if f"pointed to {note.key.split()[1]}" not in caller.delivered
    ]


def opened_files(paths: Paths, event: HookEvent) -> list[str]:
    """From the project's folder, as live sessions list them."""
    found, prefix = [], os.path.join(paths.project, "")
    for path in [*event.written, *(event.read or _shown_by(event))][:_MOST_FILES]:
        if not path.startswith(prefix):
            path = os.path.realpath(path)
        if path.startswith(prefix) and not path.startswith(os.path.join(paths.root, "")):
            found.append(path.removeprefix(prefix).replace(os.sep, "/"))
    return list(dict.fromkeys(found))


def _shown_by(event: HookEvent) -> Iterator[str]:
    """The files that a shell command shows, as `cat` does."""
    if not any(program in event.command for program in _SHOWING):
        return
    for part in re.split(r"[;&|\n]", event.command[:2000]):
        program, *words = part.split() or [""]
        for word in words[:_MOST_FILES] if program in _SHOWING else ():
            if os.path.isfile(path := os.path.normpath(os.path.join(event.cwd, word.strip("'\"")))):
                yield path


def _is_own(caller: Caller, note: FileNote, cursor: Cursor) -> bool:
    """Whether it was logged here since the session began, by an agent that has no other window here."""
    paths = caller.paths
    if note.stamp < cursor.began or not note.log.startswith(os.path.join(paths.root, "")):
        return False
    here = (session for session in live.live_sessions(paths.store) if session.vault == paths.root)
    return [s.key for s in here if note.agent in (_agent_of(paths, s), s.harness)] == [caller.session]


def _agent_of(paths: Paths, session: LiveSession) -> str:
    return live.declared_agent(session.paths_in(paths.store), session.key) or session.agent or session.harness


def _change_line(paths: Paths, other: LiveSession, path: str) -> str:
    agent = _agent_of(paths, other)
    place = "this checkout" if other.project == paths.project else f"the worktree {other.project}"
    branch = f", on {clipped(other.branch, 60)}" if other.branch and other.project != paths.project else ""
    act = "is changing" if other.is_working else "is still open, and has changed"
    reason = f" Its latest request: {quoted(other.request)}." if other.request else ""
    return f"Another session ({agent}, in {place}{branch}) {act} {path}.{reason}"


def _list_name(cursor: Cursor) -> str:
    return f"file-notes-{checksum(cursor.home)}.txt"


def _notes_naming(data: bytes, path: str) -> list[FileNote]:
    """The first in the list that name the path most closely: facts and decisions, then pages."""
    found: dict[str, FileNote] = {}
    for name in names_for(path):
        start = 0
        while start := data.find(f"\n{name}\t".encode(errors="replace"), start) + 1:
            row = data[start : data.find(b"\n", start)].decode(errors="replace").split("\t")
            if len(row) == len(FileNote._fields):
                found.setdefault(row[1], FileNote._make(row))
    pages = [note for key, note in found.items() if key.startswith(_PAGE)]
    return [note for note in found.values() if note not in pages][:_MOST_NOTES] + pages[:_MOST_NOTES]


def _doubts(paths: Paths, note: FileNote) -> str:
    """A fact's files are checked now, since the tool that has just run may have changed one."""
    if not note.evidence:
        return ""
    from pathlib import Path

    from aimemory_vault.base.vault import Vault
    from aimemory_vault.memory.reading import file_state
    from aimemory_vault.memory.tables import Evidence

    vault = Vault(Path(paths.root), near=Path(paths.project))
    return _flagged({file_state(vault, Evidence(*item)) for item in json.loads(note.evidence)})


def _flagged(states: set[str]) -> str:
    return "".join(f" [EVIDENCE {state.upper()}]" for state in sorted(states - {"ok"}))


def update_file_notes(db: Db, caller: Caller, cursor: Cursor) -> None:
    from aimemory_vault.base.dates import today
    from aimemory_vault.memory.knowledge import all_known, by_name

    known = all_known(db)
    corrections = db.execute("SELECT count(*) FROM corrections").fetchone()  # they cast doubt on evidence
    facts = [(item.id, item.text, item.kind == "decision" or item.record) for item in known]
    made_from = checksum(repr([today(), corrections, facts]))
    anybody, list_name = caller.delivered_to_anybody, _list_name(cursor)
    if not anybody.read(list_name).startswith(made_from.encode()):
        lines = [made_from]
        for name, items in by_name(known).items():
            for is_page in (True, False):
                notes = (_note(db, caller, name, item) for item in items if (item.kind == "page") == is_page)
                for note in islice(filter(None, notes), _MOST_NOTES):
                    lines.append("\t".join(" ".join(field.split()) for field in note))
        anybody.write(list_name, "\n".join([*lines, ""]).encode(errors="replace"))


def _note(db: Db, caller: Caller, name: str, known: Known) -> FileNote | None:
    from aimemory_vault.base.dates import today
    from aimemory_vault.log import tables as events
    from aimemory_vault.log.format import Event
    from aimemory_vault.memory.decisions import Decision
    from aimemory_vault.memory.reading import event_state
    from aimemory_vault.memory.tables import evidence_of
    from aimemory_vault.pages.format import Page

    record, quote = known.record, quoted(known.text, 240)
    if isinstance(record, Page):
        file = clipped(record.file(os.path.basename(caller.paths.root)), 200)
        text = f"has a page, {file}: {quoted(known.text, 100)}. Correct it if your change makes it wrong."
        return FileNote(name, _PAGE + known.id, text=text)
    if isinstance(record, Decision):
        agent, stamp = record.agent or "", record.stamp
        signed = known.id if isinstance(record.record, Page) else agent or "unnamed"
        log = events.origin_of(db, known.id).file if isinstance(record.record, Event) else None
        text = f"is named in a decision ({signed}, {stamp[:10] or 'undated'}): {quote}"
        return FileNote(name, f"decision {known.id} {checksum(quote)}", agent, stamp, log or "", text)
    if record.entry.has_expired(today()):
        return None
    evidence = evidence_of(record.entry)
    states = {event_state(db, item.target) for item in evidence if item.kind == "event"}
    text = f"is named in a memory entry ({known.id}): {quote}{_flagged(states)}"
    text += " [CONTRADICTED]" * bool(record.contradicts)
    files = [item for item in evidence if item.hash]
    return FileNote(name, f"memory {known.id}", text=text, evidence=json.dumps(files) if files else "")
