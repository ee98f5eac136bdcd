"""The receipts, answers and closes of a handoff, and which of them count for which recipient.

Only a recipient or the user can answer. When a handoff is sent again after it was settled, or someone changes
its file's Status to an open one, the responses before that no longer count.

Two logs have no order within a minute, and a merge puts all of one branch's events after the other's.
Taking an old close for a new one would hide the handoff, so an agent's first response in doubt is put before
the send. Only a further one counts for it: closing it again always works.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from aimemory_vault.base.dates import days_after, on_one_clock
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.fields import asks_nothing, read_status
from aimemory_vault.handoffs.evidence import Evidence
from aimemory_vault.handoffs.model import STUCK, Claim, Handoff, Mention
from aimemory_vault.handoffs.references import handoff_references
from aimemory_vault.log.agents import PANE, USER, Roster
from aimemory_vault.log.bodies import listed, read_fields, read_turn
from aimemory_vault.log.format import Event

FILE_STATUS = "File-status"  # in a response, what the handoff's file said then
ACTING_FOR = "Acting-for"  # in a response, the harness whose mail its author read
CLAIM = "Claim"  # in a receipt, a name for the claim that it makes
RELEASES = "Releases"  # the claims that an event ends
ON_BRANCH = "On-branch"
_ZONES_APART = 2  # days by which two right clocks can differ
_NOT_WORDS = regex(rf"(?m)^(?:←|(?:{FILE_STATUS}|{ACTING_FOR}|{RELEASES}|{ON_BRANCH}): ).*|^Completed: ")
_WORDS_CHARS = 600


class Response(NamedTuple):
    """A close, an answer or a receipt."""

    agent: str | None
    event: Event | None  # an answer that only a file shows has none
    words: str = ""

    @property
    def seq(self) -> int:
        return self.event.seq if self.event else 0

    def stated(self, name: str) -> str | None:
        return read_fields(self.event.body).get(name.lower()) if self.event else None


class Responses:
    """Those of one handoff that still count. It sets the handoff's `claims` and `reopened`."""

    def __init__(self, handoff: Handoff, evidence: Evidence, roster: Roster) -> None:
        self.handoff, self.evidence, self.roster = handoff, evidence, roster
        mentions = [*(_inherited(evidence) if handoff.is_job else ()), *evidence.mentions]
        receipts = [mention.event for mention in mentions if mention.role == "received"]
        handoff.claims = _claims_in(receipts, mentions, handoff.is_job)
        self.receipts = [Response(e.agent, e) for e in receipts if not handoff.is_outgoing_for(e.agent)]
        self.closes = [Response(close.event.agent, close.event) for close in evidence.acts("closed")]
        self.answers = _answers_to(handoff, evidence, roster)
        settling = self._drop_overruled(self.closes + self.answers + self.receipts * asks_nothing(handoff))

        sends = evidence.onward_sends(handoff.sender)
        self._places = _places_of([r.event for r in settling + self.receipts if r.event], sends, roster)
        settled = sorted((r.event for r in settling if r.event), key=lambda event: self._places[event.seq])
        self._settled_at = [self._places[event.seq] for event in settled]
        self._unlogged = Counter(response.agent for response in settling if not response.event)
        self.resent: Event | None = None  # the latest send that opened it again
        self._resends: dict[str, list[int]] = {}  # by recipient
        for send in sends:
            is_settled = settled and self._settled_at[0] < send.event.seq
            if is_settled and (send is not sends[0] or _is_name_used_again(send.event, settled)):
                self.resent = send.event
                for name in map(roster.resolve, send.parties or handoff.recipients or [""]):
                    self._resends.setdefault(name, []).append(send.event.seq)

    def _drop_overruled(self, settling: list[Response]) -> list[Response]:
        current = _since_reopening(self.handoff, settling)
        if overruled := [response.seq for response in settling if response not in current]:
            self.handoff.reopened = f"{len(overruled)} {self.handoff.file_status}"
            self.closes = [close for close in self.closes if close in current]
            self.answers = [answer for answer in self.answers if answer in current]
            self.receipts = [r for r in self.receipts if r.seq > max(overruled) or r in current]
        return current

    def is_current(self, response: Response, recipient: str) -> bool:
        """Whether it follows the latest resend to a recipient. Each unlogged answer counts for one send."""
        seqs = self._resends.get(recipient)
        if not seqs:
            return True
        if response.event:
            return self._places[response.seq] >= seqs[-1]
        # Reminders with no response between them count as one send.
        earlier_sends = {bisect_left(self._settled_at, seq) for seq in seqs}
        return self._unlogged[response.agent] > len(earlier_sends)

    def current(self, responses: list[Response], recipients: Sequence[str]) -> list[Response]:
        return [one for one in responses if any(self.is_current(one, name) for name in recipients)]

    def settle(
        self, recipients: list[str], responses: list[Response], user_settles_all: bool = False
    ) -> tuple[list[str], list[Response]]:
        """Each response settles the recipient that it speaks for. Returns those left, and what counted."""
        left, counted = list(recipients), []
        for response in sorted(responses, key=lambda response: not response.agent):
            candidates = [name for name in left if self.is_current(response, name)]
            is_for_all = user_settles_all and response.agent == USER
            if settled := candidates if is_for_all else self._meant(response, candidates):
                left = [name for name in left if name not in settled]
                counted.append(response)
        return left, counted

    def _meant(self, response: Response, addresses: list[str]) -> list[str]:
        """Those that it settles, with at most one tmux pane among them; with no author, the first."""
        if not (agent := response.agent):
            return addresses[:1]
        if agent in addresses:
            return [agent]
        own = addresses_of(self.handoff, self.roster, agent, response.stated(ACTING_FOR))
        reached = [name for name in addresses if name in own]
        reached.sort(key=lambda name: not self.roster.reaches(name.removeprefix(PANE), agent))
        return [name for name in reached if not name.startswith(PANE)] or reached[:1]


