"""Merging a bundle into a vault.

An import overwrites nobody's writing, holds each event once, and adds nothing when it is done again.
"""

import os
import re
import tempfile
from collections import Counter
from dataclasses import field, replace
from functools import partial
from pathlib import Path, PurePosixPath

from aimemory_vault.base import mirror
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.files import read_private
from aimemory_vault.base.inert import as_sent, defused_file
from aimemory_vault.base.names import content_hash
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.saving import create_file, replace_if_unchanged
from aimemory_vault.base.secrets import mask_name
from aimemory_vault.base.secrets.frozen import comparable
from aimemory_vault.base.secrets.private import without_private
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES, PROPOSED, RETIRED, kind_of
from aimemory_vault.base.vault import INDEX, Vault, rescue, template
from aimemory_vault.bundle.exporting import export_vault, read_sources, without_private_parts
from aimemory_vault.bundle.zips import read_bundle
from aimemory_vault.erase.erasers import without_erased
from aimemory_vault.log.files import REWRITE_LOCK, append
from aimemory_vault.log.format import LogEvent, read_log
from aimemory_vault.log.rotation import name_untracked
from aimemory_vault.log.tables import erased_ids
from aimemory_vault.memory.files import MemoryFiles, edit_memory
from aimemory_vault.memory.format import Entry, read_entries, without_entries
from aimemory_vault.notes.index_file import outside_blocks
from aimemory_vault.project import Project
from aimemory_vault.setup.init import make_ordinary
from aimemory_vault.setup.seeding import STARTING_POINTS

_LOG_ORDER = ("archive", "hot", "session", "copy")
_NOT_ON_WINDOWS = r'(?i)[<>:"|?*]|(?:^|/)(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$)'

_Key = tuple[str | None, str]


@dataclass
class BundleImport:
    events: int = 0  # that were new
    memory_entries: int = 0
    created: list[str] = field(default_factory=list)
    appended: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)  # their versions of files, kept beside ours
    dry_run: bool = False


def import_bundle(project: Project, file: Path) -> BundleImport:
    vault, dry_run = project.vault, project.dry_run
    theirs = read_bundle(file)
    with project.reading() as db:
        theirs = without_private_parts(without_erased(theirs, erased_ids(db)), tell=True)
    for name in theirs:
        _check_place(vault, name)
    done = BundleImport(dry_run=dry_run)
    # A rotation in the middle would move the events that the bundle has been compared with.
    with project.lock(REWRITE_LOCK, 600):
        ours = read_sources(vault)
        # Under review, entries from elsewhere wait like any others.
        is_reviewed = project.settings.memory_review
        has_memory = is_reviewed or any(name in ours for name in MEMORY_FILES)
        memory = {n: decode(theirs[n]).text for n in MEMORY_FILES if n in theirs}
        if memory:
            merge = partial(_merge_memory, theirs=memory, is_reviewed=is_reviewed)
            done.memory_entries = edit_memory(replace(project, dry_run=dry_run or not has_memory), merge)
        public = without_private_parts(ours)
        as_exported = {mask_name(name): data for name, data in public.items()} | public
        for name, data in theirs.items():
            is_merged = has_memory and name in memory
            if kind_of(name) in _LOG_ORDER or _has(as_exported.get(name), name, data, is_merged):
                continue
            if name in ours and _is_blank(name, data):
                continue
            data = defused_file(data)
            is_free = _is_blank(name, ours.get(name))
            if is_free and (dry_run or replace_if_unchanged(vault.path(name), ours[name], data)):
                done.created.append(name)
            else:
                _create(vault, name, data, done, beside=name in ours or is_merged)
        _merge_logs(vault, _logs(public), _logs(theirs), done)
    if not dry_run:
        name_untracked(vault, done.created)
        project.needs_sync = True
    return done


def share_vault(project: Project) -> None:
    """Make a local vault an ordinary one. If git has put another over it, the two are joined."""
    vault = project.vault
    if not mirror.tend(vault.paths):
        kept = Vault(Path(mirror.mirror_of(vault.paths)))
        with tempfile.TemporaryDirectory() as folder:
            bundle = export_vault(Project(kept), Path(folder, "local.zip"), mask_secrets=True)
            import_bundle(project, bundle.file)
        for name in mirror.files_in(str(kept.root)):
            ours = (kept.root / name).read_bytes()
            is_whole = name in bundle.files and without_private_parts({name: ours})[name] == ours
            if not is_whole and name[0] != "." and ours != read_private(str(vault.root / name)):
                rescue(vault, name, ours)
    make_ordinary(vault)


def _check_place(vault: Vault, name: str) -> None:
    path = vault.root / name
    if os.name == "nt" and re.search(_NOT_ON_WINDOWS, name):
        raise Failure("bad_name", f"Windows cannot hold {name}", "rename it, and export again")
    if vault.path(name).resolve() != path:
        raise Failure("symlink", f"{name} leads through a symlink", "replace it with a real file or folder")
    if any(folder.exists() and not folder.is_dir() for folder in path.parents):
        raise Failure("not_a_folder", f"a file stands where {name} needs a folder", "rename that file")


