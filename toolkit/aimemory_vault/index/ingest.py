"""Reading the sources that changed, and passing the change on to everything derived from them."""

from aimemory_vault.base.database import Changed, Db, column, get_meta, record_changed, set_meta
from aimemory_vault.base.origins import Origin, store_origins
from aimemory_vault.base.paths import WORK_LOG
from aimemory_vault.base.problems import Problem
from aimemory_vault.base.secrets import IF_NO_SECRET, mask_name
from aimemory_vault.base.settings import read_settings
from aimemory_vault.base.sources import Scan, is_log_saved_as_markdown, kind_of, scan_sources, unreadable
from aimemory_vault.base.vault import INDEX, Vault, text_within_limit
from aimemory_vault.index.fold import refold, update_tallies
from aimemory_vault.index.handoffs import update_handoffs
from aimemory_vault.index.logs import ingest_foreign_log, ingest_log
from aimemory_vault.index.order import Backlog, merged_tail
from aimemory_vault.index.problems import missing_archives, unread_log, with_possible_copies
from aimemory_vault.log import tables as events
from aimemory_vault.log.format import counts_as_log, holds_events
from aimemory_vault.worktrees.checkouts import RepositoryScan
from aimemory_vault.worktrees.gather import Look
from aimemory_vault.worktrees.memory import unite_memory
from aimemory_vault.worktrees.overlay import Picture, picture_of
from aimemory_vault.worktrees.records import file_key, read_records, successors, version_of


def show_checkout(db: Db, vault: Vault, scan: Scan) -> None:
    """Make the cache show one checkout's files alone."""
    files = ((path, vault.read_text(path).encode()) for path in scan.signatures if kind_of(path) == "erased")
    erased = successors(record.text for file in files for record in read_records(*file))
    _show(db, Picture(vault, scan, erased), Origin(None, None, str(vault.root)))


def show_repository(db: Db, checkouts: RepositoryScan) -> str:
    """Make it show home's, with the others' records laid over them. Returns the stamp of what it shows."""
    home, look = checkouts.home.copy, Look(db, checkouts)
    with look.git:
        stamp = look.update()
        _show(db, picture_of(look), Origin(home.label, home.checkout.top, str(home.vault.root)))
    return stamp


def _show(db: Db, picture: Picture, origin: Origin) -> None:
    set_meta(db, "is_overlaid", bool(picture.logs or picture.cut or picture.texts or picture.memory))
    unite_memory(picture)
    store_origins(db, origin, picture.origins)
    _ingest_source(db, picture, INDEX, INDEX in picture.signatures, Backlog())  # for the settings
    _forget_if_read_otherwise(db, picture)
    for _, path in picture.cut.symmetric_difference(map(tuple, get_meta(db, "cut", []))):
        db.execute("UPDATE sources SET signature = '', resume = NULL WHERE path = ?", (path,))
    set_meta(db, "cut", sorted(picture.cut))
    known = db.execute("SELECT path, signature FROM sources")
    _ingest(db, picture, {path for path, _ in picture.signatures.items() ^ set(known)})
    missing = missing_archives(db, picture.vault, picture.scan)
    set_meta(db, "scan_problems", [*picture.scan.problems, *missing, *sorted(picture.problems, key=str)])


def _forget_if_read_otherwise(db: Db, picture: Picture) -> None:
    """The cache has its secrets masked and what was erased left out, so new rules mean reading all again."""
    not_secrets, erased = get_meta(db, "stated_not_secrets", []), dict(db.execute("SELECT * FROM erased"))
    if (not_secrets, picture.erased) != (get_meta(db, "not_secrets", []), erased):
        _ingest(db, Picture(picture.vault, Scan(), {}), set(column(db, "SELECT path FROM sources")))
        db.execute("DELETE FROM erased")
        db.executemany("INSERT INTO erased VALUES (?, ?)", picture.erased.items())
        set_meta(db, "not_secrets", not_secrets)
        set_meta(db, "successors", events.successors(db))


def _ingest(db: Db, picture: Picture, changed: set[str]) -> None:
    backlog, scanned = Backlog(), picture.scan.signatures
    paths = with_possible_copies(db, changed - {INDEX})
    read = {path: _ingest_source(db, picture, path, path in picture.signatures, backlog) for path in paths}
    if WORK_LOG in read and read[WORK_LOG].split()[:1] != scanned.get(WORK_LOG, "").split()[:1]:
        # work.log was replaced after the scan: if by a rotation, the archives have grown since.
        for path, _ in scan_sources(picture.vault).signatures.items() - scanned.items():
            if kind_of(path) == "archive":
                _ingest_source(db, picture, path, True, backlog)
    refold(db, *merged_tail(db, backlog), backlog)
    update_tallies(db, backlog)
    update_handoffs(db, backlog)


def _ingest_source(db: Db, picture: Picture, path: str, exists: bool, backlog: Backlog) -> str:
    """Returns the signature of what was read."""
    kind = kind_of(path)
    if kind == "elsewhere":
        ingest_foreign_log(db, path, picture.logs.get(path), backlog)
        return ""
    data, seen, found = None, "", []
    try:
        data, seen = picture.read(path) if exists else (None, "")
    except FileNotFoundError:
        exists = False
    except OSError as error:
        found = [unreadable(path, error)] if kind else []
    db.execute("INSERT OR IGNORE INTO sources (path, kind) VALUES (?, ?)", (path, kind))
    db.execute("UPDATE sources SET signature = ? WHERE path = ?", (seen, path))
    first_line, shown = 0, mask_name(path, get_meta(db, "not_secrets", []))
    if kind == "index":
        found += _ingest_settings(db, data or b"")
    elif kind == "document":
        from aimemory_vault.index.documents import ingest_document  # an append needs no Markdown parser

        if data is not None and picture.erased and file_key(path, version_of(data)) in picture.erased:
            data = None
        found += ingest_document(db, shown, data, backlog)
        if data and is_log_saved_as_markdown(path) and holds_events(data):
            found.append(unread_log(path))
    elif kind is None:
        db.execute("INSERT OR IGNORE INTO unsearched VALUES (?)", (path,))  # it may be a page's source
        found += [unread_log(path)] if data and holds_events(data) else []
    elif kind != "erased":
        is_log = data is not None and counts_as_log(path, data)
        first_line, in_log = ingest_log(db, path, data if is_log else None, picture.gone, backlog)
        found += in_log
    if shown != path and exists:
        hint = f"revoke it and rename the file; {IF_NO_SECRET}"
        found.append(Problem("secret", "a secret in this file's name, shown here as masked-…", hint))
        found = [problem._replace(file=shown) for problem in found]
    db.execute("DELETE FROM problems WHERE file = ? AND (line IS NULL OR line >= ?)", (shown, first_line))
    db.executemany("INSERT INTO problems VALUES (?, ?, ?, ?, ?)", found)
    if not exists:
        db.execute("DELETE FROM sources WHERE path = ?", (path,))
    return seen


def _ingest_settings(db: Db, data: bytes) -> list[Problem]:
    settings = read_settings(text_within_limit(data))
    set_meta(db, "project_roots", settings.project_roots)
    set_meta(db, "agent_aliases", settings.agent_aliases)
    set_meta(db, "stated_not_secrets", settings.not_secrets)
    naming = {"readable": settings.readable_names, "events_since": settings.event_notes_since}
    if naming != get_meta(db, "naming", {"readable": False, "events_since": ""}):
        set_meta(db, "naming", naming)
        record_changed(db, Changed(settings={"naming"}))
    return list(settings.problems)
