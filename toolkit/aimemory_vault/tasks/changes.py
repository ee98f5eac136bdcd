"""What changed in a checkout since a task or a turn began: its files, and the commits made there."""

import json
import math
import os
import re
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base.git import run_git
from aimemory_vault.base.limits import MB
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.system import if_past

_ACTIONS = {"A": "created", "D": "deleted"}  # by git's letter; all others are "modified"

_GONE = "gone"
_BRANCHES = ("--branches", "--remotes")
_MOST_READ_FILES = 500
_MOST_READ_BYTES = 8 * MB  # of the uncommitted files together; the rest go by their times alone
_MAKING = r"(commit(?! \(merge\))|cherry-pick|revert|am)\b"
_REBASING = r"[^:]*\((pick|reword|edit|squash|fixup|continue)\)"
_FORMAT = ("--no-show-signature", "--abbrev=8", "--date=unix", "--format=%H%x00%h%x00%at%x00%gd%x00%gs%x00%s")


class GitFailed(Failure):
    """Silence must not be taken for "nothing is tracked", or for "nothing has changed"."""

    def __init__(self) -> None:
        message = "git failed or took too long, so no changes are known"
        super().__init__("git_failed", message, "try `git status`")


class Commit(NamedTuple):
    id: str
    short_id: str
    written_at: int
    at: int  # when it came to this checkout, if the reflog tells
    subject: str
    move: str  # names its entry in the reflog
    how: str  # as that entry says


class StartingPoint(NamedTuple):
    project: str
    at: float  # seconds since 1970
    commit: str | None  # HEAD
    move: str  # HEAD's latest; empty if it is not known
    dirty: dict[str, str]  # each uncommitted file's size, time and perhaps checksum, or `gone`

    def as_bytes(self) -> bytes:
        return json.dumps(self._asdict()).encode()


class Changes(NamedTuple):
    files: dict[str, str]  # each path as created, modified or deleted
    commits: list[Commit]  # oldest first
    head: str | None
    uncommitted: dict[str, str]  # all such files, whenever they changed


def take_point(project: Path, just_seen: Changes | None = None) -> StartingPoint:
    """The checkout now. `just_seen` spares git a second look."""
    at = time.time()
    commit = just_seen.head if just_seen else commit_at(project)
    paths = just_seen.uncommitted if just_seen else changes(project, commit)
    dirty, moves = _states_of(project, paths), _moves(project, 1)
    return StartingPoint(str(project), at, commit, moves[0].move if moves else "", dirty)


def point_by_the_clock(project: Path, at: float) -> StartingPoint:
    """For a moment at which nobody took one."""
    older = (path for path in changes(project, commit_at(project)) if modified_at(project / path) < at)
    dirty = _states_of(project, older)
    return StartingPoint(str(project), at, commit_at(project, f"@{int(at)} +0000"), "", dirty)


def first_point(project: Path, at: float) -> StartingPoint:
    """For a worktree that was made since that moment, as it was made. For any other, as it is now."""
    for first in _moves(project)[-1:]:
        if first.at >= int(at):
            return StartingPoint(str(project), at, first.id, first.move, {})
    return take_point(project)


def read_point(data: bytes, at: float = 0) -> StartingPoint | None:
    """None if it is damaged. Release 0.2.0 saved a task's with no time, for which `at` stands in."""
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        saved = json.loads(data)
        if isinstance(saved, list):
            saved = {"project": "", "at": at, "commit": saved[0], "move": "", "dirty": saved[1]}
        move, dirty = saved["move"], dict(saved["dirty"])
        commit = saved.get("commit", move.partition("\0")[0] or None)
        if commit is None or re.fullmatch("[0-9a-f]+", commit):
            return StartingPoint(saved["project"], float(saved["at"]), commit, move, dirty)
    return None


