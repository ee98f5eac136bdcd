"""Git's conflict markers, and the code fences that may quote them. A conflicted file has two versions."""

import re
from collections.abc import Iterable, Iterator

from aimemory_vault.base.decoding import Line, Lines
from aimemory_vault.base.patterns import regex

MARKER = regex(r"(?:<{7}|>{7}|\|{7})(?: |$)|={7}$")

_FENCE = regex(r" {0,3}(`{3,}+(?![^`]*`)|~{3,})")


def versions(lines: Iterable[Line]) -> tuple[list[Iterable[Line]], list[int]]:
    """One version, or ours and theirs; and the numbers of the marker lines.

    `lines` is gone through once for each, and each version can be gone through once.
    """
    markers = _markers(lines)
    if not markers:
        return [lines], []
    return [_side(lines, markers, "<"), _side(lines, markers, "=")], [line[0] for line in markers.values()]


def text_versions(text: str) -> tuple[str, str]:
    """Ours and theirs, with their own line ends. They are the same if there is no conflict."""
    if "<<<<<<<" not in text:
        return text, text
    lines = re.findall(r".*\n|.+", text)
    sides, _ = versions([(at, 0, line.rstrip("\r\n")) for at, line in enumerate(lines)])
    texts = ["".join(lines[at] for at, _, _ in side) for side in sides]
    return texts[0], texts[-1]


def first_marker(text: str) -> int | None:
    """The line of the first conflict, or of a marker left over from one. Code fences may quote them."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return None
    lines, fence = Lines(text.encode(errors="replace")), ""
    if numbers := versions(lines)[1]:
        return numbers[0]
    for number, _, line in lines:
        fence = fence_after(line, fence)
        if not fence and line.startswith(("<", ">")) and MARKER.match(line):
            return number
    return None


def fence_after(line: str, open_fence: str) -> str:
    """The fence that is open after this line, or an empty string."""
    match = _FENCE.match(line)
    if not match:
        return open_fence
    if not open_fence:
        return match[1]
    closes = match[1].startswith(open_fence) and not line[match.end() :].strip()
    return "" if closes else open_fence


def _side(lines: Iterable[Line], markers: dict[int, Line], opening: str) -> Iterator[Line]:
    """What stands outside the conflicts, and inside them below the marker that starts with `opening`."""
    is_kept = True
    for index, line in enumerate(lines):
        if index in markers:
            is_kept = line[2].startswith((opening, ">"))
        elif is_kept:
            yield line


def _markers(lines: Iterable[Line]) -> dict[int, Line]:
    """By index, the lines of each complete set of markers, except a set quoted in a code fence."""
    complete: dict[int, Line] = {}
    seen, fence, is_quoted = "", "", False
    for index, line in enumerate(lines):
        if len(text := line[2]) < 3:
            continue
        if text.startswith("### "):
            fence, is_quoted = "", False
        fence = fence_after(text, fence)
        if not MARKER.match(text):
            continue
        if text[0] == "<":
            begun, seen, is_quoted = {index: line}, "<", bool(fence)
        elif seen + text[0] in ("<|", "<=", "<|=", "<=>", "<|=>"):
            begun[index] = line
            seen += text[0]
            if text[0] == ">" and not (is_quoted and fence):
                complete |= begun
    return complete
