"""Which records a name stands for, with all that belongs to them."""

import re
from collections.abc import Iterable, Set

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.names import handoff_path
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.secrets import mask
from aimemory_vault.documents import tables as documents
from aimemory_vault.erase.erasers import TOPICS, Removal
from aimemory_vault.erase.phrases import Phrase
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import ACTS, Handoff
from aimemory_vault.handoffs.reading import find_handoff
from aimemory_vault.log import bodies
from aimemory_vault.log import tables as events
from aimemory_vault.log.format import Event
from aimemory_vault.log.headers import ARRIVAL_TYPES, FILE_TYPES
from aimemory_vault.log.paths import read_paths
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.editing import shown_title
from aimemory_vault.memory.format import Entry
from aimemory_vault.notes import links
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.worktrees.tables import DEFAULT, file_in
from aimemory_vault.worktrees.unmerged import UnmergedRecord

_QUOTE_CHARS = 8
_MOST_CHARS = 20_000
_QUOTES_PER_RECORD = 200
_LABEL = regex(r"[>\s]*(?:[-*] (?:\[.\] )?)?(?:→ \S+ |[A-Z][\w-]{1,20}: )?")


@dataclass
class Chosen:
    id: str  # a document's is its path
    kind: str  # event, memory or document
    summary: str


class Choice:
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
        """Their arrivals and tasks in the log, and the handoffs that `continue` made of them."""
        self.removal.spares_sessions = True
        stories = filter(None, (sessions.story_of(self.db, key) for key in keys))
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

    def _prompt_of(self, start: Event) -> list[Event]:
        """`start --prompt` logs it just before the task."""
        last = events.latest(self.db, 1, "agent = ? AND seq < ?", start.agent, start.seq)
        return [event for event in last if event.type == "PROMPT" and event.stamp[:16] == start.stamp[:16]]

    def _quote(self, text: str) -> None:
        lines = (_LABEL.sub("", line[:_MOST_CHARS], count=1).strip(" …") for line in text.split("\n"))
        telling = [line for line in dict.fromkeys(lines) if len(line) >= _QUOTE_CHARS]
        self.removal.quotes += map(Phrase, telling[:_QUOTES_PER_RECORD])
