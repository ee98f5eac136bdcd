"""Recording what a hook reports in its session's log and live record, and ending killed sessions."""

import os
import time
from collections.abc import Iterable, Sequence

from aimemory_vault.base import consent
from aimemory_vault.base.limits import KB
from aimemory_vault.base.paths import Paths, find_paths, shown_name
from aimemory_vault.base.processes import is_running
from aimemory_vault.base.repository import branch_of, checkout_at
from aimemory_vault.base.secrets.private import ALL_PRIVATE
from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.sessions import format as session_log
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.format import Entry, compose_entry, local_time
from aimemory_vault.sessions.live import LiveSession, checksum
from aimemory_vault.sessions.model import FAILED, OPEN
from aimemory_vault.sessions.redaction import Redactor, entry_for, place_entry
from aimemory_vault.sessions.shell import commits, projects_like, projects_named
from aimemory_vault.sessions.wording import title_of

_LIVE_FILES = 200
_REQUEST_CHARS = 120
_SILENT_SECONDS = 24 * 3600


class Writer:
    """One session's log and live record, held together while a hook writes them."""

    def __init__(self, paths: Paths, session: LiveSession, log: logs.OpenLog, mode: str) -> None:
        self.paths, self.session, self.log, self.mode = paths, session, log, mode
        self.redactor = Redactor(paths.root)
        self.agent = live.declared_agent(paths, session.key) or session.agent or session.harness
        self.now = time.time()
        self.dirty_projects: set[str] = set()  # seen to be so, so that git need not be asked again

    def at(self, project: str) -> "Writer | None":
        """For the session's work in one of the repository's checkouts. None if that is gone."""
        if project == self.paths.project:
            return self
        from copy import copy

        paths = find_paths(project, os.path.basename(self.paths.root)) if os.path.isdir(project) else None
        if not paths or (paths.project, paths.store) != (project, self.paths.store):
            return None
        there = copy(self)
        there.paths = paths
        return there

    def everywhere(self, projects: Iterable[str]) -> list["Writer"]:
        return list(filter(None, map(self.at, dict.fromkeys([self.paths.project, *projects]))))

    @property
    def place(self) -> str:
        """The checkout and its branch."""
        if self.paths.project == self.session.project:
            return f"{self.paths.project} {self.session.branch}"
        checkout = checkout_at(self.paths.project)
        return f"{self.paths.project} {shown_name((checkout and branch_of(checkout)) or '', self.paths.root)}"

    def write(self, entry: Entry) -> None:
        if self.paths.project != self.session.project:
            entry.fields.setdefault("Worktree", self.paths.project)
        self.log.append(compose_entry(entry, local_time(self.now), self.agent))

    def write_place(self) -> None:
        """The harness, model, branch and worktree, unless the log has them already."""
        entry = place_entry(self.session, self.redactor)
        if (place := checksum(str(entry.fields))) != self.session.logged_place:
            story = self.log.story()
            logged = [story.harness, story.model, story.branch, story.worktree]
            current = [entry.fields.get(name, "") for name in ("Harness", "Model", "Branch", "Worktree")]
            if story.is_imported or logged != current:
                self.write(entry)
            self.session.logged_place = place

    def take_back(self) -> None:
        if self.session.staged:
            from aimemory_vault.sessions.staging import take_back

            take_back(self.session)


def record(paths: Paths, harness: str, event: HookEvent, mode: str) -> None:
    key = live.session_key(harness, event.session)
    if event.kind == events.END and not os.path.exists(logs.log_path(paths.store, key)):
        live.discard(paths.store, key)  # it was forgotten, or began before capture was chosen
        return
    with logs.opened(paths.store, key) as log, live.present(paths, harness, event) as session:
        if not session.logged_place and not session.model:  # it was resumed, or this event comes late
            live.use_model(session, log.story().model)
        if event.kind != events.NUDGE:
            _record(Writer(paths, session, log, mode), event)


def record_given_prompt(paths: Paths, agent: str, key: str | None, text: str) -> None:
    """A prompt that an agent passes on. No hook will tell how its turn ends, so that is ended at once."""
    if key and live.live_session(paths.store, key) and logs.read_story(paths.store, key).state == "working":
        return  # a hook has recorded it
    if key and logs.is_forgotten(paths.store, key):
        return
    key = key or live.session_key("session", os.urandom(8).hex())
    entries = [
        Entry(session_log.PROMPT, {"Capture": consent.PRIVATE}, Redactor(paths.root).message(text)),
        Entry(session_log.TURN_END),
    ]
    with logs.opened(paths.store, key) as log:
        if not log.story().started_at:
            place = {"Harness": key.partition("-")[0], "Worktree": paths.project}
            entries.insert(0, Entry(session_log.PLACE, place))
        log.append(b"".join(compose_entry(entry, local_time(time.time()), agent) for entry in entries))


