"""A captured session as a story: its entries gathered into turns, whatever their order."""

import re
from functools import cached_property

from aimemory_vault.sessions import format as session_log
from aimemory_vault.sessions.format import Entry, read_entries
from aimemory_vault.sessions.wording import question_in, title_of

OPEN, ANSWERED, INTERRUPTED, FAILED = "open", "answered", "interrupted", "failed"
RESTORED, REMOVED, FOUND_UNDONE = "restored", "removed", "before the turn"
EDITED_BACK = "edited back"  # the turn's edit took earlier changes out, and so is work of its own
_ACTIONS = {kind: action for action, kind in session_log.FILES.items()}


def is_outside(path: str) -> bool:
    """Of the project."""
    return bool(re.match(r"/|[A-Za-z]:/", path))


class Command:
    def __init__(self, entry: Entry) -> None:
        self.at = entry.at
        self.line = entry.fields.get("Command", "")
        self.result = entry.fields.get("Result", "")  # passed or failed; empty if the harness did not say
        self.is_test = "Test" in entry.fields
        self.clock = entry.fields.get("Clock", "")  # for a test run, its end in seconds since 1970
        self.output = entry.text  # the end of it, if it failed
        self.edited_since: list[str] = []  # for the last test run, what edit tools wrote afterwards


class Work:
    """What a turn did in one checkout, and how much of that the log there has."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.commits: list[str] = []
        self.task = ""
        self.logged: set[str] = set()
        self.provisional_at = ""  # while the task has only the end that it was given then, for a commit


class Turn:
    def __init__(self, story: "Story", first: Entry) -> None:
        self.number = len(story.turns) + 1  # from 1
        self.began_at = self.last_at = first.at
        self.line = self.last_line = first.line  # in the log, of its first entry and of the last about it
        self.id = ""  # where the harness gives a prompt and its answer the same one
        self.harness, self.branch, self.worktree = story.harness, story.branch, story.worktree
        self.before = story.turns[-1] if story.turns else None
        self.opening = ""  # the prompt
        self.prompt = ""  # that, and then all that the user said within the turn
        self.answers: list[str] = []  # several if it went on after it had ended
        self.outcome = OPEN
        self.error = ""
        self.files: dict[str, str] = {}  # created, modified or deleted; outside the project, absolute
        self.edited: set[str] = set()  # those of the files that an edit tool wrote
        self.commits: dict[str, str] = {}  # each one's subject
        self.uncertain: set[str] = set()  # files and commits that may be another's
        self.commands: list[Command] = []
        self.is_for_log = False  # asked and answered in `log` mode; a turn that was private stays so
        self.work: dict[str, Work] = {}  # by the project's folder in each checkout
        self.task = ""  # the id of its first task in the log
        self.unlogged_answers: list[str] = []
        self.commands_before_edit: dict[str, int] = {}  # how many had run at each file's last edit
        self.undone: dict[str, str] = {}  # the files that git showed to be as they were, and how
        self.refusals: list[Entry] = []  # the user's remarks that refused a tool
        self.revert = self.revert_reason = ""  # the commit that reverted one of its own, and its message
        self.offered: list[tuple[str, str]] = []  # each pointer's occasion and record

    @cached_property
    def own_title(self) -> str:
        return title_of(self.opening)

    @property
    def goes_on(self) -> bool:
        """Whether it was only told to, and so continues the work before it."""
        return bool(self.opening) and not self.own_title

    @property
    def resumes(self) -> bool:
        """Whether it is under way, on work that was cut short. All that may be left is to commit that."""
        return self.outcome == OPEN and self.goes_on and not (self.before and self.before.outcome == ANSWERED)

    @property
    def origin(self) -> "Turn":
        """The turn that asked for this work."""
        turn = self
        while turn.goes_on and turn.before:
            turn = turn.before
        return turn

    @property
    def request(self) -> str:
        """What the work is. If the user never said, the agent's answer does."""
        return self.origin.own_title or title_of(self.answer) or self.opening.partition("\n")[0]

    @property
    def project_files(self) -> dict[str, str]:
        return {path: action for path, action in self.files.items() if not is_outside(path)}

    def work_in(self, project: str) -> Work:
        return self.work.get(project) or Work()

    def has_undone(self, path: str) -> bool:
        """Whether it left the file as it had found it."""
        return path in self.undone and not any(path in work.files for work in self.work.values())

    @property
    def answer(self) -> str:
        return self.answers[-1] if self.answers else ""

    @property
    def question(self) -> str:
        """The one on which it stopped, if any."""
        return question_in(self.answer) if self.outcome == ANSWERED else ""


