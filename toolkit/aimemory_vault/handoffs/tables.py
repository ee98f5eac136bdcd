"""Questions about handoffs."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimemory_vault.base import origins
from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.handoffs.model import Claim, Handoff, Related, Step, Uptake
from aimemory_vault.log import tables as events

NEWEST_FIRST = "ORDER BY date DESC, seq DESC, key DESC"
IS_JOB = "json_extract(data, '$.type') = 'TASK'"
_IN_TURN = "ORDER BY stale, rank, date, seq, key"  # by priority, then age, with the stale ones last
_WAITING_AT = f"SELECT handoff FROM routes WHERE state IN ('open', 'taken') AND +recipient {AMONG}"
_DONE_JOBS = f"FROM handoffs INDEXED BY jobs WHERE {IS_JOB} AND status IN ('answered', 'closed')"


class HandoffName(NamedTuple):
    key: str
    topic: str
    document: str | None


def select(db: Db, condition: str, *parameters: object) -> list[Handoff]:
    found = []
    rows = db.execute(f"SELECT data, stale, waits_on FROM handoffs WHERE {condition}", parameters)
    for data, stale, waits_on in rows:
        handoff = Handoff(**json.loads(data))
        handoff.stale, handoff.waits_on = bool(stale), json.loads(waits_on)
        handoff.claims = list(map(Claim._make, handoff.claims))
        handoff.ending = handoff.ending and Claim._make(handoff.ending)
        handoff.steps = list(map(Step._make, handoff.steps))
        handoff.related = list(map(Related._make, handoff.related))
        if handoff.document:
            handoff.origin = origins.origin_of(db, handoff.document, handoff.document)
        else:
            origin = events.origin_of(db, handoff.steps[0].event) if handoff.steps else None
            handoff.origin = origin and origin._replace(file=None)
        found.append(handoff)
    return found


def by_key(db: Db, key: str) -> Handoff | None:
    return next(iter(select(db, "key = ?", key)), None)


def by_document(db: Db, path: str) -> Handoff | None:
    return next(iter(select(db, "document = ?", path)), None)


def by_keys(db: Db, keys: Sequence[str]) -> list[Handoff]:
    """In that order."""
    found = {handoff.key: handoff for handoff in select(db, f"key {AMONG}", json.dumps(keys))}
    return [found[key] for key in keys]


def of_event(db: Db, event_id: str) -> list[Handoff]:
    return select(db, "key IN (SELECT handoff FROM handoff_events WHERE event = ?) ORDER BY key", event_id)


def replies_to(db: Db, handoff: Handoff) -> list[Handoff]:
    """Those that are handoffs of their own."""
    keys = (other.thread for other in handoff.related if other.role in ("answer", "reply") and other.thread)
    return [reply for key in dict.fromkeys(keys) if (reply := by_key(db, key))]


def relays(db: Db) -> list[Handoff]:
    """The tracked handoffs that relay a decision, newest first."""
    keys = "SELECT key FROM handoffs INDEXED BY relays WHERE json_extract(data, '$.type') = 'DECISION_RELAY'"
    return select(db, f"key IN ({keys}) AND +status != 'untracked' {NEWEST_FIRST}")


def names(db: Db) -> list[HandoffName]:
    return list(map(HandoffName._make, db.execute("SELECT key, topic, document FROM handoffs ORDER BY key")))


def not_waiting(db: Db) -> list[Handoff]:
    """Newest first."""
    return select(db, f"NOT waiting {NEWEST_FIRST}")


def taken_up(db: Db) -> list[Handoff]:
    """Those that were received or answered, and not closed; oldest first."""
    return select(db, "status IN ('received', 'answered') ORDER BY date, key")


def heard(db: Db) -> list[Handoff]:
    return select(db, "status = 'received' AND json_extract(data, '$.is_heard') ORDER BY date, key")


def waiting(db: Db, limit: int = -1) -> list[Handoff]:
    return select(db, f"waiting {_IN_TURN} LIMIT ?", limit)


def open_jobs(db: Db) -> list[Handoff]:
    return select(db, f"waiting AND {IS_JOB} {_IN_TURN}")


def done_jobs(db: Db, limit: int) -> tuple[int, list[Handoff]]:
    """How many there are, and the latest to be finished."""
    order = "ORDER BY coalesce(json_extract(data, '$.ending[4]'), date) DESC, seq DESC, key"
    keys = column(db, f"SELECT key {_DONE_JOBS} {order} LIMIT ?", limit)
    return column(db, f"SELECT count(*) {_DONE_JOBS}")[0], by_keys(db, keys)


def review_of_task(db: Db, task_id: str) -> Handoff | None:
    """The latest request for one."""
    keys = "SELECT key FROM handoffs INDEXED BY reviews WHERE json_extract(data, '$.review_task') = ?"
    found = select(db, f"key IN ({keys}) AND +status != 'superseded' {NEWEST_FIRST} LIMIT 1", task_id)
    return found[0] if found else None


def waiting_count(db: Db) -> int:
    return int(column(db, "SELECT count(*) FROM handoffs WHERE waiting")[0])


def waiting_addresses(db: Db) -> list[str]:
    return column(db, "SELECT DISTINCT recipient FROM routes WHERE state IN ('open', 'taken')")


def waiting_keys(db: Db, addresses: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Those that wait, in three lists: for these addresses, other stale ones, and the rest but for jobs."""
    theirs = set(column(db, _WAITING_AT, json.dumps(addresses)))
    rows = db.execute(f"SELECT key, stale FROM handoffs WHERE waiting {_IN_TURN}").fetchall()
    left_out = theirs.union(column(db, f"SELECT key FROM handoffs WHERE waiting AND {IS_JOB}"))
    return (
        [key for key, _ in rows if key in theirs],
        [key for key, stale in rows if stale and key not in theirs],
        [key for key, stale in rows if not stale and key not in left_out],
    )


