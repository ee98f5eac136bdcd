import re

import pytest

from aimemory_vault.pages.overview import filled
from driver import init, start


@pytest.mark.parametrize(
    ("saved", "is_kept"),
    [("Rye\nand wheat.", False), ("Rye, and wheat.", True), ("**Rye** and wheat.", True)],
)
def test_an_edit_of_punctuation_makes_a_section_yours_and_wrapping_does_not(saved, is_kept):
    text = filled("## What\n(none yet)\n", {"What": "Rye and wheat."}).replace("Rye and wheat.", saved)
    assert (filled(text, {"What": "Spelt."}) == text) == is_kept


ABOUT = "A shop for bread."


@pytest.mark.parametrize(
    "opening",
    [
        f"# Shop\n\n> {ABOUT}",
        "# Shop\n\n[A shop](https://example.org) for bread.",
        f"# Shop\n\n[![CI](a.svg)](b) ![](c.png)\n\n[Docs](d) · [Chat](e)\n\n{ABOUT}",
        f'<h1 align="center">The Shop</h1>\n<p align="center">{ABOUT}</p>',
        f"---\ntitle: The Shop\n---\n# Shop\n\n```\nmake it so\n```\n\n## About\n\n{ABOUT}",
        "# Shop",
    ],
)
def test_the_brief_has_the_readmes_description_or_none_also_beside_a_section_of_yours(vault, opening):
    (vault.project / "README.md").write_text(f"{opening}\n\n## Install\n\nRun it so.\n", "utf-8")
    init(vault.root)
    overview = vault.root / "PROJECT_OVERVIEW.md"
    overview.write_text(
        overview.read_text("utf-8").replace("## Tech stack\n", "## Tech stack\nGo.\n"), "utf-8"
    )
    brief = start(vault, "ann", peek=True).text
    assert "Tech stack: Go." in brief
    assert re.findall("README.md: (.*)", brief) == [ABOUT] * ("bread" in opening)
