"""The note of one event. It names no log file or line, so that a rotation leaves it as it is."""

import json
from collections import defaultdict
from collections.abc import Sequence, Set
from typing import Any

from aimemory_vault.base import origins
from aimemory_vault.base.database import AMONG, Changed, Db, column
from aimemory_vault.base.inert import prose, shorten
from aimemory_vault.base.names import current_naming, folded
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.log import days
from aimemory_vault.log import tables as events
from aimemory_vault.log.bodies import NO_TITLE
from aimemory_vault.log.format import Event
from aimemory_vault.log.headers import UNKNOWN_TYPE
from aimemory_vault.memory import decisions
from aimemory_vault.notes import links
from aimemory_vault.notes.lines import decision_properties, in_no_file, superseded_callout, type_words
from aimemory_vault.notes.markup import callout, dotted, section
from aimemory_vault.notes.note import Date, Note, Notes, compose
from aimemory_vault.notes.tables import related
from aimemory_vault.tasks import tables as tasks

_HANDOFFS = f"""SELECT e.seq, key, topic FROM events e CROSS JOIN handoff_events ON event = e.id
    CROSS JOIN handoffs ON key = handoff WHERE e.seq {AMONG} ORDER BY key"""
_FILES = f"SELECT seq, path FROM touches WHERE seq {AMONG} ORDER BY seq, path"
_DOCUMENTS = f"""SELECT DISTINCT seq, path FROM event_links l
    CROSS JOIN documents d ON d.key = l.name OR d.name = l.name WHERE seq {AMONG} ORDER BY path"""
_CORRECTIONS = f"SELECT target, seq, sure FROM corrections WHERE target {AMONG} ORDER BY seq"


def event_notes(db: Db, ids: Sequence[str]) -> Notes:
    naming = current_naming()
    found = [event for event in events.by_ids(db, ids).values() if not naming.folds(event.date)]
    batch = _Batch(db, found)
    return ((event.id, batch.note(event)) for event in found)


def folded_events(db: Db, date: str) -> str:
    """For a day's note: the whole text of its events, if they have no notes. Links lead to its anchors."""
    if not current_naming().folds(date):
        return ""
    found = events.select(db, "date = ? ORDER BY seq", date)
    batch, blocks = _Batch(db, found), []
    for event in found:
        byline = dotted((event.time or "")[:5], _byline(event), prose(event.summary))
        blocks += [f"{byline} ^{event.id}", *batch.body(event, batch.relations(event))]
    return section("Full text", *blocks)


def changed_events(db: Db, changed: Changed) -> Set[str]:
    """With those that name a changed document, since it may have come or gone."""
    paths = set(map(folded, changed.documents))
    names = paths | {path.rpartition("/")[2] for path in paths}
    naming_them = f"SELECT id FROM event_links CROSS JOIN events USING (seq) WHERE name {AMONG}"
    return changed.events | related(db, naming_them, names)


def affected(db: Db, changed: Changed) -> Set[str]:
    if "naming" in changed.settings:  # any event may get its note back
        return changed.events | set(column(db, "SELECT id FROM events"))
    # A note links to the next event, and the last may have lost its next.
    previous = f"""SELECT id FROM events WHERE seq IN (
        SELECT seq - 1 FROM events WHERE id {AMONG} UNION ALL SELECT max(seq) FROM events)"""
    return changed_events(db, changed) | related(db, previous, changed.events)


