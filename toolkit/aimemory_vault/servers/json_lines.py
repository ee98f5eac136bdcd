"""The tools as one JSON request a line, for programs that have no MCP client."""

import json
import sys
from collections.abc import Sequence
from typing import Any

from aimemory_vault import __version__
from aimemory_vault.base.limits import MB
from aimemory_vault.base.problems import Failure, WrongUsage, envelope
from aimemory_vault.servers.calling import Client, answer, checked, description_of, schema_of
from aimemory_vault.servers.tools import WRITING, Tool

REQUEST_BYTES = 1 * MB
_KEYS = {"id", "jsonrpc", "method", "params", "approved", "dry_run"}
_SHAPE = 'send one object a line, such as {"id": 1, "method": "capabilities"}'


def serve_json_lines(client: Client, tools: Sequence[Tool]) -> None:
    by_name = {tool.__name__: tool for tool in tools}
    while line := sys.stdin.buffer.readline(REQUEST_BYTES + 1):
        rest = line
        while len(rest) > REQUEST_BYTES and not rest.endswith(b"\n"):  # the rest of an overlong line
            rest = sys.stdin.buffer.readline(REQUEST_BYTES + 1)
        if line.strip():
            print(json.dumps(_respond(client, by_name, line)), flush=True)


def _respond(client: Client, tools: dict[str, Tool], line: bytes) -> dict[str, Any]:
    try:
        request = _parsed(line)
    except WrongUsage as error:
        return {"id": None, **envelope(None, [], error.problem)}
    return {"id": request.get("id"), **answer(lambda: _dispatch(client, tools, request))}


def _parsed(line: bytes) -> dict[str, Any]:
    if len(line) > REQUEST_BYTES:
        raise WrongUsage("too_large", f"a request is over {REQUEST_BYTES // MB} MB", "send less text")
    try:
        request = json.loads(line)
        json.dumps(request, ensure_ascii=False, allow_nan=False).encode()  # no NaN, no lone surrogate
    except (ValueError, RecursionError) as error:
        raise WrongUsage("bad_request", f"the line is not JSON ({error})", _SHAPE) from error
    if not isinstance(request, dict):
        raise WrongUsage("bad_request", "the line is not a JSON object", _SHAPE)
    return request


def _dispatch(client: Client, tools: dict[str, Tool], request: dict[str, Any]) -> object:
    method, params = request.get("method"), request.get("params") or {}
    if not isinstance(method, str) or not isinstance(params, dict):
        raise WrongUsage("bad_request", "`method` must be a string and `params` an object", _SHAPE)
    if method == "capabilities":
        return {"version": __version__, "methods": list(map(_described, tools.values()))}
    if method not in tools:
        hint = f"use capabilities, {', '.join(tools)}"
        raise WrongUsage("unknown_method", f"there is no method '{method[:60]}'", hint)
    if unknown := request.keys() - _KEYS:  # a mistyped `dry_run` must not let a write through
        raise WrongUsage("bad_request", f"a request has no key '{min(unknown)[:60]}'", _SHAPE)
    # Both switches may stand beside `params` or among them, and a preview in either place wins.
    approved = params.pop("approved", request.get("approved"))
    dry_run = params.pop("dry_run", None) or request.get("dry_run")
    tool = tools[method]
    arguments = checked(params | {"dry_run": dry_run} if tool in WRITING else params, schema_of(tool))
    if tool in WRITING and not dry_run and approved is not True:
        hint = 'preview it with "dry_run": true, then send it with "approved": true'
        raise Failure("approval_required", f"{method} writes to the vault", hint)
    return client.call(tool, arguments)


def _described(tool: Tool) -> dict[str, Any]:
    name, writes = tool.__name__, tool in WRITING
    return {"name": name, "description": description_of(tool), "writes": writes, "params": schema_of(tool)}
