"""A handoff, and what one event says of it before any name is resolved."""

import re
from collections.abc import Iterable
from dataclasses import field
from typing import NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import short_hash, slug
from aimemory_vault.base.origins import Origin
from aimemory_vault.documents.fields import ANSWERS, SEND_TYPES, HandoffHeader, asks_nothing, name_group_of
from aimemory_vault.handoffs.references import Reference, Send, handoff_references, split_sends
from aimemory_vault.log.agents import ANYONE, USER, Roster, read_agent, read_recipients
from aimemory_vault.log.bodies import listed, read_caps, read_fields
from aimemory_vault.log.format import Event

ACTS = ("sent", "received", "closed")
STUCK = ("blocked", "partial")
NAMELESS = "no file named"  # the name group of the sends, receipts and closes that name no handoff
ALL_AT_WORK = "(all at work)"  # follows the recipients for which `all` stood at the send

_LOOSE = {"multimodal": ("imageinput", "multimodalvideo"), "vision": ("imageinput",), "shell": ("shellexec",)}


class Step(NamedTuple):
    """An event's part in a handoff."""

    event: str
    role: str  # sent, received, closed, answered or named
    agent: str | None
    stamp: str


class Related(NamedTuple):
    """A reply to a handoff, an amendment of it, or the handoff that it answers."""

    role: str  # reply (named in a close), answer (by its Re), appended, amendment, or re
    name: str
    author: str | None
    document: str | None
    thread: str | None = None  # its key, where it is a handoff of its own; results show it by this name
    topic: str | None = None


class Claim(NamedTuple):
    """A receipt, which keeps others off a handoff. A job's ending is told in the same form."""

    id: str
    event: str
    agent: str
    session: str | None
    stamp: str
    branch: str | None
    is_released: bool = False
    words: str = ""  # with which its holder gave it back, or finished it

    def as_taken(self, handoff: "Handoff") -> str:
        who = f"{self.agent} (session {self.session})" if self.session else self.agent
        where = f", on {self.branch}" if self.branch else ""
        return f"{who} took {handoff.file} up at {spoken(self.stamp[:16])}{where}"


class Uptake(NamedTuple):
    """A recipient's receipt or close of a handoff that nothing had announced, or its close of any other."""

    seq: int
    sender: str | None
    recipient: str
    is_announced: bool = False


@dataclass
class Handoff(HandoffHeader):
    """A handoff and all that is known of it."""

    key: str
    name_group: str  # see `name_group_of`
    topic: str
    file: str  # the name by which agents know it
    document: str | None = None  # its path in the vault, if it is there
    title: str | None = None
    summary: str = ""
    sender: str | None = None
    recipients: list[str] = field(default_factory=list)
    pending: list[str] = field(default_factory=list)  # for whom it waits; else, who has not closed it
    inboxes: list[str] = field(default_factory=list)  # those of its parties that are no agent, as an alias
    rank: int = 2
    zone: str = ""  # the offset of its date, if its send states one
    seq: int | None = None  # of the event that sent it, else of its first receipt or close
    is_announced: bool = False  # an event sends it, or its file says that it is open
    actions: list[str] = field(default_factory=list)
    file_status: str = ""  # the words of its file's Status field
    reopened: str = ""  # if that field has opened it again, what tells this time from any other
    is_for_all: bool = False
    is_heard: bool = False  # a hook has told this answer in this clone, and no receipt is logged yet
    status: str = "untracked"
    reason: str = ""
    evidence: str | None = None  # the event behind the status
    waiting: bool = False
    stale: bool = False
    waits_on: list[str] = field(default_factory=list)  # the topics in `after` that are not done
    claims: list[Claim] = field(default_factory=list)  # since it was last opened
    ending: Claim | None = None  # who settled it, and where
    review: str | None = None  # the verdict of the replies to it
    steps: list[Step] = field(default_factory=list)
    related: list[Related] = field(default_factory=list)
    origin: Origin | None = field(default=None, compare=False)  # of its file, else of its first event

    @property
    def first_send(self) -> Step | None:
        return next((step for step in self.steps if step.role == "sent"), None)

    @property
    def is_job(self) -> bool:
        return self.type == "TASK"

    @property
    def is_for_any(self) -> bool:
        return "any-capable" in self.recipients and not asks_nothing(self)

    @property
    def is_open_job(self) -> bool:
        """One in the queue, which its sender may take as well."""
        return self.is_job and self.is_for_any

    @property
    def is_settled(self) -> bool:
        return not self.waiting and self.status != "untracked"

    @property
    def may_be_withdrawn(self) -> bool:
        """A job that its sender or the user closed, which is no evidence that it was done."""
        return bool(self.is_job and self.ending and not self.is_worker(self.ending.agent))

    @property
    def claim(self) -> Claim | None:
        """The one that stands, as far as the log knows."""
        return next((claim for claim in self.claims if not claim.is_released), None)

    @property
    def is_plain_answer(self) -> bool:
        """One that need only be heard: it neither blocks nor asks for anything."""
        is_for_anyone = not self.recipients or any(name in ANYONE for name in self.recipients)
        is_answer = self.type in ANSWERS and asks_nothing(self)
        return is_answer and not is_for_anyone and self.priority != "BLOCKING" and not self.actions

    def was_received_by(self, agent: str) -> bool:
        receivers = [step.agent for step in self.steps if step.role == "received"]
        return agent in receivers or any(claim.agent == agent for claim in self.claims)

    def is_outgoing_for(self, agent: str | None) -> bool:
        """Whether it sent this to others only. A note to oneself, as for the next window, is incoming too."""
        if agent is None or agent != self.sender or agent in self.recipients:
            return False
        return not (self.is_open_job and self.was_received_by(agent))

    def is_worker(self, agent: str) -> bool:
        return agent != USER and not self.is_outgoing_for(agent)


