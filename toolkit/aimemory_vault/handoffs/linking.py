"""Linking events and files to the handoffs that they concern. What has no evidence stays unlinked."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, takewhile
from operator import is_not

from aimemory_vault.documents import fields
from aimemory_vault.documents.format import Document
from aimemory_vault.handoffs.evidence import Catalog, Evidence
from aimemory_vault.handoffs.model import ACTS, Handoff, Mention, Related, Uptake
from aimemory_vault.handoffs.references import Reference, first_listed_references, handoff_references
from aimemory_vault.handoffs.status import handoff_of
from aimemory_vault.log.agents import ANYONE, PANE, USER, Roster

OVERTAKEN_AFTER = 3  # uptakes of later handoffs

Parties = tuple[str | None, str]  # a sender, if it is known, and a recipient


def build_handoffs(
    mentions: Sequence[Mention], documents: Sequence[Document], roster: Roster, uptakes: Sequence[Uptake] = ()
) -> list[Handoff]:
    """`mentions` are in log order. The result for a name group needs only what is linked to that group.

    Only the sends that name no file also need `uptakes`, which are those of the whole vault.
    """
    catalog = Catalog(documents, roster)
    _admit_logged_names(catalog, mentions)
    _link_sends(catalog, [mention for mention in mentions if mention.role == "sent"], uptakes)
    _link_receipts(catalog, [mention for mention in mentions if mention.role in ("received", "closed")])
    # A `<topic>-done` that the log only names in passing belongs with `<topic>`.
    for reply in catalog.by_key.values():
        request = None if reply.path else _request_for(catalog, reply)
        if request and request.root.acts("closed"):
            _fold(reply, request.root)
    for mention in mentions:
        for evidence in filter(None, map(catalog.find, mention.references)):
            if not any(linked.event is mention.event for linked in evidence.root.mentions[-50:]):
                finishes = mention.role == "answered" and not evidence.parent
                evidence.root.mentions.append(mention._replace(role="answered" if finishes else "named"))
    _link_replies(catalog, documents)
    return [handoff_of(evidence, roster) for evidence in catalog.by_key.values() if not evidence.parent]


def name_groups_of(document: Document) -> set[str]:
    names = [fields.handoff_name(document.path), *(reference.name for reference in _re(document))]
    return {fields.name_group_of(name) for name in names if name}


def _admit_logged_names(catalog: Catalog, mentions: Sequence[Mention]) -> None:
    """Full names first, so that a bare topic finds the file that it abbreviates."""
    acted_on = [(m, reference) for m in mentions if m.role in ACTS for reference in m.references]
    others = [m for m in mentions if m.role not in ACTS and m.event.type != "FILES_DELETED"]
    references = [reference for _, reference in acted_on]
    references += [reference for m in others for reference in m.references if reference.is_file]
    for reference in sorted(references, key=lambda r: catalog.split(r.name)[1] is None):
        catalog.admit(reference)
    for mention, reference in acted_on:
        if evidence := catalog.find(reference):
            evidence.named_in.append(mention)


def _link_sends(catalog: Catalog, sends: Sequence[Mention], uptakes: Sequence[Uptake]) -> None:
    roster, nameless = catalog.roster, []
    for send in (send for send in sends if send.references):
        for evidence in _sent_by(catalog, send):
            evidence.mentions.append(send)
    for send in (send for send in sends if not send.references):
        if created := _just_created(catalog, send):
            created.mentions.append(send)
        elif not send.mid_line or any(_is_party(name, roster) for name in send.parties):
            nameless.append(send)
    without_file = _not_taken_up(nameless, uptakes, roster)
    for send in nameless:
        left = without_file[send.own_name]
        if left or send.own_name in catalog.by_key:
            # It is for those who took up no file in its place, or who have named the send itself.
            evidence = catalog.admit_fileless(send)
            for agent in filter(None, (act.event.agent for act in evidence.named_in)):
                left = left + [to for to in send.parties if roster.acts_for(agent, roster.resolve(to))]
            parties = [to for to in send.parties if to in left] or send.parties
            evidence.mentions.append(send._replace(parties=parties))


def _sent_by(catalog: Catalog, send: Mention) -> list[Evidence]:
    """Of the handoffs that a send names, those that it sends. The others are only cited."""
    is_own = partial(_is_own, send=send, roster=catalog.roster)
    named = [evidence for reference in send.references if (evidence := catalog.find(reference, is_own))]
    own = list(dict.fromkeys(filter(is_own, named)))
    if new := [one for one in own if not one.sends and (one.author or one is own[0])]:
        return new[:1] + [evidence for evidence in new[1:] if _goes_along(evidence, send)]
    if own:
        listed = set(map(catalog.find, first_listed_references(send.text)))
        return own[:1] + [evidence for evidence in own[1:] if {own[0], evidence} <= listed]
    if relayed := [evidence for evidence in named if send.parties != [evidence.author]]:
        return [min(relayed, key=lambda evidence: bool(evidence.sends))]
    return [catalog.admit_fileless(send)] if not named or _is_news_to_its_author(named[0], send) else []


def _is_own(evidence: Evidence, send: Mention, roster: Roster) -> bool:
    return evidence.author is None or roster.reaches(evidence.author, send.event.agent or evidence.author)


def _goes_along(evidence: Evidence, send: Mention) -> bool:
    """Whether a further file that a send names is sent too: it is new, and no other send has it."""
    others = [act for act in evidence.named_in if act is not send]
    is_accounted_for = any(act.role == "sent" or act.event.seq < send.event.seq for act in others)
    return not is_accounted_for and _may_be_for(evidence, send)


def _is_news_to_its_author(evidence: Evidence, send: Mention) -> bool:
    """Whether sending a file back to its author is a new message, and not just a step before closing it."""
    acts = evidence.named_in
    is_last_word = (not acts or acts[-1] is send) and (len(acts) > 1 or not evidence.document.sender)
    return is_last_word or bool(fields.priority_in(send.text))


def _may_be_for(evidence: Evidence, send: Mention) -> bool:
    stated = evidence.document.recipients
    return not stated or not send.parties or bool(set(stated) & set(send.parties))


def _just_created(catalog: Catalog, send: Mention) -> Evidence | None:
    """The one unsent file that the author of a send has just made, or the one that is for its recipients."""
    found = dict.fromkeys(filter(None, map(catalog.find, send.created)))
    own = [evidence for evidence in found if _is_own(evidence, send, catalog.roster)]
    unsent = [one for one in own or found if _is_unsent(one, send) and send.parties != [one.author]]
    if len(unsent) > 1:
        unsent = [evidence for evidence in unsent if _may_be_for(evidence, send)]
    return unsent[0] if len(unsent) == 1 else None


def _is_unsent(evidence: Evidence, send: Mention) -> bool:
    """Whether this send may claim the file: none sent it before, and the next is not for someone else."""
    if any(other.event.seq <= send.event.seq for other in evidence.sends):
        return False
    following = next((act for act in evidence.named_in if act.event.seq > send.event.seq), None)
    return not following or following.role != "sent" or bool(set(following.parties) & set(send.parties))


def _is_party(name: str, roster: Roster) -> bool:
    return roster.knows(name) or name in (*ANYONE, USER) or name.startswith(PANE)


def _not_taken_up(nameless: list[Mention], uptakes: Sequence[Uptake], roster: Roster) -> dict[str, list[str]]:
    """By a send's name, the addresses for which it really had no file; one empty name if it has none.

    Often the file exists, and only the recipient's receipt or close names it. So such an uptake is taken to
    mean the latest nameless send between the same two parties, which is dropped for that recipient. An
    earlier send is dropped once OVERTAKEN_AFTER uptakes have followed it. Where another recipient has shown
    that it had a file, closes of announced handoffs count among those.
    """
    sends = {send.own_name: send for send in nameless}
    left = {name: send.parties or [""] for name, send in sends.items()}
    to_come: dict[Parties, deque[tuple[int, str]]] = {}
    earlier: dict[Parties, list[str]] = defaultdict(list)
    passed: Counter[tuple[str, str]] = Counter()
    had_a_file: set[str] = set()
    for uptake in sorted(uptakes, key=lambda uptake: (uptake.seq, uptake.recipient, uptake.sender or "")):
        pair = (uptake.sender, uptake.recipient)
        if pair not in to_come:
            to_come[pair] = deque((s.event.seq, name) for name, s in sends.items() if _fits(s, pair, roster))
        while to_come[pair] and to_come[pair][0][0] < uptake.seq:
            earlier[pair].append(to_come[pair].popleft()[1])
        earlier[pair] = [name for name in earlier[pair] if left[name]]
        names = [name for name in earlier[pair] if not uptake.is_announced or name in had_a_file]
        taken = [(n, to) for n in names if (to := _address_of(uptake.recipient, left[n], roster)) is not None]
        for name, address in taken:
            passed[name, address] += 1
            is_meant = name == taken[-1][0] and not uptake.is_announced
            if is_meant or passed[name, address] >= OVERTAKEN_AFTER:
                left[name] = [to for to in left[name] if to != address]
                had_a_file.add(name)
    return left


def _address_of(recipient: str, addresses: list[str], roster: Roster) -> str | None:
    """The one that best means this recipient. A file for one agent does not stand for a send to `all`."""
    if recipient in addresses:
        return recipient
    fitting = (to for to in addresses if to != "all" and roster.acts_for(recipient, roster.resolve(to)))
    return min(fitting, key=lambda to: not roster.reaches(to.removeprefix(PANE), recipient), default=None)


def _fits(send: Mention, parties: Parties, roster: Roster) -> bool:
    sender, recipient = parties
    return sender in (None, send.event.agent) and send.is_for(recipient, roster)


def _link_receipts(catalog: Catalog, mentions: Sequence[Mention]) -> None:
    by_receipt: dict[str | None, Evidence] = {}
    nameless = [one for one in catalog.by_key.values() if one.fileless and not one.sends[0].references]
    unclosed = {one: one.sends[0] for one in sorted(nameless, key=lambda one: one.sends[0].event.seq)}
    for mention in mentions:
        is_meant = partial(_is_from_its_sender, mention=mention, roster=catalog.roster)
        found = [catalog.find(reference, is_meant) for reference in mention.references]
        subject = by_receipt.get(mention.receipt) if mention.role == "closed" else None
        if not subject and found and (subject := found[0]) and _may_be_own_reply(subject, mention):
            subject = _request_for(catalog, subject, is_meant) or subject
        if not mention.references and not mention.receipt:
            subject = _only_one_for(mention, unclosed, catalog.roster)
        if not subject:
            continue
        if mention.receipt and mention.role == "received":
            by_receipt[mention.receipt] = subject
        subject.root.mentions.append(mention._replace(role="named") if subject.parent else mention)
        if mention.role == "closed" and (send := unclosed.get(subject)):
            closers = {close.event.agent for close in subject.acts("closed")}
            if send.event.agent in closers or len(closers) >= len(send.parties):
                del unclosed[subject]
        for evidence in filter(None, found):
            _fold(evidence, subject.root)


def _only_one_for(mention: Mention, unclosed: dict[Evidence, Mention], roster: Roster) -> Evidence | None:
    """A receipt or close that names nothing means the nameless send to its author, if there is just one."""
    agent, sender = mention.event.agent, next(map(roster.resolve, mention.parties), None)
    earlier = takewhile(lambda one: unclosed[one].event.seq < mention.event.seq, unclosed)
    theirs = (one for one in earlier if agent and _fits(unclosed[one], (sender, agent), roster))
    still_open = (one for one in theirs if all(close.event.agent != agent for close in one.acts("closed")))
    fitting = list(islice(still_open, 2))
    return fitting[0] if len(fitting) == 1 else None


def _is_from_its_sender(evidence: Evidence, mention: Mention, roster: Roster) -> bool:
    """Where a request and its reply share a topic, a receipt means the other party's file."""
    senders = list(map(roster.resolve, mention.parties))
    return evidence.author in senders if senders else evidence.author != mention.event.agent


