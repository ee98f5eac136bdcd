"""The `aimemory` program. Only the module of the command that was asked for is imported.

A hook runs after each of an agent's tools, so it is dispatched before typer is loaded.
"""

import atexit
import gc
import sys
from collections.abc import Iterable

TYPE_CHECKING = False
if TYPE_CHECKING:
    import typer

# The commands as --help lists them, each with the module whose `app` holds it.
GROUPS = {
    "Every day": {
        "status": "status",
        "projects": "setup",
        "search": "search",
        "why": "history",
        "decisions": "history",
        "events": "history",
        "handoff": "handoff",
        "continue": "sessions",
        "memory": "memory",
        "sessions": "sessions",
    },
    "For agents": {
        "start": "tasks",
        "log": "log",
        "end": "tasks",
        "wait": "wait",
        "context": "search",
        "serve": "serve",
    },
    "Set-up": {
        "init": "init",
        "demo": "setup",
        "connect": "harnesses",
        "capture": "harnesses",
        "meaning": "meaning",
        "obsidian": "obsidian",
        "service": "service",
        "upgrade": "setup",
        "uninstall": "setup",
    },
    "Upkeep": {
        "doctor": "upkeep",
        "sync": "sync",
        "rotate": "upkeep",
        "digest": "upkeep",
        "unmerged": "upkeep",
        "erase": "erase",
        "export": "upkeep",
        "import": "upkeep",
    },
}
UNLISTED = {"hook": "harnesses", "merge-driver": "merge_driver"}  # only hooks and git call these
COMMANDS = {name: module for group in (*GROUPS.values(), UNLISTED) for name, module in group.items()}


def main() -> None:
    # The garbage collector's passes at import and at exit would take a sixth of a quick command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from aimemory_vault.hook import run_hook

        run_hook(arguments[1:])
        return
    from aimemory_vault.cli.frame import run

    arguments = _command_first(arguments) or ["--help"]
    run(build_app(arguments[:1] if arguments[0] in COMMANDS else COMMANDS), "aimemory", arguments)


def build_app(commands: Iterable[str] = COMMANDS) -> "typer.Typer":
    from aimemory_vault.cli.frame import program_of

    return program_of({name: COMMANDS[name] for name in commands}, GROUPS)


def _command_first(arguments: list[str]) -> list[str]:
    """People put the common options before the command too; move them behind it."""
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in ("--vault", "--agent", "--json"):
        start += 1 if arguments[start] == "--json" or "=" in arguments[start] else 2
    end = arguments.index("--", start) if "--" in arguments[start:] else len(arguments)
    return arguments[start:end] + arguments[:start] + arguments[end:]
