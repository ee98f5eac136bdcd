"""An agent ending its task, and the user dismissing abandoned ones. Nothing is ever committed."""

import datetime
from collections.abc import Callable, Sequence
from dataclasses import field
from itertools import islice

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db, column
from aimemory_vault.base.dates import read_day
from aimemory_vault.base.files import read_private
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.vault import Vault
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import Inbox
from aimemory_vault.handoffs.reading import HandoffView, handoff_view
from aimemory_vault.log import tables as events
from aimemory_vault.log.appending import Batch, log_event, log_events, logged_together
from aimemory_vault.log.bodies import (
    DISMISSED,
    FINISHES,
    UNCERTAIN,
    TaskContext,
    commits_line,
    task_id_line,
    task_title,
)
from aimemory_vault.log.files import log_for
from aimemory_vault.log.format import compose_event, ids_in, read_log
from aimemory_vault.project import Project
from aimemory_vault.tasks import attribution
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.attribution import began_here, forget_starting_point
from aimemory_vault.tasks.changes import GitFailed
from aimemory_vault.tasks.logging import Candidate, begin_late, current_context, task_to_end, with_status
from aimemory_vault.tasks.tables import StuckView, Task, TaskView, stuck_view, task_view

_MOST_FILES = 500
_MOST_SYNCED = 500  # each has two notes to write


@dataclass
class Ended:
    task: str | None  # its title
    task_id: str | None
    status: str
    files: dict[str, str] = field(default_factory=dict)  # logged now, as created, modified or deleted
    uncertain_files: dict[str, str] = field(default_factory=dict)  # another task may have changed them
    commits: list[str] = field(default_factory=list)  # oldest first
    unclosed: list[HandoffView] = field(default_factory=list)  # received by this agent, and not closed
    finished_jobs: list[str] = field(default_factory=list)  # their topics
    given_back: list[str] = field(default_factory=list)


@dataclass
class Dismissed:
    tasks: list[TaskView]  # those that were open
    stuck: list[StuckView]


def end_task(
    project: Project,
    status: str,
    summary: str,
    task_id: str | None = None,
    is_own: Callable[[str], bool] = lambda path: True,
) -> Ended:
    """`is_own` tells the files that the agent can have changed, where hooks have watched it."""
    agent, own, body = project.author, current_context(project), with_status(status, summary)
    with logged_together(project) as batch, project.reading() as db:
        ended = Ended(None, None, status.strip().lower(), unclosed=_unclosed(db, agent))
        candidates = [] if task_id else _candidates(db, project.vault, agent, own)
        task_id = task_id or task_to_end(candidates, own.session)
        task, finishes = _open_task(db, batch, task_id) if task_id else None, ""
        if task:
            ended.task, ended.task_id = task.title, _lasting_ids(db, project, [task.id])[0]
            if ended.status == "complete" and (attempt := tasks.stuck_attempt_at(db, task)):
                finishes = f"{FINISHES}{attempt}\n"
            _find_changes(db, project.vault, task, own, is_own, ended)
        elif candidates:
            ended.task_id = begin_late(project, summary)
        else:
            hint = "the end is logged; begin with `start --task`"
            warn(Problem("no_open_task", f"{agent} has no open task", hint))
        naming = task_id_line(ended.task_id) if ended.task_id else ""
        for files, remark in ((ended.files, ""), (ended.uncertain_files, f" ({UNCERTAIN})")):
            for action in ("created", "modified", "deleted"):
                if paths := [f"{project.folder / path}{remark}" for path in files if files[path] == action]:
                    log_event(project, f"FILES_{action.upper()}", "\n".join(paths), naming)
        log_event(project, "WORK_END", f"{naming}\n{body}", finishes + commits_line(ended.commits))
    if task and not project.dry_run:
        project.once_said.append(lambda: forget_starting_point(project.vault, task.id))
    project.needs_sync = project.needs_reminder = True
    return ended


