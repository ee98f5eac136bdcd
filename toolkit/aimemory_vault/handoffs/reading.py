"""Listing handoffs, and finding the one that a user means."""

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import today
from aimemory_vault.base.names import folded, handoff_path
from aimemory_vault.base.origins import Located
from aimemory_vault.base.problems import Failure, did_you_mean, pick
from aimemory_vault.documents.fields import HandoffHeader
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import Inbox
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.handoffs.status import STATUSES
from aimemory_vault.log.agents import read_agent
from aimemory_vault.log.tables import roster_of
from aimemory_vault.project import Project


@dataclass
class HandoffView(HandoffHeader, Located):
    topic: str
    file: str
    document: str | None
    title: str | None
    summary: str
    status: str
    reason: str
    waiting: bool
    stale: bool
    overdue: bool
    sender: str | None
    recipients: list[str]
    pending: list[str]
    waits_on: list[str]
    actions: list[str]
    note: str


@dataclass
class HandoffList:
    handoffs: list[HandoffView]
    summary: str


def list_handoffs(project: Project, status: str | None, to: str | None, by: str | None = None) -> HandoffList:
    """The waiting ones first, most urgent at the top; then the rest, newest first; untracked ones last."""
    status = pick(status, ("waiting", *STATUSES), "status") if status else None
    with project.reading() as db:
        roster = roster_of(db)
        found = handoffs.waiting(db)
        if status != "waiting":
            found += sorted(handoffs.not_waiting(db), key=lambda handoff: handoff.status == "untracked")
            found = [handoff for handoff in found if status in (None, handoff.status)]
        if to and (name := read_agent(to)[0] or to):
            inbox = Inbox(db, roster, name, project.caller_named(name).harness)
            found = list(filter(inbox.is_pending if status == "waiting" else inbox.is_addressed, found))
        if by and (name := read_agent(by)[0] or by):
            found = [handoff for handoff in found if handoff.sender and roster.reaches(name, handoff.sender)]
        return HandoffList(list(map(handoff_view, found)), handoffs.tally(db))


def find_handoff(db: Db, name: str) -> Handoff:
    """By path, by the name of its file or its note, or by topic; never by prefix."""
    path = "/" + folded(name).replace("\\", "/").removesuffix(".md") + ".md"
    last = path.rpartition("/")[2].removesuffix(".md")
    bare = last.removeprefix("handoff_")
    rows = handoffs.names(db)
    keys = (
        [key for key, _, document in rows if name == document or (name == key and "/" in key)]
        or [key for key, _, file in rows if file and "/" in file and path.endswith(f"/{folded(file)}")]
        or [key for key, _, _ in rows if folded(key) == bare and (bare != last or name.endswith(".md"))]
        or [key for key, topic, _ in rows if bare in (folded(topic), folded(key))]
        or [key for key, topic, _ in rows if folded(handoff_path(key, topic)).endswith(f"/{last}.md")]
    )
    found = handoffs.by_keys(db, keys[:20])
    if len(found) == 1:
        return found[0]
    if found:
        candidates = ", ".join(f"{handoff.file} ({handoff.status})" for handoff in found)
        raise Failure("ambiguous_handoff", f"'{name}' could be any of: {candidates}", "name the file in full")
    hint = did_you_mean(bare, {row.topic for row in rows}) or "see `aimemory handoff list`"
    raise Failure("no_handoff", f"there is no handoff called '{name}'", hint)


def handoff_meant(db: Db, name: str) -> Handoff:
    """To act on or wait for. A topic that was used again may mean the new one, whose answer is another."""
    handoff = find_handoff(db, name)
    if folded(name) == folded(handoff.topic) and latest_version(db, handoff).is_settled:
        again = "key GLOB ? AND key NOT GLOB '*-reply*' ORDER BY seq DESC LIMIT 1"
        for later in handoffs.select(db, again, f"{handoff.topic}-[2-9].{handoff.sender}"):
            message = f"'{name}' could be {handoff.file} ({handoff.status}) or {later.file} ({later.status})"
            raise Failure("ambiguous_handoff", message, "name the file in full")
    return handoff


def latest_version(db: Db, handoff: Handoff) -> Handoff:
    """The last of its amendments, or itself."""
    seen = {handoff.key, None}
    while later := [r.thread for r in handoff.related if r.role == "amendment" and r.thread not in seen]:
        seen.add(later[-1])
        handoff = handoffs.by_key(db, later[-1] or "") or handoff
    return handoff


def handoff_view(handoff: Handoff) -> HandoffView:
    note = handoff_path(handoff.key, handoff.topic)
    return HandoffView.of(handoff, handoff.origin, overdue=is_overdue(handoff), note=note)


def is_overdue(handoff: Handoff) -> bool:
    return handoff.waiting and bool(handoff.reply_by and handoff.reply_by < today())
