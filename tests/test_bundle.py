import hashlib
import json
import shutil
import zipfile

import pytest

from aimemory_vault.bundle import zips
from driver import (
    Refused,
    add_memory,
    ask,
    export_bundle,
    forget_memory,
    import_bundle,
    init,
    list_events,
    list_memory,
    make_demo,
    result,
    run_here,
    sync,
)
from helpers import append, event, real_vault, snapshot, write
from reading import NOTHING_IMPORTED

A, B, C, D = (event(body=name, when=f"2031-03-0{day} 09:00") for day, name in enumerate("abcd", 1))


@pytest.fixture
def pack(tmp_path):
    """Makes a bundle by hand; `listed` is what its manifest describes."""

    def make(files, listed=None, version=1):
        hashes = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in (listed or files).items()}
        with zipfile.ZipFile(path := tmp_path / "bundle.zip", "w", zipfile.ZIP_DEFLATED) as file:
            for name, text in {
                "manifest.json": json.dumps({"format": version, "files": hashes}),
                **files,
            }.items():
                file.writestr(name, text)
        return path

    return make


def bodies(vault):
    return [item.body for item in list_events(vault).events]


@pytest.mark.parametrize("name", ["demo", "solo", "team"])
def test_an_empty_vault_gets_identical_notes_and_a_repeat_changes_nothing(vault, tmp_path, name):
    origin = make_demo(tmp_path / name) if name == "demo" else real_vault(name, tmp_path)
    shutil.rmtree(
        origin.store / "captured", ignore_errors=True
    )  # sessions show in notes, but are never exported
    if name == "demo":  # nor are the project's own pages
        shutil.copytree(origin.project / "docs", vault.project / "docs")
    for text in ("Hot.", "Hotter."):
        add_memory(origin, "ann", "Oven", text)
    result(origin, "export", file := tmp_path / "memory.zip")
    preview = result(vault, "import", file, "--dry-run")
    assert list(vault.root.iterdir()) == []
    assert result(vault, "import", file) == preview | {"dry_run": False}
    assert preview["events"] == len(bodies(origin))
    assert snapshot(vault.root / "generated") == snapshot(origin.root / "generated")
    before = snapshot(vault.root)
    assert import_bundle(vault, file) == import_bundle(origin, file) == NOTHING_IMPORTED
    assert snapshot(vault.root) == before


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ({"work.log": A + C}, {"work.log": A + B}, "acb"),
        ({"work.log": A.rstrip()}, {"work.log": (A + B).replace("\n", "\r\n")}, "ab"),
        ({"work.log": A}, {"work.log": A + A + B}, "aab"),
        ({"archive/work-2031-03-01.log": A, "work.log": B}, {"work.log": A + B + C}, "abc"),
        (
            {"work.log": A},
            {"archive/work-2031-03-01.log": A + B, "archive/work-2031-03-03.log": C, "work.log": D},
            "abcd",
        ),
        ({"work.log": A + D}, {"work.log": A + "\n### 10:00 | ann | NOTE\nb\n"}, "abd"),
        ({"archive/work-2031-03-01.log": A, "work.log": B}, {"work.log": A + A}, "aab"),
        ({"work.log": A}, {"sessions/2031-03-02T00-00__ann__x.log": B}, "ab"),
    ],
)
def test_logs_merge_with_each_event_once(vault, pack, ours, theirs, expected):
    for name, text in ours.items():
        write(vault, name, text)
    assert import_bundle(vault, pack(theirs)).events == len(expected) - "".join(ours.values()).count("###")
    assert "".join(bodies(vault)) == expected
    assert all((vault.root / name).read_text().startswith(text) for name, text in ours.items())
    assert import_bundle(vault, pack(theirs)) == NOTHING_IMPORTED


def test_a_file_that_differs_is_kept_beside_ours(vault, pack):
    write(vault, "plan.md", "ours\n")
    write(vault, "same.md", "same\r\n")
    file = pack({"plan.md": "theirs\n", "same.md": "same\n"})
    (copy,) = import_bundle(vault, file).conflicts
    assert (vault.read_text("plan.md"), vault.read_text(copy)) == ("ours", "theirs")
    assert import_bundle(vault, file) == NOTHING_IMPORTED


def test_the_blank_pages_of_init_give_way_in_both_directions(vault, tmp_path):
    origin = make_demo(tmp_path / "demo")
    init(vault.root)
    export_bundle(vault, blank := tmp_path / "blank.zip")
    export_bundle(origin, full := tmp_path / "full.zip")
    assert import_bundle(vault, full).conflicts == import_bundle(origin, blank).conflicts == []
    assert vault.read_text("PROJECT_OVERVIEW.md") == origin.read_text("PROJECT_OVERVIEW.md")


def test_a_page_with_one_added_line_is_not_blank(vault, pack):
    init(vault.root)
    append(vault, "## Bread\n", name="PROJECT_OVERVIEW.md")
    assert import_bundle(vault, pack({"PROJECT_OVERVIEW.md": "theirs\n"})).conflicts
    assert "## Bread" in vault.read_text("PROJECT_OVERVIEW.md")


