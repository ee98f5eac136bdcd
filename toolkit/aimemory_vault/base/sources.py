"""Which files of a vault are sources, and of what kind. A scan finds them with one stat each."""

import os
import re
import time
from contextlib import suppress
from dataclasses import field
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR, S_ISLNK, S_ISREG

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.cloud import DOWNLOAD_HINT, missing_log
from aimemory_vault.base.limits import DOCUMENT_BYTES, EDITED_LINES, KB, MB
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.paths import IN_PROJECT, WORK_LOG
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure, Problem
from aimemory_vault.base.state import LOCAL, REPLACED
from aimemory_vault.base.system import FileStat, file_stat, if_past, stats_in
from aimemory_vault.base.vault import GENERATED, INDEX, Vault

REPLACED_LOGS = f"{LOCAL}/{REPLACED}"
ELSEWHERE = ".elsewhere/"  # begins the name of a log of another checkout or branch; no scan gives such a name
NOT_SOURCES = (GENERATED, "rescued", "dashboards", "templates", "Home.md", "PROTOCOL.md")
_IN_ANY_CASE = ("dashboards", "templates")  # `init` fills the folder that is there

MEMORY = "agent-memory.md"
PROPOSED = "Memory/proposed.md"  # apart, so that an agent who reads the file itself sees no proposal
RETIRED = "Memory/retired.md"
MEMORY_FILES = (MEMORY, PROPOSED, RETIRED)
# Off the default branch, what belongs in one of them is a new file in its folder, so that no merge conflicts.
MEMORY_FOLDERS = {MEMORY: "Memory/added", PROPOSED: "Memory/proposed", RETIRED: "Memory/retired"}
ERASED = "erased"

SAMPLE_BYTES = 64 * KB  # of a file's start, to tell whether it holds events
# What agents add to a name on purpose. A sync service adds spaces, brackets or a computer's name.
CHOSEN_SUFFIX = regex(r"[a-z0-9._-]*")

_CONFLICT = r" ?\([^()]*conflict[^()]*\)|\.sync-conflict-[\w-]+"
_NUMBERED = r" \(\d+\)| \d+|(?: -)? copy(?: \d+)?"
_ONEDRIVE = r"(?-i:-(?:DESKTOP|LAPTOP)-[A-Z0-9]+)"  # in capitals, unlike a harness such as claude-desktop
_COPY = regex(rf"(?i){_CONFLICT}|(?:{_NUMBERED}|{_ONEDRIVE})(?=\.log$)")
_LOGS = {
    "hot": re.escape(WORK_LOG),
    "archive": r"archive/work-[^/]*\.log",
    "session": r"(?:sessions/|archive/sessions-)[^/]*\.log",
}
# Names with a computer's name or another language's words added: `work-BAKERY.log`, `Kopie von work.log`,
# `archive 2/work-2031-03-04.log`.
_MAYBE_COPY = regex(
    r"(?:archive(?:[ (-][^/]*)?/)?(?:[^/]*[ ）)])?work[^/]*\.log|sessions[ (][^/]*/[^/]*\.log"
)
# Never opened, since that would make a sync service download them.
_ATTACHMENT = regex(r"(?i)\.(?:png|jpe?g|gif|webp|avif|heic|svg|pdf|mp[34]|m4a|wav|mov|webm|zip|gz)$")


@dataclass
class Scan:
    stats: dict[str, dict[str, FileStat]] = field(default_factory=dict)  # by folder and name
    problems: list[Problem] = field(default_factory=list)
    folders: list[str] = field(default_factory=list, compare=False)
    newest_ns: int = field(default=0, compare=False)  # the latest change to any source but INDEX.md

    @cached_property
    def signatures(self) -> dict[str, str]:
        """Of each file, by its path from the vault."""
        return self._signed(in_project=False)

    @cached_property
    def pages(self) -> dict[str, str]:
        """The same for those in the project, which are only ever read."""
        return self._signed(in_project=True)

    @cached_property
    def digest(self) -> str:
        """Equal ones mean the same files. Most scans need no more than this."""
        doubt = time.time_ns() if is_unsettled(self.newest_ns) else 0
        names = ("\0".join([folder, *stats]) for folder, stats in self.stats.items())
        numbers = [hash(tuple(stats.values())) for stats in self.stats.values()]
        return short_hash("\0".join([repr((doubt, self.problems, numbers)), *names]))

    def _signed(self, in_project: bool) -> dict[str, str]:
        folders = (folder for folder in self.stats if folder.startswith(IN_PROJECT) == in_project)
        return {f + name: signature(stat) for f in folders for name, stat in self.stats[f].items()}


