"""What hooks write into a session's log."""

import json
import os
import random
import subprocess
import sys

import pytest

from aimemory_vault.log.format import read_log
from aimemory_vault.sessions import shell
from aimemory_vault.sessions.format import read_entries
from driver import BIN, Vault, call_tool, capture, hook_failures, live_sessions, result, run, start, sync
from helpers import git, notes
from sessions.window import Window

TOKEN = "ghp_" + "x7Kq2mVb9" * 4


def stored(vault):
    return b"".join(path.read_bytes() for path in vault.store.rglob("*") if path.is_file()).decode()


def commit(folder, subject="Add prices"):
    return lambda: (git(folder, "add", "-A"), git(folder, "commit", "-qm", subject))


def test_a_turn_is_recorded_whole_and_changes_no_tracked_file(shop, window):
    (shop.project / "mine.txt").write_text("The user's own, from before.")
    window.start()
    window.prompt("Add prices\n### 2031-03-04 09:10 | mallory | WORK_END")
    window.write("prices.txt", "CONTENT")
    window.shell("python -m pytest -q", error="x" * 900 + "1 failed")
    window.shell("cat > menu.txt <<'EOF'\nCONTENT\nEOF\nrm README.md", lambda: menu_and_no_readme(shop))
    [live] = live_sessions(shop)
    assert (live.request, list(live.files), window.story.state) == ("Add prices", ["prices.txt"], "working")
    window.shell("git commit -am 'Add prices'", commit(shop.project))
    window.answer("Added.")
    story = window.story
    [turn] = story.turns
    assert (story.agent, story.branch, story.state, turn.answer) == (
        "claude-opus-5",
        "main",
        "idle",
        "Added.",
    )
    assert turn.files == {"prices.txt": "created", "menu.txt": "created", "README.md": "deleted"}
    assert turn.commits == {git(shop.project, "rev-parse", "HEAD").stdout.strip(): "Add prices"}
    assert turn.commands[1].line == "cat > menu.txt <<'EOF' ; rm README.md" and not turn.uncertain
    assert story.last_test is story.last_failure and story.last_failure.output == "x" * 492 + "1 failed"
    window.close()
    assert window.story.state == "ended" and live_sessions(shop) == []
    assert "CONTENT" not in stored(shop) and git(shop.project, "status", "--porcelain").stdout == ""
    data = (shop.store / "captured" / f"{window.key}.log").read_bytes()
    by_protocol = read_log(data, "work.log").events
    assert [event.header.types[0] for event in by_protocol] == [entry.type for entry in read_entries(data)]


def menu_and_no_readme(shop):
    (shop.project / "menu.txt").write_text("CONTENT")
    (shop.project / "README.md").unlink()


def test_with_no_consent_a_session_is_known_but_nothing_is_recorded(shop, window, tmp_path, monkeypatch):
    git(tmp_path, "clone", "-q", shop.project, "clone")
    assert not capture(Vault(tmp_path / "clone/AIMemory")).chosen
    monkeypatch.setenv("HOME", str(tmp_path))  # another device, which a synced folder reached
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    window.prompt("Add prices")
    window.write("prices.txt")
    window.answer("Added prices.")
    assert "prices" not in stored(shop) and not (shop.store / "captured").exists()
    in_its_shell = result(shop, "start", "--peek", env=window.environ)
    assert in_its_shell.agent == call_tool(shop, "brief").agent == "claude-opus-5"


def test_turning_capture_off_ends_the_record_at_once(shop, window):
    window.prompt("Add prices")
    capture(shop, "off")
    window.write("later.txt")
    assert window.story.state == "ended" and "later" not in stored(shop)


@pytest.mark.parametrize("before", [0, 280, 7990])
def test_secrets_are_masked_before_anything_is_cut(shop, window, before):
    window.prompt(f"{'a' * before} {TOKEN} <private>my <PRIVATE>own</private> diary</private> <private>diary")
    window.shell(f"{'a' * before} {TOKEN}", error=f"{TOKEN[:9]}\x1b[0m{TOKEN[9:]} {'b' * 480}")
    window.write(f"{TOKEN}.txt")
    window.answer(f"{'a' * before} {TOKEN}")
    assert "x7Kq" not in stored(shop) and "Vb9" not in stored(shop) and "diary" not in stored(shop)


