import re
import shutil
import unicodedata

import pytest
from markdown_it import MarkdownIt

from aimemory_vault.base.inert import Z
from aimemory_vault.documents.quoting import PROPERTY_NAMES
from driver import make_demo, sync
from helpers import append, event, notes, outside_fences, snapshot, unresolved_links, write
from reading import assert_equals_fresh_build, events, page, problems

PROPERTIES = {
    "event": "aliases id type agent date time task handoffs files sequence decisions standing superseded_by",
    "handoff": "topic status waiting stale sender recipients pending type priority rank date "
    "sent_at sequence reply_by document actions",
    "task": "status agent date started_at sequence ended_at files commits",
    "agent": "aliases vendor harness capabilities event_count last_seen",
    "session": "id agent harness branch state date started_at ended_at files commits tried tried_files",
    "page": "aliases title path type status date stack decisions standing",
    "day": "date event_count",
    "file": "path change_count agents last_seen",
}


def only(vault, kind):
    (note,) = notes(vault, kind)
    return note


def test_each_kind_has_its_public_properties_and_each_is_guarded(tmp_path):
    everything = notes(make_demo(tmp_path / "sample"))
    for kind, names in PROPERTIES.items():
        used = {name for note in everything if note["kind"] == kind for name in note.properties}
        assert used == {"kind", "tags", "summary", *names.split()}
    assert {name for note in everything for name in note.properties} <= PROPERTY_NAMES
    assert all(note["tags"] == [f"aimemory/{note['kind']}"] for note in everything)
    assert len({note.path.name.lower() for note in everything}) == len(everything)
    assert not any(note.path.name.lower().startswith("handoff_") for note in everything)


def test_an_event_links_to_all_that_it_concerns(vault):
    write(vault, "plan.md", "# Plan")
    append(
        vault, event("WORK_START", "Task: Bake"), event("FILES_MODIFIED", "- src/a.py\n- AIMemory/plan.md")
    )
    append(vault, event("CORRECTION", "The 09:10 FILES_MODIFIED was wrong", when="2031-03-04 09:20"))
    sync(vault)
    note = next(note for note in notes(vault, "event") if note["type"] == "FILES_MODIFIED")
    assert note.path.stem == f"2031-03-04 0910 FILES_MODIFIED {note['id']}"
    assert (note["agent"], str(note["time"]), len(note["files"])) == ("[[@ann|ann]]", "2031-03-04T09:10", 2)
    for part in ("[[2031-03-04]]", "[[plan.md]]", "|Bake]]", "Previous]]", "Next →]]", "Corrected later"):
        assert part in note.body
    assert unresolved_links(vault) == []


def test_an_unknown_time_is_left_out(vault):
    append(vault, event(when="2031-03-04"))
    sync(vault)
    assert "time" not in only(vault, "event").properties


def test_a_task_shows_its_prompt_files_and_outcome(vault):
    append(vault, event("PROMPT", "> Bake the bread"), event("WORK_START", "Task: Bake"))
    append(vault, event("FILES_CREATED", "- bread.py"), event("WORK_END", "Status: partial. Oven left."))
    sync(vault)
    task = only(vault, "task")
    assert (task["status"], task["summary"]) == ("partial", "Bake")
    assert all(part in task.body for part in ("Bake the bread", "|bread.py]]", "Oven left."))
    assert "Oven left." in page(vault, "generated/Overview.md").partition("## Stuck")[2].partition("##")[0]


@pytest.mark.parametrize(
    ("kind", "body", "title"),
    [
        ("RE_ENGAGED", "Harness: Codex CLI", "bob: Joined from Codex CLI"),
        ("SESSION_START", "bob (manager)", "Session start by bob · bob (manager)"),
        ("NOTE", "done", "Note by bob · done"),
        ("WORK_END", "Status: complete", "Ended by bob · Complete"),
        ("HANDOFF_CLOSED", "← ann: handoff_oven.ann.md\nCompleted: done", "oven · Closed by bob · done"),
        ("NOTE", "The oven heats again", "The oven heats again"),
    ],
)
def test_an_events_title_says_who_or_what(vault, kind, body, title):
    append(vault, event("HANDOFF", "→ bob: see handoff_oven.ann.md"), event(kind, body, "bob"))
    sync(vault)
    (note,) = (note for note in notes(vault, "event") if note["type"] == kind)
    assert note.body.startswith(f"# {title}\n") and note["aliases"][0] == title


