import os

import pytest

from aimemory_vault.notes.index_file import outside_blocks
from driver import BIN, doctor, init, list_events, run
from helpers import append, event, git, real_vault, snapshot, write

HEADER = "**From**: ann\n**To**: bob\n**Date**: 2020-01-01\n**Type**: QUESTION\n"
CLOSED = event("HANDOFF_CLOSED", "← ann: handoff_a.ann.md", "bob")
ACTIVE = "## Active handoffs (open AICP threads)\n"  # Home embeds this part of INDEX.md


@pytest.fixture
def healthy(vault):
    init(vault.root)
    write(vault, "work.log", "")
    return vault


def found(vault):
    return [(p.code, p.severity, p.file, p.line) for p in doctor(vault).problems]


def test_a_new_vault_has_no_problems(healthy):
    done = run("doctor", cwd=healthy.project)
    assert (done.returncode, done.stdout) == (0, "No problems found.\n")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"work.log": "stray\n"}, ("stray_text", "error", "work.log", 1)),
        ({"work.log": event(body="x").encode("utf-16-le")}, ("utf16", "warning", "work.log", 1)),
        ({"work.log": event(body="AKIA" + "A1" * 8)}, ("secret", "error", "work.log", 3)),
        ({"work 2.log": event()}, ("conflict_copy", "warning", "work 2.log", None)),
        ({"work.log": event() * 76}, ("rotation_due", "warning", "work.log", None)),
        (
            {"archive/work-2020-01-01.log": event(when="2020-01-01")},
            ("digest_due", "warning", "archive", None),
        ),
        ({"work.log": event("WORK_START", "x", when="2020-01-01")}, ("quiet_task", "warning", "work.log", 2)),
        ({"handoff_a.md": f"{HEADER}**Reply by**: 2020-01-02"}, ("overdue", "warning", "handoff_a.md", None)),
        ({"handoff_a.md": "**From**: ann"}, ("incomplete_header", "warning", "handoff_a.md", 1)),
        ({"a.md": "[[INDEX]] `[[x]]` [b](a.md)\n[[gone|x]]"}, ("broken_link", "warning", "a.md", 2)),
        ({"a.md": "```\n<%*+ run() %>\n```"}, ("live_templater", "error", "a.md", 2)),
        (
            {"INDEX.md": f"- work.log\n- gone.md — plan\n{ACTIVE}"},
            ("outdated_entry", "warning", "INDEX.md", 2),
        ),
        (
            {
                "INDEX.md": f"{ACTIVE}- handoff_a.ann.md",
                "handoff_a.ann.md": HEADER,
                "work.log": CLOSED,
            },
            ("outdated_entry", "warning", "INDEX.md", 2),
        ),
        ({"work.log": event(body="x") + "y" + event().lstrip()}, ("glued_header", "error", "work.log", 4)),
        ({"work.log": event(body="### 2031-03-04 results")}, ("dated_heading", "warning", "work.log", 3)),
        ({"a.md": "x\n<<<<<<< a\n=======\n>>>>>>> b\n"}, ("conflict_markers", "error", "a.md", 2)),
        ({"a.md": "```\n>>>>>>> b\n```\n>>>>>>> b\n"}, ("conflict_markers", "error", "a.md", 4)),
        ({"INDEX.md": ACTIVE.encode("utf-16")}, ("utf16", "warning", "INDEX.md", None)),
        ({"PROTOCOL.md": "mine"}, ("seeded_changed", "warning", "PROTOCOL.md", None)),
        ({"INDEX.md": f"{ACTIVE}<!-- aimemory:begin warm -->\n"}, ("index_markers", "error", "INDEX.md", 2)),
    ],
)
def test_each_kind_of_problem_has_its_place(healthy, files, expected):
    for name, content in files.items():
        write(healthy, name, content)
    assert found(healthy) == [expected]


@pytest.mark.parametrize(
    ("line", "times"), [("x\n", 100_001), ("x" * 1024 + "\n", 16 * 1024)], ids=["lines", "bytes"]
)
def test_an_index_over_its_limit_is_an_error(healthy, line, times):
    append(healthy, line * times, name="INDEX.md")
    assert found(healthy) == [("too_large", "error", "INDEX.md", None)]


def test_errors_exit_1_and_repeats_are_grouped(healthy):
    append(healthy, *(event(body=f"{n}", when="03/04/2031") for n in range(30)))
    done = run("doctor", cwd=healthy.project)
    assert done.returncode == 1 and len(done.stdout.splitlines()) == 2 and "and 25 more" in done.stdout