def _answers_to(handoff: Handoff, evidence: Evidence, roster: Roster) -> list[Response]:
    """Whoever wrote them. `Responses.settle` tells which are a recipient's."""
    found = []
    for other in handoff.related:
        if other.role == "appended":
            words = f"{other.author or 'Its recipient'} appended a reply to its file."
            found.append(Response(other.author, None, words))
        elif other.role == "answer" and other.author:
            sending = _last_send(evidence.followers.get(other.name))
            found.append(Response(other.author, sending, f"{other.name} replies to it."))
    # A hook's end only quotes the agent, who may be telling the user that the handoff still waits.
    for end in (m.event for m in evidence.acts("answered") if not read_turn(m.event.body)):
        is_recipient = end.agent and any(roster.acts_for(end.agent, to) for to in handoff.recipients)
        if is_recipient and (end.agent != handoff.sender or _ends_later_work(end, evidence.sends)):
            found.append(Response(end.agent, end, f"{end.agent} named it on finishing some work."))
    # A send with a `Re:` line is an answer even where its file is not at hand.
    for send in (m for m in evidence.acts("named") if m.event.agent and "HANDOFF" in m.event.types):
        is_reply = any(reference.name == evidence.name for reference in handoff_references(send.stated("re")))
        if is_reply and not any(response.event is send.event for response in found):
            found.append(Response(send.event.agent, send.event, f"{send.event.agent} logged a reply."))
    found = [response for response in found if not handoff.is_outgoing_for(response.agent)]
    is_work = handoff.type in ("TASK", "REVIEW_REQUEST")
    return [response for response in found if not is_work or _finishes(handoff, evidence, response)]


def _ends_later_work(end: Event, sends: list[Mention]) -> bool:
    """Who leaves a note for itself also names it at the end of the work in which it wrote that."""
    if not sends or end.seq < sends[0].event.seq:
        return False
    return end.task != sends[0].event.task if end.task else "WORK_END" not in end.types


def _finishes(work: Handoff, evidence: Evidence, answer: Response) -> bool:
    """The end of other work that names a job does not, nor a question about it, nor a word to its holder."""
    holders = {claim.agent for claim in work.claims if not claim.is_released}
    if answer.event and "HANDOFF" not in answer.event.types:
        return not work.is_open_job or answer.agent in holders
    own = [
        r for r in evidence.followers.values() if _last_send(r) is answer.event and r.author == answer.agent
    ]
    unfinished = ("QUESTION", "BLOCKER_RAISED") if work.is_job else ("QUESTION",)
    takers = {claim.agent for claim in work.claims} - {work.sender}
    reports = (reply for reply in own if reply.stated.type not in unfinished)
    return not own or any(takers.isdisjoint(reply.document.recipients) for reply in reports)


def _last_send(reply: Evidence | None) -> Event | None:
    return max(send.event for send in reply.sends) if reply and reply.sends else None


def _inherited(evidence: Evidence) -> list[Mention]:
    """The events of a job's earlier versions, since it stays with its holder when it is amended."""
    seen = [evidence]
    while seen[-1].is_amendment and (earlier := seen[-1].re) and earlier not in seen:
        seen.append(earlier)
    return [mention for version in seen[1:] if not version.acts("closed") for mention in version.mentions]


def _claims_in(receipts: Iterable[Event], mentions: Sequence[Mention], is_job: bool) -> list[Claim]:
    """A release names its claims, so the order of two logs does not matter."""
    releases = {name: m.event for m in mentions for name in listed(m.stated(RELEASES.lower()))}
    stuck = [m.event for m in mentions if m.event.outcome in STUCK and not read_turn(m.event.body)]
    claims = []
    for receipt in sorted(receipts):
        claim = as_claim(receipt)
        release = releases.get(claim.id)
        if not release and is_job and claim.id == receipt.id:  # a shell agent gives it back by a stuck end
            release = next((e for e in stuck if e.agent == receipt.agent and e.seq > receipt.seq), None)
        if release:
            last = as_claim(release) if release.type != "HANDOFF_RECEIVED" else claim._replace(words="")
            claim = claim._replace(is_released=True, words=last.words, branch=last.branch or claim.branch)
        claims.append(claim)
    return claims


