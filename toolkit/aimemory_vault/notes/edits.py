"""Telling whether a person has edited a generated note, by the checksums at its end.

Obsidian rewrites link targets when a file is renamed, which is nobody's edit. So one checksum leaves
out whatever follows `[[`, and a second covers every byte. Notes of release 0.1.0 have only the first.
A third covers the words alone, since formatters and plugins lay a note out anew and stamp it with the time.
"""

import os
import zlib
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from aimemory_vault.base.formatting import NO_MARKDOWNLINT, unformatted
from aimemory_vault.base.names import linked_path, with_lf
from aimemory_vault.base.patterns import regex
from aimemory_vault.base.vault import Vault

_OUR_PROPERTY = regex(rb'(?m)^(?:kind: [a-z-]+|tags: \["?aimemory/[a-z-]+"?\]| *- "?aimemory/[a-z-]+"?)\r?\n')
_FOOTER = regex(rb"\n<!-- aimemory:checksum ([0-9a-f]{8}) -->\s*\Z")
_EXACT = regex(rb"\n<!-- aimemory:exact ([0-9a-f]{8}) -->\Z")
_WORDS = regex(rb"<!-- aimemory:words ([0-9a-f]{8}) -->")
_FOOTER_LINE = regex(
    rb"(?:<!-- aimemory:(?:checksum|exact|words) [0-9a-f]{8} -->|%s)\s*" % NO_MARKDOWNLINT.encode()
)
_STAMP = regex(
    rb"(?im)^[a-z _-]{0,12}(?:created|creation|modified|modification|updated?|edited|changed|viewed|accessed"
    rb"|opened|lastmod|[cm]time)[a-z _-]{0,12}: "
    # As in `2031-03-04T09:10` and `Tuesday, March 4th 2031, 9:10:00 am`.
    rb"""["']?(?:[a-z]{3,9},? ){0,2}\d(?:[\d /.,:TZ+-]|st|nd|rd|th|[ap]m)*["']?\r?\n"""
)
_LINK_TARGET = regex(rb"\[\[([^\[\]|\n]*)")
_EVENT_ANCHOR = regex(r"#\^e[0-9a-f]{12}\\?$")
_FOOTER_BYTES = 200


class Edits:
    def __init__(self, vault: Vault) -> None:
        self.vault = vault

    def is_edited(self, old: bytes, fresh: bytes) -> bool:
        """`fresh` is what the note should now hold, or nothing if it should go."""
        if fresh.startswith(old.strip()):  # empty, or cut short by a crash
            return False
        old = with_lf(_unstamped(old))
        if _has_its_words(old) or (fresh and _words(old) == _words(fresh)):
            return False
        footer = _FOOTER.search(old, max(0, len(old) - _FOOTER_BYTES))
        if not footer or footer[1] != _checksum(_without_targets(old[: footer.start()])):
            return True
        exact = _EXACT.search(old, max(0, footer.start() - _FOOTER_BYTES), footer.start())
        if exact and exact[1] == _checksum(old[: exact.start()]):
            return False
        return self._has_edited_link(old, fresh, has_exact=bool(exact))

    def _has_edited_link(self, old: bytes, fresh: bytes, has_exact: bool) -> bool:
        before, now = _link_targets(old), _link_targets(fresh)
        changed = set(Counter(before) - Counter(now))
        if not has_exact:  # then an outdated link must not be taken for an edit
            new = Counter(now) - Counter(before)
            unlike_files = (target for target in changed if not target.endswith((".md", ".log")))
            changed = {target for target in unlike_files if any(_has_grown(target, ours) for ours in new)}
        if not all(map(self._file_of, changed)):
            return True  # after a rename, every link leads to a file
        if _without_targets(_unsealed(old)) != _without_targets(_unsealed(fresh)):
            return False
        pairs = zip(before, now, strict=True)
        return not all(self._follows_rename(theirs, ours) for theirs, ours in pairs if theirs in changed)

    def _follows_rename(self, theirs: str, ours: str) -> bool:
        """Whether a changed link only follows a rename, of a source or of a generated note."""
        file = self._file_of(theirs)
        with suppress(OSError):
            if file and (
                file == self._file_of(ours) or (file.is_file() and was_generated(file.read_bytes()))
            ):
                return True
        return False

    def _file_of(self, target: str) -> Path | None:
        return self._files.get(linked_path(_EVENT_ANCHOR.sub("", target)))

    @cached_property
    def _files(self) -> dict[str, Path]:
        """By path and by bare name. Of two with one name, the nearer to the root has it."""
        files: dict[str, Path] = {}
        for folder, _, names in os.walk(self.vault.root):
            for path in (Path(folder, name) for name in names):
                files[linked_path(path.relative_to(self.vault.root).as_posix())] = path
                files.setdefault(linked_path(path.name), path)
        return files


def sealed(data: bytes) -> bytes:
    data += b"\n%s<!-- aimemory:words %s -->" % (NO_MARKDOWNLINT.encode(), _checksum(_words(data)))
    data += b"\n<!-- aimemory:exact %s -->" % _checksum(data)
    return data + b"\n<!-- aimemory:checksum %s -->\n" % _checksum(_without_targets(data))


def is_only_restyled(old: bytes, fresh: bytes) -> bool:
    """Whether a current note was just laid out anew or stamped. Writing it again would start that again."""
    theirs, ours = (list(map(bytes.strip, _FOOTER_LINE.findall(data)[-4:])) for data in (old, fresh))
    return theirs == ours and _has_its_words(_unstamped(old))


def was_generated(data: bytes) -> bool:
    return b"<!-- aimemory:checksum " in data


def as_plain_note(data: bytes) -> bytes:
    """An edited note without what would make queries take it for a generated one."""
    properties, body = _split(data)
    return _OUR_PROPERTY.sub(b"", properties) + _unsealed(body) if b"aimemory/" in properties else data


def _split(data: bytes) -> tuple[bytes, bytes]:
    end = data.find(b"\n---", 3) + 1 if data.startswith(b"---") else 0
    return data[:end], data[end:]


def _unstamped(data: bytes) -> bytes:
    properties, body = _split(data)
    return _STAMP.sub(b"", properties) + body


def _unsealed(data: bytes) -> bytes:
    return _FOOTER_LINE.sub(b"", data) if b"<!--" in data else data


def _words(data: bytes) -> bytes:
    return unformatted(_unsealed(data))


def _has_its_words(data: bytes) -> bool:
    return _WORDS.findall(data)[-1:] == [_checksum(_words(data))]


def _link_targets(data: bytes) -> list[str]:
    return [target.decode(errors="replace") for target in _LINK_TARGET.findall(data)]


def _without_targets(data: bytes) -> bytes:
    return _LINK_TARGET.sub(b"[[", data)


def _has_grown(text: str, original: str) -> bool:
    """Whether `text` is the original with something typed in one place."""
    typed = len(text) - len(original)
    return typed > 0 and any(text[:at] + text[at + typed :] == original for at in range(len(original) + 1))


def _checksum(data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data)
