"""The line that starts an event, in each dialect, and lines of a body that were meant as one."""

import re
from typing import NamedTuple

from aimemory_vault.base.dates import Stamp, is_date, read_stamp
from aimemory_vault.base.limits import HEADER_CHARS
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Problem
from aimemory_vault.log.agents import read_agent

FILE_TYPES = ("FILES_CREATED", "FILES_MODIFIED", "FILES_MOVED", "FILES_DELETED")
HANDOFF_TYPES = ("HANDOFF", "HANDOFF_RECEIVED", "HANDOFF_CLOSED")
ARRIVAL_TYPES = ("PROJECT_BOOTSTRAPPED", "RE_ENGAGED")
KNOWN_TYPES = (
    *("PROMPT", "WORK_START", "WORK_END", "NOTE", "CORRECTION"),
    *FILE_TYPES,
    *HANDOFF_TYPES,
    *ARRIVAL_TYPES,
)
UNKNOWN_TYPE = "UNKNOWN"
# What follows a timestamp in pasted output: log levels, test results and HTTP methods.
_LOG_LEVELS = frozenset(
    """TRACE VERBOSE DEBUG DBG INFO INF LOG NOTICE WARN WARNING WRN ERROR ERR SEVERE CRIT CRITICAL FATAL
    PANIC EXCEPTION STDOUT STDERR OK SUCCESS PASS PASSED FAIL FAILED SKIP SKIPPED XFAIL XPASS
    HTTP GET HEAD POST PUT PATCH DELETE OPTIONS""".split()  # noqa: SIM905
)

_CLEAN = regex(
    r"### (\d{4}-\d\d-\d\d) ((?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d)?)(?: ([+-](?:0\d|1[0-4]):(?:00|30|45)))?"
    r" \| ([a-z][a-z0-9.-]*) \| ([A-Z][A-Z_]+)",
    re.ASCII,
)
_TYPE = r"\s*[*`\[]*([A-Za-z][A-Za-z0-9]*(?:[_-][A-Za-z0-9]+)*)[*`\]]*"
# The type in `PATCH_oven` and `SHIPPED_2.1.0`; what is attached to it is text.
_TYPE_WITH_TAIL = r"\s*[*`\[]*([A-Z]{2,}(?:[_-][A-Z]+)*)[_-](?=[A-Z]?[a-z]|V?\d+(?:\.\d|[a-z]))"
_REMARK_THEN_PLUS = rf"(\s*[(（][^()（）]*[)）]|[^+＋]+?(?=\s*[+＋]\s*(?:{'|'.join(KNOWN_TYPES)})\b))\s*[+＋]"
_AUTHOR = r"\s+([^\W\d][\w.-]*(?:[(（][^)）]*[)）])?)(?=\s*(?:$|[:：|—–→←]|->|<-|- ))"
_MODEL_ID = r"\s+([a-z][a-z.-]*-\d[\w.-]*(?:\([^)]*\))?)(?=\s)"

HEADER_FORM = "`### YYYY-MM-DD HH:MM | author | TYPE`"
# Only a line with a year, a time or a conflict marker needs a closer look.
SUSPECT = regex(r"\d(?:\d\d\d|:\d\d)|^[<>]{7}")

# From a header's start to the end of the line, as when the text before it had no final newline.
_LAST_HEADER = regex(r"(?<![#\\])#{2,3} \d[^#|]{3,40}\|[^|]{1,80}\|\s*\w[\w +]{0,60}$")
_BRACKET_HEADER = regex(r"(?<=[^\s\\`'\"(\[])\[\d{4}-\d\d-\d\d[^\]]{0,20}\] [A-Z].*")
_UNEXPANDED_NEWLINE = regex(r"(?:-e )?(?:[\\`][rn])+(### .*)")
_DRESSED_HEADER = regex(r"(?:# |\*\*)(?P<header>\d.*\|.*\|.*?)\**\s*")
_QUOTED_HEADER = regex(r"""(["'])### (?P<header>\d.*)\1\s*""")  # cmd.exe's `echo` keeps the quotes
_MARKER = regex(r"(?:<{7}|>{7})(?: |$)")


class EventHeader(NamedTuple):
    stamp: Stamp
    agent: str | None
    label: str | None
    types: tuple[str, ...]
    rest: str = ""  # text on the header line that belongs to the body


