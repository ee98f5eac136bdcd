"""After a command has written, it reminds its author of a BLOCKING handoff that waits, in any worktree.

`log` must stay quick. It asks the cache only if a log's tail has an unseen send that may be blocking, or if
blocking handoffs wait and this author has not yet found that they are all for others.
"""

import json
import re
import zlib
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure, Problem, warn
from aimemory_vault.documents.fields import SEND_TYPES
from aimemory_vault.log.agents import ANYONE
from aimemory_vault.log.files import tail_bytes
from aimemory_vault.log.sessions import recent_logs
from aimemory_vault.project import Project
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.delivered import Delivered, waiting_key

_LAST_CHECK = "blocking.json"
_MOST_BLOCKING = 200
_SEND_TYPE = "|".join(sorted(SEND_TYPES)).encode()
_SEND = regex(rb"(?m)^#{2,3} [^\n]*\b(?:%s)\b[^\n]*(?:\n(?!#{2,3} )[^\n]*)*" % _SEND_TYPE)


class _Check(NamedTuple):
    """What anybody found who last asked the cache."""

    seen: list[int]  # checksums of the sends that the tails held
    blocking: list[str]  # the handoffs that waited, and for whom

    def all_clear(self, caller: Caller) -> str:
        """The key that says that none of them waits for this caller."""
        return f"clear {caller.harness} {self.blocking}"


def remind(project: Project) -> None:
    """The command's write is done, so this never fails. Only a command that syncs may build the cache."""
    with suppress(OSError, Failure):
        caller, sends = project.caller_named(project.author), _blocking_sends(project)
        last = _last_check(caller.delivered_to_anybody)
        unseen = [send for checksum, send in sends.items() if checksum not in last.seen]
        is_clear = not last.blocking or last.all_clear(caller) in caller.delivered_to_agent
        if is_clear and not unseen and not project.needs_sync:
            return
        from aimemory_vault.base.database import is_ready

        if project.needs_sync or is_ready(project.home.vault):
            _ask_cache(project, caller, sorted(sends), last)
        elif not unseen or any(_may_be_for(caller.agent, send) for send in unseen):
            hint = f"run `aimemory handoff list --status waiting --to {caller.agent}`"
            warn(Problem("blocking_handoff", "a BLOCKING handoff may wait for you", hint))


def _ask_cache(project: Project, caller: Caller, seen: list[int], last: _Check) -> None:
    """A reminder comes again and again, and so is not recorded as delivered."""
    from aimemory_vault.handoffs import tables as handoffs
    from aimemory_vault.news.handoffs import HandoffNews, is_blocking

    with project.reading() as db:
        condition = f"waiting AND stale = 0 AND rank = 0 {handoffs.NEWEST_FIRST} LIMIT ?"
        blocking = handoffs.select(db, condition, _MOST_BLOCKING)
        inbox = HandoffNews(db, caller).inbox() if blocking else ()
        urgent = [n for n in takewhile(lambda n: is_blocking(n.handoff), inbox) if n.urgent]
    for notice in urgent:
        warn(Problem("blocking_handoff", notice.text, "`aimemory handoff receive` ends this reminder"))
    check = _Check(seen, [f"{waiting_key(handoff)} {handoff.pending}" for handoff in blocking])
    if urgent:
        caller.delivered_to_agent.remove(check.all_clear(caller))
    elif blocking:
        caller.delivered_to_agent.add(check.all_clear(caller))
    if check != last:
        caller.delivered_to_anybody.write(_LAST_CHECK, json.dumps(check._asdict()).encode())


def _last_check(anybody: Delivered) -> _Check:
    with suppress(ValueError, TypeError):
        return _Check(**json.loads(anybody.read(_LAST_CHECK)))
    return _Check(seen=[], blocking=[])


def _blocking_sends(project: Project) -> dict[int, bytes]:
    """Those that say BLOCKING, and those that leave the priority to their file; each under its checksum."""
    roots = (str(vault.root) for vault in project.checkouts)
    tails = (tail_bytes(f"{root}/{name}") for root in roots for name in (WORK_LOG, *recent_logs(root)))
    sends = (send.strip() for tail in tails if b"HANDOFF" in tail for send in _SEND.findall(tail))
    return {zlib.crc32(s): s for s in sends if b"blocking" in s.lower() or b"Priority:" not in s}


def _may_be_for(agent: str, send: bytes) -> bool:
    """A quick guess from the text alone: it says BLOCKING, and a recipient is part of the agent's id."""
    text = send.decode(errors="replace").lower()
    names = (name for to in re.findall(r"(?:→|->) ?([^:\n]*)", text) for name in re.findall(r"[\w.-]+", to))
    return "blocking" in text and any(name in agent or name in ANYONE for name in names)
