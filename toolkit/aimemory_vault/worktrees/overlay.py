"""Which records exist, as a difference to home's own files.

    the default branch's  +  (seen in any checkout − landed)  +  written here by a command or hook  −  erased

A record has landed if the default branch's present history has it. So no old branch brings back what was
cut from that branch.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from aimemory_vault.base.names import short_hash
from aimemory_vault.base.origins import Origin
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.sources import ELSEWHERE, Scan, kind_of, memory_file_of, read_source
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.fields import handoff_name
from aimemory_vault.log.sessions import WAITING
from aimemory_vault.worktrees import tables
from aimemory_vault.worktrees.checkouts import Copy
from aimemory_vault.worktrees.gather import Look
from aimemory_vault.worktrees.records import Record, is_log, read_records


class Offer(NamedTuple):
    """A record, and where it comes from."""

    record: Record
    origin: Origin


class ForeignLog(NamedTuple):
    branch: str
    signature: str
    read: Callable[[], list[Record]]


class Picture:
    """What a cache is to show: one checkout's files, and what is laid over them."""

    def __init__(self, vault: Vault, scan: Scan, erased: dict[str, str]) -> None:
        self.vault, self.scan = vault, scan
        self.erased = erased  # each id, with any that has taken its place
        self.cut: set[tuple[str, str]] = set()  # the keys and paths of what the default branch has taken out
        self.logs: dict[str, ForeignLog] = {}  # by a source name of their own
        self.texts: dict[str, str | None] = {}  # in place of a document; None hides it
        self.memory: list[Offer] = []  # the entries that this checkout's files lack
        self.origins: dict[str, Origin] = {}  # by source name, or by a memory entry's id
        self.problems: list[Problem] = []

    @cached_property
    def gone(self) -> set[str]:
        """The keys and ids of the records that do not exist, though a file may hold them."""
        return {key for key, _ in self.cut}.union(self.erased)

    @cached_property
    def signatures(self) -> dict[str, str]:
        """Of every source. Each changes whenever what is to be shown of that source does."""
        found = self.scan.signatures | self.scan.pages
        for path, text in self.texts.items():
            if text is None:
                found.pop(path, None)
            else:
                found[path] = f"{'replaced' if path in found else 'absent'} {short_hash(text)}"
        return found | {name: log.signature for name, log in self.logs.items()}

    def read(self, path: str) -> tuple[bytes, str]:
        """A file's bytes, and the signature of what was read."""
        if (text := self.texts.get(path)) is not None:
            return text.encode(errors="replace"), self.signatures[path]
        return read_source(self.vault, path)

    def add_log(self, origin: Origin, path: str, facts: object, read: Callable[[], list[Record]]) -> None:
        # Events of one minute fall into the order of these names, which must be the same on any machine.
        branch = origin.branch or ""
        name = f"{ELSEWHERE}{short_hash(branch, 6)}-{'kept' if origin.is_kept else 'held'}/{path}"
        while name in self.logs:  # the default branch's, beside what its checkout has added
            name = name.replace("-", "--", 1)
        self.logs[name] = ForeignLog(branch, short_hash(repr(facts)), read)
        self.origins[name] = origin


def picture_of(look: Look) -> Picture:
    db, home = look.db, look.home
    picture, offers = Picture(home.vault, look.scan.home.scan, look.erased), list(unmerged(look, home.id))
    lacking = {}
    if not look.is_home_default:
        picture.cut, lacking = tables.cut_from_default(db, home.id), look.lacking
        own = (r for r in tables.unmerged(db, home.id, tables.IS_FILE) if r.kind == "document")
        offers[:0] = [Offer(record, _origin(home, record)) for record in own if not look.is_erased(record)]

    logs: dict[tuple[Origin, str], list[Record]] = defaultdict(list)
    changes: dict[str, list[Offer]] = defaultdict(list)
    for offer in offers:
        if offer.record.kind == "event":
            logs[offer.origin, offer.record.path].append(offer.record)
        elif offer.record.kind == "document":
            changes[offer.record.path].append(offer)
        else:
            picture.memory.append(offer)
    for (origin, path), records in logs.items():
        picture.add_log(origin, path, [(r.id, r.line, r.peak, r.task) for r in records], records.copy)
    for path, keys in lacking.items():
        read = partial(_of_default, look, path)
        if is_log(path):
            picture.add_log(_default_origin(look, path), path, keys, read)
        elif memory_file_of(path):
            picture.memory += [Offer(record, _default_origin(look, path, record.line)) for record in read()]
    for path in {*changes, *lacking, *(path for _, path in picture.cut)}:
        if kind_of(path) == "document" and not memory_file_of(path):
            _choose_version(picture, look, path, changes[path])

    known = tables.problems(db, home.id)
    for copy in look.scan.copies[1:]:
        unread = (problem for problem in tables.problems(db, copy.id) if problem not in known)
        picture.problems += [problem._replace(file=f"{copy.vault.root}/{problem.file}") for problem in unread]
    return picture


