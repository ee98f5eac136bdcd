"""The note of one task: what was asked, what was done, how it ended."""

from collections.abc import Set

from aimemory_vault.base.database import AMONG, Changed, Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import prose, shorten
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.log import days
from aimemory_vault.log import tables as events
from aimemory_vault.log.bodies import TaskContext, read_outcome, unquoted
from aimemory_vault.notes import links
from aimemory_vault.notes.event import changed_events
from aimemory_vault.notes.lines import MOST_LINKS, documents_named, timeline
from aimemory_vault.notes.markup import callout, dotted, listing, section
from aimemory_vault.notes.note import Date, Note, compose
from aimemory_vault.notes.session import task_lines
from aimemory_vault.notes.tables import related
from aimemory_vault.tasks import tables as tasks

_MOST_EVENTS = 100
_MOST_FILES = 200
_CALLOUTS = {"complete": "success", "blocked": "danger", "partial": "warning", "ended": "note"}
_VERDICTS = {"approve": ("success", "approved"), "changes": ("warning", "changes requested")}
_HANDOFFS = """SELECT DISTINCT key, topic FROM events e CROSS JOIN handoff_events ON event = e.id
    CROSS JOIN handoffs ON key = handoff WHERE task = ? ORDER BY key LIMIT ?"""


def task_note(db: Db, task_id: str) -> Note | None:
    task = tasks.by_id(db, task_id)
    if not task:
        return None
    context, commits = tasks.context_of(db, task) or TaskContext(), tasks.commits_of(db, task)
    uncertain = tasks.uncertain_files_of(db, task)
    paths = sorted({*tasks.files_of(db, task)}.difference(uncertain))
    files, doubtful = (list(map(links.file, some[:_MOST_FILES])) for some in (paths, uncertain))
    review, prompt = handoffs.review_of_task(db, task.id), tasks.prompt_of(db, task)
    properties = {
        "status": task.status,
        "agent": task.agent and links.agent(task.agent),
        "date": Date(task.started_at[:10]),
        "started_at": Date(task.started_at),
        "sequence": days.place_in_minute(db, task.seq),
        "ended_at": Date(task.ended_at or ""),
        "files": files,
        "uncertain_files": doubtful,
        "commits": commits,
        "verdict": review and review.review,
        **context._asdict(),
    }
    branch = context.branch and f"on the branch {prose(context.branch)}"
    worktree = context.worktree and f"in the worktree {prose(context.worktree)}"
    asked = (fenced(unquoted(prompt.body)[:2000]), links.event(prompt, "The prompt")) if prompt else ()
    more_doubtful = links.more(len(uncertain) - _MOST_FILES, "event")
    latest = events.latest(db, _MOST_EVENTS, "task = ?", task.id)
    total = len(latest) if len(latest) < _MOST_EVENTS else events.count(db, "task = ?", task.id)
    blocks = [
        f"# Task: {prose(task.title)}",
        dotted(f"Started by {links.agent(task.agent)}", spoken(task.started_at), branch, worktree),
        _outcome(db, task),
        _review(review) if review else "",
        section("What was asked", *asked),
        listing("Files", files, links.more(len(paths) - _MOST_FILES, "event")),
        listing("Files that another task may have changed", doubtful, more_doubtful),
        section("Commits", ", ".join(f"`{commit}`" for commit in commits)),
        listing("Handoffs", (links.handoff(*row) for row in db.execute(_HANDOFFS, (task.id, MOST_LINKS)))),
        documents_named(db, "SELECT seq FROM events WHERE task = ?", task.id),
        section("What happened", timeline(latest, total, task.agent)),
        task_lines(db, task.id, context.session),
    ]
    return compose(tasks.task_path(task), "task", task.title, properties, *blocks, links.WAY_BACK)


def affected(db: Db, changed: Changed) -> Set[str]:
    of_events = f"SELECT DISTINCT task FROM events WHERE id {AMONG}"
    return changed.tasks | related(db, of_events, changed_events(db, changed))


def _outcome(db: Db, task: tasks.Task) -> str:
    if task.end_seq is None:
        return callout("todo", "Open", "No end is logged: it is under way, or was left unfinished.")
    end = events.by_seq(db, task.end_seq)
    title = "Ended, with no status stated" if task.status == "ended" else task.status.capitalize()
    words = prose(shorten(read_outcome(end.body)[1], 600))
    return callout(_CALLOUTS[task.status], title, f"{links.event(end, spoken(end.stamp))} {words}".strip())


def _review(request: Handoff) -> str:
    kind, verdict = _VERDICTS.get(request.review or "", ("info", "no verdict" + " yet" * request.waiting))
    return callout(kind, f"Review: {verdict}", links.handoff(request.key, request.topic, request.title))