def end_dead_sessions(store: str, speaking: str = "") -> list[str]:
    """Returns their keys. With none to end it reads a few small files, and writes nothing.

    `speaking` is the key of a session whose hook is running, and which so lives whatever its process.
    """
    dead = [one.key for one in live.live_sessions(store) if one.key != speaking and why_dead(one)]
    for key in dead:
        mode = consent.capture_mode(store)
        if mode == consent.OFF or not os.path.isfile(logs.log_path(store, key)):
            live.discard(store, key)
            continue
        with logs.opened(store, key) as log:
            session = live.live_session(store, key)  # another hook may have been quicker
            if session and (reason := why_dead(session)):
                paths = session.paths_in(store)
                writer = Writer(paths, session, log, mode if os.path.isdir(paths.root) else consent.PRIVATE)
                writer.now = session.seen
                try:
                    writer.take_back()
                    if not log.story().ended_at:
                        _end_turn(writer, Entry(session_log.SESSION_END, {"Reason": reason}), is_late=True)
                finally:
                    live.discard(store, key)
    return dead


def stop_recording(store: str, session: LiveSession) -> None:
    """End the session's log, which would otherwise show it as working for ever."""
    if os.path.isfile(logs.log_path(store, session.key)):
        with logs.opened(store, session.key) as log:
            writer = Writer(session.paths_in(store), session, log, consent.OFF)
            writer.take_back()
            if session.is_working:
                writer.write(Entry(session_log.TURN_END))
            if not log.story().ended_at:
                writer.write(Entry(session_log.SESSION_END, {"Reason": "capture was turned off"}))
    live.wipe(store, session.key)


def why_dead(session: LiveSession) -> str | None:
    running = is_running(session.process)
    if running is None:
        return "it was silent for a day" if session.seen < time.time() - _SILENT_SECONDS else None
    return None if running else "its process was found dead"


def _record(writer: Writer, event: HookEvent) -> None:
    if event.kind == events.PERMISSION:
        writer.write_place()
        writer.write(Entry(session_log.WAITING, text=writer.redactor.message(event.text, _REQUEST_CHARS)))
        writer.session.is_waiting = True
        return
    if writer.session.is_waiting and event.kind != events.BEFORE_TOOL:  # no harness reports the answer itself
        writer.write(Entry(session_log.WENT_ON))
        writer.session.is_waiting = False
    if event.kind == events.MESSAGE and writer.session.is_working:
        writer.session.message = writer.redactor.message(event.text)
        return
    if event.kind in (events.MESSAGE, events.TURN_END):  # a message may come after the end of its turn
        event.kind, event.text = events.TURN_END, event.text or writer.session.message
    if event.kind in (events.PROMPT, events.TURN_END):
        writer.session.message = ""
    # Other tools may finish while a commit runs. One that was refused is never heard of again.
    if event.kind != events.AFTER_TOOL or checksum(event.command) == writer.session.staged_for:
        writer.take_back()
    projects = projects_like(writer.paths.project)
    entry = entry_for(event, projects, writer.redactor)
    if entry and _is_repeat(writer.log, entry):
        return
    if event.kind == events.PROMPT and entry:
        entry.text = entry.text or ALL_PRIVATE
        _begin_turn(writer, entry, [])
        return
    if _follows_a_lost_prompt(writer, event):
        prompt = Entry(session_log.PROMPT, {"Turn": event.turn and checksum(event.turn)})
        _begin_turn(writer, prompt, entry.paths if entry else [])
    writer.write_place()
    if event.kind in events.TOOLS:
        _note_tool(writer, event, entry, projects)
    elif entry and event.kind == events.REMARK:
        writer.write(entry)
    elif event.kind == events.COMPACT:  # the brief that follows is to have them
        _note_remarks(writer, event.remarks)
    elif entry:
        _note_remarks(writer, event.remarks)
        if event.kind == events.END and event.text and writer.session.is_working:  # it ended in an error
            _end_turn(writer, Entry(session_log.ERROR, text=writer.redactor.message(event.text, KB)))
        _end_turn(writer, entry)


def _follows_a_lost_prompt(writer: Writer, event: HookEvent) -> bool:
    """Whether it is of a new turn, whose prompt's hook was killed."""
    session, is_tool = writer.session, event.kind in events.TOOLS
    if session.was_prompted or session.is_working or event.from_subagent or event.is_continuation:
        return False
    if not is_tool and event.kind != events.TURN_END:
        return False
    story = writer.log.story()
    if not event.turn:
        return is_tool and bool(story.turns) and story.state == "idle"
    return story.state != "working" and not writer.log.has_field("Turn", checksum(event.turn))


def _begin_turn(writer: Writer, prompt: Entry, just_written: list[str]) -> None:
    from aimemory_vault.sessions.changes import note_starting_point

    session, story = writer.session, writer.log.story()
    is_new = prompt.fields.get("Turn") not in story.turns_by_id
    last = story.turns[-1] if story.turns else None
    has_begun = last and not last.prompt and not last.id  # a tool's hook was quicker
    if is_new and session.is_working and last and not has_begun:  # few harnesses report an interruption
        _end_turn(writer, Entry(session_log.INTERRUPTED))
    elif is_new and last and last.outcome == FAILED:
        _log_turns(writer)
    writer.write_place()
    prompt.fields["Capture"] = writer.mode
    writer.write(prompt)
    if is_new:
        session.is_working = True
        session.request = (title_of(prompt.text) or session.request)[:_REQUEST_CHARS]
        session.commands = session.commands if has_begun else []
        session.visited = [writer.paths.project]
        note_starting_point(writer, just_written)
        if writer.mode == consent.LOG:
            session.earlier_events = _events_of_this_minute(writer)