def test_an_end_that_was_logged_for_a_commit_leaves_the_timelines_once_it_is_replaced(vault):
    def end(words, when):
        append(vault, event("WORK_END", f"Status: complete. {words}\nTurn: 1\nTask-id: {task}", when=when))
        sync(vault)
        return [note.body for kind in ("task", "agent") for note in notes(vault, kind)]

    append(vault, event("WORK_START", "Task: Bake"))
    task = events(vault)[0].id
    assert all("Committing" in text for text in end("Committing “Rye”.", "2031-03-04 09:20"))
    end("The rye is in.", "2031-03-05 09:30")
    for text in end("So is the spelt.", "2031-03-05 09:40"):
        assert "Committing" not in text and "The rye is in." in text and "earlier]]" not in text
    day = page(vault, "generated/days/2031-03-04.md")
    assert "Committing" not in day and "Timeline: 1 event\n" in day
    assert_equals_fresh_build(vault)


def test_each_agent_has_one_stack_of_tasks_across_all_logs(vault):
    append(
        vault, event("WORK_END", "no start"), event("WORK_START", "outer"), name="archive/work-2031-03-04.log"
    )
    append(vault, event("WORK_START", "inner"), event("WORK_START", "other", "bob"))
    append(vault, event("WORK_END", "Menu printed.", "Ann(lead)", "2031-03-05 08:00"), name="sessions/a.log")
    sync(vault)
    found = {note["summary"]: note["status"] for note in notes(vault, "task")}
    assert found == {"outer": "open", "inner": "ended", "other": "open"}
    assert re.search(r"outer\]\] \*ann · 2031-03-04 09:10", page(vault, "generated/Overview.md"))


def test_one_file_has_one_note_whichever_checkout_logged_it(vault):
    append(vault, event("FILES_MODIFIED", "- /home/u/shop/src/a.py"), event("FILES_MODIFIED", "- src/a.py"))
    append(vault, event("FILES_MODIFIED", "- D:\\shop\\src\\a.py", "bob"))
    sync(vault)
    assert len(notes(vault, "file")) == 3
    append(vault, event("FILES_CREATED", "- /home/u/shop/AIMemory/plan.md"))
    write(vault, "INDEX.md", "- PROJECT_ROOTS: D:\\shop\n")
    sync(vault)
    assert {n["path"]: n["change_count"] for n in notes(vault, "file")} == {
        "src/a.py": 3,
        "AIMemory/plan.md": 1,
    }


def test_a_programs_routine_notes_do_not_drown_the_rest(vault):
    append(
        vault, event(body="the oven is fixed"), *(event(body=f"tick {n}", agent="cron") for n in range(40))
    )
    sync(vault)
    overview = page(vault, "generated/Overview.md")
    assert ("the oven is fixed" in overview, "tick" in overview) == (True, False)
    assert "[!note]- 40 routine notes" in only(vault, "day").body
    assert "|15 earlier]]" in page(vault, "generated/agents/@cron.md")


def test_open_tasks_that_touch_one_file_collide_until_one_ends(vault):
    for agent in ("ann", "bob"):
        append(vault, event("WORK_START", "Bake", agent), event("FILES_MODIFIED", "- src/a.py", agent))
    sync(vault)
    assert "touch the same files" in page(vault, "generated/Overview.md")
    append(vault, event("WORK_END"))
    sync(vault)
    assert "touch the same files" not in page(vault, "generated/Overview.md")


def test_an_inbox_holds_what_is_sent_to_an_alias(vault):
    write(vault, "INDEX.md", "- AGENT_ALIASES: codex = gpt-*\n")
    append(vault, event(agent="gpt-5"), event("HANDOFF", "→ codex: see handoff_oven.ann.md"))
    sync(vault)
    assert "|oven]]" in page(vault, "generated/agents/@gpt-5.md").partition("## Inbox")[2].partition("##")[0]
    assert "a0 -->|1| a1" in page(vault, "generated/All handoffs.md")


def test_a_reply_file_links_back_to_its_handoff(vault):
    write(vault, "handoff_oven.md", "From: ann\nTo: bob\nType: QUESTION")
    write(vault, "ideas.md", "From: bob\nRe: handoff_oven.md")
    sync(vault)
    assert "|handoff oven]]" in page(vault, "generated/All documents.md")
    assert "[[ideas.md]]" in only(vault, "handoff").body
    assert unresolved_links(vault) == []


