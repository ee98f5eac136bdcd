"""The lines and small sections that several kinds of note share."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from aimemory_vault.base.database import Db, column
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, label, prose, shorten
from aimemory_vault.base.names import PAGES, day_path, page_path
from aimemory_vault.base.origins import Origin
from aimemory_vault.desk import Item
from aimemory_vault.log.bodies import PROVISIONAL_MARKS
from aimemory_vault.log.format import Event
from aimemory_vault.log.headers import UNKNOWN_TYPE
from aimemory_vault.memory.decisions import Decision
from aimemory_vault.notes import links
from aimemory_vault.notes.markup import bullets, callout, dotted, listing
from aimemory_vault.notes.note import Note, Property, compose

MOST_LINKS = 50  # in a section of related documents or handoffs

_TYPE_WORDS = {
    "WORK_START": "Started",
    "WORK_END": "Ended",
    "HANDOFF_RECEIVED": "Received",
    "HANDOFF_CLOSED": "Closed",
    "PROJECT_BOOTSTRAPPED": "Setup",
    "RE_ENGAGED": "Session",
    UNKNOWN_TYPE: "Event",
}
_PLAIN_STATES = ("open", "working", "complete", "ended", "answered", "closed")  # a heading says as much
_STATE_WORDS = {"proposed": "Memory to review", "standing": "Decided", "quiet": "Gone quiet"}
_VERDICTS = {"approve": "approved", "changes": "changes requested"}


@lru_cache(maxsize=256)
def type_words(types: str) -> str:
    words = (_TYPE_WORDS.get(kind) or kind.replace("_", " ").capitalize() for kind in types.split("+"))
    return " + ".join(words)


def timeline(latest: Sequence[Event], total: int, agent: str | None = None, with_date: bool = True) -> str:
    """The last of `total` events. It is clear who `agent` is, so only the others are named."""
    lines = []
    for event in latest:
        if not is_withdrawn(event):
            when = spoken(event.stamp) if with_date else (event.time or "")[:5]
            who = links.agent(event.agent) if event.agent not in (None, agent) else None
            kind = "Files" if event.type.startswith("FILES_") else type_words(event.type)
            lines.append(dotted(when, who, f"**{kind}** {links.event(event)}"))
    return bullets(lines, links.more(total - len(latest), "event", "earlier"))


def is_withdrawn(event: Event) -> bool:
    """An end that a hook logged only to go into a commit, once a later one has replaced it."""
    is_replaced = event.type == "WORK_END" and not event.outcome
    return is_replaced and any(mark in event.body for mark in PROVISIONAL_MARKS)


def item_lines(items: Iterable[Item], with_date: bool = True, more: str = "") -> str:
    return bullets((_item_line(item, with_date) for item in items), more)


def _item_line(item: Item, with_date: bool) -> str:
    facts = dotted(
        route(item),
        item.window and f"go to {item.window}",
        item.branch and f"on {item.branch}",
        spoken(item.at) if with_date else (item.at or "")[11:16],
        item.reply_by and f"reply by {item.reply_by}",
        counted(len(item.commits), "commit") if item.commits else None,
    )
    if item.kind == "session":  # all of it inside links, which a rescue takes out
        title, about, detail = (_link(item, text) for text in (item.title or "A session", facts, item.detail))
    else:
        title, about, detail = _link(item, item.title), prose(facts), prose(item.detail)
    word = state_word(item)
    lines = [(word and f"**{word}:** ") + title + (about and f" *{about}*")]
    if detail:
        lines.append(f"  — {detail}")  # the dash keeps the words from starting a list or a heading
    lines += (f"  - **Decided:** {prose(text)}" for text in item.decisions)
    return "\n".join(filter(None, lines))


def state_word(item: Item) -> str:
    word = "" if item.state in _PLAIN_STATES else _STATE_WORDS.get(item.state, item.state.capitalize())
    setbacks = ("reverted" * item.reverted, "tests failed" * item.tests_failed)
    words = ", ".join(filter(None, (word, *setbacks, _VERDICTS.get(item.verdict or ""))))
    return words[:1].upper() + words[1:]


def route(item: Item) -> str:
    if item.kind == "handoff":
        return f"{item.agent or 'unknown'} → {', '.join(item.to) or 'unknown'}"
    return item.agent or ""


def _link(item: Item, words: str) -> str:
    if not words or not item.note:
        return prose(words)
    date = (item.at or "")[:10]
    if item.note == day_path(date):  # an event with no note of its own
        return f"[[{date}#^{item.id}|{label(words)}]]"
    return links.to_note(item.note, words, limit=len(words))


def decision_properties(stated: Sequence[Decision], successor: Event | None) -> dict[str, Property]:
    return {
        "decisions": [shorten(decision.text, 300) for decision in stated],
        "standing": stated[0].status == "standing" if stated else None,
        "superseded_by": successor and links.event(successor),
    }


def superseded_callout(successor: Event | None) -> str:
    return callout("warning", "Superseded", links.event(successor)) if successor else ""


def documents_named(db: Db, seqs: str, key: str) -> str:
    """The section of the documents that some events name. `seqs` is the query for them, given `key`."""
    sql = f"""SELECT DISTINCT d.path FROM event_links l
        CROSS JOIN documents d ON d.key = l.name OR d.name = l.name
        WHERE l.seq IN ({seqs}) AND +d.kind = 'document' AND d.path != 'PROJECT_OVERVIEW.md'
        ORDER BY d.path LIMIT ?"""
    return listing("Documents", map(links.source, column(db, sql, key, MOST_LINKS)))


def from_elsewhere(origin: Origin | None, name: str) -> str:
    where = f"the branch {prose(origin.branch)}" if origin and origin.branch else "other branches"
    text = "This checkout does not have this text, so it is shown here."
    return in_no_file(origin, name) or callout("info", f"From {where}", text)


def in_no_file(origin: Origin | None, name: str) -> str:
    if not origin or not origin.is_kept:
        return ""
    text = "Its branch was left, or git or an edit took it out, and this clone keeps it. To remove it, run"
    return callout("info", "No file holds this", f"{text} aimemory erase {prose(name)}")


def list_page(key: str, summary: str, *blocks: str) -> Note:
    return compose(page_path(key), "index", summary, {}, f"# {PAGES[key]}", *blocks, links.WAY_BACK)