class _Batch:
    """Events come by the thousand, so what they link to is fetched for all of them at once."""

    def __init__(self, db: Db, found: Sequence[Event]) -> None:
        def by_seq(sql: str) -> dict[int, list[Any]]:
            rows = defaultdict(list)
            for seq, *row in db.execute(sql, (json.dumps([event.seq for event in found]),)):
                rows[seq].append(row)
            return rows

        self.db, self.places = db, days.places_in_minute(db, found)
        self.handoffs, self.corrections = by_seq(_HANDOFFS), by_seq(_CORRECTIONS)
        self.files, self.documents = by_seq(_FILES), by_seq(_DOCUMENTS)
        own = {event.seq for event in found}
        beside = events.by_seqs(db, {seq + step for seq in own for step in (-1, 1)} - own).values()
        self.targets = {event.seq: links.event_target(event) for event in (*found, *beside)}
        self.tasks = {task.id: task for task in tasks.by_ids(db, {e.task for e in found if e.task})}
        self.decisions = defaultdict(list)
        for decision in reversed(decisions.of_events(db, found)):
            self.decisions[decision.id].append(decision)
        replaced = decisions.replaced_among(db, [event.id for event in found])
        self.successors = {event_id: decisions.successor_of(db, event_id) for event_id in replaced}

    def note(self, event: Event) -> Note:
        relations, title = self.relations(event), self.title(event)
        properties = {
            "aliases": [title] if title == event.summary else [title, event.summary],
            "id": event.id,
            "type": None if event.type == UNKNOWN_TYPE else event.type,
            "agent": event.agent and links.agent(event.agent),
            "date": event.date and Date(event.date),
            "time": event.date and event.time and Date(event.stamp),
            "sequence": self.places.get(event.seq),
            "task": next(iter(relations["Task"]), None),
            "handoffs": relations["Handoffs"],
            "files": relations["Files"],
            "branch": event.branch,
            **decision_properties(self.decisions.get(event.id, ()), self.successors.get(event.id)),
        }
        when = f" on {links.day(event.date)}" if event.date else ""
        when += f" at {event.time[:5]}" if event.time else ""
        origin = origins.foreign_origin(self.db, event.log) if event.branch and event.log else None
        before, after = self.targets.get(event.seq - 1), self.targets.get(event.seq + 1)
        blocks = [
            f"# {prose(title)}",
            _byline(event, when),
            in_no_file(origin, event.id),
            *self.body(event, relations),
            dotted(before and f"[[{before}|← Previous]]", after and f"[[{after}|Next →]]"),
        ]
        return compose(events.event_path(event), "event", event.summary, properties, *blocks)

    def title(self, event: Event) -> str:
        """By which the quick switcher finds it. "Joined" and "done" would not say who, or what."""
        if event.type.startswith("RE_ENGAGED") and event.agent:
            return f"{event.agent}: {event.summary}"
        task = self.tasks.get(event.task or "")
        if event.type == "WORK_END" and task and task.title != NO_TITLE:
            return dotted(shorten(task.title, 80), event.summary)
        if event.type == "SESSION_START" or events.is_terse(event.summary):
            deed = f"{type_words(event.type)} by {event.agent or links.NOBODY}"
            return dotted(*(topic for _, topic in self.handoffs[event.seq][:1]), deed, event.summary)
        return event.summary

    def relations(self, event: Event) -> dict[str, Sequence[str]]:
        corrected = events.corrected_by(self.db, event) if "CORRECTION" in event.type else []
        return {
            "Task": [links.task(self.tasks[event.task])] if event.task in self.tasks else [],
            "Handoffs": [links.handoff(*row) for row in self.handoffs[event.seq]],
            "Files": [links.file(path) for (path,) in self.files[event.seq]],
            "Documents": [links.source(path) for (path,) in self.documents[event.seq]],
            "Corrects" if len(corrected) == 1 else "Corrects one of": list(map(links.event, corrected)),
        }

    def body(self, event: Event, relations: dict[str, Sequence[str]]) -> list[str]:
        corrections = []
        for seq, is_sure in self.corrections[event.seq]:
            title = (
                "Corrected later" if is_sure else "A correction names this minute, and may mean this event"
            )
            corrections.append(callout("warning", title, links.event(events.by_seq(self.db, seq))))
        lines = [f"- **{name}:** {', '.join(targets)}" for name, targets in relations.items() if targets]
        superseded = superseded_callout(self.successors.get(event.id))
        return [*corrections, superseded, fenced(event.text), "\n".join(lines)]


def _byline(event: Event, when: str = "") -> str:
    role = f" ({prose(event.label)})" if event.label else ""
    where = f", on the branch {prose(event.branch)}" if event.branch else ""
    return f"**{type_words(event.type)}** by {links.agent(event.agent)}{role}{when}{where}"
