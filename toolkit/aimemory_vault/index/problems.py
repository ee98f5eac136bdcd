"""Logs that were not read as well as they could be, and the files that are a sync service's copies."""

import re
from collections.abc import Iterator, Sequence

from aimemory_vault.base.database import Db, column
from aimemory_vault.base.names import page_path
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.secrets import IF_NO_SECRET, Secret
from aimemory_vault.base.sources import (
    CHOSEN_SUFFIX,
    MEMORY_FILES,
    Scan,
    is_conflict_copy,
    kind_of,
    shorter_names,
)
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import AMENDMENT_SUFFIX, handoff_name
from aimemory_vault.documents.format import Document
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.memory.format import read_entries

_MOST_SECRETS = 100
_MANY_LOGS = ("archive", "session")  # the kinds of which a copy cannot be told by its name alone


def secret_problems(secrets: Sequence[Secret], path: str, first_line: int = 1) -> list[Problem]:
    hint = f"the toolkit shows it masked, but revoke it and run `aimemory erase --text`; {IF_NO_SECRET}"
    return [
        Problem("secret", f"a secret ({secret.kind})", hint, path, first_line + secret.line - 1)
        for secret in secrets[:_MOST_SECRETS]
    ]


def unread_log(path: str) -> Problem:
    hint = "to have them read, move it into sessions/ under a name that ends in .log; else take it away"
    return Problem("unread_log", "holds events, but is not read as a log", hint, path)


def missing_archives(db: Db, vault: Vault, scan: Scan) -> Iterator[Problem]:
    """Those that a rotation's event names, unless their events are in another log.

    While the notes rest on one it counts as not downloaded, so that none of them is deleted.
    """
    known = {*column(db, "SELECT path FROM archives"), *scan.signatures, *(p.file for p in scan.problems)}
    sql = "SELECT body FROM events WHERE agent = ? AND branch IS NULL AND body GLOB 'Rotated *, up to *'"
    for body in column(db, sql, TOOLKIT):
        for path, day in re.findall(r"(archive/work-([\d-]+)\.log)", body):
            last = body.split(", ")[1].removeprefix("up to ")
            if path not in known and not (events.by_id(db, last) and events.count(db, "date = ?", day)):
                known.add(path)
                code = "not_downloaded" if path in vault.read_text(page_path("topics")) else "missing_archive"
                hint = "let it arrive, or restore it; if it is gone for good, create an empty one"
                yield Problem(code, "is missing, though events were rotated into it", hint, path)


def copy_of_a_log(path: str) -> Problem:
    hint = "run `aimemory doctor --fix`, and create a sessions/ folder so that each agent has its own file"
    return Problem("conflict_copy", "a sync service's conflict copy; its events are merged in", hint, path)


def repeats_a_log(db: Db, path: str) -> bool:
    """An archive or session log is a copy if it starts as the log whose name it extends."""
    sql = """SELECT b.source FROM occurrences a CROSS JOIN occurrences b USING (id, side, ordinal)
        WHERE a.source = ?1 AND side = 0 AND ordinal = 0 AND b.source != ?1"""
    alike = column(db, sql, path) if kind_of(path) in _MANY_LOGS else []
    return any(other in shorter_names(path) and kind_of(other) in _MANY_LOGS for other in alike)


def original_of(db: Db, document: Document, text: str) -> str | None:
    """The document of which this one is a conflict copy, going by its name or else by its content."""
    for path, mark in shorter_names(document.path).items():
        original = documents.by_path(db, path)
        if original and (is_conflict_copy(mark) or _repeats(db, document, text, original, mark)):
            return path
    return None


def document_copies(db: Db) -> dict[str, str]:
    """Each copy of a document that is there, with that original."""
    copies = ((copy, documents.text_of(db, copy.path)) for copy in documents.of_kind(db, "copy"))
    return {copy.path: original for copy, text in copies if (original := original_of(db, copy, text))}


def with_possible_copies(db: Db, changed: set[str]) -> list[str]:
    """The changed files, and those that may start or stop being copies of them.

    The shortest names come first, so that each finds its original already read.
    """
    paths, originals = set(changed), {path for path in changed if kind_of(path) in ("document", *_MANY_LOGS)}
    for stem in {path[: path.index(".", path.rfind("/") + 1)] for path in originals}:
        longer = column(db, "SELECT path FROM sources WHERE path > ? AND path < ?", stem, f"{stem}\U0010ffff")
        paths.update(other for other in set(longer) - paths if not originals.isdisjoint(shorter_names(other)))
    return sorted(paths, key=lambda path: (len(path), path))


def _repeats(db: Db, copy: Document, text: str, original: Document, mark: str) -> bool:
    """Whether a document is another version of the one whose name it extends by that mark."""
    original_text, is_chosen = documents.text_of(db, original.path), bool(CHOSEN_SUFFIX.fullmatch(mark))
    is_same = bool(text.strip()) and text.split() == original_text.split()
    if original.path in MEMORY_FILES:
        ours, theirs = ({entry.id for entry in read_entries("", each)[0]} for each in (original_text, text))
        return is_same or bool(ours & theirs) or (bool(theirs) and not is_chosen)
    if not handoff_name(original.path):
        return is_same and not is_chosen
    if is_same:
        return not AMENDMENT_SUFFIX.search(mark)
    # Taking a handoff for a copy would hide it, so one that differs needs both the name and the header.
    is_alike = all(copy.fields.get(key) == original.fields.get(key) for key in ("from", "to", "date", "type"))
    return not is_chosen and "date" in copy.fields and copy.title == original.title and is_alike
