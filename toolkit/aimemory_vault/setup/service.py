"""Starting a vault's watcher at login."""

import os
import plistlib
import re
import shlex
import time
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base import machine
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import make_folder
from aimemory_vault.base.machine import Command
from aimemory_vault.base.names import short_hash, slug
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.saving import replace_file
from aimemory_vault.base.vault import Vault
from aimemory_vault.project import Project
from aimemory_vault.watcher.commands import start_watcher, stop_watcher, watcher_command
from aimemory_vault.watcher.lock import WatcherState, watcher_state

_PATIENCE_SECONDS = 15
_PAUSE_SECONDS = 0.5
_RETRY_SECONDS = 30


class Service(NamedTuple):
    manager: str
    file: Path
    content: bytes
    start: list[Command]  # once the file is written
    stop: list[Command]  # before it is removed; these fail harmlessly if it was never started
    query: Command  # succeeds if the manager will start it at login
    where_to_look: str  # if the watcher does not come up
    error_file: Path | None = None  # where the manager writes what the watcher says before it has a log
    busy_code: int | None = None  # with which a start fails for some seconds after a stop
    stops_children: bool = True


@dataclass
class ServiceStatus:
    manager: str
    file: Path
    installed: bool
    enabled: bool
    current: bool  # false once the toolkit has moved, as the file names its Python
    watcher: WatcherState


@dataclass
class ServiceChange:
    manager: str
    file: Path
    changed: bool
    commands: list[str]


def service_status(vault: Vault) -> ServiceStatus:
    service = _service(vault)
    installed = service.file.is_file()
    current = installed and service.file.read_bytes() == service.content
    enabled = installed and machine.run(service.query).code == 0
    return ServiceStatus(service.manager, service.file, installed, enabled, current, watcher_state(vault))


def install_service(project: Project) -> ServiceChange:
    vault = project.vault
    service, before = _service(vault), service_status(vault)
    if before.enabled and before.current and before.watcher.running:
        return ServiceChange(service.manager, service.file, False, [])
    stop = service.stop if before.installed else []
    if not project.dry_run:
        for command in stop:
            machine.run(command)
        stop_watcher(vault)  # a vault has one watcher, and from now on it is the service's
        replace_file(service.file, service.content)
        if error := _bring_up(service, vault):
            outcome = "the service is still installed" if _take_down(service) else "no service is installed"
            if before.watcher.running and not watcher_state(vault).running:
                start_watcher(vault)
            raise Failure("service_failed", error, f"{outcome}; `vault-sync --background` works without one")
    return ServiceChange(service.manager, service.file, True, list(map(shlex.join, stop + service.start)))


def remove_service(project: Project) -> ServiceChange:
    service = _service(project.vault)
    if not service.file.is_file():
        return ServiceChange(service.manager, service.file, False, [])
    if not project.dry_run:
        if error := _take_down(service):
            raise Failure("service_failed", error, "the service is still installed; mend that and try again")
        if not service.stops_children:
            stop_watcher(project.vault)  # after an upgrade, the manager's process is only its parent
    return ServiceChange(service.manager, service.file, True, list(map(shlex.join, service.stop)))


def login_service(name: str, command: Command) -> Service:
    """`name` is a slug, and `command` has the form `python -P -m module arguments…`."""
    return {"macos": _launchd, "windows": _scheduled_task}.get(machine.system(), _systemd)(name, command)


def _service(vault: Vault) -> Service:
    name = f"vault-sync-{slug(vault.root.parent.name, 24) or 'project'}-{short_hash(str(vault.root), 8)}"
    return login_service(name, watcher_command(vault))


def _bring_up(service: Service, vault: Vault) -> str | None:
    """What went wrong, unless the watcher now runs. A manager reports success before it knows that."""
    if service.error_file:
        make_folder(service.error_file.parent)
        service.error_file.unlink(missing_ok=True)
    for command in service.start:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (ran := machine.run(command)).code == service.busy_code and time.monotonic() < deadline:
            time.sleep(_PAUSE_SECONDS)
        if ran.code:
            return machine.failed(command, ran)
    deadline, seen = time.monotonic() + _PATIENCE_SECONDS, None
    while time.monotonic() < deadline:
        before, seen = seen, watcher_state(vault).pid
        if seen and seen == before:  # twice, so that one which dies at once does not count
            return None
        time.sleep(_PAUSE_SECONDS)
    lines = [f"{service.manager} took the service, but its watcher did not start; {service.where_to_look}"]
    if service.error_file and service.error_file.is_file():
        lines += service.error_file.read_text("utf-8", "replace").splitlines()[-5:]
    return "\n".join(lines)


