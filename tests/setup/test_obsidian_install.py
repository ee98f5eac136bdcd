import shlex
from pathlib import Path

import pytest

from aimemory_vault.base import machine
from aimemory_vault.setup import obsidian
from driver import Refused, ask, result, run, run_here
from fake_machine import Programs, at_a_terminal, linux_only
from helpers import write

pytestmark = linux_only

WINGET = (
    "install -e --id Obsidian.Obsidian --source winget --scope user --silent"
    " --accept-package-agreements --accept-source-agreements"
)
ROUTES = {
    "brew": ("macos", "brew install --cask obsidian"),
    "winget": ("windows", f"winget {WINGET}"),
    "winget.exe": ("wsl", f"winget.exe {WINGET}"),
    "flatpak": ("linux", "flatpak install --user -y flathub md.obsidian.Obsidian"),
    "snap": ("linux", "snap install obsidian --classic"),
}


@pytest.fixture
def programs(tmp_path, monkeypatch):
    programs = Programs(tmp_path / "bin", monkeypatch)
    programs.add("sudo", 'exec "$@"')
    monkeypatch.setattr(obsidian, "APPLICATIONS", programs.folder)
    return programs


@pytest.fixture(params=ROUTES)
def manager(request, programs, monkeypatch):
    monkeypatch.setattr(machine, "system", lambda: ROUTES[request.param][0])
    monkeypatch.setattr(machine, "windows_path", lambda folder: "C:\\shop\\AIMemory")
    programs.package_manager(request.param, ": > has-obsidian; : > Obsidian.app")
    return request.param


def install(vault):
    return result(vault, "obsidian", "install", "--yes", "--agent", "ann")


def test_a_yes_runs_the_commands_that_were_shown(vault, programs, manager):
    done = ask(vault, "obsidian", "install", "--yes", "--agent", "ann")
    shown = [line.strip() for line in done.stderr.splitlines()[1:]]
    assert done.result.outcome == "installed"
    assert shlex.join(programs.calls("install")[-1]) == ROUTES[manager][1]
    assert all(shlex.split(command) in programs.calls() for command in shown)
    assert shown[-1].endswith(ROUTES[manager][1])
    assert f"| ann | NOTE\nObsidian: installed with {manager}." in vault.read_text("work.log")


def test_a_no_runs_nothing(vault, programs, manager):
    done = run_here("obsidian", "install", stdin="n\n", cwd=vault.project, is_terminal=True)
    assert "Nothing was installed." in done.stdout
    assert programs.calls("install") == programs.calls("remote-add") == []
    assert "Obsidian: the user declined" in vault.read_text("work.log")


def test_a_failure_shows_the_installers_output(vault, programs, manager):
    programs.package_manager(manager, "echo no space left >&2; exit 3")
    with pytest.raises(Refused, match="exit code 3:\nno space left"):
        install(vault)
    assert f"Obsidian: installing it with {manager} failed." in vault.read_text("work.log")


def test_success_is_confirmed_by_looking_again(vault, programs, manager):
    programs.package_manager(manager, "true")
    with pytest.raises(Refused, match="still cannot be found"):
        install(vault)


def test_an_installed_app_is_left_alone(vault, programs, manager):
    for name in ("has-obsidian", "Obsidian.app"):
        (programs.folder / name).touch()
    assert install(vault).outcome == "present"
    assert programs.calls("install") == []
    assert "Obsidian: already installed." in vault.read_text("work.log")


def test_with_no_package_manager_the_download_address_is_given(vault, programs, manager):
    (programs.folder / manager).unlink()
    with pytest.raises(Refused, match=r"obsidian\.md/download"):
        install(vault)


@pytest.mark.parametrize("code", [0x8A15002B, 0x8A150061, 0x8A150061 - 2**32])
def test_wingets_codes_for_already_installed_are_no_failure(code, monkeypatch):
    monkeypatch.setattr(machine, "run", lambda *_, **__: machine.Ran(code, ""))
    assert obsidian._run([["winget", "install"]]) is None


@pytest.mark.parametrize(("user", "first"), [(0, "snap"), (1000, "sudo")])
def test_only_root_goes_without_sudo(programs, monkeypatch, user, first):
    programs.add("snap")
    monkeypatch.setattr(machine, "user_id", lambda: user)
    assert obsidian._find_installer("linux")[1][0][0] == first


def test_wsl_uses_the_windows_app_only_for_projects_on_a_windows_drive(monkeypatch):
    monkeypatch.setattr(machine.platform, "release", lambda: "6.6.87-Microsoft-standard-WSL2")
    assert machine.desktop_for(Path("/mnt/c/my shop")) == "wsl"
    assert machine.windows_path(Path("/mnt/c/my shop")) == "C:\\my shop"
    assert machine.desktop_for(Path("/home/me/shop")) == machine.desktop_for(Path("/mnt/data")) == "linux"


@pytest.mark.parametrize(
    ("desktop", "place"),
    [
        ("macos", "Applications/Obsidian.app"),
        ("windows", "Programs/Obsidian/Obsidian.exe"),
        ("linux", "Applications/Obsidian-1.9.AppImage"),
    ],
)
def test_an_app_installed_by_hand_is_found(programs, home, desktop, place):
    (home / place).mkdir(parents=True)
    assert obsidian.find_app(desktop) == str(home / place)


def test_the_app_is_never_run_to_find_it(vault, programs):
    programs.add("obsidian")
    assert result(vault, "obsidian", "status")["app"] == str(programs.folder / "obsidian")
    assert programs.calls() == []


def test_with_no_terminal_nothing_runs_until_yes_is_passed(vault, programs):
    programs.package_manager("flatpak")
    programs.package_manager("snap")
    error = ask(vault, "obsidian", "install", stdin="y\n")["error"]
    assert error["code"] == "approval_required" and ROUTES["snap"][1] in error["hint"]
    assert result(vault, "obsidian", "install", "--yes", "--dry-run")["outcome"] == "planned"
    assert programs.calls("install") == [] and vault.read_text("work.log") == ""
    assert result(vault, "obsidian", "install", "--yes")["outcome"] == "installed"
    assert [call[0] for call in programs.calls("install")] == ["snap"]


def test_where_flatpak_is_all_there_is_its_cost_is_told(vault, programs):
    programs.package_manager("flatpak")
    for command in (["install"], ["install", "--dry-run"], ["install", "--yes"], ["status"]):
        assert "panel has no buttons" in ask(vault, "obsidian", *command).warnings[0].message


@pytest.mark.parametrize(("answer", "installs"), [("y", 1), ("n", 0), ("", 0)])
def test_at_a_terminal_it_asks(vault, programs, answer, installs):
    programs.package_manager("flatpak")
    code, shown = at_a_terminal(
        "obsidian", "install", cwd=vault.project, answers={"Install Obsidian": answer}
    )
    assert code == 0 and shown.index(ROUTES["flatpak"][1]) < shown.index("no buttons") < shown.index("[y/N]")
    assert len(programs.calls("install")) == installs


def test_it_installs_before_there_is_a_vault(programs):
    programs.package_manager("snap")
    assert "now installed (snap)" in run("obsidian", "install", "--yes").stdout


def test_status_names_the_missing_plugins_with_their_links(vault, programs):
    write(vault, ".obsidian/plugins/dataview/main.js", "")
    write(vault, ".obsidian/plugins/templater-obsidian/data.json", "{}")
    shown = run("obsidian", "status", cwd=vault.project).stdout
    assert "obsidian.md/download" in shown and "id=dataview" not in shown
    assert "obsidian://show-plugin?id=templater-obsidian" in shown and "id=calendar" in shown
