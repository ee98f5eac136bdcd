import pytest

from aimemory_vault.pages.overview import filled


@pytest.mark.parametrize(
    ("saved", "is_kept"),
    [("Rye\nand wheat.", False), ("Rye, and wheat.", True), ("**Rye** and wheat.", True)],
)
def test_an_edit_of_punctuation_makes_a_section_yours_and_wrapping_does_not(saved, is_kept):
    text = filled("## What\n(none yet)\n", {"What": "Rye and wheat."}).replace("Rye and wheat.", saved)
    assert (filled(text, {"What": "Spelt."}) == text) == is_kept
