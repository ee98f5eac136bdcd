"""The files that the toolkit puts in a vault once, after which they are the user's; and upgrading them.

Obsidian's settings are merged into those that the user has.
"""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import field
from functools import cache
from typing import Any, Literal, NamedTuple

from aimemory_vault.base import inert
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import decode, newline_of
from aimemory_vault.base.formatting import NO_ESLINT, NO_MARKDOWNLINT, unformatted_hash, was_released
from aimemory_vault.base.names import content_hash
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, warn
from aimemory_vault.base.saving import replace_file, replace_if_unchanged
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.state import MANIFEST
from aimemory_vault.base.vault import (
    INDEX,
    PROJECT_OVERVIEW,
    Vault,
    bundled,
    manifest_bytes,
    read_manifest,
    rescue,
)
from aimemory_vault.merge import driver_is_missing, set_up_merging
from aimemory_vault.notes.index_file import heading_of
from aimemory_vault.project import Project

# Agents fill these in, so an upgrade never refreshes them.
STARTING_POINTS = (INDEX, PROJECT_OVERVIEW, WORK_LOG)
PLUGIN = ".obsidian/plugins/aimemory-vault"
# A vault holds the templates' shared code as a note, which Obsidian Sync always carries.
CODE_NOTE = "templates/Shared code.md"
_CODE_OPENING = b"""\
<!-- prettier-ignore -->
<%* throw new Error("This is the code behind the other templates. Choose one of those.") %>

The other templates in this folder run the code below.

~~~~js
"""

# Which defaults were merged already, so that a bookmark or plugin that the user removed stays away.
# It lies beside the settings because many projects commit the vault but not .obsidian/.
_MERGED = ".obsidian/aimemory.json"
# In a vault that someone already uses, these files get only what changes none of their own notes.
_IN_A_USED_VAULT = {
    ".obsidian/app.json": {"showUnsupportedFiles": True},
    ".obsidian/appearance.json": {"enabledCssSnippets": ["aimemory-home"]},
    ".obsidian/daily-notes.json": None,
    ".obsidian/types.json": None,
}
_COLOURED_SINCE_0_1_0 = ("handoff", "agent", "task", "file", "day", "memory", "event")


class Seeded(NamedTuple):
    name: str
    state: Literal["current", "missing", "outdated", "changed", "deleted"]  # the last two by the user
    shipped: bytes
    found: bytes | None = None
    is_untouched: bool = False  # even by a formatter, whose work cannot be told from an edit of punctuation

    @property
    def is_upgradable(self) -> bool:
        return self.state in ("missing", "outdated")


class Kept(NamedTuple):
    file: str
    diff: str  # from the user's version to the shipped one


@dataclass
class Upgraded:
    created: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)  # settings that gained a default
    kept: list[Kept] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)  # by the user, and left so
    rescued: list[str] = field(default_factory=list)  # the user's versions of replaced files


def seeded_files(vault: Vault) -> list[Seeded]:
    """How each stands beside what this version ships."""
    recorded = {name.lower(): hashes for name, hashes in read_manifest(vault.root)["seeded"].items()}
    files = []
    for name, shipped in _shipped_files(vault).items():
        with skipping(name):
            files.append(_compared(vault, name, shipped, str(recorded.get(name.lower(), "")).split()))
    return files


def seed_vault(project: Project) -> Upgraded:
    """Create those that are missing, even if the user has deleted them."""
    root = project.vault.root
    missing = [file for file in seeded_files(project.vault) if not os.path.lexists(root / file.name)]
    return _write_files(project, missing, Upgraded(), current=[])


def upgrade_vault(project: Project, replace: Sequence[str] = ()) -> Upgraded:
    """Files named in `replace` get the shipped version even if the user changed or deleted them."""
    vault, files = project.vault, seeded_files(project.vault)
    chosen = {
        name.replace("\\", "/").removeprefix("./").removeprefix(f"{vault.root.name}/") for name in replace
    }
    if unknown := chosen - {file.name for file in files}:
        hint = "name it as `aimemory upgrade` does"
        raise WrongUsage("not_seeded", f"{min(unknown)} is not a seeded file", hint)
    done, due = Upgraded(), []
    for file in files:
        if file.is_upgradable or (file.name in chosen and file.found != file.shipped):
            due.append(file)
        elif file.state == "changed":
            done.kept.append(Kept(file.name, _diff(file)))
        elif file.state == "deleted":
            done.deleted.append(file.name)
    _write_files(project, due, done, current=[file for file in files if file.state == "current"])
    with skipping(".gitattributes"):
        if driver_is_missing(vault) if project.dry_run else set_up_merging(vault):
            done.merged.append(".gitattributes")
    return done


