"""The text of a handoff's file, and of the event that sends it."""

import re
from dataclasses import field

from aimemory_vault.base.classes import dataclass
from aimemory_vault.documents.fields import FIELDS, HandoffHeader, values_of
from aimemory_vault.documents.format import REPLY_HEADING, expects_typed_reply, read_document
from aimemory_vault.documents.markdown import read_markdown
from aimemory_vault.handoffs.model import ALL_AT_WORK

# The protocol asks for one. With checkboxes, it would be read as the action items.
_CHECKLIST = "## Review checklist\n- Is it correct?\n- Is anything missing?"
_SUMMARY_CHARS = 300


@dataclass
class HandoffDraft(HandoffHeader):
    sender: str
    recipients: list[str]
    title: str = ""
    body: str = ""
    re: str | None = None
    vendor: str | None = None
    actions: list[str] = field(default_factory=list)
    change: str = ""  # what a review request is about, as Markdown
    is_reply: bool = False
    is_for_all: bool = False  # its recipients are those for whom `all` stood
    response_lines: list[str] = field(default_factory=list)


def compose_handoff(draft: HandoffDraft) -> str:
    """The title, the whole header, and only those sections that have something to say."""
    opening, _, rest = draft.body.partition("\n")
    body = rest.lstrip("\n") if opening.lstrip("# ").rstrip() == draft.title else draft.body
    open_fence = read_markdown(f"## Content\n{body}").open_fence
    closed = f"{body}\n{open_fence}" if open_fence else body
    text = _compose(draft, closed)
    # The body must not pass for a reply, nor swallow the rest as a comment does that is never closed.
    last_heading = read_markdown(f"## Content\n{closed}\n\n###### The end").sections[-1].heading
    if last_heading != "The end" or read_document("", text).replies:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
        return _compose(draft, f"{fence}text\n{body}\n{fence}")
    return text


def handoff_event(draft: HandoffDraft, file: str) -> str:
    # The purpose must not read as a second arrow or as the name of another handoff.
    purpose = re.sub(r"(?i)(handoff)(?:_|s/)", r"\1 ", re.sub("→|->", "to", draft.title))
    stop = "" if purpose.endswith((".", "?", "!", "。", "？")) else "."
    lines = [f"→ {', '.join(draft.recipients)}: {purpose}{stop} See {file}."]
    if draft.is_reply:  # so that the log alone shows what is answered
        lines += [f"Re: {draft.re}", *draft.response_lines]
    if draft.verdict:
        lines.append(f"Verdict: {draft.verdict}")
    return "\n".join([*lines, f"Priority: {draft.priority}. Reply by: {draft.reply_by}."])


def _compose(draft: HandoffDraft, body: str) -> str:
    to = ", ".join(draft.recipients)
    blocks = [_heading(draft.title), _header(draft)]
    if body:
        section = "Summary" if len(body) <= _SUMMARY_CHARS and "\n\n" not in body else "Content"
        blocks.append(body if body.startswith("## ") else f"## {section}\n{body}")
    if draft.change:
        blocks.append(f"## What to review\n{draft.change}")
    if draft.type == "REVIEW_REQUEST" and not re.search(r"(?im)^#+ review checklist", body):
        blocks.append(_CHECKLIST)
    if draft.actions:
        blocks.append("\n".join(["## Action items", *(f"- [ ] {to}: {action}" for action in draft.actions)]))
    if expects_typed_reply(draft.type or "", draft.recipients):
        blocks.append(f"## {REPLY_HEADING}")
    return "\n\n".join(blocks) + "\n"


def _header(draft: HandoffDraft) -> str:
    to = ", ".join(draft.recipients) + f" {ALL_AT_WORK}" * draft.is_for_all
    values = values_of(draft) | {"from": draft.sender, "to": to, "re": draft.re}
    written = ((row.label, values.get(row.name) or row.default) for row in FIELDS)
    sender, *rest = (f"**{label}**: {value}" for label, value in written if value)
    return "\n".join([sender, f"**From-vendor**: {draft.vendor or 'unknown'}", *rest])


def _heading(title: str) -> str:
    """With backslashes only if Markdown would otherwise change the title."""
    if read_document("", f"# {title}").title == title:
        return f"# {title}"
    return "# " + re.sub(r"[\\`&<*#]", r"\\\g<0>", title)