def _take_down(service: Service) -> str | None:
    """What went wrong, if the manager still has the service."""
    errors = [machine.failed(command, ran) for command in service.stop if (ran := machine.run(command)).code]
    if errors and machine.run(service.query).code == 0:
        return errors[0]
    service.file.unlink(missing_ok=True)
    return None


def _systemd(name: str, command: Command) -> Service:
    # Variables are expanded in the arguments only, so only there is `$` doubled.
    words = [command[0], *(argument.replace("$", "$$") for argument in command[1:])]
    unit = f"""\
[Unit]
Description=Keep an AIMemory vault current ({name})
StartLimitIntervalSec={_RETRY_SECONDS * 20}
StartLimitBurst=5

[Service]
ExecStart={" ".join(map(_unit_word, words))}
Restart=on-failure
RestartSec={_RETRY_SECONDS}

[Install]
WantedBy=default.target
"""
    file = machine.config_home() / f"systemd/user/{name}.service"
    control = ("systemctl", "--user")
    return Service(
        "systemd",
        file,
        unit.encode(),
        start=[[*control, "daemon-reload"], [*control, "enable", "--now", file.name]],
        stop=[[*control, "disable", "--now", file.name]],
        query=[*control, "is-enabled", file.name],
        where_to_look=f"see `journalctl --user -u {file.name}`",
    )


def _unit_word(word: str) -> str:
    escaped = re.sub(r'[\\"\x00-\x1f\udc80-\udcff]', lambda m: f"\\x{ord(m[0]) & 0xFF:02x}", word)
    return f'"{escaped.replace("%", "%%")}"'


def _launchd(name: str, command: Command) -> Service:
    label, domain = f"local.{name}", f"gui/{machine.user_id()}"
    error_file = Path.home() / f"Library/Logs/{label}.log"
    agent = {
        "Label": label,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RETRY_SECONDS,
        "StandardErrorPath": str(error_file),
    }
    file = Path.home() / f"Library/LaunchAgents/{label}.plist"
    return Service(
        "launchd",
        file,
        plistlib.dumps(agent),
        start=[["launchctl", "bootstrap", domain, str(file)]],
        stop=[["launchctl", "bootout", f"{domain}/{label}"]],
        query=["launchctl", "print", f"{domain}/{label}"],
        where_to_look="macOS may deny a login agent Documents, Desktop and Downloads: keep the project"
        f" elsewhere, or give {os.path.realpath(command[0])} Full Disk Access",
        error_file=error_file,
        busy_code=5,
    )


def _scheduled_task(name: str, command: Command) -> Service:
    # Task Scheduler expands %NAME% in arguments and has no escape for it, so they go in a script.
    module, *arguments = command[command.index("-m") + 1 :]
    script = f"""\
import os, runpy, sys

sys.stdout = sys.stderr = open(os.devnull, "w")  # pythonw has neither
sys.argv[1:] = {arguments!a}
runpy.run_module({module!a}, run_name="__main__")
"""
    folder = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "aimemory-services"
    windowless = Path(command[0]).with_name("pythonw.exe")
    task, user = f"-TaskName {name}", "([Security.Principal.WindowsIdentity]::GetCurrent().Name)"
    register = (
        f"Register-ScheduledTask {task} -Force"
        f" -Action (New-ScheduledTaskAction -Execute {_literal(windowless)} -Argument '{name}.pyw'"
        f" -WorkingDirectory {_literal(folder)})"
        f" -Trigger (New-ScheduledTaskTrigger -AtLogOn -User {user})"
        # By default a task is ended after three days, and whenever a laptop is unplugged.
        " -Settings (New-ScheduledTaskSettingsSet -ExecutionTimeLimit ([TimeSpan]::Zero)"
        " -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries)"
    )
    stop = [f"Stop-ScheduledTask {task}", f"Unregister-ScheduledTask {task} -Confirm:$false"]
    return Service(
        "Task Scheduler",
        folder / f"{name}.pyw",
        script.encode(),
        start=[_powershell(register), _powershell(f"Start-ScheduledTask {task}")],
        stop=list(map(_powershell, stop)),
        query=_powershell(f"Get-ScheduledTask {task}"),
        where_to_look="run `vault-sync` to see why",
        stops_children=False,
    )


def _literal(path: Path) -> str:
    """PowerShell takes curly quotes for straight ones."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", str(path)) + "'"


def _powershell(statement: str) -> Command:
    return ["powershell", "-NoProfile", "-NonInteractive", "-Command", f"{statement} -ErrorAction Stop"]
