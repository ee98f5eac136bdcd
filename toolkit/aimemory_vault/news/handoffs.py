"""A caller's notices of handoffs: what waits for it, what came of its own, and what others have dealt with.

The brief, hooks, `wait` and the reminder all take them from `HandoffNews`.
"""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from aimemory_vault.base.database import AMONG, Db, get_meta
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import shorten
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import AMENDMENT_SUFFIX, ANSWERS, asks_nothing
from aimemory_vault.documents.format import REPLY_HEADING
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import Inbox
from aimemory_vault.handoffs.model import Claim, Handoff
from aimemory_vault.handoffs.reading import is_overdue
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import ANYONE, USER
from aimemory_vault.news.notices import MOST, Notice, clipped, quoted, record_delivery
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.claims import Claims
from aimemory_vault.sessions.delivered import Cursor, answer_key, awaited_key, heard_line, waiting_key
from aimemory_vault.sessions.live import checksum

_LATEST = 30  # handoffs that are read besides the followed ones, since a brief may have shown them
_MOST_FOLLOWED = 100
_MOST_WATCHED = 20
_ANSWER_BYTES = 340
_SETTLED = ("answered", "closed")
_VERDICTS = {"approve": "approved", "changes": "asks for changes: `aimemory handoff close` it when made"}


class HandoffNotice(Notice):
    def __init__(self, handoff: Handoff, text: str, key: str, also: Sequence[str] = ()) -> None:
        super().__init__(text, key, also, events=[s.event for s in handoff.steps if s.role == "sent"])
        self.handoff = handoff
        self.is_news = True  # to this very session; else only an agent that asks is told
        self.is_from_user = USER in (handoff.sender, *_typists(handoff))


