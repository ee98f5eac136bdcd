"""`log` mode: following the protocol for the agent. A turn that changed the project becomes a task."""

import datetime
import re
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from aimemory_vault.base.database import is_ready
from aimemory_vault.base.git import ignored, is_at_work, run_git
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.vault import Vault, find_vault
from aimemory_vault.log import bodies
from aimemory_vault.log.appending import log_event, log_events, logged_together
from aimemory_vault.log.files import append_events, recent_events, use_session_logs
from aimemory_vault.log.sessions import WAITING, new_log
from aimemory_vault.project import Project
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.answers import decisions_of, opening_of
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.changes import is_project_file, record_changes
from aimemory_vault.sessions.delivered import Cursor, waiting_key
from aimemory_vault.sessions.format import FILES, TASK_LOGGED, Entry, local_time
from aimemory_vault.sessions.model import FAILED, INTERRUPTED, OPEN, Turn, Work
from aimemory_vault.sessions.recording import Writer
from aimemory_vault.sessions.self_logged import SelfLogged
from aimemory_vault.sessions.shell import commits, project_holding
from aimemory_vault.sessions.wording import STOPPED_ON_A_QUESTION

_MOST_FILES = 500
_MOST_COMMITS = 30
_MOST_DECISIONS = 50
_SUMMARY_CHARS = 300
_WAIT_SECONDS = 3
_ONLY_A_REASON = r"(?:$|[.,;:]| (?:because|since|[-—(]))"
_CONTINUATION = r"\bhandoff_continue-[\w.-]+\.md\b"
# A pipe hides a commit's exit code, and some harnesses never give it.
_SAYS_REFUSED = r"(?i)\b(?:commit|hook)\b[^.]{0,60}\b(?:refus|reject|fail|block)|\bnot committed"
_COMMIT_SUBJECT = (
    r"\bcommit\b[^\n;&|]{0,200}? (?:-[a-z]{0,4}[mF]|--message)[ =]?"
    r"""(?:(?:"\$\(cat|-) <<\S+\n\s*([^\n]+)"""  # from a heredoc
    r"""|(?<!F )(?:"([^"$\n]+)["\n]|'([^'\n]+)|(\w[\w.-]*)(?=[\s;&|]|$)))"""
)


def log_before_commit(writer: Writer, command: str, folder: str, projects: list[str]) -> None:
    """So that the agent's own commit takes the record with it. Any other commit leaves that to the next."""
    from aimemory_vault.sessions.staging import can_join, plain_commit, stage_new_files

    commit = plain_commit(command, folder)
    there = writer.at(project_holding(commit.folder, projects)) if commit else None
    if not commit or not there or not can_join(there.paths, commit):
        return
    record_changes(there)
    # It goes if the commit fails. Other clones may never get the turn's real end, so it must stay true.
    subject = re.search(_COMMIT_SUBJECT, writer.redactor.message(command))
    what = f"“{shorten(''.join(subject.groups('')), 200)}”" if subject else "the work"
    try:
        _Scribe(there).log_all(f"About to commit {what}. {bodies.AT_THE_COMMIT}")
    finally:
        stage_new_files(there.paths, writer.session)


def log_turns(writer: Writer) -> None:
    """Log the ended turns, each in the checkouts where it worked. In a clean one they wait for a change."""
    home = _Scribe(writer)
    turns = [turn for turn in home.story.turns if turn.is_for_log]
    waiting = (checkout for turn in turns for checkout, work in turn.work.items() if home.lacks(work))
    for there in map(_Scribe, writer.everywhere([*writer.session.visited, *waiting])):
        if not there.unlogged_turns():
            logs.note_logged(writer.paths.store, writer.session.key, there.writer.place)
        elif there.may_write():
            there.log_all()
    for turn in home.story.turns[-1:]:
        home.keep_what_waits(turn)


