"""What whoever takes a job is told: where its predecessors were done, and how far the last holder got."""

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.vault import Vault
from aimemory_vault.handoffs.jobs import Job, job_of, predecessors
from aimemory_vault.handoffs.model import Claim, Handoff
from aimemory_vault.handoffs.reading import find_handoff
from aimemory_vault.handoffs.settling import Settled
from aimemory_vault.project import Project
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.claims import receive_handoff
from aimemory_vault.sessions.continuing import UnfinishedWork, record_of
from aimemory_vault.tasks import tables as tasks


@dataclass
class Background:
    after: list[Job]
    earlier_attempt: str | None


@dataclass
class Received(Settled):
    background: Background


def receive_with_background(project: Project, name: str, plan: str = "") -> Received:
    settled = receive_handoff(project, name, plan)
    with project.reading() as db:
        background = background_of(db, project.vault, find_handoff(db, name))
    return Received(settled.handoffs, settled.logged, background)


def background_of(db: Db, vault: Vault, handoff: Handoff) -> Background:
    after = [job_of(other, other.claim) for _, other in predecessors(db, handoff.after) if other]
    lapsed = [claim for claim in handoff.claims if claim.is_released]
    return Background(after, _attempt(db, vault, lapsed[-1]) if lapsed else None)


def _attempt(db: Db, vault: Vault, claim: Claim) -> str:
    """As `continue` gives it. Of a session that was not captured, it is what the log knows."""
    where = f" on {claim.branch}" if claim.branch else ""
    text = f"{claim.agent} had it{where}. {claim.words or 'It stopped.'}"
    if claim.session and (story := sessions.story_of(db, claim.session)) and story.turns:
        return f"{text}\n\n{record_of(UnfinishedWork(db, vault, story))}"
    # The holder's first task that had not ended when it took the job.
    condition = """agent = ? AND (end_seq IS NULL OR end_seq > (SELECT seq FROM events WHERE id = ?))
        ORDER BY end_seq IS NULL, end_seq, seq DESC LIMIT 1"""
    found = tasks.select(db, condition, claim.agent, claim.event)
    files = tasks.files_of(db, found[0]) if found else []
    return f"{text}\n\nIts task changed: {', '.join(files[:50])}" if files else text
