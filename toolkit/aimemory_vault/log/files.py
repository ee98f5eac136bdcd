"""The logs on disk: choosing one, appending, reading their tails, and replacing work.log while others append.

A replaced log stays reachable under a hard link named `<when>.<offset>.log`. Whatever lands in it
past that offset, even from a writer that opened it long before, is read as part of the log and
later copied over. While the name says `unsure`, some of that may be in work.log already, so every
step can be interrupted and repeated.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from aimemory_vault.base.files import is_in_use, replace, temporary_file
from aimemory_vault.base.limits import KB
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.saving import Busy, create_file, locked, staged
from aimemory_vault.base.sources import REPLACED_LOGS, retired_offset
from aimemory_vault.base.state import SESSIONS_MARKER
from aimemory_vault.base.system import REPLACES_OPEN_FILES, append_whole
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.format import LogEvent, by_time, read_log, split_log
from aimemory_vault.log.sessions import SESSIONS, new_log, open_log, recent_logs

TAIL_BYTES = 32 * KB
REWRITE_LOCK = "rewrite"  # whoever holds it knows that no log is replaced meanwhile

_GRACE_SECONDS = 24 * 3600
_LATE_TEXT = "This text arrived during a rotation, and belongs to an event above:"


def log_for(vault: Vault) -> str:
    """work.log, until `sessions/` exists or a branch other than the default is written on."""
    root = str(vault.root)
    return open_log(root) if vault.path(SESSIONS).is_dir() or is_off_default_branch(root) else WORK_LOG


def use_session_logs(vault: Vault) -> None:
    """The marker keeps the folder, and shields its logs from a rule such as `*.log`.

    It ignores itself, since git refuses to pull over an untracked file that a teammate has committed too.
    """
    marker = vault.path(SESSIONS_MARKER)
    if not os.path.lexists(marker):
        is_kept_out = any(is_ignored_on_purpose(vault, name) for name in (WORK_LOG, new_log()))
        create_file(marker, b"*\n" if is_kept_out else b"!*.log\n/.gitignore\n")


def is_ignored_on_purpose(vault: Vault, name: str) -> bool:
    """Whether a rule ignores it that names work.log or the vault, or stands in the vault's own file."""
    from aimemory_vault.base.git import run_git

    rule = (run_git(vault.root, "check-ignore", "--verbose", "--", name) or "").partition("\t")[0]
    return ":!" not in rule and (WORK_LOG in rule or f"{vault.root.name}/" in rule)


def append_events(vault: Vault, log: str, events: Iterable[str]) -> None:
    if log == WORK_LOG:
        drain(vault)
    else:
        use_session_logs(vault)
    append(vault.path(log), *(event.encode() for event in events))


def append(path: Path, *pieces: bytes) -> None:
    """One write for each piece, under one lock. If one fails, all go, unless another writer has cut in."""
    with locked(path) as descriptor:
        start = end = os.fstat(descriptor).st_size
        try:
            for piece in pieces:
                append_whole(descriptor, piece)
                end += len(piece)
        except OSError:
            if start < end == os.fstat(descriptor).st_size:
                os.ftruncate(descriptor, start)
            raise


def recent_events(vault: Vault) -> list[LogEvent]:
    """The last events of this checkout's logs, in order. It reads about as much however many there are."""
    tails, size = [], 0
    for name in reversed([WORK_LOG, *recent_logs(str(vault.root))]):
        if size > TAIL_BYTES:
            break
        with suppress(Failure, IsADirectoryError, PermissionError):  # a scan reports these
            size += len(data := tail_bytes(vault.path(name)))
            tails.append(read_log(data, name).events)
    return by_time(reversed(tails))


def tail_bytes(log: Path | str) -> bytes:
    try:
        with open(log, "rb", buffering=0) as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            return file.read()
    except FileNotFoundError:
        return b""


def rewrite_log(vault: Vault, rewrite: Callable[[bytes], bytes | None], name: str = WORK_LOG) -> None:
    """Replace a log with what `rewrite` makes of its bytes, unless that is None."""
    drain(vault)
    with vault.lock(REWRITE_LOCK, 30):
        _check_hard_links(vault)
        try:
            _drop_unused_links(vault)
            _rewrite(vault, rewrite, name)
        except OSError as error:
            if not is_in_use(error):
                raise
            message = f"{name} cannot be replaced while another program holds it open"
            raise Failure("log_in_use", message, "close that program, or try again later") from error
    drain(vault)


def drain(vault: Vault) -> bool:
    """Copy late arrivals into work.log, and drop replaced logs that are old. Tells whether any came."""
    if not any(map(_needs_attention, _replaced_logs(vault))):
        return False
    with suppress(Busy, OSError), vault.lock(REWRITE_LOCK, wait=0):
        _drop_unused_links(vault)
    log, copied = vault.path(WORK_LOG), False
    with locked(log) as descriptor:
        for path in filter(_needs_attention, _replaced_logs(vault)):
            with suppress(FileNotFoundError):
                copied |= _drain_file(path, log, descriptor)
    return copied


