"""What search makes of a question: neighbours, authors, days, spelling, and its own doubts."""

import datetime

import pytest

from aimemory_vault.search import matching
from aimemory_vault.search.english import named_days
from driver import context, result, run, search
from helpers import append, event, write
from repositories import repository, worktree

TODAY = datetime.date(2031, 3, 1)


def snippets(vault, query, **options):
    return [hit.snippet for hit in search(vault, query, **options).hits]


@pytest.fixture
def log(vault):
    """Enough other records to make a word rare."""
    append(vault, *(event(body=f"filler {n}", agent="cy", when="2031-01-01 08:00") for n in range(12)))
    return vault


def test_a_record_gains_the_words_of_its_neighbour_across_routine_notes_and_files(log):
    append(
        log,
        event(body="Looked at the oven"),
        *(event(body=f"Dispatched request {n}", agent="dispatcher") for n in range(25)),
        *(event("FILES_MODIFIED", f"- src/{n}.py") for n in range(3)),
        event("WORK_END", "The thermostat is worn"),
        event("WORK_END", "The thermostat is fine", when="2031-03-04 15:00"),
    )
    found = snippets(log, "oven thermostat")
    assert found.index("The thermostat is worn") < found.index("The thermostat is fine")
    assert len(found) == 3


def test_an_answer_is_found_by_its_question_and_marked(log):
    append(log, event(body="Which flour suits baguettes?"), event(body="T65, from the mill", agent="bob"))
    hits = search(log, "flour for baguettes").hits
    assert [(hit.agent, hit.indirect) for hit in hits] == [("ann", False), ("bob", True)]
    assert "[indirect]" in run("search", "flour baguettes", cwd=log.project).stdout
    assert "INDIRECT" in context(log, "flour baguettes").text
    assert snippets(log, "flour baguettes", by="ann") == ["Which flour suits baguettes?"]
    for only_its_words in ("baguettes", '"suits baguettes" flour'):
        assert snippets(log, only_its_words) == ["Which flour suits baguettes?"]


@pytest.mark.parametrize("query", ["gluten warnings", "allergen labels"])
def test_a_task_speaks_for_its_own_events_and_not_for_a_parallel_one(log, query):
    append(
        log,
        event("PROMPT", "> We need gluten warnings"),
        event("WORK_START", "Task: Tune the mixer", "bob"),
        event("WORK_START", "Task: Allergen labels"),
        event("NOTE", "Second gear slips", "bob"),
        event("NOTE", "Words, never icons", when="2031-03-04 14:00"),
        event("WORK_END", "Status: complete", when="2031-03-04 14:00"),
        event("NOTE", "Lunch is here", when="2031-03-04 14:01"),
    )
    found = snippets(log, query)
    assert "Words, never icons" in found
    assert not {"Second gear slips", "Task: Tune the mixer", "Lunch is here"} & set(found)


@pytest.mark.parametrize("name", ["codex", "GPT-5", "gpt-5-codex", "Codex's"])
def test_a_named_author_comes_before_a_mention(log, name):
    append(
        log,
        event(body="The oven runs hot", agent="gpt-5-codex"),
        event(body="The oven runs cold, gpt-5-codex", when="2031-03-05 09:00"),
    )
    assert snippets(log, f"{name} oven")[0] == "The oven runs hot"


@pytest.mark.parametrize(
    ("query", "pattern"),
    [
        ("on 2026-06-20?", "2026-06-20"),
        ("(2026-06)", "2026-06-.."),
        ("the 3rd of June, 2026", "2026-06-03"),
        ("Jun 3 2026", "2026-06-03"),
        ("Sept. 30", "....-09-30"),
        ("June 2026", "2026-06-.."),
        ("june", "....-06-.."),
        ("in May", "....-05-.."),
        ("in 2026", "2026-..-.."),
        ("yesterday's work", "2031-02-28"),
        ("today", "2031-03-01"),
        ("it may fail", None),
        ("port 2026", None),
        ("archive/work-2026-06-20.log", None),
        ("2026-06-20.md", None),
        ("2026-13-01", None),
        ("dec", None),
    ],
)
def test_the_days_that_a_query_names(query, pattern):
    found, _ = named_days(query, TODAY)
    assert list(found.values()) == ([pattern] if pattern else [])


@pytest.mark.parametrize("when", ["on 2031-06-20", "in June", "on 20 June 2031"])
def test_a_named_day_is_no_word(log, when):
    append(
        log,
        event(body="The oven broke", when="2031-06-20 09:00"),
        event(body="The oven works", when="2031-07-20 09:00"),
    )
    found = search(log, f"the oven {when}")
    assert [hit.snippet for hit in found.hits] == ["The oven broke", "The oven works"]
    assert not found.missing
    assert snippets(log, f"what happened {when}?") == ["The oven broke"]


