"""The sessions that are open now: one small file each, which its hooks keep and its end removes."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from aimemory_vault.base import state
from aimemory_vault.base.files import names_in, read_private, remove_private, write_private
from aimemory_vault.base.paths import Paths, shown_name
from aimemory_vault.base.repository import branch_of, checkout_at
from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import field, parsed

_PRIME = 2**48 - 59
_ID_CHARS = 200
_MOST_COMMANDS = 200  # then the oldest count as one
_NAME_SECONDS = 30 * 24 * 3600


class LiveSession:
    """With capture off it says only who is where. What is asked and changed needs consent."""

    def __init__(self, key: str) -> None:
        self.key = key
        self.harness = ""
        self.id = ""  # the harness's own
        self.given_key = ""  # $AIMEMORY_SESSION, if the harness was started with it
        self.model = ""
        self.agent = ""
        self.process = ""  # the harness's; see `base.processes`
        self.vault = ""
        self.project = ""
        self.branch = ""
        self.seen = 0.0  # seconds since 1970
        self.is_working = False
        self.was_prompted = False  # since its last turn ended, by anyone, with capture on or off
        self.is_waiting = False  # for a permission
        self.request = ""  # the title of the latest, masked
        self.message = ""  # the agent's latest in this turn, masked, where its end will not bring it
        self.files: dict[str, float] = {}  # those that it changed, from the project's folder, and when
        self.commands: list[tuple[float, float, str, list[str]]] = []  # this turn's; see `note_command`
        self.visited: list[str] = []  # the project's folder in each checkout that this turn has worked in
        self.earlier_events: list[str] = []  # the log's, from the minute in which this turn began
        self.staged: list[str] = []  # the toolkit's files, by full path, until the commit has taken them
        self.staged_for = ""  # the command that commits, as a checksum
        self.provisional_log = ""  # the one among them that ends the turn's task
        self.logged_place = ""  # the harness, model, branch and worktree as its log last gave them

    def paths_in(self, store: str) -> Paths:
        return Paths(self.vault, self.project, store)


def session_key(harness: str, session_id: str) -> str:
    """Short, and safe as a file's name whatever the id."""
    return f"{harness}-{checksum(session_id)}"


def checksum(text: str) -> str:
    """Twelve hex digits, made without hashlib, which is slow to import."""
    return f"{pow(int.from_bytes(ascii(text).encode()), 3, _PRIME):012x}"


def agent_id(name: str) -> str:
    """A vendor's name for a model as an agent's id: `acme/Big-1[1m]` gives `big-1`. It may be empty."""
    bare = re.split(r"[\[(@]", name[:200].lower())[0].rpartition("/")[2]
    return re.sub(r"[^a-z0-9.]+", "-", bare)[:64].strip("-.")


def is_name_for(name: str, model: str) -> bool:
    """Whether it spells the model another way, or is short for it, as `gpt-5` is for `gpt-5-codex`."""
    return bool(model) and f"-{_plain_model(name)}-" in f"-{_plain_model(model)}-"


def _plain_model(name: str) -> str:
    """Without what a cloud's catalogue or a release adds."""
    return re.sub(
        r"^(?:\w+-)?anthropic-|-(?:20\d\d-?\d\d-?\d\d|latest|v\d+-\d+$)", "", agent_id(name).replace(".", "-")
    )


def note_command(session: LiveSession, command: str, projects: list[str], has_ended: bool) -> float:
    """Each is its start, its end or 0, its checksum, and the checkouts that it names. Returns the start."""
    mark, runs, now = checksum(command[:_ID_CHARS]), session.commands, time.time()
    begun = next((run for run in reversed(runs) if run[2] == mark and not run[1]), None)
    if not has_ended:
        start = now
    elif begun:
        start = runs.pop(runs.index(begun))[0]
    else:  # its first hook did not run
        start = max((run[1] for run in runs), default=0)
    runs.append((start, now if has_ended else 0, mark, projects))
    if len(runs) > _MOST_COMMANDS:
        first, second = runs[:2]
        runs[:2] = [(first[0], second[1] or first[1], "", sorted({*first[3], *second[3]}))]
    return start