def changed_since(project: Path, point: StartingPoint, until: float = math.inf) -> Changes:
    """What was done in this checkout, and not what a pull or a switch of branch brought.

    Commits that were made after `until` are left out.
    """
    made = [c for c in _commits_made(project, point) if c.at <= until] if until >= point.at else []
    away = _outside(project, made, "HEAD")
    undone = _outside(project, away, *_BRANCHES)  # amended, rebased or reset
    head, unstaged = commit_at(project), _unstaged_files(project)
    uncommitted = changes(project, head, unstaged)
    files = _net_actions([*_files_of(project, made), *uncommitted.items()])
    if files and (made or head != point.commit):  # a file may be again as it was
        on_other_branches = _files_of(project, [commit for commit in away if commit not in undone])
        differing = changes(project, point.commit, unstaged) | dict(on_other_branches)
        files = {path: action for path, action in files.items() if path in differing}
    for path, before in point.dirty.items():
        now = _state_of(project / path)
        old, new = before.split(), now.split()
        if old[:2] == new or (old[0] == new[0] and old[2:] == [_checksum(project / path)]):
            files.pop(path, None)
        else:
            files[path] = "deleted" if now == _GONE else "created" if before == _GONE else "modified"
    return Changes(files, [commit for commit in made if commit not in undone], head, uncommitted)


def commits_since(project: Path, point: StartingPoint) -> list[Commit]:
    """The commits of `changed_since`, without its look at the files."""
    made = _commits_made(project, point)
    undone = _outside(project, made, "HEAD", *_BRANCHES)
    return [commit for commit in made if commit not in undone]


def changes(checkout: Path, since: str | None, unstaged: dict[str, str] | None = None) -> dict[str, str]:
    """Each path under the checkout that differs from a commit, as created, modified or deleted.

    `git diff` would tell this at once, but it rewrites the index, whatever `--no-optional-locks` says.
    `unstaged` is what `_unstaged_files` has just given, since that is slow in a large checkout.
    """
    if not since:
        listed = _fields(checkout, "ls-files", "-z", "--others", "--exclude-standard", "--cached")
        return dict.fromkeys(listed, "created")
    found, old_blobs, changed_twice = {}, {}, []
    staged = _fields(checkout, "diff-index", "--cached", "--no-renames", "--relative", "-z", since, "--")
    for record, path in zip(staged[::2], staged[1::2], strict=True):
        old_mode, new_mode, old_blob, _, code = record.lstrip(":").split()
        found[path] = _ACTIONS.get(code, "modified")
        if old_mode == new_mode:
            old_blobs[path] = old_blob
    for path, code in (_unstaged_files(checkout) if unstaged is None else unstaged).items():
        if code == "?":
            found[path] = "created"
        elif os.path.lexists(checkout / path):
            found.setdefault(path, "modified")
            if path in old_blobs and os.path.isfile(checkout / path):
                changed_twice.append(path)
        elif found.pop(path, None) != "created":
            found[path] = "deleted"
    blobs = changed_twice and run_git(checkout, "hash-object", "--", *changed_twice)
    for path, blob in zip(changed_twice, (blobs or "").split(), strict=False):
        if blob == old_blobs[path]:  # it was changed back
            del found[path]
    return found


def commit_at(checkout: Path, when: str | None = None) -> str | None:
    """HEAD, or its last ancestor that is older than a time."""
    limit = [f"--before={when}"] if when else []
    return _git(checkout, "rev-list", "-1", "--ignore-missing", *limit, "HEAD", "--").strip() or None


def modified_at(path: Path) -> float:
    """For a deleted file, when its folder changed."""
    status = os.lstat(next(place for place in (path, *path.parents) if os.path.lexists(place)))
    return if_past(status.st_mtime_ns) / 1e9


def _commits_made(checkout: Path, point: StartingPoint) -> list[Commit]:
    """Since then, oldest first. Some may be undone by now.

    Where the reflog does not reach back so far, they are those written since then on HEAD's own line.
    """
    since, made = int(point.at), list[Commit]()
    for commit in _moves(checkout) if point.move else ():
        if commit.move == point.move or commit.at < since:
            return list({commit.id: commit for commit in reversed(made)}.values())
        if re.match(_MAKING, commit.how) or (re.match(_REBASING, commit.how) and commit.written_at >= since):
            made.append(commit)
    span = f"{point.commit}..HEAD" if point.commit else "HEAD"
    line = _log(checkout, "--first-parent", "--no-merges", "--reverse", f"--since=@{since} +0000", span)
    return [commit for commit in line if commit.written_at >= since]


