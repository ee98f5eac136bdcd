"""`aimemory memory …`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.base.problems import pick
from aimemory_vault.base.sources import MEMORY, RETIRED
from aimemory_vault.cli.frame import AGENT, DRY_RUN, Heading, Reply, command, new_app, new_group
from aimemory_vault.cli.lines import on_branch
from aimemory_vault.memory.dream import dream
from aimemory_vault.memory.editing import MemoryChange, NewEntry
from aimemory_vault.memory.format import CATEGORIES, DREAM_TARGET_LINES, SCOPES
from aimemory_vault.memory.reading import MemoryView, verify_memory
from aimemory_vault.personal.editing import add_memory, approve_memory, dream_personal, reject_memory
from aimemory_vault.personal.reading import PERSONAL, list_with_personal
from aimemory_vault.project import Project

app = new_app()
group = new_group(app, "memory", "Keep the facts that outlive the log, in agent-memory.md.")

Name = Annotated[str, Argument(metavar="ENTRY", help="Its title or id.")]
AllowPersonal = Annotated[
    bool, Option("--allow-personal", help="Store personal data, such as an e-mail address.")
]


@command(group, "add", AGENT, DRY_RUN)
def add(
    project: Project,
    title: Annotated[str, Argument(metavar="TITLE", help="An entry with this title is replaced.")],
    text: Annotated[str, Argument(metavar="TEXT", help="One fact that a later agent can act on.")],
    scope: Annotated[str, Option(help=f"{', '.join(SCOPES)}.")] = "project",
    category: Annotated[str | None, Option(help=f"{', '.join(CATEGORIES)}. Default: fact.")] = None,
    expires: Annotated[
        str | None, Option(metavar="DAY", help="The last day that it holds, 30d, or never.")
    ] = None,
    source: Annotated[str, Option(help="How it is known.")] = "observation",
    evidence: Annotated[
        list[str] | None, Option(help="A project file, an event's id or work.log:LINE. Repeat for more.")
    ] = None,
    supersedes: Annotated[str | None, Option(metavar="ENTRY", help="Replace this entry.")] = None,
    contradicts: Annotated[
        str | None, Option(metavar="ENTRY", help="Keep this entry too, and flag both.")
    ] = None,
    allow_personal: AllowPersonal = False,
) -> Reply:
    """Remember a fact. Secrets are refused.

    One of scope user is kept in your personal folder, for all your projects.

    Example: aimemory memory add "Prices" "Prices are whole cents." --evidence src/schema.sql
    """
    new = NewEntry(
        title, text, scope, category, expires, source, evidence or (), supersedes, contradicts, allow_personal
    )
    return _changed(add_memory(project, new))


@command(group, "list")
def list_(
    project: Project, everything: Annotated[bool, Option("--all", help="Retired entries too.")] = False
) -> Reply:
    """List the entries and proposals, flagging those that may not hold any more.

    Example: aimemory memory list --json
    """
    found = list_with_personal(project, everything)
    lines = [line for entry in found.entries for line in _entry_lines(entry)]
    if found.other_lines:
        lines.append(f"{MEMORY} holds {counted(found.other_lines, 'line')} outside any entry: read it there.")
    if found.dream_due:
        lines.append("A dream is due: run `aimemory memory dream`.")
    return Reply(found, lines or ["No entries yet: add one with `aimemory memory add`."])


@command(group, "verify")
def verify(project: Project) -> Reply:
    """Check facts and pages against the project; exit 1 if any may be out of date.

    Example: aimemory memory verify
    """
    found = verify_memory(project)
    flagged = found.faults + [entry for entry in found.expired if entry not in found.faults]
    lines = [line for entry in flagged for line in _entry_lines(entry)]
    lines.append(f"Entries with evidence: {found.checked:,}. Changed or gone: {len(found.faults):,}.")
    if found.faults:
        lines.append("If one still holds, add it again under its title; if not, `aimemory memory forget` it.")
    lines += [f"{page.file} is out of date: {page.remark}" for page in found.pages]
    if found.pages_checked:
        lines.append(f"Pages: {found.pages_checked:,}. Out of date: {len(found.pages):,}.")
    lines += ["Correct each page; any edit confirms it."] * bool(found.pages)
    if unknown := counted(len(found.pages_unknown), "page") * bool(found.pages_unknown):
        lines.append(f"This clone is shallow, so it cannot tell for {unknown}: run `git fetch --unshallow`.")
    return Reply(found, lines, found_faults=bool(found.faults or found.pages))


@command(group, "forget", AGENT, DRY_RUN)
def forget(project: Project, name: Name) -> Reply:
    """Erase an entry wherever it stands. By title, its earlier wordings go too.

    Example: aimemory memory forget "Prices"
    """
    from aimemory_vault.cli.erase import erased_lines
    from aimemory_vault.erase.commands import forget_memory

    gone = forget_memory(project, name)
    return Reply(gone, erased_lines(gone))


@command(group, "move", AGENT, DRY_RUN)
def move(project: Project, name: Name) -> Reply:
    """Move an entry out of the project into your personal memory, where it holds for all projects.

    Example: aimemory memory move "Indents"
    """
    from aimemory_vault.cli.erase import place_lines
    from aimemory_vault.erase.commands import move_memory

    change, places = move_memory(project, name)
    return Reply(change, [*_changed(change).lines, *place_lines(places)])


@command(group, "approve", AGENT, DRY_RUN)
def approve(project: Project, name: Name) -> Reply:
    """Accept a proposal: one about you, or one that waits under MEMORY_REVIEW.

    Example: aimemory memory approve "Prices"
    """
    return _changed(approve_memory(project, name))


@command(group, "reject", AGENT, DRY_RUN)
def reject(project: Project, name: Name) -> Reply:
    """Turn a proposal down.

    Example: aimemory memory reject "Prices"
    """
    return _changed(reject_memory(project, name))


@command(group, "dream", AGENT, DRY_RUN)
def dream_(
    project: Project,
    apply: Annotated[
        Path | None, Option(metavar="FILE", help="Check and take this condensed version.")
    ] = None,
    allow_personal: AllowPersonal = False,
    scope: Annotated[str, Option(help="project, or user for your personal memory.")] = "project",
) -> Reply:
    """Snapshot agent-memory.md, drop expired and duplicate entries, and group the rest.

    Example: aimemory memory dream --dry-run
    """
    is_personal = pick(scope, ("project", "user"), "scope") == "user"
    done = (dream_personal if is_personal else dream)(project, apply, allow_personal)
    sizes = f"{MEMORY}: {done.lines_before:,} → {done.lines_after:,} lines. Snapshot: {done.snapshot}"
    lines = [sizes if done.snapshot else f"{MEMORY} has nothing to drop or regroup."]
    lines += [f"  {reason}: {title}" for reason, titles in done.dropped.items() for title in titles]
    if done.to_condense:
        lines += [
            f"Left to condense: {counted(done.to_condense, 'line')} over the target of {DREAM_TARGET_LINES},"
            f" in {counted(done.entries, 'live fact')}.",
            "Merge entries in a copy, naming each in a `- Merges: TITLE` line, and pass it to --apply.",
        ]
    return Reply(done, lines + ["Dry run: nothing was changed."] * project.dry_run)


def _changed(change: MemoryChange) -> Reply:
    lines = [f"{change.action.capitalize()}: {change.title} ({change.id}), in {change.source}"]
    lines += [f"  It supersedes '{title}', which is kept in {RETIRED}." for title in change.superseded]
    if change.action == "proposed":
        whom = "the user to approve it for all projects: " * Path(change.source).is_absolute()
        lines.append(f"  It waits for {whom}`aimemory memory approve {change.id}`.")
    return Reply(change, lines + ["Dry run: nothing was changed."] * change.dry_run)


def _entry_lines(entry: MemoryView) -> list[str]:
    facts = (entry.id, entry.date, entry.category, entry.title, entry.expires and f"(until {entry.expires})")
    flags = (f"[{flag}]" for flag in entry.flags)
    is_to_be_read_whole = PERSONAL in entry.flags and entry.status == "proposed"
    return [
        Heading("  ".join([*filter(None, facts), *flags, on_branch(entry)]).rstrip()),
        f"  {shorten(entry.content, len(entry.content) if is_to_be_read_whole else 300)}",
        *(f"  evidence: {item.target} ({item.state})" for item in entry.evidence),
        *(f"  contradicts: {title}" for title in entry.contradicts),
    ]
