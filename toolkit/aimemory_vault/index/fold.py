"""Tasks, file changes and links as a fold over the merged log.

Any change to the log is the same two steps: cut everything from the first changed place on, and
fold the new tail in. An append is the cheap case, not a separate one.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimemory_vault.base.database import Changed, Db, column, get_meta, insert, record_changed, set_meta
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.patterns import regex
from aimemory_vault.handoffs.references import document_references
from aimemory_vault.index.handoffs import store_name_groups
from aimemory_vault.index.order import Backlog, Placed, placed_before
from aimemory_vault.log import bodies
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import SAMPLE_NOTES, TOOLKIT, is_program, read_agent
from aimemory_vault.log.format import Event
from aimemory_vault.log.headers import FILE_TYPES
from aimemory_vault.log.paths import Touch, clean_root, project_path, read_paths, roots_in
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.tables import Task

_CUT_TABLES = (
    *("events", "tasks", "touches", "corrections", "event_links", "event_groups"),
    *("firsts", "named_ends", "decisions", "supersessions"),
)


_MOST_CANDIDATES = 5
_TIMESTAMP = regex(r"(?:(\d{4}-\d\d-\d\d)[ T])?(?<![\d:])(\d\d?):(\d\d)")

_Touches = dict[str, list[Touch]]  # by event


class _End(NamedTuple):
    seq: int
    task: str
    outcome: str
    stamp: str


def refold(db: Db, start: int, tail: Sequence[Placed], backlog: Backlog) -> None:
    old = {event.id: event for event in events.select(db, "seq >= ?", start)}
    logged = [backlog.parsed.get(placed.id) or old[placed.id] for placed in tail]
    touches = {event.id: read_paths(event.body) for event in logged if _action_of(event)}
    firsts = list(_firsts(logged, start, touches))

    roots = {*column(db, "SELECT value FROM firsts WHERE kind = 'root' AND seq < ?", start)}
    roots |= {value for kind, value, *_ in firsts if kind == "root"}
    roots |= set(map(clean_root, get_meta(db, "project_roots", [])))
    if set_meta(db, "roots", sorted(roots)) and start > 1:
        # Every logged path may mean another file now.
        return refold(db, 1, [*placed_before(db, start), *tail], backlog)
    if not old and not logged:
        return None

    _record_tail(db, start, backlog)
    _undo_ends(db, start)
    for table in _CUT_TABLES:
        db.execute(f"DELETE FROM {table} WHERE seq >= ?", (start,))
    logged = _place_in_tasks(db, logged, tail, start)
    logged = [e._replace(summary=bodies.summarise(e.types, e.body, touches.get(e.id, ()))) for e in logged]
    insert(db, "events", Event._fields, logged)
    db.executemany("INSERT OR IGNORE INTO firsts VALUES (?, ?, ?, ?)", firsts)
    _link(db, logged, touches, roots)
    return _record_tail(db, start, backlog)


def update_tallies(db: Db, backlog: Backlog) -> None:
    for agent in backlog.agents:
        _tally_agent(db, agent)
    for day in backlog.days:
        _tally_day(db, day)
    for path in backlog.files:
        _tally_file(db, path)
    if set_meta(db, "routine", column(db, "SELECT name FROM agents WHERE routine ORDER BY name")):
        record_changed(db, Changed(settings={"routine"}))


def _action_of(event: Event) -> str:
    return next((name.removeprefix("FILES_").lower() for name in event.types if name in FILE_TYPES), "")


def _firsts(logged: Sequence[Event], start: int, touches: _Touches) -> Iterator[tuple[str, str, str, int]]:
    for seq, event in enumerate(logged, start):
        if event.id in touches:
            yield from (("root", root, "", seq) for root in roots_in(event.body, touches[event.id]))
        if event.label and event.agent and (label := read_agent(event.label)[0]):
            yield "label", label, event.agent, seq


def _record_tail(db: Db, start: int, backlog: Backlog) -> None:
    """Record all that the events from `start` on bear upon; called for the old tail and for the new."""

    def of(table: str, field: str, condition: str = "seq >= ?") -> set[str]:
        return set(column(db, f"SELECT {field} FROM {table} WHERE {condition}", start)) - {None}

    backlog.agents |= of("events", "agent") | of("tasks", "agent", "end_seq >= ?")
    replaced = _replaced_ends(db, start)
    backlog.days |= of("events", "date") | {end.date for end in replaced if end.date}
    backlog.files |= of("touches", "path")
    backlog.name_groups |= of("event_groups", "name_group")
    stated = of("decisions CROSS JOIN events USING (seq)", "id")
    corrected = of("corrections c CROSS JOIN events e ON e.seq = target", "id", "c.seq >= ?")
    superseded = of("supersessions s CROSS JOIN events ON id = target", "id", "s.seq >= ?")
    changed = Changed(
        events=of("events", "id") | corrected | superseded | {end.id for end in replaced},
        tasks=of("events", "task") | of("tasks", "id") | of("tasks", "id", "end_seq >= ?"),
        handoffs=of("events CROSS JOIN handoff_events ON event = id", "handoff"),
        agents=backlog.agents,
        days=backlog.days,
        files=backlog.files,
        references=of("event_links", "name"),
        decisions=stated | corrected | of("supersessions", "target"),
    )
    record_changed(db, changed)


def _replaced_ends(db: Db, start: int) -> list[Event]:
    """The ends before `start` of the tasks whose last end comes later, oldest first."""
    of_tasks = "task IN (SELECT id FROM tasks WHERE end_seq >= ?1)"
    return events.select(db, f"{of_tasks} AND type = 'WORK_END' AND +seq < ?1 ORDER BY seq", start)


def _undo_ends(db: Db, start: int) -> None:
    """Each task is as it was before `start`: open, or ended by an end that a later one replaced."""
    earlier = {end.task: end for end in _replaced_ends(db, start)}
    ending = "UPDATE tasks SET status = ?, end_seq = ?, ended_at = ?"
    db.execute(f"{ending} WHERE end_seq >= ?", ("open", None, None, start))
    for end in earlier.values():
        outcome = bodies.read_outcome(end.body)[0]
        db.execute(f"{ending} WHERE id = ?", (outcome, end.seq, end.stamp, end.task))
        db.execute("UPDATE events SET outcome = ? WHERE seq = ?", (outcome, end.seq))


def _place_in_tasks(db: Db, logged: Sequence[Event], tail: Sequence[Placed], start: int) -> list[Event]:
    """Give each event its place, its branch and its task, and store the tasks that change."""
    known = {task.id: task for task in tasks.open_tasks(db)}
    still_open = bodies.OpenTasks()
    sql = """SELECT t.id, t.agent, branch FROM tasks t JOIN events USING (seq)
        WHERE end_seq IS NULL ORDER BY seq"""
    for open_id, agent, branch in db.execute(sql):
        still_open.start(open_id, (agent, branch))
    rows = db.execute(f"SELECT {', '.join(_End._fields)} FROM named_ends ORDER BY seq DESC")
    early = {end.task: end for end in map(_End._make, rows)}

    # A hook's end is what was known at one turn, so the task can go on and be ended again.
    named_tasks = tasks.by_ids(db, set(filter(None, (bodies.named_task(event.body) for event in logged))))
    ends = events.by_seqs(db, (task.end_seq for task in named_tasks)).values()
    replaceable = {end.task for end in ends if end.task and _is_replaceable(end)}
    known |= {task.id: task for task in named_tasks if task.id in replaceable}

    placed, changed, unmatched, replaced = [], set(), [], set()

    def close(end: _End) -> None:
        known[end.task] = known[end.task]._replace(status=end.outcome, end_seq=end.seq, ended_at=end.stamp)
        changed.add(end.task)

    for seq, (event, (_, branch, task_there, log)) in enumerate(zip(logged, tail, strict=True), start):
        owner = (event.agent, branch)
        task_id, outcome = task_there or still_open.latest(owner), None
        named = bodies.named_task(event.body)
        if named and named in known and (not known[named].end_seq or named in replaceable):
            task_id = named
        for kind in event.types:
            if kind == "WORK_START":
                task_id, title = event.id, shorten(bodies.task_title(event.body), 200)
                session = (bodies.read_context(event.body) or bodies.TaskContext()).session
                known[task_id] = Task(task_id, seq, event.agent, title, event.stamp, session=session)
                changed.add(task_id)
                if task_id in early:
                    close(early[task_id])
                else:
                    still_open.start(task_id, owner)
            elif kind == "WORK_END":
                outcome, meant = bodies.read_outcome(event.body)[0], named or task_id
                if named and named in replaceable and bodies.DISMISSED not in event.body:
                    replaced.add(known[named].end_seq)
                    replaceable.remove(named)
                    still_open.start(named, owner)
                if task_id := meant and still_open.end(owner, meant):
                    close(_End(seq, task_id, outcome, event.stamp))
                    replaceable.update([task_id] if _is_replaceable(event) else [])
                elif meant:
                    unmatched.append(_End(seq, meant, outcome, event.stamp))
                    early.setdefault(meant, unmatched[-1])
        placed.append(event._replace(seq=seq, task=task_id, outcome=outcome, branch=branch, log=log))
    titled = ((*known[task_id], tasks.plain_title(known[task_id])) for task_id in changed)
    insert(db, "tasks", (*Task._fields, "plain_title"), titled)
    insert(db, "named_ends", _End._fields, unmatched)
    db.executemany("UPDATE events SET outcome = NULL WHERE seq = ?", ((seq,) for seq in replaced))
    return [event._replace(outcome=None) if event.seq in replaced else event for event in placed]


def _is_replaceable(end: Event) -> bool:
    return end.type == "WORK_END" and bool(bodies.read_turn(end.body))


def _link(db: Db, logged: Sequence[Event], touches: _Touches, roots: set[str]) -> None:
    """Store what each event says of files, documents, decisions and other events."""
    touched, links, decided, replaced = [], [], [], []
    for event in logged:
        for touch in touches.get(event.id, ()):
            path, rest = project_path(touch.path, roots), (event.agent, event.task, event.stamp)
            if touch.moved_to:
                new_path = project_path(touch.moved_to, roots)
                touched.append((event.seq, path, "moved", f"to {new_path}", *rest))
                touched.append((event.seq, new_path, "moved", f"from {path}", *rest))
            else:
                touched.append((event.seq, path, _action_of(event), touch.comment, *rest))
        if ".md" in event.body or "[[" in event.body:
            links += [(event.seq, name) for name in document_references(event.body)]
        if "CORRECTION" in event.type and len(targets := _targets(db, event)) <= _MOST_CANDIDATES:
            rows = ((event.seq, target.seq, len(targets) == 1) for target in targets)
            db.executemany("INSERT INTO corrections VALUES (?, ?, ?)", rows)
        decisions = enumerate(bodies.decisions_in(event.types, event.body))
        decided += [(event.seq, place, event.date, event.task, text) for place, text in decisions]
        replaced += [(event.seq, target) for target in bodies.superseded_in(event.types, event.body)]
    insert(db, "decisions", ("seq", "place", "date", "task", "text"), decided)
    insert(db, "supersessions", ("seq", "target"), replaced)
    db.executemany("INSERT OR IGNORE INTO touches VALUES (?, ?, ?, ?, ?, ?, ?)", touched)
    db.executemany("INSERT INTO event_links VALUES (?, ?)", links)
    store_name_groups(db, logged)


def _targets(db: Db, correction: Event) -> list[Event]:
    """By id, else by timestamp, narrowed by a type or author that the text names, then by its own author."""
    text = correction.body[:2000]
    named = re.search(bodies.ID_PATTERN, text)
    if named and (found := events.select(db, "id = ? AND seq < ?", named[0], correction.seq)):
        return found
    stamp = _TIMESTAMP.search(text)
    if not stamp:
        return []
    date, minute = stamp[1] or correction.date, f"{int(stamp[2]):02}:{stamp[3]}%"
    found = events.select(db, "date = ? AND time LIKE ? AND seq < ? LIMIT 200", date, minute, correction.seq)
    words = set(re.findall(r"[\w.-]*\w", text))
    found = [event for event in found if event.type in words] or found
    found = [event for event in found if event.agent in words] or found
    return [event for event in found if event.agent == correction.agent] or found


def _tally_agent(db: Db, name: str) -> None:
    db.execute("DELETE FROM agents WHERE name = ?", (name,))
    if count := events.count(db, "agent = ?", name):
        last = next((event.stamp for event in events.latest(db, 1, "agent = ? AND stamp != ''", name)), None)
        routine = name == TOOLKIT or _logs_only_routine(db, name)
        db.execute("INSERT INTO agents VALUES (?, ?, ?, ?)", (name, count, last, routine))


def _logs_only_routine(db: Db, name: str) -> bool:
    if column(db, "SELECT 1 FROM events WHERE agent = ? AND type != 'NOTE' LIMIT 1", name):
        return False
    first_notes = "SELECT summary FROM events WHERE agent = ? ORDER BY seq LIMIT ?"
    return is_program(name, column(db, first_notes, name, SAMPLE_NOTES))


def _tally_day(db: Db, date: str) -> None:
    existed = db.execute("DELETE FROM days WHERE date = ?", (date,)).rowcount
    if count := events.count(db, "date = ?", date):
        db.execute("INSERT INTO days VALUES (?, ?)", (date, count))
    if bool(count) != bool(existed):
        record_changed(db, Changed(calendar={date}))


def _tally_file(db: Db, path: str) -> None:
    db.execute("DELETE FROM files WHERE path = ?", (path,))
    authors = dict(db.execute("SELECT agent, count(*) FROM touches WHERE path = ? GROUP BY agent", (path,)))
    if authors:
        last = column(db, "SELECT stamp FROM touches WHERE path = ? ORDER BY seq DESC LIMIT 1", path)[0]
        row = (path, sum(authors.values()), last or None, json.dumps(sorted(filter(None, authors))))
        db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", row)
