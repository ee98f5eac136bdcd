"""Handing a captured session to another agent, from its log alone and with no model."""

import datetime
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.git import git_folder
from aimemory_vault.base.inert import prose, shorten
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.handoffs.sending import HandoffInput, send_handoff
from aimemory_vault.harnesses import all_harnesses
from aimemory_vault.harnesses.base import Harness
from aimemory_vault.log.agents import USER, Roster
from aimemory_vault.log.portable import without_home
from aimemory_vault.log.tables import roster_of
from aimemory_vault.memory import decisions
from aimemory_vault.project import Project
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.changes import is_project_file
from aimemory_vault.sessions.delivered import cut_short_key
from aimemory_vault.sessions.model import FAILED, INTERRUPTED, OPEN, Command, Story
from aimemory_vault.sessions.reading import session_meant
from aimemory_vault.sessions.recording import end_dead_sessions
from aimemory_vault.sessions.store import log_path
from aimemory_vault.tasks.changes import GitFailed, changes, commit_at, modified_at

_MOST_FILES = 200
_MOST_REQUESTS = 4  # between the first and the last
_MOST_DECISIONS = 10
_DECISIONS_READ = 300
_NAMED_FILES = 5
_SETTLED = ("[completed]", "[done]", "[cancelled]")
_CANDIDATES = 8  # sessions; closing a window makes it the latest to be seen, but not the latest to work


class UnfinishedWork:
    """In words, for a brief or a handoff."""

    def __init__(self, db: Db, vault: Vault, story: Story) -> None:
        stories = _with_those_it_resumed(db, story)
        requests = [turn for one in stories for turn in one.turns if turn.prompt]
        requests = [turn for turn in requests if not turn.goes_on] or requests
        commits = {id_: words for one in stories for turn in one.turns for id_, words in turn.commits.items()}
        failure = next((one.last_failure for one in reversed(stories) if one.last_failure), None)
        tested = next((one for one in reversed(stories) if one.last_test), story)
        self.who = f"{story.agent or story.harness} (session {story.key})"
        self.ending = _ending(story)
        self.title = requests[-1].request if requests else ""
        self.request = requests[-1].prompt if requests else ""
        earlier = [turn.prompt for turn in requests[:-1]]
        self.earlier_requests = earlier[:1] + earlier[1:][-_MOST_REQUESTS:]
        self.last_message = next((turn.answer for turn in reversed(story.turns) if turn.answer), "")
        self.todos = next((one.todos for one in reversed(stories) if one.todos), [])
        self.place = f"on {story.branch}, in {story.worktree}" if story.branch else f"in {story.worktree}"
        self.files = changed_files(*stories)
        self.commits = [f"{commit[:10]} {subject}" for commit, subject in reversed(commits.items())]
        self.decisions = [text for one in reversed(stories) for text in _decisions(db, one)]
        self.failing_command, self.failing_output = (failure.line, failure.output) if failure else ("", "")
        self.test_command = tested.last_test.line if tested.last_test else ""
        self.test_standing = last_test_standing(tested, vault)


@dataclass
class Continued:
    session: str
    file: str
    text: str
    written: bool
    command: str | None  # that starts the recipient's harness on it, if one is known
    paste: str


def continue_session(
    project: Project, name: str | None, to: str, may_write: Callable[[str], bool]
) -> Continued:
    """With no name, the latest session in this checkout. `may_write` is shown the text, which is private."""
    vault, project.default_author = project.vault, USER
    if not project.dry_run:
        with suppress(OSError):
            end_dead_sessions(str(vault.store))
    with project.reading() as db:
        story = _story_meant(db, vault, name, project.caller.session)
        work, roster = UnfinishedWork(db, vault, story), roster_of(db)
    message = HandoffInput(
        body=without_home(vault.project, record_of(work)),
        to=[to],
        type="TASK",
        title=f"Continue: {shorten(without_home(vault.project, work.title), 100) or story.key}",
        priority="HIGH",
        actions=["Carry the work on, then reply with how it ended"],
    )
    sent = send_handoff(replace(project, dry_run=True), message)
    is_wanted = not project.dry_run and may_write(sent.text)
    if is_wanted:
        sent = send_handoff(project, message)
        project.caller.delivered_to_anybody.add(cut_short_key(story))
    harness = _harness_of(sent.recipients[0], roster)
    command = shlex.join([*harness.launcher, sent.paste]) if harness and harness.launcher else None
    return Continued(story.key, sent.file, sent.text, is_wanted, command, sent.paste)


def latest_story(db: Db, vault: Vault, caller: str | None) -> Story | None:
    """The session that last worked in this checkout. The caller's own comes last during its first turn."""
    recent = sessions.latest(db, _CANDIDATES, worktree=str(vault.project))
    stories = [story for session in recent if (story := sessions.story_of(db, session.key)) and story.turns]

    def recency(story: Story) -> tuple[bool, str, float]:
        has_just_begun = story.key == caller and story.state == "working" and len(story.turns) == 1
        log = Path(log_path(str(vault.store), story.key))
        return not has_just_begun, story.turns[-1].last_at, modified_at(log)

    return max(stories, key=recency, default=None)


def _with_those_it_resumed(db: Db, story: Story) -> list[Story]:
    """Oldest first. A session that was only told to go on has its request in the one before it."""
    stories = [story]
    for session in sessions.latest(db, _CANDIDATES, worktree=story.worktree):
        first = stories[0]
        if not first.turns or not first.turns[-1].origin.goes_on:
            break
        is_before = session.turn_count and session.started_at <= first.started_at
        if is_before and session.key not in (one.key for one in stories):
            if session.state != "interrupted":
                break
            stories[:0] = filter(None, [sessions.story_of(db, session.key)])
    return stories


