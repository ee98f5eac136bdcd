"""Git's merge driver for logs, memory files and INDEX.md, and setting it up.

It merges by whole events and entries, since merging by lines loses text where two records end alike.
"""

import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple, TypeVar

from aimemory_vault.base.conflicts import first_marker, text_versions
from aimemory_vault.base.dates import on_one_clock
from aimemory_vault.base.decoding import newline_of, text_to_edit
from aimemory_vault.base.git import git_folder, run_git
from aimemory_vault.base.merge_driver import is_registered, register
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.saving import create_file, replace_if_unchanged
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES
from aimemory_vault.base.vault import INDEX, Vault
from aimemory_vault.documents.fields import SEND_TYPES
from aimemory_vault.handoffs.references import handoff_references
from aimemory_vault.log.format import LogEvent, Spans, ids_in, join_spans, split_log
from aimemory_vault.memory.format import read_entries
from aimemory_vault.notes.index_file import BrokenMarkers, outside_blocks, with_edited_links

_MERGED = (WORK_LOG, "archive/*.log", "sessions/*.log", INDEX, *MEMORY_FILES)
_ATTRIBUTES = [f"/{pattern} merge=aimemory" for pattern in _MERGED]

_BLOCK = regex(r"(?s)<!-- aimemory:begin ([\w-]+) -->.*?<!-- aimemory:end \1 -->")
_LAST_UPDATE = regex(r"(?m)^Last update:[^\r\n]*")
_BOTH_ADDED = regex(r"(?ms)^<{7} ours\r?\n((?:(?!^\|{7} ).)*)^\|{7} base\r?\n={7}\r?\n(.*?)^>{7} theirs\r?\n")
_SETTING = regex(r"(?m)^- ([A-Z_]+):")
_SETTLING = {*SEND_TYPES, "HANDOFF_CLOSED", "WORK_END"}

T = TypeVar("T")
_ByName = dict[str, list[LogEvent]]


class _Piece(NamedTuple):
    """An entry, or one line that belongs to none."""

    text: str
    entry_id: str | None = None


def merge_file(base: Path, ours: Path, theirs: Path, name: str) -> bool:
    """Put the merge in `ours`; or leave it as it is and return False."""
    three = base.read_bytes(), ours.read_bytes(), theirs.read_bytes()
    if Path(name).name == INDEX:
        merged = _merge_index(*map(_text, three))
    elif name.endswith(".md"):
        merged = _merge_memory_file(*three)
    else:
        merged = merge_logs(*three, Path(name).name)
    if merged is not None:
        ours.write_bytes(merged)
    return merged is not None


def merge_logs(base: bytes, ours: bytes, theirs: bytes, name: str) -> bytes | None:
    """None where no order of the events would read as both sides meant them."""
    old, *sides = (split_log(data, name) for data in (base, ours, theirs))
    if any(side.is_conflicted for side in sides):
        return None
    new = {e.id: e.moment for side in sides for e in side.events if e.id not in old.data}
    on_clock = dict(zip(new, on_one_clock(*new.values()), strict=True))
    # Each side's new events stay together, so that its tasks start and end as they did.
    sides.sort(key=lambda side: min(((on_clock[n], n) for n in side.ids if n in new), default=("~", "")))
    if _may_reopen(sides[0].events, sides[1].events):
        sides.reverse()
    rotated_away = {event_id for side in sides for event_id in old.data.keys() - side.data.keys()}
    # Keeping what one side has archived is harmless, and needed where later events lean on it.
    for dropped in (rotated_away, set()):
        for first, second in (sides, sides[::-1]):
            ids = [event_id for event_id in _interleaved(first, second) if event_id not in dropped]
            spans = second.data | first.data
            ends = {side.ids[-1] for side in sides if side.events} - set(ids[-1:])
            pieces = (_with_gap(spans[event_id]) if event_id in ends else spans[event_id] for event_id in ids)
            merged = join_spans([_preamble(old, first, second), *pieces])
            if ids_in(merged, name) == ids:  # a moved event can change its date or twin number
                return merged
    return None


def merge_conflicted_index(data: bytes) -> bytes | None:
    """INDEX.md without git's markers, keeping every line that either side wrote."""
    ours, theirs = text_versions(_text(data))
    try:
        mine, other = (outside_blocks(text).splitlines(keepends=True) for text in (ours, theirs))
    except BrokenMarkers:
        return None
    # The ancestor is unknown. With the shared lines in its place, every difference is an addition.
    shared = SequenceMatcher(None, mine, other, autojunk=False).get_matching_blocks()
    base = "".join(line for at, _, size in shared for line in mine[at : at + size])
    return _merge_index(base, ours, theirs)


def merge_conflicted_memory(data: bytes, retired: Collection[str]) -> bytes | None:
    """A memory file without git's markers, keeping all that either side wrote but for retired entries."""
    ours, theirs = map(_bytes, text_versions(_text(data)))
    return _merge_memory_file(b"", ours, theirs, retired)


