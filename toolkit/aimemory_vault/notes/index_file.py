"""The toolkit's blocks in INDEX.md, which someone may be saving. Everything outside them stays as it is.

Each line of a block ends in a mark, a hash by which somebody's own lines stand out. The mark leaves link
targets out, since Obsidian rewrites them. So a line with an edited target looks like one of the toolkit's
that is out of date. It is somebody's own if it differs only in targets from a line that is still current,
and that line either stands beside it (a copy) or stood here before (an edit in place).
"""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from posixpath import basename

from aimemory_vault.base.cloud import DOWNLOAD_HINT, is_evicted
from aimemory_vault.base.conflicts import MARKER
from aimemory_vault.base.decoding import newline_of, text_to_edit
from aimemory_vault.base.formatting import unformatted
from aimemory_vault.base.names import linked_path, note_name_form, short_hash
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Problem, warn
from aimemory_vault.base.saving import create_file, replace_file, replace_if_unchanged
from aimemory_vault.base.sources import excess_of
from aimemory_vault.base.state import INDEX_LINES, LOCAL
from aimemory_vault.base.vault import INDEX, Vault, read_bounded, template

Lines = Sequence[str]
Entries = Mapping[str, Lines]
Retargeted = Callable[[Lines, Lines], Lines]
Key = tuple[str, ...]  # a line without its targets, then each of them

# Each block: the protocol's heading for it, and how a looser heading is recognised.
BLOCKS = {
    "overview": ("Hot — read every session", "hot"),
    "warm": ("Warm — read only when needed", "warm"),
    "cold": ("Cold — fetch only on explicit need", "cold"),
    "topics": ("Topic index — grep me", "topics?"),
    "handoffs": ("Active handoffs (open AICP threads)", r"(?:active\s|open\s)?handoffs"),
    "documents": ("Other notable files", r"(?:other\s)?(?:notable\s)?(?:files|documents)"),
}

_QUIET_SECONDS = 0.1
_ABANDONED_SECONDS = 2  # a file that has been empty for so long is not half-way through a save
_PAUSE_SECONDS = 0.02
_MOST_LINES = 500
_MOST_WRAPS = 8

_EDGE = regex(r"\s*<!--\s*aimemory:(begin|end) +([\w-]+)\s*-->\s*$")
_EDGE_BEFORE_CR = regex(r"<!-- aimemory:begin \w+ -->\r(?![\r\n])")
_MARK = regex(r" ?<!--([0-9a-f]{3})-->")
_AFTER_A_MARK = regex(r"(?<=<!--[0-9a-f]{3}-->) (?=[^\s|])")
_TABLE_RULE = regex(r"\|(?:\s*:?-+:?\s*\|)+\s*$")
_PLACEHOLDER = regex(
    r"(?i)(?:[-*] )?[(_*]{0,2}none(?: yet)?\.?[)_*]{0,2}\.?\s*$"
    r"|\|(?:\s*(?:archive|cold)/\s*\|)?\s*[(_]*none yet[)_]*\s*\|"
)
_TARGET = regex(r"\[\[([^\[\]|]*)")
_TO_A_HEADING = regex(r"\[\[[^\[\]|#]*#(?!\^)")
_TARGET_OR_SPACE = regex(r"\[\[[^\[\]|]*|\s")


