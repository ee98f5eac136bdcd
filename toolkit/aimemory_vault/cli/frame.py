"""What every command shares: its options and input, its two kinds of output and its exit codes."""

import gc
import importlib
import inspect
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from threading import Timer
from typing import Annotated, Any, BinaryIO, NamedTuple, NoReturn, TextIO

import typer
from typer import Option
from typer.core import TyperCommand, TyperGroup, TyperOption

from aimemory_vault import __version__
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.inert import printable
from aimemory_vault.base.limits import DOCUMENT_BYTES
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import (
    Failure,
    Problem,
    WrongUsage,
    collecting_warnings,
    envelope,
    failure_of,
    warn,
)
from aimemory_vault.base.system import is_reader_gone, is_terminal, prepare_output
from aimemory_vault.base.vault import Vault, find_vault
from aimemory_vault.command import carry_out
from aimemory_vault.log.agents import USER
from aimemory_vault.log.format import checked_agent
from aimemory_vault.project import Project

VaultOption = Annotated[
    str | None, Option("--vault", metavar="PATH", help="The project or its vault. Default: the nearest.")
]
AgentOption = Annotated[
    str | None,
    Option("--agent", metavar="ID", help="Default: $AIMEMORY_AGENT, this session's agent, or user."),
]
DryRunOption = Annotated[bool, Option("--dry-run", help="Show what would change, and change nothing.")]
YesOption = Annotated[bool, Option("--yes", "-y", help="Take the answer to be yes.")]

# The filters of listings and searches.
By = Annotated[str | None, Option("--by", metavar="ID", help="Only this author, label or alias.")]
Type = Annotated[str | None, Option("--type", metavar="TYPE", help="Only this type, such as NOTE.")]
Since = Annotated[
    str | None, Option("--since", metavar="DAY", help="From YYYY-MM-DD, today, yesterday or 7d.")
]
Until = Annotated[str | None, Option("--until", metavar="DAY", help="Up to and including this day.")]
Day = Annotated[str | None, Option("--date", metavar="DAY", help="Only this day.")]
File = Annotated[str | None, Option("--file", metavar="PATH", help="Only what touched this file or folder.")]

AGENT, DRY_RUN = "agent", "dry_run"
_COMMON_OPTIONS = {
    AGENT: (AgentOption, None),
    DRY_RUN: (DryRunOption, False),
    "vault": (VaultOption, None),
    "as_json": (Annotated[bool, Option("--json", help="Print one JSON object.")], False),
}

_WARNINGS_SHOWN_PER_KIND = 3
_PATIENCE_SECONDS = 1

# No option looks like `- a point`, `-5` or `--force fails`.
_DASHED_TEXT = regex(r"-\w?\s|--[\w-]*\s|-\d|->|---")


class Heading(str):
    """A line that a terminal shows in bold."""


class Reply(NamedTuple):
    result: object  # for --json
    lines: Sequence[str]  # for people
    found_faults: bool = False  # a check ran and failed
    once_said: Sequence[Callable[[], None]] = ()  # done only when the output is out


Command = Callable[..., Reply]


def new_app(help_text: str | None = None) -> typer.Typer:
    # Help is plain text, since agents read it more often than people do.
    return typer.Typer(help=help_text, rich_markup_mode=None, pretty_exceptions_enable=False)


def new_group(app: typer.Typer, name: str, help_text: str) -> typer.Typer:
    app.add_typer(group := new_app(help_text), name=name)
    return group


def command(app: typer.Typer, name: str, *options: str) -> Callable[[Command], Command]:
    """Register a function that returns a Reply; it gains --json, and its failures are reported.

    One that takes a `project` also gains --vault, and AGENT and DRY_RUN if they are among the `options`.
    """

    def register(function: Command) -> Command:
        own = dict(inspect.signature(function).parameters)
        takes_project = bool(own.pop("project", None))

        def answer(**given: Any) -> int:
            act = partial(function, **{key: given[key] for key in own})
            return _answer(partial(_in_project, act, given) if takes_project else act, given["as_json"])

        common = [key for key in (*options, *["vault"] * takes_project, "as_json") if key not in own]
        parameters = [*own.values(), *map(_common_option, common)]
        vars(answer)["__signature__"] = inspect.Signature(parameters)
        answer.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        # The backspace keeps an example on one line.
        text = inspect.cleandoc(function.__doc__ or "").replace("\n\nExample", "\n\n\b\nExample")
        first_sentence = text.replace("\n", " ").partition(". ")[0] + "."
        app.command(name, cls=_TextCommand, help=text, short_help=first_sentence)(answer)
        return function

    return register


