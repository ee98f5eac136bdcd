"""`aimemory init`, and what it offers at a terminal."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from aimemory_vault.base.cloud import cloud_service
from aimemory_vault.base.git import run_git
from aimemory_vault.base.inert import counted
from aimemory_vault.base.mirror import is_local
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, collecting_warnings, failure_of, warn
from aimemory_vault.base.vault import Vault, tend_mirror
from aimemory_vault.bundle.importing import share_vault
from aimemory_vault.cli.frame import (
    AgentOption,
    DryRunOption,
    Heading,
    Reply,
    at_terminal,
    command,
    named_agent,
    new_app,
    open_project,
    say,
    say_all,
    say_warnings,
)
from aimemory_vault.cli.harnesses import CAUTIONS, connect_for_user, connection_lines, offer_capture
from aimemory_vault.cli.obsidian import consent, installation_lines, opening_lines
from aimemory_vault.cli.sessions import import_lines, import_with_notes
from aimemory_vault.cli.sync import sync_progress
from aimemory_vault.harnesses import all_harnesses
from aimemory_vault.notes.personal_desk import tend_desk
from aimemory_vault.notes.sync import sync
from aimemory_vault.pages.folders import described, pages_line, read_in_place, unread_folders
from aimemory_vault.personal.folder import DESK_PAGE, is_agent, only_the_user
from aimemory_vault.personal.moving import move_personal_folder
from aimemory_vault.project import Project
from aimemory_vault.sessions.capture import capture_state
from aimemory_vault.sessions.importing import find_past_sessions
from aimemory_vault.setup.connect import (
    connect,
    connected_harnesses,
    in_use,
    installed_harnesses,
    is_connected,
    user_harnesses,
)
from aimemory_vault.setup.init import has_content, init_vault, local_place, place_for_vault, unhide
from aimemory_vault.setup.obsidian import install_obsidian, obsidian_status, open_vault
from aimemory_vault.watcher.commands import start_watcher
from aimemory_vault.watcher.lock import watcher_state

app = new_app()


@command(app, "init")
def init(
    path: Annotated[Path | None, Argument(readable=False, help="The project, or an existing vault.")] = None,
    agent: AgentOption = None,
    no_input: Annotated[bool, Option("--no-input", help="Ask nothing, even at a terminal.")] = False,
    local: Annotated[
        bool, Option("--local", help="Keep the vault out of git, for this clone and all its worktrees.")
    ] = False,
    shared: Annotated[bool, Option("--shared", help="Let git see a vault that was local.")] = False,
    personal: Annotated[
        Path | None,
        Option("--personal", metavar="FOLDER", readable=False, help="Only move your personal folder there."),
    ] = None,
    dry_run: DryRunOption = False,
) -> Reply:
    """Create a vault, or add what is missing to one. Nothing is overwritten.

    At a terminal it offers to read the project's pages, connect your agents, record and import their
    sessions, install Obsidian, start the watcher and open the vault. It ends by saying what to commit.

    Example: aimemory init ~/code/shop
    """
    if personal:
        if path or local or shared:
            raise WrongUsage("usage", "--personal sets up no project", "run it by itself")
        return _move_personal(personal, agent, dry_run)
    may_ask = not no_input and at_terminal()
    if local and shared:
        raise WrongUsage("usage", "a vault is either --local or --shared", "pass one of them")
    vault = local_place(place_for_vault(path)) if local else place_for_vault(path)
    project = open_project(vault, named_agent(agent), dry_run)
    if shared and is_local(vault.paths):
        if dry_run:
            return Reply(None, [f"Would let git see {vault.root}."])
        share_vault(project)
    if shared and not dry_run:
        unhide(vault)
    tend_mirror(vault)
    is_new = not dry_run and not has_content(vault)
    question = "Name notes by their words, as in `Fix the login (k3x9qa2)`?"
    readable_names = is_new and may_ask and typer.confirm(question, default=True)
    with sync_progress() as project.progress:
        done = project.run(lambda: init_vault(project, readable_names, local))
    if (service := cloud_service(vault.root)) and not (folder := vault.root / "sessions").is_dir():
        risk = "makes conflict copies when two machines log at once"
        hint = f"create the folder {folder}, and each agent and machine gets a log of its own"
        warn(Problem("cloud_folder", f"{service} seems to sync this folder, and {risk}", hint))
    if not done.sync:
        return Reply(done, [f"Would create in {done.vault}: {', '.join(done.created) or 'nothing'}."])
    counts = f"{counted(len(done.created), 'file')} added, {counted(done.sync.events, 'event')} synced"
    lines = [f"{'Adopted' if done.adopted else 'Created'} {done.vault}: {counts}."]
    if done.local:
        lines.append("It is local: git does not see it, and all worktrees of this clone share it.")
    if done.merge_driver:
        lines.append(
            "Registered the merge driver `aimemory` in this repository's git config, so that logs merge."
        )
    if not may_ask:
        return Reply(done, [*lines, *_next_steps(vault), *_to_commit(vault)])
    say_all(lines)
    wiring = _make_offers(open_project(vault, project.agent), path)
    return Reply(done, [*_next_steps(vault), *_to_commit(vault, wiring)])


def _move_personal(folder: Path, agent: str | None, dry_run: bool) -> Reply:
    only_the_user(not is_agent(named_agent(agent)), "move their personal folder")
    done = move_personal_folder(folder, dry_run)
    if dry_run:
        return Reply(done, [f"Would move {counted(len(done.moved), 'file')} to {done.folder}."])
    tend_desk()
    lines = [
        f"Your personal folder is {done.folder}; {counted(len(done.moved), 'file')} moved there.",
        f"Open '{DESK_PAGE}' for all your projects, and type your preferences in agent-memory.md.",
    ]
    return Reply(done, lines)


def _next_steps(vault: Vault) -> list[str]:
    lines = ["", Heading("Next")]
    if is_local(vault.paths):
        if not user_harnesses():
            lines.append("  aimemory connect --user    gives your agents their hooks, in your own settings")
    elif not is_connected(vault):
        lines += [
            f'  Tell your agents: "Read {vault.root.name}/PROTOCOL.md and follow it."',
            "  aimemory connect           tells them for you, at every start",
        ]
    if not capture_state(vault).chosen:
        lines.append("  aimemory capture           chooses what hooks record of their sessions")
    if folders := unread_folders(vault):
        line = pages_line([*vault.settings().pages, *folders])
        lines.append(f"  To have {described(folders)} read in place, write `{line}` in INDEX.md.")
    if watcher_state(vault).running:
        lines.append("  aimemory service install   starts the watcher at every login")
    else:
        lines.append("  vault-sync --background    keeps the notes current")
    lines.append("  aimemory obsidian open     opens the vault")
    return [*lines, "  aimemory status            shows what waits on whom"]


def _to_commit(vault: Vault, wiring: Sequence[str] = ()) -> list[str]:
    """Only what git would take: nothing that it ignores or has already, and nothing outside a repository."""
    folder, own = vault.project, os.path.relpath(vault.root, vault.project)
    names = [own, *(name for name in wiring if not name.startswith(f"{own}/"))]
    status = ("status", "--porcelain", "--untracked-files=all", "--")
    paths = [name for name in names if run_git(folder, *status, name)]
    if not paths or is_local(vault.paths):
        return []
    place = [] if folder == Path.cwd().resolve() else ["-C", str(folder)]
    heading = Heading("Commit these, so that teammates and new worktrees have them")
    return ["", heading, f"  {shlex.join(['git', *place, 'add', *paths])}"]


def _make_offers(project: Project, near: Path | None) -> list[str]:
    """Returns the project's files that were wired."""
    vault = project.vault
    wiring: list[str] = []
    offers: list[Callable[[], Sequence[str]]] = [
        lambda: _read_pages(project),
        lambda: _connect(project, near, wiring),
        lambda: offer_capture(vault) if is_connected(vault) or user_harnesses() else [],
        lambda: _import(project),
        lambda: _install(vault, project.agent),
        lambda: _watch(vault),
        lambda: _open(vault),
    ]
    for offer in offers:
        with collecting_warnings() as warnings:
            try:
                say_all(offer())
            except (Failure, OSError) as error:
                warn(failure_of(error).problem)
        say_warnings(warnings)
    return wiring


