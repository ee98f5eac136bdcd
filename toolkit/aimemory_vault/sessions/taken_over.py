"""Whether work at which one session stopped was finished later."""

from aimemory_vault.base.database import Db, column
from aimemory_vault.handoffs.jobs import is_done_by_another
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.model import ANSWERED
from aimemory_vault.sessions.tables import TurnOf
from aimemory_vault.sessions.wording import STOPPED_ON_A_QUESTION
from aimemory_vault.tasks import tables as tasks

_MOST_LATER = 10  # turns that are looked at
_SETTLED_HANDOFF = """SELECT 1 FROM handoffs
    WHERE status IN ('answered', 'closed') AND topic GLOB 'continue-*' AND instr(data, ?)"""


def still_stuck(db: Db) -> list[str]:
    """The ids of the blocked and partial ends whose work nobody has finished, newest first."""
    ends = [end for end in tasks.stuck_ends(db) if not is_done_by_another(db, end)]
    if not sessions.latest(db, 1):
        return ends
    return [end for end in ends if not _has_moved_on(db, end)]


def _has_moved_on(db: Db, end: str) -> bool:
    """A question waits for the user instead, and is stuck only if its session ends with no reply."""
    turns = sessions.turns_of_task(db, tasks.ended_by(db, end) or "")
    if turns and column(
        db, "SELECT 1 FROM events WHERE id = ? AND instr(body, ?)", end, STOPPED_ON_A_QUESTION
    ):
        session = sessions.by_key(db, turns[-1].key)
        if session and (not session.ended_at or session.turn_count > turns[-1].turn):
            return True
    return bool(turns) and is_finished(db, turns[-1])


def is_finished(db: Db, stopped: TurnOf) -> bool:
    """A turn that took it up got to the end, or the handoff that `aimemory continue` wrote is settled.

    Files in common are no evidence, since other work changes them too.
    """
    attempts = [stopped]
    for attempt in attempts:
        if column(db, _SETTLED_HANDOFF, f"(session {attempt.key})"):
            return True
        for successor in (turn for turn in _successors(db, attempt) if turn not in attempts):
            if _finishes(db, successor, stopped):
                return True
            attempts.append(successor)
    return False


def _successors(db: Db, stopped: TurnOf) -> list[TurnOf]:
    """The next turn or session if it was told to go on, and any that was given the same request."""
    own = sessions.turns_after(db, stopped, _MOST_LATER)
    others = sessions.begun_after(db, stopped, _MOST_LATER)
    next_ones = own[:1] or [turn for turn in others if turn.began_at == others[0].began_at]
    request = stopped.request.casefold()
    again = [turn for turn in (*own, *others) if request and turn.request.casefold() == request]
    return [turn for turn in next_ones if _goes_on(db, turn) and turn not in again] + again


def _goes_on(db: Db, turn: TurnOf) -> bool:
    story = sessions.story_of(db, turn.key)
    return bool(story and story.turns[turn.turn - 1].goes_on)


def _finishes(db: Db, successor: TurnOf, stopped: TurnOf) -> bool:
    story = sessions.story_of(db, successor.key)
    turns = story.turns[successor.turn - 1 :] if story else []
    turn = next((turn for turn in turns if not turn.question), None)  # a reply carries it on
    if not turn or turn.outcome != ANSWERED:
        return False
    if task := tasks.by_id(db, turn.task):
        return task.status == "complete"
    return not stopped.task or bool(turn.files or turn.commits)  # words alone finish no task