def dismiss_tasks(project: Project, ids: Sequence[str], before: str | None = None) -> Dismissed:
    """By id, and all whose last event is before a day."""
    named, day = {task_id.strip() for task_id in ids}, read_day(before) if before else ""
    with project.reading() as db:
        still_open = [t for t in tasks.open_tasks(db) if t.id in named or tasks.last_activity(db, t) < day]
        stuck = [w for w in tasks.work_of(db, tasks.stuck_ends(db)) if w.id in named or w.end.stamp < day]
        found = Dismissed([task_view(db, t) for t in still_open], [stuck_view(db, w) for w in stuck])
        titles = {task.id: task.title for task in still_open} | {w.id: w.title or w.reason for w in stuck}
        lasting_ids = _lasting_ids(db, project, list(titles))
    if unknown := named - titles.keys():
        raise _no_such_task(min(unknown))
    texts = [
        f"{task_id_line(task_id)}\n{DISMISSED} {shorten(title, 120).replace(':', ' ')}"
        for task_id, title in zip(lasting_ids, titles.values(), strict=True)
    ]
    log_events(project, "WORK_END", texts)
    if not project.dry_run:
        for task_id in titles:
            forget_starting_point(project.vault, task_id)
        project.needs_sync = len(titles) <= _MOST_SYNCED
        if not project.needs_sync:
            hint = "the watcher or `aimemory sync` writes them"
            warn(Problem("not_synced", "written, but so many notes are left for later", hint))
    return found


def _lasting_ids(db: Db, project: Project, ids: list[str]) -> list[str]:
    """The ids that these events will keep. An undated one takes its date, and a new id, from the next."""
    if project.dry_run or all(event.stamp for event in events.by_ids(db, ids).values()):
        return ids
    data = read_private(str(project.vault.path(log := log_for(project.vault))))
    dated = compose_event(datetime.datetime.now(), project.author, "NOTE", "").encode()
    new = dict(zip(ids_in(data, log), ids_in(data + dated, log), strict=False))
    return [new.get(old, old) for old in ids]


def _no_such_task(task_id: str) -> Failure:
    return Failure("no_task", f"no open task has the id '{task_id[:40]}'", "`aimemory status` shows the ids")


def _open_task(db: Db, batch: Batch, task_id: str) -> Task:
    """Its start may be logged together with this end."""
    for start in read_log("".join(batch.events).encode(), batch.log).events:
        if start.id == task_id:
            return Task(task_id, tasks.UNWRITTEN, start.header.agent, task_title(start.body), start.stamp)
    task = tasks.by_id(db, task_id.strip())
    if not task or not tasks.can_be_ended(db, task):
        raise _no_such_task(task_id)
    return task


def _candidates(db: Db, vault: Vault, agent: str, own: TaskContext) -> list[Candidate]:
    """The agent's open tasks; else those under its alias that began after the agent's last end."""
    roster, still_open = events.roster_of(db), tasks.open_tasks(db)
    last_end = column(db, "SELECT max(end_seq) FROM tasks WHERE agent = ?", agent)[0] or 0
    kin = [task for task in still_open if task.agent and roster.group(task.agent) == roster.group(agent)]
    mine = [t for t in kin if t.agent == agent or (own.session and t.session == own.session)]
    return [
        Candidate(task.id, task.title, task.session, is_here=began_here(db, vault, task, own))
        for task in mine or [task for task in kin if task.seq > last_end]
    ]


def _find_changes(
    db: Db, vault: Vault, task: Task, own: TaskContext, is_own: Callable[[str], bool], ended: Ended
) -> None:
    if not began_here(db, vault, task, own):
        message = "the task began in another worktree, so no files or commits are logged for it"
        warn(
            Problem("task_of_another_worktree", message, "end a task where it began, or log its files there")
        )
        return
    try:
        certain, uncertain = attribution.unlogged_changes(db, vault, task, own, is_own)
        ended.files = dict(islice(certain.items(), _MOST_FILES))
        ended.uncertain_files = dict(islice(uncertain.items(), _MOST_FILES - len(ended.files)))
        if (count := len(certain) + len(uncertain)) > _MOST_FILES:
            message = f"{count:,} files changed, and {_MOST_FILES} are logged"
            warn(Problem("many_files", message, "check .gitignore"))
        ended.commits = attribution.commits_during(vault, task)
    except GitFailed as failure:
        warn(failure.problem)


def _unclosed(db: Db, agent: str) -> list[HandoffView]:
    roster, found = events.roster_of(db), []
    inbox = Inbox(db, roster, agent)
    for handoff in handoffs.taken_up(db):
        receivers = (step.agent for step in handoff.steps if step.role == "received" and step.agent)
        is_pending = (handoff.waiting or handoff.status == "answered") and inbox.is_pending(handoff)
        if is_pending and any(roster.reaches(receiver, agent) for receiver in receivers):
            found.append(handoff_view(handoff))
    return found
