"""What becomes of one file's bytes: a secret is masked, or records are taken out. All else stays as it is.

A path is as seen from the vault. Nothing here touches a file.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import field
from functools import cached_property, partial
from itertools import pairwise

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.conflicts import MARKER
from aimemory_vault.base.decoding import decode, edited
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.sources import MEMORY
from aimemory_vault.base.vault import INDEX, PROJECT_OVERVIEW
from aimemory_vault.erase.phrases import Phrase, as_searchable
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.log.bodies import RECORD_ID, with_new_ids
from aimemory_vault.log.format import LogEvent, Position, read_log
from aimemory_vault.log.headers import read_header
from aimemory_vault.memory.format import read_entries
from aimemory_vault.notes.index_file import is_ours
from aimemory_vault.worktrees.records import Record, file_key, is_shared, read_records, version_of

PRIVATE = ".private/"  # begins the path of a file that is no part of the vault, such as a captured session
_PLACEHOLDER = f" | {TOOLKIT} | NOTE\nAn event was erased here."
TOPICS = regex(r"(?m)(^## Topics\s+)([^#\s][^\r\n]*)")  # of a digest

_LINE = regex(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_SAID = regex(r"(?m)(?:(?<=^> )|(?<=^Command: )).*")
_BOM = regex(rb"\xef\xbb\xbf|\xff\xfe|\xfe\xff|")


Successors = dict[str, str | None]  # by the old id; None for a record that is gone


@dataclass(kw_only=True)
class Eraser:
    """It notes the ids that it ends or changes, which are all that an erasure leaves in the vault."""

    changed_ids: Successors = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return False

    def name(self, path: str) -> str:
        raise NotImplementedError

    def edit(self, path: str, data: bytes) -> bytes | None:
        """None if the file goes."""
        raise NotImplementedError

    def may_hold(self, path: str, data: bytes) -> bool:
        """A quick test, which spares most edits."""
        raise NotImplementedError

    def has_secret(self, data: bytes) -> bool:
        return False

    def ids_to_end(self, record: Record) -> set[str]:
        """Empty if the record stays."""
        return set()

    def changes(self, path: str, data: bytes) -> bool:
        return self.applied(path, data) != data or self.name(path) != path

    def applied(self, path: str, old: bytes) -> bytes | None:
        """Refuses an edit that would damage the file's other records."""
        new = self.edit(path, old) if self.may_hold(path, old) else old
        if not is_shared(path) or (self.name(path), new) == (path, old):
            return new
        staying = [record for record in read_records(path, old) if not self._ends(record)]
        if not staying or new is None:
            return new
        if staying[0].kind == "event":  # only its whole log tells the id of a twin
            sides = staying, read_records(self.name(path), new)
            staying, after = ([r for r in side if not r.text.endswith(_PLACEHOLDER)] for side in sides)
            if list(map(_when_and_what, staying)) != list(map(_when_and_what, after)):
                raise self._damage(path)
        else:
            after = list(map(self._successor_of, staying))
        for record, successor in zip(staying, after, strict=True):
            self._note(record, successor)
        return new

    def kept_as(self, record: Record) -> Record | None:
        """What becomes of a record in the store."""
        if record.kind == "erased":
            return record
        if self._ends(record):
            return None
        may_hold = self.may_hold(record.path, f"{record.path}\n{record.text}".encode(errors="replace"))
        new = self._successor_of(record) if may_hold else record
        if record.kind == "event" and (known := self.changed_ids.get(record.key)):  # from its whole log
            new = new._replace(key=known, id=known)
        self._note(record, new)
        task = self.changed_ids.get(record.task or "", record.task)
        return new._replace(task=task, branch=self.name(new.branch), slot=self.name(new.slot))

    def _ends(self, record: Record) -> bool:
        ended = self.ids_to_end(record)
        self.changed_ids |= dict.fromkeys(ended)
        return bool(ended)

    def _note(self, record: Record, successor: Record) -> None:
        if record.key != successor.key:
            self.changed_ids[record.key] = successor.key
        if record.kind == "memory" and record.id != successor.id:
            self.changed_ids[record.id] = successor.id

    def _successor_of(self, record: Record) -> Record:
        """A record that stays, as it is afterwards."""
        path, old = self.name(record.path), record.text.encode(errors="replace")
        new = self.edit(record.path, old) or b""
        if (path, new) == (record.path, old):
            return record
        if record.kind == "event":
            events = read_log(new, path, Position(date=record.date)).events
            found = [record._replace(key=event.id, id=event.id, text=event.text) for event in events]
        else:
            found = read_records(path, new)
        if [other.kind for other in found] != [record.kind]:
            raise self._damage(record.path)
        return record._replace(key=found[0].key, id=found[0].id, path=path, text=found[0].text)

    def _damage(self, path: str) -> Failure:
        hint = "give more of the secret if it looks like a date or label, or run `aimemory doctor --fix`"
        return Failure("would_damage", f"this would damage the other records in {self.name(path)}", hint)


