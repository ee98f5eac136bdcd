"""What a busy year leaves besides its archives: logs in sessions/, and captured sessions."""

import datetime
import itertools
from collections.abc import Iterator
from pathlib import Path

from story import AGENTS, Story, event_text

from aimemory_vault.sessions.format import (
    COMMAND,
    FILES,
    PLACE,
    PROMPT,
    SESSION_END,
    TURN_END,
    Entry,
    compose_entry,
)

EVENTS, CHECKOUTS, SESSIONS, LOGS = 100_000, 8, 5000, 2000
EVENTS_IN_A_LOG, TURNS = 5, 4


def write_logs(vault: Path) -> None:
    """Over the last four weeks, since older ones get folded into archives."""
    (vault / "sessions").mkdir()
    story, now = Story(vault), datetime.datetime.now()
    story.handoffs = itertools.count(EVENTS)
    events = itertools.islice(story.events(), 1, None)
    for left in range(LOGS, 0, -1):
        when = now - datetime.timedelta(minutes=20 * left)
        text = "".join(event_text(when, *event) for event in itertools.islice(events, EVENTS_IN_A_LOG))
        name = f"{when:%Y-%m-%dT%H-%M}__aimemory__00000000-{left:012x}.log"
        (vault / "sessions" / name).write_text(text, encoding="utf-8")


def write_sessions(project: Path) -> None:
    captured = project / ".git/aimemory/captured"
    captured.mkdir(parents=True)
    story, first = Story(project), datetime.datetime.now() - datetime.timedelta(days=365)
    for number in range(SESSIONS):
        began = first + datetime.timedelta(days=364 * number / SESSIONS)
        place = {"Harness": "claude", "Session": str(number), "Branch": "main", "Worktree": str(project)}
        entries = [Entry(PLACE, place), *turns(story, TURNS, edits=True), Entry(SESSION_END)]
        with open(captured / f"claude-{number:012x}.log", "wb") as log:
            for step, entry in enumerate(entries):
                at = began + datetime.timedelta(seconds=20 * step)
                log.write(compose_entry(entry, f"{at:%Y-%m-%dT%H:%M:%S}", AGENTS[0]))


def turns(story: Story, count: int, edits: bool = False) -> Iterator[Entry]:
    for number in range(count):
        turn = {"Turn": f"{number:012x}"}
        yield Entry(PROMPT, turn, story.words(25))
        for _ in range(5):
            if edits:
                yield Entry(FILES["modified"], paths=[story.file()])
            yield Entry(COMMAND, {"Command": story.words(6), "Result": "passed"})
        yield Entry(TURN_END, turn, story.words(60))
