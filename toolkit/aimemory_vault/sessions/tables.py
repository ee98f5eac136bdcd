"""Captured sessions in the cache. They have tables of their own, and count as no events."""

import json
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimemory_vault.base import database
from aimemory_vault.base.database import AMONG, Changed, Db, column, insert, record_changed
from aimemory_vault.base.files import read_private
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.patterns import regex
from aimemory_vault.sessions.lessons import TURNS_BACK, Lesson, explanations, lessons_of
from aimemory_vault.sessions.model import ANSWERED, RESTORED, Story, Turn
from aimemory_vault.sessions.store import log_path, sizes_and_times, story_in

SOURCES = "captured/"  # how the search index names a session's log

_BATCH = 500  # logs in one transaction, so that other commands are not locked out for long
_SETTLED_NS = 2 * 10**9  # a folder's time may not move for a second change that comes sooner
_KEY = regex(r"[A-Za-z0-9-]+")
_TABLES_OF_TURNS = ("session_turns", "session_files", "session_commits", "lessons", "lesson_files")

_TURN = "t.key, t.turn, t.began_at, t.request, t.task, s.agent, s.started_at"
_TURNS = "session_turns t JOIN sessions s ON s.key = t.key"
_LATEST_FIRST = "ORDER BY t.began_at DESC, t.key, t.turn DESC"


class Session(NamedTuple):
    key: str
    harness: str
    id: str  # the harness's own
    agent: str
    branch: str | None
    worktree: str | None
    state: str
    title: str  # its first request
    started_at: str
    ended_at: str | None
    last_at: str
    turn_count: int
    file_count: int
    waits_for: str | None  # a dialog or a question


class TurnOf(NamedTuple):
    """A turn, with what a list or a link needs of its session."""

    key: str
    turn: int
    began_at: str
    request: str
    task: str | None
    agent: str
    session_started_at: str
    action: str = ""  # on the file that was asked about
    uncertain: bool = False


def source_of(key: str) -> str:
    return f"{SOURCES}{key}.log"


def key_of(source: str) -> str | None:
    is_log = source.startswith(SOURCES) and source.endswith(".log")
    return source.removeprefix(SOURCES).removesuffix(".log") if is_log else None


def latest(db: Db, limit: int = -1, agent: str | None = None, worktree: str | None = None) -> list[Session]:
    """The latest to be active comes first."""
    wanted = {"agent": agent, "worktree": worktree}
    # As a session's log spells a folder whose name is not UTF-8.
    given = {name: value.encode(errors="replace").decode() for name, value in wanted.items() if value}
    condition = " AND ".join(f"{name} = ?" for name in given) or "1"
    return _select(db, f"{condition} ORDER BY last_at DESC, key LIMIT ?", *given.values(), limit)


def count(db: Db, agent: str | None = None) -> int:
    condition, given = ("agent = ?", [agent]) if agent else ("1", [])
    return int(column(db, f"SELECT count(*) FROM sessions WHERE {condition}", *given)[0])


def by_key(db: Db, key: str) -> Session | None:
    return next(iter(_select(db, "key = ?", key)), None)


def named(db: Db, name: str) -> list[Session]:
    """By key or by the harness's id; failing that, by the start of either, or of the key's digits."""
    starts = "instr(key, ?1) = 1 OR instr(id, ?1) = 1 OR instr(key, '-' || ?1) > 0"
    return _select(db, "key = ?1 OR id = ?1", name) or (_select(db, starts, name) if len(name) >= 4 else [])


def quiet_before(db: Db, day: str) -> list[Session]:
    return _select(db, "last_at < ? ORDER BY last_at, key", day)


def unfinished_since(db: Db, day: str) -> list[Session]:
    """Those in the middle of a turn, or cut off in one."""
    return _select(db, "last_at >= ? AND state IN ('working', 'interrupted') ORDER BY last_at, key", day)


