"""Cutting a source file into records: events, memory entries, erased ids, or one whole document."""

import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field, replace
from functools import lru_cache
from typing import NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.conflicts import text_versions
from aimemory_vault.base.dates import later
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.names import content_hash, short_hash
from aimemory_vault.base.sources import NOT_SOURCES, excess_of, kind_of, memory_file_of
from aimemory_vault.log.bodies import named_task
from aimemory_vault.log.format import Log, LogEvent, Position, counts_as_log, read_log
from aimemory_vault.memory.format import read_entries, wording

ERASED = "x "  # begins the key of a line in a file of erased ids; the rest is that line


class Record(NamedTuple):
    key: str  # the same wherever this very record stands
    kind: str  # event, memory, document or erased
    id: str  # of the event or memory entry; for a document, its version
    path: str
    line: int
    text: str
    date: str | None = None
    slot: str = ""  # what an edit in place leaves as it is: an event's header, or an entry's title
    peak: str = ""  # of an event: the latest moment so far in its log
    task: str | None = None  # of an event: the open task of its author in its log
    over: str = ""  # of a document: the default branch's version, if that is what was changed
    branch: str = ""  # on which it was seen
    written: bool = False  # by a command or hook in this clone
    undone: bool = False  # git or an edit has taken it out of that branch

    def as_json(self) -> str:
        return json.dumps({k: v for k, v in self._asdict().items() if v or k not in self._field_defaults})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Record":
        fields = json.loads(text)
        return cls(**{name: fields[name] for name in cls._fields if name in fields})


def is_shared(path: str) -> bool:
    """INDEX.md describes one checkout, so it is not."""
    parts = path.split("/")
    is_hidden = any(not part or part[0] == "." or part == "node_modules" for part in parts)
    return not is_hidden and parts[0] not in NOT_SOURCES and kind_of(path) not in (None, "index")


def is_log(path: str) -> bool:
    return kind_of(path) not in ("document", "erased")


def version_of(data: bytes) -> str:
    return content_hash(data)[:16]


def file_key(path: str, version: str) -> str:
    """A document is erased by the key of each version, so that its name can be used again."""
    return "f" + short_hash(f"{path}\0{version}")


def read_records(path: str, data: bytes) -> list[Record]:
    if is_log(path):
        log = read_log(data if counts_as_log(path, data) else b"", path)
        return _each_once([*LogState().records(path, log.events), *LogState().records(path, log.theirs)])
    if excess_of(path, data):
        return []
    text = decode(data).text
    if kind_of(path) == "erased":
        lines = (" ".join(line.split()[:2]) for line in text.split("\n") if line.strip())
        return [Record(ERASED + line, "erased", "", path, 1, line) for line in lines]
    if memory_file_of(path):
        # A conflict's markers would be read as words of the entries above them, and kept so.
        return _each_once(record for side in text_versions(text) for record in memory_records(path, side))
    version = version_of(data)
    return [Record(file_key(path, version), "document", version, path, 1, text)]


class LogTail(NamedTuple):
    log: Log
    line: int  # from which it was read
    skipped: int  # how many events lie before that
    resume: str | None  # for the next read


def read_tail(path: str, data: bytes, resume: str | None, place: Callable[[str], list[int]]) -> LogTail:
    """A log from the last event of the read before, if all before that is as it was; else the whole log.

    `place` gives the number of the event that had an id in that read, if any.
    """
    position, skipped, checksum = json.loads(resume or "[[], 0, 0]")
    start, view = Position(*position), memoryview(data)
    if zlib.crc32(view[: start.offset]) != checksum:
        return read_tail(path, data, None, place)
    if resume:
        log = read_log(data, path, start, lambda key: any(n < skipped for n in place(key)))
    else:
        log = replace(whole := _read_whole(path, data), problems=list(whole.problems))
    if resume and not (skipped and log.resume and log.events[0].offset == start.offset):
        return read_tail(path, data, None, place)
    if not log.resume:
        return LogTail(log, start.line, skipped, None)
    checksum = zlib.crc32(view[start.offset : log.resume.offset], checksum)
    resume = json.dumps([log.resume, skipped + len(log.events) - 1, checksum])
    return LogTail(log, start.line, skipped, resume)


@lru_cache(maxsize=1)
def _read_whole(path: str, data: bytes) -> Log:
    """A first build reads work.log twice: as the default branch has it, and as the checkout does."""
    return read_log(data, path)


def successors(erased_lines: Iterable[str]) -> dict[str, str]:
    """Each erased id, with the one that it has had since a secret was masked, if any."""
    return {old: new for old, _, new in (line.partition(" ") for line in sorted(erased_lines, reverse=True))}


def memory_records(path: str, text: str) -> Iterator[Record]:
    """An entry keeps its key when a dream folds it into the file where it belongs."""
    lines, file = text.split("\n"), memory_file_of(path) or path
    for entry in read_entries(path, text)[0]:
        own = lines[entry.line - 1 : entry.end]
        key, slot = file_key(file, wording(own)), f"{file} {entry.subject}"
        yield Record(key, "memory", entry.id, path, entry.line, "\n".join(own), entry.date, slot)


@dataclass
class LogState:
    """What a log's events so far say about the next one."""

    peak: str = ""
    open_tasks: dict[str, list[str]] = field(default_factory=dict)  # by author, oldest first
    stamp: str = ""
    headers: dict[str, int] = field(default_factory=dict)  # how often each has come with that stamp

    def records(self, path: str, events: Iterable[LogEvent]) -> Iterator[Record]:
        for event in events:
            if (stamp := event.stamp) != self.stamp:
                self.stamp, self.headers = stamp, {}
            self.peak = later(self.peak, event.moment)
            header = f"{stamp} {event.header.agent} {'+'.join(event.header.types)}"
            self.headers[header] = self.headers.get(header, 0) + 1
            tasks = self.open_tasks.setdefault(event.header.agent or "", [])
            slot, task = f"{header} {self.headers[header]}", tasks[-1] if tasks else None
            yield Record(
                event.id, "event", event.id, path, event.line, event.text, event.date, slot, self.peak, task
            )
            for kind in event.header.types:
                if kind == "WORK_START":
                    tasks.append(event.id)
                elif kind == "WORK_END":
                    self._end(named_task(event.body) or (tasks[-1] if tasks else None))

    def _end(self, task: str | None) -> None:
        for tasks in self.open_tasks.values():
            if task and task in tasks:
                tasks.remove(task)


def _each_once(records: Iterable[Record]) -> list[Record]:
    return list({record.key: record for record in records}.values())
