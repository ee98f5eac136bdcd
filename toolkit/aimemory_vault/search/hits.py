"""Searching: the hits for a query, how far to trust them, and how to ask again."""

import datetime
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from functools import cache
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import AMONG, Db
from aimemory_vault.base.inert import printable, shorten
from aimemory_vault.base.names import handoff_path, page_note_path, session_path
from aimemory_vault.base.origins import Located, located, origin_of
from aimemory_vault.base.problems import Problem, WrongUsage, warn
from aimemory_vault.base.vault import Vault
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.log import tables as events
from aimemory_vault.log.bodies import without_bookkeeping
from aimemory_vault.log.format import Event
from aimemory_vault.log.listing import Filters, Selection, selection_of
from aimemory_vault.memory import decisions
from aimemory_vault.memory import tables as memories
from aimemory_vault.pages.changes import PageChanges, check_pages
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.tables import all_pages
from aimemory_vault.project import Project
from aimemory_vault.search.index import FIRST_PASSAGE, Passage, passage_at, pieces_at, searching
from aimemory_vault.search.personal import PersonalMatch, personal_matches
from aimemory_vault.search.query import Term, excerpt, fold, read_query
from aimemory_vault.search.ranking import Ranking
from aimemory_vault.search.suggestions import nearest_words
from aimemory_vault.sessions import tables as sessions

if TYPE_CHECKING:
    from aimemory_vault.memory.reading import MemoryView

KINDS = ("event", "handoff", "document", "digest", "memory", "session")
SNIPPET_CHARS = 200
_QUERY_CHARS = 2000
_MOST_HITS = 1000


@dataclass
class Caveats:
    missing: list[str]  # words of the query that no record holds
    respelt: dict[str, str]  # of those, the ones that were searched for in the vault's spelling
    weak: bool  # no hit near the top holds enough of the query
    nearest: list[str]  # then, words of the vault to ask with

    def warnings(self, has_hits: bool, width: int, advises: bool = True) -> list[str]:
        """What a reader must know, the most important first. `width` bounds the list of missing words."""
        lines = [f"No record has: {shorten(', '.join(self.missing), width)}"] if self.missing else []
        lines += [f"Searched for {spelt} instead of {typed}." for typed, spelt in self.respelt.items()]
        if self.weak and has_hits:
            lines.append("These are weak matches.")
        if self.nearest and advises:
            lines.append(f"Ask again with the vault's words: {', '.join(self.nearest)}")
        return list(map(printable, lines))


@dataclass
class Hit(Located):
    kind: str
    source: str
    line: int
    note: str  # what to open in Obsidian: the generated note, or the document itself
    date: str | None
    agent: str | None
    type: str | None
    title: str
    id: str | None = None  # of an event or a memory entry
    flags: list[str] = field(default_factory=list)  # why it may not hold any more; a handoff's status
    summary: str = ""  # that a page states
    remark: str = ""  # on what has happened to a page's files
    snippet: str = ""
    indirect: bool = False  # it holds no word of the query, but answers a record that does
    by_meaning: bool = False  # it was found by its meaning, and not by its words

    @property
    def how_found(self) -> list[str]:
        return ["indirect"] * self.indirect + ["by meaning"] * self.by_meaning


@dataclass
class Found(Caveats):
    query: str
    hits: list[Hit]
    more: bool  # there are further matches


class Match(NamedTuple):
    """A hit with the whole text from which its snippet is cut."""

    hit: Hit
    text: str
    event: Event | None = None
    terms: Sequence[Term] = ()  # that the snippet should show
    is_personal: bool = False


