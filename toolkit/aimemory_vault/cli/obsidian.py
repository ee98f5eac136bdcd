"""`aimemory obsidian …`."""

import os
import sys
from collections.abc import Sequence

import typer

from aimemory_vault.base.paths import nearest_vault
from aimemory_vault.base.problems import Consent
from aimemory_vault.base.vault import Vault, find_vault
from aimemory_vault.cli.frame import (
    AgentOption,
    DryRunOption,
    Reply,
    VaultOption,
    YesOption,
    at_terminal,
    command,
    named_agent,
    new_app,
    new_group,
    say_all,
)
from aimemory_vault.cli.lines import columns
from aimemory_vault.project import Project
from aimemory_vault.setup.obsidian import (
    DOWNLOAD,
    InstallResult,
    OpenResult,
    install_obsidian,
    obsidian_status,
    open_vault,
)

app = new_app()
group = new_group(app, "obsidian", "Find, install and open Obsidian.")


@command(group, "status")
def status(vault: VaultOption = None) -> Reply:
    """Say whether Obsidian is installed and knows this vault, and which plugins are missing.

    Example: aimemory obsidian status
    """
    found = obsidian_status(_vault_if_any(vault))
    remedy = "run `aimemory obsidian install`" if found.installer else f"download it from {DOWNLOAD}"
    lines = [f"Obsidian is installed ({found.app})." if found.app else f"Obsidian was not found; {remedy}."]
    if found.vault_known:
        lines.append("It knows this vault.")
    elif found.vault_known is False:
        lines.append("It does not know this vault yet; run `aimemory obsidian open`.")
    lines += columns(
        (plugin.name, "installed" if plugin.installed else f"missing: {plugin.link}")
        for plugin in found.plugins
    )
    return Reply(found, lines)


@command(group, "install")
def install(
    yes: YesOption = False,
    dry_run: DryRunOption = False,
    agent: AgentOption = None,
    vault: VaultOption = None,
) -> Reply:
    """Install Obsidian with brew, winget, snap or flatpak, after showing the commands and asking.

    Example: aimemory obsidian install --yes
    """
    done = install_obsidian(_vault_if_any(vault), named_agent(agent), consent(yes), dry_run)
    return Reply(done, installation_lines(done))


@command(group, "open")
def open_(project: Project, yes: YesOption = False) -> Reply:
    """Open this vault at Home, asking first if it must be added to Obsidian's list.

    Example: aimemory obsidian open
    """
    done = open_vault(project.vault, consent(yes))
    return Reply(done, opening_lines(done))


def installation_lines(done: InstallResult) -> list[str]:
    return {
        "present": [f"Obsidian is already installed ({done.app})."],
        "installed": [f"Obsidian is now installed ({done.app})."],
        "declined": ["Nothing was installed."],
        "planned": ["Would run:", *(f"  {line}" for line in done.commands)],
    }[done.outcome]


def opening_lines(done: OpenResult) -> list[str]:
    if done.opened:
        return ["Asked Obsidian to open the vault."]
    steps = [f"  {number}. {step}" for number, step in enumerate(done.steps, 1)]
    return [f"Not opened: {done.reason}. By hand:", *steps]


def consent(yes: bool) -> Consent:
    def ask(question: str, actions: Sequence[str]) -> bool:
        # On standard error, so that --json still prints one object.
        heading = "This will do:" if yes else "A yes will do:"
        say_all([heading, *(f"  {action}" for action in actions)], sys.stderr)
        return yes or typer.confirm(question, default=False)

    return ask if yes or at_terminal() else None


def _vault_if_any(path: str | None) -> Vault | None:
    """Obsidian can be looked for and installed before there is a vault."""
    has_one = path or os.environ.get("AIMEMORY_VAULT") or nearest_vault(os.getcwd())
    return find_vault(path) if has_one else None
