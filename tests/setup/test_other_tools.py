"""Beside the real Prettier, ESLint, Biome, markdownlint and Ruff."""

import shutil
import subprocess
import sys

import pytest

from driver import (
    add_memory,
    connect,
    init,
    list_handoffs,
    list_memory,
    printed_warnings,
    send_handoff,
    sync,
    upgrade,
)
from engines import ROOT, engine, require_node
from helpers import append, event, git, snapshot, write
from reading import page
from releases import RELEASED, restore_wiring

HARNESSES = ["claude", "codex", "copilot", "cursor", "gemini", "opencode", "aider"]
LONG = "and this goes on for long enough that a formatter which wraps prose has to break the line"
CHECKS = [
    ("prettier", "--check", "."),
    ("eslint", "--max-warnings", "0", "."),
    ("markdownlint", "--dot", "."),
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
]
# As when settings are named on the command line, so that those in the vault are not read.
FORCED = ("--write", "--no-config", "--ignore-path", "none")
STYLES = [
    (),
    ("--prose-wrap", "always", "--use-tabs", "--no-semi", "--single-quote"),
    ("--prose-wrap", "never"),
]


def tool(vault, name, *arguments):
    require_node(name if name != "ruff" else None)
    program = [sys.executable, "-m", name] if name == "ruff" else [ROOT / "node_modules/.bin" / name]
    done = subprocess.run([*program, *arguments], cwd=vault.project, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def project_with(vault, files):
    vault.root.rmdir()
    for name, text in files.items():
        write(vault, vault.project / name, text)
    git(vault.project, "init")


def work(vault):
    code = "```python\nrye=[1,\n  2]\n```"
    for topic, flags in (("oven", {"priority": "BLOCKING"}), ("a-name-that-moves-each-line-break", {})):
        send_handoff(
            vault,
            "ann",
            f"Is it hot, {LONG}?\n\n{code}",
            to=["bob", "cy"],
            type="REVIEW_REQUEST",
            topic=topic,
            title="Oven timer",
            action=[f"Look, {LONG}"],
            reply_by="2099-01-01",
            **flags,
        )
    add_memory(vault, "ann", "Rye price", f"The rye price is high, {LONG}.", category="warning")
    write(vault, "plan_b.md", f"# Flour costs and 2*3, {LONG}\n\nFlour costs are in agent-memory.md\n")
    append(vault, event("WORK_START", "Task: Knead dough"), name="archive/work-2031-03-01.log")
    sync(vault)


@pytest.mark.parametrize("rules", ['{ "no-undef": "error" }', "{}"])
def test_a_project_with_no_settings_for_them_passes_after_init_and_connect(vault, rules):
    config = f"export default [{{ rules: {rules} }}];\n"
    project_with(vault, {"eslint.config.mjs": config, "AGENTS.md": "# Rules\n\n- Be brief.\n"})
    init(vault.project)
    connect(vault, HARNESSES, allow=True)
    for check in CHECKS:
        tool(vault, *check)
    assert not list(vault.project.glob(".*ignore"))


def test_a_project_with_its_own_style_passes_once_agents_have_worked_and_gets_its_files_back(vault):
    own = {
        ".prettierrc": "useTabs: true\nsemi: false\nproseWrap: always\n",
        ".prettierignore": "dist\n",
        ".markdownlint.yaml": "MD013: false\n",
        ".claude/settings.json": '{ "permissions": { "allow": ["Read"] } }\n',
        "eslint.config.mjs": 'export default [{ rules: { "no-undef": "error" } }]\n',
    }
    project_with(vault, own)
    init(vault.project)
    told = [change.file for change in connect(vault, HARNESSES, allow=True).changes]
    assert {".prettierignore", ".markdownlintignore"} <= set(told)
    work(vault)
    for check in (*CHECKS, ("prettier", "--config", ".prettierrc", "--check", ".")):
        tool(vault, *check)
    connect(vault, remove=True)
    files = snapshot(vault.project).items()
    left = {
        name: data.decode() for name, data in files if not name.startswith(("AIMemory/", ".git/", ".ruff_"))
    }
    assert left == own


@pytest.mark.parametrize("style", STYLES, ids=str)
def test_all_goes_on_working_after_a_formatter_has_rewritten_it(vault, style):
    def meaning():
        fields = (
            "topic",
            "sender",
            "recipients",
            "type",
            "priority",
            "date",
            "reply_by",
            "status",
            "actions",
        )
        handoffs = [[handoff[name] for name in fields] for handoff in list_handoffs(vault).handoffs]
        entries = list_memory(vault).entries
        return handoffs, [(e.id, e.title, e.category, e.content.split()) for e in entries]

    project_with(vault, {})
    init(vault.project)
    connect(vault, HARNESSES)
    work(vault)
    before = meaning()
    tool(vault, "prettier", *FORCED, *style, ".")
    assert meaning() == before
    report = sync(vault)
    assert (report.index, report.rescued) == ("current", 0)
    done = upgrade(vault)
    assert (done.kept, done.refreshed) == ([], [])

    send_handoff(vault, "ann", "For an alias", to=["claude"], type="QUESTION", topic="alias")
    assert [h.topic for h in list_handoffs(vault, to="claude-opus-5").handoffs] == ["alias"]
    blocks = page(vault, "INDEX.md").split("<!-- aimemory:")
    assert "handoff_alias" in "".join(blocks[1::2]) and "[[" not in "".join(blocks[::2])
    assert not (vault.root / "rescued").exists()
    with engine("templater") as templater:
        made = templater("run", vault.root, "templates/Document.md", {"Title": "Oven"}, {})
    assert made["error"] is None and vault.read_text(made["opened"]).startswith("# Oven")

    with printed_warnings() as warnings:
        connect(vault, remove=True)
    assert warnings == []
    assert sorted(path.name for path in vault.project.iterdir()) == [".git", "AIMemory"]


def test_the_last_releases_wiring_is_known_after_a_formatter(vault):
    restore_wiring(RELEASED / "0.2.0", vault.project)
    shutil.copytree(RELEASED / "0.2.0/AIMemory", vault.root, dirs_exist_ok=True)
    tool(vault, "prettier", "--write", ".")
    formatted = (vault.project / ".opencode/plugins/aimemory.js").read_bytes()
    with printed_warnings() as warnings:
        connect(vault, remove=True)
    assert "file_skipped" not in [warning.code for warning in warnings]
    assert not (vault.project / ".opencode").exists()
    assert list(snapshot(vault.root / "rescued").values()) == [formatted]  # it may hide an edit


def test_biome_passes_over_the_opencode_plugin(vault):
    project_with(vault, {"biome.json": "{}\n"})
    init(vault.project)
    (plugin,) = (
        change.file for change in connect(vault, ["opencode"]).changes if change.file.endswith(".js")
    )
    tool(vault, "biome", "check", "--error-on-warnings", plugin)