def _read_pages(project: Project) -> list[str]:
    folders = unread_folders(project.vault)
    if not folders or not _agrees(f"The project has {described(folders)}. Read them in place?"):
        return []
    read_in_place(project.vault, folders)
    project.run(lambda: sync(project))
    return ["They are searched and briefed from now on. PAGES in INDEX.md names their folders."]


def _connect(project: Project, near: Path | None, wiring: list[str]) -> Sequence[str]:
    if is_local(project.vault.paths):
        return connect_for_user().lines if installed_harnesses() else []
    found, connected = [*in_use(project, near), *installed_harnesses()], connected_harnesses(project.vault)
    offered = [harness for harness in all_harnesses() if harness in found and harness not in connected]
    if not offered:
        return []
    say("\nConnecting an agent adds its instructions, hooks and skills to the project.")
    names = [harness.name for harness in offered if typer.confirm(f"Connect {harness.title}?", default=True)]
    if not names:
        return []
    done = connect(project, names, near=near)
    wiring += [change.file for change in done.changes if change.action != "skipped"]
    return connection_lines(done)


def _import(project: Project) -> list[str]:
    vault = project.vault
    past = [] if capture_state(vault).sessions else find_past_sessions(vault)
    if not past:
        return []
    say("\nYour agents have kept transcripts of this project:")
    for title in dict.fromkeys(session.harness.title for session in past):
        folders = [session.path.parent for session in past if session.harness.title == title]
        say(f"  {title}: {len(folders):,} under {os.path.commonpath(folders)}")
    say("Their prompts, answers, commands and changed files' names would be kept in this clone, outside git.")
    say_all(CAUTIONS)
    return import_lines(import_with_notes(project)) if typer.confirm("Import them?", default=False) else []


def _install(vault: Vault, agent: str | None) -> list[str]:
    if obsidian_status(vault).installed:
        return []
    say("\nObsidian was not found. It is optional.")
    return installation_lines(install_obsidian(vault, agent, consent(yes=False), dry_run=False))


def _watch(vault: Vault) -> list[str]:
    if watcher_state(vault).running or not _agrees("Start the watcher, which keeps the notes current?"):
        return []
    return [f"Watching (process {start_watcher(vault).pid}); `vault-sync --stop` ends it."]


def _open(vault: Vault) -> list[str]:
    status = obsidian_status(vault)
    adding = ", adding it to Obsidian's list" * (status.vault_known is False)
    if status.installed and _agrees(f"Open the vault in Obsidian{adding}?"):
        return opening_lines(open_vault(vault, lambda question, actions: True))
    return []


def _agrees(question: str) -> bool:
    return typer.confirm(f"\n{question}", default=True)
