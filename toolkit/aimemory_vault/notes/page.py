"""The notes that stand for documents: pages, for the Knowledge dashboard, and what this checkout lacks."""

from collections.abc import Sequence, Set

from aimemory_vault.base import origins
from aimemory_vault.base.database import AMONG, Changed, Db
from aimemory_vault.base.inert import prose
from aimemory_vault.base.names import page_note_path
from aimemory_vault.base.sources import PROPOSED, RETIRED
from aimemory_vault.documents import tables as documents
from aimemory_vault.documents.fields import handoff_name
from aimemory_vault.documents.quoting import fenced
from aimemory_vault.log import tables as events
from aimemory_vault.notes import links
from aimemory_vault.notes.lines import from_elsewhere
from aimemory_vault.notes.markup import callout, dotted, listing
from aimemory_vault.notes.note import Date, Note, Notes, compose
from aimemory_vault.notes.tables import keys_of, related
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.tables import all_pages


def document_note(db: Db, path: str) -> Note | None:
    """For one that only another checkout or branch has."""
    if not origins.is_absent(db, path):
        return None
    origin = origins.foreign_origin(db, path)
    text = "" if path in (PROPOSED, RETIRED) else fenced(documents.text_of(db, path).strip("\n"))
    blocks = [f"# {prose(path)}", from_elsewhere(origin, path), text, links.WAY_BACK]
    properties = {"branch": origin and origin.branch}
    return compose(f"generated/elsewhere/{path}", "document", path, properties, *blocks)


def page_notes(db: Db, paths: Sequence[str]) -> Notes:
    pages = all_pages(db)
    described = (path for path in paths if path in pages and pages[path].is_described)
    return ((path, _page_note(db, pages[path], pages)) for path in described)


def affected(db: Db, changed: Changed) -> Set[str]:
    """One page can retire another, or give a link its end."""
    if any(not handoff_name(path) for path in changed.documents):
        return changed.documents | keys_of(db, "page") | all_pages(db).keys()
    citing = f"SELECT pages.path FROM pages, json_each(data, '$.sources') s WHERE s.value {AMONG}"
    return changed.documents | related(db, citing, changed.events)


def _page_note(db: Db, page: Page, pages: dict[str, Page]) -> Note:
    properties = {
        "aliases": [page.title] * page.is_in_project,
        "title": page.title,
        "path": page.file(),
        "type": page.type or "page",
        "status": page.status or "active",
        "date": Date(page.date),
        "stack": [*page.stack, *page.tags],
        "decisions": [page.decision] * bool(page.decision),
        "standing": page.is_in_force if page.decision and (page.is_in_force or page.is_retired) else None,
    }
    blocks = [f"# {prose(page.title)}", prose(dotted(page.type, page.status, page.date, page.summary))]
    if page.is_retired:
        blocks.append(callout("warning", prose(page.status.capitalize())))
    if page.is_in_project:  # where Obsidian cannot see it
        skipped = documents.outline_of(db, page.path)[0].first_line - 1  # the frontmatter
        text = documents.text_of(db, page.path).split("\n", skipped)[-1].strip()
        blocks += [f"A copy to read. Edit {prose(page.file())} in the project.", fenced(text)]
    else:
        blocks.append(f"Read it: {links.source(page.path)}")
    for name, paths in sorted(page.links.items()):
        linked = (links.source(path, pages[path].title) for path in paths)
        blocks.append(listing(name.replace("_", " ").capitalize(), linked))
    cited = events.by_ids(db, page.sources)
    blocks.append(
        listing("Sources", (links.event(cited[s]) if s in cited else prose(s) for s in page.sources))
    )
    summary = page.summary or page.decision or page.title
    return compose(page_note_path(page.path), "page", summary, properties, *blocks, links.WAY_BACK)