def search_vault(
    project: Project,
    query: str,
    filters: Filters | None = None,
    kind: str | None = None,
    limit: int = 8,
    personal: bool = True,
) -> Found:
    typed, kind = kind, kind and kind.lower().replace("ies", "y").removesuffix("s")
    if typed and kind not in KINDS:
        raise WrongUsage("bad_kind", f"'{typed[:40]}' is not a kind of record", f"use {', '.join(KINDS)}")
    if not 1 <= limit <= _MOST_HITS:
        raise WrongUsage("bad_limit", f"the limit cannot be {limit}", f"use 1 to {_MOST_HITS}")
    with searching(project) as db:
        selection = replace(selection_of(db, project.vault, filters or Filters()), kind=kind)
        matches, unread, caveats = find_matches(db, project, query, selection, limit, personal)
    for match in matches[:limit]:
        words = without_bookkeeping(match.text) or match.hit.title
        match.hit.snippet = " ".join(excerpt(words, match.terms, SNIPPET_CHARS).split())
    hits, more = [match.hit for match in matches[:limit]], unread > 0 or len(matches) > limit
    return Found(query=query[:_QUERY_CHARS], hits=hits, more=more, **vars(caveats))


def find_matches(
    db: Db, project: Project, query: str, selection: Selection, limit: int, personal: bool = True
) -> tuple[list[Match], int, Caveats]:
    """The project's best and all personal ones, at least how many more there are, and the caveats."""
    if len(query) > _QUERY_CHARS:
        message = f"only the first {_QUERY_CHARS:,} characters of the query are used"
        warn(Problem("long_query", message, "ask with a few telling words"))
    terms = read_query(query := query[:_QUERY_CHARS], datetime.date.today())
    ranking = Ranking(db, project.vault, query, terms, selection, limit)
    matches = list(_ranked_matches(db, project.vault, ranking, limit))
    unread = len(ranking.rows) - len(matches) or int(len(matches) == limit and not ranking.is_whole)
    of_user = personal_matches(db, project, terms, selection) if personal else []
    held = {term.word for match in of_user for term in match.terms}
    caveats = Caveats(
        missing=[term.word for term in ranking.missing if term.word not in held],
        respelt=ranking.respelt,
        weak=ranking.is_weak and not any(match.is_good for match in of_user),
        nearest=[],
    )
    if caveats.weak:
        caveats.nearest = nearest_words(ranking.matcher, ranking.missing, ranking.rows)
    return _with_personal(matches, of_user, ranking), unread, caveats


def _with_personal(matches: list[Match], personal: Sequence[PersonalMatch], ranking: Ranking) -> list[Match]:
    """Scores of two indexes do not compare, so good personal matches take turns with the project's."""
    found = [_memory_match(match.entry)._replace(terms=ranking.terms, is_personal=True) for match in personal]
    count = sum(match.is_good for match in personal)
    good, poor = found[:count], found[count:]
    if ranking.is_weak:
        return [*good, *matches, *poor]
    sides = (good, matches) if good and personal[0].share == 1 else (matches, good)
    return [*filter(None, chain.from_iterable(zip_longest(*sides))), *poor]


def _ranked_matches(db: Db, vault: Vault, ranking: Ranking, limit: int) -> Iterator[Match]:
    pages = all_pages(db)
    rows = _spread(db, ranking.rows, pages, limit)
    for row, match in zip(rows, matches_at(db, vault, rows, pages), strict=True):
        match.hit.indirect, match.hit.by_meaning = row in ranking.indirect, row in ranking.by_meaning
        terms = ranking.terms
        if ranking.closeness and match.hit.by_meaning:  # its snippet shows the piece that was found
            pieces = zip(ranking.closeness.of_pieces(row), pieces_at(db, row), strict=False)
            words = max(((cosine, piece.text) for cosine, piece in pieces), default=(0, ""))[1].split()
            terms = [Term(word, "", (fold(word),)) for word in words if len(word) > 3] or terms
        yield match._replace(terms=terms)


