"""Recall that comes unasked: when a hook looks for pointers, and how few it may give.

Hooks import this after every tool, so all that needs the cache is imported where it is used.
"""

from __future__ import annotations

import os
import time
from collections.abc import Sequence

from aimemory_vault.base import consent
from aimemory_vault.harnesses import events
from aimemory_vault.harnesses.events import HookEvent
from aimemory_vault.news.files import opened_files
from aimemory_vault.news.notices import Notice
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.delivered import Cursor
from aimemory_vault.sessions.live import checksum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from aimemory_vault.base.database import Db
    from aimemory_vault.base.settings import Settings
    from aimemory_vault.project import Project

PROMPT, FAILURE, FILE = "a prompt", "a failed command", "a file"

_IN_A_SESSION = 8


class Offer(Notice):
    def __init__(self, text: str, name: str, record: str, words: str) -> None:
        super().__init__(text, f"pointed to {name}")
        self.words = words  # that it quotes
        self.record, self.occasion = record, ""  # for the session's log: its kind, day and place, and when


def offers(caller: Caller, event: HookEvent, cursor: Cursor) -> list[Offer]:
    touched = opened_files(caller.paths, event) if cursor.files_with_lessons else []
    with_lessons = (path for path in touched if checksum(path) in cursor.files_with_lessons)
    files = {path: key for path in with_lessons if (key := f"touched {path}") not in caller.delivered}
    has_failed = event.failed and event.command
    occasion = PROMPT if event.kind == events.PROMPT else FILE if files else FAILURE if has_failed else ""
    # Each offer takes one of the session's places as its key, so parallel hooks cannot give too many.
    keys = (f"pointer {number}" for number in range(_IN_A_SESSION if occasion else 0))
    places = [key for key in keys if key not in caller.delivered]
    chosen = {settings.recall for settings in settings_for(caller, cursor)} if places else {False}
    if False in chosen or (occasion == FAILURE and True not in chosen):  # too few of those were right
        return []
    from aimemory_vault.search.query import topic_of

    text = event.text
    if occasion == FAILURE:
        from aimemory_vault.sessions.lessons import error_in

        text = error_in(event.output[-4000:])
    if not files and not topic_of(text):
        return []
    from aimemory_vault.news.pointers import pointers_for

    found = pointers_for(project_of(caller).home, caller, cursor, text, list(files), takes_any=True in chosen)
    if found == []:  # so that these files cost no second look
        for key in files.values():
            caller.delivered.add(key)
    given = (found or [])[: len(places)]
    for offer, place in zip(given, places, strict=False):
        offer.key, offer.also, offer.occasion = place, [offer.key, *files.values()], occasion
    return given


def project_of(caller: Caller) -> Project:
    from pathlib import Path

    from aimemory_vault.base.vault import Vault, find_vault
    from aimemory_vault.project import Project

    return Project(Vault(find_vault(caller.paths.root).root, near=Path(caller.paths.project)), session=caller)


def settings_for(caller: Caller, cursor: Cursor) -> list[Settings]:
    """Its own checkout's and home's, read anew: the stats leave INDEX.md out, since a sync may rewrite it."""
    from pathlib import Path

    from aimemory_vault.base.vault import Vault

    return [Vault(Path(root)).settings() for root in filter(os.path.isdir, {caller.paths.root, cursor.home})]


def prepare_offers(db: Db, cursor: Cursor) -> bool:
    """Note what later hooks must know without the cache, and tell whether that has changed."""
    from aimemory_vault.log import tables as logged
    from aimemory_vault.memory import tables as memories
    from aimemory_vault.sessions.tables import files_with_lessons

    before = cursor.files_with_lessons, cursor.first_looked_at
    cursor.files_with_lessons = " ".join(map(checksum, files_with_lessons(db)))
    if not cursor.first_looked_at:
        cursor.first_looked_at = time.time()
        cursor.earlier = [event.id for event in logged.latest(db, 100, "stamp >= ?", cursor.began)]
        cursor.earlier += [e.id for e in memories.entries(db) if (e.date or "9") >= cursor.began[:10]]
    return before != (cursor.files_with_lessons, cursor.first_looked_at)


def record_offers(caller: Caller, told: Sequence[Notice]) -> None:
    """In the session's log, if it has one."""
    offered, store = [notice for notice in told if isinstance(notice, Offer)], caller.paths.store
    if not offered or not caller.session or consent.capture_mode(store) == consent.OFF:
        return
    from aimemory_vault.sessions import store as logs
    from aimemory_vault.sessions.format import OFFERED, Entry, compose_entry

    if os.path.exists(logs.log_path(store, caller.session)):  # a forgotten one has none
        entry = Entry(OFFERED, {"At": offered[0].occasion}, paths=[offer.record for offer in offered])
        with logs.opened(store, caller.session) as log:
            log.append(compose_entry(entry, time.strftime("%Y-%m-%dT%H:%M:%S"), caller.agent))
