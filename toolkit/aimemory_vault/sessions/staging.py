"""Putting the toolkit's own files into an agent's own plain commit, and taking back what did not go.

This is the one time that a hook takes git's lock. A file that stayed staged would block a pull or a merge.
"""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from aimemory_vault.base.files import read_private, remove_private
from aimemory_vault.base.git import is_changing_files, run_git, tracks_any
from aimemory_vault.base.paths import Paths
from aimemory_vault.base.repository import checkout_at, is_off_default_branch
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES
from aimemory_vault.base.vault import INDEX
from aimemory_vault.sessions import live
from aimemory_vault.sessions.live import LiveSession
from aimemory_vault.sessions.shell import without_heredocs

_OWN_FILES = ("sessions/*.log", "archive/*.log", "erased", "Memory", MEMORY, "cold/digest-*.md")
# A document is the toolkit's only if an event that goes with it says so. Others may be the user's drafts.
_NAMED_DOCUMENT = r"(?m)handoff_[^\s/]+\.md|(?<=^Full text: )\S+\.md$"
_INDEX_BLOCK = r"(?s)<!-- aimemory:begin .*?<!-- aimemory:end |\r"

_MOST_CHARS = 100_000
_OPERATORS = "();<>|&\n"
# Git's commands that neither mind a staged file nor take it away.
_HARMLESS = ("status", "diff", "log", "show", "branch", "config", "rev-parse", "fetch", "ls-files", "remote")
_LAUNCHERS = ("then", "do", "if", "!", "command", "time", "env", "{")
# The options of `git commit` that keep all that is staged: those followed by a value, and the others.
_VALUED = r"-[aenqsv]*[mFCct]|--(?:message|file|author|date|fixup|squash|trailer|cleanup)"
_FLAGS = r"-[aenqsv]+|-S\w*|--(?:no-)?(?:all|amend|edit|quiet|verbose|verify|signoff|gpg-sign|reset-author)"


class PlainCommit(NamedTuple):
    folder: str
    adds: list[tuple[str, list[str], str]]  # what the command stages first, as `_status` would list it
    removes: bool  # by `git rm` or `git mv`


def plain_commit(command: str, folder: str) -> PlainCommit | None:
    """The first commit, if it takes all that is staged and nothing risky comes before it."""
    adds: list[tuple[str, list[str], str]] = []
    removes = False
    for words in _simple_commands(command):
        if words[0] in ("cd", "pushd"):
            folder = os.path.join(folder, os.path.expanduser(words[-1] if words[1:] else "~"))
        elif re.match(r"GIT_(?:DIR|WORK_TREE|INDEX_FILE)=", words[-1] if words[0] == "export" else words[0]):
            return None
        elif os.path.basename(words[0]) in ("git", "git.exe"):
            there, (verb, *arguments) = _past_gits_options(words[1:], folder)
            names = [word for word in arguments if not word.startswith("-")]
            if verb == "commit":
                options = _options_of_plain_commit(arguments)
                if any(re.match(r"--all$|-[enqsv]*a", option) for option in options or ()):
                    adds.append((there, [], "no"))
                return None if options is None else PlainCommit(there, adds, removes)
            if verb in ("add", "stage"):
                if names or {"-A", "--all", "-u", "--update"}.intersection(arguments):
                    adds.append((there, names, "no" if {"-u", "--update"}.intersection(arguments) else "all"))
            elif verb in ("rm", "mv"):
                removes = True
            elif verb not in _HARMLESS and not _only_names_a_branch(verb, arguments):
                return None
    return None


