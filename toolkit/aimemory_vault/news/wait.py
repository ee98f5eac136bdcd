"""`aimemory wait`: blocking until a handoff arrives, or until one is answered."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import problems
from aimemory_vault.base.problems import Failure, WrongUsage, warn_of_all
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.fields import asks_nothing
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.handoffs.reading import find_handoff, handoff_meant, latest_version
from aimemory_vault.handoffs.settling import log_heard, plain_answers
from aimemory_vault.log.agents import USER
from aimemory_vault.news.handoffs import HandoffNews, HandoffNotice, is_own_note
from aimemory_vault.news.hearing import HandoffDetail, detail_of
from aimemory_vault.news.jobs import Background, background_of
from aimemory_vault.news.notices import MOST, record_delivery
from aimemory_vault.news.stats import FileStats, may_bring_news, take_stats
from aimemory_vault.project import Project
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.claims import log_claim

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 0.5
_FULL_CHECK_SECONDS = 5  # at least; it finds what file stats cannot, such as a corrected address
_REST_PER_WORK = 200  # so that full checks take half a percent of a core in a vault of any size
_TYPING_PAUSE = 5  # seconds; Obsidian saves every two while someone types


@dataclass
class Arrived:
    handoffs: list[HandoffDetail]
    more: int = 0  # that wait too
    background: Background | None = None  # of one that was claimed


def wait_for_inbox(project: Project, timeout: float | None) -> Arrived:
    caller = project.caller_named(project.author)
    for _ in _looks(project.vault, _deadline(timeout)):
        with project.reading() as db:
            inbox = HandoffNews(db, caller).inbox(with_jobs=True)
            found = [notice for notice in inbox if not is_own_note(caller, notice.handoff)]
        if found:
            _deliver(project, caller, found[:MOST])
            return Arrived(_details(project, [notice.handoff for notice in found[:MOST]]), len(found[MOST:]))
    raise _timed_out(project, f"nothing came for {caller.agent}", timeout)


def wait_for_next(project: Project, timeout: float | None) -> Arrived:
    """Claims one handoff that asks for something, that nobody holds, and that this agent has never had.

    So a loop neither repeats a run that settled nothing, nor starts one to answer an answer.
    """
    caller = project.caller_named(project.author)
    for _ in _looks(project.vault, _deadline(timeout)):
        notice, had = _next_for(project, caller)
        if notice:
            with project.lock("handoffs", everywhere=True):
                if notice := _next_for(project, caller)[0]:  # another may have been quicker
                    log_claim(project, notice.handoff, is_waiting=True)
                    break
    else:
        again = f" (it has had {', '.join(had[:MOST])}, which only `handoff receive` gives again)"
        raise _timed_out(project, f"nothing new came for {caller.agent}" + again * bool(had), timeout)
    project.needs_sync = True
    _deliver(project, caller, [notice])
    with project.reading() as db:
        handoff = handoffs.by_key(db, notice.handoff.key) or notice.handoff
        return Arrived([detail_of(db, project.vault, handoff)], 0, background_of(db, project.vault, handoff))


def _next_for(project: Project, caller: Caller) -> tuple[HandoffNotice | None, list[str]]:
    """With the topics of those that were passed over, since it has had them."""
    with project.reading() as db:
        news, had = HandoffNews(db, caller), []
        for notice in news.inbox(with_jobs=True):
            if asks_nothing(handoff := notice.handoff) or news.claims.rival(handoff):
                continue
            if news.claims.has_had(handoff):
                had.append(handoff.topic)
            elif handoff.is_open_job or not is_own_note(caller, handoff):
                return notice, had
    return None, had


def wait_for_answer(project: Project, name: str, timeout: float | None) -> Arrived:
    """The handoff and then its replies. If it is amended, the amendment is waited for."""
    with project.reading() as db:
        key = handoff_meant(db, name).key
    deadline, watched = _deadline(timeout), list[str]()
    for _ in _looks(project.vault, deadline, watched):
        with project.reading() as db:
            handoff = latest_version(db, handoffs.by_key(db, key) or find_handoff(db, name))
            replies = handoffs.replies_to(db, handoff)
        watched[:] = [handoff.origin.file] if handoff.origin and handoff.origin.file else []
        if handoff.is_settled:
            break
    else:
        whose = f" from {', '.join(handoff.pending)}" if handoff.pending else ""
        raise _timed_out(project, f"{name} has no answer yet{whose}", timeout)
    # An editor that saves by itself would otherwise hand over the first half of a sentence.
    is_typed = any(other.role == "appended" and other.author == USER for other in handoff.related)
    while is_typed and any(map(is_being_typed, watched)) and time.monotonic() < deadline:
        time.sleep(_SHORTEST_PAUSE)
    caller = project.caller
    if caller.agent and (caller.agent not in handoff.recipients or caller.has_sent(handoff.file)):
        with project.reading() as db:
            news = HandoffNews(db, caller)
            notices = [*news.outcome(handoff), *map(news.arrival, replies)]
        _deliver(project, caller, notices)
    return Arrived(_details(project, [handoff, *replies]))


def is_being_typed(file: str) -> bool:
    with suppress(OSError):
        return 0 <= time.time() - os.stat(file).st_mtime < _TYPING_PAUSE
    return False


def _deadline(timeout: float | None) -> float:
    if timeout is not None and not timeout >= 0:
        raise WrongUsage("bad_timeout", f"the timeout cannot be {timeout:g}", "give seconds, such as 100")
    return time.monotonic() + (math.inf if timeout is None else timeout)


def _timed_out(project: Project, lack: str, timeout: float | None) -> Failure:
    with project.reading() as db:
        warn_of_all(problems(db))  # what could not be read may be what was awaited
    return Failure("timeout", f"{lack} after {timeout:g} s", "wait again, or go on without it")


def _looks(vault: Vault, deadline: float, watched: Sequence[str] = ()) -> Iterator[None]:
    """Yields at once, when the file stats may bring news, now and then besides, and once more at the end."""
    while time.monotonic() < deadline:
        stats, began = take_stats(str(vault.root), watched), time.process_time()
        yield
        rest = max(_FULL_CHECK_SECONDS, (time.process_time() - began) * _REST_PER_WORK)
        _sleep(vault, stats, watched, min(deadline, time.monotonic() + rest))
    yield


def _sleep(vault: Vault, stats: FileStats, watched: Sequence[str], until: float) -> None:
    pause = _SHORTEST_PAUSE
    while (left := until - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        before, stats = stats, take_stats(str(vault.root), watched, stats)
        if may_bring_news(before, stats):
            return
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def _deliver(project: Project, caller: Caller, notices: Sequence[HandoffNotice]) -> None:
    """Plain answers stop waiting. Once the output is out, hooks will not repeat any of it."""
    keys = {notice.handoff.key for notice in notices}
    with project.reading() as db:
        answers = [answer for answer in plain_answers(db, caller.agent, caller.harness) if answer.key in keys]
    with suppress(OSError):  # in a read-only vault the answer is still worth having
        log_heard(project, answers)
    project.once_said.append(lambda: record_delivery(notices, caller.delivered))


def _details(project: Project, found: list[Handoff]) -> list[HandoffDetail]:
    with project.reading() as db:
        return [detail_of(db, project.vault, handoffs.by_key(db, old.key) or old) for old in found]
