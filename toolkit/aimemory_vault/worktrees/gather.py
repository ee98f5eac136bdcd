"""One look at a repository: reading what has changed, and keeping in the store what git could take away."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from aimemory_vault.base.database import AMONG, Db, column, get_meta, set_meta
from aimemory_vault.base.git import is_changing_files
from aimemory_vault.base.saving import Busy
from aimemory_vault.base.sources import read_source
from aimemory_vault.documents.fields import handoff_name
from aimemory_vault.log.sessions import WAITING
from aimemory_vault.worktrees import tables
from aimemory_vault.worktrees.checkouts import Copy, RepositoryScan
from aimemory_vault.worktrees.git import Git, Tip
from aimemory_vault.worktrees.records import Record, file_key, is_shared, successors, version_of
from aimemory_vault.worktrees.store import Store
from aimemory_vault.worktrees.tables import DEFAULT

_OLDER = "older"  # a document's `over`, where the default branch has changed it since


class Look:
    """Home is the checkout whose files the cache shows."""

    def __init__(self, db: Db, scan: RepositoryScan) -> None:
        self.db, self.scan, self.home = db, scan, scan.home.copy
        self.git, self.tip = Git(self.home), Tip(*get_meta(db, "tip", []))
        self._new: dict[str, list[Record]] = defaultdict(list)  # what it reads for the first time, by holder
        self._is_git_at_work = cache(is_changing_files)

    def update(self) -> str:
        """Before anything is asked. Returns the stamp of what the cache then knows."""
        store, stamp = Store(self.scan.vault, self.scan.copies), self.scan.stamp()
        tables.load_store(self.db, store.files())
        self._read_default()
        self._read_checkouts()
        self._read_history()
        missing = self.only_kept()
        new, changes = self._unkept(missing), self._changes_to_kept(missing)
        with suppress(OSError, Busy):  # in a sandbox, or on a full disk
            store.add(new)
            if changes:
                store.rewrite(tables.kept_files_with(self.db, changes), lambda r: changes.get(r.key, r))
            store.take_in()
        if new or changes:
            stamp = self.scan.stamp()
            tables.load_store(self.db, store.files())
        return stamp

    @cached_property
    def erased(self) -> dict[str, str]:
        return successors(tables.erased_lines(self.db))

    @cached_property
    def lacking(self) -> dict[str, list[str]]:
        """The keys of the default branch's records that home's files lack, by path."""
        return dict(get_meta(self.db, "lacking", {}))

    @property
    def is_home_default(self) -> bool:
        """If so, its files as they are now stand for the default branch."""
        return self.home.branch == self.tip.name

    def only_kept(self) -> list[Record]:
        cut_at_home = (key for keys in self.lacking.values() for key in keys if self.is_home_default)
        return tables.only_kept(self.db, cut_at_home)

    def is_erased(self, record: Record) -> bool:
        return record.key in self.erased or record.id in self.erased

    # Reading.

    def _read_default(self) -> None:
        db = self.db
        if get_meta(db, "refs") == self.scan.refs or not (tip := self.git.tip(self.scan.default)):
            return
        known = tables.signatures(db, DEFAULT)
        blobs = known if tip.commit == self.tip.commit else self.git.files(tip.commit)
        if blobs is None:  # git failed, so the last look stands
            return
        lost = tables.forget(db, DEFAULT, known.keys() - blobs.keys())
        erased = successors(tables.erased_lines(db))
        for path, blob in sorted(blobs.items() - known.items()):
            data = self.git.blob(blob)
            is_erased = erased and file_key(path, version_of(data)) in erased
            if is_erased and not any(path in checkout.scan.signatures for checkout in self.scan.checkouts):
                lost |= tables.forget(db, DEFAULT, [path])  # even its name is to be in no cache
            else:
                new, gone = tables.hold(db, DEFAULT, path, data, blob)
                self._new[DEFAULT] += new
                lost |= gone
        if changed := {path for path, _ in blobs.items() ^ known.items()}:
            tables.follow_default(db, changed, lost)
        self.tip = tip
        set_meta(db, "tip", tip)
        set_meta(db, "refs", self.scan.refs)

    def _read_checkouts(self) -> None:
        before = get_meta(self.db, "checkouts", {})
        now = {copy.id: f"{digest} {self.tip.commit}" for copy, _, digest in self.scan.checkouts}
        for gone in before.keys() - now.keys():
            tables.forget(self.db, gone, tables.signatures(self.db, gone))
        for copy, scan, _ in self.scan.checkouts:
            if now[copy.id] != before.get(copy.id):
                self._new[copy.id] += self._read_checkout(copy, scan.signatures)
        if now[self.home.id] != before.get(self.home.id):
            set_meta(self.db, "lacking", tables.lacking(self.db, self.home.id))
        set_meta(self.db, "checkouts", now)

    def _read_checkout(self, copy: Copy, present: dict[str, str]) -> Iterator[Record]:
        db, known = self.db, tables.signatures(self.db, copy.id)
        at_fork = cache(Git(copy).files_at_fork)
        tables.forget(db, copy.id, known.keys() - present.keys())

        def over(path: str) -> str:
            """A merge base cannot tell that after a squash, so what the checkout had before counts too."""
            version, blob = tables.file_in(db, DEFAULT, path)
            had = (tables.file_in(db, copy.id, path)[0], *tables.written_over(db, copy.id, path))
            is_current = copy.branch == self.tip.name or (version and version in had)
            return version if is_current or at_fork(self.tip.commit).get(path) == blob else _OLDER

        for path in sorted(filter(is_shared, (path for path, _ in present.items() - known.items()))):
            with suppress(OSError):  # until it can be read, its records stay
                yield from tables.hold(db, copy.id, path, *read_source(copy.vault, path), over)[0]

    def _read_history(self) -> None:
        """It shrinks if the default branch is wound back. Only what that branch lacks needs it."""
        db, commit, since = self.db, self.tip.commit, get_meta(self.db, "history", "")
        if commit == since or not tables.has_unmerged(db):
            return
        dropped = self.git.commits_between(commit, since) if commit and since else None
        if dropped is None:
            dropped, since = column(db, "SELECT by_commit FROM removed"), ""
        db.execute(f"DELETE FROM removed WHERE by_commit {AMONG}", (json.dumps(dropped),))
        if commit:
            db.executemany("REPLACE INTO removed VALUES (?, ?)", self.git.removals(commit, since))
        set_meta(db, "history", commit)

    # Keeping. `missing` are the kept records that no file holds.

    def _unkept(self, missing: list[Record]) -> list[Record]:
        """A new version of a document that a command wrote counts as written too."""
        written = {record.path for record in missing if record.written and record.kind == "document"}
        found: dict[str, Record] = {}
        for copy in self.scan.copies:
            for record in tables.unmerged(self.db, copy.id, tables.UNKEPT):
                new = record._replace(branch=copy.label, written=record.path in written)
                found.setdefault(record.key, new)
        return [record for record in found.values() if not self.is_erased(record)]

    def _changes_to_kept(self, missing: list[Record]) -> dict[str, Record | None]:
        """By key. A record is undone, comes back, follows its file to another branch, or goes."""
        db, branches = self.db, defaultdict(list)
        changes = {record.key: fate for record in missing if (fate := self._fate(record)) != record}
        back = set(tables.undone(db)).difference(record.key for record in missing)
        changes |= {key: record._replace(undone=False) for key, record in tables.kept(db, back).items()}
        for copy in self.scan.copies:
            for record in tables.unmerged(db, copy.id, tables.IS_FILE):
                branches[record.key].append(copy.label)
        for key, record in tables.kept(db, branches).items():
            if record.branch not in branches[key]:
                changes[key] = record._replace(branch=branches[key][-1], undone=False)
        erased = [*tables.kept(db, self.erased).values(), *filter(self.is_erased, missing)]
        return changes | dict.fromkeys(record.key for record in erased)

    def _fate(self, record: Record) -> Record | None:
        """Of a missing record. It goes if it was replaced, or is a person's document."""
        db, holder = self.db, self._place_of(record)
        if holder is None or record.kind == "erased" or record.path.endswith(WAITING):
            return record
        if record.kind == "document":
            is_wanted = record.undone or record.written or self._was_sent(record.path)
            stays = is_wanted and not tables.has_changed_or_moved(db, holder, record)
        else:
            stays = record.undone or not self._was_edited(record, holder)
        return record._replace(undone=True) if stays else None

    def _was_sent(self, path: str) -> bool:
        return bool(handoff_name(path)) and tables.is_named_in_an_event(self.db, path.rpartition("/")[2])

    def _was_edited(self, record: Record, holder: str) -> bool:
        read = [*self._new[holder], *(self._new[DEFAULT] if holder == self.home.id else ())]
        alike = {new.key for new in read if _is_edit_of(record, new)}
        return len(tables.kept(self.db, alike)) < len(alike)

    def _place_of(self, record: Record) -> str | None:
        """The holder that ought to have it. None if its branch is not checked out, or git is at work."""
        has_landed = tables.has_landed(self.db, record.key)
        if has_landed and not self.is_home_default:
            return DEFAULT
        on_its_branch = (copy for copy in self.scan.copies if copy.label == record.branch)
        copy = self.home if has_landed else next(on_its_branch, None)
        return copy.id if copy and not self._is_git_at_work(copy.vault.root) else None


def _is_edit_of(old: Record, new: Record) -> bool:
    """It has the same header or title, or the same words under another."""
    words = old.text.partition("\n")[2].strip()
    has_same_words = words and new.path == old.path and new.text.partition("\n")[2].strip() == words
    return bool(has_same_words or (old.slot and new.slot == old.slot))