def read_header(line: str, in_fence: bool = False) -> EventHeader | None:
    """A `###` header counts anywhere, so that an unclosed fence swallows nothing; looser forms do not."""
    if (clean := _CLEAN.fullmatch(line)) and is_date(clean[1]):
        return EventHeader(Stamp(clean[1], clean[2], zone=clean[3] or ""), clean[4], None, (clean[5],))
    head = line[:HEADER_CHARS]
    if head.startswith("###") and not head.startswith("####"):
        header = _piped(head[3:], strict=False) or _loose(head[3:].strip()) or _spaced(head[3:].strip())
    elif in_fence:
        return None
    elif head.startswith("## "):
        header = _piped(head[3:], strict=True) or _loose(head[3:].strip())
    else:
        header = _loose(head)
    return header and header._replace(rest=(header.rest + line[HEADER_CHARS:]).strip())


def _piped(text: str, strict: bool) -> EventHeader | None:
    first, *fields = (field.strip() for field in re.split("[|｜]", text))
    if not fields:
        return None
    read = read_stamp(first.strip("[]*` "))
    if read and not read[0].time and len(fields) > 2 and (clock := read_stamp(fields[0])):
        read, fields = (read[0]._replace(time=clock[0].time, zone=clock[0].zone), ""), fields[1:]
    if len(fields) == 1 and read and re.fullmatch(r"\]?\s+[^\W\d]\S*", read[1]) and _is_known(fields[0]):
        fields.insert(0, read[1])  # `[date] ann | NOTE`
    if len(fields) == 1:
        fields = ["", fields[0]] if _is_known(fields[0]) or fields[0].isupper() else [fields[0], ""]
    if _is_known(fields[0]) and fields[0].isupper() and not _is_known(fields[1]):
        fields[:2] = fields[1], fields[0]
    types = _read_types(fields[1])[0]
    if strict and not (read and read[0].date and types and types[0] not in _LOG_LEVELS):
        return None
    if not read and not _is_known(fields[1]):
        return None
    types, rest = _all_types(fields[1])
    stamp = read[0] if read else Stamp(doubt=f"'{first[:40]}' is not a date or time")
    extra = [field for field in (rest, *fields[2:]) if field.strip("- ")]
    return EventHeader(stamp, *read_agent(fields[0]), types or (UNKNOWN_TYPE,), " | ".join(extra))


def _loose(line: str) -> EventHeader | None:
    bracketed = line.startswith("[")
    if not line[bracketed : bracketed + 4].isdecimal():
        return None
    read = read_stamp(line[bracketed:])
    if not read or not read[0].date:
        return None
    stamp, after = read
    after = after.lstrip().removeprefix("]").lstrip()
    if after.startswith("|"):
        header = _piped(line.replace("]", "", bracketed), strict=True)
        return header if header and (bracketed or header.types[0] in KNOWN_TYPES) else None
    types, rest = _read_types(after)
    if not types or not after.lstrip("[*`").startswith(types[0]) or types[0] in _LOG_LEVELS:
        return None
    if not bracketed and types[0] not in KNOWN_TYPES:
        return None
    types, rest = _all_types(after)
    author = re.match(_AUTHOR, rest) or re.match(_MODEL_ID, rest)
    agent, label = read_agent(author[1]) if author else (None, None)
    rest = rest[author.end() :] if author else rest
    return EventHeader(stamp, agent, label, types, re.sub(r"^\s*(?:[:：|—–]|- )", "", rest))


def _spaced(text: str) -> EventHeader | None:
    """`date — ann — NOTE`, or with spaces alone; only a known type tells it from a heading."""
    read = read_stamp(text.removeprefix("["))
    parts = read and re.match(r"\]?[\s—–·-]+(\S+)[\s—–·-]+([A-Z]{2}.*)", read[1])
    if not read or not parts or not _is_known(parts[2]):
        return None
    types, rest = _all_types(parts[2])
    return EventHeader(read[0], *read_agent(parts[1].rstrip(":")), types, rest.lstrip(" :—–·-"))


def _all_types(text: str) -> tuple[tuple[str, ...], str]:
    """As `_read_types`, and also those in `RELEASE_v2.1` and `WORK_END(oven) + NOTE`.

    These forms never decide whether a line is a header: that would change the ids of existing events.
    """
    types, rest = _read_types(text)
    if (tailed := re.match(_TYPE_WITH_TAIL, text)) and not (types and types[0] in KNOWN_TYPES):
        types, rest = (tailed[1].replace("-", "_"),), text[tailed.end() :]
    if types and (joined := re.match(r"()\s*[+＋]", rest) or re.match(_REMARK_THEN_PLUS, rest)):
        more, after = _all_types(rest[joined.end() :])
        if more:
            return tuple(dict.fromkeys(types + more)), f"{joined[1]} {after.strip()}"
    return types, rest