def waiting(db: Db) -> list[Session]:
    """For the user. The one that has waited longest comes first."""
    return _select(db, "waits_for IS NOT NULL ORDER BY last_at, key")


def turns_after(db: Db, turn: TurnOf, limit: int) -> list[TurnOf]:
    """In its own session."""
    return _turns(db, f"t.key = ? AND t.turn > {turn.turn:d} ORDER BY t.turn LIMIT {limit:d}", turn.key)


def begun_after(db: Db, turn: TurnOf, limit: int) -> list[TurnOf]:
    """The first turns of the next sessions in the same worktree."""
    condition = """t.began_at >= ?1 AND t.turn = 1 AND t.key != ?2
        AND s.worktree IS (SELECT worktree FROM sessions WHERE key = ?2)
        ORDER BY t.began_at, t.key LIMIT ?3"""
    return _turns(db, condition, turn.began_at, turn.key, limit)


def last_turn(db: Db, key: str) -> TurnOf | None:
    return next(iter(_turns(db, "t.key = ? ORDER BY t.turn DESC LIMIT 1", key)), None)


def story_of(db: Db, key: str) -> Story | None:
    return story_in(key, log) if (log := _stored_log(db, key)) else None


def _stored_log(db: Db, key: str) -> bytes:
    return b"".join(column(db, "SELECT part FROM session_logs WHERE key = ? ORDER BY start", key))


def turns_on(db: Db, day: str) -> list[TurnOf]:
    """Oldest first."""
    return _turns(db, f"t.began_at > ?1 AND t.began_at < ?1 || 'U' {_LATEST_FIRST}", day)[::-1]


def turns_of_task(db: Db, task_id: str) -> list[TurnOf]:
    return _turns(db, f"t.task = ? {_LATEST_FIRST}", task_id)[::-1]


def answers_on(db: Db, day: str) -> Iterator[tuple[TurnOf, str, str]]:
    """The answered turns that are no tasks, the latest first, each with its answer and its commits."""
    sql = f"""SELECT {_TURN}, t.answer, t.commits FROM {_TURNS}
        WHERE t.began_at > ?1 AND t.began_at < ?1 || 'U' AND +t.task IS NULL AND t.answer IS NOT NULL"""
    rows = db.execute(f"{sql} {_LATEST_FIRST}", (day,))
    return ((TurnOf(*turn), answer, commits) for *turn, answer, commits in rows)


def turns_between(db: Db, key: str, start: str, end: str) -> list[int]:
    """Those that were under way at any time from one minute to the other."""
    sql = "SELECT turn FROM session_turns WHERE key = ? AND until >= ? AND substr(began_at, 1, 16) <= ?"
    return column(db, sql, key, start[:16], end[:16])


def has_failing_tests(db: Db, key: str, turns: list[int]) -> bool:
    """Whether the last test run in those turns failed, and the session has not got it to pass since."""
    runs, last = "SELECT tests FROM session_turns WHERE tests IS NOT NULL", "ORDER BY turn DESC LIMIT 1"
    in_turns = column(db, f"{runs} AND turn {AMONG} AND key = ?2 {last}", json.dumps(turns), key)
    return in_turns == ["failed"] == column(db, f"{runs} AND key = ? {last}", key)


def commits_of_task(db: Db, task_id: str) -> list[str]:
    sql = """SELECT c.id FROM session_turns t JOIN session_commits c USING (key, turn)
        WHERE task = ? AND NOT uncertain ORDER BY t.began_at, c.id"""
    return column(db, sql, task_id)


def was_reverted(db: Db, work: str | TurnOf) -> bool:
    """Whether a commit of this task, or turn, was."""
    sql = "SELECT 1 FROM lessons WHERE key = ? AND turn = ? AND revert != ''"
    turns = turns_of_task(db, work) if isinstance(work, str) else [work]
    return any(column(db, sql, turn.key, turn.turn) for turn in turns)


