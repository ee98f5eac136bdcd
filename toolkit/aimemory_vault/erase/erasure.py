"""One erasure: finding every place where the words stand, and then changing them all.

The ids go out before any file changes, so an erasure that is cut short already hides its records, and can be
run again.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import field
from functools import partial
from pathlib import Path

from aimemory_vault.base import mirror, state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import cache_path, cached_vaults, erase_caches, problems
from aimemory_vault.base.dates import today
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.files import replace
from aimemory_vault.base.problems import Failure, Problem, collecting_warnings, failure_of, warn
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.saving import create_file
from aimemory_vault.base.sources import ERASED, scan_sources
from aimemory_vault.base.vault import GENERATED, INDEX, Vault
from aimemory_vault.erase.erasers import PRIVATE, Eraser, Masking, without_index_lines
from aimemory_vault.erase.files import (
    Edit,
    File,
    all_files,
    blank_replaced_logs,
    change_file,
    files_under,
    is_binary,
    is_skipped,
)
from aimemory_vault.erase.git import Repository, Version
from aimemory_vault.notes.personal_desk import desk_note_of, tend_desk
from aimemory_vault.notes.sync import syncing
from aimemory_vault.personal.folder import (
    RESCUED_NOTES,
    files_like,
    is_user,
    memory_files,
    personal_folder,
    proposals_of,
)
from aimemory_vault.project import Project
from aimemory_vault.search.vectors import drop_erased_vectors
from aimemory_vault.worktrees.checkouts import copies_beside, copy_in
from aimemory_vault.worktrees.store import Store, keep_written, records_in

_WAIT_SECONDS = 600
_ROUNDS = 4


@dataclass
class Report:
    """What an erasure changes. It holds none of a secret."""

    files: list[str] = field(default_factory=list)
    staged: list[str] = field(default_factory=list)  # the files that change in git's index
    kept: int = 0  # records in the store
    commits: list[str] = field(default_factory=list)  # these and the stashes still hold it afterwards
    stashes: list[str] = field(default_factory=list)
    done: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.staged or self.kept or self.commits or self.stashes)


@dataclass
class _Found:
    files: list[File]
    staged: list[tuple[Vault, str]]
    kept: set[str]  # the keys of records in the store

    def __bool__(self) -> bool:
        return bool(self.files or self.staged or self.kept)

    @property
    def indexes(self) -> set[Vault]:
        return {vault for vault, _ in self.staged}

    @property
    def vaults(self) -> set[Vault]:
        """Those whose own files change."""
        return {file.vault for file in self.files if not file.name.startswith(PRIVATE)}


class Erasure:
    """Making one changes nothing."""

    def __init__(self, project: Project, eraser: Eraser, personal: Eraser | None = None) -> None:
        """`personal` is for the personal memory, which what is erased from a project leaves alone."""
        self.project, self.vault, self.eraser = project, project.vault, eraser
        self._personal_edits = partial(_personal_edits, project, eraser, personal)
        own = [file for file, _ in self._personal_edits()]
        checkout = checkout_at(str(self.vault.root))
        copies = copies_beside(copy_in(self.vault, checkout)) if checkout else []  # `WORKTREES: off` or not
        self._gits = {copy.vault: Repository(copy) for copy in copies}
        self._vaults, self._store = list(self._gits) or [self.vault], Store(self.vault, copies)
        self._outdated: set[str] = set()  # lines of INDEX.md
        self._refuse_a_partial_view()
        found, git = self._find(), self._gits.get(self.vault)
        present = dict(eraser.changed_ids)
        commits, stashes = git.history_of(eraser) if git and not eraser.is_empty else ([], [])
        eraser.changed_ids |= present  # an old version of a log may have numbered twins otherwise
        if isinstance(eraser, Masking) and (ids := eraser.changed_ids):
            for _ in range(2):  # an end that names a masked start then gets yet another id
                eraser.successors = {old: new for old, new in ids.items() if new and old[0] == "e"}
                found = self._find()
        files = [self._shown(file.path) for file in (*found.files, *own)]
        staged = dict.fromkeys(self._shown(vault.root / path) for vault, path in found.staged)
        # Without any of these, only the notes and the caches are made anew.
        self.needs_approval = bool(found or own or self._unpublished(self.vault))
        self.report = Report(files, list(staged), len(found.kept), commits, stashes)
        # Nothing is written in the project's folders, and their pages' notes copy them.
        for path in self._with_secret(map(self.vault.source_file, scan_sources(self.vault).pages)):
            message = "this holds it too, and is left as it is, since it is the project's"
            self._warn_left(path, message, "take it out, and erase again")

    def carry_out(self) -> None:
        """It looks again after each round, since writers go on, and a sync may rescue an edited note."""
        self._take_off_desk()
        with collecting_warnings():  # they were given with the plan
            edits = list(self._personal_edits())  # anew, since that may have rescued a note
        for file, edit in edits:
            change_file(file, edit, file.name)
        found = self._find()
        for vault in found.indexes:
            self._gits[vault].wait_for_index()
        for _ in range(_ROUNDS):
            with ExitStack() as locks:  # a sync under way may still hold the words
                for vault in self._vaults:
                    if vault == self.vault or (vault.root / state.LOCAL).is_dir():
                        locks.enter_context(vault.lock("sync", _WAIT_SECONDS))
                self._change(found)
                self._erase_caches()
            self._rebuild(found.vaults)
            if not (found := self._find()):
                break
        drop_erased_vectors(Project(self.vault))
        # A sync leaves the notes alone while sources are missing.
        notes = (path for vault in self._vaults for _, path in files_under(vault.root / GENERATED))
        for path in (*(file.path for file in found.files), *self._with_secret(notes)):
            self._warn_left(path, "this still holds it", "erase again")
        self.report.done = True

    def _refuse_a_partial_view(self) -> None:
        with self.project.reading() as db:
            unread = [problem for problem in problems(db) if problem.code in ("unreadable", "not_downloaded")]
        for problem in unread:
            message = f"{self.eraser.name(problem.file or '')} cannot be read, so not all can be erased"
            if not self.eraser.is_empty:
                raise Failure("partial_view", message, problem.hint)
            warn(Problem("partial_view", message, f"{problem.hint}, then sync"))

    def _find(self) -> _Found:
        if self.eraser.is_empty:
            return _Found([], [], set())
        files = list(filter(self._holds, all_files(self._vaults)))
        staged = [(vault, old.path) for vault, git in self._gits.items() for old, _ in self._staged_in(git)]
        records = (record for file in self._store.files() for record in records_in(file))
        kept = {record.key for record in records if self.eraser.kept_as(record) != record}
        return _Found(files, staged, kept)

    def _holds(self, file: File) -> bool:
        try:
            data = file.path.read_bytes()
        except FileNotFoundError:
            return False
        if is_binary(file.name, data) and self.eraser.has_secret(data):
            message = "this holds it too, and is left as it is, since it is not text"
            self._warn_left(file.path, message, "delete or replace it")
        return self._edit(file.name, data) != data or self.eraser.name(file.name) != file.name

    def _staged_in(self, git: Repository) -> Iterator[tuple[Version, bytes | None]]:
        """Each version that changes, with its new bytes."""
        for version, data in git.contents(v for v in git.staged() if not is_skipped(v.path)):
            new = self._edit(version.path, data)
            if new != data or self.eraser.name(version.path) != version.path:
                yield version, new

    def _edit(self, name: str, old: bytes) -> bytes | None:
        new = old if is_binary(name, old) else self.eraser.applied(name, old)
        return without_index_lines(new, self._outdated.__contains__) if new and name == INDEX else new

    def _change(self, found: _Found) -> None:
        if found.kept:
            self._store.rewrite(self._store.files(), self.eraser.kept_as)
        for vault in {self.vault, *found.vaults, *found.indexes}:  # any of them may be merged first
            self._publish(vault)
        for file in found.files:
            change_file(file, partial(self._edit, file.name), self.eraser.name(file.name))
        if not mirror.tend(self.vault.paths, may_drop=True):
            message, hint = "this keeps the local vault's own files", "erase again where git tracks no vault"
            warn(Problem("not_erased", message, hint, mirror.mirror_of(self.vault.paths)))
        for vault in self._vaults:
            blank_replaced_logs(vault, self.eraser)
            self._rename_starting_points(vault)
            if vault in found.indexes:
                self._stage(self._gits[vault], vault)
        self._publish(self.vault)  # those of what was appended meanwhile

    def _publish(self, vault: Vault) -> None:
        if lines := self._unpublished(vault):
            name = f"{ERASED}/{today()}-{os.urandom(6).hex()}.ids"  # which no other checkout can choose
            create_file(vault.path(name), "".join(lines).encode())
            keep_written(vault, name, None)
            self.project.has_written = True

    def _unpublished(self, vault: Vault) -> list[str]:
        lines = (line for data in _ids_files(vault).values() for line in decode(data).text.split("\n"))
        known, ids = {line.partition(" ")[0] for line in lines}, sorted(self.eraser.changed_ids.items())
        return [f"{old} {new}\n" if new else f"{old}\n" for old, new in ids if old not in known]

    def _stage(self, git: Repository, vault: Vault) -> None:
        """The ids go with the change, or a plain `git commit` would leave them out."""
        pairs, tracked = list(self._staged_in(git)), {version.path for version in git.staged()}
        new = [(v._replace(path=self.eraser.name(v.path)), data) for v, data in pairs if data is not None]
        new += [(Version(name, ""), data) for name, data in _ids_files(vault).items() if name not in tracked]
        git.stage([version for version, _ in pairs], new)

    def _rename_starting_points(self, vault: Vault) -> None:
        for path in vault.path(f"{state.LOCAL}/{state.TASKS}").glob("*.json"):
            if successor := self.eraser.changed_ids.get(path.stem):
                replace(path, path.with_stem(successor))
            elif path.stem in self.eraser.changed_ids:
                path.unlink(missing_ok=True)

    def _take_off_desk(self) -> None:
        """The sync that follows writes the project's note anew. If it cannot, no old one is left."""
        name = desk_note_of(self.project.checkouts[0].root)
        try:
            if (personal_folder().root / name).exists():
                tend_desk(leaving=name)
        except (Failure, OSError) as error:
            hint = f"{failure_of(error).problem.message}; run `aimemory sync` in your own terminal"
            warn(Problem("not_erased", "the project's note on the personal desk may still hold it", hint))

    def _erase_caches(self) -> None:
        """A worktree that was removed, or the project before it was moved, has left one too."""
        erase_caches([*self._vaults, *(Vault(root) for root in cached_vaults() if not root.is_dir())])
        for vault in self._vaults:
            vault.path(f"{state.LOCAL}/{state.SPARE_NOTE}").unlink(missing_ok=True)
            if (cache := cache_path(vault)).exists():
                hint = "stop the watcher and any server, then delete it"
                warn(Problem("cache_kept", "this cache may still hold it", hint, str(cache)))

    def _rebuild(self, changed: set[Vault]) -> None:
        """INDEX.md is committed, so it is left alone where no source has changed."""
        for vault in self._vaults:
            has_notes, before = (vault.root / GENERATED).is_dir(), vault.read_text(INDEX).splitlines()
            if not has_notes and not (before and vault in changed):
                continue
            with collecting_warnings() as warnings, syncing(Project(vault)) as run:
                if has_notes:
                    run.write_notes(check_disk=True)
                if before and vault in changed:
                    vault.path(f"{state.LOCAL}/{state.INDEX_LINES}").unlink(missing_ok=True)
                    run.update_index(run.index_entries())
            self._outdated |= set(before).difference(vault.read_text(INDEX).splitlines())
            for problem in warnings:
                if problem.code in ("rescued", "index_not_updated"):
                    warn(problem._replace(message=self.eraser.name(problem.message), file=None))
        mirror.tend(self.vault.paths, may_drop=True)
        with self.project.reading():  # so that the store keeps the masked records
            pass

    def _with_secret(self, paths: Iterable[Path]) -> Iterator[Path]:
        for path in paths:
            with suppress(OSError):
                if self.eraser.has_secret(path.read_bytes()):
                    yield path

    def _warn_left(self, path: Path, message: str, hint: str) -> None:
        warn(Problem("not_erased", message, hint, self._shown(path)))

    def _shown(self, path: Path) -> str:
        folder = self.project.folder
        return self.eraser.name(str(path.relative_to(folder) if path.is_relative_to(folder) else path))


