"""A log's bytes as events, and an event as the toolkit writes it."""

import datetime
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from itertools import accumulate, islice
from typing import NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.conflicts import MARKER, fence_after, versions
from aimemory_vault.base.dates import Stamp, date_in, days_after, split_moment
from aimemory_vault.base.decoding import Decoded, Line, Lines, decode
from aimemory_vault.base.inert import printable
from aimemory_vault.base.limits import EVENT_CHARS, KB, MB, WARNINGS
from aimemory_vault.base.names import folded, short_hash
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Problem, WrongUsage
from aimemory_vault.base.sources import SAMPLE_BYTES, is_named_as_copy, kind_of
from aimemory_vault.log.headers import (
    HEADER_FORM,
    KNOWN_TYPES,
    SUSPECT,
    EventHeader,
    defused,
    fault_in_line,
    fault_in_unclosed_fence,
    read_header,
)

# Lines with none of these can only be part of a body.
_NOTABLE = regex(rf"(?m)^#|^[\[\d].{{3}}|```|~~~|{SUSPECT.pattern}")
_MAY_BE_HEADER = regex(r"\n[#\[\d]")
_STRAY_TEXT = Problem(
    "stray_text", "this text belongs to no event", f"put {HEADER_FORM} above it, or `#` before each line"
)


class LogEvent(NamedTuple):
    """An event as one file has it."""

    id: str
    line: int
    offset: int  # of the header's line, in bytes
    date: str | None  # resolved; the header may have none
    header: EventHeader
    text: str  # header line and body, as written

    @property
    def stamp(self) -> str:
        return str(Stamp(self.date, self.header.stamp.time))

    @property
    def zone(self) -> str:
        return self.header.stamp.zone if self.date else ""

    @property
    def moment(self) -> str:
        return self.stamp + self.zone

    @property
    def body(self) -> str:
        return body_of(self.header, self.text)


class Event(NamedTuple):
    """An event as the cache has it."""

    seq: int  # its place in the merged log
    id: str
    stamp: str  # YYYY-MM-DDTHH:MM, the date alone, or empty
    date: str | None
    time: str | None
    agent: str | None
    label: str | None
    type: str  # several are joined by +
    summary: str
    text: str  # header and body, secrets masked
    body: str
    task: str | None = None  # the id of the WORK_START under which it was logged
    outcome: str | None = None  # for a WORK_END
    branch: str | None = None  # from which it comes, if this checkout's own logs lack it
    log: str | None = None  # from which it was merged in by time; None for the archives and work.log
    zone: str = ""  # its stamp's offset from UTC, if its header states one

    @property
    def moment(self) -> str:
        return self.stamp + self.zone

    @property
    def types(self) -> list[str]:
        return self.type.split("+")


class Position(NamedTuple):
    """An event's header, with what a reader must know to start there."""

    offset: int = 0
    line: int = 1
    date: str | None = None
    time: str | None = None


@dataclass
class Log:
    events: list[LogEvent] = field(default_factory=list)
    theirs: list[LogEvent] = field(default_factory=list)  # the other version of a conflicted log
    problems: list[Problem] = field(default_factory=list)
    resume: Position | None = None  # the last event may still grow, so the next read starts at it


class Spans(NamedTuple):
    """A log cut into its events' bytes, for moving them without a change."""

    preamble: bytes
    events: list[LogEvent]
    data: dict[str, bytes]  # by id: from the event's header up to the next one
    is_conflicted: bool

    @property
    def ids(self) -> list[str]:
        return list(self.data)


def read_log(
    data: bytes,
    name: str,
    start: Position = Position(),  # noqa: B008
    is_taken: Callable[[str], bool] = lambda _: False,
) -> Log:
    """`is_taken` tells the ids of the events before `start`, so that twins keep their numbers."""
    decoded = decode(data, start.offset, start.line, only_near="<<<<<<<")
    reader = _Reader(name, decoding_problems(decoded, name))
    sides, markers = (
        versions(decoded.lines) if decoded.text else ([decoded.lines.grouped(reader.matters)], [])
    )
    log = Log()
    for events, lines in zip((log.events, log.theirs), sides, strict=False):
        twins: dict[str, int] = {}
        for (line, offset, header, text), date, position in _dated(list(reader.split(lines)), name, start):
            event_id = _identify(f"{date}\n{text}", twins, is_taken)
            events.append(LogEvent(event_id, line, offset, date, header, text))
            log.resume = position
    if markers:
        message = f"git conflict markers on lines {', '.join(map(str, markers[:12]))}; both versions are read"
        hint = "run `aimemory doctor --fix`, since deleting the markers by hand can cut events short"
        reader.report(Problem("conflict_markers", message, hint), markers[0])
    if not _can_resume(log, decoded, data):
        log.resume = None
    log.problems = list(dict.fromkeys(reader.problems))
    return log


