"""Lessons: the turns of a session that were attempts that failed, and what was said of why.

An attempt failed if its edits were undone, its commit was reverted, or the user refused it and said why.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from aimemory_vault.base.inert import shorten
from aimemory_vault.sessions.format import Entry
from aimemory_vault.sessions.model import (
    ANSWERED,
    EDITED_BACK,
    FOUND_UNDONE,
    REMOVED,
    Story,
    Turn,
    is_outside,
)

UNDONE, REVERTED, REFUSED = "undone", "reverted", "refused"

TURNS_BACK = 3  # in which to look for the edits that a turn undid
_MOST_FILES = 20
_REASON_CHARS = 320
_READ_CHARS = 8000

_RESTORE = r"\bgit +(checkout|restore|reset +(?:-q +)?--hard)\b([^;&|\n]*)"
_DROPS_A_COMMIT = r"\bgit +reset +(?:-q +)?--hard +(?:-q +)?HEAD[~^]"
_RESTORES_NOTHING = r"--(?:ours|theirs)|(?:--staged|-S)(?!.*(?:--worktree|-W))|origin/"
_ASKS_TO_UNDO = (
    r"(?i)\b(?:revert|undo|roll ?back|back out) +(?:that|this|it|those|these|all|everything|your|the last)\b"
    r"|\b(?:roll|put|change) (?:that|this|it) back\b|(?:^|let'?s |please )(?:revert|undo|roll ?back)\b"
)
_SAYS_UNDONE = (
    r"(?i)\b(?:reverted|reverting|rolled (?:\w+ )?back|undid|undone|restored|backed (?:\w+ )?out)\b"
)
_SAYS_ALL_UNDONE = (
    r"\bI(?:'ve| have)? (?:reverted|rolled back|undid|undone) "
    r"(?:it|that|this|everything|(?:the|my) (?:change|edit)s?)(?=[.,:;]| because| since|$)"
)
# An edit that was only made to look at something, and was always meant to go.
_PROBE = (
    r"(?i)\bdebug(?:ging)? (?:print|log|output|line|statement)|\btemporarily\b|\bmutation (?:check|test)"
    r"|\bfails? (?:on|with|against) the old\b|\bfails? without (?:the|my) "
)
_KEEPS_SOME = r"(?i)\bkeep the\b|\bbut (?:keep|not|leave)\b"
_ANOTHER_WAY = r"(?i)\b(?:instead|rather than|different(?:ly)?|another (?:way|approach))\b"
# The signs of an explanation, and what each is worth.
_SIGNS = {
    r"\b(?:because|since|reason|why|caus\w+|due to|turns out|otherwise|so that|leads? to|means)\b": 3,
    r"\b(?:break\w*|broke\w*|wrong|slow\w*|worse|requires?|rel(?:y|ies)|depends?|expects?|must|too)\b": 2,
    r"\b(?:fail\w*|error|cannot|never|not|no longer|instead|but|makes?|would)\b|n't\b": 1,
    _SAYS_UNDONE: 1,
}
# Most refusals only steer: they ask something, or put the step off.
_OBJECTS = (
    r"(?i)\b(?:no|not|never|stop|avoid|instead|rather|prefer|always|because|too|must|wrong|break\w*)\b|n't\b"
)
_PUTS_OFF = (
    r"(?i)\b(?:first|wait|for now|later|yet|hang on|hold on|try again|this branch|separate (?:PR|branch))\b"
)
_WENT_WRONG = r"(?i)\b(?:because|never|breaks?|broke|fails?|failed|crash\w*)\b"
_ERROR = r"(?i)error|fail|exception|panic|fatal|cannot|not found|denied|refused|undefined|assert"


class Lesson(NamedTuple):
    key: str  # of the session
    turn: int
    line: int  # in its log
    at: str
    agent: str
    session_started_at: str
    how: str
    asked: str
    files: list[str]
    failure: str  # a command and its error
    user_said: str
    agent_said: str
    revert: str = ""  # the commit that reverted it

    @property
    def reason(self) -> str:
        return self.user_said or self.agent_said

    def account(self) -> list[tuple[str, str]]:
        """What is known of why, each part with its label."""
        parts = {"Failed": self.failure, "The user said": self.user_said, "The agent said": self.agent_said}
        return [(label, words) for label, words in parts.items() if words]

    @property
    def is_a_warning(self) -> bool:
        """Whether something really went wrong, and the plan did not just change."""
        has_failed = self.how == REVERTED or (self.how == UNDONE and bool(self.failure))
        gave_up = not self.user_said and re.search(_SAYS_UNDONE, self.agent_said)
        return bool(self.reason and (has_failed or gave_up or re.search(_WENT_WRONG, self.reason)))


def lessons_of(story: Story, first: int = 1) -> list[Lesson]:
    """At most one for each turn, from that of this number on."""
    found: dict[int, Lesson] = {}

    def note(attempt: Turn, how: str, files: Iterable[str], failure: str, user: str, agent: str = "") -> None:
        found[attempt.number] = Lesson(
            key=story.key,
            turn=attempt.number,
            line=attempt.line,
            at=attempt.began_at,
            agent=story.agent,
            session_started_at=story.started_at,
            how=how,
            asked=_asked(attempt),
            files=sorted({path for path in files if not is_outside(path)})[:_MOST_FILES],
            failure=failure,
            user_said=user,
            agent_said=agent,
            revert=attempt.revert,
        )

    turns = story.turns[first - 1 :]
    for at, turn in enumerate(turns, first - 1):
        objection = ""
        if refusals := list(filter(_says_why, turn.refusals)):
            objection = gist(" ".join(refusal.text for refusal in refusals))
            command = shorten(refusals[-1].fields.get("Command", ""), 100)
            paths = (path for refusal in refusals for path in refusal.paths)
            note(turn, REFUSED, paths, command and f"{command}: refused", objection)
        for attempt, files in _undone_by(turn, story.turns[max(0, at - TURNS_BACK) : at]):
            user, agent = explanations(turn) if attempt is not turn else ("", gist(turn.answer))
            later = story.turns[at + 1 : attempt.number + TURNS_BACK]
            if not _was_a_probe(attempt) and not _was_done_later(attempt, files, later):
                note(attempt, UNDONE, files, _failure(attempt) or _failure(turn), user or objection, agent)
    for turn in (turn for turn in turns if turn.revert):
        before = found.get(turn.number)
        user, agent = (before.user_said, before.agent_said) if before else ("", "")
        note(turn, REVERTED, turn.project_files, _failure(turn), gist(turn.revert_reason) or user, agent)
    return [found[number] for number in sorted(found) if number >= first]


def explanations(turn: Turn) -> tuple[str, str]:
    """The user's and the agent's, from a turn that may speak of something else than what was undone."""
    user, agent = gist(turn.prompt), gist(turn.answer)
    is_about_it = re.search(_ASKS_TO_UNDO, turn.prompt) or re.search(
        _SAYS_UNDONE, f"{turn.prompt} {turn.answer}"
    )
    says_why = _worth(user) or len(user.split()) > 8
    return user if says_why and (is_about_it or _worth(user) > 1) else "", agent if is_about_it else ""


def gist(text: str) -> str:
    """The few sentences in a row that best explain, wherever they stand."""
    prose = re.sub(r"(?ms)^ *```.*?(?:^ *```|\Z)|^ *(?:#|\|)[^\n]*|\*\*", "", text[:_READ_CHARS])
    if len(whole := " ".join(prose.split())) <= _REASON_CHARS:
        return whole
    runs = []
    for paragraph in re.split(r"\n\s*\n", prose):
        sentences = re.split(r"(?<=[.!?])\s+|\n *(?:[-*]|\d+\.) ", paragraph.strip())
        runs += [
            shorten(" ".join(sentences[at:]), _REASON_CHARS)
            for at, first in enumerate(sentences)
            if _worth(first)
        ]
    return max(runs, key=_worth, default=shorten(whole, _REASON_CHARS))


def error_in(output: str) -> str:
    """The last lines of a failed command's output that name an error, or else its last."""
    lines = [line.strip() for line in re.sub(r"^Exit code \d+", "", output).splitlines() if line.strip()]
    errors = [line for line in dict.fromkeys(lines) if re.search(_ERROR, line) and len(line.split()) > 1]
    return shorten(" ".join(shorten(line, 160) for line in (errors or lines)[-3:]), _REASON_CHARS)


