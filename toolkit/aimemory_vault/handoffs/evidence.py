"""The files and events that speak of each handoff, and what they say: who wrote it, for whom, and when."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import field
from typing import Any

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.dates import date_in, read_stamp
from aimemory_vault.base.names import folded
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents import fields
from aimemory_vault.documents.format import Document
from aimemory_vault.handoffs.model import ACTS, ALL_AT_WORK, Handoff, Mention, Related, Step, purpose
from aimemory_vault.handoffs.references import Reference
from aimemory_vault.log.agents import USER, Roster, is_short_for, read_agent

_VAULT_FOLDER = regex(r"(?i)(?:\./|(?:.*/)?aimemory/(?:.*/)?|(?:handoffs|archive)/(?:.*/)?)?")
_LABEL = regex(r"(?i)^(?:handoff|交接|핸드오프)(?: ?[:：—–]| -) ?")


@dataclass(eq=False)
class Evidence:
    """What one handoff has left behind: its file, and the events that name it."""

    key: str
    name: str
    topic: str
    author: str | None = None
    document: Document = field(default_factory=lambda: Document(""))  # empty if the file is not here
    outside: bool = False
    fileless: bool = False  # a HANDOFF event is all that there is of it
    named_in: list[Mention] = field(default_factory=list)  # all sends, receipts and closes with its name
    mentions: list[Mention] = field(default_factory=list)  # those that are linked to it
    related: list[Related] = field(default_factory=list)
    parent: "Evidence | None" = None  # the handoff under which this reply is folded
    followers: dict[str, "Evidence"] = field(default_factory=dict)  # by file, those whose Re names it
    re: "Evidence | None" = None  # the handoff that it answers or amends
    is_amendment: bool = False

    @property
    def path(self) -> str | None:
        return self.document.path or None

    @property
    def file(self) -> str:
        return self.path or (self.key if self.outside else f"handoff_{self.name}.md")

    @property
    def root(self) -> "Evidence":
        evidence = self
        while evidence.parent:
            evidence = evidence.parent
        return evidence

    @property
    def stated(self) -> fields.HandoffHeader:
        return fields.HandoffHeader(**fields.read_values(self.document.fields))

    @property
    def stated_status(self) -> str | None:
        return fields.read_status(self.document.fields.get("status", ""))

    @property
    def has_complete_header(self) -> bool:
        return (
            bool(self.document.sender and self.document.recipients)
            and self.stated.type in fields.HANDOFF_KINDS
        )

    @property
    def sends(self) -> list[Mention]:
        return self.acts("sent")

    def acts(self, *roles: str) -> list[Mention]:
        return [mention for mention in self.mentions if mention.role in roles]

    def onward_sends(self, sender: str | None) -> list[Mention]:
        """Without those that hand it back."""
        return self.sends[:1] + [send for send in self.sends[1:] if send.parties != [sender]]


class Catalog:
    """The evidence of each handoff, found by the names that events and files use for it."""

    def __init__(self, documents: Iterable[Document], roster: Roster) -> None:
        self.roster = roster
        self.by_key: dict[str, Evidence] = {}
        self._by_name: dict[str, list[Evidence]] = defaultdict(list)
        self._by_topic: dict[str, list[Evidence]] = defaultdict(list)
        for document in sorted(documents, key=lambda d: (d.path.count("/"), d.path)):
            if name := fields.handoff_name(document.path):
                topic, author = self.split(name, document.sender)
                key = document.path if name in self.by_key else name
                self._add(Evidence(key, name, topic, document.sender or author, document))

    def split(self, name: str, sender: str | None = None) -> tuple[str, str | None]:
        """Topic and author. A suffix is an author only if it is a known agent or the header's From."""
        name = fields.undated(name)
        for separator in re.finditer(r"(?<=.)[._]", name):
            suffix = read_agent(name[separator.end() :])[0]
            if suffix and (suffix == sender or self.roster.knows(suffix)):
                return name[: separator.start()], suffix
            if suffix and sender and re.fullmatch(rf"{re.escape(sender)}-\d\d?", suffix):
                return name[: separator.start()], sender  # its author's second file on this topic
        return name, None

    def find(self, reference: Reference, fits: Callable[[Evidence], bool] | None = None) -> Evidence | None:
        """By exact name, then by exact topic if only one fits; never by prefix."""
        candidates = self._candidates(reference)
        if len(candidates) > 1:
            candidates = list(filter(fits, candidates))
        return candidates[0] if len(candidates) == 1 else None

    def admit(self, reference: Reference) -> None:
        """Make sure that a handoff which only the log names exists."""
        if self._candidates(reference):
            return
        name, path = reference.name, reference.path
        if self._is_outside(reference):
            self.by_key[path] = Evidence(path, name, *self.split(name), outside=True)
        else:
            self._add(Evidence(name, name, *self.split(name)))

    def admit_fileless(self, send: Mention) -> Evidence:
        """The handoff of a send that has no file. Receipts may have named it already."""
        if (name := send.own_name) not in self.by_key:
            self._add(Evidence(name, name, name))
        self.by_key[name].fileless = True
        return self.by_key[name]

    def _add(self, evidence: Evidence) -> None:
        self.by_key[evidence.key] = evidence
        self._by_name[folded(evidence.name)].append(evidence)
        self._by_topic[folded(evidence.topic)].append(evidence)

    def _is_outside(self, reference: Reference) -> bool:
        # A vault can have any name, so an unknown folder may be this one if the file is here.
        is_here = any(evidence.path for evidence in self._by_name[folded(reference.name)])
        return "../" in reference.folder or not (is_here or _VAULT_FOLDER.fullmatch(reference.folder))

    def _candidates(self, reference: Reference) -> list[Evidence]:
        def closeness(evidence: Evidence) -> tuple[bool, int]:
            return evidence.name == reference.name, len(evidence.file) * reference.path.endswith(
                evidence.file
            )

        if self._is_outside(reference):
            return [self.by_key[reference.path]] if reference.path in self.by_key else []
        if named := self._by_name[folded(reference.name)]:
            return [max(named, key=closeness)]
        topic, author = self.split(reference.name)
        return [one for one in self._by_topic[folded(topic)] if not author or one.author in (author, None)]


