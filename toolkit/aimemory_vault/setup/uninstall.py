"""Removing all that the toolkit has put outside a project's vault."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import field
from functools import partial
from pathlib import Path

from aimemory_vault.base import mirror, state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import cache_folder
from aimemory_vault.base.git import run_git
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.problems import Failure, collecting_warnings
from aimemory_vault.base.repository import all_checkouts, checkout_at
from aimemory_vault.base.vault import GENERATED, Vault
from aimemory_vault.log.files import append
from aimemory_vault.notes.personal_desk import desk_note_of, tend_desk
from aimemory_vault.notes.sync import syncing
from aimemory_vault.personal.folder import personal_folder
from aimemory_vault.project import Project
from aimemory_vault.sessions.store import captured_keys, erase, failure_logs_in_use, read_story
from aimemory_vault.setup.connect import connect, is_connected, user_harnesses
from aimemory_vault.setup.init import ONCE_LOCAL, make_ordinary
from aimemory_vault.setup.service import remove_service
from aimemory_vault.watcher.commands import stop_watcher
from aimemory_vault.watcher.lock import watcher_state
from aimemory_vault.worktrees.unmerged import list_unmerged


@dataclass
class Item:
    kind: str
    what: str


@dataclass
class Uninstall:
    only_here: list[Item]  # sessions, records and files that go with the store
    removals: list[Item]
    user_hooks: list[str]  # the harnesses whose hooks serve all projects, and so stay
    removed: bool = False
    skipped: list[str] = field(default_factory=list)  # wiring that someone has edited


def uninstall(project: Project, may_remove: Callable[[Uninstall], bool]) -> Uninstall:
    vault, only_here = project.vault, list(_only_in_the_store(project))
    vaults = [vault]
    if own := checkout_at(str(vault.root.parent)):
        roots = (Path(checkout.top, vault.root.relative_to(own.top)) for checkout in all_checkouts(own))
        vaults += [Vault(root, near=root.parent) for root in roots if root.resolve() != vault.root]
    is_ours = mirror.tend(vault.paths)  # else any wiring came with the vault that lies over a local one
    wired = [each for each in vaults if is_ours and is_connected(each)]
    files = _unwire(wired, dry_run=True)
    wiring = [Item("wiring", "our lines in " * (action != "removed") + file) for file, action in files]
    steps = list(_steps(vault, vaults))
    done = Uninstall(only_here, [*wiring, *(item for item, _ in steps)], [h.name for h in user_harnesses()])
    if project.dry_run or not done.removals or not may_remove(done):
        return done
    done.skipped = [file for file, action in _unwire(wired, dry_run=False) if action == "skipped"]
    for _, act in steps:
        act()
    done.removed = True
    return done


def _only_in_the_store(project: Project) -> Iterator[Item]:
    vault, store = project.vault, str(project.vault.store)
    for key in captured_keys(store):
        yield Item("session", f"{key}: {shorten(read_story(store, key).request, 80)}")
    for path in sorted((vault.store / state.EDITED).glob("*/*.md")):
        yield Item("edited note", str(path))
    if mirror.is_local(vault.paths):
        if not mirror.tend(vault.paths, may_drop=True):
            kept = mirror.mirror_of(vault.paths)
            names = mirror.files_in(kept).keys() & mirror.tracked_files(str(vault.root))
            yield from (Item("local file", os.path.join(kept, name)) for name in sorted(names))
    elif vault.store.is_dir():
        records = (record for record in list_unmerged(project).records if not record.worktree)
        yield from (Item(record.kind, f"{record.id}: {record.summary}") for record in records)


def _unwire(vaults: list[Vault], dry_run: bool) -> Iterator[tuple[str, str]]:
    for vault in vaults:
        with collecting_warnings():
            done = connect(Project(vault, dry_run=dry_run), remove=True)
        yield from ((os.path.join(done.project or "", change.file), change.action) for change in done.changes)


def _steps(vault: Vault, in_all_checkouts: list[Vault]) -> Iterator[tuple[Item, Callable[[], object]]]:
    """The personal memory serves every project, and stays."""
    for each in in_all_checkouts:
        if (service := remove_service(Project(each, dry_run=True))).changed:
            yield Item("service", str(service.file)), partial(remove_service, Project(each))
    if (watcher := watcher_state(vault)).running:
        yield Item("watcher", f"process {watcher.pid}"), partial(stop_watcher, vault)
    if captured_keys(str(vault.store)):
        yield Item("sessions", "their words in the notes"), partial(_forget_sessions, in_all_checkouts)
    if mirror.is_local(vault.paths):
        what = f"the rule that hides {vault.root} from git; a line in its own .gitignore takes its place"
        yield Item("git config", what), partial(_hide_from_within, vault)
    # Another vault of the repository needs the merge driver too.
    manifests = run_git(vault.project, "ls-files", "-z", "--", f":/*{state.MANIFEST}") or ""
    if all(vault.root in (vault.project / name).resolve().parents for name in manifests.split("\0")[:-1]):
        config = partial(run_git, vault.project, "config", "--local")
        keys = (config("--name-only", "--get-regexp", r"^merge\.aimemory(-entries)?\.") or "").split()
        for section in sorted({key.rpartition(".")[0] for key in keys}):
            yield Item("git config", section), partial(config, "--remove-section", section)
    for pattern in (f"*{short_hash(str(each.root))}*" for each in in_all_checkouts):
        if any(cache_folder().glob(pattern)) or captured_keys(str(vault.store)):
            yield Item("cache", str(cache_folder() / pattern)), partial(_remove, cache_folder(), pattern)
    for log in map(Path, failure_logs_in_use(str(vault.store))):
        if not log.is_relative_to(vault.store):
            yield Item("hooks' failures", str(log)), log.unlink
    if any(path.name != state.OTHER_STORES for path in vault.store.glob("*")):
        yield Item("store", str(vault.store)), partial(_remove_store, vault.store)
    for name in (desk_note_of(each.root) for each in in_all_checkouts):
        if (note := personal_folder().root / name).exists():
            yield Item("desk note", str(note)), partial(tend_desk, leaving=name)


def _forget_sessions(vaults: list[Vault]) -> None:
    store = str(vaults[0].store)
    erase(store, captured_keys(store))
    for vault in (vault for vault in vaults if (vault.root / GENERATED).is_dir()):
        with suppress(Failure), collecting_warnings(), syncing(Project(vault)) as run:
            run.write_notes(check_disk=True)


def _hide_from_within(vault: Vault) -> None:
    """A local vault was never meant for the next `git add -A`."""
    if mirror.tend(vault.paths):  # else a tracked vault lies in its place
        append(vault.path(state.IGNORE_FILE), ONCE_LOCAL)
    make_ordinary(vault)


def _remove_store(store: Path) -> None:
    _remove(store, "*")
    for folder in (store, *store.parents):
        if any(folder.iterdir()):
            break
        folder.rmdir()


def _remove(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
        elif path.name != state.OTHER_STORES:  # which are those of the repository's other vaults
            shutil.rmtree(path)
