"""Adding, approving and rejecting memory entries. Each change is logged as an event."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import field, replace

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.database import Db
from aimemory_vault.base.dates import read_day, today
from aimemory_vault.base.inert import as_sent, defused, printable, shorten
from aimemory_vault.base.problems import Failure, Problem, WrongUsage, pick, warn
from aimemory_vault.base.repository import is_off_default_branch
from aimemory_vault.base.secrets import IF_NO_SECRET, mask
from aimemory_vault.base.sources import MEMORY, PROPOSED, RETIRED
from aimemory_vault.base.vault import Vault
from aimemory_vault.documents import tables as documents
from aimemory_vault.log import tables as events
from aimemory_vault.log.appending import even_without_the_log, log_event, public
from aimemory_vault.memory import tables as memories
from aimemory_vault.memory.files import Adopted, MemoryFiles, edit_memory
from aimemory_vault.memory.format import (
    CATEGORIES,
    SCOPES,
    Entry,
    compose_entry,
    names_in,
    read_entries,
    retired_everywhere,
    subject_of,
)
from aimemory_vault.memory.reading import file_evidence, gather_evidence
from aimemory_vault.project import Project

TEXT_CHARS = 4000

_FORMS = {
    # Not `git@host:repo`, `pkg@1.2.3` or `icon@2x.png`.
    "an e-mail address": r"(?<![\w.+-])(?!git@)[\w.+-]{1,64}@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,}",
    "a phone number": r"(?<![\w+])\+[1-9]\d{0,2}(?:[ .-]?\(?\d\)?){8,12}(?!\d)"
    r"|(?<![\w.-])(?:\(\d{3}\) ?|\d{3}-)\d{3,4}-\d{4}(?![\w-])",
    "an identity number": r"(?<![\w-])(?:\d{3}-\d\d-\d{4}|\d\d[01]\d[0-3]\d-[1-4]\d{6})(?![\w-])",
}
_CARD = r"(?<![\w.-])[3-6]\d{3}(?:[ -]?\d){11,12}(?![\w-])"


@dataclass(frozen=True)
class NewEntry:
    title: str
    text: str
    scope: str = "project"
    category: str | None = None  # by default a fact
    expires: str | None = None  # a date, tomorrow, or 30d for thirty days from now; by default never
    source: str = "observation"
    evidence: Sequence[str] = ()  # project files, event ids, or places such as work.log:12
    supersedes: str | None = None
    contradicts: str | None = None
    allow_personal: bool = False


@dataclass
class MemoryChange:
    action: str  # added, proposed, unchanged, approved or rejected
    id: str
    title: str
    source: str  # the file that now holds the entry
    superseded: list[str] = field(default_factory=list)  # titles
    dry_run: bool = False


Edit = Callable[[MemoryFiles], MemoryChange]


def edit_and_log(project: Project, edit: Edit, *names: str | None) -> MemoryChange:
    """`names` are the entries that the edit concerns, which may be another checkout's."""
    agent, named = project.author, _named_anywhere(project, names)

    def adopt_and_edit(files: MemoryFiles) -> MemoryChange:
        files.adopt(named)  # retiring or approving the copy then holds everywhere
        return edit(files)

    change = edit_memory(project, adopt_and_edit, only_adds=is_off_default_branch(str(project.vault.root)))
    change.dry_run, project.needs_sync = project.dry_run, True
    if not project.dry_run and change.action != "unchanged":
        lines = [f"Entry: {change.title} ({change.id})"]
        lines += [f"Supersedes: {title}" for title in change.superseded[:5]]
        with even_without_the_log():
            log_event(project, f"MEMORY_{change.action.upper()}", "\n".join(lines), agent=agent)
    return change