def facts_of(evidence: Evidence, roster: Roster) -> Handoff:
    """A handoff with all but its status."""
    document, sends, acts = evidence.document, evidence.sends, evidence.acts(*ACTS)
    first = next(iter(sends or acts), None)
    sender = _sender(evidence, roster)
    onward = evidence.onward_sends(sender)
    takers = [m.event.agent for m in acts if m.event.agent and m.event.agent not in (sender, USER)]
    repliers = [other.author for other in evidence.related if other.role == "reply" and other.author]
    addresses = _addresses(evidence, onward, roster) or takers or repliers
    recipients = list(dict.fromkeys(map(roster.resolve, addresses)))
    header = _header(evidence, onward)
    # Whatever the clocks say, nothing is received or answered before it is sent.
    in_order = sorted(evidence.mentions, key=lambda m: m is not first and not _makes_it(m, first))
    appended = [Related("appended", evidence.file, who or None, None) for who in document.replies]
    return Handoff(
        **header,
        key=evidence.key,
        name_group=fields.name_group_of(evidence.name),
        topic=evidence.topic,
        file=evidence.file,
        document=evidence.path,
        title=_LABEL.sub("", document.title) or None,
        summary=document.summary or purpose(sends[0].text if sends else ""),
        sender=sender,
        recipients=recipients,
        inboxes=[name for name in (sender, *recipients) if name and roster.is_inbox(name)],
        rank=fields.PRIORITIES.index(header["priority"] or "NORMAL"),
        zone=sends[0].event.zone if sends else "",
        seq=first.event.seq if first else None,
        is_announced=bool(sends) or evidence.stated_status == "open",
        actions=document.actions,
        file_status=fields.status_words(document.fields.get("status", "")),
        is_for_all="all" in recipients or ALL_AT_WORK in document.fields.get("to", ""),
        steps=[Step(m.event.id, m.role, m.event.agent, m.event.stamp) for m in in_order],
        related=evidence.related + appended,
    )


def _header(evidence: Evidence, sends: list[Mention]) -> dict[str, Any]:
    """The file beats the event that first sent it, and a later send beats both."""
    header = fields.read_values(evidence.document.fields)
    for send in sends:
        said = {
            "priority": fields.priority_in(send.text) or _priority_of_all_arrows(send),
            "reply_by": send.text.partition("Reply by:")[2].strip(),
        }
        for name, value in said.items():
            if value and not (send is sends[0] and header[name]):
                header[name] = value
    if sends and "verdict" not in evidence.document.fields:
        header["verdict"] = fields.read_verdict(sends[0].stated("verdict"))
    dates = [send.event.stamp for send in sends[:1]] + [_stamp_in(header["date"]), date_in(evidence.file)]
    header["date"] = next(filter(None, dates + [m.event.stamp for m in evidence.mentions]), None)
    header["reply_by"] = _stamp_in(header["reply_by"])[:10] or None
    return header


def _makes_it(mention: Mention, first: Mention | None) -> bool:
    """As the sender's FILES_CREATED does, before its send."""
    return bool(first and mention.event.agent == first.event.agent and mention.event.seq < first.event.seq)


def _addresses(evidence: Evidence, sends: list[Mention], roster: Roster) -> list[str]:
    """Those of its sends. The file corrects the first send, unless its recipient has done the work."""
    sent, stated = [name for send in sends for name in send.parties], evidence.document.recipients
    first = sends[0].parties if sends else []
    if not stated or not first:
        return sent or stated
    if set(first) & set(stated):
        return sent + stated
    doers = [mention.event.agent for mention in evidence.acts("closed", "answered")]
    doers += [other.author for other in evidence.related if other.role in ("answer", "reply")]
    is_done = any(not doer or sends[0].is_for(doer, roster) for doer in doers)
    is_role = not evidence.has_complete_header and any(map(roster.knows, first))  # as in `To: reviewer`
    if is_done or is_role or any(_may_be_one(a, b, roster) for a in first for b in stated):
        return sent
    return stated + sent[len(first) :]


def _may_be_one(name: str, other: str, roster: Roster) -> bool:
    is_alike = is_short_for(name, other) or is_short_for(other, name)
    return is_alike or roster.group(roster.resolve(name)) == roster.group(roster.resolve(other))


def _sender(evidence: Evidence, roster: Roster) -> str | None:
    """The file's author, else whoever logged the send. An author's nickname is replaced by its logged id."""
    author = evidence.author and roster.resolve(evidence.author)
    logger = next((send.event.agent for send in evidence.sends), None)
    if logger and author:
        signs_the_name = evidence.name.lower().endswith((f".{logger}", f"_{logger}"))
        is_nickname = author not in roster.agents and (signs_the_name or roster.acts_for(logger, author))
        return logger if is_nickname else author
    named = (name for receipt in evidence.acts("received", "closed") for name in receipt.parties)
    return logger or author or next(map(roster.resolve, named), None)


def _priority_of_all_arrows(send: Mention) -> str | None:
    last_line = send.event.body.rpartition("\n")[2]
    return fields.priority_in(last_line) if last_line.startswith("Priority") else None


def _stamp_in(text: str | None) -> str:
    text = (text or "")[:100]
    read = read_stamp(text)
    return str(read[0]) if read and read[0].date else date_in(text) or ""
