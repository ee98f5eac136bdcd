import importlib.util
import json
import os
import re
import shutil
import tomllib

import pytest
import yaml

from aimemory_vault.base.settings import read_settings
from aimemory_vault.harnesses import NAMES
from driver import Refused, Vault, ask, connect, printed_warnings, result, run
from helpers import append, event, snapshot, write

ALL = list(NAMES)
INDEX = "# Index\n\n## Configuration\n- HOT_RETENTION_EVENTS: 50\n\n## Hot\n"
SETTINGS = """\
// ours
{
\t"model": "é", /* why */
\t"hooks": {
\t\t"SessionStart": [
\t\t\t{"hooks": []} // first
\t\t],
\t},
}
"""


@pytest.fixture(autouse=True)
def index(vault):
    write(vault, "INDEX.md", INDEX)


@pytest.fixture
def put(vault):
    return lambda name, content: write(Vault(vault.project), name, content)


def everything(vault):
    """But for the folders of this machine's locks, which git ignores."""
    folders = {path for path in vault.project.rglob("*") if path.is_dir() and ".aimemory" not in path.parts}
    return snapshot(vault.project), folders


def skipped(vault, *arguments, **options):
    with printed_warnings() as warnings:
        connect(vault, *arguments, **options)
    return [warning.file for warning in warnings]


@pytest.mark.parametrize("names", [*([name] for name in ALL), ALL], ids="+".join)
def test_twice_changes_nothing_and_removing_leaves_nothing(vault, names):
    before = everything(vault)
    planned = connect(vault, names, dry_run=True).changes
    assert planned and everything(vault) == before
    assert connect(vault, names).changes == planned
    connected = everything(vault)
    assert not any(str(vault.project).encode() in data for data in connected[0].values())
    assert connect(vault, names).changes == connect(vault).changes == []
    assert connect(vault, remove=True, dry_run=True).changes and everything(vault) == connected
    connect(vault, remove=True)
    assert everything(vault) == before
    assert connect(vault, remove=True).changes == []


