import pytest

from aimemory_vault.documents.fields import read_priority, read_status
from aimemory_vault.documents.format import read_document
from aimemory_vault.log.agents import read_recipients

HEADER = "# Oven\n**From**: ann\n**To**: bob\n\n## Summary\nIt is cold.\n\n"


def read(text):
    return read_document("handoff_oven.md", text)


@pytest.mark.parametrize(
    "header",
    [
        "**From**: ann\n**To**: bob",
        "**From:** ann\n**To:** bob",
        "- **From:** ann\n- **To:** bob",
        "> **From**: ann  \n> **To**: bob",
        "From: ann\nTo: bob",
        "**From**：ann\n**To**：bob（自己）",
        "**From**:: ann\n**To**:: bob",
        "**From**: ann | **To**: bob",
        "**From:** ann **To:** bob",
        "**发件人**：ann\n**收件人**：bob",
        "보낸 사람: ann\n받는 사람: bob",
        "| Field | Value |\n|---|---|\n| **From** | ann |\n| **To** | `bob` |",
        "| From | To | Date |\n|---|---|---|\n| ann | bob | 2031-03-04 |",
        "---\nfrom: ann\nto: [bob]\n---",
        "---\nfrom: ann\nto: bob\ntitle: broken: [yaml\n---",
        "---\n\nA rule, then prose.\n\n**From**: ann\n**To**: bob\n\n---",
        "# Oven\n**Date**: 2031-03-04\n## Routing\n**From**: ann\n**To**: bob",
        "## Reply\n**From**: ann\n**To**: bob",
        "# Oven\n**From**: ann\n**To**: bob\n---",
        "Oven\n====\nFrom: ann\n\nTo: bob\n---",
        "# Oven\n\n    From: ann\n    To: bob",
        "<!--\n**From**: cy\n-->\n**From**: ann\n**To**: bob <!-- or cy -->",
        "<div>\n<b>From</b>: ann<br>\nTo: bob\n</div>",
        "---\n# written by hand\nfrom: ann\nto:\n  - bob\n---",
        "---\n\"from\": ann\n'to': bob\n...",
        "---\ncontent: x\non: y\n보낸 사람: ann\nTo: bob\n--- ",
        "**From**: ann\n**To**: bob\n**To**: cy\n## Later\n**To**: dee",
    ],
)
def test_header_forms(header):
    document = read(f"{header}\n\nSome words.\n")
    assert (document.sender, document.recipients, document.replies) == ("ann", ["bob"], [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("bob & cy (together)", ["bob", "cy"]),
        ("bob、cy", ["bob", "cy"]),
        ("bob and cy", ["bob", "cy"]),
        ("Claude Opus 4.5", ["claude-opus-4.5"]),
        ("bob, when you have time", ["bob"]),
        ("bob — look first, merge later", ["bob"]),
        ("bob，请看一下", ["bob"]),
        ("bob에게", ["bob"]),
        ("Everyone", ["all"]),
        ("—", []),
    ],
)
def test_recipients(text, names):
    assert read_recipients(text) == names


@pytest.mark.parametrize(
    ("text", "priority"),
    [
        ("HIGH (blocks merge)", "HIGH"),
        ("P0 — urgent", "HIGH"),
        ("P1", "NORMAL"),
        ("p2", "LOW"),
        ("soon", None),
    ],
)
def test_priorities(text, priority):
    assert read_priority(text) == priority


@pytest.mark.parametrize(
    ("tail", "replies"),
    [
        ("## Reply\nYes.", [""]),
        ("## Response\n500 Internal Server Error", []),
        ("## Response (HTTP 500)\nInternal Server Error", []),
        ("---\n## Response\nYes.", [""]),
        ("## Response, 2031-03-05\nYes.", [""]),
        ("## Reply\nDear customer\n## Action items\n- [ ] check it", []),
        ("## Reply (draft)\nDear customer", []),
        ("Check my draft reply.\n## Reply\nDear customer", []),
        ("## 回复\n好。", [""]),
        ("## 답변\n네.", [""]),
        ("## Reply (2031-03-05)\nYes.", [""]),
        ("## 回复：已处理\n好。", [""]),
        ("## Reply\n### Findings\nYes.", [""]),
        ("## Reply\n## Appendix\nA table.", []),
        ("## Reply to ann\nYes.", [""]),
        ("## Reply from bob\nYes.", ["bob"]),
        ("## Reply by bob\nYes.", ["bob"]),
        ("## Response — Bob, 2031-03-05 10:00\nYes.", ["bob"]),
        ("## 回复（bob）\n好。", ["bob"]),
        ("## bob 回复\n好。", ["bob"]),
        ("## bob的回复\n好。", ["bob"]),
        ("## bob's reply\nYes.", ["bob"]),
        ("## Reply: gpt-5\nYes.", ["gpt-5"]),
        ("---\n**From**: bob\n**To**: ann\nYes.", ["bob"]),
        ("---\n**From**: ann\nOne more thing.", []),
        ("## How to reply\nWrite below.", []),
        ("## Response format\nA list.", []),
        ("## Expected response\nA list.", []),
        ("## Reply (optional)\nWrite below.", []),
        ("## Reply by 2031-03-09\nOr sooner.", []),
        ("## Reply\n(write here)", []),
        ("```\n## Reply\n**From**: bob\n```", []),
        ("~~~\n```\n## Reply\nYes.\n~~~", []),
        ("- ```\n  ## Reply\n  Yes.\n  ```", []),
        ("- ```\n  make\n  ```\n\n## Reply\nYes.", [""]),
        ("<!--\n## Reply\n\nWrite here.\n-->", []),
        ("## Reply\n<!--\nWrite here.\n-->", []),
        ("## Reply\n<details>\n</details>", []),
        ("<pre>\n\n## Reply\n**From**: bob\n</pre>", []),
        ("<details>\n\n## Reply\nYes.\n\n</details>", [""]),
        ("    ## Reply\n    **From**: bob", []),
        ("> ## Reply\n> Yes.", []),
        ("> Earlier:\n**From**: bob", []),
        ("## Reply\n> Yes.", [""]),
        ("\\## Reply\nYes.", []),
        ("Reply\n-----\nYes.", [""]),
        ("## **Reply** ##\nYes.", [""]),
        ("## Reply\nYes\n---", [""]),
        ("## Reply\n\nYes.\n---", [""]),
        ("".join(f"{'  ' * depth}- deeper\n" for depth in range(30)) + "\n## Reply\nYes.", [""]),
    ],
)
def test_appended_replies(tail, replies):
    document = read(HEADER + tail)
    assert (document.sender, document.recipients, document.replies) == ("ann", ["bob"], replies)


