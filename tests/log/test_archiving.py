"""What a rotation must not move, must not drop, and must tell."""

import pytest

from aimemory_vault.log import files
from driver import Vault, doctor, list_events, log_event, printed_warnings, rotate
from helpers import append, event, git, write
from reading import bodies, page
from repositories import commit


def findings(vault):
    return [finding.code for finding in doctor(vault).problems]


def fill(vault, when="2031-03-04 09:10", name="n"):
    append(vault, *(event(body=f"{name}{n}", when=when) for n in range(5)))


def test_date_only_events_stay_until_a_later_day_follows(vault):
    fill(vault, "2001-03-03", "before")
    fill(vault, "2001-03-04")
    assert rotate(vault, keep=1).moved == 5
    # The rotation's own NOTE is of a later day, but the agent still writes the 4th.
    assert "work.log:2 has no time" in rotate(vault, keep=1).skipped
    fill(vault, "2001-03-04")
    append(vault, event(body="next", when="2001-03-05 08:00"))
    assert rotate(vault, keep=1).moved == 11
    assert bodies(vault).count("n0") == 2 and not (vault.root / "rescued").exists()


def test_an_event_that_equals_an_archived_one_is_rescued(vault):
    fill(vault)
    rotate(vault, keep=1)
    append(vault, event(body="n0"))
    fill(vault, name="later")
    with printed_warnings() as warnings:
        rotate(vault, keep=1)
    assert page(vault, "rescued/work (rescued).log").strip() == event(body="n0").strip()
    assert [warning.code for warning in warnings] == ["rescued"]
    assert bodies(vault).count("n0") == 1


def test_it_is_rescued_too_after_a_rotation_that_stopped_once_the_log_was_replaced(vault, monkeypatch):
    fill(vault)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(files, "_rename", lambda *_: 1 / 0)
        rotate(vault, keep=1)
    append(vault, event(body="n0"))
    fill(vault, name="later")
    rotate(vault, keep=1)
    assert "n0" in page(vault, "rescued/work (rescued).log")


def test_a_long_log_that_was_edited_in_place_is_due(vault):
    write(vault, "work.log", event(body="x" * 70_000))
    assert not rotate(vault, keep=5).moved
    write(
        vault, "work.log", "".join(event(body=str(n)) for n in range(20)).ljust(len(event(body="x" * 70_000)))
    )
    assert rotate(vault, keep=5, dry_run=True).moved


def test_no_event_leaves_a_tracked_log_before_its_archive_is_committed(vault, tmp_path):
    git(vault.project, "init")
    fill(vault)
    commit(vault)
    with printed_warnings() as warnings:
        first = rotate(vault, keep=1)
    assert (first.moved, first.waiting) == (0, 4) and "archive_untracked" in findings(vault)
    assert [w.file for w in warnings if w.code == "archive_untracked"] == ["archive/work-2031-03-04.log"]
    git(vault.project, "add", "-A")
    assert rotate(vault, keep=1).moved == 0 and "n0" in vault.read_text("work.log")
    commit(vault)
    git(tmp_path, "clone", "-q", vault.project, "clone")
    for each in (vault, Vault(tmp_path.resolve() / "clone/AIMemory")):
        assert rotate(each, keep=1).moved == 4 and "n0" not in each.read_text("work.log")
        assert bodies(each)[:5] == [f"n{n}" for n in range(5)] and not (each.root / "rescued").exists()


def old_session_logs(vault):
    for name, minutes in (("ann", (10, 5, 30)), ("bob", (10, 20))):
        logged = (event(body=f"{name}{n}", agent=name, when=f"2021-03-04 09:{n:02}") for n in minutes)
        append(vault, *logged, name=f"sessions/2021-03-04T09-00__{name}__x.log")
    append(vault, event(body="between", when="2021-03-04 09:15"))
    append(vault, event(body="by time alone", when="09:00"), name="sessions/2021-03-05T09-00__cy__x.log")
    log_event(vault, "ann", "NOTE", "new")


def test_old_session_logs_are_folded_when_asked_and_keep_their_ids_and_order(vault):
    old_session_logs(vault)
    before = [each.id for each in list_events(vault).events]
    assert rotate(vault, dry_run=True).moved == 5 and not (vault.root / "archive").exists()
    assert rotate(vault).moved == 5 and len(list(vault.root.glob("sessions/*.log"))) == 2
    assert [each.id for each in list_events(vault).events] == before and not rotate(vault).moved


def test_in_git_they_are_folded_on_the_default_branch_and_go_once_that_is_committed(vault):
    git(vault.project, "init")
    old_session_logs(vault)
    commit(vault)
    git(vault.project, "switch", "-qc", "rye")
    assert rotate(vault).archives == []
    git(vault.project, "switch", "-q", "main")
    for _ in range(2):
        assert rotate(vault).waiting == 5 and len(list(vault.root.glob("*/*.log"))) == 5
    commit(vault)
    assert rotate(vault).moved == 5 and len(list(vault.root.glob("*/*.log"))) == 3


def test_doctor_asks_for_no_rotation_that_could_move_nothing(vault):
    write(vault, "INDEX.md", "- HOT_RETENTION_EVENTS: 1\n")
    fill(vault, "2031-03-04")
    assert "rotation_due" not in findings(vault)
    fill(vault, "2031-03-05")
    assert "rotation_due" in findings(vault)
