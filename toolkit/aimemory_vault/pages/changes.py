"""What has happened to the files that a page names since its last commit.

Only git can tell a path that has gone from one that never was, such as `net/http`. Its history is slow to
read, so the answers are kept in the cache until HEAD, the uncommitted files or the pages change.
"""

import os
import posixpath
import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base.database import Db, get_meta, set_meta
from aimemory_vault.base.files import read_private
from aimemory_vault.base.git import run_git
from aimemory_vault.base.inert import printable
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.paths import names_for, shown_name
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.vault import Vault
from aimemory_vault.pages.format import Page

_NAMES = ("--name-status", "--relative", "-z")
_MOST_RENAMES = 5

Letters = dict[str, str]  # by path, D for a deleted file and M for a changed one
# For each page's file: its last commit, and by each name in the page, what has been committed since.
History = dict[str, tuple[str, dict[str, Letters]]]


class PageChanges(NamedTuple):
    gone: dict[str, str]  # each path that makes it out of date, with its new name if it has one
    changed: int  # of the paths that it names
    is_unknown: bool  # it names a path that is not there, and a shallow clone lacks its last commit

    @property
    def remark(self) -> str:
        if self.gone:
            told = (f"{old} is now {new}" if new else f"{old} is gone" for old, new in self.gone.items())
            return ", ".join(told)
        verb = "has" if self.changed == 1 else "have"
        return f"{self.changed:,} of its files {verb} changed since" if self.changed else ""


def check_pages(db: Db, vault: Vault, pages: Mapping[str, Page]) -> dict[str, PageChanges]:
    """By path, for this checkout's pages that name something. An edit to a page confirms it."""
    naming, saved = {}, {}
    for page in (page for page in pages.values() if page.files):
        with suppress(OSError):
            saved[file := page.file(vault.root.name)] = os.stat(vault.source_file(page.path)).st_mtime
            naming[file] = page
    checkout = checkout_at(str(vault.project)) if naming else None
    head, uncommitted = _status(vault.project, checkout.top) if checkout else ("", {})
    if not checkout or not head:
        return {}
    oldest = read_private(os.path.join(checkout.common, "shallow")).decode().split()  # of a shallow clone
    named = [(file, page.files, page.can_go_out_of_date) for file, page in naming.items()]
    facts, kept = short_hash(repr([head, oldest, saved, named])), get_meta(db, "page_changes", {})
    if kept.get("state") != (state := short_hash(repr([facts, uncommitted]))):
        is_known = kept.get("facts") == facts
        history = kept["history"] if is_known else _history(vault.project, head, naming, saved)
        if history is None:
            return {}
        found = dict(sorted(_compare(vault, naming, history, uncommitted, oldest)))
        kept = {"facts": facts, "history": history, "state": state, "found": found}
        with suppress(sqlite3.OperationalError):  # another command has the cache
            set_meta(db, "page_changes", kept)
    return {path: PageChanges(*changes) for path, changes in kept["found"].items()}


def out_of_date(db: Db, vault: Vault, pages: Mapping[str, Page]) -> dict[str, PageChanges]:
    """Git is not asked unless some page can be."""
    if not any(page.can_go_out_of_date for page in pages.values()):
        return {}
    return {path: changes for path, changes in check_pages(db, vault, pages).items() if changes.gone}


def _status(project: Path, top: str) -> tuple[str, Letters]:
    """HEAD, and the tracked files that differ from it."""
    options = ("--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-uno", "-z", ".")
    output = run_git(project, "status", "--ignore-submodules", *options) or ""
    head = re.match(r"# branch\.oid (\w+)", output)
    inside = Path(os.path.relpath(project, top)).as_posix()
    lines = (line for line in output.split("\0") if line[:1] in ("1", "u"))
    rows = (line.split(" ", 8 if line[0] == "1" else 10) for line in lines)
    files = {row[-1].removeprefix(f"{inside}/"): "D" if "D" in row[1] else "M" for row in rows}
    return head[1] if head else "", files


