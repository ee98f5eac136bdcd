"""Reading and editing JSON that may have comments, so that every other byte stays in place."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import newline_of
from aimemory_vault.base.patterns import regex
from aimemory_vault.setup.edits import Unfit

_GAP = regex(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_DEEPEST = 100
_LIST_OF_WORDS = regex(r'(?m)^(.*)(\[(?:\n\s*".*)+\n\s*\])(,?)$')
_LINE_WIDTH = 80


Keys = Sequence[str | int]  # that lead from the top to a value; a number is a place in a list


@dataclass
class Node:
    value: Any
    start: int
    end: int
    items: list["Node"]
    # As an item of another:
    key: str | int = 0
    key_start: int = 0
    comma: int | None = None  # where the comma after it is

    def get(self, key: str | int) -> "Node | None":
        """Of two with one key, the last counts."""
        return next((item for item in reversed(self.items) if item.key == key), None)


def node_at(text: str, keys: Keys = ()) -> Node | None:
    """None if there is no such value, as in a text that has nothing but comments."""
    if (start := _skip(text, 0)) == len(text):
        return None
    root = _node(text, start, 0)
    if (rest := _skip(text, root.end)) < len(text):
        raise _invalid(text, rest)
    node: Node | None = root
    for key in keys:
        node = node and node.get(key)
    return node


def value_at(text: str, keys: Keys) -> Any:
    node = node_at(text, keys)
    return node and node.value


def with_item(text: str, parents: Keys, key: str | None, value: object) -> str:
    """The item goes last, laid out like those before it. It replaces one with the same key."""
    text = without_item(text, parents, key) if key else text
    parent = node_at(text, parents)
    assert parent
    last, close, newline = parent.items[-1] if parent.items else None, parent.end - 1, newline_of(text)
    at = len(text[:close].rstrip())
    label = "" if key is None else f"{json.dumps(key)}: "
    if last and "\n" not in text[parent.start : close]:
        item, ending = f" {label}{json.dumps(value)}", text[at:close]
    else:
        step = match[1] if (match := re.search(r'(?m)^([ \t]+)"', text)) else "  "
        outer = _indent(text, parent.start)
        indent = _indent(text, last.key_start) if last else outer + step
        item = f"\n{label}{json.dumps(value, indent=step)}".replace("\n", f"\n{indent}")
        item = _LIST_OF_WORDS.sub(_on_one_line, item).replace("\n", newline)
        ending = text[at:close] if last or "\n" in text[at:close] else newline + outer
    before = text[:at]
    if last and last.comma is None:
        before = f"{text[: last.end]},{text[last.end : at]}"
    elif last:
        item += ","
    return before + item + ending + text[close:]


def without_item(text: str, parents: Keys, key: str | int) -> str:
    if not (parent := node_at(text, parents)) or not (item := parent.get(key)):
        return text
    before, after = text[: item.key_start], text[item.end :]
    if item.comma is not None:
        after = text[item.end : item.comma] + text[item.comma + 1 :]
    elif len(parent.items) > 1 and (comma := parent.items[-2].comma) is not None:
        before = text[:comma] + text[comma + 1 : item.key_start]
    trimmed = before.rstrip()
    if len(trimmed) == parent.start + 1 and after.lstrip().startswith(("}", "]")):
        return trimmed + after.lstrip()
    # The line break before the item may be what ends a comment.
    ends_comment = "//" in trimmed.rpartition("\n")[2] and "\n" in before[len(trimmed) :]
    return (before if ends_comment and not after.startswith(("\r", "\n")) else trimmed) + after


def _on_one_line(found: re.Match[str]) -> str:
    """If it fits, as Prettier has it."""
    line = found[1] + json.dumps(json.loads(found[2])) + found[3]
    return line if len(line) <= _LINE_WIDTH else found[0]


def _node(text: str, start: int, depth: int) -> Node:
    close = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if not close:
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except ValueError:
            raise _invalid(text, start) from None
        return Node(value, start, end, [])
    items: list[Node] = []
    at = _skip(text, start + 1)
    while not text.startswith(close, at):
        if depth > _DEEPEST or (items and items[-1].comma is None):
            raise _invalid(text, at)
        key: str | int = len(items)
        key_start = at
        if close == "}":
            name = _node(text, at, depth + 1)
            colon = _skip(text, name.end)
            if not isinstance(name.value, str) or not text.startswith(":", colon):
                raise _invalid(text, at)
            key, at = name.value, _skip(text, colon + 1)
        item = _node(text, at, depth + 1)
        after = _skip(text, item.end)
        has_comma = text.startswith(",", after)
        items.append(replace(item, key=key, key_start=key_start, comma=after if has_comma else None))
        at = _skip(text, after + has_comma)
    value = {item.key: item.value for item in items}
    return Node(value if close == "}" else list(value.values()), start, at + 1, items)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _invalid(text: str, at: int) -> Unfit:
    line = text.count("\n", 0, at) + 1
    return Unfit(f"it is not valid JSON at line {line}")
