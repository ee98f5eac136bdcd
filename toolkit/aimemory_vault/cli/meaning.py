"""`aimemory meaning`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from aimemory_vault.base.inert import counted
from aimemory_vault.cli.frame import Reply, YesOption, command, new_app, new_group
from aimemory_vault.cli.obsidian import consent
from aimemory_vault.cli.sync import vectors_progress
from aimemory_vault.project import Project
from aimemory_vault.search.meaning import MeaningState, meaning_state, turn_off, turn_on

app = new_app()
group = new_group(app, "meaning", "Find records by their meaning too, with a small model on this machine.")


@command(group, "on")
def on(
    project: Project,
    model: Annotated[
        Path | None, Option("--model", metavar="FOLDER", help="Take the model from here, with no download.")
    ] = None,
    yes: YesOption = False,
) -> Reply:
    """Download the model, after saying so and asking, and index this vault.

    Example: aimemory meaning on --yes
    """
    with vectors_progress() as project.progress:
        return _reply(turn_on(project, model and Path(os.path.expanduser(model)), consent(yes)))


@command(group, "status")
def status(project: Project) -> Reply:
    """Say whether search by meaning is on, and how many records are indexed.

    Example: aimemory meaning status
    """
    return _reply(meaning_state(project))


@command(group, "off")
def off(project: Project) -> Reply:
    """Search by words alone again, and delete this vault's vectors.

    Example: aimemory meaning off
    """
    return _reply(turn_off(project))


def _reply(state: MeaningState) -> Reply:
    if not state.on:
        kept = f"The model stays in {state.model}; delete it if no other vault uses it."
        return Reply(state, ["Search by meaning is off.", *[kept] * bool(state.model)])
    lines = [f"Search by meaning is on: {state.indexed:,} of {counted(state.records, 'record')} indexed."]
    if state.indexed < state.records:
        lines.append("The rest are found by their words until the watcher or `aimemory sync` indexes them.")
    return Reply(state, [*lines, f"The model is in {state.model}."])