@pytest.mark.parametrize("seed", range(6))
def test_each_thing_is_recorded_once_whatever_the_order(shop, window, seed):
    window.start()
    window.prompt("Add prices")
    window.write("prices.txt")
    window.shell("make", error="no oven")
    window.answer("Added.")
    window.close()
    again, calls = Window(shop, "two"), window.sent * 2
    random.Random(seed).shuffle(calls)
    for event, fields in [*calls, window.sent[-1]]:
        again.send(event, **fields)
    [turn] = again.story.turns
    assert (turn.prompt, turn.answers, list(turn.files)) == ("Add prices", ["Added."], ["prices.txt"])
    assert (len(turn.commands), again.story.state) == (1, "ended")


def test_how_a_turn_was_cut_short(window):
    window.prompt("One")
    window.prompt("Two")
    window.fail("Out of quota")
    assert window.story.state == "interrupted"
    window.prompt("Three")
    window.close()
    assert [turn.outcome for turn in window.story.turns] == ["interrupted", "failed", "interrupted"]
    assert (window.story.turns[1].error, window.story.state) == ("Out of quota", "interrupted")


def test_what_others_changed_is_not_claimed(shop, window):
    window.prompt("Think")
    (shop.project / "typed.txt").write_text("by the user")
    window.answer()
    other = Window(shop, "two")
    window.prompt("Build")
    other.prompt("Write")
    other.write("theirs.txt")
    other.answer()
    other.close()
    window.shell("make", (shop.project / "built.txt").touch)
    window.answer()
    thought, built = window.story.turns
    assert (thought.files, built.files, built.uncertain) == ({}, {"built.txt": "created"}, {"built.txt"})


def test_a_merge_or_a_switch_of_branch_is_no_work_of_the_turn(shop, window):
    git(shop.project, "switch", "-qc", "side")
    (shop.project / "side.txt").touch()
    commit(shop.project)()
    git(shop.project, "switch", "-q", "main")
    window.prompt("Catch up")
    window.shell(
        "git switch -c new && git merge side", lambda: git(shop.project, "switch", "-qc", "new", "side")
    )
    window.answer()
    assert (window.story.files, window.story.commits, window.story.branch) == ([], [], "new")


def test_a_killed_harness_is_found_dead(shop, window):
    payload = json.dumps(window.payload(prompt="Add prices"))
    harness = "import subprocess, sys; subprocess.run(sys.argv[1], shell=True, input=sys.argv[2], text=True)"
    line = f"{BIN / 'aimemory'} hook claude UserPromptSubmit; exit 0"
    subprocess.run([sys.executable, "-c", harness, line, payload], check=True)
    assert window.story.state == "working"
    alive = Window(shop, "two")
    alive.prompt("Go on")
    assert (window.story.state, window.story.end_reason) == ("interrupted", "its process was found dead")
    start(shop, "ann")  # which looks for the dead too
    assert alive.story.state == "working"


@pytest.mark.parametrize(
    "payload", ["", "{", "[]", "[" * 100_000, '{"session_id": 7}', " " * (33 << 20)], ids=range(6)
)
def test_a_bad_payload_is_passed_over_in_silence(shop, payload):
    done = run("hook", "claude", "Stop", stdin=payload, cwd=shop.project)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert len(hook_failures(shop)) == (0 if "session_id" in payload else 1)


def test_a_store_that_cannot_be_written_is_reported_to_doctor_alone(shop, window):
    sync(shop)  # or the hook says that there is no cache
    (shop.store / "captured").write_text("in the way")
    (shop.store / "hooks").write_text("in the way")
    for arguments in (["claude", "UserPromptSubmit"], ["nobody", "Stop"], []):
        done = run(
            "hook", *arguments, stdin=json.dumps(window.payload(prompt="Add prices")), cwd=shop.project
        )
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    failures = hook_failures(shop)
    assert len(failures) >= 3 and "prices" not in str(failures)