def turns_that_changed(db: Db, path: str, limit: int = -1) -> list[TurnOf]:
    """The latest first."""
    sql = f"""SELECT {_TURN}, f.action, f.uncertain FROM {_TURNS}
        JOIN session_files f ON f.key = t.key AND f.turn = t.turn WHERE f.path = ? {_LATEST_FIRST} LIMIT ?"""
    return [TurnOf(*row) for row in db.execute(sql, (path, limit))]


def lessons_in(db: Db, key: str) -> list[Lesson]:
    return _lessons(db, "key = ?", key)


def lessons_on(db: Db, paths: Sequence[str]) -> list[Lesson]:
    """The latest first."""
    return _lessons(
        db, f"(key, turn) IN (SELECT key, turn FROM lesson_files WHERE path {AMONG})", json.dumps(paths)
    )


def lessons_of_commit(db: Db, commit: str) -> list[Lesson]:
    """Of the turn that made it, or that it reverted."""
    return _lessons(
        db, "revert = ?1 OR (key, turn) IN (SELECT key, turn FROM session_commits WHERE id = ?1)", commit
    )


def files_with_lessons(db: Db) -> list[str]:
    return column(db, "SELECT DISTINCT path FROM lesson_files ORDER BY path")


def _lessons(db: Db, condition: str, parameter: str) -> list[Lesson]:
    """Where a session made the revert, its words are looked up now, so that forgetting it takes them away."""
    sql = f"SELECT data FROM lessons WHERE {condition} ORDER BY at DESC, key, turn DESC"
    found = [Lesson(*json.loads(data)) for data in column(db, sql, parameter)]
    for at, lesson in enumerate(found):
        sql = "SELECT key, turn FROM session_commits WHERE id = ? ORDER BY uncertain, key LIMIT 1"
        for key, turn in db.execute(sql, (lesson.revert,)).fetchall() if lesson.revert else ():
            if story := story_of(db, key):
                is_own = (key, turn) == (lesson.key, lesson.turn)
                user, agent = explanations(story.turns[turn - 1])
                found[at] = lesson._replace(
                    user_said=lesson.user_said if is_own else user or lesson.user_said, agent_said=agent
                )
    return found


def ingest_sessions(db: Db, store: str, stamp: int) -> None:
    """`stamp` is the time of the logs' folder, as it was before this."""
    known = dict(db.execute("SELECT key, signature FROM sessions"))
    now = {key: hash(facts) for key, facts in sizes_and_times(store).items() if facts[0]}
    # A sync service's conflict copy has no key for a name.
    changed = sorted(filter(_KEY.fullmatch, {key for key, _ in now.items() ^ known.items()}))
    for start in range(0, len(changed), _BATCH):
        with database.transaction(db):
            for key in changed[start : start + _BATCH]:
                _replace(db, story_in(key, read_private(log_path(store, key))), now.get(key))
    come_or_gone = json.dumps([key for key in changed if key not in now or key not in known])
    record_changed(
        db, Changed(tasks=set(column(db, f"SELECT id FROM tasks WHERE session {AMONG}", come_or_gone)))
    )
    database.set_meta(db, "captured", stamp if abs(time.time_ns() - stamp) > _SETTLED_NS else None)


def _select(db: Db, condition: str, *parameters: object) -> list[Session]:
    rows = db.execute(f"SELECT {', '.join(Session._fields)} FROM sessions WHERE {condition}", parameters)
    return list(map(Session._make, rows))


def _turns(db: Db, condition: str, *given: object) -> list[TurnOf]:
    return [TurnOf(*row) for row in db.execute(f"SELECT {_TURN} FROM {_TURNS} WHERE {condition}", given)]


