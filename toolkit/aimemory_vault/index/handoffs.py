"""Keeping handoffs current by working out again only the name groups that a change touched."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace

from aimemory_vault.base.database import (
    AMONG,
    Changed,
    Db,
    column,
    get_meta,
    insert,
    record_changed,
    set_meta,
    transaction,
)
from aimemory_vault.base.names import slug
from aimemory_vault.base.sources import is_unsettled
from aimemory_vault.documents import tables as documents
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.jobs import unfinished_predecessors
from aimemory_vault.handoffs.linking import build_handoffs
from aimemory_vault.handoffs.model import ACTS, NAMELESS, Handoff, Mention, may_mention, read_mentions
from aimemory_vault.handoffs.references import Reference, handoff_references
from aimemory_vault.handoffs.status import STALE_AFTER, mark_heard
from aimemory_vault.index.order import Backlog
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import Roster
from aimemory_vault.log.format import Event
from aimemory_vault.sessions.delivered import Delivered, heard_group, heard_line

_FEW_NAMES = 5
# The attributes by which handoffs are looked up and sorted.
_COLUMNS = ("key", "name_group", "topic", "document", "status", "waiting", "stale", "rank", "date", "seq")


def store_name_groups(db: Db, new_events: Iterable[Event]) -> None:
    rows: list[tuple[int, str, bool]] = []
    for event in filter(may_mention, new_events):
        mentions = _mentions(db, event)
        joins = any(mention.role in ACTS for mention in mentions)
        rows += [(event.seq, name_group, joins) for mention in mentions for name_group in mention.name_groups]
    db.executemany("INSERT OR IGNORE INTO event_groups VALUES (?, ?, ?)", rows)


def update_handoffs(db: Db, backlog: Backlog) -> None:
    roster = events.roster_of(db)
    before = Roster(**get_meta(db, "roster", {}))
    if set_meta(db, "roster", vars(roster)):  # a name may split or resolve differently now
        backlog.name_groups.update(_groups_affected(db, before, roster))
        set_meta(db, "keywords_chosen", False)
        record_changed(db, Changed(settings={"roster"}))
    if not backlog.name_groups:
        return
    new_keys: set[str] = set()
    if _rebuild(db, backlog.name_groups, roster, new_keys):
        # A send that names no file may have been for one of those.
        _rebuild(db, {NAMELESS}, roster, new_keys)
    _update_titles(db, new_keys)
    _update_staleness(db)
    _update_waits(db)


def update_heard(db: Db, anybody: Delivered, stamp: int) -> None:
    """Follow the list of answers that hooks have told. `stamp` is its time, as it was before this."""
    with transaction(db):
        before, lines = set(get_meta(db, "heard", [])), anybody.heard()
        set_meta(db, "heard", lines)
        set_meta(db, "heard_ns", None if is_unsettled(stamp) else stamp)
        update_handoffs(db, Backlog(name_groups=set(map(heard_group, before.symmetric_difference(lines)))))


def _update_titles(db: Db, new_keys: set[str]) -> None:
    """Those that name a note in place of a topic which has lost most of them."""
    sql = """SELECT h.key, topic, title FROM documents CROSS JOIN handoffs h ON document = path
        WHERE kind = 'handoff' AND title GLOB '*[^ -~]*' ORDER BY h.key"""
    before = get_meta(db, "handoff_titles", {})
    titles = {key: title[:200] for key, topic, title in db.execute(sql) if _is_made_from(topic, title)}
    if titles != before:
        set_meta(db, "handoff_titles", titles)
        retitled = json.dumps([key for key, _ in titles.items() ^ before.items() if key not in new_keys])
        still_there = f"SELECT 1 FROM handoffs WHERE key {AMONG}"
        if get_meta(db, "naming", {}).get("readable") and column(db, still_there, retitled):
            record_changed(db, Changed(settings={"naming"}))


def _is_made_from(topic: str, title: str) -> bool:
    """Whether a command or template made this topic from the title, keeping only its Latin letters."""
    start = slug(title, 20)
    return topic.startswith(start) if start else bool(re.match(r"topic-[0-9a-f]{6}|message", topic))


def _groups_affected(db: Db, old: Roster, new: Roster) -> list[str]:
    """Those to rebuild after the roster changed. For a new agent, only those that mention its name."""
    names = set(old.agents) ^ set(new.agents)
    words = [re.split(r"[^a-z0-9]", name)[0] for name in names]
    are_new = names.isdisjoint([*old.agents, *new.labels, *new.aliases])
    if not are_new or replace(old, agents=new.agents) != new or len(names) > _FEW_NAMES:
        return column(db, "SELECT name_group FROM event_groups UNION SELECT name_group FROM document_groups")
    sql = """SELECT name_group FROM event_groups JOIN events USING (seq) WHERE instr(lower(text), ?1)
        UNION SELECT name_group FROM handoffs WHERE instr(lower(data), ?1) AND (
            instr(lower(topic), ?1)
            OR json_array_length(data, '$.steps') OR json_array_length(data, '$.related')
        )"""
    return [name_group for word in words for name_group in column(db, sql, word)]


def _rebuild(db: Db, touched: set[str], roster: Roster, new_keys: set[str]) -> bool:
    """Rebuild these name groups. True if that changed a handoff that somebody has taken up."""
    name_groups = _connected(db, touched)
    among = json.dumps(list(name_groups))
    seqs = f"SELECT seq FROM event_groups WHERE name_group {AMONG}"
    paths = f"SELECT path FROM document_groups WHERE name_group {AMONG}"
    logged = events.select(db, f"seq IN ({seqs}) ORDER BY seq", among)
    files = documents.select(db, f"path IN ({paths})", among)
    mentions = [mention for event in logged for mention in _mentions(db, event)]
    uptakes = handoffs.uptakes(db) if NAMELESS in name_groups and mentions else []
    built = build_handoffs(mentions, files, roster, uptakes)
    new = {handoff.key: handoff for handoff in built if handoff.name_group in name_groups}
    answers = [handoff for handoff in new.values() if handoff.waiting and handoff.is_plain_answer]
    heard = set(get_meta(db, "heard", []) if answers else ())
    for answer in answers:
        mark_heard(answer, [name for name in answer.pending if heard_line(answer, name) in heard])
    old = {handoff.key: handoff for handoff in handoffs.select(db, f"name_group {AMONG}", among)}
    new_keys |= new.keys() - old.keys()
    db.execute(f"DELETE FROM handoffs WHERE name_group {AMONG}", (among,))
    for table in ("routes", "handoff_events", "handoff_files"):
        db.execute(f"DELETE FROM {table} WHERE handoff {AMONG}", (json.dumps(list(old)),))
    for key, handoff in new.items():
        if key in old:
            handoff.stale = old[key].stale and handoff.status == "open"
        _insert(db, handoff, roster)
    changed = [h for h in (*old.values(), *new.values()) if old.get(h.key) != new.get(h.key)]
    their_events = {step.event for handoff in changed for step in handoff.steps}
    reviewed = {handoff.review_task for handoff in changed if handoff.review_task}
    record_changed(db, Changed(handoffs={h.key for h in changed}, events=their_events, tasks=reviewed))
    return any(h.seq and (len(h.pending) < len(h.recipients) or not h.is_announced) for h in changed)


def _connected(db: Db, name_groups: set[str]) -> set[str]:
    joined = f"""
        SELECT b.name_group FROM event_groups a JOIN event_groups b USING (seq)
        WHERE a.name_group {AMONG} AND a.joins
        UNION SELECT b.name_group FROM document_groups a JOIN document_groups b USING (path)
        WHERE a.name_group {AMONG}"""
    found, frontier = set(name_groups), name_groups
    while frontier:
        frontier = set(column(db, joined, json.dumps(list(frontier)))) - found
        found |= frontier
    return found


def _mentions(db: Db, event: Event) -> list[Mention]:
    mentions = read_mentions(event, [])
    if any(mention.role == "sent" and not mention.references for mention in mentions):
        return read_mentions(event, _just_made(db, event))
    return mentions


def _just_made(db: Db, send: Event) -> list[Reference]:
    """The handoff files that an author wrote, or announced as its reply, in the steps before a send."""
    made: list[Reference] = []
    for earlier in events.select(db, "agent = ? AND seq < ? ORDER BY seq DESC LIMIT 6", send.agent, send.seq):
        if made and not earlier.type.startswith("FILES_"):
            break
        if earlier.type == "FILES_CREATED":
            made += handoff_references(earlier.body)
        elif earlier.type in ("HANDOFF_RECEIVED", "HANDOFF_CLOSED"):
            made += handoff_references(earlier.body)[1:]
        elif not earlier.type.startswith(("FILES_", "NOTE", "HANDOFF", "WORK_END")):
            break
    return made


def _insert(db: Db, handoff: Handoff, roster: Roster) -> None:
    key, when = handoff.key, (handoff.date, handoff.seq)
    row = (*(getattr(handoff, name) for name in _COLUMNS), json.dumps(vars(handoff)))
    insert(db, "handoffs", (*_COLUMNS, "data"), [row])
    insert(db, "handoff_events", ("handoff", "event"), ((key, step.event) for step in handoff.steps))
    replies = ((key, other.document) for other in handoff.related if other.document and other.role != "re")
    db.executemany("INSERT OR IGNORE INTO handoff_files VALUES (?, ?)", replies)
    if handoff.status != "untracked":
        routes = (
            (key, name, handoff.sender, roster.group(name), _state(handoff, name), *when)
            for name in handoff.recipients or [""]
        )
        db.executemany("INSERT INTO routes VALUES (?, ?, ?, ?, ?, ?, ?)", routes)


def _state(handoff: Handoff, recipient: str) -> str:
    if recipient and recipient not in handoff.pending:
        return "closed"
    return "open" if handoff.status == "open" else "taken" if handoff.waiting else "settled"


def _update_staleness(db: Db) -> None:
    """An open handoff is stale once each recipient has closed several that were sent after it. No job is."""
    is_overtaken = f"""{{0}} < (SELECT {{0}} FROM routes WHERE state = 'closed' AND party = r.party
        ORDER BY {{0}} DESC LIMIT 1 OFFSET {STALE_AFTER - 1})""".format
    overtaken = f"""SELECT handoff FROM routes r WHERE state = 'open' GROUP BY +handoff
        HAVING min(iif(seq IS NULL, {is_overtaken("date")}, {is_overtaken("seq")}) IS TRUE)"""
    has_its_turn = f"{handoffs.IS_JOB} OR json_extract(data, '$.after') IS NOT NULL"
    sql = f"SELECT key FROM handoffs WHERE key IN ({overtaken}) AND ({has_its_turn}) IS NOT TRUE"
    stale = set(column(db, sql))
    changed = stale.symmetric_difference(column(db, "SELECT key FROM handoffs WHERE waiting AND stale = 1"))
    db.executemany("UPDATE handoffs SET stale = ? WHERE key = ?", ((key in stale, key) for key in changed))
    record_changed(db, Changed(handoffs=changed))


def _update_waits(db: Db) -> None:
    """What each job waits on lies in other name groups, so it is worked out for all that come after any."""
    keys = """SELECT key FROM handoffs INDEXED BY dependent_handoffs
        WHERE waiting AND json_extract(data, '$.after') IS NOT NULL"""
    for job in handoffs.select(db, f"key IN ({keys})"):
        if (topics := unfinished_predecessors(db, job)) != job.waits_on:
            db.execute("UPDATE handoffs SET waits_on = ? WHERE key = ?", (json.dumps(topics), job.key))
            record_changed(db, Changed(handoffs={job.key}))
