"""A vault's files as git has them. The index is changed; commits and stashes are only named."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aimemory_vault.base.problems import Failure
from aimemory_vault.erase.erasers import Eraser, is_log
from aimemory_vault.worktrees.git import FILE_MODES, Git

_ATTEMPTS = 20
_PAUSE_SECONDS = 0.1


class Version(NamedTuple):
    """Of one file."""

    path: str  # from the vault
    blob: str
    mode: str = FILE_MODES[0]
    stage: str = "0"  # in the index; another during a conflict


class Repository(Git):
    """Unlike a look, it gives git as long as it needs, and never takes a failure for an answer."""

    def staged(self) -> list[Version]:
        listed = (line.partition("\t") for line in self._listed("ls-files", "-sz", *self._only_the_vault))
        found = ((*facts.split(), path.removeprefix(self.folder)) for facts, _, path in listed)
        return [Version(path, blob, mode, stage) for mode, blob, stage, path in found if mode in FILE_MODES]

    def contents(self, versions: Iterable[Version]) -> Iterator[tuple[Version, bytes]]:
        """One at a time, since a history holds the whole log many times over."""
        try:
            with Git(self.copy) as git:
                for version in versions:
                    if (data := git.read_blob(version.blob)) is not None:
                        yield version, data
        except BrokenPipeError:
            raise Failure("git_failed", "git stopped while it was read", "run `git fsck`") from None

    def history_of(self, eraser: Eraser) -> tuple[list[str], list[str]]:
        """The commits, oldest first, and the stashes that wrote a file which holds what is erased."""
        written, search = list(self._committed()), _Search(eraser)
        versions = self.contents(dict.fromkeys(version for _, version in written))
        holding = {version for version, data in versions if search.holds(version.path, data)}
        commits = dict.fromkeys(commit for commit, version in written if version in holding)
        if not commits:
            return [], []
        # A stash has a commit for its files, one for its index and one for its untracked files.
        rows = map(str.split, self._listed("stash", "list", "-z", "--format=%gd %H %P"))
        stashes = {commit: name for name, own, _, *others in rows for commit in (own, *others)}
        given = "\n".join(commit for commit in commits if commit not in stashes).encode()
        # Without their subjects, which may hold the secret too.
        form = ("--no-walk=unsorted", "--stdin", "--no-show-signature", "-z", "--format=%h of %cs")
        described = self._listed("log", *form, given=given) if given else []
        return described, sorted({stashes[commit] for commit in commits if commit in stashes})

    def wait_for_index(self) -> None:
        """Before anything is changed, so that a lock that git has left behind stops no erasure halfway."""
        lock = os.path.join(self.top, self._run("rev-parse", "--git-path", "index.lock").rstrip("\r\n"))
        for _ in range(_ATTEMPTS):
            if not os.path.exists(lock):
                return
            time.sleep(_PAUSE_SECONDS)
        raise Failure("busy", "git is using its index", "erase again once it has finished")

    def stage(self, old: Iterable[Version], new: Iterable[tuple[Version, bytes]]) -> None:
        """In one step. Whatever else is staged, or is not, stays so."""
        folder = self.folder.removeprefix("./")
        lines = [f"0 {'0' * len(version.blob)}\t{folder}{version.path}\0" for version in old]
        for version, data in new:
            blob = self._run("hash-object", "-w", "--no-filters", "--stdin", given=data).strip()
            lines.append(f"{version.mode} {blob} {version.stage}\t{folder}{version.path}\0")
        self._run("update-index", "-z", "--index-info", given=os.fsencode("".join(lines)), attempts=_ATTEMPTS)

    def _committed(self) -> Iterator[tuple[str, Version]]:
        """All that any branch, tag, stash or reflog leads to, oldest first, with the commit that wrote it."""
        every = ("--all", "--reflog", "--full-history", "--reverse", "--root", "-c")
        form = ("--raw", "-z", "--no-abbrev", "--no-renames", "--no-show-signature", "--format=%H")
        fields, commit = iter(self._listed("log", *every, *form, *self._only_the_vault)), ""
        for field in filter(None, map(str.strip, fields)):
            if field.startswith(":"):  # the modes before and after, the blobs likewise, and a letter
                parents, facts, path = field.count(":"), field.split(), next(fields)
                if facts[parents] in FILE_MODES:
                    yield commit, Version(path.removeprefix(self.folder), facts[-2])
            else:
                commit = field

    @property
    def _only_the_vault(self) -> tuple[str, str]:
        return "--", f":(literal){self.copy.folder}"

    def _listed(self, *arguments: str, given: bytes = b"") -> list[str]:
        return self._run(*arguments, given=given).split("\0")[:-1]

    def _run(self, *arguments: str, given: bytes = b"", attempts: int = 1) -> str:
        for _ in range(attempts):
            with self.start(*arguments, with_errors=True) as git:
                output, errors = git.communicate(given)
            if git.returncode == 0:
                return os.fsdecode(output)
            time.sleep(_PAUSE_SECONDS)
        reason = errors.decode(errors="replace").strip().partition("\n")[0]
        raise Failure("git_failed", f"git {arguments[0]} failed ({reason})", "mend that, and erase again")


class _Search:
    """Most versions of a log are an earlier one and a little more, so each stretch is looked at once."""

    def __init__(self, eraser: Eraser) -> None:
        self.eraser = eraser
        self._seen: set[bytes] = set()
        self._suspect: set[bytes] = set()
        self._answers = {frozenset[bytes](): False}

    def holds(self, path: str, data: bytes) -> bool:
        if not is_log(path):
            return self._examine(path, data)
        stretches = set(data.replace(b"\n#", b"\n\n##").split(b"\n#"))
        self._suspect.update(new for new in stretches - self._seen if self.eraser.may_hold(path, new))
        self._seen |= stretches
        if (suspect := frozenset(stretches & self._suspect)) not in self._answers:
            self._answers[suspect] = self._examine(path, data)
        return self._answers[suspect] or self.eraser.name(path) != path

    def _examine(self, path: str, data: bytes) -> bool:
        """The eraser notes the ids, so that no old branch brings their records back."""
        try:
            return self.eraser.changes(path, data)
        except Failure:  # an old version with conflict markers must not stop the erasing
            return True
