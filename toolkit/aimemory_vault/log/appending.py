"""Writing events. Only the log's tail is read, so this costs the same at any size."""

import datetime
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import field
from functools import cached_property

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.consent import PRIVATE, capture_mode
from aimemory_vault.base.inert import defused
from aimemory_vault.base.limits import APPEND_BYTES, DOCUMENT_BYTES, MB
from aimemory_vault.base.names import slug
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, constant, did_you_mean, warn
from aimemory_vault.base.saving import create_numbered
from aimemory_vault.base.secrets import IF_NO_SECRET, mask
from aimemory_vault.base.secrets.private import ALL_PRIVATE, without_private
from aimemory_vault.base.sources import ERASED
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.agents import TOOLKIT, USER
from aimemory_vault.log.bodies import OpenTasks, named_task
from aimemory_vault.log.files import append_events, log_for, recent_events
from aimemory_vault.log.format import LogEvent, checked_agent, clean_text, compose_event
from aimemory_vault.log.headers import ARRIVAL_TYPES, FILE_TYPES, KNOWN_TYPES
from aimemory_vault.log.portable import path_lines, without_home
from aimemory_vault.project import Project

_BODY_CHARS = 3000  # the protocol's bound, past which a body goes into a document
_EXCERPT_CHARS = 600
_AT_ONCE = datetime.timedelta(minutes=5)


@dataclass
class Logged:
    log: str
    agent: str
    type: str
    text: str = ""  # all that was appended
    document: str | None = None  # where a long body went
    masked: list[str] = field(default_factory=list)  # the kinds of secret that were taken out


@dataclass
class Batch:
    project: Project
    log: str = ""  # chosen with the first event
    events: list[str] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)  # that hold their long bodies

    @cached_property
    def tail(self) -> list[LogEvent]:
        return recent_events(self.project.vault)


_open_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)


@contextmanager
def logged_together(project: Project) -> Iterator[Batch]:
    """What is logged in this block is appended at its end, all or nothing. Until then no reader sees it."""
    if (outer := _open_batch.get()) and outer.project is project:
        yield outer
        return
    token = _open_batch.set(batch := Batch(project))
    try:
        yield batch
        if project.dry_run or not batch.events:
            return
        append_events(project.vault, batch.log, batch.events)
    except Exception:
        for document in batch.documents:
            project.vault.path(document).unlink(missing_ok=True)
        raise
    finally:
        _open_batch.reset(token)
    project.keep(batch.log, batch.events)
    for document in batch.documents:
        project.keep(document)


def log_event(
    project: Project, event_type: str, text: str = "", last_line: str = "", agent: str | None = None
) -> Logged:
    """For a FILES_* type, the text is paths, one a line. `last_line` is kept even if the text spills."""
    return log_events(project, event_type, [text], last_line, agent)


def log_events(
    project: Project,
    event_type: str,
    texts: Sequence[str],
    last_line: str = "",
    agent: str | None = None,
    when: datetime.datetime | None = None,
) -> Logged:
    """An event for each text."""
    vault, agent, now = project.vault, checked_agent(agent or project.author), when or datetime.datetime.now()
    if event_type == "PROMPT" and capture_mode(str(vault.store)) == PRIVATE:
        return _keep_prompts(project, agent, texts)
    with logged_together(project) as batch:
        batch.log = batch.log or log_for(vault)
        logged = Logged(batch.log, agent, event_type)
        # Session logs are merged by time, for which minutes are too coarse.
        exact = batch.log != WORK_LOG or _has_just_erased(vault)

        def event(body: str) -> str:
            return compose_event(now, agent, event_type, f"{body}\n{last_line}", exact)

        notes = _concurrency_notes(batch, agent, now) if texts and not batch.events else []
        events = [compose_event(now, agent, "NOTE", note, exact) for note in notes]
        for given in texts:
            text, logged.masked = masked(vault, _portable(vault, event_type, given))
            body = _body(event_type, text)
            if event_type in FILE_TYPES:
                events += map(event, _path_lists(body))
            elif len(body) <= _BODY_CHARS and len((whole := event(body)).encode()) <= APPEND_BYTES:
                events.append(whole)
            else:
                logged.document = _spill(batch, logged, text, now)
                events.append(event(f"{body[:_EXCERPT_CHARS].rstrip()}…\nFull text: {logged.document}"))
        batch.events += events
    logged.text = "".join(events)
    return logged


@contextmanager
def even_without_the_log() -> Iterator[None]:
    """Round the events that announce a file, which counts by itself where the log is missing or full.

    An error would make the author write it again.
    """
    try:
        yield
    except OSError as error:
        message = f"the file is written, but not logged ({error.strerror})"
        warn(Problem("not_logged", message, "it counts as it is, so do not write it again"))
    except Failure as failure:
        if failure.problem.code != "not_downloaded":
            raise
        warn(failure.problem._replace(message=f"the file is written, but {failure.problem.message}"))


def date_for_a_file(vault: Vault, now: datetime.datetime) -> str:
    return now.isoformat(" ", "seconds" if _has_just_erased(vault) else "minutes")


def _has_just_erased(vault: Vault) -> bool:
    """The same words in the same minute would be the erased record again, so seconds are added."""
    try:
        return os.stat(vault.root / ERASED).st_mtime // 60 == time.time() // 60
    except OSError:
        return False


