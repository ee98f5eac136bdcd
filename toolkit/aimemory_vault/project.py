"""A project as a front end has opened it: its vault, who is asking, and its cache.

Every command gets one. Its parts are loaded when they are first used, so that `log` pays for no cache.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from aimemory_vault.base import state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import make_folder
from aimemory_vault.base.merge_driver import register_if_missing
from aimemory_vault.base.problems import CacheFault, WrongUsage
from aimemory_vault.base.saving import locked
from aimemory_vault.base.settings import Settings
from aimemory_vault.base.vault import Vault

if TYPE_CHECKING:
    from aimemory_vault.base.database import Db
    from aimemory_vault.sessions.caller import Caller

T = TypeVar("T")
_LOCK_SECONDS = 120
_CACHES_TRIED = 3


@dataclass
class Project:
    vault: Vault
    agent: str | None = None  # as it was named, by --agent or the like
    dry_run: bool = False
    session: "Caller | None" = None  # by default, the one that this process runs in
    default_author: str | None = None
    is_served: bool = False  # a server's client is asking
    progress: Callable[[int, int], None] = lambda done, total: None
    while_reading: Callable[[], AbstractContextManager[None]] = nullcontext

    # What a command leaves to its front end.
    has_written: bool = False
    needs_sync: bool = False
    needs_reminder: bool = False
    once_said: list[Callable[[], None]] = field(default_factory=list)

    failed_caches: set[Path] = field(default_factory=set)

    @property
    def folder(self) -> Path:
        """The one with the files that agents work on."""
        return self.vault.project

    @cached_property
    def settings(self) -> Settings:
        return self.vault.settings()

    @cached_property
    def checkouts(self) -> list[Vault]:
        """The vault in each checkout that shares this one's memory, home first."""
        from aimemory_vault.worktrees.checkouts import all_copies

        return [copy.vault for copy in all_copies(self.vault)] or [self.vault]

    @property
    def home(self) -> "Project":
        """As seen from the checkout that holds the notes of all."""
        return self if self.checkouts[0] == self.vault else replace(self, vault=self.checkouts[0])

    @property
    def caller(self) -> "Caller":
        return self.caller_named(self.agent)

    def caller_named(self, agent: str | None) -> "Caller":
        from aimemory_vault.sessions.caller import current_session

        self.session = self.session or current_session(self.vault.paths)
        return self.session.acting_as(agent)

    @property
    def author(self) -> str:
        """Who signs what is written."""
        if name := self.caller.agent or self.default_author:
            return name
        raise WrongUsage("no_agent", "no author is named", "pass --agent ID, or set AIMEMORY_AGENT")

    @contextmanager
    def reading(self, own_files: bool = False) -> Iterator["Db"]:
        """One unchanging view of all checkouts' records as they are now, or of this one's files alone."""
        from aimemory_vault.base.database import transaction
        from aimemory_vault.index.refresh import cache_of_own_files, current_cache

        with (cache_of_own_files if own_files else current_cache)(self) as db, transaction(db, "DEFERRED"):
            yield db

    @contextmanager
    def lock(self, name: str, wait: float = _LOCK_SECONDS, everywhere: bool = False) -> Iterator[None]:
        """Held from reading a record until it is written again, so that no writer undoes another's change.

        `everywhere` holds among all worktrees, except in a sandbox that cannot write the store.
        """
        with ExitStack() as held:
            if not self.dry_run:
                held.enter_context(self.vault.lock(name, wait))
                if everywhere:
                    with suppress(OSError):
                        make_folder(self.vault.store)
                        shared = self.vault.store / state.named(state.SHARED_LOCK, name)
                        held.enter_context(locked(shared, wait))
            yield

    def run(self, command: Callable[[], T]) -> T:
        """If a cache fails part-way, the command starts again on another, unless it has logged something."""
        for _ in range(_CACHES_TRIED - 1):
            try:
                return command()
            except CacheFault:
                if self.has_written:
                    raise
        return command()

    def after_output(self) -> None:
        """For the front end, which may be killed before its reader has the answer."""
        for act in self.once_said:
            act()

    def keep(self, path: str, texts: Sequence[str] | None = None) -> None:
        """Have the store keep a new file, or the events or entries just added to one, whatever git does."""
        from aimemory_vault.worktrees.store import keep_written

        self.has_written = True
        register_if_missing(self.vault.root)
        keep_written(self.vault, path, texts)

    def drop_waiting(self, ending: str) -> None:
        """Have the store forget the events that wait for a file whose name ends so."""
        from aimemory_vault.worktrees.store import drop_waiting

        drop_waiting(self.vault, ending)