def _read_types(text: str) -> tuple[tuple[str, ...], str]:
    """The leading types in `NOTE+HANDOFF oven`, and what follows them."""
    text = re.sub(r"(?i)^(work|files|handoff|project|re) (?=\w)", _join_known, text)
    types: list[str] = []
    rest = candidate = text
    while match := re.match(_TYPE, candidate):
        word = match[1]
        name = word.upper().replace("-", "_")
        if not (
            name in KNOWN_TYPES or (word.isupper() and len(word) > 1) or re.fullmatch("[a-z]+_[a-z_]+", word)
        ):
            break
        types.append(name)
        rest = candidate[match.end() :]
        joiner = re.match(r"\s*[+＋/&,]", rest)
        if not joiner:
            break
        candidate = rest[joiner.end() :]
    return tuple(dict.fromkeys(types)), rest


def _join_known(match: re.Match[str]) -> str:
    joined = f"{match[1]}_{match.string[match.end() :]}".upper()
    return f"{match[1]}_" if any(re.match(rf"{name}\b", joined) for name in KNOWN_TYPES) else match[0]


def _is_known(text: str) -> bool:
    return any(name in KNOWN_TYPES for name in _read_types(text)[0])


_BAD = Problem("bad_header", "this is not an event header, so it is read as text", f"write {HEADER_FORM}")
_DATED = Problem("dated_heading", "this heading is read as text", f"if it is an event, write {HEADER_FORM}")
_INDENTED = Problem("indented_header", "an indented event header is read as text", "remove the indent")
_GLUED = Problem("glued_header", "an event header in mid-line is read as text", "start a new line before it")
_FENCED = Problem(
    "open_fence", "an unclosed code fence makes this event header text", "close the fence above"
)
_LEFTOVER = Problem(
    "stray_marker", "a git conflict marker is read as text", "check the events here; delete it"
)


def fault_in_line(line: str, stamp: Stamp) -> Problem | None:
    """For a line outside code fences, in the body of an event with this stamp.

    What could as well be a quotation counts only if it is dated later than that event.
    """
    head = line[:HEADER_CHARS]
    if _MARKER.match(head):
        return _LEFTOVER
    if head.startswith("###"):
        return _fault_in_heading(head)
    if head.lstrip().startswith("### ") and read_header(head.lstrip()):
        return _INDENTED
    dressed = _DRESSED_HEADER.fullmatch(head) or _QUOTED_HEADER.fullmatch(head)
    if dressed and _event_stamp(f"### {dressed['header']}") > str(stamp):
        return _BAD
    return _GLUED if _is_glued(line, stamp) else None


def fault_in_unclosed_fence(line: str, stamp: Stamp) -> Problem | None:
    if _is_glued(line, stamp):
        return _GLUED
    return _FENCED if (own := _event_stamp(line)) and own >= str(stamp) else None


def defused(line: str, stamp: Stamp) -> str:
    """The line, with backslashes if it would otherwise be reported as an event that was swallowed."""
    if not SUSPECT.search(line) or not fault_in_line(line, stamp):
        return line
    return re.sub(r"^(?=[#*])|(?<![#\\])(?=#{2,3} \d|\[\d{4}-)", r"\\", line)


def _fault_in_heading(line: str) -> Problem | None:
    read = read_stamp(line.lstrip("# ["))
    if not read or not read[0].date:
        return None
    if line.startswith("####"):
        return _BAD if read_header("###" + line.lstrip("#")) else None
    has_type = any(name in read[1] for name in KNOWN_TYPES)
    return _BAD if read[0].time or has_type else _DATED


def _is_glued(line: str, stamp: Stamp) -> bool:
    if unexpanded := _UNEXPANDED_NEWLINE.match(line[:HEADER_CHARS]):  # `echo` left its `\n` as it was
        return bool(read_header(unexpanded[1]))
    tail = line[-HEADER_CHARS:].rstrip()
    if bracketed := _BRACKET_HEADER.search(tail):
        return _event_stamp(bracketed[0]) > str(stamp)
    found = _LAST_HEADER.search(tail)
    if not found or not found.start() or not read_header(found[0]):
        return False
    before, is_later = tail[: found.start()], _event_stamp(found[0]) > str(stamp)
    if before.endswith("```") or not (before[-1].isspace() or before[-1] in "`'\""):
        return is_later or found[0].startswith("###")
    is_introduced = before.rstrip().endswith(":") or before.startswith("# ") or not before.strip(">-*+ ")
    return is_later and not is_introduced


def _event_stamp(line: str) -> str:
    """Empty unless the line is a header with a date and a known type."""
    header = read_header(line)
    return str(header.stamp) if header and any(name in KNOWN_TYPES for name in header.types) else ""
