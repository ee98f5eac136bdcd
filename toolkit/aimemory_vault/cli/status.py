"""`aimemory status`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from typer import Option

from aimemory_vault.base.dates import spoken, today
from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.cli.frame import Heading, Reply, command, new_app
from aimemory_vault.cli.lines import event_lines
from aimemory_vault.desk import Desk, DeskSection, Item
from aimemory_vault.handoffs.jobs import COLUMNS, Board
from aimemory_vault.log.agents import without_toolkit
from aimemory_vault.notes.lines import route, state_word
from aimemory_vault.notes.markup import dotted
from aimemory_vault.project import Project
from aimemory_vault.status import Status, vault_status

app = new_app()

_SHOWN = 6
_ITEMS_SHOWN = 8
_TEXT_CHARS = 100


@command(app, "status")
def status(
    project: Project,
    since: Annotated[
        str | None,
        Option("--since", metavar="DAY", help="What got stuck or done from YYYY-MM-DD, yesterday or 7d on."),
    ] = None,
) -> Reply:
    """Show what needs you, who is working, what is stuck, what waits and what was done.

    Example: aimemory status --since yesterday
    """
    found = vault_status(project, since)
    return Reply(found, status_lines(found))


def status_lines(status: Status) -> list[str]:
    agent_count = len(without_toolkit(status.agents))
    lines = [
        f"{status.vault}: {counted(status.event_count, 'event')}, {counted(agent_count, 'agent')}",
        *_desk_lines(status.desk, status.since),
        *_board_lines(status.board),
    ]
    if status.latest and not status.desk.done and not status.since:
        lines += ["", Heading("Latest"), *event_lines(status.latest)]
    if status.problems:
        lines += ["", Heading(f"Problems: {len(status.problems):,}")]
        lines += [f"  {problem}" for problem in status.problems[:_SHOWN]]
        lines += _more_line(len(status.problems) - _SHOWN, "aimemory doctor")
    return [*lines, "", *_remarks(status)]


def _remarks(status: Status) -> list[str]:
    lines = [
        f"Collision: {' and '.join(names)} both have {path} in an open task."
        for path, names in status.collisions[:_SHOWN]
    ]
    if commits := status.unaccounted_commits:
        count, latest = counted(len(commits), "recent commit"), commits[0]
        lines.append(f"No task or session accounts for {count}; the latest: {latest.id[:7]} {latest.subject}")
    lines.append(f"Open tasks: {status.open_task_count:,}")
    lines.append(f"Handoffs: {status.handoff_summary}")
    if status.handoffs_without_file:
        missing = counted(status.handoffs_without_file, "handoff")
        lines.append(f"  The log names {missing} with no file in this vault.")
    if status.memory_count or status.dream_due:
        lines.append(f"Memory: {counted(status.memory_count, 'fact')}")
    if status.dream_due:
        lines.append("  A dream is due, since agent-memory.md has grown long: run `aimemory memory dream`")
    if status.watcher.running:
        return [*lines, f"Watcher: running (process {status.watcher.pid})"]
    return [*lines, "Watcher: not running; start it with `vault-sync --background`"]


def _desk_lines(desk: Desk, since: str | None) -> list[str]:
    lines = []
    for heading, part in desk.sections():
        if part.count:
            everything = "aimemory status" if since and part is desk.stuck else "aimemory status --json"
            lines += ["", Heading(f"{heading}: {part.count:,}"), *section_lines(part, everything)]
    if any(item.kind == "task" for item in (*desk.needs_you.items, *desk.stuck.items)):
        lines += ["", "To give up a blocked or stuck task, run `aimemory end --dismiss ID`."]
    if desk.done or since:
        lines += ["", Heading(f"Done since {since}" if since else "Done")]
    for day in desk.done:
        lines += [f"  {day.date}", *_item_lines(day.items, is_done=True)]
        if day.more:
            lines.append(f"    … and more: see {day.note}")
    return [*lines, "  Nothing."] if since and not desk.done else lines


def _board_lines(board: Board) -> list[str]:
    lines = []
    for state, heading in COLUMNS.items():
        if jobs := [job for job in board.jobs if job.state == state][:_SHOWN]:
            lines.append(f"  {heading}: {board.counts[state]:,}")
            lines += (f"    {dotted(f'{job.topic}: {shorten(job.title, 60)}', job.facts)}" for job in jobs)
            lines += _more_line(board.counts[state] - len(jobs), "aimemory handoff list", indent="    ")
    return ["", Heading("Jobs"), *lines] if lines else []


def _more_line(count: int, where: str, indent: str = "  ") -> list[str]:
    return [f"{indent}… and {count:,} more: see `{where}`"] if count > 0 else []


def section_lines(part: DeskSection, everything: str) -> list[str]:
    shown = [item for item in part.items if item.kind not in ("memory", "knowledge")][:_ITEMS_SHOWN]
    proposals = sum(item.kind == "memory" for item in part.items)
    lines = list(_item_lines(shown))
    if proposals:
        lines.append(f"  {counted(proposals, 'proposal')} to review: see `aimemory memory list`")
    doubts = [item for item in part.items if item.kind == "knowledge"]
    lines += [f"  {item.title} ({shorten(item.detail, _TEXT_CHARS)}): see `{item.id}`" for item in doubts]
    return lines + _more_line(part.count - len(shown) - proposals - len(doubts), everything)


def _item_lines(items: Sequence[Item], is_done: bool = False) -> Iterator[str]:
    """What can still be acted on comes with its id, and its facts on a second line."""
    for item in items:
        word = state_word(item)
        title = (f"{word}: " if word else "") + shorten(item.title or "A session", _TEXT_CHARS)
        branch = item.branch and f"on {item.branch}"
        if is_done:
            commits = ", ".join(commit[:7] for commit in item.commits[:5])
            committed = commits and f"committed {commits}"
            yield f"    {dotted((item.at or '')[11:16], title, route(item), branch, committed)}"
        else:
            yield f"  {dotted(title, route(item), branch)}"
            place, due = f"Go to {item.window}" if item.window else item.id, item.reply_by
            due = due and f"{'overdue since' if due < today() else 'reply by'} {due}"
            yield f"      {dotted(place, spoken(item.at) if item.at else None, due)}"
        if item.detail:
            yield f"      {shorten(item.detail, _TEXT_CHARS)}"
        yield from (f"      Decided: {shorten(text, _TEXT_CHARS)}" for text in item.decisions)
