"""`aimemory rotate`, `digest`, `doctor`, `export`, `import` and `unmerged …`."""

import os
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aimemory_vault.base.inert import counted
from aimemory_vault.base.problems import WrongUsage
from aimemory_vault.cli.frame import (
    AGENT,
    DRY_RUN,
    Heading,
    Reply,
    YesOption,
    command,
    new_app,
    new_group,
    text_from,
    text_of,
)
from aimemory_vault.cli.lines import columns
from aimemory_vault.project import Project

if TYPE_CHECKING:
    from aimemory_vault.doctor.repairs import Finding
    from aimemory_vault.worktrees.unmerged import UnmergedRecord

app = new_app()
group = new_group(app, "unmerged", "Show or erase the records that have not reached the default branch.")

Bundle = Annotated[Path, Argument(readable=False, metavar="FILE", help="The bundle, a zip file.")]
Names = Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Branches, or ids as listed.")]

_PLACES_SHOWN = 4
_FILES_SHOWN = 20


@command(app, "rotate", DRY_RUN)
def rotate(
    project: Project,
    force: Annotated[bool, Option("--force", help="Rotate now, due or not.")] = False,
    keep: Annotated[
        int | None, Option("--keep", min=1, max=10**9, help="Default: HOT_RETENTION_EVENTS.")
    ] = None,
) -> Reply:
    """Move all but the newest events to dated archives, when that is due, and fold old session logs.

    Example: aimemory rotate --force
    """
    from aimemory_vault.log import rotation

    done = rotation.rotate(project, force, keep)
    project.needs_sync = True
    moved, copied = ("Would move", "Would copy") if project.dry_run else ("Moved", "Copied")
    lines = [f"{moved} {counted(done.moved, 'event')} to the archives."] if done.moved else []
    if done.waiting:
        advice = "Commit archive/, and rotate again to finish."
        lines.append(f"{copied} {counted(done.waiting, 'event')}. {advice}")
    return Reply(done, lines or [f"Nothing moved; {done.skipped}."])


