"""Logging an event under the right task, when an agent may have several open. It needs no cache."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from aimemory_vault.base.inert import shorten
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, pick, warn
from aimemory_vault.base.repository import branch_of, checkout_at
from aimemory_vault.log.appending import (
    Logged,
    checked_type,
    log_event,
    log_events,
    logged_together,
    open_starts,
)
from aimemory_vault.log.bodies import (
    NO_TITLE,
    TaskContext,
    decisions_in,
    named_task,
    read_context,
    read_outcome,
    started_line,
    task_id_line,
    task_title,
)
from aimemory_vault.log.format import LogEvent, ids_in
from aimemory_vault.log.headers import FILE_TYPES
from aimemory_vault.project import Project

END_STATUSES = ("complete", "blocked", "partial")
_PART_OF_A_TASK = ("WORK_END", "NOTE", *FILE_TYPES)
_MOST_NAMED = 3


class Candidate(NamedTuple):
    id: str
    title: str
    session: str | None
    is_here: bool  # it began in this worktree


def record(
    project: Project,
    event_type: str,
    text: str,
    status: str | None = None,
    custom: bool = False,
    supersedes: str | None = None,
) -> Logged:
    """An event as a user asks for it. A task's start brings a rotation, if one is due."""
    kind = checked_type(event_type, custom)
    if status:
        if kind != "WORK_END":
            raise WrongUsage("usage", "only a WORK_END has a status", "leave out --status")
        text = with_status(status, text)
    last_lines = []
    if supersedes is not None:
        from aimemory_vault.memory.decisions import checked_supersedes_line  # it brings the cache

        last_lines.append(checked_supersedes_line(project, kind, supersedes))
    elif decided := decisions_in([kind], text):
        from aimemory_vault.memory.decisions import warn_of_similar

        with suppress(Failure, OSError):  # a hint must not cost the decision
            warn_of_similar(project, decided)
    project.needs_reminder = True
    if kind == "WORK_START":
        logged = begin_task(project, text)
        if not project.dry_run:
            from aimemory_vault.log.rotation import rotate_if_due  # other events should not pay for it

            rotate_if_due(project)
        return logged
    with logged_together(project) as batch:  # an end may bring a late start
        lacks_task = kind in _PART_OF_A_TASK and not named_task(text)
        if lacks_task and (
            task_id := _task_to_name(project, batch.tail, text if kind == "WORK_END" else None)
        ):
            last_lines.append(task_id_line(task_id))
        lines = text.strip().split("\n")
        # Each gets an id of its own, so that one can be superseded without the others.
        is_list = kind == "NOTE" and all(line.startswith("Decision: ") for line in lines)
        return log_events(project, kind, lines if is_list else [text], last_line="\n".join(last_lines))


def with_status(status: str, summary: str) -> str:
    return f"Status: {pick(status, END_STATUSES, 'status')}. {summary}"


def begin_task(project: Project, text: str) -> Logged:
    """The event is like no other, and says in which session, worktree and branch it began."""
    line = started_line(current_context(project), run=os.urandom(4).hex())
    return log_event(project, "WORK_START", text, last_line=line)


def begun_task(project: Project, logged: Logged) -> str:
    """The id of a task that was just begun. It has no twin, so its own text tells."""
    return ids_in(logged.text.encode(), logged.log)[-1]


def current_context(project: Project) -> TaskContext:
    """It holds names alone, and no path of this machine."""
    vault, session = project.vault, project.caller.session
    checkout = checkout_at(str(vault.project))
    if not checkout:
        return TaskContext(session=session)
    worktree = shown_name(os.path.basename(checkout.git), vault.root) if checkout.is_linked else None
    branch = branch_of(checkout)
    return TaskContext(branch=branch and shown_name(branch, vault.root), worktree=worktree, session=session)


def task_to_end(newest_first: Sequence[Candidate], session: str | None) -> str | None:
    """Never one that another session began. It warns unless the choice is plain."""
    hint = "to end another, run `aimemory end --task-id ID`"
    fitting = _best_fitting([task for task in newest_first if not _is_anothers(task, session)], session)
    if newest_first and not fitting:
        message = f"this session began no open task, so it leaves open {_named(newest_first)}"
        warn(Problem("task_of_another_session", message, hint))
    elif fitting[1:]:
        message = f"this ends “{shorten(fitting[0].title, 60)}”, and not {_named(fitting[1:])}"
        warn(Problem("several_tasks", f"several tasks fit: {message}", hint))
    return fitting[0].id if fitting else None


def begin_late(project: Project, summary: str) -> str | None:
    """A task for an end that has none, which would otherwise be read as closing its author's latest."""
    logged = begin_task(project, f"Task: {shorten(summary, 120) or NO_TITLE}")
    return None if project.dry_run else begun_task(project, logged)


def _named(tasks: Sequence[Candidate]) -> str:
    named = ", ".join(f"“{shorten(task.title, 60)}” ({task.id})" for task in tasks[:_MOST_NAMED])
    return named + (f" and {len(tasks) - _MOST_NAMED:,} more" if tasks[_MOST_NAMED:] else "")


def _task_to_name(project: Project, tail: list[LogEvent], ending: str | None) -> str | None:
    """The task id to write into an event, going by the log's tail.

    An end always names its task; another event only if it is not the agent's latest. The session is looked up
    only where it matters, since that takes time.
    """
    agent = project.author
    # An undated start is left out, since its id changes with the next date.
    starts = [start for start in open_starts(tail)[::-1] if start.stamp and start.header.agent == agent]
    if len(starts) < (2 if ending is None else 1):
        return None
    own, candidates = current_context(project), []
    for start in starts:
        began = read_context(start.body) or TaskContext(worktree=own.worktree)
        is_here = began.worktree == own.worktree
        candidates.append(Candidate(start.id, task_title(start.body), began.session, is_here))
    if ending is not None:
        return task_to_end(candidates, own.session) or begin_late(project, read_outcome(ending)[1])
    meant = _best_fitting(candidates, own.session)[0].id
    return meant if meant != starts[0].id else None


def _best_fitting(newest_first: Sequence[Candidate], session: str | None) -> list[Candidate]:
    """This session's, else this worktree's, else all. Those that no other session began come first."""
    own = [task for task in newest_first if session and task.session == session]
    fitting = own or [task for task in newest_first if task.is_here] or newest_first
    return sorted(fitting, key=lambda task: _is_anothers(task, session))


def _is_anothers(task: Candidate, session: str | None) -> bool:
    return bool(session and task.session and task.session != session)
