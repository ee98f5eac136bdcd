"""Running, starting and stopping a vault's watcher."""

import logging
import signal
import subprocess
import sys
import time
from contextlib import suppress
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler

from aimemory_vault.base.files import hand_over
from aimemory_vault.base.inert import printable
from aimemory_vault.base.limits import KB
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.state import LOCAL, WATCHER_LOG
from aimemory_vault.base.system import become, detached
from aimemory_vault.base.vault import Vault
from aimemory_vault.watcher.lock import WatcherState, already_running, sole_watcher, watcher_state
from aimemory_vault.worktrees.checkouts import home_of

LOG_FILE = f"{LOCAL}/{WATCHER_LOG}"
_LOG_BYTES = 512 * KB
_PATIENCE_SECONDS = 30


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


class _LogFile(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        stream = super()._open()
        hand_over(self.baseFilename)
        return stream


def watch(vault: Vault, poll: bool, log_to_file: bool, rotate: bool) -> None:
    """Watch home in this process until Ctrl-C or SIGTERM. After an upgrade, the new version takes over."""
    # Starting and stopping a watcher should not pay for the loop.
    from aimemory_vault.watcher.events import log
    from aimemory_vault.watcher.loop import Watcher

    vault.ignored_folder(LOCAL)
    reason_to_restart = None
    with sole_watcher(vault), suppress(KeyboardInterrupt):
        handler: logging.Handler = logging.StreamHandler()
        if log_to_file:
            handler = _LogFile(vault.path(LOG_FILE), maxBytes=_LOG_BYTES, backupCount=1, encoding="utf-8")
        handler.setFormatter(_PrintableFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        watcher = Watcher(vault, poll, rotate)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: watcher.stop())
        log.info("watching %s", vault.root)
        reason_to_restart = watcher.run()
    if reason_to_restart and not watcher.stopping:
        log.info("%s; starting again", reason_to_restart)
        logging.shutdown()
        flags = {"--log-file": log_to_file, "--poll": poll, "--rotate": rotate}
        become(_command(vault, *(flag for flag, is_given in flags.items() if is_given)))


def watcher_command(vault: Vault, *flags: str) -> list[str]:
    """The command line of a watcher that logs to its file."""
    return _command(vault, "--log-file", *flags)


def start_watcher(vault: Vault, *flags: str) -> WatcherState:
    if (state := watcher_state(vault)).running:
        raise already_running(state)
    vault.ignored_folder(LOCAL)
    command, top, null = watcher_command(vault, *flags), vault.root.anchor, subprocess.DEVNULL
    child = subprocess.Popen(command, cwd=top, stdin=null, stdout=null, stderr=null, **detached())
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (state := watcher_state(vault)).pid:
        if child.poll() is not None or time.monotonic() > deadline:
            raise Failure("watcher_failed", "the watcher did not start", "run `vault-sync` to see why")
        time.sleep(0.02)
    return state


def stop_watcher(vault: Vault) -> int | None:
    """Returns the id of the process that was stopped, if one ran."""
    import psutil

    pid = watcher_state(vault).pid
    if not pid:
        return None
    hint = "stop it where it was started"
    stranger = Failure("watcher_elsewhere", f"process {pid} here is not this watcher", hint)
    try:
        process = psutil.Process(pid)
        # The lock proves that a watcher lives, but its id may be that of another container or user.
        if not any(name in " ".join(process.cmdline()) for name in ("vault-sync", "aimemory_vault")):
            raise stranger
        process.terminate()
    except psutil.Error:
        if watcher_state(vault).running:
            raise stranger from None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while watcher_state(vault).pid == pid:
        if time.monotonic() > deadline:
            message = f"process {pid} was asked to stop, and has not yet"
            raise Failure("watcher_busy", message, "look again shortly")
        time.sleep(0.02)
    return pid


def _command(vault: Vault, *flags: str) -> list[str]:
    """-P keeps the project's own modules out of it."""
    return [sys.executable, "-P", "-m", "aimemory_vault.cli.watch", str(home_of(vault).root), *flags]
