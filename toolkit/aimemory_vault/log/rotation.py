"""Moving old events to the archives, so that none changes its id or its place in the history.

work.log's go into an archive for each day, and old session logs into one for each month. Both copy first and
remove last: an event in both places is counted once. Where git tracks the log, the removal waits until the
archive is committed, or `git commit -a` would leave the events behind.
"""

import datetime
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import field
from typing import NamedTuple

from aimemory_vault.base import state
from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.files import names_in, remove
from aimemory_vault.base.git import git_folder, run_git, tracks_any
from aimemory_vault.base.inert import counted
from aimemory_vault.base.names import content_hash, short_hash
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure, Problem, failure_of, warn
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.saving import Busy, create_file, locked, replace_file, replace_if_unchanged
from aimemory_vault.base.sources import kind_of
from aimemory_vault.base.vault import Vault, rescue
from aimemory_vault.log.agents import TOOLKIT
from aimemory_vault.log.appending import log_event
from aimemory_vault.log.files import drain, log_for, rewrite_log
from aimemory_vault.log.format import LogEvent, Spans, by_time, ids_in, join_spans, read_log, split_log
from aimemory_vault.log.sessions import SESSIONS
from aimemory_vault.project import Project

_LOCK = ".rotation.lock"  # the protocol's, which rotations by hand take too
_SESSIONS_STAY = datetime.timedelta(days=30)


@dataclass
class Rotation:
    moved: int = 0
    waiting: int = 0  # copied, and still in place until git has their archives
    archives: list[str] = field(default_factory=list)
    skipped: str | None = None  # why nothing was moved


class _Plan(NamedTuple):
    moved: list[str]  # ids
    rest: bytes  # the new work.log
    archives: dict[str, tuple[bytes | None, bytes]]  # the old and the new content of each, in order
    dropped: dict[str, bytes]  # by id: moved events whose equal an archive holds already
    waits: bool  # for a commit, so the events are only copied


def rotate(project: Project, force: bool = False, keep: int | None = None) -> Rotation:
    """As the user asks for it. Only the default branch folds session logs, or two folds would meet."""
    vault, done = project.vault, rotate_log(project, force, keep)
    if vault.path(SESSIONS).is_dir() and not is_off_default_branch(str(vault.root)):
        with project.lock("folding"):
            _fold_session_logs(vault, project.dry_run, done)
    done.skipped = None if done.moved or done.waiting else done.skipped
    return done


def rotate_log(project: Project, force: bool = False, keep: int | None = None) -> Rotation:
    vault, dry_run, keep = project.vault, project.dry_run, keep or project.settings.hot_retention
    if not dry_run:
        drain(vault)
    if not vault.path(WORK_LOG).is_file() or not (force or rotation_is_due(vault, keep)):
        return Rotation(skipped=f"not due: work.log holds no more than 1.5 × {keep} events")
    try:
        plan = _plan(vault, vault.path(WORK_LOG).read_bytes(), keep) if dry_run else _archive(vault, keep)
    except Busy:
        return Rotation(skipped="another rotation is under way")
    if not plan.moved:
        return Rotation(skipped=f"no event can be moved: {_why_all_stay(plan.rest, keep)}")
    names = list(plan.archives)
    project.needs_sync |= bool(names) or not plan.waits
    if plan.waits:
        if not dry_run:
            name_untracked(vault, names)
        return Rotation(waiting=len(plan.moved), archives=names)
    where = ", ".join(names) if len(names) <= 3 else f"{names[0]} … {names[-1]}"
    what = f"{counted(len(plan.moved), 'event')}, up to {plan.moved[-1]}"
    log_event(project, "NOTE", f"Rotated {what}, to {where or 'the archives'}.", agent=TOOLKIT)
    return Rotation(len(plan.moved), archives=names)


