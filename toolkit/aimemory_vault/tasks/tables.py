"""Questions about tasks, the files that they touch, and those that ended blocked or partial."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.base.names import note_path
from aimemory_vault.base.origins import Located
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import USER
from aimemory_vault.log.bodies import (
    FINISHES,
    NO_TITLE,
    UNCERTAIN,
    TaskContext,
    named_task,
    read_commits,
    read_context,
    read_outcome,
    read_turn,
)
from aimemory_vault.log.format import Event
from aimemory_vault.log.tables import event_path, find_agent

UNWRITTEN = 2**62  # the `seq` of a task whose start is logged together with its end

_IN_PROJECT = "path NOT LIKE 'AIMemory/%'"
_FILES_OF_TASK = "SELECT path FROM touches WHERE seq IN (SELECT seq FROM events WHERE task = ?) GROUP BY path"
# What an agent logs as it arrives falls under its open task, but is no work on it.
_IS_WORK = """(id = task OR type NOT IN ('RE_ENGAGED', 'PROMPT', 'HANDOFF_RECEIVED')
    AND summary NOT GLOB 'Working at the same time as *')"""

_STATED = "('complete', 'blocked', 'partial')"  # as the index `tasks_by_title` has it
# A dismissal is an end that names a task which has ended already, and so stands in `named_ends`.
_UNSETTLED_ENDS = f"""SELECT e.id, iif(e.task IS NULL, e.body, '')
    FROM events e INDEXED BY unfinished_ends LEFT JOIN tasks t ON t.id = e.task
    WHERE e.outcome IN ('blocked', 'partial')
        AND coalesce(e.task, e.id) NOT IN (
            SELECT task FROM named_ends WHERE task IS NOT NULL AND outcome NOT IN ('blocked', 'partial')
        )
        AND NOT EXISTS (
            SELECT 1 FROM tasks WHERE plain_title = t.plain_title AND status IN {_STATED} AND end_seq > e.seq
        )
        AND NOT EXISTS (
            SELECT 1 FROM tasks other JOIN events done ON done.seq = other.end_seq
            WHERE other.plain_title = t.plain_title AND other.status IN {_STATED}
                AND instr(done.body, '{FINISHES}' || t.id)
        )
    ORDER BY e.seq DESC"""


class Task(NamedTuple):
    id: str  # of its WORK_START
    seq: int
    agent: str | None
    title: str
    started_at: str
    status: str = "open"
    end_seq: int | None = None
    ended_at: str | None = None
    session: str | None = None  # in which it began


COLUMNS = ", ".join(Task._fields)


class File(NamedTuple):
    path: str
    change_count: int
    last_seen: str | None
    agents: list[str]


class Collision(NamedTuple):
    path: str
    agents: list[str]


class Stuck(NamedTuple):
    end: Event
    task: Task | None  # None if no start was logged

    @property
    def id(self) -> str:
        """By which it is dismissed."""
        return self.task.id if self.task else self.end.id

    @property
    def agent(self) -> str | None:
        return self.task.agent if self.task else self.end.agent

    @property
    def title(self) -> str | None:
        return self.task.title if self.task else None

    @property
    def reason(self) -> str:
        return read_outcome(self.end.body)[1]


@dataclass
class TaskView(Located):
    id: str
    title: str
    agent: str | None
    status: str
    started_at: str | None
    last_event_at: str | None  # of the task itself
    agent_last_seen: str | None
    session: str | None
    source: str
    line: int
    note: str


@dataclass
class StuckView(Located):
    id: str  # by which it is dismissed
    title: str | None  # None if no start was logged
    agent: str | None
    status: str  # blocked or partial
    reason: str
    ended_at: str | None
    note: str


def select(db: Db, condition: str, *parameters: object) -> list[Task]:
    return list(map(Task._make, db.execute(f"SELECT {COLUMNS} FROM tasks WHERE {condition}", parameters)))


def by_id(db: Db, task_id: str | None) -> Task | None:
    return next(iter(select(db, "id = ?", task_id)), None)


def by_ids(db: Db, ids: Iterable[str]) -> list[Task]:
    """Oldest first."""
    return select(db, f"id {AMONG} ORDER BY seq", json.dumps(list(ids)))


def context_of(db: Db, task: Task) -> TaskContext | None:
    return read_context(events.by_seq(db, task.seq).body)


def can_be_ended(db: Db, task: Task) -> bool:
    """It is open, or only a hook has ended it."""
    return not task.end_seq or bool(read_turn(events.by_seq(db, task.end_seq).body))


def commits_of(db: Db, task: Task) -> list[str]:
    return read_commits(events.by_seq(db, task.end_seq).body) if task.end_seq else []


def ended_since(db: Db, task: Task) -> list[Task]:
    """The latest to end after this one began."""
    return select(db, "end_seq > ? ORDER BY end_seq DESC LIMIT 200", task.seq)


def open_tasks(db: Db) -> list[Task]:
    """Newest first."""
    return select(db, "end_seq IS NULL ORDER BY seq DESC")


def open_count(db: Db) -> int:
    return int(column(db, "SELECT count(*) FROM tasks WHERE end_seq IS NULL")[0])


def open_tasks_of(db: Db, agent: str) -> list[Task]:
    """Newest first."""
    return select(db, "end_seq IS NULL AND agent = ? ORDER BY seq DESC", agent)


def active_since(db: Db, stamp: str) -> list[Task]:
    """The open tasks that have an event from then on, newest first."""
    last_stamp = f"SELECT stamp FROM events WHERE task = tasks.id AND {_IS_WORK} ORDER BY seq DESC LIMIT 1"
    return select(db, f"end_seq IS NULL AND ({last_stamp}) >= ? ORDER BY seq DESC", stamp)


def last_activity(db: Db, task: Task) -> str:
    """The stamp of the task's own last event."""
    return events.latest(db, 1, f"task = ? AND {_IS_WORK}", task.id)[0].stamp


