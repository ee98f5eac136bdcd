"""A few stats that change when anyone logs, hands off or remembers something, in any checkout.

Hooks take them after every tool, so this imports next to nothing. Paths are strings.
"""

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress

from aimemory_vault.base.files import names_in
from aimemory_vault.base.repository import all_checkouts, checkout_at
from aimemory_vault.log.sessions import SESSIONS, recent_logs

# For each path that exists: its inode, size and time of change, and for a folder or INDEX.md a checksum
# of what counts in it.
FileStats = dict[str, list[int]]

_INDEX = "INDEX.md"
_NAMES = 3  # that checksum's place
_MOST_READ = 64 * 1024  # bytes, of INDEX.md or of what was appended
# Without one of these, in lower case, an event is no news. A NUL shows UTF-16, which only the parser reads.
_TELLING = r"hand[- ]?off|交接|핸드오프|deci|결정|[决決]定|correction|supersede|\0"


def take_stats(root: str, more_paths: Iterable[str] = (), before: FileStats | None = None) -> FileStats:
    """A folder is listed only if it has changed since `before`."""
    files, before = list(more_paths), before or {}
    folders: list[str] = []
    session_logs: FileStats = {}
    for vault in _vaults_like(root):
        session_logs |= _session_log_stats(vault, before)
        files += (os.path.join(vault, name) for name in ("work.log", "agent-memory.md"))
        folders += (vault, os.path.join(vault, "handoffs"), os.path.join(vault, _INDEX))
    listed = stats_of(folders)
    for folder, status in listed.items():
        known = before.get(folder, [])
        status += known[_NAMES:] if known[:_NAMES] == status else [_checksum(folder)]
    return stats_of(files) | listed | session_logs


def stats_of(paths: Iterable[str]) -> FileStats:
    found = {}
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            found[path] = [status.st_ino, status.st_size, status.st_mtime_ns]
    return found


def may_bring_news(before: FileStats, now: FileStats) -> bool:
    """False if logs have only grown by ordinary work, which spares most hooks the cache."""
    if before.keys() != now.keys():
        return True
    for path, status in now.items():
        old = before[path]
        has_same_names = status[_NAMES:] and status[_NAMES:] == old[_NAMES:]  # as when INDEX.md is saved
        if status != old and not has_same_names and not _is_ordinary_growth(path, old, status):
            return True
    return False


def _session_log_stats(vault: str, before: FileStats) -> FileStats:
    """Of their folder and the few that may still grow, among thousands."""
    folder = os.path.join(vault, SESSIONS)
    own = stats_of([folder])
    if not own:
        return {}
    if own[folder] == before.get(folder):
        return own | stats_of(path for path in before if path.startswith(f"{folder}/"))
    return own | stats_of(os.path.join(vault, name) for name in recent_logs(vault))


def _checksum(path: str) -> int:
    """Of a folder's names, or of INDEX.md's aliases and waiting handoffs, which a sync keeps current."""
    if not path.endswith(_INDEX):
        return zlib.crc32(ascii([name for name in names_in(path, ".md") if name[:1] != "."]).encode())
    lines = []
    with suppress(OSError), open(path, "rb") as file:
        lines = file.read(_MOST_READ).splitlines()
    return zlib.crc32(b"".join(line for line in lines if b"AGENT_ALIASES" in line or b"handoff_" in line))


def _is_ordinary_growth(path: str, before: list[int], now: list[int]) -> bool:
    added = now[1] - before[1]
    if not path.endswith(".log") or now[0] != before[0] or not 0 < added <= _MOST_READ:
        return False
    with suppress(OSError), open(path, "rb") as file:
        file.seek(before[1])
        text = file.read(added).decode(errors="replace").lower()
        is_new_event = text.lstrip().startswith("#")  # else it goes on with one that may be a handoff
        return is_new_event and not re.search(_TELLING, text)
    return False


def _vaults_like(root: str) -> list[str]:
    """The vault's place in each checkout."""
    own = checkout_at(root)
    if not own:
        return [root]
    inside = os.path.relpath(root, own.top)
    return [os.path.join(checkout.top, inside) for checkout in all_checkouts(own)]
