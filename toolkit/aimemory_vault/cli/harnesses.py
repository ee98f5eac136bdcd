"""`aimemory connect` and `capture`, and the help of `aimemory hook`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from aimemory_vault.base.consent import LOG, OFF, PRIVATE
from aimemory_vault.base.inert import counted
from aimemory_vault.base.mirror import is_local
from aimemory_vault.base.problems import Problem, collecting_warnings, warn
from aimemory_vault.base.vault import Vault, find_vault
from aimemory_vault.cli.frame import (
    DryRunOption,
    Reply,
    VaultOption,
    YesOption,
    agrees,
    at_terminal,
    command,
    new_app,
    open_project,
    say_all,
)
from aimemory_vault.cli.lines import columns
from aimemory_vault.command import carry_out
from aimemory_vault.harnesses import NAMES, harness_named
from aimemory_vault.project import Project
from aimemory_vault.sessions.capture import Capture, capture_state, set_capture
from aimemory_vault.setup.connect import (
    Connection,
    connect,
    connect_user,
    connected_harnesses,
    missing_hooks,
    user_harnesses,
)

app = new_app()

_MEANINGS = {
    OFF: "hooks record nothing",
    PRIVATE: "hooks keep prompts, answers, commands and changed files' names in this clone, outside git",
    LOG: "as private, and the shared log, which git can carry, gets each `Decision:` in an answer; and for "
    "work that changes the project, the request's first line, the files, and the start of the answer",
}
CAUTIONS = (
    "Each session gets a note in the vault. Git ignores it, but it travels with a synced folder.",
    "Briefs and searches can carry your prompts to other vendors' agents.",
    "Known kinds of secret are masked, and <private>…</private> in a prompt is left out.",
)
_CHOICES = (*columns(_MEANINGS.items()), *CAUTIONS)


@command(app, "connect")
def connect_(
    harnesses: Annotated[
        list[str] | None,
        Argument(metavar="HARNESS", help=f"{', '.join(NAMES)}. Default: those that the project uses."),
    ] = None,
    remove: Annotated[bool, Option("--remove", help="Take out what connect put in.")] = False,
    allow: Annotated[
        bool, Option("--allow", help="Let agents run our reading, logging and handoff commands unasked.")
    ] = False,
    install_from: Annotated[
        str | None, Option("--install-from", metavar="URL", help="Tell teammates where to get the toolkit.")
    ] = None,
    user: Annotated[
        bool, Option("--user", help="Put only hooks in your own settings, for every project with a vault.")
    ] = False,
    yes: YesOption = False,
    dry_run: DryRunOption = False,
    vault: VaultOption = None,
) -> Reply:
    """Give agent harnesses their instructions, hooks, MCP entry and skills, inside the project.

    Example: aimemory connect claude codex
    """
    if user:
        return connect_for_user(harnesses or (), remove, allow, dry_run, yes)
    project, near = open_project(find_vault(vault), dry_run=dry_run), Path(vault) if vault else None
    done = carry_out(project, lambda: connect(project, harnesses or (), remove, near, allow, install_from))
    lines = connection_lines(done, remove, project.dry_run)
    if remove or project.dry_run or not any(harness_named(name).hook_events for name in done.harnesses):
        return Reply(done, lines)
    if not at_terminal():
        if not capture_state(project.vault).chosen:
            lines.append("Sessions are not recorded until you choose: see `aimemory capture`.")
        return Reply(done, lines)
    say_all(lines)
    return Reply(done, offer_capture(project.vault))


@command(app, "capture")
def capture(
    project: Project,
    mode: Annotated[
        str | None,
        Argument(help="off, private, or log, which also keeps the shared log. Default: show it."),
    ] = None,
) -> Reply:
    """Choose what hooks record of your agents' sessions. It holds for you, in this clone, on this device.

    Example: aimemory capture log
    """
    vault = project.vault
    state = set_capture(vault, mode) if mode else capture_state(vault)
    if state.mode == OFF:
        return Reply(state, _state_lines(state))
    if missing := missing_hooks(vault):
        warn(missing)
    elif not any(harness.hook_events for harness in (*connected_harnesses(vault), *user_harnesses())):
        message = "no harness with hooks is connected, so nothing is recorded yet"
        warn(Problem("hooks_missing", message, f"run `aimemory connect{' --user' * is_local(vault.paths)}`"))
    return Reply(state, [*_state_lines(state), *(CAUTIONS if mode else ())])


@command(app, "hook")
def hook(
    harness: Annotated[str, Argument(help="Such as claude or codex.")],
    event: Annotated[str, Argument(help="The harness's own name for the event.")],
    vault: Annotated[str | None, Option("--vault", metavar="NAME", help="The vault's folder.")] = None,
    user: Annotated[bool, Option("--user", help="The hook stands in your own settings.")] = False,
) -> Reply:
    """Read a harness's hook payload from standard input. `connect` sets this up; it always exits 0.

    Example: aimemory hook claude Stop
    """
    from aimemory_vault.hook import run_hook

    run_hook([harness, event, *(["--vault", vault] if vault else []), *["--user"] * user])
    return Reply(None, [])


def connect_for_user(
    names: Sequence[str] = (),
    remove: bool = False,
    allow: bool = False,
    dry_run: bool = False,
    yes: bool = False,
) -> Reply:
    if not (remove or dry_run or yes):
        with collecting_warnings():
            plan = connect_user(names, remove, allow, dry_run=True)
        lines = connection_lines(replace(plan, next_steps=[]), dry_run=True)
        question = "Add these hooks? They act in every project that has a vault."
        if plan.changes and not agrees(question, lines, yes):
            return Reply(None, ["Nothing was changed."])
    done = connect_user(names, remove, allow, dry_run)
    return Reply(done, connection_lines(done, remove, dry_run))


def connection_lines(done: Connection, remove: bool = False, dry_run: bool = False) -> list[str]:
    titles = ", ".join(harness_named(name).title for name in done.harnesses)
    place = done.project or "your own settings"
    if not done.changes:
        known = f"Wired in another checkout, {place}" if done.elsewhere else "Already connected"
        return ["Nothing to remove." if remove else f"{known}: {titles}.", *done.next_steps]
    verb = "disconnect" if remove else "connect"
    skipped = sum(change.action == "skipped" for change in done.changes)
    heading = f"Would {verb}" if dry_run else f"{verb.title()}ed"
    exception = f", but for {counted(skipped, 'file')}" if skipped else ""
    files = columns((change.action, change.file) for change in done.changes)
    return [f"{heading} {titles} in {place}{exception}:", *files, *done.next_steps]


def offer_capture(vault: Vault) -> list[str]:
    """Asks once. Enter alone records nothing."""
    if capture_state(vault).chosen:
        return []
    say_all(["", "Hooks can keep the record that agents forget to.", *_CHOICES])
    mode = OFF
    if typer.confirm("Capture sessions?", default=False):
        mode = LOG if typer.confirm("Keep the shared log too (log, recommended)?", default=True) else PRIVATE
    return _state_lines(set_capture(vault, mode))


def _state_lines(state: Capture) -> list[str]:
    lines = [f"Capture is {state.mode}: {_MEANINGS[state.mode]}."]
    if not state.chosen:
        lines += ["Choose with `aimemory capture MODE`; log is recommended.", *_CHOICES]
    if state.sessions:
        lines.append(
            f"{counted(state.sessions, 'session')} in {state.folder}; `aimemory sessions forget` erases."
        )
    return lines
