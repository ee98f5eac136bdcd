"""The vault's own words for a query that finds little: other spellings, and words to ask again with."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from aimemory_vault.base.database import Db, column
from aimemory_vault.documents.phrases import FUNCTION_WORDS, REPORT_WORDS
from aimemory_vault.log.bodies import without_bookkeeping
from aimemory_vault.search.english import SMALL_WORDS, one_edit_from
from aimemory_vault.search.matching import Matcher
from aimemory_vault.search.query import Term, any_of, fold

_MOST = 8  # words that are offered, and rows that they are taken from
_SMALL = SMALL_WORDS | FUNCTION_WORDS
_RESPELLABLE = r"[a-z]{6,20}"  # shorter words are one edit from too many others
_WORD = r"(?<![\w/.-])[^\W\d_]{3,20}(?![\w/-]|\.\w)"  # not a piece of a path or an id
# A context withholds proposed and retired memory, so their words are not offered either.
_MAY_BE_QUOTED = """NOT EXISTS (SELECT 1 FROM events WHERE seq = fulltext.rowid AND type GLOB 'MEMORY*')
    AND NOT EXISTS (SELECT 1 FROM passages WHERE id = fulltext.rowid AND path GLOB 'Memory/*')"""


def respellings(db: Db, words: Sequence[str]) -> dict[str, str]:
    """For the first few long words, the vault's word that is one edit away, if it has one."""
    respelt: dict[str, str] = {}
    for word in [word for word in words if re.fullmatch(_RESPELLABLE, fold(word))][:3]:
        edits = one_edit_from(fold(word))
        # The index holds stems, which many non-words share, so the spelling is checked in the text.
        for held in _words_matching(db, any_of(edits)):
            if edits & {held, held.removesuffix("s"), f"{held}s"}:
                respelt.setdefault(word, held)
    return respelt


def nearest_words(matcher: Matcher, missing: Sequence[Term], rows: Sequence[int]) -> list[str]:
    """Words like the missing ones, then those that mark the best rows, or with none the latest tasks."""
    db, latest = matcher.db, f"SELECT seq FROM events WHERE type = ? ORDER BY seq DESC LIMIT {_MOST}"
    alike = [word for term in missing[:3] if term in matcher.probes for word in _words_like(db, term)]
    sample = rows[:_MOST] or column(db, latest, "WORK_START") or column(db, latest, "NOTE")
    by_start: dict[str, str] = {}  # one form of each word is enough
    for word in alike + _marking_words(matcher, sample):
        by_start.setdefault(word[:4], word)
    return list(by_start.values())[:_MOST]


def _words_like(db: Db, term: Term) -> Iterator[str]:
    """One that means the same, and one that begins the same."""
    if term.related:
        yield from _words_matching(db, any_of(term.related))[:1]
    if re.fullmatch(_RESPELLABLE, word := fold(term.word)):
        yield from _words_matching(db, f'"{word[:5]}"*')[:1]


def _words_matching(db: Db, match: str) -> list[str]:
    """As they are written in the latest rows that match, the commonest first."""
    sql = f"""SELECT snippet(fulltext, -1, char(1), char(2), '', 8) FROM fulltext
        WHERE fulltext MATCH ? AND {_MAY_BE_QUOTED} ORDER BY rowid DESC LIMIT 20"""
    marked = " ".join(column(db, sql, f"{{title body}}: ({match})"))
    return [word for word, _ in Counter(re.findall("\x01([a-z]+)\x02", fold(marked))).most_common()]


def _marking_words(matcher: Matcher, rows: Sequence[int]) -> list[str]:
    """Those that are frequent in these rows, above all in the first, and rare elsewhere."""
    asked = tuple(needle for term in matcher.probes for needle in term.needles if len(needle) > 2)
    sql = f"SELECT substr(title || ' ' || body, 1, 1000) FROM fulltext WHERE rowid = ? AND {_MAY_BE_QUOTED}"
    weights: dict[str, float] = defaultdict(float)
    for place, row in enumerate(rows):
        text = without_bookkeeping("".join(column(matcher.db, sql, row)))
        for word in dict.fromkeys(re.findall(_WORD, text.lower())):
            is_dull = word in _SMALL or not REPORT_WORDS.isdisjoint({word, word.removesuffix("s")})
            if not is_dull and not word.startswith(asked):
                weights[word] += 1 / (place + 3)
    sql = "SELECT count(*) FROM (SELECT 1 FROM fulltext WHERE fulltext MATCH ? LIMIT 500)"
    marks = {}
    for word in sorted(weights, key=lambda word: (-weights[word], -len(word)))[:30]:
        if holders := column(matcher.db, sql, f'"{word}"')[0]:
            leads_elsewhere = holders > 1
            marks[word] = (leads_elsewhere, weights[word] * matcher.rarity(holders))
    return sorted(marks, key=lambda word: marks[word], reverse=True)
