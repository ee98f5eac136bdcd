"""What must hold once the players have stopped. Each check gives its faults."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from team.checkout import Checkout
from team.ledger import PRIVATE_WORD, Ledger
from team.processes import run


def events_are_there_once(checkout: Checkout, ledger: Ledger) -> Iterator[str]:
    events = json.loads(checkout.command("events -n0 --json").output)["result"]["events"]
    ledger.done["rotations"] = sum(event["body"].startswith("Rotated") for event in events)

    def bodies(kind: str, agent: str = "") -> str:
        return "\n".join(e["body"] for e in events if e["type"] == kind and agent in ("", e["agent"]))

    yield from _once(re.findall(r"note\d+x", bodies("NOTE")), ledger.notes, f"seen from {checkout.branch}")
    yield from _once(re.findall(r"request\d+x", bodies("WORK_START")), ledger.tasks, "task")
    yield from _once(
        re.findall(r"handoff_(urgent\d+x)\.ann", bodies("HANDOFF", "ann")), ledger.waiting, "handoff"
    )
    starts = [event["id"] for event in events if event["type"] == "WORK_START"]
    # A hook also ends a task for each commit, and again if its turn was made to go on. The last end counts.
    ends = re.findall(r"Task-id: (\S+)\n(.*)", bodies("WORK_END"))
    real = [task for task, status in ends if not re.search("Logged at the commit|Went on", status)]
    yield from _once([*real, *{task for task, _ in ends}.difference(real)], starts, "end of a task")


def prompts_are_captured_once(store: Path, ledger: Ledger) -> Iterator[str]:
    entries = [entry for log in store.glob("captured/*.log") for entry in log.read_text().split("\n### ")]
    prompts = "".join(entry for entry in entries if "PROMPT" in entry.partition("\n")[0])
    yield from _once(re.findall(r"request\d+x", prompts), ledger.prompts, "captured prompt")
    for failures in store.glob("hooks/failures.log"):
        yield from (f"a hook failed: {line}" for line in failures.read_text().splitlines())


def nothing_private_is_in_git(checkout: Checkout) -> Iterator[str]:
    files = run(f"git grep -il --untracked {PRIVATE_WORD}", checkout.folder).output.splitlines()
    names = checkout.git("git ls-files --cached --others --exclude-standard").splitlines()
    commits = checkout.git(f"git log --format=%h -i -G{PRIVATE_WORD}").split()
    for place in [*files, *(name for name in names if PRIVATE_WORD in name), *commits]:
        yield f"a private word on {checkout.branch}: {place}"


def notes_equal_a_fresh_build(home: Checkout) -> Iterator[str]:
    vault, grown = home.folder / "AIMemory", home.folder.with_name("grown")
    # A rotation that was killed leaves duplicates, which the next one keeps in a rescued log.
    yield from (f"rescued for no reason: {path.name}" for path in vault.glob("rescued/**/*.md"))
    shutil.move(vault / "generated", grown)
    for cache in home.folder.parent.rglob("*.sqlite*"):
        cache.unlink()
    home.command("sync")
    for line in run(f"diff -r {grown} generated", vault).output.splitlines():
        yield f"not as a fresh build: {line}"


def _once(found: list[str], expected: Iterable[str], what: str) -> Iterator[str]:
    counts = Counter(found)
    yield from (f"lost: {word} ({what})" for word in expected if word not in counts)
    yield from (f"doubled: {word} ({what})" for word, count in counts.items() if count > 1)
