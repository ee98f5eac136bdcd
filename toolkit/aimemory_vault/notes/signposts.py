"""Notes that lead from a name which a document links to, to where that note is under today's settings.

Syncing changes no document, so without them a change of NOTE_NAMES or EVENT_NOTES_SINCE would break
every link in a digest, and those that people made.
"""

from collections.abc import Iterator, Sequence, Set

from aimemory_vault.base import names
from aimemory_vault.base.database import Changed, Db, column, get_meta, set_meta
from aimemory_vault.base.patterns import regex
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.log import tables as events
from aimemory_vault.memory import tables as memories
from aimemory_vault.notes import links
from aimemory_vault.notes.note import Notes, compose
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.tasks import tables as tasks

_DATE_OF_EVENT = regex(r"^(\d{4}-\d\d-\d\d) |\((\d{4}-\d\d-\d\d) \w{7}\)$")


def signposts(db: Db, keys: Sequence[str]) -> Notes:
    wanted = _linked_names(db).intersection(keys)
    for date in set(map(_date_in, wanted)):
        for name, link in _moved(db, date).items():
            if names.folded(name) in wanted:
                path, text = f"generated/moved/{name}.md", f"This note is now at {link}."
                yield names.folded(name), compose(path, "moved", "This note has moved", {}, text)


def _moved(db: Db, date: str | None) -> dict[str, str]:
    """A link for each name that a note has under another setting, or had in 0.2.0, without its author."""
    present, logged = list(_destinations(db, date)), events.select(db, "date IS ?", date)
    namings = [[names.readable_name(event.summary, event.id, date or "undated") for event in logged]]
    for readable in (False, True):
        with names.named_as(readable):
            namings.append([_name_in(path) for path, _ in _destinations(db, date)])
    pairs = (pair for former in namings for pair in zip(former, present, strict=False))
    return {name: link for name, (path, link) in pairs if name != _name_in(path)}


def _name_in(path: str) -> str:
    return path.rpartition("/")[2].removesuffix(".md")


def affected(db: Db, changed: Changed) -> Set[str]:
    """The names that gained or lost their links, those of a changed day, and all that hold no date."""
    linked, before = _linked_names(db), set(get_meta(db, "linked_names", []))
    set_meta(db, "linked_names", sorted(linked))
    if "naming" in changed.settings:
        return linked
    dates = {None, *changed.days}
    return (linked ^ before) | {name for name in linked if _date_in(name) in dates}


def _linked_names(db: Db) -> set[str]:
    """The note names that documents link to and the present settings may not give, in folded form."""
    naming = names.current_naming()
    usual = None if naming.events_since else "readable" if naming.readable else "default"
    sql = "SELECT DISTINCT name FROM document_links WHERE name GLOB '* *'"
    linked = ((name, names.note_name_form(name)) for name in map(_name_in, column(db, sql)))
    return {name for name, form in linked if form and (form != usual or _lacks_author(name))}


def _lacks_author(name: str) -> bool:
    words, _, suffix = name.rpartition(" (")
    return " " in suffix and events.is_terse(words)


def _date_in(name: str) -> str | None:
    """Both forms of an event's name hold its date."""
    found = _DATE_OF_EVENT.search(name)
    return found[1] or found[2] if found else None


def _destinations(db: Db, date: str | None) -> Iterator[tuple[str, str]]:
    """The path of, and a link to, each note whose name holds this date, or else none. Events come first."""
    for event in events.select(db, "date IS ?", date):
        yield events.event_path(event), links.event(event)
    if date:
        return
    for task in tasks.select(db, "1"):
        yield tasks.task_path(task), links.task(task)
    for key, topic, _ in handoffs.names(db):
        yield names.handoff_path(key, topic), links.handoff(key, topic)
    for file in tasks.files(db, "1"):
        yield names.file_path(file.path), links.file(file.path)
    for agent in events.all_agents(db):
        yield names.agent_path(agent.name), links.agent(agent.name)
    for session in sessions.latest(db):
        path = names.session_path(session.key, session.started_at)
        yield path, links.to_note(path, "the session")
    shown = {s.entry.id: s.entry for s in memories.statuses(db) if s.status not in memories.UNWANTED}
    for entry in shown.values():
        yield memories.memory_path(entry), links.memory(entry)
