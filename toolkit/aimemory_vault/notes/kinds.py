"""Every kind of generated note, and which notes the changes in the cache affect."""

from collections.abc import Callable, Sequence, Set
from typing import NamedTuple

from aimemory_vault.base.database import Changed, Db, set_meta, take_changed
from aimemory_vault.notes import (
    day,
    event,
    handoff,
    hubs,
    lists,
    memory,
    overview,
    page,
    session,
    signposts,
    task,
)
from aimemory_vault.notes import tables as rendered
from aimemory_vault.notes.note import Note, Notes

Affected = Callable[[Db, Changed], Set[str]]


class NoteKind(NamedTuple):
    render: Callable[[Db, Sequence[str]], Notes]  # for those keys that have one
    # The keys whose notes may come, go or differ. One too many costs a render, and one too few is a
    # stale note. Those for an append must not grow with the vault.
    affected: Affected


def _one_by_one(render: Callable[[Db, str], Note | None], affected: Affected) -> NoteKind:
    return NoteKind(lambda db, keys: ((key, note) for key in keys if (note := render(db, key))), affected)


def _single(render: Callable[[Db], Note], is_affected: Callable[[Db, Changed], object]) -> NoteKind:
    """A kind with one note, which every vault has."""
    return _one_by_one(
        lambda db, _: render(db),
        lambda db, changed: {""} if "naming" in changed.settings or is_affected(db, changed) else set(),
    )


KINDS = {
    "event": NoteKind(event.event_notes, event.affected),
    "handoff": _one_by_one(handoff.handoff_note, handoff.affected),
    "task": _one_by_one(task.task_note, task.affected),
    "session": _one_by_one(session.session_note, session.affected),
    "agent": _one_by_one(hubs.agent_note, hubs.affected_agents),
    "day": _one_by_one(day.day_note, day.affected),
    "file": NoteKind(hubs.file_notes, hubs.affected_files),
    "document": _one_by_one(page.document_note, lambda db, changed: changed.documents),
    "page": NoteKind(page.page_notes, page.affected),
    "overview": _single(overview.overview_note, lambda db, changed: True),
    "handoffs": _single(handoff.handoffs_note, lambda db, changed: changed.handoffs),
    "documents": _single(lists.documents_note, lists.affects_documents),
    "topics": _single(lists.topics_note, lists.affects_topics),
    "decisions": _single(memory.decisions_note, memory.affects_decisions),
    "memory": NoteKind(memory.memory_notes, memory.affected),
    "signpost": NoteKind(signposts.signposts, signposts.affected),
}


def mark_affected(db: Db) -> None:
    changed = take_changed(db)
    if "naming" in changed.settings:  # any note or link may move
        rendered.mark_all(db)
    for name, kind in KINDS.items():
        rendered.mark(db, name, kind.affected(db, changed))
    if changed.handoffs or "naming" in changed.settings or lists.affects_topics(db, changed):
        set_meta(db, "index_entries", None)
