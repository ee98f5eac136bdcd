"""A handoff's status, the reason for it, and for whom it waits."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.fields import HANDOFF_KINDS, asks_nothing, undated
from aimemory_vault.handoffs.evidence import Evidence, facts_of
from aimemory_vault.handoffs.model import ACTS, Claim, Handoff
from aimemory_vault.handoffs.responses import Response, Responses, as_claim
from aimemory_vault.log.agents import ANYONE, USER, Roster
from aimemory_vault.log.format import Event

STATUSES = ("open", "received", "answered", "superseded", "closed", "untracked")
STALE_AFTER = 3  # later handoffs that the recipient has closed

_SAMPLE = regex(r"(?i)(?:^|[-_.])(?:example|sample|template)s?$|^(?:example|sample|template)s?(?:$|[_.])")
_ALIAS_HINT = "if they are the same, set AGENT_ALIASES in INDEX.md"


class Finding(NamedTuple):
    status: str
    reason: str
    event: Event | None = None  # that shows it
    waits_for: Sequence[str] = ()  # one empty name if it has no recipients


def handoff_of(evidence: Evidence, roster: Roster) -> Handoff:
    evidence.mentions.sort(key=lambda mention: mention.event.seq)
    handoff = facts_of(evidence, roster)
    responses = Responses(handoff, evidence, roster)
    if resent := responses.resent:
        handoff.date, handoff.seq, handoff.zone = resent.stamp or handoff.date, resent.seq, resent.zone
    unclosed, counted = responses.settle(handoff.recipients or [""], responses.closes)
    finding = _closed(responses, unclosed, counted) or _needless(handoff, evidence)
    handoff.status, handoff.reason, event, waits_for = finding or _unsettled(responses, unclosed)
    handoff.evidence = next((m.event.id for m in evidence.mentions if m.event is event), None)
    handoff.waiting = bool(waits_for)
    handoff.pending = [name for name in waits_for or unclosed if name]
    current = responses.current(responses.receipts, waits_for or handoff.recipients or [""])
    standing = {receipt.event.id for receipt in current if receipt.event}
    handoff.claims = [claim for claim in handoff.claims if claim.agent and claim.event in standing]
    handoff.review = _verdict_on(evidence)
    if handoff.status in ("answered", "closed") and (handoff.is_job or handoff.claims):
        handoff.ending = _ending(handoff, evidence, event)
    return handoff


def mark_heard(handoff: Handoff, hearers: Collection[str]) -> None:
    """Hooks log nothing unasked, so what they have told counts as received in this clone alone."""
    left = [name for name in handoff.pending if name not in hearers]
    if not handoff.waiting or left == handoff.pending:
        return
    handoff.status, handoff.reason = "received", "Its recipient has heard it."
    handoff.pending, handoff.waiting, handoff.is_heard = left or handoff.pending, bool(left), not left


def _verdict_on(evidence: Evidence) -> str | None:
    """Each reviewer's last word counts, and one who asks for changes outweighs those who approve."""
    replies = sorted(evidence.followers.values(), key=lambda r: [send.event.seq for send in r.sends])
    verdicts = {reply.author: verdict for reply in replies if (verdict := reply.stated.verdict)}
    return "changes" if "changes" in verdicts.values() else next(iter(verdicts.values()), None)


def _ending(handoff: Handoff, evidence: Evidence, event: Event | None) -> Claim | None:
    """The branch is that of the work, and not that from which its sender closed it."""
    if not event:
        return handoff.claim and handoff.claim._replace(words="")
    ending = as_claim(event)
    replies = (r for r in evidence.followers.values() if any(send.event is event for send in r.sends))
    words = next((reply.document.summary for reply in replies), ending.words)
    claimed_on = handoff.claims[-1].branch if handoff.claims else None
    branch = (handoff.is_worker(ending.agent) and ending.branch) or claimed_on
    return ending._replace(words=words, branch=branch)


def _closed(responses: Responses, unclosed: list[str], counted: list[Response]) -> Finding | None:
    handoff, group = responses.handoff, responses.roster.group
    if not unclosed:
        named = [name for name in handoff.recipients if name not in ANYONE]
        last = max(counted, key=lambda close: close.seq)
        closers = " and ".join(named) if len(named) > 1 else last.agent or "".join(named)
        return Finding("closed", f"{closers or 'Its recipient'} closed it.", last.event)
    sender, relay = handoff.sender, handoff.first_send and handoff.first_send.agent
    for close in responses.closes:
        if not (agent := close.agent) or not all(responses.is_current(close, name) for name in unclosed):
            continue
        if agent == USER:
            return Finding("closed", "The user closed it.", close.event)
        # An agent under the same alias, or the one that logged the send, unless it closed as a recipient.
        stands_in = sender and (group(agent) == group(sender) or agent == relay) and close not in counted
        if agent == sender or stands_in:
            return Finding("closed", f"Its sender, {agent}, closed it.", close.event)
    if responses.evidence.stated_status == "closed" and not responses.resent:
        return Finding("closed", "Its file says that it is closed.")
    return None


