"""`erase --text`."""

import subprocess
import sys

import pytest

from driver import (
    Refused,
    Vault,
    add_memory,
    ask,
    capture,
    digest,
    dream,
    end,
    erase_text,
    init,
    list_decisions,
    list_handoffs,
    list_memory,
    log_event,
    printed_warnings,
    rotate,
    run_here,
    send_handoff,
    start,
    start_watcher,
    stop_watcher,
    sync,
)
from erase.holding import holders
from helpers import append, event, eventually, git, notes, snapshot, unresolved_links, write
from reading import bodies, events, problems
from repositories import commit, note, notes_in, remove, worktree
from sessions.window import Window

SECRET = "Quokka" + "Lantern77"
MASK = "[masked text]"


@pytest.mark.parametrize("names", ["default", "readable"])
def test_a_secret_goes_from_every_place(shop, names):
    append(shop, f"\n- NOTE_NAMES: {names}\n", name="INDEX.md")
    capture(shop, "private")
    append(shop, event(body=f"Decision: the safe opens with {SECRET}", when="2020-01-02 09:00"))
    append(shop, *(event(body=f"loaf {n}", when="2020-01-03 09:00") for n in range(80)))
    assert rotate(shop).archives
    digest(shop, "ann", "2020-01")
    digest(shop, "ann", "2020-01", force=True)
    log_event(shop, "ann", "NOTE", f"{SECRET} " + "and much more " * 400)
    send_handoff(shop, "ann", f"Try {SECRET}.", to=["bob"], type="QUESTION", title=f"Is {SECRET} right")
    add_memory(shop, "ann", f"Safe {SECRET}", "An old wording.")
    add_memory(shop, "ann", f"Safe {SECRET}", f"It opens with {SECRET}.")
    dream(shop, "ann")
    window = Window(shop)
    window.prompt(f"Open it with {SECRET}")
    sync(shop)
    for edited in notes(shop, "session") + notes(shop, "memory"):
        edited.path.write_text(edited.path.read_text() + "My own remark.")
    commit(shop)
    one, gone = worktree(shop, "one"), worktree(shop, "gone")
    note(one, f"one knows {SECRET}")
    git(one.project, "add", "-A")
    note(gone, f"gone knew {SECRET}")
    remove(shop, gone)
    count = len(events(shop))

    with printed_warnings() as warnings:
        erased = erase_text(shop, SECRET)
    window.shell(f"echo {SECRET} | aimemory erase --text --yes")

    assert holders(SECRET, shop, one) == [] and SECRET.lower() not in str([erased, warnings]).lower()
    assert {warning.code for warning in warnings} <= {"rescued"}
    assert len(events(shop)) == count and {f"one knows {MASK}", f"gone knew {MASK}"} < set(notes_in(shop))
    [handoff] = list_handoffs(shop).handoffs
    assert handoff.waiting and handoff.document and handoff.title == f"Is {MASK} right"
    assert [entry.content for entry in list_memory(shop).entries] == [f"It opens with {MASK}."]
    assert holders("My own remark", shop) and unresolved_links(shop) == [] and problems(shop) == []
    [cited] = [e for e in events(shop) if "the safe opens" in e.body]
    assert names == "readable" or cited.id in shop.read_text("cold/digest-2020-01.md")


def test_links_to_masked_records_hold(shop):
    task = start(shop, "ann", task=f"Change {SECRET}").task
    log_event(shop, "ann", "NOTE", f"Decision: keep {SECRET}")
    log_event(shop, "ann", "NOTE", "Decision: drop it", supersedes=events(shop)[-1].id)
    first = add_memory(shop, "ann", "Safe", f"It takes {SECRET}.", evidence=[task])
    add_memory(shop, "ann", "Lock", "It takes a key.", contradicts=first.id)
    end(shop, "ann", "complete", "Changed.")

    erase_text(shop, SECRET)
    erase_text(shop, "Change [masked")  # a second link in the chain

    assert [task["status"] for task in notes(shop, "task")] == ["complete"]
    assert sorted(d.status for d in list_decisions(shop).decisions) == ["standing", "superseded"]
    entries = {entry.title: entry for entry in list_memory(shop).entries}
    assert entries["Lock"].contradicts == ["Safe"] and entries["Safe"].evidence[0].state == "ok"