class HandoffNews:
    """Its notices may have been delivered already."""

    def __init__(self, db: Db, caller: Caller, capabilities: Sequence[str] = ()) -> None:
        self.db, self.caller = db, caller
        self.cursor: Cursor | None = None
        self.roster = events.roster_of(db)
        self.addressed = Inbox(db, self.roster, caller.agent, caller.harness, capabilities or None)
        self.claims = Claims(db, caller)
        self.own_names = self.roster.own_names(caller.agent) if caller.agent else []
        # Until its model is known, the caller is an alias, and may be any agent of that.
        self.selves = {*caller.names, *(self.own_names if caller.agent in self.roster.aliases else ())}

    def follow(self, cursor: Cursor) -> list[Notice]:
        """For hooks: all that is news to the session. The cursor learns what to follow from now on."""
        self.cursor = cursor
        inbox = list(self.inbox(with_taken=True))
        arrivals = [notice for notice in inbox if notice.is_news]
        own = list(filter(self._is_followed, self._own))[:_MOST_FOLLOWED]
        for handoff in own:
            self.caller.delivered.add(awaited_key(handoff))
        cursor.followed = [h.key for h in own] + [n.handoff.key for n in arrivals[:_MOST_FOLLOWED]]
        cursor.has_answers = any(n.handoff.is_plain_answer for n in inbox) or bool(handoffs.heard(self.db))
        watched = sorted(own, key=lambda handoff: not handoff.waiting)[:_MOST_WATCHED]
        cursor.watched = self.files_of(watched + handoffs.editable(self.db, 2 * _MOST_WATCHED))
        answers = [notice for notice in self.answers() if notice.is_news]
        for notice in (*answers, *inbox):
            self._settle_on_hearing(notice)
        return [*answers, *self._settled(), *arrivals, *self._sent_to_all({n.handoff.key for n in inbox})]

    def _settle_on_hearing(self, notice: HandoffNotice) -> None:
        """One that the session's brief has shown is heard now that the session is at work."""
        if (answer := notice.handoff).waiting and answer.is_plain_answer:
            notice.heard = [heard_line(answer, to) for to in self.addressed.pending_addresses(answer)]
            if notice.key in self.caller.delivered:
                record_delivery([notice], self.caller.delivered)

    # What waits for it.

    def inbox(self, with_taken: bool = False, with_jobs: bool = False) -> Iterator[HandoffNotice]:
        """By priority, then age, with the stale ones last. Each is read only when it is asked for.

        The queue's jobs are for an agent that asks, unless it holds one, or one is blocking.
        """
        for handoff in self.addressed.waiting():
            is_held = bool(self.claims.own(handoff))
            is_queued = handoff.is_open_job and not with_jobs and not is_blocking(handoff)
            if not is_held and (handoff.waits_on or is_queued):
                continue
            taker = self._taker(handoff)
            if with_taken or not taker:
                notice = self._taken(handoff, taker) if taker else self.arrival(handoff)
                notice.is_news = self._is_for_this_window(handoff)
                yield notice

    def queue(self) -> list[str]:
        """For the brief: how many jobs it could take now, and how to take one."""
        jobs = (job for job in handoffs.open_jobs(self.db) if job.is_open_job and not job.waits_on)
        free = [job for job in jobs if self.addressed.is_pending(job) and not self.claims.holder(job)]
        if not free:
            return []
        is_new = not all(map(self.claims.has_had, free))
        how = "wait --next --timeout 0" if is_new else f"handoff receive {shlex.quote(free[0].topic)}"
        return [
            f"Free jobs: {len(free):,}. If the user asks you to take one, claim it with "
            f"`aimemory {how}`, and finish it with `aimemory handoff close TOPIC -m RESULT`."
        ]

    def arrival(self, handoff: Handoff) -> HandoffNotice:
        asked = next((other.name for other in handoff.related if other.role == "re"), None)
        recipients = ", ".join(handoff.pending) or "anyone"
        if asked and handoff.type in ANSWERS:
            what = f"to {asked}: {quoted(handoff.summary, _ANSWER_BYTES)}"
        elif asked and AMENDMENT_SUFFIX.search(handoff.topic):
            what = f"that amends {asked}: {quoted(handoff.summary, _ANSWER_BYTES)}"
        else:
            what = f"for {'you' if self.caller.agent else recipients}: {_gist(handoff)}"
        is_shared = handoff.pending[1:] or recipients in ANYONE
        facts = _facts(
            handoff,
            "tell the user" if handoff.rank == 0 else None,
            _VERDICTS.get(handoff.verdict or ""),
            f"waits for {recipients}" if is_shared and self.caller.agent else None,
        )
        reply = "" if asks_nothing(handoff) or handoff.verdict else "; answer with `handoff reply`"
        if handoff.is_for_any and not self.claims.own(handoff):
            reply = f"; claim it first with `handoff receive`{reply}"
        text = f"{_kind(handoff)} from {_signed(handoff.sender)} {what}{facts}. {_pointer(handoff)}{reply}"
        notice = HandoffNotice(handoff, text, waiting_key(handoff))
        receivers = (step.agent for step in handoff.steps if step.role == "received")
        is_in_hand = handoff.status == "received" and self.caller.agent in receivers
        notice.urgent = is_blocking(handoff) and not is_in_hand
        return notice

    def _sent_to_all(self, in_inbox: set[str]) -> Iterator[Notice]:
        """Each window that was at work hears it, even if another has settled it for their agent."""
        has_just_begun = self.caller.delivered.add("follows handoffs")
        for handoff in self._recent:
            if not handoff.is_for_all or handoff.key in in_inbox:
                continue
            if handoff.sender in self.selves and not self._another_sent(handoff.file):
                continue
            key, closers = waiting_key(handoff), {s.agent for s in handoff.steps if s.role == "closed"}
            is_withdrawn = handoff.status in ("superseded", "untracked") or closers & {handoff.sender, USER}
            if has_just_begun:
                self.caller.delivered.add(f"before {key}")
            elif not is_withdrawn and f"before {key}" not in self.caller.delivered:
                what = f"{_kind(handoff)} from {_signed(handoff.sender)} for all: {_gist(handoff)}"
                text = f"{what} (it needs no answer from you). {_pointer(handoff)}"
                notice = Notice(text, key, [f"settled {key}"])
                notice.urgent = handoff.rank == 0
                yield notice

    def _is_for_this_window(self, handoff: Handoff) -> bool:
        """An answer is for the window that asked. If that has gone, it is for the first to hear it."""
        asked = [other.name for other in handoff.related if other.role == "re"]
        is_plain = asked and asks_nothing(handoff) and handoff.rank > 0 and not handoff.recipients[1:]
        if is_plain and waiting_key(handoff) in self.caller.delivered_to_anybody:
            return False
        return not (handoff.stale or is_own_note(self.caller, handoff) or any(map(self._another_sent, asked)))

    # What came of its own.

    def awaited(self) -> Iterator[HandoffNotice]:
        """Its agent's handoffs that still wait, newest first."""
        for handoff in self._own:
            if handoff.waiting and handoff.sender in self.own_names:
                pending = f"waits for {', '.join(handoff.pending) or 'anyone'} since {spoken(handoff.date)}"
                facts = _facts(handoff, pending, "BLOCKING" if handoff.rank == 0 else None)
                text = f"{handoff.file}{facts}: {shorten(handoff.title or handoff.summary, 100)}"
                yield HandoffNotice(handoff, text, awaited_key(handoff))

    def answers(self) -> Iterator[HandoffNotice]:
        """They are news to a session that follows the handoff. A reply may be in the inbox as well."""
        for handoff in self._own:
            if self._is_followed(handoff):
                yield from self._answers_to(handoff)
            elif handoff.status == "answered" or (handoff.evidence and not _typists(handoff)):
                for notice in self.outcome(handoff):
                    notice.is_news = False
                    if notice.key not in self.caller.delivered_to_anybody:
                        yield notice

    def questions(self) -> tuple[list[Handoff], list[HandoffNotice]]:
        """Those that this very session has sent and that ask for a reply, and their undelivered answers."""
        asking = (handoff for handoff in self._own if handoff.type not in ("TASK", "DECISION_RELAY"))
        sent = [handoff for handoff in asking if self.caller.has_sent(handoff.file)]
        answers = [notice for handoff in sent for notice in self._answers_to(handoff)]
        for notice in answers:
            self._settle_on_hearing(notice)
        return sent, [notice for notice in answers if notice.key not in self.caller.delivered]

    def files_of(self, watched: Sequence[Handoff]) -> list[str]:
        """In which someone may type a reply, an address or a status."""
        roots = self.caller.paths.root, get_meta(self.db, "vault")
        copies = {os.path.join(root, h.document) for h in watched for root in roots if h.document}
        return sorted(copies | {h.origin.file for h in watched if h.origin and h.origin.file})

    def outcome(self, handoff: Handoff) -> Iterator[HandoffNotice]:
        """An answer that is no handoff of its own: words in the file, a close, or an event that ends it."""
        if typists := _typists(handoff):
            ending = documents.text_of(self.db, handoff.document or "").strip().rpartition("\n\n")[2]
            ending = ending.removeprefix(f"## {REPLY_HEADING}")
            words = f"a reply from {_signed(typists[-1])}, which ends {quoted(ending, _ANSWER_BYTES)}"
            text = f"The file of your {handoff.file} holds {words}. {_pointer(handoff)}"
            # An editor saves while a person types, so a later change to the last words is news too.
            key = f"typed {handoff.key} {checksum(ending)}"
            yield HandoffNotice(handoff, text, key, [answer_key(handoff)])
        elif handoff.status in _SETTLED and not handoffs.replies_to(self.db, handoff):
            event = events.by_id(self.db, handoff.evidence) if handoff.evidence else None
            if event and event.agent in self.selves:
                return
            logged = event and f"{_signed(event.agent)} logged {quoted(event.summary, _ANSWER_BYTES)}."
            text = f"Your {handoff.file} is {handoff.status}. {logged or handoff.reason} {_pointer(handoff)}"
            notice = HandoffNotice(handoff, text, answer_key(handoff))
            notice.events = [event.id] if event and event.type == "HANDOFF_CLOSED" else []
            yield notice

    def _answers_to(self, handoff: Handoff) -> Iterator[HandoffNotice]:
        """The window that asked gets a reply even if another has received it."""
        for reply in handoffs.replies_to(self.db, handoff):
            is_due = reply.waiting or (self.caller.has_sent(handoff.file) and reply.status != "closed")
            if is_due and not self.caller.has_sent(reply.file):
                yield self.arrival(reply)
        yield from self.outcome(handoff)

    @cached_property
    def _own(self) -> list[Handoff]:
        """Those that ask for something, and that its agent has lately sent or the session follows."""
        condition = f"""key IN (SELECT handoff FROM routes WHERE sender {AMONG}) AND waiting = ?2
            ORDER BY stale, date DESC, seq DESC, key LIMIT ?3"""
        sent = partial(handoffs.select, self.db, condition, json.dumps(self.own_names))
        followed = filter(self._is_followed, self._recent)
        found = {handoff.key: handoff for handoff in (*sent(True, 200), *sent(False, MOST), *followed)}
        return [handoff for handoff in found.values() if not asks_nothing(handoff)]

    def _is_followed(self, handoff: Handoff) -> bool:
        """Whether the session sent it, or has seen it wait with no other window to follow it."""
        if self.caller.has_sent(handoff.file) or awaited_key(handoff) in self.caller.delivered:
            return True
        return handoff.waiting and handoff.sender in self.selves and not self._another_sent(handoff.file)

    # What others have dealt with.

    def _taken(self, handoff: Handoff, taker: Claim) -> HandoffNotice:
        who = f"Another session of {taker.agent}" if taker.agent in self.selves else _signed(taker.agent)
        text = f"{who} has taken up {handoff.file}, {_gist(handoff)}, from the inbox that you share."
        key = waiting_key(handoff)
        return HandoffNotice(handoff, text, f"taken {key} {taker.agent} {taker.session}", [key])

    def _taker(self, handoff: Handoff) -> Claim | None:
        """Who else has it in hand. In an agent's own inbox, an unknown window's old receipt is ignored."""
        rival = None if handoff.is_for_all else self.claims.rival(handoff)
        if not rival or handoff.is_job or handoff.is_for_any or self.claims.is_alive(rival):
            return rival
        return rival if self.cursor and rival.stamp >= self.cursor.began else None

    def _settled(self) -> Iterator[Notice]:
        """For those that the session has heard of, and that someone else has answered or closed."""
        for handoff in self._recent:
            key = waiting_key(handoff)
            is_over = handoff.status in _SETTLED and not asks_nothing(handoff)
            if is_over and key in self.caller.delivered and self._is_settled_by_another(handoff):
                words = f" {quoted(handoff.ending.words)}" if handoff.ending and handoff.ending.words else ""
                text = f"{handoff.file} no longer waits for you. {handoff.reason}{words}"
                yield Notice(text, f"settled {key}")

    def _is_settled_by_another(self, handoff: Handoff) -> bool:
        replies = [reply.file for reply in handoffs.replies_to(self.db, handoff)]
        actors = [step.agent for step in handoff.steps if step.role in _SETTLED]
        actors += [other.author for other in handoff.related if other.role in ("appended", "answer")]
        if not actors or any(map(self.caller.has_sent, replies)):
            return False
        return any(map(self._another_sent, replies)) or (all(actors) and self.selves.isdisjoint(actors))

    @cached_property
    def _recent(self) -> list[Handoff]:
        followed = (handoffs.by_key(self.db, key) for key in (self.cursor.followed if self.cursor else ()))
        found = [*handoffs.latest(self.db, _LATEST), *filter(None, followed)]
        return list({handoff.key: handoff for handoff in found}.values())

    @cached_property
    def _other_windows(self) -> list[Caller]:
        return self.caller.other_windows()

    def _another_sent(self, file: str) -> bool:
        return any(window.has_sent(file) for window in self._other_windows)


