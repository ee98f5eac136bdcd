"""`aimemory sync`, and its progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Annotated

from typer import Option

from aimemory_vault.base.inert import counted
from aimemory_vault.base.state import MEANING
from aimemory_vault.cli.frame import Reply, command, new_app
from aimemory_vault.notes.sync import sync
from aimemory_vault.project import Project

app = new_app()
Progress = Callable[[int, int], None]

_SHOW_FROM_NOTES = 3000
_PLAIN_LINE_SECONDS = 5


@command(app, "sync")
def sync_(
    project: Project,
    check: Annotated[bool, Option("--check", help="Write nothing; exit 1 if out of date.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Write nothing; say what would change.")] = False,
    auto: Annotated[
        bool, Option("--auto", help="For scripts: leave INDEX.md off the default branch.")
    ] = False,
) -> Reply:
    """Bring the generated notes and INDEX.md up to date.

    Example: aimemory sync --check
    """
    project.dry_run = check or dry_run
    with sync_progress() as project.progress:
        report = sync(project, on_any_branch=not auto)
    if not project.dry_run and (project.vault.store / MEANING).exists():
        from aimemory_vault.search.meaning import keep_current

        with vectors_progress() as project.progress:
            keep_current(project)
    events = counted(report.events, "event")
    if report.index == "partial":
        line = f"Not up to date, since some sources cannot be read{report.words() and ': '}{report.words()}."
    elif not report.changed:
        line = f"{'The notes are up' if report.index != 'current' else 'Up'} to date: {events}."
    elif project.dry_run:
        line = f"Out of date. A sync would give: {report.words()}."
    else:
        line = f"Synced {events}: {report.words()}."
    return Reply(report, [line], found_faults=check and (report.changed or report.index != "current"))


def vectors_progress() -> AbstractContextManager[Progress]:
    return sync_progress("Indexing by meaning", least=30)


@contextmanager
def sync_progress(doing: str = "Writing notes", least: int | None = None) -> Iterator[Progress]:
    """Once there is much to do: a bar at a terminal, else a line now and then."""
    bar, line_due = None, 0.0

    def report(done: int, total: int) -> None:
        nonlocal bar, line_due
        if total < (least or _SHOW_FROM_NOTES):
            return
        if sys.stderr.isatty():
            bar = bar or _bar(stack, doing)
            bar(done, total)
        elif time.monotonic() >= line_due:
            line_due = time.monotonic() + _PLAIN_LINE_SECONDS
            print(f"{doing}: {done:,} of {total:,}", file=sys.stderr)

    with ExitStack() as stack:
        yield report


def _bar(stack: ExitStack, doing: str) -> Progress:
    from rich import console, progress

    bar = stack.enter_context(progress.Progress(console=console.Console(stderr=True), transient=True))
    task = bar.add_task(doing)
    return lambda done, total: bar.update(task, completed=done, total=total)
