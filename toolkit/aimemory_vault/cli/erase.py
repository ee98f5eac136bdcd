"""`aimemory erase`, and what every command that erases says and asks."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.base.problems import Failure, WrongUsage
from aimemory_vault.cli.frame import (
    DRY_RUN,
    Heading,
    Reply,
    YesOption,
    at_terminal,
    command,
    new_app,
    say_all,
    text_from,
)
from aimemory_vault.cli.lines import columns
from aimemory_vault.project import Project

if TYPE_CHECKING:
    from aimemory_vault.erase.commands import Erased
    from aimemory_vault.erase.erasure import Report

_LINES_SHOWN = 20

app = new_app()


@command(app, "erase", DRY_RUN)
def erase(
    project: Project,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[ID]...", help="Of an event, a task or a memory entry; or a handoff's topic."),
    ] = None,
    text: Annotated[bool, Option("--text", help="Mask the secret that is on standard input.")] = False,
    yes: YesOption = False,
) -> Reply:
    """Erase records, or mask a secret, in every checkout and in git's index, the store and the notes.

    It shows what it will do, and names the commits and stashes that still hold the words.

    Example: aimemory erase e3f09a1c27b54
    """
    from aimemory_vault.erase.commands import erase_records, erase_text

    if text == bool(names):
        raise WrongUsage("usage", "give either ids or --text", "--text reads the secret on standard input")
    if names:
        erased = erase_records(project, names, approval(yes))
    else:
        secret = typer.prompt("The secret", hide_input=True, err=True) if at_terminal() else text_from(None)
        erased = erase_text(project, secret, approval(yes))
    if erased.places.is_empty:
        return Reply(erased, ["Nothing holds it."])
    if not erased.places.done and not project.dry_run:
        return Reply(erased, ["Nothing was erased."])
    return Reply(erased, erased_lines(erased))


def approval(yes: bool) -> Callable[["Erased"], bool]:
    def is_approved(erased: "Erased") -> bool:
        if yes:
            return True
        say_all(erased_lines(erased), sys.stderr)
        if not at_terminal():
            raise Failure("approval_required", "erasing cannot be undone", "pass --yes to go ahead")
        return typer.confirm("Go ahead? This cannot be undone.", default=False)

    return is_approved


def erased_lines(erased: "Erased") -> list[str]:
    records = columns((record.id, shorten(record.summary, 80)) for record in erased.records)
    heading = "Erased:" if erased.places.done else "Would erase:"
    return [*_listed(heading, [line.strip() for line in records]), *place_lines(erased.places)]


def place_lines(places: "Report") -> list[str]:
    verb = "Changed" if places.done else "Would change"
    lines = [*_listed(f"{verb}:", places.files), *_listed(f"{verb} in git's index:", places.staged)]
    if places.kept:
        lines.append(f"{verb} {counted(places.kept, 'record')} in the store.")
    lines += _listed("These commits hold it, and may have passed it on to later ones:", places.commits)
    lines += _listed("These stashes hold it:", places.stashes)
    if places.commits or places.stashes:
        until = "those commits are rewritten, the stashes dropped and `git gc` prunes"
        lines.append(f"Git keeps its copies until {until}.")
    elif places.staged:
        lines.append("Git keeps what was staged until `git gc --prune=now`.")
    if places.done and places.staged:
        lines += ["Commit the changes with the new file in erased/, which tells other branches and clones."]
    return lines


def _listed(heading: str, items: Sequence[str]) -> list[str]:
    more = [f"… and {len(items) - _LINES_SHOWN:,} more (see --json)"] * (len(items) > _LINES_SHOWN)
    return [Heading(heading), *(f"  {item}" for item in (*items[:_LINES_SHOWN], *more))] if items else []
