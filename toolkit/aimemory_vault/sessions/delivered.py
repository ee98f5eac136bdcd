"""The record of what was delivered to each reader, a session or an agent. Losing it only repeats news.

A reader has one folder. An empty file in it stands for a key, so parallel hooks need no lock to claim one.
Beside the keys lie the reader's place among the log's events, and its hooks' cursor.

Hooks import this after every tool, so it imports little. Paths are strings.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from functools import reduce
from operator import ior

from aimemory_vault.base import state
from aimemory_vault.base.files import OWNER_ONLY, hand_over, make_private_folder, read_private, write_private
from aimemory_vault.base.system import if_past, modified_ns
from aimemory_vault.sessions.live import checksum, restore

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aimemory_vault.handoffs.model import Handoff
    from aimemory_vault.sessions.model import Story

_KEPT_SECONDS = 30 * 24 * 3600
_AGENT = "agent-"
_ANYBODY = f"{_AGENT}anybody"

_CURSOR = "cursor.json"
_SAID = "said.json"
_TRACES_KEPT = 4000
_OWN_EVENTS = "events.json"
_ALL_EVENTS = "events.txt"
_HEARD = "heard.txt"


def waiting_key(handoff: Handoff) -> str:
    """A handoff that is sent again, or reopened in its file, is news again."""
    return f"waiting {handoff.key} {handoff.date}{handoff.reopened}"


def heard_line(answer: Handoff, address: str) -> str:
    """Says that a hook has told a plain answer to a recipient. It names the answer's group, for the cache."""
    return f"{answer.name_group.encode().hex()}:{checksum(f'{waiting_key(answer)} {address}')}"


def heard_group(line: str) -> str:
    with suppress(ValueError):
        return bytes.fromhex(line.partition(":")[0]).decode()
    return ""


def answer_key(handoff: Handoff) -> str:
    return f"answer {handoff.key} {handoff.date}{handoff.reopened}"


def awaited_key(handoff: Handoff) -> str:
    """The reader has seen this handoff of its own agent's wait, so the answer will be news."""
    return f"awaited {handoff.key}"


def cut_short_key(story: Story) -> str:
    return f"cut short {story.key} {len(story.turns)}"


def traces_of(text: str) -> list[int]:
    """A number for each four words in a row. They are too small for the words to be read back."""
    import zlib

    words = re.findall(r"\w+", text.lower())
    runs = (" ".join(words[at : at + 4]) for at in range(max(1, len(words) - 3)))
    return [zlib.crc32(run.encode(errors="replace")) & 0xFFFF for run in runs]


def is_said_in(text: str, said: Set[int]) -> bool:
    traces = traces_of(text)
    return 2 * sum(trace in said for trace in traces) > len(traces)


class Delivered:
    """One reader's record. With no reader it is anybody's: what at least one of them has had.

    It is read from all its folders, and written in the first that allows it.
    """

    def __init__(self, folders: Sequence[str], reader: str = _ANYBODY) -> None:
        self.folders, self.reader = folders, reader

    @classmethod
    def to_anybody(cls, store: str, *roots: str) -> Delivered:
        folders = (folder for root in roots for folder in state.with_spare(store, root, state.TOLD))
        return cls(list(dict.fromkeys(folders)))

    def to_session(self, session: str) -> Delivered:
        return Delivered(self.folders, session)

    def to_agent(self, agent: str) -> Delivered:
        return Delivered(self.folders, _AGENT + checksum(agent))

    def __contains__(self, key: str) -> bool:
        return any(map(os.path.exists, self._paths(checksum(key))))

    def add(self, key: str) -> bool:
        """Whether it is new. Of parallel callers, one gets True.

        Where nothing can be written it stays new, since telling twice is better than never.
        """
        if key in self:
            return False
        with suppress(OSError):
            return state.write_first(self._paths(checksum(key)), _create)
        return True

    def remove(self, key: str) -> bool:
        """Whether it was there. Of parallel callers, one gets True."""
        was_there = False
        for path in self._paths(checksum(key)):
            with suppress(OSError):
                os.unlink(path)
                was_there = True
        return was_there

    def said(self) -> set[int]:
        """The traces of what briefs and hooks have told it, in whatever line."""
        return set(self._traces())

    def note_said(self, text: str) -> None:
        with suppress(OSError):
            self.write(_SAID, json.dumps([*self._traces(), *traces_of(text)][-_TRACES_KEPT:]).encode())

    def _traces(self) -> list[int]:
        with suppress(ValueError, TypeError):
            return list(map(int, json.loads(self.read(_SAID))))
        return []

    def read(self, name: str) -> bytes:
        """The newest copy of one of the reader's files; empty if there is none."""
        return read_private(max(self._paths(name), key=_changed_ns))

    def write(self, name: str, data: bytes) -> None:
        state.write_first(self._paths(name), lambda path: write_private(_made_room_for(path), data))

    @contextmanager
    def lock(self, wait: float) -> Iterator[None]:
        """Raises `Busy` if another process keeps it."""
        from pathlib import Path

        from aimemory_vault.base.saving import locked

        with ExitStack() as held:
            state.write_first(
                self._paths("lock"), lambda path: held.enter_context(locked(Path(_made_room_for(path)), wait))
            )
            yield

    def note_heard(self, line: str) -> None:
        """See `heard_line`."""
        from pathlib import Path

        from aimemory_vault.log.files import append

        data = f"\n{line}".encode()
        with suppress(OSError):
            state.write_first(self._paths(_HEARD), lambda path: append(Path(_made_room_for(path)), data))

    def heard_ns(self) -> int:
        """When an answer was last heard; 0 if none has been."""
        return max(map(_changed_ns, self._paths(_HEARD)))

    def heard(self) -> list[str]:
        return sorted(_ids(b"".join(map(read_private, self._paths(_HEARD)))))

    def forget_old_sessions(self) -> None:
        """Most sessions never say that they have ended, so a record goes after a month without news."""
        import shutil

        for folder in self.folders:
            with suppress(OSError):
                for entry in list(os.scandir(folder)):
                    is_session = entry.is_dir(follow_symlinks=False) and not entry.name.startswith(_AGENT)
                    if is_session and entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                        shutil.rmtree(entry.path, ignore_errors=True)

    def _paths(self, name: str) -> list[str]:
        return [os.path.join(folder, self.reader, name) for folder in self.folders]


