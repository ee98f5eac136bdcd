"""A turn's task in one checkout's log, and what the agent has logged of it by itself."""

import re
from collections.abc import Collection, Iterator

from aimemory_vault.base.inert import shorten
from aimemory_vault.harnesses import harness_named
from aimemory_vault.log import bodies
from aimemory_vault.log.agents import Roster
from aimemory_vault.log.appending import log_event, logged_together
from aimemory_vault.log.bodies import named_task, read_turn
from aimemory_vault.log.format import LogEvent
from aimemory_vault.log.headers import ARRIVAL_TYPES, FILE_TYPES
from aimemory_vault.log.paths import read_paths
from aimemory_vault.project import Project
from aimemory_vault.sessions import live
from aimemory_vault.sessions import store as logs
from aimemory_vault.sessions.model import ANSWERED, Story, Turn
from aimemory_vault.sessions.wording import title_of
from aimemory_vault.tasks.logging import begin_task, begun_task

_MOST_NOTES = 30
_TITLE_CHARS = 120
_CLAIMED = r"(?s)handoff_([^.\s]+).*\nClaim: "
_SESSION_NAMED = r"(?m)^(?:Session:|Started: .*session) ([a-z]+-[0-9a-f]{12})\b"


class SelfLogged:
    """What the log's last events have of a turn, so that nothing is logged twice.

    `earlier` are the ids of those from just before it began, and `task` is its task here if that is known.
    """

    def __init__(
        self,
        project: Project,
        story: Story,
        turn: Turn,
        earlier: Collection[str],
        task: str,
        may_continue: bool = False,
    ) -> None:
        self._project, self._story, self._turn, self._earlier = project, story, turn, earlier
        with logged_together(project) as batch:  # which reads them once for all that is then logged
            self._events = batch.tail
        continued = self._continued_task() if may_continue and not task else ""
        self.task = task or continued  # else one begun or ended in this turn, or open since an earlier one
        self.is_for_hooks_to_end = bool(continued)  # as it is if the task was made from this turn
        self.has_ended = False
        self.hooks_end = ""  # the body of the last end that a hook has logged for this turn
        self._has_arrived = False
        self._job = ""  # the topic of the last handoff that it claimed in this turn
        self._paths: set[str] = set()
        self._notes: list[str] = []  # the ids of those that are in no task
        self._read_events()

    def has_file(self, path: str) -> bool:
        return any(f"/{logged}".endswith(f"/{path}") for logged in self._paths)

    def begin_task(self) -> str:
        """Logs the WORK_START, after the session's one RE_ENGAGED, and returns the task's id."""
        project, story = self._project, self._story
        if not self._has_arrived and not any(turn.task for turn in story.turns):
            log_event(
                project, "RE_ENGAGED", f"Harness: {harness_named(story.harness).title}\nSession: {story.key}"
            )
        # A note names no session, so it may be that of another window at work in this checkout.
        has_twin = self._notes and any(
            other.is_working
            and other.key != story.key
            and (other.harness, other.project) == (story.harness, str(project.folder))
            for other in live.live_sessions(str(project.vault.store))
        )
        lines = (
            f"Task: {shorten(self._title(), _TITLE_CHARS)}",
            bodies.turn_line(self._turn.number),
            bodies.notes_before_line([] if has_twin else self._notes[-_MOST_NOTES:]),
        )
        self.is_for_hooks_to_end = True
        return begun_task(project, begin_task(project, "\n".join(filter(None, lines))))

    def _continued_task(self) -> str:
        """For a bare "go on", the task before it, unless the agent had ended that or this branch lacks it."""
        task, before = "", self._turn
        while not task and before.goes_on and before.before:
            before = before.before
            task = before.work_in(str(self._project.folder)).task
        named = [event for event in self._events if task in (event.id, named_task(event.body))]
        ends = (event for event in named if "WORK_END" in event.header.types and not read_turn(event.body))
        was_ended = any(end.stamp < self._turn.began_at or end.id in self._earlier for end in ends)
        return task if named and not was_ended else ""

    def unfinished_title(self) -> str:
        """A session that begins with "go on" takes up the last work here, if that was left unfinished."""
        if self._turn.origin.goes_on and (asked := self._request_cut_short()):
            return asked.own_title if asked.is_for_log else ""
        starts = [event for event in self._events if "WORK_START" in event.header.types]
        for start in starts[-1:] if self._turn.origin.goes_on else ():
            ends = [
                e for e in self._events if "WORK_END" in e.header.types and named_task(e.body) == start.id
            ]
            if ends and bodies.read_outcome(ends[-1].body)[0] in ("partial", "blocked"):
                return bodies.task_title(start.body)
        return ""

    def _request_cut_short(self) -> Turn | None:
        """The last one in this checkout, if it was stopped before any change, and so has no task."""
        store, began = str(self._project.vault.store), self._turn.origin.began_at
        times = logs.sizes_and_times(store)
        stories = (logs.read_story(store, key) for key in sorted(times, key=lambda key: times[key][1])[-8:])
        turns = [t for story in stories for t in story.turns[-1:] if t.worktree == self._turn.worktree]
        earlier = [turn for turn in turns if turn.began_at < began and turn.origin.own_title]
        last = max(earlier, key=lambda turn: turn.last_at, default=None)
        if not last or last.outcome == ANSWERED or last.task or last.origin.task:
            return None
        return last.origin

    def _title(self) -> str:
        """The line that sends an agent to the queue is the same for every job."""
        origin = self._turn.origin
        if self._job and re.search(r"(?i)\bjobs?\b|--next", origin.own_title):
            return f"Do the job {self._job}"
        if origin.own_title and origin.is_for_log:
            return origin.own_title
        return self.unfinished_title() or title_of(self._turn.answer) or bodies.NO_TITLE

    def _read_events(self) -> None:
        story, turn, known = self._story, self._turn, self.task
        earlier_tasks = {
            work.task for other in story.turns if other is not turn for work in other.work.values()
        }
        earlier_tasks -= {known, ""}
        bracketed = carried = made = ""
        for event, task in self._own_events(earlier_tasks):
            types, number = set(event.header.types), read_turn(event.body)
            self._has_arrived |= bool(types & set(ARRIVAL_TYPES)) and event.stamp >= story.started_at[:16]
            if task in earlier_tasks:
                carried = "" if "WORK_END" in types else task or ""
            if "WORK_START" in types and number == turn.number:
                made, self.is_for_hooks_to_end = event.id, True
            if "WORK_END" in types and number:
                self.hooks_end = event.body if number == turn.number else self.hooks_end
            elif task in (made, known or made) or self._is_in_the_turn(event):
                if types & {"WORK_START", "WORK_END"}:
                    bracketed = task or bracketed
                    self.has_ended |= "WORK_END" in types
                if "HANDOFF_RECEIVED" in types and (named := re.search(_CLAIMED, event.body)):
                    self._job = named[1]
                if "NOTE" in types and not task:
                    self._notes.append(event.id)
                if types & set(FILE_TYPES):
                    self._paths.update(touch.moved_to or touch.path for touch in read_paths(event.body))
        self.task = known or bracketed or carried

    def _own_events(self, earlier_tasks: set[str]) -> Iterator[tuple[LogEvent, str | None]]:
        """Each with its task. Not those of an earlier turn's task, which a hook may have written late."""
        roster = Roster(aliases=self._project.settings.agent_aliases)
        own_groups = {roster.group(name) for name in (self._project.author, self._story.harness)}
        still_open, others_tasks = bodies.OpenTasks(), set()
        for event in self._events:
            author, types, task = event.header.agent, event.header.types, named_task(event.body)
            if "WORK_START" in types:
                still_open.start(event.id, author)
            task = still_open.end(author, task) if "WORK_END" in types else task or still_open.latest(author)
            session = re.search(_SESSION_NAMED, event.body)
            is_others = roster.group(author or "") not in own_groups or (
                session and session[1] != self._story.key
            )
            if "WORK_START" in types and (is_others or (task in earlier_tasks and read_turn(event.body))):
                others_tasks.add(task)
            if not is_others and task not in others_tasks:
                yield event, task

    def _is_in_the_turn(self, event: LogEvent) -> bool:
        story, turn = self._story, self._turn
        has_begun = event.stamp >= turn.began_at[: len(event.stamp) or 16] and event.id not in self._earlier
        has_ended = story.ended_at and event.stamp[:16] > story.ended_at[:16]
        return turn is story.turns[-1] and has_begun and not has_ended
