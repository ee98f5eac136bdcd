"""The note of one handoff: where it stands, why, and what has happened to it. And the page of them all."""

import json
from collections.abc import Iterable, Mapping, Sequence, Set

from aimemory_vault.base import origins
from aimemory_vault.base.database import AMONG, Changed, Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, diagram_label, prose, shorten
from aimemory_vault.base.names import handoff_path
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import HEADER_FIELDS
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.jobs import job_of
from aimemory_vault.handoffs.model import Handoff, Related
from aimemory_vault.handoffs.status import STALE_AFTER
from aimemory_vault.log import days
from aimemory_vault.log import tables as events
from aimemory_vault.log.format import Event
from aimemory_vault.memory import decisions
from aimemory_vault.notes import lines, links
from aimemory_vault.notes.event import changed_events
from aimemory_vault.notes.markup import bullets, callout, dotted, listing, section, table
from aimemory_vault.notes.note import Date, Note, Property, Wikilink, compose
from aimemory_vault.notes.tables import related

_MOST_STEPS = 50
_MOST_MENTIONS = 10
_MOST_ARROWS = 20
_MOST_LISTED = 200  # of each status
_CALLOUTS = {"open": "todo", "received": "info", "answered": "success", "closed": "success"}
_STEP_WORDS = {"sent": "Sent", "received": "Received", "closed": "Closed", "answered": "Work finished"}
_RELATED_WORDS = {"reply": "Reply", "answer": "Reply", "amendment": "Amendment", "re": "In reply to"}
_RETURNS = {"received": "received", "closed": "closed", "answered": "finished"}
_HEADINGS = {
    "received": "Received, and asking for nothing",
    "answered": "Answered",
    "superseded": "Superseded",
    "closed": "Closed",
    "untracked": "Not tracked in the log",
}


def handoff_note(db: Db, key: str) -> Note | None:
    handoff = handoffs.by_key(db, key)
    if not handoff:
        return None
    document = links.source(handoff.document) if handoff.document else None
    elsewhere = origins.foreign_origin(db, handoff.document) if handoff.document else None
    stated = decisions.of_handoff(db, handoff)
    successor = decisions.successor_of(db, stated[0].id) if stated else None
    properties: dict[str, Property] = {
        "topic": handoff.topic,
        "status": handoff.status,
        "waiting": handoff.waiting,
        "stale": handoff.stale,
        "sender": handoff.sender and _party(handoff, handoff.sender),
        "recipients": [_party(handoff, name) for name in handoff.recipients],
        "pending": [_party(handoff, name) for name in handoff.pending if handoff.waiting],
        "type": handoff.type,
        "verdict": handoff.verdict,
        "priority": handoff.priority,
        "rank": handoff.rank,
        "date": handoff.date and Date(handoff.date[:10]),
        "sent_at": handoff.date and Date(handoff.date),
        "sequence": days.place_in_minute(db, handoff.seq),
        "reply_by": handoff.reply_by and Date(handoff.reply_by),
        "document": document if handoff.document and links.is_linkable(handoff.document) else None,
        "actions": handoff.actions,
        "branch": elsewhere and elsewhere.branch,
        **_job_properties(handoff),
        **lines.decision_properties(stated, successor),
    }
    for field in HEADER_FIELDS:
        if field.is_property:  # those above keep their place and form
            properties.setdefault(field.name, getattr(handoff, field.name))
    logged = events.by_ids(db, (step.event for step in handoff.steps))
    its_events = "SELECT seq FROM handoff_events CROSS JOIN events ON id = event WHERE handoff = ?"
    to_tick = f"Tick them off in {document}." if handoff.actions and handoff.waiting and not elsewhere else ""
    blocks = [
        f"# Handoff: {prose(handoff.title or shorten(handoff.topic, 120))}",
        _byline(handoff),
        lines.superseded_callout(successor),
        _standing(handoff, logged),
        f"**In short:** {prose(handoff.summary)}" if handoff.summary else "",
        f"**Full text:** {document or f'{prose(handoff.file)} is not in this vault.'}",
        lines.from_elsewhere(elsewhere, handoff.file) if elsewhere else "",
        fenced(documents.text_of(db, handoff.file).strip("\n")) if elsewhere else "",
        section("Action items", bullets(map(prose, handoff.actions)), to_tick),
        section("What happened", _steps(handoff, logged, are_mentions=False), _sequence_diagram(handoff)),
        listing("Replies and amendments", (_related_line(handoff, other) for other in handoff.related)),
        lines.documents_named(db, its_events, key),
        section("Also named in", _steps(handoff, logged, are_mentions=True)),
        dotted(links.page("handoffs"), links.WAY_BACK),
    ]
    summary = shorten(handoff.title or handoff.summary or handoff.topic, 120)
    return compose(handoff_path(key, handoff.topic), "handoff", summary, properties, *blocks)


