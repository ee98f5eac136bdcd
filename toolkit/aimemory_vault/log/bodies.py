"""What an event's body says: its summary, fields, outcome and decisions, and the lines of its task.

The toolkit's own lines, such as `Task-id:` and `Started:`, are plain words to readers that do not know them.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from aimemory_vault.base.decoding import as_seen
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.limits import KB
from aimemory_vault.base.patterns import regex
from aimemory_vault.log.headers import ARRIVAL_TYPES, FILE_TYPES
from aimemory_vault.log.paths import Touch

SUMMARY_CHARS = 120
NO_TITLE = "(no title)"
ID_PATTERN = r"\be[0-9a-f]{12}\b"
RECORD_ID = rf"{ID_PATTERN}|\bm[0-9a-f]{{8}}\b"  # also a memory entry's
SUPERSEDING_TYPES = ("NOTE", "DECISION")
DISMISSED = "Dismissed as abandoned:"
FINISHES = "Finishes: "  # and a stuck task's id, since another log's end may sort later than this one
AT_THE_COMMIT = "Logged at the commit, before the turn ended."
PROVISIONAL_MARKS = (AT_THE_COMMIT, "Status: complete. Committing ")  # the second is in logs from 0.2.0
UNCERTAIN = "uncertain"  # as a file's comment: another task may have made this change

_FIELD = regex(r"(?m)^[ \t]{0,8}(?:[-*] )?\**([^\W\d][\w -]{0,30}?)\**[ ]?[:：]\**[ \t]*(.*)")
_OF_THE_HANDOFF = regex(
    r"\n(?:File-status|Acting-for|Claim|Releases|On-branch): .*|\nSession: .*(?=\nClaim: )"
)
# The protocol's closing words of a send, which its handoff's note shows better.
_ROUTING = regex(
    r"(?m)(?<=[.?!。]) See \S*handoff_\S+$|^Re: \S*handoff\S+$|^Priority: \w+\.?(?: Reply by: .*)?$"
)
# A first line that lists capabilities; one dialect starts every event so.
_CAPS = regex(
    r"(?i)\s{0,8}(?:[-*] )?\**(?:caps|capabilities|capability used)\**[ ]?[:：]\**[ \t]*"
    r"((?:[^\s,]+ *,|\S+-)[^\n]*|\S*)[ \t]*(?:\n|$)"
)
_OUTCOMES = {
    "complete": "complete|completed|done|finished|success|完成|완료|完了",
    "blocked": "blocked|failed",
    "partial": "partial|partially complete|partially done|incomplete",
}
_OUTCOME = "|".join(f"(?P<{name}>{words})" for name, words in _OUTCOMES.items())
_STATED = regex(
    rf"(?i)(?<![\w-])\*{{0,2}}(?:status|outcome|状态|상태)\*{{0,2}} ?[:=：][ *`]*(?:{_OUTCOME})\b[*`]*"
)
_LEADING = regex(rf"(?i)[\W_]{{0,6}}(?:{_OUTCOME})[*`\]]*(?= ?(?:$|\n|[.,:;!—–|()（）：。，]|- )| by | on )")

_LEAD = r"(?im)(?:^[-* ]{0,4}|(?<=[.!?] ))\**"
_LINES = r"[^\n]+(?:\n(?![-*\s]|[\w ]{1,30}:)[^\n]+){0,5}"
_DECIDED = r"(?:(?:we|i|the user|user) )?decided\b"
DECISION_LABEL = r"(?:decision|decided|decisão|결정|决定|決定)\**[:：]\**+ *+"
_LIST = r"(?:\n{1,2}+ {0,4}(?:[-*]|\d\d?\.) [^\n]+){1,10}"
DECISION = rf"{_LEAD}(?:{DECISION_LABEL}|(?={_DECIDED}))({_LIST}|\n{{0,2}}+{_LINES})"
QUESTION = rf"{_LEAD}(?:open question|question|unresolved|todo)\**[:：]\** *({_LINES})"
_DECISION_HINTS = ("eci", "ECI", "결정", "决定", "決定")  # a quick test, since the pattern is slow

# The toolkit's own lines, each with the pattern of its value.
_OWN_LINES = {
    "Task-id": rf"({ID_PATTERN})?.*",
    "Started": r"((?:branch|worktree|session|run) .{1,1000})",
    "Notes-before": r"(.{1,1000})",
    "Turn": r"(\d{1,9})",
    "Commits": r"([0-9a-f]{7,64}(?:,? [0-9a-f]{7,64})*)",
    "Finishes": f"({ID_PATTERN})",
    "Supersedes": f"({RECORD_ID}).*",
}


def summarise(types: Sequence[str], body: str, touches: Sequence[Touch] = ()) -> str:
    kind, text = types[0], _plain(body[: 2 * KB])
    text = _OF_THE_HANDOFF.sub("", _without(read_caps(text)[1] or text, "Supersedes"))
    if "Task-id" in text:
        text = without_task_lines(text)
    if kind == "PROMPT":
        text = unquoted(text)
    elif kind == "WORK_START":
        text = task_title(body)
    elif kind == "WORK_END":
        status, rest = read_outcome(body)
        text = rest if status == "ended" else f"{status.capitalize()}: {rest}".rstrip(": ")
    elif kind in FILE_TYPES and touches:
        names = [touch.path.rstrip("/").rpartition("/")[2] for touch in touches]
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        text = f"{kind.removeprefix('FILES_').capitalize()} {', '.join(names[:3])}{more}"
        text += f" ({UNCERTAIN})" if all(touch.comment == UNCERTAIN for touch in touches) else ""
    elif kind in ARRIVAL_TYPES:
        harness = read_fields(body).get("harness")
        text = "Set up the memory" if kind == "PROJECT_BOOTSTRAPPED" else "Joined"
        text += f" from {harness}" if harness else ""
    elif kind == "HANDOFF":
        text = _ROUTING.sub("", text)
    elif kind == "HANDOFF_RECEIVED":
        text = text.replace(".md\n", ".md — ", 1)
    elif kind == "HANDOFF_CLOSED":
        text = text.partition("Completed:")[2].strip() or text
    return shorten(text.removesuffix("\n---"), SUMMARY_CHARS) or kind.replace("_", " ").capitalize()


def read_fields(body: str) -> dict[str, str]:
    """`Key: value` lines, with the keys in lower case; the first of a key wins."""
    fields: dict[str, str] = {}
    for key, value in _FIELD.findall(_plain(body[: 16 * KB])):
        if value.strip():
            fields.setdefault(key.lower(), value.strip())
    return fields


def read_caps(body: str) -> tuple[str | None, str]:
    """What a leading `Caps:` line lists, and the body without that line."""
    match = _CAPS.match(body[: 2 * KB])
    if not match:
        return None, body
    is_declared = "used" not in match[0].partition(":")[0].lower()
    return match[1].strip() if is_declared else None, body[match.end() :].lstrip("\n")


def read_outcome(body: str) -> tuple[str, str]:
    """A WORK_END's status, `ended` if it states none, and the rest of its text."""
    body = without_task_lines(read_caps(_plain(body[: 16 * KB]))[1])
    match = _STATED.search(body) or _LEADING.match(body)
    if not match or not match.lastgroup:
        return "ended", body.strip()
    before, after = body[: match.start()], body[match.end() :]
    rest = body if after.startswith((" by ", " on ")) else before + after
    return match.lastgroup, re.sub(r"(?i)^summary: *", "", rest.strip().lstrip(" \n.,:;!—–|-)）：。，"))