def _simple_commands(command: str) -> Iterator[list[str]]:
    """Each one's words, without redirections and launchers. It stops at what it cannot read."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", without_heredocs(command[:_MOST_CHARS])).replace("\\\n", "")
    lexer = shlex.shlex(f"{text}\n", posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for token in lexer:
            if not token or token.strip(_OPERATORS):
                is_preface = token in _LAUNCHERS or re.match(r"(?!GIT_(?:DIR|WORK|INDEX))\w+=", token)
                words += [token] if words or not is_preface else []
            elif "<" in token or ">" in token:
                words = words[:-1] if words[-1:] in (["1"], ["2"]) else words
                lexer.get_token()
            elif token.strip() == "&":  # it would still run when the hook takes the files back
                return
            elif words:
                yield words
                words = []
    except ValueError:
        return


def _past_gits_options(words: list[str], folder: str) -> tuple[str, list[str]]:
    while words[1:] and words[0] in ("-C", "-c", "--no-pager"):
        if words[0] == "-C":
            folder = os.path.join(folder, os.path.expanduser(words[1]))
        words = words[1 if words[0] == "--no-pager" else 2 :]
    return folder, words or [""]


def _options_of_plain_commit(arguments: list[str]) -> list[str] | None:
    options, words = [], iter(arguments)
    for word in words:
        if re.fullmatch(_VALUED, word):
            next(words, None)
        elif not re.fullmatch(_FLAGS, word) and not re.match(_VALUED, word):
            return None
        options.append(word)
    return options


def _only_names_a_branch(verb: str, arguments: list[str]) -> bool:
    words = [word for word in arguments if word != "-q"]
    return len(words) == 2 and (verb, words[0]) in (("checkout", "-b"), ("switch", "-c"), ("switch", "-qc"))


def can_join(paths: Paths, commit: PlainCommit) -> bool:
    """Whether the commit is made in the vault's checkout, which tracks the vault, and has work of its own."""
    checkout = checkout_at(paths.root)
    if not checkout or checkout != checkout_at(os.path.realpath(commit.folder)):
        return False
    if is_changing_files(Path(paths.root)) or not tracks_any(paths.root, "*.log", "*.md"):
        return False
    is_staged = any(code[0] != " " for code in _status(checkout.top, [], "no").values())
    return is_staged or commit.removes or any(_status(*add) for add in commit.adds)


def stage_new_files(paths: Paths, session: LiveSession) -> None:
    files = _untracked(paths.root, *_OWN_FILES)
    logs = (read_private(path).decode(errors="replace") for path in files if path.endswith(".log"))
    if named := {name for log in logs for name in re.findall(_NAMED_DOCUMENT, log)}:
        files += (path for path in _untracked(paths.root, "*.md") if os.path.basename(path) in named)
    session.staged = list(dict.fromkeys(files + _changed_by_commands(paths.root)))
    live.save(paths.store, session)  # first, in case this hook is killed
    _update_index(paths.root, "--add", session.staged)


def take_back(session: LiveSession) -> None:
    """Unstage what was not committed. A provisional end goes altogether, since the turn's end will tell."""
    folder = os.path.commonpath(list(map(os.path.dirname, session.staged)))
    if checkout := checkout_at(folder):
        listed = _status(folder, ["."], "all")
        codes = {os.path.normpath(os.path.join(checkout.top, name)): code for name, code in listed.items()}
        staged = [path for path in session.staged if codes.get(path, "").startswith("A")]
        changed = [path for path in session.staged if codes.get(path, "").startswith("M")]
        if not _update_index(folder, "--force-remove", staged):
            return  # git is busy, and the next hook tries again
        if changed and run_git(folder, "--literal-pathspecs", "reset", "-q", "--", *changed) is None:
            return
        if codes.get(session.provisional_log, "").startswith(("A", "?")):
            remove_private(session.provisional_log)
    session.staged, session.provisional_log = [], ""


def _changed_by_commands(root: str) -> list[str]:
    """The tracked memory files, and INDEX.md if only its blocks differ. Branches would conflict in these."""
    if is_off_default_branch(root):
        return []
    codes, top = _status(root, [INDEX, *MEMORY_FILES], "no"), checkout_at(root)
    paths = [os.path.normpath(os.path.join(top.top, n)) for n in codes if top and codes[n] == " M"]
    return [path for path in paths if os.path.basename(path) != INDEX or _is_same_outside_blocks(root)]


def _is_same_outside_blocks(root: str) -> bool:
    now = read_private(os.path.join(root, INDEX)).decode(errors="surrogateescape")
    before = run_git(root, "show", f":./{INDEX}") or ""
    return re.sub(_INDEX_BLOCK, "", now) == re.sub(_INDEX_BLOCK, "", before)


def _update_index(folder: str, option: str, paths: list[str]) -> bool:
    given = "".join(f"{path}\0" for path in paths)
    return not paths or run_git(folder, "update-index", option, "-z", "--stdin", given=given) is not None


def _untracked(root: str, *pathspecs: str) -> list[str]:
    names = _listed(root, "ls-files", "-z", "--others", "--exclude-standard", "--", *pathspecs)
    return [os.path.normpath(os.path.join(root, name)) for name in names]


def _status(folder: str, pathspecs: list[str], untracked: str) -> dict[str, str]:
    """Git's two letters for each changed file, by its path from the top of the checkout."""
    options = ("--porcelain", "-z", "--no-renames", f"--untracked-files={untracked}")
    return {record[3:]: record[:2] for record in _listed(folder, "status", *options, "--", *pathspecs)}


def _listed(folder: str, *arguments: str) -> list[str]:
    return (run_git(folder, *arguments) or "").split("\0")[:-1]
