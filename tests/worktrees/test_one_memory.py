import json
import shutil
import subprocess
from pathlib import Path

import pytest

from driver import (
    BIN,
    Refused,
    Vault,
    add_memory,
    approve_memory,
    cache_files,
    capture,
    close_handoffs,
    digest,
    doctor,
    export_bundle,
    forget_memory,
    forget_unmerged,
    list_memory,
    list_projects,
    list_unmerged,
    live_sessions,
    run,
    search,
    show_handoff,
    show_status,
    sync,
)
from helpers import append, event, eventually, git, notes, snapshot, unresolved_links, write
from reading import events, page
from repositories import (
    ask_bob,
    assert_notes_equal_a_fresh_build,
    bare_repository,
    commit,
    cut,
    facts_in,
    note,
    notes_in,
    remove,
    repository,
    squash,
    waiting_in,
    worktree,
)
from sessions.window import Window


@pytest.fixture
def main(tmp_path, monkeypatch):
    return repository(tmp_path, monkeypatch)


@pytest.fixture
def one(main):
    return worktree(main, "one")


@pytest.fixture
def two(main):
    return worktree(main, "two")


def problem_codes(vault):
    return [problem.code for problem in show_status(vault).problems]


def test_a_handoff_is_read_and_closed_from_any_worktree(main, one, two):
    sent = ask_bob(one, "Schema")
    found = show_handoff(two, "schema")
    assert "Which one?" in found.text
    assert (found.handoff.branch, found.handoff.worktree) == ("one", str(one.project))
    assert found.handoff.path == str(one.root / sent.file)
    assert "[on one]" in run("handoff", "list", cwd=two.project).stdout
    close_handoffs(two, "bob", ["schema"])
    assert waiting_in(main) == waiting_in(one) == waiting_in(two) == []


@pytest.mark.parametrize("closer_began", ["09:05", "09:10"])
@pytest.mark.parametrize("is_closed_at_home", [True, False])
def test_a_handoff_sent_again_in_the_minute_of_its_close_waits(main, is_closed_at_home, closer_began):
    send, close = "→ bob: see handoff_oven.ann.md", event("HANDOFF_CLOSED", "handoff_oven.ann.md", "bob")
    append(main, event("HANDOFF", send, when="2031-03-04 09:00"))
    commit(main)
    other = worktree(main, "other")
    closer, sender = (main, other) if is_closed_at_home else (other, main)
    append(closer, event(agent="bob", when=f"2031-03-04 {closer_began}"), close)
    assert waiting_in(sender) == []
    append(sender, event(when="2031-03-04 09:07"), event("HANDOFF", send))
    assert waiting_in(main) == waiting_in(other) == ["oven"]
    commit(main)
    commit(other)
    git(main.project, "merge", "-q", "--no-edit", "other")
    assert waiting_in(main) == waiting_in(other) == ["oven"]
    append(other, close.replace(".md", ".md again"))
    assert waiting_in(main) == waiting_in(other) == []


@pytest.mark.parametrize("start", ["fix/", "v1.2-"])
def test_a_secret_in_a_branch_name_is_neither_written_nor_shown(main, start):
    token = "ghp_" + "aB3dE5" * 6
    git(main.project, "worktree", "add", "-q", "-b", start + token, f"../{token}")
    other = Vault(main.project.parent / token / "AIMemory")
    capture(main, "private")
    Window(other).start()
    said = run("start", "--agent", "ann", "--task", "Oven", cwd=other.project).stdout
    ask_bob(other, "Schema")
    logged = "".join(log.read_text() for log in other.root.glob("sessions/*.log"))
    assert f"branch {start}masked-" in logged
    assert [session.branch for session in live_sessions(main)] == [list_unmerged(main).records[0].branch]
    sync(main)
    written = [*snapshot(main.root).values(), *snapshot(main.store).values()]
    assert start + token not in said and not any((start + token).encode() in data for data in written)
    assert token not in logged
    remove(main, other)
    assert token not in run("handoff", "list", "--json", cwd=main.project).stdout
    assert forget_unmerged(main, [start + token]).records


def test_results_lead_to_the_line_in_the_other_worktree(main, one):
    note(one, "The mixer is loud.")
    [hit] = search(main, "mixer").hits
    assert (hit.path, hit.branch) == (str(one.root / hit.source), "one")
    assert "| ann | NOTE" in page(one, hit.path).split("\n")[hit.line - 1]
    assert f"{hit.path}:{hit.line} (on one)" in run("search", "mixer", cwd=main.project).stdout


