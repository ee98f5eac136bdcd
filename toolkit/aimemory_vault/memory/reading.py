"""What is known as it stands today: listed, flagged, and checked against its evidence."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from aimemory_vault.base import origins
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db, problems
from aimemory_vault.base.dates import today
from aimemory_vault.base.inert import printable, shorten
from aimemory_vault.base.limits import MB
from aimemory_vault.base.names import content_hash
from aimemory_vault.base.origins import Located, Origin
from aimemory_vault.base.problems import Failure, WrongUsage, warn_of_all
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES, RETIRED, shorter_names
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents import tables as documents
from aimemory_vault.log import tables as events
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.format import Entry, other_lines
from aimemory_vault.memory.knowledge import known_of
from aimemory_vault.memory.tables import UNWANTED, Evidence, MemoryStatus, evidence_of, memory_path
from aimemory_vault.pages.changes import check_pages, out_of_date
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.tables import all_pages
from aimemory_vault.project import Project

MOST_EVIDENCE = 20
EVIDENCE_BYTES = 64 * MB


@dataclass
class EvidenceView:
    kind: str  # file, event or text
    target: str
    state: str  # ok, changed, gone, unreadable, or unchecked for text


@dataclass
class MemoryView(Located):
    id: str
    title: str
    content: str
    date: str | None
    agent: str | None
    scope: str
    category: str
    expires: str | None  # None if permanent
    status: str  # active, proposed, superseded, expired, forgotten, rejected or duplicate
    flags: list[str]  # any status but active; expired; evidence changed; evidence gone; contradicted
    evidence: list[EvidenceView]
    contradicts: list[str]  # titles
    source: str
    line: int
    note: str | None


@dataclass
class MemoryList:
    entries: list[MemoryView]
    dream_due: bool
    other_lines: int  # of agent-memory.md, in no entry


@dataclass
class StalePage:
    file: str
    gone: dict[str, str]  # each path that has gone, with its new name if it was renamed
    remark: str


@dataclass
class Verification:
    checked: int  # entries with evidence
    faults: list[MemoryView]
    expired: list[MemoryView]
    pages_checked: int
    pages: list[StalePage]  # those that are out of date
    pages_unknown: list[str]  # for which a shallow clone cannot tell


@dataclass
class KnownView:
    kind: str  # page, fact or decision
    id: str  # for a page or a decision record, its file
    text: str
    flags: list[str]  # why it may not hold any more
    note: str


def list_memory(project: Project, retired: bool = False) -> MemoryList:
    """The entries of agent-memory.md, then the proposals."""
    with project.reading() as db:
        copies = [copy.path for copy in documents.of_kind(db, "copy")]
        files = {*MEMORY_FILES, *(path for path in copies if shorter_names(path).keys() & MEMORY_FILES)}
        warn_of_all([problem for problem in problems(db) if problem.file in files])
        return read_memory(db, project.vault, retired)


def verify_memory(project: Project) -> Verification:
    entries = [entry for entry in list_memory(project).entries if entry.status != "superseded"]
    vault = project.vault
    with project.reading() as db:
        pages = all_pages(db)
        changes = check_pages(db, vault, pages)
    files = {path: page.file(vault.root.name) for path, page in pages.items() if page.can_go_out_of_date}
    return Verification(
        sum(any(item.state != "unchecked" for item in entry.evidence) for entry in entries),
        [entry for entry in entries if any(flag.startswith("evidence") for flag in entry.flags)],
        [entry for entry in entries if "expired" in entry.flags],
        pages_checked=len(files),
        pages=[StalePage(files[path], c.gone, c.remark) for path, c in sorted(changes.items()) if c.gone],
        pages_unknown=sorted(files[path] for path, c in changes.items() if c.is_unknown),
    )


def facts_without_evidence(db: Db, vault: Vault) -> list[Entry]:
    """The active entries of whose evidence some is gone. No file is read for it."""

    def is_gone(item: Evidence) -> bool:
        if item.kind == "event":
            return event_state(db, item.target) == "gone"
        return bool(item.hash) and not _project_file(vault, vault.project / item.target)

    active = (memory.entry for memory in memories.statuses(db) if memory.status == "active")
    return [entry for entry in active if any(map(is_gone, evidence_of(entry)))]


def read_known(db: Db, vault: Vault, path: str) -> list[KnownView]:
    found, views = known_of(db, path), []
    stale = out_of_date(db, vault, all_pages(db)) if any(item.kind == "page" for item in found) else {}
    for item in found:
        name, flags = item.id, ["out of date"] * (item.id in stale)
        if isinstance(item.record, Page):
            name = item.record.file(vault.root.name)
        elif isinstance(item.record, MemoryStatus):
            flags = memory_view(db, vault, item.record).flags
        views.append(KnownView(item.kind, name, item.text, flags, item.note))
    return views


def read_memory(db: Db, vault: Vault, retired: bool = False) -> MemoryList:
    found = [s for s in memories.statuses(db) if retired or s.entry.source != RETIRED]
    views = [memory_view(db, vault, memory) for memory in found]
    return MemoryList(views, dream_due=memories.is_dream_due(db), other_lines=len(free_text(db)))


def free_text(db: Db) -> list[str]:
    """The lines of agent-memory.md that belong to no entry. Many such files have nothing else."""
    entries = [entry for entry in memories.entries(db) if entry.source == MEMORY]
    return other_lines(documents.text_of(db, MEMORY), entries)


def memory_view(db: Db, vault: Vault, memory: MemoryStatus) -> MemoryView:
    entry, evidence = memory.entry, []
    for item in evidence_of(entry):
        state = event_state(db, item.target) if item.kind == "event" else file_state(vault, item)
        evidence.append(EvidenceView(item.kind, item.target, state))
    note = None if memory.status in UNWANTED else memory_path(entry)
    return flagged(memory, origins.origin_of(db, entry.id, entry.source), evidence, note)


def flagged(
    memory: MemoryStatus, origin: Origin, evidence: list[EvidenceView], note: str | None
) -> MemoryView:
    entry, status, contradicts = memory
    flags = [status] * (status != "active") + ["expired"] * entry.has_expired(today())
    flags += [f"evidence {item.state}" for item in evidence if item.state not in ("ok", "unchecked")]
    flags += ["contradicted"] * bool(contradicts)
    return MemoryView.of(
        entry,
        origin,
        status=status,
        flags=list(dict.fromkeys(flags)),
        evidence=evidence,
        contradicts=[other.title for other in contradicts],
        source=origin.entry_file or entry.source,
        line=origin.line or entry.line,
        note=note,
    )


def gather_evidence(project: Project, names: Sequence[str]) -> list[Evidence]:
    if len(names) > MOST_EVIDENCE:
        raise WrongUsage("bad_evidence", f"an entry takes at most {MOST_EVIDENCE} pieces of evidence", "")
    found = (file_evidence(project.vault, name) or _event_evidence(project, name) for name in names)
    return list(dict.fromkeys(found))


def file_evidence(vault: Vault, name: str) -> Evidence | None:
    path = _project_file(vault, Path(name)) or _project_file(vault, vault.project / name)
    if not path or not path.isprintable():
        return None
    if os.path.getsize(vault.project / path) > EVIDENCE_BYTES:
        raise Failure("too_large", f"{path} is over {EVIDENCE_BYTES // MB} MB", "name a smaller file")
    return Evidence("file", path, _hash_of(vault.project / path)[:16])


def _event_evidence(project: Project, name: str) -> Evidence:
    name = printable(name)
    place = re.fullmatch(r"(?:AIMemory/)?(.+):(\d{1,9})", name)
    with project.reading(own_files=bool(place)) as db:
        event = events.at_line(db, place[1], int(place[2])) if place else events.by_id(db, name)
    if not event:
        hint = "name a file in the project, an event's id, or the line of its header such as work.log:12"
        raise Failure("bad_evidence", f"'{shorten(name, 200)}' is neither a project file nor an event", hint)
    return Evidence("event", event.id)


def event_state(db: Db, event_id: str) -> str:
    found = events.by_id(db, event_id)
    return "gone" if not found else "changed" if events.corrections_of(db, found) else "ok"


def file_state(vault: Vault, evidence: Evidence) -> str:
    if not evidence.hash:
        return "unchecked"
    try:
        if not (path := _project_file(vault, vault.project / evidence.target)):
            return "gone"
        return "ok" if _hash_of(vault.project / path).startswith(evidence.hash) else "changed"
    except OSError:
        return "unreadable"


def _project_file(vault: Vault, path: Path) -> str | None:
    """The path from the project's root, if it names a regular file in the project. No other is read."""
    if "\0" in str(path):
        return None
    real = Path(os.path.realpath(path))
    is_ours = real.is_relative_to(vault.project) and os.path.isfile(real)
    return real.relative_to(vault.project).as_posix() if is_ours else None


def _hash_of(path: Path) -> str:
    with open(path, "rb") as file:
        return content_hash(file.read(EVIDENCE_BYTES + 1))
