"""A bundle's form: a zip of sources with a manifest of their hashes."""

import hashlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from aimemory_vault.base.inert import shorten
from aimemory_vault.base.limits import MB
from aimemory_vault.base.names import folded
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.base.sources import NOT_SOURCES, kind_of
from aimemory_vault.base.vault import FORMAT

MANIFEST = "manifest.json"
BUNDLE_BYTES = 256 * MB  # unpacked
BUNDLE_FILES = 50_000
_NEVER_TAKEN = {folded(name) for name in NOT_SOURCES}


def bundle_bytes(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same zip: it holds no clock."""
    _check_size(len(files), sum(map(len, files.values())))
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    manifest = json.dumps({"format": FORMAT, "files": hashes}, indent=2, sort_keys=True).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bundle:
        for name, data in [(MANIFEST, manifest), *sorted(files.items())]:
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o100644 << 16
            bundle.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def read_bundle(path: Path) -> dict[str, bytes]:
    """Its sources, all verified before any is used."""
    _check_size(0, path.stat().st_size)
    try:
        with zipfile.ZipFile(path) as bundle:
            return _verified(bundle)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        raise _refusal(f"it is not a whole, plain zip file ({shorten(str(error), 100)})") from error


def is_safe_name(name: str) -> bool:
    """Whether it stays under the folder that it is joined to, on every system."""
    parts = name.split("/")
    is_plain = not re.search(r"[\x00-\x1f\\]|^[A-Za-z]:", name)
    return is_plain and all(part.strip(". ") and len(part.encode()) <= 255 for part in parts)


def _verified(bundle: zipfile.ZipFile) -> dict[str, bytes]:
    members = [member for member in bundle.infolist() if not member.is_dir()]
    _check_size(len(members) - 1, sum(member.file_size for member in members))
    names = [member.filename for member in members]
    if unsafe := [name for name in names if not is_safe_name(name)]:
        raise _refusal(f"'{shorten(unsafe[0], 100)}' is not a path inside a vault")
    if len(set(names)) < len(names):
        raise _refusal("it holds two files of one name")
    # Other methods cannot be unpacked a bounded piece at a time.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise _refusal("it uses a compression method other than deflate")
    files = {}
    for member in members:
        with bundle.open(member) as file:
            files[member.filename] = file.read(member.file_size)
    if MANIFEST not in files:
        raise _refusal(f"it has no {MANIFEST}")
    try:
        manifest = json.loads(files.pop(MANIFEST))
        if manifest["format"] > FORMAT:
            raise Failure("newer_format", "a newer program made this bundle", "upgrade aimemory-vault")
        hashes = dict(manifest["files"].items())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise _refusal(f"its {MANIFEST} cannot be read") from error
    if missing := hashes.keys() - files.keys():
        raise _refusal(f"{shorten(min(missing), 100)} is in its manifest, but not in it")
    for name in sorted(files):
        if not _is_source(name):
            warn(Problem("not_a_source", "not a log or a document, so it is not imported", "", name))
            del files[name]
        elif hashlib.sha256(files[name]).hexdigest() != hashes.get(name):
            raise _refusal(f"{name} does not match its manifest")
    if any(str(folder) in files for name in files for folder in Path(name).parents):
        raise _refusal("it uses one name for a file and a folder")
    return files


def _is_source(name: str) -> bool:
    parts = folded(name).split("/")
    is_hidden = any(part.startswith(".") or part == "node_modules" for part in parts)
    return bool(kind_of(name)) and not is_hidden and parts[0].rstrip(". ") not in _NEVER_TAKEN


def _check_size(files: int, size: int) -> None:
    if size > BUNDLE_BYTES or files > BUNDLE_FILES:
        message = f"a bundle holds at most {BUNDLE_BYTES // MB} MB in {BUNDLE_FILES:,} files"
        raise Failure("too_large", message, "carry a larger vault with git or by copying its folder")


def _refusal(reason: str) -> Failure:
    return Failure("bad_bundle", f"the bundle is refused: {reason}", "make it again with `aimemory export`")