@pytest.mark.parametrize("typed", ["thermostta", "termostat", "thermosstat", "Thermastat"])
def test_a_long_unknown_word_is_respelt_and_the_result_says_so(log, typed):
    append(log, event(body="The thermostat is worn"))
    found = search(log, typed)
    assert (found.respelt, found.missing, len(found.hits)) == ({typed: "thermostat"}, [typed], 1)
    assert f"Searched for thermostat instead of {typed}." in context(log, typed).text


@pytest.mark.parametrize("typed", ["flaur", '"termostat"', "termastat", "deadlines"])
def test_what_is_not_respelt(log, typed):
    append(log, event(body="The thermostat, the flour and the headlines"))
    found = search(log, typed)
    assert not found.respelt and not found.hits


def test_a_related_word_finds_a_record_but_after_the_word_itself(log):
    append(log, event(body="Removed the rye"), event(body="Deleted the oat", when="2031-03-05 09:00"))
    assert snippets(log, "removing") == ["Removed the rye", "Deleted the oat"]
    assert search(log, "erased").missing == ["erased"]


def test_a_weak_result_says_so_and_offers_words_that_find_something(log):
    append(log, event("WORK_START", "Task: Mend the oven thermostat"), event(body="The thermostat is worn"))
    strong = search(log, "oven thermostat")
    assert not strong.weak and not strong.nearest
    for query in ("oven temperature regulator", "zeppelin"):
        weak = result(log, "search", query)
        assert weak["weak"] and weak["nearest"][0] == "thermostat"
        assert all(search(log, word).hits for word in weak["nearest"])
    printed = run("search", "oven temperature regulator", cwd=log.project).stdout
    assert "weak matches" in printed and "the vault's words: thermostat" in printed


def test_a_context_offers_no_word_of_a_proposal(log):
    write(log, "Memory/proposed.md", "### 2031-03-06 - Saffron\n- Content: The oven needs saffron.\n")
    for query in ("oven zeppelin", "safron", "saffrinas"):
        assert "saffron" not in context(log, query).text.lower()


@pytest.mark.parametrize("query", ["oven zeppelin", "zeppelin"])
def test_context_names_a_missing_word_at_any_budget(log, query):
    append(log, event(body="The oven is hot"))
    warning = "No record has: zeppelin"
    for budget in [*range(len(warning) + 1, 400, 9), 4000]:
        pack = context(log, query, budget)
        assert warning in pack.text and pack.bytes < budget
        assert ("is hot" in pack.text) == bool(pack.included)
    assert context(log, query, 0).missing == ["zeppelin"]


def test_another_worktrees_events_are_no_neighbours(tmp_path, monkeypatch):
    main = repository(tmp_path, monkeypatch)
    other = worktree(main, "other")
    append(main, event(body="Which flour suits baguettes?"), event(body="T65", when="2031-03-04 09:12"))
    append(other, event(body="The mixer slips", agent="bob", when="2031-03-04 09:11"))
    assert snippets(main, "flour baguettes") == ["Which flour suits baguettes?", "T65"]
    assert snippets(main, "mixer") == ["The mixer slips"]


@pytest.mark.parametrize(
    "answer",
    [
        "How to deploy: deploy from the release branch, then deploy the workers.",
        "Decision: we deploy from the release branch, and only when the shop has closed for the day.",
    ],
)
def test_an_old_answer_is_found_among_thousands_that_hold_its_word(vault, answer, monkeypatch):
    if answer.startswith("Decision"):  # even where the word is too common to be scored in every row
        monkeypatch.setattr(matching, "_COMMON", 1000)
    later = (event(body=f"Task {n}: price the rye and the rolls, then deploy the menu") for n in range(1600))
    append(vault, event(body=answer, when="2030-01-01 09:00"), *later)
    assert snippets(vault, "how to deploy", limit=1) == [answer]


def test_a_handoffs_header_finds_it_but_is_not_quoted(vault):
    header = "**From**: ann\n**To**: bob\n**Review branch**: sourdough\n**Review range**: abc1234..def5678"
    write(vault, "handoff_till.ann.md", f"# The till\n\n{header}\n\nPlease look at the rounding.\n")
    assert snippets(vault, "sourdough") == ["Please look at the rounding."]


def test_a_hooks_own_lines_give_no_words_to_ask_with(vault):
    append(vault, event("WORK_START", "Task: Mend the thermostat\nStarted: branch main, worktree shop"))
    assert set(search(vault, "zeppelin").nearest) == {"mend", "thermostat"}
