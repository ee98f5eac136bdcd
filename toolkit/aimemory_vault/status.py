"""What is going on in a vault, on one screen."""

from pathlib import Path

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db, problems
from aimemory_vault.base.dates import read_day, today
from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.sources import MEMORY, PROPOSED
from aimemory_vault.base.vault import Vault
from aimemory_vault.desk import DETAIL_CHARS, Desk, DeskSection, Item, read_desk
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.jobs import Board, read_board
from aimemory_vault.handoffs.reading import HandoffView, handoff_view
from aimemory_vault.log import tables as events
from aimemory_vault.log.agents import Agent
from aimemory_vault.log.listing import EventView, event_view
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.reading import facts_without_evidence
from aimemory_vault.news.hearing import Delivery, users_deliveries
from aimemory_vault.pages.changes import out_of_date
from aimemory_vault.pages.tables import all_pages
from aimemory_vault.personal.reading import PERSONAL, read_personal
from aimemory_vault.project import Project
from aimemory_vault.sessions.caller import open_windows
from aimemory_vault.sessions.claims import Claims
from aimemory_vault.sessions.live import LiveSession
from aimemory_vault.sessions.taken_over import still_stuck
from aimemory_vault.tasks import tables as tasks
from aimemory_vault.tasks.tables import Collision, StuckView, TaskView
from aimemory_vault.watcher.lock import WatcherState, watcher_state
from aimemory_vault.why import CommitView, commit_view, unaccounted_commits

_MOST = 50  # of each list; the counts are whole


@dataclass
class Status:
    vault: Path
    event_count: int
    agents: list[Agent]
    handoff_counts: dict[str, int]  # by status
    handoff_summary: str
    handoffs_without_file: int
    waiting_count: int
    waiting: list[HandoffView]
    open_task_count: int
    open_tasks: list[TaskView]
    stuck_count: int
    stuck: list[StuckView]
    collisions: list[Collision]
    latest: list[EventView]
    watcher: WatcherState
    problems: list[Problem]
    memory_count: int
    proposal_count: int
    dream_due: bool
    since: str | None
    desk: Desk
    board: Board
    deliveries: list[Delivery]
    unaccounted_commits: list[CommitView]


def vault_status(project: Project, since: str | None = None, most_on_desk: int = _MOST) -> Status:
    vault = project.vault
    first_day = read_day(since) if since is not None else None
    with project.reading() as db:
        unfinished, open_tasks = still_stuck(db), tasks.open_tasks(db)
        desk = desk_now(db, project, unfinished, most_on_desk, first_day)
        _add(desk.needs_you, _knowledge_items(db, vault))
        return Status(
            vault=vault.root,
            event_count=events.total(db),
            agents=events.all_agents(db),
            handoff_counts=handoffs.status_counts(db),
            handoff_summary=handoffs.tally(db),
            handoffs_without_file=handoffs.without_file(db),
            waiting_count=handoffs.waiting_count(db),
            waiting=list(map(handoff_view, handoffs.waiting(db, _MOST))),
            open_task_count=len(open_tasks),
            open_tasks=[tasks.task_view(db, task) for task in open_tasks[:_MOST]],
            stuck_count=len(unfinished),
            stuck=[tasks.stuck_view(db, work) for work in tasks.work_of(db, unfinished[:most_on_desk])],
            collisions=tasks.collisions(db)[:_MOST],
            latest=[event_view(db, event) for event in events.latest_work(db, 5)],
            watcher=watcher_state(vault),
            problems=problems(db),
            memory_count=memories.count(db, MEMORY),
            proposal_count=memories.count(db, PROPOSED),
            dream_due=memories.is_dream_due(db),
            since=first_day,
            desk=desk,
            board=read_board(db, most_on_desk, Claims(db, project.caller).holder),
            deliveries=users_deliveries(db, vault),
            unaccounted_commits=[commit_view(commit) for commit in unaccounted_commits(db, vault)],
        )


def desk_now(db: Db, project: Project, stuck_ends: list[str], most: int, since: str | None) -> Desk:
    """All that can be told without asking git."""
    windows = {live.key: _window_item(live) for live, _ in open_windows(str(project.vault.store))}
    desk = read_desk(db, stuck_ends, today(), most, windows, since)
    for item in desk.needs_you.items:
        if item.kind == "memory":  # agents read this too, and are given no proposal before it is approved
            item.title, item.note = "", None
    personal = read_personal(db, project).proposals()  # not in `read_desk`, since no note may hold them
    _add(desk.needs_you, [Item("memory", e.id, "", e.agent, PERSONAL, e.date, None) for e in personal])
    return desk


def _add(section: DeskSection, items: list[Item]) -> None:
    section.items += items
    section.count += len(items)


def _knowledge_items(db: Db, vault: Vault) -> list[Item]:
    """One for all that is out of date. It depends on the project's code, so no note has it."""
    pages = all_pages(db)
    stale = [pages[path].file(vault.root.name) for path in sorted(out_of_date(db, vault, pages))]
    facts = [entry.title for entry in facts_without_evidence(db, vault)]
    counts = [f"{counted(len(stale), 'page')} out of date"] * bool(stale)
    counts += [f"{counted(len(facts), 'fact')} whose evidence is gone"] * bool(facts)
    title, names = " and ".join(counts), shorten(", ".join([*stale, *facts]), DETAIL_CHARS)
    item = Item("knowledge", "aimemory memory verify", title, None, "open", at=None, note=None, detail=names)
    return [item] if counts else []


def _window_item(live: LiveSession) -> Item:
    """All that is known of a session that is not captured."""
    state = "working" if live.is_working else "open"  # with capture off, nothing tells that it is idle
    item = Item("session", live.key, live.request, live.agent or live.harness, state, at=None, note=None)
    item.branch, item.session = live.branch or None, live.key
    return item
