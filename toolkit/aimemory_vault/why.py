"""Why a file or a commit is as it is: the tasks and sessions behind it, each with its evidence.

A commit that a task or a turn recorded is certain. A squash or a rebase gives it a new id, and most
agents record none, so otherwise a commit is likely the work's if it is the first to change one of the
work's files.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.base.dates import days_after
from aimemory_vault.base.git import commit_named, run_git
from aimemory_vault.base.inert import printable, shorten
from aimemory_vault.base.names import session_path
from aimemory_vault.base.paths import FOLDER_NAME
from aimemory_vault.base.problems import Failure, WrongUsage
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.vault import Vault
from aimemory_vault.harnesses import wiring_among
from aimemory_vault.log import tables as events
from aimemory_vault.log.bodies import UNCERTAIN, TaskContext, read_commits, read_outcome, unquoted
from aimemory_vault.log.format import Event
from aimemory_vault.log.listing import files_meant
from aimemory_vault.memory import decisions
from aimemory_vault.memory.reading import KnownView, read_known
from aimemory_vault.project import Project
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.lessons import Lesson
from aimemory_vault.sessions.model import RESTORED
from aimemory_vault.tasks import tables as tasks

_RECENT_COMMITS = 50
_MOST_COMMITS = 200  # of a file's history
_MOST_FILES = 200  # of a commit, by which to look for the work behind it
_DAYS_BEFORE_A_COMMIT = 14  # in which its work is looked for
_TEXT_CHARS = 500
_MOST_LINES = 5

_OPTIONS = (
    *("--no-show-signature", "--root", "--relative", "--name-only", "--no-renames", "--full-diff", "-z"),
    *("--no-merges", "--date=format-local:%Y-%m-%dT%H:%M:%S", "--format=%x01%H %ad %s"),
)


@dataclass
class CommitView:
    id: str
    at: str
    subject: str
    likely: bool = False  # no record names it


@dataclass
class Reason:
    kind: str  # task, session, or event for a change that was logged outside any task
    id: str
    agent: str | None
    at: str
    title: str
    note: str
    branch: str | None = None
    session: str | None = None
    asked: str | None = None
    outcome: str | None = None
    decisions: list[str] = field(default_factory=list)
    commits: list[CommitView] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    likely: bool = False  # nothing but a likely or uncertain match speaks for it


@dataclass
class Why:
    kind: str  # path or commit
    subject: str
    reasons: list[Reason]  # newest first
    more: int  # older reasons that are not listed
    unaccounted: list[CommitView]  # that changed it, and that no task or session explains
    known: list[KnownView] = field(default_factory=list)  # of a file: its pages, facts and decisions
    tried: list[Lesson] = field(default_factory=list)  # the attempts that failed, newest first


class Work(NamedTuple):
    """A logged task, or a turn of a captured session."""

    key: str  # of the task or the session
    turn: int | None = None
    task: str | None = None  # as which the turn was logged

    @property
    def whole(self) -> "Work":
        """A turn that was logged as a task is one reason with it."""
        return Work(self.task) if self.task else self


class GitCommit(NamedTuple):
    id: str
    at: str  # when it was authored, as a local stamp to the second
    subject: str
    paths: list[str]


class FileChange(NamedTuple):
    work: Work
    path: str
    began_at: str  # of the work; to the second if it was captured, else to the minute
    action: str
    is_uncertain: bool
    event: str | None = None  # that logged it


class Account(NamedTuple):
    """That a piece of work explains a commit."""

    whole: Work
    commit: GitCommit
    path: str | None  # the file by which it is only likely; None if the work recorded the commit


def explain(project: Project, subject: str, limit: int = 10) -> Why:
    """A name that is both a file and a commit means the file."""
    vault, subject = project.vault, printable(subject.strip())
    if not subject:
        raise WrongUsage("usage", "nothing is named", "give a file, a folder or a commit")
    path = _from_project(vault, subject)
    is_there = os.path.lexists(project.folder / path)
    with project.reading() as db:
        if not is_there and (commit := commit_named(project.folder, subject)):
            return _of_commit(db, vault, commit, limit)
        known = files_meant(db, vault, subject)
        exact = [name for name in known if name == path or name.startswith(f"{path}/")]
        found = _of_paths(db, vault, path, exact if is_there or exact else known, limit)
        found.known = read_known(db, vault, known[0] if len(known) == 1 and not is_there else path)
        inside = [name for name in sessions.files_with_lessons(db) if name.startswith(f"{path}/")]
        found.tried = sessions.lessons_on(db, [path, *inside, *([] if is_there else known)])[:limit]
    if not (found.reasons or found.unaccounted or found.known or found.tried or is_there):
        message = f"'{shorten(subject, 200)}' is neither a commit nor a file that git or the memory knows"
        raise Failure("not_found", message, "check the path, or try `aimemory search`")
    return found


def unaccounted_commits(db: Db, vault: Vault) -> list[GitCommit]:
    """Of this checkout's latest, newest first.

    Only those count that came after the log's first minute, and changed more than the vault and its wiring.
    """
    began = "".join(column(db, "SELECT stamp FROM events WHERE stamp != '' ORDER BY seq LIMIT 1"))
    if not began or not checkout_at(str(vault.project)):
        return []
    commits = [c for c in _project_commits(vault, _RECENT_COMMITS) if c.paths and c.at[:16] > began[:16]]
    if commits:
        wiring = wiring_among(path for commit in commits for path in commit.paths) | {FOLDER_NAME}
        commits = [commit for commit in commits if not wiring.issuperset(commit.paths)]
    explained = {account.commit.id for account in _accounts_of(db, commits)}
    return [commit for commit in commits if commit.id not in explained]


def commit_view(commit: GitCommit, likely: bool = False) -> CommitView:
    return CommitView(commit.id, commit.at[:16], shorten(mask(commit.subject)[0], 200), likely)


def _from_project(vault: Vault, path: str) -> str:
    """A path from the working folder if that leads into the project, else taken as from the project."""
    absolute = os.path.realpath(path)
    is_inside = absolute.startswith(f"{vault.project}{os.sep}") or absolute == str(vault.project)
    if is_inside and (os.path.lexists(absolute) or not os.path.lexists(vault.project / path)):
        path = os.path.relpath(absolute, vault.project)
    return path.replace("\\", "/").removeprefix("./").rstrip("/")


def _of_paths(db: Db, vault: Vault, path: str, known: list[str], limit: int) -> Why:
    names = list(dict.fromkeys([path, *known, *_earlier_names(vault.project, path)]))
    inside = [name for name in names[:_MOST_FILES] if not os.path.isabs(name) and not name.startswith("../")]
    commits = _project_commits(vault, _MOST_COMMITS, "--", *inside) if inside else []
    # Only these files can tell whose a commit is: it may hold others' work too.
    for commit in commits:
        commit.paths[:] = [name for name in commit.paths if name in names or name.startswith(f"{path}/")]
    changes = _changes_to(db, {*names, *(name for commit in commits for name in commit.paths)})
    return Why("path", path, *_reasons(db, commits, _accounts_of(db, commits), changes, limit))


def _of_commit(db: Db, vault: Vault, commit_id: str, limit: int) -> Why:
    """A merge stands for the commits that it brought."""
    commits = _project_commits(vault, _MOST_COMMITS, commit_id, f"^{commit_id}^", "--")
    commits = commits or _project_commits(vault, 1, commit_id, "--")
    paths = list(dict.fromkeys(path for commit in commits for path in commit.paths))[:_MOST_FILES]
    # Work on the same files that another commit took in does not explain this one.
    earlier, later = (
        _project_commits(vault, _MOST_COMMITS, revisions, "--", *paths) if paths else []
        for revisions in (commit_id, f"{commit_id}..HEAD")
    )
    asked = {commit.id for commit in commits}
    everything = [*later, *commits, *(commit for commit in earlier if commit.id not in asked)]
    accounts = [account for account in _accounts_of(db, everything) if account.commit.id in asked]
    tried = sessions.lessons_of_commit(db, commit_id)
    return Why("commit", commit_id, *_reasons(db, commits, accounts, [], limit), tried=tried)


def _reasons(
    db: Db, commits: list[GitCommit], accounts: list[Account], changes: list[FileChange], limit: int
) -> tuple[list[Reason], int, list[CommitView]]:
    """The newest, how many more there are, and the commits that none explains."""
    began = {account.whole: account.commit.at for account in reversed(accounts)}
    began |= {change.work.whole: change.began_at for change in reversed(changes)}
    logged = events.by_ids(db, (whole.key for whole in began if not whole.turn))
    order = {w: (at[:16], w.turn or logged[w.key].seq, w.key) for w, at in began.items()}
    changes_of, reasons = defaultdict(list), []
    for change in changes:
        changes_of[change.work.whole].append(change)
    for whole in sorted(order, key=order.__getitem__, reverse=True)[:limit]:
        key, turn, _ = whole
        reason, recorded = _of_turn(db, key, turn) if turn else _of_task(db, logged[key])
        its_changes, its_accounts = changes_of[whole], [a for a in accounts if a.whole == whole]
        reason.commits = [commit_view(account.commit, likely=bool(account.path)) for account in its_accounts]
        lines = [_change_words(db, change) for change in its_changes]
        lines += [_commit_words(account, recorded) for account in its_accounts]
        reason.evidence = list(dict.fromkeys(lines))[: 2 * _MOST_LINES]
        reason.likely = all(c.is_uncertain for c in its_changes) and all(a.path for a in its_accounts)
        reasons.append(reason)
    explained = {account.commit.id for account in accounts}
    unaccounted = [commit_view(commit) for commit in commits if commit.id not in explained]
    return reasons, len(began) - len(reasons), unaccounted[:limit]


def _of_task(db: Db, start: Event) -> tuple[Reason, list[str]]:
    """With the commits that it recorded."""
    if not (task := tasks.by_id(db, start.id)):
        note = events.event_path(start)
        return Reason("event", start.id, start.agent, start.stamp, start.summary, note), []
    prompt, context = tasks.prompt_of(db, task), tasks.context_of(db, task) or TaskContext()
    reason = Reason("task", task.id, task.agent, task.started_at, task.title, tasks.task_path(task))
    reason.branch, reason.session = start.branch or context.branch, context.session
    reason.asked = shorten(unquoted(prompt.body), _TEXT_CHARS) if prompt else None
    words = read_outcome(events.by_seq(db, task.end_seq).body)[1] if task.end_seq else ""
    reason.outcome = shorten(f"{task.status}: {words}".rstrip(": "), _TEXT_CHARS)
    reason.decisions = _decision_lines(decisions.of_task(db, task.id))
    commits = tasks.commits_of(db, task)
    for turn in sessions.turns_of_task(db, task.id)[:1]:
        captured, of_turn = _of_turn(db, turn.key, turn.turn)
        reason.session, reason.asked = captured.session, captured.asked or reason.asked
        reason.decisions = list(dict.fromkeys(reason.decisions + captured.decisions))
        commits += of_turn
    return reason, commits


def _of_turn(db: Db, session: str, number: int) -> tuple[Reason, list[str]]:
    story = sessions.story_of(db, session)
    assert story
    turn = story.turns[number - 1]
    # Some events are stamped only to the minute, and a hook logs a moment after the turn's end.
    first, last = turn.began_at, min([f"{turn.last_at[:16]}:59", *(t.began_at for t in story.turns[number:])])
    during = "date BETWEEN ? AND ? AND +agent = ? AND stamp BETWEEN substr(?, 1, length(stamp)) AND ?"
    found = events.select(db, during, first[:10], last[:10], story.agent, first, last)
    of_other_turns = {other.task for other in story.turns} - {turn.task}
    logged = [event for event in found if event.task not in of_other_turns]
    reason = Reason(
        kind="session",
        id=story.key,
        agent=story.agent,
        at=turn.began_at,
        title=shorten(turn.request, 200) or "(no request)",
        note=session_path(story.key, story.started_at),
        branch=turn.branch or None,
        session=story.key,
        asked=shorten(turn.prompt, _TEXT_CHARS) or None,
        outcome=shorten(turn.answer or turn.error or turn.outcome, _TEXT_CHARS),
        decisions=_decision_lines(decisions.of_events(db, logged)),
    )
    return reason, list(turn.commits)


def _decision_lines(found: Sequence[decisions.Decision]) -> list[str]:
    return [
        shorten(decision.text, _TEXT_CHARS)
        + ("" if decision.status == "standing" else f" [{decision.status}]")
        for decision in found[:_MOST_LINES]
    ]


def _change_words(db: Db, change: FileChange) -> str:
    caveat = ", but another agent was at work there too" if change.is_uncertain else ""
    if not change.event:
        return f"turn {change.work.turn} of session {change.work.key} {change.action} {change.path}{caveat}"
    place, origin = events.place_of(db, change.event), events.origin_of(db, change.event)
    where = f" on {origin.branch}" if origin.branch and not origin.worktree else ""
    return f"{origin.file or place.source}:{place.line}{where} logs {change.path} as {change.action}{caveat}"


def _commit_words(account: Account, own_commits: Sequence[str]) -> str:
    short = account.commit.id[:7]
    if not account.path:
        return f"it recorded the commit {short}"
    words = f"{short} is only a likely match: it is the first commit of {account.path} since this work began"
    if own_commits:
        return f"{words}, and a squash or rebase may have made it of {own_commits[-1][:7]}"
    return f"{words}, which recorded no commit"


def _accounts_of(db: Db, commits: Sequence[GitCommit]) -> list[Account]:
    if not commits:
        return []
    since = days_after(min(commit.at for commit in commits)[:10], -_DAYS_BEFORE_A_COMMIT)
    by_start = {commit.id[:7]: commit for commit in commits}
    found, explained = {}, set()
    for work, start in _recorded_commits(db, since):
        if (commit := by_start.get(start[:7])) and commit.id.startswith(start):
            found[work.whole, commit.id] = Account(work.whole, commit, None)
            explained |= {(one, path) for one in (work, work.whole) for path in commit.paths}
    by_path: dict[str, list[GitCommit]] = defaultdict(list)
    oldest_first = commits[::-1]  # which settles the order within a second
    for commit in sorted(oldest_first, key=lambda commit: commit.at):
        for path in commit.paths:
            by_path[path].append(commit)
    for change in _changes_to(db, list(filter(str.isprintable, by_path)), since):
        if (change.work, change.path) not in explained and change.action != RESTORED:
            later = (commit for commit in by_path[change.path] if commit.at >= change.began_at)
            if commit := next(later, None):
                whole = change.work.whole
                found.setdefault((whole, commit.id), Account(whole, commit, change.path))
    return list(found.values())


def _project_commits(vault: Vault, count: int, *selection: str) -> list[GitCommit]:
    """Newest first, without merges, and each without the vault's own files.

    `selection` is revisions, then `--` and paths; HEAD by default.
    """
    listing = run_git(vault.project, "--literal-pathspecs", "log", *_OPTIONS, f"-{count}", *selection)
    commits = []
    for entry in (listing or "").split("\x01")[1:]:
        header, *listed = entry.split("\0")
        if parts := re.fullmatch(r"(?s)([0-9a-f]+) (\S+) (.*)", header):
            paths = (path.removeprefix("\n") for path in listed if path)
            changed = [path for path in paths if not path.startswith(f"{vault.root.name}/")]
            commits.append(GitCommit(id=parts[1], at=parts[2], subject=parts[3], paths=changed))
    return commits


def _earlier_names(project: Path, path: str) -> list[str]:
    """What a file was called before git saw it renamed."""
    options = ("--no-show-signature", "--follow", "--diff-filter=R", "--relative", "--name-status", "-z")
    listing = run_git(project, "--literal-pathspecs", "log", *options, "--format=", "--", path)
    return (listing or "").split("\0")[1::3]


def _recorded_commits(db: Db, since: str) -> Iterator[tuple[Work, str]]:
    """Each with its commit's id, or the start of it."""
    ends = """SELECT task, body FROM events INDEXED BY events_by_date
        WHERE date >= ? AND outcome IS NOT NULL AND task IS NOT NULL AND instr(body, 'Commits: ')"""
    for task, body in db.execute(ends, (since,)):
        yield from ((Work(task), commit) for commit in read_commits(body))
    of_turns = """SELECT c.key, c.turn, c.id, (SELECT id FROM tasks WHERE id = t.task)
        FROM sessions s CROSS JOIN session_commits c ON c.key = s.key
        CROSS JOIN session_turns t ON t.key = c.key AND t.turn = c.turn
        WHERE last_at >= ?"""
    for key, turn, commit, task in db.execute(of_turns, (since,)):
        yield Work(key, turn, task), commit