def ids_in(data: bytes, name: str) -> list[str]:
    return [event.id for event in read_log(data, name).events]


def by_time(logs: Iterable[list[LogEvent]]) -> list[LogEvent]:
    """The events of several logs as one. Each log keeps its own order, even where its clock falls back."""
    placed: list[tuple[str, LogEvent]] = []
    for events in logs:
        placed += zip(accumulate((event.stamp for event in events), max), events, strict=True)
    return [event for _, event in sorted(placed, key=lambda pair: pair[0])]


def split_log(data: bytes, name: str) -> Spans:
    log = read_log(data, name)
    starts = [event.offset for event in log.events] + [len(data)]
    spans = {event.id: data[event.offset : end] for event, end in zip(log.events, starts[1:], strict=True)}
    is_conflicted = any(problem.code == "conflict_markers" for problem in log.problems)
    return Spans(data[: starts[0]], log.events, spans, is_conflicted)


def join_spans(pieces: Iterable[bytes]) -> bytes:
    """The pieces as they are, except that each starts on its own line."""
    joined = bytearray()
    for piece in filter(None, pieces):
        if joined and not joined.endswith((b"\n", b"\n\x00")):
            joined += b"\n"
        joined += piece
    return bytes(joined)


def counts_as_log(path: str, data: bytes) -> bool:
    """For a file of one of the kinds of log. `worker.log` may be a copy, or some program's output."""
    return kind_of(path) != "copy" or is_named_as_copy(path) or holds_events(data)


def holds_events(data: bytes) -> bool:
    """Whether a file that is not named as a log starts like one, and not like a program's output."""
    return any(
        set(event.header.types) & set(KNOWN_TYPES) or (event.text.startswith("#") and event.header.agent)
        for event in read_log(data[:SAMPLE_BYTES], "").events
    )


def compose_event(
    when: datetime.datetime, agent: str, event_type: str, body: str, exact: bool = False
) -> str:
    clock, zone = split_moment(when.astimezone().isoformat(" ", "seconds" if exact else "minutes"))
    lines = [f"### {clock} {zone} | {agent} | {event_type}"]
    fence, stamp = "", Stamp(f"{when:%Y-%m-%d}", f"{when:%H:%M}")
    for line in clean_text(body).split("\n") if body.strip() else []:
        bare = line.lstrip()
        is_live = bare.startswith("### ") or MARKER.match(line) or read_header(bare)
        # In mid-line, it would read as a header that lost its line break.
        line = re.sub(r"(?<=[^\s#\\])(?=### \d{4}-)", r"\\", line)
        written = f"\\{line}" if is_live else line
        lines.append(written if fence else defused(written, stamp))
        fence = fence_after(line, fence)
    # An open fence would hide the next event from readers of the looser dialects.
    return "\n" + "\n".join([*lines, fence] if fence else lines) + "\n"


def checked_agent(name: str) -> str:
    """An id that is safe in a header and in a file name."""
    agent = "-".join(folded(name).split())
    if not re.fullmatch(r"[^\W_][\w.-]{0,63}", agent) or "__" in agent:
        hint = "use a model id of letters, digits, dots and dashes, such as gpt-5-codex"
        raise WrongUsage("bad_agent", f"'{name[:80]}' cannot be an agent's id", hint)
    return agent


def clean_text(text: str) -> str:
    """Text with plain line ends and no control characters or byte-order marks."""
    return printable(re.sub(r"\r\n?", "\n", text).replace("\ufeff", "")).strip("\n").rstrip()


def body_of(header: EventHeader, text: str) -> str:
    below = text.partition("\n")[2]
    return f"{header.rest}\n{below}".strip("\n")


def decoding_problems(decoded: Decoded, name: str) -> list[Problem]:
    damaged = ("bad_bytes", "bytes that are not UTF-8 text were replaced", "write this file as UTF-8")
    wide = ("utf16", "UTF-16 text starts here; it is read, but grep misses it")
    return [Problem(*damaged, name, line) for line in decoded.damaged[:100]] + [
        Problem(*wide, "append as UTF-8 (see PROTOCOL.md)", name, line) for line in decoded.wide[:100]
    ]


def _can_resume(log: Log, decoded: Decoded, data: bytes) -> bool:
    """Only where reading from the last header is sure to give what reading the whole file would."""
    if not log.resume or decoded.wide or decoded.text.startswith("<<<<<<<") or "\n<<<<<<<" in decoded.text:
        return False
    following = [number for number, _, _ in islice(Lines(data, log.resume.offset, log.resume.line), 1, 2)]
    shares_its_line = following == [log.resume.line]
    # A last line can stop being a header as it grows, and would then belong to the event before.
    is_whole = bool(following) or log.events[-1].text.startswith("### ")
    return not shares_its_line and is_whole and log.resume.date is not None


