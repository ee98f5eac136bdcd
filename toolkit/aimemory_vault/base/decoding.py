"""Bytes to text and lines, for files that several programs have written in several encodings."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

from aimemory_vault.base.limits import EVENT_CHARS
from aimemory_vault.base.patterns import COLOUR, regex

# Windows PowerShell 5.1 appends UTF-16LE, with no BOM, to a UTF-8 file. Two stray bytes can look
# like a BOM, so inside a file a NUL has to follow on their line.
_BOM = rb"(?:\xff\xfe|\xfe\xff)"
_WIDE_START = regex(rb"\A%s|%s(?=[^\x00\n]{0,400}\n?\x00)|(?:[\t\n\r -~]\x00){2}" % (_BOM, _BOM))
_NARROW_HEADER = regex(rb"(?:\r?\n){0,4}(?:#{2,3} ?\d|\[\d{4}|\d{4}-\d\d-)")
_BLOCK_BYTES = 65536  # even, so that no unit of UTF-16 is cut
_LINE_BYTES = 4 * EVENT_CHARS + 4
_DAMAGED_LINES = 100

Line = tuple[int, int, str]
"""Line number, byte offset and text."""


class _Block(NamedTuple):
    """Whole lines in one encoding."""

    data: bytes
    text: str  # with LF for CRLF, none at its end, and U+FFFD for bad bytes
    offset: int
    number: int  # of the first
    encoding: str
    starts_wide: bool

    @property
    def is_plain(self) -> bool:
        return not any(odd in self.text for odd in "\r\x00\ufeff")

    def plain_text(self) -> str:
        """A lone CR ends a line too, and so do NULs."""
        if self.is_plain:
            return self.text
        text = self.text.lstrip("\x00\ufeff").rstrip("\x00").removesuffix("\r")
        return re.sub(r"\x00*+\r?\n[\x00\ufeff]*|\x00+", "\n", text).replace("\r", "\n")

    def lines(self) -> Iterator[Line]:
        starts = chain([0], _line_ends(self.data, 0, len(self.data), self.encoding))
        offsets = (self.offset + start for start in starts)
        lines = zip(count(self.number), offsets, self.text.split("\n"))
        return lines if self.is_plain else chain.from_iterable(map(_parts, lines))

    def damaged_lines(self) -> Iterator[int]:
        if "\x00" in self.text or "\ufffd" in self.text:
            sound = self.data.decode(self.encoding, "ignore").split("\n")
            for number, text, kept in zip(count(self.number), self.text.split("\n"), sound):
                if "\x00" in text or text.count("\ufffd") > kept.count("\ufffd"):
                    yield number


class Lines:
    """The lines from byte `start` on. Each loop reads them anew, so that many short ones cost no memory."""

    def __init__(self, data: bytes, start: int = 0, number: int = 1) -> None:
        self._place = data, start, number

    def __iter__(self) -> Iterator[Line]:
        return chain.from_iterable(block.lines() for block in _blocks(*self._place))

    def grouped(self, matters: Callable[[str], object]) -> Iterator[Line]:
        """The same, but a long stretch in which `matters` finds nothing comes as one text of many lines."""
        for block in _blocks(*self._place):
            if block.is_plain and (block.text.isspace() or not matters(block.text)):
                yield block.number, block.offset, block.text
            else:
                yield from block.lines()


class Decoded(NamedTuple):
    text: str
    lines: Lines
    damaged: list[int]  # the first lines in which bytes had to be replaced or dropped
    wide: list[int]  # lines at which a run of UTF-16 starts


def decode(data: bytes, start: int = 0, number: int = 1, only_near: str = "") -> Decoded:
    """Read from the line that begins at byte `start` and has that `number`.

    With `only_near`, the text keeps just some lines round each of those, since a log can be huge.
    """
    texts, wide, damaged = [], [], list[int]()
    for block in _blocks(data, start, number):
        if only_near in block.text:
            texts.append(block.plain_text())
        if block.starts_wide:
            wide.append(block.number)
        damaged += islice(block.damaged_lines(), _DAMAGED_LINES - len(damaged))
    return Decoded("\n".join(texts), Lines(data, start, number), damaged, wide)


def as_seen(text: str) -> str:
    """Without a terminal's colours, a web page's no-break spaces, or an East Asian space after a mark."""
    text = re.sub(COLOUR, "", text).replace("\xa0", " ")
    return re.sub("\u3000(?<=[-#*+:].)", " ", text)


def text_to_edit(data: bytes) -> tuple[str, str]:
    """A UTF-8 file's BOM, if any, and its text. Encoded with surrogateescape, they give the same bytes.

    Raises UnicodeError for UTF-16 or binary data, which an edit in UTF-8 would damage.
    """
    if b"\x00" in data or re.match(_BOM, data):
        raise UnicodeError
    whole = data.decode("utf-8", "surrogateescape")
    text = whole.removeprefix("\ufeff")
    return whole.removesuffix(text), text


def edited(data: bytes, change: Callable[[str], str]) -> bytes:
    """Change the text of each stretch in its own encoding. Line ends, BOMs and damaged bytes stay."""
    pieces = []
    for start, end, encoding in _runs(data, 0):
        errors, odd = ("surrogateescape", 0) if encoding == "utf-8" else ("surrogatepass", (end - start) % 2)
        text = data[start : end - odd].decode(encoding, errors)
        pieces += [change(text).encode(encoding, errors), data[end - odd : end]]
    return b"".join(pieces)


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def _blocks(data: bytes, start: int, number: int) -> Iterator[_Block]:
    for first, end, encoding in _runs(data, start):
        begin = first
        while begin < end:
            stop = next(_line_ends(data, begin + _BLOCK_BYTES, end, encoding), end)
            kept = _without_excess(data, begin, stop)
            text = kept.decode(encoding, "replace").replace("\r\n", "\n")
            text, line_count = text.removesuffix("\n"), text.count("\n")
            yield _Block(kept, text, begin, number, encoding, begin == first and encoding != "utf-8")
            begin, number = stop, number + line_count


def _without_excess(data: bytes, begin: int, stop: int) -> bytes:
    """A last line that is too long for any event or document is cut, between two characters."""
    cut = begin + _BLOCK_BYTES + _LINE_BYTES
    if stop <= cut + 4 or data.find(b"\r", cut, stop - 2) >= 0 or data.find(b"\x00", begin, stop) >= 0:
        return data[begin:stop]
    cut = next((at for at in range(cut, cut + 4) if data[at] & 0xC0 != 0x80), cut)
    return data[begin:cut] + b"\n"


def _parts(line: Line) -> Iterator[Line]:
    """What lone CRs or NULs set apart in it. Empty parts are left out, and events' ids depend on that."""
    number, offset, text = line
    text = text.lstrip("\ufeff").rstrip("\r")
    parts = (part[0] for part in re.finditer(r"[^\r\x00]+|^$", text))
    return ((number, offset, part) for part in parts)


def _line_ends(data: bytes, begin: int, end: int, encoding: str) -> Iterator[int]:
    """In UTF-16 the bytes of a newline can also be the halves of two other characters."""
    newline = "\n".encode(encoding)
    found = re.compile(newline).finditer(data, begin, end)
    return (match.end() for match in found if (match.start() - begin) % len(newline) == 0)


def _runs(data: bytes, start: int) -> Iterator[tuple[int, int, str]]:
    """Stretches of one encoding each."""
    while data.find(b"\x00", start) >= 0 and (wide := _WIDE_START.search(data, start)):
        narrow = _NARROW_HEADER.search(data, wide.end())
        end = narrow.start() if narrow else len(data)
        big_endian = wide[0] == b"\xfe\xff"
        # Whatever follows the last NUL is plain text again, unless it fails to read as such.
        after_nul = data.rfind(b"\x00", wide.start(), end) + 1 + big_endian
        if after_nul > wide.start() + 1 and data[after_nul:end].endswith(b"\n"):
            end = after_nul
        yield start, wide.start(), "utf-8"
        yield wide.start(), end, "utf-16-be" if big_endian else "utf-16-le"
        start = end
    yield start, len(data), "utf-8"