def _outside(checkout: Path, commits: Sequence[Commit], *tips: str) -> list[Commit]:
    """Those that are not in the history of these revisions."""
    ids = [commit.id for commit in commits]
    found = _git(checkout, "rev-list", "--ignore-missing", *ids, "--not", *tips, "--").split() if ids else []
    return [commit for commit in commits if commit.id in found]


def _files_of(checkout: Path, commits: Sequence[Commit]) -> list[tuple[str, str]]:
    """Each path under the checkout that the commits changed, and how, in their order."""
    options = ("--no-show-signature", "--root", "--no-walk=unsorted", "--no-merges", "--format=")
    listing = ("-z", "--name-status", "--no-renames", "--relative")
    ids = [commit.id for commit in commits]
    fields = _fields(checkout, "log", *options, *listing, *ids, "--") if ids else []
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return [(path, _ACTIONS.get(code, "modified")) for code, path in pairs]


def _net_actions(steps: list[tuple[str, str]]) -> dict[str, str]:
    """A path's first step tells whether it was there before, and its last whether it is there now."""
    first, actions = dict(reversed(steps)), {}
    for path, last in dict(steps).items():
        if first[path] != "created":
            actions[path] = "deleted" if last == "deleted" else "modified"
        elif last != "deleted":
            actions[path] = "created"
    return actions


def _states_of(project: Path, paths: Iterable[str]) -> dict[str, str]:
    """Each with a checksum of its content, since a stash or a formatter may write it back as it was."""
    states, left = {path: _state_of(project / path) for path in paths}, _MOST_READ_BYTES
    present = sorted((int(state.split()[0]), path) for path, state in states.items() if state != _GONE)
    for size, path in present[:_MOST_READ_FILES]:
        if (left := left - size) >= 0:
            states[path] += f" {_checksum(project / path)}"
    return states


def _checksum(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            return f"{zlib.crc32(path.read_bytes()):x}"
    return ""


def _state_of(path: Path) -> str:
    """Changes whenever the file does."""
    try:
        status = os.lstat(path)
    except OSError:
        return _GONE
    return f"{status.st_size} {status.st_mtime_ns}"


def _unstaged_files(checkout: Path) -> dict[str, str]:
    """Git's letter for each file that differs from the index, which is `?` for an untracked one."""
    records = _fields(checkout, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", ".")
    unstaged = [record for record in records if record[1] != " "]
    prefix = _git(checkout, "rev-parse", "--show-prefix").removesuffix("\n") if unstaged else ""
    return {record[3:].removeprefix(prefix): record[1] for record in unstaged}


def _moves(checkout: Path, most: int = 200) -> list[Commit]:
    """HEAD's latest, newest first. None if git keeps no reflog."""
    return _log(checkout, "--walk-reflogs", f"-{most}", "HEAD")


def _log(checkout: Path, *selection: str) -> list[Commit]:
    commits = []
    for line in _git(checkout, "log", "--ignore-missing", *_FORMAT, *selection, "--").split("\n")[:-1]:
        commit, short_id, written_at, selector, how, subject = line.split("\0", 5)
        at = selector.rpartition("{")[2].rstrip("}") or written_at
        # A move's name is saved, so it leaves out the message, which may hold a secret.
        move = "\0".join([commit, selector, how.partition(":")[0]])
        commits.append(Commit(commit, short_id, int(written_at or 0), int(at or 0), subject, move, how))
    return commits


def _fields(checkout: Path, *arguments: str) -> list[str]:
    return _git(checkout, *arguments).split("\0")[:-1]


def _git(checkout: Path, *arguments: str) -> str:
    if (output := run_git(checkout, *arguments)) is None:
        raise GitFailed
    return output