def driver_is_missing(vault: Vault) -> bool:
    attributes = git_folder(vault.root) and run_git(vault.root, "check-attr", "merge", "--", WORK_LOG, MEMORY)
    if not attributes:  # also where git is not installed, or refuses this repository
        return False
    is_named = all(line.endswith(": aimemory") for line in attributes.splitlines())
    return not (is_named and is_registered(vault.root))


def set_up_merging(vault: Vault) -> bool:
    """Seed .gitattributes, and in a repository register the driver. Tells whether that was done now."""
    with vault.lock("merging"):
        was_missing = driver_is_missing(vault)
        _add_attributes(vault)
        return was_missing and (is_registered(vault.root) or register(vault.root))


# Logs


def _with_gap(span: bytes) -> bytes:
    """An event that was the last of its log, with the blank line that the next one needs."""
    return span if span.endswith((b"\n\n", b"\n\r\n", b"\x00")) else span + b"\n"


def _interleaved(first: Spans, second: Spans) -> list[str]:
    """The first's ids, with each that only the second has put before the next id that both share."""
    before, last = _runs_before(second.ids, first.data)
    return [event_id for shared in first.ids for event_id in (*before.get(shared, ()), shared)] + last


def _runs_before(items: Iterable[T], anchors: Container[T]) -> tuple[dict[T, list[T]], list[T]]:
    """The other items that stand just before each anchor, and those after the last."""
    before: dict[T, list[T]] = {}
    run: list[T] = []
    for item in items:
        if item in anchors:
            before[item], run = run, []
        else:
            run.append(item)
    return before, run


def _preamble(old: Spans, first: Spans, second: Spans) -> bytes:
    known, mine, other = (side.preamble.strip() for side in (old, first, second))
    if other in (known, mine):
        return first.preamble
    return second.preamble if mine == known else join_spans([first.preamble, second.preamble])


def _may_reopen(events: Sequence[LogEvent], others: Sequence[LogEvent]) -> bool:
    """If so, its events must come last: in one log, their order decides whether the handoff waits."""
    sends, responses = _by_handoff(events)[0], _by_handoff(others)[1]
    for name in sends.keys() & responses.keys():
        last = responses[name][-1].header
        settled = sum((s.header.agent, s.header.types) == (last.agent, last.types) for s in responses[name])
        sent, responded = on_one_clock(sends[name][-1].moment, responses[name][-1].moment)
        if sent == responded and settled < len(sends[name]):
            return True
    return False


def _by_handoff(events: Sequence[LogEvent]) -> tuple[_ByName, _ByName]:
    """The sends of each handoff, and the events that may close or answer it."""
    sends: _ByName = defaultdict(list)
    responses: _ByName = defaultdict(list)
    for event in events:
        if _SETTLING.intersection(event.header.types):
            for number, reference in enumerate(handoff_references(event.text)):
                is_send = number == 0 and SEND_TYPES.intersection(event.header.types)
                (sends if is_send else responses)[reference.name].append(event)
    return sends, responses


# Memory files


def _merge_memory_file(base: bytes, ours: bytes, theirs: bytes, retired: Iterable[str] = ()) -> bytes | None:
    try:
        versions = [text_to_edit(data) for data in (base, ours, theirs)]
    except UnicodeError:
        return None
    three = [text.replace("\r\n", "\n") for _, text in versions]
    has_earlier_conflict = any(map(first_marker, three))
    merged, (bom, our_text) = None if has_earlier_conflict else _merge_memory(three, retired), versions[1]
    return None if merged is None else _bytes(bom + merged.replace("\n", newline_of(our_text)))


def _merge_memory(three: list[str], retired: Iterable[str]) -> str | None:
    """What either side added is kept, and what either took out stays out. None if the other text conflicts.

    Where the base is unknown, `retired` gives the ids that a side which lacks them has taken out.
    """
    old, *sides = map(_pieces, three)
    shared_ids = _ids(sides[0]) & _ids(sides[1])
    removed_ids = (_ids(old) | set(retired)) - shared_ids
    known = set(old)
    untouched = known & set(sides[0]) & set(sides[1])
    merged = _merge_lines([_text_with_only(untouched, pieces) for pieces in (old, *sides)], _union)
    if merged is None:
        return None
    result = _pieces(merged)
    expected_ids = {piece.entry_id for piece in untouched if piece.entry_id}
    for side in sides:
        added = {piece for piece in side if piece.entry_id and piece.entry_id not in removed_ids}
        added -= known | set(result)
        expected_ids |= _ids(added)
        result = _with_entries(result, added, side)
    text = "".join(piece.text for piece in result)
    return text if _ids(_pieces(text)) == expected_ids else None


def _pieces(text: str) -> list[_Piece]:
    lines = text.rstrip("\n").split("\n") if text.strip() else []
    pieces, position = [], 0
    for entry in read_entries("", text)[0]:
        pieces += [_Piece(f"{line}\n") for line in lines[position : entry.line - 1]]
        pieces.append(_Piece("\n".join(lines[entry.line - 1 : entry.end]) + "\n", entry.id))
        position = entry.end
    return pieces + [_Piece(f"{line}\n") for line in lines[position:]]