def _history(project: Path, head: str, pages: Mapping[str, Page], saved: dict[str, float]) -> History | None:
    folders = sorted({f":(literal){posixpath.dirname(file) or file}" for file in pages})
    options = ("--format=%x01%H", "--name-only", "--relative", "--no-renames", "--no-show-signature")
    log = run_git(project, "log", "--no-follow", *options, "--root", "-c", "-z", "HEAD", "--", *folders)
    if log is None:
        return None
    last: dict[str, str] = {}
    for commit, *files in (re.split("[\0\n]", entry) for entry in log.split("\x01")[:0:-1]):
        last.update((file, commit) for file in files if file in pages)
    last |= _commits_when_saved(project, {file: saved[file] for file in pages if file not in last})
    commits = sorted(set(last.values()))
    each = ("--stdin", "--always", "-r", "--no-renames", "--diff-filter=DM", *_NAMES)
    diffs = run_git(project, "diff-tree", *each, given="".join(f"{head} {commit}\n" for commit in commits))
    if diffs is None:
        return None
    history: History = {}
    for commit, diff in zip(commits, diffs.split(head)[1:], strict=False):
        fields = diff.strip("\0\n").split("\0")
        since = _by_name(zip(fields[1::2], fields[::2], strict=False))
        for file in (file for file in last if last[file] == commit):
            history[file] = commit, {name: since[name] for name in pages[file].files if name in since}
    return history


def _commits_when_saved(project: Path, saved: Mapping[str, float]) -> dict[str, str]:
    """For pages that git does not hold, as in a local vault: the commit that was the latest then."""
    since = f"--max-age={int(min(saved.values(), default=0))}"
    options = ("--first-parent", "--timestamp", "--parents", since)
    output = run_git(project, "rev-list", *options, "HEAD") if saved else ""
    later = [line.split() for line in (output or "").splitlines()]
    return {file: row[2] for file, at in saved.items() for row in later if row[2:] and int(row[0]) > at}


def _by_name(changes: Iterable[tuple[str, str]]) -> dict[str, Letters]:
    """Each changed file with its letter, under every name that may mean it."""
    found: dict[str, Letters] = defaultdict(dict)
    for path, letter in changes:
        for name in names_for(path):
            found[name][path] = letter
    return found


def _compare(
    vault: Vault, pages: Mapping[str, Page], history: History, uncommitted: Letters, oldest: list[str]
) -> Iterator[tuple[str, PageChanges]]:
    project, lately = vault.project, _by_name(uncommitted.items())

    @cache
    def present() -> dict[str, Letters]:
        listed = run_git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or ""
        return _by_name((path, "") for path in listed.split("\0") if uncommitted.get(path) != "D")

    def is_gone(name: str, deleted: list[str]) -> bool:
        """A whole path means only that one. A shorter name stands while any file has it."""
        if not deleted or os.path.isfile(project / name):
            return False
        is_whole = any(_is_within(path, name) for path in deleted)
        return not any(not is_whole or _is_within(path, name) for path in present().get(name, ()))

    for file, (commit, committed) in history.items():
        if file in uncommitted:
            continue
        page, gone, changed = pages[file], {}, 0
        for name in page.files:
            letters = committed.get(name, {}) | lately.get(name, {})
            deleted = [path for path, letter in letters.items() if letter == "D"]
            if page.can_go_out_of_date and is_gone(name, deleted):
                whole = name if _is_within(deleted[0], name) else deleted[0]
                gone[name] = printable(shown_name(_new_name(project, commit, whole), vault.root))
            changed += bool(letters) and name not in pages and not page.decision
        is_unknown = commit in oldest and not all(name in present() for name in page.files)
        yield page.path, PageChanges(gone, changed, is_unknown and page.can_go_out_of_date)


def _is_within(path: str, name: str) -> bool:
    return f"{path}/".startswith(f"{name}/")


def _new_name(project: Path, commit: str, name: str) -> str:
    """Followed from one rename to the next. A folder has one if most of its files went to the same place."""
    options = ("-M", "--diff-filter=DR", *_NAMES)
    staged = run_git(project, "diff-index", "--cached", *options, "HEAD") or ""
    last = ("log", "-1", "--no-follow", "--no-show-signature", "--format=", "--full-diff", f"{commit}..HEAD")
    for _ in range(_MOST_RENAMES):
        moves = _moves(staged, name)
        moves = moves or _moves(run_git(project, *last, *options, "--", f":(literal){name}") or "", name)
        places = Counter(new.removesuffix(inner) for inner, new in moves if new.endswith(inner))
        name = next((place for place, count in places.items() if 2 * count > len(moves)), "")
        if not name or os.path.lexists(project / name):
            return name
    return ""


def _moves(output: str, name: str) -> list[tuple[str, str]]:
    """For each file that left that path, what follows the path in its old name, and any new name."""
    entries = re.findall(r"D\0([^\0]*)\0|R\d+\0([^\0]*)\0([^\0]*)\0", output)
    moves = ((deleted or old, new) for deleted, old, new in entries)
    return [(old.removeprefix(name), new) for old, new in moves if _is_within(old, name)]