class Story:
    def __init__(self, key: str) -> None:
        self.key = key
        self.log, self.lines = b"", 0  # as far as it has been read
        self.harness = self.id = self.model = self.agent = self.branch = self.worktree = ""
        self.is_imported = False  # wholly from a transcript
        self.started_at = self.last_at = self.ended_at = ""
        self.end_reason = ""  # empty if the harness itself said that it ended
        self.turns: list[Turn] = []
        self.turns_by_id: dict[str, Turn] = {}
        self.dialog = ""  # the words of one that waits for the user now
        self.todos: list[str] = []  # as in `[pending] Price the rye`
        self.last_failure: Command | None = None
        self.last_test: Command | None = None

    @property
    def state(self) -> str:
        """`interrupted` whenever its last turn was cut short, be the window still open or not."""
        outcome = self.turns[-1].outcome if self.turns else ANSWERED
        if outcome == OPEN:
            return "working"
        if outcome == ANSWERED:
            return "ended" if self.ended_at else "idle"
        return "interrupted"

    @property
    def waits_for(self) -> str:
        """The dialog or question at which an open session has stopped; empty if there is none."""
        is_open = self.turns and not self.ended_at and not self.is_imported
        return self.dialog or self.turns[-1].question if is_open else ""

    @property
    def request(self) -> str:
        asked = [turn for turn in self.turns if turn.prompt]
        return next((turn.own_title for turn in asked if turn.own_title), asked[0].request if asked else "")

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for turn in self.turns for path in turn.files))

    @property
    def commits(self) -> list[str]:
        return list(dict.fromkeys(commit for turn in self.turns for commit in turn.commits))

    def read_on(self, more: bytes) -> None:
        """Takes in the entries by which its log has grown."""
        for entry in read_entries(more, self.lines):
            if entry.type in (session_log.TASK_LOGGED, session_log.REVERTED):
                self._amend(entry)
            else:
                self._take(entry)
                self.started_at, self.agent = self.started_at or entry.at, entry.agent
                self.last_at = max(self.last_at, entry.at)
        self.log, self.lines = self.log + more, self.lines + more.count(b"\n")

    def _take(self, entry: Entry) -> None:
        given, last = entry.fields, self.turns[-1] if self.turns else None
        open_turn = last if last and last.outcome == OPEN else None
        if entry.type == session_log.PLACE:
            self.is_imported = "Source" in given and (self.is_imported or not self.harness)
            self.harness, self.id = given.get("Harness", ""), given.get("Session", "")
            self.model = given.get("Model", self.model)
            self.branch, self.worktree = given.get("Branch", ""), given.get("Worktree", "")
            if open_turn:
                open_turn.branch, open_turn.worktree = self.branch, self.worktree
        elif entry.type == session_log.SESSION_END:
            self.ended_at, self.end_reason, self.dialog = entry.at, given.get("Reason", ""), ""
            if open_turn:
                open_turn.outcome = INTERRUPTED
        elif entry.type == session_log.WAITING:
            self.dialog = entry.text or "It asks for a permission"
        elif entry.type == session_log.WENT_ON:
            self.dialog = ""
        else:
            turn_id = given.get("Turn", "")
            turn = self.turns_by_id.get(turn_id)
            if entry.type == session_log.PROMPT:
                turn = self._ask(turn, open_turn, entry)
            else:
                turn = turn or last or self._new_turn(entry)
                _add(self, turn, entry)
            turn.last_line = entry.line
            if turn_id and not turn.id:
                turn.id, self.turns_by_id[turn_id] = turn_id, turn

    def _ask(self, turn: Turn | None, open_turn: Turn | None, prompt: Entry) -> Turn:
        if not turn and open_turn and not open_turn.prompt and not open_turn.id:
            turn = open_turn  # a tool's hook was quicker than the prompt's
        elif not turn:
            if open_turn:
                open_turn.outcome = INTERRUPTED
            self.ended_at = self.end_reason = ""  # it may have been resumed
            turn = self._new_turn(prompt)
        turn.is_for_log = prompt.fields.get("Capture") == "log" and (turn.is_for_log or not turn.prompt)
        turn.opening = turn.opening or prompt.text
        turn.prompt = f"{turn.prompt}\n\n{prompt.text}".strip()
        return turn

    def _new_turn(self, first: Entry) -> Turn:
        self.turns.append(turn := Turn(self, first))
        turn.outcome = INTERRUPTED if self.ended_at else OPEN
        return turn

    def _amend(self, entry: Entry) -> None:
        """With what was learnt of a turn later, which is no activity of the session's."""
        given, number = entry.fields, entry.fields.get("Turn-number", "")
        for turn in self.turns[int(number) - 1 : int(number)] if re.fullmatch("[0-9]{1,9}", number) else ():
            turn.last_line = entry.line
            if entry.type == session_log.REVERTED:
                turn.revert, turn.revert_reason = given.get("Commit", ""), entry.text
                return
            turn.task, turn.unlogged_answers = turn.task or given.get("Task-id", ""), []
            for work in [_work_of(self, turn, entry)] if "Worktree" in given else turn.work.values():
                work.task, work.provisional_at = given.get("Task-id", work.task), given.get("Provisional", "")
                work.logged.update(entry.paths)


