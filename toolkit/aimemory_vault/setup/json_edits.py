"""Our entries in JSON settings files, and what becomes of those that earlier releases wrote."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import newline_of
from aimemory_vault.base.patterns import regex
from aimemory_vault.setup.edits import ENTRY_EDITED, Made, Unfit
from aimemory_vault.setup.jsonc import Keys, node_at, value_at, with_item, without_item

# A line that runs something else too is the user's.
_OLD_START = regex(r"aimemory start [^;&|\n]*--hook [^;&|\n]*(; exit 0)?")


@dataclass(frozen=True)
class JsonEntry:
    """A value in the object at `parents`; with no key, an item of the list there, known by its `mark`."""

    parents: tuple[str, ...]
    key: str | None
    value: Any
    mark: str = ""
    former: object = None  # what an earlier release wrote in its place
    variants: Sequence[object] = ()  # other values that are ours to remove

    def apply(self, text: str, made: Made) -> str:
        if not node_at(text):
            made.add("/")
            ends_in_comment = text.rpartition("\n")[2].strip()
            text += (newline_of(text) if ends_in_comment else "") + "{}" + newline_of(text)
        for depth, key in enumerate(self.parents):
            if key not in self._container(text, depth):
                made.add(_part(self.parents[: depth + 1]))
                text = with_item(text, self.parents[:depth], key, self._kind(depth + 1)())
        parent = self._container(text, len(self.parents))
        if (found := self._find(parent)) is not None:
            is_outdated = self.part in made and parent[found] == self.former != self.value
            if not is_outdated:
                return text  # the user's own version of it stands
            text = without_item(text, self.parents, found)
        made.add(self.part)
        return with_item(text, self.parents, self.key, self.value)

    def undo(self, text: str, made: Made) -> str:
        parent: Any = value_at(text, self.parents) if made.take(self.part) else None
        if (found := self._find(parent)) is not None:
            if parent[found] not in (self.value, self.former, *self.variants):
                raise Unfit(ENTRY_EDITED)
            text = without_item(text, self.parents, found)
        for depth in range(len(self.parents), -1, -1):
            keys = self.parents[:depth]
            node = node_at(text, keys) if _part(keys) in made else None
            if node and text[node.start : node.end] in ("{}", "[]"):
                made.remove(_part(keys))
                if not keys:
                    return text[: node.start] + text[node.end :].removeprefix(newline_of(text))
                text = without_item(text, keys[:-1], keys[-1])
        return text

    @property
    def part(self) -> str:
        return _part([*self.parents, self.key or self.mark])

    def _kind(self, depth: int) -> type:
        return list if self.key is None and depth == len(self.parents) else dict

    def _container(self, text: str, depth: int) -> Any:
        value, kind = value_at(text, self.parents[:depth]), self._kind(depth)
        if not isinstance(value, kind):
            name = ".".join(self.parents[:depth]) or "its top level"
            raise Unfit(f"{name} is not {'a list' if kind is list else 'an object'}")
        return value

    def _find(self, parent: object) -> str | int | None:
        if self.key:
            return self.key if isinstance(parent, dict) and self.key in parent else None
        for place, item in enumerate(parent if isinstance(parent, list) else ()):
            if item == self.value or (isinstance(self.value, dict) and self.mark in json.dumps(item)):
                return place
        return None


class JsonVersion(JsonEntry):
    """The format's version or schema. In a file that we made it goes last, whoever put it there."""

    def undo(self, text: str, made: Made) -> str:
        if "/" in made and (root := node_at(text)):
            if len(root.items) > 1:
                return text
            made.add(self.part)
        return super().undo(text, made)


@dataclass(frozen=True)
class FewTools:
    """Narrows our server's entry to a few tools: once, so that a user who takes that out keeps them all."""

    server: JsonEntry
    tool_filter: dict[str, object]

    def apply(self, text: str, made: Made) -> str:
        keys, part = (*self.server.parents, "aimemory"), f"{self.server.part}/filter"
        if self.server.part in made and part not in made and value_at(text, keys) == self.server.value:
            for key, value in self.tool_filter.items():
                made.add(part)
                text = with_item(text, keys, key, value)
        return self._with_flag(text)

    def undo(self, text: str, made: Made) -> str:
        made.discard(f"{self.server.part}/filter")
        return self._with_flag(text) if self.server.part in made else text  # so that it is known as ours

    def _with_flag(self, text: str) -> str:
        """Earlier releases named the tools in a variable."""
        keys = (*self.server.parents, "aimemory")
        environment = (*keys, "environment")
        tools, command = value_at(text, (*environment, "AIMEMORY_TOOLS")), value_at(text, (*keys, "command"))
        if tools is None or not isinstance(command, list):
            return text
        text = without_item(text, environment, "AIMEMORY_TOOLS")
        if not value_at(text, environment):
            text = without_item(text, keys, "environment")
        return with_item(text, keys, "command", [*command, "--tools", tools])


@dataclass(frozen=True)
class WithoutOldStart:
    """It goes whatever the record says, since each teammate has a personal hook file of their own."""

    event: str

    def apply(self, text: str, made: Made) -> str:
        made.discard(f"/hooks/{self.event}/hook")
        while found := next(_old_starts(text, ("hooks", self.event)), None):
            text = without_item(text, *found)
        return text

    undo = apply


def _part(keys: Sequence[str]) -> str:
    return "/" + "/".join(keys)


def _old_starts(text: str, keys: Keys) -> Iterator[tuple[Keys, int]]:
    """Each as its list and its place. A group goes whole, unless it holds other hooks too."""
    hooks = value_at(text, keys)
    for place, hook in enumerate(hooks if isinstance(hooks, list) else ()):
        if _is_old_start(hook):
            yield keys, place
        yield from _old_starts(text, (*keys, place, "hooks"))


def _is_old_start(hook: object) -> bool:
    if not isinstance(hook, dict):
        return False
    if (group := hook.get("hooks")) and isinstance(group, list):
        return all(map(_is_old_start, group))
    return bool(_OLD_START.fullmatch(str(hook.get("command") or hook.get("bash"))))
