"""Where `connect` puts the instructions, TOML entries and permission rules."""

import json
import tomllib
from pathlib import Path

import pytest
import tomlkit

from driver import Vault, connect, printed_warnings
from helpers import snapshot, write
from releases import restore_wiring

SERVER = {"command": "aimemory", "args": ["serve"]}
RELEASE = Path(__file__).parents[1] / "released/0.1.0"
COPILOTS = ".github/copilot-instructions.md"


@pytest.fixture(autouse=True)
def index(vault):
    write(vault, "INDEX.md", "## Configuration\n")


@pytest.fixture
def put(vault):
    return lambda name, content: write(Vault(vault.project), name, content)


def instructed(vault):
    return {name for name, data in snapshot(vault.project).items() if b"## Shared memory" in data}


@pytest.mark.parametrize(
    ("names", "own_files", "expected"),
    [
        ("claude", {}, {"CLAUDE.md"}),
        ("copilot", {}, {COPILOTS}),
        ("antigravity", {}, {"AGENTS.md"}),
        ("claude copilot", {}, {"CLAUDE.md"}),
        ("claude codex", {}, {"AGENTS.md"}),
        ("claude codex", {"CLAUDE.md": "See @AGENTS.md\n"}, {"AGENTS.md"}),
        ("claude codex", {"CLAUDE.md": "Mine.\n"}, {"AGENTS.md", "CLAUDE.md"}),
        ("claude codex", {".claude/CLAUDE.md": "Mine.\n"}, {"AGENTS.md", "CLAUDE.md"}),
        ("codex gemini", {}, {"AGENTS.md", "GEMINI.md"}),
        ("claude codex gemini copilot", {}, {"AGENTS.md"}),
        (
            "codex gemini copilot",
            {"AGENTS.md": "Mine.\n", "GEMINI.md": "Mine.\n"},
            {"AGENTS.md", "GEMINI.md"},
        ),
    ],
)
def test_the_instructions_go_in_as_few_files_as_will_do(vault, put, names, own_files, expected):
    for name, text in own_files.items():
        put(name, text)
    before = snapshot(vault.project)
    connect(vault, names.split())
    assert instructed(vault) == expected and connect(vault, names.split()).changes == []
    connect(vault, remove=True)
    assert snapshot(vault.project) == before


def test_the_instructions_move_as_harnesses_come_and_go(vault):
    connect(vault, ["claude"])
    alone = snapshot(vault.project)
    connect(vault, ["codex"])
    assert instructed(vault) == {"AGENTS.md"} and not (vault.project / "CLAUDE.md").exists()
    connect(vault, ["codex"], remove=True)
    assert snapshot(vault.project) == alone


def test_a_claude_md_that_the_user_took_over_still_leads_to_agents_md(vault, put):
    connect(vault, ["claude"])
    path = put("CLAUDE.md", (vault.project / "CLAUDE.md").read_text() + "Mine.\n")
    connect(vault, ["codex"])
    assert instructed(vault) == {"AGENTS.md"} and {"@AGENTS.md", "Mine."} < set(path.read_text().splitlines())


@pytest.mark.parametrize(
    "text",
    [
        "mcp_servers = {}",
        'mcp_servers = { db = { command = "db" } } # mine\r\n[tui]\r\na = 1\r\n',
        '# mcp_servers = {\n"mcp_servers"={db={command="db"},web.command="web"}\n',
        'mcp_servers.db.command = "db"\n[tui]\na = 1\n',
        '[mcp_servers]\ndb = {command = "db"}\n',
        '[mcp_servers.db]\ncommand = "db"\n[tui]\n[mcp_servers.web]\ncommand = "web"',
    ],
)
def test_each_way_to_write_mcp_servers_is_added_to_and_restored(vault, put, text):
    path, expected = put(".codex/config.toml", text), tomllib.loads(text)
    expected["mcp_servers"]["aimemory"] = SERVER
    connect(vault, ["codex"])
    assert tomllib.loads(path.read_text()) == expected and connect(vault, ["codex"]).changes == []
    connect(vault, remove=True)
    assert path.read_bytes() == text.encode()


def test_an_inline_entry_is_removed_after_reformatting_but_not_after_an_edit(vault, put):
    path = put(".codex/config.toml", "mcp_servers = {}")
    connect(vault, ["codex"])
    connected = path.read_text()
    path.write_text(connected.replace('serve"', 'mine"'))
    with printed_warnings() as warnings:
        connect(vault, remove=True)
    assert [warning.file for warning in warnings] == [".codex/config.toml"] and "mine" in path.read_text()
    path.write_text(connected.replace(" = ", "="))
    connect(vault, ["codex"], remove=True)
    assert tomllib.loads(path.read_text()) == {"mcp_servers": {}}


def test_an_inline_entry_is_removed_after_it_has_become_a_section(vault, put):
    path = put(".codex/config.toml", "mcp_servers = {}")
    connect(vault, ["codex"])
    servers = tomllib.loads(path.read_text())["mcp_servers"] | {"own": {"command": "x"}}
    path.write_text(tomlkit.dumps({"mcp_servers": servers}))
    connect(vault, ["codex"], remove=True)
    assert tomllib.loads(path.read_text()) == {"mcp_servers": {"own": {"command": "x"}}}