@dataclass
class Masking(Eraser):
    secret: Phrase
    successors: dict[str, str] = field(default_factory=dict)  # of the events in which it is masked

    def name(self, path: str) -> str:
        return self.secret.masked_in(path)

    def may_hold(self, path: str, data: bytes) -> bool:
        return bool(self.successors) or self.has_secret(data)

    def has_secret(self, data: bytes) -> bool:
        return self.secret.may_be_in(as_searchable(data)) and edited(data, self.secret.masked_in) != data

    def edit(self, path: str, data: bytes) -> bytes | None:
        """A task's events name its new id, for those who read a log without the cache. So do digests."""
        if path == INDEX:
            data = without_index_lines(data, lambda line: self.secret.masked_in(line) != line)
        if self.has_secret(data):
            data = edited(data, self.secret.masked_in)
        if self.successors and (path.endswith(".log") or _cites_events(path)):
            naming = re.compile(".+" if _cites_events(path) else "(?m)^Task-id: .*")
            return edited(data, partial(naming.sub, lambda line: with_new_ids(line[0], self.successors)))
        return data


@dataclass
class Removal(Eraser):
    ids: set[str] = field(default_factory=set)  # of events and memory entries, or the keys of any records
    documents: set[str] = field(default_factory=set)  # their paths; all versions go
    subjects: set[str] = field(default_factory=set)  # all memory entries with such a title go
    headers: set[str] = field(default_factory=set)  # of the events, and an empty one if some are unknown
    titles: dict[str, str] = field(default_factory=dict)  # of the memory entries, by id
    links: set[str] = field(default_factory=set)  # how a link to one of the records begins
    topics: set[str] = field(default_factory=set)  # in digests, those that no other event bears out
    quotes: list[Phrase] = field(default_factory=list)  # their words
    spares_sessions: bool = False  # which may have said the same words

    @property
    def is_empty(self) -> bool:
        return not (self.ids or self.documents or self.subjects)

    def name(self, path: str) -> str:
        return self._without_quotes(path) if path.startswith("rescued/") else path

    def ids_to_end(self, record: Record) -> set[str]:
        entries = read_entries(MEMORY, record.text)[0] if record.kind == "memory" and self.subjects else []
        if record.id in self.ids or any(entry.subject in self.subjects for entry in entries):
            return {record.key, record.id}
        return {record.key} if record.key in self.ids or record.path in self.documents else set()

    def may_hold(self, path: str, data: bytes) -> bool:
        if not is_log(path):
            return not self.is_empty
        lines = decode(data).text.split("\n")
        return any(line in self.headers or line.startswith(self._cut_headers) for line in lines)

    def edit(self, path: str, data: bytes) -> bytes | None:
        if path.startswith(PRIVATE):
            if self.spares_sessions or (unquoted := edited(data, self._without_quotes)) == data:
                return data
            if path.endswith(".log"):  # a session's other lines say who did what
                return edited(data, partial(_SAID.sub, lambda line: self._without_quotes(line[0])))
            return unquoted
        if is_log(path):
            return self._without_titles(path, self._without_events(path, data))
        if path in self.documents or file_key(path, version_of(data)) in self.ids:
            return None
        if path == INDEX:
            return without_index_lines(data, self._cites)
        if _cites_events(path):
            data = _without_lines(data, lambda line: line.startswith("- ") and self._cites(line))
            data = edited(data, partial(TOPICS.sub, self._without_topics)) if self.topics else data
        if "memory" in path.lower() and not path.startswith("handoff"):
            rest = edited(data, lambda text: self._without_entries(path, text))
            if rest != data and not decode(rest).text.strip():
                return None
            data = rest
        return edited(data, self._without_quotes) if path.startswith("rescued/") else data

    @cached_property
    def _cut_headers(self) -> tuple[str, ...]:
        """The cache may show a secret or an id otherwise than the log does."""
        parts = (re.split(rf"\[masked |{RECORD_ID}|^$", header) for header in self.headers)
        return tuple({start for start, *rest in parts if rest})

    def _cites(self, line: str) -> bool:
        return "[[" in line and any(link in line for link in self.links)

    def _without_topics(self, found: re.Match[str]) -> str:
        return found[1] + (", ".join(t for t in found[2].split(", ") if t not in self.topics) or "None.")

    def _without_quotes(self, text: str) -> str:
        searchable = as_searchable(text.encode(errors="replace"))
        for quote in self.quotes:
            text = quote.masked_in(text) if quote.may_be_in(searchable) else text
        return text

    def _without_events(self, path: str, data: bytes) -> bytes:
        spans = _spans(path, data)
        pieces = [data[: spans[0][0].offset]] if spans else [data]
        for (event, piece), following in zip(spans, [*spans[1:], None], strict=False):
            if event.id not in self.ids:
                pieces.append(piece)
                continue
            if event.offset == 0 and following:
                pieces += _BOM.findall(piece[:3])[:1]
            if event.header.stamp.date and following and not following[0].header.stamp.date:
                # The next header has only a time, and takes its date from this one.
                stub = f"### {event.stamp.replace('T', ' ')}{_PLACEHOLDER}\n\n"
                pieces.append(stub.encode("utf-16-le" if b"\n\x00" in piece else "utf-8"))
            lines = piece.splitlines(keepends=True)
            pieces += [line for line in lines if MARKER.match(line.decode("latin-1").rstrip())]
        return b"".join(pieces)

    def _without_titles(self, path: str, data: bytes) -> bytes:
        """The event of a later memory entry says which title that one replaced."""
        lines = {f"Supersedes: {title}" for title in self.titles.values()}
        for event, piece in reversed(_spans(path, data)) if lines else ():
            if event.header.types[0].startswith("MEMORY_"):
                rest = data[event.offset + len(piece) :]
                data = data[: event.offset] + _without_lines(piece, lines.__contains__) + rest
        return data

    def _without_entries(self, path: str, text: str) -> str:
        bom, lines = text[: text.startswith("\ufeff")], _LINE.findall(text.removeprefix("\ufeff"))
        bare = [line.rstrip("\r\n") for line in lines]
        for entry in reversed(read_entries(MEMORY, "\n".join(bare))[0]):
            start = entry.line - 1
            own = read_records(path, "\n".join(bare[start : entry.end]).encode(errors="replace"))
            if entry.id in self.ids or entry.subject in self.subjects or any(r.key in self.ids for r in own):
                has_gap = start > 0 and not bare[start - 1].strip()
                markers = [line for line in lines[start : entry.end] if MARKER.match(line.rstrip())]
                lines[start - has_gap : entry.end] = markers
        text = "".join(lines)
        for entry_id in self.titles:  # as other entries name it
            titled = rf"(Supersedes: |Contradicts: |Status: superseded \S+ by ).* (?=\({entry_id}\))"
            text = re.sub(titled, r"\1", text)
        return bom + text


