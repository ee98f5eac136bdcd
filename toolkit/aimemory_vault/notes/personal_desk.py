"""The desk in the personal folder: keeping each project's note there, and the page over all of them.

The page is made from the notes alone, since some are another machine's. A machine removes only its own.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from aimemory_vault.base.database import Db, get_meta, set_meta
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.inert import label, prose
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.saving import create_file
from aimemory_vault.base.sources import MEMORY
from aimemory_vault.base.system import file_stat
from aimemory_vault.base.vault import Vault
from aimemory_vault.notes.disk import Disk, SyncReport
from aimemory_vault.notes.markup import section, table
from aimemory_vault.notes.note import Note, compose
from aimemory_vault.personal import folder as personal
from aimemory_vault.project import Project

_WAIT_SECONDS = 1
_COUNTS = {"needs_you": "Needs you", "working": "Working", "stuck": "Stuck", "free_jobs": "Free jobs"}
_BASE = f"""\
filters:
  and:
    - file.hasTag("aimemory/project")
formulas:
  name: file.asLink(project)
properties:
  formula.name:
    displayName: project
views:
  - type: table
    name: Projects
    order: [formula.name, {", ".join(_COUNTS)}, last_activity, machine]
    sort:
      - property: needs_you
        direction: DESC
      - property: last_activity
        direction: DESC
"""


class _Listed(NamedTuple):
    path: str
    properties: dict[str, str]
    needs_you: str

    def count(self, name: str) -> int:
        return int(text) if (text := self.properties.get(name, "")).isdecimal() else 0

    @property
    def is_gone(self) -> bool:
        """Only its own machine can tell, and only there does its folder give this note's name."""
        root = Path(unquote(self.properties["folder"], errors="surrogateescape"))
        return root.is_absolute() and not os.path.isdir(root) and desk_note_of(root) == self.path


def desk_note_of(root: Path) -> str:
    return f"{personal.DESK_NOTES}/{personal.project_key(root)}.md"


def keep_on_desk(db: Db, project: Project, is_changed: bool) -> None:
    """A sandbox cannot, and leaves it to a later sync."""
    root = project.checkouts[0].root
    try:
        if not project.settings.personal_desk:
            tend_desk(leaving=desk_note_of(root))
        elif (
            _stamp(folder := personal.writable_folder(), project) == get_meta(db, "on_desk")
            and not is_changed
        ):
            tend_desk()
        else:
            from aimemory_vault.notes.project import project_note  # not needed when there is nothing to do

            tend_desk(project_note(db, project, desk_note_of(root)))
            set_meta(db, "on_desk", _stamp(folder, project))
    except (OSError, Failure):
        set_meta(db, "on_desk", None)


def tend_desk(note: Note | None = None, leaving: str = "") -> None:
    """Projects that are gone leave it too."""
    folder = personal.personal_folder()
    if not folder.root.is_dir():
        return
    with folder.lock("desk", _WAIT_SECONDS):
        disk, staying = Disk(folder, SyncReport(), dry_run=False), []
        if note:
            disk.put(note)
        for listed in _read_notes(folder):
            if listed.path == leaving or listed.is_gone:
                disk.discard(listed.path, was_ours=True)
            else:
                staying.append(listed)
        disk.put(_page(staying))
        create_file(folder.path(personal.DESK_BASE), _BASE.encode())


def _stamp(folder: Vault, project: Project) -> list[str]:
    paths = [
        folder.root / desk_note_of(project.checkouts[0].root),
        folder.root / personal.proposals_of(project),
    ]
    return [f"{path.as_uri()} {path.exists() and file_stat(path.stat())}" for path in paths]


def _read_notes(folder: Vault) -> Iterator[_Listed]:
    """Obsidian may have written the properties anew. A sync service's copy of a note has another name."""
    for name in personal.files_like(folder, f"{personal.DESK_NOTES}/*-{'[0-9a-f]' * 8}.md"):
        head, _, body = decode((folder.root / name).read_bytes()).text.partition("\n---\n")
        properties = dict(re.findall(r'(?m)^(\w+): "?(.*?)"?$', head))
        if properties.get("kind") == "project" and "folder" in properties:
            yield _Listed(name, properties, "".join(re.findall(r"\n## Needs you\n\n((?:- .*\n)+)", body)))


def _page(notes: list[_Listed]) -> Note:
    notes.sort(key=lambda n: (n.count("needs_you") > 0, n.properties.get("last_activity", "")), reverse=True)
    names = [note.properties.get("project", "?") for note in notes]
    needs, rows = [], []
    for name, note in zip(names, notes, strict=True):
        if names.count(name) > 1:
            name += f" ({note.properties.get('machine')}: {unquote(note.properties['folder'])})"
        link = f"[{prose(label(name))}]({quote(note.path)})"
        needs += [f"### {link}\n\n{note.needs_you.strip()}"] * bool(note.needs_you)
        changed = prose(spoken(note.properties.get("last_activity")))
        rows.append((link, *map(note.count, _COUNTS), changed))
    total = sum(note.count("needs_you") for note in notes)
    blocks = [
        "# Agent desk",
        section("Needs you", *needs or ["Nothing needed you when these projects last synced."]),
        section("Projects", table(("Project", *_COUNTS.values(), "Last changed"), rows)),
        f"[As a Base]({quote(personal.DESK_BASE)}) · [What agents know about you]({MEMORY})",
    ]
    return compose(personal.DESK_PAGE, "desk", f"{total:,} for you", {}, *blocks)