def test_what_a_command_wrote_outlives_its_worktree_though_nobody_looked(main, one):
    note(one, "kept")
    note(one, "long " * 1000)
    remove(main, one)
    assert "kept" in notes_in(main)
    assert {record.kind for record in list_unmerged(main).records} == {"event", "document"}


def test_what_was_seen_outlives_a_switch_of_branch(main):
    git(main.project, "switch", "-qc", "idea")
    append(main, event(body="by hand"))
    assert "by hand" in notes_in(main)
    git(main.project, "switch", "-qf", "main")
    [kept] = [e for e in events(main) if e.body == "by hand"]
    assert (kept.branch, kept.worktree, kept.path) == ("idea", None, None)


def test_what_waits_for_the_next_commit_is_told_from_what_no_checkout_has(main, one):
    note(one, "Left behind")
    remove(main, one)
    capture(main, "log")
    commit(main)
    window = Window(main)
    window.start()
    window.prompt("Add rye")
    window.write("README.md", "Rye.\n")
    window.run("git add README.md && git commit -m Rye")
    window.answer("Rye is in.")
    records = list_unmerged(main).records
    assert [(record.branch, record.waits_for_commit) for record in records] == [
        ("main", True),
        ("one", False),
    ]
    assert "erase" not in run("unmerged", "list", "main", cwd=main.project).stdout
    assert "aimemory erase ID" in run("unmerged", "list", "one", cwd=main.project).stdout


def test_forgetting_leaves_no_byte(main, one, home):
    note(one, "pumpernickel")
    ask_bob(one, "Pumpernickel")
    with pytest.raises(Refused, match="--yes"):
        forget_unmerged(main, ["one"])
    remove(main, one)
    assert search(main, "pumpernickel").hits and sync(main)
    assert len(forget_unmerged(main, ["one"], dry_run=True).records) == 4 and waiting_in(main)
    forget_unmerged(main, ["one"])
    assert (notes_in(main), waiting_in(main), list_unmerged(main).records) == (["base"], [], [])
    files = (path for folder in (main.project, home) for path in folder.rglob("*") if path.is_file())
    assert [path for path in files if b"pumpernickel" in path.read_bytes().lower()] == []


@pytest.mark.parametrize("was_seen", [False, True])
@pytest.mark.parametrize("is_removed", [False, True])
def test_an_event_cut_from_main_after_a_squash_is_gone_everywhere(main, one, was_seen, is_removed):
    append(one, event(body="the key"), event(body="stays", when="2031-03-04 09:11"))
    commit(one)
    if was_seen:
        assert "the key" in notes_in(main)
    squash(main, "one")
    cut(main, "the key")
    commit(main)
    if is_removed:
        remove(main, one)
    assert notes_in(main) == notes_in(main if is_removed else one) == ["base", "stays"]


def test_home_on_an_old_branch_shows_what_main_has_and_not_what_main_cut(main):
    append(main, event(body="the key"))
    write(main, "handoff_oven.ann.md", "# Oven\n\n**From**: ann\n**To**: bob\n**Type**: QUESTION\n")
    commit(main)
    git(main.project, "branch", "old")
    cut(main, "the key")
    (main.root / "handoff_oven.ann.md").unlink()
    ask_bob(main, "Flour")
    commit(main)
    git(main.project, "switch", "-q", "old")
    assert (notes_in(main), waiting_in(main)) == (["base"], ["flour"])
    append(main, "\nMore on the oven.\n", name="handoff_oven.ann.md")
    assert waiting_in(main) == ["flour"]
    assert_notes_equal_a_fresh_build(main)


def test_an_old_branch_does_not_bring_back_a_retired_fact(main):
    add_memory(main, "ann", "Oven", "It is gas.")
    commit(main)
    old = worktree(main, "old")
    forget_memory(main, "ann", "Oven")
    assert facts_in(old) == []
    commit(main)
    assert facts_in(old) == []


def test_a_fact_of_one_worktree_is_replaced_or_retired_from_another(main, one, two):
    add_memory(one, "ann", "Oven", "It is gas.")
    [entry] = list_memory(two).entries
    assert (entry.branch, page(one, entry.path).split("\n")[entry.line - 1][-4:]) == ("one", "Oven")
    add_memory(main, "bob", "Oven", "It is electric.")
    assert [entry.content for entry in list_memory(one).entries] == ["It is electric."]
    forget_memory(two, "bob", "Oven")
    assert facts_in(main) == facts_in(one) == []


