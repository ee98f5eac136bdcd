"""The paths in a FILES_* event, and their place in the project."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from aimemory_vault.base.limits import HEADER_CHARS, ITEMS_PER_RECORD
from aimemory_vault.base.patterns import regex

_ROOT_REMARK = regex(r"^\(project root: (.{1,1000})\) *$", re.MULTILINE)
_ABSOLUTE = regex(r"~?/|[A-Za-z]:/")
_ANCHORED = regex(r"[~.]?/|[A-Za-z]:/")  # surely a path, whatever follows
_BULLET = regex(r"^\s*(?:[-*+•]|\d+[.)])\s+")
_COMMENT = regex(r"\s*（[^/]*$|\s+\([^()]*\)[.,]?$|\s+(?:[—–#]|--?)\s[^/]*$|\s+—.*|:\s.*|：.*|——.*")
_MARKUP = regex(r"^\*\*([^*/][^*]*)\*\*|\[[^\[\]]*\]\(([^()]+)\)")  # bold, or a link
_EXTENSION = r"\.[A-Za-z][A-Za-z0-9]{0,11}"
_BARE_NAME = regex(r"[A-Z][a-z]+file|[A-Z]{6,}|\.[a-z][\w.-]*")
_IN_PROSE = regex(rf"`([^`]+)`|(?<![\w/.:@~-])([\w.@~-]*+(?:/[\w.@+-]+)+{_EXTENSION})\b", re.ASCII)

# Only these tell a file's name from `os.path` or `example.com` where no comma or slash does.
_COMMON_EXTENSION = (
    r"\.(?:[cm]?[jt]sx?|py[ix]?|rs|go|rb|php|java|kts?|swift|cs|[ch](?:pp)?|cc|dart|lua|exs?|scala|sql|sh|ps1|"
    r"bat|vue|svelte|html?|s?css|less|jsonl?|ya?ml|toml|ini|cfg|conf|xml|lock|proto|tf|gradle|ipynb|mdx?|rst|"
    r"txt|[ct]sv|log|pdf|svg|png|jpe?g|gif|webp|ico)"
)
_FILE_IN_A_ROW = regex(
    rf"`?(?!(?:Node|Next|Nuxt|Vue|Three|Chart|D3)\.js\b)((?:[A-Za-z]:)?[\w.@~/\[\]-]+{_COMMON_EXTENSION})`?"
    r"(?: ?[+&] ?| and | |: |[.:]?$)"
)
_BRACES = regex(r"([^\s{}]*/[^\s{}/]*)\{([\w.-]+(?:, ?[\w.-]+)+)\}([^\s{},;]*)")


class Touch(NamedTuple):
    path: str  # as logged, with forward slashes
    comment: str = ""
    moved_to: str | None = None


def read_paths(body: str) -> list[Touch]:
    lines = (_normal(line[:HEADER_CHARS]) for line in body.split("\n"))
    found = (touch for line in lines if not _ROOT_REMARK.match(line) for touch in _read_line(line))
    return list(dict.fromkeys(islice(found, ITEMS_PER_RECORD)))


def roots_in(body: str, touches: Iterable[Touch]) -> set[str]:
    """The project roots that an event gives evidence of; a common prefix is none."""
    stated = {clean_root(root) for root in _ROOT_REMARK.findall(body)}
    inside = (touch.path for touch in touches if "/AIMemory/" in touch.path and _ABSOLUTE.match(touch.path))
    return stated | {clean_root(path.partition("/AIMemory/")[0]) for path in inside}


def clean_root(root: str) -> str:
    return _lower_drive(_normal(root)).rstrip("/") + "/"


def project_path(path: str, roots: Iterable[str]) -> str:
    """The path from the project's root, or as logged if it lies under no known root."""
    path = unicodedata.normalize("NFC", path)
    comparable = _lower_drive(path)
    root = max((root for root in roots if comparable.startswith(root)), key=len, default="")
    return path[len(root) :].removeprefix("./") or "./"


