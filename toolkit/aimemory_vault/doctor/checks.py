"""What `doctor` looks for: in logs, handoffs and documents, and in the setup of vault, git and hooks."""

import datetime
import os
import re
from collections.abc import Iterator

from aimemory_vault.base import mirror
from aimemory_vault.base.cloud import is_evicted
from aimemory_vault.base.conflicts import MARKER, first_marker
from aimemory_vault.base.database import Db, problems
from aimemory_vault.base.dates import QUIET, ago, spoken
from aimemory_vault.base.decoding import text_to_edit
from aimemory_vault.base.git import ignored
from aimemory_vault.base.inert import LIVE_TEMPLATER, counted, shorten
from aimemory_vault.base.names import current_naming, folded
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.sources import MEMORY_FILES, excess_of
from aimemory_vault.base.state import MANIFEST
from aimemory_vault.base.vault import INDEX, PROJECT_OVERVIEW, Vault, read_bounded
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import LABELS
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.reading import is_overdue
from aimemory_vault.log import tables as events
from aimemory_vault.log.days import event_counts
from aimemory_vault.log.files import is_ignored_on_purpose
from aimemory_vault.log.rotation import rotation_is_due, untracked_archives, waits_for_a_later_day
from aimemory_vault.memory import tables as memories
from aimemory_vault.merge import driver_is_missing
from aimemory_vault.notes import tables as rendered
from aimemory_vault.notes.index_file import BrokenMarkers, outside_blocks
from aimemory_vault.pages.folders import folder_problems
from aimemory_vault.personal.reading import read_personal
from aimemory_vault.project import Project
from aimemory_vault.sessions.store import failure_logs_in_use, has_fired, hook_failures
from aimemory_vault.setup.connect import connected_harnesses, has_hooks, user_harnesses, wiring_problems
from aimemory_vault.setup.seeding import seeded_files
from aimemory_vault.tasks import tables as tasks

_CORE_FILES = ("PROTOCOL.md", INDEX, PROJECT_OVERVIEW, WORK_LOG)
MOST_NOTES = 10_000

_DIGEST_AFTER_ARCHIVES = 100
_REQUIRED = ("from", "to", "date", "type")
_LISTED_FILE = regex(r"(?<![\w/.<>*-])(?:AIMemory/)?([\w./-]{1,200}\.(?:md|log))\b", re.ASCII)


def examine(project: Project) -> Iterator[Problem]:
    """Files are mended where they are, so each checkout has its own. What waits is the same in all."""
    vault = project.vault
    with project.reading(own_files=True) as db:
        yield from problems(db)
        for check in (_tiers, _documents, _links, _index):
            yield from check(db, vault)
    for setup_check in (folder_problems, _seeded_files, _git, _hooks):
        yield from setup_check(vault)
    with project.reading() as db:
        yield from (problem for problem in problems(db) if problem.code in ("handoff_clash", "changed_twice"))
        for shared_check in (_quiet_tasks, _waiting_handoffs, _note_count, _user_memory):
            yield from shared_check(db)
        yield from read_personal(db, project).problems


def _tiers(db: Db, vault: Vault) -> Iterator[Problem]:
    keep = vault.settings().hot_retention
    if rotation_is_due(vault, keep) and not waits_for_a_later_day(vault, keep):
        yield Problem("rotation_due", f"holds over 1.5 × {keep} events", "run `aimemory rotate`", WORK_LOG)
    digested = " ".join(digest.path for digest in documents.of_kind(db, "digest"))
    dated = (datetime.date.fromisoformat(archive.last) for archive in documents.archives(db) if archive.last)
    left = [day for day in dated if f"{day:%Y-%m}" not in digested and f"{day:%G-W%V}" not in digested]
    if len(left) > _DIGEST_AFTER_ARCHIVES or (left and str(min(left)) < ago(datetime.timedelta(days=365))):
        message = f"no digest covers {counted(len(left), 'archive')}"
        yield Problem("digest_due", message, f"run `aimemory digest {min(left):%Y-%m}`", "archive")


def _quiet_tasks(db: Db) -> Iterator[Problem]:
    for task in tasks.open_tasks(db):
        if (last := tasks.last_activity(db, task)) < ago(QUIET):
            message = f"the task '{shorten(task.title, 50)}' is open, and quiet since {spoken(last)}"
            hint = f"resume it, or run `aimemory end --dismiss {task.id}`"
            yield Problem("quiet_task", message, hint, *events.place_of(db, task.id))


