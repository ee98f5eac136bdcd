"""`aimemory service …`."""

import os
from pathlib import Path

from aimemory_vault.base.paths import FOLDER_NAME
from aimemory_vault.base.vault import Vault, find_vault
from aimemory_vault.cli.frame import DRY_RUN, DryRunOption, Reply, VaultOption, command, new_app, new_group
from aimemory_vault.project import Project
from aimemory_vault.setup.service import ServiceChange, install_service, remove_service, service_status

app = new_app()
group = new_group(app, "service", "Start a vault's watcher at login.")


@command(group, "install", DRY_RUN)
def install(project: Project) -> Reply:
    """Start the watcher now and at every login, through systemd, launchd or Task Scheduler.

    Example: aimemory service install --vault ~/code/shop
    """
    done = install_service(project)
    if not done.changed:
        return Reply(done, [f"Already installed: {done.file}"])
    lines = [f"{done.manager} starts the watcher now and at every login: {done.file}"]
    return Reply(done, _plan("write", done) if project.dry_run else lines)


@command(group, "status")
def status(project: Project) -> Reply:
    """Say whether the watcher starts at login, and whether it is running.

    Example: aimemory service status
    """
    found = service_status(project.vault)
    remedy = "run `aimemory service install`"
    if not found.installed:
        state = f"not installed; {remedy}"
    elif not found.enabled:
        state = f"{found.manager} does not have it enabled; {remedy}"
    elif not found.current:
        state = f"{found.file} was edited, or starts another copy of the toolkit; to reset it, {remedy}"
    else:
        state = f"{found.manager} starts it at login ({found.file})"
    watcher = f"running (process {found.watcher.pid})" if found.watcher.running else "not running"
    return Reply(found, [f"Service: {state}", f"Watcher: {watcher}"])


@command(group, "remove")
def remove(dry_run: DryRunOption = False, vault: VaultOption = None) -> Reply:
    """Stop the service and remove it. For a project that is gone, give its old path.

    Example: aimemory service remove --vault ~/code/shop
    """
    done = remove_service(Project(_vault_even_if_gone(vault), dry_run=dry_run))
    if not done.changed:
        return Reply(done, ["This vault has no service."])
    return Reply(done, _plan("remove", done) if dry_run else [f"Removed {done.file}"])


def _plan(verb: str, change: ServiceChange) -> list[str]:
    return [f"Would {verb} {change.file} and run:", *(f"  {line}" for line in change.commands)]


def _vault_even_if_gone(path: str | None) -> Vault:
    if not path or (folder := Path(os.path.expanduser(path)).resolve()).exists():
        return find_vault(path)
    gone = (Vault(folder), Vault(folder / FOLDER_NAME))
    return next((vault for vault in gone if service_status(vault).installed), None) or find_vault(path)