def _named_anywhere(project: Project, names: Iterable[str | None]) -> Adopted:
    """The entries with these titles or ids, and those that they supersede."""
    wanted = {form for name in filter(None, names) for form in (name.strip(), subject_of(name))}
    with project.reading() as db:
        entries = memories.entries(db)
        proposals = [e for e in entries if e.source == PROPOSED and {e.id, e.subject} & wanted]
        wanted.update(*([e.subject, *names_in(e.value("supersedes"))] for e in proposals))
        named = [e for e in entries if {e.id, e.subject} & wanted]
        texts = {file: defused(documents.text_of(db, file)).split("\n") for file in {e.source for e in named}}
    found = [(e.source, e.id, texts[e.source][e.line - 1 : e.end]) for e in named]
    return [(file, key, lines) for file, key, lines in found if file != RETIRED or retired_everywhere(lines)]


def as_confirmed(db: Db, vault: Vault, new: NewEntry) -> NewEntry:
    """The same words again confirm an entry. It keeps its category, and the expiry and evidence that hold."""
    same = entries_named([entry for entry in memories.entries(db) if entry.source == MEMORY], new.title)
    if not same or as_sent((old := same[-1]).content).split() != new.text.split():
        return new
    evidence = [
        item.target
        for item in memories.evidence_of(old)
        if file_evidence(vault, item.target) or events.by_id(db, item.target)
    ]
    return replace(
        new,
        category=new.category or (old.category if old.category in CATEGORIES else None),
        expires=new.expires or (old.expires if (old.expires or "") >= today() else None),
        evidence=new.evidence or evidence,
    )


def adding(project: Project, new: NewEntry, is_proposal: bool, erased: Collection[str] = ()) -> Edit:
    title, text = " ".join(public(new.title).split()), public(new.text).strip()
    source = " ".join(public(new.source).split())
    for name, value, most in (("title", title, 200), ("text", text, TEXT_CHARS), ("source", source, 200)):
        if not 0 < len(value) <= most:
            hint = "state one fact briefly, and name longer material with --evidence"
            raise WrongUsage("bad_entry", f"the {name} must have 1 to {most:,} characters", hint)
    refuse_private(f"{title}\n{text}\n{source}", new.allow_personal, project.settings.not_secrets)
    fields = [
        ("Scope", pick(new.scope, SCOPES, "scope")),
        ("Content", text),
        ("Source", source),
        ("Expires", _expiry("permanent" if new.expires is None else new.expires)),
        ("Category", pick("fact" if new.category is None else new.category, CATEGORIES, "category")),
        ("By", project.author),
        *(("Evidence", str(item)) for item in gather_evidence(project, list(map(public, new.evidence)))),
    ]

    def edit(files: MemoryFiles) -> MemoryChange:
        live = files.live.entries
        older = find_entries(live, new.supersedes)[-1] if new.supersedes else None
        rival = find_entries(live, new.contradicts)[-1] if new.contradicts else None
        if rival and rival.subject in (subject_of(defused(title)), older and older.subject):
            hint = "give the new entry a title of its own to keep both"
            raise WrongUsage("bad_entry", "an entry cannot replace the one that it contradicts", hint)
        links = [(key, _reference(e)) for key, e in (("Contradicts", rival), ("Supersedes", older)) if e]
        lines = list(map(defused, compose_entry(today(), title, [*fields, *links])))
        while (entry := _read(lines)).id in erased:  # closing hashes give it an id that is not hidden
            lines[0] += "#" if lines[0].endswith("##") else " ##"
        for file in (files.live, files.proposed) if is_proposal else (files.live,):
            same = [old for old in file.entries if old.subject == entry.subject][-1:]
            if same and not older and _facts(same[0]) == _facts(entry):
                return _change("unchanged", same[0], file.name)
        if not is_proposal:
            return admit(files, lines, "added")
        earlier = [old for old in files.proposed.entries if old.subject == entry.subject]
        files.retire(files.proposed, earlier, f"rejected {today()}, for a newer proposal")
        files.proposed.append(files.unlike_the_retired(lines))
        return _change("proposed", entry, files.proposed.target)

    return edit