def rotate_if_due(project: Project) -> Rotation:
    """On the way to other work, which a rotation that fails must not stop."""
    if log_for(project.vault) != WORK_LOG:
        return Rotation(skipped="work.log is no longer written to")
    try:
        return rotate_log(project)
    except (Failure, OSError) as error:
        problem = failure_of(error).problem
        warn(Problem("not_rotated", f"a rotation is due, but {problem.message}", problem.hint))
        return Rotation(skipped=problem.message)


def rotation_is_due(vault: Vault, keep: int) -> bool:
    most = max(keep * 1.5, keep + 1)  # the NOTE that a rotation logs must not make the next one due
    data = log.read_bytes() if (log := vault.path(WORK_LOG)).is_file() else b""
    # Parsing a long log is slow, so the lines that could be headers are counted first.
    return len(re.findall(rb"[\n\r\0][#\[\d]", data)) + 1 > most and len(ids_in(data, WORK_LOG)) > most


def waits_for_a_later_day(vault: Vault, keep: int) -> bool:
    """Whether date-only events keep a rotation from moving anything."""
    events = read_log(vault.path(WORK_LOG).read_bytes(), WORK_LOG).events
    return _first_of_open_day(events) < len(events) - keep and not _last_cut(events, len(events) - keep)


def untracked_archives(vault: Vault) -> list[Problem]:
    """A problem for each archive that git does not track though it tracks work.log."""
    names = _archive_names(vault)
    listing = names and git_folder(vault.root) and run_git(vault.root, "ls-files", "-z", WORK_LOG, "archive")
    tracked = set((listing or "").split("\0"))
    message = "git does not track this archive, so its events cannot leave work.log"
    hint = f"run `git add -f {vault.root.name}/archive/*.log`, and commit it"
    untracked = [name for name in names if name not in tracked] if WORK_LOG in tracked else []
    return [Problem("archive_untracked", message, hint, name) for name in untracked]


def name_untracked(vault: Vault, written: list[str]) -> None:
    """One warning for all those of the files just written that are archives which git does not track."""
    if found := [problem for problem in untracked_archives(vault) if problem.file in written]:
        others = ", ".join(problem.file or "" for problem in found[1:4])
        others += f" and {len(found) - 4:,} more" if len(found) > 4 else ""
        warn(found[0]._replace(message=f"{found[0].message} (likewise {others})") if others else found[0])


def _why_all_stay(log: bytes, keep: int) -> str:
    events = read_log(log, WORK_LOG).events
    if (at := _first_of_open_day(events)) < len(events) - keep:
        return f"work.log:{events[at].line} has no time, so it stays until an event of a later day follows"
    return f"the newest {keep} stay, and a cut needs a dated header"


def _archive(vault: Vault, keep: int) -> _Plan:
    plans = []

    def archive_and_cut(log: bytes) -> bytes | None:
        plans.append(plan := _plan(vault, log, keep))
        if plan.moved:
            _copy(vault, log, plan)
        return plan.rest if plan.moved and not plan.waits else None

    with locked(vault.path(_LOCK), wait=0):
        rewrite_log(vault, archive_and_cut)
        if plans[0].moved and not plans[0].waits:
            vault.local(state.ROTATION).unlink(missing_ok=True)
    return plans[0]


def _copy(vault: Vault, log: bytes, plan: _Plan) -> None:
    """An event with an equal in the archives is rescued, since its author may really have logged it twice.

    A journal tells those from the copies of a rotation that waits, or stopped before it replaced the log.
    """
    journal, copied = vault.local(state.ROTATION), set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = json.loads(journal.read_bytes())
        if content_hash(log[: earlier["log_size"]]) == earlier["log_hash"]:
            copied = set(earlier["ids"])
    if twins := [data for event_id, data in plan.dropped.items() if event_id not in copied]:
        kept = rescue(vault, WORK_LOG, join_spans(twins))
        message = f"{counted(len(twins), 'event')} with an equal in the archives went to {kept}"
        warn(Problem("rescued", message, "log again in other words any that happened twice", WORK_LOG))
    entry = {"log_size": len(log), "log_hash": content_hash(log), "ids": sorted(copied.union(plan.moved))}
    replace_file(journal, json.dumps(entry).encode())
    for name, (old, new) in plan.archives.items():
        path, like = vault.path(name), vault.path(WORK_LOG)
        if not (create_file(path, new, like) if old is None else replace_if_unchanged(path, old, new)):
            raise Failure("log_changed", f"{name} was written to meanwhile", "run the command again")