@contextmanager
def skipping(name: str) -> Iterator[None]:
    """One file that cannot be read or written, as in a linked .obsidian folder, stops no other."""
    try:
        yield
    except Failure as failure:
        warn(failure.problem._replace(message=f"skipped, as {failure.problem.message}"))
    except OSError as error:
        hint = "check its permissions, and that no file or folder is in its way"
        warn(Problem("not_seeded", f"skipped ({error.strerror})", hint, name))


def _compared(vault: Vault, name: str, shipped: bytes, recorded: list[str]) -> Seeded:
    if not (path := vault.path(name)).exists():
        # A clone lacks .obsidian/ wherever the project ignores it, which is nobody's deletion.
        was_deleted = recorded and not name.startswith(".obsidian/")
        return Seeded(name, "deleted" if was_deleted else "missing", shipped)
    found = path.read_bytes()
    is_untouched = content_hash(found) in (content_hash(shipped), *recorded)
    if unformatted_hash(found) == unformatted_hash(shipped):
        return Seeded(name, "current", shipped, found, is_untouched)
    untitled = found.replace(f"# {_project_name(vault)}".encode(), b"#", 1)
    is_ours = is_untouched or unformatted_hash(found) in recorded or was_released(untitled)
    return Seeded(name, "outdated" if is_ours else "changed", shipped, found, is_untouched)


def _write_files(project: Project, files: list[Seeded], done: Upgraded, current: list[Seeded]) -> Upgraded:
    """Whatever is not exactly as we wrote it is rescued first. Obsidian's settings get their defaults too."""
    vault = project.vault
    for file in files:
        with skipping(file.name):
            if file.found and not file.is_untouched:
                done.rescued.append(rescue(vault, file.name, file.found, project.dry_run))
            _write(project, file.name, file.found, file.shipped)
            (done.created if file.found is None else done.refreshed).append(file.name)
            current.append(file)
    # So that the next upgrade can tell whether a file has been changed, or only formatted.
    hashes = {file.name: f"{content_hash(file.shipped)} {unformatted_hash(file.shipped)}" for file in current}
    with project.lock("manifest"):
        old = read_manifest(vault.root)
        new = old | {"seeded": old["seeded"] | hashes, "project": _project_name(vault)}
        if new != old and not project.dry_run:
            replace_file(vault.path(MANIFEST), manifest_bytes(new))
    with project.lock("settings"):
        _merge_settings(project, done)
    return done


def _write(project: Project, name: str, old: bytes | None, new: bytes) -> None:
    if not project.dry_run and not replace_if_unchanged(project.vault.path(name), old, new):
        raise Failure("busy", f"{name} is being saved", "run `aimemory upgrade`")


def _diff(file: Seeded) -> str:
    yours, shipped = (mask(decode(data).text)[0].split("\n") for data in (file.found or b"", file.shipped))
    labels = f"{file.name} (yours)", f"{file.name} (shipped)"
    return "\n".join(difflib.unified_diff(yours, shipped, *labels, lineterm=""))


def _shipped_files(vault: Vault) -> dict[str, bytes]:
    parts = {path.stem: path.read_text("utf-8").strip() for path in bundled("dataview_queries").glob("*.md")}
    parts |= {"project": inert.prose(_project_name(vault)), "waiting-in-index": _waiting_in_index(vault)}
    files = {
        name: re.sub(rb"\{\{([\w-]+)\}\}", lambda slot: parts[slot[1].decode()].encode(), data)
        for name, data in _template().items()
        if name not in STARTING_POINTS and not name.endswith(".json")
    }
    files[CODE_NOTE] = _CODE_OPENING + files.pop("templates/Shared code.js").rstrip() + b"\n~~~~\n"
    for name in ("manifest.json", "main.js", "styles.css"):
        files[f"{PLUGIN}/{name}"] = (bundled("obsidian_plugin_stub") / name).read_bytes()
    return {_as_spelled_in(vault, name): _hidden_from_linters(name, data) for name, data in files.items()}


@cache
def _template() -> Mapping[str, bytes]:
    """Hidden names are stored as `dot-name`, so that they do not act on this repository."""
    root = bundled("vault_template")
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    shown = (name for name in names if "/." not in f"/{name}")
    return {re.sub(r"(^|/)dot-", r"\1.", name): (root / name).read_bytes() for name in shown}


def _as_spelled_in(vault: Vault, name: str) -> str:
    """Where the user has `Templates/`, a `templates/` would be its twin, and one folder on most systems."""
    top, slash, rest = name.partition("/")
    present = sorted(os.listdir(vault.root)) if vault.root.is_dir() else []
    alike = (other for other in present if other.lower() == top.lower())
    return name if top in present else next(alike, top) + slash + rest