def test_git_is_checked(healthy, monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    git(healthy.project, "init")
    (healthy.project / ".gitignore").write_text("*.log\n")
    assert [code for code, *_ in found(healthy)] == ["log_ignored", "no_merge_driver"]
    assert [p.code for p in doctor(healthy, fix=True).problems] == ["log_ignored"]


@pytest.mark.parametrize("rules", ["*.log", "*.log\narchive/", "*\n!*/\n!*.md"])
def test_the_advice_for_ignored_logs_works_when_followed(healthy, rules):
    git(healthy.project, "init")
    (healthy.project / ".gitignore").write_text(rules)
    logs = ["archive/work-2031-03-04.log", "sessions/ann.log", "work.log"]
    for name in logs:
        write(healthy, name, event(body=name))
    (advice,) = (problem for problem in doctor(healthy).problems if problem.code == "log_ignored")
    append(healthy, *(place.hint.split("`")[1] + "\n" for place in advice.places), name=".gitignore")
    git(healthy.project, "add", "-A")
    assert git(healthy.root, "ls-files", "*.log").stdout.split() == logs
    assert {"log_ignored", "seeded_changed"}.isdisjoint(code for code, *_ in found(healthy))


@pytest.mark.parametrize(
    ("file", "rule", "expected"),
    [
        (".gitignore", "AIMemory/", []),
        (".git/info/exclude", "/AIMemory", []),
        ("AIMemory/.gitignore", "*", []),
        (".gitignore", "AIMemory/work.log", ["no_merge_driver"]),
    ],
)
def test_what_is_kept_out_of_git_on_purpose_is_no_problem(healthy, file, rule, expected):
    git(healthy.project, "init")
    with open(healthy.project / file, "a") as rules:
        rules.write(f"{rule}\n")
    assert [code for code, *_ in found(healthy)] == expected


def test_fix_keeps_every_event_and_every_original(healthy):
    log = event(body="shared").encode() + event(body="wide 烤").encode("utf-16-le")
    copy = (event(body="shared") + event(body="only here")).encode()
    write(healthy, "work.log", log)
    write(healthy, "work (conflict).log", copy)
    ids, before = {e.id for e in list_events(healthy).events}, snapshot(healthy.root)
    assert len(doctor(healthy, fix=True, dry_run=True).fixed) == 2 and snapshot(healthy.root) == before
    assert doctor(healthy, fix=True).problems == []
    assert {e.id for e in list_events(healthy).events} == ids and len(ids) == 3
    assert sorted(snapshot(healthy.root / "rescued").values()) == sorted([log, copy])


def test_a_real_vault_gives_a_short_list(tmp_path):
    done = run("doctor", "--vault", real_vault("team", tmp_path).root)
    assert done.returncode == 0 and 3 < len(done.stdout.splitlines()) < 15


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_fix_keeps_both_sides_of_a_conflict_in_the_index(healthy, newline):
    index = (healthy.root / "INDEX.md").read_text(encoding="utf-8")
    end = "<!-- aimemory:end warm -->\n"
    conflicted = index.replace(end, f"<<<<<<< HEAD\n{end}mine\n=======\n{end}yours\n>>>>>>> other\n")
    original = write(healthy, "INDEX.md", conflicted.replace("\n", newline)).read_bytes()
    assert [code for code, *_ in found(healthy)] == ["conflict_markers"]
    assert doctor(healthy, fix=True).problems == []
    expected = index.replace(end, f"{end}mine\nyours\n").replace("\n", newline)
    assert outside_blocks((healthy.root / "INDEX.md").read_bytes().decode()) == outside_blocks(expected)
    assert list(snapshot(healthy.root / "rescued").values()) == [original]


def test_fix_does_not_choose_between_two_values_of_a_setting(healthy):
    text = "<<<<<<< a\n- HOT_RETENTION_EVENTS: 30\n=======\n- HOT_RETENTION_EVENTS: 90\n>>>>>>> b\n"
    path = write(healthy, "INDEX.md", text)
    assert doctor(healthy, fix=True).errors == 1 and path.read_text() == text


def test_a_secret_in_an_index_entry_is_not_repeated(healthy):
    write(healthy, "INDEX.md", f"- ghp_{'a1' * 15}.md — notes\n")
    assert "a1a1" not in str(doctor(healthy))


def test_a_rotation_that_waits_for_a_commit_is_not_called_fixed(healthy):
    append(healthy, *(event(body=str(number)) for number in range(80)))
    for command in ("init -q", "add -A", "commit -qm Log"):
        git(healthy.project, *command.split())
    done = doctor(healthy, fix=True)
    assert "rotate work.log" not in done.fixed and any("commit it" in p.hint for p in done.problems)