def _story_meant(db: Db, vault: Vault, name: str | None, caller: str | None) -> Story:
    if name is None:
        story = latest_story(db, vault, caller)
    else:
        story = sessions.story_of(db, session_meant(db, name).key)
    if story and story.turns:
        return story
    if name is not None:
        raise Failure("empty_session", "nothing was asked in that session", "see `aimemory sessions list`")
    hint = "name one from `aimemory sessions list`, or run `aimemory sessions import` first"
    raise Failure("no_session", "no session has been captured in this checkout", hint)


def _harness_of(agent: str, roster: Roster) -> Harness | None:
    names = (agent, roster.group(agent))
    found = [harness for harness in all_harnesses() if harness.name in names]
    found += (h for h in all_harnesses() if any(fnmatchcase(agent, pattern) for pattern in h.models.split()))
    return next(iter(found), None)


def record_of(work: UnfinishedWork) -> str:
    """Everyone's words stand in fences, where they cannot pass for a header or a reply."""
    files = work.files[:_MOST_FILES]
    if more := len(work.files) - len(files):
        files.append(f"and {more:,} more")
    test = f"{work.test_command}\n\nIt {work.test_standing}." if work.test_command else "None is recorded."
    parts = {
        "The request at hand, in the user's words": work.request,
        "Earlier requests": "\n\n".join(work.earlier_requests),
        "The agent's last message": work.last_message,
        "The agent's to-do list": "\n".join(work.todos),
        "Files changed": "\n".join([f"Worked {work.place}.", *(files or ["No change is recorded."])]),
        "Commits": "\n".join(work.commits),
        "Decisions logged": "\n".join(work.decisions),
        "The last failing command": f"{work.failing_command}\n\n{work.failing_output}".strip(),
        "The last test run": test,
    }
    opening = prose(f"{work.who} {work.ending}. This is its record, put together by a program.")
    return "\n\n".join(
        [opening, *(f"**{label}**\n\n{fenced(text)}" for label, text in parts.items() if text)]
    )


def _ending(story: Story) -> str:
    turn, when = story.turns[-1], spoken(story.last_at[:16])
    if turn.outcome == FAILED:
        return f"ended in an error at {when}" + (f" ({shorten(turn.error, 160)})" if turn.error else "")
    if turn.outcome == INTERRUPTED:
        return f"was interrupted at {when}"
    return f"was in mid-turn at {when}" if turn.outcome == OPEN else f"ended its last turn at {when}"


def still_to_do(todos: list[str]) -> list[str]:
    return [line for line in todos if not line.startswith(_SETTLED)]


def changed_files(*stories: Story) -> list[str]:
    """The uncommitted ones first, as git has it now."""
    done: dict[str, str] = {}
    turns = [turn for story in stories for turn in story.turns]
    for turn in turns:
        for path, action in turn.project_files.items():
            was_created = done.pop(path, None) == "created"
            done[path] = "created" if was_created and action == "modified" else action
    uncertain = {path for turn in turns for path in turn.uncertain}
    worktree = Path(stories[-1].worktree)
    uncommitted = None
    if worktree.is_absolute() and worktree.is_dir() and git_folder(worktree):
        with suppress(GitFailed):
            uncommitted = changes(worktree, commit_at(worktree))

    def line(path: str) -> str:
        facts = [done[path]]
        if uncommitted is not None:
            facts.append("uncommitted" if path in uncommitted else "nothing uncommitted")
        if path in uncertain:
            facts.append("perhaps by another session")
        return f"{path} ({', '.join(facts)})"

    return [line(path) for path in sorted(done, key=lambda path: path not in (uncommitted or ()))]


def _decisions(db: Db, story: Story) -> list[str]:
    """Those that its agent logged while it ran. Another window's may be among them."""
    found = decisions.newest(db, _DECISIONS_READ, standing_only=True)
    first, last = story.started_at[:16], story.last_at[:16]
    own = (d for d in found if d.agent in (story.agent, story.harness) and first <= d.stamp <= last)
    return [decision.text for decision in own][:_MOST_DECISIONS]


def last_test_standing(story: Story, vault: Vault) -> str:
    """Its result, and whether that still holds. Empty if no test has run."""
    if not (test := story.last_test):
        return ""
    result = test.result or "ran, with no known result"
    if not os.path.isdir(story.worktree):
        return f"{result}, but its worktree is gone, so run it again"
    changed = dict.fromkeys([*test.edited_since, *_touched_since(story, test)])
    names = [path for path in changed if is_project_file(vault.paths, path)]
    if not names:
        return f"{result}, and no file has changed since"
    more = f" and {len(names) - _NAMED_FILES:,} more" if names[_NAMED_FILES:] else ""
    return f"{result}, but files have changed since, so run it again: {', '.join(names[:_NAMED_FILES])}{more}"


def _touched_since(story: Story, test: Command) -> list[str]:
    """By their times on disk, so that a change by a shell command, a person or another session counts too."""
    try:
        since = float(test.clock)
    except ValueError:
        since = datetime.datetime.fromisoformat(test.at).timestamp()
    paths = dict.fromkeys(story.files)
    with suppress(GitFailed):
        paths.update(changes(Path(story.worktree), since=None))
    return [path for path in paths if modified_at(Path(story.worktree, path)) >= since]
