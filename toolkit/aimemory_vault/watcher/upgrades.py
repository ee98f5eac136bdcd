"""Noticing that the toolkit has been upgraded under a running watcher."""

import sys
import time
from contextlib import suppress

from aimemory_vault.base import machine
from aimemory_vault.base.database import program_stamp

_CHECK_SECONDS = 5
# What needs an extra is left out.
_IMPORT_ALL = """\
import importlib, pkgutil, aimemory_vault.cli.watch
for module in pkgutil.walk_packages(aimemory_vault.__path__, "aimemory_vault."):
    if not module.name.partition(".")[2].startswith(("__main__", "servers.", "search.embedding")):
        importlib.import_module(module.name)
"""


class UpgradeCheck:
    def __init__(self) -> None:
        self._running = self._seen = _program_files()
        self._checked_at = time.monotonic()

    def is_upgraded(self) -> bool:
        """True once other files are in place, have stayed as they are between two checks, and load."""
        if time.monotonic() - self._checked_at < _CHECK_SECONDS:
            return False
        before, self._seen = self._seen, _program_files()
        is_settled = self._seen != self._running and self._seen == before
        loads = is_settled and machine.run([sys.executable, "-P", "-c", _IMPORT_ALL]).code == 0
        is_whole = loads and _program_files() == self._seen
        # An install that stays broken is tried again, since what it lacks may be another package.
        self._checked_at = time.monotonic() + (_CHECK_SECONDS if is_settled else 0)
        return is_whole


def _program_files() -> str:
    with suppress(OSError):  # an upgrade is under way
        return program_stamp()
    return ""