def test_allow_adds_rules_for_harmless_commands_and_leaves_the_users_own(vault, put):
    path = put(".claude/settings.json", '{"permissions": {"allow": ["Bash(aimemory log:*)"]}}')
    before = snapshot(vault.project)
    connect(vault, ["claude", "gemini"])
    assert b"aimemory status" not in b"".join(snapshot(vault.project).values())
    connect(vault, allow=True)
    claudes = json.loads(path.read_text())["permissions"]["allow"]
    geminis = json.loads((vault.project / ".gemini/settings.json").read_text())["tools"]["allowed"]
    for rules in (claudes, geminis):
        commands = {rule.rstrip(":*)").split()[1] for rule in rules if "(" in rule}
        assert len(set(rules)) == len(rules) and {"search", "decisions", "log", "handoff"} < commands
        assert not commands & {"obsidian", "service", "connect", "capture", "continue", "sessions", "import"}
    connect(vault, remove=True)
    assert snapshot(vault.project) == before


def test_each_harness_that_asks_for_trust_is_named(vault):
    steps = connect(vault, ["claude", "codex", "gemini", "cursor", "copilot"]).next_steps
    trusting = [step.partition(":")[0] for step in steps if "trust" in step]
    assert trusting == ["Claude Code", "Codex", "Gemini CLI", "Cursor", "Copilot"]


def test_claudes_personal_copy_of_the_hooks_is_kept_out_of_git(vault):
    connect(vault, ["claude"])
    files = snapshot(vault.project / ".claude")
    assert files["settings.local.json"] == files["settings.json"]
    assert b"/settings.local.json" in files[".gitignore"].splitlines()


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_released_wiring_becomes_todays_and_can_be_removed(vault, version, is_upgraded):
    def settings():
        files = snapshot(vault.project).items()
        return {
            name: json.loads(data) for name, data in files if name.endswith(".json") and "/.ai" not in name
        }

    restore_wiring(RELEASE.with_name(version), vault.project)
    names = json.loads(vault.read_text(".aimemory/connected.json"))["harnesses"]
    with printed_warnings() as warnings:
        if is_upgraded:
            connect(vault)
            assert b"--hook" not in b"".join(snapshot(vault.project).values())
        upgraded = settings()
        connect(vault, remove=True)
    assert not warnings and snapshot(vault.project).keys() == {"AIMemory/INDEX.md"}
    connect(vault, names)
    assert (settings() == upgraded) == is_upgraded


def test_the_old_start_line_goes_from_among_the_users_hooks(vault, put):
    old, own, both = (
        {"type": "command", "command": line}
        for line in (
            "aimemory start --peek --agent opus --hook claude; exit 0",
            "make ready",
            "aimemory start --peek --hook claude; make ready",
        )
    )
    groups = [{"hooks": [old, own, both]}, {"matcher": "resume", "hooks": [old]}]
    path = put(".claude/settings.local.json", json.dumps({"hooks": {"SessionStart": groups}}))
    connect(vault, ["claude"])
    kept, ours = json.loads(path.read_text())["hooks"]["SessionStart"]
    assert kept == {"hooks": [own, both]} and "aimemory hook claude" in json.dumps(ours)


def test_the_users_choice_of_tools_moves_from_the_variable_to_the_flag(vault, put):
    entry = {"command": ["aimemory", "serve"], "environment": {"AIMEMORY_TOOLS": "log", "TZ": "UTC"}}
    path = put("opencode.json", json.dumps({"mcp": {"aimemory": entry}}))
    connect(vault, ["opencode"])
    assert json.loads(path.read_text())["mcp"]["aimemory"] == {
        "command": ["aimemory", "serve", "--tools", "log"],
        "environment": {"TZ": "UTC"},
    }


def server_in(vault, name):
    return json.loads((vault.project / name).read_text())["mcpServers"]["aimemory"]


def test_a_released_server_entry_gains_its_tool_filter_once(vault, put):
    name = ".gemini/settings.json"
    restore_wiring(RELEASE, vault.project)
    connect(vault, ["gemini"])
    assert server_in(vault, name) == SERVER | {"includeTools": ["search", "log"]}
    put(
        name,
        json.dumps(json.loads((vault.project / name).read_text()) | {"mcpServers": {"aimemory": SERVER}}),
    )
    assert connect(vault, ["gemini"]).changes == [] and server_in(vault, name) == SERVER
    connect(vault, ["gemini"], remove=True)
    assert not (vault.project / name).exists()


def test_the_users_own_server_entry_gains_no_filter(vault, put):
    put(".mcp.json", json.dumps({"mcpServers": {"aimemory": SERVER}}))
    connect(vault, ["copilot"])
    assert server_in(vault, ".mcp.json") == SERVER


@pytest.mark.parametrize("names", [("claude", "copilot"), ("copilot", "claude")])
def test_a_shared_server_entry_gains_copilots_filter_and_goes_with_the_last_harness(vault, names):
    before = snapshot(vault.project)
    for name in names:
        connect(vault, [name])
    assert "search" in server_in(vault, ".mcp.json")["tools"]
    for name in names:
        connect(vault, [name], remove=True)
    assert snapshot(vault.project) == before


def test_the_schema_line_that_opencode_adds_to_our_file_leaves_no_stub(vault):
    restore_wiring(RELEASE, vault.project)
    path = vault.project / "opencode.json"
    path.write_text(path.read_text().replace("{", '{\n  "$schema": "https://opencode.ai/config.json",', 1))
    connect(vault, ["opencode"], remove=True)
    assert not path.exists()


def test_the_ignore_file_that_opencode_puts_beside_the_plugin_leaves_no_stub(vault, put):
    connect(vault, ["opencode"])
    put(".opencode/.gitignore", "node_modules\n.gitignore")
    connect(vault, remove=True)
    assert not (vault.project / ".opencode").exists()