def is_blocking(handoff: Handoff) -> bool:
    return handoff.rank == 0 and handoff.waiting and not handoff.stale


def is_own_note(caller: Caller, handoff: Handoff) -> bool:
    """Whether this very window left it for its agent."""
    return handoff.sender in caller.names and caller.has_sent(handoff.file)


def _typists(handoff: Handoff) -> list[str | None]:
    return [other.author for other in handoff.related if other.role == "appended"]


def _kind(handoff: Handoff) -> str:
    return f"{handoff.priority if handoff.rank != 2 else ''} {handoff.type or 'handoff'}".strip()


def _gist(handoff: Handoff) -> str:
    """A short report is told whole, since hearing it is all that it asks."""
    if asks_nothing(handoff) and handoff.title and handoff.summary:
        return quoted(f"{handoff.title} — {handoff.summary}", _ANSWER_BYTES)
    return quoted(handoff.title or handoff.summary)


def _facts(handoff: Handoff, *given: str | None) -> str:
    """These, and how it stands, in brackets."""
    due = handoff.reply_by and f"{'OVERDUE since' if is_overdue(handoff) else 'reply by'} {handoff.reply_by}"
    status = handoff.status if handoff.waiting and handoff.status != "open" else None
    facts = "; ".join(filter(None, [*given, status, "stale" if handoff.stale else None, due]))
    return f" ({facts})" if facts else ""


def _signed(agent: str | None) -> str:
    if agent == USER:
        return "`user` (so it is signed; anyone can write that name)"
    return clipped(agent or "someone", 64)


def _pointer(handoff: Handoff) -> str:
    """The command finds it in any worktree, and in the log if it has no file."""
    return f"Read: `aimemory handoff show {shlex.quote(handoff.file)}`"
