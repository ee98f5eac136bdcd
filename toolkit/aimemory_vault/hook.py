"""`aimemory hook HARNESS EVENT`: record the event, keep house, and reply. No step's failure stops the next.

It runs after every tool, so it does without typer. It exits 0 unless it wakes a session, and prints only
what the agent is meant to hear.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from aimemory_vault.base import consent, mirror, state
from aimemory_vault.base.limits import HOOK_PAYLOAD_BYTES, MB
from aimemory_vault.base.paths import FOLDER_NAME, Paths, find_paths, is_hooked
from aimemory_vault.harnesses import WITH_HOOKS, events, harness_named
from aimemory_vault.harnesses.base import IDLE, WAKE_CODE, Harness
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.harnesses.fields import parsed
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.caller import session_named

_PATIENCE_SECONDS = 3
_DRAINED_BYTES = 1024 * MB
_TWINS_APART_SECONDS = 30  # twice as long as a hook may take
_MOST_CALLS = 200  # that wait for a twin
_PROJECT_VARIABLE = "CLAUDE_PROJECT_DIR"  # Gemini CLI and Copilot set it too


def run_hook(arguments: list[str]) -> None:
    with suppress(Exception, KeyboardInterrupt):
        words = [word for argument in arguments for word in argument.split("=", 1)]
        vault = os.environ.get("AIMEMORY_VAULT") or FOLDER_NAME
        if "--vault" in words[:-1]:
            vault = words[words.index("--vault") + 1]
        harness, event = [*words, "", ""][:2]
        if event != IDLE:
            answer_hook(harness, event, vault, read_payload(), _print, is_users="--user" in words)
        elif _wait_while_idle(harness_named(harness), vault, read_payload()):
            sys.exit(WAKE_CODE)


def _wait_while_idle(harness: Harness, vault_name: str, data: bytes) -> bool:
    """Whether it has printed something for which to wake the session."""
    turn_end = next(name for name, kind in harness.hook_events.items() if kind == events.TURN_END)
    event = _read(harness.name, turn_end, data)[1] if harness.can_wake(os.environ) else None
    if not event or not (paths := _paths_of(harness, event, vault_name)):
        return False
    if not (caller := session_named(paths, harness.name, event.session)).has_sent_any:
        return False
    with _noting_failure(paths, f"{harness.name} {IDLE}"):
        from aimemory_vault.news.waking import wait_to_wake

        return wait_to_wake(caller, _print)
    return False


def _print(reply: str) -> None:
    os.write(1, f"{reply}\n".encode())


def read_payload() -> bytes:
    """Standard input, up to just past the limit. The rest is drained, so that the harness can finish."""
    chunks, size = [], 0
    with suppress(OSError):
        while not os.isatty(0) and size < _DRAINED_BYTES and _has_input() and (chunk := os.read(0, MB)):
            if size <= HOOK_PAYLOAD_BYTES:
                chunks.append(chunk)
            size += len(chunk)
    return b"".join(chunks)


def _has_input() -> bool:
    """False if the harness neither writes nor closes. On Windows only its own time limit ends that wait."""
    if sys.platform == "win32":
        return True
    import select

    return bool(select.select([0], [], [], _PATIENCE_SECONDS)[0])


def answer_hook(
    harness_name: str,
    event_name: str,
    vault_name: str,
    data: bytes,
    say: Callable[[str], object],
    is_users: bool = False,
) -> None:
    """`say` prints, and mostly is not called. The user's own hooks run in every project."""
    hook = f"{harness_name[:40]} {event_name[:40]}"
    try:
        harness, event = _read(harness_name, event_name, data)
    except Exception as error:
        if (paths := find_paths(os.getcwd(), vault_name)) and (not is_users or is_hooked(paths)):
            logs.note_failure(paths.store, f"{hook}: {_described(error)}")
        return
    paths = _paths_of(harness, event, vault_name) if event else None
    if not event or not paths or (is_users and not is_hooked(paths)):
        return
    if event.from_subagent:  # it may have a worktree of its own, which does not move its session
        parent = live.live_session(paths.store, live.session_key(harness.name, event.session))
        paths = parent.paths_in(paths.store) if parent else paths
    if _is_second(paths.store, hook, event, is_users):
        return
    if not mirror.tend(paths):
        if event.kind != events.START:  # whose brief says what has happened
            return
    elif event.session:
        _keep_house(paths, harness, event, hook)

    def reply(text: str) -> None:
        say(text)
        if event.kind == events.TURN_END:  # it makes the agent go on, which not every harness reports
            _keep_house(paths, harness, HookEvent(events.NUDGE, event.session), hook)

    with _noting_failure(paths, hook):
        from aimemory_vault.news.hook import deliver  # which the hook that waits while idle seldom needs

        deliver(paths, harness, event_name, event, reply)