def _ids(pieces: Collection[_Piece]) -> set[str]:
    return {piece.entry_id for piece in pieces if piece.entry_id}


def _text_with_only(entries: set[_Piece], pieces: list[_Piece]) -> str:
    """The other entries are cut out, each with the blank line above it."""
    kept: list[str] = []
    for piece in pieces:
        if not piece.entry_id or piece in entries:
            kept.append(piece.text)
        elif kept and not kept[-1].strip():
            kept.pop()
    return "".join(kept).lstrip("\n")


def _with_entries(merged: list[_Piece], added: set[_Piece], side: list[_Piece]) -> list[_Piece]:
    """Each added entry goes before the heading or entry that follows it on its side, or else at the end."""
    anchors = {piece for piece in merged if piece.entry_id or piece.text.startswith("#")}
    before, waiting = _runs_before((p for p in dict.fromkeys(side) if p in added or p in anchors), anchors)
    gap = _Piece("\n")
    result: list[_Piece] = []
    for piece in merged:
        for entry in before.pop(piece, ()):
            result += [entry, gap]
        result.append(piece)
    for entry in waiting:
        result += [gap, entry] if result else [entry]
    return result


def _union(hunk: re.Match[str]) -> str:
    """Lines that both sides added in one place are all kept."""
    mine, other = hunk[1].splitlines(keepends=True), hunk[2].splitlines(keepends=True)
    lines: list[str] = []
    for tag, start, end, other_start, other_end in SequenceMatcher(None, mine, other).get_opcodes():
        lines += mine[start:end] + (other[other_start:other_end] if tag != "equal" else [])
    return "".join(lines)


# INDEX.md


def _merge_index(base: str, ours: str, theirs: str) -> bytes | None:
    """Merge what people wrote. The blocks stay as ours are, until the next sync rebuilds them."""
    texts, last_update = (base, ours, theirs), max(_LAST_UPDATE.findall(f"{ours}\n{theirs}"), default="")
    try:
        written = [_LAST_UPDATE.sub(lambda _: last_update, outside_blocks(text)) for text in texts]
    except BrokenMarkers:
        return None
    merged = _merge_lines(written, _keep_both)
    if not merged or re.search(r"(?m)^<{7} ", merged):
        return None
    moved_out = {line for line in merged.splitlines() if "<!--" not in line and line.strip("|-")}
    old, mine, other = (
        {match[1]: match[0].splitlines(keepends=True) for match in _BLOCK.finditer(text)} for text in texts
    )

    def refilled(empty: re.Match[str]) -> str:
        name = empty[1]
        lines = mine.get(name) or empty[0].splitlines(keepends=True)
        lines = with_edited_links(lines, other.get(name, ()), old.get(name, ()))
        return "".join(line for line in lines if line.rstrip() not in moved_out)

    return _bytes(_BLOCK.sub(refilled, merged))


def _keep_both(hunk: re.Match[str]) -> str:
    """Lines that both sides added in one place are no conflict, unless they set one setting differently."""
    ours = hunk[1].splitlines(keepends=True)
    theirs = "".join(line for line in hunk[2].splitlines(keepends=True) if line not in ours)
    return hunk[0] if set(_SETTING.findall(hunk[1])) & set(_SETTING.findall(theirs)) else hunk[1] + theirs


def _merge_lines(three: list[str], both_added: Callable[[re.Match[str]], str]) -> str | None:
    """None if a conflict remains."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in zip(("base", "ours", "theirs"), three, strict=True):
            Path(folder, name).write_bytes(_bytes(text))
        command = ["git", "merge-file", "-p", "--diff3", "ours", "base", "theirs"]
        done = subprocess.run(command, cwd=folder, capture_output=True)
    if not 0 <= done.returncode < 128:  # else it is the number of conflicts
        raise Failure("not_merged", "git could not merge the two versions", "merge them by hand")
    merged = _BOTH_ADDED.sub(both_added, _text(done.stdout))
    return None if re.search(r"(?m)^<{7} ours", merged) else merged


def _text(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


# Setting up


def _add_attributes(vault: Vault) -> None:
    path = vault.path(".gitattributes")
    if create_file(path, "\n".join([*_ATTRIBUTES, ""]).encode()):
        return
    old = path.read_bytes()
    new = old.replace(b"merge=aimemory-entries", b"merge=aimemory")  # as 0.2.0 named it for memory files
    if missing := [line for line in _ATTRIBUTES if line.encode() not in new]:
        gap = b"" if new.endswith(b"\n") else b"\n"
        new += gap + "\n".join([*missing, ""]).encode()
    if new != old and not replace_if_unchanged(path, old, new):
        raise Failure("busy", ".gitattributes is being saved", "run the command again")
