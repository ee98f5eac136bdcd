"""File names, short hashes, and the names of generated notes. All are the same on every system.

Default names of notes are ASCII without dots, and each kind has its own form. Readable names end in a suffix
made from the kind and the key. So both are unique on every file system, and a bare name resolves
whichever folder is opened as the vault.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

from aimemory_vault.base.patterns import regex

_NOTE_NAME_FORMS = (
    r"(?P<readable>.+ \((?:\S+ )?[0-9a-z]{7}\))|(?P<folded>[\d-]{10}#\^e[0-9a-f]{12})"
    r"|(?P<default>(?:[\d-]{10} |undated |task |handoff |file |memory |page |session |@)"
    r"(?:.*[ -])?[em]?[0-9a-f]{8,12})"
)
_MOST_WORD_CHARACTERS = 50
_MOST_WORD_BYTES = 96
_SUFFIX_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"
_NOT_FOR_NAMES = regex(r"[^\w .,'+-]")
_MISLEADING = regex(r"(?i)(?<=handoff)_|\.{2,}")  # a note must not pass for a handoff's file
_DEVICE = regex(r"(?i)^(con|prn|aux|nul|(?:com|lpt)[\d¹²³]) ?\. ?")  # Windows refuses `aux.c`

PAGES = {
    "overview": "Overview",
    "handoffs": "All handoffs",
    "documents": "All documents",
    "topics": "All topics",
    "decisions": "All decisions",
}


def short_hash(text: str, length: int = 12) -> str:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=16).hexdigest()[:length]


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n") if b"\r" in data else data  # one byte is far quicker to look for


def content_hash(data: bytes) -> str:
    """A hash that a change of line endings leaves alone."""
    return hashlib.sha256(with_lf(data)).hexdigest()


@lru_cache(maxsize=4096)  # most notes are linked to many times
def slug(text: str, limit: int = 39) -> str:
    """Lower-case ASCII kebab, possibly empty: no file system folds, normalises or refuses it."""
    letters = unicodedata.normalize("NFKD", text[: limit * 8]).encode("ascii", "ignore").decode()
    kebab = re.sub(r"[^a-z0-9]+", "-", letters.lower()).strip("-")
    if len(kebab) <= limit:
        return kebab
    return kebab[: limit + 1].rpartition("-")[0] or kebab[:limit]


def folded(text: str) -> str:
    """The form in which two spellings of a name compare equal."""
    return unicodedata.normalize("NFC", text).casefold()


def note_name_form(target: str) -> str | None:
    """Which of the forms of a generated note's name a `linked_path` has, if any."""
    found = re.fullmatch(_NOTE_NAME_FORMS, target.rpartition("/")[2])
    return found.lastgroup if found else None


def linked_path(target: str) -> str:
    """A wikilink's target in the form in which Obsidian's ways to spell it compare equal, folders apart."""
    path = folded(target.strip().rstrip("\\"))  # in a table, a backslash comes before the label's bar
    return re.sub(r"^(?:\.\./)*(?:aimemory/)?", "", path).removesuffix(".md")


@lru_cache(maxsize=4096)
def readable_name(text: str, key: str, detail: str = "") -> str:
    """`Fix the oven (k3x9qa2)`: a text's first words in its own script, then a suffix made from `key`.

    The words go into the suffix too, so no two names differ only in case or in Unicode form.
    """
    detail = f"{detail} " if detail else ""
    words = _file_name_words(text, _MOST_WORD_CHARACTERS - len(detail)) or "Untitled"
    number = int(short_hash(f"{key}\n{words}"), 16)
    suffix = "".join(_SUFFIX_LETTERS[number >> 5 * place & 31] for place in range(7))
    return f"{words} ({detail}{suffix})"


