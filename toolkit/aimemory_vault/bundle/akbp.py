"""Turning the claims of an AKBP knowledge base into memory entries."""

import json
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path
from typing import Any

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.dates import date_in, today
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.inert import as_sent, counted, defused, printable, shorten
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.sources import MEMORY, PROPOSED, RETIRED
from aimemory_vault.log.appending import public
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.editing import TEXT_CHARS, refuse_private
from aimemory_vault.memory.files import MemoryFiles, edit_memory
from aimemory_vault.memory.format import CATEGORIES, compose_entry, subject_of
from aimemory_vault.memory.reading import MOST_EVIDENCE, file_evidence
from aimemory_vault.project import Project

_CLAIMS = "claims/claims.jsonl"
_FILES = {
    **dict.fromkeys(("working", "actionable", "stable"), MEMORY),
    "contested": PROPOSED,
    **dict.fromkeys(("superseded", "archived"), RETIRED),
}

Row = dict[str, Any]


@dataclass
class ClaimImport:
    added: list[str] = field(default_factory=list)  # the ids of claims
    proposed: list[str] = field(default_factory=list)
    retired: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # imported before
    left_out: list[str] = field(default_factory=list)  # each with its reason
    dry_run: bool = False


def import_claims(project: Project, folder: Path) -> ClaimImport:
    if not (folder / _CLAIMS).is_file():
        hint = "name an AKBP knowledge base or a bundle; for pages, write `- PAGES: FOLDER` in INDEX.md"
        raise Failure("no_claims", f"{folder} has no {_CLAIMS}", hint)
    done = ClaimImport(dry_run=project.dry_run)
    claims = {_text(row, "id"): row for row in _rows(folder, _CLAIMS, done, "id", "text")}
    sources = _rows(folder, "raw/sources/sources.jsonl", done, "id")
    places = {_text(row, "id"): _text(row, "locator") for row in sources}
    relations = list(_rows(folder, "graph/relations.jsonl", done, "relation", "source", "target"))
    with project.reading() as db:
        entries = memories.entries(db)
    known = {subject_of(as_sent(entry.content)): entry for entry in entries}
    taken, titles = {entry.subject for entry in entries}, {}
    for name, claim in claims.items():
        text = public(claim["text"]).strip()
        if (old := known.get(subject_of(text))) and old.source == MEMORY and _file_for(claim) != MEMORY:
            _leave_out(done, name, f"it is no longer in force, but the entry {old.id} is; forget that")
        elif old:
            done.known.append(name)
        elif reason := _reason_against(project, claim):
            _leave_out(done, name, reason)
        else:
            title = shorten(text, 60)
            titles[name] = f"{title} ({name})" if subject_of(title) in taken else title
            taken.add(subject_of(titles[name]))

    new: dict[str, list[list[str]]] = {MEMORY: [], PROPOSED: [], RETIRED: []}
    carried = [row for row in relations if row["relation"] in ("supersedes", "contradicts")]
    replaced = {row["target"] for row in carried if row["relation"] == "supersedes"}
    replaced.update(name for claim in claims.values() for name in _listed(claim, "supersedes"))
    for name, title in titles.items():
        claim = claims[name]
        links = [(row["relation"], row["target"]) for row in carried if row["source"] == name]
        links += [("supersedes", other) for other in _listed(claim, "supersedes")]
        fields = _fields(claim)
        for cited in (printable(shorten(item, 300)) for item in _listed(claim, "evidence")[:MOST_EVIDENCE]):
            fields.append(("Evidence", _evidence(project, folder, places.get(cited) or cited)))
        fields += [(key.title(), titles[other]) for key, other in dict.fromkeys(links) if other in titles]
        file = RETIRED if name in replaced else _file_for(claim)
        file = PROPOSED if file == MEMORY and project.settings.memory_review else file
        fields += [("Status", "superseded before it was imported")] * (file == RETIRED)
        new[file].append(compose_entry(date_in(_text(claim, "created_at")[:10]) or today(), title, fields))
        {MEMORY: done.added, PROPOSED: done.proposed, RETIRED: done.retired}[file].append(name)

    def edit(files: MemoryFiles) -> None:
        for file in files:
            for lines in new[file.name]:
                file.append(files.unlike_the_retired(list(map(defused, lines))))

    edit_memory(project, edit, only_adds=is_off_default_branch(str(project.vault.root)))
    project.needs_sync = True
    entities = list(_rows(folder, "graph/entities.jsonl", done))
    for what, count in (("entity record", len(entities)), ("other relation", len(relations) - len(carried))):
        done.left_out += [f"{counted(count, what)}: memory has no graph"] * bool(count)
    done.left_out += ["wiki/: PAGES in INDEX.md reads it in place"] * (folder / "wiki").is_dir()
    return done


def _rows(folder: Path, name: str, done: ClaimImport, *required: str) -> Iterator[Row]:
    text = decode((folder / name).read_bytes()).text if (folder / name).is_file() else ""
    for number, line in enumerate(text.split("\n"), 1):
        try:
            row = json.loads(line)
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict) and all(isinstance(row.get(key), str) and row[key] for key in required):
            yield row
        elif line.strip():
            _leave_out(done, f"{name}:{number}", "it cannot be read")


def _leave_out(done: ClaimImport, name: str, reason: str) -> None:
    done.left_out.append(f"{mask(name)[0]}: {reason}")


def _reason_against(project: Project, claim: Row) -> str | None:
    status = _text(claim, "status")
    if status and status not in _FILES:
        return f"its status is {shorten(status, 20)}"
    if _text(claim, "scope") == "private":
        return "it is private, and the vault is shared"
    if _text(claim, "type") == "question":
        return "it is a question"
    if not 0 < len(public(claim["text"]).strip()) <= TEXT_CHARS:
        return f"its text must have 1 to {TEXT_CHARS:,} characters"
    try:
        refuse_private(f"{claim['id']}\n{public(claim['text'])}", False, project.settings.not_secrets)
    except Failure as failure:
        return failure.problem.message
    return None


def _file_for(claim: Row) -> str:
    return RETIRED if claim.get("superseded_by") else _FILES.get(_text(claim, "status") or "working", RETIRED)


def _fields(claim: Row) -> list[tuple[str, str]]:
    confidence = claim.get("confidence")
    origin = [f"AKBP {_text(claim, 'id')}", _text(claim, "status")]
    origin += [f"confidence {confidence}"] * isinstance(confidence, int | float)
    return [
        ("Scope", "team" if _text(claim, "scope") == "team" else "project"),
        ("Content", printable(public(claim["text"]).strip())),
        ("Source", ", ".join(filter(None, origin))),
        ("Expires", "permanent"),
        ("Category", _text(claim, "type") if _text(claim, "type") in CATEGORIES else "fact"),
    ]


def _evidence(project: Project, folder: Path, place: str) -> str:
    """A file in the project can be checked from now on. Anything else is kept as text."""
    found = file_evidence(project.vault, str(folder / place)) or file_evidence(project.vault, place)
    return str(found) if found else mask(place, project.settings.not_secrets)[0]


def _text(row: Row, key: str) -> str:
    return printable(shorten(value, 300)) if isinstance(value := row.get(key), str) else ""


def _listed(row: Row, key: str) -> list[str]:
    return [item for item in row[key] if isinstance(item, str)] if isinstance(row.get(key), list) else []
