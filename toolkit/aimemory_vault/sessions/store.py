"""What hooks keep in the store: the sessions' logs, which of them work.log lacks, and hooks' failures.

Hooks run after every tool, so this imports little. Paths are strings, and `store` is the store's folder.
"""

import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from aimemory_vault.base import files, state
from aimemory_vault.base.files import names_in, read_private, remove_private, write_private
from aimemory_vault.base.limits import SESSION_LOG_BYTES
from aimemory_vault.base.system import BINARY, append_whole, modified_ns, stats_in, try_lock
from aimemory_vault.sessions.live import checksum
from aimemory_vault.sessions.model import Story

ANYWHERE = ""  # a task's last end may be written wherever that task has got to

_WAIT_SECONDS = 2
_REPEAT_WITHIN_BYTES = 1024 * 1024
_FAILURES_KEPT = 50

# The latest that were read. A hook and then the cache want the same, and a long session is slow to read.
_stories: deque[Story] = deque(maxlen=4)


class OpenLog:
    def __init__(self, path: str, descriptor: int) -> None:
        self._path, self._descriptor = path, descriptor
        self._story: Story | None = None

    def story(self) -> Story:
        """It is read once, and then grows with the log."""
        size = os.fstat(self._descriptor).st_size
        if not self._story or size < len(self._story.log):
            self._story = Story(os.path.basename(self._path).removesuffix(".log"))
            _stories.append(self._story)
        if size > len(self._story.log):
            self._story.read_on(self._read_from(len(self._story.log)))
        return self._story

    def append(self, data: bytes) -> None:
        if os.fstat(self._descriptor).st_size + len(data) > SESSION_LOG_BYTES:
            raise OSError(f"a session's log is full at {SESSION_LOG_BYTES >> 20} MB")
        self._add(data)

    def replace(self, data: bytes) -> None:
        os.ftruncate(self._descriptor, 0)
        self._story = None
        self._add(data)

    def _add(self, data: bytes) -> None:
        append_whole(self._descriptor, data)
        with suppress(OSError):  # so that a reader looks at one folder's time, and not at thousands of files
            os.utime(os.path.dirname(self._path))
        if self._story:
            self.story()

    def has_field(self, name: str, value: str) -> bool:
        """Whether a recent entry has it."""
        start = max(0, os.fstat(self._descriptor).st_size - _REPEAT_WITHIN_BYTES)
        return f"\n{name}: {value}\n".encode() in self._read_from(start)

    def _read_from(self, start: int) -> bytes:
        with open(self._descriptor, "rb", buffering=0, closefd=False) as file:
            file.seek(start)
            return file.read()


def captured_folder(store: str) -> str:
    return os.path.join(store, state.CAPTURED)


def log_path(store: str, key: str) -> str:
    return os.path.join(store, state.CAPTURED, f"{key}.log")


def captured_keys(store: str) -> list[str]:
    return names_in(captured_folder(store), ".log")


def sizes_and_times(store: str) -> dict[str, tuple[int, int]]:
    """Of each session's log, by its key."""
    with suppress(OSError):
        stats = stats_in(captured_folder(store)).items()
        return {name[:-4]: stat[2:4] for name, stat in stats if name.endswith(".log")}
    return {}


def read_story(store: str, key: str) -> Story:
    """It has no `started_at` if there is no such session."""
    return story_in(key, read_private(log_path(store, key)))


def story_in(key: str, log: bytes) -> Story:
    """Not to be changed, since the next to ask gets the same."""
    story = next((story for story in tuple(_stories) if (story.key, story.log) == (key, log)), None)
    if not story:
        story = Story(key)
        story.read_on(log)
        _stories.append(story)
    return story


@contextmanager
def opened(store: str, key: str) -> Iterator[OpenLog]:
    path = log_path(store, key)
    with locked_file(path) as descriptor:
        yield OpenLog(path, descriptor)


@contextmanager
def locked_file(path: str) -> Iterator[int]:
    """To read and append to. A hook that has waited long goes ahead, so that no agent is held up."""
    files.make_private_folder(os.path.dirname(path))
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | BINARY, files.OWNER_ONLY)
    try:
        files.hand_over(path)
        deadline = time.monotonic() + _WAIT_SECONDS
        with suppress(OSError):  # some mounts have no locks
            while not try_lock(descriptor) and time.monotonic() < deadline:
                time.sleep(0.002)
        yield descriptor
    finally:
        os.close(descriptor)


def erase(store: str, keys: Sequence[str]) -> None:
    """Their keys stay, so that no import brings them back."""
    forgotten = sorted(forgotten_keys(store).union(keys))
    write_private(_forgotten_path(store), "\n".join([*forgotten, ""]).encode())
    for key in keys:
        remove_private(log_path(store, key))


def forgotten_keys(store: str) -> set[str]:
    return set(read_private(_forgotten_path(store)).decode(errors="replace").split())


def is_forgotten(store: str, key: str) -> bool:
    """Such a session records no more, though its window may still be open."""
    return not os.path.exists(log_path(store, key)) and key in forgotten_keys(store)


def edited_notes_folder(store: str, key: str) -> str:
    """Where a session's note goes if someone types in it, since rescued/ is committed."""
    return os.path.join(store, state.EDITED, key)


def changed_ns(store: str) -> int:
    """When a log last changed; 0 if there has never been one."""
    return modified_ns(captured_folder(store))


def note_unlogged(store: str, key: str, place: str) -> None:
    """`place` names a checkout and its branch, or is ANYWHERE."""
    write_private(_unlogged_path(store, key, place), b"")


def unlogged_at(store: str, place: str) -> list[str]:
    return names_in(os.path.join(store, state.UNLOGGED), f".{checksum(place)}")


def note_logged(store: str, key: str, place: str) -> None:
    remove_private(_unlogged_path(store, key, place))


def note_fired(store: str, harness: str) -> None:
    if not has_fired(store, harness):
        write_private(os.path.join(store, state.HOOKS, harness), b"")


def has_fired(store: str, harness: str) -> bool:
    return os.path.exists(os.path.join(store, state.HOOKS, harness))


def note_failure(store: str, what: str) -> None:
    """Where the store cannot be written, the line goes beside the user's settings."""
    line = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {' '.join(what.split())[:300]}".encode(errors="replace")

    def add_to(path: str) -> None:
        write_private(path, b"\n".join([*read_private(path).splitlines(), line][-_FAILURES_KEPT:]) + b"\n")

    with suppress(OSError):
        state.write_first(_failure_logs(store), add_to)


def hook_failures(store: str) -> list[str]:
    """Oldest first. Each begins with its time."""
    lines = (line for path in _failure_logs(store) for line in read_private(path).splitlines())
    return sorted(line.decode(errors="replace") for line in lines)


def failure_logs_in_use(store: str) -> list[str]:
    return list(filter(os.path.isfile, _failure_logs(store)))


def _forgotten_path(store: str) -> str:
    return os.path.join(store, state.FORGOTTEN, "sessions")


def _unlogged_path(store: str, key: str, place: str) -> str:
    return os.path.join(store, state.UNLOGGED, f"{key}.{checksum(place)}")


def _failure_logs(store: str) -> tuple[str, str]:
    in_settings = os.path.join(state.settings_folder(), state.named(state.SPARE_FAILURES, checksum(store)))
    return os.path.join(store, state.HOOKS, "failures.log"), in_settings