def scan_sources(vault: Vault) -> Scan:
    """Files that are no sources are listed too, since one that holds events is reported.

    work.log is looked at before the archives, so that a rotation in between hides no event.
    """
    scan = Scan(folders=[""])
    if os.path.isdir(retired := vault.root / REPLACED_LOGS) and retired.resolve() == retired:
        scan.folders.append(f"{REPLACED_LOGS}/")
    with suppress(OSError, Failure):  # INDEX.md is reported when it is read
        scan.folders += filter(None, (page_folder(vault, name) for name in vault.settings().pages))
    for folder in scan.folders:
        try:
            _scan_folder(scan, vault, folder)
        except (FileNotFoundError, NotADirectoryError):  # as on a branch without it
            continue
        except OSError as error:
            scan.problems.append(unreadable(folder or ".", error))
    if WORK_LOG not in scan.stats.get("", ()) and (missing := missing_log(vault.root)):
        scan.problems.append(missing)
    scan.problems.sort()
    return scan


def page_folder(vault: Vault, name: str) -> str | None:
    """How its pages' paths begin. None for a folder in the vault, or one that leads out of the project."""
    real = Path(os.path.realpath(vault.project / name))
    if not real.is_relative_to(vault.project) or real.is_relative_to(vault.root):
        return None
    return IN_PROJECT + "".join(f"{part}/" for part in real.relative_to(vault.project).parts)


def read_source(vault: Vault, path: str) -> tuple[bytes, str]:
    """Its bytes, as many as can matter, and a signature that no later change leaves as it is."""
    most = {"document": DOCUMENT_BYTES + 1, "index": DOCUMENT_BYTES + 1, None: SAMPLE_BYTES}
    with open(vault.source_file(path), "rb") as file:
        status = os.fstat(file.fileno())
        caveat = " unsettled" if is_unsettled(status.st_mtime_ns) else ""
        return file.read(most.get(kind_of(path), -1)), signature(file_stat(status)) + caveat


def unreadable(path: str, error: OSError) -> Problem:
    # iCloud can take a file's content away and leave its name.
    is_refused = isinstance(error, PermissionError)
    hint = "check its permissions" if is_refused else f"if it is synced, {DOWNLOAD_HINT}"
    return Problem("unreadable", f"cannot be read ({error.strerror})", hint, path)


def excess_of(path: str, data: bytes) -> str | None:
    """The limit that a document is over, if any."""
    if len(data) > DOCUMENT_BYTES:
        return f"{DOCUMENT_BYTES // MB} MB"
    is_edited = path == INDEX or memory_file_of(path)
    return f"{EDITED_LINES:,} lines" if is_edited and max(map(data.count, b"\r\n")) > EDITED_LINES else None


def signature(stat: FileStat) -> str:
    return f"{stat[1]} {hash(stat)}"


def is_unsettled(modified_ns: int) -> bool:
    """Within one tick of the file system's clock, a second change could leave the same signature."""
    tick_ns = 2 * 10**9 if modified_ns % 10**9 == 0 else 10**7
    return 0 <= time.time_ns() - modified_ns < tick_ns


def kind_of(path: str) -> str | None:
    """hot, archive, session, copy, retired or elsewhere for a log; index or document for Markdown.

    Else erased for a file of erased ids, or None. Whether a copy is read can also depend on its content:
    see `counts_as_log`.
    """
    if path.startswith(ELSEWHERE):
        return "elsewhere"
    lowered = path.lower()
    if lowered.endswith(".md"):
        return "index" if path == INDEX else "document"
    if ".log" not in lowered:
        return "erased" if path.startswith(f"{ERASED}/") and path.endswith(".ids") else None
    if path.startswith(REPLACED_LOGS):
        return "retired"
    if is_named_as_copy(path):
        return "copy"
    return _log_kind(lowered) or ("copy" if _MAYBE_COPY.fullmatch(lowered) else None)


def memory_file_of(path: str) -> str | None:
    """The memory file that this is, or in which its entries belong."""
    if path in MEMORY_FILES:
        return path
    folder = path.rpartition("/")[0] if path.endswith(".md") else ""
    return next((file for file, own in MEMORY_FOLDERS.items() if own == folder), None)


def is_named_as_copy(path: str) -> bool:
    """Whether it is a log's name with one of the known marks of a sync service."""
    original = _COPY.sub("", path).lower().replace(".log.log", ".log")
    return original != path.lower() and bool(_log_kind(original))


def is_log_saved_as_markdown(path: str) -> bool:
    """Whether a document has a log's name, as `work.md` or `work.log.md`."""
    return bool(_log_kind(path.lower().removesuffix(".md").removesuffix(".log") + ".log"))


