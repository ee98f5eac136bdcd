"""Writing a vault's sources to a bundle, with no secret in it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.inert import Z, counted
from aimemory_vault.base.names import content_hash
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.saving import create_file, replace_file
from aimemory_vault.base.secrets import IF_NO_SECRET, mask, mask_name
from aimemory_vault.base.secrets.private import without_private
from aimemory_vault.base.sources import SAMPLE_BYTES, kind_of, memory_file_of, retired_offset, scan_sources
from aimemory_vault.base.vault import GENERATED, Vault
from aimemory_vault.bundle.zips import bundle_bytes, is_safe_name
from aimemory_vault.erase.erasers import without_erased
from aimemory_vault.index.problems import unread_log
from aimemory_vault.log.format import counts_as_log, holds_events
from aimemory_vault.log.tables import erased_ids
from aimemory_vault.project import Project
from aimemory_vault.setup.seeding import seeded_files

_QUOTED_PRIVATE = rf"(?i)<{Z}private>(?!')(?:.*?<{Z}/private>|.*)"  # as a stored digest may have it


@dataclass
class BundleExport:
    file: Path
    files: list[str]
    bytes: int
    masked: int  # secrets
    left_out: list[str]  # the vault's other files, such as attachments
    dry_run: bool


def export_vault(project: Project, file: Path, mask_secrets: bool, force: bool = False) -> BundleExport:
    vault, dry_run, file = project.vault, project.dry_run, Path(os.path.expanduser(file)).absolute()
    if file.is_dir() or kind_of(file.name):
        raise Failure("bad_name", f"{file} cannot be a bundle", "name a file such as memory.zip")
    files, places, not_secrets = {}, [], project.settings.not_secrets
    sources = read_sources(vault)
    with project.reading() as db:
        erased = erased_ids(db)
    for name, data in without_private_parts(without_erased(sources, erased), tell=True).items():
        shown = mask_name(name, not_secrets)
        text, secrets = mask(decode(data).text, not_secrets)
        files[shown] = text.encode() if secrets else data
        if shown != name:
            places.append(f"{shown} (in its name)")
        places += [f"{shown}:{secret.line} ({secret.kind})" for secret in secrets]
    if places and not mask_secrets:
        message = f"the sources hold {counted(len(places), 'secret')}: {', '.join(places[:5])}"
        hint = f"take them out, or pass --mask to mask them in the bundle; {IF_NO_SECRET}"
        raise Failure("secret", message, hint)
    data = bundle_bytes(files)
    if force and not dry_run:
        replace_file(file, data)
    elif not force and (file.exists() or not (dry_run or create_file(file, data))):
        raise Failure("exists", f"{file} is already there", "choose another name, or pass --force")
    others = (name for name in _own_files(vault) if name not in sources and vault.root / name != file)
    left_out = sorted(mask_name(name, not_secrets) for name in others)
    return BundleExport(file, sorted(files), len(data), len(places), left_out, dry_run)


def without_private_parts(files: dict[str, bytes], tell: bool = False) -> dict[str, bytes]:
    """Those written by hand. A tag that is never closed hides the rest of its event, entry or document."""
    public = dict(files)
    for name, data in files.items():
        text, has_records = decode(data).text, name.endswith(".log") or memory_file_of(name)
        if without_private(unquoted := re.sub(_QUOTED_PRIVATE, "", text)) != text:
            parts = re.split(r"(?=\n+### )(?<!\n)", unquoted) if has_records else [unquoted]
            kept = "".join(without_private(part).rstrip() for part in parts)
            public[name] = f"{kept}\n".encode(errors="replace")
            if tell:
                warn(Problem("private", "what is marked <private> was left out", "", mask_name(name)))
    return public


def read_sources(vault: Vault) -> dict[str, bytes]:
    """work.log is read before the others are listed, so that a rotation in between hides no event."""
    files = {}
    if WORK_LOG in scan_sources(vault).signatures:
        files[WORK_LOG] = vault.path(WORK_LOG).read_bytes()
    scan = scan_sources(vault)
    for problem in scan.problems:
        warn(problem)
    for name in sorted(scan.signatures.keys() - files.keys()):
        if not kind_of(name):
            with suppress(OSError), open(vault.path(name), "rb") as file:
                if holds_events(file.read(SAMPLE_BYTES)):
                    warn(unread_log(name))
            continue
        data = vault.path(name).read_bytes()
        if not counts_as_log(name, data):
            continue
        if kind_of(name) == "retired":  # only what a slow writer added after a rotation is news
            if late := data[retired_offset(name) :].strip():
                files[f"work (conflict {content_hash(late)[:8]}).log"] = late + b"\n"
        elif is_safe_name(name):
            files[name] = data
        else:
            warn(Problem("bad_name", "a bundle cannot hold this name, so it is left out", "rename it", name))
    return files


def _own_files(vault: Vault) -> Iterator[str]:
    """All that neither `init` nor a sync would bring back, but for hidden ones."""
    seeded = {file.name for file in seeded_files(vault) if file.is_untouched}
    for folder, subfolders, names in os.walk(vault.root):
        skipped = GENERATED if Path(folder) == vault.root else None
        subfolders[:] = [name for name in subfolders if name[0] != "." and name != skipped]
        for path in (Path(folder, name) for name in names if name[0] != "."):
            if (name := path.relative_to(vault.root).as_posix()) not in seeded:
                yield os.fsencode(name).decode(errors="replace")