def test_a_bare_handoff_file_reads_without_filler(vault):
    write(vault, "handoff_oven.md", "# Handoff — The oven\n- [ ] light it")
    sync(vault)
    body = only(vault, "handoff").body
    assert body.startswith("# Handoff: The oven\n\n> [!note] Untracked")
    assert "- light it" in body


def test_summaries_that_look_like_yaml_read_back_as_strings(vault):
    summaries = ["fix: a: b", "#12", "no", "null", "14:30", "@x", '"q', "C:\\new"]
    append(vault, *(event(body=summary) for summary in summaries))
    sync(vault)
    assert {note["summary"].replace(Z, "") for note in notes(vault, "event")} == set(summaries)


def test_hostile_names_give_safe_distinct_files(vault):
    names = [
        "../../x",
        "CON",
        "a/b",
        "a b.",
        "a.b",
        "x" * 300,
        "x" * 301,
        unicodedata.normalize("NFD", "é"),
        "烤",
        "箱",
    ]
    for name in [*names, "Ann", "ann"]:
        append(vault, event("WORK_START", name, name), event("FILES_CREATED", f"- /{name}", name))
        append(vault, event("HANDOFF", f"→ bob: handoff_{name}.md", name))
    sync(vault)
    assert len(notes(vault, "agent")) == len([*names, "ann", "bob"])
    paths = [
        name for name in snapshot(vault.project.parent) if "/generated/" in name and name.endswith(".md")
    ]
    assert len(paths) == len({path.lower() for path in paths}) == len(notes(vault))
    assert all(re.fullmatch(r"shop/AIMemory/generated/[\w/@ -]{1,90}\.md", path, re.ASCII) for path in paths)
    assert unresolved_links(vault) == []


LIVE = [
    *(
        "<%*+ x %>",
        "[status:: done]",
        "status::done",
        "`=SUM(A1)`",
        "===== 3 passed",
        "```dataviewjs\nx\n```",
    ),
    *("![](http://example.org/a.png)", "<iframe>", "%% x", "- [ ] x", "#tag", "\x1b[2J", "[[Nowhere]]"),
]


@pytest.mark.parametrize("text", LIVE)
def test_agent_text_stays_text_everywhere(vault, text):
    line = text.replace("\n", " ")
    for kind in ("PROMPT", "WORK_START", "RE_ENGAGED", "WORK_END"):
        append(vault, event(kind, f"{text}\nVendor: {line}\nStatus: blocked", f"{line}({line})"))
    append(vault, event("FILES_CREATED", f"- `/{line}.py` — {line}"), event("WORK_START", text))
    append(vault, event("WORK_START", text, "cy"), name="archive/work-2031-03-01.log")
    fields = "".join(
        f"**{name}**: {line}\n" for name in ("From", "To", "Required capability", "Period covered")
    )
    for name in ("handoff_oven.md", "plan.md", "cold/digest-2031.md"):
        write(vault, name, f"# {line}\n{fields}**Type**: QUESTION\n\nx {line}\n## Action items\n- [ ] {line}")
    sync(vault)
    assert unresolved_links(vault) == []
    for note in notes(vault):
        assert set(note.properties) <= PROPERTY_NAMES
    for body in [page(vault, "INDEX.md"), *(note.body for note in notes(vault))]:
        assert not re.search(r"<%|status::|\x1b|```text\n=", body)
        assert not re.search(r"%%|\s#tag|- \[ \]|`|<iframe|http://", outside_fences(body))
        assert {token.info for token in MarkdownIt().parse(body) if token.type == "fence"} <= {
            "text",
            "mermaid",
        }


def test_secrets_reach_no_note_and_no_cache_and_the_sources_stay(vault, home):
    secret = "ghp_" + "Ab3dE6gH9j" * 3
    append(vault, event(f"WORK_START {secret}", f"Task: use {secret}", f"ann({secret})"))
    write(vault, "handoff_oven.md", f"# {secret}\n\nuse {secret}")
    shutil.copy(vault.root / "work.log", home / "before")
    sync(vault)
    made = {
        **snapshot(vault.root / "generated"),
        **snapshot(home / ".cache"),
        "": page(vault, "INDEX.md").encode(),
    }
    assert not [name for name, data in made.items() if secret.lower().encode() in data.lower()]
    assert "[masked GitHub token]" in only(vault, "event").body
    assert ("secret", "work.log", 3) in problems(vault)
    assert (vault.root / "work.log").read_bytes() == (home / "before").read_bytes()