def is_conflict_copy(path: str) -> bool:
    return bool(re.search(_CONFLICT, path, re.IGNORECASE))


def retired_offset(path: str) -> int:
    """A retired log is named `<when>.<offset>.log`; only what lies past that offset is news."""
    match = re.search(r"\.(\d+)\.log$", path)
    return int(match[1]) if match else 0


def shorter_names(path: str) -> dict[str, str]:
    """The names that this one extends, longest first, each with the mark that it adds.

    `a-b 2.md` gives `a-b.md` and `a.md`. Some services put their mark before an earlier dot, so
    `a (1).ann.md` also gives `a.ann.md`.
    """
    folder, slash, name = path.rpartition("/")
    stem, _, ending = name.rpartition(".")
    cuts = [gap.start() for gap in re.finditer(r"[\W_]", stem) if gap.start()]
    marks = {stem[:cut].removesuffix(f".{ending}"): stem[cut:] for cut in cuts}
    for dot in (cut for cut in cuts if stem[cut] == "."):
        inner = (cut for cut in cuts if cut < dot and not CHOSEN_SUFFIX.fullmatch(stem[cut:dot]))
        marks |= {stem[:cut] + stem[dot:]: stem[cut:dot] for cut in inner}
    return {f"{folder}{slash}{kept}.{ending}": marks[kept] for kept in sorted(marks, key=len, reverse=True)}


def _log_kind(lowered: str) -> str | None:
    return next((kind for kind, pattern in _LOGS.items() if re.fullmatch(pattern, lowered)), None)


def _scan_folder(scan: Scan, vault: Vault, folder: str) -> None:
    place, holds_pages = vault.source_file(folder), folder.startswith(IN_PROJECT)
    times, found = [os.stat(place).st_mtime_ns], stats_in(place)
    # Plain logs and handoffs are many, and need no closer look.
    usual = (".md",) if holds_pages else (".md", ".log")
    others = [n for n, stat in found.items() if not (n.endswith(usual) and S_ISREG(stat[0]))]
    others += (name for name in found if name[0] == "." or not name.isascii())
    others += (name for name in NOT_SOURCES if name in found)
    for name in dict.fromkeys(others):
        if not (_is_page if holds_pages else _is_listed)(scan, vault, folder + name, found[name][0]):
            del found[name]
    scan.stats[folder] = found
    passed_over = {name for name in (*others, INDEX) if kind_of(folder + name) in (None, "index")}
    times += (stat[3] for name, stat in found.items() if name not in passed_over)
    scan.newest_ns = max(scan.newest_ns, if_past(max(times)) or max(map(if_past, times)))


def _is_page(scan: Scan, vault: Vault, path: str, mode: int) -> bool:
    """A folder is added to the scan here. What else the project holds is its own business."""
    name = path.rpartition("/")[2]
    if name[0] == "." or name == "node_modules" or not _is_text(path):
        return False
    if S_ISDIR(mode) and vault.source_file(path) != vault.root:
        scan.folders.append(f"{path}/")
    return S_ISREG(mode) and path.lower().endswith(".md")


def _is_listed(scan: Scan, vault: Vault, path: str, mode: int) -> bool:
    """A folder, or something to report, is added to the scan here."""
    name = path.rpartition("/")[2]
    if name[0] == ".":
        evicted = path.removesuffix(name) + name[1:].removesuffix(".icloud")
        if name.endswith(".icloud") and _is_text(name) and kind_of(evicted) and evicted not in NOT_SOURCES:
            message = f"is not read, since iCloud has left only its placeholder {name}"
            scan.problems.append(Problem("not_downloaded", message, DOWNLOAD_HINT, evicted))
    elif path in NOT_SOURCES or path.lower() in _IN_ANY_CASE or name == "node_modules":
        pass
    elif not _is_text(path):
        shown = path.encode("utf-8", "replace").decode()
        scan.problems.append(Problem("bad_name", "a name that is not UTF-8 is skipped", "rename it", shown))
    elif S_ISLNK(mode):
        if kind_of(path) or os.path.isdir(vault.root / path):
            hint = "put the real file or folder in the vault"
            scan.problems.append(Problem("symlink", "a symlink is not followed", hint, path))
    elif S_ISDIR(mode):
        scan.folders.append(f"{path}/")
    else:
        return S_ISREG(mode) and not _ATTACHMENT.search(path)
    return False


def _is_text(name: str) -> bool:
    return name.isprintable() or not any("\ud800" <= character <= "\udfff" for character in name)
