"""The project's memory file and the user's, as editors and shells really save them."""

import pytest

from driver import Refused, add_memory, ask, list_memory

PRICES = "# Agent memory\n\n### 2001-03-04 - Prices\n- Content: Whole cents.\n\nA loose line.\n\n"
OVEN = "### 2001-03-15 - Oven\n- Content: It runs 20° hot.\n    Use the second shelf.\n"
FORMS = {
    "lone CR": (PRICES + OVEN).replace("\n", "\r").encode(),
    "UTF-16": (PRICES + OVEN).replace("\n", "\r\n").encode("utf-16"),
    "two files joined, each with a BOM": PRICES.encode("utf-8-sig") + OVEN.encode("utf-8-sig"),
}


@pytest.fixture(params=["project", "user"])
def scope(request):
    return request.param


@pytest.fixture
def file(scope, shop, mine):
    return (mine if scope == "user" else shop.root) / "agent-memory.md"


def read(vault):
    return [(entry.id, entry.title, entry.content) for entry in list_memory(vault).entries]


@pytest.mark.parametrize("form", FORMS)
def test_it_is_read_and_edited_as_a_clean_one_is(shop, scope, file, form):
    file.write_bytes((PRICES + OVEN).encode())
    clean = read(shop)
    file.write_bytes(FORMS[form])
    assert read(shop) == clean
    assert add_memory(shop, "user", "Oven", "It is mended.", scope=scope).superseded == ["Oven"]


def test_bytes_that_are_not_text_are_reported_with_their_line(shop, scope, file):
    file.write_bytes(OVEN.encode("cp1252"))
    [warning] = ask(shop, "memory", "list").warnings
    assert "UTF-8" in warning.message and warning.line == 2
    file.write_bytes(OVEN.encode() + b"\0")
    with pytest.raises(Refused, match=r"agent-memory\.md:4 holds a NUL"):
        add_memory(shop, "user", "Oven", "It is mended.", scope=scope)
