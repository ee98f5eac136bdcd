"""What a brief says of the project itself: its decisions, overview, memory and checkout, and its user."""

import json
import os
import re
from collections.abc import Sequence, Set
from contextlib import suppress

from aimemory_vault.base.database import Db, column
from aimemory_vault.base.dates import spoken
from aimemory_vault.base.decoding import decode
from aimemory_vault.base.git import run_git
from aimemory_vault.base.inert import counted, shorten
from aimemory_vault.base.limits import KB
from aimemory_vault.base.paths import shown_name
from aimemory_vault.base.repository import checkout_at
from aimemory_vault.base.secrets import mask
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES
from aimemory_vault.base.vault import PROJECT_OVERVIEW, Vault
from aimemory_vault.documents.format import Document
from aimemory_vault.documents.tables import STANDING_NOTES, excerpts_of, text_of
from aimemory_vault.handoffs.model import Handoff
from aimemory_vault.log.format import Event
from aimemory_vault.memory import decisions
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.format import Entry
from aimemory_vault.memory.reading import free_text, read_memory
from aimemory_vault.news.notices import MOST, Notice, Section, clipped, fit
from aimemory_vault.pages.changes import out_of_date
from aimemory_vault.pages.format import Page
from aimemory_vault.pages.overview import ABOUT, open_sections, without_cited
from aimemory_vault.pages.tables import all_pages
from aimemory_vault.personal.reading import read_personal
from aimemory_vault.project import Project

_MOST_READ = 200  # decisions or facts; no budget has room for more
_OWN_OVERVIEWS = (PROJECT_OVERVIEW, f"docs/{PROJECT_OVERVIEW}", "OVERVIEW.md", "README.md")
_ABOUT_IT = "about|overview|intro|what|descr|summary|purpose"
_OTHER_SECTION = rf"(?msi)(?<=\S\n)\s*^#{{2,6}} (?!\W*(?:{_ABOUT_IT})).*?(?=\n#{{1,6}} |\Z)"
_LINK = r"\[([^]\n]*+)\]\([^)\n]*+\)"
_NO_PROSE = (
    r"(?m)\A---\n(?s:.*?)^---|^(```|~~~)(?s:.*?)(?:^\1|\Z)|<!--(?s:.*?)(?:-->|\Z)"  # frontmatter and code
    r"|^#.*|^.*\n[=-]{3,}[ \t]*$|<h\d.*|\[?!\[[^]\n]*+\][(\[]\S*[)\]]"  # headings, images and badges
    rf"|^[^\w\n<[]*+(?>(?:<a .*?</a>|{_LINK})[^\w\n<[]*)++$|</?\w[^<>\n]*+>|^> ?"  # rows of links, and marks
)
_DESCRIPTION = r"[*_`]*\w(?=.*[ \x80-\uffff]).*[^:]"
_USER_BYTES = 1000
# Those that the log named last come first. Handoffs and their replies are left out.
_LATEST_DOCUMENTS = """SELECT data FROM documents d
    WHERE kind = 'document' AND path NOT IN (SELECT path FROM handoff_files)
    ORDER BY (SELECT max(seq) FROM event_links l WHERE l.name IN (d.key, d.name)) DESC, path LIMIT 200"""


class DecisionNotice(Notice):
    words = ""

    def is_repeated_in(self, text: str) -> bool:
        """Whether another line of the text says it too, as a task's outcome or a memory entry may."""
        return len(re.findall(rf"(?im)[:>] {re.escape(self.words)}(?=\.?(?:$| [(\[])|\. )", text)) > 1


