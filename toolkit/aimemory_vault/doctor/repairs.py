"""What is wrong with a vault, with repeats grouped; and mending what can be mended without loss.

Each repair is checked to keep every event, and the original goes to rescued/.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.conflicts import versions
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem, collecting_warnings, failure_of, warn
from aimemory_vault.base.saving import locked, replace_if_unchanged
from aimemory_vault.base.sources import MEMORY_FILES, RETIRED, kind_of
from aimemory_vault.base.system import REPLACES_OPEN_FILES
from aimemory_vault.base.vault import INDEX, Vault, rescue
from aimemory_vault.doctor.checks import examine
from aimemory_vault.index.problems import document_copies
from aimemory_vault.log import tables as events
from aimemory_vault.log.files import append, rewrite_log
from aimemory_vault.log.format import read_log, split_log
from aimemory_vault.log.rotation import rotate_log
from aimemory_vault.memory.files import MemoryFiles, edit_memory
from aimemory_vault.memory.format import read_entries, without_entries
from aimemory_vault.merge import merge_conflicted_index, merge_conflicted_memory, merge_logs, set_up_merging
from aimemory_vault.notes.sync import sync_after_writing
from aimemory_vault.project import Project
from aimemory_vault.setup.init import init_vault

# Something is unread, misread or unsafe. All else is a warning.
_ERRORS = (
    *("conflict_markers", "index_markers", "secret", "live_templater", "unreadable", "too_large"),
    *("bad_bytes", "bad_date", "bad_setting", "stray_text", "not_downloaded"),
    *("bad_header", "glued_header", "indented_header", "open_fence", "stray_marker"),
)
_REWRITABLE_LOGS = ("hot", "archive", "session", "copy")
_MOST_PLACES = 20


@dataclass
class Finding:
    code: str
    severity: str  # error or warning
    message: str  # of the first place, like the hint, file and line
    hint: str
    file: str | None
    line: int | None
    count: int
    places: list[Problem]


@dataclass
class Diagnosis:
    problems: list[Finding]
    errors: int
    fixed: list[str]  # in a dry run, what would be
    fixable: list[str]


def diagnose(project: Project, fix: bool = False) -> Diagnosis:
    found = list(examine(project))
    repairs = dict(_repairs(project, found))
    fixed = [words for words, repair in repairs.items() if fix and (project.dry_run or _succeeds(repair))]
    if fix and repairs and not project.dry_run:
        with collecting_warnings():
            sync_after_writing(project, check_disk=True)
        found = list(examine(project))
    findings, errors = [], [problem for problem in found if problem.code in _ERRORS]
    for code in dict.fromkeys(problem.code for problem in errors + found):  # errors first
        alike = [problem for problem in found if problem.code == code]
        severity = "error" if code in _ERRORS else "warning"
        findings.append(Finding(code, severity, *alike[0][1:], len(alike), alike[:_MOST_PLACES]))
    return Diagnosis(findings, len(errors), fixed, [] if fix else list(repairs))


def _succeeds(repair: Callable[[], object]) -> bool:
    try:
        with collecting_warnings():  # what is still wrong is listed afterwards
            return repair() is not False
    except (Failure, OSError) as error:
        warn(failure_of(error).problem)
    return False


def _repairs(project: Project, found: list[Problem]) -> Iterator[tuple[str, Callable[[], object]]]:
    """In an order in which each clears the way for the next. One that did nothing returns False."""
    vault = project.vault
    logs = [(p.code, p.file) for p in found if p.file and kind_of(p.file) in _REWRITABLE_LOGS]
    codes = {problem.code for problem in found}
    for code, name in logs:
        if code in ("conflict_markers", "utf16"):
            yield f"rewrite {name} as one clean log", partial(_clean, vault, name)
    for code, name in logs:
        if code == "conflict_copy":
            yield f"merge {name} into work.log", partial(_absorb_copy, project, name)
    conflicted = {problem.file for problem in found if problem.code == "conflict_markers"}
    for name in (INDEX, *reversed(MEMORY_FILES)):  # the retired entries decide for the others
        if name in conflicted:
            yield f"merge the two sides of {name}", partial(_clean, vault, name)
    with project.reading(own_files=True) as db:
        copies = document_copies(db)
    for name, original in copies.items():
        if original in MEMORY_FILES:
            yield f"merge {name} into {original}", partial(_absorb_memory_copy, project, name, original)
        elif _adds_nothing(vault.read_text(name), vault.read_text(original)):
            yield f"move {name} to rescued/", partial(_drop_copy, vault, name, original)
    if "missing_file" in codes:
        yield "add the missing files", partial(init_vault, Project(vault))
    elif "no_merge_driver" in codes:
        yield "register the merge driver", partial(set_up_merging, vault)
    if "rotation_due" in codes:
        yield "rotate work.log", lambda: rotate_log(project).moved > 0


def _clean(vault: Vault, name: str) -> None:
    def rewrite(old: bytes) -> bytes:
        new = _cleaned(vault, name, old)
        rescue(vault, name, old)
        return new

    if name == WORK_LOG:
        rewrite_log(vault, rewrite)
        return
    path = vault.path(name)
    with (
        vault.lock("memory") if name in MEMORY_FILES else nullcontext(),
        locked(path) if REPLACES_OPEN_FILES else nullcontext(),  # or an append could land in the old file
    ):
        old = path.read_bytes()
        if not replace_if_unchanged(path, old, rewrite(old)):
            raise Failure("log_changed", f"{name} was written to meanwhile", "run the command again")


def _cleaned(vault: Vault, name: str, data: bytes) -> bytes:
    """With its git conflicts merged. A log is merged by whole events, and becomes UTF-8 throughout."""
    if name == INDEX:
        if (new := merge_conflicted_index(data)) is None:
            message = f"{INDEX} was left alone, since its two sides contradict each other"
            raise Failure("not_fixed", message, "choose one side of each conflict by hand")
    elif name in MEMORY_FILES:
        retired = [] if name == RETIRED else read_entries(RETIRED, vault.read_text(RETIRED))[0]
        if (new := merge_conflicted_memory(data, {entry.id for entry in retired})) is None:
            raise Failure("not_fixed", f"{name} was left alone", "settle its conflict by hand")
    else:
        conflicting = versions(decode(data).lines)[0]
        sides = ["".join(f"{text}\n" for *_, text in lines).encode() for lines in conflicting]
        new, before = merge_logs(b"", sides[0], sides[-1], name), read_log(data, name)
        if new is None or set(split_log(new, name).ids) != {e.id for e in (*before.events, *before.theirs)}:
            raise _by_hand(name)
    return new


def _absorb_copy(project: Project, name: str) -> None:
    """Append a conflict copy's own events to work.log, and move the copy away."""
    vault = project.vault
    data = vault.path(name).read_bytes()
    copy = read_log(data, name)
    with project.reading(own_files=True) as db:
        own = events.only_in_copy(db, name)
    addition = "".join(f"\n{event.text}\n" for event in copy.events if event.id in own).encode()
    log = vault.path(WORK_LOG)
    current = log.read_bytes() if log.exists() else b""
    if copy.theirs or not own <= set(split_log(current + addition, WORK_LOG).ids):
        raise _by_hand(name)
    append(log, addition)
    _move_to_rescued(vault, name, data)