def _may_be_own_reply(evidence: Evidence, mention: Mention) -> bool:
    """A close that names only the closer's own `<topic>-done` file closes `<topic>`."""
    closer, author, sends = mention.event.agent, evidence.author, evidence.sends
    if mention.role != "closed":
        return False
    if author is None:
        return not sends or sends[0].event.agent == closer
    is_withdrawn = author in mention.parties and sends  # a handoff whose topic only ends like a reply's
    return closer in (None, author) and not is_withdrawn


def _request_for(
    catalog: Catalog, reply: Evidence, fits: Callable[[Evidence], bool] | None = None
) -> Evidence | None:
    """`<topic>`, for `<topic>-done`."""
    topic = fields.REPLY_SUFFIX.sub("", reply.topic)
    return catalog.find(Reference(topic, "", False), fits) if topic != reply.topic else None


def _fold(reply: Evidence, subject: Evidence) -> None:
    """A file that demands attention stays a handoff of its own, even if no event sends it."""
    is_sibling = reply.author is not None and reply.author == subject.author
    if reply is subject or reply.parent or reply.outside or is_sibling or reply.mentions:
        return
    asks = not fields.asks_nothing(reply.stated) or reply.stated.priority == "BLOCKING"
    if reply.stated_status != "open" and not (reply.has_complete_header and asks):
        reply.parent = subject
        subject.related.append(Related("reply", reply.file, reply.author, reply.path))


