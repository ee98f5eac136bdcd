"""A notice is one line of news. Here notices are cut to a budget, and recorded as delivered.

Hooks import this after every tool, so it imports little.
"""

from collections.abc import Iterable, Sequence

from aimemory_vault.sessions.delivered import Delivered

MOST = 15  # notices in a section
_FIRST_SHARE = 3  # lines that every section gets before any gets more
_LINE_CHARS = 600


class Notice:
    def __init__(
        self, text: str, key: str = "", also: Sequence[str] = (), events: Sequence[str] = ()
    ) -> None:
        self.text = text
        self.key = key  # says whether it has been delivered; a line that every brief repeats has none
        self.also = also  # the keys that are delivered with it
        self.events = events  # the ids of those that it stands for, which then need no line of their own
        self.heard: Sequence[str] = ()  # for an answer that stops waiting once it is delivered
        self.urgent = False  # it comes first, and makes an agent go on at the end of its turn


class Section:
    """Notices under a heading. One with no heading does not count what is left out."""

    def __init__(
        self,
        heading: str,
        notices: Sequence[Notice | str],
        more: str = "",
        most: int | None = None,
        unlisted: int = 0,
        is_whole: bool = False,
        fills: bool = False,
    ) -> None:
        self.heading = heading
        self.notices = [Notice(n) if isinstance(n, str) else n for n in notices[: None if fills else most]]
        self.most = most  # past these, one that `fills` takes turns at the room that is left
        self.more = more  # where to find the rest
        self.unlisted = unlisted + len(notices) - len(self.notices)
        self.is_whole = is_whole  # all of it comes before any of a later section


def fit(
    opening: str, sections: Sequence[Section], budget: int, line_bytes: int = 4 * _LINE_CHARS
) -> tuple[str, list[Notice]]:
    """The text, and the notices in it. Earlier sections come first. With a line end, it is within budget."""
    from aimemory_vault.base.inert import printable, shorten

    left = budget - len(opening.encode()) - 1
    if left < 0:
        return opening.encode()[: max(0, budget - 1)].decode(errors="ignore"), []
    shown: dict[Section, list[str]] = {section: [] for section in sections}

    def extend(section: Section, most: int | None) -> bool:
        """Whether it got a line."""
        nonlocal left
        lines, before = shown[section], left
        for notice in section.notices[len(lines) : most]:
            # Whatever others wrote stays on a line of its own, where it cannot pass for a heading.
            line = f"\n- {clipped(printable(shorten(notice.text, _LINE_CHARS)), line_bytes)}"
            cost = len(_render(section, [*lines, line]).encode()) - len(_render(section, lines).encode())
            if cost > left:
                break
            lines.append(line)
            left -= cost
        return left != before

    for is_first in (True, False):
        for section, lines in shown.items():
            is_cut = is_first and not section.is_whole
            extend(section, min(_FIRST_SHARE, section.most or _FIRST_SHARE) if is_cut else section.most)
            if section.notices and not lines:
                break  # something less urgent must not take its place
    growing = list(shown) if all(lines or not section.notices for section, lines in shown.items()) else []
    while growing := [section for section in growing if extend(section, len(shown[section]) + 1)]:
        pass
    text = opening + "".join(_render(section, lines) for section, lines in shown.items())
    return text, [notice for section, lines in shown.items() for notice in section.notices[: len(lines)]]


def _render(section: Section, lines: list[str]) -> str:
    if not section.heading or not lines:
        return "".join(lines)
    rest = len(section.notices) - len(lines) + section.unlisted
    where = f": {section.more}" if section.more else ""
    return "".join([f"\n\n## {section.heading}", *lines, f"\n(+{rest:,} more{where})" if rest > 0 else ""])


def record_delivery(notices: Iterable[Notice], *records: Delivered) -> None:
    """For when the text is out, so that a process that is killed leaves its news to the next."""
    anybody = Delivered(records[0].folders)  # a sender may ask whether anybody has heard
    for notice in notices:
        for line in notice.heard:
            anybody.note_heard(line)
        for key in filter(None, (notice.key, *notice.also)):
            for record in (anybody, *records):
                record.add(key)


def quoted(text: str, most_bytes: int = 160) -> str:
    """Someone's words, which cannot end their own quotation."""
    words = " ".join(text[: most_bytes * 8].split()).replace("“", '"').replace("”", '"')
    return f"“{clipped(words, most_bytes)}”"


def clipped(text: str, most_bytes: int) -> str:
    data = text.encode(errors="replace")
    return text if len(data) <= most_bytes else data[: most_bytes - 3].decode(errors="ignore").rstrip() + "…"
