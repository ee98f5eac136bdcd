import shlex
import shutil
from pathlib import Path

import pytest

from aimemory_vault.base.cloud import cloud_service
from driver import Vault, ask, capture, run, stop_watcher, watcher_status
from fake_machine import Programs, at_a_terminal, known_vaults, linux_only
from helpers import git

GIT = shutil.which("git")
NAMES = "Name notes by their words"
QUESTIONS = ("Connect Claude Code", "Install Obsidian", "Start the watcher", "Open the vault")


@pytest.fixture
def programs(tmp_path, monkeypatch):
    programs = Programs(tmp_path / "bin", monkeypatch)
    programs.package_manager("flatpak")
    programs.add("xdg-open")
    return programs


@pytest.fixture
def vault(home):
    vault = Vault(home.resolve() / "shop/AIMemory")
    (vault.project / ".claude").mkdir(parents=True)
    yield vault
    stop_watcher(vault)


@linux_only
def test_yeses_lead_to_an_open_vault(vault, programs, home):
    answers = dict.fromkeys(
        [NAMES, QUESTIONS[0], "Capture sessions?", "Keep the shared log", *QUESTIONS[1:]], "y"
    )
    code, shown = at_a_terminal("init", "shop", cwd=home, answers=answers)
    assert "synced folder" in shown and "other vendors" in shown and capture(vault).mode == "log"
    assert code == 0 and watcher_status(vault).running
    assert "aimemory start" in (vault.project / "CLAUDE.md").read_text()
    assert "Obsidian: installed with flatpak." in vault.session_logs()
    assert known_vaults(home / ".var/app/md.obsidian.Obsidian/config/obsidian/obsidian.json") == [
        str(vault.root)
    ]
    assert programs.calls("xdg-open")[0][1].startswith("obsidian://open?path=")
    # What is done is not offered again.
    assert at_a_terminal("init", cwd=vault.project, answers={"Open the vault": "n"})[0] == 0


@linux_only
def test_it_offers_the_machines_harnesses_and_says_what_to_commit(vault, programs, home, tmp_path):
    (tmp_path / "bin/git").symlink_to(GIT)
    for folder in (".codex", ".gemini"):
        (home / folder).mkdir()
    git(vault.project, "init", "-q")
    (vault.project / "draft.txt").write_text("mine")
    answers = {NAMES: "", "Connect Claude Code": "y", "Connect Codex": "y", "Connect Gemini": "n"}
    answers |= {"Capture sessions?": "y", "Keep the shared log": "y"} | dict.fromkeys(QUESTIONS[1:3], "n")
    code, shown = at_a_terminal("init", "shop", cwd=home, answers=answers)
    assert code == 0 and (vault.project / ".codex").exists() and not (vault.project / ".gemini").exists()
    git(home, *shlex.split(shown.splitlines()[-1])[1:])
    assert git(vault.project, "ls-files", "--others", "--exclude-standard").stdout == "draft.txt\n"
    git(vault.project, "commit", "-qm", "Add AIMemory")
    assert "git add" not in run("init", cwd=vault.project).stdout


@linux_only
def test_connect_asks_about_capture_once_and_enter_means_off(vault, programs):
    run("init", cwd=vault.project)
    assert "aimemory capture" in run("connect", cwd=vault.project).stdout and not capture(vault).chosen
    assert at_a_terminal("connect", cwd=vault.project, answers={"Capture sessions?": ""})[0] == 0
    assert (capture(vault).mode, capture(vault).chosen) == ("off", True)
    assert at_a_terminal("connect", cwd=vault.project, answers={})[0] == 0


@linux_only
def test_noes_change_nothing_outside_the_vault(vault, programs):
    code, shown = at_a_terminal(
        "init", cwd=vault.project, answers=dict.fromkeys([NAMES, *QUESTIONS[:3]], "n")
    )
    assert "NOTE_NAMES" not in vault.read_text("INDEX.md")
    assert code == 0 and "aimemory connect" in shown and not watcher_status(vault).running
    assert programs.calls("install") == [] and not (vault.project / "CLAUDE.md").exists()


@linux_only
def test_an_offer_that_fails_does_not_end_the_rest(vault, programs):
    programs.package_manager("flatpak", "echo offline; exit 1")
    answers = {NAMES: ""} | dict(zip(QUESTIONS, "nyn", strict=False))
    code, shown = at_a_terminal("init", cwd=vault.project, answers=answers)
    assert "\n- NOTE_NAMES: readable\n" in vault.read_text("INDEX.md")  # Enter means yes
    assert code == 0 and "offline" in shown


@linux_only
@pytest.mark.parametrize("flag", ["--no-input", "--json", "--dry-run"])
def test_these_flags_ask_nothing(vault, programs, flag):
    assert at_a_terminal("init", flag, cwd=vault.project, answers={})[0] == 0
    assert programs.calls() == []


@linux_only
def test_a_pipe_is_asked_nothing(vault, programs):
    assert run("init", cwd=vault.project, stdin="y\n" * 4).returncode == 0
    assert "NOTE_NAMES" not in vault.read_text("INDEX.md")
    assert programs.calls() == [] and not watcher_status(vault).running


@pytest.mark.parametrize(
    ("folder", "service"),
    [
        ("Dropbox (Personal)", "Dropbox"),
        ("Library/CloudStorage/Dropbox", "Dropbox"),
        ("Library/Mobile Documents/com~apple~CloudDocs", "iCloud"),
        ("OneDrive - Bakery", "OneDrive"),
        ("Library/CloudStorage/OneDrive-Personal", "OneDrive"),
        ("G/My Drive", "Google Drive"),
        ("code/dropbox-sdk", None),
        ("Documents", None),
    ],
)
def test_sync_services_are_known_by_their_folders(folder, service):
    assert cloud_service(Path("/nowhere", folder, "shop/AIMemory")) == service


def test_dropboxs_settings_folder_does_not_make_all_of_home_synced(vault, home):
    (home / ".dropbox").mkdir()
    assert cloud_service(vault.root) is None


@pytest.mark.parametrize("flags", [[], ["--local"]])
def test_capture_is_suggested_until_it_is_chosen(vault, flags):
    git(vault.project, "init", "-q")
    assert "aimemory capture" in run("init", *flags, cwd=vault.project).stdout.partition("Next")[2]
    capture(vault, "off")
    assert "aimemory capture" not in run("init", *flags, cwd=vault.project).stdout


def test_init_suggests_sessions_in_a_synced_folder_until_it_exists(vault, home):
    (home / ".stfolder").mkdir()
    (warning,) = ask(vault, "init")["warnings"]
    assert "Syncthing" in warning["message"] and "sessions" in warning["hint"]
    (vault.root / "sessions").mkdir()
    assert ask(vault, "init")["warnings"] == []
