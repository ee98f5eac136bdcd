"""The parts of a text that its author has marked as private."""

import re
from collections.abc import Callable

ALL_PRIVATE = "(private)"  # stands for a text of which nothing is left


def without_private(text: str, stand_in: Callable[[str], str] = lambda part: "") -> str:
    """Takes out each `<private>…</private>`.

    One that is never closed hides the rest, unless it stands alone in backticks, as in talk of the tag.
    """
    if "<" not in text or "private" not in text.lower():
        return text
    tags = list(re.finditer(r"(?i)<(/?)private(?:\s[^<>]{0,200})?>", text))
    last_closing = max((tag.start() for tag in tags if tag[1]), default=-1)
    kept, depth, position = [], 0, 0
    for tag in tags:
        if tag.start() > last_closing and text.startswith(f"`{tag[0]}`", tag.start() - 1):
            continue
        before = text[position : tag.start()]
        kept.append(stand_in(before) if depth else before)
        depth = max(0, depth - 1) if tag[1] else depth + 1
        position = tag.end()
    return "".join(kept) + (stand_in(text[position:]) if depth else text[position:])


def as_read(text: str, has_records: bool = False) -> str:
    """What someone wrote by hand, for the cache: INDEX.md and digests are made from that, and are shared.

    Every line keeps its number. An open tag hides the rest of its own record alone.
    """
    parts = re.split(r"(?=\n### )", text) if has_records else [text]
    return "".join(without_private(p, lambda part: ALL_PRIVATE + "\n" * part.count("\n")) for p in parts)