def _rewrite(vault: Vault, rewrite: Callable[[bytes], bytes | None], name: str) -> None:
    log = vault.path(name)
    with ExitStack() as lock:
        lock.enter_context(locked(log))
        old = _read_settled(log, 0)
        new = rewrite(old)
        if new is None:
            return
        with staged(log, new) as temporary:
            if not REPLACES_OPEN_FILES:
                lock.close()
            if not log.read_bytes().startswith(old):
                raise Failure("log_changed", f"{name} was edited meanwhile", "run the command again")
            with open(temporary, "ab") as file:
                size = len(old) + file.write(_read_settled(log, len(old)))
            link = vault.path(REPLACED_LOGS) / f"{time.time_ns()}.unsure.{size}.log"
            os.link(log, link)
            replace(temporary, log)
        # The new log's lock keeps another process from draining it meanwhile; one may have done so already.
        with locked(log), suppress(FileNotFoundError):
            _rename(link, size)


def _drop_unused_links(vault: Vault) -> None:
    """Those of rewrites that stopped before replacing the log. Windows removes none while it is open."""
    for path in _replaced_logs(vault):
        with suppress(FileNotFoundError):
            if path.samefile(vault.path(WORK_LOG)):
                path.unlink()


def _drain_file(path: Path, log: Path, descriptor: int) -> bool:
    if path.samefile(log):
        return False
    offset = retired_offset(path.name)
    if late := _read_settled(path, offset):
        missing = _still_missing(path, late, log.read_bytes())
        path = _rename(path, offset, is_unsure=True)
        append_whole(descriptor, missing)
    if late or not _is_old(path):
        _rename(path, offset + len(late))
    else:
        path.unlink()
    return bool(late)


def _still_missing(replaced: Path, late: bytes, log: bytes) -> bytes:
    """What to append to the log, of the bytes that came late to a replaced one."""
    spans = split_log(late, WORK_LOG)
    text, *events = (
        b"" if "unsure" in replaced.name and piece.strip() + b"\n" in log + b"\n" else piece
        for piece in (spans.preamble, *spans.data.values())
    )
    if not text.strip():
        return b"\n" + b"".join(events) if any(events) else b""
    # The rest of an event that was written in several steps: it can go on only if it is still the last.
    before = replaced.read_bytes()[: retired_offset(replaced.name)]
    if not log.endswith(before[before.rfind(b"\n#") + 1 :]):
        text = f"\n### {time.strftime('%Y-%m-%d %H:%M')} | aimemory | NOTE\n{_LATE_TEXT}\n".encode() + text
    return text + b"".join(events)


def _read_settled(path: Path, offset: int) -> bytes:
    """The bytes from `offset` to the end of a whole write: a reader can see half of one."""
    with open(path, "rb") as file:
        file.seek(offset)
        data = file.read()
        for _ in range(100):
            with suppress(OSError):  # changing the mode waits for a write that is under way
                os.chmod(path, os.fstat(file.fileno()).st_mode)
            if more := file.read():
                data += more
            elif not data or data.endswith((b"\n", b"\n\x00")):
                break
            else:
                time.sleep(0.001)
        return data


def _check_hard_links(vault: Vault) -> None:
    """On a file of its own, since Windows cannot remove a link to a log that anyone has open."""
    with temporary_file(vault.path(REPLACED_LOGS) / "probe", b"") as probe:
        try:
            os.link(probe, f"{probe}.link")
        except OSError as error:
            message = (
                f"work.log cannot be hard-linked ({error.strerror}), so replacing it could lose an append"
            )
            hint = "free some space, or keep the vault on another file system"
            raise Failure("no_hard_links", message, hint) from error
        os.unlink(f"{probe}.link")


def _replaced_logs(vault: Vault) -> list[Path]:
    return sorted(path for path in vault.path(REPLACED_LOGS).glob("[0-9]*.log") if not path.is_symlink())


def _needs_attention(path: Path) -> bool:
    try:
        return "unsure" in path.name or path.stat().st_size > retired_offset(path.name) or _is_old(path)
    except FileNotFoundError:
        return False


def _is_old(path: Path) -> bool:
    when = path.name.partition(".")[0]
    return not when.isdecimal() or time.time() - int(when) / 1e9 > _GRACE_SECONDS


def _rename(path: Path, offset: int, is_unsure: bool = False) -> Path:
    when = path.name.partition(".")[0]
    renamed = path.with_name(f"{when}.unsure.{offset}.log" if is_unsure else f"{when}.{offset}.log")
    replace(path, renamed)
    return renamed
