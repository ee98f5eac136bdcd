"""The tools that both servers offer. A docstring here is what the model reads.

Each that writes also takes `agent` and `dry_run`, which reach its command through the project.
"""

from collections.abc import Callable, Sequence
from typing import Literal

from aimemory_vault.base.problems import WrongUsage
from aimemory_vault.handoffs.reading import list_handoffs
from aimemory_vault.handoffs.sending import HandoffInput, amend_handoff, reply_to_handoff, send_handoff
from aimemory_vault.handoffs.settling import close_handoffs
from aimemory_vault.log.listing import Filters
from aimemory_vault.memory.editing import NewEntry
from aimemory_vault.news.brief import BUDGET, Arrival, start_work
from aimemory_vault.news.hearing import show_handoff
from aimemory_vault.news.jobs import receive_with_background
from aimemory_vault.personal.editing import add_memory
from aimemory_vault.personal.reading import list_with_personal
from aimemory_vault.project import Project
from aimemory_vault.search.context import build_context
from aimemory_vault.search.hits import search_vault
from aimemory_vault.sessions.ending import end_work
from aimemory_vault.status import vault_status
from aimemory_vault.tasks.logging import record
from aimemory_vault.why import explain

MOST_TEXT_BYTES = 30_000


def status(project: Project) -> object:
    """What needs the user, is under way, stuck, waiting or done; collisions and problems."""
    return vault_status(project, most_on_desk=3)


def brief(project: Project, agent: str | None = None, budget: int = BUDGET) -> object:
    """What waits for an agent, without logging anything. `budget` is bytes."""
    return start_work(project, Arrival(), min(budget, MOST_TEXT_BYTES), peek=True)


def search(
    project: Project,
    query: str,
    kind: Literal["event", "handoff", "document", "digest", "memory", "session"] | None = None,
    by: str | None = None,
    type: str | None = None,
    since: str | None = None,
    until: str | None = None,
    file: str | None = None,
    limit: int = 8,
) -> object:
    """Search the memory for words, "a phrase" or a question. `by` is an author; dates are YYYY-MM-DD or
    7d."""
    return search_vault(project, query, Filters(by, type, since, until, file), kind, limit)


def context(project: Project, query: str, budget: int = 4000) -> object:
    """Quoted, cited records that bear on a question, in at most `budget` bytes."""
    pack = build_context(project, query, min(budget, MOST_TEXT_BYTES))
    return {"text": pack.text, "left_out": pack.left_out}


def why(project: Project, subject: str, limit: int = 5) -> object:
    """The tasks, requests and decisions behind `subject`, a path or a commit."""
    return explain(project, subject, max(limit, 1))


def handoffs(
    project: Project, name: str | None = None, status: str = "waiting", to: str | None = None
) -> object:
    """Read the handoff `name`, or list by `status` (waiting, open, received, answered, superseded, closed,
    untracked or all)."""
    if name:
        return show_handoff(project, name)
    return list_handoffs(project, None if status == "all" else status, to)


def memory(project: Project) -> object:
    """The durable facts, each flagged if expired or its evidence has changed."""
    return list_with_personal(project)


def start(
    project: Project,
    task: str | None = None,
    prompt: str | None = None,
    vendor: str | None = None,
    harness: str | None = None,
    capabilities: Sequence[str] = (),
    tier: str | None = None,
    strengths: str | None = None,
    context: str | None = None,
    budget: int = BUDGET,
) -> object:
    """Open a `task` and get a brief, unless logging is done for you. `agent` is your model id; later calls
    keep it."""
    arrival = Arrival(
        vendor=vendor,
        harness=harness,
        capabilities=capabilities,
        task=task,
        prompt=prompt,
        tier=tier,
        strengths=strengths,
        context=context,
    )
    return start_work(project, arrival, min(budget, MOST_TEXT_BYTES))


def end(project: Project, status: Literal["complete", "blocked", "partial"], summary: str) -> object:
    """End your task: logs changed files and your summary. It never commits."""
    return end_work(project, status, summary)


def log(
    project: Project, type: str, text: str, custom: bool = False, supersedes: str | None = None
) -> object:
    """Append an event: NOTE (begin a decision with "Decision:"), CORRECTION, PROMPT, FILES_CREATED,
    FILES_MODIFIED, FILES_DELETED (a path a line) or FILES_MOVED (`old -> new`). `supersedes` is the id of
    the decision or memory entry that a NOTE replaces."""
    return record(project, type, text, custom=custom, supersedes=supersedes)


def handoff_send(
    project: Project,
    body: str,
    to: str | None = None,
    type: str | None = None,
    title: str | None = None,
    priority: Literal["BLOCKING", "HIGH", "NORMAL", "LOW"] | None = None,
    reply_by: str | None = None,
    needs: str | None = None,
    after: str | None = None,
    actions: Sequence[str] = (),
    reply_to: str | None = None,
    amends: str | None = None,
    verdict: Literal["approve", "changes"] | None = None,
) -> object:
    """Write to another agent: `to` is its id, all or any-capable (a job, `after` other topics). `type` is
    QUESTION, TASK, REVIEW_REQUEST, PROPOSAL, DECISION_RELAY, STATUS_REPORT or BLOCKER_RAISED. To answer and
    so settle a handoff, or replace yours, name it in `reply_to` or `amends`."""
    header = {"type": type, "priority": priority, "reply_by": reply_by, "needs": needs, "verdict": verdict}
    message = HandoffInput(body, [to] if to else [], actions, title, after=after, **header)
    if reply_to and amends:
        raise WrongUsage("usage", "a handoff cannot both reply and amend", "give one of the two")
    if reply_to:
        return reply_to_handoff(project, reply_to, message)
    if amends:
        return amend_handoff(project, amends, message)
    return send_handoff(project, message)


def handoff_update(
    project: Project, name: str, action: Literal["receive", "close"], text: str = ""
) -> object:
    """Claim the handoff `name` (a topic or file name), or close it. A reply needs neither."""
    if action == "receive":
        return receive_with_background(project, name, text)
    return close_handoffs(project, [name], text)


def memory_add(
    project: Project,
    title: str,
    text: str,
    category: Literal["fact", "decision", "workflow", "warning"] | None = None,
    scope: Literal["user", "project", "session", "team"] = "project",
    expires: str | None = None,
    evidence: Sequence[str] = (),
    supersedes: str | None = None,
) -> object:
    """Keep a fact for later agents; the same title replaces it. `evidence` is files or event ids."""
    entry = NewEntry(title, text, scope, category, expires, evidence=evidence, supersedes=supersedes)
    return add_memory(project, entry)


Tool = Callable[..., object]
READING: tuple[Tool, ...] = (status, brief, search, context, why, handoffs, memory)
WRITING: tuple[Tool, ...] = (start, end, log, handoff_send, handoff_update, memory_add)