def decisions_section(db: Db) -> Section:
    """Those that stand, each wording once. Memory entries have a section of their own."""
    notices: dict[str, DecisionNotice] = {}
    for decision in decisions.newest(db, _MOST_READ, standing_only=True):
        record, words = decision.record, shorten(decision.text, 240)
        if isinstance(record, Entry):
            continue
        signed = decision.id if isinstance(record, Page) else decision.agent or "unnamed"
        text = f"{spoken(decision.stamp)} {signed}: {words}"
        if isinstance(record, Handoff):
            text += f" ({record.file})"
        elif isinstance(record, Event) and (replaced := decisions.replaced_by(db, record)):
            text += f" (superseded: {shorten(replaced[0], 60)})"
        notice = notices.setdefault(words.casefold().rstrip("."), DecisionNotice(text))
        notice.words = words.rstrip(".")
        if isinstance(record, Event) and record.type in ("NOTE", "DECISION"):  # any other has more to tell
            notice.events = [*notice.events, record.id]
    return Section("Decisions, newest first", [*notices.values()], "aimemory decisions", most=6, fills=True)


def user_section(db: Db, project: Project, private: Set[str]) -> Section:
    personal, notices = read_personal(db, project, private=private), []
    for entry in personal.holding():
        doubt = " [an agent's note, not yet approved]" * (entry.status == "proposed")
        doubt += " [CONTRADICTED]" * bool(entry.contradicts)
        title = f"{shorten(entry.title, 80)}{doubt}: " if entry.title else ""
        notices.append(Notice(clipped(title + shorten(entry.content, 300), _USER_BYTES // 2)))
    notices += [Notice(f"Could not be read: {p}") for p in personal.problems if p.code != "bad_memory"]
    heading, more = "About the user: their standing preferences", "aimemory memory list"
    shown = fit("", [Section(heading, notices, more)], _USER_BYTES)[1]
    return Section(heading, notices, more, most=len(shown), is_whole=True)


def pages_section(db: Db, vault: Vault) -> Section:
    """Those that are out of date come first, and then the newest."""
    pages = all_pages(db)
    stale = out_of_date(db, vault, pages)
    listed = [page for page in pages.values() if page.is_described and not page.is_history]
    listed.sort(key=lambda page: (page.path in stale, page.date), reverse=True)
    lines = []
    for page in listed:
        flags = [f"OUT OF DATE: {shorten(stale[page.path].remark, 160)}"] if page.path in stale else []
        flags += [page.status.upper()] * (not page.is_in_force)
        label = page.file(vault.root.name) + "".join(f" [{flag}]" for flag in flags)
        lines.append(f"{label}: {shorten(page.summary or page.title, 160)}")
    return Section("Pages", lines, "aimemory search", most=8, fills=True)


def standing_notes_section(db: Db) -> Section:
    """A line of each file comes before a second of any. A scratchpad's latest words are at its end."""
    found = {path: _passages(db, path) for path in STANDING_NOTES}
    found["scratchpad.md"].reverse()
    lines = [f"{path}: {texts[at]}" for at in range(3) for path, texts in found.items() if texts[at:]]
    unlisted = sum(map(len, found.values())) - len(lines)
    return Section("Standing notes", lines, "in those files", unlisted=unlisted)


def project_section(db: Db, vault: Vault) -> Section:
    if passages := _passages(db, PROJECT_OVERVIEW):
        is_undescribed = ABOUT in open_sections(text_of(db, PROJECT_OVERVIEW))
        lines = [*(own_overview(vault) if is_undescribed else ()), *passages]
        return Section("The project", lines, PROJECT_OVERVIEW, most=8)
    shown_elsewhere = {name.lower() for name in (PROJECT_OVERVIEW, *STANDING_NOTES, *MEMORY_FILES)}
    shown_elsewhere |= {path.lower() for path, page in all_pages(db).items() if page.is_described}
    latest = (Document(**json.loads(data)) for data in column(db, _LATEST_DOCUMENTS))
    documents = [document for document in latest if document.path.lower() not in shown_elsewhere]
    documents.sort(key=lambda document: not re.search("(?i)overview|readme", document.path))
    lines = own_overview(vault)
    for document in documents:
        gist = document.title or shorten(document.summary, 160)
        if document.title and document.summary and not lines:
            gist += f" — {document.summary}"
        lines.append(f"{vault.root.name}/{document.path}: {gist}")
    return Section("The project", lines, "INDEX.md", most=8)


def private_entries(db: Db, own_names: Sequence[str]) -> set[str]:
    """The ids of the `session` entries that others wrote. One with no author is everyone's."""
    entries = (entry for entry in memories.entries(db) if entry.scope == "session")
    return {entry.id for entry in entries if entry.value("by").lower() not in ("", *own_names)}


def memory_section(db: Db, vault: Vault, private: Set[str]) -> Section:
    entries = [
        e for e in read_memory(db, vault).entries[::-1] if e.status == "active" and e.id not in private
    ]
    entries.sort(key=lambda entry: entry.date or "", reverse=True)
    entries.sort(key=lambda entry: ("expired" in entry.flags, entry.category != "warning"))
    lines = [
        f"{entry.title}{''.join(f' [{flag.upper()}]' for flag in entry.flags)}: {shorten(entry.content, 200)}"
        for entry in entries[:_MOST_READ]
    ]
    if text := free_text(db):
        lines.insert(MOST - 1, f"{MEMORY} says, outside any entry: {' '.join(text[:100])}")
    return Section("Memory", lines, "aimemory memory list", MOST, len(entries[_MOST_READ:]), fills=True)


def git_section(vault: Vault, branch: str | None) -> Section:
    checkout = checkout_at(str(vault.project))
    options = ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    listed = checkout and run_git(vault.project, "status", *options, ".")
    if not checkout or listed is None:
        return Section("Git", [])
    inside = f"{os.path.relpath(vault.project, checkout.top).replace(os.sep, '/')}/"
    found = {line[3:].removeprefix(inside) for line in listed.split("\0")[:-1]}
    paths = sorted(path for path in found if not path.startswith(f"{vault.root.name}/"))
    shown = ", ".join(shown_name(path, vault.root) for path in paths[:20])
    files = f"{counted(len(paths), 'uncommitted file')}: {shown}" if paths else "nothing uncommitted"
    return Section("Git", [f"On {branch or 'detached HEAD'}; {files}"])


def _passages(db: Db, path: str) -> list[str]:
    """A line for each section that says something. Under the overview's title stands our own advice."""
    passages = []
    filled_in = open_sections(text_of(db, path)) if path == PROJECT_OVERVIEW else {}  # the brief has today's
    for part in excerpts_of(db, path):
        lines = (line.strip("- ") for line in part.lines if not re.match(r"\s*[-*] \[[xX]\]", line))
        if part.heading.startswith("From the digest"):
            lines = (line.strip("- ") for line in filter(without_cited, part.lines))
        text = " ".join(s for s in lines if s != "(none yet)" and not s.startswith("Agents: fill in"))
        is_lead_in = text.endswith(":") or (part.level == 1 and text.startswith(">"))  # to code, or the file
        is_bookkeeping = part.heading.lower().startswith(("where to look", "last rebuild"))
        if text and not is_lead_in and not is_bookkeeping and part.heading not in filled_in:
            heading = part.heading if part.heading.endswith("?") else f"{part.heading}:"
            passages.append(shorten(f"{heading} {text}" if part.heading and part.level != 1 else text, 480))
    return passages


def own_overview(vault: Vault) -> list[str]:
    """The paragraph with which the project's own overview says what it is."""
    for name in _OWN_OVERVIEWS:
        path = vault.project / name
        with suppress(OSError):
            if path.is_file() and path.resolve().is_relative_to(vault.project):
                with open(path, "rb") as file:
                    text = mask(decode(file.read(16 * KB)).text)[0]
                words = re.sub(_LINK, r"\1", re.sub(_NO_PROSE, "", re.sub(_OTHER_SECTION, "", text)))
                blocks = (shorten(block, 400) for block in re.split(r"\n\s*\n", words))
                if prose := [block for block in blocks if re.fullmatch(_DESCRIPTION, block)]:
                    return [f"{name}: {prose[0]}"]
    return []