def _read_line(line: str) -> Iterator[Touch]:
    line = " ".join(_MARKUP.sub(r"\1\2", _BULLET.sub("", line)).split())
    if re.fullmatch(r"`[~.]?/[^`]+`(?: \(\w+\))?", line) and (quoted := _read_item(line)):
        yield quoted
        return
    ends = re.split(r" ?(?:→|->|=>) ?", line)
    if len(ends) == 2 and (old := _read_item(ends[0])) and (new := _read_item(ends[1])):
        yield Touch(old.path, new.comment, new.path)
        return
    if "{" in line:
        line = _BRACES.sub(_spell_out, line)
    items = [item for item in re.split(r"(?:[,;] |[，；、] ?)(?![^(（]*[)）])", line) if item]
    listed = list(map(_read_listed, items))
    if all(listed):
        yield from (touch for touches in listed for touch in touches)
    elif whole := _read_item(line):
        yield whole
    else:
        leading = {touch.path: touch for item in items for touch in _read_row(item)}
        words = (quoted or bare for quoted, bare in _IN_PROSE.findall(line))
        in_prose = (word for word in words if " " not in word and _is_path(word))
        yield from leading.values()
        yield from (Touch(word) for word in in_prose if word.partition("+")[0] not in leading)


def _spell_out(braces: re.Match[str]) -> str:
    """`src/{a,b}.py` as two paths."""
    return ", ".join(braces[1] + name.strip() + braces[3] for name in braces[2].split(","))


def _read_listed(item: str) -> list[Touch]:
    row = _read_row(item)
    if len(row) > 1:
        return row
    return [touch] if (touch := _read_item(item)) else []


def _read_row(item: str) -> list[Touch]:
    """The files with which `a.js b.js+c.css new badge` begins, each with the words after them."""
    paths: list[str] = []
    place = 0
    while match := _FILE_IN_A_ROW.match(item, place):
        if paths and _ANCHORED.match(paths[0]) and "/" in match[1] and not _ANCHORED.match(match[1]):
            return []  # one path with a space in it, as in `/srv/chart.js demo/a.js`
        paths.append(match[1])
        place = match.end()
    return [Touch(path, _bare_comment(item[place:])) for path in paths]


def _read_item(item: str) -> Touch | None:
    if quoted := re.match(r"[`\"]([^`\"]+)[`\"]([^`\"]*)$", item):
        path, comment = quoted.groups()
    else:
        remark = _COMMENT.search(item)
        path, comment = (item[: remark.start()], remark[0]) if remark else (item, "")
        if _ANCHORED.match(path) and (prose := re.fullmatch(rf"(.*?{_EXTENSION})[,;]? ([^/]*)", path)):
            path, comment = prose[1], prose[2] + comment
        path = re.sub(rf"({_EXTENSION})(?::\d+(?:[-:]\d+)?|[.,;。])$", r"\1", path)
    return Touch(path, _bare_comment(comment)) if _is_path(path) else None


def _is_path(text: str) -> bool:
    if "://" in text or "`" in text or re.search(rf"{_EXTENSION}[^\W -~][^/.]*$", text):
        return False  # the last is a path with CJK prose against it
    if _ANCHORED.match(text):
        return len(text) > 1
    *before, last = text.split(" ")
    has_extension = bool(re.search(f"{_EXTENSION}$", last))
    if before:  # `docs/Menu ideas.md`, but not a sentence
        return has_extension and "/" in before[0] and len(before) < 5 and "." not in "".join(before)
    return has_extension or ("/" in last and last.lower() != "n/a") or bool(_BARE_NAME.fullmatch(last))


def _bare_comment(text: str) -> str:
    return re.sub(r"^[(（](.*)[)）]\.?$", r"\1", text.strip(" —–-#:："))


def _normal(text: str) -> str:
    """Windows writes backslashes, and macOS takes accented letters apart."""
    return unicodedata.normalize("NFC", text).replace("\\", "/")


def _lower_drive(path: str) -> str:
    return path[0].lower() + path[1:] if path[1:2] == ":" else path