def _logs(files: dict[str, bytes]) -> dict[str, bytes]:
    names = sorted(files, key=lambda name: name.removesuffix(".log"))
    return {name: files[name] for kind in _LOG_ORDER for name in names if kind_of(name) == kind}


def _has(ours: bytes | None, name: str, theirs: bytes, is_merged: bool) -> bool:
    """Whether our file already says all that theirs does."""
    if ours is None and not is_merged:
        return False
    our_text, their_text = (comparable(as_sent(decode(data).text)).strip() for data in (ours or b"", theirs))
    if is_merged:
        their_text = without_entries(their_text, read_entries(name, their_text)[0])
    elif name == INDEX:  # its blocks are output, and a sync takes out the placeholders
        their_text = re.sub(r"(?im)^.*none yet.*$", "", outside_blocks(their_text))
    else:
        return our_text == their_text
    return all(line in our_text or line[0] == "#" for line in their_text.split("\n") if line.strip())


def _is_blank(name: str, data: bytes | None) -> bool:
    """Whether it is a page that `init` made, to which nobody has added a line."""
    if data is None or name not in STARTING_POINTS:
        return False
    written, seeded = (outside_blocks(decode(text).text).split("\n") for text in (data, template(name)))
    return all(line in seeded or re.fullmatch(r"<!-- aimemory:[\w -]+ -->", line) for line in written)


def _create(vault: Vault, name: str, data: bytes, done: BundleImport, beside: bool) -> None:
    """Under its own name if that is free, else as a conflict copy whose name repeats with its content."""
    place = PurePosixPath(name)
    stem = place.stem.encode()[:200].decode(errors="ignore")
    copy = str(place.with_name(f"{stem} (conflict import-{content_hash(data)[:8]}){place.suffix}"))
    for candidate in [copy] if beside else [name, copy]:
        path = vault.path(candidate)
        if not os.path.lexists(path) and (done.dry_run or create_file(path, data)):
            (done.conflicts if candidate == copy else done.created).append(candidate)
            return


def _comparable(entry: Entry) -> tuple[str, ...]:
    """The same for an entry and for its masked export, whose ids may differ."""
    text = comparable(without_private(f"{entry.date}\n{entry.title}\n{entry.content}"))
    return tuple(re.sub("[\ud800-\udfff\ufffd]", "", text).split())


def _merge_memory(files: MemoryFiles, theirs: dict[str, str], is_reviewed: bool) -> int:
    """An entry that was rejected or replaced here is known, and so does not come back."""
    targets = {MEMORY: files.proposed if is_reviewed else files.live, PROPOSED: files.proposed}
    targets[RETIRED] = files.retired
    ours = [entry for file in files for entry in read_entries(file.name, as_sent("\n".join(file.lines)))[0]]
    known, added = set(map(_comparable, ours)), 0
    for name, text in theirs.items():
        lines = text.split("\n")
        for entry in read_entries(name, as_sent(text))[0]:
            if _comparable(entry) not in known:
                targets[name].append(lines[entry.line - 1 : entry.end])
                added += name != RETIRED
    return added


def _merge_logs(vault: Vault, logs: dict[str, bytes], theirs: dict[str, bytes], done: BundleImport) -> None:
    """`theirs` is in the order of the log: archives, then the hot log, then any others."""
    counts = {name: _count(data, name) for name, data in logs.items()}
    known: Counter[_Key] = Counter()
    for count in counts.values():
        known |= count
    in_hot, before, is_past_archives = set(counts.get(WORK_LOG, ())), set(known), False
    for name, data in theirs.items():
        wanted = _count(data, name)
        missing = wanted - known
        done.events += missing.total()
        # They have rotated events that are still hot here, so what follows those belongs here too.
        is_past_archives = is_past_archives or not in_hot.isdisjoint(wanted)
        is_late = is_past_archives and name.startswith("archive/work-")
        if name not in logs and not is_late and before.isdisjoint(wanted):
            _create(vault, name, data, done, beside=False)
            logs[name], counts[name] = data, wanted
        elif missing:
            target = name if name in logs and not is_late else WORK_LOG
            text = _text_of(data, name, missing)
            after = _count(logs.get(target, b"") + text, target)
            # A header with no date, or a twin, can read as another event in another place.
            if after == counts.get(target, Counter()) + missing and after | known >= wanted:
                done.appended += [target] * (target not in done.appended)
                logs[target], counts[target] = logs.get(target, b"") + text, after
                if not done.dry_run:
                    append(vault.path(target), text)
            else:
                _create(vault, name, data, done, beside=True)
        known |= wanted


def _key(event: LogEvent) -> _Key:
    """An event is the same one whether or not an export has masked its secrets."""
    return event.date, comparable(event.text).rstrip()


def _count(data: bytes, name: str) -> Counter[_Key]:
    log = read_log(data, name)
    return Counter(map(_key, log.events)) | Counter(map(_key, log.theirs))


def _text_of(data: bytes, name: str, missing: Counter[_Key]) -> bytes:
    log, left, texts = read_log(data, name), Counter(missing), []
    for event in (*log.events, *log.theirs):
        if left[key := _key(event)] > 0:
            left[key] -= 1
            texts.append(f"\n{event.text}\n")
    return "".join(texts).encode()
