"""Reading JSON of unknown shape: a field that is missing, or of another type, is empty."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from aimemory_vault.base.system import native

_TAIL_BYTES = 256 * 1024


def field(data: object, *keys: str) -> object:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def string(data: object, *keys: str) -> str:
    """Without what JSON allows and no path can hold: NULs, and surrogates that stand for no byte."""
    value = field(data, *keys)
    text = value.replace("\0", "") if isinstance(value, str) else ""
    return text if text.isascii() else re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text)


def items(data: object, *keys: str) -> list[object]:
    value = field(data, *keys)
    return value if isinstance(value, list) else []


def text_of(content: object) -> str:
    """A message's text, given as a string or as a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(text for part in items(content) if (text := string(part, "text")))


def parsed(text: str | bytes) -> object:
    """None for what is not JSON. PowerShell may pipe it with a byte order mark, or two."""
    try:
        return json.loads(text.lstrip("\ufeff") if isinstance(text, str) else text)
    except (ValueError, RecursionError):
        return None


def moment(data: object, key: str = "timestamp") -> float:
    """An ISO time as seconds since 1970, or 0. Only transcripts need it."""
    from datetime import datetime

    try:
        return datetime.fromisoformat(string(data, key)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def absolute(cwd: str, *paths: str) -> list[str]:
    whole = (os.path.normpath(os.path.join(native(cwd), native(path))) for path in paths if path)
    return list(dict.fromkeys(whole))


def without_elements(text: str, *tags: str) -> str:
    """Takes out each `<tag>…</tag>` that a harness added to the user's words."""
    for tag in tags:
        first, *rest = text.split(f"<{tag}>")
        end = f"</{tag}>"
        text = first + "".join(part.partition(end)[2] if end in part else f"<{tag}>{part}" for part in rest)
    return text.strip()


def answered(answers: Iterable[tuple[str, str]]) -> str:
    """A dialog's answers, each behind its question, without which a `Yes` would say nothing."""
    return "\n".join(
        f"({question}) {answer}" if question else answer for question, answer in answers if answer
    )


def last_rows(path: str, *containing: bytes) -> Iterator[object]:
    """The rows near the end of a JSON Lines file that hold any of these bytes, last first."""
    tail = tail_of(path)
    if any(part in tail for part in containing):
        lines = reversed(tail.splitlines())
        yield from (parsed(line) for line in lines if any(part in line for part in containing))


def tail_of(path: str) -> bytes:
    """Empty for what is no plain file, or cannot be read."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - _TAIL_BYTES))
                return file.read(_TAIL_BYTES)
    return b""