def _file_name_words(text: str, limit: int) -> str:
    """Only what every file system and a wikilink can hold. The rest becomes spaces, so nothing is joined."""
    text = unicodedata.normalize("NFC", text[: limit * 8])
    words = _NOT_FOR_NAMES.sub(_mark_or_space, text)
    words = " ".join(_MISLEADING.sub(" ", words).split()).lstrip(". ,-'")
    cut = words[:limit].encode()[:_MOST_WORD_BYTES].decode(errors="ignore")
    if cut != words and " " in words[len(cut) // 2 : len(cut) + 1]:
        cut = words[: len(cut) + 1].rpartition(" ")[0]
    return _DEVICE.sub(r"\1 ", cut).rstrip(". ,-")


def _mark_or_space(character: re.Match[str]) -> str:
    """Many scripts write their vowels as marks."""
    is_mark = unicodedata.category(character[0]) in ("Mn", "Mc") and not "\ufe00" <= character[0] <= "\ufe0f"
    return character[0] if is_mark else " "


class Naming(NamedTuple):
    readable: bool = False
    events_since: str = ""  # a month or a day; earlier events have no note of their own
    handoff_titles: Mapping[str, str] = {}  # by key, for those whose topic has lost the title's words

    def folds(self, date: str | None) -> bool:
        """Whether the events of this date stand in their day's note. Undated ones have no day."""
        return bool(date and date < self.events_since)


_adopted = ContextVar("naming", default=Naming())  # noqa: B039


def current_naming() -> Naming:
    return _adopted.get()


def use_naming(naming: Naming) -> None:
    """For the work that follows in this thread."""
    _adopted.set(naming)


@contextmanager
def named_as(readable: bool) -> Iterator[None]:
    """To learn what a note is called under another setting."""
    token = _adopted.set(current_naming()._replace(readable=readable, events_since=""))
    try:
        yield
    finally:
        _adopted.reset(token)


def note_path(folder: str, noun: str, words: str, key: str) -> str:
    """`Noun some-words key` or `Some words (suffix)`. The key is ASCII, and unique in the folder."""
    if current_naming().readable:
        return f"generated/{folder}/{readable_name(words, f'{folder} {key}')}.md"
    return _path(folder, noun, slug(words), key)


def handoff_path(key: str, topic: str) -> str:
    naming = current_naming()
    words = naming.handoff_titles.get(key, topic) if naming.readable else topic
    return note_path("handoffs", "Handoff", words, short_hash(key, 8))


def file_path(path: str) -> str:
    return _file_path(path, current_naming().readable)


@lru_cache(maxsize=4096)
def _file_path(path: str, with_folder: bool) -> str:
    folders, _, name = path.rstrip("/").rpartition("/")
    folder = folders.rpartition("/")[2]
    words = f"{name} in {folder}" if with_folder and folder and len(name + folder) <= 46 else name
    return note_path("files", "File", words, short_hash(path, 8))


def page_note_path(path: str) -> str:
    return note_path("pages", "Page", path.rpartition("/")[2][:-3], short_hash(path, 8))


def agent_path(name: str) -> str:
    safe = slug(name)
    if safe != name and current_naming().readable:
        return _path("agents", f"@{readable_name(name, f'agents {name}')}")
    return _path("agents", f"@{safe}", "" if safe == name else short_hash(name, 8))


def session_path(key: str, started_at: str) -> str:
    """It holds none of the session's words, since names linger in Obsidian's own files."""
    clock = started_at[11:13] + started_at[14:16]
    folder = f"sessions/{started_at[:7]}"
    if current_naming().readable:
        words = f"{key.rpartition('-')[0].capitalize()} session, {started_at[:10]} at {clock}"
        return _path(folder, readable_name(words, f"sessions {key}"))
    return _path(folder, "Session", started_at[:10], clock, key)


def day_path(date: str) -> str:
    return f"generated/days/{date}.md"


def page_path(key: str) -> str:
    return f"generated/{PAGES[key]}.md"


def _path(folder: str, *words: str) -> str:
    return f"generated/{folder}/{' '.join(filter(None, words))}.md"
