"""Choosing what hooks record."""

import datetime

from aimemory_vault.base import consent
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import pick
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.log.files import append_events, log_for, tail_bytes, use_session_logs
from aimemory_vault.log.format import compose_event
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.recording import stop_recording

_POINTER = "The log goes on in sessions/. Read and write there, as PROTOCOL.md says."


@dataclass
class Capture:
    mode: str
    chosen: bool  # capture is off until someone chooses
    folder: str
    sessions: int


def capture_state(vault: Vault) -> Capture:
    store = str(vault.store)
    return Capture(
        mode=consent.capture_mode(store),
        chosen=consent.chosen_mode(store) is not None,
        folder=logs.captured_folder(store),
        sessions=len(logs.captured_keys(store)),
    )


def set_capture(vault: Vault, mode: str) -> Capture:
    store, mode = str(vault.store), pick(mode, consent.MODES, "mode")
    consent.choose_mode(store, mode)
    if mode == consent.LOG:
        _leave_work_log(vault)
    if mode == consent.OFF:
        for session in live.live_sessions(store):
            stop_recording(store, session)
    return capture_state(vault)


def _leave_work_log(vault: Vault) -> None:
    """The pointer is for those who read only work.log. Its twin takes the folder to other clones."""
    use_session_logs(vault)
    tail = tail_bytes(vault.path(WORK_LOG))
    if tail and _POINTER.encode() not in tail and not is_off_default_branch(str(vault.root)):
        pointer = compose_event(datetime.datetime.now(), TOOLKIT, "NOTE", _POINTER)
        for log in (WORK_LOG, log_for(vault)):
            append_events(vault, log, [pointer])