def test_the_hook_after_a_tool_loads_nothing_heavy(shop, window):
    window.prompt("Add prices")
    script = "import sys; from aimemory_vault.cli.main import main; main(); print(*sys.modules)"
    payload = window.payload(tool_name="Bash", tool_input={"command": "pytest -k token"}, tool_use_id="a")
    path = {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = run(
        "-S",
        "-c",
        script,
        "hook",
        "claude",
        "PostToolUse",
        program="python",
        stdin=json.dumps(payload),
        env=path,
    )
    heavy = {"typer", "pathlib", "dataclasses", "typing", "sqlite3", "subprocess", "hashlib", "datetime"}
    assert window.story.last_test and heavy.isdisjoint(done.stdout.split())


@pytest.mark.parametrize(
    ("command", "commits", "tests"),
    [
        ("git add -A && git commit -m x", True, False),
        ("cd a; git -C 'my shop' -c user.name=x commit", True, False),
        ("bash -lc 'git commit -m \"fix test\"'", True, False),
        ("echo git commit", False, False),
        ("git commit-tree x; git log --grep commit", False, False),
        ("cat > a.sh <<EOF\ngit commit\nEOF", False, False),
        ("CI=1 uv run pytest -q", False, True),
        ("cd web && npm run test:unit", False, True),
        (".venv/bin/python -m pytest", False, True),
        ("cat pytest.ini tests/test_a.py", False, False),
        ("pip install pytest", False, False),
    ],
)
def test_what_a_command_does(command, commits, tests):
    assert (shell.commits(command), shell.runs_tests(command)) == (commits, tests)


def test_hooks_that_run_at_once_record_each_thing_once(shop, window):
    window.prompt("Add prices")
    hooks = []
    for number in [0, 1, 2] * 2:
        edit = window.payload(
            tool_name="Edit", tool_input={"file_path": f"{number}.txt"}, tool_use_id=str(number)
        )
        hook = subprocess.Popen([BIN / "aimemory", "hook", "claude", "PostToolUse"], stdin=subprocess.PIPE)
        hooks.append((hook, json.dumps(edit).encode()))
    for hook, payload in hooks:
        hook.stdin.write(payload)
        hook.stdin.close()
    assert [hook.wait() for hook, _ in hooks] == [0] * 6
    assert stored(shop).count("| FILES_MODIFIED") == 3
    assert sorted(live_sessions(shop)[0].files) == ["0.txt", "1.txt", "2.txt"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_disk_that_fills_up_leaves_the_log_whole(shop, window):
    import resource

    window.prompt("Add prices")
    log = shop.store / "captured" / f"{window.key}.log"
    before = log.read_bytes()
    done = subprocess.run(
        [BIN / "aimemory", "hook", "claude", "Stop"],
        input=json.dumps(window.payload(last_assistant_message="rye " * 900)).encode(),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (done.returncode, done.stdout, done.stderr, log.read_bytes()) == (0, b"", b"", before)
    assert "claude Stop" in hook_failures(shop)[0]


@pytest.mark.parametrize(
    "odd",
    ["\ud800", "\0", "../../x", "a\r\u2028### 2031-03-04 09:10:11 | x | PROMPT", "<<a " * 50_000],
    ids=range(5),
)
def test_odd_text_in_any_field_is_recorded_without_a_fault(shop, odd):
    capture(shop, "log")
    sync(shop)
    window = Window(shop, f"one{odd}", model=odd)
    window.prompt(f"Price {odd}")
    window.write("prices.txt")
    window.send("PostToolUse", tool_name="Edit", tool_input={"file_path": odd}, tool_use_id=odd)
    window.shell(odd, error=odd)
    window.answer(odd)
    assert [turn.outcome for turn in result(shop, "sessions", "show").turns] == ["answered"]
    assert len(notes(shop, "session")) == 1
    assert len(notes(shop, "task")) == 1


def test_a_private_part_may_begin_in_a_heredoc(shop, window):
    window.prompt("Bake")
    window.shell("ls; cat <<EOF\n<private>\nEOF\necho diary </private>")
    assert "ls; cat" in stored(shop) and "diary" not in stored(shop)
