"""A vault: the paths inside it, its format, the files that ship for it, and its rescued/ folder."""

import json
import os
from contextlib import AbstractContextManager, suppress
from dataclasses import field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from aimemory_vault.base import mirror, state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.files import make_folder, replace
from aimemory_vault.base.limits import DOCUMENT_BYTES, KB
from aimemory_vault.base.paths import IN_PROJECT, Paths, find_paths, given_vault, project_of, store_of
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.saving import create_file, free_name, locked
from aimemory_vault.base.settings import Settings, read_settings
from aimemory_vault.base.state import LOCAL, MANIFEST

INDEX = "INDEX.md"
PROJECT_OVERVIEW = "PROJECT_OVERVIEW.md"
GENERATED = "generated"

FORMAT = 1

_STEM_BYTES = 220  # leaves room for the ending in a name of 255


@dataclass(frozen=True)
class Vault:
    root: Path  # absolute, with symlinks resolved
    near: Path | None = field(default=None, compare=False)  # its project, or a link that leads to it

    @cached_property
    def project(self) -> Path:
        """The folder with the files that agents work on, for this process."""
        starts = [str(self.near)] if self.near else []
        with suppress(OSError):  # the working folder may be gone
            starts.append(os.getcwd())
        return Path(project_of(str(self.root), *starts))

    @cached_property
    def store(self) -> Path:
        """The plain files that belong to this clone. It may not exist yet."""
        return Path(store_of(str(self.root), str(self.project)))

    @cached_property
    def paths(self) -> Paths:
        return Paths(str(self.root), str(self.project), str(self.store))

    def lock(self, name: str, wait: float = 120) -> AbstractContextManager[int]:
        return locked(self.local(state.named(state.LOCK, name)), wait)

    def path(self, relative: str) -> Path:
        """A path to read or write, refused if a symlink or `..` takes it out of the vault."""
        path = self.root / relative
        if not Path(os.path.realpath(path)).is_relative_to(self.root):
            hint = "replace the link with a real file or folder"
            raise Failure("outside_vault", f"{relative} leads outside the vault", hint)
        return path

    def source_file(self, name: str) -> Path:
        """Only to read: a page may lie in the project."""
        return (self.project if name.startswith(IN_PROJECT) else self.root) / name.removeprefix(IN_PROJECT)

    def local(self, name: str) -> Path:
        """A file of this machine's own, in a folder that git ignores."""
        return self.ignored_folder(LOCAL) / name

    def ignored_folder(self, relative: str) -> Path:
        folder = self.path(relative)
        if not os.path.lexists(folder / state.IGNORE_FILE):
            create_file(folder / state.IGNORE_FILE, b"*\n")
        return folder

    def read_text(self, relative: str) -> str:
        """A document's text with plain line ends, as far as it is read. Nothing if the file is missing."""
        try:
            return text_within_limit(read_bounded(self.path(relative)))
        except FileNotFoundError:
            return ""

    def settings(self) -> Settings:
        index = self.root / INDEX
        return read_settings(self.read_text(INDEX) if index.is_file() and not index.is_symlink() else "")


def read_bounded(path: Path) -> bytes:
    """Up to just past the limit, so that a huge file costs no more to refuse."""
    with open(path, "rb") as file:
        return file.read(DOCUMENT_BYTES + 1)


def text_within_limit(data: bytes) -> str:
    """Of a document that is too large only the start, where INDEX.md has its settings."""
    return decode(data if len(data) <= DOCUMENT_BYTES else data[: 64 * KB]).text


def find_vault(path: Path | str | None = None) -> Vault:
    """The vault at `path`, else at $AIMEMORY_VAULT, else the nearest above the working folder."""
    vault = locate_vault(path)
    tend_mirror(vault)
    read_manifest(vault.root)  # refuses a newer format before anything is written in it
    return vault


def tend_mirror(vault: Vault, may_restore: bool = True) -> None:
    """What was meant to stay local must not be written where git tracks it."""
    if not mirror.tend(vault.paths, may_restore):
        kept = mirror.mirror_of(vault.paths)
        message = f"git has put a tracked {vault.root.name}/ over your local vault, which is safe in {kept}"
        hint = (
            "it comes back on a branch without that folder; or, if its records may be committed, "
            "`aimemory init --shared` adds them to the tracked one"
        )
        raise Failure("local_vault_replaced", message, hint)


def locate_vault(path: Path | str | None = None) -> Vault:
    """As `find_vault`, without asking whether it can be used."""
    given = given_vault(str(path or ""))
    try:
        start = os.getcwd()
    except OSError:  # it is gone, and only a full path can still be followed
        start = os.path.abspath(os.sep)
    paths = find_paths(start, given)
    if not paths and given:
        problem = "holds no AIMemory vault" if os.path.isdir(given) else "is not a folder"
        raise Failure("no_vault", f"{given} {problem}", "check the path, or run `aimemory init` there")
    if not paths:
        hint = "run `aimemory init` in your project, or name a vault with --vault PATH"
        raise Failure("no_vault", "there is no AIMemory folder here or above", hint)
    return Vault(Path(paths.root), near=Path(paths.project))


def read_manifest(root: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((root / MANIFEST).read_bytes())
        version = manifest["format"]
        is_newer = version > FORMAT
        manifest = {**manifest, "seeded": dict(manifest.get("seeded", {}))}
    except (FileNotFoundError, NotADirectoryError):
        return {"format": FORMAT, "seeded": {}}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        hint = "restore it from git, or delete it and run `aimemory init`"
        raise Failure("bad_manifest", f"{MANIFEST} cannot be read ({error})", hint) from error
    if is_newer:
        message = f"this vault has format {version}, and this program knows only up to {FORMAT}"
        raise Failure("newer_format", message, "upgrade aimemory-vault")
    return dict(manifest)


def manifest_bytes(manifest: dict[str, Any]) -> bytes:
    return (json.dumps(manifest, indent=2, sort_keys=True) + "\n").encode()


def bundled(name: str) -> Path:
    """A wheel holds them inside the package; a checkout holds them at its root."""
    package = Path(__file__).parents[1]
    packaged = package / "_bundled"
    return (packaged if packaged.is_dir() else package.parent.parent) / name


def template(name: str) -> bytes:
    return (bundled("vault_template") / name).read_bytes()


def rescue(vault: Vault, name: str, data: bytes, dry_run: bool = False) -> str:
    path = _place_in_rescued(vault, name)
    while not dry_run and not create_file(path, data):
        path = _place_in_rescued(vault, name)
    return f"rescued/{path.name}"


def move_to_rescued(vault: Vault, name: str) -> str:
    """Move a file, link or folder as it is. An attachment keeps its name, by which notes embed it."""
    folder = vault.path("rescued")
    make_folder(folder)
    is_note = name.endswith(".md")
    path = _place_in_rescued(vault, name) if is_note else free_name(folder / PurePosixPath(name).name)
    replace(vault.root / name, path)
    return f"rescued/{path.name}"


def _place_in_rescued(vault: Vault, name: str) -> Path:
    """Under another name, so that links to the original still find only that."""
    original = PurePosixPath(name)
    stem = os.fsencode(original.stem.lstrip("."))[:_STEM_BYTES].decode(errors="ignore")
    return free_name(vault.path("rescued") / f"{stem} (rescued){original.suffix}")
