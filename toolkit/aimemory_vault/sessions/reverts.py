"""Finding the sessions' commits that anyone has reverted, and noting that in their logs."""

import re
import time
from contextlib import suppress

from aimemory_vault.base.database import Db, get_meta, set_meta
from aimemory_vault.base.git import run_git
from aimemory_vault.base.repository import all_checkouts, checkout_at, reflog_mark
from aimemory_vault.base.vault import Vault
from aimemory_vault.sessions import format as session_log
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.format import Entry, compose_entry, local_time

_LATE_SECONDS = 30 * 24 * 3600  # for which a revert may have been on its way here
_REVERTS = r"This reverts commit ([0-9a-f]{7,64})[^.]*\.?"


def note_reverts(db: Db, vault: Vault) -> bool:
    """Whether a log got a new entry. Git is asked only if a checkout's HEAD has moved."""
    first = db.execute("SELECT 1 FROM session_commits LIMIT 1").fetchone()
    own = checkout_at(str(vault.project)) if first else None
    marks = list(map(reflog_mark, all_checkouts(own))) if own else []
    seen, at = get_meta(db, "reverts", [[], 0])
    if marks == seen and (all(marks) or time.time() < at + 60):  # some repositories keep no reflog
        return False
    began = db.execute("SELECT min(started_at) FROM sessions").fetchone()[0]
    since = f"@{int(at) - _LATE_SECONDS} +0000" if at else f"{began[:10]} 00:00"
    options = (
        "--no-show-signature",
        "-z",
        "--date-order",
        "--format=%H %b",
        "--grep=This reverts commit",
        f"--since={since}",
    )
    listing = run_git(vault.project, "log", *options, "--branches", "HEAD", "--") if marks else ""
    has_noted, reverted = False, list[str]()
    with suppress(OSError):  # a sandbox leaves it to the next command
        for message in filter(None, (listing or "").split("\0")):
            revert, _, body = message.partition(" ")
            if revert.startswith(tuple(reverted)):
                continue  # what it took away was reapplied
            for commit in re.findall(_REVERTS, body):
                reverted.append(commit)
                has_noted |= _note(db, vault, commit, revert, re.sub(_REVERTS, "", body))
        set_meta(db, "reverts", [marks, time.time()])
    return has_noted


def _note(db: Db, vault: Vault, commit: str, revert: str, reason: str) -> bool:
    """If the commit was itself a revert, the turn that it undid stands again."""
    from aimemory_vault.sessions.redaction import Redactor

    sql = """SELECT key, turn, 1 FROM lessons WHERE revert BETWEEN ?1 AND ?1 || 'g' UNION ALL
        SELECT key, turn, 0 FROM session_commits WHERE id BETWEEN ?1 AND ?1 || 'g' AND NOT uncertain"""
    store, has_noted = str(vault.store), False
    for key, number, is_reapplied in db.execute(sql, (commit,)).fetchall():
        story = logs.read_story(store, key)
        turns = story.turns[number - 1 : number]
        if any(turn.revert.startswith(commit) if is_reapplied else not turn.revert for turn in turns):
            fields = {"Turn-number": str(number), "Reapplied-by" if is_reapplied else "Commit": revert}
            entry = Entry(session_log.REVERTED, fields, Redactor(str(vault.root)).message(reason, 1000))
            with logs.opened(store, key) as log:
                log.append(compose_entry(entry, local_time(time.time()), story.agent))
            has_noted = True
    return has_noted
