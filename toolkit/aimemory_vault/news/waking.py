"""Waking an idle session with the answer to its own question, where its harness can.

The harness runs this in the background at each turn's end. It stays only while such a question is open.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

from aimemory_vault.base.database import is_ready
from aimemory_vault.base.processes import calling_process, is_running
from aimemory_vault.base.vault import Vault
from aimemory_vault.harnesses.base import WAKE_SECONDS
from aimemory_vault.news.handoffs import HandoffNews
from aimemory_vault.news.hook import WENT_ON, tell
from aimemory_vault.news.stats import may_bring_news, take_stats
from aimemory_vault.news.wait import is_being_typed
from aimemory_vault.project import Project
from aimemory_vault.sessions.caller import Caller
from aimemory_vault.sessions.live import live_session

_WAKER = "waker"  # names the one process that waits for a session
_PAUSE = 0.5
_FULL_CHECK_SECONDS = 60
_SPARE_SECONDS = 120  # so that it ends before its harness would kill it


def wait_to_wake(caller: Caller, say: Callable[[str], object]) -> bool:
    """Whether it has said an answer."""
    home = Project(Vault(Path(caller.paths.root)), session=caller).home
    token, harness = os.urandom(8), calling_process()
    caller.delivered.write(_WAKER, token)
    deadline, checked_at = time.time() + WAKE_SECONDS - _SPARE_SECONDS, 0.0
    store, root = caller.paths.store, caller.paths.root
    stats, files, said = take_stats(root), list[str](), list[object]()

    def is_needed() -> bool:
        is_open = harness and is_running(harness.mark) and live_session(store, caller.session or "")
        return bool(is_open) and caller.delivered.read(_WAKER) == token and time.time() < deadline

    while is_needed() and home.vault.settings().delivery:
        before, stats = stats, take_stats(root, files, stats)
        if may_bring_news(before, stats):
            checked_at = 0
        if time.time() - checked_at > _FULL_CHECK_SECONDS and is_ready(home.vault):
            with home.reading() as db:
                news = HandoffNews(db, caller)
                questions, answers = news.questions()
                files = news.files_of(questions)
            # As at a turn's end, agents get one go for each prompt, so that two cannot keep each other going.
            answers = [n for n in answers if n.is_from_user or WENT_ON not in caller.delivered]
            if not answers and not any(question.waiting for question in questions):
                break
            if not answers:
                checked_at = time.time()
            elif not any(map(is_being_typed, files)) and is_needed():
                # The harness wraps the text in tags, which nobody's words may close.
                tell(caller, answers, lambda text: said.append(say(text.replace("<", "‹"))))
                if said:
                    caller.delivered.add(WENT_ON)
                    break
        time.sleep(_PAUSE)
    return bool(said)
