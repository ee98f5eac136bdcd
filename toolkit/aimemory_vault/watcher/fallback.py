"""Where no watcher runs, a hook writes the notes in its place."""

import time
from contextlib import suppress

from aimemory_vault.base.database import HOOK_WAIT_SECONDS, is_ready
from aimemory_vault.base.problems import collecting_warnings
from aimemory_vault.base.saving import Busy
from aimemory_vault.base.vault import find_vault
from aimemory_vault.notes.sync import syncing
from aimemory_vault.project import Project
from aimemory_vault.watcher.lock import watcher_state

_SECONDS = 2


def update_notes(root: str) -> None:
    """It builds no cache, and leaves INDEX.md and what takes too long."""
    deadline = time.monotonic() + _SECONDS

    def check_time(done: int, total: int) -> None:
        if done < total and time.monotonic() > deadline:
            raise TimeoutError

    home = Project(find_vault(root), progress=check_time).home
    if watcher_state(home.vault).running or not is_ready(home.vault):
        return
    with suppress(Busy, TimeoutError), collecting_warnings(), syncing(home, wait=HOOK_WAIT_SECONDS) as run:
        run.write_notes()
