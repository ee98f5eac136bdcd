import pytest

from aimemory_vault.handoffs.references import document_references, handoff_references, split_sends
from driver import list_handoffs
from helpers import write


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("See AIMemory/handoff_oven.ann.md.", ["oven.ann"]),
        ("handoff_oven, then handoff_oven-fix.", ["oven", "oven-fix"]),
        ("见handoff_oven_ann-1.md，已完成", ["oven_ann-1"]),
        ("已处理handoff_oven的问题", ["oven"]),
        ("handoff_oven(완료)", ["oven"]),
        ("handoff_烤箱.md를 확인", ["烤箱"]),
        ("**handoff_oven**", ["oven"]),
        ("handoff_v1.5-oven.claude-opus-4.5.md", ["v1.5-oven.claude-opus-4.5"]),
        ("handoffs/2031-03-04-oven.md", ["2031-03-04-oven"]),
        ("handoff_file: handoff_oven.md", ["oven"]),
        (
            "handoff_*.md handoff_<topic>.md handoff_utils.py handoff_count=3 handoff_send() HANDOFF_CLOSED",
            [],
        ),
    ],
)
def test_handoff_references(text, names):
    assert [reference.name for reference in handoff_references(text)] == names


@pytest.mark.parametrize(
    ("body", "recipients"),
    [
        ("→ bob: look", [["bob"]]),
        ("-> bob: look. → cy：看", [["bob"], ["cy"]]),
        ("→ bob & cy (together): look", [["bob", "cy"]]),
        ("→ bob: cost 5→7: too much", [["bob"]]),
        ("→ bob: A → B is prose", [["bob"]]),
        ("→ Claude Code: look", [["claude-code"]]),
        ("→ bob See handoff_oven.md", [["bob"]]),
        ("→ bob에게: 확인", [["bob"]]),
        ("-> bob, cy (round 2)", [["bob", "cy"]]),
        ("ann → bob: look", [["bob"]]),
        ("cost 5→7", []),
    ],
)
def test_sends(body, recipients):
    assert [send.recipients for send in split_sends(body)[1]] == recipients


def test_a_no_break_space_hides_no_recipient():
    assert split_sends("→\xa0bob:\xa0Look.") == split_sends("→ bob: Look.")


def test_document_references():
    text = "见Plan.md, /home/u/AIMemory/docs/a.md, [[Menu ideas|x]] and [b](b%20c.md); not /etc/d.md"
    found = document_references(text)
    assert {"plan.md", "docs/a.md", "menu ideas.md", "b c.md"} <= found
    assert not {"d.md", "/etc/d.md"} & found


def test_nested_properties_do_not_address_or_close_a_handoff(vault):
    header = "**From**: ann\n**To**: bob\n**Type**: QUESTION\n**Status**: open\n"
    write(vault, "handoff_rye.ann.md", f"---\nmetadata: {{status: done, to: prod}}\n---\n# Rye\n\n{header}")
    (handoff,) = list_handoffs(vault).handoffs
    assert (handoff.status, handoff.recipients) == ("open", ["bob"])
