"""A watcher that runs from a copy of the toolkit, which is then upgraded."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import aimemory_vault
from driver import stop_watcher, watcher_command, watcher_status
from helpers import append, event, eventually, write

LOOK_SECONDS = 0.2


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def test_the_watcher_starts_again_once_an_upgrade_is_whole(vault, tmp_path):
    package = shutil.copytree(Path(aimemory_vault.__file__).parent, tmp_path / "site/aimemory_vault")
    edit(package / "watcher/upgrades.py", "_CHECK_SECONDS = 5", f"_CHECK_SECONDS = {LOOK_SECONDS}")
    (package.parent / "numpy.py").write_text("raise ModuleNotFoundError(name='numpy')")  # as with no extra
    append(vault, event())
    log, days = vault.root / ".aimemory/local/watcher.log", vault.root / "generated/days"
    environ = {**os.environ, "PYTHONPATH": str(package.parent)}
    with subprocess.Popen(
        watcher_command(vault, "--poll"), env=environ, stdout=subprocess.DEVNULL
    ) as started:
        try:
            eventually((days / "2031-03-04.md").exists, 60)
            first = watcher_status(vault).pid

            # An install that has stalled, with one file still to come.
            late = (package / "cli/status.py").rename(tmp_path / "late.py")
            edit(package / "watcher/commands.py", '"watching %s"', '"newly watching %s"')
            time.sleep(3)
            append(vault, event(when="2031-03-05 09:00"))
            eventually((days / "2031-03-05.md").exists, 60)
            assert "upgraded" not in log.read_text("utf-8")

            late.rename(package / "cli/status.py")
            eventually(lambda: "newly watching" in log.read_text("utf-8"), 60)
            append(vault, event(when="2031-03-06 09:00"))
            eventually((days / "2031-03-06.md").exists, 60)
            # The process that a service manager started lives on.
            assert started.poll() is None
            assert sys.platform == "win32" or watcher_status(vault).pid == first
        finally:
            stop_watcher(vault)
    assert log.read_text("utf-8").count("upgraded") == 1


def test_it_starts_again_once_after_building_a_large_cache_to_free_the_memory(vault, tmp_path):
    package = shutil.copytree(Path(aimemory_vault.__file__).parent, tmp_path / "site/aimemory_vault")
    edit(package / "watcher/loop.py", "_MANY_EVENTS = 30_000", "_MANY_EVENTS = 1")
    append(vault, event(), event(body="two"))
    write(vault, "INDEX.md", "# Index\n")
    log, environ = ".aimemory/local/watcher.log", {**os.environ, "PYTHONPATH": str(package.parent)}
    with subprocess.Popen(watcher_command(vault), env=environ, stdout=subprocess.DEVNULL):
        try:
            eventually(lambda: vault.read_text(log).count("watching") == 2, 60)
            append(vault, event(when="2031-03-05 09:00"))
            eventually(lambda: vault.read_text(log).count("created") == 2, 60)
        finally:
            stop_watcher(vault)
    assert vault.read_text(log).count("starting again") == 1