def affected(db: Db, changed: Changed) -> Set[str]:
    return (
        changed.handoffs
        | related(db, f"SELECT handoff FROM handoff_events WHERE event {AMONG}", changed_events(db, changed))
        | related(db, f"SELECT key FROM handoffs WHERE document {AMONG}", changed.documents)
    )


def handoffs_note(db: Db) -> Note:
    counts, tally, missing = handoffs.status_counts(db), handoffs.tally(db), handoffs.without_file(db)
    unfiled = f" The log names {counted(missing, 'handoff')} with no file in this vault." if missing else ""
    more = links.more(handoffs.waiting_count(db) - _MOST_LISTED, "handoff")
    blocks = [
        f"{tally}.{unfiled}",
        section("Waiting", waiting_table(handoffs.waiting(db, _MOST_LISTED)), more),
        section("Who hands work to whom", _flow_diagram(handoffs.flows(db)[:_MOST_ARROWS])),
        *(_settled(db, status, counts.get(status, 0)) for status in _HEADINGS),
    ]
    return lines.list_page("handoffs", tally, *blocks)


def waiting_table(waiting: Iterable[Handoff]) -> str:
    rows = []
    for handoff in waiting:
        gist = prose(shorten(handoff.title or handoff.summary, 70))
        name = links.handoff(handoff.key, handoff.topic) + (gist and f": {gist}")
        parties = _parties(handoff, *handoff.pending), _parties(handoff, handoff.sender)
        priority = "**BLOCKING**" if handoff.rank == 0 else (handoff.priority or "").capitalize()
        status = status_words(handoff) + (f", reply by {handoff.reply_by}" if handoff.reply_by else "")
        rows.append((name, *parties, priority, spoken(handoff.date), status))
    return table(("Handoff", "Waits for", "From", "Priority", "Sent", "Status"), rows)


def status_words(handoff: Handoff) -> str:
    return handoff.status + ", stale" * handoff.stale


def _party(handoff: Handoff, name: str) -> str:
    """Someone named only in an untracked file, such as an example, has no note; nor has an alias."""
    return name if handoff.status == "untracked" or name in handoff.inboxes else links.agent(name)


def _parties(handoff: Handoff, *names: str | None) -> str:
    found = (_party(handoff, name) for name in names if name)
    return ", ".join(one if isinstance(one, Wikilink) else prose(one) for one in found) or "unknown"


def _job_properties(handoff: Handoff) -> dict[str, Property]:
    if not handoff.is_job or handoff.status in ("superseded", "untracked"):
        return {}
    job = job_of(handoff, handoff.claim)
    return {
        "job_state": job.state,
        "waits_on": job.waits_on,
        "job_agent": job.agent and links.agent(job.agent),
        "job_since": job.since and Date(job.since),
        "job_branch": job.branch,
    }


def _byline(handoff: Handoff) -> str:
    route = f"From {_parties(handoff, handoff.sender)} to {_parties(handoff, *handoff.recipients)}"
    return dotted(
        route if handoff.sender or handoff.recipients else None,
        handoff.date and spoken(handoff.date),
        handoff.type and prose(handoff.type.replace("_", " ").lower()),
        handoff.verdict and f"verdict: {handoff.verdict}",
        handoff.priority and f"{handoff.priority.lower()} priority",
        handoff.reply_by and f"reply by {handoff.reply_by}",
        handoff.needs and f"needs {prose(handoff.needs)}",
        f"waits on {prose(', '.join(handoff.waits_on))}" if handoff.waits_on else None,
    )


