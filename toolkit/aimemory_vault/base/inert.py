"""Forms of untrusted text that Obsidian, its plugins and terminals show but never act on.

A zero-width space breaks their syntax. It also hides text from search, so each rule is narrow.
"""

import re

from aimemory_vault.base.decoding import edited
from aimemory_vault.base.patterns import regex

Z = "\u200b"

_CONTROL = regex(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# The first of each pair is a quick test: most text needs no change, and the full pattern is slow.
_MAY_BE_LIVE = regex(r"[<#\[\]&\\%]")
_LIVE = regex(r"[<#](?=\S)|^#|[\[\]]|&(?=#|\w{1,32};)|\\(?!\w)|:(?=:|//)|%(?=%)")
_MAY_EMPHASISE = regex(r"[*$_~=]")
_EMPHASIS = regex(r"[*$]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|=(?==)")

# Templater runs `<%+` and `<%*+` whenever a file is shown, even inside a code fence.
LIVE_TEMPLATER = regex(r"<%(?=[-_]?\*?\+)")

_BLANK = r"(?:[^\S\r\n]|\ufeff)"
_ENTITY = r"[a-zA-Z]{0,10}&"  # by which a fence's language can be spelt
_BEFORE_CODE = (
    # Templater can be set to run every tag in a new file, and Dataview takes HTML's code for Markdown's.
    r"<(?=%|(?i:code)\b)"
    rf"|(?:```|~~~){_BLANK}*+(?=(?i:dataview)|{_ENTITY})"
    # Dataview evaluates any code that begins with `=` or `$=`. A heading's underline is no expression.
    rf"|(?:`|(?<![^\r\n]))(?:{_BLANK}|>|(?:[-*+]|\d+[.)])[ \t])*+(?=\$?=)(?!==++{_BLANK}*+(?![^\r\n]))"
)


def printable(text: str) -> str:
    """Control characters as visible pictures, so that no escape code reaches a terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return _CONTROL.sub(lambda m: chr(0x2400 + ord(m[0])) if m[0] < " " else "\ufffd", text)


def value(text: str) -> str:
    """Any text as one line, for a property."""
    if not text.isprintable() or "  " in text:
        text = printable(" ".join(text.split()))
    text = text.strip().replace("`", "'")
    may_be_live = _MAY_BE_LIVE.search(text) or "::" in text or "://" in text
    return _LIVE.sub(lambda m: m[0] + Z, text) if may_be_live else text


def prose(text: str) -> str:
    """Any text as part of a Markdown line or table cell."""
    text = value(text).replace("|", "\\|")
    return _EMPHASIS.sub(lambda m: "\\" + m[0], text) if _MAY_EMPHASISE.search(text) else text


def label(text: str) -> str:
    """Any text as the label of a wikilink, where backslashes escape nothing."""
    return value(text.replace("[", "(").replace("]", ")").replace("|", "¦"))


def diagram_label(text: str) -> str:
    """Any text as a name in a Mermaid diagram, whose syntax has no dependable escape."""
    return " ".join(re.sub(r"[^\w.+@/-]", " ", text).split())[:60] or "?"


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut at a word where one is near."""
    line = " ".join(text.lstrip()[: limit * 4].split())
    if len(line) <= limit:
        return line
    space = line.rfind(" ", limit * 2 // 3, limit)
    return line[: space if space > 0 else limit - 1].rstrip(" ,;:") + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def defused(document: str) -> str:
    """A document whose Templater and Dataview code no longer runs. `as_sent` gives the text back."""
    return re.sub(_BEFORE_CODE, rf"\g<0>{Z}", document)


def as_sent(document: str) -> str:
    return re.sub(rf"{Z}(?=%|\$?=|(?i:code|dataview)|{_ENTITY})", "", document) if Z in document else document


def defused_file(data: bytes) -> bytes:
    return edited(data, defused)
