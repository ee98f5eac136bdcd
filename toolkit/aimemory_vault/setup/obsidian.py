"""Finding, installing and opening Obsidian. Nothing outside the vault changes without consent."""

import json
import os
import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aimemory_vault.base import machine
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import cache_folder
from aimemory_vault.base.machine import Command, System, config_home
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.problems import Consent, Failure, Problem, warn
from aimemory_vault.base.saving import locked, replace_if_unchanged
from aimemory_vault.base.state import LOCK, named
from aimemory_vault.base.vault import INDEX, Vault
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.log.appending import log_event
from aimemory_vault.project import Project

PLUGINS = {"Dataview": "dataview", "Templater": "templater-obsidian", "Calendar": "calendar"}
DOWNLOAD = "https://obsidian.md/download"
APPLICATIONS = Path("/Applications")

_FLATPAK_ID = "md.obsidian.Obsidian"
_FLATHUB = "https://dl.flathub.org/repo/flathub.flatpakrepo"
_FLATPAK_COST = Problem(
    "flatpak",
    "Obsidian's flatpak cannot run aimemory, so the plugin's panel has no buttons and starts no watcher",
    f"run `vault-sync --background` yourself, or take the snap, .deb or AppImage from {DOWNLOAD}",
)
_WINGET_ID = ("-e", "--id", "Obsidian.Obsidian")
_WINGET_FLAGS = "--source winget --scope user --silent --accept-package-agreements --accept-source-agreements"
_WINGET_HAS_IT = (0x8A15002B, 0x8A150061)


@dataclass
class Plugin:
    name: str
    installed: bool
    link: str


@dataclass
class ObsidianStatus:
    installed: bool
    app: str | None  # its path, or the package manager that has it
    installer: str | None
    vault_known: bool | None  # None where that cannot be told
    plugins: list[Plugin]


@dataclass
class InstallResult:
    outcome: str  # present, installed, declined or planned
    app: str | None
    commands: list[str]


@dataclass
class OpenResult:
    opened: bool
    registered: bool
    link: str | None
    reason: str | None  # why it was not opened
    steps: list[str]  # what to do by hand instead


def obsidian_status(vault: Vault | None) -> ObsidianStatus:
    desktop = _desktop(vault)
    app, (installer, _) = find_app(desktop), _find_installer(desktop)
    if app == "flatpak":
        warn(_FLATPAK_COST)
    status = ObsidianStatus(bool(app), app, installer, None, [])
    if vault:
        file = _list_file(desktop, app) if app else None
        root = _known_root(file, vault.root) if file else None
        status.vault_known = bool(root) if file else None
        folder = (root or vault.root) / ".obsidian/plugins"
        # A plugin's folder proves nothing, since its settings are seeded there.
        status.plugins = [
            Plugin(name, os.path.isfile(folder / key / "main.js"), f"obsidian://show-plugin?id={key}")
            for name, key in PLUGINS.items()
        ]
    return status


def install_obsidian(
    vault: Vault | None, agent: str | None, consent: Consent, dry_run: bool
) -> InstallResult:
    def note(outcome: str) -> None:
        if vault and not dry_run:
            log_event(Project(vault, agent or TOOLKIT), "NOTE", f"Obsidian: {outcome}")

    desktop = _desktop(vault)
    if app := find_app(desktop):
        note("already installed.")
        return InstallResult("present", app, [])
    installer, steps = _find_installer(desktop)
    if not installer:
        note("not installed, as there is no package manager for it here.")
        hint = f"download it from {DOWNLOAD}"
        if desktop != machine.system():
            hint += " (the Linux build: the one for Windows cannot watch a folder inside WSL)"
        raise Failure("no_installer", "no package manager here can install Obsidian", hint)
    commands = list(map(shlex.join, steps))
    if installer == "flatpak":
        warn(_FLATPAK_COST)
    if dry_run:
        return InstallResult("planned", None, commands)
    if not consent:
        message = "nothing was run, as there is no terminal to ask at"
        raise Failure("approval_required", message, f"pass --yes to run `{'` and `'.join(commands)}`")
    cost = f"{_FLATPAK_COST}.\n" * (installer == "flatpak")  # warnings come only after the answer
    if not consent(f"{cost}Install Obsidian with {installer}?", commands):
        note("the user declined to install it.")
        return InstallResult("declined", None, commands)
    error = _run(steps)
    if error or not (app := find_app(desktop)):
        note(f"installing it with {installer} failed.")
        message = error or f"{installer} reported success, but Obsidian still cannot be found"
        raise Failure("install_failed", message, f"mend that and try again, or download it from {DOWNLOAD}")
    note(f"installed with {installer}.")
    return InstallResult("installed", app, commands)