def _absorb_memory_copy(project: Project, name: str, original: str) -> None:
    """Add the entries that only the copy has. One that was retired here does not come back."""
    vault = project.vault
    data = vault.path(name).read_bytes()
    text = decode(data).text
    entries, lines = read_entries(name, text)[0], text.split("\n")

    def add(files: MemoryFiles) -> None:
        target = next(file for file in files if file.name == original)
        known = {entry.id for file in ([target] if original == RETIRED else files) for entry in file.entries}
        for entry in entries:
            if entry.id not in known:
                target.append(lines[entry.line - 1 : entry.end])

    edit_memory(project, add)
    if not _adds_nothing(without_entries(text, entries), vault.read_text(original)):
        message = f"the entries of {name} are merged, but it also holds other text of its own"
        raise Failure("not_fixed", message, f"move that to {original}, then delete the copy")
    _move_to_rescued(vault, name, data)


def _drop_copy(vault: Vault, name: str, original: str) -> bool:
    """Move a document's copy away, unless it has come to hold something of its own."""
    data = vault.path(name).read_bytes()
    if not _adds_nothing(decode(data).text, vault.read_text(original)):
        return False
    _move_to_rescued(vault, name, data)
    return True


def _adds_nothing(copy: str, original: str) -> bool:
    return {line.strip() for line in copy.split("\n")} <= {"", *map(str.strip, original.split("\n"))}


def _move_to_rescued(vault: Vault, name: str, data: bytes) -> None:
    rescue(vault, name, data)
    if vault.path(name).read_bytes() == data:
        vault.path(name).unlink()


def _by_hand(name: str) -> Failure:
    message = f"{name} was left alone, since some of its events would read differently if moved"
    hint = "give its time-only headers their dates, then run `doctor --fix` again"
    return Failure("not_fixed", message, hint)
