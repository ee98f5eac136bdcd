"""Taking a handoff, and who holds one now.

A claim is a receipt in the log. It lapses when its holder gives it back, or is found dead. The process that
holds it is noted in the store alone, so a claim from another clone lasts until it is given back.
"""

import datetime
import os
from collections.abc import Iterator
from contextlib import suppress

from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import ago
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.processes import ancestors, calling_process, is_running, looping_process
from aimemory_vault.documents.fields import asks_nothing
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import claims_in_inbox
from aimemory_vault.handoffs.model import Claim, Handoff
from aimemory_vault.handoffs.reading import handoff_meant
from aimemory_vault.handoffs.responses import CLAIM, RELEASES
from aimemory_vault.handoffs.settling import Settled, as_settled, branch_lines, log_responses, warn_receiver
from aimemory_vault.log.agents import USER
from aimemory_vault.log.tables import roster_of
from aimemory_vault.project import Project
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.live import checksum, live_session
from aimemory_vault.sessions.recording import end_dead_sessions, why_dead

_HOOKED = "its session"  # in place of a process: hooks say whether that is open
_UNSEEN_FOR = datetime.timedelta(days=1)  # after which a process in another container is taken for dead


class Claims:
    """As one caller sees them."""

    def __init__(self, db: Db, caller: Caller) -> None:
        self.db, self.caller, self.roster = db, caller, roster_of(db)

    def holder(self, job: Handoff) -> Claim | None:
        return next((claim for claim in job.claims if not self.has_lapsed(claim)), None)

    def rival(self, handoff: Handoff) -> Claim | None:
        """Another's claim, which keeps the caller off it. Each recipient has a part in one for all."""
        holding = [claim for claim in self.in_inbox(handoff) if not self.has_lapsed(claim)]
        is_free = not handoff.waiting or "all" in handoff.recipients or any(map(self.is_own, holding))
        return None if is_free else next(iter(holding), None)

    def own(self, handoff: Handoff) -> list[Claim]:
        """Also one that has lapsed, until another takes it over."""
        return [claim for claim in self.in_inbox(handoff) if not claim.is_released and self.is_own(claim)]

    def has_had(self, handoff: Handoff) -> bool:
        """Whether its agent has ever taken it, in any window."""
        return any(claim.agent == self.caller.agent or self.is_own(claim) for claim in self.in_inbox(handoff))

    def in_inbox(self, handoff: Handoff) -> list[Claim]:
        return claims_in_inbox(handoff, self.roster, self.caller.agent)

    def has_lapsed(self, claim: Claim) -> bool:
        return claim.is_released or self.is_alive(claim) is False

    def is_alive(self, claim: Claim) -> bool | None:
        """None if nothing on this machine tells."""
        process = self._process(claim)
        session = live_session(self.caller.paths.store, claim.session) if claim.session else None
        if session and not why_dead(session):
            return True
        if not process or process == _HOOKED:
            return False if process or session else None
        running = is_running(process)
        return claim.stamp > ago(_UNSEEN_FOR) if running is None else running

    def is_own(self, claim: Claim) -> bool:
        """A loop's claim is also that of the agent which it starts, and not that of a second loop."""
        caller = self.caller
        is_its_name = claim.agent in caller.names or (
            bool({claim.agent, caller.agent} & self.roster.aliases.keys())
            and self.roster.reaches(claim.agent, caller.agent)
        )
        if claim.session:
            return is_its_name and caller.session in (None, claim.session)
        loop = self._process(claim)
        return is_its_name and (not is_running(loop) or loop in (above.mark for above in ancestors()))

    def _process(self, claim: Claim) -> str:
        return self.caller.delivered_to_anybody.read(_file_of(claim.id)).decode(errors="replace")


