"""Which changes are a task's. Git cannot tell, so a file that another task may have changed is uncertain."""

import datetime
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import ago
from aimemory_vault.base.files import read_private
from aimemory_vault.base.git import git_folder
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.saving import replace_file
from aimemory_vault.base.state import LOCAL, TASKS
from aimemory_vault.base.vault import Vault
from aimemory_vault.log import tables as events
from aimemory_vault.log.bodies import UNCERTAIN, TaskContext
from aimemory_vault.tasks import changes
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.changes import GitFailed, StartingPoint, modified_at
from aimemory_vault.tasks.tables import UNWRITTEN, Task

_AT_WORK = datetime.timedelta(days=1)  # an open task that is quiet for longer changes no files
_MOST_RIVALS = 5  # each costs a look at git
_MOST_COMMITS = 30


def began_here(db: Db, vault: Vault, task: Task, own: TaskContext) -> bool:
    """Whether it is a task of this worktree. One that does not say goes by the log that holds it."""
    if context := own if task.seq == UNWRITTEN else tasks.context_of(db, task):
        return context.worktree == own.worktree
    origin, checkout = events.origin_of(db, task.id), checkout_at(str(vault.root))
    return not origin.branch or not checkout or origin.worktree == checkout.top


def unlogged_changes(
    db: Db, vault: Vault, task: Task, own: TaskContext, is_own: Callable[[str], bool]
) -> tuple[dict[str, str], dict[str, str]]:
    """The certain and the uncertain ones, each path as created, modified or deleted."""
    overlapping = [*tasks.active_since(db, ago(_AT_WORK)), *tasks.ended_since(db, task)]
    elsewhere = {other.id for other in overlapping if not began_here(db, vault, other, own)}
    session = own.session if task.seq == UNWRITTEN else task.session
    rivals = [
        other
        for other in overlapping
        if other.id not in (task.id, *elsewhere) and not (session and session == other.session)
    ]
    changed, doubted_at = _changed_during(vault, task), {}
    sql = "SELECT path, e.task, branch, e.stamp, comment FROM touches JOIN events e USING (seq) WHERE seq > ?"
    for path, by_task, branch, stamp, comment in db.execute(f"{sql} ORDER BY seq", (task.seq,)):
        if by_task not in elsewhere and (by_task or branch in (None, own.branch)):
            if comment == UNCERTAIN:
                doubted_at[path] = stamp
            else:  # someone has claimed it
                changed.pop(path, None)
    paths = sorted(path for path in changed if path.isprintable() and is_own(path))
    still_open = [rival for rival in rivals if not rival.end_seq][:_MOST_RIVALS] if paths else []
    shared = {path for rival in still_open for path in _changed_during(vault, rival)}

    def is_uncertain(path: str) -> bool:
        """An open rival has changed it too, or its last change came before one ended."""
        minute = f"{datetime.datetime.fromtimestamp(modified_at(vault.project / path)):%Y-%m-%dT%H:%M}"
        during = (rival.started_at[:16] <= minute < (rival.ended_at or "")[:16] for rival in rivals)
        return path in shared or minute <= doubted_at.get(path, "") or any(during)

    uncertain = {path: changed[path] for path in paths if is_uncertain(path)}
    return {path: changed[path] for path in paths if path not in uncertain}, uncertain


def commits_during(vault: Vault, task: Task) -> list[str]:
    """The latest few, oldest first."""
    point = _starting_point(vault, task)
    commits = changes.commits_since(vault.project, point) if point else []
    return [commit.short_id for commit in commits[-_MOST_COMMITS:]]


def uncommitted(vault: Vault, since: str | None) -> dict[str, str]:
    return _outside_the_vault(vault, changes.changes(vault.project, since))


def note_starting_point(vault: Vault, task_id: str) -> None:
    """What was already changed when the task began, so that its end does not claim that."""
    if git_folder(vault.project):
        with suppress(GitFailed, OSError):  # the task has begun, and its end can go by the clock
            save_starting_point(vault, task_id, changes.take_point(vault.project))


def save_starting_point(vault: Vault, task_id: str, point: StartingPoint) -> None:
    vault.ignored_folder(LOCAL)
    replace_file(_point_path(vault, task_id), point.as_bytes())


def forget_starting_point(vault: Vault, task_id: str) -> None:
    _point_path(vault, task_id).unlink(missing_ok=True)


def _changed_during(vault: Vault, task: Task) -> dict[str, str]:
    point = _starting_point(vault, task)
    return _outside_the_vault(vault, changes.changed_since(vault.project, point).files) if point else {}


def _starting_point(vault: Vault, task: Task) -> StartingPoint | None:
    """A task that was begun by hand or elsewhere has only its minute."""
    if not git_folder(vault.project):
        return None
    began = datetime.datetime.fromisoformat(task.started_at).timestamp() if task.started_at else 0
    saved = changes.read_point(read_private(str(_point_path(vault, task.id))), began)
    return saved or (changes.point_by_the_clock(vault.project, began) if began else None)


def _outside_the_vault(vault: Vault, files: dict[str, str]) -> dict[str, str]:
    return {path: action for path, action in files.items() if not path.startswith(f"{vault.root.name}/")}


def _point_path(vault: Vault, task_id: str) -> Path:
    return vault.path(f"{LOCAL}/{TASKS}/{task_id}.json")
