"""The note of a captured session, which reads turn by turn, and the lists that lead to it.

In other notes, all that comes from a session stands inside a link, which a rescue can take out.
In a synced folder, no note holds a session's words: its prompts, answers and commands.
"""

from collections.abc import Sequence, Set

from aimemory_vault.base.database import AMONG, Changed, Db, get_meta
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, prose, shorten
from aimemory_vault.base.names import session_path
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.notes import links
from aimemory_vault.notes.markup import bullets, callout, dotted, listing, section
from aimemory_vault.notes.note import Date, Note, compose
from aimemory_vault.notes.tables import related
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.lessons import Lesson
from aimemory_vault.sessions.model import FAILED, INTERRUPTED, OPEN, Story, Turn
from aimemory_vault.tasks import tables as tasks

_MOST_TURNS = 100
_MOST_FILES = 200
_MOST_IN_A_TURN = 20
_TEXT_CHARS = 2000
_UNCERTAIN = "perhaps by someone else"


def session_note(db: Db, key: str) -> Note | None:
    story = sessions.story_of(db, key)
    if not story:
        return None
    is_synced = get_meta(db, "is_synced")
    title = spoken(story.started_at) if is_synced else shorten(story.request, 120) or "Nothing was asked"
    paths = list(dict.fromkeys(path for turn in story.turns for path in turn.project_files))
    lessons = {lesson.turn: lesson for lesson in sessions.lessons_in(db, key)[::-1]}
    tried = dict.fromkeys(path for lesson in lessons.values() for path in lesson.files)
    properties = {
        "id": key,
        "agent": links.agent(story.agent),
        "harness": story.harness,
        "branch": story.branch,
        "state": story.state,
        "date": Date(story.started_at[:10]),
        "started_at": Date(story.started_at),
        "ended_at": Date(story.ended_at),
        "files": list(map(links.file, paths[:_MOST_FILES])),
        "commits": story.commits[:_MOST_FILES],
        "tried": [_lesson_words(db, lesson) for lesson in lessons.values()][:_MOST_TURNS],
        "tried_files": list(map(links.file, tried))[:_MOST_FILES],
    }
    about = (story.harness, story.branch and f"on {story.branch}", spoken(story.started_at), story.state)
    blocks = [f"# Session: {prose(title)}", dotted(links.agent(story.agent), prose(dotted(*about)))]
    shown, command = story.turns, f"`aimemory sessions show {key}`"
    if len(shown) > _MOST_TURNS:
        blocks.append(f"{counted(len(shown) - _MOST_TURNS, 'turn')} left out here; {command} has all.")
        shown = [shown[0], *shown[1 - _MOST_TURNS :]]
    if is_synced:
        blocks.append(f"This folder is synced, so its words are left out; {command} has them.")
    blocks += (_turn(db, story, turn, lessons.get(turn.number)) for turn in shown)
    if story.ended_at:
        reason = f": {prose(story.end_reason)}" if story.end_reason else ""
        blocks.append(f"Ended {spoken(story.ended_at)}{reason}.")
    return compose(session_path(key, story.started_at), "session", title, properties, *blocks, links.WAY_BACK)


def affected(db: Db, changed: Changed) -> Set[str]:
    return changed.sessions | related(db, f"SELECT key FROM session_turns WHERE task {AMONG}", changed.tasks)


def said(db: Db, words: str) -> str:
    """A session's words, as far as a note may hold them."""
    return "" if get_meta(db, "is_synced") else words


def turn_lines(db: Db, turns: Sequence[sessions.TurnOf], most: int) -> str:
    """For the note of a task or a file."""
    lines = []
    for turn in turns[:most]:
        deed = f"perhaps {turn.action}" if turn.uncertain else turn.action
        words = dotted(spoken(turn.began_at), turn.agent, deed, said(db, turn.request))
        lines.append(links.session(turn.key, turn.session_started_at, words))
    more = f"… and {links.rest('session', 'earlier ones')}" if len(turns) > most else ""
    return section("Sessions", bullets(lines), more)


def lesson_lines(db: Db, path: str) -> str:
    """For the note of a file."""
    lessons = sessions.lessons_on(db, [path])
    lines = (
        links.session(one.key, one.session_started_at, dotted(spoken(one.at), _lesson_words(db, one)), 500)
        for one in lessons[:_MOST_IN_A_TURN]
    )
    return listing("Tried before", lines, links.more(len(lessons) - _MOST_IN_A_TURN, "session", "earlier"))


