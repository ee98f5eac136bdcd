"""The logs in sessions/: which one a checkout may append to, and which may still grow.

Branches only add files there. So a log belongs to one checkout, and is closed once git may have a copy of it.
Its name says whose it is, and nothing else is remembered. Hooks import this, so paths are strings.
"""

import os
import time
from bisect import bisect_left
from contextlib import suppress

from aimemory_vault.base.files import names_in, read_private
from aimemory_vault.base.repository import Checkout, checkout_at, first_line

SESSIONS = "sessions"
WAITING = "-next-commit.log"  # ends the name under which the store keeps what no file can take yet

_MOST_RECENT = 20
_DAY_SECONDS = 24 * 3600
_OWN_CHARS = 20  # a name's end, which no other shares: git's index may leave out a shared beginning


def recent_logs(root: str) -> list[str]:
    """The newest by name, oldest first, and then some of those whose names give no past date."""
    names = names_in(os.path.join(root, SESSIONS), ".log")
    dated = bisect_left(names, time.strftime("%Y-%m-%d", time.gmtime(time.time() + 2 * _DAY_SECONDS)))
    return [
        f"{SESSIONS}/{name}.log" for name in names[:dated][-_MOST_RECENT:] + names[dated:][-_MOST_RECENT:]
    ]


def open_log(root: str) -> str:
    """The log that this checkout appends to now. If the last is closed, this is a new name."""
    checkout = checkout_at(root)
    ending = f"-{_mark(root, checkout)}.log"
    own = [name for name in recent_logs(root) if name.endswith(ending)]
    if own and not (checkout and _is_staged(checkout, own[-1])):
        return own[-1]
    return new_log(ending)


def new_log(ending: str = "") -> str:
    """A name that sorts after this machine's earlier ones, which orders the events of one second."""
    seconds, micros = divmod(time.time_ns() // 1000, 10**6)
    moment = time.strftime("%Y-%m-%dT%H-%M__aimemory__%S", time.gmtime(seconds))
    return f"{SESSIONS}/{moment}{micros:06}{ending or f'-{os.urandom(6).hex()}.log'}"


def _mark(root: str, checkout: Checkout | None) -> str:
    """It differs for each machine, checkout and day, and after each move of HEAD, even one that is undone."""
    import hashlib

    machine = os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME")
    facts: list[object] = [machine, root, os.stat(root).st_ino, int(time.time() // _DAY_SECONDS)]
    for path in _moved_with_head(checkout) if checkout else ():
        with suppress(OSError):
            status = os.stat(path)
            facts += (status.st_ino, status.st_size, status.st_mtime_ns)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]


def _moved_with_head(checkout: Checkout) -> list[str]:
    branch = first_line(os.path.join(checkout.git, "HEAD")).removeprefix("ref: ")
    own = (os.path.join(checkout.git, name) for name in ("HEAD", "logs/HEAD", "reftable/tables.list"))
    shared = (os.path.join(checkout.common, name) for name in (branch, "refs/stash", "reftable/tables.list"))
    return [*own, *shared]


def _is_staged(checkout: Checkout, log: str) -> bool:
    """Whether git's index names it. Starting git to ask would slow every `log`."""
    indexes = (name for name in names_in(checkout.git) if name == "index" or name.startswith("sharedindex."))
    return any(log[-_OWN_CHARS:].encode() in read_private(os.path.join(checkout.git, n)) for n in indexes)