class _Scribe:
    """Logs one session's turns in one checkout, as its agent."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.story = writer, writer.log.story()
        self.here, self.store = writer.paths.project, writer.paths.store
        self.earlier = writer.session.earlier_events

    @cached_property
    def project(self) -> Project:
        vault = Vault(find_vault(self.writer.paths.root).root, near=Path(self.here))
        return Project(vault, session=Caller(self.writer.paths, self.writer.agent, self.story.key))

    def may_write(self) -> bool:
        """True if git does not track the log, or the checkout is dirty anyway and in no merge or rebase."""
        vault = self.project.vault
        is_calm = not is_at_work(vault.root, changed_ns=2**63)
        if is_calm and self.here in self.writer.dirty_projects and vault.root.is_relative_to(vault.project):
            return True
        status = run_git(vault.root, "status", "--porcelain", "--untracked-files=normal")
        if status is None:
            return not any((folder / ".git").exists() for folder in (vault.root, *vault.root.parents))
        use_session_logs(vault)
        return bool(ignored(vault.root, [new_log()]) or (status and is_calm))

    def lacks(self, work: Work) -> bool:
        return bool(work.provisional_at or self._unlogged_files(work))

    def unlogged_turns(self, with_open: bool = False) -> list[Turn]:
        return [
            turn
            for turn in self.story.turns
            if turn.is_for_log and (with_open or turn.outcome != OPEN)
            if self.lacks(turn.work_in(self.here))
            or (turn.worktree == self.here and (_last_words(turn) or turn.resumes))
        ]

    def log_all(self, so_far: str = "") -> None:
        """An open turn is logged only if `so_far` gives its summary."""
        use_session_logs(self.project.vault)  # a hook changes no tracked file
        with self.project.vault.lock("bookkeeping", _WAIT_SECONDS):  # or two windows' tasks would interleave
            self._log_for_ended_sessions()
            self._log_real_ends()
            for turn in self.unlogged_turns(with_open=bool(so_far)):
                self._log_turn(turn, so_far)
            self._log_answers_heard()
        logs.note_logged(self.store, self.story.key, self.writer.place)

    def keep_what_waits(self, turn: Turn) -> None:
        """No file can take them yet, but in the store every reader of this clone sees how the turn ended."""
        work, ending = turn.work_in(turn.worktree), f"-{self.story.key}-{turn.number}{WAITING}"
        if len(turn.answers) > 1:  # what its earlier end left there will never be written
            self.project.drop_waiting(ending)
        if _last_words(turn) and not self._unlogged_files(work):
            project = _Scribe(self.writer.at(turn.worktree) or self.writer).project
            texts = _log_last_words(replace(project, dry_run=True), turn, work, work.task)
            project.keep(new_log(ending), texts)
        for _, checkout, work in self._waiting_ends([turn]):
            logs.note_unlogged(self.store, self.story.key, logs.ANYWHERE)
            project = _Scribe(self.writer.at(checkout) or self.writer).project
            project.keep(new_log(ending), [_log_end(replace(project, dry_run=True), turn, work, work.task)])

    def _log_for_ended_sessions(self) -> None:
        """Those that left a clean checkout, or whose last hook was killed."""
        place = self.writer.place
        keys = left_here = logs.unlogged_at(self.store, place)
        if anywhere := logs.unlogged_at(self.store, logs.ANYWHERE):
            contexts = (bodies.read_context(event.body) for event in recent_events(self.project.vault))
            begun = {context.session for context in contexts if context}
            keys = left_here + [key for key in anywhere if key in begun and key not in left_here]
        for key in keys:
            if key == self.story.key or live.live_session(self.store, key):
                continue
            if logs.read_story(self.store, key).turns:
                with logs.opened(self.store, key) as log:
                    theirs = _Scribe(Writer(self.writer.paths, live.LiveSession(key), log, self.writer.mode))
                    theirs.writer.agent = theirs.story.agent
                    theirs._log_real_ends()
                    for turn in theirs.unlogged_turns() if key in left_here else ():
                        theirs._log_turn(turn)
            logs.note_logged(self.store, key, place)

    def _waiting_ends(self, turns: list[Turn]) -> list[tuple[Turn, str, Work]]:
        """The work of ended turns of which the log lacks only the real end, and its checkout."""
        return [
            (turn, checkout, work)
            for turn in turns
            for checkout, work in turn.work.items()
            if turn.is_for_log
            and turn.outcome != OPEN
            and work.provisional_at
            and not self._unlogged_files(work)
        ]

    def _log_real_ends(self) -> None:
        """Each goes where its task is, which may be the branch that has merged it."""
        waiting = self._waiting_ends(self.story.turns)
        tasks_here = {bodies.named_task(e.body) for e in recent_events(self.project.vault)} if waiting else ()
        for turn, checkout, work in waiting:
            if work.task in tasks_here:
                own = SelfLogged(self.project, self.story, turn, self.earlier, work.task)
                _log_last_words(self.project, turn, work, work.task)
                if not own.has_ended:
                    _log_end(self.project, turn, work, work.task, own.hooks_end)
                self._note_logged(turn, checkout, work.task, [])
        if not any(work.provisional_at for _, _, work in waiting):
            logs.note_logged(self.store, self.story.key, logs.ANYWHERE)

    def _log_turn(self, turn: Turn, so_far: str = "") -> None:
        project, work = self.project, turn.work_in(self.here)
        paths, is_open = self._unlogged_files(work), turn.outcome == OPEN
        if not paths and not is_open and not _last_words(turn):
            return  # only its end waits, and its task is on another branch
        hidden = ignored(Path(self.here), paths[:_MOST_FILES])
        shown = [path for path in paths[:_MOST_FILES] if path not in hidden]
        with logged_together(project):
            own = SelfLogged(project, self.story, turn, self.earlier, work.task, bool(paths) or turn.resumes)
            has_work = shown or (turn.resumes and own.unfinished_title())
            task = own.task or (own.begin_task() if has_work and not own.has_ended else "")
            for action, kind in FILES.items():
                lines = [
                    f"{self.here}/{path}" + (f" ({bodies.UNCERTAIN})" if path in turn.uncertain else "")
                    for path in shown
                    if work.files[path] == action and not own.has_file(path)
                ]
                if lines:
                    log_event(project, kind, "\n".join(lines), last_line=task and bodies.task_id_line(task))
            _log_last_words(project, turn, work, task)
            needs_end = bool(task) and not own.has_ended
            if needs_end and not is_open and (own.is_for_hooks_to_end or work.provisional_at):
                _log_end(project, turn, work, task, own.hooks_end)
        if needs_end and is_open:
            status = "partial" if re.search(r"(?i)“\W*(?:wip|checkpoint)\b", so_far) else "complete"
            # In a log of its own, and not kept by the store, so that it can go again if the commit fails.
            log, body = new_log(), _end_body(turn, work, task, status, so_far)
            end = log_event(replace(project, dry_run=True), "WORK_END", body).text
            self.writer.session.provisional_log = str(project.vault.path(log))
            append_events(project.vault, log, [end])
        self._note_logged(turn, self.here, task, paths, is_provisional=needs_end and is_open)

    def _note_logged(
        self, turn: Turn, checkout: str, task: str, paths: list[str], is_provisional: bool = False
    ) -> None:
        fields = {"Turn-number": str(turn.number), "Task-id": task, "Worktree": checkout}
        fields["Provisional"] = local_time(time.time()) if is_provisional else ""
        self.writer.write(Entry(TASK_LOGGED, fields, paths=paths))

    def _log_answers_heard(self) -> None:
        """The plain answers that the session has heard, so that they stop waiting."""
        project, delivered = self.project, self.project.caller.delivered
        if Cursor(delivered).has_answers and is_ready(project.home.vault):
            from aimemory_vault.handoffs.settling import log_heard, plain_answers

            with project.home.reading() as db:
                answers = plain_answers(db, project.author)
            log_heard(project, [answer for answer in answers if waiting_key(answer) in delivered])

    def _unlogged_files(self, work: Work) -> list[str]:
        return [
            path
            for path in work.files
            if path not in work.logged and is_project_file(self.writer.paths, path)
        ]


def _log_end(project: Project, turn: Turn, work: Work, task: str, logged_already: str = "") -> str:
    """A hook that was killed may have logged the same already."""
    body = _end_body(turn, work, task, *_outcome(turn))
    return _log(project, "WORK_END", body, "", _ended_at(turn, work, task)) if body != logged_already else ""


def _log_last_words(project: Project, turn: Turn, work: Work, task: str) -> list[str]:
    """But for the decisions that the agent has just logged itself, and a handoff that it has answered."""
    logged, naming = [], task and bodies.task_id_line(task)
    for kind, text in _last_words(turn):
        events = recent_events(project.vault)
        if kind == "NOTE":
            since = (event.body for event in events if event.stamp >= turn.began_at[:16])
            stated = [shorten(one, len(one)).casefold() for body in since for one in bodies.stated_in(body)]
            words = text.partition("\n")[0].removeprefix("Decision: ").casefold().rstrip(".")
            same = re.escape(words[:-1]) if words.endswith("…") else re.escape(words) + _ONLY_A_REASON
            body, is_logged = text, any(re.match(same, one) for one in stated)
        else:
            summary = shorten(_outcome(turn)[1], _SUMMARY_CHARS)
            body = f"← {text}\nActing-for: {turn.harness}\nCompleted: {summary}"
            own = (event for event in events if event.header.agent == project.author and text in event.body)
            is_logged = any({"HANDOFF", kind}.intersection(event.header.types) for event in own)
        if not is_logged:
            logged.append(_log(project, kind, body, naming, _ended_at(turn, work, task)))
    return logged


def _last_words(turn: Turn) -> list[tuple[str, str]]:
    """The events that new answers stand for, each by its type and its subject.

    They are the `Decision:` lines outside code, and the close of the `continue` handoff that is finished.
    """
    if not turn.unlogged_answers or not turn.is_for_log:
        return []
    decided = dict.fromkeys(body for answer in turn.unlogged_answers for body in decisions_of(answer))
    found = [("NOTE", body) for body in decided][:_MOST_DECISIONS]
    if turn.files or turn.commits:
        asked = turn
        while asked.before and (asked.goes_on or _replies(asked, asked.before)):
            asked = asked.before
        if (named := re.search(_CONTINUATION, asked.opening)) and _outcome(turn)[0] == "complete":
            found.append(("HANDOFF_CLOSED", named[0]))
    return found


def _replies(turn: Turn, before: Turn) -> bool:
    """After a question, the user may also turn to something else."""
    return bool(before.question and turn.files.keys() & before.files.keys())


def _log(project: Project, kind: str, body: str, last_line: str, when: datetime.datetime | None) -> str:
    """The event's text, without the notes that may be logged before it."""
    text = log_events(project, kind, [body], last_line, when=when).text
    return text[text.rindex("\n### ") :]


