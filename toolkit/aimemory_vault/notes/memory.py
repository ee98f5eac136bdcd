"""The note of a memory entry, and the page of all decisions.

Expiry and changed evidence depend on the day and the machine, so queries and commands work those out.
"""

from collections.abc import Sequence, Set
from itertools import groupby

from aimemory_vault.base import origins
from aimemory_vault.base.database import AMONG, Changed, Db, column
from aimemory_vault.base.inert import counted, prose, shorten
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.log import tables as events
from aimemory_vault.log.format import Event
from aimemory_vault.memory import decisions
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.decisions import Decision, decision_path
from aimemory_vault.memory.format import Entry
from aimemory_vault.notes import links
from aimemory_vault.notes.lines import decision_properties, in_no_file, list_page, superseded_callout
from aimemory_vault.notes.markup import bullets, callout, dotted, listing
from aimemory_vault.notes.note import Date, Note, Notes, Wikilink, compose
from aimemory_vault.notes.tables import related
from aimemory_vault.pages.format import Page

_CAUTIONS = {
    "proposed": "Proposed: agents are not given it until `aimemory memory approve`",
    "superseded": "Superseded by a newer entry",
    "expired": "Expired",
}
_MOST_DECISIONS = 500
_REPLACED = ("superseded", "corrected")


def memory_notes(db: Db, ids: Sequence[str]) -> Notes:
    # Copies of an entry share one note, which shows the active one if there is one.
    ranked = sorted(memories.statuses(db), key=lambda memory: memory.status != "active")
    shown = {s.entry.id: s for s in reversed(ranked) if s.status not in memories.UNWANTED}
    for key in ids:
        if memory := shown.get(key):
            named = " ".join(memory.entry.fields.get("supersedes", ()))
            older = sorted(other for other in shown if other in named and other != key) if named else []
            yield key, _note(db, memory, [shown[other].entry for other in older])


def _note(db: Db, memory: memories.MemoryStatus, older: list[Entry]) -> Note:
    entry, status, contradicts = memory
    evidence = [_evidence_link(db, item) for item in memories.evidence_of(entry)]
    elsewhere = origins.foreign_origin(db, entry.id)
    successor = decisions.successor_of(db, entry.id)
    caution = callout("warning", _CAUTIONS[status]) if status in _CAUTIONS else ""
    properties = {
        "aliases": [entry.title],
        "id": entry.id,
        "date": entry.date and Date(entry.date),
        "scope": entry.scope,
        "category": entry.category,
        "expires": Date(entry.expires) if entry.expires and status != "superseded" else None,
        "status": "contradicted" if contradicts and status == "active" else status,
        "evidence": evidence,
        "branch": elsewhere and elsewhere.branch,
        **decision_properties(decisions.of_entry(memory), successor),
    }
    home = f"Edit it in {links.source((elsewhere and elsewhere.entry_file) or entry.source)}"
    if elsewhere and elsewhere.branch:
        home = f"It is on the branch {prose(elsewhere.branch)}"
    facts = dotted(entry.category.capitalize(), entry.scope, entry.date, entry.value("by"))
    blocks = [
        f"# {prose(entry.title)}",
        dotted(prose(facts), entry.expires and f"holds until {entry.expires}"),
        superseded_callout(successor) or caution,
        in_no_file(elsewhere, entry.id),
        callout("warning", "Contradicts", bullets(map(links.memory, contradicts))),
        fenced(entry.content),
        listing("Evidence", (one if isinstance(one, Wikilink) else prose(one) for one in evidence)),
        listing("Supersedes", map(links.memory, older)),
        dotted(home, links.WAY_BACK),
    ]
    return compose(memories.memory_path(entry), "memory", shorten(entry.title, 200), properties, *blocks)


def _evidence_link(db: Db, evidence: memories.Evidence) -> str:
    """A link where the vault has a note or document for it, else its name."""
    target = evidence.target
    if evidence.kind == "event":
        return next(map(links.event, events.select(db, "id = ?", target)), target)
    if (document := documents.at_project_path(db, target)) and links.is_linkable(document):
        return links.source(document)
    return links.file(target) if column(db, "SELECT 1 FROM files WHERE path = ?", target) else target


def affected(db: Db, changed: Changed) -> Set[str]:
    if changed.memories or related(db, f"SELECT id FROM memories WHERE id {AMONG}", changed.decisions):
        # An entry's status depends on the others.
        return changed.memories | set(column(db, "SELECT id FROM memories"))
    evidence = changed.events | changed.files | {f"AIMemory/{path}" for path in changed.documents}
    return related(db, f"SELECT id FROM memory_evidence WHERE target {AMONG}", evidence)


def decisions_note(db: Db) -> Note:
    latest, total = decisions.newest(db, _MOST_DECISIONS), decisions.count(db)
    standing = (decision for decision in latest if decision.status == "standing")
    months = groupby(standing, key=lambda decision: decision.stamp[:7] or "Undated")
    blocks = [
        "Newest first." if total else 'None yet. An agent records one as a note that begins "Decision:".',
        *(listing(month, (_line(db, decision) for decision in found)) for month, found in months),
        listing("Superseded or corrected", (_line(db, d) for d in latest if d.status in _REPLACED)),
        listing("Not in force", (_line(db, d) for d in latest if d.status not in ("standing", *_REPLACED))),
        links.more(total - _MOST_DECISIONS, "decision", "earlier"),
    ]
    return list_page("decisions", counted(total, "decision"), *blocks)


def affects_decisions(db: Db, changed: Changed) -> bool:
    return bool(changed.decisions or changed.handoffs or changed.memories or changed.documents)


def _line(db: Db, decision: Decision) -> str:
    when, record = decision.stamp[:10] or "undated", decision.record
    path = decision_path(decision)
    source = links.event(record, when) if isinstance(record, Event) else links.to_note(path, when)
    signed = decision.id if isinstance(record, Page) else decision.agent or links.NOBODY
    line = f"{dotted(source, prose(shorten(decision.text, 500)))} *{prose(signed)}*"
    if decision.status == "standing":
        return line
    successor = decisions.successor_of(db, decision.id)
    return f"{line}\n  **{decision.status.capitalize()}**" + (
        f" by {links.event(successor)}" if successor else ""
    )