def receive_handoff(project: Project, name: str, plan: str = "") -> Settled:
    """Of those who share an inbox the first takes it, and the next is refused."""
    caller = project.caller_named(project.author)
    with project.lock("handoffs", everywhere=True):
        with project.reading() as db:
            handoff, claims = handoff_meant(db, name), Claims(db, caller)
            _check_receiver(handoff, claims)
            warn_receiver(db, handoff, caller.agent, caller.harness)
            held = [claim for claim in claims.own(handoff) if not claims.has_lapsed(claim)]
        if is_due := not held or bool(plan):
            log_claim(project, handoff, plan)
    return as_settled(project, [handoff], int(is_due))


def log_claim(project: Project, handoff: Handoff, plan: str = "", is_waiting: bool = False) -> None:
    """Under the lock on handoffs. It releases the claims of the dead, so that they cannot come back."""
    caller = project.caller_named(project.author)
    lines = [f"Session: {caller.session}"] if caller.session else []
    if not asks_nothing(handoff):
        with project.reading() as db:
            claims = Claims(db, caller)
        dead = [c.id for c in claims.in_inbox(handoff) if not c.is_released and claims.has_lapsed(c)]
        claim = os.urandom(4).hex()
        lines += [f"{CLAIM}: {claim}", *branch_lines(project.vault), *_releasing(dead)]
        with suppress(OSError):
            if not project.dry_run and (caller.session or is_waiting):
                caller.delivered_to_anybody.write(_file_of(claim), _holding_process(caller).encode())
            if not project.dry_run and dead:  # which completes their records for this taker
                end_dead_sessions(caller.paths.store, speaking=caller.session or "")
    log_responses(project, "HANDOFF_RECEIVED", [handoff], plan or "Taking it up.", lines)


def settle_claims(project: Project, status: str, summary: str) -> tuple[list[Handoff], list[Handoff]]:
    """After an agent's own `end`: the jobs that this has finished, and those that it has given back.

    Of several jobs it cannot tell which is complete, so they stay held.
    """
    with project.reading() as db:
        claims = Claims(db, project.caller_named(project.author))
        held = [(job, own) for job in _taken_jobs(db) if (own := claims.own(job))]
    jobs, words = [job for job, _ in held], " ".join(summary.split())
    if status == "complete":
        finished = jobs if len(jobs) == 1 and jobs[0].is_job else []
        log_responses(project, "HANDOFF_CLOSED", finished, f"Completed: {words or 'done.'}")
        return finished, []
    for job, own in held:
        lines = [*branch_lines(project.vault), *_releasing([claim.id for claim in own])]
        log_responses(project, "NOTE", [job], f"Given back as {status}. {words}", lines)
    return [], jobs


def _taken_jobs(db: Db) -> Iterator[Handoff]:
    return (h for h in handoffs.taken_up(db) if h.waiting and (h.is_job or h.is_for_any))


def _check_receiver(handoff: Handoff, claims: Claims) -> None:
    agent = claims.caller.agent
    if handoff.is_outgoing_for(agent) and not handoff.is_open_job:
        raise Failure("own_handoff", f"{agent} sent {handoff.file}", "only a recipient can receive it")
    if agent == USER:
        return
    if rival := claims.rival(handoff):
        hint = "leave it to them; `aimemory wait --next --timeout 0` gives you what is free"
        raise Failure("already_taken", rival.as_taken(handoff), hint)
    if handoff.is_job and handoff.is_settled:
        raise Failure("not_waiting", f"{handoff.file} is {handoff.status}", handoff.reason)
    if handoff.waits_on and not claims.own(handoff):
        hint = "its sender can change that with `aimemory handoff amend --after`"
        raise Failure("not_ready", f"{handoff.file} waits on {', '.join(handoff.waits_on)}", hint)


def _holding_process(caller: Caller) -> str:
    session = live_session(caller.paths.store, caller.session) if caller.session else None
    if session and not why_dead(session):
        return _HOOKED
    process = calling_process() if caller.harness else looping_process()
    return process.mark if process else ""


def _releasing(ids: list[str]) -> list[str]:
    return [f"{RELEASES}: {', '.join(ids)}"] if ids else []


def _file_of(claim_id: str) -> str:
    return f"claim-{checksum(claim_id)}"