SAVED_AS = {
    "utf-8": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "no last line break": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_files_keep_their_form_and_come_back_byte_for_byte(vault, put, saved_as):
    files = {
        "CLAUDE.md": "# Règles\n\nBe brief.\n\n",
        ".claude/settings.json": SETTINGS,
        ".mcp.json": '{"mcpServers": {"db": {"command": "db"}}}\n',
        ".codex/config.toml": '# mine\n[mcp_servers.db]\ncommand = "db"\n',
        ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {}\n}\n',
        ".aider.conf.yml": "# mine\nread:\n  - STYLE.md\nmodel: x\n",
        "opencode.jsonc": '{\n  "theme": "dark" // mine\n}\n',
        "AIMemory/INDEX.md": INDEX,
    }
    paths = [put(name, SAVED_AS[saved_as](text)) for name, text in files.items()]
    before = everything(vault)
    assert skipped(vault, ALL) == []
    for path in paths:
        text = path.read_bytes().decode()
        assert any(word in text for word in ("aimemory", "AGENTS.md", "AGENT_ALIASES"))
        assert text.count("\r\n") == text.count("\n") * (saved_as == "crlf")
    assert skipped(vault, remove=True) == []
    assert everything(vault) == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(
            ("CLAUDE.md", content)
            for content in (b"", b"\n", b"caf\xe9\n", b"a\r\nb\r\nc\n", b"\xef\xbb\xbf")
        ),
        *((".mcp.json", content) for content in (b"", b"{}", b"// none\n", b'{"mcpServers": {}}')),
        (".claude/settings.json", b'{"hooks": {"SessionStart": []}}'),
        (".cursor/hooks.json", b'{"hooks": {"stop": []}}'),
        (".codex/config.toml", b""),
        *(("AIMemory/INDEX.md", content) for content in (b"# Mine", b"- `AGENT_ALIASES: a = b` # mine\r\n")),
    ],
)
def test_bare_files_are_filled_in_and_restored(vault, put, name, content):
    path = put(name, content)
    assert skipped(vault, ALL) == [] and path.read_bytes() != content
    assert skipped(vault, remove=True) == [] and path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((".mcp.json", content) for content in ('{"a": ', "[]", "null", '{"mcpServers": []}', "[" * 5000)),
        (".claude/settings.json", '{"hooks": {"SessionStart": {}}}'),
        (".claude/settings.json", "{}".encode("utf-16-le")),
        *(("CLAUDE.md", text.encode("utf-16")) for text in ("# Règles\r\n", "")),
        *((".codex/config.toml", content) for content in ("a = ", "mcp_servers = 1")),
        *((".aider.conf.yml", content) for content in ("a: [", "- a", "{a: b}", "read:\n")),
        ("CLAUDE.md", "<!-- aimemory:begin connect -->\nmine\n"),
        (".claude/skills/aimemory-start/SKILL.md", "mine"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_unfit_file_is_named_and_left_while_the_rest_go_on(vault, put, name, content):
    path = put(name, content)
    before = everything(vault)
    assert skipped(vault, ALL) == [name]
    assert path.read_bytes() == before[0][name] and (vault.project / "GEMINI.md").exists()
    connect(vault, remove=True)
    assert everything(vault) == before


@pytest.mark.parametrize(
    "read",
    ["", "read: A.md # mine\n", "read: ['A.md']\n", "read: []\n", "read:\n- A.md\n", "read: [\n  A.md\n]\n"],
)
def test_aider_reads_the_instructions_too(vault, put, read):
    path = put(".aider.conf.yml", f"{read}model: x\n")
    assert skipped(vault, ["aider"]) == []
    assert yaml.safe_load(path.read_text()) == {
        "read": ["AGENTS.md", *["A.md"] * ("A" in read)],
        "model": "x",
    }
    connect(vault, remove=True)
    assert path.read_text() == f"{read}model: x\n"


def test_each_harness_gets_its_mcp_entry_and_skills(vault):
    connect(vault, ALL)
    entry = {"command": "aimemory", "args": ["serve"]}
    files = {name: data.decode() for name, data in snapshot(vault.project).items()}
    for name in (".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"):
        assert json.loads(files[name])["mcpServers"]["aimemory"].items() >= entry.items()
    assert tomllib.loads(files[".codex/config.toml"]) == {"mcp_servers": {"aimemory": entry}}
    assert json.loads(files[".vscode/mcp.json"]) == {"servers": {"aimemory": {"type": "stdio", **entry}}}
    assert json.loads(files["opencode.json"])["mcp"]["aimemory"]["command"][:3] == [
        "aimemory",
        "serve",
        "--tools",
    ]
    skills = {name: yaml.safe_load(text.split("---\n")[1]) for name, text in files.items() if "SKILL" in name}
    assert len(skills) == 8
    assert all(head["description"] and head["name"] == name.split("/")[-2] for name, head in skills.items())


def test_without_the_extra_there_is_no_mcp_entry(vault, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert any("`mcp` extra" in step for step in connect(vault, ALL).next_steps)
    assert not any(b"serve" in data for data in snapshot(vault.project).values())


def test_what_the_user_adds_later_survives_removal(vault, put):
    connect(vault, ["claude", "cursor"])
    put("AGENTS.md", (vault.project / "AGENTS.md").read_text("utf-8") + "Mine.\n")
    hooks = json.loads((vault.project / ".cursor/hooks.json").read_text())
    hooks["hooks"]["sessionStart"].append({"command": "mine"})
    put(".cursor/hooks.json", json.dumps(hooks, indent=4))
    connect(vault, remove=True)
    files = snapshot(vault.project)
    assert files.keys() == {"AGENTS.md", ".cursor/hooks.json", "AIMemory/INDEX.md"}
    assert files["AGENTS.md"] == b"Mine.\n"
    assert json.loads(files[".cursor/hooks.json"]) == {
        "version": 1,
        "hooks": {"sessionStart": [{"command": "mine"}]},
    }


@pytest.mark.parametrize(
    "name", ["AGENTS.md", ".codex/hooks.json", ".codex/config.toml", ".agents/skills/aimemory-dream/SKILL.md"]
)
def test_an_edit_to_the_toolkits_own_text_is_never_lost(vault, put, name):
    connect(vault, ["codex"])
    text = (vault.project / name).read_text()
    path = put(
        name, re.sub("--agent|exit 0", "--mine", text).replace('"serve"', '"mine"').replace("Tidy", "mine")
    )
    connect(vault, ["codex"])
    assert skipped(vault, remove=True) == [name]
    assert "mine" in path.read_text()


@pytest.mark.parametrize("name", ["AGENTS.md", ".agents/skills/aimemory-dream/SKILL.md"])
def test_an_edit_of_punctuation_alone_is_an_edit(vault, put, name):
    connect(vault, ["codex"])
    text = (vault.project / name).read_text()
    path = put(name, mine := text.replace(", ", "; ", 1))
    assert mine != text and skipped(vault, ["codex"]) == skipped(vault, remove=True) == [name]
    assert path.read_text() == mine


def test_the_users_own_entry_is_kept_both_ways(vault, put):
    path = put(".mcp.json", '{"mcpServers": {"aimemory": {"command": "uvx"}}}')
    assert skipped(vault, ["claude"]) == skipped(vault, remove=True) == []
    assert path.read_text() == '{"mcpServers": {"aimemory": {"command": "uvx"}}}'


def test_shared_files_stay_until_their_last_harness_goes(vault):
    before = everything(vault)
    connect(vault, ["cursor"])
    with_cursor = everything(vault)
    connect(vault, ["codex"])
    connect(vault, ["codex"], remove=True)
    assert everything(vault) == with_cursor
    connect(vault, ["cursor"], remove=True)
    assert everything(vault) == before


def test_a_teammate_with_crlf_can_disconnect_a_clone(vault, tmp_path):
    connect(vault, ALL)
    for name, data in snapshot(vault.project).items():
        write(Vault(tmp_path / "clone"), name, data.replace(b"\n", b"\r\n"))
    clone = Vault(tmp_path.resolve() / "clone/AIMemory")
    assert connect(clone).changes == [] and skipped(clone, remove=True) == []
    assert snapshot(clone.project) == {"AIMemory/INDEX.md": INDEX.replace("\n", "\r\n").encode()}


def test_only_a_new_claude_md_imports_agents_md(vault, put):
    connect(vault, ["claude"])
    assert "\n@AGENTS.md\n" in (vault.project / "CLAUDE.md").read_text()
    connect(vault, remove=True)
    path = put("CLAUDE.md", "Mine.\n")
    connect(vault, ["claude"])
    assert "@AGENTS.md" not in path.read_text()


def test_a_link_stays_a_link_and_its_file_gets_one_block(vault, put):
    path = put("AGENTS.md", "Mine.\n")
    (vault.project / "CLAUDE.md").symlink_to("AGENTS.md")
    connect(vault, ["claude", "codex"])
    connect(vault, ["claude"], remove=True)
    assert (vault.project / "CLAUDE.md").is_symlink() and path.read_text().count("aimemory:begin") == 1


def test_nothing_is_written_through_a_link_out_of_the_project(vault, home):
    (home / "outside").mkdir()
    (vault.project / ".claude").symlink_to(home / "outside")
    (vault.project / "CLAUDE.md").mkdir()
    assert {"CLAUDE.md", ".claude/settings.json"} < set(skipped(vault, ["claude"]))
    assert os.listdir(home / "outside") == []


def test_a_vault_linked_into_a_project_wires_that_project(vault, home):
    (home / "code").mkdir()
    (home / "code/AIMemory").symlink_to(vault.root)
    assert run("connect", "gemini", cwd=home / "code").stderr == ""
    assert (home / "code/GEMINI.md").exists() and os.listdir(vault.project) == ["AIMemory"]
    assert read_settings(vault.read_text("INDEX.md")).agent_aliases == {"gemini": ["gemini-*"]}


def test_a_vault_of_another_name_is_named_in_each_command(vault):
    write(vault, "work.log", "")
    vault = Vault(shutil.move(vault.root, vault.project / "team notes"))
    connect(vault, ["claude"])
    assert '--vault \\"team notes\\"' in (vault.project / ".claude/settings.json").read_text()
    with pytest.raises(Refused, match="cannot be written safely"):
        connect(Vault(shutil.move(vault.root, vault.project / "$(notes)")), ["claude"])


def test_aliases_are_seeded_beside_the_users_own(vault):
    write(vault, "INDEX.md", "## Configuration\n- AGENT_ALIASES: claude = opus-*; openai = gpt-*\n")
    connect(vault, ["claude", "codex", "gemini"])
    assert read_settings(vault.read_text("INDEX.md")).agent_aliases == {
        "claude": ["opus-*"],
        "openai": ["gpt-*"],
        "gemini": ["gemini-*"],
    }


def test_with_no_name_it_picks_those_in_the_project_and_the_log(vault, put):
    assert ask(vault, "connect")["error"]["code"] == "no_harness"
    put(".cursorrules", "")
    append(vault, event("RE_ENGAGED", "Harness: Gemini CLI 1.2"), event(agent="claude-opus-4-5"))
    append(vault, event(agent="opencode"))
    assert result(vault, "connect")["harnesses"] == ["gemini", "cursor", "opencode"]
    assert "Already connected" in run("connect", cwd=vault.project).stdout


def test_a_wrong_name_or_a_damaged_record_changes_nothing(vault):
    done = run("connect", "claude-code", "emacs", cwd=vault.project)
    assert done.returncode == 2 and "'emacs'" in done.stderr and "opencode" in done.stderr
    write(vault, ".aimemory/connected.json", "<<<<<<<")
    assert ask(vault, "connect", "claude")["error"]["code"] == "bad_record"
    assert os.listdir(vault.project) == ["AIMemory"]


def test_a_vault_in_the_home_folder_leaves_global_settings_alone(home):
    vault = Vault(home.resolve() / "AIMemory")
    write(vault, "INDEX.md", INDEX)
    assert ask(vault, "connect", "claude")["error"]["code"] == "project_is_home"
    assert not (home / ".claude").exists()
