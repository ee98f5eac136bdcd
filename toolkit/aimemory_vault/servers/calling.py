"""A tool's schema and arguments, and running it so that every outcome is an envelope of bounded size."""

import json
import os
import traceback
from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from typing import Any, Literal, get_args, get_origin

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.limits import KB
from aimemory_vault.base.problems import (
    Failure,
    Problem,
    WrongUsage,
    collecting_warnings,
    envelope,
    failure_of,
)
from aimemory_vault.base.vault import Vault, find_vault
from aimemory_vault.command import carry_out
from aimemory_vault.log.format import checked_agent
from aimemory_vault.project import Project
from aimemory_vault.servers.tools import MOST_TEXT_BYTES, WRITING, Tool, start
from aimemory_vault.sessions.caller import served_session
from aimemory_vault.sessions.live import live_session

RESULT_BYTES = 64 * KB
_CUT = Problem("truncated", "the result was cut to fit", "narrow the request, or read the file that it names")
_NAMES = {str: "string", int: "integer", bool: "boolean", list: "array"}
_OF_A_WRITER = (
    Parameter("agent", Parameter.KEYWORD_ONLY, default=None, annotation=str | None),
    Parameter("dry_run", Parameter.KEYWORD_ONLY, default=False, annotation=bool),
)


@dataclass
class Client:
    path: str | None  # of the vault, looked up at each call so that a server can start before `init`
    agent: str | None  # the author of calls that name none

    def call(self, tool: Tool, arguments: dict[str, Any]) -> object:
        vault, named, dry_run = self._vault(), arguments.pop("agent", None), arguments.pop("dry_run", False)
        agent = checked_agent(named) if named else self.agent
        project = Project(vault, agent, dry_run, served_session(vault.paths), is_served=True)
        if tool in WRITING and not project.caller.agent:
            hint = "pass `agent`, your model id, or call `start` first"
            raise WrongUsage("no_agent", "no author is named", hint)
        result = carry_out(project, lambda: tool(project, **arguments))
        project.after_output()
        if tool is start and not project.dry_run:
            self.agent = agent
        return result

    def _vault(self) -> Vault:
        """That of the checkout where the session now works. A harness moves it without telling its server."""
        paths = find_vault(self.path).paths
        session = live_session(paths.store, served_session(paths).session or "")
        if session and os.path.isdir(session.vault) and os.path.isdir(session.project):
            paths = session.paths_in(paths.store)
        os.chdir(paths.project)  # the paths in calls are the project's
        return find_vault(paths.root)


def answer(act: Callable[[], object]) -> dict[str, Any]:
    with collecting_warnings() as warnings:
        try:
            return _bounded(envelope(act(), warnings[:10]))
        except (Failure, OSError) as error:
            problem = failure_of(error).problem
        except Exception as error:  # one call must not end the server
            traceback.print_exc()
            hint = "this is a fault in aimemory-vault; please report it"
            problem = Problem("internal_error", repr(error), hint)
    return envelope(None, warnings[:10], problem._replace(message=problem.message[:2000]))


def parameters_of(tool: Tool) -> list[Parameter]:
    """Those that a caller gives, so not the project."""
    own = list(signature(tool).parameters.values())[1:]
    return [*own, *_OF_A_WRITER] if tool in WRITING else own


def description_of(tool: Tool) -> str:
    return " ".join((tool.__doc__ or "").split())


def schema_of(tool: Tool) -> dict[str, Any]:
    parameters = parameters_of(tool)
    return {
        "type": "object",
        "properties": {parameter.name: _schema(parameter.annotation) for parameter in parameters},
        "required": [parameter.name for parameter in parameters if parameter.default is parameter.empty],
        "additionalProperties": False,
    }


def checked(arguments: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """A null counts as left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    faults = [f"{name} is missing" for name in schema["required"] if name not in given]
    for name, value in given.items():
        if name not in schema["properties"]:
            faults.append(f"{name} is not a parameter")
        elif not _fits(value, expected := schema["properties"][name]):
            faults.append(f"{name} must be: {', '.join(expected.get('enum', [expected['type']]))}")
    if faults:
        raise WrongUsage("bad_params", "; ".join(faults), "the method `capabilities` gives each schema")
    return given


def _bounded(whole: dict[str, Any]) -> dict[str, Any]:
    items, characters, cut = 64, MOST_TEXT_BYTES, whole
    warnings = [*whole["warnings"], _CUT._asdict()]
    while len(json.dumps(cut, ensure_ascii=False).encode(errors="replace")) > RESULT_BYTES and items:
        cut = whole | {"result": _cut(whole["result"], items, characters), "warnings": warnings}
        items, characters = items // 2, characters // 2
    return cut


def _cut(value: Any, items: int, characters: int) -> Any:
    if isinstance(value, dict):
        return {key: _cut(item, items, characters) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut(item, items, characters) for item in value[:items]]
    return value[:characters] if isinstance(value, str) else value


def _schema(annotation: Any) -> dict[str, Any]:
    origin, inner = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return {"type": "string", "enum": list(inner)}
    if origin is Sequence:
        return {"type": "array", "items": _schema(inner[0])}
    return _schema(inner[0]) if origin else {"type": _NAMES[annotation]}


def _fits(value: Any, schema: dict[str, Any]) -> bool:
    if _NAMES.get(type(value)) != schema["type"] or value not in schema.get("enum", [value]):
        return False
    return all(_fits(item, schema["items"]) for item in value) if "items" in schema else True