def _add(story: Story, turn: Turn, entry: Entry) -> None:
    turn.last_at = max(turn.last_at, entry.at)
    is_uncertain = "Uncertain" in entry.fields
    if entry.type == session_log.COMMAND:
        turn.commands.append(command := Command(entry))
        story.last_failure = command if command.result == "failed" else story.last_failure
        story.last_test = command if command.is_test else story.last_test
    elif entry.type in _ACTIONS:
        turn.uncertain.update(path for path in entry.paths if is_uncertain and path not in turn.files)
        for files in (turn.files, _work_of(story, turn, entry).files):
            for path in entry.paths:
                if files.get(path) != "created" or _ACTIONS[entry.type] == "deleted":
                    files[path] = _ACTIONS[entry.type]
        if entry.fields.get("By") != "git":
            turn.edited.update(entry.paths)
            turn.commands_before_edit |= dict.fromkeys(entry.paths, len(turn.commands))
            turn.uncertain.difference_update(entry.paths)
            if story.last_test:
                story.last_test.edited_since += entry.paths
    elif entry.type == session_log.REMARK:
        turn.prompt = f"{turn.prompt}\n\n{entry.text}".strip()
        if "Refusal" in entry.fields:
            turn.refusals.append(entry)
    elif entry.type == session_log.UNDONE:
        turn.undone = dict.fromkeys(entry.paths, entry.fields.get("How", "")) | turn.undone
        work = _work_of(story, turn, entry)
        for path in set(entry.paths) - work.logged if entry.fields.get("How") in (RESTORED, REMOVED) else ():
            work.files.pop(path, None)  # the log is not to call it changed
    elif entry.type == session_log.OFFERED:
        turn.offered += ((entry.fields.get("At", ""), pointer) for pointer in entry.paths)
    elif entry.type == session_log.COMMIT and (commit := entry.fields.get("Commit")):
        turn.commits[commit] = entry.text
        _work_of(story, turn, entry).commits.append(commit)
        if is_uncertain:
            turn.uncertain.add(commit)
    elif entry.type == session_log.TODOS:
        story.todos = entry.text.splitlines()
    elif entry.type == session_log.TURN_END:
        turn.outcome = ANSWERED
        turn.is_for_log = turn.is_for_log and "Capture" not in entry.fields
        if entry.text:
            turn.answers.append(entry.text)
            turn.unlogged_answers.append(entry.text)
    elif entry.type == session_log.ERROR:
        turn.outcome, turn.error = FAILED, entry.text
    elif entry.type == session_log.INTERRUPTED and turn.outcome == OPEN:
        turn.outcome = INTERRUPTED


def _work_of(story: Story, turn: Turn, entry: Entry) -> Work:
    return turn.work.setdefault(entry.fields.get("Worktree", story.worktree), Work())
