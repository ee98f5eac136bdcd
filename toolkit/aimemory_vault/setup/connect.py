"""Wiring a project's agent harnesses to its vault, unwiring them, and telling what the wiring lacks."""

import importlib.util
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from aimemory_vault.base import mirror, state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import make_private_folder, read_private
from aimemory_vault.base.names import slug
from aimemory_vault.base.paths import FOLDER_NAME, places_of
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.saving import locked
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.vault import Vault, rescue
from aimemory_vault.handoffs.tables import status_counts
from aimemory_vault.harnesses import NAMES, all_harnesses
from aimemory_vault.harnesses.base import AGENTS_MD, Harness
from aimemory_vault.log.tables import all_agents, profile_of
from aimemory_vault.project import Project
from aimemory_vault.setup.edits import is_block_read, is_reformatted_release
from aimemory_vault.setup.record import ConnectRecord, EditedFile
from aimemory_vault.setup.wiring import Wiring, instructions_of, user_plan, users_text


@dataclass
class Connection:
    project: Path | None  # None for the user's own settings
    harnesses: list[str]
    changes: list[EditedFile]
    mcp: bool  # whether the extra is installed
    next_steps: list[str]
    elsewhere: bool = False  # the project is another checkout than the one that asked


def connect(
    project: Project,
    names: Sequence[str] = (),
    remove: bool = False,
    near: Path | None = None,
    allow: bool = False,
    install_from: str | None = None,
) -> Connection:
    vault, has_mcp = project.vault, importlib.util.find_spec("mcp") is not None
    root, folder = _project_and_folder(vault, near)
    if not re.fullmatch(r"\.?\w[\w .-]*", folder):
        message = f"the name '{folder}' cannot be written safely into a hook's command"
        raise Failure("unsafe_name", message, f"rename the folder to {FOLDER_NAME}")
    if root == Path.home().resolve():
        message = "the project is your home folder, where harnesses keep their settings for all projects"
        raise Failure("project_is_home", message, "run `aimemory init` in a project's own folder")
    if mirror.is_local(vault.paths) and not remove:
        message = "this vault is local, and wiring in the project would show in `git status`"
        raise Failure("vault_is_local", message, f"run `{' '.join(['aimemory connect --user', *names])}`")
    source = install_from or ""
    if re.search("[`<>]", source) or not source.isprintable() or mask(source)[1]:
        hint = "give an address or install command on one line, with no password, backtick or angle bracket"
        raise WrongUsage("usage", "that cannot be written into the instructions", hint)
    with project.lock("connect"):
        record = ConnectRecord.read(vault.path(state.CONNECTED))
        record.install_from = record.install_from if install_from is None else source.strip()
        wiring, connected = Wiring(root, folder, record), _in_record(record)
        chosen = _named(names) or ((connected or all_harnesses()) if remove else in_use(project, near))
        if not chosen:
            hint = f"name yours: {', '.join(NAMES)}"
            raise Failure("no_harness", f"{root} shows no sign of an agent harness", hint)
        others = [harness for harness in connected if harness not in chosen]
        if remove:
            with project.reading() as db:
                has_handoffs = bool(status_counts(db).keys() - {"untracked"})
            plans = wiring.disconnecting(chosen, others, has_handoffs)
        else:
            plans = wiring.connecting(chosen, others, with_server=has_mcp, with_rules=allow)
        record.harnesses = sorted(harness.name for harness in (others if remove else others + chosen))
        changes = []
        for file in (harness.hook_file for harness in chosen if harness.plugin):
            if is_reformatted_release((data := read_private(str(root / file))).decode(errors="replace")):
                copy = rescue(vault, file, data, project.dry_run)
                changes.append(EditedFile(f"{folder}/{copy}", "created"))
        changes += record.carry_out(plans, project.dry_run)
    steps = [f"{h.title}: {h.trust_steps}." for h in chosen if h.trust_steps]
    steps += [f"{h.title}: {h.allow_steps}." for h in chosen if allow and h.allow_steps]
    if not has_mcp and any(harness.servers for harness in chosen):
        steps.append("For MCP tools too, install the toolkit with its `mcp` extra and connect again.")
    if not remove and _borrows(vault) and (problem := missing_hooks(vault)):
        warn(problem)
    steps = [] if remove else steps + _path_steps()
    return Connection(root, [harness.name for harness in chosen], changes, has_mcp, steps, _borrows(vault))


def connect_user(names: Sequence[str], remove: bool, allow: bool, dry_run: bool) -> Connection:
    """In the user's own settings, for all projects."""
    chosen = _named(names) or (user_harnesses() if remove else installed_harnesses())
    if hookless := [harness.title for harness in chosen if not harness.user_hook_file]:
        hint = f"tell its agent to read {FOLDER_NAME}/PROTOCOL.md"
        raise WrongUsage("usage", f"there are no hooks for {hookless[0]}", hint)
    if not chosen and not remove:
        hint = f"name yours: {', '.join(h.name for h in all_harnesses() if h.user_hook_file)}"
        raise Failure("no_harness", "your home folder shows no sign of an agent harness", hint)
    names, folder = [harness.name for harness in chosen], state.settings_folder()
    if not dry_run:
        make_private_folder(folder)
    with nullcontext() if dry_run else locked(Path(folder, state.named(state.LOCK, "connect"))):
        record = ConnectRecord.read(Path(folder, state.USER_CONNECTED))
        others = set(record.harnesses).difference(names)
        record.harnesses = sorted(others if remove else others.union(names))
        plans = [user_plan(harness, remove, with_rules=allow or remove) for harness in chosen]
        changes = record.carry_out(plans, dry_run)
    steps = [f"{h.title}: {h.user_trust_steps}." for h in chosen if h.user_trust_steps]
    return Connection(None, list(names), changes, False, [] if remove else steps + _path_steps())