def unquoted(body: str) -> str:
    return re.sub(r"(?m)^> ?", "", body)


def listed(text: str) -> list[str]:
    return [item for part in re.split(r"[,;，、]", text) if (item := part.strip(" `.[]"))]


def decisions_in(types: Sequence[str], body: str) -> list[str]:
    """The decisions that an event states.

    A DECISION event counts as a whole, and so does a superseding note that states none. Prompts are left out,
    and so are memory events, which would show proposals before they are approved.
    """
    if types[0] == "PROMPT" or types[0].startswith("MEMORY_"):
        return []
    is_whole = "DECISION" in types or superseded_in(types, body)
    if not is_whole and not any(hint in body for hint in _DECISION_HINTS):
        return []
    words = _without(without_task_lines(_plain(body[: 16 * KB])), "Supersedes").strip()
    found = ([] if "DECISION" in types else stated_in(words)) or ([words] if is_whole else [])
    return [text for text in found if text and not text.endswith("?")]


def stated_in(text: str) -> list[str]:
    """Such as `Decision: …` and `We decided …`."""
    found = re.findall(DECISION, text) if any(hint in text for hint in _DECISION_HINTS) else []
    return list(map(unlisted, found))


def unlisted(text: str) -> str:
    """What stands below its label, with semicolons between the items of a list."""
    return re.sub(r"\n+ *(?:[-*]|\d\d?\.) ", "; ", text).lstrip("; \n")


