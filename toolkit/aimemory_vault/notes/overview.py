"""The page that a person looks at first. It needs no plugin."""

from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import counted, prose
from aimemory_vault.base.names import page_path
from aimemory_vault.desk import DeskSection, DoneDay, read_desk
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.jobs import COLUMNS, read_board
from aimemory_vault.log import days
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import Agent, without_toolkit
from aimemory_vault.notes import links
from aimemory_vault.notes.lines import item_lines, timeline
from aimemory_vault.notes.markup import bullets, callout, dotted, section, table
from aimemory_vault.notes.note import Note, compose
from aimemory_vault.notes.session import said
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.taken_over import still_stuck
from aimemory_vault.tasks import tables as tasks

_MOST = 15
_FEW = 7


def overview_note(db: Db) -> Note:
    everyone, total = without_toolkit(events.all_agents(db)), events.total(db)
    desk = read_desk(db, still_stuck(db), last_stamp(db)[:10], _MOST)
    for item in desk.items():
        if item.kind == "session":
            item.title, item.detail = said(db, item.title), said(db, item.detail)
    waiting = counted(handoffs.waiting_count(db), "handoff")
    summary = f"{waiting} waiting, {counted(tasks.open_count(db), 'open task')}"
    latest = timeline(events.latest_work(db, _FEW)[::-1], total=0)
    has_work = bool(desk.done) or any(part.count for _, part in desk.sections())
    recent_days = dotted(*map(links.day, days.latest(db, _FEW)))
    more = [
        dotted(*map(links.page, ("decisions", "handoffs", "documents", "topics")), "[[INDEX.md|Index]]"),
        recent_days and f"Days: {recent_days}",
        callout("note", "Latest events", latest, folded=has_work),
        callout("note", "Most-changed files", _files(db), folded=True),
    ]
    blocks = [
        "# Overview",
        dotted(f"**{summary}**", counted(total, "event"), counted(len(everyone), "agent")),
        callout("warning", "Open tasks of several agents touch the same files", _collisions(db)),
        *(section(heading, _lines(part)) for heading, part in desk.sections()),
        section("Jobs", *_board(db)),
        section("Done", *map(_done, desk.done)),
        section("More", *more) if latest or has_work else "Nothing is logged yet.",
        section("Agents", _agents(db, everyone)),
    ]
    return compose(page_path("overview"), "overview", summary, {"event_count": total}, *blocks)


def last_stamp(db: Db) -> str:
    """Of the latest record. It stands in for now, which a note must not depend on."""
    stamps = [event.stamp for event in events.latest(db, 1)] + [s.last_at for s in sessions.latest(db, 1)]
    return max(stamps, default="")


def _lines(part: DeskSection) -> str:
    rest = []
    for kind, count in part.more.items():
        text = counted(count, f"more {'proposal' if kind == 'memory' else kind}")
        rest.append(links.page("handoffs", text) if kind == "handoff" else links.rest(kind, text))
    return item_lines(part.items, more=f"… and {', '.join(rest)}" if rest else "")


def _board(db: Db) -> list[str]:
    board, blocks = read_board(db, _FEW), []
    for state, heading in COLUMNS.items():
        if jobs := [job for job in board.jobs if job.state == state]:
            lines = (links.to_note(j.note, j.title) + (j.facts and f" *{prose(j.facts)}*") for j in jobs)
            more = links.more(board.counts[state] - len(jobs), "job")
            blocks += [f"**{heading}: {board.counts[state]:,}**", bullets(lines, more)]
    return blocks


def _done(day: DoneDay) -> str:
    more = f"\n- … and more in {links.day(day.date)}" if day.more else ""
    return f"### {links.day(day.date)}\n\n{item_lines(day.items, with_date=False)}{more}"


def _collisions(db: Db) -> str:
    found = tasks.collisions(db)
    lines = (f"{links.file(path)}: {', '.join(map(links.agent, names))}" for path, names in found[:_FEW])
    return bullets(lines, links.more(len(found) - _FEW, "file"))


def _agents(db: Db, everyone: list[Agent]) -> str:
    rows = []
    for agent in everyone[:_MOST]:
        profile = events.profile_of(db, agent.name)
        about = "routine notes only" if agent.routine else prose(dotted(profile.vendor, profile.harness))
        rows.append((links.agent(agent.name), f"{agent.event_count:,}", spoken(agent.last_seen), about))
    return table(("Agent", "Events", "Last seen", "About"), rows)


def _files(db: Db) -> str:
    rows = (
        (links.file(path), count, ", ".join(map(links.agent, names[:5])), spoken(seen))
        for path, count, seen, names in tasks.most_changed_files(db, 10)
    )
    return table(("File", "Changes", "By", "Last change"), rows)
