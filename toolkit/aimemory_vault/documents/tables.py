"""Questions about documents, archives and topics. No reading command needs the parser."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from aimemory_vault.base.database import Db, column, get_meta, insert, set_meta
from aimemory_vault.base.names import folded
from aimemory_vault.base.paths import IN_PROJECT
from aimemory_vault.base.vault import PROJECT_OVERVIEW
from aimemory_vault.documents.format import Document
from aimemory_vault.documents.markdown import Link, Markdown, Opening, outline
from aimemory_vault.documents.topics import Scores, choose_topics
from aimemory_vault.log import tables as events
from aimemory_vault.log.format import Event

IN_VAULT = f"path NOT GLOB '{IN_PROJECT}*'"
STANDING_NOTES = ("persona.md", "plan.md", "scratchpad.md")  # the brief quotes them, like the overview


class Archive(NamedTuple):
    path: str
    first: str
    last: str
    event_count: int
    summary: str


class Excerpt(NamedTuple):
    """The first lines of a section."""

    level: int
    heading: str
    lines: list[str]


class Backlinks(NamedTuple):
    documents: list[str]  # handoff files among them
    events: list[Event]  # newest first
    event_count: int


def name_of(path: str) -> str:
    """By which a text may mean it: its file's name, or for a page in the project its path from there."""
    return folded(path.removeprefix(IN_PROJECT) if path.startswith(IN_PROJECT) else path.rpartition("/")[2])


def select(db: Db, condition: str, *parameters: object) -> list[Document]:
    rows = column(db, f"SELECT data FROM documents WHERE {condition}", *parameters)
    return [Document(**json.loads(data)) for data in rows]


def by_path(db: Db, path: str) -> Document | None:
    return next(iter(select(db, "path = ?", path)), None)


def at_project_path(db: Db, path: str) -> str | None:
    """For a path from the project, the path from the vault of the document that it names."""
    name = path.removeprefix("AIMemory/") if path.startswith("AIMemory/") else IN_PROJECT + path
    return name if by_path(db, name) else None


def of_kind(db: Db, kind: str) -> list[Document]:
    return select(db, "kind = ? ORDER BY path", kind)


def texts(db: Db) -> Iterator[tuple[str, str]]:
    """The path and text of each in the vault, one at a time."""
    return db.execute(f"SELECT path, text FROM documents WHERE {IN_VAULT} ORDER BY path")


def text_of(db: Db, path: str) -> str:
    return "".join(column(db, "SELECT text FROM documents WHERE path = ?", path))


def archives(db: Db, limit: int = -1) -> list[Archive]:
    """Newest first."""
    sql = f"SELECT {', '.join(Archive._fields)} FROM archives ORDER BY path DESC LIMIT ?"
    return list(map(Archive._make, db.execute(sql, (limit,))))


def backlinks(db: Db, path: str, latest: int) -> Backlinks:
    names = folded(path), name_of(path)
    naming = "SELECT DISTINCT seq FROM event_links WHERE name IN (?, ?)"
    linking = """SELECT path FROM document_links WHERE nearest = ? UNION SELECT path FROM document_links
        WHERE name IN (?, ?) AND NOT EXISTS (SELECT 1 FROM documents WHERE key = nearest) ORDER BY path"""
    return Backlinks(
        column(db, linking, names[0], *names),
        events.select(db, f"seq IN ({naming} ORDER BY seq DESC LIMIT ?) ORDER BY seq DESC", *names, latest),
        column(db, f"SELECT count(*) FROM ({naming})", *names)[0],
    )


def keywords_of(db: Db, path: str) -> list[str]:
    _choose_keywords(db)
    return column(db, "SELECT word FROM keywords WHERE path = ? ORDER BY place", path)


def topics(db: Db, limit: int = -1) -> dict[str, list[str]]:
    """Keywords with their sources, the most useful first."""
    _choose_keywords(db)
    found: dict[str, list[str]] = {}
    best = "SELECT word FROM keywords ORDER BY place LIMIT ?"
    sql = f"SELECT word, path FROM keywords WHERE word IN ({best}) ORDER BY place"
    for word, path in db.execute(sql, (limit,)):
        found.setdefault(word, []).append(path)
    return found


def _choose_keywords(db: Db) -> None:
    """Each source's keywords depend on all the others, so they are chosen only when asked for."""
    if get_meta(db, "keywords_chosen"):
        return
    rows = db.execute("SELECT path, counts FROM words ORDER BY path DESC")
    scores = {path: json.loads(words) for path, words in rows}
    names = set(column(db, "SELECT name FROM agents UNION SELECT value FROM firsts WHERE kind = 'label'"))
    handoff_files = set(column(db, "SELECT path FROM documents WHERE kind = 'handoff'"))
    ranked = [
        (rank, path, word)
        for path, words in choose_topics(scores, names).items()
        for rank, word in enumerate(words)
    ]
    # Every source's best word comes before any source's second. A handoff's name already tells its topic.
    ranked.sort(key=lambda row: (row[1] in handoff_files, row[0]))
    db.execute("DELETE FROM keywords")
    db.executemany("INSERT INTO keywords (path, word) VALUES (?, ?)", (row[1:] for row in ranked))
    set_meta(db, "keywords_chosen", True)


def store_words(db: Db, path: str, scores: Scores | None) -> None:
    db.execute("DELETE FROM words WHERE path = ?", (path,))
    if scores is not None:
        db.execute("INSERT INTO words VALUES (?, ?)", (path, json.dumps(scores)))
    set_meta(db, "keywords_chosen", False)


def store_structure(db: Db, path: str, markdown: Markdown) -> None:
    is_quoted = path == PROJECT_OVERVIEW or path.lower() in STANDING_NOTES
    excerpts = [Excerpt(s.level, s.heading, s.lines[:50]) for s in markdown.sections if is_quoted and s.lines]
    row = map(json.dumps, (outline(markdown), markdown.links, excerpts[:200]))
    insert(db, "document_structure", ("path", "outline", "links", "excerpts"), [(path, *row)])


def outline_of(db: Db, path: str) -> list[Opening]:
    rows = column(db, "SELECT outline FROM document_structure WHERE path = ?", path)
    return [Opening._make(opening) for row in rows for opening in json.loads(row)]


def excerpts_of(db: Db, name: str) -> list[Excerpt]:
    """Of the overview or a standing note, whatever the case of its name."""
    sql = "SELECT excerpts FROM documents JOIN document_structure USING (path) WHERE key = ?"
    rows = column(db, sql, name.lower())
    return [Excerpt._make(excerpt) for row in rows for excerpt in json.loads(row)]


def all_links(db: Db) -> Iterator[tuple[str, Link]]:
    """Each with the path of the vault's document that holds it."""
    sql = f"SELECT path, links FROM document_structure WHERE {IN_VAULT} ORDER BY path"
    for path, links in db.execute(sql):
        for link in json.loads(links):
            yield path, Link._make(link)
