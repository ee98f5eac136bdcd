"""Finding a vault, its project and its local store, and showing their names without secrets.

Hooks ask this after every tool, so it imports next to nothing. Paths are strings.
"""

import os
from collections import namedtuple
from collections.abc import Iterator
from contextlib import suppress

from aimemory_vault.base import state
from aimemory_vault.base.repository import all_checkouts, checkout_at
from aimemory_vault.base.state import LOCAL

FOLDER_NAME = "AIMemory"
WORK_LOG = "work.log"
IN_PROJECT = "../"  # begins the name of a source that lies in the project, wherever the vault is

_LONGEST_PATH = 32_767  # on Windows; elsewhere it is less
_OTHER_SOURCES = ("handoff_*.md", "handoffs/*.md", "archive/work-*.log", "sessions/*.log", "agent-memory.md")


class Paths(namedtuple("Paths", "root project store")):
    """A vault's folder, the project that agents work on, and the local store."""

    __slots__ = ()
    root: str
    project: str
    store: str


def find_paths(start: str, given: str = "") -> Paths | None:
    """The vault that is `given`, else the one in $AIMEMORY_VAULT, else the nearest, as seen from a folder."""
    start, given = os.path.abspath(start), given_vault(given)
    found = nearest_vault(start) if given in ("", FOLDER_NAME) else _named_vault(start, given)
    if not found:
        return None
    root = os.path.realpath(found)
    project = project_of(root, *([found, start] if os.path.islink(found) else [start]))
    return Paths(root=root, project=project, store=store_of(root, project))


def is_hooked(paths: Paths) -> bool:
    """Hooks that run in every project take neither a stray work.log nor a mere name for a vault."""
    if os.path.basename(paths.root) == FOLDER_NAME and os.path.isfile(f"{paths.root}/{WORK_LOG}"):
        return True
    return os.path.exists(f"{paths.root}/{state.MANIFEST}") or os.path.exists(f"{paths.store}/{state.MIRROR}")


def given_vault(option: str = "") -> str:
    """What --vault or else $AIMEMORY_VAULT says. Empty if neither says anything."""
    given = os.path.expanduser(option or os.environ.get("AIMEMORY_VAULT", ""))
    return given.rstrip("/" + os.sep) if os.path.dirname(given) != given else given


def nearest_vault(start: str) -> str | None:
    """A folder with only a work.log to show comes last, since other programs have logs of that name."""
    for folder in _upwards(start):
        if found := _vault_in(folder) or (folder if _is_marked(folder) else _borrowed_vault(folder)):
            return found
    return next(filter(_is_vault, _upwards(start)), None)


def vault_at(folder: str) -> str | None:
    """The vault that a path names, whether it is the project or the vault itself."""
    return _vault_in(folder) or (folder if _is_vault(folder) or _holds_other_sources(folder) else None)


def places_of(project: str) -> list[str]:
    """Where the project's vault would lie in each checkout, the main one first."""
    own = checkout_at(project)
    inside = os.path.relpath(os.path.realpath(project), own.top) if own else ""
    tops = [checkout.top for checkout in all_checkouts(own)] if own else [project]
    return [os.path.normpath(os.path.join(top, inside, FOLDER_NAME)) for top in tops]


def project_of(root: str, *near: str) -> str:
    """The folder with the files that agents work on, as seen from the first of `near` that tells.

    That is the folder above the vault, except where the vault is reached through a link, or from a
    worktree that has no vault of its own.
    """
    above, name = os.path.split(root)
    for folder in (folder for start in near for folder in _upwards(os.path.abspath(start))):
        is_there = any(os.path.realpath(os.path.join(folder, link)) == root for link in {FOLDER_NAME, name})
        if is_there or root in (_borrowed_vault(folder, name), _local_vault(folder)):
            return os.path.realpath(folder)
    return above


