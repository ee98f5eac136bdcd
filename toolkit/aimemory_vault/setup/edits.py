"""Edits to other people's text files that can be taken back.

A block or a whole file carries a short hash of itself, so one that somebody has edited is never replaced
or removed. Its markers keep formatters out, so the hash need pass over white space alone.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Protocol

import tomlkit
import yaml
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import newline_of
from aimemory_vault.base.formatting import left_as_it_is, was_released, with_markers
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.settings import read_settings, with_plain_aliases

MARKDOWN_COMMENT, HASH_COMMENT, SLASH_COMMENT = "<!-- {} -->", "# {}", "// {}"
ENTRY_EDITED = "the toolkit's entry in it has been edited"

_EDGE = regex(r"(?m)^(?:<!--|#) aimemory:(begin|end) connect(?: (\w+))?(?: -->)?(?=\r?$)")
_SIGNATURE = regex(r"(?:<!--|//) Written by aimemory connect \((\w+)\)\. Once edited, it is yours\.(?: -->)?")

_NAME = "AGENT_ALIASES"
# Up to the end of the value, which may have code marks round it and a comment after it.
_SETTING = regex(rf"(?im)^([^\w\n]*{_NAME}[*`]*[ \t]*[:=：][*` \t]*)(.*?)(?=[` \t]*(?:\s#|<!--|\r?$))")
_HEADING = regex(r"(?im)^#{2,3} +Configuration\b[^\r\n]*(?:\s*\n[-*+] +[*`]*[A-Z_]{4}[^\r\n]*)*")


class Unfit(Exception):
    """Why a file is left as it is."""


class Made(set[str]):
    """The parts of one file that `connect` put there, so that only those are taken away again."""

    def take(self, part: str) -> bool:
        was_made = part in self
        self.discard(part)
        return was_made


class Edit(Protocol):
    """A change to a file's text. `apply` and `undo` are safe to repeat. A missing file is an empty text."""

    def apply(self, text: str, made: Made) -> str: ...

    def undo(self, text: str, made: Made) -> str: ...


@dataclass(frozen=True)
class Block:
    body: str
    comment: str = MARKDOWN_COMMENT
    read_bytes: int = 0  # of the file, if its reader stops early

    def apply(self, text: str, made: Made) -> str:
        body = left_as_it_is(self.body) if self.comment == MARKDOWN_COMMENT else self.body
        new = with_block(text, body, self.comment)
        if not is_block_read(new, self.read_bytes):
            made.add("block on top")
            newline = newline_of(text)
            return with_block("", body, self.comment).replace("\n", newline) + newline + without_block(text)
        return new

    def undo(self, text: str, made: Made) -> str:
        rest = without_block(text)
        return rest.removeprefix(newline_of(text)) if made.take("block on top") else rest


@dataclass(frozen=True)
class OwnFile:
    content: str
    comment: str = MARKDOWN_COMMENT

    def apply(self, text: str, made: Made) -> str:
        self.undo(text, made)  # refuses a file that is the user's
        content = with_markers(self.content, is_script=self.comment == SLASH_COMMENT)
        digest = _script_hash(content) if self.comment == SLASH_COMMENT else _hash(content)
        signature = f"Written by aimemory connect ({digest}). Once edited, it is yours."
        return f"{content}\n{self.comment.format(signature)}\n".replace("\n", newline_of(text))

    def undo(self, text: str, made: Made) -> str:
        if text.strip() and not _fits_signature(text) and not is_reformatted_release(text):
            raise Unfit("it has been edited, or is not the toolkit's")
        return ""


