"""Registering the merge driver in git's config, which a clone does not get."""

import os
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from aimemory_vault.base.files import hand_over
from aimemory_vault.base.git import run_git
from aimemory_vault.base.repository import checkout_at

_SETTING = "merge.aimemory.driver"
# Where the program is missing or declines, git's own merge runs and shows its ordinary conflict.
_FALLBACK = "git merge-file -L ours -L base -L theirs %A %O %B"


def register_if_missing(root: Path) -> None:
    """For every write to a vault. It starts git only if there is something to do, and never fails."""
    if not (checkout := checkout_at(str(root))):
        return
    config = Path(checkout.common, "config")
    with suppress(OSError):
        if (
            b'[merge "aimemory"]' not in config.read_bytes()
            and b"merge=aimemory" in (root / ".gitattributes").read_bytes()
            and os.access(checkout.common, os.W_OK)
            and not run_git(root, "config", "--get", _SETTING)  # it may be in the user's own config
            and register(root)
        ):
            hand_over(config)


def is_registered(root: Path) -> bool:
    """With a program that exists."""
    command = run_git(root, "config", "--get", _SETTING)
    return bool(command and command.strip() and shutil.which(shlex.split(command)[0]))


def register(root: Path) -> bool:
    script = shutil.which("aimemory", path=Path(sys.argv[0]).absolute().parent)  # aimemory.exe on Windows
    program = Path(script).as_posix() if script and not shutil.which("aimemory") else "aimemory"
    command = f"{shlex.quote(program).replace('%', '%%')} merge-driver %O %A %B %P 2>/dev/null || {_FALLBACK}"
    return run_git(root, "config", "--local", _SETTING, command) is not None