class _Chunk(NamedTuple):
    """An event before it has a date and an id."""

    line: int
    offset: int
    header: EventHeader
    text: str = ""


class _Reader:
    """Cuts lines into events, and reports what was meant as a header but is none."""

    def __init__(self, name: str, problems: list[Problem]) -> None:
        self.name, self.problems, self.is_past_limit = name, problems, False

    def report(self, problem: Problem | None, line: int) -> None:
        if problem:
            self.problems.append(problem._replace(file=self.name, line=line))

    def matters(self, text: str) -> object:
        """Whether a text needs a look line by line. In an event past the limit, only what may end it does."""
        if self.is_past_limit:
            return "```" in text or "~~~" in text or _MAY_BE_HEADER.search(f"\n{text}")
        return len(text) > EVENT_CHARS or _NOTABLE.search(text)

    def split(self, lines: Iterable[Line]) -> Iterator[_Chunk]:
        chunk, fence, stamp, has_stray_text = None, "", Stamp(), False
        written, size = bytearray(), 0  # a list of many short lines would take far more memory
        fenced: list[tuple[int, str]] = []  # this event's suspect lines in code fences
        for number, offset, text in lines:
            first = text[:1]
            if (first in ("#", "[") or first.isdigit()) and (header := read_header(text, bool(fence))):
                yield from self._end(chunk, written.decode(), fenced if fence else [])
                chunk, stamp, fence, fenced = _Chunk(number, offset, header), header.stamp, "", []
                written, size, self.is_past_limit = bytearray(text.encode()), len(text), False
                continue
            if chunk and not self.is_past_limit:
                written += b"\n" + text.encode()
                if (size := size + 1 + len(text)) > EVENT_CHARS and (inked := len(text.rstrip())):
                    self.is_past_limit = size - len(text) + inked > EVENT_CHARS
            elif not chunk and text.strip() and first != "#" and not has_stray_text:
                has_stray_text = True
                self.report(_STRAY_TEXT, number + text.count("\n", 0, len(text) - len(text.lstrip())))
            if first in (" ", "\t", "`", "~"):
                fence = fence_after(text, fence)
            if len(text) > 3 and not self.is_past_limit and SUSPECT.search(text):
                if not fence:
                    self.report(fault_in_line(text, stamp), number)
                elif len(fenced) < WARNINGS:
                    fenced.append((number, text))
        yield from self._end(chunk, written.decode(), fenced if fence else [])

    def _end(self, chunk: _Chunk | None, text: str, swallowed: list[tuple[int, str]]) -> Iterator[_Chunk]:
        for number, line in swallowed:
            self.report(fault_in_unclosed_fence(line, chunk.header.stamp if chunk else Stamp()), number)
        if not chunk:
            return
        if doubt := chunk.header.stamp.doubt:
            message = f"{doubt}, so this event is kept without a date"
            self.report(Problem("bad_date", message, "write dates as YYYY-MM-DD"), chunk.line)
        if (blank_lines := text.find("\n", len(text.rstrip()))) >= 0:
            text = text[:blank_lines]
        if len(text) > EVENT_CHARS:
            message = f"this event is over {EVENT_CHARS // MB} MB, so only its start is read"
            self.report(Problem("too_large", message, "move its text to a file of its own"), chunk.line)
            text = text[: 64 * KB]
        yield _Chunk(chunk.line, chunk.offset, chunk.header, text)


def _dated(chunks: list[_Chunk], name: str, start: Position) -> Iterator[tuple[_Chunk, str | None, Position]]:
    """Give each time-only header its date."""
    own_dates = (chunk.header.stamp.date for chunk in chunks if chunk.header.stamp.date)
    settled = start.date or date_in(name)
    date, time = settled or next(own_dates, None), start.time
    for chunk in chunks:
        stamp = chunk.header.stamp
        position = Position(chunk.offset, chunk.line, date if settled else None, time)
        settled = settled or stamp.date
        if stamp.date:
            date, time = stamp.date, stamp.time
        elif not stamp.doubt:
            if date and time and stamp.time and _minutes(time) - _minutes(stamp.time) > 12 * 60:
                date = days_after(date, 1)
            time = stamp.time
        yield chunk, None if stamp.doubt else date, position


def _minutes(time: str) -> int:
    return int(time[:2]) * 60 + int(time[3:5])


def _identify(content: str, twins: dict[str, int], is_taken: Callable[[str], bool]) -> str:
    # The letter keeps Dataview from reading an id as a number or a duration.
    first = "e" + short_hash(content)
    number = twins.get(first, 0)
    while is_taken(event_id := "e" + short_hash(f"{first} {number}") if number else first):
        number += 1
    twins[first] = number + 1
    return event_id
