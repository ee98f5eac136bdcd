"""The handoffs and documents that a text names, and the arrows that address a handoff."""

import re
import unicodedata
from itertools import islice, pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

from aimemory_vault.base.decoding import as_seen
from aimemory_vault.base.limits import ITEMS_PER_RECORD
from aimemory_vault.base.names import folded
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.fields import handoff_name
from aimemory_vault.log.agents import PANE_ADDRESS, read_recipients

# CJK prose touches a name directly, so a name may hold such letters only if it ends in `.md`.
_HANDOFF = regex(
    r"`(?P<quoted>(?:[\w.-]{1,80}/){0,9}(?i:handoff_|handoffs/)(?:(?!\.md)[^`<>*{}$\\\n]){1,320}\.(?i:md))`"
    r"|(?<![A-Za-z0-9_-])(?:(?:(?i:handoff)_|handoffs[/\\])(?P<file>(?:(?!handoff_)[\w.+-]){1,320}?)\.md(?![A-Za-z0-9])"
    r"|handoff_(?P<bare>[A-Za-z0-9][A-Za-z0-9_.+-]{0,320}+)(?![=<{]|\([ -~]|\*(?!\*)))"
)
_NOT_A_NAME = regex(r"\.(?:py|js|ts|json|sh|txt|log|ya?ml|rs|go)$|^(?:file|path|id|ref|to|from)$")
_JOINT = regex(r"(?:[\s,，、&+*`-]|and\b){1,20}+(?:\S{1,200}/)?")
_FOLDER = regex(r"[A-Za-z0-9_.~:/\\-]*$")
_MARKDOWN_END = regex(r"\.md(?![A-Za-z0-9])")
_NAME_BACKWARDS = regex(r"[\w.+/\\~-]*")
_LINK = regex(r"\[\[([^\[\]|#\n]{1,300}+)|\]\(<?([^()<>\n#]{1,300}\.md)[#>)]")
_LATER_WORD = r" [A-Z\d][\w.-]{0,20}+(?= ?[:：(（&,]| [A-Z\d])"  # as in `Claude Opus 4.5:`
_ID = rf"[^\W\d][\w.-]{{0,64}}+(?:{_LATER_WORD}){{0,3}}"
_NAME = rf"(?:{PANE_ADDRESS}|(?!{PANE_ADDRESS}){_ID})(?: ?[(（][^()（）\n]{{0,80}}[)）])?"
_NAMES = rf"{_NAME}(?:(?: ?[,，、&+/] ?| and ){_NAME}){{0,20}}"
_ARROW = regex(rf"(?:(?<![A-Za-z0-9)])(?:→|->) ?[*`@]*({_NAMES})[*`]* ?[:：]|\A(?:→|->) ?({_NAMES}))")
_BETWEEN = regex(rf"\A{_NAME} ?(?:→|->) ?({_NAMES}) ?[:：]")


class Reference(NamedTuple):
    name: str  # without folder, `handoff_` and `.md`
    folder: str  # as written, with forward slashes
    is_file: bool  # written with `.md`

    @property
    def path(self) -> str:
        return f"{self.folder}{'' if self.folder.endswith('handoffs/') else 'handoff_'}{self.name}.md"


class Send(NamedTuple):
    recipients: list[str]
    text: str
    mid_line: bool = False  # such an arrow may be prose, as in `parse → render: slow`


def handoff_references(text: str) -> list[Reference]:
    text = unicodedata.normalize("NFC", text)
    found = []
    for match in islice(_HANDOFF.finditer(text), ITEMS_PER_RECORD):
        if path := unquote(match["quoted"] or ""):  # between backticks a name may hold anything, spaces too
            if name := handoff_name(path):
                found.append(Reference(name, path[: path.rfind("/") + 1], True))
            continue
        name = match["file"] or match["bare"].rstrip("._+-")
        if match["file"] or not _NOT_A_NAME.search(name):
            before = text[max(0, match.start() - 200) : match.start()]
            folder = _FOLDER.search(before)[0] if before.endswith(("/", "\\")) else ""  # type: ignore[index]
            folder += "handoffs/" if match[0].startswith("handoffs") else ""
            found.append(Reference(name, folder.replace("\\", "/"), bool(match["file"])))
    return list(dict.fromkeys(found))


def first_listed_references(text: str) -> list[Reference]:
    """The first handoff that a text names, and those joined to it by nothing but commas or `and`."""
    matches = list(islice(_HANDOFF.finditer(text), ITEMS_PER_RECORD))
    for earlier, later in pairwise(matches):
        if not _JOINT.fullmatch(text, earlier.end(), later.start()):
            return handoff_references(text[: earlier.end()])
    return handoff_references(text)


def written_reference(file: str) -> str:
    """A handoff's path as an event must write it: in backticks if it would not be read back otherwise."""
    if [reference.name for reference in handoff_references(file)] == [handoff_name(file)]:
        return file
    escaped = re.sub(r"[`<>*{}$%\\\n]", lambda match: quote(match[0]), file[:-3])
    return f"`{escaped.replace('.md', '%2Emd')}.md`"


def document_references(text: str) -> set[str]:
    """Folded paths from the vault, or bare file names, of the Markdown files that a text may mean."""
    names = []
    for end in islice(_MARKDOWN_END.finditer(text), ITEMS_PER_RECORD):
        name = _NAME_BACKWARDS.match(text[max(0, end.start() - 320) : end.start()][::-1])[0][::-1]  # type: ignore[index]
        names += [f"{name}.md", re.sub(r"^[^ -~]+", "", name) + ".md"]
    for wikilink, link in (match.groups() for match in islice(_LINK.finditer(text), ITEMS_PER_RECORD)):
        names.append(unquote(link) if link else wikilink.rstrip("\\ ").removesuffix(".md") + ".md")
    paths = (folded(name).replace("\\", "/").rpartition("aimemory/")[2].removeprefix("./") for name in names)
    return {path for path in paths if not path.startswith(("/", "."))}


def split_sends(body: str) -> tuple[str, list[Send]]:
    """The text before the first `→ name:`, and each addressed part after it."""
    body = as_seen(body)
    arrows = list(islice(_ARROW.finditer(body), ITEMS_PER_RECORD)) or list(_BETWEEN.finditer(body))
    ends = [arrow.start() for arrow in arrows[1:]] + [len(body)]
    sends: list[Send] = []
    for arrow, end in zip(arrows, ends, strict=False):
        starts_line = body[max(0, arrow.start() - 20) : arrow.start()].rstrip(" \t-*").endswith("\n")
        recipients, text = (
            read_recipients(arrow[arrow.lastindex or 1]),
            body[arrow.end() : end].lstrip(" :："),
        )
        sends.append(Send(recipients, text, mid_line=bool(sends) and not starts_line))
    return body[: arrows[0].start()] if arrows else body, sends
