"""The time of everyday commands and hooks against their targets, beside that of any other release.

docs/performance.md has the method. A kept folder is built once, and used again.
"""

import argparse
import datetime
import itertools
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import busy_year
from story import AGENTS, Story, event_text, write_vault
from timing import BIN, first_on_path, isolate, one_p, run
from watching import watcher_rows, watching
from window import QUESTION, Window

from aimemory_vault.sessions.format import compose_entry

LONG_SESSION = 2000
Work = tuple[Callable[[], float], tuple[float | None, float | None]]  # with its targets: usual, busy year


class Team:
    """One program's copy of the repository. It works in the last checkout."""

    def __init__(self, program: Path, folder: Path, checkouts: int) -> None:
        self.program, self.home = program, folder / "shop"
        self.trees = [folder / f"tree-{number}" for number in range(1, checkouts)]
        self.here, self.numbers = [self.home, *self.trees][-1], itertools.count()

    def set_up(self, story: Path, is_busy: bool) -> float:
        """The time of its first sync."""
        shutil.copytree(story, self.home)
        run("sh", "-c", "git init -qb main && git add -A && git commit -qm 'A month'", cwd=self.home)
        if is_busy:
            busy_year.write_sessions(self.home)
        first_sync = self.command("sync", cwd=self.home)
        for arguments in (["connect", "claude"], ["capture", "log"]):
            self.command(*arguments, cwd=self.home)
        run("sh", "-c", "git add -A && git commit -qm Connect", cwd=self.home)
        for tree in self.trees:
            run("git", "worktree", "add", "-q", tree, cwd=self.home)
            self.append(tree)
        self.command("sync", cwd=self.home)
        for tree in self.trees:  # until git has looked once, it reads every file of a new checkout
            run("git", "status", cwd=tree)
        return first_sync

    def command(self, *arguments: str, cwd: Path | None = None) -> float:
        first_on_path(self.program.parent)
        return run(self.program, *arguments, cwd=cwd or self.here)[0]

    def append(self, tree: Path | None = None) -> None:
        """As an agent without the toolkit does."""
        now = datetime.datetime.now()
        with open((tree or self.here) / "AIMemory/work.log", "a", encoding="utf-8") as log:
            log.write(event_text(now, AGENTS[2], "NOTE", f"Checked the till at {now}."))

    def works(self) -> dict[str, Work]:
        def after_append(*arguments: str) -> float:
            self.append()
            return self.command(*arguments)

        def end() -> float:
            self.command("log", "WORK_START", f"Task: till {next(self.numbers)}", "--agent", AGENTS[0])
            (self.here / "till.py").write_text(str(next(self.numbers)))
            return self.command("end", "The till adds up.", "--status", "complete", "--agent", AGENTS[0])

        def start() -> float:
            window.send("SessionEnd", reason="other")
            window.session = next(window.ids)
            return window.send("SessionStart", source="startup")[0]

        def late_turn_end() -> float:
            if not grown:
                start()
                window.turn_end()
                grown.append(max(self.home.glob(".git/aimemory/captured/*.log"), key=os.path.getmtime))
                now = f"{datetime.datetime.now():%Y-%m-%dT%H:%M:%S}"
                with open(grown[0], "ab") as log:
                    for entry in busy_year.turns(Story(self.home), LONG_SESSION):
                        log.write(compose_entry(entry, now, Window.AGENT))
            return window.turn_end()

        window, grown = Window(self.here), []
        readers = {
            "`status`": ["status"],
            "`search`": ["search", QUESTION],
            "the brief": ["start", "--peek", "--agent", AGENTS[1]],
        }
        works: dict[str, Work] = {
            "`log`": (lambda: self.command("log", "NOTE", "One more line.", "--agent", AGENTS[0]), (10, 10))
        }
        for name, arguments in readers.items():
            works[name] = (lambda words=arguments: self.command(*words), (15, 24))
            works[f"{name} after an append"] = (lambda words=arguments: after_append(*words), (15, 24))
        return works | {
            "`sync` with nothing to do": (lambda: self.command("sync"), (17, None)),
            "`sync` after an append": (lambda: after_append("sync"), (None, None)),
            "`end`": (end, (None, None)),
            "the start hook": (start, (14, 24)),
            "hook at a prompt": (window.next_prompt, (14, 24)),
            "hook after a shell command": (lambda: window.shell()[0], (3.5, 4)),
            "hook after an edit": (window.edit, (3.5, 4)),
            "hook at a turn's end": (window.turn_end, (24, 40)),
            f"the same after {LONG_SESSION:,} turns": (late_turn_end, (24, 40)),
        }


def compare(teams: list[Team], given: argparse.Namespace, only: str, remark: str = "") -> None:
    """The programs take turns with each other and with P. The first round only warms up."""
    works = [team.works() for team in teams]
    for name in (name for name in works[0] if any(words in name for words in only.split(","))):
        rounds = []
        for _ in range(given.rounds + 1):
            rounds.append([])
            for team, work in zip(teams, works, strict=True):
                first_on_path(team.program.parent)
                rounds[-1].append(work[name][0]())
            rounds[-1].append(one_p())
        *seconds, p = map(statistics.median, zip(*rounds[1:], strict=True))
        figures = (f"{taken * 1000:.0f} ms, {taken / p:.1f} P |" for taken in seconds)
        print(f"| {name}{remark} |", *figures, f"{works[0][name][1][given.busy] or ''} |", flush=True)


def main(given: argparse.Namespace, folder: Path) -> None:
    isolate(folder)
    programs = [*given.others, BIN / "aimemory"]
    checkouts = busy_year.CHECKOUTS if given.busy else 4
    teams = [Team(program, folder / str(number), checkouts) for number, program in enumerate(programs)]
    print("| Work |", *(f"{run(program, '--version')[1].strip()} |" for program in programs), "Target |")
    print("|---|" + "--:|" * (len(programs) + 1))
    if not (story := folder / "story").exists():
        if given.busy:
            archived = busy_year.EVENTS - busy_year.LOGS * busy_year.EVENTS_IN_A_LOG
            write_vault(story / "AIMemory", archived, rotated=True)
            busy_year.write_logs(story / "AIMemory")
        else:
            write_vault(story / "AIMemory", given.events, rotated=False)
        print(
            "| first sync |",
            *(f"{team.set_up(story, given.busy):.1f} s |" for team in teams),
            "|",
            flush=True,
        )
    compare(teams, given, given.only)
    if given.only in "watcher":
        vaults = [checkout / "AIMemory" for checkout in (teams[-1].home, *teams[-1].trees)]
        with watching(vaults[0]) as watcher:
            print(*watcher_rows(watcher, vaults, 14 if given.busy else 8), sep="\n", flush=True)
            if not given.others:  # the watcher writes the notes, which a turn's end otherwise does
                compare(teams, given, "turn", ", with a watcher")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000, help="all in one work.log")
    parser.add_argument("--busy", action="store_true", help="a busy year instead")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    parser.add_argument("--only", default="", metavar="WORDS,WORDS", help="the rows that hold these")
    parser.add_argument("others", nargs="*", type=Path, metavar="OTHER_AIMEMORY")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (place := (options.keep or Path(temporary)).resolve()).mkdir(exist_ok=True)
        main(options, place)
