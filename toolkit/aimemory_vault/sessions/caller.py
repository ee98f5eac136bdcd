"""Who is calling: an agent, its session and its harness. This needs no capture, no hooks and no cache.

Hooks import this after every tool, so it imports little.
"""

import os
import re
from collections.abc import Sequence
from functools import cached_property

from aimemory_vault.base import consent
from aimemory_vault.base.paths import Paths
from aimemory_vault.base.processes import Process, ancestors, calling_process, is_running, program_of
from aimemory_vault.harnesses import sessions_in
from aimemory_vault.sessions import live
from aimemory_vault.sessions.delivered import Delivered
from aimemory_vault.sessions.live import LiveSession, session_key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aimemory_vault.handoffs.format import HandoffDraft
    from aimemory_vault.project import Project

SESSION_VARIABLE = "AIMEMORY_SESSION"


class Caller:
    """An agent, the session that it runs in, and what has been delivered to it."""

    def __init__(
        self, paths: Paths, agent: str | None = None, session: str | None = None, harness: str | None = None
    ) -> None:
        self.paths = paths
        self.agent = agent or harness or ""  # a harness's name is its agents' alias
        self.session = session  # its key, which is safe in a file's name and in an event
        self.harness = harness
        self.model = ""  # as its hooks saw it, if the agent signs with that

    def acting_as(self, agent: str | None) -> "Caller":
        """Another agent does not get its harness's mail, and the user is in no session."""
        from aimemory_vault.log.agents import USER

        if not agent or agent == self.agent or live.is_name_for(agent, self.model):
            return self
        return Caller(self.paths, agent, None if agent == USER else self.session)

    def introduce(self, agent: str) -> None:
        """From now on the session's commands and hooks write as this agent."""
        if self.acting_as(agent) is not self and self.session and agent != self.harness:
            live.declare_agent(self.paths, self.session, agent)
            self.agent, self.model = agent, ""

    @property
    def is_logged_for(self) -> bool:
        """Whether hooks keep work.log for it."""
        store = self.paths.store
        return consent.capture_mode(store) == consent.LOG and bool(
            self.session and live.live_session(store, self.session)
        )

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.agent, self.harness))))

    @property
    def delivered(self) -> Delivered:
        """Its session's record; with no session, its agent's."""
        return self.delivered_to_anybody.to_session(self.session) if self.session else self.delivered_to_agent

    @property
    def delivered_to_agent(self) -> Delivered:
        return self.delivered_to_anybody.to_agent(self.agent)

    @cached_property
    def delivered_to_anybody(self) -> Delivered:
        return Delivered.to_anybody(self.paths.store, self.paths.root)

    def other_windows(self) -> list["Caller"]:
        return [window for _, window in open_windows(self.paths.store) if window.session != self.session]

    def note_sent(self, file: str) -> None:
        """So that this window, of all its agent's, hears the answer."""
        if self.session:
            self.delivered.add(f"sent {file}")
            self.delivered.add("sent")

    @property
    def has_sent_any(self) -> bool:
        return "sent" in self.delivered

    def keep_prompt(self, text: str) -> None:
        from aimemory_vault.sessions.recording import record_given_prompt

        record_given_prompt(self.paths, self.agent, self.session, text)

    def describe_change(self, project: "Project", draft: "HandoffDraft") -> None:
        from aimemory_vault.sessions.review import describe_change

        describe_change(project, draft)

    def has_sent(self, file: str) -> bool:
        return bool(self.session) and f"sent {file}" in self.delivered


def current_session(paths: Paths) -> Caller:
    """Nobody outside any harness, as at a person's own terminal."""
    if given := os.environ.get(SESSION_VARIABLE, "").strip():
        return _given_session(paths, given)
    shown = sessions_in(os.environ)
    if not shown:
        return Caller(paths)
    if len(shown) == 1 and shown[0][1]:
        return session_named(paths, *shown[0])
    # One harness has started another, or the harness gives no id: the nearest one above us is ours.
    hooked, ids = live.live_sessions(paths.store), dict(shown)
    for process in ancestors():
        known = _hosted_by(process, [session for session in hooked if session.harness in ids])
        harness = known.harness if known else _harness_in(process, list(ids))
        if harness:
            return session_named(paths, harness, ids[harness] or (known.id if known else process.mark))
    harness, session_id = shown[-1]
    if latest := next((s for s in hooked if ids.get(s.harness) in (s.id, "")), None):
        return session_named(paths, latest.harness, latest.id)
    process_above = calling_process()
    return session_named(paths, harness, session_id or (process_above.mark if process_above else ""))


def served_session(paths: Paths) -> Caller:
    """The session that calls a server. A server outlives sessions, so its variables may name an old one."""
    if not os.environ.get(SESSION_VARIABLE):
        hooked = live.live_sessions(paths.store)
        for process in ancestors() if hooked else ():
            if known := _hosted_by(process, hooked):
                return session_named(paths, known.harness, known.id)
    return current_session(paths)


def session_named(paths: Paths, harness: str, session_id: str) -> Caller:
    """The session that a harness knows by this id, as in a hook's payload."""
    return session_with_key(paths, session_key(harness, session_id), harness)


def session_with_key(paths: Paths, key: str, harness: str | None) -> Caller:
    """Its agent is the one that `start --agent` named, else the model that its hooks saw."""
    hooked = live.live_session(paths.store, key)
    agent = live.declared_agent(paths, key) or (hooked.agent if hooked else None)
    caller = Caller(paths, agent, key, harness)
    caller.model = hooked.model if hooked and agent == live.agent_id(hooked.model) else ""
    return caller


def open_windows(store: str) -> list[tuple[LiveSession, Caller]]:
    """The sessions that are open, in any worktree."""
    running = (session for session in live.live_sessions(store) if is_running(session.process) is not False)
    return [(one, session_with_key(one.paths_in(store), one.key, one.harness)) for one in running]


def _given_session(paths: Paths, given: str) -> Caller:
    for session in live.live_sessions(paths.store):
        if given in (session.key, session.id, session.given_key):
            return session_with_key(paths, session.key, session.harness)
    is_key = re.fullmatch(r"[a-z]{1,20}-[0-9a-f]{12}", given)
    return session_with_key(paths, given if is_key else session_key("session", given), None)


def _hosted_by(process: Process, hooked: Sequence[LiveSession]) -> LiveSession | None:
    """Of several in one process, the latest to be seen."""
    mark = process.mark
    return next((session for session in hooked if session.process == mark), None)


def _harness_in(process: Process, names: Sequence[str]) -> str | None:
    words = program_of(process).lower().replace("\\", "/").split()
    packages = re.findall(r"/node_modules/(?:@\w+/)?([\w-]+)", " ".join(words))
    programs = [*(word.rpartition("/")[2] for word in words), *packages]
    return next((name for name in names for program in programs if program.startswith(name)), None)