def _says_why(refusal: Entry) -> bool:
    sentences = re.split(r"(?<=[.!?])\s+|\n", refusal.text[:_READ_CHARS])
    said = " ".join(sentence for sentence in sentences if "?" not in sentence)
    if re.search(_PUTS_OFF, said) and "because" not in said:
        return False
    words = len(said.split())
    if re.search(_OBJECTS, said):
        return words > 1
    return bool(refusal.paths) and (words >= 5 or (not said.isascii() and len(said) >= 10))


def _worth(text: str) -> int:
    return sum(worth for sign, worth in _SIGNS.items() if re.search(sign, text, re.IGNORECASE))


def _undone_by(turn: Turn, before: Sequence[Turn]) -> Iterator[tuple[Turn, set[str]]]:
    """The attempts that this turn undid or found undone, each with its files."""
    found_undone = {path for path, how in turn.undone.items() if how == FOUND_UNDONE}
    edited_back = {path for path, how in turn.undone.items() if how == EDITED_BACK}
    own, restored = _edits(turn), _restored(turn, before) | _written_back(turn)
    undone = (turn.undone.keys() - found_undone - edited_back) | restored
    found_undone |= edited_back - restored
    if not (undone or found_undone or own):
        return
    was_asked = bool(re.search(_ASKS_TO_UNDO, turn.prompt[:500]))
    says_so = bool(re.search(_SAYS_UNDONE, turn.answer))
    is_by_hand = was_asked and (says_so or undone) and not re.search(_KEEPS_SOME, turn.prompt[:500])
    earlier = found_undone | (undone | own if is_by_hand else undone - own)
    for attempt in reversed(before):
        is_committed = attempt.commits or any("git commit" in command.line for command in attempt.commands)
        if is_committed and not was_asked:
            break
        if files := _edits(attempt) & earlier:
            if files == _edits(attempt) or was_asked or says_so:
                yield attempt, files
            undone -= files if was_asked else set()
            break
    # A scratch file that is tidied away is no attempt, and neither is a part of work that was kept.
    if (files := undone & own) and (
        says_so or (files == own and any(turn.undone.get(p) != REMOVED for p in files))
    ):
        yield turn, files