def program_of(commands: Mapping[str, str], groups: Mapping[str, Iterable[str]]) -> typer.Typer:
    """Only these commands, each from its module, since typer builds all that it is given."""

    class Program(TyperGroup):
        def format_commands(self, ctx: Any, formatter: Any) -> None:
            width = max(map(len, self.commands))
            for title, names in groups.items():
                listed = {name: self.commands[name] for name in names if name in self.commands}
                rows = [(name.ljust(width), one.short_help or one.help) for name, one in listed.items()]
                with formatter.section(title):
                    formatter.write_dl(rows)

    app = new_app("One memory for a project's coding agents. Begin with `aimemory init`.")
    epilog = "`aimemory COMMAND --help` explains a command, with an example."
    app.callback(cls=Program, epilog=epilog)(_program_options)
    for name, module in commands.items():
        source, part = importlib.import_module(f"{__package__}.{module}").app, new_app()
        part.registered_commands = [one for one in source.registered_commands if one.name == name]
        part.registered_groups = [one for one in source.registered_groups if one.name == name]
        app.add_typer(part)
    return app


def run(app: typer.Typer, program: str, arguments: Sequence[str]) -> NoReturn:
    gc.set_threshold(50_000)  # a large log is millions of objects with no cycles among them
    prepare_output()
    try:
        code = _exit_code(app, program, arguments)
        sys.stdout.flush()
    except OSError as error:
        code = 1
        if not is_reader_gone(error):
            cause = f"{error.filename or 'the output'} could not be written ({error.strerror})"
            with suppress(OSError):
                say(f"error: {cause}; whatever the command has changed stays so", sys.stderr)
        for stream in (sys.stdout, sys.stderr):  # or Python would try to write the rest again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(code)


def _exit_code(app: typer.Typer, program: str, arguments: Sequence[str]) -> Any:
    try:
        return app(list(arguments), program, standalone_mode=False)
    except typer.Abort:
        return 130
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        hint = f"see `{context.command_path if context else program} --help`"
        return _fail(WrongUsage("usage", error.format_message().rstrip("."), hint), [], "--json" in arguments)


def at_terminal() -> bool:
    """Whether there is a person to ask."""
    return is_terminal(sys.stdin) and is_terminal(sys.stdout) and "--json" not in sys.argv


def agrees(question: str, lines: Sequence[str], yes: bool) -> bool:
    """Shows what is to be done, and asks. On standard error, so that --json still prints one object."""
    say_all(lines, sys.stderr)
    if not yes and not at_terminal():
        raise Failure("approval_required", "nothing was changed, since there is nobody to ask", "pass --yes")
    return yes or typer.confirm(question, default=False)


def named_agent(agent: str | None) -> str | None:
    name = agent or os.environ.get("AIMEMORY_AGENT")
    return checked_agent(name) if name else None


def say(line: str, stream: TextIO | None = None) -> None:
    """Print text that may be anyone's."""
    text = printable(line)
    typer.echo(typer.style(text, bold=True) if isinstance(line, Heading) else text, stream or sys.stdout)


def say_all(lines: Iterable[str], stream: TextIO | None = None) -> None:
    for line in lines:
        say(line, stream)


def text_from(words: Sequence[str] | None, joiner: str = " ", optional: bool = False) -> str:
    """`-` means standard input; so do no words, unless the text is optional."""
    if words and list(words) != ["-"]:
        text = joiner.join(words)
        is_undecoded = re.search(r"[\udc80-\udcff]", text)  # bytes that the locale could not read
        return text_of(os.fsencode(text)) if is_undecoded else text
    if not sys.stdin or (not words and (optional or is_terminal(sys.stdin))):
        return ""
    return text_of(_read_once(sys.stdin.buffer))