def open_vault(vault: Vault, consent: Consent) -> OpenResult:
    desktop = _desktop(vault)
    app = find_app(desktop)
    if not app:
        raise Failure("no_obsidian", "Obsidian was not found", "run `aimemory obsidian install`")
    shown_to_flatpaks = (Path.home().resolve(), "/mnt", "/media", "/run/media")
    if app == "flatpak" and not any(vault.root.is_relative_to(place) for place in shown_to_flatpaks):
        allow = shlex.join(["flatpak", "override", "--user", f"--filesystem={vault.root}"])
        hint = f"if Obsidian cannot open it, run `{allow} {_FLATPAK_ID}`"
        warn(Problem("sandboxed", "flatpak hides this folder from its apps by default", hint))
    file = _list_file(desktop, app)
    if not file:
        return _by_hand(machine.windows_path(vault.root), "Obsidian's vaults cannot be listed from WSL")
    root = _known_root(file, vault.root)
    if not root and (reason := _register(file, vault, consent)):
        return _by_hand(vault.root, reason)
    page = vault.root / ("Home.md" if (vault.root / "Home.md").is_file() else INDEX)
    # By path, since every project's vault has the same name.
    path = root / page.relative_to(os.path.realpath(root)) if root else page
    link = f"obsidian://open?path={quote(os.fsencode(path), safe='')}"
    if not machine.open_link(desktop, link):
        return _by_hand(vault.root, "this desktop did not open an obsidian:// link", registered=not root)
    return OpenResult(True, not root, link, None, [])


def find_app(desktop: System) -> str | None:
    """The app's path, or the name of the package manager that has it."""
    if path := next((path for path in _places(desktop) if os.path.exists(path)), None):
        return str(path)
    # With no source named, a new profile is first asked to accept the store's terms, and the list fails.
    winget = {"winget": [_winget(desktop), "list", *_WINGET_ID, "--source", "winget"]}
    linux = {"flatpak": ["flatpak", "info", _FLATPAK_ID], "snap": ["snap", "list", "obsidian"]}
    questions = {"linux": linux, "windows": winget, "wsl": winget}.get(desktop, {})
    manager = next((name for name, question in questions.items() if machine.run(question).code == 0), None)
    return manager or (shutil.which("obsidian") if desktop == "linux" else None)


def _desktop(vault: Vault | None) -> machine.System:
    return machine.desktop_for(vault.root if vault else Path.cwd())


def _run(commands: list[Command]) -> str | None:
    """What went wrong, if anything did."""
    for command in commands:
        ran = machine.run(command, seconds=None)
        if ran.code and ran.code & 0xFFFFFFFF not in _WINGET_HAS_IT:
            return machine.failed(command, ran)
    return None


def _register(file: Path, vault: Vault, consent: Consent) -> str | None:
    """Why the vault was not added to Obsidian's list, if it was not."""
    running = "Obsidian does not know this vault, and cannot be told of it while it is running"
    if _is_running():
        return running
    if not consent:
        return "Obsidian does not know this vault; --yes adds it to Obsidian's list"
    if not consent("Add this vault to Obsidian's list?", [f"add {vault.root} to {file}"]):
        return "Obsidian does not know this vault"
    if _is_running():  # started while the question waited
        return running
    try:
        cache_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(cache_folder() / named(LOCK, "obsidian-list")):  # one list serves all vaults
            old = file.read_bytes() if file.exists() else None
            settings, folder = _parsed(old or b""), str(vault.root)
            settings["vaults"][short_hash(folder, 16)] = {"path": folder, "ts": int(time.time() * 1000)}
            if replace_if_unchanged(file, old, json.dumps(settings).encode()):
                return None
    except (OSError, ValueError) as error:
        warn(Problem("obsidian_list", f"left alone ({error})", "open the vault by hand", str(file)))
    return "Obsidian's list could not be changed"


