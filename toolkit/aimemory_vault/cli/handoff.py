"""`aimemory handoff …`."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from aimemory_vault.base.inert import counted
from aimemory_vault.cli.frame import (
    AGENT,
    DRY_RUN,
    By,
    Heading,
    Reply,
    command,
    new_app,
    new_group,
    text_from,
)
from aimemory_vault.cli.lines import background_lines, event_lines, handoff_lines, passing_on_lines
from aimemory_vault.handoffs.reading import list_handoffs
from aimemory_vault.handoffs.sending import HandoffInput, Sent, amend_handoff, reply_to_handoff, send_handoff
from aimemory_vault.handoffs.settling import Settled, close_handoffs
from aimemory_vault.project import Project

app = new_app()
group = new_group(app, "handoff", "List, read, send and settle handoffs.")

Name = Annotated[str, Argument(metavar="HANDOFF", help="Its topic or file name.")]
Body = Annotated[list[str] | None, Argument(metavar="[TEXT]", help="Its text. Default: standard input.")]
To = Annotated[list[str] | None, Option(metavar="ID", help="An agent, all or any-capable.")]
Kind = Annotated[str | None, Option("--type", help="Such as QUESTION, TASK or REVIEW_REQUEST.")]
Title = Annotated[str | None, Option(help="One line.")]
Priority = Annotated[str | None, Option(help="BLOCKING, HIGH, NORMAL or LOW.")]
ReplyBy = Annotated[str | None, Option(metavar="DAY", help="YYYY-MM-DD, tomorrow or 3d.")]
Needs = Annotated[str | None, Option(metavar="CAPABILITY", help="Such as web-search.")]
After = Annotated[
    list[str] | None, Option(metavar="TOPIC", help="Hold it back until that is done; repeat for more.")
]
Actions = Annotated[list[str] | None, Option("--action", help="An action item; repeat for more.")]


@command(group, "list")
def list_(
    project: Project,
    status: Annotated[
        str | None, Option(help="waiting, open, received, answered, superseded, closed or untracked.")
    ] = None,
    to: Annotated[str | None, Option(metavar="ID", help="Only those meant for this agent.")] = None,
    by: By = None,
) -> Reply:
    """List handoffs, the waiting ones first.

    Example: aimemory handoff list --status waiting --to gpt-5-codex
    """
    found = list_handoffs(project, status, to, by)
    return Reply(found, [*handoff_lines(found.handoffs, indent=""), f"In the vault: {found.summary}."])


@command(group, "show")
def show(project: Project, name: Name) -> Reply:
    """Show a handoff: its status and why, its events and its text.

    Example: aimemory handoff show token-rotation
    """
    from aimemory_vault.news.hearing import show_handoff

    found = show_handoff(project, name)
    handoff = found.handoff
    lines = [Heading(handoff.title or handoff.topic), *handoff_lines([handoff], indent=""), handoff.reason]
    if (delivery := found.delivery) and not delivery.heard and delivery.unheard_by:
        windows = ", ".join(f"{window.harness} in {window.worktree}" for window in delivery.unheard_by)
        lines.append(f"The {delivery.kind} is not yet heard by: {windows}.")
    if found.events:
        lines += ["", Heading("Events"), *event_lines(found.events)]
    if found.related:
        lines += ["", Heading("Related"), *(f"  {other.role}: {other.name}" for other in found.related)]
    if found.text is None:
        lines += ["", f"{handoff.file} is not in this vault."]
    else:
        lines += ["", Heading((handoff.elsewhere and handoff.path) or handoff.file), found.text]
    if found.diff_command:
        lines += ["", f"To see the change: {found.diff_command}"]
    return Reply(found, lines)


@command(group, "send", AGENT, DRY_RUN)
def send(
    project: Project,
    text: Body = None,
    to: To = None,
    kind: Kind = None,
    title: Title = None,
    priority: Priority = None,
    reply_by: ReplyBy = None,
    needs: Needs = None,
    after: After = None,
    action: Actions = None,
    topic: Annotated[str | None, Option(help="For the file name. Default: from the title.")] = None,
) -> Reply:
    """Write a handoff to another agent, and log it.

    Example: aimemory handoff send --to gpt-5-codex --type QUESTION --title "Token rotation" "Is it safe?"
    """
    message = _message(
        text, to, action, after, title=title, type=kind, priority=priority, reply_by=reply_by, needs=needs
    )
    return _sent(send_handoff(project, message, topic), project.dry_run)


@command(group, "receive", AGENT, DRY_RUN)
def receive(
    project: Project,
    name: Name,
    plan: Annotated[list[str] | None, Argument(metavar="[TEXT]", help="What you will do.")] = None,
) -> Reply:
    """Claim a handoff, so that nobody else takes it. It fails if another holds it.

    Example: aimemory handoff receive token-rotation "Reviewing now." --agent gpt-5-codex
    """
    from aimemory_vault.news.jobs import receive_with_background

    received = receive_with_background(project, name, text_from(plan, optional=True))
    return _settled(received, project.dry_run, background_lines(received.background))


@command(group, "reply", AGENT, DRY_RUN)
def reply(
    project: Project,
    name: Name,
    text: Body = None,
    kind: Kind = None,
    title: Title = None,
    priority: Priority = None,
    to: To = None,
    action: Actions = None,
    verdict: Annotated[
        str | None, Option(help="Of a review: approve, or changes, which waits until it is closed.")
    ] = None,
) -> Reply:
    """Answer a handoff. This settles it: no receive or close is needed.

    Example: aimemory handoff reply token-rotation "The refresh path has a race." --agent gpt-5-codex
    """
    message = _message(text, to, action, title=title, type=kind, priority=priority, verdict=verdict)
    return _sent(reply_to_handoff(project, name, message), project.dry_run)


@command(group, "amend", AGENT, DRY_RUN)
def amend(
    project: Project,
    name: Name,
    text: Body = None,
    title: Title = None,
    to: To = None,
    priority: Priority = None,
    reply_by: ReplyBy = None,
    needs: Needs = None,
    after: After = None,
    action: Actions = None,
) -> Reply:
    """Replace a handoff of yours with a new version; the first file stays as it is.

    Example: aimemory handoff amend token-rotation "Also check logout." --priority HIGH
    """
    message = _message(
        text, to, action, after, title=title, priority=priority, reply_by=reply_by, needs=needs
    )
    return _sent(amend_handoff(project, name, message), project.dry_run)


@command(group, "close", AGENT, DRY_RUN)
def close(
    project: Project,
    names: Annotated[
        list[str] | None,
        Argument(metavar="HANDOFF...", help="Topics or file names; then, if you like, a sentence."),
    ] = None,
    result: Annotated[str, Option("--result", "-m", help="What came of it.")] = "",
    untracked_before: Annotated[
        str | None, Option(metavar="DAY", help="Also all untracked ones that are older.")
    ] = None,
) -> Reply:
    """Log that handoffs are done, where you send no reply.

    Example: aimemory handoff close token-rotation --result "Fixed the race." --agent gpt-5-codex
    """
    names = names or []
    if len(names) > 1 and " " in names[-1] and not result:
        *names, result = names
    return _settled(close_handoffs(project, names, result, untracked_before), project.dry_run)


def _message(text: Body, to: To, actions: Actions, after: After = None, **rest: str | None) -> HandoffInput:
    return HandoffInput(text_from(text), to or (), actions or (), after=", ".join(after or ()), **rest)


def _sent(sent: Sent, dry_run: bool) -> Reply:
    if dry_run:
        return Reply(sent, [Heading(f"Would write {sent.file}:"), sent.text])
    capable = [f"Agents that can take it: {', '.join(sent.capable)}."] if sent.capable else []
    lines = [f"Wrote {sent.file}.", *capable, *passing_on_lines(sent.recipients, sent.paste)]
    if sent.wait:
        lines.append(f"To wait for the answer: {sent.wait}")
    return Reply(sent, lines)


def _settled(settled: Settled, dry_run: bool, more: Sequence[str] = ()) -> Reply:
    logged = f"{'Would log' if dry_run else 'Logged'} {counted(settled.logged, 'event')}."
    return Reply(settled, [logged, *handoff_lines(settled.handoffs), *more])
