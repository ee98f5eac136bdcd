"""`aimemory sessions …` and `continue`."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.base.problems import Failure
from aimemory_vault.cli import frame
from aimemory_vault.cli.erase import approval, erased_lines
from aimemory_vault.cli.frame import AGENT, DRY_RUN, Heading, Reply, YesOption, command, new_app, new_group
from aimemory_vault.cli.lines import columns, passing_on_lines
from aimemory_vault.project import Project
from aimemory_vault.sessions.reading import SessionView, TurnView, list_sessions, show_session

if TYPE_CHECKING:
    from aimemory_vault.sessions.importing import SessionImport

app = new_app()
group = new_group(app, "sessions", "Read, import or erase the sessions that were captured in this clone.")


@command(group, "list")
def list_(
    project: Project,
    limit: Annotated[int, Option("--limit", "-n", metavar="N", help="How many; 0 for all.")] = 20,
) -> Reply:
    """List sessions, the latest first.

    Example: aimemory sessions list --limit 5
    """
    found = list_sessions(project, limit)
    if not found.sessions:
        line = f"No sessions. Capture is {found.capture}; `aimemory sessions import` reads past ones."
        return Reply(found, [line])
    lines = _rows(found.sessions)
    if earlier := found.total - len(found.sessions):
        lines.append(f"… and {earlier:,} earlier; pass --limit 0.")
    return Reply(found, lines)


@command(group, "show")
def show(
    project: Project,
    name: Annotated[str | None, Argument(metavar="ID", help="Or its start. Default: the latest.")] = None,
    full: Annotated[bool, Option("--full", help="Whole messages, and every command.")] = False,
) -> Reply:
    """Show a session, turn by turn.

    Example: aimemory sessions show codex-3fa2
    """
    shown = show_session(project, name)
    session = shown.session
    place = (session.agent, session.harness, session.branch, session.worktree)
    about = (*place, session.state, shown.end_reason)
    lines = [Heading(f"{session.id}: {session.title}"), " · ".join(filter(None, about))]
    return Reply(shown, lines + [line for turn in shown.turns for line in _turn_lines(turn, full)])


@command(group, "forget", DRY_RUN)
def forget(
    project: Project,
    names: Annotated[list[str] | None, Argument(metavar="[ID]...", help="As listed.")] = None,
    before: Annotated[
        str | None, Option("--before", metavar="DAY", help="All that have been quiet since before then.")
    ] = None,
    yes: YesOption = False,
) -> Reply:
    """Erase sessions, with their tasks in the log. They record no more, and no import brings them back.

    With --before it asks first if the log holds any of their tasks.

    Example: aimemory sessions forget --before 90d
    """
    from aimemory_vault.erase.commands import forget_sessions

    gone = forget_sessions(project, names or (), before, approval(yes))
    if gone.sessions and not gone.places.done and not project.dry_run:
        return Reply(gone, ["Nothing was erased."])
    verb = "Would erase" if project.dry_run else "Erased"
    count = f"{verb} {counted(len(gone.sessions), 'session')}."
    return Reply(gone, [*_rows(gone.sessions), count, *erased_lines(gone)])


@command(group, "import", DRY_RUN)
def import_(project: Project) -> Reply:
    """Read this project's past sessions from the transcripts of Claude Code, Codex and Gemini CLI.

    They are masked, and stay in this clone, outside git. It is safe to repeat.

    Example: aimemory sessions import --dry-run
    """
    done = import_with_notes(project)
    return Reply(done, import_lines(done, project.dry_run))


def import_with_notes(project: Project) -> "SessionImport":
    """Sessions are private, so INDEX.md is left alone."""
    from aimemory_vault.cli.sync import sync_progress
    from aimemory_vault.notes.sync import syncing
    from aimemory_vault.sessions.importing import import_sessions

    before = project.progress
    with sync_progress("Importing sessions", least=10) as project.progress:
        done = import_sessions(project)
    project.progress = before
    if done.imported and not project.dry_run:
        with syncing(project.home) as run:
            run.write_notes(check_disk=True)
    return done


@command(app, "continue", AGENT, DRY_RUN)
def continue_(
    project: Project,
    to: Annotated[str, Option("--to", metavar="ID", help="The agent or harness that is to carry on.")],
    session: Annotated[
        str | None, Argument(metavar="[SESSION]", help="Default: the latest in this checkout.")
    ] = None,
    yes: YesOption = False,
) -> Reply:
    """Make a captured session into a handoff, so that another agent can carry it on.

    Example: aimemory continue --to codex
    """
    from aimemory_vault.sessions.continuing import continue_session

    def may_write(text: str) -> bool:
        if yes:
            return True
        if not frame.at_terminal():
            message = "the handoff would put the session's private text into a tracked file"
            raise Failure("approval_required", message, "read it with --dry-run, then pass --yes")
        frame.say(text, sys.stderr)
        return typer.confirm("Write this to a file that git tracks?", default=False)

    done = continue_session(project, session, to, may_write)
    if project.dry_run:
        return Reply(done, [Heading(f"Would write {done.file}:"), done.text])
    if not done.written:
        return Reply(done, ["Nothing was written."])
    starting = [f"In {project.folder}, start {to} on it with:", f"  {done.command}"]
    return Reply(
        done, [f"Wrote {done.file}.", *(starting if done.command else passing_on_lines([to], done.paste))]
    )


def import_lines(done: "SessionImport", dry_run: bool = False) -> list[str]:
    if not done.transcripts:
        return ["No transcript of this project was found."]
    return [
        f"{'Would import' if dry_run else 'Imported'} {counted(len(done.imported), 'session')}; "
        f"{done.known:,} known already, {done.forgotten:,} forgotten."
    ]


def _rows(sessions: Iterable[SessionView]) -> list[str]:
    return columns(
        (s.id, spoken(s.last_at), s.agent, s.branch or "", s.state, shorten(s.title, 60)) for s in sessions
    )


def _turn_lines(turn: TurnView, full: bool) -> list[str]:
    def words(label: str, text: str) -> list[str]:
        if not text or not full:
            return [f"  {label}: {shorten(text, 300)}"] if text else []
        return [f"  {label}:", *(f"    > {line}" for line in text.split("\n"))]

    def caveat(name: str) -> str:
        return " (uncertain)" if name in turn.uncertain else ""

    heading = Heading(f"Turn {turn.number}, {spoken(turn.began_at)}: {turn.outcome}")
    lines = ["", heading, *words("Asked", turn.prompt)]
    lines += [f"  {action.capitalize()} {path}{caveat(path)}" for path, action in turn.files.items()]
    for ran in turn.commands if full else [ran for ran in turn.commands if ran.result == "failed"][-3:]:
        lines += [
            f"  {'Failed' if ran.result == 'failed' else 'Ran'}: {ran.command}",
            *words("Output", ran.output if full else ran.output[-280:]),
        ]
    lines += [
        f"  Committed {commit[:10]}{caveat(commit)} {subject}" for commit, subject in turn.commits.items()
    ]
    return [*lines, *words("Answered", turn.answer), *words("Error", turn.error or "")]
