"""Creating a vault or adopting one that agents have kept; making it local, so that git never sees it."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from aimemory_vault.base import mirror
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import make_folder, read_private
from aimemory_vault.base.git import run_git
from aimemory_vault.base.paths import FOLDER_NAME, WORK_LOG, nearest_vault, places_of, vault_at
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.saving import create_file, replace_file, replace_if_unchanged
from aimemory_vault.base.sources import SAMPLE_BYTES
from aimemory_vault.base.state import IGNORE_FILE, MANIFEST
from aimemory_vault.base.vault import INDEX, Vault, read_manifest, template, tend_mirror
from aimemory_vault.harnesses import all_harnesses
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.log.appending import log_event
from aimemory_vault.log.format import holds_events
from aimemory_vault.merge import set_up_merging
from aimemory_vault.notes.disk import SyncReport
from aimemory_vault.notes.sync import sync
from aimemory_vault.project import Project
from aimemory_vault.setup.edits import Alias, Made, Unfit
from aimemory_vault.setup.record import edited, read_plain
from aimemory_vault.setup.seeding import STARTING_POINTS, seed_vault, skipping

ONCE_LOCAL = b"\n# This vault was local. `aimemory init --shared` takes out the next line.\n*\n"


@dataclass
class Initialised:
    vault: Path
    adopted: bool
    created: list[str]
    merged: list[str]  # the user's settings files that gained a default
    local: bool
    merge_driver: bool = False  # whether it was registered with git now
    sync: SyncReport | None = None


def init_vault(project: Project, readable_names: bool = False, local: bool = False) -> Initialised:
    """`readable_names` is for a new vault, to whose notes nothing links yet."""
    vault = project.vault
    tend_mirror(vault)
    read_manifest(vault.root)
    if local and not project.dry_run:
        _make_local(vault)
    adopted, local = has_content(vault), local or mirror.is_local(vault.paths)
    created = [name for name in STARTING_POINTS if not os.path.lexists(vault.root / name)]
    for name in () if project.dry_run else created:
        is_readable = readable_names and name == INDEX
        create_file(vault.path(name), index_with_readable_names() if is_readable else template(name))
    seeded = seed_vault(project)
    done = Initialised(vault.root, adopted, created + seeded.created, seeded.merged, local)
    if project.dry_run:
        return done
    if local:
        _add_aliases(vault.root / INDEX)
    else:
        with skipping(".gitattributes"):
            done.merge_driver = set_up_merging(vault)
    if not adopted:
        agent = project.agent or TOOLKIT
        log_event(project, "PROJECT_BOOTSTRAPPED", "Notes: Set up by aimemory init.", agent=agent)
    elif project.agent:
        log_event(project, "RE_ENGAGED", "Notes: Ran aimemory init on this vault.")
    # A clone that lacks only Obsidian's settings is not being set up.
    done.sync = sync(project, on_any_branch=any(not name.endswith(".json") for name in done.created))
    mirror.tend(vault.paths)
    return done


def has_content(vault: Vault) -> bool:
    return vault.root.is_dir() and any(name[0] != "." for name in os.listdir(vault.root))


def index_with_readable_names() -> bytes:
    return re.sub(rb"(?m)^## Configuration(\r?\n)", rb"\g<0>- NOTE_NAMES: readable\1", template(INDEX))


def place_for_vault(path: Path | None) -> Vault:
    if path and path.exists() and not path.is_dir():
        raise Failure("not_a_folder", f"{path} is a file", "name the project's folder")
    project = path or Path()
    if found := vault_at(str(path)) if path else nearest_vault(os.getcwd()):
        root = Path(found)
    elif project.name == FOLDER_NAME:
        root = project
    else:
        root = project / FOLDER_NAME
        # Agents would go on writing in the first vault, and nobody would see it.
        if other := next(filter(_looks_like_a_vault, sorted(project.glob("*"))), None):
            hint = (
                f"rename it to {FOLDER_NAME}; or adopt it with `aimemory init {other}` and name it in "
                f"$AIMEMORY_VAULT; or start another with `aimemory init {root}`"
            )
            raise Failure("other_vault", f"{other} already holds a vault, under another name", hint)
    return Vault(root.resolve(), near=root if root.is_symlink() else None)


def _looks_like_a_vault(folder: Path) -> bool:
    signs = [name for name in (WORK_LOG, INDEX, "PROTOCOL.md") if os.path.isfile(folder / name)]
    if len(signs) > 1 or os.path.isfile(folder / MANIFEST):
        return True
    with suppress(OSError), open(folder / WORK_LOG, "rb") as log:
        return holds_events(log.read(SAMPLE_BYTES))
    return False


def local_place(vault: Vault) -> Vault:
    """Where the vault is to lie: where it is, or else in the main checkout, which outlasts the others."""
    above = str(vault.root.parent)
    if not checkout_at(above):
        hint = "run `aimemory init` without --local"
        raise Failure("no_repository", f"{above} is in no git repository, so nothing can be committed", hint)
    if vault.root.name != FOLDER_NAME or vault.near:
        message = f"a local vault must be a real folder named {FOLDER_NAME}, which your own hooks look for"
        raise Failure("other_vault", message, f"move {vault.root} there")
    if not vault.root.exists():
        vault = Vault(Path(places_of(above)[0]))
    if not mirror.is_local(vault.paths) and mirror.tracked_files(str(vault.root)):
        hint = "use it as it is; `aimemory connect --user` gives you hooks without changing the project"
        raise Failure("vault_is_tracked", f"git already tracks {vault.root}", hint)
    return vault


def _make_local(vault: Vault) -> None:
    path, line = _exclusion(vault)
    text = read_private(str(path))
    if line not in text.splitlines():
        replace_file(path, text + b"\n" * (text[-1:] not in (b"", b"\n")) + line + b"\n")
    if not os.path.lexists(vault.root / ".git"):
        mirror.guard(str(vault.root))
    make_folder(mirror.mirror_of(vault.paths))


def _add_aliases(index: Path) -> None:
    """A local vault is served by whichever harnesses the user wires, now or later."""
    aliases = [Alias(harness.name, harness.models) for harness in all_harnesses() if harness.models]
    with suppress(Unfit):
        old = read_plain(index)
        if (new := edited(old, aliases, Made())) != old:
            replace_if_unchanged(index, old, new)


def make_ordinary(vault: Vault) -> None:
    """The mirror goes first, or a hook would take the vault for a damaged one."""
    with suppress(FileNotFoundError):
        shutil.rmtree(mirror.mirror_of(vault.paths))
    is_unused = not (run_git(vault.root, "--git-dir=.git", "for-each-ref") or "").strip()
    if is_unused:  # else its owner has made commits in it
        shutil.rmtree(vault.root / ".git", ignore_errors=True)
    for place in map(Path, places_of(str(vault.root.parent))):
        if place.is_symlink() and place.resolve() == vault.root:
            place.unlink()
    path, line = _exclusion(vault)
    lines = read_private(str(path)).splitlines(keepends=True)
    replace_file(path, b"".join(other for other in lines if other.rstrip() != line))


def unhide(vault: Vault) -> None:
    """One that `uninstall` has left hidden by its own .gitignore."""
    path = vault.root / IGNORE_FILE
    if ONCE_LOCAL in (old := read_private(str(path))):
        replace_if_unchanged(path, old, old.replace(ONCE_LOCAL, b""))


def _exclusion(vault: Vault) -> tuple[Path, bytes]:
    """The file that all checkouts share, and our line in it. With no final slash, it covers a link too."""
    checkout = checkout_at(str(vault.root.parent))
    assert checkout
    pattern = re.sub(r"[\\*?[]", r"\\\g<0>", vault.root.relative_to(checkout.top).as_posix())
    return Path(checkout.common, "info", "exclude"), os.fsencode(f"/{pattern}")