def checked_type(name: str, custom: bool = False) -> str:
    kind = constant(name)
    if kind in KNOWN_TYPES or (custom and re.fullmatch(r"[A-Z][A-Z0-9]{1,19}(?:_[A-Z0-9]{1,20}){0,3}", kind)):
        return kind
    if custom:
        hint = "use letters, digits and underscores"
    elif near := did_you_mean(name, KNOWN_TYPES):
        hint = f"{near} If not, pass --custom for a type of your own"
    else:
        hint = f"use one of {', '.join(KNOWN_TYPES)}, or pass --custom for a type of your own"
    raise WrongUsage("unknown_type", f"'{name[:60]}' is not an event type", hint)


def masked(vault: Vault, text: str) -> tuple[str, list[str]]:
    """Public text with its secrets taken out, and their kinds, of which the user is told."""
    text = public(text)
    if not mask(text)[1]:  # as nearly always, and then the settings need not be read
        return text, []
    text, secrets = mask(text, vault.settings().not_secrets)
    kinds = list(dict.fromkeys(secret.kind for secret in secrets))
    if kinds:
        hint = f"keep secrets out of the memory; {IF_NO_SECRET}, and write it again"
        warn(Problem("masked", f"masked before writing: {', '.join(kinds)}", hint))
    return text, kinds


def public(text: str) -> str:
    """Clean text without its private parts. All that a command is given to write passes through here."""
    if len(text) > DOCUMENT_BYTES:
        hint = "keep it in a file, and name that"
        raise Failure("too_large", f"the text is over {DOCUMENT_BYTES // MB} MB", hint)
    text = clean_text(text)
    if (kept := without_private(text)) == text:
        return text
    hint = "a tag that is never closed hides the rest; to speak of the tag, put it in backticks"
    warn(Problem("private", "what is marked <private> was left out", hint))
    return clean_text(kept) or ALL_PRIVATE


def open_starts(events: Sequence[LogEvent]) -> list[LogEvent]:
    """The WORK_STARTs that none of these events ends."""
    still_open, ended = OpenTasks(), set()
    for event in events:
        if "WORK_START" in event.header.types:
            still_open.start(event.id, event.header.agent)
        elif "WORK_END" in event.header.types:
            # Across session logs, the end that names a task can be read before its start.
            named = named_task(event.body)
            ended.add(still_open.end(event.header.agent, named) or named)
    return [event for event in events if "WORK_START" in event.header.types and event.id not in ended]


def _keep_prompts(project: Project, agent: str, texts: Sequence[str]) -> Logged:
    """Whoever chose `private` capture wants no prompt in git."""
    for prompt in map(public, texts):
        _body("PROMPT", prompt)  # refuses an empty one
        try:
            if not project.dry_run:
                project.caller_named(agent).keep_prompt(prompt)
        except OSError as error:  # as in a sandbox
            warn(Problem("prompt_not_kept", f"the private store cannot take the prompt ({error})", ""))
    return Logged("the private store", agent, "PROMPT")


def _portable(vault: Vault, event_type: str, text: str) -> str:
    """Hooks copy requests and answers into tasks, and those often name files in full."""
    if event_type in FILE_TYPES:
        return path_lines(vault.project, public(text), are_moves=event_type == "FILES_MOVED")
    return without_home(vault.project, text) if event_type in ("PROMPT", "WORK_START", "WORK_END") else text


def _body(event_type: str, text: str) -> str:
    if not text and event_type not in (*ARRIVAL_TYPES, "WORK_END"):
        hint = "give it as an argument or on standard input"
        raise WrongUsage("empty", f"a {event_type} needs some text", hint)
    if event_type == "PROMPT" and not all(line.startswith(">") for line in text.split("\n")):
        return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))
    return f"Task: {text}" if event_type == "WORK_START" and not re.search(r"(?mi)^task:", text) else text


def _spill(batch: Batch, logged: Logged, text: str, now: datetime.datetime) -> str:
    vault, stem, ending = batch.project.vault, slug(f"{logged.type} {text}"), f".{logged.agent}.md"
    if batch.project.dry_run:
        return stem + ending
    document = f"# {logged.type} by {logged.agent}, {date_for_a_file(vault, now)}\n\n{text}\n"
    batch.documents.append(create_numbered(vault.root, stem, ending, defused(document).encode()))
    return batch.documents[-1]


def _path_lists(lines: str) -> Iterator[str]:
    """As many bodies as the paths need, so that every file gets its note."""
    body = ""
    for line in lines.split("\n"):
        if len(line.encode()) > _BODY_CHARS:
            hint = "give one path an argument or line"
            raise WrongUsage("bad_path", f"'{line[:60]}…' is too long for a path", hint)
        if len(f"{body}\n{line}".encode()) > _BODY_CHARS:
            yield body
            body = ""
        body = f"{body}\n{line}".lstrip("\n")
    yield body


def _concurrency_notes(batch: Batch, agent: str, now: datetime.datetime) -> list[str]:
    """The protocol's notice that another agent began a task in the last minutes, given once for each."""
    tail = [] if agent in (USER, TOOLKIT) else batch.tail
    earliest, latest = (f"{moment:%Y-%m-%dT%H:%M}" for moment in (now - _AT_ONCE, now + _AT_ONCE))
    notes = [
        f"Working at the same time as {name}, whose task began at {start.stamp[11:16]} ({start.id})."
        for name, start in {start.header.agent: start for start in open_starts(tail)}.items()
        if name and name != agent and earliest <= start.stamp <= latest
    ]
    said = {event.body for event in tail if event.header.agent == agent}
    return [note for note in notes if note not in said]
