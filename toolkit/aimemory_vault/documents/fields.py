"""A document's header fields, and the vocabulary of those that make it a handoff.

A new field is a row in FIELDS and an attribute of HandoffHeader. It is then written, read, kept by an
amendment, shown in the note and in JSON, and defused in quoted text.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.names import folded
from aimemory_vault.base.patterns import regex

HANDOFF_KINDS = (
    *("REVIEW_REQUEST", "REVIEW_RESPONSE", "QUESTION", "ANSWER"),
    *("PROPOSAL", "DECISION_RELAY", "STATUS_REPORT", "BLOCKER_RAISED", "TASK"),
)
SEND_TYPES = {"HANDOFF", "HANDOFF_SENT", "HANDOFF_REQUEST", "HANDOFF_RESENT", "HANDOFF_REOPENED"}
ANSWERS = ("ANSWER", "REVIEW_RESPONSE")
ASKS_NOTHING = (*ANSWERS, "STATUS_REPORT")
PRIORITIES = ("BLOCKING", "HIGH", "NORMAL", "LOW")  # the index is the rank
VERDICTS = ("approve", "changes")
REPLY_SUFFIX = regex(r"[-_](?:done|report|reply)$")
AMENDMENT_SUFFIX = regex(r"_v\d+$")

_OTHER_PRIORITIES = {"HIGH": ("P0", "URGENT", "CRITICAL"), "NORMAL": ("P1", "MEDIUM"), "LOW": ("P2", "P3")}
_UNFINISHED = (
    r"(?:(?:re ?)?open(?:ed)?|pending|a?waiting|new|to ?do|wip|ongoing|active|started|doing|working|underway"
    r"|in ?(?:progress|review|flight|complete)|under review|(?:ready )?for review|needs?|outstanding|sent"
    r"|un(?:answered|finished|resolved|read)|blocked|blocking|stuck|paused|on hold|partial(?:ly)?|partly"
    r"|not (?:yet|done|started|finished|completed?|resolved|closed|answered))\b"
    r"|待处理|待办|待回复|进行中|处理中|未完成|대기|진행 ?중|미완료"
)

HEADER_LINES = 40  # a header that has not begun by then is prose


def handoff_name(path: str) -> str | None:
    """A handoff file's name without folder, `handoff_` and `.md`; None for any other file."""
    folder, _, file = path.rpartition("/")
    if file.lower().startswith("handoff_") and len(file) > len("handoff_.md"):
        return file[len("handoff_") : -3]
    in_folder = "handoffs" in folder.lower().split("/") and file.lower() not in ("readme.md", "index.md")
    return file[:-3] if in_folder else None


def undated(name: str) -> str:
    return re.sub(r"^\d{4}-\d\d-\d\d[-_](?=.)", "", name)


def name_group_of(name: str) -> str:
    """A key shared by all names that could mean the same handoff or its `-done` reply."""
    stem = re.split(r"[._]", folded(undated(name)))[0]
    while REPLY_SUFFIX.search(stem):
        stem = REPLY_SUFFIX.sub("", stem)
    return stem


def _first_word(value: str) -> str:
    match = re.search(r"\w+", value)
    return match[0].upper() if match else ""


def read_kind(value: str) -> str | None:
    joined = re.sub(r"[\s-]+", "_", value.strip("`*[] ").upper())
    known = re.match(f"({'|'.join(HANDOFF_KINDS)})(?![A-Z])", joined)
    return known[1] if known else _first_word(value) or None


def status_words(value: str) -> str:
    """A Status field without its markup, to tell whether someone has changed it."""
    return " ".join(re.findall(r"[^\W_]+", value[:200].lower()))


def read_status(value: str) -> str | None:
    """`open` or `closed`, if that is what a file's Status field says. `Done, awaiting review` is open."""
    words = status_words(value).removeprefix("still ")
    first, _, rest = words.partition(" ")
    if first in ("closed", "done"):
        return "open" if re.match(r"(?:but|except|a?waiting|pending|needs|reopened)\b", rest) else "closed"
    return "open" if re.match(f"(?:work )?(?:{_UNFINISHED})", words) else None


def read_verdict(value: str) -> str | None:
    """One of VERDICTS, also for `Approved`, `request changes` and `CHANGES_REQUESTED`."""
    if re.match(r"(?i)\W*(?:(?:needs?|requests?)[ _-])?changes?(?![a-z])", value):
        return "changes"
    return "approve" if _first_word(value) in ("APPROVE", "APPROVED") else None


def _read_needs(value: str) -> str | None:
    """None for `none` and `N/A`."""
    return None if _first_word(value) in ("", "NONE", "N") else value


def read_priority(value: str) -> str | None:
    word = _first_word(value)
    return next((name for name in PRIORITIES if word in (name, *_OTHER_PRIORITIES.get(name, ()))), None)


def priority_in(text: str) -> str | None:
    """`Priority: HIGH`, or the word alone as a sentence."""
    match = re.search(r"(?i:priority)\W{1,5}(\w+)|(?:^|[.。] )(BLOCKING|HIGH|NORMAL|LOW)(?:\.|$)", text, re.M)
    return read_priority(match[1] or match[2]) if match else None


class Field(NamedTuple):
    name: str
    label: str  # as it is written
    spellings: str = ""  # others that are read, in lower case
    read: Callable[[str], str | None] = str  # its value, from the text in a file
    choices: tuple[str, ...] = ()  # what a sender may give; with none, any line of text
    default: str | None = None  # what is written if the sender gives nothing; None leaves the line out
    is_property: bool = True  # of the note, if HandoffHeader has it