def _create(path: str) -> bool:
    """False if someone else was first."""
    _made_room_for(path)
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, OWNER_ONLY))
    except FileExistsError:
        return False
    hand_over(path)
    return True


def _made_room_for(path: str) -> str:
    make_private_folder(os.path.dirname(own_folder := os.path.dirname(path)))
    make_private_folder(own_folder)
    return path


def _changed_ns(path: str) -> int:
    return if_past(modified_ns(path))


class Cursor:
    """How far a session's hooks have followed the vault, so that most of them need no cache."""

    def __init__(self, delivered: Delivered) -> None:
        self._delivered = delivered
        self.began = time.strftime("%Y-%m-%dT%H:%M")
        self.checked_at = 0.0  # when the cache was last asked, in seconds since 1970
        self.stats: dict[str, list[int]] = {}  # of the files, just before that
        self.watched: list[str] = []  # the files of the handoffs that someone may edit
        self.followed: list[str] = []  # the keys of the handoffs whose end would be news
        self.home = ""  # the vault whose cache it reads
        self.has_answers = False  # in its inbox, which need only be heard
        self.files_with_lessons = ""  # the checksums of their paths
        self.first_looked_at = 0.0  # in the cache
        self.earlier: list[str] = []  # the ids of records that were there then, though dated since it began
        self.is_off = False
        self.is_behind = True  # something is still undelivered
        self.was_locked_out = False  # of the cache, at the last try
        restore(vars(self), delivered.read(_CURSOR))

    def save(self) -> None:
        fields = {name: value for name, value in vars(self).items() if name != "_delivered"}
        self._delivered.write(_CURSOR, json.dumps(fields).encode())


# Events are too many for a file each. All readers share one list of ids, which only grows. A reader's own
# file says how much of that list it has had, and which of those ids it has not.


def delivered_events(*records: Delivered) -> set[str] | None:
    """The ids that any of these readers has had; None if none of them has a place among the events."""
    found = (_read_events(folder, record.reader) for record in records for folder in record.folders)
    known = [ids for ids in found if ids is not None]
    return reduce(ior, known) if known else None


def save_delivered_events(ids: Set[str], *records: Delivered) -> None:
    """Where nothing can be written, the events are news again next time."""
    from aimemory_vault.base.saving import Busy

    with suppress(OSError, Busy):
        state.write_first(records[0].folders, lambda folder: _write_events(folder, ids, records))


def _read_events(folder: str, reader: str) -> set[str] | None:
    import zlib

    with suppress(ValueError, TypeError, KeyError):
        place = json.loads(read_private(os.path.join(folder, reader, _OWN_EVENTS)))
        listed = read_private(os.path.join(folder, _ALL_EVENTS))[: place["bytes"]]
        if zlib.crc32(listed) == place["checksum"]:
            ids = _ids(listed)
            ids.difference_update(place["except"])
            return ids
    return None


def _write_events(folder: str, ids: Set[str], records: Sequence[Delivered]) -> None:
    import zlib
    from pathlib import Path

    from aimemory_vault.log.files import append

    make_private_folder(folder)
    path = os.path.join(folder, _ALL_EVENTS)
    data = read_private(path)
    listed = _ids(data)
    if missing := ids - listed:
        append(Path(path), "".join(f"\n{event_id}" for event_id in sorted(missing)).encode())
        length, data = len(data), read_private(path)  # others may have added theirs meanwhile
        listed |= _ids(data[length:])
    undelivered = sorted(listed - ids) if len(listed) != len(ids) else []
    place = {"bytes": len(data), "checksum": zlib.crc32(data), "except": undelivered}
    for record in records:
        write_private(os.path.join(folder, record.reader, _OWN_EVENTS), json.dumps(place).encode())


def _ids(data: bytes) -> set[str]:
    return set(data.decode(errors="replace").split())