def superseded_in(types: Sequence[str], body: str) -> list[str]:
    """The ids of the events and memory entries that this event replaces."""
    return _values(body, "Supersedes") if types[0] in SUPERSEDING_TYPES else []


def supersedes_line(target: str) -> str:
    return f"Supersedes: {target}"


class TaskContext(NamedTuple):
    """Where a task began."""

    branch: str | None = None
    worktree: str | None = None  # git's name for a linked worktree; None in the main checkout
    session: str | None = None


class OpenTasks:
    """Each owner has a stack of tasks: an end closes the one that it names, else its owner's latest.

    An owner is an agent, or where several checkouts are read as one, an agent on one branch.
    """

    def __init__(self) -> None:
        self._stacks: dict[Hashable, dict[str, None]] = defaultdict(dict)  # ordered sets of ids
        self._owners: dict[str, Hashable] = {}

    def start(self, task_id: str, owner: Hashable) -> None:
        self._stacks[owner][task_id] = None
        self._owners[task_id] = owner

    def latest(self, owner: Hashable) -> str | None:
        return next(reversed(self._stacks[owner]), None)

    def end(self, owner: Hashable, named: str | None) -> str | None:
        """The task that this closes, if it is open."""
        task_id = named or self.latest(owner)
        if task_id is None or task_id not in self._owners:
            return None
        del self._stacks[self._owners.pop(task_id)][task_id]
        return task_id


def task_title(body: str) -> str:
    fields = read_fields(body)
    stated = fields.get("task") or fields.get("任务") or fields.get("작업")
    return stated or read_caps(body)[1].strip().partition("\n")[0] or NO_TITLE


def named_task(body: str) -> str | None:
    """The task that an event names; without one it belongs to its author's latest."""
    return next(filter(None, _values(body, "Task-id")), None)


def with_new_ids(text: str, successors: Mapping[str, str | None]) -> str:
    """Masking a secret gives its record another id, while other records still name the old one."""
    return re.sub(RECORD_ID, lambda old: successors.get(old[0]) or old[0], text) if successors else text


def task_id_line(task_id: str) -> str:
    return f"Task-id: {task_id}"


def started_line(context: TaskContext, run: str) -> str:
    """`run` is random, so that two starts in one minute are two events."""
    parts = (f"{name} {value}" for name, value in context._asdict().items() if value)
    return f"Started: {', '.join([*parts, f'run {run}'])}"


def read_context(body: str) -> TaskContext | None:
    """None for a start that does not say."""
    for line in _values(body, "Started")[-1:]:
        said = {name: value for name, _, value in (part.partition(" ") for part in line.split(", "))}
        return TaskContext._make(map(said.get, TaskContext._fields))
    return None


def turn_line(number: int) -> str:
    """In a start or an end that was made from a session's turn. A later end replaces such an end."""
    return f"Turn: {number}"


def read_turn(body: str) -> int | None:
    return next(map(int, _values(body, "Turn")), None)


def commits_line(commits: Sequence[str]) -> str:
    return f"Commits: {', '.join(commits)}" if commits else ""


def read_commits(body: str) -> list[str]:
    return [commit for line in _values(body, "Commits") for commit in line.replace(",", "").split()]


def notes_before_line(event_ids: Sequence[str]) -> str:
    """For a start that was written late, after notes that belong to its task."""
    return f"Notes-before: {', '.join(event_ids)}" if event_ids else ""


def read_notes_before(body: str) -> list[str]:
    return [event_id for line in _values(body, "Notes-before") for event_id in line.split(", ")]


def without_task_lines(body: str) -> str:
    return _without(body, "Task-id", "Turn", "Finishes", "Commits")


def without_bookkeeping(body: str) -> str:
    """Without the lines that only the toolkit reads."""
    return _without(body, "Task-id", "Turn", "Started", "Notes-before").strip()


def _values(body: str, name: str) -> list[str]:
    return re.findall(rf"(?m)^{name}: *{_OWN_LINES[name]}$", _plain(body)) if f"{name}:" in body else []


def _without(body: str, *names: str) -> str:
    for name in names:
        if f"{name}:" in body:
            body = re.sub(rf"(?m)^{name}: *{_OWN_LINES[name]}$\n?", "", _plain(body))
    return body


def _plain(text: str) -> str:
    """As it is seen, and without spaces at the ends of lines."""
    text = as_seen(text).rstrip(" \t")
    return "\n".join(map(str.rstrip, text.split("\n"))) if " \n" in text or "\t\n" in text else text
