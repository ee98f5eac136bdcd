"""A document as a page: its frontmatter, the project's paths that it names, and what retires it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import field
from itertools import islice

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.dates import date_in
from aimemory_vault.base.inert import shorten
from aimemory_vault.base.limits import ITEMS_PER_RECORD
from aimemory_vault.base.names import folded
from aimemory_vault.base.paths import FOLDER_NAME, IN_PROJECT
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.fields import fields_in, is_prose
from aimemory_vault.documents.format import Document
from aimemory_vault.documents.markdown import Link, Markdown, file_target

RETIRED = ("deprecated", "superseded", "archived")
_RELATIONS = ("supersedes", "superseded_by", "depends_on", "related", "contradicts", "implements", "uses")
DECISION_FOLDERS = ("adr", "adrs", "decisions", "architecture-decisions", "decision-records")

_NOT_IN_FORCE = ("proposed", "draft", "on hold", "pending", "rejected", "withdrawn")
_HISTORY = ("index", "plan", "session", "daily", "log", "report", "postmortem", "incident")  # types
_NO_RECORD = regex(r"(?i)(?:readme|_?index|toc|log|(?:.*[-_])?template)\.md")
_SUPERSESSION = regex(r"(?i)\W*super[sc]ede(?:(d by)|s):? (.{1,300})")
_CODE_SPAN = regex(r"`([^`\n]{1,300})`")
_PATH = regex(r"(?=.*(?:\.\w*[A-Za-z]|/|^[A-Z][a-z]+file$))[\w@+.\[\]()/-]+(?: [\w./-]+\.\w+)?")


@dataclass
class Page:
    path: str  # from the vault; that of a page in the project begins with `../`
    title: str = ""
    summary: str = ""  # as its frontmatter states it
    type: str = ""
    status: str = ""  # in lower case, and empty if it states none
    date: str = ""
    stack: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # as they are written
    files: list[str] = field(default_factory=list)  # what may be the project's paths, or their ends
    links: dict[str, list[str]] = field(default_factory=dict)  # by relation; `linked` makes them paths
    decision: str = ""  # what a decision record decides; any other page has none

    @property
    def is_in_project(self) -> bool:
        return self.path.startswith(IN_PROJECT)

    @property
    def is_retired(self) -> bool:
        return self.status in RETIRED

    @property
    def is_in_force(self) -> bool:
        return self.status not in (*RETIRED, *_NOT_IN_FORCE)

    @property
    def is_history(self) -> bool:
        """It tells what was once meant or done, so no change to the code makes it wrong."""
        return bool(self.decision) or self.is_retired or self.type in _HISTORY

    @property
    def can_go_out_of_date(self) -> bool:
        return bool(self.type or self.sources) and not self.is_history

    @property
    def is_described(self) -> bool:
        """Whether it is meant as knowledge, unlike a plain document in the vault."""
        return bool(self.type or self.sources or self.summary or self.is_in_project or self.is_retired)

    def file(self, vault_name: str = FOLDER_NAME) -> str:
        """Its path from the project's folder."""
        return self.path.removeprefix(IN_PROJECT) if self.is_in_project else f"{vault_name}/{self.path}"

    def vault_files(self) -> set[str]:
        """The paths in the vault that its sources may mean."""
        names = [_target(source).removeprefix(f"{FOLDER_NAME}/") for source in self.sources]
        return {*names, *(_beside(self.path, name) for name in names)}


def read_page(document: Document, markdown: Markdown) -> Page:
    values, first, path = markdown.frontmatter.values, markdown.frontmatter.first, document.path

    def listed(*keys: str) -> list[str]:
        items = (item for key in keys for item in values.get(key, ()))
        return list(dict.fromkeys(shorten(item, 300) for item in items))

    def words(key: str) -> list[str]:
        return [word.strip() for item in listed(key) for word in item.split(",") if word.strip()]

    page = Page(
        path,
        title=document.title or posixpath.basename(path)[:-3],
        summary=document.summary if first("summary", "description") else "",
        type=shorten(first("type"), 40).lower(),
        date=date_in(first("date", "created") or document.fields.get("date", "")) or "",
        stack=words("stack"),
        tags=words("tags"),
        sources=listed("sources"),
        links={name: found for name in _RELATIONS if (found := listed(name))},
    )
    page.files = list(dict.fromkeys(_files(page, markdown)))[:ITEMS_PER_RECORD]
    *folders, name = path.lower().split("/")
    is_filed_so = not page.type and not set(folders).isdisjoint(DECISION_FOLDERS)
    header = [section for section in markdown.sections[:2] if section.level < 2]
    stated = [first("status"), *(fields_in(s.lines).get("status", "") for s in header)]
    if is_filed_so and _NO_RECORD.fullmatch(name):
        page.type = "index"
    elif is_filed_so or page.type in ("decision", "adr"):
        outcome = filter(is_prose, _lines_under(markdown, r"decision(?: outcome)?"))
        gist = " ".join(line.strip(" -*") for line in islice(outcome, 3)).replace("**", "") or page.summary
        page.type, page.decision = "decision", shorten(f"{page.title}: {gist}" if gist else page.title, 400)
        stated += _lines_under(markdown, "status")[:10]
        for said in filter(None, map(_SUPERSESSION.match, stated)):
            page.links.setdefault("superseded_by" if said[1] else "supersedes", []).append(said[2].strip())
    statuses = list(filter(None, map(_status, stated)))
    page.status = next((status for status in statuses if status in RETIRED), "".join(statuses[:1]))
    return page


