"""Keeping a vault current. File events only wake the loop; a scan of the sources is the truth."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import field
from pathlib import Path

from aimemory_vault.base import git
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import is_ready
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem, collecting_warnings, failure_of
from aimemory_vault.base.sources import Scan, scan_sources
from aimemory_vault.base.state import CAPTURED, IGNORE_FILE
from aimemory_vault.base.system import modified_ns
from aimemory_vault.base.vault import GENERATED, INDEX, Vault, read_manifest, tend_mirror
from aimemory_vault.log.files import drain
from aimemory_vault.log.rotation import rotate_if_due
from aimemory_vault.notes.sync import mark_edited, may_change_index, syncing
from aimemory_vault.project import Project
from aimemory_vault.search.index import searching
from aimemory_vault.search.vectors import update_vectors
from aimemory_vault.sessions.delivered import Delivered
from aimemory_vault.sessions.recording import end_dead_sessions
from aimemory_vault.sessions.store import changed_ns
from aimemory_vault.watcher.events import FileEvents, Folder, log
from aimemory_vault.watcher.upgrades import UpgradeCheck
from aimemory_vault.worktrees.checkouts import scan_repository

_SETTLE_SECONDS = 0.012  # lets the steps of one save land together, and the file system's clock tick
_POLL_SECONDS = 0.5
_BACKSTOP_SECONDS = 2
_RETRY_SECONDS = 0.15
_QUIET_SECONDS = 0.3
_INDEXING_SECONDS = 3
_IDLE_SHARE = 0.004  # of a core, for scans that find nothing
_MANY_EVENTS = 30_000  # building a cache of more leaves memory that Python never gives back
_GIT_FOLDERS = ("worktrees", "refs/heads", "refs/remotes/origin", "reftable")  # checkouts and branches


@dataclass
class _State:
    scans: dict[Path, Scan]  # of each checkout's vault
    others: tuple[object, ...]  # change with the branches, the store, sessions' logs and what was heard
    folders: list[Folder] = field(compare=False)


class Watcher:
    def __init__(self, vault: Vault, poll: bool, rotates: bool = False) -> None:
        self.vault, self.rotates, self.stopping = vault, rotates, False
        self._events = FileEvents(poll)
        self._synced = _State({}, (), [])
        self._started_ns, self._full_scan_due = time.monotonic_ns(), 0.0
        self._retry_in: float | None = None
        self._reported: dict[str, list[Problem]] = {}  # by the work that met them
        self._disk_checked = self._is_unindexed = self._index_was_current = False
        self._event_count = 0

    def stop(self) -> None:
        """Safe in a signal handler, which must not take the lock of an Event."""
        self.stopping = True
        threading.Thread(target=self._events.woken.set).start()

    def run(self) -> str | None:
        """Until it is stopped, or has a reason to start again, which it returns."""
        upgrade, had_cache = UpgradeCheck(), is_ready(self.vault)
        with closing(self._events):
            while not self.stopping:
                if upgrade.is_upgraded():
                    return "the toolkit was upgraded"
                state = self._scan()
                if self._events.watch_sources(state.folders):
                    continue  # something may have changed just before it was watched
                if state != self._synced or self._retry_in or self._finds_edits():
                    self._synced, self._retry_in = state, None
                    if not self._attempt("a sync", self._sync):
                        self._retry_in = _BACKSTOP_SECONDS * 2
                    if not had_cache and self._event_count > _MANY_EVENTS and is_ready(self.vault):
                        return "the cache is built, and its memory is to be freed"
                self._wait()
        return None

    def _scan(self) -> _State:
        """After a file event, only the checkouts that raised one are scanned again."""
        began, vault, store = time.process_time(), self.vault, str(self.vault.store)
        # A killed harness raises no event. An import fails while an upgrade is under way.
        with suppress(Failure, OSError, ImportError), collecting_warnings():
            end_dead_sessions(store)
        changed = self._events.changed_roots()
        known = self._synced.scans if changed and time.monotonic() < self._full_scan_due else {}
        unchanged = {root: scan for root, scan in known.items() if root not in changed}
        in_store = changed_ns(store), Delivered.to_anybody(store, str(vault.root)).heard_ns()
        try:
            repository = scan_repository(vault, unchanged)
        except (Failure, OSError):  # a worktree is going; the sync reports whatever lasts
            repository = None
        if repository:
            scans = {checkout.copy.vault.root: checkout.scan for checkout in repository.checkouts}
            of_git = [(Path(repository.home.copy.checkout.common), name) for name in _GIT_FOLDERS]
        else:
            scans, of_git = {vault.root: scan_sources(vault)}, []
        if not unchanged:
            usual = _POLL_SECONDS if self._events.is_polling else _BACKSTOP_SECONDS
            self._full_scan_due = time.monotonic() + max(usual, (time.process_time() - began) / _IDLE_SHARE)
        # Only so many are watched, so those that matter most come first.
        inner = [(root, name) for root, scan in scans.items() for name in scan.folders[1:]]
        inner.sort(key=lambda folder: folder[1] != "sessions/")
        folders = [*((root, "") for root in scans), *of_git, (vault.store / CAPTURED, ""), *inner]
        return _State(scans, (repository and repository.outside_files(), *in_store), folders)

    def _finds_edits(self) -> bool:
        if self._disk_checked and not os.path.isdir(self.vault.root / GENERATED):
            self._disk_checked = False
            return True
        try:
            return mark_edited(self.vault, self._events.saved_notes())
        except (Failure, OSError):
            self._disk_checked = False  # so the sync looks at every note, or reports what is wrong
            return True

    def _wait(self) -> None:
        woken = self._events.woken
        if self._is_unindexed and not self._retry_in and not woken.wait(_QUIET_SECONDS):
            self._attempt("indexing", self._index)
        if woken.wait(self._retry_in or max(0, self._full_scan_due - time.monotonic())):
            time.sleep(_SETTLE_SECONDS)
            woken.clear()

    def _attempt(self, name: str, work: Callable[[], None]) -> bool:
        """False if it is worth trying again. A problem is logged once, for as long as it lasts."""
        is_done = True
        with collecting_warnings() as problems:
            try:
                if os.path.isdir(self.vault.root):  # a branch may lack it
                    work()
                else:
                    self._disk_checked = self._is_unindexed = False
            except (Failure, OSError) as error:
                problems.append(failure_of(error).problem)
                is_done = False
            except Exception:
                log.exception("%s failed; watching goes on", name)
        for problem in problems:
            if problem not in self._reported.get(name, ()):
                log.warning("%s", problem)
        self._reported[name] = problems
        return is_done

    def _index(self) -> None:
        """Prepare for searches while nothing else is to do, and stop as soon as something is."""
        until = time.monotonic() + _INDEXING_SECONDS

        def check_time(done: int, total: int) -> None:
            if self._events.woken.is_set() or time.monotonic() > until:
                self._is_unindexed, self._full_scan_due = True, 0  # look for changes now, and go on
                raise TimeoutError

        self._is_unindexed, project = False, Project(self.vault, progress=check_time)
        with suppress(TimeoutError), collecting_warnings():
            with searching(project):  # for the hooks, which have no time to build its index
                pass
            update_vectors(project)

    def _sync(self) -> None:
        vault, scans, self._is_unindexed = self.vault, self._synced.scans, True
        tend_mirror(vault, may_restore=False)
        read_manifest(vault.root)
        project = Project(vault, progress=self._check_stop)
        scan = scan_sources(vault) if self._tend_log(project) else scans[vault.root]
        # A sync that was under way when the folder went has made it again, but without this file.
        check_disk = not self._disk_checked or not os.path.exists(vault.root / GENERATED / IGNORE_FILE)
        with syncing(project, scans | {vault.root: scan}) as run:
            run.write_notes(check_disk)
            entries = run.index_entries()
            if not may_change_index(vault):
                entries = {"documents": entries["documents"]}
            run.update_index(entries, self._may_write_index(scan), patience=0)
        report, self._disk_checked, self._event_count = run.report, True, run.report.events
        if check_disk:
            self._events.watch_notes(vault.root)
        if report.changed:
            log.info("%s", report.words())
        if report.index != "held":
            self._index_was_current = True
        elif not self._waits_for_a_change(scan):
            self._retry_in = _RETRY_SECONDS

    def _check_stop(self, done: int, total: int) -> None:
        if self.stopping:
            raise KeyboardInterrupt

    def _tend_log(self, project: Project) -> bool:
        """Finish or make a rotation, unless that would get in git's way. Tells whether a log changed."""
        root, changed_at = self.vault.root, modified_ns(self.vault.root / WORK_LOG)
        if not changed_at or git.is_at_work(root, changed_at):
            return False
        may_rotate = self.rotates and not git.has_moved_since(root, changed_at)
        return drain(self.vault) | bool(may_rotate and rotate_if_due(project).moved)

    def _may_write_index(self, scan: Scan) -> bool:
        """Not while git is at work: our change to a tracked file would block a checkout, merge or stash."""
        has_gone = self._index_was_current and INDEX not in scan.signatures
        if has_gone and time.time_ns() - scan.newest_ns < 10**9:
            return False  # an editor that saves by deleting first is about to put it back
        return not git.is_at_work(self.vault.root, scan.newest_ns) and not self._waits_for_a_change(scan)

    def _waits_for_a_change(self, scan: Scan) -> bool:
        started_ns = time.time_ns() - (time.monotonic_ns() - self._started_ns)  # by the clock as it is now
        since = max(scan.newest_ns, started_ns)
        return git.has_moved_since(self.vault.root, since) or git.has_restored(self.vault.root / INDEX, since)