class BrokenMarkers(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class _Slot(str):
    """The place of a block among the file's other lines."""

    def __init__(self, name: str) -> None:
        self.marked_lines: list[str] = []  # those in it whose mark fits, without the mark


def update_index(vault: Vault, entries: Entries, may_write: bool, patience: float, renamed: list[str]) -> str:
    """Returns current, updated, held (out of date and left so), or broken (with a warning).

    A block that `entries` does not name stays as it is. `renamed` are the paths to which someone has
    moved generated notes.
    """
    if not entries:
        return "current"
    deadline, known = time.monotonic() + patience, _known_lines(vault)

    def rewritten(data: bytes) -> bytes:
        bom, text = text_to_edit(data)
        if text.count("\r") > 2 * text.count("\n") + 1 or _EDGE_BEFORE_CR.search(text):
            text = re.sub(r"\r\n?", "\n", text)  # its lines end in CR alone
        text = with_blocks(text, entries, partial(_retargeted, vault.root, known, renamed))
        return (bom + text).encode("utf-8", "surrogateescape")

    while not (outcome := _attempt(vault.root / INDEX, rewritten, may_write)):
        if time.monotonic() >= deadline:
            return "held"
        time.sleep(_PAUSE_SECONDS)
    if may_write and outcome != "broken":
        _remember_lines(vault, known, entries)
    return outcome


def with_blocks(text: str, entries: Entries, theirs_among: Retargeted = lambda old, fresh: []) -> str:
    newline, lines = newline_of(text), _take_out_blocks(text, entries)
    for slot in [line for line in lines if isinstance(line, _Slot)]:
        theirs = theirs_among(slot.marked_lines, entries[slot])
        below = next(at for at, line in enumerate(lines, 1) if line is slot)
        lines[below:below] = [line for line in dict.fromkeys(theirs) if line not in lines]
    contents: dict[str, list[str]] = {}
    # Those with a heading first, or the others would come between the last heading and its block.
    for name in sorted(filter(entries.__contains__, BLOCKS), key=lambda name: not _section(lines, name)):
        heading, section = BLOCKS[name][0], _section(lines, name)
        has_text = section and any(line.strip() and not isinstance(line, _Slot) for line in lines[section])
        contents[name] = list(entries[name]) or ([] if has_text else ["(none yet)"])
        if not section:
            contents[name].insert(0, f"## {heading}")
        if section and entries[name]:
            lines[section] = [line for line in lines[section] if not _PLACEHOLDER.match(line)]
        if not any(isinstance(line, _Slot) and line == name for line in lines):
            at = section.stop if (section := _section(lines, name)) else len(lines)
            if at and not isinstance(lines[at - 1], _Slot) and not lines[at - 1].endswith("\n"):
                lines[at - 1] += newline
            lines.insert(at, _Slot(name))
    return "".join(_filled(line, contents, newline) for line in lines)


def outside_blocks(text: str) -> str:
    """What people and agents wrote, with each block reduced to its two markers."""
    newline = newline_of(text)
    return "".join(_filled(line, {}, newline) for line in _take_out_blocks(text, BLOCKS))


def with_edited_links(block: list[str], theirs: Iterable[str], base: Collection[str]) -> list[str]:
    """Our block's lines, and those of theirs that may be one with an edited target. The next sync tells."""
    lines = list(block)
    originals = {_key(_MARK.sub("", line)): line for line in (*base, *block) if is_ours(line)}
    for line in filter(is_ours, theirs):
        key = _key(_MARK.sub("", line))
        alike = [other for ours, other in originals.items() if _may_come_from(key, ours)]
        if alike and key not in originals:
            lines.insert(next((lines.index(other) + 1 for other in alike if other in lines), -1), line)
    return lines


def heading_of(text: str, name: str) -> str | None:
    """The words of the file's own heading for a block; None if the block has to bring one."""
    lines = [line for line in text.split("\n") if not is_ours(line)]  # the markers may be broken
    section = _section(lines, name)
    return lines[section.start - 1].strip("# \t\r\n") if section else None


def marked(line: str) -> str:
    """A line with its own short hash, so that one that somebody added, copied or edited stands out."""
    if _TABLE_RULE.match(line):
        return line
    mark = f"<!--{_hash_of(line)}-->"
    return f"{line[:-1]}{mark} |" if line.startswith("|") else f"{line} {mark}"


def _attempt(path: Path, rewritten: Callable[[bytes], bytes], may_write: bool) -> str | None:
    """None if someone else is writing the file."""
    if path.is_symlink() or path.is_dir():
        return _refuse("it is not a plain file", "replace it with one")
    try:
        old, age = read_bounded(path), abs(time.time() - path.stat().st_mtime)
    except FileNotFoundError:
        if is_evicted(path):
            return _refuse("iCloud has left only its placeholder", DOWNLOAD_HINT)
        if not may_write:
            return "held"
        return "updated" if create_file(path, rewritten(template(INDEX))) else None
    if limit := excess_of(INDEX, old):
        return _refuse(f"it is over {limit}", "move most of its text to another file")
    is_quiet = age >= (_QUIET_SECONDS if old.strip() else _ABANDONED_SECONDS)
    try:
        new = rewritten(old if old.strip() else old + template(INDEX))
    except BrokenMarkers as broken:
        hint = "finish the merge, or pair each aimemory:begin line with its aimemory:end, or delete both"
        return _refuse("its markers are broken", hint, broken.line) if is_quiet else None
    except UnicodeError:
        return _refuse("it holds UTF-16 or is not text", "save it as UTF-8") if is_quiet else None
    if new == old or _differ_only_in_layout(old, new):
        return "current"
    if not may_write:
        return "held"
    return "updated" if is_quiet and replace_if_unchanged(path, old, new) else None


def _differ_only_in_layout(old: bytes, new: bytes) -> bool:
    """A formatter's layout stays until there is news, or the two would take turns to change the file."""
    before, after = (_key(data.decode(errors="replace"))[1:] for data in (old, new))
    return unformatted(old) == unformatted(new) and before == after


def _refuse(reason: str, hint: str, line: int | None = None) -> str:
    warn(Problem("index_not_updated", f"not updated, because {reason}", hint, INDEX, line))
    return "broken"


def _known_lines(vault: Vault) -> list[str]:
    """Oldest first."""
    try:
        return vault.path(f"{LOCAL}/{INDEX_LINES}").read_bytes().decode(errors="replace").split("\n")
    except OSError:
        return []


def _remember_lines(vault: Vault, known: list[str], entries: Entries) -> None:
    current = dict.fromkeys(line for lines in entries.values() for line in lines if "[[" in line)
    if current.keys() - set(known):
        kept = [*(line for line in known if line not in current), *current][-_MOST_LINES:]
        with suppress(OSError):
            replace_file(vault.local(INDEX_LINES), "\n".join(kept).encode())


def _hash_of(line: str) -> str:
    """Without spaces too, since formatters pad tables."""
    return short_hash(_TARGET_OR_SPACE.sub("", line), 3)


def _take_out_blocks(text: str, names: Collection[str]) -> list[str]:
    lines: list[str] = []
    slots: dict[str, _Slot] = {}
    inside: tuple[str, int] | None = None
    content: list[str] = []
    is_conflicted = "\n>>>>>>> " in text
    for number, line in enumerate(re.findall(r".*\n|.+", text), 1):
        edge = _EDGE.match(line)
        if is_conflicted and MARKER.match(line):
            raise BrokenMarkers(number)
        if edge and edge[2] in names:
            if (edge[1] == "begin") == bool(inside) or (inside and inside[0] != edge[2]):
                raise BrokenMarkers(number)
            inside = None if inside else (edge[2], number)
            if edge[2] not in slots:
                slots[edge[2]] = _Slot(edge[2])
                lines.append(slots[edge[2]])
            for held in filter(str.strip, _unwrapped(content)):
                (slots[edge[2]].marked_lines if is_ours(held) else lines).append(_MARK.sub("", held))
            content = []
        else:
            (content if inside else lines).append(line)
    if inside:
        raise BrokenMarkers(inside[1])
    return lines


def _unwrapped(lines: list[str]) -> list[str]:
    """The toolkit's lines as they were before a formatter joined or wrapped them."""
    found: list[str] = []
    for line in lines:
        *joined, last = _AFTER_A_MARK.split(line)
        has_ours = False
        for part in (*(part + newline_of(line) for part in joined), last):
            found.append(part)
            has_ours |= _rejoin_last(found)
        if joined and not has_ours:
            found[-len(joined) - 1 :] = [line]
    return found


def _rejoin_last(lines: list[str]) -> bool:
    """Make one line of the last few, if that is one of the toolkit's."""
    for count in range(1, min(len(lines), _MOST_WRAPS) + 1) if _MARK.search(lines[-1]) else ():
        first, *rest = lines[-count:]
        if rest and (not first.strip() or _MARK.search(first) or rest[0].startswith(("- ", "|"))):
            break
        if is_ours(whole := " ".join([*map(str.strip, lines[-count:-1]), lines[-1]])):
            lines[-count:] = [whole]
            return True
    return False


def is_ours(line: str) -> bool:
    mark = _MARK.search(line)
    return bool(_TABLE_RULE.match(line) or (mark and mark[1] == _hash_of(_MARK.sub("", line))))


def _section(lines: list[str], name: str) -> slice | None:
    """The lines under the block's heading, without the blank ones at the end."""
    heading = re.compile(rf"(?i)#{{2,3}}[^\w#]+(?:\d+\W+)?(?:{BLOCKS[name][1]})\b")
    start = next((n + 1 for n, line in enumerate(lines) if heading.match(line)), None)
    if start is None:
        return None
    level = lines[start - 1][:3].count("#")
    ending = re.compile(rf"#{{1,{level}}}(?:\s|$)|-{{3,}}\s*$|[*_]*Last update")
    end = next((n for n in range(start, len(lines)) if ending.match(lines[n])), len(lines))
    while end > start and not lines[end - 1].strip():
        end -= 1
    return slice(start, end)


def _filled(slot: str, contents: Entries, newline: str) -> str:
    """A block in place of its slot. Any other line stays as it is."""
    if not isinstance(slot, _Slot):
        return slot
    body: list[str] = []
    for line in contents.get(slot, ()):
        # A table needs a blank line on either side of it.
        if line.startswith("|") != bool(body and body[-1].startswith("|")):
            body.append("")
        body.append(marked(line))
    body += [""] if body and body[-1].startswith("|") else []
    return newline.join([f"<!-- aimemory:begin {slot} -->", *body, f"<!-- aimemory:end {slot} -->", ""])


def _retargeted(root: Path, written: list[str], moved: list[str], old: Lines, fresh: Lines) -> list[str]:
    """Those of a block's `old` lines that somebody made. `fresh` is what it should now hold.

    The toolkit is known to have `written` some lines, and someone has `moved` generated notes to some paths.
    """
    present, current = set(map(_key, old)), set(map(_key, fresh))
    if present <= current:
        return []
    known, renamed = set(map(_key, written)), {basename(linked_path(path)) for path in moved}

    def is_theirs(line: str) -> bool:
        key = _key(line)
        if key in current or key in known or renamed.intersection(map(basename, key[1:])):
            return False
        if _TO_A_HEADING.search(line):  # the toolkit writes no such link
            return True
        originals = {ours for ours in current if _may_come_from(key, ours)}
        if any(_is_respelt(key, ours) for ours in originals):
            return False
        if originals & known:
            return True
        # Another checkout wrote this block. It may have listed two files of one title, and one has gone.
        file = next(iter(_TARGET.findall(line)), "")
        has_gone = file.endswith(".md") and not os.path.exists(root / file)
        return any(not has_gone or key[2:] == ours[2:] != () for ours in originals & present)

    return list(filter(is_theirs, old))


def _key(line: str) -> Key:
    return _TARGET_OR_SPACE.sub("", line), *map(linked_path, _TARGET.findall(line))


def _is_respelt(line: Key, original: Key) -> bool:
    """Obsidian leaves out a unique name's folders. Other settings, or an older release, give another form."""
    pairs = [(theirs, ours) for theirs, ours in zip(line[1:], original[1:], strict=True) if theirs != ours]
    forms = [(note_name_form(theirs), note_name_form(ours)) for theirs, ours in pairs]
    is_short = all(theirs == basename(ours) for theirs, ours in pairs)
    return is_short or all(theirs and ours and theirs != ours for theirs, ours in forms)


def _may_come_from(line: Key, original: Key) -> bool:
    """Whether a line may be the original with edited targets. If both links differ, it is another handoff."""
    is_other_handoff = "|thread]]" in line[0] and line[1:2] != original[1:2] and line[2:3] != original[2:3]
    return line[0] == original[0] and len(line) == len(original) and not is_other_handoff
