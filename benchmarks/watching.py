"""How soon the watcher shows an append, and what it costs at rest."""

import datetime
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import psutil
from story import AGENTS, Story, event_text
from timing import BIN, QUIET, p_now

from aimemory_vault.log.format import read_log

APPENDS = 40
REST_SECONDS = 60


@contextmanager
def watching(vault: Path) -> Iterator[psutil.Process]:
    with subprocess.Popen([BIN / "vault-sync", vault], **QUIET) as watcher:
        try:
            yield psutil.Process(watcher.pid)
        finally:
            watcher.terminate()


def watcher_rows(watcher: psutil.Process, vaults: Sequence[Path], target: float) -> list[str]:
    """It watches from the first vault. Waiting is timed by the wall clock."""
    p95 = statistics.quantiles(_latencies(vaults[0], vaults, Story(vaults[0])), n=20)[-1]
    time.sleep(2)
    watcher.cpu_percent()
    time.sleep(REST_SECONDS)
    busy, megabytes, p = watcher.cpu_percent(), watcher.memory_info().rss / 2**20, p_now()
    return [
        f"| watcher, append to note, p95 | {p95 * 1000:.0f} ms, {p95 / p:.1f} P | {target} |",
        f"| watcher at rest | {busy:.1f}% of a core, {megabytes:.0f} MB | 1%, 200 MB |",
    ]


def _latencies(home: Path, vaults: Sequence[Path], story: Story) -> Iterator[float]:
    """The vaults take turns, and every fifth event is a handoff."""
    for number in range(APPENDS + 1):
        kind, body = "NOTE", story.words(30)
        if number % 5 == 4:
            kind, body = "HANDOFF", f"→ {AGENTS[1]}: See handoff_timed-{time.time_ns()}.{AGENTS[0]}.md."
        data = event_text(now := datetime.datetime.now(), AGENTS[0], kind, body).encode()
        name = f"{now:%Y-%m}/{now:%Y-%m-%d %H%M} {kind} {read_log(data, '').events[0].id}.md"
        time.sleep(1)
        began = time.perf_counter()
        with open(vaults[number % len(vaults)] / "work.log", "ab") as log:
            log.write(data)
        _wait_for((home / "generated/events" / name).exists)
        if number:  # the first has met the watcher starting
            yield time.perf_counter() - began
        else:
            time.sleep(5)


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("the watcher did not catch up")
        time.sleep(0.002)
