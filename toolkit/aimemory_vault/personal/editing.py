"""The memory commands, each sent to the project's memory or to the user's. The latter logs nothing.

An agent may change only what holds in its own project, since text planted there must reach no other.
"""

import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from aimemory_vault.base.problems import Failure, WrongUsage, failure_of, pick
from aimemory_vault.base.secrets.private import without_private
from aimemory_vault.base.sources import PROPOSED
from aimemory_vault.log.agents import USER
from aimemory_vault.log.tables import erased_ids
from aimemory_vault.memory import editing
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.dream import Dream, dream_in
from aimemory_vault.memory.editing import Edit, MemoryChange, NewEntry, entries_named
from aimemory_vault.memory.files import MemoryFile, MemoryFiles, edit_files
from aimemory_vault.memory.format import SCOPES
from aimemory_vault.personal import folder
from aimemory_vault.project import Project

T = TypeVar("T")


def add_memory(project: Project, new: NewEntry) -> MemoryChange:
    if pick(new.scope, SCOPES, "scope") != "user":
        with project.reading() as db:
            erased, new = erased_ids(db), editing.as_confirmed(db, project.vault, new)
        edit = editing.adding(project, new, project.settings.memory_review, erased)
        concerned = (without_private(new.title), new.supersedes, new.contradicts)
        return editing.edit_and_log(project, edit, *concerned)
    if new.evidence:
        message = "an entry about the user takes no evidence, since other projects could not check it"
        raise WrongUsage("bad_evidence", message, "say how it is known in its text")
    author, by_user = project.author, folder.is_user(project)
    if author == USER and not by_user:
        author = next((name for name in project.caller_named(None).names if name != USER), "agent")
    edit = editing.adding(replace(project, agent=author), new, is_proposal=not by_user)
    try:
        return change_personal(project, edit)
    except (OSError, folder.Missing) as error:  # a sandbox may hide it
        message = f"the personal folder cannot be written from here ({failure_of(error)})"
        raise Failure("not_writable", message, f"the user can run: {_command_for(new)}") from error


def approve_memory(project: Project, name: str) -> MemoryChange:
    edit = partial(editing.approve, name=name, not_secrets=project.settings.not_secrets)
    if not _is_personal(project, name):
        return editing.edit_and_log(project, edit, name)
    folder.only_the_user(folder.is_user(project), "approve an entry for all their projects")
    return change_personal(project, edit)


def reject_memory(project: Project, name: str) -> MemoryChange:
    edit = partial(editing.reject, name=name)
    if _is_personal(project, name):
        return change_personal(project, edit)
    return editing.edit_and_log(project, edit, name)


def dream_personal(project: Project, apply: Path | None, allow_personal: bool) -> Dream:
    folder.only_the_user(not apply or folder.is_user(project), "reword their own memory")
    done = _edit(project, lambda files: dream_in(files, project, apply, allow_personal))
    return replace(done, snapshot=done.snapshot and str(folder.personal_folder().root / done.snapshot))


def change_personal(project: Project, edit: Edit) -> MemoryChange:
    change = _edit(project, edit)
    project.needs_sync = True  # the desk counts the proposals
    return replace(change, source=str(folder.personal_folder().root / change.source), dry_run=project.dry_run)


def _edit(project: Project, edit: Callable[[MemoryFiles], T]) -> T:
    if project.dry_run:
        return edit(MemoryFiles(folder.personal_folder(), folder.proposals_of(project)))
    with (place := folder.writable_folder()).lock("memory"):
        return edit_files(lambda: MemoryFiles(place, folder.proposals_of(project)), edit, MemoryFile.save)


def _is_personal(project: Project, name: str) -> bool:
    """Of two proposals that the name fits, the project's is meant."""
    with project.reading() as db:
        if entries_named([entry for entry in memories.entries(db) if entry.source == PROPOSED], name):
            return False
    proposals = MemoryFile(folder.personal_folder(), folder.proposals_of(project))
    return bool(entries_named(proposals.entries, name))


def _command_for(new: NewEntry) -> str:
    usual, words = NewEntry("", ""), ["aimemory", "memory", "add", "--scope", "user"]
    for name in ("category", "expires", "source", "supersedes", "contradicts"):
        words += [f"--{name}={getattr(new, name)}"] * (getattr(new, name) != getattr(usual, name))
    return shlex.join([*words, *["--allow-personal"] * new.allow_personal, "--", new.title, new.text])