def _plan(vault: Vault, data: bytes, keep: int) -> _Plan:
    log = split_log(data, WORK_LOG)
    if log.is_conflicted:
        hint = "run `aimemory doctor --fix` first"
        raise Failure("conflict_markers", "work.log has git conflict markers", hint)
    # The last archive by name, and all that could hold one of these events already.
    names = _archive_names(vault)
    earliest = f"archive/work-{min((event.date or '' for event in log.events), default='')}"
    found = {name: vault.path(name).read_bytes() for name in names if name >= earliest or name == names[-1]}
    cut, waits, copied = _last_cut(log.events, len(log.events) - keep), False, set[str]()
    if cut and tracks_any(vault.root, WORK_LOG):
        committed = _committed(vault, found)
        first_new = next((at for at, event_id in enumerate(log.ids) if event_id not in committed), cut)
        ready = _last_cut(log.events, min(cut, first_new))
        cut, waits = ready or cut, not ready
        # One that was committed in both places was copied by a rotation, perhaps in another clone.
        copied = committed and committed & _committed(vault, [WORK_LOG])
    held = {name: ids_in(old, name) for name, old in found.items()}
    archived, grown = set[str]().union(*held.values()), {}
    for name, ids in _file_by_date(log.events, cut, names[-1] if names else "").items():
        # What an interrupted rotation or a merge has archived is copied again only if the rest needs it.
        if new := [event_id for event_id in ids if event_id not in archived]:
            for added in (new, ids):
                content = join_spans([found.get(name, b""), b"".join(log.data[one] for one in added)])
                if ids_in(content, name) == held.get(name, []) + added:
                    break
            else:
                raise _unsafe(log, new[0])
            grown[name] = found.get(name), content
            copied = copied.union(added)
    moved, staying = log.ids[:cut], log.ids[cut:]
    rest = log.preamble + b"".join(log.data[event_id] for event_id in staying)
    if cut and ids_in(rest, WORK_LOG) != staying:
        raise _unsafe(log, staying[0])
    dropped = {event_id: log.data[event_id] for event_id in moved if event_id not in copied}
    return _Plan(moved, rest, grown, dropped, waits)


def _unsafe(log: Spans, event_id: str) -> Failure:
    line = log.events[log.ids.index(event_id)].line
    message = f"work.log:{line}: the events from here on would read differently after a rotation"
    hint = "nothing was moved; give this header a full date, or run `aimemory doctor`"
    return Failure("cannot_rotate", message, hint)


def _archive_names(vault: Vault) -> list[str]:
    """In the order in which they are read."""
    names = (f"archive/{stem}.log" for stem in names_in(str(vault.path("archive")), ".log"))
    return [name for name in names if kind_of(name) == "archive"]


def _last_cut(events: Sequence[LogEvent], most: int) -> int:
    """How many of the oldest events can be moved, up to `most`."""
    most = min(most, _first_of_open_day(events))
    return max((at for at in _safe_cuts(events) if at <= most), default=0)


def _first_of_open_day(events: Sequence[LogEvent]) -> int:
    """The index of the first date-only event with no later date after it, else the log's length.

    It must stay: an identical event may still be logged that day, and would count as already archived.
    """
    first, latest = len(events), ""
    for at, event in reversed(list(enumerate(events))):
        if event.date and not event.header.stamp.time and event.date >= latest:
            first = at
        if event.date and event.header.agent != TOOLKIT:  # a rotation's own NOTE ends no writer's day
            latest = max(latest, event.date)
    return first


