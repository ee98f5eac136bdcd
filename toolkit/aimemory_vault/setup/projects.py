"""Every project on a machine: a row for each, and a search of them all."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from functools import partial
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import cached_vaults, problems
from aimemory_vault.base.paths import FOLDER_NAME
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, failure_of, warn
from aimemory_vault.base.state import MANIFEST
from aimemory_vault.base.vault import Vault, read_manifest
from aimemory_vault.desk import DeskSection
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.log import tables as events
from aimemory_vault.log.listing import Filters
from aimemory_vault.personal.folder import is_agent, only_the_user, project_name
from aimemory_vault.personal.reading import PERSONAL
from aimemory_vault.project import Project
from aimemory_vault.search.hits import Hit, search_vault
from aimemory_vault.sessions.taken_over import still_stuck
from aimemory_vault.setup.seeding import seeded_files
from aimemory_vault.status import desk_now
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.watcher.lock import watcher_state
from aimemory_vault.worktrees.checkouts import home_of

_MOST_ITEMS = 5
_NEVER_SEARCHED = {"node_modules", "site-packages", "__pycache__", "Library", "AppData"}


@dataclass
class ProjectRow:
    name: str
    vault: Path
    needs_you: DeskSection | None = None  # for an agent, only its counts
    waiting: int = 0
    blocking: int = 0
    open_tasks: int = 0
    last_activity: str | None = None
    watcher: bool = False
    outdated: list[str] = field(default_factory=list)  # seeded files
    unreadable: int = 0  # places in its sources
    problem: Problem | None = None  # why nothing else is known


@dataclass
class ProjectHit(Hit):
    project: str = ""


@dataclass
class Projects:
    projects: list[ProjectRow]
    missing: list[Path]  # once synced here, and no longer at that path


def list_projects(folders: Sequence[Path] = ()) -> Projects:
    """The most urgent first, then the most recently active."""
    vaults, missing = _find(folders)
    return Projects(sorted(map(_row, vaults), key=_urgency, reverse=True), missing)


def search_projects(query: str, filters: Filters, kind: str | None, limit: int) -> list[ProjectHit]:
    """Scores of two indexes do not compare. So the projects take turns, those with good matches first."""
    only_the_user(not is_agent(), "search their other projects")
    ranked, vaults = [], _find(())[0]
    for vault, is_personal in [(vault, True) for vault in vaults[:1]] + [(vault, False) for vault in vaults]:
        project, name = Project(vault), project_name(vault.root)
        try:
            read_manifest(vault.root)
            found = project.run(partial(search_vault, project, query, filters, kind, limit, is_personal))
        except WrongUsage:
            raise
        except (Failure, OSError) as error:
            warn(failure_of(error).problem._replace(file=str(vault.root)))
            continue
        for place, hit in enumerate(hit for hit in found.hits if (PERSONAL in hit.flags) == is_personal):
            named = ProjectHit(**vars(hit), project=PERSONAL if is_personal else name)
            named.flags = [flag for flag in hit.flags if flag != PERSONAL] + ["weak"] * found.weak
            ranked.append(((found.weak, len(found.missing), place), named))
    return [hit for _, hit in sorted(ranked, key=lambda pair: pair[0])[:limit]]


def _urgency(row: ProjectRow) -> tuple[object, ...]:
    needs_you = bool(row.needs_you and row.needs_you.count)
    return needs_you, row.blocking > 0, row.waiting > 0, row.last_activity or ""


def _find(folders: Sequence[Path]) -> tuple[list[Vault], list[Path]]:
    """The vaults, and those that are missing."""
    for folder in folders:
        if not folder.is_dir():
            raise Failure("not_a_folder", f"{folder} is not a folder", "name folders that hold projects")
    roots = {root for folder in folders for root in _under(folder)} if folders else set(cached_vaults())
    present = sorted(filter(os.path.lexists, roots))
    return list(dict.fromkeys(map(_home_of, present))), sorted(roots.difference(present))


def _home_of(root: Path) -> Vault:
    """So that a repository is shown once, however many worktrees it has."""
    try:
        return home_of(Vault(root))
    except (Failure, OSError):  # its row will say what is wrong
        return Vault(root)


def _row(vault: Vault) -> ProjectRow:
    row, project = ProjectRow(project_name(vault.root), vault.root), Project(vault)
    try:
        os.listdir(vault.root)
        read_manifest(vault.root)
        project.run(lambda: _count(project, row))
        row.watcher = watcher_state(vault).running
        row.outdated = [file.name for file in seeded_files(vault) if file.is_upgradable]
    except (Failure, OSError) as error:
        row.problem = failure_of(error).problem
    return row


def _count(project: Project, row: ProjectRow) -> None:
    with project.reading() as db:
        needs_you = desk_now(db, project, still_stuck(db), _MOST_ITEMS, None).needs_you
        row.needs_you = replace(needs_you, items=[], more={}) if is_agent() else needs_you
        row.waiting = handoffs.waiting_count(db)
        row.blocking = sum(handoff.priority == "BLOCKING" for handoff in handoffs.waiting(db, row.waiting))
        row.open_tasks = tasks.open_count(db)
        for event in events.latest_work(db, 1):
            row.last_activity = event.date and f"{event.date} {(event.time or '')[:5]}".strip()
        row.unreadable = len(problems(db))


def _under(folder: Path) -> Iterator[Path]:
    for place, children, _ in os.walk(folder.resolve(), onerror=lambda e: warn(failure_of(e).problem)):
        here = Path(place)
        if here.name == FOLDER_NAME or (".aimemory" in children and os.path.isfile(here / MANIFEST)):
            yield here
            children.clear()
        elif FOLDER_NAME in children:  # it may be a link, which the walk does not follow
            yield (here / FOLDER_NAME).resolve()
            children.remove(FOLDER_NAME)
        children[:] = [name for name in children if name[0] != "." and name not in _NEVER_SEARCHED]
