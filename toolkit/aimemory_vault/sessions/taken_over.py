"""Whether work at which one session stopped was finished later."""

import json

from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.handoffs.jobs import done_by_another
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.model import ANSWERED
from aimemory_vault.sessions.tables import TurnOf
from aimemory_vault.sessions.wording import STOPPED_ON_A_QUESTION
from aimemory_vault.tasks import tables as tasks

_MOST_LATER = 10  # turns that are looked at
_OF_SESSIONS = f"""SELECT id, task, instr(body, ?2) AS is_question FROM events e
    WHERE id {AMONG} AND (is_question OR EXISTS (SELECT 1 FROM session_turns WHERE task = e.task))"""
_SETTLED_HANDOFF = """SELECT 1 FROM handoffs INDEXED BY continuations
    WHERE status IN ('answered', 'closed') AND topic GLOB 'continue-*' AND instr(data, ?)"""


def still_stuck(db: Db) -> list[str]:
    """The ids of the blocked and partial ends whose work nobody has finished, newest first."""
    ends = tasks.stuck_ends(db)
    settled = done_by_another(db, ends)
    for end, task, is_question in db.execute(_OF_SESSIONS, (json.dumps(ends), STOPPED_ON_A_QUESTION)):
        if _has_moved_on(db, sessions.turns_of_task(db, task), is_question):
            settled.add(end)
    return [end for end in ends if end not in settled]


def _has_moved_on(db: Db, turns: list[TurnOf], is_question: bool) -> bool:
    """A question is stuck only if its session is known to have ended with no reply, so never in a clone."""
    if is_question:
        session = sessions.by_key(db, turns[-1].key) if turns else None
        if not session or not session.ended_at or session.turn_count > turns[-1].turn:
            return True
    return is_finished(db, turns[-1])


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
