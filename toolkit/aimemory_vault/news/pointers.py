"""Pointers for one session: records that are in force and new to it, each as a dated line that cites it."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

from aimemory_vault.base.database import Db, column, is_ready
from aimemory_vault.base.problems import Failure, collecting_warnings
from aimemory_vault.news.notices import clipped, quoted
from aimemory_vault.news.recall import Offer, prepare_offers
from aimemory_vault.pages.tables import all_pages
from aimemory_vault.project import Project
from aimemory_vault.search.index import searching
from aimemory_vault.search.personal import personal_matches
from aimemory_vault.search.pointers import Candidate, candidates_for
from aimemory_vault.search.query import Term, topic_of
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.delivered import Cursor, is_said_in, traces_of
from aimemory_vault.sessions.lessons import Lesson
from aimemory_vault.sessions.store import log_path

if TYPE_CHECKING:
    from aimemory_vault.search.hits import Match

_MOST = 2
_QUOTED_BYTES = 250
_INDEXING_SECONDS = 0.2
_NOUNS = {"event": "note", "memory": "memory entry", "document": "page", "session": "session's outcome"}


def pointers_for(
    home: Project, caller: Caller, cursor: Cursor, text: str, files: Sequence[str], takes_any: bool
) -> list[Offer] | None:
    """On the files if there are any, and else on the text. None if the cache is not ready."""
    if not is_ready(home.vault):
        return None
    deadline = time.process_time() + _INDEXING_SECONDS

    def check_time(done: int, total: int) -> None:
        """With no watcher or search to build it, a large vault's full-text index grows at each prompt."""
        if time.process_time() > deadline:
            raise TimeoutError

    home.progress = check_time
    reading = home.reading() if files else searching(home, sessions.source_of(caller.session or ""))
    with suppress(TimeoutError, Failure), collecting_warnings(), reading as db:
        if prepare_offers(db, cursor):
            cursor.save()
        pointers = _Pointers(db, home, caller, cursor)
        return list(islice(pointers.on_files(files, takes_any) if files else pointers.on_text(text), _MOST))
    return None


class _Pointers:
    def __init__(self, db: Db, home: Project, caller: Caller, cursor: Cursor) -> None:
        self.db, self.home, self.caller, self.cursor = db, home, caller, cursor

    def on_files(self, paths: Sequence[str], takes_any: bool) -> Iterator[Offer]:
        """The latest lessons, or only the warnings. One that was told already lets in no older one."""
        lessons = (one for one in sessions.lessons_on(self.db, paths) if takes_any or one.is_a_warning)
        return self._new(islice(filter(None, map(self._of_lesson, lessons)), _MOST))

    def on_text(self, text: str) -> Iterator[Offer]:
        terms = topic_of(text)
        candidates = candidates_for(self.db, self.home.vault, text, terms)
        return self._new(chain(self._strongest(candidates), self._on_user(terms)))

    def _on_user(self, terms: Sequence[Term]) -> Iterator[Offer]:
        """Only what the user stands by. The record names no entry, since a session's note shows it."""
        for match in personal_matches(self.db, self.home, terms):
            entry = match.entry
            if match.is_close and entry.status == "active" and not entry.contradicts:
                record = f"the user's personal memory, {entry.date or 'undated'}"
                text = f"From {record}, {self._place(entry.source, entry.line)}: "
                text += quoted(entry.content, _QUOTED_BYTES)
                yield Offer(text, f"personal {entry.id or entry.line}", record, entry.content)

    def _strongest(self, candidates: Sequence[Candidate]) -> Iterator[Offer]:
        """Lessons come first, since nothing else warns. One that was told already lets in no weaker one."""
        best: Candidate | None = None
        for candidate in sorted(candidates, key=lambda candidate: not candidate.is_lesson):
            is_good = not best or candidate.is_lesson or candidate.strength >= 0.85 * best.strength
            if is_good and (pointer := self._of(candidate)):
                best = max(best or candidate, candidate)
                yield pointer

    def _new(self, pointers: Iterable[Offer]) -> Iterator[Offer]:
        said, keys = self.caller.delivered.said(), set()
        for pointer in pointers:
            is_told = pointer.key in keys or pointer.key in self.caller.delivered
            if not is_told and not is_said_in(pointer.words, said):
                keys.add(pointer.key)
                said.update(traces_of(pointer.words))
                yield pointer

    def _of(self, candidate: Candidate) -> Offer | None:
        if candidate.is_lesson:
            [(path, line)] = self.db.execute("SELECT path, line FROM passages WHERE id = ?", (candidate.row,))
            lessons = sessions.lessons_in(self.db, sessions.key_of(path) or "")
            return next((self._of_lesson(lesson) for lesson in lessons if lesson.line == line), None)
        from aimemory_vault.search.hits import matches_at

        [match] = matches_at(self.db, self.home.vault, [candidate.row], all_pages(self.db))
        hit = match.hit
        is_doubted = "superseded" in hit.flags if hit.kind == "handoff" else hit.flags
        if is_doubted or hit.only_in_store or self._is_withheld(match):
            return None
        noun, words = _NOUNS.get(hit.kind, "decision"), candidate.quote
        if stated := column(self.db, "SELECT text FROM decisions WHERE seq = ?", candidate.row):
            noun, words = "decision", words.removeprefix("Decision: ") if len(stated) > 1 else stated[0]
        file = hit.path or str(self.home.vault.root / hit.source)
        saved = "undated" if hit.id else time.strftime("%Y-%m-%d", time.localtime(_changed_at(file)))
        record = f"a {noun} of {hit.date or saved}, {self._place(file, hit.line)}"
        name = hit.id or (hit.source if hit.kind == "document" else f"{hit.source}:{hit.line}")
        return Offer(f"From {record}: {quoted(words, _QUOTED_BYTES)}", name, record, words)

    def _of_lesson(self, lesson: Lesson) -> Offer | None:
        """None for the session's own, and for one that cannot say why it failed."""
        words = lesson.reason or lesson.failure
        if lesson.key == self.caller.session or not words:
            return None
        place = f"{lesson.at[:10]}, {self._place(log_path(self.caller.paths.store, lesson.key), lesson.line)}"
        who = "The user said" if lesson.user_said else "The agent said" if lesson.agent_said else "It failed"
        text = f"Tried before and {lesson.how} ({place}): {quoted(lesson.asked, 70)}."
        text += f" {who}: {quoted(words, 220)}"
        return Offer(text, f"{lesson.key} {lesson.turn}", f"an attempt of {place}", words)

    def _is_withheld(self, match: "Match") -> bool:
        """What this session has written, as far as that can be told, and memory that is one session's."""
        hit, cursor = match.hit, self.cursor
        if hit.kind == "session":
            return sessions.key_of(hit.source) == self.caller.session
        if not hit.id:
            return _changed_at(hit.path or "") > cursor.first_looked_at
        scopes = column(self.db, "SELECT json_extract(data, '$.scope') FROM memories WHERE id = ?", hit.id)
        stamp = (match.event.stamp if match.event else hit.date) or cursor.began
        is_recent = stamp >= cursor.began[: len(stamp)] and hit.id not in cursor.earlier
        return "session" in scopes or (is_recent and hit.agent in (None, *self.caller.names))

    def _place(self, file: str, line: int) -> str:
        """As the agent can open it."""
        inside = file.removeprefix(os.path.join(self.caller.paths.project, ""))
        return f"{clipped(inside.replace(os.sep, '/'), 200)}:{line}"


def _changed_at(file: str) -> float:
    with suppress(OSError):
        return os.stat(file).st_mtime
    return 0