@dataclass(frozen=True)
class Alias:
    name: str
    patterns: str

    def apply(self, text: str, made: Made) -> str:
        known = read_settings(text).agent_aliases
        # An alias of the user's stands, as does their own name for these models.
        if self.name in known or any(self.patterns.split()[0] in patterns for patterns in known.values()):
            return text
        text, newline = with_plain_aliases(text), newline_of(text)
        if not text.strip():
            raise Unfit("it is missing or empty, until `aimemory sync` writes it")
        line = f"{newline}- {_NAME}: {self._group}"
        if setting := _SETTING.search(text):
            at, addition = setting.end(), "; " * bool(setting[2]) + self._group
        elif heading := _HEADING.search(text):
            made.add("line")
            at, addition = heading.end(), line
        else:
            made.add("section")
            at, addition = len(text), f"{newline}## Configuration{line}{newline}"
        new = text[:at] + addition + text[at:]
        if self.name not in read_settings(new).agent_aliases:
            raise Unfit(f"its {_NAME} line cannot be read")
        made.add(self.name)
        return new

    def undo(self, text: str, made: Made) -> str:
        if not made.take(self.name) or not (setting := _SETTING.search(text := with_plain_aliases(text))):
            return text
        value = ";".join(group for group in setting[2].split(";") if group.strip() != self._group).strip()
        text = text[: setting.start(2)] + value + text[setting.end() :]
        if not value and made.take("section"):
            text = re.sub(rf"\r?\n## Configuration\r?\n- {_NAME}: \r?\n", "", text, count=1)
        elif not value and made.take("line"):
            text = re.sub(rf"\r?\n- {_NAME}: (?=\r?\n|\Z)", "", text, count=1)
        return text

    @property
    def _group(self) -> str:
        return f"{self.name} = {self.patterns}"


@dataclass(frozen=True)
class TomlEntry:
    """Our table under `parent`: a marked block at the file's end, or the first item of an inline table."""

    parent: str
    value: Mapping[str, object]

    def apply(self, text: str, made: Made) -> str:
        parent = _toml(text).get(self.parent, {})
        if not isinstance(parent, dict):
            raise Unfit(f"{self.parent} is not a table")
        if "aimemory" in parent and not _block(text):
            return text  # the user's own version of it stands
        if not isinstance(parent, InlineTable):
            section = tomlkit.dumps({self.parent: {"aimemory": self.value}})
            return with_block(text, section.strip(), HASH_COMMENT)
        made.add("inline")
        table, wanted = tomlkit.inline_table(), _toml(text).unwrap()
        table.update(self.value)
        wanted[self.parent]["aimemory"] = self.value
        entry = f"aimemory = {table.as_string()}" + (", " if parent else "")
        tries = _each_replaced(text, rf"""{self.parent}['"]?\s*=\s*\{{""", rf"\g<0>{entry}")
        return _first_read_as(wanted, _toml, tries, f"its {self.parent} cannot be added to")

    def undo(self, text: str, made: Made) -> str:
        if not (made.take("inline") or _block(text)):
            return text
        wanted = _toml(text).unwrap()
        parent = wanted.get(self.parent)
        entry = parent.pop("aimemory", {}) if isinstance(parent, dict) else {}
        # Keys below a block belong to its table, and would fall to the table above.
        if _block(text) and set(entry) <= set(self.value):
            return without_block(text)
        if not entry:
            return text
        inline = r"aimemory\s*=\s*\{[^{}]*\}"
        del (document := _toml(text))[self.parent]["aimemory"]  # a tool may have made it a section
        tries = [*_each_replaced(text, rf"{inline}(, ?)?|,\s*{inline}", ""), document.as_string()]
        return _first_read_as(wanted, _toml, tries if entry == self.value else (), ENTRY_EDITED)


@dataclass(frozen=True)
class YamlRead:
    """One more file under `read:`, which holds a name or a list in either of YAML's styles."""

    name: str

    def apply(self, text: str, made: Made) -> str:
        settings = _yaml(text)
        if self.name in settings["read"] or f"./{self.name}" in settings["read"]:
            return text
        pairs = root.value if (root := yaml.compose(text)) else ()
        value = next((value for key, value in pairs if key.value == "read"), None)
        if not value:
            new = with_block(text, f"read: [{self.name}]", HASH_COMMENT)
        else:
            made.add("read")
            start, end = value.start_mark.index, value.end_mark.index
            if isinstance(value, yaml.ScalarNode):
                made.add("read as list")
                new = f"{text[:start]}[{self.name}, {text[start:end]}]{text[end:]}"
            elif value.flow_style:
                new = f"{text[: start + 1]}{self.name}, {text[start + 1 :]}"
            else:
                next_line = newline_of(text) + " " * value.start_mark.column
                new = f"{text[:start]}- {self.name}{next_line}{text[start:]}"
        settings["read"].insert(0, self.name)
        return _first_read_as(settings, _yaml, [new], f"{self.name} cannot be added to its `read`")

    def undo(self, text: str, made: Made) -> str:
        if not made.take("read"):
            return without_block(text)
        wanted, name = _yaml(text), re.escape(self.name)
        wanted["read"] = [other for other in wanted["read"] if other != self.name]
        unlisted = _each_replaced(text, rf"\[{name}, (.*)\]", r"\1") if made.take("read as list") else ()
        tries = [text, *unlisted, *_each_replaced(text, rf"{name}, |- {name}\r?\n *", "")]
        return _first_read_as(wanted, _yaml, tries, "its `read` has been edited")