def _waiting_handoffs(db: Db) -> Iterator[Problem]:
    for handoff in handoffs.waiting(db):
        place = (handoff.document, None) if handoff.document else events.place_of(db, handoff.steps[0].event)
        hint = f"remind its recipient, or run `aimemory handoff close {handoff.file}`"
        if is_overdue(handoff):
            message = f"the handoff {handoff.topic} was due on {handoff.reply_by}"
            yield Problem("overdue", message, hint, *place)
        elif handoff.stale:
            message = f"the handoff {handoff.topic} is open, though later ones are closed"
            yield Problem("stale", message, hint, *place)
    if missing := handoffs.without_file(db):
        hint = "nothing to do if git ignores them; their notes are built from the log"
        message = f"the log names {counted(missing, 'handoff')} with no file here"
        yield Problem("no_handoff_file", message, hint)


def _user_memory(db: Db) -> Iterator[Problem]:
    """`--fix` moves none, since one may be a teammate's, or planted."""
    for entry in (memory.entry for memory in memories.statuses(db) if memory.status == "active"):
        if entry.scope == "user":
            message = f"'{shorten(entry.title, 50)}' is about a user, but is kept in this project alone"
            hint = f"if it is yours, `aimemory memory move {entry.id}` moves it to your personal memory"
            yield Problem("user_memory", message, hint, entry.source, entry.line)


def _documents(db: Db, vault: Vault) -> Iterator[Problem]:
    for document in documents.of_kind(db, "handoff"):
        if missing := [LABELS[name] for name in _REQUIRED if name not in document.fields]:
            hint = "add lines such as `**To**: bob`; `aimemory handoff send` writes them all"
            message = f"its header lacks {', '.join(missing)}"
            yield Problem("incomplete_header", message, hint, document.path, 1)
    for path, text in documents.texts(db):
        written = vault.read_text(path) if LIVE_TEMPLATER.search(text) else ""  # the cache has it undefused
        for number, line in enumerate(written.split("\n"), 1):
            if LIVE_TEMPLATER.search(line):
                message = "Templater would run this command as JavaScript whenever the file is shown"
                yield Problem("live_templater", message, "put a space between `<` and `%`", path, number)
        if marker := first_marker(text):
            hint = "run `aimemory doctor --fix`" if path in MEMORY_FILES else "settle the conflict by hand"
            yield Problem("conflict_markers", "git conflict markers are read as text", hint, path, marker)


def _index(db: Db, vault: Vault) -> Iterator[Problem]:
    """What keeps it from being updated, and hand-written entries that are out of date."""
    if (vault.root / INDEX).is_symlink() or not (vault.root / INDEX).is_file():
        return
    if limit := excess_of(INDEX, data := read_bounded(vault.root / INDEX)):
        message = f"it is over {limit}, so it is not kept current"
        yield Problem("too_large", message, "move most of its text to another file", INDEX)
        return
    text = mask(vault.read_text(INDEX))[0]
    try:
        text_to_edit(data)
    except UnicodeError:
        yield Problem("utf16", "as UTF-16 or binary, it is not kept current", "save it as UTF-8", INDEX)
    try:
        written = set(outside_blocks(text).split("\n"))
    except BrokenMarkers as broken:
        if MARKER.match(text.split("\n")[broken.line - 1]):
            message = "git conflict markers keep it from being updated"
            yield Problem("conflict_markers", message, "run `aimemory doctor --fix`", INDEX, broken.line)
        else:
            message = "its markers are broken, so it is not kept current"
            hint = "pair each aimemory:begin line with its aimemory:end"
            yield Problem("index_markers", message, hint, INDEX, broken.line)
        return
    if marker := first_marker(text):
        yield Problem("stray_marker", "a git conflict marker is left over", "delete it", INDEX, marker)
    settled = {h.file: h.status for h in handoffs.not_waiting(db) if h.status != "untracked"}
    heading = ""
    for number, line in enumerate(text.split("\n"), 1):
        heading = line.lower() if line.startswith("#") else heading
        for name in _LISTED_FILE.findall(line) if line in written else ():
            exists = any(os.path.lexists(folder / name) for folder in (vault.root, vault.project))
            if "handoffs" in heading and name in settled:
                message = f"{name} is listed as active, but is {settled[name]}"
            elif not exists and name not in _CORE_FILES and "YYYY" not in name:
                message = f"{name} is listed, but does not exist"
            else:
                continue
            yield Problem("outdated_entry", message, "remove or mend the line", INDEX, number)