def task_lines(db: Db, task_id: str, begun_in: str | None) -> str:
    turns = sessions.turns_of_task(db, task_id)
    if not turns and begun_in and (session := sessions.by_key(db, begun_in)):
        words = f"The session of {spoken(session.started_at)}"
        return listing("Sessions", [links.session(session.key, session.started_at, words)])
    return turn_lines(db, turns, _MOST_IN_A_TURN)


def agent_lines(db: Db, latest: Sequence[sessions.Session], total: int) -> str:
    lines = (
        links.session(s.key, s.started_at, dotted(spoken(s.started_at), s.state, said(db, s.title)))
        for s in latest
    )
    return listing("Sessions", lines, links.more(total - len(latest), "session", "earlier"))


def _turn(db: Db, story: Story, turn: Turn, lesson: Lesson | None) -> str:
    when = turn.began_at[11:16] if turn.began_at[:10] == story.started_at[:10] else spoken(turn.began_at)
    task = tasks.by_id(db, turn.task) if turn.task else None
    return section(
        f"Turn {turn.number} · {when}",
        _words("Asked", said(db, turn.prompt)),
        bullets(
            [*_changes(turn), said(db, _commands(turn)), f"Logged as {links.task(task)}" if task else ""]
        ),
        *(_words("Answered", said(db, answer)) for answer in turn.answers[-3:]),
        _outcome(turn),
        _lesson(db, lesson) if lesson else "",
        "**Offered unasked**" * bool(turn.offered),
        bullets(prose(f"At {occasion}: {record}") for occasion, record in turn.offered),
    )


def _lesson(db: Db, lesson: Lesson) -> str:
    lines = [f"**{name}:** {prose(words)}" for name, words in lesson.account() if said(db, words)]
    files = f"**Files:** {_some(list(map(links.file, lesson.files)))}" if lesson.files else ""
    return callout("failure", f"This attempt was {lesson.how}", bullets([files, *lines]) or None)


def _lesson_words(db: Db, lesson: Lesson) -> str:
    words = (shorten(lesson.asked, 100), lesson.reason or lesson.failure)
    return dotted(lesson.how.capitalize(), *(said(db, part) for part in words))


def _words(verb: str, text: str) -> str:
    cut = text if len(text) <= _TEXT_CHARS else f"{text[:_TEXT_CHARS]}…"
    return f"**{verb}**\n\n{fenced(cut)}" if text else ""


def _changes(turn: Turn) -> list[str]:
    groups: dict[str, list[str]] = {}
    in_project = turn.project_files
    for path, action in turn.files.items():
        words = f"{action.capitalize()}, {_UNCERTAIN}:" if path in turn.uncertain else action.capitalize()
        groups.setdefault(words, []).append(links.file(path) if path in in_project else prose(path))
    lines = [f"{words} {_some(names)}" for words, names in groups.items()]
    for commit, subject in list(turn.commits.items())[:_MOST_IN_A_TURN]:
        doubt = f", {_UNCERTAIN}" if commit in turn.uncertain else ""
        lines.append(f"Committed {prose(commit[:10])}{doubt}: {prose(subject)}")
    return lines


def _commands(turn: Turn) -> str:
    """The count, and the last that failed. `sessions show --full` has each."""
    failed = [command for command in turn.commands if command.result == "failed"]
    ran = f"Ran {counted(len(turn.commands), 'command')}"
    if failed:
        which = "This failed" if len(failed) == 1 else f"{len(failed):,} failed, and last this"
        return f"{ran}. {which}: {dotted(prose(failed[-1].line), prose(failed[-1].output[-200:]))}"
    which = "" if len(turn.commands) == 1 else ", ending with"
    return f"{ran}{which}: {prose(turn.commands[-1].line)}" if turn.commands else ""


def _outcome(turn: Turn) -> str:
    if turn.outcome == FAILED:
        return callout("danger", "The model failed", prose(turn.error) or None)
    if turn.outcome == INTERRUPTED:
        return callout("warning", "Interrupted")
    return callout("todo", "Under way") if turn.outcome == OPEN else ""


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_IN_A_TURN
    return ", ".join(names[:_MOST_IN_A_TURN]) + (f" and {more:,} more" if more > 0 else "")