def _ended_at(turn: Turn, work: Work, task: str) -> datetime.datetime | None:
    """What may wait in the store has its turn's time, and so one id whenever it is written."""
    may_wait = work.provisional_at or not task
    return datetime.datetime.fromisoformat(max(turn.last_at, work.provisional_at)) if may_wait else None


def _outcome(turn: Turn) -> tuple[str, str]:
    """The status and summary of a turn that has ended."""
    if turn.outcome == INTERRUPTED:
        return "partial", "It was interrupted."
    if turn.outcome == FAILED:  # the error's own words may name the user's account
        is_limit = re.search(r"(?i)quota|(?:rate|usage).limit", turn.error)
        return "partial", "The model reached a usage limit." if is_limit else "The model failed."
    opening = opening_of(turn.answer)
    commit = next((command for command in reversed(turn.commands) if commits(command.line)), None)
    is_refused = commit and (commit.result == "failed" or re.search(_SAYS_REFUSED, turn.answer))
    if commit and is_refused and "nothing to commit" not in commit.output and not turn.commits:
        return "partial", opening
    return ("partial", f"{STOPPED_ON_A_QUESTION} {opening}") if turn.question else ("complete", opening)


def _end_body(turn: Turn, work: Work, task: str, status: str, summary: str) -> str:
    left_out = len(work.files) - _MOST_FILES
    lines = (
        bodies.task_id_line(task),
        f"Status: {status}. {shorten(summary, _SUMMARY_CHARS)}".strip(),
        f"{left_out:,} more changed files are not listed." if left_out > 0 else "",
        bodies.turn_line(turn.number),
        bodies.commits_line(
            [commit for commit in work.commits if commit not in turn.uncertain][-_MOST_COMMITS:]
        ),
    )
    return "\n".join(filter(None, lines))