def test_memory_merges_by_entry_and_respects_forgetting_and_review(vault, pack):
    add_memory(vault, "ann", "Oven", "Hot.")
    theirs = vault.read_text("agent-memory.md") + "\n### 2031-03-04 - Tin\n- Content: Grease it.\n"
    forget_memory(vault, "ann", "Oven")
    write(vault, "INDEX.md", "- MEMORY_REVIEW: on\n")
    assert import_bundle(vault, pack({"agent-memory.md": theirs})) == NOTHING_IMPORTED | {"memory_entries": 1}
    assert [(entry.title, entry.status) for entry in list_memory(vault).entries] == [("Tin", "proposed")]


def test_export_stops_at_a_secret_unless_told_to_mask_it(vault, tmp_path):
    token = "ghp_" + "a1" * 18
    append(vault, event(body=f"the key is {token}"))
    write(vault, "wide.md", f"key {token}\n".encode("utf-16"))
    refusal = ask(vault, "export", file := tmp_path / "memory.zip")["error"]
    assert "work.log:3" in refusal["message"] and token not in str(refusal) and not file.exists()
    assert result(vault, "export", file, "--mask")["masked"] == 2
    with zipfile.ZipFile(file) as packed:
        assert not any(b"a1a1" in packed.read(name).replace(b"\0", b"") for name in packed.namelist())
    assert import_bundle(vault, file) == NOTHING_IMPORTED and token in vault.read_text("work.log")
    assert ask(vault, "export", file, "--mask")["error"]["code"] == "exists"


def test_only_sources_travel(vault, pack, tmp_path):
    others = {".obsidian/plugins/x/main.js": "x", ".Obsidian/a.md": "x", "Templates/a.md": "x", "run.sh": "x"}
    answer = ask(vault, "import", pack({"work.log": A, **others}))
    assert answer["result"]["created"] == ["work.log"] and len(answer["warnings"]) == len(others)
    write(vault, ".obsidian/app.json", "{}")
    sync(vault)
    assert export_bundle(vault, tmp_path / "out.zip").files == ["INDEX.md", "work.log"]


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        ({"../x.md": "x"}, {}, "not a path inside"),
        ({"a/../../x.md": "x"}, {}, "not a path inside"),
        ({"..\\x.md": "x"}, {}, "not a path inside"),
        ({"C:/x.md": "x"}, {}, "not a path inside"),
        ({"x.md": "x", "x.md/y.md": "y"}, {}, "a file and a folder"),
        ({"x.md": "changed"}, {"listed": {"x.md": "x"}}, "does not match"),
        ({}, {"listed": {"x.md": "x"}}, "but not in it"),
        ({"manifest.json": "[]"}, {}, "cannot be read"),
        ({}, {"version": 2}, "newer program"),
        ({"x.md": "x" * 20_000}, {}, "at most"),
        ({"link/x.md": "x"}, {}, "outside the vault"),
    ],
)
def test_a_bad_bundle_is_refused_before_any_write(vault, pack, monkeypatch, files, options, reason):
    monkeypatch.setattr(zips, "BUNDLE_BYTES", 10_000)
    (vault.root / "link").symlink_to(vault.project)
    with pytest.raises(Refused, match=reason):
        import_bundle(vault, pack({"a.md": "fine", **files}, **options))
    assert [path.name for path in (*vault.project.iterdir(), *vault.root.iterdir())] == ["AIMemory", "link"]


def test_a_bundle_cut_short_is_refused(vault, pack):
    file = pack({"work.log": A})
    file.write_bytes(file.read_bytes()[:-30])
    assert ask(vault, "import", file)["error"]["code"] == "bad_bundle"


HAND_WRITTEN = {
    "work.log": event(body="Rye <private>Ann owes", when="2031-03-01 09:00") + B,
    "plan.md": "# Plan\n\nBake.<private>\n\n### Debts\nAnn owes\n</private> Sell.\n",
    "agent-memory.md": "### 2031-03-01 - Oven\n- Content: Hot.<private>Ann owes</private>\n",
}


def test_private_parts_do_not_leave_and_the_rest_is_still_known(vault, tmp_path):
    for name, text in HAND_WRITTEN.items():
        write(vault, name, text)
    export_bundle(vault, file := tmp_path / "memory.zip")
    with zipfile.ZipFile(file) as bundle:
        text = b"".join(map(bundle.read, bundle.namelist())).decode()
    assert "Ann owes" not in text and B in text and "Bake. Sell." in text
    assert import_bundle(vault, file) == NOTHING_IMPORTED


def test_private_parts_do_not_come_in(vault, pack):
    import_bundle(vault, pack(HAND_WRITTEN))
    assert bodies(vault) == ["Rye", "b"]
    assert not any("Ann owes" in vault.read_text(name) for name in HAND_WRITTEN)


def test_a_home_that_does_not_exist_is_an_ordinary_missing_path(vault):
    assert ask(vault, "import", "~nobody-of-this-name/memory.zip").error.code == "io_error"


def test_a_file_kept_beside_ours_is_counted(vault, pack):
    write(vault, "plan.md", "Ours.")
    said = run_here("import", pack({"plan.md": "Theirs.", "menu.md": "Rye."}), cwd=vault.project).stdout
    assert said.startswith("Imported 0 events, 0 memory facts and 2 files.")