def store_of(root: str, project: str) -> str:
    """The folder of plain files that belong to this clone, and that git never commits or cleans away.

    All checkouts of a repository have the same one. It may not exist yet.
    """
    own, without_git = checkout_at(project), os.path.normpath(os.path.join(root, LOCAL))
    if not own:
        return without_git
    inside = os.path.normpath(os.path.join(os.path.relpath(project, own.top), os.path.basename(root)))
    store = os.path.join(own.common, os.path.basename(state.STORE))
    store = store if inside == FOLDER_NAME else os.path.join(store, state.OTHER_STORES, inside)
    if os.path.isdir(os.path.join(without_git, state.CONSENT)):  # capture was chosen before `git init`
        from aimemory_vault.base.consent import move_sessions

        move_sessions(without_git, store)
    return store


def names_for(path: str) -> list[str]:
    """What a text may call a project's file: its path, the ends of that, and its folders. Closest first."""
    parts = path.split("/")
    ends = ["/".join(parts[at:]) for at in range(len(parts))]
    return ends + ["/".join(parts[:at]) for at in range(len(parts) - 1, 0, -1)]


def shown_name(name: str, root: str | os.PathLike[str]) -> str:
    """With `masked-HASH` for each secret, so that two names stay apart. `root` is the vault's folder."""
    from aimemory_vault.base.secrets import mask_name

    return name if mask_name(name) == name else mask_name(name, not_secrets_of(root))


def not_secrets_of(root: str | os.PathLike[str]) -> list[str]:
    from pathlib import Path  # both are slow to import, and seldom needed

    from aimemory_vault.base.vault import Vault

    with suppress(OSError):
        return Vault(Path(root).resolve()).settings().not_secrets
    return []


def _named_vault(start: str, given: str) -> str | None:
    """Hooks and instructions name a vault as seen from the project, and agents change folder."""
    found = vault_at(os.path.join(start, given))
    if found or os.path.isabs(given) or {os.curdir, os.pardir} & set(given.replace(os.sep, "/").split("/")):
        return found
    for folder in _upwards(start):
        if _is_vault(path := os.path.join(folder, given)):
            return path
        if (borrowed := _borrowed_vault(folder, given)) and _is_vault(borrowed):
            return borrowed
    return None


def _vault_in(folder: str) -> str | None:
    child = os.path.join(folder, FOLDER_NAME)
    return _local_vault(folder) or (child if os.path.isdir(child) else None)


def _local_vault(folder: str) -> str | None:
    """The one that all checkouts share, if the clone has one. Its folder may be gone for now."""
    project = os.path.realpath(folder)
    if not os.path.isdir(os.path.join(store_of(os.path.join(project, FOLDER_NAME), project), state.MIRROR)):
        return None
    places = [place for place in places_of(project) if not os.path.islink(place)]
    guarded = (place for place in places if os.path.isdir(os.path.join(place, ".git")))
    return next(guarded, next(iter(places), None))


def _is_marked(folder: str) -> bool:
    is_named_so = os.path.basename(os.path.realpath(folder)).lower() == FOLDER_NAME.lower()
    return os.path.isdir(folder) if is_named_so else os.path.isfile(os.path.join(folder, state.MANIFEST))


def _is_vault(folder: str) -> bool:
    return _is_marked(folder) or os.path.isfile(os.path.join(folder, WORK_LOG))


def _holds_other_sources(folder: str) -> bool:
    if not os.path.isdir(folder):
        return False
    from glob import glob

    return any(glob(pattern, root_dir=folder) for pattern in _OTHER_SOURCES)


def _borrowed_vault(folder: str, name: str = FOLDER_NAME) -> str | None:
    """For a folder in a linked worktree, the vault at that place in the main checkout, or else in another."""
    own = checkout_at(folder)
    if not own or not own.is_linked:
        return None
    inside = os.path.relpath(os.path.realpath(folder), own.top)
    vaults = (os.path.join(checkout.top, inside, name) for checkout in all_checkouts(own) if checkout != own)
    return next((os.path.realpath(path) for path in vaults if os.path.isdir(path)), None)


def _upwards(folder: str) -> Iterator[str]:
    """Those that exist, since a payload may name one that is thousands deep."""
    below, folder = None, folder[:_LONGEST_PATH]
    while folder != below:
        if os.path.isdir(folder):
            yield folder
        below, folder = folder, os.path.dirname(folder)
