"""What git says of the default branch: its newest commit, its files, and what its commits took out."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from aimemory_vault.base.git import run_git
from aimemory_vault.base.system import NO_WINDOW
from aimemory_vault.worktrees.checkouts import Copy
from aimemory_vault.worktrees.records import is_log, is_shared, read_records

if TYPE_CHECKING:
    from subprocess import Popen

FILE_MODES = ("100644", "100755")


class Tip(NamedTuple):
    """The newer of the local default branch and its upstream."""

    name: str = ""  # such as main or origin/main
    commit: str = ""


class Git(ExitStack):
    """A repository, as seen from one checkout's vault. Paths are from that vault."""

    def __init__(self, copy: Copy) -> None:
        super().__init__()
        self.copy, self.top, self.folder = copy, copy.checkout.top, f"{copy.folder}/"

    def tip(self, branch: str) -> Tip | None:
        """None if git failed. Where the two have parted, the local branch counts."""
        form = "--format=%(refname) %(objectname) %(upstream) %(upstream:trackshort)"
        listing = run_git(self.top, "for-each-ref", form, f"refs/heads/{branch}", f"refs/remotes/*/{branch}")
        if listing is None:
            return None
        refs = {ref: rest for ref, *rest in (line.split(" ") for line in listing.splitlines())}
        local = refs.get(f"refs/heads/{branch}")
        upstream = local[1] if local else f"refs/remotes/origin/{branch}"
        if upstream in refs and (not local or local[2] == "<"):
            return Tip(upstream.removeprefix("refs/remotes/"), refs[upstream][0])
        return Tip(branch, local[0] if local else "")

    def files(self, commit: str) -> dict[str, str] | None:
        """The blob of each source. None if git failed."""
        arguments = ("--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", self.folder)
        listing = run_git(self.top, *arguments) if commit else ""
        if listing is None:
            return None
        entries = (entry.partition(f"\t{self.folder}") for entry in listing.split("\0")[:-1])
        return {path: f.split()[2] for f, _, path in entries if f.startswith(FILE_MODES) and is_shared(path)}

    def files_at_fork(self, commit: str) -> dict[str, str]:
        """Where this checkout's branch left that commit's history."""
        fork = run_git(self.top, "merge-base", "HEAD", commit) if commit else None
        return self.files((fork or "").strip()) or {}

    def commits_between(self, earlier: str, later: str) -> list[str] | None:
        """None if either is gone."""
        listing = run_git(self.top, "rev-list", later, f"^{earlier}")
        return None if listing is None else listing.split()

    def removals(self, commit: str, since: str) -> Iterator[tuple[str, str]]:
        """The key of each record that a commit took out of a file, with that commit."""
        options = "--raw -m -z --no-renames --no-abbrev --full-history --diff-filter=MD --no-show-signature"
        revisions = [commit, f"^{since}"] if since else [commit]
        arguments = ("--literal-pathspecs", "log", *options.split(), "--format=%H", *revisions)
        fields = iter((run_git(self.top, *arguments, "--", self.folder) or "").split("\0"))
        for field in filter(None, map(str.strip, fields)):
            if not field.startswith(":"):
                commit = field
            elif is_shared(path := next(fields).removeprefix(self.folder)):
                old, new = map(self.blob, field.split()[2:4])
                if not (is_log(path) and new.startswith(old) and new[len(old) :].lstrip()[:1] == b"#"):
                    before, after = ({r.key for r in read_records(path, data)} for data in (old, new))
                    yield from ((key, commit) for key in before - after)

    def blob(self, name: str) -> bytes:
        """Empty if it cannot be had."""
        with suppress(OSError):
            return self.read_blob(name) or b""
        return b""

    def read_blob(self, name: str) -> bytes | None:
        """None for one that a partial clone lacks, which is not fetched."""
        git = self._cat_file
        assert git.stdin and git.stdout
        git.stdin.write(f"{name}\n".encode())
        git.stdin.flush()
        if not (size := git.stdout.readline().rpartition(b" ")[2].strip()):
            raise BrokenPipeError
        return git.stdout.read(int(size) + 1)[:-1] if size.isdigit() else None

    def start(self, *arguments: str, with_errors: bool = False) -> "Popen[bytes]":
        from subprocess import DEVNULL, PIPE, Popen

        return Popen(
            ["git", "--no-optional-locks", *arguments],
            cwd=self.top,
            env=os.environ | {"GIT_NO_LAZY_FETCH": "1"},
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE if with_errors else DEVNULL,
            creationflags=NO_WINDOW,
        )

    @cached_property
    def _cat_file(self) -> "Popen[bytes]":
        return self.enter_context(self.start("cat-file", "--batch"))
