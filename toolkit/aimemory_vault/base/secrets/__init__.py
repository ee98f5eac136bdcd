"""Finding and masking credentials, while leaving ordinary words, hashes and ids alone.

Hooks run this on every command and prompt. So the package imports little but `re`, compiles a pattern
only when its clue is in the text, and looks at a bounded stretch round each clue.
"""

import re
from bisect import bisect
from collections import namedtuple
from collections.abc import Sequence

from aimemory_vault.base.patterns import COLOUR
from aimemory_vault.base.secrets import commands, labels, shapes
from aimemory_vault.base.secrets.values import Span

MASK = r"\[masked [A-Za-z ]{1,24}\]"
IF_NO_SECRET = "if it is no secret, add the word to `- NOT_SECRETS:` in INDEX.md"

_BASE64 = "[A-Za-z0-9+/]"
_LINE = rf"(?:{_BASE64}{{60,}}+\r?\n[ \t>]{{0,20}}+)"
# On one line or wrapped. The group that matched is all but its start.
_ENCODED = rf"(?<!{_BASE64})(?:{_BASE64}{{300}}+({_BASE64}{{1700,}}+)|{_LINE}{{5}}({_LINE}{{25,}}+))"
_ROUNDS = 4
_EXTENSION_CHARS = 10


Secret = namedtuple("Secret", "kind line")  # the line is counted from 1 within the text


def mask(text: str, not_secrets: Sequence[str] = ()) -> tuple[str, list[Secret]]:
    """The text with each secret replaced by `[masked KIND]`, on the same lines as before.

    Whatever lies within one of the words or phrases in `not_secrets` stays.
    """
    if "\x1b" in text and _spans(plain := re.sub(COLOUR, "", text), not_secrets):
        text = plain  # a colour could split a secret, which readers would show whole
    found: list[Secret] = []
    for _ in range(_ROUNDS):  # a mask can bring a label within reach of another value
        spans = _spans(text, not_secrets)
        if not spans:
            break
        pieces: list[str] = []
        position, line = 0, 1
        for start, end, kind in spans:
            line += text.count("\n", position, start)
            found.append(Secret(kind, line))
            breaks = text.count("\n", start, end)
            pieces += [text[position:start], f"[masked {kind}]", "\n" * breaks]
            position, line = end, line + breaks
        text = "".join([*pieces, text[position:]])
    return text, found


def mask_name(path: str, not_secrets: Sequence[str] = ()) -> str:
    """A file's path with `masked-HASH` for each secret: still a valid name, and still one of its own."""
    stem, dot, extension = path.rpartition(".")
    if not dot or len(extension) > _EXTENSION_CHARS:
        stem, dot, extension = path, "", ""
    for start, end, _ in reversed(_spans(stem, not_secrets)):
        from aimemory_vault.base.names import short_hash  # hashlib is slow to import

        stem = f"{stem[:start]}masked-{short_hash(stem[start:end], 6)}{stem[end:]}"
    return stem + dot + extension


def _spans(text: str, not_secrets: Sequence[str]) -> list[Span]:
    """Of a long run of encoded data only the start is searched: a clue further in is there by chance."""
    if len(text) < 2000:  # it holds no such run, so the pattern need not be compiled
        return _search(text, not_secrets)
    pieces, cuts, removed = [], [], [0]
    position = 0
    for run in re.finditer(_ENCODED, text):
        cut = run.start(1 if run[1] else 2)
        pieces.append(text[position:cut])
        cuts.append(cut - removed[-1])
        removed.append(removed[-1] + run.end() - cut)
        position = run.end()
    return [
        (start + removed[bisect(cuts, start)], end + removed[bisect(cuts, end)], kind)
        for start, end, kind in _search("".join([*pieces, text[position:]]), not_secrets)
    ]


def _search(text: str, not_secrets: Sequence[str]) -> list[Span]:
    """In order and apart. Of two that start together, the known shape gives the kind."""
    if "[masked " in text:  # stars read as a placeholder, and hold no label
        text = re.sub(MASK, lambda match: "*" * len(match[0]), text)
    text = text.replace("\xa0", " ").replace("\u3000", " ")  # as from a web page or an East Asian keyboard
    lowered = labels.lowered_in_place(text)
    finders = (shapes.find, commands.find, labels.find, labels.find_in_tables)
    found = [span for find in finders for span in find(text, lowered)]
    spans: list[Span] = []
    for start, end, kind in sorted(found, key=lambda span: span[0]):
        if any(word in text[max(0, end - len(word)) : start + len(word)] for word in not_secrets if word):
            continue
        if spans and start < spans[-1][1]:
            start, earlier_end, kind = spans.pop()
            end = max(end, earlier_end)
        spans.append((start, end, kind))
    return spans
