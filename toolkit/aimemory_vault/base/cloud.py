"""File-sync services, known by the names, markers and placeholders that each leaves."""

import os
import re
from pathlib import Path

from aimemory_vault.base.limits import KB
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.state import IGNORE_FILE

DOWNLOAD_HINT = "choose Download Now or Keep Downloaded for the vault in Finder"

_OTHER_LOGS = ("*.log", "sessions*/*.log", "archive*/*.log")

# Each service: what it calls its top folder, and what it keeps in there.
_SERVICES = {
    "Dropbox": (r"Dropbox(?: \(.+\)|-[A-Z].*)?|.+ Dropbox", ".dropbox.cache"),
    "iCloud": (r"Mobile Documents|iCloud ?Drive", None),
    "OneDrive": (r"OneDrive(?: - .+|-[A-Z].*)?", None),
    "Google Drive": (r"Google Drive|GoogleDrive-.+@.+|My Drive|Shared drives", ".tmp.drivedownload"),
    "Syncthing": (None, ".stfolder"),
}


def cloud_service(folder: Path) -> str | None:
    # iCloud can also carry Desktop and Documents where they are, and then links to them from its own folder.
    icloud = Path.home() / "Library/Mobile Documents/com~apple~CloudDocs"
    for place in (folder, *folder.parents):
        if place.name in ("Desktop", "Documents") and Path(os.path.realpath(icloud / place.name)) == place:
            return "iCloud"
        for service, (name, marker) in _SERVICES.items():
            if (name and re.fullmatch(name, place.name)) or (marker and os.path.exists(place / marker)):
                return service
    return None


def is_evicted(path: Path) -> bool:
    return os.path.lexists(path.with_name(f".{path.name}.icloud")) and not os.path.lexists(path)


def missing_log(root: Path) -> Problem | None:
    """For a vault whose notes tell of events while their log is not here, as Obsidian Sync leaves it."""
    log = root / WORK_LOG
    if os.path.lexists(log) or is_evicted(log) or not os.path.exists(root / "INDEX.md"):
        return None
    # Events may also come from other logs or branches. The hidden file shows that all kinds of file are here.
    has_others = checkout_at(str(root)) or any(any(root.glob(logs)) for logs in _OTHER_LOGS)
    if has_others and os.path.exists(root / "generated" / IGNORE_FILE):
        return None
    try:
        with open(root / "generated/Overview.md", "rb") as overview:
            has_events = re.search(rb"\nevent_count: [1-9]", overview.read(KB))
    except OSError:
        return None
    hint = (
        "let it arrive (in Obsidian Sync, turn on “Sync all other types” on each device), or restore it; "
        "if it is gone for good, create an empty one"
    )
    message = "is missing, though the notes were built from it"
    return Problem("not_downloaded", message, hint, WORK_LOG) if has_events else None


def refuse_a_rival(path: Path) -> None:
    """A new file in the place of one that has not arrived would pass for it, and could replace it."""
    if is_evicted(path):
        message = f"nothing was written to {path.name}, since iCloud has left only its placeholder"
        raise Failure("not_downloaded", message, f"{DOWNLOAD_HINT}, then run the command again")
    if path.name == WORK_LOG and (missing := missing_log(path.parent)):
        message = f"nothing was written to {WORK_LOG}, which {missing.message}"
        raise Failure(missing.code, message, missing.hint)