def without_erased(files: Mapping[str, bytes], ids: set[str]) -> dict[str, bytes]:
    """For files on their way in or out, in which an old copy may have left erased records."""
    removal = Removal(ids)
    rest = {path: removal.edit(path, data) if ids else data for path, data in files.items()}
    if (index := rest.get(INDEX)) and (links := {f"[[{path}" for path in rest if rest[path] is None}):
        rest[INDEX] = Removal(links=links).edit(INDEX, index)
    return {path: data for path, data in rest.items() if data is not None}


def is_log(path: str) -> bool:
    return path.lower().endswith(".log") and not path.startswith(PRIVATE)


def _cites_events(path: str) -> bool:
    return path.startswith(("cold/", "rescued/")) or path == PROJECT_OVERVIEW


def without_index_lines(data: bytes, is_unwanted: Callable[[str], bool]) -> bytes:
    """Of the toolkit's own, which the next sync writes anew. An edited one would pass for a person's."""
    return _without_lines(data, lambda line: is_ours(line) and is_unwanted(line))


def _without_lines(data: bytes, is_unwanted: Callable[[str], bool]) -> bytes:
    def change(text: str) -> str:
        return "".join(line for line in _LINE.findall(text) if not is_unwanted(line.rstrip("\r\n")))

    return edited(data, change)


def _spans(path: str, data: bytes) -> list[tuple[LogEvent, bytes]]:
    """Each event with its bytes, on both sides of a conflict."""
    log = read_log(data, path)
    events = {event.offset: event for event in (*log.theirs, *log.events)}
    return [(events[start], data[start:end]) for start, end in pairwise([*sorted(events), len(data)])]


def _when_and_what(event: Record) -> object:
    header = read_header(event.text.partition("\n")[0])
    return event.date, header and (header.stamp, header.types)
