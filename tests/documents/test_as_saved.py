"""A file as editors, keyboards and web pages leave it reads like a clean one."""

import pytest

from aimemory_vault.base.decoding import decode
from aimemory_vault.base.paths import not_secrets_of
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents.format import document_from
from aimemory_vault.documents.markdown import read_markdown
from aimemory_vault.pages.folders import read_in_place
from aimemory_vault.pages.format import read_page

SAVED = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "crlf twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\u00a0").encode(),
    "colours": lambda text: text.replace("#", "\x1b[1m#").replace("\n", "\x1b[0m\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
}

HANDOFF = """# The café's oven

**From**: ann
**To**: bob
**Reply by**: 2031-03-09

Is it hot

---

Action items
------------

1. [ ] test the relay
   - [ ] twice

## Reply from bob

It is.
"""
DECISION = """---
summary: Where orders are kept.
sources:
  - src/db.py
---
# Use SQLite

## Status

Superseded by [3](0003-postgres.md)
"""
SETTINGS = """## Configuration

- PAGES: docs/adr; my notes
- NOT_SECRETS: rye2031, `demo 42`
- HOT_RETENTION_EVENTS: 30 # busy
"""

pytestmark = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


def test_a_handoff(save):
    document = document_from("handoff_oven.md", read_markdown(decode(save(HANDOFF)).text))
    assert (document.title, document.replies) == ("The café's oven", ["bob"])
    assert document.summary == "Is it hot It is."
    assert document.fields == {"from": "ann", "to": "bob", "reply_by": "2031-03-09"}
    assert document.actions == ["test the relay", "twice"]


def test_a_decision_record(save):
    markdown = read_markdown(decode(save(DECISION)).text)
    page = read_page(document_from("../adr/0002-sqlite.md", markdown), markdown)
    assert (page.decision, page.sources) == ("Use SQLite: Where orders are kept.", ["src/db.py"])
    assert (page.status, page.links) == ("superseded", {"superseded_by": ["[3](0003-postgres.md)"]})


def test_the_settings(tmp_path, save):
    vault = Vault(tmp_path.resolve())
    (tmp_path / "INDEX.md").write_bytes(save(SETTINGS))
    settings = vault.settings()
    assert (settings.pages, settings.hot_retention, settings.problems) == (["docs/adr", "my notes"], 30, [])
    assert settings.not_secrets == not_secrets_of(tmp_path) == ["demo 42", "rye2031"]
    read_in_place(vault, ["wiki"])
    assert vault.settings().pages == ["docs/adr", "my notes", "wiki"]
