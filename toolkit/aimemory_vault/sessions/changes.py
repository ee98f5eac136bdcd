"""What git shows that a turn did: its commits, what its commands changed, and the edits that were undone."""

import math
import os
from contextlib import suppress
from pathlib import Path

from aimemory_vault.base.files import read_private, write_private
from aimemory_vault.base.git import run_git
from aimemory_vault.base.limits import ITEMS_PER_RECORD
from aimemory_vault.base.paths import Paths
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.system import file_stat
from aimemory_vault.sessions import format as session_log
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.format import Entry, local_time
from aimemory_vault.sessions.model import EDITED_BACK, FOUND_UNDONE, OPEN, REMOVED, RESTORED, Story, Turn
from aimemory_vault.sessions.recording import Writer
from aimemory_vault.tasks import changes as git
from aimemory_vault.tasks.changes import GitFailed, StartingPoint, modified_at

_MOST_UNDONE = 100  # files
_TICK_SECONDS = 0.005  # by which a file's time may lag the clock
_UNFINISHED_SECONDS = 600  # for so long, a command that never reported its end may have run


class _Runs:
    """When a turn's commands ran in one checkout."""

    def __init__(self, session: live.LiveSession, project: str) -> None:
        spans = [(start, end) for start, end, _, projects in session.commands if project in projects]
        self.finished = [(start, end) for start, end in spans if end]
        self.unfinished = [(start, start + _UNFINISHED_SECONDS) for start, end in spans if not end]

    def __bool__(self) -> bool:
        return bool(self.finished or self.unfinished)

    def cover(self, *moments: float) -> bool | None:
        """True if one ran at any of these moments, False if one may have, else None."""
        for spans in (self.finished, self.unfinished):
            for moment in moments:
                lag = 2 if moment % 1 == 0 else _TICK_SECONDS  # commits and some file systems drop fractions
                if any(start - lag < moment <= end for start, end in spans):
                    return spans is self.finished
        return None


def note_starting_point(writer: Writer, just_written: list[str], since: float = 0) -> None:
    """What was changed already in the writer's checkout, so that the turn's end does not claim it.

    `since` is for a checkout that a command has only just made.
    """
    project, point = Path(writer.paths.project), None
    if checkout_at(writer.paths.project):
        with suppress(GitFailed):
            point = git.first_point(project, since) if since else git.take_point(project)
            for path in just_written:
                point.dirty.pop(path, None)
            if before := turns_starting_point(writer.paths, writer.session.key):  # as by the user's hand
                restored, removed = _clean_again(before, _no_longer_dirty(before, point))
                _write_undone(writer, FOUND_UNDONE, restored | removed)
    _save_point(writer, point)


def turns_starting_point(paths: Paths, key: str) -> StartingPoint | None:
    return _points(paths.store, key).get(paths.project)


def record_changes(writer: Writer, is_late: bool = False) -> list[str]:
    """Writes what has changed in the writer's checkout since its starting point, and moves that to now.

    Returns the paths. `is_late` says that the turn ended unseen, so that others may have worked since.
    """
    paths, turns = writer.paths, writer.log.story().turns
    before, runs = turns_starting_point(paths, writer.session.key), _Runs(writer.session, paths.project)
    if not before or not turns or not (runs or turns[-1].edited):
        return []
    turn, project = turns[-1], Path(paths.project)
    work, until = turn.work_in(paths.project), writer.session.seen + 60 if is_late else math.inf
    try:
        changed = git.changed_since(project, before, until if runs else 0)
        after = git.take_point(project, changed)
    except GitFailed:
        return []
    if changed.uncommitted:
        writer.dirty_projects.add(paths.project)
    is_crowded, others = _others_at_work(writer, before.at)
    if is_crowded and paths.project != writer.session.project and not work.files:
        return []  # it has only looked at another's work
    found: dict[tuple[str, bool], list[str]] = {}
    for path, action in sorted(changed.files.items()):
        name = writer.redactor.name(path)
        if name in turn.edited and name in work.files:
            is_certain = True
        elif name not in others and (ran := _changed_by_a_command(project / path, runs, turn)) is not None:
            is_certain = ran and not is_crowded
        else:
            continue
        if is_project_file(paths, path):
            found.setdefault((action, is_certain), []).append(name)
    for (action, is_certain), names in found.items():
        known = {name for name, was in work.files.items() if action in (was, "modified")}
        if news := [name for name in names if name not in known]:
            fields = {"By": "git", "Uncertain": "" if is_certain else "yes"}
            writer.write(Entry(session_log.FILES[action], fields, paths=news[:ITEMS_PER_RECORD]))
    has_committed = any("commit" in command.line or "revert" in command.line for command in turn.commands)
    for commit in changed.commits:
        is_new = commit.id not in turn.commits and commit.id not in others
        if is_new and (has_committed or not is_crowded) and (ran := runs.cover(commit.at)) is not None:
            fields = {"Commit": commit.id, "Uncertain": "" if ran and not is_crowded else "yes"}
            writer.write(Entry(session_log.COMMIT, fields, writer.redactor.message(commit.subject, 200)))
    if not is_late:
        has_moved = has_committed or before.commit != after.commit  # as by a rebase
        unchanged = set() if has_moved else turn.edited.intersection(work.files) - changed.files.keys()
        # Only those of this part of the turn, which can end twice.
        edited = {p for p in unchanged if is_project_file(paths, p) and modified_at(project / p) >= before.at}
        clean = (edited | _no_longer_dirty(before, after)) - after.dirty.keys()
        restored, removed = _clean_again(before, clean)
        edited_back = set() if turn.answers else restored & turn.edited & before.dirty.keys()
        _write_undone(writer, EDITED_BACK, edited_back)
        _write_undone(writer, RESTORED, restored - edited_back)
        _write_undone(writer, REMOVED, removed)
    _save_point(writer, after)
    return sorted(name for names in found.values() for name in names)[:ITEMS_PER_RECORD]