def _hidden_from_linters(name: str, data: bytes) -> bytes:
    """Not every linter reads the settings that lie in the vault."""
    if name.endswith(".md") and NO_MARKDOWNLINT.encode() not in data:
        return data + f"\n{NO_MARKDOWNLINT}\n".encode()
    return NO_ESLINT.encode() + data if name.endswith(".js") else data


def _project_name(vault: Vault) -> str:
    """As it was at the first seeding, since a clone's folder may be called anything."""
    recorded = read_manifest(vault.root).get("project")
    return str(recorded or inert.printable(vault.root.parent.name) or "Project")


def _waiting_in_index(vault: Vault) -> str:
    """The part of INDEX.md that Home embeds. Obsidian passes over punctuation when it matches a heading."""
    heading = None
    with suppress(OSError, Failure):
        heading = heading_of(vault.read_text(INDEX) or _template()[INDEX].decode(), "handoffs")
    words = re.findall(r"[\w()'-]+", heading or "")
    return f"{INDEX}#{' '.join(words)}" if words else INDEX


def _merge_settings(project: Project, done: Upgraded) -> None:
    vault, before = project.vault, {}
    with suppress(OSError, ValueError, TypeError, RecursionError):
        before = dict(json.loads((vault.root / _MERGED).read_bytes()))
    record = dict(before)
    if not before and any(vault.root.glob(".obsidian/*.json")):
        record["was_in_use"] = True
    for name, defaults in _default_settings(vault, "was_in_use" in record):
        with skipping(name):
            if not (path := vault.path(name)).exists():
                _write(project, name, None, defaults)
                done.created.append(name)
            elif before.get(name) != content_hash(defaults):
                old = path.read_bytes()
                if (new := _with_defaults(name, old, defaults, was_merged=name in before)) is None:
                    continue
                if new != old:
                    _write(project, name, old, new)
                    done.merged.append(name)
            record[name] = content_hash(defaults)
    if record != before and not project.dry_run:
        with skipping(_MERGED):
            replace_file(vault.path(_MERGED), _as_json(record).encode())


def _default_settings(vault: Vault, was_in_use: bool) -> Iterator[tuple[str, bytes]]:
    for name, data in _template().items():
        if was_in_use and name in _IN_A_USED_VAULT:
            if settings := _IN_A_USED_VAULT[name]:
                yield name, _as_json(settings).encode()
        elif name.endswith("templater-obsidian/data.json"):
            yield name, data.replace(b'"templates"', f'"{_as_spelled_in(vault, "templates")}"'.encode())
        elif name.endswith(".json"):
            yield name, data


def _with_defaults(name: str, old: bytes, defaults: bytes, was_merged: bool) -> bytes | None:
    """What is written has no BOM, which is no part of JSON."""
    try:
        if not (text := old.decode("utf-8-sig")).strip():
            return defaults
        theirs, ours = json.loads(text), json.loads(defaults)
        if "data_version" in ours:  # in an older file, it would keep Templater from converting the settings
            del ours["data_version"]
        is_graph = name == ".obsidian/graph.json"
        merged = _merge_graph(theirs, ours, was_merged) if is_graph else _merge(theirs, ours)
        return old if merged == theirs else _as_json(merged).replace("\n", newline_of(text)).encode()
    except (ValueError, RecursionError) as error:
        message = f"left as it is, since it cannot be read as settings ({getattr(error, 'msg', error)})"
        hint = "save it as UTF-8 JSON with no comments, or delete it, then run `aimemory upgrade`"
        warn(Problem("bad_settings", message, hint, name, getattr(error, "lineno", None)))
        return None


def _merge_graph(theirs: Any, ours: dict[str, Any], was_merged: bool) -> Any:
    """A colour that the user removed stays away. An empty filter is no choice: Obsidian writes it unasked."""
    offered = [f"tag:#aimemory/{kind}" for kind in _COLOURED_SINCE_0_1_0] if was_merged else []
    groups = [group for group in ours["colorGroups"] if group["query"] not in offered]
    merged = _merge(theirs, ours | {"colorGroups": groups})
    return merged | {"search": merged["search"] or ours["search"]}


def _merge(theirs: Any, ours: Any) -> Any:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return theirs | {key: _merge(theirs.get(key, value), value) for key, value in ours.items()}
    if isinstance(ours, list) and isinstance(theirs, list):
        return theirs + [item for item in ours if _identity(item) not in map(_identity, theirs)]
    if not isinstance(ours, dict | list):
        return theirs
    if theirs is None:
        return ours
    raise ValueError("a list was expected" if isinstance(ours, list) else "an object was expected")


def _identity(item: Any) -> Any:
    """A bookmark with another title, or a group in another colour, is still the same entry."""
    return [item.get(key) for key in ("path", "query", "folder")] if isinstance(item, dict) else item


def _as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