def _spread(db: Db, rows: list[int], pages: dict[str, Page], limit: int) -> list[int]:
    """The first rows, with a page taking at most two of any five, and a retired one none of the first five.

    Rows that have to wait fill up what is left, as far as that share of the limit allows.
    """
    sql = f"SELECT id, path FROM passages WHERE id {AMONG} AND kind = 'document'"
    paths: dict[int, str] = dict(db.execute(sql, (json.dumps(rows),)))
    retired = {row for row, path in paths.items() if path in pages and pages[path].is_retired}
    left: list[int] = []
    chosen: list[int] = []
    taken: Counter[str | None] = Counter()
    for row in rows:
        taken[paths.get(row)] += 1
        if row not in paths or taken[paths[row]] <= max(2, limit * 2 // 5):
            left.append(row)

    def is_due(row: int) -> bool:
        is_crowding = row in paths and [paths.get(other) for other in chosen[-4:]].count(paths[row]) >= 2
        return not is_crowding and (row not in retired or len(chosen) >= 5)

    while left and len(chosen) < limit:
        chosen.append(next(filter(is_due, left), left[0]))
        left.remove(chosen[-1])
    return chosen


def matches_at(db: Db, vault: Vault, rows: Iterable[int], pages: dict[str, Page]) -> Iterator[Match]:
    memory_statuses = cache(lambda: {(s.entry.source, s.entry.line): s for s in memories.statuses(db)})
    changes = cache(lambda: check_pages(db, vault, pages))
    for row in rows:
        if row < FIRST_PASSAGE:
            yield event_match(db, events.by_seq(db, row))
        elif (passage := passage_at(db, row)).kind == "memory":
            from aimemory_vault.memory.reading import memory_view  # slow to load

            yield _memory_match(memory_view(db, vault, memory_statuses()[passage.path, passage.line]))
        else:
            hit = _passage_hit(db, vault, passage)
            if page := pages.get(passage.path):
                _describe_page(hit, page, changes().get(page.path) if page.files else None, vault)
            yield Match(hit, passage.text)


def event_match(db: Db, event: Event) -> Match:
    source, line = events.place_of(db, event.id)
    place, note = located(events.origin_of(db, event.id)), events.event_path(event)
    hit = Hit(
        "event", source, line, note, event.date, event.agent, event.type, event.summary, event.id, **place
    )
    hit.flags += ["corrected"] * bool(events.corrections_of(db, event))
    hit.flags += ["superseded"] * bool(decisions.successor_of(db, event.id))
    return Match(hit, event.body, event)


def _memory_match(view: "MemoryView") -> Match:
    note, category = view.note or view.source, view.category.upper()
    hit = Hit("memory", view.source, view.line, note, view.date, view.agent, category, view.title)
    hit.id, hit.flags, hit.only_in_store = view.id or None, view.flags, view.only_in_store
    hit.worktree, hit.branch, hit.path = view.worktree, view.branch, view.path
    rivals = f"\nContradicts: {'; '.join(view.contradicts)}" if view.contradicts else ""
    return Match(hit, view.content + rivals)


def _passage_hit(db: Db, vault: Vault, passage: Passage) -> Hit:
    kind, path, line, date, agent, type_, title, *_ = passage
    hit = Hit(kind, path, line, path, date, agent, type_, title, **located(origin_of(db, path, path)))
    if kind == "handoff" and (handoff := handoffs.by_document(db, path)):
        is_superseded = any(one.status == "superseded" for one in decisions.of_handoff(db, handoff))
        hit.flags = ["superseded" if is_superseded else handoff.status]
        hit.note = handoff_path(handoff.key, handoff.topic)
        hit.date = date or (handoff.date and handoff.date[:10])
    elif session := sessions.by_key(db, sessions.key_of(path) or ""):
        hit.note, hit.flags = session_path(session.key, session.started_at), ["undone"] * (type_ == "UNDONE")
        hit.worktree, hit.branch, hit.path = session.worktree, session.branch, str(vault.store / path)
    return hit


def _describe_page(hit: Hit, page: Page, changes: PageChanges | None, vault: Vault) -> None:
    hit.summary, hit.date = page.summary, hit.date or page.date or None
    hit.flags = [page.status] * (not page.is_in_force and page.is_described)
    if changes:
        hit.flags += ["out of date"] * bool(changes.gone)
        hit.remark = changes.remark
    if page.is_in_project:
        hit.source, hit.note = page.file(), page_note_path(page.path)
        hit.path = str(vault.source_file(page.path)) if not hit.worktree else hit.path
