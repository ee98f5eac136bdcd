"""A dream: saving a snapshot of agent-memory.md, then making the file shorter without losing a fact."""

import re
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.dates import today
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.files import names_in
from aimemory_vault.base.git import run_git
from aimemory_vault.base.inert import defused, defused_file, shorten
from aimemory_vault.base.limits import MB
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.saving import create_file, free_name
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.settings import Settings
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES, MEMORY_FOLDERS
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.appending import log_event, public
from aimemory_vault.memory.editing import refuse_private, shown_title
from aimemory_vault.memory.files import Adopted, MemoryFile, MemoryFiles, edit_memory
from aimemory_vault.memory.format import (
    DREAM_TARGET_LINES,
    Entry,
    heading_lines,
    other_lines,
    read_entries,
    subject_of,
    without_entries,
)
from aimemory_vault.memory.tables import evidence_of, statuses_of
from aimemory_vault.project import Project

CONDENSED_BYTES = 1 * MB

_GROUPS = {name: f"## {name.capitalize()}s" for name in ("warning", "decision", "workflow", "fact")}


@dataclass
class Dream:
    snapshot: str | None  # None if there was nothing to change
    lines_before: int
    lines_after: int
    entries: int
    dropped: dict[str, list[str]]  # titles, by the reason: expired, duplicate or superseded
    to_condense: int  # lines over the target
    dry_run: bool


def dream(project: Project, apply: Path | None, allow_personal: bool) -> Dream:
    """The files that branches have added are folded in first."""
    vault, agent = project.vault, project.author
    apart = [
        (name, MemoryFile(vault, f"{folder}/{stem}.md"))
        for name, folder in MEMORY_FOLDERS.items()
        for stem in names_in(str(vault.root / folder), ".md")
    ]
    added = [(name, entry.id, file.lines_of(entry)) for name, file in apart for entry in file.entries]
    done = edit_memory(project, lambda files: dream_in(files, project, apply, allow_personal, added))
    project.needs_sync = True
    if not project.dry_run:
        _remove_folded(vault, [file for _, file in apart])
    if done.snapshot and not project.dry_run:
        lines = [f"{MEMORY} went from {done.lines_before} to {done.lines_after} lines."]
        lines += [f"Dropped as {reason}: {len(titles)}" for reason, titles in done.dropped.items()]
        lines += ["Applied a condensed version."] * bool(apply) + [f"Snapshot: {done.snapshot}"]
        log_event(project, "MEMORY_DREAMED", "\n".join(lines), agent=agent)
    return done


def dream_in(
    files: MemoryFiles, project: Project, apply: Path | None, allow_personal: bool, added: Adopted = ()
) -> Dream:
    """`apply` is an agent's condensed version, which takes the file's place if it passes the checks."""
    live, before, day, dropped = files.live, list(files.live.lines), today(), {}
    files.adopt(added)
    for reason in ("duplicate", "superseded", "expired"):
        if outdated := _outdated(live.entries, reason, day):
            dropped[reason] = list(map(shown_title, outdated))
            files.retire(live, outdated, f"{reason} {day}")
    if apply:
        condensed = _read_condensed(apply)
        _check_condensed(live, condensed, allow_personal, project.settings)
        live.lines = defused(condensed).rstrip().split("\n")
    else:
        _group(live)
    for file in files:
        file.appended.clear()  # they are no new entries, and so not this clone's to keep
    snapshot = None
    while live.lines != before and not snapshot:
        path = free_name(files.vault.path(f"Memory/dream-{day}.md"))
        if project.dry_run or create_file(path, defused_file(live.saved or b"")):
            snapshot = f"Memory/{path.name}"
    over = max(0, len(live.lines) - DREAM_TARGET_LINES)
    return Dream(snapshot, len(before), len(live.lines), len(live.entries), dropped, over, project.dry_run)


def _remove_folded(vault: Vault, apart: list[MemoryFile]) -> None:
    """A committed one waits until git has the file that it went into, or `commit -a` would lose it."""
    tracked = set((run_git(vault.root, "ls-files", "-z", "--", MEMORY, "Memory") or "").split("\0"))
    may_be_lost = any(name not in tracked for name in MEMORY_FILES if vault.path(name).exists())
    for file in apart:
        path, holds_more = vault.path(file.name), other_lines(file.text, file.entries)
        if not holds_more and not (may_be_lost and file.name in tracked) and path.read_bytes() == file.saved:
            path.unlink()


def _outdated(entries: list[Entry], reason: str, day: str) -> list[Entry]:
    if reason == "expired":
        return [entry for entry in entries if entry.has_expired(day)]
    found = statuses_of(entries)
    if reason == "superseded":
        return [memory.entry for memory in found if memory.status == "superseded"]
    ranked = sorted(found, key=lambda s: (s.status == "active", s.entry.date or ""))
    newest = {_substance(memory.entry): memory.entry for memory in ranked}
    return [entry for entry in entries if newest[_substance(entry)] is not entry]


