"""The blocks of Markdown from which notes are made. One with nothing in it is empty."""

from collections.abc import Iterable, Sequence


def section(heading: str, *blocks: str) -> str:
    return "\n\n".join([f"## {heading}", *filter(None, blocks)]) if any(blocks) else ""


def bullets(items: Iterable[str], more: str = "") -> str:
    """`more` leads to the rest; see `links.more`."""
    return "\n".join(f"- {item}" for item in (*items, more) if item)


def listing(heading: str, items: Iterable[str], more: str = "") -> str:
    return section(heading, bullets(items, more))


def table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = list(map(_row, rows))
    return "\n".join([_row(headings), "|" + "---|" * len(headings), *lines]) if lines else ""


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(str(cell).replace("\\|", "|").replace("|", "\\|") for cell in cells) + " |"


def callout(kind: str, title: str, text: str | None = None, folded: bool = False) -> str:
    """Without `text` it is a title alone."""
    lines = [f"[!{kind}]{'-' * folded} {title}", *(text or "").splitlines()]
    return "" if text == "" else "\n".join(f"> {line}" for line in lines)


def dotted(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