def unmerged(look: Look, lacked_by: str | None = None) -> Iterator[Offer]:
    """The records that exist though the default branch lacks them: the checkouts', then the store's alone."""
    copies = sorted((copy for copy in look.scan.copies if copy.id != lacked_by), key=lambda copy: copy.label)
    held = ((copy, r) for copy in copies for r in tables.unmerged(look.db, copy.id, lacked_by=lacked_by))
    for copy, record in (*held, *((None, record) for record in look.only_kept())):
        if record.kind != "erased" and not look.is_erased(record):
            yield Offer(record, _origin(copy, record))


def _origin(copy: Copy | None, record: Record) -> Origin:
    line = record.line if record.kind == "memory" else None
    if not copy:
        return Origin(record.branch, None, None, line, is_kept=not record.path.endswith(WAITING))
    return _origin_in(copy, record.path, line)


def _default_origin(look: Look, path: str, line: int | None = None) -> Origin:
    if copy := next((copy for copy in look.scan.copies if copy.branch == look.tip.name), None):
        return _origin_in(copy, path, line)
    return Origin(shown_name(look.tip.name, look.home.vault.root), None, None, line)


def _origin_in(copy: Copy, path: str, line: int | None) -> Origin:
    return Origin(copy.label, copy.checkout.top, os.path.normpath(f"{copy.vault.root}/{path}"), line)


def _of_default(look: Look, path: str) -> list[Record]:
    """The records in one of its files that home lacks."""
    keys = set(look.lacking.get(path, ()))
    data = look.git.blob(tables.file_in(look.db, tables.DEFAULT, path)[1] or "")
    return [r for r in read_records(path, data) if r.key in keys and not look.is_erased(r)]


def _choose_version(picture: Picture, look: Look, path: str, changes: list[Offer]) -> None:
    """Choose the version of a document that all see, and report any that competes with it.

    Home's own change wins; else a change that was made to the default branch's version; else that version.
    """
    own = tables.file_in(look.db, look.home.id, path)[0]
    default = own if look.is_home_default else tables.file_in(look.db, tables.DEFAULT, path)[0]
    on_default = _default_origin(look, path)
    if not default and handoff_name(path):  # one that was deleted does not wait again for a change to it
        changes = [change for change in changes if not change.record.over]

    def wins(change: Offer) -> bool:
        if change.record.undone:
            return not default and all(other.record.undone for other in changes)
        return change.record.id == own or change.record.over == default

    winner = next(filter(wins, changes), None)
    if not winner and default and default != own:
        winner = next((Offer(record, on_default) for record in _of_default(look, path)), None)
    if winner and winner.record.id != own:
        picture.texts[path], picture.origins[path] = winner.record.text, winner.origin
    elif not winner and own and own != default:
        picture.texts[path] = None
    shown, version = (winner.origin, winner.record.id) if winner else (on_default, default)
    rivals = [change.origin for change in changes if change.record.id != version and change.origin.worktree]
    if winner and default not in ("", winner.record.over, version):
        rivals.append(on_default)
    picture.problems += [_changed_twice(path, shown, rival) for rival in rivals]


def _changed_twice(path: str, shown: Origin, other: Origin) -> Problem:
    where, both = other.file or f"on the branch {other.branch}", f"{shown.branch} and {other.branch}"
    if handoff_name(path):
        message = f"{both} have different handoffs of this name, and the first is read"
        hint = f"read the other too, and rename it if it is another: {where}"
        return Problem("handoff_clash", message, hint, path)
    message = f"was changed on both {both}, and the first is read"
    return Problem("changed_twice", message, f"git will merge them; the other is {where}", path)
