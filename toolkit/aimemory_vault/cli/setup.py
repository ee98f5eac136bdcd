"""`aimemory demo`, `upgrade`, `uninstall` and `projects`."""

from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aimemory_vault.base.inert import counted
from aimemory_vault.base.problems import Failure, warn
from aimemory_vault.base.vault import GENERATED, locate_vault
from aimemory_vault.cli.frame import (
    DRY_RUN,
    DryRunOption,
    Heading,
    Reply,
    VaultOption,
    YesOption,
    agrees,
    command,
    new_app,
    open_project,
)
from aimemory_vault.cli.lines import columns
from aimemory_vault.project import Project

if TYPE_CHECKING:
    from aimemory_vault.setup.projects import ProjectRow
    from aimemory_vault.setup.uninstall import Uninstall

app = new_app()

_HEADINGS = ("Project", "Waiting", "Blocking", "Tasks", "Last activity", "Watcher", "Outdated", "Vault")


@command(app, "demo")
def demo(
    path: Annotated[Path, Argument(readable=False, help="A new or empty folder.")] = Path("aimemory-demo"),
) -> Reply:
    """Build an invented sample project, sync it and show its status.

    Example: aimemory demo ~/aimemory-demo
    """
    from aimemory_vault.cli.status import status_lines
    from aimemory_vault.setup.demo import build_demo

    status = build_demo(path)
    opening = Heading(f"In Obsidian, choose 'Open folder as vault' and pick {status.vault}")
    otherwise = "With any other Markdown viewer, start at generated/Overview.md in that folder."
    return Reply(status, [*status_lines(status), "", opening, otherwise])


@command(app, "upgrade", DRY_RUN)
def upgrade(
    project: Project,
    replace: Annotated[
        list[str] | None,
        Option("--replace", metavar="FILE", help="Take the shipped file; yours goes to rescued/."),
    ] = None,
) -> Reply:
    """Refresh the seeded files that you have not changed, and show a diff for those that you have.

    Example: aimemory upgrade --dry-run
    """
    from aimemory_vault.notes.sync import sync_after_writing
    from aimemory_vault.setup.connect import wiring_problems
    from aimemory_vault.setup.seeding import upgrade_vault

    done = upgrade_vault(project, replace or ())
    if (project.vault.root / GENERATED).is_dir() and not project.dry_run:  # new pages need the new notes
        sync_after_writing(project, check_disk=True)
    for problem in wiring_problems(project.vault):
        warn(problem)
    lines: list[str] = []
    for kept in done.kept:
        lines += [Heading(f"Kept your {kept.file}"), *kept.diff.split("\n"), ""]
    changes = [
        f"{future if project.dry_run else past} {name}"
        for past, future, names in (
            ("Added", "Would add", done.created),
            ("Refreshed", "Would refresh", done.refreshed),
            ("Added defaults to", "Would add defaults to", done.merged),
            ("Saved yours as", "Would save yours as", done.rescued),
        )
        for name in names
    ]
    lines += [f"Left out {name}, which you deleted" for name in done.deleted]
    lines += changes or ["Nothing to refresh."]
    if done.kept or done.deleted:
        lines.append("To take the shipped version of a file: aimemory upgrade --replace FILE")
    return Reply(done, lines)


@command(app, "uninstall")
def uninstall_(yes: YesOption = False, dry_run: DryRunOption = False, vault: VaultOption = None) -> Reply:
    """Remove this project's wiring, service, git config, caches and store, after asking. The vault stays.

    Example: aimemory uninstall --dry-run
    """
    from aimemory_vault.setup.uninstall import uninstall

    project = open_project(locate_vault(vault), dry_run=dry_run)
    done = uninstall(project, lambda plan: agrees("Remove all this?", _plan_lines(plan), yes))
    if not done.removals:
        lines = ["Nothing to remove."]
    elif dry_run:
        lines = _plan_lines(done)
    elif not done.removed:
        return Reply(done, ["Nothing was removed."])
    else:
        lines = [f"Uninstalled. {project.vault.root} stays, and is yours to keep or delete."]
        lines.append("Your personal memory stays too, for your other projects.")
        lines += [f"Left alone, since it was edited or cannot be written: {file}" for file in done.skipped]
    if done.user_hooks:
        lines.append(
            "Your own hooks serve all projects, and go on acting here while the vault exists. "
            "`aimemory connect --user --remove` takes them out."
        )
    return Reply(done, lines)


def _plan_lines(plan: "Uninstall") -> list[str]:
    lost, removals = (columns(map(astuple, items)) for items in (plan.only_here, plan.removals))
    caution = Heading("No checkout has these, and they are lost unless a branch or stash holds them:")
    first = [caution, *lost] if lost else ["Nothing exists only in the store."]
    return [*first, Heading("To be removed:"), *removals]


@command(app, "projects")
def projects(
    folders: Annotated[
        list[Path] | None,
        Argument(
            readable=False, metavar="FOLDER", help="Where to look. Default: the vaults used on this machine."
        ),
    ] = None,
) -> Reply:
    """Show what needs you in every project, then a table of their handoffs, tasks and watchers.

    Example: aimemory projects ~/code
    """
    from aimemory_vault.notes.personal_desk import tend_desk
    from aimemory_vault.setup.projects import list_projects

    found = list_projects(folders or ())
    with suppress(OSError, Failure):
        tend_desk()
    heading, *rows = columns([_HEADINGS, *map(_cells, found.projects)], indent="")
    none = "No vaults were found. Name a folder to search, or run `aimemory init`."
    lines = [*_needs_you_lines(found.projects), Heading(heading) if rows else none]
    for project, row in zip(found.projects, rows, strict=True):
        lines.append(row)
        if project.problem:
            lines.append(f"  {project.problem}")
        elif project.unreadable:
            lines.append(f"  {counted(project.unreadable, 'problem')}; run `aimemory doctor` there")
    if any(project.outdated for project in found.projects):
        lines.append("`aimemory upgrade --vault PATH` refreshes a vault's outdated files.")
    if found.missing:
        lines.append(f"Left out: {counted(len(found.missing), 'vault')} no longer on disk (see --json).")
    return Reply(found, lines)


def _needs_you_lines(rows: list["ProjectRow"]) -> list[str]:
    from aimemory_vault.cli.status import section_lines

    names, lines = [row.name for row in rows], list[str]()
    for row in rows:
        if row.needs_you and row.needs_you.count:
            name = f"{row.name} ({row.vault})" if names.count(row.name) > 1 else row.name
            lines.append(Heading(f"Needs you in {name}: {row.needs_you.count:,}"))
            lines += [*section_lines(row.needs_you, "aimemory status") * bool(row.needs_you.items), ""]
    return lines


def _cells(row: "ProjectRow") -> tuple[object, ...]:
    watcher = "running" if row.watcher else "off"
    facts = (row.waiting, row.blocking, row.open_tasks, row.last_activity or "-", watcher, len(row.outdated))
    return (row.name, *(["?"] * len(facts) if row.problem else facts), row.vault)
