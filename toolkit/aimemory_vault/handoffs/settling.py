"""Logging that a handoff was received or closed."""

from collections.abc import Sequence

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import read_day
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.repository import branch_of, checkout_at
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.fields import ANSWERS
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.inbox import Inbox
from aimemory_vault.handoffs.model import Handoff, can
from aimemory_vault.handoffs.reading import HandoffView, handoff_meant, handoff_view, latest_version
from aimemory_vault.handoffs.references import written_reference
from aimemory_vault.handoffs.responses import ON_BRANCH, addresses_of, response_lines
from aimemory_vault.log.agents import USER
from aimemory_vault.log.appending import log_events
from aimemory_vault.log.tables import profile_of, roster_of
from aimemory_vault.project import Project


@dataclass
class Settled:
    handoffs: list[HandoffView]  # as they stand afterwards; in a dry run, as they stand now
    logged: int


def close_handoffs(
    project: Project, names: Sequence[str], result: str = "", untracked_before: str | None = None
) -> Settled:
    """With the answers to them that wait for this agent.

    Nothing is logged unless every name is found, and is this agent's to close.
    """
    agent, harness = project.author, project.caller.harness
    if not names and not untracked_before:
        raise WrongUsage("usage", "no handoff is named", "name one, or pass --untracked-before DATE")
    with project.reading() as db:
        older = "status = 'untracked' AND coalesce(date, '') < ? ORDER BY date, key"  # the undated too
        untracked = handoffs.select(db, older, read_day(untracked_before)) if untracked_before else []
        named, roster = [handoff_meant(db, name) for name in names], roster_of(db)
        named += _amendments_of(db, named, agent)
        is_pending = Inbox(db, roster, agent, harness).is_pending
        replies = [r for h in named for r in handoffs.replies_to(db, h) if r.waiting and is_pending(r)]
    answers = [reply for reply in replies if reply.type in ANSWERS]
    chosen = list({handoff.key: handoff for handoff in (*named, *answers, *untracked)}.values())
    for reply in replies:
        if reply not in chosen:
            warn(Problem("still_waiting", f"{reply.file} still waits for {agent}", "reply to it or close it"))
    for handoff in chosen:
        relay = handoff.first_send and handoff.first_send.agent
        is_sender = agent == relay or (handoff.sender and roster.reaches(handoff.sender, agent))
        if not (agent == USER or is_sender or addresses_of(handoff, roster, agent, harness)):
            hint = "close it as one of them or with --agent user, or set AGENT_ALIASES in INDEX.md"
            message = f"{agent} neither sent {handoff.file} nor is among: {', '.join(handoff.recipients)}"
            raise Failure("not_a_party", message, hint)
        if handoff.status == "closed":
            warn(Problem("already_closed", f"{handoff.file} is closed already", "nothing was logged for it"))
    todo = [handoff for handoff in chosen if handoff.status != "closed"]
    with project.reading() as db:
        _warn_of_freed_jobs(db, [handoff for handoff in todo if handoff.is_outgoing_for(agent)])
    text = f"Completed: {result or ('done.' if names else 'tidied away; the log never tracked it.')}"
    log_responses(project, "HANDOFF_CLOSED", todo, text)
    return as_settled(project, chosen, len(todo))


def _amendments_of(db: Db, named: list[Handoff], agent: str) -> list[Handoff]:
    """Who withdraws a handoff means these too. Who has dealt with it may not have seen them."""
    found = [new for old in named if (new := latest_version(db, old)).waiting and new not in named]
    for new in (new for new in found if agent not in (USER, new.sender)):
        message = f"its amendment still waits: “{shorten(new.summary, 200)}”"
        warn(Problem("amended", message, f"once that is done too, run `aimemory handoff close {new.file}`"))
    return [new for new in found if agent in (USER, new.sender)]


def _warn_of_freed_jobs(db: Db, closed: list[Handoff]) -> None:
    topics = {handoff.topic for handoff in closed}
    for job in (job for job in handoffs.open_jobs(db) if job not in closed):
        if job.waits_on and topics.issuperset(job.waits_on):
            warn(Problem("job_freed", f"{job.topic} came after it, and is free", "close it if it is void"))


def plain_answers(db: Db, agent: str, harness: str | None = None) -> list[Handoff]:
    """The answers that this agent need only hear, and of which the log has no receipt."""
    inbox = Inbox(db, roster_of(db), agent, harness)
    found = (*inbox.waiting(), *filter(inbox.is_pending, handoffs.heard(db)))
    return [handoff for handoff in found if handoff.is_plain_answer]


def log_heard(project: Project, answers: list[Handoff]) -> None:
    """Log the receipt of answers that an agent was just told, so that nobody need receive or close them."""
    log_responses(project, "HANDOFF_RECEIVED", answers, "Heard; it asks for nothing.")


def warn_receiver(db: Db, handoff: Handoff, agent: str, harness: str | None) -> None:
    if agent != USER and not addresses_of(handoff, roster_of(db), agent, harness):
        message = f"{handoff.file} is addressed to {', '.join(handoff.recipients)}, not {agent}"
        warn(Problem("not_a_recipient", message, "if they are one agent, set AGENT_ALIASES in INDEX.md"))
    if handoff.status in ("closed", "superseded", "answered"):
        warn(Problem("not_waiting", f"{handoff.file} is {handoff.status}", handoff.reason))
    if agent != USER and not can(profile_of(db, agent).capabilities, handoff.needs):
        message = f"{handoff.file} needs {handoff.needs}, which {agent} has not declared"
        hint = "if you lack it, reply with --type BLOCKER_RAISED; else declare it with `aimemory start`"
        warn(Problem("lacks_capability", message, hint))


def log_responses(
    project: Project, event_type: str, todo: list[Handoff], text: str, lines: Sequence[str] = ()
) -> None:
    if not todo:
        return
    with project.reading() as db:
        roster = roster_of(db)
    bodies = []
    for handoff in todo:
        name = (f"{handoff.sender}: " if handoff.sender else "") + written_reference(handoff.file)
        own = response_lines(handoff, roster, project.author, project.caller.harness)
        own += branch_lines(project.vault) if handoff.is_job and event_type == "HANDOFF_CLOSED" else ()
        bodies.append("\n".join([f"← {name}", *own, text]))
    log_events(project, event_type, bodies, last_line="\n".join(lines))


def branch_lines(vault: Vault) -> list[str]:
    checkout = checkout_at(str(vault.project))
    branch = branch_of(checkout) if checkout else None
    return [f"{ON_BRANCH}: {shown_name(branch, vault.root)}"] if branch else []


def as_settled(project: Project, shown: list[Handoff], logged: int) -> Settled:
    project.needs_sync = project.needs_reminder = True
    with project.reading() as db:
        return Settled([handoff_view(handoffs.by_key(db, old.key) or old) for old in shown], logged)
