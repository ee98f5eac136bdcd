"""The sections of PROJECT_OVERVIEW.md that the toolkit fills in, for as long as nobody else has."""

import re
from collections.abc import Mapping

from aimemory_vault.base.decoding import newline_of
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.patterns import regex

ABOUT = "What is this project?"

_SECTION = regex(r"(?ms)^## ([^\r\n]+?)[ \t]*\r?\n(.*?)(?=\s*(?:^#|^<!-- markdownlint|\Z))")
_CITED = regex(r"(?m)^(?:- .* \(\[\[.*\]\]\)|More in \[\[.*|\*\*[\w ]+\*\*|<!-- aimemory:.*)$")
_MARK = "<!-- aimemory sync writes this section until you edit it ({}) -->"


def open_sections(text: str) -> dict[str, str]:
    """By heading, the text of those that are empty or as the toolkit left them."""
    return {heading: body for heading, body in _SECTION.findall(text) if _is_open(body)}


def filled(text: str, bodies: Mapping[str, str]) -> str:
    def fill(section: re.Match[str]) -> str:
        heading, old = section.groups()
        if heading not in bodies or not _is_open(old) or _mark(bodies[heading]) in old:
            return section[0]
        return f"## {heading}\n{bodies[heading]}\n{_mark(bodies[heading])}".replace("\n", newline_of(text))

    return _SECTION.sub(fill, text)


def without_cited(text: str) -> str:
    """Without what a digest only repeats from records, which alone tell whether it still holds."""
    return _CITED.sub("", text).strip()


def _is_open(body: str) -> bool:
    words, _, last = body.strip().rpartition("\n")
    return last.strip() == (_mark(words) if words else "(none yet)")


def _mark(words: str) -> str:
    """A formatter may wrap the lines anew. Any other change, if only of a comma, is someone's edit."""
    return _MARK.format(short_hash("".join(words.split()), 6))