def as_claim(event: Event) -> Claim:
    stated = read_fields("\n".join(reversed(event.body.split("\n"))))  # a command's lines follow the agent's
    name, branch = stated.get(CLAIM.lower(), event.id), stated.get(ON_BRANCH.lower())
    words = shorten(_NOT_WORDS.sub("", event.body), _WORDS_CHARS)
    return Claim(name, event.id, event.agent or "", stated.get("session"), event.stamp, branch, words=words)


def _since_reopening(handoff: Handoff, responses: list[Response]) -> list[Response]:
    """Without those that the Status in its file has overruled.

    Commands log the status that they saw. Of other responses, `reopened` overrules each author's first.
    """
    if read_status(handoff.file_status) != "open":
        return responses
    says_reopened = "reopen" in handoff.file_status.replace(" ", "")
    current: list[Response] = []
    earlier = set()
    for response in sorted(responses, key=lambda response: response.seq):
        kind = response.agent, response.event and response.event.type
        seen = response.stated(FILE_STATUS)
        if seen == _as_seen(handoff) if seen else not says_reopened or kind in earlier:
            current.append(response)
        elif seen:  # so the status has changed since all before it
            current = [other for other in current if not other.stated(FILE_STATUS)]
        earlier.add(kind)
    return current


def response_lines(handoff: Handoff, roster: Roster, agent: str, harness: str | None) -> list[str]:
    """What a command adds to a response, so that it is read as it was meant."""
    lines = [f"{FILE_STATUS}: {_as_seen(handoff)}"] if handoff.document else []
    if addresses_of(handoff, roster, agent, harness) != addresses_of(handoff, roster, agent):
        lines.append(f"{ACTING_FOR}: {harness}")
    return lines


def _as_seen(handoff: Handoff) -> str:
    return " ".join(handoff.file_status.split()[:6]) or "none"


def addresses_of(handoff: Handoff, roster: Roster, agent: str, harness: str | None = None) -> list[str]:
    """Those of a handoff's addresses that may mean this agent; one empty name if it has none.

    An agent that is named has that part alone, and not those of the others under its alias.
    """
    names = list(filter(None, (agent, harness)))
    found = [to for to in handoff.recipients or [""] if any(_takes(handoff, roster, n, to) for n in names)]
    return [to for to in found if to in names or roster.is_inbox(to)] if agent in found else found


def _takes(handoff: Handoff, roster: Roster, agent: str, address: str) -> bool:
    """Whether an agent is the recipient at one of a handoff's addresses. A receipt shows who is in a pane."""
    if roster.acts_for(agent, address):
        return True
    is_elsewhere = any(roster.acts_for(agent, other) for other in handoff.recipients)
    return address.startswith(PANE) and handoff.was_received_by(agent) and not is_elsewhere and agent != USER


def _is_name_used_again(first_send: Event, settled: list[Event]) -> bool:
    """What names a handoff comes after its first send, unless one log shows it days earlier."""
    last = [event for event in settled if event.seq < first_send.seq][-1]
    is_long_ago = first_send.date and last.date and days_after(last.date, _ZONES_APART) < first_send.date
    return bool(is_long_ago) and last.log == first_send.log


def _places_of(responses: Sequence[Event], sends: Sequence[Mention], roster: Roster) -> dict[int, float]:
    """By a response's place in the merged log, where it is taken to stand."""
    places: dict[int, float] = {response.seq: response.seq for response in responses}
    alike: dict[tuple[str | None, str], list[Event]] = defaultdict(list)
    for response in sorted(set(responses)):
        alike[response.agent, response.type].append(response)
    for (agent, _), group in alike.items():
        # An agent to whom it is passed on has closed nothing before that.
        first = next((n for n, send in enumerate(sends) if not agent or send.is_for(agent, roster)), 0)
        for send in (send.event for send in sends[first + 1 :]):
            doubtful = [event for event in group if _is_in_doubt(event, send, sends[first].event)]
            has_earlier = any(places[event.seq] < send.seq and event not in doubtful for event in group)
            for number, event in enumerate(doubtful):
                places[event.seq] = (
                    max(event.seq, send.seq + 0.5) if has_earlier or number else send.seq - 0.5
                )
            group = [event for event in group if places[event.seq] > send.seq]
    return places


def _is_in_doubt(response: Event, send: Event, first_send: Event) -> bool:
    """One that is dated before even the first send has a wrong clock, and the log's order stands."""
    responded, sent = on_one_clock(response.moment, send.moment)
    shared = min(len(responded), len(sent))  # one may have only a date
    if responded[:shared] == sent[:shared]:
        return response.log != send.log
    first_sent, same_response = on_one_clock(first_send.moment, response.moment)
    return first_sent <= same_response and responded < sent and response.seq > send.seq