def _needless(handoff: Handoff, evidence: Evidence) -> Finding | None:
    """One that is replaced, or that tells the user only what the board of jobs shows."""
    for other in handoff.related:
        later = evidence.followers.get(other.name) if other.role == "amendment" else None
        # One that waits for nobody cannot take the place of one that does.
        if later and (later.acts(*ACTS) or later.has_complete_header or later.stated_status):
            return Finding("superseded", f"The amendment {other.name} replaces it.")
    is_about_a_job = evidence.re and evidence.re.stated.type == "TASK" and handoff.recipients == [USER]
    is_plain = handoff.is_plain_answer and handoff.rank > 1 and not handoff.reopened
    if is_about_a_job and is_plain and not evidence.document.has_question:
        return Finding("closed", "It says that a job is done, and asks for nothing.")
    return None


def _unsettled(responses: Responses, unclosed: list[str]) -> Finding:
    """The status of a handoff that is not closed. It waits for each recipient who has not answered."""
    handoff, evidence = responses.handoff, responses.evidence
    waits_for, replies = responses.settle(unclosed, responses.answers, USER not in handoff.recipients)
    if handoff.verdict == "changes":  # a reply only shows that it has arrived
        waits_for = unclosed
    elif not waits_for:
        return Finding("answered", replies[0].words, replies[0].event)
    released = {claim.event for claim in handoff.claims if claim.is_released}
    receipts = [r for r in responses.receipts if r.event and r.event.id not in released]
    still = _what_is_left(responses, waits_for)
    if current := responses.current(receipts + replies * (handoff.verdict == "changes"), waits_for):
        unheard = responses.settle(waits_for, current)[0] if asks_nothing(handoff) else waits_for
        words = current[0].words or f"{current[0].agent or 'Its recipient'} logged its receipt."
        return Finding("received", words + still, current[0].event, unheard)
    if evidence.outside:
        return Finding("untracked", "Its file lies outside this vault, and is never opened.")
    if why := _why_open(responses):
        if handoff.claims and handoff.claims[-1].is_released:
            still = still or f" {handoff.claims[-1].agent} took it, and gave it back."
        if handoff.reopened:
            return Finding("open", why + still, None, waits_for)
        send = responses.resent or next((send.event for send in evidence.sends), None)
        return Finding("open", why + (still or " No receipt or close is logged."), send, waits_for)
    if _SAMPLE.search(evidence.topic):
        return Finding("untracked", "Its name says that it is an example, and the log does not send it.")
    lacks = "its header lacks a sender, a recipient or a protocol type" if evidence.path else "it has no file"
    return Finding("untracked", f"No event sends or receives it, and {lacks}.{still}")


def _why_open(responses: Responses) -> str | None:
    handoff, evidence = responses.handoff, responses.evidence
    if handoff.reopened:
        return "The status in its file has opened it again."
    if responses.resent:
        return "It was sent again."
    if evidence.sends:
        return "It was sent, with no file of its own." if evidence.fileless else "It was sent."
    says_open, is_signed = evidence.stated_status == "open", evidence.topic != undated(evidence.name)
    if _SAMPLE.search(evidence.topic) and not (says_open and is_signed):
        return None
    if handoff.sender and handoff.recipients and handoff.type in HANDOFF_KINDS:
        return "Its file has a complete header."
    return "Its file says that it is open." if says_open else None


def _what_is_left(responses: Responses, waits_for: list[str]) -> str:
    """Why the closes and answers so far were not enough."""
    names, wants_changes = ", ".join(waits_for), responses.handoff.verdict == "changes"
    if len(waits_for) < len(responses.handoff.recipients):
        return f" Still to close it: {names}."
    for deed, done in (
        ("closed it", responses.closes),
        ("replied", [] if wants_changes else responses.answers),
    ):
        for response in done:
            if all(responses.is_current(response, name) for name in waits_for):
                return f" {response.agent} {deed}, but it is for {names}; {_ALIAS_HINT}."
    return " It asks for changes, so it waits until it is closed." if wants_changes else ""