def _ids_files(vault: Vault) -> dict[str, bytes]:
    paths = (path for path in sorted(vault.path(ERASED).glob("*.ids")) if not path.is_symlink())
    return {f"{ERASED}/{path.name}": path.read_bytes() for path in paths}


def _personal_edits(project: Project, of_project: Eraser, own: Eraser | None) -> Iterator[tuple[File, Edit]]:
    """Of the memory, and of the notes that were rescued from the desk. That folder has no log or store."""

    def edited(name: str, data: bytes) -> bytes | None:
        new = erasers[name].edit(name, data)  # a link's address spells its title in a way that none knows
        return re.sub(rb"\(obsidian://open\?path=[^()\s]*\)", b"", new) if new and new != data else new

    folder = personal_folder()
    erasers = dict.fromkeys(files_like(folder, RESCUED_NOTES), of_project)
    erasers |= dict.fromkeys(memory_files(folder), own) if own else {}
    for name in erasers:
        if edited(name, data := folder.path(name).read_bytes()) == data:
            continue
        if is_user(project) or name == proposals_of(project):
            yield File(folder, name, folder.path(name)), partial(edited, name)
        else:
            hint = "only the user can erase it there, in their own terminal"
            warn(Problem("not_erased", "the personal folder holds it too", hint))
