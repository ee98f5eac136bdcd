"""File events: those of the sources wake the watcher, and those of the notes show an edit."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from aimemory_vault.base.sources import kind_of
from aimemory_vault.base.state import CAPTURED
from aimemory_vault.base.vault import GENERATED

log = logging.getLogger("vault-sync")

Folder = tuple[Path, str]  # a vault, git's folder or that of the sessions' logs, and a path from there

# Without a filter, merely reading a file raises events.
_SAVES = [events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.DirCreatedEvent]
_CHANGES = [
    *_SAVES,
    events.FileDeletedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_MOST_FOLDERS = 32  # a watch can cost a thread; changes elsewhere are found by the scan
_QUIET_SECONDS = 3  # Obsidian saves every two while someone types, and the note is theirs until they stop


class _Handler(events.FileSystemEventHandler):
    def __init__(self, report: Callable[[events.FileSystemEvent], None]) -> None:
        self.report = report

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self.report(event)


class FileEvents:
    def __init__(self, is_polling: bool) -> None:
        self.is_polling, self.woken = is_polling, threading.Event()
        self._roots: SimpleQueue[Path | None] = SimpleQueue()
        self._touched: dict[str, float] = {}  # when each note was last saved
        self._watches: dict[tuple[Folder, int], ObservedWatch] = {}
        self._of_notes: ObservedWatch | None = None
        self._observer = Observer()
        self._observer.start()

    def close(self) -> None:
        self._observer.stop()
        self._observer.join(2)

    def watch_sources(self, folders: Sequence[Folder]) -> bool:
        """Anew if a folder was replaced. Tells whether any watch is new."""
        wanted = set()
        for folder in () if self.is_polling else folders[:_MOST_FOLDERS]:
            with suppress(OSError):
                wanted.add((folder, os.stat(Path(*folder)).st_ino))
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for key, watch in list(self._watches.items()):
            if key not in wanted or watch not in alive:
                self._unwatch(self._watches.pop(key))
        new = wanted - self._watches.keys()
        for folder, inode in new:
            handler = _Handler(partial(self._source_changed, folder[0]))
            try:
                watch = self._observer.schedule(handler, str(Path(*folder)), event_filter=_CHANGES)
                self._watches[folder, inode] = watch
            except FileNotFoundError:
                continue
            except OSError as error:
                log.warning("no file events (%s); polling instead", error)
                self.is_polling = True
        if new:
            self._roots.put(None)
        return bool(new)

    def changed_roots(self) -> set[Path]:
        """Those with file events since the last call. Empty if anything may have changed."""
        roots = {self._roots.get() for _ in range(self._roots.qsize())}
        return set() if None in roots else set(filter(None, roots))

    def watch_notes(self, vault: Path) -> None:
        """Their events wake nobody, since most come from a sync. The watcher asks when it is up anyway."""
        self._unwatch(self._of_notes)
        handler, folder = _Handler(partial(self._note_saved, vault)), str(vault / GENERATED)
        try:
            self._of_notes = self._observer.schedule(handler, folder, recursive=True, event_filter=_SAVES)
        except OSError as error:
            log.warning("edited notes wait for `aimemory sync` (%s)", error)

    def saved_notes(self) -> list[str]:
        """Those that have been left alone since. Each save is told once."""
        quiet = [path for path, at in self._touched.copy().items() if at < time.monotonic() - _QUIET_SECONDS]
        for path in quiet:
            del self._touched[path]
        return quiet

    def _source_changed(self, root: Path, event: events.FileSystemEvent) -> None:
        names = (_name_in(root, path) for path in (event.src_path, event.dest_path) if path)
        is_git = (root / "HEAD").is_file() and (root / "objects").is_dir()
        is_anything = is_git or isinstance(event, events.EventsLostEvent)
        if is_anything or event.is_directory or root.name == CAPTURED or any(map(kind_of, names)):
            self._roots.put(None if is_anything else root)
            self.woken.set()

    def _note_saved(self, vault: Path, event: events.FileSystemEvent) -> None:
        self._touched[_name_in(vault, event.dest_path or event.src_path)] = time.monotonic()

    def _unwatch(self, watch: ObservedWatch | None) -> None:
        if watch:
            with suppress(KeyError, OSError):
                self._observer.unschedule(watch)


def _name_in(root: Path, path: bytes | str) -> str:
    return os.path.relpath(os.fsdecode(path), root).replace(os.sep, "/")
