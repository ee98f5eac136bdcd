"""`erase` and the `forget` commands. Each chooses what goes, and one erasure takes it from everywhere."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from pathlib import Path, PurePosixPath

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import read_day, today
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import handoff_path
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.secrets import mask
from aimemory_vault.documents import tables as documents
from aimemory_vault.erase.erasers import TOPICS, Masking, Removal
from aimemory_vault.erase.erasure import Erasure, Report
from aimemory_vault.erase.phrases import MASK, Phrase
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import ACTS, Handoff
from aimemory_vault.handoffs.reading import find_handoff
from aimemory_vault.log import bodies
from aimemory_vault.log import tables as events
from aimemory_vault.log.appending import log_event
from aimemory_vault.log.format import Event
from aimemory_vault.log.headers import ARRIVAL_TYPES, FILE_TYPES
from aimemory_vault.log.paths import read_paths
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.editing import MemoryChange, admit, entries_named, find_entries, shown_title
from aimemory_vault.memory.format import Entry, compose_entry, read_entries
from aimemory_vault.notes import links
from aimemory_vault.notes.disk import UNKNOWN_SESSION
from aimemory_vault.personal.editing import change_personal
from aimemory_vault.personal.folder import is_user, memory_files, only_the_user, personal_folder, proposals_of
from aimemory_vault.project import Project
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.answers import decisions_of
from aimemory_vault.sessions.model import Turn
from aimemory_vault.sessions.reading import SessionView, session_meant, session_view
from aimemory_vault.worktrees.tables import DEFAULT, file_in
from aimemory_vault.worktrees.unmerged import UnmergedRecord, list_unmerged

_SECRET_CHARS = range(4, 20_001)
_QUOTE_CHARS = 8
_MOST_CHARS = 20_000
_QUOTES_PER_RECORD = 200
_LABEL = regex(r"[>\s]*(?:[-*] (?:\[.\] )?)?(?:→ \S+ |[A-Z][\w-]{1,20}: )?")


@dataclass
class Chosen:
    id: str  # a document's is its path
    kind: str  # event, memory or document
    summary: str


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


class Choice:
    """The records that names stand for, with all that belongs to them."""

    def __init__(self, db: Db) -> None:
        self.db = db
        self.removal = Removal()
        self.records: list[Chosen] = []
        self._successors = events.successors(db)

    def add_named(self, name: str) -> None:
        """An id, or a handoff's topic or file."""
        name = self._successors.get(name, name)
        if event := events.by_id(self.db, name):
            return self.add_task(event) if "WORK_START" in event.types else self.add_event(event)
        if entries := [entry for entry in memories.entries(self.db) if entry.id == name]:
            return self.add_entries(entries)
        if name in events.erased_ids(self.db):  # an old branch has put it and its kin into files again
            self.removal.ids |= events.erased_ids(self.db, with_masked=False)
            return self.removal.headers.add("")
        try:
            return self.add_handoff(find_handoff(self.db, name))
        except Failure as error:
            if error.problem.code != "no_handoff":
                raise
        message = f"no event, task, memory entry or handoff is called '{shorten(mask(name)[0], 80)}'"
        hint = "`events`, `memory list` and `handoff list` show their ids; for a secret, pass --text"
        raise Failure("no_record", message, hint)

    def add_task(self, start: Event) -> None:
        """What it did to handoffs and to the memory stays theirs: without its close, a handoff would wait."""
        before = events.by_ids(self.db, bodies.read_notes_before(start.body)).values()
        own = "task = ?1 OR seq IN (SELECT seq FROM named_ends WHERE task = ?1) ORDER BY seq"
        for event in (*self._prompt_of(start), *before, start, *events.select(self.db, own, start.id)):
            if event.id == start.id or not event.type.startswith(("HANDOFF", "MEMORY_")):
                self.add_event(event)

    def add_event(self, event: Event) -> None:
        """With its twins, which would take its id, and the file that has its full text."""
        for twin in events.select(self.db, "stamp = ? AND text = ?", event.stamp, event.text):
            if twin.id in self.removal.ids:
                continue
            self.removal.ids.add(twin.id)
            self.removal.headers.add(twin.text.partition("\n")[0])
            self.removal.links |= {twin.id, links.event(twin).partition("|")[0]}
            self.records.append(Chosen(twin.id, "event", f"{twin.type}: {twin.summary}"))
        if event.types[0] not in (*FILE_TYPES, *ARRIVAL_TYPES):
            is_end, body = "WORK_END" in event.types, event.body
            self._quote(bodies.read_outcome(body)[1] if is_end else bodies.without_bookkeeping(body))
        for path in re.findall(r"(?m)^Full text: (.+\.md)$", event.body):
            if documents.text_of(self.db, path).startswith(f"# {event.type} by {event.agent}, "):
                self.add_document(path)

    def add_handoff(self, handoff: Handoff) -> None:
        """A reply that is a file of its own is another handoff, and stays."""
        for step in handoff.steps:
            is_its_own = len(handoffs.of_event(self.db, step.event)) == 1 or step.role == "sent"
            if step.role in ACTS and is_its_own and (event := events.by_id(self.db, step.event)):
                self.add_event(event)
        self.removal.links.add(f"[[{handoff_path(handoff.key, handoff.topic).rpartition('/')[2][:-3]}")
        if handoff.document:
            self._quote(handoff.title or "")
            self.add_document(handoff.document)
            for event in events.select(self.db, "type = 'FILES_CREATED' AND instr(body, ?)", handoff.file):
                if len(read_paths(event.body)) == 1:
                    self.add_event(event)

    def add_document(self, path: str) -> None:
        if path not in self.removal.documents:
            self.removal.documents.add(path)
            self.removal.links.add(f"[[{path}")
            self.records.append(Chosen(path, "document", ""))
            lines = documents.text_of(self.db, path).split("\n")
            self._quote("\n".join(line for line in lines if not line.startswith(("#", "**"))))

    def add_entries(self, entries: Iterable[Entry]) -> None:
        """With the events that give their titles."""
        for entry in {entry.id: entry for entry in entries}.values():
            self.removal.ids.add(entry.id)
            earlier = (old for old, new in self._successors.items() if new == entry.id)
            self.removal.titles |= dict.fromkeys([entry.id, *earlier], shown_title(entry))
            self.removal.links.add(links.memory(entry).partition("|")[0])
            self.records.append(Chosen(entry.id, "memory", entry.title))
            self._quote(f"{entry.title}\n{entry.content}")
            for event in events.select(self.db, "type GLOB 'MEMORY_*'"):
                if event.body.partition("\n")[0].endswith(f"({entry.id})"):
                    self.add_event(event)
                elif f"Supersedes: {shown_title(entry)}" in event.body:
                    self.removal.headers.add(event.text.partition("\n")[0])

    def add_sessions(self, keys: Set[str]) -> None:
        """Their arrivals, tasks and decisions in the log, and the handoffs that `continue` made of them."""
        self.removal.spares_sessions = True
        stories = list(filter(None, (sessions.story_of(self.db, key) for key in keys)))
        for turn in (turn for story in stories for turn in story.turns if turn.is_for_log):
            for body in (body for answer in turn.answers for body in decisions_of(answer)):
                self._add_decision(turn, body)
        tasks = {work.task for story in stories for turn in story.turns for work in turn.work.values()}
        for event in events.select(self.db, "type IN ('WORK_START', 'RE_ENGAGED') ORDER BY seq"):
            context = bodies.read_context(event.body)
            began_in = context and context.session
            if began_in in keys or (not began_in and event.id in tasks):
                self.add_task(event)
            elif event.type == "RE_ENGAGED" and bodies.read_fields(event.body).get("session") in keys:
                self.add_event(event)
        for handoff in handoffs.select(self.db, "json_extract(data, '$.title') GLOB 'Continue: *'"):
            text = documents.text_of(self.db, handoff.document or "")
            if keys & set(re.findall(r"\(session ([a-z]+-[0-9a-f]{12})\)", text)):
                self.add_handoff(handoff)

    def add_unmerged(self, record: UnmergedRecord) -> bool:
        """False for a worktree's change to a file that it did not make, which would take the whole file."""
        if record.kind == "document" and record.worktree and file_in(self.db, DEFAULT, record.source)[0]:
            message = f"{record.worktree} has changed this file, and keeps it"
            warn(Problem("still_held", message, "undo the change there", record.source))
            return False
        self.removal.ids.add(record.key)
        self.removal.headers.add(record.text.partition("\n")[0])
        self.removal.links.add(f"[[{record.source}" if record.kind == "document" else record.id)
        return True

    def whole(self) -> Removal:
        """Once all are chosen, since a digest's topic stays while any other event has its words."""
        digests = (documents.text_of(self.db, digest.path) for digest in documents.of_kind(self.db, "digest"))
        for topic in {t for text in digests for _, line in TOPICS.findall(text) for t in line.split(", ")}:
            naming = {event.id for event in events.select(self.db, "instr(lower(body), lower(?))", topic)}
            if naming and naming <= self.removal.ids:
                self.removal.topics.add(topic)
        return self.removal

    def _add_decision(self, turn: Turn, body: str) -> None:
        """One of a turn that changed nothing is in no task."""
        logged = "type = 'NOTE' AND date BETWEEN ? AND ? AND body = ?"
        for event in events.select(self.db, logged, turn.began_at[:10], turn.last_at[:10], body):
            self.add_event(event)

    def _prompt_of(self, start: Event) -> list[Event]:
        """`start --prompt` logs it just before the task."""
        last = events.latest(self.db, 1, "agent = ? AND seq < ?", start.agent, start.seq)
        return [event for event in last if event.type == "PROMPT" and event.stamp[:16] == start.stamp[:16]]

    def _quote(self, text: str) -> None:
        lines = (_LABEL.sub("", line[:_MOST_CHARS], count=1).strip(" …") for line in text.split("\n"))
        telling = [line for line in dict.fromkeys(lines) if len(line) >= _QUOTE_CHARS]
        self.removal.quotes += map(Phrase, telling[:_QUOTES_PER_RECORD])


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
    """To the personal memory. It is saved there before it is erased here, with its earlier wordings."""
    only_the_user(is_user(project), "move an entry to their personal memory")
    with project.reading() as db:
        entry = find_entries([s.entry for s in memories.statuses(db) if s.status == "active"], name)[-1]
    facts = {"Scope": "user", "Content": entry.content, "Source": entry.value("source")}
    facts |= {"Expires": entry.expires or "permanent", "Category": entry.category, "By": entry.value("by")}
    lines = compose_entry(entry.date or today(), entry.title, facts.items())
    change = change_personal(project, lambda files: admit(files, lines, "moved"))
    return change, _forget_in_project(project, entry.title).places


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
        own = [record for record in chosen.records if record.id in names or not _is_carried(db, record)]
        records = list(filter(choice.add_unmerged, own))
        removal = choice.whole()
    erasure, listed = Erasure(project, removal), [Chosen(r.id, r.kind, r.summary) for r in records]
    _if_approved(erasure, listed, is_approved if any(record.worktree for record in records) else None)
    return ForgottenUnmerged(chosen.default_branch, records, erasure.report)


def _is_carried(db: Db, record: UnmergedRecord) -> bool:
    """A turn's end and decisions go with the next commit, which may be on another branch than its work."""
    event = events.by_id(db, record.id) if record.kind == "event" else None
    if not event or not (bodies.read_turn(event.body) or event.body.startswith("Decision: ")):
        return False
    start = events.by_id(db, bodies.named_task(event.body) or "")
    if not start or not bodies.read_turn(start.body) or start.branch == record.branch:
        return False
    began = (bodies.read_context(start.body) or bodies.TaskContext()).branch
    if is_carried := began not in (None, record.branch):
        message = f"{event.id} tells of work on {began}, and stays"
        warn(Problem("other_branch", message, f"`aimemory erase {event.id}` removes it"))
    return is_carried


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