def _was_a_probe(turn: Turn) -> bool:
    said = f"{turn.opening[:200]} {turn.answer}"
    return bool(re.search(_PROBE, said)) and not re.search(_SAYS_ALL_UNDONE, turn.answer)


def _was_done_later(attempt: Turn, files: set[str], later: Sequence[Turn]) -> bool:
    """Whether a second try at the same request was kept. After a mere "yes", it may be another approach."""
    return any(
        turn.request == attempt.request
        and (not turn.goes_on or re.search(r"(?i)retry|again", turn.opening))
        and turn.outcome == ANSWERED
        and not re.search(_ANOTHER_WAY, turn.answer)
        and files & _edits(turn) - turn.undone.keys() - _restored(turn, ())
        and [command.result for command in turn.commands if command.is_test][-1:] != ["failed"]
        for turn in later
    )


def _asked(turn: Turn) -> str:
    """More than the title, where that is the start of the prompt."""
    first = turn.origin.prompt.split("\n\n")[0]
    return shorten(first if first.startswith(turn.request[:20]) else turn.request, _REASON_CHARS)


def _written_back(turn: Turn) -> set[str]:
    """The files that were edited after a failed test, if the agent says that this took its change back.

    Git cannot tell that of a file with other uncommitted changes.
    """
    failed = [
        at for at, command in enumerate(turn.commands) if command.is_test and command.result == "failed"
    ]
    if not failed or not re.search(_SAYS_ALL_UNDONE, turn.answer):
        return set()
    return {path for path in _edits(turn) if turn.commands_before_edit.get(path, 0) > failed[-1]}


def _edits(turn: Turn) -> set[str]:
    return turn.edited & turn.project_files.keys()


def _restored(turn: Turn, before: Sequence[Turn]) -> set[str]:
    """The edited files that a git command put back for good. An imported session shows no more than this."""
    has_reset = any(re.search(_DROPS_A_COMMIT, command.line) for command in turn.commands)
    if has_reset and re.search(_SAYS_ALL_UNDONE, turn.answer):
        return _edits(turn)
    found: set[str] = set()
    for place, command in enumerate(turn.commands):
        if "git" not in command.line or command.result == "failed" or command.line.startswith("cd /tmp"):
            continue
        line, *kept = re.split(r"\bgit +(?:add|commit|stash)\b", command.line, maxsplit=1)
        for verb, rest in re.findall(_RESTORE, line):
            names = [word.strip("'\"").removeprefix("./") for word in rest.split()]
            is_all = "." in names or (verb.startswith("reset") and set(names) <= {"HEAD", "-q"})
            paths = (path for one in (*before, turn) for path in _edits(one))
            named = (p for p in paths if is_all or any(f"/{p}".endswith(f"/{name}") for name in names))
            is_copied_back = re.search(r"\b(?:cp|mv) ", line.partition(verb)[2])
            if not re.search(_RESTORES_NOTHING, rest) and not is_copied_back:
                found.update(path for path in named if turn.commands_before_edit.get(path, 0) <= place)
        if kept:
            break  # git has the edits now
    return found


def _failure(turn: Turn) -> str:
    """A test run if one failed, since other commands fail for small reasons."""
    failed = sorted((c for c in turn.commands if c.result == "failed"), key=lambda command: command.is_test)
    return f"{shorten(failed[-1].line, 100)}: {error_in(failed[-1].output)}".rstrip(": ") if failed else ""