def is_connected(vault: Vault) -> bool:
    return vault.path(state.CONNECTED).exists()


def connected_harnesses(vault: Vault) -> list[Harness]:
    return _in_record(ConnectRecord.read(vault.path(state.CONNECTED)))


def user_harnesses() -> list[Harness]:
    """Those that `connect --user` has wired."""
    return _in_record(ConnectRecord.read(Path(state.settings_folder(), state.USER_CONNECTED)))


def installed_harnesses() -> list[Harness]:
    return [h for h in all_harnesses() if h.user_hook_file and os.path.isdir(h.users_folder(os.environ))]


def in_use(project: Project, near: Path | None = None) -> list[Harness]:
    """Those that are connected, have files in the project, or were declared by an agent in the log."""
    root, _ = _project_and_folder(project.vault, near)
    named = {harness.name for harness in connected_harnesses(project.vault)}
    with project.reading() as db:
        for agent in all_agents(db):  # as the id `opencode`, or the line `Harness: GitHub Copilot CLI`
            named |= {agent.name, *slug(profile_of(db, agent.name).harness or "").split("-")[:2]}

    def shows_use(sign: str) -> bool:
        """An AGENTS.md that `connect` made for one harness is no sign of another."""
        return bool(users_text(root / sign)) if sign == AGENTS_MD else os.path.exists(root / sign)

    return [h for h in all_harnesses() if h.name in named or any(map(shows_use, h.signs))]


def has_hooks(vault: Vault, harness: Harness) -> bool:
    """In this checkout, or in the user's own settings."""
    files = [str(vault.project / harness.hook_file), harness.users_hooks(os.environ)]
    if harness.personal_hook_file:  # which it looks for in the main checkout
        files.append(str(Path(places_of(str(vault.project))[0]).parent / harness.personal_hook_file))
    return any(map(harness.is_wired_by, files))


def missing_hooks(vault: Vault) -> Problem | None:
    lacking = [h for h in connected_harnesses(vault) if h.hook_events and not has_hooks(vault, h)]
    if not lacking:
        return None
    titles, names = ", ".join(h.title for h in lacking), " ".join(h.name for h in lacking)
    message = f"the hooks that brief agents, record sessions and deliver handoffs are not wired for {titles}"
    if _borrows(vault):
        hint = f"merge the commit that has the wiring, or run `aimemory connect --user {names}`"
        return Problem("hooks_missing", f"{message} in this worktree", hint)
    return Problem("hooks_missing", message, f"run `aimemory connect {names}`")


def wiring_problems(vault: Vault) -> Iterator[Problem]:
    if missing := missing_hooks(vault):
        yield missing
    outdated = {
        file: harness.name
        for harness in all_harnesses()
        for file in filter(None, (harness.hook_file, harness.personal_hook_file))
        if re.search(rb"--peek\b[^;\n]*--hook\b", read_private(str(vault.project / file)))
    }
    if outdated:
        message = f"`aimemory start --hook` no longer exists, but is still in {', '.join(outdated)}"
        command = " ".join(["aimemory connect", *dict.fromkeys(outdated.values())])
        yield Problem("hook_outdated", message, f"run `{command}`, and delete any that it leaves")
    # A file may have grown past what its harness reads, or have been overridden, since it was wired.
    for harness in () if _borrows(vault) else connected_harnesses(vault):
        name = instructions_of(harness, vault.project)
        text = read_private(str(vault.project / name)).decode(errors="replace")
        if harness.instruction_bytes and not is_block_read(text, harness.instruction_bytes):
            message = f"what {harness.title} reads of {name} lacks the toolkit's instructions"
            yield Problem("instructions_unread", message, f"run `aimemory connect {harness.name}`")


def _borrows(vault: Vault) -> bool:
    """In a worktree from before the vault, new wiring would block the merge that brings its own."""
    return all((vault.project / name).resolve() != vault.root for name in (vault.root.name, FOLDER_NAME))


def _in_record(record: ConnectRecord) -> list[Harness]:
    return [harness for harness in all_harnesses() if harness.name in record.harnesses]


def _named(names: Sequence[str]) -> list[Harness]:
    spellings = {slug(name): h for h in all_harnesses() for name in (h.name, h.title)}
    if unknown := [name for name in names if slug(name) not in spellings]:
        raise WrongUsage("usage", f"'{unknown[0]}' is not a known harness", f"choose from {', '.join(NAMES)}")
    return [harness for harness in all_harnesses() if harness in (spellings[slug(name)] for name in names)]


def _project_and_folder(vault: Vault, near: Path | None) -> tuple[Path, str]:
    """The wiring goes beside the vault, or beside the link to it, and calls it by its name there."""
    project = replace(vault, near=Path(os.path.expanduser(near))).project if near else vault.project
    if Path(os.path.realpath(project / FOLDER_NAME)) == vault.root:
        return project, FOLDER_NAME
    return vault.root.parent, vault.root.name


def _path_steps() -> list[str]:
    step = "`aimemory` is not on PATH, so agents and hooks cannot run it until you put it there."
    return [] if shutil.which("aimemory") else [step]