# In the order in which they are written.
FIELDS = (
    Field("from", "From", "sender|author|by|작성자|보낸이|보낸 사람|발신|发件人|发送方|来自"),
    Field("to", "To", "recipient|recipients|받는이|받는 사람|수신|收件人|接收方"),
    Field("date", "Date", "created|날짜|日期"),
    Field("type", "Type", "유형|类型", read_kind, HANDOFF_KINDS, default="QUESTION"),
    Field("priority", "Priority", "우선순위|优先级", read_priority, PRIORITIES, default="NORMAL"),
    Field("reply_by", "Reply by", "due|deadline", default="when convenient"),
    Field("re", "Re", "ref|in reply to", default="new topic"),
    Field(
        "needs", "Required capability", "required capabilities", _read_needs, (), "none", is_property=False
    ),
    Field("after", "After jobs"),
    Field("review_branch", "Review branch", is_property=False),
    Field("review_range", "Review range", is_property=False),
    Field("review_task", "Review of task", is_property=False),
    Field("verdict", "Verdict", read=read_verdict, choices=VERDICTS),
    Field("status", "Status", "state|상태|状态"),
    Field("period", "Period covered"),  # of a digest
)


@dataclass(kw_only=True)
class HandoffHeader:
    """The fields that a sender's input, a draft, a handoff's record and its JSON all have."""

    type: str | None = None
    priority: str | None = None
    date: str | None = None  # a stamp, which the toolkit sets
    reply_by: str | None = None
    needs: str | None = None
    after: str | None = None  # the handoffs that must be done first, with commas between
    review_branch: str | None = None  # the toolkit sets these three in a review request
    review_range: str | None = None  # `BASE..HEAD`
    review_task: str | None = None  # its id
    verdict: str | None = None  # of a review


HEADER_FIELDS = [field for field in FIELDS if field.name in HandoffHeader.__annotations__]
LABELS = {field.name: field.label for field in FIELDS}

_KEY_OF = {word: f.name for f in FIELDS for word in (f.label.lower(), *f.spellings.split("|")) if word}
_FIELD = regex(r"[*_]{0,2}([^\W\d_][\w -]{0,24}?)[*_]{0,2} ?[:：]+[*_]{0,2}[:： \t]*(.*)")
_BETWEEN_FIELDS = regex(r"[|｜·]|\s(?=\*\*[\w -]{1,24}(?:\*\*[:：]|[:：]\*\*))")
_JOINED_FIELDS = regex(r"[^\s|｜·] \*\*[\w-]+(?: \w+)?\*\*:")


def values_of(header: HandoffHeader) -> dict[str, Any]:
    return {field.name: getattr(header, field.name) for field in HEADER_FIELDS}


def asks_nothing(header: HandoffHeader) -> bool:
    """Whether the recipient need only read it."""
    return header.type in ASKS_NOTHING and header.verdict != "changes"


def read_values(texts: Mapping[str, str]) -> dict[str, Any]:
    """The attributes of a HandoffHeader, from the fields in a file."""
    return {field.name: field.read(texts.get(field.name, "")) or None for field in HEADER_FIELDS}


def as_one_field(line: str) -> str:
    """Without what would start a second field on the same line."""
    return _BETWEEN_FIELDS.sub(",", line)


def key_of(name: str) -> str | None:
    return _KEY_OF.get(re.sub(r"[-_]", " ", name.strip(" *_:：").lower()))


def fields_in(lines: list[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    lines = _unwrapped(lines[: HEADER_LINES + 2])
    for number, line in enumerate(lines[:HEADER_LINES]):
        if not re.search("[:：|]", line):
            continue
        cells = [cell.strip() for cell in _BETWEEN_FIELDS.split(re.sub(r"^\s*(?:[-*+>] )+", "", line))]
        if line.lstrip().startswith("|") and (row := _table_fields(line, lines[number + 2 : number + 3])):
            pairs = row
        else:
            pairs = [(match[1], match[2]) for match in map(_FIELD.match, cells) if match]
        for name, value in pairs:
            if (key := key_of(name)) and (value := value.strip(" \t\\\"'`")):
                fields.setdefault(key, value)
    return fields


def _unwrapped(lines: list[str]) -> list[str]:
    """To a formatter a header is one paragraph, which it may join and then break at any space."""
    whole: list[str] = []
    for line in lines:
        last = whole[-1] if whole else ""
        is_joined = last.startswith("**") and _JOINED_FIELDS.search(last)
        is_cut = last.endswith((":", ",")) or last.count("**") % 2
        if is_joined and (is_cut or "**:" in line):
            whole[-1] += f" {line}"
        else:
            whole.append(line)
    return whole


def _table_fields(row: str, first_values: list[str]) -> list[tuple[str, str]]:
    """A row of a two-column table, or a table whose headings are the fields."""
    cells = [cell.strip() for cell in row.split("|")[1:]]
    if len(cells) < 2 or not key_of(cells[0]):
        return []
    if key_of(cells[1]):
        return list(zip(cells, "".join(first_values).split("|")[1:], strict=False))
    return [(cells[0], cells[1])]


def is_prose(line: str) -> bool:
    text = line.strip().lstrip("-*_ ")
    return bool(text) and not text.startswith(("(", "|", "（")) and not is_field(line)


def is_field(line: str) -> bool:
    return bool(re.match(r"\s*(?:- )?\*\*[^*]{1,30}(?:\*\*[:：]|[:：]\*\*)", line) or fields_in([line]))
