"""How results read in a terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from unicodedata import east_asian_width

from aimemory_vault.base.dates import spoken
from aimemory_vault.base.inert import shorten
from aimemory_vault.log.agents import ANYONE, USER

if TYPE_CHECKING:
    from aimemory_vault.base.origins import Located
    from aimemory_vault.handoffs.reading import HandoffView
    from aimemory_vault.log.listing import EventView
    from aimemory_vault.news.jobs import Background


def columns(rows: Iterable[Sequence[object]], indent: str = "  ") -> list[str]:
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    widths = [min(40, max(map(_width, column))) for column in zip(*cells, strict=True)]
    padded = ([c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=True) if w] for row in cells)
    return [indent + "  ".join(row).rstrip() for row in padded]


def when(event: "EventView") -> str:
    return " ".join(filter(None, (event.date or "undated", (event.time or "")[:5])))


def event_lines(events: Iterable["EventView"], indent: str = "  ") -> list[str]:
    rows = ((when(e), e.agent or "-", e.type, shorten(e.summary, 80), on_branch(e)) for e in events)
    return columns(rows, indent)


def on_branch(record: "Located") -> str:
    if record.only_in_store:
        return f"[on {record.branch}, in no checkout]"
    return f"[on {record.elsewhere}]" if record.elsewhere else ""


def handoff_lines(handoffs: Iterable["HandoffView"], indent: str = "  ") -> list[str]:
    rows = []
    for one in handoffs:
        parties = f"{one.sender or '?'} → {', '.join(one.recipients) or '?'}"
        rows.append((one.topic, parties, one.priority or "", spoken(one.date), _status(one), on_branch(one)))
    return columns(rows, indent)


def background_lines(background: "Background | None") -> list[str]:
    lines = []
    if background and background.after:
        rows = (
            (j.topic, j.agent or "-", f"on {j.branch or 'no known branch'}", j.result)
            for j in background.after
        )
        lines += ["", "It comes after these, whose work your branch may lack:", *columns(rows)]
    if background and background.earlier_attempt:
        quoted = (f"> {line}".rstrip() for line in background.earlier_attempt.splitlines())
        lines += ["", "An earlier attempt:", *quoted]
    return lines


def passing_on_lines(recipients: Sequence[str], paste: str) -> list[str]:
    """How a new handoff reaches those who hear no hook."""
    agents = dict.fromkeys("an agent" if name in ANYONE else name for name in recipients if name != USER)
    lines = ["The user will find it in `aimemory status`, and on Home in Obsidian."] * (USER in recipients)
    return [*lines, f"Paste this to {', '.join(agents)}:", f"  {paste}"] if agents else lines


def _width(text: str) -> int:
    """CJK letters take two cells of a terminal."""
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)


def _status(handoff: "HandoffView") -> str:
    parts = [handoff.status, *["stale"] * handoff.stale]
    parts += [f"waits on {', '.join(handoff.waits_on)}"] * bool(handoff.waits_on)
    parts += [f"due {handoff.reply_by}"] * handoff.overdue
    return ", ".join(parts + [f"verdict: {handoff.verdict}"] * bool(handoff.verdict))
