"""`aimemory events`, `decisions` and `why`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import shorten
from aimemory_vault.cli.frame import By, Day, File, Heading, Reply, Since, Type, Until, command, new_app
from aimemory_vault.cli.lines import event_lines, on_branch, when
from aimemory_vault.log.listing import Filters, list_events
from aimemory_vault.project import Project

if TYPE_CHECKING:
    from aimemory_vault.memory.decisions import DecisionView
    from aimemory_vault.memory.reading import KnownView
    from aimemory_vault.sessions.lessons import Lesson
    from aimemory_vault.why import CommitView, Reason

app = new_app()


@command(app, "events")
def events(
    project: Project,
    by: By = None,
    kind: Type = None,
    since: Since = None,
    until: Until = None,
    day: Day = None,
    file: File = None,
    log: Annotated[str | None, Option("--log", metavar="FILE", help="Only the events in this log.")] = None,
    limit: Annotated[int, Option("--limit", "-n", min=0, max=10**9, help="The latest N; 0 for all.")] = 50,
    full: Annotated[bool, Option("--full", help="Show whole bodies, with file and line.")] = False,
) -> Reply:
    """List events from every log as one history, oldest first.

    Example: aimemory events --by gpt-5-codex --type WORK_END --since 7d
    """
    found = list_events(project, Filters(by, kind, day or since, day or until, file), limit, log)
    lines = [] if full else event_lines(found.events, indent="")
    for event in found.events if full else ():
        place = event.cite(event.source, event.line)
        lines += [Heading(f"{when(event)} | {event.agent or '-'} | {event.type}  ({place})")]
        lines += [*(f"  {line}" for line in event.body.splitlines()), ""]
    if len(found.events) < found.total:
        lines.append(f"The latest {len(found.events):,} of {found.total:,}; use --limit 0 for all.")
    return Reply(found, lines or ["No events match."])


@command(app, "decisions")
def decisions(
    project: Project,
    by: By = None,
    since: Since = None,
    until: Until = None,
    standing: Annotated[bool, Option("--standing", help="Leave out the superseded and corrected.")] = False,
    limit: Annotated[int, Option("--limit", "-n", metavar="N", help="The latest N; 0 for all.")] = 30,
) -> Reply:
    """List decisions, newest first, with the ids that `log --supersedes` takes.

    Example: aimemory decisions --since 30d
    """
    from aimemory_vault.memory.decisions import list_decisions

    found = list_decisions(project, Filters(by=by, since=since, until=until), standing, limit)
    lines = [line for decision in found.decisions for line in _decision_lines(decision)]
    if earlier := found.total - len(found.decisions):
        lines.append(f"… and {earlier:,} earlier: add `--limit 0`")
    return Reply(found, lines or ['No decision found. Record one with `aimemory log NOTE "Decision: …"`.'])


@command(app, "why")
def why_(
    project: Project,
    subject: Annotated[str, Argument(metavar="PATH|COMMIT", help="A file, a folder or a commit.")],
    limit: Annotated[int, Option("--limit", "-n", min=1, max=1000, help="The latest N.")] = 10,
) -> Reply:
    """Show the tasks and sessions behind a file or a commit: what was asked, decided and committed.

    Example: aimemory why src/orders.py
    """
    from aimemory_vault.why import explain

    found = explain(project, subject, limit)
    lines = [Heading("What is known"), *map(_known_line, found.known), ""] if found.known else []
    lines += [line for lesson in found.tried for line in _lesson_lines(lesson)]
    lines += [line for reason in found.reasons for line in _reason_lines(reason)]
    if found.more:
        lines.append(f"… and {found.more:,} earlier: raise --limit.")
    if found.unaccounted:
        lines += [Heading("No task or session accounts for"), *(f"  {_commit(c)}" for c in found.unaccounted)]
    return Reply(found, lines or [f"No task, session or commit is known to have changed {found.subject}."])


def _decision_lines(decision: "DecisionView") -> list[str]:
    flag = decision.stated_status or "" if decision.status == "standing" else decision.status.upper()
    if decision.superseded_by:
        flag += f" by {decision.superseded_by}"
    facts = (decision.id, decision.date or "undated", decision.agent, flag, on_branch(decision))
    return ["  ".join(filter(None, facts)), f"  {shorten(decision.text, 400)}"]


def _known_line(known: "KnownView") -> str:
    flags = "".join(f" [{flag}]" for flag in known.flags)
    return f"  {known.kind.capitalize()} {known.id}{flags}: {shorten(known.text, 200)}"


def _lesson_lines(lesson: "Lesson") -> list[str]:
    evidence = f"turn {lesson.turn} of session {lesson.key}" + (
        lesson.revert and f", and {lesson.revert[:7]}"
    )
    rows = [
        ("Asked", lesson.asked),
        ("Files", ", ".join(lesson.files)),
        *lesson.account(),
        ("Evidence", evidence),
    ]
    return _block((f"Tried before and {lesson.how}", spoken(lesson.at), lesson.agent), rows)


def _reason_lines(reason: "Reason") -> list[str]:
    branch, likely = reason.branch and f"[{reason.branch}]", "(likely)" if reason.likely else None
    facts = (spoken(reason.at), reason.agent, f"{reason.kind}: {reason.title}", branch, likely)
    rows = [
        ("Asked", reason.asked if reason.asked != reason.title else None),
        ("Outcome", reason.outcome),
        *(("Decided", decision) for decision in reason.decisions),
        *(("Commit", _commit(commit)) for commit in reason.commits),
        *(("Evidence", evidence) for evidence in reason.evidence),
    ]
    return _block(facts, rows)


def _block(facts: Sequence[str | None], rows: Sequence[tuple[str, str | None]]) -> list[str]:
    return [
        Heading("  ".join(filter(None, facts))),
        *(f"  {name}: {text}" for name, text in rows if text),
        "",
    ]


def _commit(commit: "CommitView") -> str:
    return f"{commit.id[:7]} {spoken(commit.at)} {commit.subject}" + (" (likely)" if commit.likely else "")