def _events_of_this_minute(writer: Writer) -> list[str]:
    """Stamps go by the minute, so a turn remembers which events of its first minute came before it."""
    from pathlib import Path

    from aimemory_vault.base.vault import Vault
    from aimemory_vault.log.files import recent_events

    minute = local_time(writer.now)[:16]
    return [event.id for event in recent_events(Vault(Path(writer.paths.root))) if event.stamp >= minute]


def _note_tool(writer: Writer, event: HookEvent, entry: Entry | None, projects: list[str]) -> None:
    session, folder = writer.session, event.cwd or os.getcwd()
    if entry:
        writer.write(entry)
    if entry and entry.paths:
        _visit(writer, [entry.fields.get("Worktree", projects[0])], entry.paths)
        _note_files(session, [] if "Worktree" in entry.fields else entry.paths)
    if event.command:
        named, has_ended = projects_named(event.command, folder, projects), event.kind == events.AFTER_TOOL
        if not has_ended:
            _visit(writer, named, [])
        if not has_ended and writer.mode == consent.LOG and commits(event.command):
            from aimemory_vault.sessions.logging import log_before_commit

            session.staged_for = checksum(event.command)
            log_before_commit(writer, event.command, folder, projects)
        start = live.note_command(session, event.command, named, has_ended)
        _visit(writer, named, [], since=start)


def _visit(writer: Writer, projects: list[str], just_written: list[str], since: float = 0) -> None:
    """A turn's first step in a checkout takes its starting point there."""
    for project in projects if writer.session.visited else ():
        if project not in writer.session.visited and (there := writer.at(project)):
            from aimemory_vault.sessions.changes import note_starting_point

            writer.session.visited.append(project)
            note_starting_point(there, just_written, since)


def _note_remarks(writer: Writer, remarks: Sequence[HookEvent]) -> None:
    """Only this turn's, since an earlier one may have gone unrecorded on purpose."""
    for turn in writer.log.story().turns[-1:] if remarks else ():
        for remark in remarks:
            entry = entry_for(remark, [writer.paths.project], writer.redactor)
            is_new = entry and f"\n\n{entry.text}\n\n" not in f"\n\n{turn.prompt}\n\n"
            if entry and is_new and local_time(remark.at) >= turn.began_at:
                writer.write(entry)


def _end_turn(writer: Writer, ending: Entry, is_late: bool = False) -> None:
    """Writes what git shows, then the ending, then in `log` mode the turn's task."""
    from aimemory_vault.sessions.changes import record_changes

    session = writer.session
    if writer.mode == consent.LOG:
        for there in writer.everywhere(session.visited):
            logs.note_unlogged(writer.paths.store, session.key, there.place)
    elif ending.type == session_log.TURN_END:  # it may have been asked in `log` mode
        ending.fields["Capture"] = writer.mode
    try:
        if session.is_working or ending.type == session_log.TURN_END:
            own, *others = writer.everywhere(session.visited)
            _note_files(session, record_changes(own, is_late))
            for there in others:
                record_changes(there, is_late)
    finally:
        writer.write(ending)
    session.is_working, session.commands = False, []
    if ending.type != session_log.ERROR:  # the harness may try again
        _log_turns(writer)


def _log_turns(writer: Writer) -> None:
    if writer.mode == consent.LOG:
        from aimemory_vault.sessions.logging import log_turns

        log_turns(writer)


def _note_files(session: LiveSession, paths: list[str]) -> None:
    """For other sessions to hear of. Only the latest are kept, since each of their hooks reads this."""
    now = time.time()
    earlier = [(path, when) for path, when in session.files.items() if path not in paths]
    latest = [(path, now) for path in paths if not os.path.isabs(path)]
    session.files = dict([*earlier, *latest][-_LIVE_FILES:])


def _is_repeat(log: logs.OpenLog, entry: Entry) -> bool:
    """By its key. An entry with none, and an error, which every retry repeats, may still say nothing new."""
    key = entry.fields.get("Key")
    if key and log.has_field("Key", key):
        return True
    is_tools = entry.paths or entry.type in (session_log.COMMAND, session_log.TODOS)
    if is_tools or (key and entry.type != session_log.ERROR):
        return False
    story = log.story()
    if entry.type == session_log.SESSION_END:
        return bool(story.ended_at)
    if not story.turns:
        return entry.type == session_log.INTERRUPTED
    turn = story.turns[-1]
    if entry.type == session_log.PROMPT:
        return turn.outcome == OPEN and turn.prompt == entry.text
    if entry.type == session_log.ERROR:
        return turn.outcome != OPEN and turn.error == entry.text
    if entry.type == session_log.TURN_END:
        return turn.outcome != OPEN and entry.text in ("", turn.answer)
    return turn.outcome != OPEN
