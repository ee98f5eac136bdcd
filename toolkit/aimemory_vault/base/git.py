"""What the toolkit asks of git. Everything here also works where there is no repository, or no git."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.system import NO_WINDOW, if_past, modified_ns

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_MOVED_BY_GIT = ("HEAD", "ORIG_HEAD", "logs/HEAD", "logs/refs/stash", "reftable")
_SECOND_NS = 10**9


def run_git(folder: Path | str, *arguments: str, given: str = "") -> str | None:
    """Git's output, or None if it failed. It takes no optional lock, so it never blocks the user's git."""
    import subprocess

    command = ["git", "--no-optional-locks", "-c", "core.quotePath=false", *arguments]
    data = os.fsencode(given)
    try:
        done = subprocess.run(
            command, cwd=folder, input=data, capture_output=True, timeout=20, creationflags=NO_WINDOW
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode("utf-8", "surrogateescape") if done.returncode == 0 else None


def git_folder(start: Path) -> Path | None:
    checkout = checkout_at(str(start))
    return Path(checkout.git) if checkout else None


def is_at_work(folder: Path, changed_ns: int) -> bool:
    """Whether a merge or rebase is under way, or git may be making the change seen at `changed_ns`."""
    # Git writes files, then its index, then HEAD; in between, only the index gives it away.
    just_indexed = _written_ns(folder, "index") >= max(changed_ns, time.time_ns() - _SECOND_NS)
    return just_indexed or is_changing_files(folder)


def is_changing_files(folder: Path) -> bool:
    """Whether git holds its index, or has stopped in the middle of a merge or rebase."""
    git = git_folder(folder)
    is_locked = _written_ns(folder, "index.lock") > time.time_ns() - 60 * _SECOND_NS
    return is_locked or bool(git and any((git / name).exists() for name in _UNDER_WAY))


def commit_named(folder: Path | str, name: str) -> str:
    """Its full id, or nothing if the name is no commit's."""
    found = run_git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    return (found or "").strip()


def tracks_any(folder: Path | str, *paths: str) -> bool:
    return bool(run_git(folder, "ls-files", "--", *paths))


def ignored(folder: Path, paths: Collection[str]) -> set[str]:
    """Those of the paths under a folder that git ignores."""
    listed = "".join(f"./{path}\0" for path in paths)
    found = run_git(folder, "check-ignore", "-z", "--stdin", given=listed) if paths else None
    return {path.removeprefix("./") for path in (found or "").split("\0")[:-1]}


def has_moved_since(folder: Path, changed_ns: int) -> bool:
    """Whether a checkout, commit, reset or stash came after the change seen at `changed_ns`."""
    return _written_ns(folder, *_MOVED_BY_GIT) >= changed_ns


def has_restored(path: Path, changed_ns: int) -> bool:
    """Whether git wrote this file, as `git restore` does, after the change seen at `changed_ns`."""
    index_ns = _written_ns(path.parent, "index")
    return index_ns >= changed_ns and 0 <= index_ns - if_past(modified_ns(path)) < _SECOND_NS // 4


def _written_ns(folder: Path, *names: str) -> int:
    """When git last wrote one of these files of its own. Outside git it is before any change."""
    git = git_folder(folder)
    return max(if_past(modified_ns(git / name)) for name in names) if git else -1
