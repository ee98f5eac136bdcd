import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aimemory_vault.setup.edits import Unfit
from aimemory_vault.setup.jsonc import value_at, with_item, without_item

words = st.text('a/*"\\,{]\n é', max_size=4)
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(words, values, max_size=4)
indents = st.sampled_from([None, 0, 2, "\t"])


@given(objects, values, indents)
def test_an_item_goes_last_and_comes_out_without_a_trace(settings, value, indent):
    text = json.dumps(settings, indent=indent)
    added = with_item(text, (), "key", value)
    assert list(json.loads(added).items()) == [*settings.items(), ("key", value)]
    assert without_item(added, (), "key") == text


@given(objects, indents)
def test_any_item_can_be_removed(settings, indent):
    text = json.dumps(settings, indent=indent)
    assert value_at(text, ()) == settings
    for key in settings:
        assert json.loads(without_item(text, (), key)) == {k: v for k, v in settings.items() if k != key}


@given(st.text('{}[]",:/*\n1a ', max_size=12))
def test_what_parses_can_be_added_to(text):
    try:
        settings = value_at(f"{{{text}}}", ())
    except Unfit:
        with pytest.raises(ValueError):
            json.loads(f"{{{text}}}")
    else:
        assert value_at(with_item(f"{{{text}}}", (), "key", 1), ()) == {**settings, "key": 1}


def test_a_comment_never_swallows_the_closing_brace():
    text = '{"a": 1, // mine\n "key": 2}'
    assert value_at(without_item(text, (), "key"), ()) == {"a": 1}