def _changes_to(db: Db, paths: Collection[str], since: str = "") -> list[FileChange]:
    """A file that was logged outside any task is the work of its event. `since` is a day.

    A task that a turn began counts from the turn's start, which is known to the second.
    """
    among = json.dumps(list(paths))
    logged = f"""SELECT coalesce(t.id, e.id), NULL, NULL, path,
            coalesce(
                (SELECT min(began_at) FROM session_turns INDEXED BY session_turns_by_task
                    WHERE task = t.id AND substr(began_at, 1, 16) <= t.started_at),
                substr(coalesce(t.started_at, c.stamp), 1, 16)
            ),
            action, comment = ?3, e.id
        FROM touches c CROSS JOIN events e USING (seq) LEFT JOIN tasks t ON t.id = c.task
        WHERE path {AMONG} AND c.seq >= (
            SELECT iif(?2 = '', 0, min(seq)) FROM events INDEXED BY events_by_date WHERE date >= ?2
        )"""
    captured = f"""SELECT f.key, f.turn, (SELECT id FROM tasks WHERE id = t.task),
            path, began_at, action, uncertain, NULL
        FROM sessions s CROSS JOIN session_files f ON f.key = s.key
        CROSS JOIN session_turns t ON t.key = f.key AND t.turn = f.turn
        WHERE +path {AMONG} AND last_at >= ?2"""
    rows = [*db.execute(logged, (among, since, UNCERTAIN)), *db.execute(captured, (among, since))]
    return [FileChange(Work(key, turn, task), *rest) for key, turn, task, *rest in rows]
