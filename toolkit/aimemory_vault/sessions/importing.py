"""Reading a project's past sessions from the transcripts that harnesses keep. They go to the store alone."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.limits import SESSION_LOG_BYTES
from aimemory_vault.base.problems import Problem, failure_of, warn
from aimemory_vault.base.vault import Vault
from aimemory_vault.harnesses import all_harnesses
from aimemory_vault.harnesses.base import Harness, files_matching, is_wanted
from aimemory_vault.harnesses.events import AFTER_TOOL, REMARK, START, TURN_END, HookEvent
from aimemory_vault.harnesses.fields import parsed
from aimemory_vault.project import Project
from aimemory_vault.sessions import format as session_log
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.format import Entry, compose_entry, local_time
from aimemory_vault.sessions.redaction import Redactor, entry_for, place_entry
from aimemory_vault.sessions.shell import projects_like

ROW_BYTES = 2 * 1024 * 1024


@dataclass(frozen=True)
class PastSession:
    harness: Harness
    session: str
    cwd: str
    path: Path


@dataclass
class SessionImport:
    imported: list[str] = field(default_factory=list)  # keys; also of those that have grown since
    known: int = 0  # recorded by hooks, or imported before
    forgotten: int = 0
    transcripts: dict[str, int] = field(default_factory=dict)  # how many each harness has of this project


def import_sessions(project: Project) -> SessionImport:
    vault = project.vault
    store, done, folders = str(vault.store), SessionImport(), _project_folders(vault)
    forgotten, redactor = logs.forgotten_keys(store), Redactor(str(vault.root))
    sessions: dict[str, list[PastSession]] = {}  # one that was resumed may have several transcripts
    for past in past_sessions(folders):
        sessions.setdefault(live.session_key(past.harness.name, past.session), []).append(past)
    for count, (key, parts) in enumerate(sessions.items()):
        project.progress(count, len(sessions))
        title = parts[0].harness.title
        done.transcripts[title] = done.transcripts.get(title, 0) + len(parts)
        story = logs.read_story(store, key)
        if key in forgotten:
            done.forgotten += 1
        elif story.started_at and not story.is_imported:
            done.known += 1
        elif log := _log_of(parts, key, folders, redactor):
            if log == story.log:
                done.known += 1
            elif project.dry_run or _put(store, key, log):
                done.imported.append(key)
    return done


def find_past_sessions(vault: Vault) -> list[PastSession]:
    return list(past_sessions(_project_folders(vault)))


def past_sessions(
    checkouts: Sequence[Path], environ: Mapping[str, str] = os.environ
) -> Iterator[PastSession]:
    """The sessions that began in or under one of these folders. Of others, only the first rows are read."""
    roots = [Path(os.path.realpath(checkout)) for checkout in checkouts]
    for harness in (harness for harness in all_harnesses() if harness.transcripts):
        for path in map(Path, sorted(files_matching(harness.users_folder(environ), harness.transcripts))):
            with suppress(OSError, ValueError):
                start = next(transcript_events(harness, path), None) if path.is_file() else None
                if start and start.kind == START and os.path.isabs(start.cwd):
                    folder = Path(os.path.realpath(start.cwd))
                    if any(folder.is_relative_to(root) for root in roots):
                        yield PastSession(harness, start.session, start.cwd, path)


def _project_folders(vault: Vault) -> list[Path]:
    """The project's folder in each checkout."""
    return list(map(Path, projects_like(str(vault.project))))


def _put(store: str, key: str, log: bytes) -> bool:
    """False if a hook has begun the session's log meanwhile."""
    with logs.opened(store, key) as file:
        story = logs.read_story(store, key)
        if is_free := story.is_imported or not story.started_at:
            file.replace(log)
        return is_free


def _log_of(parts: list[PastSession], key: str, folders: list[Path], redactor: Redactor) -> bytes:
    """Empty if nothing was asked in it, or it cannot be read."""
    log, has_prompt, at, agent = bytearray(), False, "", ""
    try:
        for entry in _entries(parts, key, folders, redactor):
            at, agent = entry.at, entry.agent
            has_prompt = has_prompt or entry.type == session_log.PROMPT
            log += compose_entry(entry, at, agent)
            if len(log) > SESSION_LOG_BYTES * 0.9:
                warn(Problem("long_session", "only the start of it is imported", "", str(parts[0].path)))
                break
    except OSError as error:
        warn(failure_of(error).problem)
        return b""
    return bytes(log + compose_entry(Entry(session_log.SESSION_END), at, agent)) if has_prompt else b""


def _entries(parts: list[PastSession], key: str, folders: list[Path], redactor: Redactor) -> Iterator[Entry]:
    session, seen = live.LiveSession(key), set()
    place: dict[str, str] = {}
    session.harness, session.id = parts[0].harness.name, parts[0].session[:200]
    for past in parts:
        cwd = Path(os.path.realpath(past.cwd))
        session.project = str(max((p for p in folders if cwd.is_relative_to(p)), key=lambda p: len(p.parts)))
        for event in transcript_events(past.harness, past.path):
            live.use_model(session, "" if event.from_subagent else event.model)
            session.branch = event.branch or session.branch
            session.seen = event.at if 0 < event.at < 2**33 else session.seen or past.path.stat().st_mtime
            entry = entry_for(event, [session.project, *map(str, folders)], redactor)
            if not entry or entry.fields.get("Key") in seen:
                continue
            seen.add(entry.fields.get("Key", ""))
            if entry.type == session_log.PROMPT:
                entry.text = entry.text or "(private)"
            moved = place_entry(session, redactor)
            moved.fields["Source"] = "transcript"
            for new in [entry] if moved.fields == place else [moved, entry]:
                new.at, new.agent = local_time(session.seen), live.agent_id(session.model) or session.harness
                yield new
            place = moved.fields


def transcript_events(harness: Harness, path: Path) -> Iterator[HookEvent]:
    """A start, then what followed, each with its time. Raises OSError if the file cannot be read.

    A message ended its turn only if the agent did no more before the next prompt.
    """
    message, latest = None, 0.0
    for event in filter(is_wanted, harness.transcript_events(str(path), _rows(path))):
        event.at = latest = event.at or latest or path.stat().st_mtime
        if message and event.kind not in (AFTER_TOOL, REMARK, TURN_END):
            yield message
        message = event if event.kind == TURN_END else None
        if not message:
            yield event
    if message:
        yield message


def _rows(path: Path) -> Iterator[object]:
    """Passes over a line that is not JSON, or is longer than ROW_BYTES, without ever holding it whole."""
    with path.open("rb") as file:
        is_whole = True
        while line := file.readline(ROW_BYTES):
            has_ended = line.endswith(b"\n") or len(line) < ROW_BYTES
            if is_whole and has_ended and (row := parsed(line)):
                yield row
            is_whole = has_ended