class Mention(NamedTuple):
    """What one event says of handoffs."""

    event: Event
    role: str  # one of ACTS; `answered` for a *_DONE, or a WORK_END that is not stuck; else `named`
    references: list[Reference]
    text: str
    parties: list[str]  # a send's recipients, or the sender that a receipt or close names
    receipt: str | None = None
    created: tuple[Reference, ...] = ()  # for a send that names no file: those its author had just made
    mid_line: bool = False

    @property
    def own_name(self) -> str:
        """What a send is called if it has no file: its first words, and a hash that no merge changes."""
        mark = short_hash(f"{self.event.id} {self.parties} {self.text}", 6)
        return f"{slug(purpose(self.text), 30) or 'message'}-{mark}"

    def is_for(self, agent: str, roster: Roster) -> bool:
        """Whether this send may be meant for an agent."""
        return any(roster.acts_for(agent, roster.resolve(to)) for to in self.parties or [""])

    def stated(self, name: str) -> str:
        """A `Name: value` line below the first, which is free text."""
        return read_fields(self.text.partition("\n")[2]).get(name, "")

    @property
    def name_groups(self) -> set[str]:
        name_groups = {name_group_of(reference.name) for reference in (*self.references, *self.created)}
        if self.receipt:
            name_groups.add(f"id={self.receipt}")
        elif self.role in ACTS and not self.references:
            name_groups.add(NAMELESS)
        if self.role == "sent":
            name_groups.add(name_group_of(self.own_name))
        return name_groups


def may_mention(event: Event) -> bool:
    return "HANDOFF" in event.type or "handoff" in event.body.lower()


def read_mentions(event: Event, created: list[Reference]) -> list[Mention]:
    types, text = event.types, read_caps(event.body)[1]
    roles = [role for role in ("received", "closed") if f"HANDOFF_{role.upper()}" in types]
    mentions = []
    if SEND_TYPES.intersection(types):
        text, sends = split_sends(text)
        if len(sends) <= 1 and not roles:
            whole = Send(sends[0].recipients, f"{sends[0].text}\n{text}") if sends else _without_arrow(text)
            return [_send(event, whole, handoff_references(whole.text), created)]
        for_all = [] if roles else handoff_references(text)  # a file named above the arrows
        mentions = [_send(event, send, handoff_references(send.text) or for_all, created) for send in sends]
        if not sends:  # the first name is that of the handoff which it receives or closes
            mentions = [_send(event, _without_arrow(text), handoff_references(text)[1:], created)]
    references = handoff_references(text)
    sender = re.match(r"\s*(?:←|<-) ?([^\s:：]+)[:：]", text) or re.search(r"\bfrom=([^\W\d][\w.-]*)", text)
    parties = [name] if sender and (name := read_agent(sender[1])[0]) else []
    if roles:
        receipt = re.search(r"(?<![\w-])id=(\S{1,200})", text)
        acts = [
            Mention(event, role, references, text, parties, receipt[1] if receipt else None) for role in roles
        ]
        return acts + mentions
    finishes = any(name == "WORK_END" or name.endswith("_DONE") for name in types)
    role = "answered" if finishes and event.outcome not in STUCK else "named"
    return [Mention(event, role, references, text, []), *mentions] if references else mentions


def _send(event: Event, send: Send, references: list[Reference], created: list[Reference]) -> Mention:
    made = () if references else tuple(created)
    return Mention(event, "sent", references, send.text, send.recipients, None, made, send.mid_line)


def _without_arrow(text: str) -> Send:
    pair = re.search(r"\bto=(\S+)", text)
    return Send(read_recipients(read_fields(text).get("to") or (pair[1] if pair else "")), text)


def purpose(text: str) -> str:
    """A send's words, without the file name and the priority that end it."""
    words = re.split(r"(?:See |\()?(?:\S*/)?handoff_|Priority\b", text[:600])[0].strip()
    return shorten(words or text, 300)


def can(capabilities: Iterable[str], needs: str | None) -> bool:
    """`WebSearch` is `web-search`, and `Multimodal` is any way of seeing."""
    has = set(map(_bare, capabilities))
    wanted = (need for need in map(_bare, listed(needs or "")) if need not in ("", "none"))
    return all(has & {need, *_LOOSE.get(need, ())} for need in wanted)


def _bare(capability: str) -> str:
    return re.sub(r"\(.*|[\W_]", "", capability.lower())