def _replace(db: Db, story: Story, signature: int | None) -> None:
    """Where a log has only grown, the rows and notes of most turns stay."""
    key, stored, before = story.key, _stored_log(db, story.key), by_key(db, story.key)
    if signature is None or not (before and before.agent == story.agent and story.log.startswith(stored)):
        stored = b""
        db.execute("DELETE FROM session_logs WHERE key = ?", (key,))
    lines = story.lines - story.log.count(b"\n", len(stored))
    changed = (turn.number for turn in story.turns if turn.last_line > lines)
    first = max(1, next(changed, len(story.turns)) - TURNS_BACK)
    days_before = _record_session(db, key, first).days
    for table in _TABLES_OF_TURNS:
        db.execute(f"DELETE FROM {table} WHERE key = ? AND turn >= ?", (key, first))
    db.execute("DELETE FROM sessions WHERE key = ?", (key,))
    if signature is not None and story.started_at:
        _store(db, story, signature, first)
        insert(db, "session_logs", ("key", "start", "part"), [(key, len(stored), story.log[len(stored) :])])
    record_changed(db, Changed(calendar=days_before ^ _record_session(db, key, first).days))
    db.execute("INSERT OR IGNORE INTO unsearched VALUES (?)", (source_of(key),))


def _store(db: Db, story: Story, signature: int, first: int) -> None:
    key, turns = story.key, story.turns[first - 1 :]
    session = Session(
        key=key,
        harness=story.harness,
        id=story.id,
        agent=story.agent,
        branch=story.branch or None,
        worktree=story.worktree or None,
        state=story.state,
        title=shorten(story.request, 120),
        started_at=story.started_at,
        ended_at=story.ended_at or None,
        last_at=story.last_at,
        turn_count=len(story.turns),
        file_count=len(story.files),
        waits_for=story.waits_for or None,
    )
    insert(db, "sessions", (*Session._fields, "signature"), [(*session, signature)])
    columns = ("key", "turn", "line", "began_at", "request", "task", "until", "answer", "commits", "tests")
    insert(db, "session_turns", columns, ((key, *_turn_row(turn)) for turn in turns))
    files = [
        (key, turn.number, path, RESTORED if turn.has_undone(path) else action, path in turn.uncertain)
        for turn in turns
        for path, action in turn.project_files.items()
    ]
    insert(db, "session_files", ("key", "turn", "path", "action", "uncertain"), files)
    commits = [(key, t.number, commit, commit in t.uncertain) for t in turns for commit in t.commits]
    insert(db, "session_commits", ("key", "turn", "id", "uncertain"), commits)
    for lesson in lessons_of(story, first):
        row = (key, lesson.turn, lesson.at, lesson.revert, json.dumps(lesson))
        insert(db, "lessons", ("key", "turn", "at", "revert", "data"), [row])
        insert(db, "lesson_files", ("key", "turn", "path"), ((key, lesson.turn, p) for p in lesson.files))


def _turn_row(turn: Turn) -> tuple[object, ...]:
    start = (turn.number, turn.line, turn.began_at, shorten(turn.request, 120), turn.task or None)
    answer = shorten(turn.answer, 200) if turn.outcome == ANSWERED else None
    tests = next((command.result for command in reversed(turn.commands) if command.is_test), None)
    return (*start, turn.last_at, answer, " ".join(turn.commits), tests)


def _record_session(db: Db, key: str, first: int) -> Changed:
    """Record it and all that its turns from `first` on belong to; called for the old rows and the new."""

    def of(table: str, field: str, condition: str = "1") -> set[str]:
        return set(column(db, f"SELECT {field} FROM {table} WHERE key = ? AND {condition}", key))

    sql = "SELECT key FROM lessons WHERE revert IN (SELECT id FROM session_commits WHERE key = ?)"
    keys = {key, *column(db, sql, key)}  # its words explain the attempts that it reverted
    tried = column(db, f"SELECT path FROM lesson_files WHERE key {AMONG}", json.dumps(list(keys)))
    changed = Changed(
        sessions=keys,
        tasks=of("session_turns", "task", f"turn >= {first}"),
        agents=of("sessions", "agent"),
        days=of("session_turns", "substr(began_at, 1, 10)"),
        files=of("session_files", "path", f"turn >= {first}").union(tried),
    )
    record_changed(db, changed)
    return changed