def linked(pages: Sequence[Page]) -> dict[str, Page]:
    """By path, with links as paths. One that is superseded by a page in force is retired."""
    by_path = {page.path: page for page in pages}
    by_name = {folded(name): page.path for page in pages for name in _names(page.path)}
    for page in (page for page in pages if page.links):
        written, page.links = page.links, {}
        for relation, texts in written.items():
            targets = (_target(text).removesuffix(".md") for text in texts)
            names = ((_beside(page.path, name), IN_PROJECT + name, name) for name in targets)
            found = (next(filter(None, (by_name.get(folded(n)) for n in tried)), None) for tried in names)
            page.links[relation] = [path for path in dict.fromkeys(found) if path and path != page.path]
    for page in pages:
        if "superseded_by" in page.links and not page.is_retired:
            page.status = "superseded"
        for old in page.links.get("supersedes", ()) if page.status not in _NOT_IN_FORCE else ():
            by_path[old].status = by_path[old].status if by_path[old].is_retired else "superseded"
            if page.path not in (successors := by_path[old].links.setdefault("superseded_by", [])):
                successors.append(page.path)
    return by_path


def _names(path: str) -> Iterator[str]:
    """What a link may call it. A numbered record also goes by `0007` and `ADR-0007`."""
    folder, name = posixpath.split(path[:-3])
    yield from (path[:-3], name, f"{FOLDER_NAME}/{path[:-3]}")
    if number := re.match(r"(?i)(?:adr-)?(\d{3,4})-(?!\d\d-)", name):
        yield from (posixpath.join(folder, prefix + number[1]) for prefix in ("", "adr-"))


def _beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name))


def _target(text: str) -> str:
    """Of a wikilink, a Markdown link or a bare path; empty for a URL."""
    link = re.search(r"\[\[([^\]|]+)|\]\(([^)]+)\)", text)
    return file_target(((link[1] or link[2]) if link else text).strip(" `")).removeprefix("./")


def _files(page: Page, markdown: Markdown) -> Iterator[str]:
    lines = (line for part in markdown.sections for line in (part.heading, *part.lines) if "`" in line)
    spans = (span.partition("::")[0] for line in lines for span in _CODE_SPAN.findall(line))
    named = [Link(0, _target(source), False) for source in page.sources]
    paths = [
        *(_from_project(page, link) if link.target.startswith("../") else link.target for link in named),
        *(_from_project(page, link) for link in markdown.links if not link.is_wikilink),
        *(path for path in map(_target, spans) if _PATH.fullmatch(path)),
    ]
    for path in (posixpath.normpath(re.sub(r"/\*+$", "", path)) for path in paths if path):
        if path != "." and not path.startswith(("/", "..", f"{FOLDER_NAME}/")):
            yield path


def _from_project(page: Page, link: Link) -> str:
    """Agents link from the page, or from the project's folder."""
    path = link.path_from(page.path)
    return path.removeprefix(IN_PROJECT) if path.startswith(IN_PROJECT) else link.target.lstrip("/")


def _lines_under(markdown: Markdown, heading: str) -> list[str]:
    for index, section in enumerate(markdown.sections):
        if section.level > 1 and re.fullmatch(heading, section.heading.lower()):
            parts = (section, *islice(markdown.subsections(index), 3))
            return [line for part in parts for line in part.lines]
    return []


def _status(text: str) -> str:
    """Its first words. adr-tools writes `Superceded by …`."""
    words = " ".join(re.findall(r"[^\W\d_]+", text[:100].lower())).replace("superced", "supersed")
    return next((s for s in _NOT_IN_FORCE if words.startswith(s)), words.partition(" ")[0])