def test_a_teammate_gets_the_masked_task_whole_and_keeps_no_copy(shop, tmp_path):
    git(shop.project, "switch", "-qc", "safe")
    start(shop, "ann", task=f"Change {SECRET}")
    commit(shop)
    git(tmp_path, "clone", "-q", shop.project, "mate")
    mate = Vault(tmp_path.resolve() / "mate/AIMemory")
    end(mate, "ann", "complete", "Changed.")
    commit(mate)

    erase_text(shop, SECRET)
    git(shop.project, "commit", "-qm", "Mask it")
    git(mate.project, "pull", "-q", "--no-rebase", "--no-edit")

    sync(mate)
    assert [task["status"] for task in notes(mate, "task")] == ["complete"]
    assert [path for path in holders(SECRET, mate) if ".sqlite" not in path] == []
    assert erase_text(mate, SECRET).places.commits and holders(SECRET, mate) == []


def test_history_is_named_and_no_old_branch_brings_it_back(shop):
    git(shop.project, "switch", "-qc", "old")
    append(shop, event(body=f"only old has {SECRET}"))
    commit(shop)
    git(shop.project, "switch", "-q", "main")
    append(shop, event(body=f"main has {SECRET}"))
    commit(shop)
    git(shop.project, "branch", "behind")
    write(shop, "draft.md", f"# Draft\n{SECRET}\n")
    git(shop.project, "stash", "-qu")
    holding = git(shop.project, "rev-parse", "old", "main").stdout.split()

    places = erase_text(shop, SECRET).places

    assert sorted(name[:7] for name in places.commits) == sorted(name[:7] for name in holding)
    assert places.stashes == ["stash@{0}"]
    git(shop.project, "commit", "-qm", "Mask it")
    for branch in ("old", "behind"):
        git(shop.project, "switch", "-q", branch)
        assert SECRET not in str(bodies(shop)) and f"main has {MASK}" in bodies(shop)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_other_byte_stays(vault, encoding, newline):
    def files(words):
        log = event(body="first").encode() + event(body=f"é {words} é").replace("\n", newline).encode(
            encoding
        )
        return {"work.log": log, "safe.md": f"# Safe{newline}é {words}{newline}".encode(encoding)}

    for name, data in files(f"{SECRET}-né").items():
        write(vault, name, data)
    erase_text(vault, f"{SECRET}-né\r\n")
    assert {name: (vault.root / name).read_bytes() for name in files("")} == files(MASK)
    assert holders(SECRET, vault) == []


@pytest.mark.parametrize(
    "written",
    [
        "Tulip_harbour$9 second*line",
        "TULIP_HARBOUR$9\n> second*line",
        r"Tulip\_harbour\$9 second\*line",
        "Tulip_harbour$9 sec…",
    ],
)
def test_it_is_found_quoted_escaped_or_cut_short(vault, written):
    write(vault, "safe.md", f"Say {written} to Tulip.\n")
    erase_text(vault, "Tulip_harbour$9\nsecond*line")
    assert vault.read_text("safe.md").replace("…", "") == f"Say {MASK} to Tulip."


@pytest.mark.parametrize(
    "rest", [" first line\nsecond line", "x9Y" * 70, '\\"|`<%é'], ids=["lines", "long", "odd"]
)
def test_it_goes_from_the_titles_that_hooks_cut_from_a_prompt(shop, rest):
    capture(shop, "log")
    window = Window(shop)
    window.prompt(f"Try {SECRET}{rest} please")
    window.write("safe.txt")
    window.answer()
    erase_text(shop, SECRET + rest)
    assert holders(SECRET, shop) == [] and [task["status"] for task in notes(shop, "task")] == ["complete"]


def test_a_local_vaults_mirror_loses_it_too(tmp_path):
    git(tmp_path, "init", "-q", "shop")
    vault = Vault(init(tmp_path / "shop", local=True).vault)
    note(vault, SECRET)
    send_handoff(vault, "ann", "Is it right?", to=["bob"], type="QUESTION", title=SECRET)
    erase_text(vault, SECRET)
    assert holders(SECRET, vault) == []
    git(vault.project, "clean", "-qxdff")
    assert MASK in notes_in(vault) and holders(SECRET, vault) == []


def test_nothing_changes_while_git_holds_its_index(shop):
    note(shop, SECRET)
    commit(shop)
    (shop.project / ".git/index.lock").touch()
    before = snapshot(shop.root)
    with pytest.raises(Refused, match="git is using its index"):
        erase_text(shop, SECRET)
    assert snapshot(shop.root) == before


