"""What the shared log gets of an agent's last message: its decisions, and its opening words."""

import re

from aimemory_vault.base.inert import shorten
from aimemory_vault.log.bodies import DECISION_LABEL, RECORD_ID, unlisted

_DECISION_CHARS = 600
_LEAD_IN = r":\**\Z|\A\w+(?: \w+)?!\Z"  # such as "Perfect!"
_CODE = r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|(?<=\n\n)(?: {4}|\t)(?![-*] )[^\n]*"
_NO_WORDS = r"(?m)^ *(?:#+ .*|\|.*|```|[-*] )"

_AT_A_LINE = r"^(?:[-*# ]{0,6}|\d\d?\. )"
_IN_A_LINE = r"(?<=[.!?] )(?=[^\n]{1,14}[:：]\** *\w)(?![^`\n]*+`(?:[^`\n]*+`[^`\n]*+`)*+[^`\n]*+$)"
_WRAPPED = r"[^\n]++(?:(?<![.!?:。])\n *(?-i:[a-z(])[^\n]*+){0,5}"
_ITEMS = rf"(?:\n{{1,2}}+ {{0,4}}(?:[-*]|\d\d?\.) {_WRAPPED}){{1,20}}+"
_BESIDE = rf"{_WRAPPED}(?:(?<=:){_ITEMS})?"
_BELOW = rf"{_ITEMS}(?!\s*(?:which|what)\b.*\?)|\n{{1,2}}+(?=[^\W\d]){_WRAPPED}"  # but not a list of options
_DECISION = (
    rf"(?im)(?:{_AT_A_LINE}|{_IN_A_LINE})\**{DECISION_LABEL}({_BESIDE}|{_BELOW})"
    rf"(\nSupersedes: (?:{RECORD_ID}))?"
)
_UNDECIDED = r"(?is)(?:pending|none|tbd|n/a|undecided|yours|up to you)(?:[.,;]| needed| yet|$).*|.*\?"


def decisions_of(answer: str) -> list[str]:
    """The body of a NOTE for each `Decision:` outside code, with any `Supersedes:` line below it."""
    return [
        f"Decision: {shorten(unlisted(text).replace(':;', ':'), _DECISION_CHARS)}{supersedes}"
        for text, supersedes in re.findall(_DECISION, re.sub(_CODE, "```", answer))
        if not re.fullmatch(_UNDECIDED, text.strip())
    ]


def opening_of(answer: str) -> str:
    """Its first paragraph but for decisions, and the next if that only leads in."""
    words = re.sub(_NO_WORDS, "", re.sub(_DECISION, "", re.sub(_CODE, "```", answer)))
    words = re.sub(rf"(?i)\**{DECISION_LABEL}", "", words)  # or the end would be read as stating one
    first, *rest = [text.strip() for text in words.split("\n\n") if text.strip()] or [""]
    is_lead_in = bool(re.search(_LEAD_IN, first))
    return " ".join([first, *rest[:is_lead_in]])
