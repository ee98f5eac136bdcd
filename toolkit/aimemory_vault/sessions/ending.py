"""`aimemory end` in a session whose hooks keep the log: an end with no start."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from aimemory_vault.log.appending import Batch, log_event, logged_together
from aimemory_vault.log.bodies import task_id_line
from aimemory_vault.project import Project
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.changes import may_have_changed, turns_starting_point
from aimemory_vault.sessions.claims import settle_claims
from aimemory_vault.sessions.model import Story
from aimemory_vault.sessions.self_logged import SelfLogged
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.attribution import save_starting_point
from aimemory_vault.tasks.ending import Ended, end_task
from aimemory_vault.tasks.logging import current_context, with_status

_LATEST_TASKS = 20


def end_work(project: Project, status: str, summary: str, task_id: str | None = None) -> Ended:
    """End a task, and with it the job that the caller holds."""
    with ExitStack() as until_written, logged_together(project) as batch:
        ended = _end_task(project, batch, status, summary, task_id)
        if not task_id or _is_own(project, task_id):
            until_written.enter_context(project.lock("handoffs", everywhere=True))
            finished, given_back = settle_claims(project, ended.status, summary)
            ended.finished_jobs = [job.topic for job in finished]
            ended.given_back = [job.topic for job in given_back]
            files = {job.file for job in (*finished, *given_back)}
            ended.unclosed = [handoff for handoff in ended.unclosed if handoff.file not in files]
    return ended


def _is_own(project: Project, task_id: str) -> bool:
    """Ending a task that another window left says nothing of this one's job."""
    with project.reading() as db:
        task = tasks.by_id(db, task_id.strip())
        return bool(task and task.agent == project.author and task.session == project.caller.session)


def _end_task(project: Project, batch: Batch, status: str, summary: str, task_id: str | None) -> Ended:
    """The one that is named, else the session's own, else that of its open turn."""
    story = None if task_id else _story_in_a_turn(project)
    if not story:
        return end_task(project, status, summary, task_id, _seen_by_hooks(project, task_id))
    is_own = partial(may_have_changed, project.vault.paths, story)
    if _open_tasks(project, story.key):
        return end_task(project, status, summary, None, is_own)
    body = with_status(status, summary)
    task_id = _task_of_open_turn(project, story)
    with project.reading() as db:
        task = tasks.by_id(db, task_id)
        is_open = task and tasks.can_be_ended(db, task)
    if is_open or batch.events:  # its start may wait in the batch
        return end_task(project, status, summary, task_id, is_own)
    # The agent has ended it already.
    log_event(project, "NOTE", body, last_line=task_id_line(task_id) if task_id else "")
    project.needs_sync = True
    return Ended(task.title if task else story.turns[-1].request, task_id, status.strip().lower())


def _seen_by_hooks(project: Project, task_id: str | None) -> Callable[[str], bool]:
    """The files that the caller can have changed. Any, unless hooks have seen all of its task."""
    caller = project.caller
    story = logs.read_story(caller.paths.store, caller.session or "")
    if story.state != "working":
        return lambda path: True
    own = _open_tasks(project, story.key)
    began = next((task.started_at for task in own[::-1] if task_id in (None, task.id)), "")[:16]
    if began < story.started_at[:16]:
        return lambda path: True
    earlier = {path for turn in story.turns if turn.last_at >= began for path in turn.files}
    return lambda path: path in earlier or may_have_changed(project.vault.paths, story, path)


def task_at_hand(project: Project) -> str | None:
    """The id of the caller's open task, else of its turn's if that has changed files, else of its last."""
    with project.reading() as db:
        latest = tasks.select(db, "agent = ? ORDER BY seq DESC LIMIT ?", project.author, _LATEST_TASKS)
        here = current_context(project)
        contexts = ((task, tasks.context_of(db, task) or here) for task in latest)
        own = [
            task
            for task, began in contexts
            if began.branch == here.branch and here.session in (None, began.session)
        ]
    if task := next((task for task in own if not task.end_seq), None):
        return task.id
    if (story := _story_in_a_turn(project)) and story.turns[-1].files:
        return _task_of_open_turn(project, story)
    return own[0].id if own else None


def _story_in_a_turn(project: Project) -> Story | None:
    """The session's story, if its last turn is open and hooks would log it."""
    caller = project.caller
    if not caller.session or not caller.is_logged_for:
        return None
    story = logs.read_story(caller.paths.store, caller.session)
    return story if story.state == "working" and story.turns[-1].is_for_log else None


def _open_tasks(project: Project, session: str) -> list[tasks.Task]:
    with project.reading() as db:
        return [task for task in tasks.open_tasks(db) if task.session == session]


def _task_of_open_turn(project: Project, story: Story) -> str | None:
    """The id of the turn's task. If it has none, its start is logged now, as of when the turn began."""
    vault, turn = project.vault, story.turns[-1]
    session = live.live_session(str(vault.store), story.key)
    earlier = session.earlier_events if session else ()
    own = SelfLogged(project, story, turn, earlier, turn.work_in(str(vault.project)).task, may_continue=True)
    if own.task or project.dry_run:
        return own.task or None
    task_id = own.begin_task()
    if point := turns_starting_point(vault.paths, story.key):
        save_starting_point(project.vault, task_id, point)
    return task_id
