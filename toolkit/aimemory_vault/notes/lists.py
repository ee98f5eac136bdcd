"""The full lists of documents and topics, and the blocks of INDEX.md, which hold the first lines of each."""

from collections.abc import Iterable
from itertools import islice, zip_longest

from aimemory_vault.base.database import AMONG, Changed, Db, column
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.formatting import NO_MARKDOWNLINT
from aimemory_vault.base.inert import counted, prose, shorten
from aimemory_vault.base.sources import MEMORY
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.format import Document
from aimemory_vault.handoffs import tables as handoffs
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.notes import links
from aimemory_vault.notes.handoff import status_words
from aimemory_vault.notes.index_file import marked
from aimemory_vault.notes.lines import list_page
from aimemory_vault.notes.markup import bullets, listing, section, table
from aimemory_vault.notes.note import Note
from aimemory_vault.notes.tables import related
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.tables import all_pages

# Of 6,000 bytes, the rest is for markers, headings, table heads and the lines that point to the full lists.
_ENTRY_BYTES = 4500
_CANDIDATES = 40
# What agents write as they work (events, handoffs, memory entries) must not change the documents' block:
# the watcher keeps it on every branch, and two branches that change it conflict.
_IS_LISTED = f"kind = 'document' AND path != '{MEMORY}' AND path NOT LIKE 'Memory/%'"


def documents_note(db: Db) -> Note:
    listed, pages = documents.select(db, "kind != 'handoff' ORDER BY path"), all_pages(db)
    lines = bullets(_document_line(one, pages.get(one.path)) + _backlinks(db, one.path) for one in listed)
    files = column(db, "SELECT count(*) FROM documents WHERE kind = 'handoff'")[0]
    others = f"For the {counted(files, 'handoff file')}, see {links.page('handoffs')}." if files else ""
    return list_page("documents", counted(len(listed), "document"), lines or "There are none yet.", others)


def affects_documents(db: Db, changed: Changed) -> bool:
    """Whether the line of any document may differ, with its backlinks."""
    named = f"SELECT path FROM documents WHERE (key {AMONG} OR name {AMONG}) AND +kind != 'handoff'"
    return bool(changed.documents or changed.handoffs or related(db, named, changed.references))


def topics_note(db: Db) -> Note:
    topics = documents.topics(db)
    tables = section("Archives", _archives(db)), section("Digests", _digests(db))
    lines = listing("Topics", (_topic_line(*topic, most=50) for topic in sorted(topics.items())))
    return list_page("topics", counted(len(topics), "topic"), *tables, lines)


def affects_topics(db: Db, changed: Changed) -> bool:
    return bool(changed.documents or changed.archives or "roster" in changed.settings)


