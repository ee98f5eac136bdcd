"""The records that this clone keeps, so that neither git nor the end of a worktree takes them away.

They are lines of JSON in small numbered files. A new record is appended to the last, so no write grows
with the store.
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from aimemory_vault.base import state
from aimemory_vault.base.files import make_folder, names_in
from aimemory_vault.base.limits import KB
from aimemory_vault.base.saving import Busy, locked, replace_file
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.files import append, tail_bytes
from aimemory_vault.worktrees.checkouts import Copy, own_copy
from aimemory_vault.worktrees.records import Record, is_log, is_shared, read_records

_FILE_BYTES = 64 * KB
_WAIT_SECONDS = 5


class Store:
    def __init__(self, vault: Vault, copies: Iterable[Copy]) -> None:
        """A sandbox that cannot write the store keeps records in a spare folder of its copy."""
        self.vault, self.folder = vault, str(vault.store / state.KEPT)
        folders = (state.with_spare(str(vault.store), str(copy.vault.root), state.KEPT) for copy in copies)
        self.spares = [spare for _, *spares in folders for spare in spares]

    def files(self) -> list[str]:
        return [*_files_in(self.folder), *self._files_elsewhere()]

    def add(self, records: Sequence[Record], folder: str | None = None) -> None:
        if not records:
            return
        if Path(folder := folder or self.folder).is_relative_to(self.vault.root):
            self.vault.ignored_folder(state.LOCAL)
        with _writing(folder):
            last = Path(max(_files_in(folder), default=f"{folder}/0.jsonl"))
            if not last.exists() or last.stat().st_size > _FILE_BYTES:
                last = last.with_stem(f"{int(last.stem) + 1:06}")
            append(last, b"\n" + _as_lines(records))

    def rewrite(self, files: Iterable[str], change: Callable[[Record], Record | None]) -> None:
        """`change` gives the record, another in its place, or None to drop it."""
        with _writing(self.folder):
            for file in files:
                old = records_in(file)
                if (new := list(filter(None, map(change, old)))) != old:
                    replace_file(Path(file), _as_lines(new))

    def take_in(self) -> None:
        """Move into the store what the spare folders have, and what release 0.2.0 kept."""
        for file in self._files_elsewhere():
            with _writing(os.path.dirname(file)):
                self.add(records_in(file))
                Path(file).unlink(missing_ok=True)
        shutil.rmtree(self.vault.store / state.SHARING, ignore_errors=True)

    def _files_elsewhere(self) -> list[str]:
        of_old_layout = sorted((self.vault.store / state.SHARING).glob("*/*/*.jsonl"))
        return [*map(str, of_old_layout), *(file for spare in self.spares for file in _files_in(spare))]


def keep_written(vault: Vault, path: str, texts: Sequence[str] | None) -> None:
    """It starts no process, and reads only a log's tail. Where it fails, the next look keeps them."""
    if not (copy := own_copy(vault)):
        return
    with suppress(OSError, Busy):
        data = tail_bytes(vault.path(path)) if is_log(path) else vault.path(path).read_bytes()
        found = read_records(path, data or "".join(texts or ()).encode())  # a hook's may wait for their file
        wanted = {text.strip() for text in texts or ()}
        new = [record for record in found if texts is None or record.text.strip() in wanted]
        records, store = [r._replace(branch=copy.label, written=True) for r in new], Store(vault, [copy])
        state.write_first([store.folder, *store.spares], lambda folder: store.add(records, folder))


def drop_waiting(vault: Vault, ending: str) -> None:
    store = Store(vault, filter(None, [own_copy(vault)]))
    with suppress(OSError, Busy):
        if files := [file for file in store.files() if ending.encode() in Path(file).read_bytes()]:
            store.rewrite(files, lambda record: None if record.path.endswith(ending) else record)


def records_in(file: str) -> list[Record]:
    return list(filter(None, (record_from(file, line) for line in lines_in(file))))


def lines_in(file: str) -> list[str]:
    with suppress(FileNotFoundError):
        return list(filter(None, Path(file).read_bytes().decode(errors="replace").split("\n")))
    return []


def record_from(file: str, line: str) -> Record | None:
    """None for a line that a crash has cut short."""
    try:
        record = Record.from_json(line)
    except (ValueError, TypeError):
        return None
    if Path(file).parents[1].name == "left":  # 0.2.0 did not note who wrote a record, so none may be dropped
        record = record._replace(written=True, over=record.over.replace("deleted", ""))
    return record if is_shared(record.path) else None


def _files_in(folder: str) -> list[str]:
    return [f"{folder}/{name}.jsonl" for name in sorted(names_in(folder, ".jsonl")) if name.isdecimal()]


@contextmanager
def _writing(folder: str) -> Iterator[None]:
    """The folder's time of change tells readers that there is something new."""
    make_folder(Path(folder))
    with locked(Path(folder, "lock"), _WAIT_SECONDS):
        yield
        os.utime(folder)


def _as_lines(records: Iterable[Record]) -> bytes:
    return "".join(f"{record.as_json()}\n" for record in records).encode()