def text_of(data: bytes) -> str:
    if len(data) > DOCUMENT_BYTES:
        hint = "keep it in a file, and name that"
        raise Failure("too_large", f"the text is over {DOCUMENT_BYTES:,} bytes", hint)
    decoded = decode(data)
    if decoded.damaged:
        message = "bytes that are not UTF-8 were replaced"
        warn(Problem("bad_bytes", message, "send UTF-8", "input", decoded.damaged[0]))
    return decoded.text


def _common_option(name: str) -> inspect.Parameter:
    annotation, default = _COMMON_OPTIONS[name]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def open_project(vault: Vault, agent: str | None = None, dry_run: bool = False) -> Project:
    """At a terminal the author is by default the user, who is told of work that takes long."""
    project = Project(vault, agent, dry_run, default_author=USER if is_terminal(sys.stdin) else None)
    if is_terminal(sys.stderr):
        project.default_author, project.progress = USER, _sign_of_life()
        project.while_reading = _saying_if_slow
    return project


def _in_project(act: Callable[[Project], Reply], given: dict[str, Any]) -> Reply:
    agent = named_agent(given[AGENT]) if AGENT in given else None
    project = open_project(find_vault(given["vault"]), agent, given.get(DRY_RUN, False))
    return carry_out(project, lambda: act(project))._replace(once_said=project.once_said)


@contextmanager
def _saying_if_slow() -> Iterator[None]:
    """Any command may be the first to read a large vault."""
    timer = Timer(_PATIENCE_SECONDS, say, ("Reading the vault…", sys.stderr))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _sign_of_life() -> Callable[[int, int], None]:
    """It may also be the first to index it for search, or to write its notes."""
    due = 0.0

    def report(done: int, total: int) -> None:
        nonlocal due
        now = time.monotonic()
        if due and now >= due:
            say(f"Writing notes: {done:,} of {total:,}" if total else "Indexing for search…", sys.stderr)
        if now >= due:
            due = now + 2 * _PATIENCE_SECONDS

    return report


def _answer(act: Callable[[], Reply], as_json: bool) -> int:
    with collecting_warnings() as warnings:
        try:
            reply = act()
        except BrokenPipeError:
            raise
        except (Failure, OSError) as error:
            return _fail(failure_of(error), warnings, as_json)
    if as_json:
        print(json.dumps(envelope(reply.result, warnings)))
    else:
        say_all(reply.lines)
        say_warnings(warnings)
    for then in reply.once_said:
        sys.stdout.flush()
        then()
    return int(reply.found_faults)


def _fail(failure: Failure, warnings: list[Problem], as_json: bool) -> int:
    if as_json:
        print(json.dumps(envelope(None, warnings, failure.problem)))
    else:
        say_warnings(warnings)
        say(f"error: {failure.problem}", sys.stderr)
    return failure.exit_code


def say_warnings(warnings: list[Problem]) -> None:
    for code in dict.fromkeys(warning.code for warning in warnings):
        alike = [warning for warning in warnings if warning.code == code]
        for warning in alike[:_WARNINGS_SHOWN_PER_KIND]:
            say(f"warning: {warning}", sys.stderr)
        if rest := alike[_WARNINGS_SHOWN_PER_KIND:]:
            say(f"warning: and {len(rest)} more like that (see --json)", sys.stderr)


class _TextCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Where text begins with a dash: the options with their values, then `--`, then all other words."""
        known = (option for option in self.params if isinstance(option, TyperOption))
        valued = {flag for option in known if not option.is_flag for flag in option.opts}
        if not any(map(_DASHED_TEXT.match, args)) or args[-1] in valued:
            return super().parse_args(ctx, args)
        options, words, remaining = list[str](), list[str](), iter(args)
        for argument in remaining:
            if argument == "--":
                words += remaining
            elif argument in valued:
                options += [argument, next(remaining)]
            elif argument.startswith("-") and argument != "-" and not _DASHED_TEXT.match(argument):
                options.append(argument)
            else:
                words.append(argument)
        return super().parse_args(ctx, [*options, "--", *words])


@lru_cache(maxsize=1)
def _read_once(stream: BinaryIO) -> bytes:
    """A command starts again if its cache fails."""
    return stream.read(DOCUMENT_BYTES + 1)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"aimemory-vault {__version__}")
        raise typer.Exit


_VERSION = Option("--version", callback=_show_version, is_eager=True, help="Show the version.")


def _program_options(version: Annotated[bool, _VERSION] = False) -> None:
    pass