def _safe_cuts(events: Sequence[LogEvent]) -> Iterator[int]:
    """Where the log may be cut: before a header with its own date, and never between identical events."""
    last_twin, reach = {(event.date, event.text): at for at, event in enumerate(events)}, -1
    for at, event in enumerate(events):
        if at > reach and event.header.stamp.date and (at == 0 or event.offset > events[at - 1].offset):
            yield at
        reach = max(reach, last_twin[event.date, event.text])


def _file_by_date(events: Sequence[LogEvent], cut: int, last_archive: str) -> dict[str, list[str]]:
    """Under the latest date seen so far, so that the archives by name keep the log's order."""
    filed = defaultdict(list)
    cuts, latest = {0, *_safe_cuts(events)}, last_archive.removesuffix(".log")
    for at, event in enumerate(events[:cut]):
        if date := event.date or (at == 0 and next(later.date for later in events if later.date)):
            latest = max(latest, f"archive/work-{date}")
        if at in cuts:
            name = f"{latest}.log"
        filed[name].append(event.id)
    return filed


def _committed(vault: Vault, logs: Iterable[str]) -> set[str]:
    """The ids that HEAD has in these files."""
    ids = set[str]()
    for name in logs:
        text = run_git(vault.root, "cat-file", "blob", f"HEAD:./{name}") or ""
        ids.update(ids_in(text.encode("utf-8", "surrogateescape"), name))
    return ids


def _fold_session_logs(vault: Vault, dry_run: bool, done: Rotation) -> None:
    """A month's archive is merged by time, as its logs were."""
    old = dict(_old_session_logs(vault))
    earlier = (f"archive/{path.name}" for path in vault.path("archive").glob("sessions-*.log") if old)
    held = {name: ids_in(vault.path(name).read_bytes(), name) for name in earlier}
    archived, by_month = set[str]().union(*held.values()), defaultdict(list)
    for log in old.values():
        if not archived.issuperset(log.ids):
            by_month[log.events[0].stamp[:7]].append(log)
    spans = {event_id: data for log in old.values() for event_id, data in log.data.items()}
    for month, logs in by_month.items():
        ids = list(dict.fromkeys(event.id for event in by_time(log.events for log in logs)))
        data = b"".join(spans[event_id].rstrip(b"\r\n") + b"\n\n" for event_id in ids)
        name = f"archive/sessions-{month}-{short_hash(data.decode(errors='replace'))}.log"
        if ids_in(data, "archive/sessions.log") == ids:
            held[name] = ids
            archived.update(ids)
            if not dry_run:
                create_file(vault.path(name), data)
    safe = _committed(vault, held) if tracks_any(vault.root, SESSIONS) else archived
    for name, log in old.items():
        if safe.issuperset(log.ids):
            done.moved += len(log.ids)
            if not dry_run and split_log(vault.path(name).read_bytes(), name) == log:
                remove(vault.path(name))
        elif archived.issuperset(log.ids):
            done.waiting += len(log.ids)
    done.archives += sorted(name for name, ids in held.items() if not spans.keys().isdisjoint(ids))


def _old_session_logs(vault: Vault) -> Iterator[tuple[str, Spans]]:
    """Those that hold nothing but dated events, since anything else could be lost or read differently."""
    limit = f"{datetime.date.today() - _SESSIONS_STAY}"
    for name in (f"{SESSIONS}/{stem}.log" for stem in names_in(str(vault.path(SESSIONS)), ".log")):
        if (path := vault.root / name).is_file() and not path.is_symlink():
            log = split_log(path.read_bytes(), name)
            is_old = all((event.header.stamp.date or limit) < limit for event in log.events)
            if log.events and is_old and not log.is_conflicted and not log.preamble.strip():
                yield name, log