def index_entries(db: Db) -> dict[str, list[str]]:
    """The lines of each block, within a fixed size."""
    tables = {"warm": _archives(db, _CANDIDATES).splitlines(), "cold": _digests(db, _CANDIDATES).splitlines()}
    topics = islice(documents.topics(db, 200).items(), _CANDIDATES * 2)
    notable = {"documents": _notable_lines(db)}
    others = {
        "handoffs": [_handoff_line(db, handoff) for handoff in handoffs.waiting(db, _CANDIDATES)],
        "warm": tables["warm"][2:],
        "cold": tables["cold"][2:],
        "topics": [_topic_line(*topic, most=3) for topic in topics],
    }
    # The documents get up to half, whatever else there is, and the other blocks share the rest.
    entries = _taking_turns(notable, _ENTRY_BYTES // 2)
    entries |= _taking_turns(others, _ENTRY_BYTES - _size(entries["documents"]))
    entries["topics"].sort()
    for name, candidates in (notable | others).items():
        lines = entries[name]
        is_cut = len(lines) < len(candidates) or len(lines) >= _CANDIDATES
        if lines and name in tables:
            lines[:0] = tables[name][:2]
        if is_cut:
            lines.append(f"- More in {links.page('topics' if name in tables else name)}")
    overview = f"- {links.page('overview')} — for people: what waits on whom, and what happened"
    return entries | {"overview": [f"{overview} {NO_MARKDOWNLINT}"]}


def _taking_turns(candidates: dict[str, list[str]], left: int) -> dict[str, list[str]]:
    """So that no block crowds out the others and none wastes its share."""
    chosen: dict[str, list[str]] = {name: [] for name in candidates}
    for turn in zip_longest(*candidates.values()):
        for name, line in zip(candidates, turn, strict=True):
            if line and (size := _size([line])) <= left:
                chosen[name].append(line)
                left -= size
    return chosen


def _size(lines: Iterable[str]) -> int:
    return sum(len(marked(line).encode()) + 2 for line in lines)


def _archives(db: Db, most: int = -1) -> str:
    rows = []
    for one in documents.archives(db, most):
        dates = one.first if one.first == one.last else f"{one.first} to {one.last}"
        keywords = ", ".join(documents.keywords_of(db, one.path))
        rows.append((links.source(one.path), dates, one.event_count, keywords, prose(one.summary)))
    return table(("File", "Date range", "Events", "Topics", "Summary"), rows)


def _digests(db: Db, most: int = -1) -> str:
    rows = []
    for digest in documents.select(db, "kind = 'digest' ORDER BY path DESC LIMIT ?", most):
        period = digest.fields.get("period") or digest.path.rpartition("digest-")[2].removesuffix(".md")
        keywords = ", ".join(documents.keywords_of(db, digest.path))
        summary = prose(shorten(digest.summary.partition(" ([[")[0] or digest.title, 80))
        rows.append((links.source(digest.path), prose(shorten(period, 40)), keywords, summary))
    return table(("File", "Period covered", "Topics", "Summary"), rows)


def _topic_line(word: str, paths: list[str], most: int) -> str:
    rest = f" +{len(paths) - most}" if len(paths) > most else ""
    return f"{word} → {', '.join(map(links.source, paths[:most]))}{rest}"


def _document_line(document: Document, page: Page | None) -> str:
    words = shorten(page.summary, 120) if page and page.summary else shorten(document.title, 60)
    status = f" ({prose(page.status)})" if page and page.is_retired else ""
    return links.source(document.path) + (words and f" — {prose(words)}") + status


def _backlinks(db: Db, path: str) -> str:
    """The handoffs, documents and latest events that refer to a file."""
    found = documents.backlinks(db, path, 5)
    answered = "key IN (SELECT handoff FROM handoff_files WHERE path = ?) ORDER BY key"
    files: list[str] = [
        *(links.handoff(h.key, h.topic, f"handoff {h.topic}") for h in handoffs.select(db, answered, path)),
        *map(links.source, found.documents),
    ]
    shown = files[:10] + [links.event(event, spoken(event.stamp)) for event in found.events]
    return _arrow(shown, len(files) + found.event_count)


def _arrow(shown: list[str], total: int) -> str:
    rest = f" +{total - len(shown):,}" if total > len(shown) else ""
    return f" ← {', '.join(shown)}{rest}" if shown else ""


def _notable_lines(db: Db) -> list[str]:
    """The vault's own come first, and of those the ones that most others refer to."""
    listed = f"SELECT path FROM documents WHERE {_IS_LISTED}"
    referrers = f"""(SELECT count(DISTINCT l.path) FROM document_links l
        WHERE (l.nearest = documents.key OR l.name IN (documents.key, documents.name))
        AND +l.path IN ({listed}))"""
    notable = f"{_IS_LISTED} ORDER BY {documents.IN_VAULT} DESC, {referrers} DESC, path LIMIT ?"
    paths, pages, lines = set(column(db, listed)), all_pages(db), []
    for document in documents.select(db, notable, _CANDIDATES):
        linking = [path for path in documents.backlinks(db, document.path, 0).documents if path in paths]
        backlinks = _arrow([links.source(path) for path in linking[:2]], len(linking))
        lines.append(f"- {_document_line(document, pages.get(document.path))}{backlinks}")
    return lines


def _handoff_line(db: Db, handoff: Handoff) -> str:
    file = links.source(handoff.document) if handoff.document else prose(handoff.file)
    to = prose(", ".join(handoff.pending)) or "unknown"
    facts = filter(None, (f"to {to}", handoff.priority, status_words(handoff)))
    referrers = documents.backlinks(db, handoff.document, 0).documents if handoff.document else []
    backlinks = [links.handoff(handoff.key, handoff.topic, "thread"), *map(links.source, referrers[:2])]
    return f"- {file} — {', '.join(facts)} ← {', '.join(backlinks)}"
