"""Listing the records that exist though the default branch lacks them."""

from collections.abc import Sequence

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.secrets import mask
from aimemory_vault.project import Project
from aimemory_vault.worktrees.checkouts import scan_repository
from aimemory_vault.worktrees.gather import Look
from aimemory_vault.worktrees.overlay import Offer, unmerged


@dataclass
class UnmergedRecord:
    id: str  # of an event or a memory entry; a document's is its path
    kind: str  # event, memory or document
    branch: str
    worktree: str | None  # None if only the store has it
    waits_for_commit: bool  # the store has it until a hook puts it into the next commit
    source: str
    summary: str
    text: str
    key: str  # by which the store knows it


@dataclass
class Unmerged:
    default_branch: str | None
    records: list[UnmergedRecord]


def list_unmerged(project: Project, names: Sequence[str] = ()) -> Unmerged:
    """`names` are branches or ids; with none, all."""
    root, scan = project.vault.root, scan_repository(project.vault)
    if not scan:
        return Unmerged(None, [])
    with project.reading() as db:
        records = list(map(_view, unmerged(Look(db, scan))))
    records.sort(key=lambda record: (not record.worktree, record.branch, record.waits_for_commit))
    wanted = {*names, *(shown_name(name, root) for name in names)}  # a secret in a branch's name is masked
    chosen = [record for record in records if not names or {record.id, record.branch} & wanted]
    return Unmerged(shown_name(scan.default, root) or None, chosen)


def _view(offer: Offer) -> UnmergedRecord:
    record, origin = offer
    text = mask(record.text)[0]
    return UnmergedRecord(
        id=record.path if record.kind == "document" else record.id,
        kind=record.kind,
        branch=origin.branch or "",
        worktree=origin.worktree,
        waits_for_commit=not (origin.worktree or origin.is_kept),
        source=record.path,
        summary=shorten(text.lstrip("# \n"), 100),
        text=text,
        key=record.key,
    )