def waiting_at(db: Db, addresses: Sequence[str]) -> Iterator[Handoff]:
    """Those that wait at any of these addresses, in their turn. Each is read only when it is asked for."""
    keys = column(
        db, f"SELECT key FROM handoffs WHERE key IN ({_WAITING_AT}) {_IN_TURN}", json.dumps(addresses)
    )
    return (handoff for key in keys for handoff in select(db, "key = ?", key))


def editable(db: Db, most: int) -> list[Handoff]:
    """Those whose files someone is likeliest to change: the newest that wait, and the newest of the rest."""
    newest = f"SELECT key FROM handoffs WHERE document IS NOT NULL AND waiting = ? {NEWEST_FIRST} LIMIT ?"
    return [h for waits in (True, False) for h in select(db, f"key IN ({newest})", waits, most)]


def uptakes(db: Db) -> list[Uptake]:
    sql = """SELECT routes.seq, sender, recipient, json_extract(data, '$.is_announced') AS is_announced
        FROM handoffs JOIN routes ON handoff = key
        WHERE handoffs.seq IS NOT NULL AND recipient != '' AND (state = 'closed' OR NOT is_announced)"""
    return list(map(Uptake._make, db.execute(sql)))


def status_counts(db: Db) -> dict[str, int]:
    return dict(db.execute("SELECT status, count(*) FROM handoffs GROUP BY status"))


def without_file(db: Db) -> int:
    return int(column(db, "SELECT count(*) FROM handoffs WHERE document IS NULL")[0])


def flows(db: Db) -> list[tuple[str, str, int]]:
    """Who has handed work to whom, and how often."""
    sql = """SELECT sender, recipient, count(*) FROM routes WHERE sender IS NOT NULL AND recipient != ''
        GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"""
    return db.execute(sql).fetchall()


def latest(db: Db, limit: int) -> list[Handoff]:
    return select(db, f"key IN (SELECT key FROM handoffs {NEWEST_FIRST} LIMIT ?) {NEWEST_FIRST}", limit)


def with_party(db: Db, agent: str, first_day: str, limit: int) -> list[Handoff]:
    """Those from or to an agent that are dated or logged since a day, newest first."""
    condition = """key IN (SELECT handoff FROM routes WHERE sender = ?1 OR recipient = ?1)
        AND (date >= ?2 OR EXISTS (SELECT 1 FROM handoff_events JOIN events ON id = event
            WHERE handoff = key AND stamp >= ?2))"""
    return select(db, f"{condition} {NEWEST_FIRST} LIMIT ?3", agent, first_day, limit)


def tally(db: Db) -> str:
    """Such as `0 waiting, 29 answered, 84 not tracked in the log`."""
    counts, waiting = status_counts(db), waiting_count(db)
    settled = {
        "received and needing nothing": counts.get("open", 0) + counts.get("received", 0) - waiting,
        "answered": counts.get("answered"),
        "superseded": counts.get("superseded"),
        "closed": counts.get("closed"),
        "not tracked in the log": counts.get("untracked"),
    }
    return ", ".join([f"{waiting:,} waiting", *(f"{n:,} {words}" for words, n in settled.items() if n)])
