"""The full-text index. It catches up when a search needs it or the watcher is idle, and never in a sync."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, count, islice, repeat
from typing import NamedTuple

from aimemory_vault.base.database import Db, column, get_meta, transaction
from aimemory_vault.base.dates import date_in, read_stamp
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.limits import DOCUMENT_BYTES
from aimemory_vault.base.names import short_hash
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.problems import Failure
from aimemory_vault.base.secrets import mask, mask_name
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES
from aimemory_vault.base.vault import PROJECT_OVERVIEW, template
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import LABELS, read_kind
from aimemory_vault.documents.markdown import Opening
from aimemory_vault.index.refresh import current_cache
from aimemory_vault.log.bodies import PROVISIONAL_MARKS, without_bookkeeping
from aimemory_vault.log.tables import NOT_REPLACED, NOT_ROUTINE
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.format import is_snapshot, without_entries
from aimemory_vault.pages.overview import open_sections, without_cited
from aimemory_vault.pages.tables import all_pages
from aimemory_vault.project import Project
from aimemory_vault.search.english import day_words
from aimemory_vault.search.query import identifier_parts, indexed, without_encoded_data
from aimemory_vault.sessions import tables as sessions
from aimemory_vault.sessions.lessons import REFUSED, lessons_of

# An event's row is its `seq`. Passages of documents, memory entries and sessions are numbered from these.
FIRST_PASSAGE, FIRST_MEMORY, FIRST_TURN, END = 2**40, 2**41, 2**42, 2**43
ANY_ROW = "NOT NULL"  # what the number of a row must be, in SQL, when no filter is given
_BANDS = {"memory": (FIRST_MEMORY, FIRST_TURN), "session": (FIRST_TURN, END)}

# An end that a hook logged for a commit, and that a later end has replaced. Its row stays empty.
_IS_PROVISIONAL = " OR ".join(f"instr(body, '{mark}')" for mark in PROVISIONAL_MARKS)
_IS_VOID = f"(NOT {NOT_REPLACED} AND ({_IS_PROVISIONAL}))"
SAYS_SOMETHING = f"""{NOT_ROUTINE} AND type NOT GLOB 'FILES*' AND type NOT GLOB 'MEMORY*' AND NOT {_IS_VOID}
    AND type NOT IN ('RE_ENGAGED', 'PROJECT_BOOTSTRAPPED', 'SESSION_START')"""

_UNQUOTED = [label for name, label in LABELS.items() if name not in ("status", "verdict")]
_HEADER_LINE = regex(rf"(?m)^\*\*(?:From-vendor|{'|'.join(_UNQUOTED)})\*\*:(.*)")
_EVENT_BATCH, _DOCUMENT_BATCH = 2000, 40  # in one transaction, so that the watcher gets its turn at the cache
TOKENIZER = "porter unicode61 remove_diacritics 2"
_INSERT = "INSERT INTO fulltext (rowid, title, body, extra) VALUES (?, ?, ?, ?)"
_IS_CURRENT = f"""SELECT NOT EXISTS (SELECT 1 FROM unsearched WHERE path != ?)
    AND seq = (SELECT coalesce(max(seq), 0) FROM events)
    AND seq = coalesce((SELECT max(id) FROM fulltext_docsize WHERE id < {FIRST_PASSAGE}), 0) FROM searched"""

PASSAGE_CHARS = 1200  # past this, a section is cut at the next blank line; past twice this, at any line
_PIECE_CHARS = 240
_MOST_PIECES = 40  # of one row; the rest of it is found by its words
_BLANK_LINE = regex(r"\n[ \t]*\n")


class Passage(NamedTuple):
    """A piece of a document, a memory entry, or a session's turn."""

    kind: str
    path: str
    line: int
    date: str | None
    agent: str | None
    type: str | None
    title: str
    text: str
    asked: int = 0  # the length of the prompt with which a turn's text begins