def test_a_fact_forgotten_at_home_stays_so_when_its_branch_is_merged_and_can_be_added_again(main, one):
    fact = ("Oven", "It is gas.")
    add_memory(one, "ann", *fact)
    commit(one)
    git(one.project, "branch", "before")
    forget_memory(main, "user", "Oven")
    commit(one)
    commit(main)
    git(main.project, "merge", "-q", "--no-edit", "before")
    assert list(main.root.glob("Memory/added/*.md")) and facts_in(main) == facts_in(one) == []
    for vault in (one, main):
        assert add_memory(vault, "ann", *fact).action == "added"
        assert facts_in(main) == facts_in(one) == ["Oven"]
        forget_memory(vault, "user", "Oven")
        assert facts_in(main) == facts_in(one) == []


def test_a_proposal_is_approved_from_home(main, one):
    append(one, "\n- MEMORY_REVIEW: on\n", name="INDEX.md")
    add_memory(one, "ann", "Oven", "It is gas.")
    approve_memory(main, "user", "Oven")
    assert [(entry.title, entry.status) for entry in list_memory(one).entries] == [("Oven", "active")]


def test_a_change_to_a_document_is_seen_and_of_two_all_see_one(main):
    write(main, "plan.md", "# Plan\nBake rye.\n")
    commit(main)
    one, two = worktree(main, "one"), worktree(main, "two")

    def plan(vault):
        return search(vault, "bake").hits[0].snippet

    write(one, "plan.md", "# Plan\nBake spelt.\n")
    assert (plan(main), plan(two), problem_codes(main)) == ("Bake spelt.", "Bake spelt.", [])
    write(two, "plan.md", "# Plan\nBake oats.\n")
    assert plan(main) == plan(one) == plan(two) == "Bake spelt."
    assert str(two.root / "plan.md") in show_status(two).problems[0].hint
    write(main, "plan.md", "# Plan\nBake barley.\n")
    commit(main)
    remove(main, two)
    assert (plan(main), plan(one), problem_codes(one)) == ("Bake barley.", "Bake barley.", ["changed_twice"])


def test_a_new_name_is_checked_against_all_and_a_clash_is_reported(main, one, two):
    assert ask_bob(one, "Oven").file != ask_bob(two, "Oven").file
    for vault, words in ((one, "Hot?"), (two, "Clean?")):
        write(vault, "handoff_door.ann.md", f"# {words}\n\n**From**: ann\n**To**: bob\n**Type**: QUESTION\n")
    assert "handoff_clash" in problem_codes(main)
    assert "handoff_clash" in [finding.code for finding in doctor(two).problems]


def test_an_end_that_names_no_task_closes_a_start_of_its_own_checkout(main, one, two):
    append(main, event("WORK_START", "Task: Shared", when="2031-03-04 08:00"))
    commit(main)
    git(one.project, "merge", "-q", "main")
    append(main, event("WORK_START", "Task: Home", when="2031-03-04 09:02"))
    append(two, event("WORK_START", "Task: Two", when="2031-03-04 09:03"))
    append(one, event("WORK_END", "Status: complete", when="2031-03-04 07:00"))
    assert sorted(task.title for task in show_status(two).open_tasks) == ["Home", "Two"]
    append(main, event("WORK_END", "Status: partial", when="2031-03-04 09:30"))
    assert [task.title for task in show_status(one).open_tasks] == ["Two"]


def test_a_log_that_cannot_be_read_is_reported_in_every_checkout(main, one):
    append(one, "glued### 2031-03-04 09:11 | bob | NOTE\nRye.\n")
    assert [problem.file for problem in show_status(main).problems] == [str(one.root / "work.log")]


def test_only_an_explicit_sync_writes_in_a_linked_worktree(main, one):
    index = page(main, "INDEX.md")
    sent = ask_bob(one, "Schema")
    assert not (one.root / "generated").exists() and page(one, "INDEX.md") == page(main, "INDEX.md") == index
    [handoff] = notes(main, "handoff")
    assert handoff["branch"] == "one" and "Which one?" in handoff.body and unresolved_links(main) == []
    sync(main)
    assert git(main.project, "status", "--porcelain").stdout == ""
    sync(one)
    assert sent.file in page(one, "INDEX.md") and notes(one, "handoff")[0].path.name == handoff.path.name


def test_note_names_survive_the_merge(main, one):
    note(one, "Rye")
    ask_bob(one, "Schema")
    sync(main)
    before = {note.path for note in notes(main) if note["kind"] != "document"}
    commit(one)
    git(main.project, "merge", "-q", "one")
    sync(main)
    assert {note.path for note in notes(main)} == before
    assert not any("branch" in note.properties for note in notes(main, "event"))
    assert list_unmerged(main).records == []


