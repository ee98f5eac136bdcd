"""Finding somebody's words again in all the forms that the toolkit and other programs give them.

Case, line ends, quoting, escapes and the encoding may differ, and a summary or a name may be cut short.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cached_property

from aimemory_vault.base.inert import Z
from aimemory_vault.base.names import short_hash, slug
from aimemory_vault.base.patterns import COLOUR, regex

MASK = "[masked text]"

_TELLING_CHARS = 8  # a shorter start gives nothing away, and would match by chance
_UNSIGNED_CUT_CHARS = 32
_LONG_CHARS = 60
_SLUG_CHARS = 6
_CUT_NAME_CHARS = 30
_GAP = rf"(?:[\s{Z}]|\\[nrt]|(?<=\n)>)++"
_ENDS_TEXT = r'[…\r\n"]|\\n|\Z'
_ENDS_NAME = r"(?:\.[\w.-]+)?\.(?:md|log)\b| [em]?[0-9a-f]{8}"
_NAME_GOES_ON = regex(rf"[\w.-]{{0,200}}?(?:{_ENDS_NAME}| \| [A-Z])")  # also an author's, in a header


class Phrase:
    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFC", text.strip())
        self._slug = slug(self.text, 200)
        self._clue = max(re.findall(r"[A-Za-z0-9]*", self.text[:_TELLING_CHARS]), key=len).lower().encode()

    def may_be_in(self, searchable: bytes) -> bool:
        """A quick test of what `as_searchable` gives."""
        return self._clue in searchable

    def masked_in(self, text: str) -> str:
        if len(self.text) > _LONG_CHARS and not self._start._pattern.search(text):
            return text
        return self._pattern.sub(self._mask_for, text)

    def _mask_for(self, found: re.Match[str]) -> str:
        """A name stays a name, the same on the file and wherever it is mentioned."""
        before = re.split(r"[^\w.-]", found.string[max(0, found.start() - 100) : found.start()])[-1]
        is_name = before.startswith("handoff_") or _NAME_GOES_ON.match(found.string, found.end())
        if found["slug"]:
            is_cut = len(found[0]) < len(self._slug)
            is_name = is_name or (not is_cut and "-" in found[0] and self.text.replace(" ", "").isalnum())
            if not is_name or (is_cut and len(before + found[0]) < _CUT_NAME_CHARS):
                return found[0]
        return f"masked-{short_hash(self.text.casefold(), 6)}" if is_name else MASK

    @cached_property
    def _start(self) -> "Phrase":
        """A long text's own pattern is slow to make, and seldom needed."""
        return Phrase(self.text[:_LONG_CHARS])

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        characters = re.findall(r"\s+|\S", self.text)
        # A title is a text's first line, and some are cut with no sign of it.
        line_end = next((at for at, each in enumerate(characters) if "\n" in each), _UNSIGNED_CUT_CHARS)
        cuts = {_TELLING_CHARS: "…", max(_TELLING_CHARS, min(line_end, _UNSIGNED_CUT_CHARS)): _ENDS_TEXT}
        spelt = (f"{_spellings(each)}(?:{COLOUR})*+" for each in characters)
        written, in_name = _or_cut(spelt, cuts), "(?!)"
        if len(self._slug) >= _SLUG_CHARS:
            in_name = _or_cut(self._slug, {_TELLING_CHARS: _ENDS_NAME})
        return re.compile(f"{written}|(?P<slug>{in_name})", re.IGNORECASE)


def as_searchable(data: bytes) -> bytes:
    """Without NULs, the ASCII in UTF-16 reads as it does in UTF-8."""
    return re.sub(COLOUR.encode(), b"", data.replace(b"\x00", b"")).lower()


def _or_cut(pieces: Iterable[str], cuts: Mapping[int, str]) -> str:
    """`cuts` says, from a length on, before what the pieces may stop early."""
    parts, ending = [], ""
    for at, piece in enumerate(pieces):
        ending = cuts.get(at, ending)
        parts.append(f"(?:{piece}|(?={ending}))" if ending else piece)
    return "".join(parts)


def _spellings(character: str) -> str:
    if character.isspace():
        return _GAP
    if character.isascii():
        if character.isalnum():
            return character
        shown = {"`": "[`']", "<": "<(?: (?=%))?"}.get(character, re.escape(character))
        return rf"(?:\\?{shown}{Z}?)"
    in_old_windows = character.encode("cp1252", "ignore").decode("utf-8", "surrogateescape")
    forms = (character, unicodedata.normalize("NFD", character), json.dumps(character)[1:-1], in_old_windows)
    return f"(?:{'|'.join(map(re.escape, filter(None, dict.fromkeys(forms))))})"
