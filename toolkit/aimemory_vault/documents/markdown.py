"""The structure of a Markdown file: its frontmatter, its sections with their list items, and its links."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.decoding import as_seen
from aimemory_vault.base.inert import printable
from aimemory_vault.base.limits import FRONTMATTER_CHARS
from aimemory_vault.base.names import folded
from aimemory_vault.base.patterns import regex

# python-frontmatter's own pattern lacks YAML's `...`, and takes the blank lines below with it.
_BOUNDARY = regex(r"(?m)^(?:---|\.\.\.)[ \t]*$")
_OPENS_WITH_KEY = regex(r"""(?:\s*+#.*+)*+\s*+["']?[\w -]{1,60}["']?:""")
_LOOSE = regex(r"(?m)^[ \t]{0,8}([\w-]{1,60}):(.*(?:\n[ \t]{0,8}- .*)*)")
_MOST_BRACKETS = 200
_MOST_ITEMS = 200

_ELSEWHERE = regex(r"[A-Za-z][A-Za-z0-9+.-]*:|//")  # a URL, or a Windows drive
_LINE_NUMBER = regex(r"(?<=\w)(?::\d+){1,2}(?:-\d+)?$")  # as in `src/oven.py:12`


@dataclass
class Frontmatter:
    values: dict[str, list[str]] = field(default_factory=dict)  # each field's items, even if it is broken
    last_line: int = 0
    is_broken: bool = False  # then its lines are read like the rest of the file too
    header: dict[str, str] = field(default_factory=dict)  # the top level alone, which can address a handoff

    def first(self, *keys: str) -> str:
        """The text of the first of these fields that has any."""
        return next((" ".join(self.values[key]) for key in keys if self.values.get(key)), "")


@dataclass
class ListItem:
    """A list item outside any quote."""

    depth: int  # 0 in an outermost list
    box: str = ""  # what its checkbox holds, such as " " or "x"; empty if it has none
    text: str = ""  # its first paragraph


@dataclass
class Section:
    line: int  # of the heading or rule that opens it, from 1
    first_line: int  # of its text
    level: int = 0  # 0 at the top of the file and after a rule
    heading: str = ""
    lines: list[str] = field(default_factory=list)  # as written, without code, comments and blank lines
    quoted: set[str] = field(default_factory=set)  # those of its lines that stand in a block quote
    indented: list[str] = field(default_factory=list)  # the lines of its indented code
    items: list[ListItem] = field(default_factory=list)
    has_code: bool = False


class Link(NamedTuple):
    line: int
    target: str  # a path, decoded and without its `#heading`
    is_wikilink: bool

    def path_from(self, source: str) -> str:
        """From the vault, read from the folder of the file `source`. It starts with `../` if it leaves."""
        return posixpath.normpath(posixpath.join(posixpath.dirname(source), self.target)).lstrip("/")

    def document_from(self, source: str) -> str:
        """The folded path of the document that it means if read from there."""
        return _as_document(self.path_from(source))

    @property
    def document_name(self) -> str:
        """Folded. Where the file's own folder has no such document, Obsidian looks for this anywhere."""
        return _as_document(self.target.removeprefix("./"))


@dataclass
class Markdown:
    frontmatter: Frontmatter
    sections: list[Section]
    links: list[Link]
    is_cut: bool  # a limit was reached, so later structure or links are missing
    open_fence: str  # the marks that would close a fence that runs to the end

    @property
    def title(self) -> Section | None:
        return next((section for section in self.sections if section.heading), None)

    def subsections(self, index: int) -> Iterator[Section]:
        for later in range(index + 1, len(self.sections)):
            if self.sections[later].level <= self.sections[index].level:
                return
            yield self.sections[later]


class Opening(NamedTuple):
    """A heading or a rule. With these at hand, a text is cut into passages without being parsed again."""

    line: int
    first_line: int  # of the text below it
    heading: str


def read_markdown(text: str) -> Markdown:
    # Only here, so that a command with nothing to parse never loads markdown-it.
    from aimemory_vault.documents.parser import parse_markdown

    text = as_seen(text)
    return parse_markdown(text, _read_frontmatter(text))


def outline(markdown: Markdown) -> list[Opening]:
    """The first is where the text begins, below any frontmatter."""
    last = markdown.frontmatter.last_line
    parts = (part for part in markdown.sections[1:] if part.line > last)
    return [Opening(1, last + 1, ""), *(Opening(part.line, part.first_line, part.heading) for part in parts)]


def file_target(destination: str) -> str:
    """The path in a Markdown link's destination. Empty for a URL, or a place in the same file."""
    path = re.split("[#?]", destination, maxsplit=1)[0]
    if "." in path or "/" in path:  # but `tel:123` is a URL
        path = _LINE_NUMBER.sub("", path)
    path = unquote(path).replace("\\", "/")
    return "" if _ELSEWHERE.match(path) else path


def _as_document(path: str) -> str:
    return folded(path).rpartition("aimemory/")[2].removesuffix(".md") + ".md"


def _read_frontmatter(text: str) -> Frontmatter:
    """The YAML at the top of someone else's file, with strings only. Prose between two rules is none."""
    if not text.startswith("---"):
        return Frontmatter()
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    handler = YAMLHandler(_BOUNDARY)
    try:
        source = handler.split(text)[0] if handler.detect(text) else ""
    except ValueError:  # a rule with no partner
        return Frontmatter()
    loaded, last_line = None, source.count("\n") + 1
    if len(source) <= FRONTMATTER_CHARS and source.count("[") + source.count("{") <= _MOST_BRACKETS:
        with suppress(yaml.YAMLError, RecursionError, ValueError, OverflowError):
            loaded = handler.load(source, Loader=yaml.BaseLoader)
    if isinstance(loaded, dict):
        nested = loaded.get("metadata")  # where Claude Code puts a memory's type
        pairs = [*(nested.items() if isinstance(nested, dict) else ()), *loaded.items()]
        values = {_key(key): _items(value, 3) for key, value in pairs[:_MOST_ITEMS]}
        header = {str(key): ", ".join(_items(value, 2)) for key, value in loaded.items()}
        return Frontmatter(values, last_line, header=header)
    if _OPENS_WITH_KEY.match(source := source[:FRONTMATTER_CHARS]):
        values = {_key(key): _loose_items(rest) for key, rest in _LOOSE.findall(source)}
        return Frontmatter(values, last_line, is_broken=True)
    return Frontmatter()


def _key(name: object) -> str:
    return str(name).strip().lower().replace("-", "_")


def _items(value: object, depth: int) -> list[str]:
    """Its strings. An unquoted `[[link]]` is a list in a list, and a source may be a mapping.

    The depth keeps nested aliases from expanding. Escapes can spell lone surrogates.
    """
    if isinstance(value, str):
        return [printable(value[:1000])] if value not in ("", "null", "~") else []
    inner = list(value.values()) if isinstance(value, dict) and depth == 2 else value
    if not isinstance(inner, list) or not depth:
        return []
    found = (item for each in inner[:_MOST_ITEMS] for item in _items(each, depth - 1))
    return list(islice(found, _MOST_ITEMS))


def _loose_items(text: str) -> list[str]:
    """Of a field in broken YAML, as an unquoted colon in a description makes it."""
    text = text.strip()
    parts = text.strip("[]").split(",") if text.startswith("[") else re.split(r"(?m)^[ \t]*- ", text)
    return _items([" ".join(part.split()).strip("\"'") for part in parts], depth=1)