def may_have_changed(paths: Paths, story: Story, path: str) -> bool:
    """Whether the session's open turn can have changed this file."""
    session, turn = live.live_session(paths.store, story.key), story.turns[-1]
    if not session or path in turn.files:
        return True
    return _changed_by_a_command(Path(paths.project, path), _Runs(session, paths.project), turn) is not None


def is_project_file(paths: Paths, path: str) -> bool:
    """Neither outside the project nor one of the vault's own."""
    return not os.path.isabs(path) and not path.startswith(f"{os.path.basename(paths.root)}/")


def _changed_by_a_command(path: Path, runs: _Runs, turn: Turn) -> bool | None:
    """As `_Runs.cover` says. A moved file keeps its time, and a deleted one leaves only its folder's."""
    if not runs:
        return None
    with suppress(OSError):
        status = os.lstat(path)
        return runs.cover(status.st_mtime, file_stat(status)[-1] / 1e9)
    return runs.cover(modified_at(path)) or any(path.name in command.line for command in turn.commands)


def _write_undone(writer: Writer, how: str, paths: set[str]) -> None:
    if paths:
        writer.write(Entry(session_log.UNDONE, {"How": how}, paths=sorted(paths)))


def _no_longer_dirty(before: StartingPoint, now: StartingPoint) -> set[str]:
    """Unless they may have been committed, also on another branch."""
    paths = before.dirty.keys() - now.dirty.keys()
    if not paths or (before.project, before.commit) != (now.project, now.commit):
        return set()
    try:
        return set() if now.move != before.move and git.commits_since(Path(now.project), before) else paths
    except GitFailed:
        return set()


def _clean_again(before: StartingPoint, paths: set[str]) -> tuple[set[str], set[str]]:
    """Those that are as committed, and those that are gone. None if git fails, or a stash may hold them.

    Git sees no edit to a file that it ignores, that lies in another repository, or that a link leads to.
    """
    if not paths or len(paths) > _MOST_UNDONE:
        return set(), set()
    project, literally = before.project, "--literal-pathspecs"
    tracked = run_git(project, literally, "ls-files", "-z", "--", *paths)
    stashed = run_git(project, "for-each-ref", "--format=%(committerdate:unix)", "refs/stash")
    if tracked is None or stashed is None or int(stashed.strip() or 0) >= int(before.at):
        return set(), set()
    plain = {p for p in paths.intersection(tracked.split("\0")) if not os.path.islink(Path(project, p))}
    if plain and run_git(project, literally, "status", "--porcelain", "--", *plain) != "":
        return set(), set()
    return plain, {path for path in paths if not os.path.lexists(os.path.join(project, path))}


def _others_at_work(writer: Writer, since: float) -> tuple[bool, set[str]]:
    """Whether another session has worked in this checkout since then, and its files and commits."""
    paths, own = writer.paths, writer.session.key
    keys = {other.key for other in live.live_sessions(paths.store) if other.is_working}
    keys.update(key for key, (_, at) in logs.sizes_and_times(paths.store).items() if at >= since * 1e9)
    turns = [
        turn
        for key in keys - {own}
        for turn in logs.read_story(paths.store, key).turns
        if paths.project in (turn.worktree, *turn.work)
        and (turn.outcome == OPEN or turn.last_at >= local_time(since))
    ]
    claimed = {name for turn in turns for name in (*turn.edited, *(turn.commits.keys() - turn.uncertain))}
    return bool(turns), claimed


def _points(store: str, key: str) -> dict[str, StartingPoint]:
    """One line for each checkout that the turn has worked in."""
    saved = map(git.read_point, read_private(live.live_path(store, key, ".turn")).splitlines())
    return {point.project: point for point in saved if point}


def _save_point(writer: Writer, point: StartingPoint | None) -> None:
    """Without the files whose names hold a secret. With no point, git's view is not asked for."""
    store, session = writer.paths.store, writer.session
    old = _points(store, session.key)
    points = [old[name] for name in session.visited if name in old and name != writer.paths.project]
    if point:
        dirty = {path: state for path, state in point.dirty.items() if writer.redactor.name(path) == path}
        points.append(point._replace(at=min(point.at, writer.now), dirty=dirty))
    if points or old:
        write_private(live.live_path(store, session.key, ".turn"), b"\n".join(p.as_bytes() for p in points))
