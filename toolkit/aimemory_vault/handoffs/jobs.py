"""What a job comes after, and the board of all jobs."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import handoff_path
from aimemory_vault.base.problems import Failure
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Claim, Handoff
from aimemory_vault.handoffs.reading import find_handoff, latest_version
from aimemory_vault.handoffs.references import written_reference
from aimemory_vault.handoffs.responses import RELEASES
from aimemory_vault.log.bodies import listed

COLUMNS = {"ready": "Ready", "waiting": "Waiting on", "taken": "Taken", "done": "Done"}
_RESULT_CHARS = 160


@dataclass
class Job:
    topic: str
    file: str
    title: str
    note: str
    state: str  # one of COLUMNS
    priority: str | None
    needs: str | None
    waits_on: list[str]
    agent: str | None  # who has taken it, or finished it
    since: str | None
    branch: str | None
    result: str
    may_be_withdrawn: bool

    @property
    def facts(self) -> str:
        """What its column does not say."""
        is_open = self.state != "done"
        facts = (
            is_open and self.priority != "NORMAL" and self.priority,
            self.state == "ready" and self.needs and f"needs {self.needs}",
            self.waits_on and f"after {', '.join(self.waits_on)}",
            self.agent and f"{'closed ' * self.may_be_withdrawn}by {self.agent}",
            self.since and f"{'since ' * is_open}{spoken(self.since)}",
            self.branch and f"on {self.branch}",
            shorten(self.result, _RESULT_CHARS),
        )
        return " · ".join(fact for fact in facts if isinstance(fact, str) and fact)


@dataclass
class Board:
    counts: dict[str, int]  # by state
    jobs: list[Job]  # the first few in each state


def read_board(db: Db, most: int, holder_of: Callable[[Handoff], Claim | None] = lambda j: j.claim) -> Board:
    """The log alone cannot tell that a holder has died, so a command brings its own `holder_of`."""
    found = [job_of(job, holder_of(job)) for job in handoffs.open_jobs(db)]
    columns = {state: [job for job in found if job.state == state] for state in COLUMNS}
    counts = {state: len(jobs) for state, jobs in columns.items()}
    counts["done"], done = handoffs.done_jobs(db, most)
    columns["done"] = [job_of(job, None) for job in done]
    return Board(counts, [job for jobs in columns.values() for job in jobs[:most]])


def job_of(handoff: Handoff, holder: Claim | None) -> Job:
    state = "taken" if holder else "waiting" if handoff.waits_on else "ready"
    who = holder if handoff.waiting else handoff.ending
    return Job(
        topic=handoff.topic,
        file=handoff.file,
        title=handoff.title or handoff.topic,
        note=handoff_path(handoff.key, handoff.topic),
        state=state if handoff.waiting else "done",
        priority=handoff.priority,
        needs=handoff.needs,
        waits_on=handoff.waits_on,
        agent=who and who.agent,
        since=(who and who.stamp[:16]) or None,
        branch=who and who.branch,
        result=handoff.ending.words if handoff.ending else "",
        may_be_withdrawn=handoff.may_be_withdrawn,
    )


def predecessors(db: Db, after: str | None) -> Iterator[tuple[str, Handoff | None]]:
    """Each name in an After field, and the latest version of that handoff if it is in the vault."""
    for name in listed(after or ""):
        try:
            yield name, latest_version(db, handoffs.by_document(db, name) or find_handoff(db, name))
        except Failure:
            yield name, None


def unfinished_predecessors(db: Db, job: Handoff) -> list[str]:
    """One that cannot be found is not taken for done."""
    found = predecessors(db, job.after)
    return [other.topic if other else name for name, other in found if not other or not other.is_settled]


def done_by_another(db: Db, end_ids: list[str]) -> set[str]:
    """The stuck ends that gave jobs back, as their authors' next notes say, which are all finished by now."""
    gives_back = f"type = 'NOTE' AND instr(body, char(10) || '{RELEASES}: ')"  # as the index has it
    end = f"SELECT id FROM events WHERE agent = note.agent AND seq < note.seq AND NOT ({gives_back})"
    sql = f"SELECT ({end} ORDER BY seq DESC), id FROM events note INDEXED BY releases WHERE {gives_back}"
    jobs: dict[str, list[Handoff]] = defaultdict(list)
    for end, note in db.execute(sql):
        jobs[end] += handoffs.of_event(db, note) if end in end_ids else []
    return {end for end in jobs if jobs[end] and all(latest_version(db, job).is_settled for job in jobs[end])}


def checked_after(db: Db, after: str, own_name: str) -> str | None:
    """An After field with each file's name in full. `own_name` is the new job's topic, or its last file."""
    named = [latest_version(db, find_handoff(db, name)) for name in listed(after) if name != "none"]
    for first in named:
        seen, ahead = set[str](), [first]
        while ahead:
            job = ahead.pop()
            earlier = [] if job.key in seen or job.is_settled else list(predecessors(db, job.after))
            seen.add(job.key)
            if job.file == own_name or (own_name, None) in earlier:
                hint = f"leave out --after {first.topic}"
                raise Failure("cycle", f"after {first.topic}, this job would wait for itself", hint)
            ahead += (other for _, other in earlier if other)
    return ", ".join(dict.fromkeys(written_reference(job.file) for job in named)) or None
