"""`erase` and the `forget` commands. Each chooses what goes, and one erasure takes it from everywhere."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.dates import read_day, today
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.secrets import mask
from aimemory_vault.erase.choosing import Choice, Chosen
from aimemory_vault.erase.erasers import Masking, Removal
from aimemory_vault.erase.erasure import Erasure, Report
from aimemory_vault.erase.phrases import MASK, Phrase
from aimemory_vault.log.appending import log_event
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.editing import MemoryChange, admit, entries_named, find_entries, shown_title
from aimemory_vault.memory.format import Entry, compose_entry, read_entries
from aimemory_vault.notes.disk import UNKNOWN_SESSION
from aimemory_vault.personal.editing import change_personal
from aimemory_vault.personal.folder import is_user, memory_files, only_the_user, personal_folder, proposals_of
from aimemory_vault.project import Project
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.reading import SessionView, session_meant, session_view
from aimemory_vault.worktrees.unmerged import UnmergedRecord, list_unmerged

_SECRET_CHARS = range(4, 20_001)


@dataclass
class Erased:
    records: list[Chosen]
    places: Report


@dataclass
class ForgottenSessions(Erased):
    sessions: list[SessionView]


@dataclass
class ForgottenEntry(Erased):
    action: str
    id: str
    title: str
    dry_run: bool


@dataclass
class ForgottenUnmerged:
    default_branch: str | None
    records: list[UnmergedRecord]
    places: Report


Approval = Callable[[Erased], bool]


def erase_records(project: Project, names: Sequence[str], is_approved: Approval) -> Erased:
    """Nothing is erased unless every name is found."""
    own = _erasable(project, [e for e in _personal_entries(project) if e.id in map(str.strip, names)])
    with project.reading() as db:
        choice = Choice(db)
        only_own = {entry.id for entry in own} - {entry.id for entry in memories.entries(db)}
        for name in names:
            if name.strip() not in only_own:
                choice.add_named(name.strip())
        removal = choice.whole()
    erasure = Erasure(project, removal, _removal_of(own))
    return _if_approved(erasure, [*choice.records, *_listed(own)], is_approved)


def erase_text(project: Project, secret: str, is_approved: Approval) -> Erased:
    phrase = Phrase(secret)
    if len(phrase.text) not in _SECRET_CHARS:
        message = f"the secret must have {_SECRET_CHARS[0]} to {_SECRET_CHARS[-1]:,} characters"
        raise WrongUsage("bad_secret", message, "give it on standard input")
    masks = f"{MASK} {phrase.masked_in(f'{phrase.text}.md').removesuffix('.md')}"
    if phrase.masked_in(masks) != masks:
        raise WrongUsage("bad_secret", "that text is part of the mask itself", "give the whole secret")
    return _if_approved(Erasure(project, Masking(phrase), Masking(phrase)), [], is_approved)


def forget_sessions(
    project: Project, names: Sequence[str], before: str | None, is_approved: Approval
) -> ForgottenSessions:
    """Those named, and those that have been quiet since before a day. Only that needs approval."""
    if not names and not before:
        raise WrongUsage("usage", "say which sessions to forget", "give their ids, or pass --before DAY")
    with project.reading() as db:
        quiet = sessions.quiet_before(db, read_day(before)) if before else []
        found = dict.fromkeys([*(session_meant(db, name) for name in names), *quiet])
        choice = Choice(db)
        choice.add_sessions({session.key for session in found})
        removal = choice.whole()
    erasure = Erasure(project, removal)
    gone = [session_view(project.vault, session) for session in found]
    forgotten = ForgottenSessions(choice.records, erasure.report, gone)
    if gone and not project.dry_run and (not (before and choice.records) or is_approved(forgotten)):
        store = str(project.vault.store)
        logs.erase(store, [session.id for session in gone])
        for session in gone:
            live.wipe(store, session.id)
            for vault in project.checkouts:
                vault.path(session.note).unlink(missing_ok=True)
        erasure.carry_out()
        for session in gone:
            _erase_edited_notes(store, session)
    return forgotten


def forget_memory(project: Project, name: str) -> ForgottenEntry:
    """Of two entries that the name fits, the project's goes and the user's own stays."""
    with project.reading() as db:
        is_projects = bool(entries_named(memories.entries(db), name))
    own = entries_named(_personal_entries(project), name)
    if own and not is_projects:
        own = _erasable(project, own)
        return _forget(project, Erasure(project, Removal(), _removal_of(own)), _listed(own), own[0])
    if own:
        warn(Problem("also_personal", "the personal memory has one too", "repeat this to forget it"))
    return _forget_in_project(project, name)


def move_memory(project: Project, name: str) -> tuple[MemoryChange, Report]:
    """To the personal memory. It is saved there before it is erased here."""
    only_the_user(is_user(project), "move an entry to their personal memory")
    with project.reading() as db:
        entry = find_entries([s.entry for s in memories.statuses(db) if s.status == "active"], name)[-1]
    facts = {"Scope": "user", "Content": entry.content, "Source": entry.value("source")}
    facts |= {"Expires": entry.expires or "permanent", "Category": entry.category, "By": entry.value("by")}
    lines = compose_entry(entry.date or today(), entry.title, facts.items())
    change = change_personal(project, lambda files: admit(files, lines, "moved"))
    return change, _forget_in_project(project, entry.id).places


def forget_unmerged(project: Project, names: Sequence[str], is_approved: Approval) -> ForgottenUnmerged:
    """Nothing is erased unless every name is found. Only what a worktree still holds needs approval."""
    if not names:
        raise WrongUsage("usage", "nothing is named", "give a branch or an id from `aimemory unmerged list`")
    for name in names:
        if not list_unmerged(project, [name]).records:
            message = f"no unmerged record has the branch or id '{shorten(mask(name)[0], 80)}'"
            raise Failure("no_record", message, "see `aimemory unmerged list`")
    chosen = list_unmerged(project, names)
    with project.reading() as db:
        choice = Choice(db)
        records = list(filter(choice.add_unmerged, chosen.records))
        removal = choice.whole()
    erasure, listed = Erasure(project, removal), [Chosen(r.id, r.kind, r.summary) for r in records]
    _if_approved(erasure, listed, is_approved if any(record.worktree for record in records) else None)
    return ForgottenUnmerged(chosen.default_branch, records, erasure.report)


def _forget_in_project(project: Project, name: str) -> ForgottenEntry:
    """The log says who did, and gives only the id."""
    agent = project.author
    with project.reading() as db:
        entries, choice = find_entries(memories.entries(db), name), Choice(db)
        choice.add_entries(entries)
        removal = choice.whole()
    if entries[0].id != name.strip():
        removal.subjects.add(entries[0].subject)
    forgotten = _forget(project, Erasure(project, removal), choice.records, entries[0])
    if forgotten.places.done:
        log_event(project, "MEMORY_FORGOTTEN", f"Entry: {forgotten.id}", agent=agent)
    return forgotten


def _forget(project: Project, erasure: Erasure, records: list[Chosen], entry: Entry) -> ForgottenEntry:
    project.needs_sync |= _if_approved(erasure, records, None).places.done
    return ForgottenEntry(records, erasure.report, "forgotten", entry.id, shown_title(entry), project.dry_run)


def _if_approved(erasure: Erasure, records: list[Chosen], ask: Approval | None) -> Erased:
    erased = Erased(records, erasure.report)
    if not erasure.project.dry_run and (not ask or not erasure.needs_approval or ask(erased)):
        erasure.carry_out()
    return erased


def _personal_entries(project: Project) -> list[Entry]:
    """An agent is not told of what other projects have proposed."""
    folder, own = personal_folder(), proposals_of(project)
    names = [n for n in memory_files(folder) if n == own or "/proposed/" not in n or is_user(project)]
    return [entry for name in names for entry in read_entries(name, folder.read_text(name))[0]]


def _erasable(project: Project, named: Sequence[Entry]) -> list[Entry]:
    """An agent can take back what was proposed in its project, and no more."""
    entries = [entry for entry in named if is_user(project) or entry.source == proposals_of(project)]
    only_the_user(bool(entries or not named), "erase an entry that holds in all their projects")
    return entries


def _removal_of(entries: Sequence[Entry]) -> Removal:
    return Removal({entry.id for entry in entries}, titles={e.id: shown_title(e) for e in entries})


def _listed(entries: Sequence[Entry]) -> list[Chosen]:
    return list({entry.id: Chosen(entry.id, "memory", shown_title(entry)) for entry in entries}.values())


def _erase_edited_notes(store: str, session: SessionView) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(logs.edited_notes_folder(store, session.id))
    for path in Path(logs.edited_notes_folder(store, UNKNOWN_SESSION)).glob("*.md"):
        if path.name.startswith(PurePosixPath(session.note).stem):
            path.unlink()
