import pytest

from driver import ask, digest, doctor, list_decisions, log_event, result, search, start
from helpers import append, event, real_vault, write


@pytest.fixture
def busy(vault):
    append(
        vault,
        event("WORK_START", "Task: Fix the oven"),
        event("NOTE", "It may be the fuse. Decision: use a 20 A fuse."),
        event("NOTE", "We might switch to gas. <%+ x %>\nOpen question: who pays?"),
        event("WORK_END", "Status: complete. It heats."),
        name="archive/work-2031-03-04.log",
    )
    append(vault, event("WORK_START", "Task: Paint the door", when="2031-03-20 09:00"))
    append(vault, event("NOTE", "Decision: next month's", when="2031-04-01 09:00"))
    write(vault, "PROJECT_OVERVIEW.md", "# Shop\r\n\r\nMine.\r\n")
    return vault


def test_a_draft_cites_what_the_log_states(busy):
    text = result(busy, "digest", "2031-03")["text"]
    _, happened, decisions, questions, topics = text.split("\n## ")
    assert "Complete “Fix the oven”: It heats." in happened
    assert [line.split(": ", 1)[1].split(" ([[")[0] for line in decisions.splitlines()[2:]] == [
        "use a 20 A fuse."
    ]
    assert "Never ended: Paint the door" in questions and "who pays?" in questions
    assert all("|event]]" in line for line in text.splitlines() if line.startswith("- "))
    assert "<%" not in text
    [row] = [
        line for line in busy.read_text("INDEX.md").splitlines() if "| 2031-03" in line and "digest" in line
    ]
    assert f"| {topics.split(maxsplit=1)[1].strip()} |" in row and "use a 20 A fuse. <!--" in row
    overview = (busy.root / "PROJECT_OVERVIEW.md").read_bytes()
    assert (
        overview.startswith(b"# Shop\r\n\r\nMine.\r\n")
        and b"20 A fuse" in overview
        and b"It heats" in overview
    )
    assert b"gas" not in overview and overview.count(b"\n") == overview.count(b"\r\n")
    assert (busy.root / "archive/work-2031-03-04.log").exists()
    assert "broken_link" not in [finding.code for finding in doctor(busy).problems]


def test_an_agents_own_body_replaces_a_draft_only_by_force(busy):
    draft = digest(busy, "ann", "2031-W10").text
    body = "## What happened\n- The oven works.\n\n## Decisions locked in\n- Stay electric.\n"
    arguments = ("digest", "2031-W10", "--body", "-")
    assert ask(busy, *arguments, stdin=body)["error"]["code"] == "exists"
    assert result(busy, *arguments, "--force", stdin=body)["text"].endswith(body)
    assert (busy.root / "rescued/digest-2031-W10 (rescued).md").read_text() == draft
    overview = (busy.root / "PROJECT_OVERVIEW.md").read_text()
    assert overview.count("aimemory:begin") == 1 and "Stay electric." in overview and "fuse" not in overview


def test_periods(busy):
    for given, name, days in (
        ("2032-2", "2032-02", ("2032-01-31", "2032-02-01", "2032-02-29", "2032-03-01")),
        ("2031-w1", "2031-W01", ("2030-12-29", "2030-12-30", "2031-01-05", "2031-01-06")),
    ):
        append(busy, *(event(body=f"Decision: oven {n}", when=f"{day} 09:00") for n, day in enumerate(days)))
        done = digest(busy, "ann", given, dry_run=True)
        assert (done.period, [n for n in range(4) if f"oven {n}" in done.text]) == (name, [1, 2])
    for period, code in (("2031-W60", "bad_period"), ("March", "bad_period"), ("2020-01", "empty_period")):
        assert ask(busy, "digest", period)["error"]["code"] == code


@pytest.mark.parametrize(("name", "period"), [("solo", "2026-05"), ("team", "2026-06")])
def test_real_vaults_give_ten_happenings_and_no_routine_ones(tmp_path, name, period):
    happened = digest(real_vault(name, tmp_path), "ann", period).text.split("\n## ")[1]
    assert happened.count("\n- ") == 10 and ", aimux:" not in happened


def test_a_decision_that_is_superseded_later_is_not_repeated_as_holding(vault):
    append(vault, event(body="Decision: keep orders in MySQL."))
    digest(vault, "ann", "2031-03")
    old = list_decisions(vault).decisions[0].id
    log_event(vault, "ann", "NOTE", "Decision: keep them in Postgres.", supersedes=old)
    lines = start(vault, "bob", peek=True).text.splitlines()
    assert [line for line in lines if "MySQL" in line and "superseded" not in line.lower()] == []
    hits = search(vault, '"orders in MySQL"').hits
    assert [(hit.kind, hit.flags) for hit in hits if "MySQL" in hit.snippet] == [("event", ["superseded"])]


def test_work_that_was_finished_later_is_not_unresolved(vault):
    for title, status in (("Oven", "blocked"), ("Door", "blocked"), ("Oven", "complete")):
        append(vault, event("WORK_START", f"Task: {title}"), event("WORK_END", f"Status: {status}. {title}."))
    unresolved = digest(vault, "ann", "2031-03").text.partition("unresolved")[2].partition("## ")[0]
    assert "Door" in unresolved and "Oven" not in unresolved