def _links(db: Db, vault: Vault) -> Iterator[Problem]:
    paths = (folded(path.relative_to(vault.root).as_posix()) for path in vault.root.rglob("*"))
    known = {name for path in paths for name in (path, path.rpartition("/")[2])}
    for source, link in documents.all_links(db):
        # Obsidian looks from the file's folder, from the vault and by name, and needs no `.md`.
        target, from_source = link.target, link.path_from(source)
        if any(folded(path + ending) in known for path in (target, from_source) for ending in ("", ".md")):
            continue
        # Agents also link to the project's files: from the document, from the project, or in full.
        places = (vault.root / from_source, vault.project / target.lstrip("/"), vault.project / target)
        if link.is_wikilink or not any(map(os.path.lexists, places)):
            message = f"the link to {shorten(target, 300)} leads nowhere"
            yield Problem("broken_link", message, "mend or remove it", source, link.line)


def _seeded_files(vault: Vault) -> Iterator[Problem]:
    for name in _CORE_FILES:
        if not os.path.lexists(vault.root / name) and not is_evicted(vault.root / name):
            yield Problem("missing_file", "is missing", "run `aimemory init`, which overwrites nothing", name)
    for file in seeded_files(vault) if (vault.root / MANIFEST).exists() else ():
        if file.is_upgradable:
            message = f"a seeded file is {file.state}"
            yield Problem("seeded_outdated", message, "run `aimemory upgrade`", file.name)
        elif file.name == ".gitignore" and set(file.shipped.split()) <= set((file.found or b"").split()):
            continue  # rules were added, as `doctor` itself advises where git ignores the logs
        elif file.state == "changed":
            hint = "keep it, or see the difference with `aimemory upgrade --dry-run`"
            yield Problem("seeded_changed", "differs from the file that ships", hint, file.name)


def _git(vault: Vault) -> Iterator[Problem]:
    yield from untracked_archives(vault)
    # A rule such as `*.log` catches the archives and session logs too, so the remedy covers them all.
    newest = (max(vault.root.glob(f"{folder}/*.log"), default=None) for folder in ("archive", "sessions"))
    logs = [WORK_LOG, *(path.relative_to(vault.root).as_posix() for path in newest if path)]
    hidden = ignored(vault.root, [*logs, INDEX, "archive", "sessions"])
    if hidden >= {WORK_LOG, INDEX}:
        return
    for name in logs:
        if name in hidden and not is_ignored_on_purpose(vault, name):
            folder = name.rpartition("/")[0]
            line = f"!/{folder}/" if folder in hidden else "!*.log"
            hint = f"to share it, add the line `{line}` to the vault's .gitignore"
            yield Problem("log_ignored", "git ignores it, so other clones lack its events", hint, name)
    if driver_is_missing(vault):
        message = "git has no working merge driver for the logs and memory, so branches will conflict"
        yield Problem("no_merge_driver", message, "run `aimemory doctor --fix`")


def _hooks(vault: Vault) -> Iterator[Problem]:
    store = str(vault.store)
    since = f"{datetime.datetime.now() - datetime.timedelta(days=7):%Y-%m-%d %H:%M}"
    if recent := [line for line in hook_failures(store) if line >= since]:
        logs = " and ".join(failure_logs_in_use(store))
        message = f"hooks failed {counted(len(recent), 'time')} this week, last at {recent[-1]}"
        yield Problem("hook_failed", message, f"sessions may have gaps; once it is mended, delete {logs}")
    yield from wiring_problems(vault)
    is_local = mirror.is_local(vault.paths)
    if is_local and not user_harnesses():
        message = "the vault is local, and no harness has hooks in your own settings"
        yield Problem("hooks_missing", message, "run `aimemory connect --user`")
    for harness in user_harnesses() if is_local else connected_harnesses(vault):
        if harness.hook_events and has_hooks(vault, harness) and not has_fired(store, harness.name):
            message = f"{harness.title} is connected, but its hooks have never fired in this clone"
            steps = harness.trust_steps or "start it in the project"
            yield Problem("hooks_silent", message, f"if you use it, {steps}; `aimemory` must be on its PATH")


def _note_count(db: Db) -> Iterator[Problem]:
    days = event_counts(db, current_naming().events_since)
    count = rendered.count_without_events(db) + sum(days.values())
    if count > MOST_NOTES and (start := _start_that_halves(days)):
        message = f"the vault has about {count:,} notes, and Obsidian slows past about {MOST_NOTES:,}"
        hint = f"write `- EVENT_NOTES_SINCE: {start}`, and earlier events move into their days' notes"
        yield Problem("many_notes", message, hint, INDEX)


def _start_that_halves(days: dict[str, int]) -> str | None:
    """The earliest month, or else day, from which events take half the limit. None if they do already."""
    left, kept, last_folded = sum(days.values()), sorted(days), None
    while len(kept) > 1 and left > MOST_NOTES // 2:
        last_folded = kept.pop(0)
        left -= days[last_folded]
    if not last_folded:
        return None
    return next((date[:7] for date in kept if date[:7] > last_folded[:7]), kept[0])