def _re(document: Document) -> list[Reference]:
    return handoff_references(document.fields.get("re", ""))[:5]


def _link_replies(catalog: Catalog, documents: Sequence[Document]) -> None:
    by_path = {evidence.path: evidence for evidence in catalog.by_key.values()}
    for document in sorted(documents, key=lambda document: document.path):
        own = by_path.get(document.path)
        author = own.author if own else document.sender or catalog.split(document.path[:-3])[1]
        for reference in _re(document):
            target = catalog.find(reference, partial(is_not, own))
            if target and target is not own and not target.parent:
                _relate(target, document, own, author and catalog.roster.resolve(author))


def _relate(target: Evidence, document: Document, own: Evidence | None, author: str | None) -> None:
    """`document` names `target` in its Re; `own` is its evidence if it is a handoff file."""
    path, sends = document.path, own.sends if own else []
    words = f"{document.fields.get('status', '')} {'' if 'draft' in target.topic else path}"
    if not sends and "draft" in fields.status_words(words).split():
        return
    if not author:  # whoever logged its send, else the recipient whose name ends the file's
        names = [*(to for send in target.sends for to in send.parties), *target.document.recipients, USER]
        signers = (name for name in names if path.lower().endswith((f".{name}.md", f"_{name}.md")))
        author = sends[0].event.agent if sends else next(signers, None)
    amends = own and fields.AMENDMENT_SUFFIX.search(own.topic) and author in (None, target.author or author)
    link = Related("amendment" if amends else "answer", path, author, path)
    if own and not own.parent:
        link = link._replace(thread=own.key, topic=own.topic)
        target.followers[path] = own
        own.re, own.is_amendment = target, bool(amends)
        own.related.append(Related("re", target.file, target.author, target.path, target.key, target.topic))
    target.related = [r for r in target.related if r.document != path or r.role == "re"] + [link]
