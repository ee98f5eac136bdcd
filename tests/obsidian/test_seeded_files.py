import hashlib
import json
import os
import re
import shutil

import pytest

from aimemory_vault.setup import seeding
from driver import Vault, ask, init, run, upgrade
from helpers import append, event, snapshot, write

WORK = "dashboards/Work.md"
MANIFEST = ".aimemory/vault.json"


@pytest.fixture
def seeded(vault):
    init(vault.root)
    return vault


def seed_older(vault, name):
    write(vault, name, "older\r\n")
    manifest = json.loads(vault.read_text(MANIFEST))
    manifest["seeded"][name] = hashlib.sha256(b"older\n").hexdigest()
    write(vault, MANIFEST, json.dumps(manifest))


def drift(vault):
    """The seeded files that differ from the shipped ones, going by what an upgrade would do."""
    plan = upgrade(vault, dry_run=True)
    kept = [kept.file for kept in plan.kept]
    states = {"missing": plan.created, "outdated": plan.refreshed, "changed": kept, "deleted": plan.deleted}
    return {name: state for state, names in states.items() for name in names}


def test_home_names_the_project_and_every_seeded_link_resolves(seeded):
    assert "\n# shop\n" in seeded.read_text("Home.md")
    pages = [seeded.root / "Home.md", *seeded.root.glob("dashboards/*.md")]
    targets = {target for page in pages for target in re.findall(r"\[\[([^\]|#]+)", page.read_text("utf-8"))}
    assert "generated/Overview" in targets
    assert [t for t in targets if not any((seeded.root / name).is_file() for name in (t, f"{t}.md"))] == []


def test_a_projects_name_stays_text(tmp_path):
    vault = Vault(init(tmp_path / "<% x %> [[y]] {{calendar}}").vault)
    title = next(line for line in vault.read_text("Home.md").split("\n") if line.startswith("# "))
    assert "<%" not in title and "[[" not in title and title.endswith("{{calendar}}")


def test_a_clone_under_another_name_with_other_line_endings_has_no_drift(seeded, tmp_path):
    clone = Vault(shutil.copytree(seeded.root, tmp_path / "copy" / "AIMemory").resolve())
    write(clone, "Home.md", (clone.root / "Home.md").read_bytes().replace(b"\n", b"\r\n"))
    assert drift(clone) == {}


def test_a_file_that_a_formatter_rewrote_is_still_refreshed(seeded, monkeypatch):
    write(seeded, WORK, seeded.read_text(WORK).replace("\n", "\n\n").replace('"', "'").replace("```", "~~~"))
    assert drift(seeded) == {}
    newer = seeding._template() | {WORK: b"# Newer\n"}
    monkeypatch.setattr(seeding, "_template", lambda: newer)
    assert drift(seeded) == {WORK: "outdated"}


def test_upgrade_refreshes_only_what_the_user_has_not_changed(seeded):
    shipped = snapshot(seeded.root)
    seed_older(seeded, WORK)
    write(seeded, "Home.md", shipped["Home.md"] + b"My line\n")
    (seeded.root / "templates/Document.md").unlink()
    assert drift(seeded) == {
        "Home.md": "changed",
        WORK: "outdated",
        "templates/Document.md": "deleted",
    }
    done = run("upgrade", "--vault", seeded.root)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Refreshed {WORK}" in done.stdout and "\n-My line\n" in done.stdout
    assert (seeded.root / WORK).read_bytes() == shipped[WORK]
    assert drift(seeded) == {"Home.md": "changed", "templates/Document.md": "deleted"}


def test_upgrade_brings_the_notes_that_the_new_pages_need(seeded):
    (seeded.root / "generated/All decisions.md").unlink()
    assert run("upgrade", "--vault", seeded.root).returncode == 0
    assert (seeded.root / "generated/All decisions.md").exists()


def test_upgrade_adds_what_a_vault_never_had_and_keeps_its_own_protocol(vault):
    write(vault, "PROTOCOL.md", "Our rules\n")
    done = upgrade(vault)
    assert {"Home.md", ".obsidian/app.json"} <= set(done.created)
    assert [kept.file for kept in done.kept] == ["PROTOCOL.md"]
    assert vault.read_text("PROTOCOL.md") == "Our rules"


def test_a_clone_without_the_obsidian_folder_gets_it_back(seeded):
    before = snapshot(seeded.root)
    shutil.rmtree(seeded.root / ".obsidian")
    upgrade(seeded)
    assert snapshot(seeded.root) == before


def test_replace_takes_the_shipped_file_and_rescues_the_users(seeded):
    write(seeded, "Home.md", "Mine")
    (seeded.root / WORK).unlink()
    assert upgrade(seeded, replace=["AIMemory/Home.md", WORK]).rescued == ["rescued/Home (rescued).md"]
    assert seeded.read_text("rescued/Home (rescued).md") == "Mine"
    assert drift(seeded) == {}


def test_replace_refuses_a_file_that_is_not_seeded(seeded):
    before = snapshot(seeded.root)
    assert ask(seeded, "upgrade", "--replace", "work.log")["error"]["code"] == "not_seeded"
    assert snapshot(seeded.root) == before


def test_a_dry_run_reports_what_the_real_one_does_and_writes_nothing(seeded):
    seed_older(seeded, WORK)
    write(seeded, "Home.md", "Mine")
    shutil.rmtree(seeded.root / ".obsidian")
    write(seeded, ".obsidian/app.json", "{}")
    before = snapshot(seeded.root)
    planned = upgrade(seeded, dry_run=True, replace=["Home.md"])
    assert snapshot(seeded.root) == before
    assert planned == upgrade(seeded, replace=["Home.md"])
    assert all([planned.created, planned.refreshed, planned.merged, planned.rescued])


@pytest.mark.parametrize("index", [None, "# Ours\n\n### 5. Open handoffs: [[x]] #1\n"])
def test_home_embeds_the_waiting_handoffs_of_the_index(vault, index):
    def words(text):
        return re.findall(r"\w+", text)

    if index:
        write(vault, "INDEX.md", index)
        os.utime(vault.root / "INDEX.md", (0, 0))
    append(vault, event("HANDOFF", "→ bob: see handoff_oven.ann.md"))
    init(vault.root)
    (heading,) = re.findall(r"!\[\[INDEX\.md#([^\[\]#|^]+)\]\]", vault.read_text("Home.md"))
    sections = re.findall(r"(?ms)^#+ ([^\n]+)(.*?)(?=^#|\Z)", vault.read_text("INDEX.md"))
    assert ["oven" in text for title, text in sections if words(title) == words(heading)] == [True]
    assert drift(vault) == {}


def test_home_embeds_all_of_an_index_that_has_no_heading_for_handoffs(vault):
    write(vault, "INDEX.md", "# Ours\n")
    os.utime(vault.root / "INDEX.md", (0, 0))
    init(vault.root)
    assert "![[INDEX.md]]" in vault.read_text("Home.md") and drift(vault) == {}


def test_init_leaves_a_link_that_leads_nowhere(seeded):
    (link := seeded.root / WORK).unlink()
    link.symlink_to("Elsewhere.md")
    answer = ask(None, "init", seeded.root)
    assert (answer.result.created, answer.warnings) == ([], [])
    assert link.is_symlink() and not link.exists()
