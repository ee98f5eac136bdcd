"""Who has heard a handoff or its answer, and which open windows have not: for `handoff show` and `status`."""

import datetime
from collections.abc import Collection, Iterator

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import ago
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import asks_nothing
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import Inbox
from aimemory_vault.handoffs.model import Handoff, Related
from aimemory_vault.handoffs.reading import HandoffView, find_handoff, handoff_view
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import USER
from aimemory_vault.log.listing import EventView, event_view
from aimemory_vault.project import Project
from aimemory_vault.sessions.caller import open_windows
from aimemory_vault.sessions.delivered import Delivered, answer_key, waiting_key
from aimemory_vault.sessions.live import LiveSession
from aimemory_vault.worktrees.checkouts import all_copies


@dataclass
class Window:
    session: str
    harness: str
    agent: str
    worktree: str
    branch: str | None
    working: bool  # known only with capture on


@dataclass
class Delivery:
    file: str  # for an answer, of the handoff that asked
    topic: str
    title: str | None
    kind: str  # handoff or answer
    to: list[str]
    heard: bool
    unheard_by: list[Window]


@dataclass
class HandoffDetail:
    handoff: HandoffView
    events: list[EventView]
    related: list[Related]
    text: str | None  # of its file, secrets masked
    delivery: Delivery | None
    diff_command: str | None  # for a review request, on this machine


def show_handoff(project: Project, name: str) -> HandoffDetail:
    with project.reading() as db:
        return detail_of(db, project.vault, find_handoff(db, name))


def detail_of(db: Db, vault: Vault, handoff: Handoff) -> HandoffDetail:
    from aimemory_vault.sessions.review import diff_command  # which `status` need not load

    logged = events.by_ids(db, (step.event for step in handoff.steps if step.role != "named")).values()
    return HandoffDetail(
        handoff=handoff_view(handoff),
        events=[event_view(db, event) for event in logged],
        related=handoff.related,
        text=documents.text_of(db, handoff.document) if handoff.document else None,
        delivery=next(_deliveries(db, vault, [handoff]), None),
        diff_command=diff_command(vault, handoff),
    )


def users_deliveries(db: Db, vault: Vault) -> list[Delivery]:
    """What the user has lately sent or answered, newest first."""
    found = handoffs.with_party(db, USER, ago(datetime.timedelta(days=7))[:10], 50)
    shown = {handoff.key: handoff for handoff in (_question_behind(db, one) for one in found)}
    return [one for one in _deliveries(db, vault, shown.values()) if USER not in one.to] if shown else []


def _question_behind(db: Db, handoff: Handoff) -> Handoff:
    """For a reply of the user's, the handoff to the user that it has answered; else itself."""
    for other in handoff.related if handoff.sender == USER else ():
        asked = handoffs.by_key(db, other.thread) if other.role == "re" and other.thread else None
        if asked and USER in asked.recipients and not asked.waiting and not asks_nothing(asked):
            return asked
    return handoff


def _deliveries(db: Db, vault: Vault, found: Collection[Handoff]) -> Iterator[Delivery]:
    """Of each handoff while it waits, then of its answer. One with nothing to hear has none."""
    roster, windows = events.roster_of(db), {c: session for session, c in open_windows(str(vault.store))}
    roots = [vault.root, *(copy.vault.root for copy in all_copies(vault))]
    anybody = Delivered.to_anybody(str(vault.store), *map(str, roots))
    for handoff in found:
        is_answered = handoff.status in ("answered", "closed") and not asks_nothing(handoff)
        closers = {step.agent for step in handoff.steps if step.role == "closed"}
        replies, senders = handoffs.replies_to(db, handoff), [c for c in windows if c.has_sent(handoff.file)]
        if is_answered and handoff.sender and (replies or closers != {handoff.sender}):
            kind, to = "answer", [handoff.sender]
            key = waiting_key(replies[-1]) if replies else answer_key(handoff)
            is_received = bool(replies) and replies[-1].status in ("received", "answered", "closed")
            meant = senders or [caller for caller in windows if roster.reaches(handoff.sender, caller.agent)]
        elif handoff.status in ("open", "received"):
            kind, to = "handoff", handoff.recipients
            key, is_received = waiting_key(handoff), handoff.status == "received"
            others = (caller for caller in windows if caller not in senders)
            meant = [c for c in others if Inbox(db, roster, c.agent, c.harness).is_pending(handoff)]
        else:
            continue
        unheard = [_window(windows[caller], caller.agent) for caller in meant if key not in caller.delivered]
        is_heard = is_received or key in anybody
        yield Delivery(handoff.file, handoff.topic, handoff.title, kind, to, is_heard, unheard)


def _window(live: LiveSession, agent: str) -> Window:
    return Window(live.key, live.harness, agent, live.project, live.branch or None, live.is_working)