def files_in(db: Db, logged: Iterable[Event]) -> list[str]:
    """The latest first."""
    sql = f"SELECT DISTINCT path FROM touches WHERE seq {AMONG} ORDER BY seq DESC"
    return column(db, sql, json.dumps([event.seq for event in logged]))


def files_of(db: Db, task: Task) -> list[str]:
    return column(db, f"{_FILES_OF_TASK} ORDER BY path", task.id)


def uncertain_files_of(db: Db, task: Task) -> list[str]:
    """Those of its files that are logged only as uncertain."""
    return column(db, f"{_FILES_OF_TASK} HAVING min(comment = ?) ORDER BY path", task.id, UNCERTAIN)


def prompt_of(db: Db, task: Task) -> Event | None:
    """The last prompt since the agent's previous task began or ended, logged by it or by the user."""

    def before(agent: str | None, kind: str) -> int:
        # With the type as a parameter, SQLite would plan this anew each time, for its partial index.
        last = (
            f"SELECT max(seq) FROM events WHERE agent = ? AND type != 'NOTE' AND type = '{kind}' AND seq < ?"
        )
        return column(db, last, agent, task.seq)[0] or 0

    prompt = max(before(task.agent, "PROMPT"), before(USER, "PROMPT"))
    if not prompt or prompt <= max(before(task.agent, "WORK_START"), before(task.agent, "WORK_END")):
        return None
    event = events.by_seq(db, prompt)
    return event if event.agent == task.agent or event.stamp[:10] == task.started_at[:10] else None


def collisions(db: Db) -> list[Collision]:
    """Files that the open tasks of two agents or more have touched."""
    sql = f"""SELECT path, json_group_array(DISTINCT t.agent) FROM tasks t
        CROSS JOIN events e ON e.task = t.id CROSS JOIN touches c ON c.seq = e.seq
        WHERE t.end_seq IS NULL AND t.agent IS NOT NULL AND {_IN_PROJECT}
        GROUP BY path HAVING count(DISTINCT t.agent) > 1 ORDER BY path"""
    return [Collision(path, sorted(json.loads(agents))) for path, agents in db.execute(sql)]


def files(db: Db, condition: str, *parameters: object) -> list[File]:
    sql = f"SELECT path, change_count, last_seen, agents FROM files WHERE {condition}"
    return [File._make([*row, json.loads(agents)]) for *row, agents in db.execute(sql, parameters)]


def most_changed_files(db: Db, limit: int) -> list[File]:
    return files(db, f"{_IN_PROJECT} ORDER BY change_count DESC, path LIMIT ?", limit)


def plain_title(task: Task) -> str | None:
    """By which tasks count as attempts at the same work."""
    return None if task.title == NO_TITLE else task.title.casefold().rstrip(". ")


def stuck_attempt_at(db: Db, task: Task) -> str | None:
    """The id of the last task with this one's title to end, if it was blocked or partial."""
    last = select(
        db, f"plain_title = ? AND status IN {_STATED} ORDER BY end_seq DESC LIMIT 1", plain_title(task)
    )
    return last[0].id if last and last[0].status != "complete" else None


def work_of(db: Db, end_ids: list[str]) -> list[Stuck]:
    return [Stuck(end, by_id(db, end.task)) for end in reversed(events.by_ids(db, end_ids).values())]


def blocked_and_partial(db: Db, ends: list[str]) -> tuple[list[str], list[str]]:
    """These ends, parted by their outcome."""
    sql = f"SELECT id FROM events WHERE id {AMONG} AND outcome = 'blocked'"
    blocked = set(column(db, sql, json.dumps(ends)))
    return [end for end in ends if end in blocked], [end for end in ends if end not in blocked]


def stuck_ends(db: Db) -> list[str]:
    """The ids of the WORK_ENDs, newest first. Of tasks with one title, only the last to end counts.

    One that names a task which another end had closed is left out, as when two worktrees both end it.
    """
    return [end for end, body in db.execute(_UNSETTLED_ENDS) if not (body and by_id(db, named_task(body)))]


def task_path(task: Task) -> str:
    return note_path("tasks", "Task", task.title, task.id)


def task_view(db: Db, task: Task) -> TaskView:
    agent = find_agent(db, task.agent) if task.agent else None
    return TaskView.of(
        task,
        events.origin_of(db, task.id),
        started_at=task.started_at or None,
        last_event_at=last_activity(db, task) or None,
        agent_last_seen=agent.last_seen if agent else None,
        note=task_path(task),
        **events.place_of(db, task.id)._asdict(),
    )


def stuck_view(db: Db, work: Stuck) -> StuckView:
    end, note = work.end, task_path(work.task) if work.task else event_path(work.end)
    origin = events.origin_of(db, end.id)
    return StuckView.of(work, origin, status=end.outcome, ended_at=end.stamp or None, note=note)