def is_reformatted_release(text: str) -> bool:
    """0.2.0's plugin had no markers. A formatter's work on it may hide an edit, so `connect` keeps a copy."""
    content = _SIGNATURE.sub("", text)
    return content != text and was_released(content.encode(errors="replace")) and not _fits_signature(text)


def is_block_read(text: str, read_bytes: int) -> bool:
    """By a reader that takes only so many bytes of the file; 0 stands for all."""
    start = text.encode(errors="replace")[: read_bytes or None].decode(errors="ignore")
    return len(_EDGE.findall(start)) > 1


def with_block(text: str, body: str, comment: str) -> str:
    span = _block(text)
    newline = newline_of(text[span] if span else text)
    edges = comment.format(f"aimemory:begin connect {_hash(body)}"), comment.format("aimemory:end connect")
    block = f"{edges[0]}\n{body}\n{edges[1]}".replace("\n", newline)
    if span:
        return text[: span.start] + block + text[span.stop :]
    # The file ends as it did, with or without a line break, so that removing the block restores it.
    if text and not text.endswith("\n"):
        return text + newline * 2 + block
    return (text + newline if text else "") + block + newline


def without_block(text: str) -> str:
    if not (span := _block(text)):
        return text
    before, after, newline = text[: span.start], text[span.stop :], newline_of(text[span])
    if not after:
        return before.removesuffix(newline).removesuffix(newline)
    before = before.removesuffix(newline) if before.endswith(f"\n{newline}") else before
    return before + after.removeprefix(newline)


def _block(text: str) -> slice | None:
    edges = list(_EDGE.finditer(text))
    if not edges:
        return None
    if [edge[1] for edge in edges] != ["begin", "end"]:
        raise Unfit("its aimemory:begin and aimemory:end lines are not one pair")
    if edges[0][2] != _hash(text[edges[0].end() : edges[1].start()]):
        raise Unfit("the toolkit's block in it has been edited")
    return slice(edges[0].start(), edges[1].end())


def _hash(text: str) -> str:
    return short_hash("".join(text.split()), 6)


def _script_hash(text: str) -> str:
    """Prettier takes the semicolon even off a statement that it is told to leave."""
    return _hash(re.sub(r"(?m);\r?$", "", text))


def _fits_signature(text: str) -> bool:
    signature, content = _SIGNATURE.search(text), _SIGNATURE.sub("", text)
    return signature is not None and signature[1] in (_hash(content), _script_hash(content))


def _each_replaced(text: str, pattern: str, replacement: str) -> Iterator[str]:
    """The text with one match replaced, for each match. Some may be in a comment or another table."""
    for match in re.finditer(pattern, text):
        yield text[: match.start()] + match.expand(replacement) + text[match.end() :]


def _first_read_as(wanted: object, read: Callable[[str], object], tries: Iterable[str], reason: str) -> str:
    for text in tries:
        with suppress(Unfit):
            if read(text) == wanted:
                return text
    raise Unfit(reason)


def _toml(text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except (TOMLKitError, RecursionError) as error:
        raise Unfit(f"it is not valid TOML: {error}") from None


def _yaml(text: str) -> dict[str, Any]:
    """With strings for all values, and `read` as a list."""
    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise Unfit("it uses YAML aliases")
        settings = yaml.load(text, yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        raise Unfit("it is not YAML that can be added to") from None
    if not isinstance(settings, dict):
        raise Unfit("its top level is not a mapping")
    read = settings.get("read", [])
    return settings | {"read": read if isinstance(read, list) else [read]}