def test_only_the_secret_is_staged(shop):
    append(shop, event(body=f"staged {SECRET}"))
    git(shop.project, "add", "-A")
    append(shop, event(body="not staged"))
    erase_text(shop, SECRET)
    staged = git(shop.project, "show", ":AIMemory/work.log").stdout
    assert f"staged {MASK}" in staged and "not staged" not in staged and "not staged" in bodies(shop)


def test_it_shows_what_it_will_do_and_waits_for_a_yes(shop):
    note(shop, f"try {SECRET}")
    sync(shop)
    before = snapshot(shop.root)
    refused = ask(shop, "erase", "--text", stdin=SECRET)
    assert refused.error.code == "approval_required" and "AIMemory/work.log" in refused.stderr
    assert erase_text(shop, SECRET, dry_run=True).places.files == ["AIMemory/work.log"]
    assert "Nothing holds it" in run_here("erase", "--text", stdin="elsewhere", cwd=shop.project).stdout
    assert snapshot(shop.root) == before


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "bad_secret"),
        ("ab", "bad_secret"),
        ("masked", "bad_secret"),
        ("2020", "would_damage"),
        ("NOTE", "would_damage"),
    ],
)
def test_text_that_would_wreck_the_log_is_refused(shop, text, code):
    before = snapshot(shop.root)
    with pytest.raises(Refused) as refusal:
        erase_text(shop, text)
    assert refusal.value.code == code and snapshot(shop.root) == before


def test_an_attachment_and_a_links_target_are_left_alone(vault, tmp_path):
    picture = write(vault, "safe.png", b"\x89PNG\x00" + SECRET.encode())
    (outside := tmp_path / "outside.md").write_text(SECRET)
    (vault.root / "link.md").symlink_to(outside)
    with printed_warnings() as warnings:
        erase_text(vault, SECRET)
    assert [(warning.code, warning.file) for warning in warnings] == [("not_erased", "AIMemory/safe.png")]
    assert SECRET.encode() in picture.read_bytes() and outside.read_text() == SECRET


@pytest.mark.parametrize("log", ["work.log", "sessions/ann.log"])
def test_a_writer_that_opened_the_log_before_loses_nothing(shop, log):
    append(shop, event(body=SECRET), name=log)
    with open(shop.root / log, "ab", buffering=0) as writer:
        erase_text(shop, SECRET)
        writer.write(event(body="late").encode())
    sync(shop)
    assert {MASK, "late"} < set(bodies(shop)) and holders(SECRET, shop) == []


def test_beside_a_watcher_and_a_busy_writer(shop):
    writing = "import os, sys, time\nfor text in sys.argv[2:]:\n"
    writing += "    with open(sys.argv[1], 'a') as log: log.write(text)\n    time.sleep(0.01)"
    loaves = [f"loaf {number:03}" for number in range(200)]
    append(shop, event(body=SECRET))
    start_watcher(shop)
    try:
        eventually(lambda: len(notes(shop, "event")) == 2)
        texts = [event(body=loaf) for loaf in loaves]
        with subprocess.Popen([sys.executable, "-c", writing, shop.root / "work.log", *texts]):
            erase_text(shop, SECRET)
        eventually(lambda: len(notes(shop, "event")) == 202)
    finally:
        stop_watcher(shop)
    assert notes_in(shop) == sorted(["base", MASK, *loaves]) and holders(SECRET, shop) == []


def test_a_secret_that_grep_has_coloured_is_masked_and_can_be_erased(shop):
    start, rest = "gh" + "p_", "aB3dE6gH9jK2mN5pQ8" + "sT1vW4yZ7bC0eF3hJ6"
    append(shop, event(body=f"Found \x1b[01;31m\x1b[K{start}\x1b[m\x1b[K{rest} there"))
    sync(shop)
    assert not any(rest in each.path.read_text() for each in notes(shop))
    erase_text(shop, start + rest)
    assert rest not in shop.read_text("work.log")


def test_a_name_goes_from_topics_too_and_a_digest_still_finds_the_end_of_a_masked_task(shop):
    send_handoff(shop, "ann", "Ring them.", to="bob", title="Rye Holdings call")
    start(shop, "ann", task="Bill Rye Holdings")
    end(shop, "ann", "complete", "Rye Holdings has its bill.")
    file = digest(shop, "ann", events(shop)[-1].date[:7]).file
    erase_text(shop, "Rye Holdings")
    [ended] = [e for e in events(shop) if e.type == "WORK_END"]
    assert holders("rye-holdings", shop) == [] and ended.id in shop.read_text(file)
