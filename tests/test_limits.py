"""Input far beyond real use. Work that grew with the square of its size would not finish."""

import base64
import os
import random
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aimemory_vault.base import decoding
from aimemory_vault.base.limits import DOCUMENT_BYTES, EDITED_LINES, EVENT_CHARS, MB, WARNINGS
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.format import read_document
from aimemory_vault.handoffs import linking
from aimemory_vault.index import handoffs
from aimemory_vault.log.format import read_log
from aimemory_vault.notes.index_file import BLOCKS, BrokenMarkers, with_blocks
from aimemory_vault.search.query import identifier_parts, indexed
from driver import cache_files, printed_warnings, search, show_status, sync
from helpers import append, backdate, event, unresolved_links, write
from reading import bodies, events, problems, statuses

EXAMPLES = int(os.environ.get("EXAMPLES", 150))


def in_the_cache(query):
    with closing(sqlite3.connect(*cache_files())) as db:
        return [value for (value,) in db.execute(query)]


def test_a_ten_megabyte_event_is_whole_in_its_note(vault):
    body = ("many words " * 99 + "\n") * (10 * MB // 1090) + "the end"
    append(vault, event(body=body))
    sync(vault)
    assert body in (vault.root / events(vault)[0].note).read_text(encoding="utf-8")


def test_past_a_limit_only_that_event_or_document_is_cut(vault):
    append(vault, event(body="x" * EVENT_CHARS), event(body="next"))
    write(vault, "handoff_big.md", "x" * (DOCUMENT_BYTES + 1))
    assert (bodies(vault)[1], statuses(vault)) == ("next", {"big": "untracked"})
    assert problems(vault) == [("too_large", "handoff_big.md", None), ("too_large", "work.log", 2)]


@pytest.mark.parametrize("unit", ["[", "|", "`", "*", " ", "(", "1", "a/", "→ a", "handoff_"])
def test_a_megabyte_line(vault, unit):
    line = unit * (MB // len(unit)) + "x"
    append(vault, event("WORK_START+FILES_MODIFIED+HANDOFF+WORK_END", line), event(body="next"))
    write(vault, "handoff_long.md", f"**To**: {line}")
    write(vault, "INDEX.md", f"## {line}\n")
    assert (sync(vault).events, bodies(vault)) == (2, [line, "next"])


def test_ten_thousand_events_in_one_minute(vault):
    append(vault, *(event(body=str(n % 5000)) for n in range(10_000)))
    found = events(vault)
    assert len({event.note for event in found}) == 10_000
    assert [event.body for event in found] == [str(n % 5000) for n in range(10_000)]


def test_thousands_of_session_logs(vault):
    for n in range(2000):
        write(vault, f"sessions/{n}.log", event(body=str(n), when=f"2031-03-04 09:{n // 60:02}:{n % 60:02}"))
    assert bodies(vault) == list(map(str, range(2000)))


@pytest.mark.parametrize("count", [1, 2, 1500])
def test_a_cycle_of_replies(vault, count):
    for n in range(count):
        write(vault, f"handoff_t{n}.md", f"From: a{n % 2}\nRe: handoff_t{(n + 1) % count}.md")
    assert show_status(vault).handoff_counts == {"answered" if count > 1 else "untracked": count}


def test_closes_that_name_each_other_as_replies(vault):
    append(vault, *(event("HANDOFF_CLOSED", f"handoff_{a}.md handoff_{b}.md") for a, b in ("ab", "ba", "aa")))
    sync(vault)
    assert (statuses(vault), unresolved_links(vault)) == ({"a": "closed"}, [])


def test_a_flood_of_problems_is_counted(vault):
    append(vault, event(when="03/04/2031") * (WARNINGS + 5))
    with printed_warnings() as warnings:
        events(vault)
    assert (len(warnings), warnings[-1].message) == (WARNINGS + 1, "5 more are not listed")


@pytest.mark.parametrize(
    "value", ['"\\ud800"', '"\\UFFFFFFFF"', '"\\0"', "{a: b}", "!!python/name:os.x", "- " * 3000]
)
def test_strange_yaml_stops_nothing(vault, value):
    write(vault, "handoff_oven.md", f"---\ntitle: {value}\nto: {value}\nfrom: ann\ntype: QUESTION\n---\n")
    append(vault, event())
    assert (sync(vault).events, list(statuses(vault)), unresolved_links(vault)) == (1, ["oven"], [])


MARKDOWN = [
    *(
        "---\n",
        "\n",
        "\r\n",
        "# ",
        "## ",
        "### ",
        "|",
        "**",
        ": ",
        " ",
        "- ",
        "[ ]",
        "```",
        "(",
        '"',
        "[",
        "&a",
        "*a",
    ),
    *(
        "From",
        "To",
        "Reply",
        "回复",
        "by",
        "ann",
        "Action items",
        "2031-03-04",
        "\n## Warm\n",
        "(none yet)",
        "|---|",
    ),
    *(
        "\n## Active handoffs\n",
        "\n### Hot\n",
        "\n<!-- aimemory:begin warm -->\n",
        "\n<!-- aimemory:end warm -->\n",
    ),
]
TEXTS = st.lists(st.sampled_from(MARKDOWN) | st.characters(codec="utf-8"), max_size=60).map("".join)


@settings(max_examples=EXAMPLES)
@given(TEXTS)
def test_any_text_reads_as_a_document(text):
    document = read_document("handoff_oven.md", text)
    assert "\n" not in document.title + document.summary
    assert all(document.recipients)


@settings(max_examples=EXAMPLES)
@given(TEXTS, st.sampled_from([[], ["- one"], ["| a |", "|---|", "| b |"]]))
def test_writing_the_blocks_into_any_text_is_done_at_the_first_pass(text, lines):
    entries = dict.fromkeys(BLOCKS, lines)
    try:
        once = with_blocks(text, entries)
    except BrokenMarkers:
        assert "aimemory:" in text
    else:
        assert with_blocks(once, entries) == once


@pytest.mark.parametrize("line", ["\n", "ab\r\n", "1\n", "\udcff\n"])
@pytest.mark.parametrize("conflict", ["", "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n"])
def test_memory_follows_the_bytes_of_a_log_and_not_its_lines(monkeypatch, line, conflict):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 512)
    data = event(body=f"a\n{conflict}{line * 6000}b").encode(errors="surrogateescape")
    read_log(data, "work.log")  # so that its patterns are compiled
    tracemalloc.start()
    (read,) = read_log(data, "work.log").events
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert read.body.count("\n") == 6001 + bool(conflict)
    assert peak < 20 * len(data)  # a list of the lines alone takes over 100 bytes for each


@pytest.mark.parametrize("width", [40, 76, 10**6])
def test_encoded_data_is_indexed_by_its_start_and_the_words_round_it(width):
    encoded = base64.b64encode(random.Random(1).randbytes(90_000)).decode()
    text = (
        "before " + "\n".join(encoded[at : at + width] for at in range(0, len(encoded), width)) + " afterIt"
    )
    assert len(indexed(text).replace("\n", "")) + len(identifier_parts(text)) < 3000
    assert indexed(text).startswith("before ") and indexed(text).endswith(" afterIt")


def test_a_long_list_of_commits_stays_searchable():
    commits = "".join(f"{random.Random(n).randbytes(20).hex()}\n" for n in range(1000))
    assert indexed(commits) == commits


def test_wrapped_data_in_a_document_is_one_passage_and_hides_nothing_after_it(vault):
    encoded, token = base64.encodebytes(random.Random(1).randbytes(57 * 2000)).decode(), "ghp_" + "aB3dE5" * 6
    write(vault, "picture.md", f"# Picture\n{encoded}\nSourdough {token}\n")
    assert [hit.line for hit in search(vault, "sourdough").hits] == [2003]
    assert in_the_cache("SELECT count(*) FROM passages") == [2]
    assert [problem.line for problem in show_status(vault).problems] == [2003]


def test_a_new_agent_renders_no_handoff_that_it_leaves_unchanged(vault):
    for n in range(3):
        write(vault, f"handoff_loaf-{n}.ann.md", "From: ann\nTo: bob\n")
    sync(vault)
    append(vault, event(agent="cy", body="Hello."))
    assert bodies(vault) == ["Hello."]
    assert in_the_cache("SELECT key FROM changed WHERE kind = 'handoffs'") == []


@pytest.mark.parametrize(
    ("name", "code"), [("agent-memory.md", "too_large"), ("INDEX.md", "index_not_updated")]
)
def test_a_file_that_is_edited_by_lines_is_refused_past_so_many(vault, name, code):
    text = "a\n" * (EDITED_LINES + 1)
    write(vault, name, text)
    with printed_warnings() as warnings:
        sync(vault)
    assert ([warning.code for warning in warnings], (vault.root / name).read_text()) == ([code], text)
    assert "100,000 lines" in warnings[0].message and "UTF-8" not in warnings[0].hint


def test_a_new_agent_does_not_have_every_handoff_worked_out_again(vault, monkeypatch):
    for number in range(5):
        write(vault, f"handoff_loaf-{number}.ann.md", "**From**: ann\n**To**: bob\n")
    write(vault, "handoff_oven.cy.md", "**To**: bob\n")
    backdate(vault)
    sync(vault)
    built, build = [], linking.build_handoffs
    monkeypatch.setattr(handoffs, "build_handoffs", lambda *given: built.extend(given[1]) or build(*given))
    append(vault, event(agent="cy"), event(agent="bob"))
    assert "oven" in statuses(vault)
    assert [document.path for document in built] == ["handoff_oven.cy.md"]


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_what_is_past_an_events_limit_takes_no_memory():
    data = (event(body="rye bread\n" * (10 * MB)) + event(body="next")).encode()
    log, peak = peak_bytes(lambda: read_log(data, "work.log"))
    assert [(e.line, e.body[:4]) for e in log.events] == [(2, "rye "), (10 * MB + 5, "next")]
    assert data[log.events[1].offset :].startswith(b"### ")
    assert [problem.code for problem in log.problems] == ["too_large"] and peak < len(data) * 0.6


def test_of_a_huge_index_only_the_start_is_read(vault):
    write(vault, "INDEX.md", "- WORKTREES: off\n")
    os.truncate(vault.root / "INDEX.md", 20 * DOCUMENT_BYTES)
    read, peak = peak_bytes(Vault(vault.root).settings)
    assert not read.worktrees and peak < 2 * DOCUMENT_BYTES
    sync(vault)
    assert (vault.root / "INDEX.md").stat().st_size == 20 * DOCUMENT_BYTES
