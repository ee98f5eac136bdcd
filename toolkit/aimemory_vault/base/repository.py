"""A repository's checkouts, their branches and their moves, read from git's own files.

Hooks ask this after every tool, so it imports next to nothing and seldom starts git. Paths are strings.
"""

import os
from collections import namedtuple

from aimemory_vault.base.files import read_private

_BRANCHES = "refs/heads/"
_ORIGIN = "refs/remotes/origin/"
USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_UNREADABLE_HEAD = ".invalid"  # what HEAD names where the refs are kept in a reftable


class Checkout(namedtuple("Checkout", "top git common")):
    """Its top folder, its own folder in git, and the folder that all checkouts of the repository share."""

    __slots__ = ()
    top: str
    git: str
    common: str

    @property
    def is_linked(self) -> bool:
        return self.git != self.common


def checkout_at(folder: str) -> Checkout | None:
    """The checkout that holds a folder."""
    while not os.path.lexists(dot_git := os.path.join(folder, ".git")):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    git = dot_git if os.path.isdir(dot_git) else _pointed_to(dot_git, "gitdir:")
    if not git or not os.path.isfile(os.path.join(git, "HEAD")):
        return None
    git = os.path.realpath(git)
    common = _pointed_to(os.path.join(git, "commondir")) or git
    is_resolved = common in (git, os.path.join(git, "../.."))  # as usual, which spares a call for each part
    common = os.path.normpath(common) if is_resolved else os.path.realpath(common)
    return Checkout(os.path.realpath(folder), git, common)


def all_checkouts(own: Checkout) -> list[Checkout]:
    """Those that are on disk: the main one first, unless the repository is bare, then the others by name."""
    linked = os.path.join(own.common, "worktrees")
    names = sorted(os.listdir(linked)) if os.path.isdir(linked) else []
    dot_gits = (_pointed_to(os.path.join(linked, name, "gitdir")) for name in names)
    tops = [_main_top(own), *(os.path.dirname(path) for path in dot_gits if path)]
    # A folder that was deleted by hand stays on git's list, and may be another project's by now.
    found = [checkout_at(top) for top in tops if os.path.lexists(os.path.join(top, ".git"))]
    by_git = {checkout.git: checkout for checkout in found if checkout and checkout.common == own.common}
    return list((by_git | {own.git: own}).values())


def branch_of(checkout: Checkout) -> str | None:
    """None for a detached HEAD. During a rebase, the branch that is being rebased."""
    for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
        ref = first_line(os.path.join(checkout.git, name)).removeprefix("ref: ")
        if ref == _BRANCHES + _UNREADABLE_HEAD:
            ref = _ask_git(checkout.top, "symbolic-ref", "HEAD")
        if ref.startswith(_BRANCHES):
            return ref.removeprefix(_BRANCHES)
    return None


def default_branch(checkout: Checkout) -> str | None:
    """What origin's HEAD names, else a usual name that is in use, else the main checkout's branch."""
    usual = {folder + name: name for name in USUAL_DEFAULTS for folder in (_BRANCHES, _ORIGIN)}
    if os.path.isdir(os.path.join(checkout.common, "reftable")):
        form = "--format=%(refname) %(symref)"
        found = _ask_git(checkout.top, "for-each-ref", form, f"{_ORIGIN}HEAD", *usual).split()
        named = found[found.index(f"{_ORIGIN}HEAD") + 1] if f"{_ORIGIN}HEAD" in found else ""
    else:
        named = first_line(os.path.join(checkout.common, _ORIGIN, "HEAD")).removeprefix("ref: ")
        packed = b"" if named.startswith(_ORIGIN) else read_private(f"{checkout.common}/packed-refs")
        found = [r for r in usual if f" {r}\n".encode() in packed or os.path.isfile(f"{checkout.common}/{r}")]
    if named.startswith(_ORIGIN):
        return named.removeprefix(_ORIGIN)
    return next((usual[ref] for ref in usual if ref in found), None) or branch_of(all_checkouts(checkout)[0])


def is_off_default_branch(folder: str) -> bool:
    """True on a detached HEAD too, and False outside git."""
    checkout = checkout_at(folder)
    return bool(checkout and (branch_of(checkout) or "") != default_branch(checkout))


def first_line(path: str) -> str:
    """Empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.readline()).rstrip("\r\n")
    except OSError:
        return ""


def reflog_mark(checkout: Checkout) -> int:
    """The present moment: the length of the log that git keeps of HEAD."""
    try:
        return os.stat(os.path.join(checkout.git, "logs", "HEAD")).st_size
    except OSError:
        return 0


def _pointed_to(path: str, label: str = "") -> str | None:
    """The path that one of git's one-line files holds, which may be relative to that file."""
    target = first_line(path).removeprefix(label).strip()
    return os.path.join(os.path.dirname(path), target) if target and "\0" not in target else None


def _main_top(own: Checkout) -> str:
    if not own.is_linked:
        return own.top
    if os.path.basename(own.common) == ".git":
        return os.path.dirname(own.common)
    # A submodule's folder lies inside its parent's, and says where its files are.
    is_submodule = "modules" in own.common.split(os.sep)
    stated = _ask_git(own.common, "config", "--local", "core.worktree") if is_submodule else ""
    return os.path.normpath(os.path.join(own.common, stated))


def _ask_git(folder: str, *arguments: str) -> str:
    from aimemory_vault.base.git import run_git

    return (run_git(folder, *arguments) or "").strip()
