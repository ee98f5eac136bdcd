"""Every file and folder that the toolkit keeps for itself, and where one goes if the store cannot be written.

Hooks import this module, so it imports next to nothing. Paths are strings.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")

# What is precious is nowhere else, so its name and format hold from release to release.
# What is disposable is made again, or something is told twice. `*` in a name stands for any text.

# In the vault.
MANIFEST = ".aimemory/vault.json"  # committed: the format, and hashes of the seeded files
CONNECTED = ".aimemory/connected.json"  # committed: what `connect` wrote, so that it can undo it
SESSIONS_MARKER = "sessions/.gitignore"  # disposable: keeps the folder of session logs

# One clone's own, which all its checkouts share. In a project with no git, the store is the local folder.
STORE = ".git/aimemory"
# Precious:
CAPTURED = "captured"  # a log for each captured session
FORGOTTEN = "forgotten"  # the sessions that no hook or import may bring back
EDITED = "edited"  # sessions' notes in which someone has typed
UNLOGGED = "owing"  # the sessions whose tasks work.log may still lack
CONSENT = "consent"  # the capture mode that was chosen on each device
KEPT = "kept"  # the records that git could take away; it has a spare
SHARING = "sharing"  # those that 0.2.0 kept, until the first look moves them
MIRROR = "mirror"  # the files of a local vault, which git may delete
OTHER_STORES = "vaults"  # the store of each vault that is not AIMemory/ at the top
# Disposable:
LIVE = "live"  # the open sessions, and where their turns began
HOOKS = "hooks"  # which hooks have fired, and how they failed
TOLD = "told"  # what each session and agent has been told; it has a spare
AGENTS = "agents"  # the name that each session's agent gave; it has a spare
MEANING = "meaning"  # the model that was chosen, and the records' vectors
SHARED_LOCK = "*.shared.lock"  # a lock among all checkouts

# One checkout's own, in its vault, which git ignores.
LOCAL = ".aimemory/local"
# Precious:
REPLACED = "retired"  # replaced logs, in which late events may still land
ROTATION = "rotation.json"  # how to finish a rotation that was cut short
# Disposable:
UNFINISHED_DIGEST = "unfinished-digest-*"  # marks a digest that was cut short
TASKS = "tasks"  # the checkout as it was when each open task began
INDEX_LINES = "index-lines"  # the lines lately put in INDEX.md's blocks
SPARE_NOTE = "note.tmp"  # a note on its way into generated/
SPARE_CACHE = "cache"  # the cache, where the user's folder cannot be written
WATCHER_LOG = "watcher.log"  # the background watcher's output
LOCK = "*.lock"  # also in the user's settings and cache folders
IGNORE_FILE = ".gitignore"  # keeps its folder out of git

# In the user's settings folder. All but the last are precious.
DEVICE = "device"  # the name of this machine, for consent and the desk
PERSONAL_PATH = "personal"  # where the personal folder lies
USER_CONNECTED = "connected.json"  # what `connect --user` wrote
SPARE_FAILURES = "hook-failures-*.log"  # failures that a store could not take

# In the user's data folder, and precious.
PERSONAL = "personal"  # the personal folder, until the user moves it

# In the user's cache folder, and disposable.
DATABASE = "*.sqlite*"  # each vault's cache
MODELS = "models"  # the models for search by meaning


def named(pattern: str, text: str) -> str:
    """One of the files that a name with `*` stands for."""
    return pattern.replace("*", text)


def settings_folder() -> str:
    """Found by HOME alone, since harnesses hand their hooks few other variables."""
    return os.path.join(os.path.expanduser("~"), ".config", "aimemory-vault")


def with_spare(store: str, root: str, name: str) -> list[str]:
    """A folder of the store, then its spare in the vault at `root`: a sandbox may write its checkout alone.

    Readers look in both. A spare that is a link is left out, since a clone can bring one that leads anywhere.
    """
    usual, spare = os.path.join(store, name), os.path.normpath(os.path.join(root, LOCAL, name))
    steps = (os.path.dirname(LOCAL), LOCAL, f"{LOCAL}/{name}")
    is_linked = any(os.path.islink(os.path.join(root, step)) for step in steps)
    return [usual] if is_linked or spare == usual else [usual, spare]


def write_first(paths: Sequence[str], write: Callable[[str], T]) -> T:
    """Write in the first place that allows it. If none does, the last one's error is raised."""
    for path in paths[:-1]:
        with suppress(OSError):
            return write(path)
    return write(paths[-1])