def live_sessions(store: str) -> list[LiveSession]:
    """The latest to be seen comes first. A killed one stays until it is found dead."""
    found = (live_session(store, key) for key in names_in(os.path.join(store, state.LIVE), ".json"))
    return sorted(filter(None, found), key=lambda session: -session.seen)


def live_session(store: str, key: str) -> LiveSession | None:
    session = LiveSession(key)
    if not restore(vars(session), read_private(live_path(store, key))):
        return None
    session.key = key
    return session


def restore(fields: dict[str, object], data: bytes) -> bool:
    """Gives each field the value that JSON has for it, if that is of its type. False if it is no JSON."""
    saved = parsed(data)
    for name, default in fields.items():
        if type(value := field(saved, name)) is type(default):
            fields[name] = value
    return saved is not None


@contextmanager
def present(paths: Paths, harness: str, event: HookEvent) -> Iterator[LiveSession]:
    """The record as of this event. It is saved afterwards, or removed if the session has ended."""
    key, checkout = session_key(harness, event.session), checkout_at(paths.project)
    session = live_session(paths.store, key) or LiveSession(key)
    if event.kind in (events.START, events.PROMPT) or not session.process:  # a resumed one has a new process
        from aimemory_vault.base.processes import calling_process

        session.process = process.mark if (process := calling_process()) else "unknown"
    session.harness, session.id, session.seen = harness, event.session[:_ID_CHARS], time.time()
    session.given_key = os.environ.get("AIMEMORY_SESSION", "").strip()
    session.vault, session.project = paths.root, paths.project
    if (branch := (checkout and branch_of(checkout)) or "") != session.branch:
        session.branch = shown_name(branch, paths.root)  # most hooks need not load the masking
    session.was_prompted |= event.kind in (events.PROMPT, events.NUDGE)
    use_model(session, "" if event.from_subagent else event.model)
    try:
        yield session
    finally:
        session.was_prompted &= event.kind not in events.ENDINGS
        if event.kind == events.END:
            discard(paths.store, key)
        else:
            save(paths.store, session)


def use_model(session: LiveSession, model: str) -> None:
    """A harness often leaves the model out, so the last that it named stays, as it first spelt it."""
    is_name = agent_id(model) and model.isprintable() and not model.startswith("<")  # as in `<synthetic>`
    is_alias = not re.search(r"\d", agent_id(model)) and is_name_for(model, session.model)
    if is_name and not is_alias and _plain_model(model) != _plain_model(session.model):
        session.model = model[:_ID_CHARS]
    named = "-".join(os.environ.get("AIMEMORY_AGENT", "").casefold().split())
    is_valid = named and re.fullmatch(r"[^\W_][\w.-]{0,63}", named) and "__" not in named
    session.agent = named if is_valid else agent_id(session.model)


def save(store: str, session: LiveSession) -> None:
    write_private(live_path(store, session.key), json.dumps(vars(session)).encode())


def discard(store: str, key: str) -> None:
    for ending in (".json", ".turn"):
        remove_private(live_path(store, key, ending))


def wipe(store: str, key: str) -> None:
    """Keeps who is where, and drops what the session was asked and has changed."""
    if session := live_session(store, key):
        discard(store, key)
        session.request = session.message = session.logged_place = ""
        session.is_working, session.files, session.commands, session.visited = False, {}, [], []
        save(store, session)


def live_path(store: str, key: str, ending: str = ".json") -> str:
    return os.path.join(store, state.LIVE, key + ending)


def declared_agent(paths: Paths, key: str) -> str:
    """The name that the session's agent gave itself; empty if it gave none."""
    names = (read_private(os.path.join(folder, key)) for folder in _agent_folders(paths))
    return next(filter(None, names), b"").decode(errors="replace")


def declare_agent(paths: Paths, key: str, agent: str) -> None:
    """Names that are a month old are cleared away, since a session with no hooks never says that it ended."""

    def write(folder: str) -> None:
        write_private(os.path.join(folder, key), agent.encode())
        for entry in list(os.scandir(folder)):
            if entry.name != state.IGNORE_FILE and entry.stat().st_mtime < time.time() - _NAME_SECONDS:
                remove_private(entry.path)

    with suppress(OSError):
        state.write_first(_agent_folders(paths), write)


def _agent_folders(paths: Paths) -> list[str]:
    return state.with_spare(paths.store, paths.root, state.AGENTS)