def approve(files: MemoryFiles, name: str, not_secrets: Sequence[str]) -> MemoryChange:
    entry = find_entries(files.proposed.entries, name, "proposal")[-1]
    lines = list(map(defused, files.proposed.lines_of(entry)))
    refuse_private("\n".join(lines), allow_personal=True, not_secrets=not_secrets)  # it may have been edited
    files.proposed.remove([entry])
    return admit(files, lines, "approved")


def reject(files: MemoryFiles, name: str) -> MemoryChange:
    entries = find_entries(files.proposed.entries, name, "proposal")
    files.retire(files.proposed, entries, f"rejected {today()}")
    return _change("rejected", entries[-1], files.retired.target)


def shown_title(entry: Entry) -> str:
    return printable(mask(as_sent(entry.title))[0])


def refuse_private(text: str, allow_personal: bool, not_secrets: Sequence[str]) -> None:
    if secrets := mask(text, not_secrets)[1]:
        hint = f"say where the secret is kept instead; {IF_NO_SECRET}"
        raise Failure("secret", f"the text holds a secret ({secrets[0].kind})", hint)
    kinds = [kind for kind, pattern in _FORMS.items() if re.search(pattern, text)]
    kinds += ["a card number"] * any(map(_passes_luhn, re.findall(_CARD, text)))
    if kinds and not allow_personal:
        hint = "leave it out, or pass --allow-personal if everyone who can read this vault may see it"
        raise Failure("personal_data", f"the text holds {' and '.join(kinds)}", hint)


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def admit(files: MemoryFiles, lines: list[str], action: str) -> MemoryChange:
    """Put an entry in agent-memory.md, in place of those that it supersedes."""
    entry, live = _read(lines), files.live.entries
    named = entry.fields.get("supersedes", [])
    subjects = {entry.subject} | {old.subject for old in live if any(map(old.is_named_in, named))}
    older = [old for old in live if old.subject in subjects]
    files.retire(files.live, older, f"superseded {today()} by {_reference(entry)} in [[{MEMORY}]]")
    if older:
        lines = [line for line in lines if not line.startswith("- Supersedes: ")]
        lines += [f"- Supersedes: {_reference(old)} in [[{RETIRED}]]" for old in older]
    files.live.append(files.unlike_the_retired(lines))
    return _change(action, entry, files.live.target, older)


def entries_named(entries: list[Entry], name: str) -> list[Entry]:
    subjects = (subject_of(name), subject_of(defused(name)))
    return [entry for entry in entries if name.strip() == entry.id or entry.subject in subjects]


def find_entries(entries: list[Entry], name: str, noun: str = "entry") -> list[Entry]:
    if not (found := entries_named(entries, name)):
        hint = "give its title or id as `aimemory memory list` shows it"
        raise Failure("no_entry", f"there is no {noun} '{shorten(mask(name)[0], 80)}'", hint)
    return found


def _read(lines: list[str]) -> Entry:
    return read_entries(MEMORY, "\n".join(lines))[0][0]


def _facts(entry: Entry) -> tuple[object, ...]:
    links = (entry.fields.get(key) for key in ("evidence", "contradicts"))
    return entry.content, entry.scope, entry.category, entry.expires, *links


def _reference(entry: Entry) -> str:
    return f"{shown_title(entry)} ({entry.id})"


def _change(action: str, entry: Entry, source: str, older: Sequence[Entry] = ()) -> MemoryChange:
    return MemoryChange(action, entry.id, shown_title(entry), source, list(map(shown_title, older)))


def _expiry(text: str) -> str:
    if text.strip().lower() in ("permanent", "never"):
        return "permanent"
    day = read_day(text, ahead=True)
    if day < today():
        warn(Problem("expired", f"{day} has passed, so the entry is expired", "check the date"))
    return day