class Piece(NamedTuple):
    text: str
    is_asked: bool = False  # it is of a prompt


class _Section(NamedTuple):
    line: int
    heading: str
    text: str


@contextmanager
def searching(project: Project, passed_over: str = "") -> Iterator[Db]:
    """As `Project.reading`, with a full-text index that has caught up with all but the one source.

    The project's `progress` may raise to stop that, and what is indexed by then stays.
    """
    with current_cache(project) as db:
        if not column(db, "SELECT 1 FROM sqlite_master WHERE name = 'fulltext'"):
            _create(db)
        for step in count():
            with transaction(db, "DEFERRED"):
                if column(db, _IS_CURRENT, passed_over)[0]:
                    yield db
                    return
            if step:
                project.progress(0, 0)
            _index_events(db)
            with transaction(db):
                sql = "SELECT path FROM unsearched WHERE path != ? ORDER BY path LIMIT ?"
                for path in column(db, sql, passed_over, _DOCUMENT_BATCH):
                    _index_document(db, path)


def passage_at(db: Db, row: int) -> Passage:
    sql = f"SELECT {', '.join(Passage._fields)} FROM passages WHERE id = ?"
    return Passage._make(db.execute(sql, (row,)).fetchone())


def pieces_at(db: Db, row: int) -> list[Piece]:
    """What a row says, in pieces that are short enough to mean one thing, and to be quoted."""
    if row < FIRST_PASSAGE:
        asked, text = "", without_bookkeeping(column(db, "SELECT body FROM events WHERE seq = ?", row)[0])
    else:
        asked, text = _parts(passage_at(db, row))
    pieces = [Piece(words, is_asked=True) for words in _short_pieces(asked)[: _MOST_PIECES // 4]]
    return [*pieces, *map(Piece, _short_pieces(text))][:_MOST_PIECES] or [Piece("")]


def _parts(passage: Passage) -> tuple[str, str]:
    if passage.kind == "session":
        return passage.text[: passage.asked], passage.text[passage.asked :]
    return "", f"{passage.title}: {passage.text}"


def _short_pieces(text: str) -> list[str]:
    """Whole sentences and lines where they fit, and else whole words."""
    pieces: list[str] = []
    for sentence in re.split(r"(?<=[.!?])\s+|\n", text[: 2 * _MOST_PIECES * _PIECE_CHARS]):
        for part in re.findall(rf"\S.{{0,{_PIECE_CHARS}}}(?!\S)|\S{{{_PIECE_CHARS}}}", sentence.strip()):
            if pieces and len(pieces[-1]) + len(part) < _PIECE_CHARS:
                pieces[-1] += f" {part}"
            else:
                pieces.append(part)
    return pieces


def _key_of(text: str) -> int:
    return int(short_hash(text, 15), 16)


def _create(db: Db) -> None:
    if not column(db, "SELECT sqlite_compileoption_used('ENABLE_FTS5')")[0]:
        hint = "install aimemory-vault with another Python, such as one from python.org or uv"
        raise Failure("no_fts5", "this Python's SQLite has no full-text search", hint)
    with transaction(db):
        columns = f"title, body, extra, tokenize = '{TOKENIZER}'"
        db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS fulltext USING fts5({columns})")
        db.execute("UPDATE searched SET seq = 0")
        db.execute("INSERT OR IGNORE INTO unsearched SELECT path FROM passages")


def _index_events(db: Db) -> None:
    def pending() -> tuple[int, list[tuple[int, str, str, str | None]]]:
        done = column(db, "SELECT seq FROM searched")[0]
        sql = f"""SELECT seq, iif(void, '', body), iif(void, '', printf('%s %s %s', type, agent, label)),
            iif(void, '', date)
            FROM (SELECT *, {_IS_VOID} AS void FROM events WHERE seq > ?) ORDER BY seq LIMIT ?"""
        return done, db.execute(sql, (done, _EVENT_BATCH)).fetchall()

    # The rows are prepared before the lock is taken, and dropped if the log moved on meanwhile.
    done, events = pending()
    rows = [_row(seq, "", body, facts, date) for seq, body, facts, date in events]
    keys = [(seq, _key_of(body)) for seq, body, _, _ in events]
    with transaction(db):
        if (done, events) == pending():
            db.execute("DELETE FROM fulltext WHERE rowid > ? AND rowid < ?", (done, FIRST_PASSAGE))
            db.execute("DELETE FROM text_keys WHERE id > ? AND id < ?", (done, FIRST_PASSAGE))
            db.executemany(_INSERT, rows)
            db.executemany("INSERT INTO text_keys VALUES (?, ?)", keys)
            db.execute("UPDATE searched SET seq = ?", (events[-1][0] if events else done,))


def _index_document(db: Db, path: str) -> None:
    for table in ("fulltext", "text_keys"):
        db.execute(f"DELETE FROM {table} WHERE rowid IN (SELECT id FROM passages WHERE path = ?)", (path,))
    for table in ("passages", "unsearched"):
        db.execute(f"DELETE FROM {table} WHERE path = ?", (path,))
    key = sessions.key_of(path)
    for passage, about in _turns(db, key) if key else _passages(db, path):
        band = _BANDS.get(passage.kind, (FIRST_PASSAGE, FIRST_MEMORY))
        last = column(db, "SELECT max(id) FROM passages WHERE id >= ? AND id < ?", *band)[0]
        row = (last or band[0]) + 1
        db.execute("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (row, *passage))
        db.execute(_INSERT, _row(row, passage.title, passage.text, about, passage.date))
        text = "\0".join(_parts(passage)).lstrip("\0")
        db.execute("INSERT INTO text_keys VALUES (?, ?)", (row, _key_of(text)))


def _row(row: int, title: str, body: str, about: str, date: str | None) -> tuple[int, str, str, str]:
    extra = [indexed(about), identifier_parts(f"{title} {body}"), day_words(date or "")]
    return row, indexed(title), indexed(body), " ".join(extra)


def _turns(db: Db, key: str) -> Iterator[tuple[Passage, str]]:
    """What was asked and answered, never single tool calls; and then the lessons."""
    story = sessions.story_of(db, key)
    if not story:
        return
    lessons = lessons_of(story)
    undone = {lesson.turn for lesson in lessons if lesson.how != REFUSED}
    path, agent = sessions.source_of(key), story.agent
    for turn in story.turns:
        if text := "\n\n".join(filter(None, [turn.prompt, *turn.answers])):
            type_, day = "UNDONE" if turn.number in undone else None, turn.began_at[:10]
            title = turn.request[:120]
            yield Passage("session", path, turn.line, day, agent, type_, title, text, len(turn.prompt)), ""
    for lesson in lessons:
        text = "\n".join(filter(None, [lesson.asked, lesson.user_said, lesson.agent_said, lesson.failure]))
        title, files = f"Tried before and {lesson.how}", " ".join(lesson.files)
        yield Passage("session", path, lesson.line, lesson.at[:10], agent, "LESSON", title, text), files


def _passages(db: Db, path: str) -> Iterator[tuple[Passage, str]]:
    """Each with the words about it that should find it too."""
    if column(db, "SELECT 1 FROM sources WHERE path = ? AND kind IS NULL", path):
        yield from _source_passages(db, path)
    found = documents.select(db, "path = ? AND kind != 'copy'", path)
    if not found or is_snapshot(path):
        return
    document, text = found[0], documents.text_of(db, path)
    if path in MEMORY_FILES:
        entries = [entry for entry in memories.entries(db) if entry.source == path]
        for e in (m.entry for m in memories.statuses_of(entries) if m.status not in memories.UNWANTED):
            passage = Passage("memory", path, e.line, e.date, e.agent, e.category.upper(), e.title, e.content)
            yield passage, " ".join([e.category, *(item.target for item in memories.evidence_of(e))])
        text = without_entries(text, entries) if path == MEMORY else ""
    kind = column(db, "SELECT kind FROM documents WHERE path = ?", path)[0]
    stamp = read_stamp(document.fields.get("date", "")[:100])
    signed = re.fullmatch(r"[^.]+\.([a-z][a-z0-9.-]*)\.md", path.rpartition("/")[2])
    date, type_ = (stamp and stamp[0].date) or date_in(path), read_kind(document.fields.get("type", ""))
    agent = document.sender or (signed[1] if signed else None)
    seeded = template(path).decode() if path == PROJECT_OVERVIEW else ""
    filled_in = open_sections(text) if seeded else {}
    pieces = list(_cut_up(text, documents.outline_of(db, path))) if text else []
    about = document.about  # it finds the first piece, which the summary fills if that is only a title
    for line, heading, body in pieces or [_Section(1, "", "")] * bool(about):
        if kind == "handoff" and pieces and line == pieces[0].line:  # its header finds it, but is not quoted
            about, body = " ".join([about, *_HEADER_LINE.findall(body)]), _HEADER_LINE.sub("", body).strip()
        may_cite = (seeded or kind == "digest") and heading.startswith(("From the digest", "Decisions"))
        if may_cite and not (body := without_cited(body)):
            continue
        is_as_seeded = heading in filled_in or (f"# {heading}\n" in seeded and body in seeded)
        if (body or path != MEMORY) and not is_as_seeded:
            body = body or (document.summary if about and document.summary in about else "")
            passage = Passage(kind, path, line, date, agent, type_, heading or document.title, body)
            yield passage, f"{path[:-3]} {document.title} {about}"
            about = ""


def _source_passages(db: Db, path: str) -> Iterator[tuple[Passage, str]]:
    """Of a plain-text file in the vault that a page has as a source."""
    if not any(path in page.vault_files() for page in all_pages(db).values()):
        return
    with suppress(OSError), open(os.path.join(get_meta(db, "vault"), path), "rb") as file:
        text, not_secrets = decode(data := file.read(DOCUMENT_BYTES)), get_meta(db, "not_secrets", [])
        if (text.wide or b"\0" not in data) and mask_name(path, not_secrets) == path:
            for line, body in _paragraphs(without_encoded_data(mask(text.text, not_secrets)[0]), 1):
                yield Passage("document", path, line, date_in(path), None, "SOURCE", path, body), path


def _cut_up(text: str, openings: list[Opening]) -> Iterator[_Section]:
    """An opening whose line has since been left blank is passed over."""
    after_breaks = chain([0, 0], (found.end() for found in re.finditer("\n", text)), repeat(len(text)))
    starts = list(islice(after_breaks, max(opening.first_line for opening in openings) + 1))  # by line number
    kept = [opening for opening in openings[1:] if not text.startswith("\n", starts[opening.line])]
    ends = [*(starts[opening.line] for opening in kept), len(text)]
    for opening, end in zip([openings[0], *kept], ends, strict=True):
        pieces = _paragraphs(without_encoded_data(text[starts[opening.first_line] : end]), opening.first_line)
        if opening.heading:  # its first piece is cited by the heading's line, even if it is empty
            yield _Section(opening.line, opening.heading, next(pieces, (0, ""))[1])
        for line, body in pieces:
            yield _Section(line, opening.heading, body)


def _paragraphs(text: str, line: int) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(text):
        blank = _BLANK_LINE.search(text, start + PASSAGE_CHARS, start + 2 * PASSAGE_CHARS)
        end = blank.end() if blank else text.find("\n", start + 2 * PASSAGE_CHARS) + 1 or len(text)
        piece = text[start:end]
        if body := piece.strip():
            yield line + piece.count("\n", 0, len(piece) - len(piece.lstrip())), body
        start, line = end, line + piece.count("\n")
