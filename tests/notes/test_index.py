import re

import pytest

from aimemory_vault.notes.index_file import BLOCKS, with_blocks
from driver import sync
from helpers import write


@pytest.mark.parametrize("text", ["## Hot\n\n##", "## Hot", "## Hot\n---", "## Warm\r\n(none yet)"])
def test_a_file_with_no_final_newline_settles_in_one_pass(text):
    entries = dict.fromkeys(BLOCKS, ()) | {"warm": ["- one"]}
    once = with_blocks(text, entries)
    assert with_blocks(once, entries) == once


def test_lines_that_end_in_cr_alone_get_each_block_once(vault):
    write(vault, "work.log", "")
    sync(vault)
    whole = vault.read_text("INDEX.md")
    (vault.root / "INDEX.md").write_bytes(f"{whole}\n".replace("\n", "\r").encode())
    write(vault, "rye.md", "# Rye\n")
    sync(vault)
    text = vault.read_text("INDEX.md")
    assert text.count("aimemory:begin") == whole.count("aimemory:begin") and "[[rye.md]]" in text


def test_blocks_that_were_doubled_below_lines_that_end_in_cr_alone_collapse(vault):
    write(vault, "work.log", "")
    sync(vault)
    whole = vault.read_text("INDEX.md") + "\n"
    blocks = "".join(re.findall(r"(?s)<!-- aimemory:begin.*?aimemory:end \w+ -->\n", whole))
    write(vault, "INDEX.md", (whole.replace("\n", "\r") + "\n" + blocks + "- mine\n" * 100).encode())
    sync(vault)
    text = vault.read_text("INDEX.md")
    assert text.count("aimemory:begin") == whole.count("aimemory:begin") and text.count("- mine") == 100
