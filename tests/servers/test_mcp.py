import asyncio
import json
import os
import subprocess

import psutil
from mcp import Client, StdioServerParameters

from driver import BIN, cache_files, init, result, run
from helpers import append, event, eventually, notes


def client(vault, *flags):
    arguments = ["serve", "--vault", str(vault.root), *flags]
    return Client(StdioServerParameters(command=str(BIN / "aimemory"), args=arguments, env=dict(os.environ)))


async def use(connection, tool, **arguments):
    reply = await connection.call_tool(tool, arguments)
    assert not reply.is_error, reply.content
    return json.loads(reply.content[0].text)["result"]


def test_three_agents_pass_a_review_while_the_watcher_runs(vault):
    """Ann is on MCP, bob on the command line, and cy has only `cat`."""
    init(vault.root)
    file = "handoff_oven.ann.md"

    def cat(kind, body):
        text = event(kind, body, "cy", "2099-01-01 09:00")
        subprocess.run("cat >> work.log", shell=True, input=text.encode(), cwd=vault.root, check=True)

    def expect(status, index_says, briefed):
        def is_shown():
            block = (vault.root / "INDEX.md").read_text().split("begin handoffs")[1].split("end handoffs")[0]
            line = "".join(line for line in block.splitlines() if line.startswith(f"- [[{file}"))
            in_notes = [note["status"] for note in notes(vault, "handoff") if note["topic"] == "oven"]
            return in_notes == [status] and (index_says in line if index_says else not line)

        eventually(is_shown)
        for name in ("ann", "bob", "cy"):
            brief = result(vault, "start", "--peek", "--agent", name)["text"]
            inbox = brief.partition("## Handoffs waiting for you")[2].partition("\n\n")[0]
            assert (f"show {file}`" in inbox) == (name in briefed)

    async def story():
        async with client(vault) as ann:
            await use(ann, "start", agent="ann", task="Fix the oven")
            await use(ann, "handoff_send", to="bob, cy", type="REVIEW_REQUEST", title="Oven", body="Safe?")
            expect("open", "to bob, cy, NORMAL, open", ["bob", "cy"])
            cat("HANDOFF_RECEIVED", f"← ann: {file}")
            expect("received", "to bob, cy, NORMAL, received", ["bob", "cy"])
            cat("HANDOFF_CLOSED", f"← ann: {file}\nCompleted: the door is fine")
            expect("received", "to bob, NORMAL, received", ["bob"])
            result(vault, "handoff", "reply", "oven", "Change the fuse.", "--agent", "bob")
            expect("answered", None, [])
            result(vault, "handoff", "close", "oven", "--agent", "bob")
            expect("closed", None, [])
            brief = (await use(ann, "brief"))["text"]
            assert "show handoff_oven-reply.bob.md`" in brief and "the door is fine" in brief
            assert "Change the fuse." in (await use(ann, "handoffs", name="oven-reply"))["text"]
            await use(ann, "handoff_update", name="oven-reply", action="close")
            await use(ann, "end", status="complete", summary="Fuse changed.")

    with subprocess.Popen([BIN / "vault-sync", vault.root], stderr=subprocess.DEVNULL) as watcher:
        try:
            asyncio.run(story())
        finally:
            watcher.terminate()
    assert [note["status"] for note in notes(vault, "task")] == ["complete"]
    assert run("sync", "--check", cwd=vault.project).returncode == 0


def test_read_only_offers_no_writing_tool_and_errors_carry_code_and_hint(vault):
    async def ask():
        async with client(vault, "--read-only") as connection:
            return (await connection.list_tools()).tools, await connection.call_tool(
                "handoffs", {"name": "x"}
            )

    tools, reply = asyncio.run(ask())
    reading = {"status", "brief", "search", "context", "why", "handoffs", "memory"}
    assert {tool.name for tool in tools} == reading
    assert all(tool.annotations.read_only_hint and len(tool.description) > 60 for tool in tools)
    assert (
        reply.is_error and "no_handoff" in reply.content[0].text and "handoff list" in reply.content[0].text
    )


def test_a_long_session_indexes_late_keeps_no_file_open_and_ends_with_its_input(vault):
    append(vault, *(event(body=f"oven {n}") for n in range(2000)))
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [BIN / "aimemory", "serve"], cwd=vault.project, stdin=pipe, stdout=pipe, text=True
    ) as server:

        def send(method, **message):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        assert "resources" not in send("initialize", id=0, params=hello)["capabilities"]
        send("notifications/initialized")
        assert not cache_files()
        open_files = set()
        for number in range(1, 2001):
            call = (
                {"name": "search", "arguments": {"query": "oven"}} if number % 50 == 1 else {"name": "memory"}
            )
            assert not send("tools/call", id=number, params=call).get("isError")
            open_files.add(psutil.Process(server.pid).num_fds())
        server.stdin.close()
        assert server.wait(30) == 0 and len(open_files) == 1


def test_a_write_with_an_unknown_argument_is_refused_rather_than_done_without_its_words(vault):
    init(vault.root)

    async def story():
        async with client(vault, "--agent", "ann") as ann:
            return await ann.call_tool("handoff_send", {"body": "Yes.", "to": "bob", "re": "oven"})

    reply = asyncio.run(story())
    assert reply.is_error and "reply_to" in reply.content[0].text and not list(vault.root.glob("handoff_*"))