def test_an_agent_may_answer_a_handoff_to_itself():
    assert read("**From**: bob\n**To**: bob（自己）\n\n---\n**From**: bob\n好。").replies == ["bob"]


def test_a_status_line_under_a_later_heading_is_not_the_files():
    assert "status" not in read("# Oven\n\n## Step 1\nStatus: done\n").fields


def test_title_summary_and_unticked_actions():
    document = read(HEADER + "## Action items\n- [ ] bob: light it\n  with care\n- [x] ann: buy gas\n")
    assert (document.title, document.summary) == ("Oven", "It is cold.")
    assert document.actions == ["bob: light it with care"]


def test_yaml_values_stay_text_and_aliases_do_not_expand():
    laughs = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12))
    document = read(f"---\nk0: &k0 x\n{laughs}status: no\ndate: 14:30\nre: *k12\n---\n")
    assert document.fields == {"status": "no", "date": "14:30"}


def test_a_link_in_frontmatter_needs_no_quotes():
    assert read("---\nre: [[handoff_till]]\n---\n").fields == {"re": "handoff_till"}


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("# Port to C#", "Port to C#"),
        ("# Oven ##", "Oven"),
        ("#\u00a0Oven", "Oven"),
        ("#\u3000窯", "窯"),
        ("Port to\nC#\n===", "Port to C#"),
        ("# Salt &amp; flour \\#2 <!-- draft -->", "Salt & flour #2"),
        ("# Match `\\.py` in __init__.py", "Match `\\.py` in __init__.py"),
        ("<!--\n# Old\n-->\n> # Quoted\n\n    # Code\n\n# Oven", "Oven"),
        ("---\nname: Short menus\n---\nSix loaves.\n## Why", "Short menus"),
        ("---\nname: menus\n---\n# Short menus", "Short menus"),
        ("---\n# a comment\nname: menus\ntitle: Short menus\n---\n# Menus", "Short menus"),
        ("---\n# Oven\n---\n", "Oven"),
    ],
)
def test_titles(text, title):
    assert read(text).title == title


@pytest.mark.parametrize(
    ("tail", "actions"),
    [
        ("Action items\n---\n- sweep", ["sweep"]),
        ("## Action items\n### For bob\n1. sweep\n## Notes\n- [ ] later", ["sweep"]),
        (
            "## Action items\n- floor\n    - sweep\n    - [x] mop\n- [x] door\n  - oil\n  - [ ] paint",
            ["floor", "sweep", "paint"],
        ),
        ("## Action items\n- [ ] sweep\nthe floor <!-- well -->\n\n  Then rest.", ["sweep the floor"]),
        ("## Action items\n- [a](a.md) is to be read\n- None.\n-", ["[a](a.md) is to be read"]),
        ("- a fact\n  - [ ] sweep", ["sweep"]),
        ("Like this:\n\n    - [ ] code\n\n> - [ ] quoted\n\n<!--\n- [ ] hidden\n-->\n\\- [ ] escaped", []),
        ("1. Run:\n\n    ~~~\n    - [ ] code\n    ~~~", []),
    ],
)
def test_action_items(tail, actions):
    assert read(HEADER + tail).actions == actions


def test_a_title_about_actions_does_not_make_every_bullet_one():
    assert read("# Action plan\n- sweep\n## Background\n- it is dusty").actions == ["sweep"]


@pytest.mark.parametrize(
    ("top", "is_broken"),
    [("# note\nto: [bob", True), ("'to': [bob", True), ("Just prose.", False), ("", False)],
)
def test_only_what_was_meant_as_frontmatter_is_called_broken(top, is_broken):
    assert read(f"---\n{top}\n---\n").broken_frontmatter == is_broken


@pytest.mark.parametrize(
    ("text", "status"),
    [
        *((f"Status: {words}", "open") for words in ("In_Progress", "🚧 WIP", "not done", "blocked: no key")),
        *((f"Status: {words}", "open") for words in ("ready for review", "进行中", "Done except the tests")),
        *((f"Status: {words}", None) for words in ("draft", "newsletter", "not applicable", "-")),
        ("Status: done, with no open questions", "closed"),
        ("## Status\nopen", "open"),
        ("## Summary\nCold.\n## 2. Current status\n- **In progress**", "open"),
        ("## Status\n**Status**: pending", "open"),
        ("## Status: open\nIt is cold.", "open"),
        ("## Status\nDone", None),
        ("## Status codes\nNew ones", None),
        ("Status: closed\n## Status\nopen", "closed"),
    ],
)
def test_stated_statuses(text, status):
    assert read_status(read(f"# Oven\n**To**: bob\n{text}\n").fields.get("status", "")) == status