def _substance(entry: Entry) -> tuple[object, ...]:
    """Equal for two entries only if dropping one loses nothing. A short text leans on its title."""
    wording = subject_of(entry.content)
    title = entry.subject if len(wording.split()) < 6 else ""
    links = (*entry.fields.get("evidence", ()), *entry.fields.get("contradicts", ()))
    return wording, title, entry.scope, entry.category, entry.expires, links


def _group(file: MemoryFile) -> None:
    """By category, then title.

    An entry stays if text follows it, or if someone typed it under a heading of their own.
    """
    entries = {entry.line - 1: entry for entry in file.entries}
    moved, is_theirs = [], False
    for at in heading_lines(file.lines):
        if at not in entries:
            is_theirs = file.lines[at].startswith("##") and file.lines[at] not in _GROUPS.values()
        elif not is_theirs or "by" in entries[at].fields:
            following = next(filter(str.strip, file.lines[entries[at].end :]), "#")
            moved += [entries[at]] * following.startswith(("#", "<!--"))
    groups: dict[str, list[list[str]]] = {category: [] for category in _GROUPS}
    for entry in sorted(moved, key=lambda entry: entry.subject):
        groups.get(entry.category, groups["fact"]).append(file.lines_of(entry))
    file.remove(moved)
    # A heading of ours goes only if nothing is left under it.
    for at in reversed(heading_lines(file.lines)):
        below = next((n for n in range(at + 1, len(file.lines)) if file.lines[n].strip()), len(file.lines))
        if file.lines[at] in _GROUPS.values() and re.match(r"$|##? ", "".join(file.lines[below : below + 1])):
            del file.lines[at:below]
    for category, members in groups.items():
        for lines in [[_GROUPS[category]], *members] if members else []:
            file.append(lines)


def _read_condensed(path: Path) -> str:
    with open(path, "rb") as file:
        data = file.read(CONDENSED_BYTES + 1)
    if len(data) > CONDENSED_BYTES:
        raise Failure("too_large", f"{path} is over {CONDENSED_BYTES // MB} MB", "name the condensed file")
    decoded = decode(data)
    text = public(decoded.text)
    entries, problems = read_entries(str(path), mask(text)[0])
    if decoded.damaged:
        raise Failure("bad_bytes", f"{path}:{decoded.damaged[0]}: this is not UTF-8 text", "save it as UTF-8")
    if problems:
        raise Failure("bad_memory", f"{path}:{problems[0].line}: {problems[0].message}", problems[0].hint)
    if not entries:
        hint = "begin each with `### YYYY-MM-DD - Title` and give it a `- Content:` line"
        raise Failure("bad_memory", f"{path} holds no memory entry", hint)
    return text


def _check_condensed(file: MemoryFile, text: str, allow_personal: bool, settings: Settings) -> None:
    """Every live entry must be accounted for. Whether the new wording is faithful, no program can tell."""
    refuse_private(text, allow_personal=True, not_secrets=settings.not_secrets)
    added = "\n".join(line for line in text.split("\n") if line not in file.lines)
    refuse_private(added, allow_personal, settings.not_secrets)
    new, heirs = read_entries(MEMORY, text)[0], set[int]()
    faults = []
    for old in file.entries:
        own = [entry for entry in new if entry.carries(old)]
        heirs.update(entry.line for entry in own)
        name = f"'{shorten(shown_title(old), 60)}' ({old.id})"
        if not own:
            faults.append(f"{name} is missing")
        elif set(evidence_of(old)) - {item for entry in own for item in evidence_of(entry)}:
            faults.append(f"{name} has lost evidence")
        elif all(entry.expires != old.expires for entry in own):
            faults.append(f"{name} has another expiry")
    subjects = [entry.subject for entry in new]
    for entry in new:
        if subjects.count(entry.subject) > 1:
            faults.append(f"'{shorten(entry.title, 60)}' is the title of several entries")
        elif settings.memory_review and entry.line not in heirs:
            faults.append(f"'{shorten(entry.title, 60)}' is new, and has not been reviewed")
    if faults:
        listed = ", ".join(faults[:10]) + f" and {len(faults) - 10} more" * (len(faults) > 10)
        hint = (
            "keep each entry's title or name it in a `- Merges: TITLE` line, with its Evidence and Expires;"
            " drop one with `aimemory memory forget`"
        )
        raise Failure("facts_lost", f"the condensed version is refused: {listed}", hint)
    other_text = without_entries(file.text, file.entries).split("\n")
    if lost := {line for line in other_text if line.strip() and line[0] != "#"} - set(text.split("\n")):
        message = f"{len(lost)} lines that belong to no entry are not in the condensed version"
        warn(Problem("text_dropped", message, "the snapshot keeps them", MEMORY))