def _paths_of(harness: Harness, event: HookEvent, vault_name: str) -> Paths | None:
    """A session stays with the repository in which it began, wherever its shell goes."""
    folders = list(filter(os.path.isabs, (event.cwd, *event.other_folders))) or [os.getcwd()]
    here = next(filter(None, (find_paths(folder, vault_name) for folder in folders)), None)
    key = live.session_key(harness.name, event.session)
    if event.kind == events.START or (here and os.path.exists(live.live_path(here.store, key))):
        return here
    with suppress(OSError):  # the working folder may be gone
        began = find_paths(os.environ.get(_PROJECT_VARIABLE) or os.getcwd(), vault_name)
        if began and (session := live.live_session(began.store, key)):
            return session.paths_in(began.store) if os.path.isdir(session.project) else began
    return here


def _is_second(store: str, hook: str, event: HookEvent, is_users: bool) -> bool:
    """A harness runs both the user's hook and the project's for one event, and only the first acts.

    Their files cannot tell, since which a harness loads depends on trust, flags and the folder it started in.
    So each call leaves a line, which its twin takes away.
    """
    if not is_users and not os.path.exists(os.path.join(state.settings_folder(), state.USER_CONNECTED)):
        return False
    call = live.checksum(ascii((hook, event.session, event.command, event.written, event.read)))
    own, twin = (f"{call} {int(whose)} ".encode() for whose in (is_users, not is_users))
    with suppress(OSError), logs.locked_file(os.path.join(store, state.HOOKS, "calls")) as file:
        now, lines = time.time(), []
        for line in os.read(file, MB).splitlines()[-_MOST_CALLS:]:
            seconds = line.rpartition(b" ")[2]
            if seconds.isdigit() and abs(now - int(seconds)) < _TWINS_APART_SECONDS:
                lines.append(line)
        if first := next((line for line in lines if line.startswith(twin)), None):
            lines.remove(first)
        os.ftruncate(file, 0)
        os.write(file, b"\n".join(lines if first else [*lines, b"%s%d" % (own, now)]))
        return bool(first)
    return False


def _keep_house(paths: Paths, harness: Harness, event: HookEvent, hook: str) -> None:
    key, mode = live.session_key(harness.name, event.session), consent.capture_mode(paths.store)
    if mode != consent.OFF and logs.is_forgotten(paths.store, key):
        mode = consent.OFF
    has_ended = event.kind in events.ENDINGS
    if event.kind not in events.TOOLS:
        with _noting_failure(paths, hook):
            from aimemory_vault.sessions.recording import end_dead_sessions

            # At a start, the killed may include this session's earlier run.
            has_ended |= bool(end_dead_sessions(paths.store, "" if event.kind == events.START else key))
    with _noting_failure(paths, hook):
        logs.note_fired(paths.store, harness.name)
        if mode == consent.OFF:
            with live.present(paths, harness.name, event):
                pass
        elif _is_worth_recording(paths, key, event):
            from aimemory_vault.sessions.recording import record

            record(paths, harness.name, event, mode)
    if has_ended and mode != consent.OFF:
        with _noting_failure(paths, hook):
            from aimemory_vault.watcher.fallback import update_notes

            update_notes(paths.root)


class _BadCall(Exception):
    """Its message holds nothing of the payload."""


def _read(harness_name: str, event_name: str, data: bytes) -> tuple[Harness, HookEvent | None]:
    harness = harness_named(harness_name) if harness_name in WITH_HOOKS else None
    if not harness or event_name not in harness.hook_events:
        raise _BadCall("this version knows no such hook")
    if not data and os.environ.get(harness.borrower_variable):
        return harness, None
    if len(data) > HOOK_PAYLOAD_BYTES:
        raise _BadCall(f"the payload is over {HOOK_PAYLOAD_BYTES // MB} MB")
    payload = parsed(data.decode("utf-8-sig", "replace"))
    if not isinstance(payload, dict):
        raise _BadCall("the payload is not a JSON object")
    return harness, harness.event(event_name, payload, os.environ)


def _is_worth_recording(paths: Paths, key: str, event: HookEvent) -> bool:
    """A tool that only reads still ends a wait for the user, and shows a move to another worktree."""
    if event.kind not in events.TOOLS or event.command or event.written or event.todos is not None:
        return True
    session = live.live_session(paths.store, key)
    return bool(session and (session.is_waiting or session.project != paths.project))


@contextmanager
def _noting_failure(paths: Paths, hook: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logs.note_failure(paths.store, f"{hook}: {_described(error)}")


def _described(error: Exception) -> str:
    """An error's type and place. Most messages are left out, since they may quote the private payload."""
    if isinstance(error, _BadCall):
        return str(error)
    if isinstance(error, OSError):
        return error.strerror or str(error)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}" if trace else ""
    return type(error).__name__ + place