def _by_hand(folder: Path | str | None, reason: str, registered: bool = False) -> OpenResult:
    steps = ['In Obsidian, choose "Manage vaults", then "Open folder as vault".', f"Pick {folder}"]
    return OpenResult(False, registered, None, reason, steps)


def _find_installer(desktop: System) -> tuple[str | None, list[Command]]:
    """This system's first package manager that is on PATH, and its commands. Flatpak comes last."""
    if desktop == "macos":
        choices: dict[str, list[Command]] = {"brew": [["brew", "install", "--cask", "obsidian"]]}
    elif desktop == "linux":
        choices = {
            "snap": [[*["sudo"] * (machine.user_id() != 0), "snap", "install", "obsidian", "--classic"]],
            "flatpak": [
                ["flatpak", "remote-add", "--user", "--if-not-exists", "flathub", _FLATHUB],
                ["flatpak", "install", "--user", "-y", "flathub", _FLATPAK_ID],
            ],
        }
    else:
        choices = {_winget(desktop): [[_winget(desktop), "install", *_WINGET_ID, *_WINGET_FLAGS.split()]]}
    return next(((name, commands) for name, commands in choices.items() if shutil.which(name)), (None, []))


def _winget(desktop: System) -> str:
    return "winget.exe" if desktop == "wsl" else "winget"


def _places(desktop: System) -> Iterator[Path]:
    home = Path.home()
    if desktop == "macos":
        yield from (folder / "Obsidian.app" for folder in (APPLICATIONS, home / "Applications"))
    elif desktop == "windows":
        local = Path(os.environ.get("LOCALAPPDATA") or home / "AppData/Local")
        for_all = Path(os.environ.get("PROGRAMFILES") or "C:/Program Files")
        yield from (folder / "Obsidian/Obsidian.exe" for folder in (local / "Programs", local, for_all))
    elif desktop == "linux":
        for folder in ("Applications", ".local/bin", "bin", "Downloads", "."):
            yield from (home / folder).glob("[Oo]bsidian*.AppImage")


def _list_file(desktop: System, app: str) -> Path | None:
    """None under WSL, where the list is on the Windows side and the app's processes cannot be seen."""
    if desktop == "wsl":
        return None
    home, snap = Path.home(), Path.home() / "snap/obsidian/current/.config"
    if desktop == "macos":
        folder = home / "Library/Application Support"
    elif desktop == "windows":
        folder = Path(os.environ.get("APPDATA") or home / "AppData/Roaming")
    elif app == "flatpak":
        folder = home / f".var/app/{_FLATPAK_ID}/config"
    else:
        folder = snap if app == "snap" and (snap / "obsidian").is_dir() else config_home()
    return Path(os.path.realpath(folder / "obsidian/obsidian.json"))


def _known_root(file: Path, folder: Path) -> Path | None:
    """The innermost of Obsidian's vaults that holds the folder, spelled as Obsidian has it."""
    with suppress(OSError, ValueError):
        entries = _parsed(file.read_bytes())["vaults"].values()
        paths = (entry.get("path") for entry in entries if isinstance(entry, dict))
        roots = [Path(path) for path in paths if isinstance(path, str) and os.path.isabs(path)]
        holders = [root for root in roots if folder.is_relative_to(os.path.realpath(root))]
        return max(holders, key=lambda root: len(os.path.realpath(root)), default=None)
    return None


def _is_running() -> bool:
    """A running Obsidian would overwrite its list with the one that it has in memory."""
    import psutil

    for process in psutil.process_iter(["name", "status"]):
        name = (process.info["name"] or "").lower()
        if not name.startswith(("obsidian", "electron")) or process.info["status"] == psutil.STATUS_ZOMBIE:
            continue
        with suppress(psutil.NoSuchProcess):
            facts = process.as_dict(["cmdline", "environ"])
            # One that runs under another home folder has another list.
            home = Path((facts["environ"] or {}).get("HOME") or Path.home())
            is_obsidian = "obsidian" in " ".join([name, *(facts["cmdline"] or [])]).lower()
            if is_obsidian and home.is_relative_to(Path.home()):
                return True
    return False


def _parsed(data: bytes) -> dict[str, Any]:
    settings = json.loads(data) if data.strip() else {}
    if not isinstance(settings, dict) or not isinstance(settings.setdefault("vaults", {}), dict):
        raise ValueError("it holds no list of vaults")
    return settings
