"""Bringing the notes and INDEX.md up to date, once."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from aimemory_vault.base.cloud import cloud_service
from aimemory_vault.base.database import Db, get_meta, has_changed, problems, set_meta, transaction
from aimemory_vault.base.git import run_git, tracks_any
from aimemory_vault.base.merge_driver import register_if_missing
from aimemory_vault.base.names import page_path
from aimemory_vault.base.problems import Failure, Problem, collecting_warnings, failure_of, warn, warn_of_all
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.sources import Scan
from aimemory_vault.base.state import IGNORE_FILE
from aimemory_vault.base.vault import GENERATED, INDEX, Vault
from aimemory_vault.index.refresh import cache_of, current_cache, refresh_sessions, shows_own_files
from aimemory_vault.log import tables as events
from aimemory_vault.log.files import drain
from aimemory_vault.log.sessions import SESSIONS
from aimemory_vault.notes import tables as rendered
from aimemory_vault.notes.disk import Disk, SyncReport, note_signature, notes_on_disk, session_shown_in
from aimemory_vault.notes.index_file import Entries, update_index
from aimemory_vault.notes.personal_desk import keep_on_desk
from aimemory_vault.notes.project_overview import fill_overview
from aimemory_vault.project import Project
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.store import forgotten_keys
from aimemory_vault.worktrees.checkouts import scan_repository

_BATCH = 1000  # notes in one transaction, so that other commands get their turn at the cache


def sync(project: Project, on_any_branch: bool = True, check_disk: bool = True) -> SyncReport:
    """In a dry run, report what would change. Unless `on_any_branch`, INDEX.md may have to wait."""
    if not project.dry_run:
        drain(project.vault)
    fill_overview(project, is_asked=on_any_branch)
    with syncing(project) as run:
        run.write_notes(check_disk)
        if not check_disk:  # a command that is run again still clears away what it left when it was killed
            run.disk.remove_abandoned()
        is_due = on_any_branch or may_change_index(project.vault)
        run.update_index(run.index_entries() if is_due else {})
    if run.report.index == "held":
        warn(Problem("index_not_updated", "not updated, because it is being saved", "sync again", INDEX))
    return run.report


def may_change_index(vault: Vault) -> bool:
    """Unasked. Two branches would conflict in it, and a checkout that was clean would refuse a pull."""
    if is_off_default_branch(str(vault.root)):
        return False
    if not vault.path(SESSIONS).is_dir():
        return True  # work.log has changed too
    changed = run_git(vault.root, "status", "--porcelain", "--untracked-files=no")
    return changed != "" or not tracks_any(vault.root, INDEX)


def sync_after_writing(project: Project, check_disk: bool = False) -> None:
    """Only warns if it fails: an error would make the author repeat a write that is done."""
    try:
        if (home := project.home) is project:
            sync(project, on_any_branch=False, check_disk=check_disk)
            return
        if (home.vault.root / GENERATED).is_dir():
            with suppress(OSError), collecting_warnings(), syncing(home) as run:  # a sandbox may forbid it
                run.write_notes()
                return
        with project.reading():  # so that the store keeps what this linked worktree has written
            pass
    except (Failure, OSError) as error:
        problem = failure_of(error).problem
        warn(Problem("not_synced", f"written, but the notes are behind: {problem.message}", problem.hint))


def mark_edited(vault: Vault, paths: list[str]) -> bool:
    """Have the next sync restore those of these notes that are not as the last left them. Tells if any is."""
    if not paths:
        return False
    with current_cache(Project(vault)) as db:
        found = {path: signature for path in paths if (signature := note_signature(vault.root / path))}
        return rendered.mark_differing(db, found)


@contextmanager
def syncing(
    project: Project, scans: Mapping[Path, Scan] | None = None, wait: float = 600
) -> Iterator["Sync"]:
    """Take the lock, and refresh the cache. `scans` are those that the caller has just made, by vault."""
    vault = project.vault
    with project.lock("sync", wait):
        checkouts = scan_repository(vault, scans)
        scan = checkouts.of(vault).scan if checkouts else (scans or {}).get(vault.root)
        with cache_of(project, vault, checkouts, scan) as db:
            yield Sync(project, db, scan)


class Sync:
    def __init__(self, project: Project, db: Db, scan: Scan | None) -> None:
        self.project, self.db, self.scan, self.report = project, db, scan, SyncReport()
        self.disk = Disk(project.vault, self.report, project.dry_run)
        self._unread = [p.file or "" for p in problems(db) if p.code in ("unreadable", "not_downloaded")]

    def write_notes(self, check_disk: bool = False) -> None:
        """`check_disk` also looks for deleted or edited notes, and for what killed commands left."""
        db, vault, dry_run = self.db, self.project.vault, self.project.dry_run
        lacks_more = any(name == INDEX or not name.lower().endswith(".md") for name in self._unread)
        if lacks_more and vault.path(page_path("overview")).exists():
            return  # every note may rest on a log, or on the settings
        # The folder was deleted. A sync that was under way may have made it again, but without this file.
        check_disk = check_disk or not (vault.root / GENERATED / IGNORE_FILE).exists()
        if not dry_run:
            register_if_missing(vault.root)  # for what was written with a shell or an editor
            vault.ignored_folder(GENERATED)
        if check_disk:
            self.disk.remove_abandoned()
            refresh_sessions(db, vault, thorough=True)
        strays = _compare_with_disk(db, vault) if check_disk or not get_meta(db, "disk_checked") else set()
        _mark_affected(db)
        # Notes in a folder that a service carries away leave out what was said in sessions.
        is_synced = bool(sessions.latest(db, 1) and cloud_service(vault.root))
        if is_synced != get_meta(db, "is_synced", False):
            with transaction(db):
                rendered.mark_all(db)
                set_meta(db, "is_synced", is_synced)
        if is_changed := bool(rendered.dirty_count(db)):
            strays -= self._write_dirty()
        if strays and not self._unread:
            for path in sorted(strays - _of_other_devices(db, vault, strays)):
                self.disk.discard(path, was_ours=False)
        if not dry_run:
            set_meta(db, "disk_checked", not self._unread)  # or the notes that were kept would be forgotten
            keep_on_desk(db, self.project, is_changed)

    def update_index(self, entries: Entries, may_write: bool = True, patience: float = 3) -> None:
        """`patience` is how many seconds to wait for someone who is saving INDEX.md."""
        project, report = self.project, self.report
        may_write = may_write and not project.dry_run
        if self._unread:
            report.index = "partial"
            message = "some sources cannot be read, so no note is deleted and INDEX.md is left as it is"
            warn(Problem("partial_view", message, "sync again once they can"))
        else:
            report.index = update_index(project.vault, entries, may_write, patience, self.disk.renamed)
        if project.dry_run and report.index == "held":
            report.index = "updated"
        report.events = events.total(self.db)
        warn_of_all(problems(self.db))

    def index_entries(self) -> Entries:
        """INDEX.md is committed, so it must not depend on what other checkouts hold."""
        if shows_own_files(self.db):
            return _index_entries(self.db)
        with cache_of(self.project, self.project.vault, scan=self.scan, variant="own") as db:
            return _index_entries(db)

    def _write_dirty(self) -> set[str]:
        """Returns the paths of the notes that were rendered."""
        from aimemory_vault.notes.kinds import KINDS

        db, disk = self.db, self.disk
        done, total, written = 0, rendered.dirty_count(db), set[str]()
        for name, kind in KINDS.items():
            keys = rendered.dirty_keys(db, name)
            for start in range(0, len(keys), _BATCH):
                batch = keys[start : start + _BATCH]
                with transaction(db):
                    new = [(key, note.path, disk.put(note)) for key, note in kind.render(db, batch)]
                    written.update(path for _, path, _ in new)
                    if not self._unread or name == "session":  # a forgotten one has to go
                        for path in rendered.paths_of(db, name, batch) - written:
                            disk.discard(path, was_ours=True)
                    if not self.project.dry_run:
                        rendered.record(db, name, batch, new)
                done += len(batch)
                self.project.progress(done, max(done, total))
        return written


def _compare_with_disk(db: Db, vault: Vault) -> set[str]:
    """Mark the notes that are not as they were left, and return the files that are not known at all."""
    known, unknown, differing = rendered.signatures(db), set(), {}
    for path, signature in notes_on_disk(vault):
        if path not in known:
            unknown.add(path)
        elif known.pop(path) != signature:
            differing[path] = signature
    rendered.mark_differing(db, differing | dict.fromkeys(known, "gone"))
    return unknown


def _of_other_devices(db: Db, vault: Vault, strays: set[str]) -> set[str]:
    """The notes of sessions that this store has never held, as a synced folder brings them."""
    keys = {path: key for path in strays if (key := session_shown_in(vault, path))}
    forgotten = forgotten_keys(str(vault.store)) if keys else ()
    return {path for path, key in keys.items() if key not in forgotten and not sessions.by_key(db, key)}


def _mark_affected(db: Db) -> None:
    if has_changed(db):
        from aimemory_vault.notes.kinds import mark_affected  # not needed when there is nothing to do

        with transaction(db):
            mark_affected(db)


def _index_entries(db: Db) -> Entries:
    _mark_affected(db)
    entries: Entries | None = get_meta(db, "index_entries")
    if entries is None:
        from aimemory_vault.notes.lists import index_entries

        with transaction(db):
            entries = index_entries(db)
            set_meta(db, "index_entries", entries)
    return entries