def test_digests_and_exports_hold_only_this_checkouts_files(main, one, tmp_path):
    append(one, event(body="Decision: spelt"))
    append(main, event(body="Decision: rye"))
    write(one, "plan.md", "# Plan\n")
    assert "spelt" not in digest(main, "ann", "2031-03", dry_run=True).text
    assert "spelt" in digest(one, "ann", "2031-03", dry_run=True).text
    assert "plan.md" not in export_bundle(main, tmp_path / "out.zip", dry_run=True).files


def test_a_new_worktree_uses_the_cache_that_is_there(main):
    caches = cache_files()
    new = worktree(main, "new")
    note(new, "Rye")
    assert "Rye" in notes_in(new) and cache_files() == caches
    assert [project.vault for project in list_projects([main.project.parent]).projects] == [str(main.root)]


def test_worktrees_off_keeps_each_to_its_own(main, one):
    note(one, "Rye")
    assert "Rye" in notes_in(main)
    append(main, "\n- WORKTREES: off\n", name="INDEX.md")
    note(main, "Oats")
    assert (notes_in(main), notes_in(one)) == (["Oats", "base"], ["Rye", "base"])


def test_the_worktrees_of_a_bare_repository(tmp_path, monkeypatch):
    trunk = bare_repository(tmp_path, monkeypatch)
    one, two = worktree(trunk, "one"), worktree(trunk, "two")
    ask_bob(one, "Schema")
    remove(one, trunk)
    assert (
        waiting_in(two) == ["schema"]
        and Path(capture(two).folder).parent == tmp_path.resolve() / "shop.git/aimemory"
    )


def test_a_vault_in_a_subfolder_has_its_own_store(tmp_path, monkeypatch):
    main = repository(tmp_path, monkeypatch)
    (main.project / "app").mkdir()
    git(main.project, "mv", "AIMemory", "app/AIMemory")
    commit(main)
    other = worktree(main, "one").project
    here, there = Vault(main.project / "app/AIMemory"), Vault(other / "app/AIMemory")
    note(there, "Rye")
    assert "Rye" in notes_in(here) and capture(here).folder == capture(there).folder != str(
        main.store / "captured"
    )


def test_the_watcher_follows_worktrees_as_they_come_and_go(main):
    def shown():
        return sorted((note["summary"], note.properties.get("branch")) for note in notes(main, "event"))

    first = worktree(main, "first")
    with subprocess.Popen([BIN / "vault-sync", first.root], stderr=subprocess.DEVNULL) as watcher:
        try:
            eventually(lambda: show_status(main).watcher.running)
            late = worktree(main, "late")
            append(late, event(body="Rye"))
            eventually(lambda: shown() == [("Rye", "late"), ("base", None)])
            commit(late)
            remove(main, late)
            git(main.project, "merge", "-q", "late")
            eventually(lambda: shown() == [("Rye", None), ("base", None)])
        finally:
            watcher.terminate()
    assert not (first.root / "generated").exists()


def test_a_sandbox_that_can_write_only_its_own_worktree(main, one, two, home, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this system gives no mount namespaces")

    def in_sandbox(*arguments):
        read_only = 'for d in "$1" "$2"; do mount --rbind "$d" "$d"; mount -o remount,bind,ro "$d"; done'
        script = f'mount --bind "$3" "$3"; {read_only}; cd "$3"; shift 3; exec "$@"'
        places = (tmp_path, home, one.project)
        command = [
            "unshare",
            "-rm",
            "sh",
            "-ec",
            script,
            "sh",
            *places,
            BIN / "aimemory",
            *arguments,
            "--json",
        ]
        answer = json.loads(subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).stdout)
        assert answer["ok"], answer
        return answer["result"]

    ask_bob(two, "Schema")
    remove(main, two)
    assert waiting_in(main) == ["schema"]
    append(main, event(body="Oats"))
    outside = snapshot(main.project)
    in_sandbox("log", "NOTE", "Rye", "--agent", "ann")
    assert {"Oats", "Rye"} <= {event["body"] for event in in_sandbox("events")["events"]}
    assert in_sandbox("handoff", "close", "schema", "--agent", "bob")["handoffs"][0]["status"] == "closed"
    assert in_sandbox("status")["waiting_count"] == 0
    assert snapshot(main.project) == outside
    assert list(one.root.glob(".aimemory/local/cache/*.sqlite"))
    assert git(one.project, "status", "--porcelain").stdout == "?? AIMemory/sessions/\n"
    assert waiting_in(main) == []
