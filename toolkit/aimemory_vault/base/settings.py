"""The settings in INDEX.md: lines such as `- HOT_RETENTION_EVENTS: 50`."""

import posixpath
import re
from dataclasses import field
from functools import lru_cache

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import as_seen
from aimemory_vault.base.limits import EDITED_LINES
from aimemory_vault.base.names import folded
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Problem, constant
from aimemory_vault.base.secrets import mask

# Each setting, and an example of a good value.
_EXAMPLES = {
    "HOT_RETENTION_EVENTS": "50",
    "PROJECT_ROOTS": "/home/me/shop",
    "AGENT_ALIASES": "codex = gpt-*; claude = claude-*",
    "NOTE_NAMES": "readable",
    "EVENT_NOTES_SINCE": "2031-01",
    "PAGES": "docs/adr; docs/wiki",
    "NOT_SECRETS": "rye2031",
    **dict.fromkeys(("MEMORY_REVIEW", "WORKTREES", "DELIVERY", "RECALL", "PERSONAL_DESK"), "on"),
}
_NAME = "|".join([*_EXAMPLES, "NOT_SECRET"]).replace("_", "[_ -]")
_SETTING = regex(rf"\s*(?:[-*+]\s*)?[*`]*((?ai:{_NAME}))[*`]*\s*[:=：](?:\*\*)?(.*)")
# In capitals or with an underscore, unlike the label of a line of prose.
_LIKE_A_SETTING = (
    r"\s{0,8}(?:[-*+]\s{0,8})?[*`]{0,3}([A-Z][A-Z_ -]{3,30}[A-Z]|[A-Za-z]{1,15}_[A-Za-z_]{1,20})[*`]* ?[:=：]"
)
_ALIASES = r"(?m)^- AGENT_ALIASES:(?:[^\n]{45,}(?:\n  [^\s*+-][^\n]*)+|[^\n]*)"
_COUNT = r"\**(?=[0,]*[1-9])(\d{1,3}(?:,\d{3})+|\d{1,9})\**(?:\s|$)"
_MONTH_OR_DAY = r"[0-9]{4}-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12][0-9]|3[01]))?"
_OUTSIDE_THE_PROJECT = r"^[/\\~]|:|\0|(?:^|[/\\])\.\.(?:[/\\]|$)"
_SWITCH = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


@dataclass
class Settings:
    hot_retention: int = 50
    project_roots: list[str] = field(default_factory=list)
    agent_aliases: dict[str, list[str]] = field(default_factory=dict)  # alias: patterns of ids
    memory_review: bool = False
    worktrees: bool = True  # whether checkouts see each other's records
    delivery: bool = True  # whether hooks tell agents the news
    recall: bool | None = None  # whether they offer records unasked; by default, where that is mostly right
    personal_desk: bool = True  # whether the project has a note in the personal folder
    readable_names: bool = False
    event_notes_since: str = ""  # a month or a day
    pages: list[str] = field(default_factory=list)  # folders, from the project's
    not_secrets: list[str] = field(default_factory=list)  # words that are never masked
    problems: list[Problem] = field(default_factory=list)


@lru_cache(maxsize=4)  # a command asks many times, and most checkouts have the same INDEX.md
def read_settings(text: str) -> Settings:
    """The first line for each setting counts, as it does for an agent with grep."""
    settings, seen = Settings(), set()
    lines = with_plain_aliases(as_seen(text), keep_lines=True).split("\n", EDITED_LINES)
    for number, line in enumerate(lines, 1):
        match, fault = _SETTING.match(line), None
        if not match:
            fault = _near_miss(line)
        elif (name := constant(match[1])).startswith("NOT_SECRET"):  # of these, every line counts
            settings.not_secrets += _words(match[2])
        elif name not in seen:
            seen.add(name)
            value = re.split(r"\s#|<!--", match[2])[0].strip().removeprefix("**").strip(" `")
            if not _apply(settings, name, value):
                message = f"{name} cannot be '{mask(value)[0][:60]}', so its default is used"
                fault = message, f"write it like `- {name}: {_EXAMPLES[name]}`"
        if fault:
            settings.problems.append(Problem("bad_setting", *fault, "INDEX.md", number))
    settings.not_secrets = sorted(set(settings.not_secrets))
    return settings


def with_plain_aliases(text: str, keep_lines: bool = False) -> str:
    """Formatters wrap the line, and take the stars of `gpt-*` for emphasis, which they spell `_`."""

    def plain(setting: re.Match[str]) -> str:
        line = re.sub(r"\\\*|(?<=-)_(?![^\s;,])", "*", re.sub(r"\r?\n +", " ", setting[0]))
        return line + "\n" * (setting[0].count("\n") * keep_lines)

    return re.sub(_ALIASES, plain, text)


def _words(text: str) -> list[str]:
    """One that holds a comma or a space stands in backticks."""
    pairs = re.findall(r"`([^`]+)`|([^\s,]+)", re.split(r"\s#\s|<!--", text)[0])
    return [quoted or bare.strip("\"'") for quoted, bare in pairs]


def _near_miss(line: str) -> tuple[str, str] | None:
    """A message and a hint, for a name that is almost a setting's."""
    if not (written := re.match(_LIKE_A_SETTING, line)):
        return None
    from difflib import get_close_matches  # only a mistake pays for it

    near = get_close_matches(constant(written[1]), _EXAMPLES, 1, cutoff=0.75)
    return (f"{written[1]} is no setting, so it is ignored", f"did you mean {near[0]}?") if near else None


def _apply(settings: Settings, name: str, value: str) -> bool:
    """False if it is no value for that setting."""
    paths = [path.strip(" `\"'“”‘’") for path in re.split("[;,]", value) if path.strip()]
    groups = [group.partition("=") for group in folded(value).split(";") if group.strip()]
    match name:
        case "HOT_RETENTION_EVENTS" if number := re.match(_COUNT, value):
            settings.hot_retention = int(number[1].replace(",", ""))
        case "PROJECT_ROOTS":
            settings.project_roots = paths
        case "PAGES" if not any(re.search(_OUTSIDE_THE_PROJECT, path) for path in paths):
            settings.pages = [posixpath.normpath(path.replace("\\", "/")) for path in paths if path]
        case "AGENT_ALIASES" if all(alias.strip() and ids.strip() for alias, _, ids in groups):
            settings.agent_aliases = {a.strip(): ids.replace(",", " ").split() for a, _, ids in groups}
        case "NOTE_NAMES" if value.lower() in ("readable", "default"):
            settings.readable_names = value.lower() == "readable"
        case "EVENT_NOTES_SINCE" if re.fullmatch(_MONTH_OR_DAY, value):
            settings.event_notes_since = value
        case _ if _EXAMPLES[name] == "on" and value.lower() in _SWITCH:
            setattr(settings, name.lower(), _SWITCH[value.lower()])
        case _:
            return False
    return True
