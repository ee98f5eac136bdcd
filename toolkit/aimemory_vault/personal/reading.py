"""What the personal memory says to one project. It is small, so it is read from its files every time."""

from collections.abc import Collection
from typing import NamedTuple

from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import today
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.origins import Origin
from aimemory_vault.base.problems import Failure, Problem, failure_of, warn_of_all
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.secrets.private import without_private
from aimemory_vault.base.sources import MEMORY, PROPOSED, RETIRED
from aimemory_vault.base.vault import Vault
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.files import MemoryFile
from aimemory_vault.memory.format import Entry, other_lines, read_entries, subject_of
from aimemory_vault.memory.reading import MemoryList, MemoryView, flagged, list_memory
from aimemory_vault.memory.tables import MemoryStatus, statuses_of
from aimemory_vault.personal.folder import check_presence, conflict_copies, personal_folder, proposals_of
from aimemory_vault.project import Project

PERSONAL = "personal"  # the flag of every such entry
HOLDS_HERE = "holds in this project"
OVERRIDDEN = "overridden in this project"


class PersonalMemory(NamedTuple):
    entries: list[MemoryView]  # the user's, then this project's proposals, then the retired
    free_text: list[MemoryView]  # each line that is in no entry, with no title and no id
    problems: list[Problem]

    def holding(self) -> list[MemoryView]:
        """The user's own words come first, so that no agent's can crowd them out."""
        own = [e for e in self.entries[::-1] if e.status == "active" and not _is_set_aside(e)]
        own.sort(key=lambda entry: entry.category != "warning")
        return [*own, *self.free_text, *(e for e in self.entries[::-1] if HOLDS_HERE in e.flags)]

    def proposals(self) -> list[MemoryView]:
        return [entry for entry in self.entries if entry.status == "proposed"]


def read_personal(
    db: Db, project: Project, retired: bool = False, private: Collection[str] = ()
) -> PersonalMemory:
    """Never fails. `private` are the project's entries that the reader is not given, and so win nothing."""
    folder, found = personal_folder(), PersonalMemory([], [], [])
    try:
        check_presence(folder)
        if not folder.root.is_dir():
            return found
        files = {MEMORY: MEMORY, PROPOSED: proposals_of(project)} | ({RETIRED: RETIRED} if retired else {})
        entries = [entry for role, name in files.items() for entry in _read(folder, role, name, found)]
        for name in conflict_copies(folder):
            hint = f"move what you want to keep to {MEMORY}, then delete it"
            found.problems.append(Problem("conflict_copy", "this is not read", hint, str(folder.root / name)))
    except (Failure, OSError) as error:
        problem = failure_of(error).problem
        return PersonalMemory([], [], [problem._replace(file=str(folder.root))])
    found.entries.extend(_view(folder, files[status.entry.source], status) for status in statuses_of(entries))
    if found.entries:
        in_force = (s.entry for s in memories.statuses(db) if s.status == "active")
        taken = {e.subject for e in in_force if e.id not in private and not e.has_expired(today())}
        for view in (*found.proposals()[::-1], *(e for e in found.entries if e.status == "active")):
            if subject_of(view.title) in taken:
                view.flags.append(OVERRIDDEN)
            elif view.status == "proposed" and not project.settings.memory_review and not _is_set_aside(view):
                view.flags.append(HOLDS_HERE)
                taken.add(subject_of(view.title))
    return found


def list_with_personal(project: Project, retired: bool = False) -> MemoryList:
    listed = list_memory(project, retired)
    with project.reading() as db:
        personal = read_personal(db, project, retired)
    warn_of_all(personal.problems)
    listed.entries += [*personal.entries, *personal.free_text]
    return listed


def _is_set_aside(entry: MemoryView) -> bool:
    return "expired" in entry.flags or OVERRIDDEN in entry.flags


def _read(folder: Vault, role: str, name: str, found: PersonalMemory) -> list[Entry]:
    decoded = decode(MemoryFile(folder, name).saved or b"")
    entries, problems = read_entries(role, text := decoded.text)
    if decoded.damaged:
        message = "bytes that are not UTF-8 were replaced"
        problems.append(Problem("bad_bytes", message, "save the file as UTF-8", name, decoded.damaged[0]))
    found.problems.extend(problem._replace(file=str(folder.root / name)) for problem in problems)
    words = other_lines(text, entries) if role == MEMORY else []
    if not all(line.startswith("#") for line in words):
        numbers = {line.strip(): number for number, line in enumerate(text.split("\n"), 1)}
        for line in filter(None, _shown("\n".join(words)).split("\n")):
            loose = Entry(role, numbers.get(line, 1), 0, "", content=line.removeprefix("- "))
            found.free_text.append(_view(folder, name, MemoryStatus(loose, "active", [])))
    return entries


def _view(folder: Vault, name: str, memory: MemoryStatus) -> MemoryView:
    path = str(folder.root / name)
    view = flagged(memory, Origin(None, None, path), evidence=[], note=None)
    view.title, view.content, view.scope, view.source = _shown(view.title), _shown(view.content), "user", path
    view.contradicts, view.flags = list(map(_shown, view.contradicts)), [PERSONAL, *view.flags]
    if view.status == "proposed":
        view.flags += [f"replaces {_shown(older)}" for older in memory.entry.fields.get("supersedes", ())]
    return view


def _shown(text: str) -> str:
    return mask(without_private(text))[0]
