"""What a review request is about: the names of its branch, commits and files, and how its tests stand.

The request is committed, so it gets no file's content, no command or output, and no path of this machine.
"""

import re
import shlex
from pathlib import Path

from aimemory_vault.base.database import Db
from aimemory_vault.base.git import commit_named, run_git
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.repository import Checkout, all_checkouts, branch_of, checkout_at, default_branch
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.fields import HandoffHeader
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.handoffs.format import HandoffDraft
from aimemory_vault.log.appending import masked
from aimemory_vault.log.portable import without_home
from aimemory_vault.project import Project
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.continuing import last_test_standing, latest_story
from aimemory_vault.sessions.ending import task_at_hand
from aimemory_vault.sessions.model import Story
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.attribution import commits_during, uncommitted
from aimemory_vault.tasks.changes import GitFailed, commit_at

_MOST_COMMITS = 30
_MOST_FILES = 200
_ID_CHARS = 12


def describe_change(project: Project, draft: HandoffDraft) -> None:
    vault, session = project.vault, project.caller.session
    draft.review_task, draft.review_branch, draft.review_range = task_at_hand(project), None, None
    with project.reading() as db:
        story = sessions.story_of(db, session) if session else latest_story(db, vault, None)
        own_commits = _commits_of(db, vault, draft.review_task, story if session else None)
    standing = last_test_standing(story, vault).partition(":")[0] if story else ""
    tests = f"The last test run {standing}." if standing else "No test run is recorded."
    lines = []
    if (checkout := checkout_at(str(vault.project))) and (head := commit_at(vault.project)):
        base, branch = _base(checkout, head, own_commits), branch_of(checkout)
        draft.review_branch = branch and shown_name(branch, vault.root)
        draft.review_range = f"{base[:_ID_CHARS]}..{head[:_ID_CHARS]}"
        lines = [f"On {draft.review_branch or 'a detached HEAD'}, from the base {base[:_ID_CHARS]}."]
        lines += _listing("Commits", _subjects(vault.project, base), _MOST_COMMITS)
        try:
            lines += _listing("Changed files", _files(vault, base, head), _MOST_FILES)
        except GitFailed:
            lines += ["", "Git could not list the changed files."]
    text = without_home(vault.project, "\n".join([*lines, "", tests]).strip())
    draft.change = fenced(masked(vault, text)[0])


def diff_command(vault: Vault, request: HandoffHeader) -> str | None:
    """In the checkout that has the branch it shows what is uncommitted too, and names the untracked files."""
    ends = re.fullmatch(r"([0-9a-f]{7,64})\.\.([0-9a-f]{7,64})", request.review_range or "")
    if not ends or not (own := checkout_at(str(vault.project))):
        return None
    for checkout in all_checkouts(own) if request.review_branch else ():
        is_on_it = shown_name(branch_of(checkout) or "", vault.root) == request.review_branch
        if is_on_it and run_git(checkout.top, "merge-base", "--is-ancestor", ends[2], "HEAD") is not None:
            git = f"git -C {shlex.quote(checkout.top)}"
            return f"{git} diff {ends[1]} && {git} ls-files --others --exclude-standard"
    return f"git diff {ends[1]} {ends[2]}"


def _base(checkout: Checkout, head: str, own_commits: list[str]) -> str:
    """Where the branch left the default one. On that itself, the commit before the sender's first."""
    top, default = checkout.top, default_branch(checkout)

    def commits(*names: str) -> list[str]:
        return [commit for name in names if (commit := commit_named(top, name))]

    if branch_of(checkout) != default:
        options, tips = [], commits(f"refs/heads/{default}", f"refs/remotes/origin/{default}")
    else:
        options = ["--octopus"]
        tips = commits(*(f"{own}^" for own in own_commits[-_MOST_COMMITS:])) or commits("@{upstream}")
    base = run_git(top, "merge-base", *options, head, *tips) if tips else None
    return base.strip() if base else head


def _commits_of(db: Db, vault: Vault, task_id: str | None, story: Story | None) -> list[str]:
    if task := tasks.by_id(db, task_id):
        logged = tasks.commits_of(db, task) if task.end_seq else commits_during(vault, task)
        if found := logged or sessions.commits_of_task(db, task.id):
            return found
    return story.commits if story else []


def _subjects(folder: Path, base: str) -> list[str]:
    listed = run_git(folder, "log", "--no-show-signature", "--format=%h %s", f"{base}..HEAD", "--")
    return [shorten(line, 120) for line in (listed or "").splitlines()]


def _files(vault: Vault, base: str, head: str) -> list[str]:
    loose = uncommitted(vault, head)
    found = loose if base == head else uncommitted(vault, base)
    return [f"{path} ({found[path]}{', uncommitted' * (path in loose)})" for path in sorted(found)]


def _listing(label: str, items: list[str], most: int) -> list[str]:
    more = [f"and {len(items) - most:,} more"] if items[most:] else []
    return ["", f"{label}:" if items else f"{label}: none", *(f"  {item}" for item in (*items[:most], *more))]