def _standing(handoff: Handoff, logged: Mapping[str, Event]) -> str:
    kind = "danger" if handoff.waiting and handoff.rank == 0 else _CALLOUTS.get(handoff.status, "note")
    title, text = status_words(handoff).capitalize(), prose(handoff.reason)
    if handoff.waiting and handoff.pending:
        title += f": waiting for {_parties(handoff, *handoff.pending)}"
    if handoff.evidence:
        text += f" See {links.event(logged[handoff.evidence], 'the event')}."
    if handoff.stale:
        text += f"\nIts recipient has since closed {STALE_AFTER} or more later handoffs."
    return callout(kind, title, text or None)


def _steps(handoff: Handoff, logged: Mapping[str, Event], are_mentions: bool) -> str:
    steps = [step for step in handoff.steps if (step.role == "named") == are_mentions]
    most, shown = _MOST_MENTIONS if are_mentions else _MOST_STEPS, []
    for step in steps[-most:]:
        deed = None if are_mentions else f"**{_STEP_WORDS[step.role]}** by {links.agent(step.agent)}"
        shown.append(dotted(spoken(step.stamp), deed, links.event(logged[step.event])))
    return bullets(shown, links.more(len(steps) - most, "event", "earlier"))


def _related_line(handoff: Handoff, other: Related) -> str:
    by = f" by {prose(other.author)}" if other.author else ""
    if other.role == "appended":
        return f"**Reply**{by}, at the end of {links.source(handoff.file)}"
    file = links.source(other.document) if other.document else f"{prose(other.name)} (not in this vault)"
    own_note = f" ({links.handoff(other.thread, other.topic or '')})" if other.thread is not None else ""
    return f"**{_RELATED_WORDS[other.role]}** {file}{by}{own_note}"


def _settled(db: Db, status: str, count: int) -> str:
    sql = f"""SELECT key, topic, date, json_extract(data, '$.sender', '$.recipients') FROM handoffs
        WHERE status = ? AND NOT waiting {handoffs.NEWEST_FIRST} LIMIT ?"""
    shown = []
    for key, topic, date, parties in db.execute(sql, (status, _MOST_LISTED)):
        sender, recipients = json.loads(parties)
        route = prose(f"{sender or '?'} → {', '.join(recipients) or '?'}")
        shown.append(dotted(spoken(date), links.handoff(key, topic), route))
    left_out = count - len(shown) if len(shown) == _MOST_LISTED else 0
    return listing(_HEADINGS[status], shown, links.more(left_out, "handoff", "earlier"))


def _sequence_diagram(handoff: Handoff) -> str:
    sender, recipients = handoff.sender or "sender", handoff.recipients or ["recipient"]
    arrows = [(sender, "->>", name, "sent") for name in recipients if handoff.status != "untracked"]
    unnamed = recipients[0] if len(recipients) == 1 else "unnamed"
    for step in handoff.steps:
        if step.role in _RETURNS:
            arrows.append((step.agent or unnamed, "-->>", sender, _RETURNS[step.role]))
    for other in handoff.related:
        if other.role == "amendment":
            arrows.append((sender, "->>", recipients[0], "amended"))
        elif other.role in ("answer", "appended"):
            arrows.append((other.author or unnamed, "->>", sender, "replied"))
    arrows = arrows[:_MOST_ARROWS]
    ids = _ids(name for start, _, end, _ in arrows for name in (start, end))
    participants = [f"participant {key} as {diagram_label(name)}" for name, key in ids.items()]
    messages = [f"{ids[start]}{arrow}{ids[end]}: {words}" for start, arrow, end, words in arrows]
    return _diagram("sequenceDiagram", participants + messages)


def _flow_diagram(flows: Sequence[tuple[str, str, int]]) -> str:
    ids = _ids(name for sender, recipient, _ in flows for name in (sender, recipient))
    nodes = [f'{key}(["{diagram_label(name)}"])' for name, key in ids.items()]
    return _diagram("flowchart LR", nodes + [f"{ids[a]} -->|{count}| {ids[b]}" for a, b, count in flows])


def _ids(names: Iterable[str]) -> dict[str, str]:
    return {name: f"a{number}" for number, name in enumerate(dict.fromkeys(names))}


def _diagram(kind: str, rows: list[str]) -> str:
    return "\n".join(["```mermaid", kind, *(f"    {row}" for row in rows), "```"]) if rows else ""
