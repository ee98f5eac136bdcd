"""A project's note in the personal folder. It travels, so its words come from the shared log alone."""

import os
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, label, prose, shorten
from aimemory_vault.base.machine import windows_path
from aimemory_vault.base.names import page_path
from aimemory_vault.desk import TITLE_CHARS, Item, read_desk
from aimemory_vault.handoffs.jobs import read_board
from aimemory_vault.notes.lines import route, state_word
from aimemory_vault.notes.markup import bullets, dotted, section
from aimemory_vault.notes.note import Date, Note, Property, compose
from aimemory_vault.notes.overview import last_stamp
from aimemory_vault.personal.folder import project_name
from aimemory_vault.personal.reading import read_personal
from aimemory_vault.project import Project
from aimemory_vault.sessions.taken_over import still_stuck

_READ = 15
_SHOWN = 5
_FROM_THE_LOG = ("handoff", "task")
_NOUNS = {"memory": "memory proposal", "session": "captured session"}


def project_note(db: Db, project: Project, path: str) -> Note:
    root, changed = project.checkouts[0].root, last_stamp(db)[:16]
    desk = read_desk(db, still_stuck(db), changed[:10], _READ)
    proposals = len(read_personal(db, project).proposals())
    needs_you = desk.needs_you.count + proposals
    to_approve = f"- {counted(proposals, 'proposal')} about you: see its panel, or `aimemory memory list`"
    asked = [_lines(root, desk.needs_you.items, desk.needs_you.more), to_approve * bool(proposals)]
    done = [item for day in desk.done for item in day.items if item.kind in _FROM_THE_LOG]
    board = read_board(db, _SHOWN)
    free = [_link(root, j.note, shorten(j.title, TITLE_CHARS)) for j in board.jobs if j.state == "ready"]
    more_jobs = board.counts["ready"] - len(free)
    properties: dict[str, Property] = {
        "project": project_name(root),
        "needs_you": needs_you,
        "working": desk.working_now.count,
        "stuck": desk.stuck.count,
        "free_jobs": board.counts["ready"],
        "last_activity": Date(changed),
        "machine": platform.node().partition(".")[0],
        "folder": quote(os.fsencode(root.as_posix()), safe="/:"),
    }
    blocks = [
        f"# {prose(project_name(root))}",
        dotted(_link(root, page_path("overview"), "Open it"), changed and f"last changed {spoken(changed)}"),
        section("Needs you", "\n".join(filter(None, asked))),
        section("Working now", _lines(root, desk.working_now.items, desk.working_now.more)),
        section("Stuck", _lines(root, desk.stuck.items, desk.stuck.more)),
        section("Free jobs", bullets(free, counted(more_jobs, "more job") * bool(more_jobs))),
        section("Last done", _lines(root, done[:_SHOWN], {})),
    ]
    return compose(path, "project", f"{needs_you:,} for you", properties, *blocks)


def _lines(root: Path, items: Sequence[Item], more: Mapping[str, int]) -> str:
    named = [item for item in items if item.kind in _FROM_THE_LOG][:_SHOWN]
    unlisted = Counter(more) + Counter(item.kind for item in items if item not in named)
    rest = ", ".join(counted(unlisted[kind], _NOUNS.get(kind, f"more {kind}")) for kind in sorted(unlisted))
    return bullets((_line(root, item) for item in named), rest and _link(root, page_path("overview"), rest))


def _line(root: Path, item: Item) -> str:
    word, link = state_word(item), _link(root, item.note or page_path("overview"), item.title or "Untitled")
    return dotted(f"**{word}:** {link}" if word else link, prose(route(item)), spoken(item.at))


def _link(root: Path, note: str, words: str) -> str:
    """By path, since every project's vault has the same name."""
    path = quote(os.fsencode(windows_path(root / note) or root / note), safe="")
    return f"[{prose(label(words))}](obsidian://open?path={path})"
