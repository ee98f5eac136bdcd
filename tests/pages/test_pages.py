"""Pages: their frontmatter, what retires them, and the folders of the project that hold them."""

import zipfile

import pytest

from driver import (
    context,
    doctor,
    erase_text,
    export_bundle,
    list_handoffs,
    printed_warnings,
    run,
    search,
    show_status,
    sync,
)
from helpers import notes, snapshot, unresolved_links, write
from reading import assert_equals_fresh_build, problems
from repositories import commit, repository, worktree

OLD = "# Basket cache\n\nThe basket cache lives in Redis. Basket keys expire hourly.\n"
NEW = "# Storage\n\nThe basket cache now lives in SQLite.\n"


def with_pages(vault, folders="docs"):
    write(vault, "INDEX.md", f"## Configuration\n- PAGES: {folders}\n")


@pytest.mark.parametrize(
    ("old", "new", "flag"),
    [
        ("status: Deprecated", "type: concept", "deprecated"),
        ("status: archived", "type: concept", "archived"),
        ('status: "superseded by ADR-0002"', "type: concept", "superseded"),
        ("superseded_by: [[new]]", "type: concept", "superseded"),
        ("type: concept", 'supersedes: ["[[old|the old way]]"]', "superseded"),
        ("type: concept", "supersedes:\n  - pages/old.md", "superseded"),
        ("description: Broken: YAML\nstatus: deprecated", "type: concept", "deprecated"),
    ],
)
def test_a_retired_page_comes_after_the_one_in_force_and_is_not_quoted(vault, old, new, flag):
    write(vault, "pages/old.md", f"---\n{old}\n---\n{OLD}")
    write(vault, "pages/new.md", f"---\n{new}\n---\n{NEW}")
    hits = search(vault, "basket cache").hits
    assert [(hit.source, hit.flags) for hit in hits] == [("pages/new.md", []), ("pages/old.md", [flag])]
    assert [hit.source for hit in context(vault, "basket cache").included] == ["pages/new.md"]


def test_a_draft_retires_nothing(vault):
    write(vault, "old.md", OLD)
    write(vault, "new.md", f"---\ntype: concept\nstatus: draft\nsupersedes: old\n---\n{NEW}")
    assert {hit.source: hit.flags for hit in search(vault, "basket").hits} == {
        "old.md": [],
        "new.md": ["draft"],
    }


@pytest.mark.parametrize("line", ["summary: Keys: rotated", "description: 'Keys: rotated'"])
def test_frontmatter_finds_a_page_but_is_no_snippet(vault, line):
    write(vault, "INDEX.md", "## Other notable files\n")
    write(vault, "signing.md", f"---\n{line}\nstack: [openssl, go]\n---\n# Signing\n\nWe sign each order.\n")
    (hit,) = search(vault, "openssl").hits
    assert (hit.summary, hit.snippet) == ("Keys: rotated", "We sign each order.")
    sync(vault)
    assert "— Keys: rotated" in vault.read_text("INDEX.md")


def test_one_page_takes_at_most_two_of_five_hits(vault):
    write(vault, "long.md", "".join(f"## Oven {n}\nThe oven, the oven.\n" for n in range(9)))
    for n in range(3):
        write(vault, f"other-{n}.md", f"# Other\n{n} words on the oven, and on many more things besides.\n")
    for limit in (5, 20):
        assert [hit.source for hit in search(vault, "oven", limit=limit).hits[:5]].count("long.md") == 2


def test_a_text_file_is_searched_while_a_page_has_it_as_a_source(vault):
    token = "ghp_" + "aB3" * 12
    write(vault, "raw/call.txt", f"The miller wants spelt. {token}\n")
    assert not search(vault, "miller").hits
    write(vault, "flour.md", "---\nsources: [raw/call.txt, 'https://example.org/a']\n---\n# Flour\n")
    (hit,) = search(vault, "miller").hits
    assert hit.source == "raw/call.txt" and token not in hit.snippet
    write(vault, "raw/call.txt", "The miller wants rye.\n")
    assert search(vault, "miller").hits[0].snippet == "The miller wants rye."
    write(vault, "flour.md", "# Flour\n")
    assert not search(vault, "miller").hits


def test_a_folder_of_the_project_is_read_in_place(tmp_path, monkeypatch):
    vault = repository(tmp_path, monkeypatch)
    with_pages(vault, "docs/; missing")
    write(vault, "../docs/deep/oven.md", "---\ntype: concept\n---\n# Oven\nIt burns <% birch %>. [a](b.md)\n")
    write(vault, "../docs/handoff_x.ann.md", "**From**: ann\n**To**: bob\n**Status**: open\n")
    before = snapshot(vault.project / "docs")
    commit(vault)
    side = worktree(vault, "side")
    sync(vault)
    doctor(vault, fix=True)

    (hit,) = search(side, "birch").hits
    assert (hit.source, hit.line, hit.path) == (
        "docs/deep/oven.md",
        4,
        str(vault.project / "docs/deep/oven.md"),
    )
    note = vault.read_text(hit.note)
    assert "It burns" in note and "<%" not in note
    assert not list_handoffs(vault).handoffs and not problems(vault) and not unresolved_links(vault)
    assert snapshot(vault.project / "docs") == before
    assert not any(b"birch" in file.read_bytes() for file in vault.store.rglob("*") if file.is_file())
    export_bundle(vault, tmp_path / "all.zip")
    assert not any("oven" in name for name in zipfile.ZipFile(tmp_path / "all.zip").namelist())

    with_pages(vault, "missing")
    sync(vault)
    assert not search(vault, "birch").hits and not (vault.root / hit.note).exists()


def test_a_page_that_is_not_utf_8_is_reported(vault):
    with_pages(vault)
    write(vault, "../docs/oven.md", "").write_bytes("# Café\n".encode("cp1252"))
    assert [problem.code for problem in show_status(vault).problems] == ["bad_bytes"]


def test_erasing_names_a_page_of_the_project_and_leaves_it(vault):
    with_pages(vault)
    page = write(vault, "../docs/oven.md", "Log in with birch2031larch.")
    with printed_warnings() as warnings:
        erase_text(vault, "birch2031larch")
    assert "docs/oven.md" in [warning.file for warning in warnings] and "birch2031" in page.read_text()


def test_nothing_outside_the_project_is_read(vault, tmp_path):
    write(vault, "../../private/diary.md", "# Diary\nBirch.\n")
    (vault.project / "docs").mkdir()
    (vault.project / "linked").symlink_to(tmp_path / "private")
    (vault.project / "docs/diary.md").symlink_to(tmp_path / "private/diary.md")
    with_pages(vault, "docs; linked; .")
    assert not search(vault, "birch").hits
    with_pages(vault, "../private")
    assert not search(vault, "birch").hits
    assert "PAGES cannot be" in run("status", cwd=vault.project).stdout


def test_notes_follow_a_page_that_retires_another(vault):
    write(vault, "old.md", f"---\ntype: concept\n---\n{OLD}")
    sync(vault)
    write(vault, "new.md", f"---\ntype: concept\nsupersedes: old\n---\n{NEW}")
    sync(vault)
    assert sorted(note["status"] for note in notes(vault, "page")) == ["active", "superseded"]
    assert_equals_fresh_build(vault)
