"""Reading one Markdown file into the cache."""

import json
from collections.abc import Iterator

from aimemory_vault.base.database import Changed, Db, column, get_meta, record_changed
from aimemory_vault.base.dates import read_stamp
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.inert import as_sent
from aimemory_vault.base.limits import ITEMS_PER_RECORD
from aimemory_vault.base.names import folded
from aimemory_vault.base.paths import IN_PROJECT
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.secrets.private import as_read
from aimemory_vault.base.sources import MEMORY_FILES, excess_of, is_conflict_copy
from aimemory_vault.base.vault import PROJECT_OVERVIEW
from aimemory_vault.documents.fields import handoff_name, read_status
from aimemory_vault.documents.format import Document, document_from
from aimemory_vault.documents.markdown import Link, Markdown, read_markdown
from aimemory_vault.documents.tables import name_of, store_structure, store_words
from aimemory_vault.documents.topics import Scores, document_topics, stated_topics
from aimemory_vault.handoffs.linking import name_groups_of
from aimemory_vault.handoffs.references import document_references
from aimemory_vault.index.order import Backlog
from aimemory_vault.index.problems import original_of, secret_problems
from aimemory_vault.log.format import decoding_problems
from aimemory_vault.memory.tables import store_entries
from aimemory_vault.pages.format import read_page
from aimemory_vault.pages.tables import remove_page, store_page


def ingest_document(db: Db, path: str, data: bytes | None, backlog: Backlog) -> list[Problem]:
    is_in_project = path.startswith(IN_PROJECT)
    remove_page(db, path)
    backlog.name_groups.update(column(db, "SELECT name_group FROM document_groups WHERE path = ?", path))
    for table in ("documents", "document_structure", "document_links", "document_groups"):
        db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
    record_changed(db, Changed(documents={path}))
    db.execute("INSERT OR IGNORE INTO unsearched VALUES (?)", (path,))
    written, found = _text_of(path, data or b"")
    text, secrets = mask(as_sent(written), get_meta(db, "not_secrets", []))
    found += secret_problems(secrets, path)
    text = as_read(text, has_records=path in MEMORY_FILES)
    if path in MEMORY_FILES:
        found += store_entries(db, path, text, written)
    if data is None:
        store_words(db, path, None)
        return []

    markdown = read_markdown(text)
    document = document_from(path, markdown)
    if markdown.is_cut:
        message = "too long or tangled, so its later headings, replies and links are not read"
        hint = "split it, or move pasted data into a file of its own"
        found.append(Problem("too_large", message, hint, path))
    original = None if is_in_project else original_of(db, document, text)
    kind = "copy" if original else _kind_of(path)
    names = (path, folded(path), name_of(path))
    row = (*names, kind, document.title, document.summary, json.dumps(vars(document)), text)
    db.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
    store_structure(db, path, markdown)
    _store_references(db, path, text, markdown.links)
    # Agents read the overview at every start, and what is in Memory/ is not in force.
    is_listed = path != PROJECT_OVERVIEW and not path.startswith("Memory/")
    if kind == "document" and is_listed and path not in MEMORY_FILES:
        store_page(db, read_page(document, markdown))
    if is_in_project:  # its form is the project's own business, and it answers no handoff
        return [problem for problem in found if problem.code in ("too_large", "bad_bytes")]
    if kind != "copy":
        name_groups = name_groups_of(document)
        backlog.name_groups |= name_groups
        db.executemany("INSERT INTO document_groups VALUES (?, ?)", ((path, name) for name in name_groups))
    has_topics = is_listed and path != "handoff_example.md"  # the protocol's, which is not about this project
    store_words(db, path, _topics_of(document, markdown) if has_topics else None)
    return [*found, *_problems(document, kind, original)]


def _store_references(db: Db, path: str, text: str, links: list[Link]) -> None:
    """A name in the text may mean any document so called. A link says where to look first."""
    key = folded(path)
    nearest: dict[str, str | None] = dict.fromkeys(document_references(text) - {key, name_of(path)})
    for link in list(dict.fromkeys(link._replace(line=0) for link in links))[:ITEMS_PER_RECORD]:
        if link.document_from(path) != key:
            nearest[link.document_name] = link.document_from(path)
    rows = ((path, name, place) for name, place in nearest.items())
    db.executemany("INSERT INTO document_links (path, name, nearest) VALUES (?, ?, ?)", rows)


def _text_of(path: str, data: bytes) -> tuple[str, list[Problem]]:
    if limit := excess_of(path, data):
        message = f"over {limit}, so it is listed but not read"
        return "", [Problem("too_large", message, "split it, or move it out of the vault", path)]
    decoded = decode(data)
    return decoded.text, decoding_problems(decoded, path)[:3]


def _kind_of(path: str) -> str:
    if path.startswith(IN_PROJECT):
        return "document"
    if handoff_name(path):  # even a conflict copy, when it is all that is left of the handoff
        return "handoff"
    if is_conflict_copy(path):
        return "copy"
    return "digest" if path.startswith("cold/") else "document"


def _topics_of(document: Document, markdown: Markdown) -> Scores:
    if _kind_of(document.path) == "digest":  # its author has chosen them
        stated = (line for part in markdown.sections if part.heading == "Topics" for line in part.lines)
        if topics := stated_topics(stated):
            return topics
    if document.path in MEMORY_FILES:  # its title is the same in every vault
        return document_topics("", [part for part in markdown.sections if part.heading != document.title])
    return document_topics(document.title, markdown.sections)


def _problems(document: Document, kind: str, original: str | None) -> Iterator[Problem]:
    path, fields, copy = document.path, document.fields, "a conflict copy"
    if original in MEMORY_FILES:
        hint = "run `aimemory doctor --fix` to merge them"
        yield Problem("conflict_copy", f"{copy} of {original}; its entries are not read", hint, path)
    elif original:
        hint = "compare the two and delete it; `aimemory doctor --fix` does so if it adds nothing"
        yield Problem("conflict_copy", f"{copy} of {original}", hint, path)
    elif is_conflict_copy(path):
        yield Problem("conflict_copy", copy, "compare it with the original, then delete it", path)
    if document.broken_frontmatter:
        message = "its frontmatter is not YAML, and is read line by line"
        yield Problem("bad_frontmatter", message, "mend or remove it", path, 1)
    is_like_one = "handoff" in path.lower().replace("-", "") or (document.sender and "re" not in fields)
    is_open = read_status(fields.get("status", "")) == "open"
    if kind == "document" and is_open and document.recipients and is_like_one:
        hint = "rename it handoff_<topic>.<author>.md, or move it into handoffs/"
        yield Problem("unread_handoff", "says that it is open, but is not read as a handoff", hint, path)
    for name in ("date", "reply_by") if kind == "handoff" else ():
        if (read := read_stamp(fields.get(name, "")[:100])) and read[0].doubt:
            yield Problem("bad_date", read[0].doubt, "write dates as YYYY-MM-DD", path, 1)
