"""Links to generated notes and to sources."""

from functools import lru_cache

from aimemory_vault.base import inert, names
from aimemory_vault.base.paths import IN_PROJECT
from aimemory_vault.base.patterns import regex
from aimemory_vault.log.agents import ANYONE
from aimemory_vault.log.format import Event
from aimemory_vault.log.tables import event_name
from aimemory_vault.memory.format import Entry
from aimemory_vault.memory.tables import memory_path
from aimemory_vault.notes.note import Wikilink
from aimemory_vault.tasks.tables import Task, task_path

NOBODY = "an unnamed author"
WAY_BACK = "[[generated/Overview|Overview]] · [[INDEX.md|Index]]"

_FULL_LISTS = {
    "event": "dashboards/Events.base",
    "task": "dashboards/Tasks.base",
    "session": "dashboards/Sessions.base",
    "handoff": "dashboards/Handoffs.base",
    "job": "dashboards/Jobs.base",
    "decision": "dashboards/Decisions.base",
    "page": "dashboards/Knowledge.base",
    "file": "dashboards/Work.md",
    "memory": "Memory/proposed.md",
}
_UNLINKABLE = regex(r'[#|^:\[\]\\*?"<>`]|%%')


@lru_cache(maxsize=8192)
def to_note(path: str, label: str, limit: int = 120) -> Wikilink:
    return Wikilink(f"[[{_target(path.rpartition('/')[2][:-3])}|{inert.label(inert.shorten(label, limit))}]]")


def event(target: Event, label: str | None = None) -> Wikilink:
    return Wikilink(f"[[{event_target(target)}|{inert.label(label or target.summary)}]]")


def event_target(target: Event) -> str:
    if names.current_naming().folds(target.date):
        return f"{target.date}#^{target.id}"
    return _target(event_name(target))


def task(target: Task) -> Wikilink:
    return to_note(task_path(target), target.title)


def handoff(key: str, topic: str, label: str | None = None) -> Wikilink:
    return to_note(names.handoff_path(key, topic), label or topic)


def memory(entry: Entry) -> Wikilink:
    return to_note(memory_path(entry), entry.title)


def file(path: str) -> Wikilink:
    return to_note(names.file_path(path), path if len(path) <= 100 else f"…{path[-99:]}")


def agent(name: str | None) -> str:
    """A link, except for `all`, `any-capable` and no name, which have no note."""
    return to_note(names.agent_path(name), name) if name and name not in ANYONE else name or NOBODY


def session(key: str, started_at: str, label: str, limit: int = 120) -> Wikilink:
    return to_note(names.session_path(key, started_at), label, limit)


def day(date: str) -> Wikilink:
    return Wikilink(f"[[{date}]]")


def page(key: str, label: str | None = None) -> Wikilink:
    # By path: a project has files of its own called Overview.
    return Wikilink(f"[[{names.page_path(key)[:-3]}|{label or names.PAGES[key]}]]")


def more(count: int, kind: str, words: str = "more") -> str:
    """What ends a list that was cut: a link to where all of that kind are. Empty if none is left."""
    return f"… and {rest(kind, f'{count:,} {words}')}" if count > 0 else ""


def rest(kind: str, label: str) -> Wikilink:
    return Wikilink(f"[[{_FULL_LISTS[kind]}|{label}]]")


def is_linkable(path: str) -> bool:
    return path.isprintable() and not _UNLINKABLE.search(path)


def source(path: str, label: str | None = None) -> str:
    """A link to a document or log, or its name as text if no wikilink can hold that."""
    if path.startswith(IN_PROJECT):  # Obsidian sees only its note
        return to_note(names.page_note_path(path), label or path.removeprefix(IN_PROJECT), 200)
    if not is_linkable(path):
        return inert.prose(path)
    return Wikilink(f"[[{path}|{inert.label(label)}]]" if label else f"[[{path}]]")


def _target(name: str) -> str:
    """Obsidian would take what follows a dot for the file's type."""
    return f"{name}.md" if "." in name else name
