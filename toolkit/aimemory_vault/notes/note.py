"""A generated note with its properties."""

from collections.abc import Iterable, Mapping, Sequence
from json.encoder import encode_basestring
from typing import NamedTuple

from aimemory_vault.base import inert
from aimemory_vault.notes.edits import sealed


class Note(NamedTuple):
    path: str  # from the vault
    data: bytes


class Wikilink(str):
    """A wikilink of the toolkit's making; any other text in a property is made inert."""


class Date(str):
    """A date, or a date and time, which YAML holds unquoted."""


Property = str | int | bool | Sequence[str] | None
Notes = Iterable[tuple[str, Note]]  # each with its key


def compose(path: str, kind: str, summary: str, properties: Mapping[str, Property], *blocks: str) -> Note:
    """Empty properties and empty blocks are left out."""
    lines = ["---", f"kind: {kind}", f"tags: [aimemory/{kind}]", f"summary: {_yaml(summary)}"]
    lines += [f"{name}: {_yaml(value)}" for name, value in properties.items() if value or value == 0]
    data = "\n".join([*lines, "---", "\n\n".join(filter(None, blocks)), ""]).encode()
    return Note(path, sealed(data))


def _yaml(value: Property) -> str:
    if isinstance(value, Date):
        return value
    if isinstance(value, str):  # a JSON string is a YAML string, whatever it holds
        return encode_basestring(value if isinstance(value, Wikilink) else inert.value(value))
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(map(_yaml, value))}]"
    return str(value).lower()