@command(app, "digest", AGENT, DRY_RUN)
def digest(
    project: Project,
    period: Annotated[str, Argument(help="A month, 2031-03, or an ISO week, 2031-W10.")],
    body: Annotated[
        str | None,
        Option("--body", metavar="FILE", help="Your own text instead of a draft; - for standard input."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace this period's digest.")] = False,
) -> Reply:
    """Summarise a period in cold/, and carry its gist into PROJECT_OVERVIEW.md.

    Example: aimemory digest 2031-03 --dry-run
    """
    from aimemory_vault.digest import write_digest

    text = "" if body is None else text_from([body]) if body == "-" else text_of(Path(body).read_bytes())
    if body and not text.strip():
        raise WrongUsage("empty", "the body is empty", "leave out --body to have one drafted")
    done = write_digest(project, period, text, force)
    wrote = f"Wrote {done.file} from {counted(done.event_count, 'event')}."
    return Reply(done, [done.text if project.dry_run else wrote])


@command(app, "doctor", DRY_RUN)
def doctor(
    project: Project,
    fix: Annotated[bool, Option("--fix", help="Mend what can be mended without loss.")] = False,
) -> Reply:
    """List what is wrong, with file, line and remedy. Exits 1 on errors, but not on warnings.

    Example: aimemory doctor --fix --dry-run
    """
    from aimemory_vault.doctor.repairs import diagnose

    found = diagnose(project, fix)
    lines = [f"{'would fix' if project.dry_run else 'fixed'}: {words}" for words in found.fixed]
    findings = [line for finding in found.problems for line in _finding_lines(finding)]
    lines += findings or ["No problems found."]
    if found.fixable:
        lines += ["", f"`aimemory doctor --fix` would: {'; '.join(found.fixable)}."]
    return Reply(found, lines, found_faults=found.errors > 0)


@command(app, "export", DRY_RUN)
def export(
    project: Project,
    file: Bundle,
    mask: Annotated[bool, Option("--mask", help="Mask secrets in the bundle, rather than stop.")] = False,
    force: Annotated[bool, Option("--force", help="Replace FILE if it is there.")] = False,
) -> Reply:
    """Write the logs and documents, with a manifest of their hashes, to a zip.

    Example: aimemory export memory.zip --mask
    """
    from aimemory_vault.bundle.exporting import export_vault

    done = export_vault(project, file, mask, force)
    verb = "Would write" if project.dry_run else "Wrote"
    lines = [f"{verb} {counted(len(done.files), 'file')} to {done.file} ({counted(done.bytes, 'byte')})."]
    if done.left_out:
        lines += ["Left out, since a bundle holds only logs and documents; copy these yourself:"]
        lines += [f"  {name}" for name in done.left_out]
    return Reply(done, lines + [f"{counted(done.masked, 'secret')} masked in it."] * bool(done.masked))


@command(app, "import", DRY_RUN)
def import_(
    project: Project,
    file: Annotated[
        Path, Argument(readable=False, metavar="FILE|FOLDER", help="A bundle, or an AKBP knowledge base.")
    ],
) -> Reply:
    """Merge a bundle, with each event once and no file overwritten, or make an AKBP folder's claims memory.

    Example: aimemory import memory.zip --dry-run
    """
    from aimemory_vault.bundle.importing import import_bundle

    if (file := Path(os.path.expanduser(file))).is_dir():
        return _import_claims(project, file)
    done = import_bundle(project, file)
    lists = {"new": done.created, "appended to": done.appended}
    lists["differs, so kept beside ours"] = done.conflicts
    if not any(lists.values()) and not done.memory_entries:
        return Reply(done, ["Nothing to import: this vault has it all."])
    news = f"{counted(done.events, 'event')}, {counted(done.memory_entries, 'memory fact')}"
    verb = "Would import" if project.dry_run else "Imported"
    lines = [f"{verb} {news} and {counted(len(done.created) + len(done.conflicts), 'file')}."]
    for what, names in lists.items():
        lines += [f"  {what}: {name}" for name in names[:_FILES_SHOWN]]
        lines += [f"  … and {len(names) - _FILES_SHOWN:,} more (see --json)"] * (len(names) > _FILES_SHOWN)
    return Reply(done, lines)


def _import_claims(project: Project, folder: Path) -> Reply:
    from aimemory_vault.bundle.akbp import import_claims

    done = import_claims(project, folder)
    summary = (
        f"{'Would import' if project.dry_run else 'Imported'} {counted(len(done.added), 'claim')} in force, "
        f"{len(done.proposed):,} to review and {len(done.retired):,} retired."
    ) + f" Here already: {len(done.known):,}." * bool(done.known)
    return Reply(done, [summary, *(f"  not carried: {reason}" for reason in done.left_out)])


@command(group, "list")
def list_(
    project: Project,
    names: Names = None,
    full: Annotated[bool, Option("--full", help="Show each record's whole text.")] = False,
) -> Reply:
    """List the events, memory entries and documents that the default branch has never had, by branch.

    Example: aimemory unmerged list old-idea --full
    """
    from aimemory_vault.worktrees.unmerged import list_unmerged

    found = list_unmerged(project, names or ())
    return Reply(found, _unmerged_lines(found.records, full) or ["Nothing is unmerged."])


@command(group, "forget", DRY_RUN)
def forget(project: Project, names: Names = None, yes: YesOption = False) -> Reply:
    """Erase what a branch has and the default branch never had, from the store and from any worktree.

    It asks first if a worktree still holds some of it.

    Example: aimemory unmerged forget old-idea
    """
    from aimemory_vault.cli.erase import approval, place_lines
    from aimemory_vault.erase.commands import forget_unmerged

    gone = forget_unmerged(project, names or (), approval(yes))
    if not gone.places.done and not project.dry_run:
        return Reply(gone, ["Nothing was erased."])
    verb = "Would erase" if project.dry_run else "Erased"
    lines = _unmerged_lines(gone.records, full=False)
    return Reply(gone, [*lines, f"{verb} {counted(len(gone.records), 'record')}.", *place_lines(gone.places)])


def _finding_lines(finding: "Finding") -> list[str]:
    first, *others = finding.places
    if not all(place.file for place in others):  # only their own words tell these apart
        return [f"{finding.severity}: {place}" for place in finding.places]
    places = [f"{p.file}:{p.line}" if p.line else str(p.file) for p in others[:_PLACES_SHOWN]]
    rest = finding.count - 1 - len(places)
    lines = [f"{finding.severity}: {first}"]
    if others:
        lines.append(f"  likewise: {', '.join(places)}" + (f" and {rest:,} more" if rest > 0 else ""))
    return lines


def _unmerged_lines(records: "list[UnmergedRecord]", full: bool) -> list[str]:
    lines: list[str] = []
    for (branch, worktree, waits), alike in groupby(
        records, lambda r: (r.branch, r.worktree, r.waits_for_commit)
    ):
        place = worktree or (
            "the store, until the next commit" if waits else "no checkout; `aimemory erase ID` removes one"
        )
        lines.append(Heading(f"{branch}: in {place}"))
        if full:
            lines += [f"  {line}" for record in alike for line in (record.id, *record.text.split("\n"), "")]
        else:
            lines += columns((record.id, record.summary) for record in alike)
    return lines
