"""The three memory files as they will be once every branch is merged, and a dream has folded in the rest."""

from collections.abc import Sequence
from contextlib import suppress

from aimemory_vault.base.limits import DOCUMENT_BYTES
from aimemory_vault.base.origins import Origin
from aimemory_vault.base.sources import MEMORY, MEMORY_FILES, PROPOSED, RETIRED, memory_file_of, read_source
from aimemory_vault.memory.format import ADDED_AGAIN, Entry, read_entries, retired_everywhere
from aimemory_vault.worktrees.overlay import Offer, Picture
from aimemory_vault.worktrees.records import Record, file_key, memory_records, read_records

_HERE = Origin(None, None, None)


def unite_memory(picture: Picture) -> None:
    """Entries keep their lines: those that go leave blank ones, and the others come at the end."""
    vault, files = picture.vault, picture.scan.signatures
    apart = sorted(p for p in files if p.startswith("Memory/") and memory_file_of(p) not in (None, p))
    if not (apart or picture.memory or picture.gone or RETIRED in files):
        return
    places = {path: vault.root / path for path in MEMORY_FILES}
    too_large = [p for p, file in places.items() if file.is_file() and file.stat().st_size > DOCUMENT_BYTES]
    texts = {path: vault.read_text(path) for path in MEMORY_FILES if path not in too_large}
    in_place = [record for path, text in texts.items() for record in memory_records(path, text)]
    own = [Offer(record, _HERE) for record in in_place]
    for path in apart:
        with suppress(OSError):
            for record in read_records(path, read_source(vault, path)[0]):
                own.append(Offer(record, _HERE._replace(line=record.line)))
                picture.texts[path] = None
    own = [offer for offer in own if picture.gone.isdisjoint((offer.record.key, offer.record.id))]
    changes = [offer for offer in picture.memory if offer.origin.worktree]
    chosen = _standing([*changes, *own, *(offer for offer in picture.memory if not offer.origin.worktree)])

    keys_in_place = {record.key for record in in_place}
    for path, text in texts.items():
        lines = text.split("\n")
        here = [offer for (file, _), offer in chosen.items() if file == path]
        staying = {offer.record.key for offer in here}
        for record in in_place:
            if record.path == path and record.key not in staying:
                length = record.text.count("\n") + 1
                lines[record.line - 1 : record.line - 1 + length] = [""] * length
        for record, origin in here:
            if record.key not in keys_in_place:
                lines.append(f"\n{record.text}")
                picture.origins[record.id] = origin._replace(entry_file=record.path)
                if not text:
                    picture.origins[path] = origin._replace(line=None)
        if (united := "\n".join(lines)) != text:
            picture.texts[path] = united


def _standing(offers: Sequence[Offer]) -> dict[tuple[str, str], Offer]:
    """The first wording of each entry, by the file where it belongs. One that was undone waits for review."""
    present = [offer for offer in offers if not offer.record.undone]
    retirements = (record.text.split("\n") for record, _ in present if _file_of(record) == RETIRED)
    wordings = list(filter(None, map(retired_everywhere, retirements)))
    gone = {file_key(path, words) for words in wordings for path in (MEMORY, PROPOSED)}
    present = [offer for offer in present if offer.record.key not in gone]

    def ids(path: str) -> set[tuple[str | None, str]]:
        return {(origin.branch, record.id) for record, origin in present if _file_of(record) == path}

    # An entry that was added again on the day that it was retired has the same id in both files.
    retired = {entry for _, entry in ids(RETIRED) - ids(MEMORY) - ids(PROPOSED)}
    retired -= {r.id for r, _ in present if _file_of(r) != RETIRED and ADDED_AGAIN in r.text}
    outranked = {MEMORY: retired, PROPOSED: retired | {entry for _, entry in ids(MEMORY)}, RETIRED: set()}
    present = [offer for offer in present if offer.record.id not in outranked[_file_of(offer.record)]]
    known = {record.id for record, _ in offers if not record.undone or _file_of(record) == RETIRED}
    undone = [offer for offer in offers if offer.record.id not in known]

    in_files = (record for record, origin in present if not origin.is_kept and _file_of(record) == MEMORY)
    live = list(map(_entry, in_files)) if any(origin.is_kept for _, origin in offers) else []
    chosen: dict[tuple[str, str], Offer] = {}
    for offer in (*present, *undone):
        record, file = offer.record, _file_of(offer.record)
        if file == RETIRED:  # each retirement counts
            chosen.setdefault((file, record.key), offer)
        elif not (offer.origin.is_kept and _is_outdone(_entry(record), live)):
            chosen.setdefault((PROPOSED if record.undone else file, record.id), offer)
    return chosen


def _is_outdone(entry: Entry, live: Sequence[Entry]) -> bool:
    """Whether a file has its correction, or what a dream made of it."""
    return any(other.carries(entry) and other.id not in entry.value("supersedes") for other in live)


def _entry(record: Record) -> Entry:
    found = read_entries(MEMORY, record.text)[0]
    return found[0] if found else Entry(MEMORY, 1, 1, record.id)


def _file_of(record: Record) -> str:
    return memory_file_of(record.path) or MEMORY
