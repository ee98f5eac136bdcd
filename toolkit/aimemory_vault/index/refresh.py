"""Bringing a cache level with the sources. A first build is the same work on an empty cache.

A repository has one cache, which shows its home checkout with the records of all the others laid
over it. A checkout needs one of its own only for what must not depend on the others, or for its own notes.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from aimemory_vault.base.database import (
    Db,
    cache_path,
    cache_places,
    column,
    connected,
    get_meta,
    set_meta,
    transaction,
)
from aimemory_vault.base.names import Naming, use_naming
from aimemory_vault.base.problems import CacheFault
from aimemory_vault.base.sources import Scan, scan_sources
from aimemory_vault.base.vault import Vault
from aimemory_vault.project import Project
from aimemory_vault.sessions.delivered import Delivered
from aimemory_vault.sessions.reverts import note_reverts
from aimemory_vault.sessions.store import changed_ns
from aimemory_vault.worktrees.checkouts import RepositoryScan, scan_repository


@contextmanager
def current_cache(project: Project) -> Iterator[Db]:
    """With the records of all checkouts."""
    checkouts = scan_repository(project.vault)
    project.checkouts = [copy.vault for copy in checkouts.copies] if checkouts else [project.vault]
    with cache_of(project, project.checkouts[0], checkouts) as db:
        yield db


@contextmanager
def cache_of_own_files(project: Project) -> Iterator[Db]:
    vault, checkouts = project.vault, scan_repository(project.vault)
    if not checkouts or checkouts.home.copy.vault == vault:
        with cache_of(project, vault, checkouts) as db:
            if shows_own_files(db):
                yield db
                return
    with cache_of(project, vault, scan=checkouts.of(vault).scan if checkouts else None, variant="own") as db:
        yield db


@contextmanager
def cache_of(
    project: Project,
    base: Vault,
    checkouts: RepositoryScan | None = None,
    scan: Scan | None = None,
    variant: str = "all",
) -> Iterator[Db]:
    """The cache that shows one checkout, with the others laid over it if they are given."""
    for path in cache_places(cache_path(base, variant), project.vault, project.failed_caches):
        is_level = False
        try:
            with connected(path, base, project.vault, project.failed_caches) as db:
                with project.while_reading():
                    _refresh(db, base, checkouts.around(base) if checkouts else scan or scan_sources(base))
                    _refresh_heard(db, base)
                    if variant == "all":
                        refresh_sessions(db, base)
                # Every note and result needs it, so it is not passed along but set for this thread.
                titles = get_meta(db, "handoff_titles", {})
                use_naming(Naming(**get_meta(db, "naming", {}), handoff_titles=titles))
                is_level = True
                yield db
                return
        except CacheFault:
            if is_level:
                raise


def shows_own_files(db: Db) -> bool:
    """Whether the other checkouts change nothing about what this cache shows."""
    return not get_meta(db, "is_overlaid")


def refresh_sessions(db: Db, vault: Vault, thorough: bool = False) -> None:
    """Writers touch the logs' folder, so one stat mostly settles it. `thorough` finds edits by hand too."""
    store = str(vault.store)
    stamp = changed_ns(store)
    if stamp != get_meta(db, "captured", 0) or (thorough and stamp):
        from aimemory_vault.sessions.tables import ingest_sessions

        ingest_sessions(db, store, stamp)
    if stamp and note_reverts(db, vault):
        refresh_sessions(db, vault, thorough=True)


def _refresh(db: Db, base: Vault, scan: RepositoryScan | Scan) -> None:
    stamp = scan.digest if isinstance(scan, Scan) else scan.stamp()
    # A file that could not be read may come back with its stats unchanged, as when iCloud downloads it.
    if get_meta(db, "look") == stamp and not column(db, "SELECT 1 FROM problems WHERE code = 'unreadable'"):
        return
    from aimemory_vault.index.ingest import show_checkout, show_repository  # only when there is work

    with transaction(db):  # round all of it, so that an older view never replaces a newer one
        if isinstance(scan, Scan):
            show_checkout(db, base, scan)
        else:
            stamp = show_repository(db, scan)
        set_meta(db, "look", stamp)


def _refresh_heard(db: Db, vault: Vault) -> None:
    anybody = Delivered.to_anybody(str(vault.store), str(vault.root))
    if (stamp := anybody.heard_ns()) != get_meta(db, "heard_ns", 0):
        from aimemory_vault.index.handoffs import update_heard

        update_heard(db, anybody, stamp)
