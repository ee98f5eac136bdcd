"""The note of a day, by task, session and handoff.

It tells only what that day's events say, so that a later end or reply leaves it as it is.
"""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial

from aimemory_vault.base.database import AMONG, Changed, Db, get_meta
from aimemory_vault.base.inert import counted, prose, shorten
from aimemory_vault.base.names import current_naming, day_path
from aimemory_vault.desk import Item, decision_item, ended_task_item
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.log import days
from aimemory_vault.log import tables as events
from aimemory_vault.memory import decisions
from aimemory_vault.notes import links
from aimemory_vault.notes.event import changed_events, folded_events
from aimemory_vault.notes.lines import is_withdrawn, item_lines, timeline
from aimemory_vault.notes.markup import bullets, callout, dotted, section
from aimemory_vault.notes.note import Date, Note, compose
from aimemory_vault.notes.session import said
from aimemory_vault.notes.tables import related
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.tasks import tables as tasks

_MOST = 50  # of each group
_MOST_EVENTS = 60
_MOST_ROUTINE = 25
_MOST_TURNS = 10  # of a session
_ALL_TURNS = 40  # of all of them together


def day_note(db: Db, date: str) -> Note | None:
    authors, turns = Counter(days.authors(db, date)), sessions.turns_on(db, date)
    if not authors and not turns:
        return None
    total = authors.total()
    programs = [agent.name for agent in events.all_agents(db) if agent.routine and agent.name in authors]
    busiest = sorted(filter(None, authors), key=lambda name: (name in programs, -authors[name], name))[:10]
    groups = [
        section("Decisions", _decisions(db, date)),
        section("Tasks", _tasks(db, date)),
        section("Sessions", _sessions(db, turns)),
        section("Handoffs", _handoffs(db, date)),
    ]
    routine_count = sum(authors[name] for name in programs)
    routine = events.of_day(db, date, _MOST_ROUTINE, routine=True) if routine_count else []
    work, work_count = events.of_day(db, date, _MOST_EVENTS, routine=False), total - routine_count
    title = f"Timeline: {counted(work_count - sum(map(is_withdrawn, work)), 'event')}"
    lines = partial(timeline, with_date=False)
    before, after = days.neighbours(db, date)
    blocks = [
        f"# {date}",
        dotted(counted(total, "event"), *(f"{links.agent(name)} {authors[name]:,}" for name in busiest)),
        *groups,
        callout("note", title, lines(work, work_count), folded=any(groups)),
        callout("note", counted(routine_count, "routine note"), lines(routine, routine_count), folded=True),
        folded_events(db, date),
        dotted(before and f"← {links.day(before)}", after and f"{links.day(after)} →", links.WAY_BACK),
    ]
    summary = counted(total, "event") + (f" by {', '.join(busiest)}" if busiest else "")
    return compose(day_path(date), "day", summary, {"date": Date(date), "event_count": total}, *blocks)


def affected(db: Db, changed: Changed) -> Set[str]:
    of_events = f"SELECT DISTINCT date FROM events WHERE id {AMONG}"
    dates = related(db, of_events, changed.events)
    if "routine" in changed.settings:
        dates.update(days.event_counts(db))
    dates.update(other for date in changed.calendar for other in days.neighbours(db, date) if other)
    if (naming := current_naming()).events_since:  # earlier days stand in for their events' notes
        dates.update(filter(naming.folds, related(db, of_events, changed_events(db, changed))))
    return changed.days | dates


def _decisions(db: Db, date: str) -> str:
    found = [decision_item(decision) for decision in decisions.of_day(db, date, _MOST + 1)]
    shown = [replace(item, state="ended") if item.state == "standing" else item for item in found[:_MOST]]
    earlier = f"Earlier ones are in {links.page('decisions')}.\n\n" if len(found) > _MOST else ""
    return earlier + item_lines(shown[::-1], with_date=False)


def _tasks(db: Db, date: str) -> str:
    ids, items = days.task_ids(db, date), []
    for task in tasks.by_ids(db, ids[-_MOST:]):
        if task.end_seq and (task.ended_at or "")[:10] == date:
            items.append(ended_task_item(db, events.by_seq(db, task.end_seq), task))
        else:
            state, at = ("started", task.started_at) if task.started_at[:10] == date else ("continued", None)
            items.append(Item("task", task.id, task.title, task.agent, state, at, tasks.task_path(task)))
    unstarted = [end for end in days.endings(db, date, _MOST) if end.outcome and not end.task]
    items += [ended_task_item(db, end, None) for end in unstarted]
    items.sort(key=lambda item: item.at or "")
    return _earlier(len(ids), "task") + item_lines(items, with_date=False)


def _sessions(db: Db, turns: Sequence[sessions.TurnOf]) -> str:
    """A list of sessions, each under its first request, with the later requests that are no tasks."""
    by_session: dict[str, list[sessions.TurnOf]] = {}
    for turn in turns:
        by_session.setdefault(turn.key, []).append(turn)
    blocks, has_words = [], not get_meta(db, "is_synced")
    most = min(_MOST_TURNS, _ALL_TURNS // max(1, len(by_session)))
    for first, *later in list(by_session.values())[-_MOST:]:
        link = partial(links.session, first.key, first.session_started_at)
        about = dotted(first.agent, first.began_at[11:16], counted(1 + len(later), "turn"))
        asked = [turn.request for turn in later if turn.request and not turn.task] if has_words else []
        lines = [f"{link(said(db, first.request) or 'A session')} *{link(about)}*"]
        lines += map(link, asked[:most])
        if most and (more := len(asked[most:])):
            lines.append(f"… and {link(f'{more:,} more')}")
        blocks.append("\n  - ".join(lines))
    return _earlier(len(by_session), "session") + bullets(blocks)


def _handoffs(db: Db, date: str) -> str:
    keys, lines = days.handoff_keys(db, date), []
    for handoff in handoffs.by_keys(db, keys[-_MOST:]):
        steps = {step.role: step.stamp[11:16] for step in handoff.steps if step.stamp[:10] == date}
        told = [f"{role} {time}".strip() for role, time in steps.items() if role != "named"] or ["named"]
        route = f"{handoff.sender or 'unknown'} → {', '.join(handoff.recipients) or 'unknown'}"
        link = links.handoff(handoff.key, handoff.topic, handoff.title)
        gist = "" if handoff.title else prose(shorten(handoff.summary, 80))
        lines.append(f"{dotted(link, gist)} *{prose(dotted(route, ', '.join(told)))}*")
    return _earlier(len(keys), "handoff") + bullets(lines)


def _earlier(count: int, kind: str) -> str:
    return f"After {links.rest(kind, f'{count - _MOST:,} earlier ones')}:\n\n" if count > _MOST else ""
