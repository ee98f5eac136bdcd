"""The few records that bear on a prompt or an error so closely that they are worth telling unasked.

A search must give its best; here silence is better than a doubtful hit. So a record is judged by the very
piece that would be quoted: how much of the topic that holds, in rare words, and how close it is in meaning.
"""

import json
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aimemory_vault.base.database import AMONG, Db
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.tables import NOT_ROUTINE
from aimemory_vault.search.index import Piece, pieces_at
from aimemory_vault.search.matching import NEAR_MISS, Matcher, best_first
from aimemory_vault.search.query import TOPIC_CHARS, Term, fold
from aimemory_vault.search.vectors import closeness_to

LESSON, REFUSAL, KNOWLEDGE, NOTE, OUTCOME = "lesson", "refusal", "knowledge", "note", "outcome"

# What a record of each kind must reach: by words alone, and with meaning. Sessions are many and wordy.
_BARS = {
    LESSON: (0.45, 0.64),
    REFUSAL: (0.6, 0.72),
    KNOWLEDGE: (0.55, 0.57),
    NOTE: (0.6, 0.58),
    OUTCOME: (1, 0.86),
}
_CANDIDATES = 20  # by words, and as many by meaning
_TELLING_ROWS = 100  # a word with more makes a pointer only together with others, which then find it
_UNSEEN_ROWS = 30  # are imagined, since in a new vault every word would seem common

# The kind of each row that may be offered. The task of a failed attempt may read like a success.
_KINDS = f"""
    SELECT seq, iif(seq IN (SELECT seq FROM decisions), '{KNOWLEDGE}', '{NOTE}') AS kind FROM events
    WHERE seq {AMONG} AND (kind = '{KNOWLEDGE}' OR {NOT_ROUTINE} AND length(body) >= 60
        AND type IN ('NOTE', 'CORRECTION', 'WORK_END', 'HANDOFF_CLOSED')
        AND coalesce(task, '') NOT IN (
            SELECT task FROM lessons JOIN session_turns USING (key, turn) WHERE task > ''))
    UNION ALL SELECT id, CASE
        WHEN kind IN ('memory', 'document') THEN iif(text = '' OR type IS 'SOURCE', NULL, '{KNOWLEDGE}')
        WHEN type = 'DECISION_RELAY' THEN '{KNOWLEDGE}'
        WHEN type = 'LESSON' THEN iif(title GLOB '*refused', '{REFUSAL}', '{LESSON}')
        WHEN kind = 'session' AND type IS NULL AND length(text) - asked >= 100 AND EXISTS (
            SELECT 1 FROM session_turns t JOIN session_files USING (key, turn)
            WHERE t.key = substr(passages.path, 10, length(passages.path) - 13) AND t.line = passages.line
        ) THEN '{OUTCOME}' END
    FROM passages WHERE id {AMONG}"""


class Candidate(NamedTuple):
    strength: float  # 1 is just enough
    row: int
    is_lesson: bool
    quote: str


def candidates_for(db: Db, vault: Vault, text: str, terms: Sequence[Term]) -> list[Candidate]:
    """Those that are strong enough, the strongest first."""
    matcher, closeness = Matcher(db, terms), closeness_to(db, vault, text[:TOPIC_CHARS])
    scores = matcher.scores(matcher.candidates(_CANDIDATES, _TELLING_ROWS)[0])
    kinds = _first_kinds(db, best_first({row: sum(of_row.values()) for row, of_row in scores.items()}))
    if closeness:
        kinds |= _first_kinds(db, closeness.nearest(5 * _CANDIDATES, 0.3))
    worth = {term: term.weight * _rarity(matcher, term) for term in terms}
    found = []
    for row, kind in kinds.items():
        # A row that scores less than the term's own rarity has only a near miss or a related word.
        held = {
            term: worth[term] * (1 if score >= term.weight * matcher.probes[term][0].rarity else NEAR_MISS)
            for term, score in scores.get(row, {}).items()
        }
        cosines = closeness.of_pieces(row) if closeness else []
        judged = _judged(kind, pieces_at(db, row), cosines, held, sum(worth.values()))
        strength, quote = max(judged, default=(0, ""))
        if strength >= 1:
            found.append(Candidate(strength, row, kind in (LESSON, REFUSAL), quote))
    return sorted(found, reverse=True)


def _first_kinds(db: Db, rows: list[int]) -> dict[int, str]:
    """Of the first rows that may be offered."""
    kinds = dict(db.execute(_KINDS, (json.dumps(rows[: 25 * _CANDIDATES]),)))
    return {row: kinds[row] for row in [row for row in rows if kinds.get(row)][:_CANDIDATES]}


def _rarity(matcher: Matcher, term: Term) -> float:
    """It is 1 for a word that one row holds, or none."""
    total = matcher.total + _UNSEEN_ROWS + 1
    return math.log(total / ((matcher.holders(term) or 1) + 0.5)) / math.log(total / 1.5)


def _judged(
    kind: str, pieces: Sequence[Piece], cosines: Sequence[float], held: dict[Term, float], whole: float
) -> Iterator[tuple[float, str]]:
    """The strength of each piece that could be quoted. Words in the pieces beside it count half."""
    texts = (fold(piece.text) for piece in pieces)
    found = [{term for term in held if any(n in text for n in term.needles + term.related)} for text in texts]
    by_words, with_meaning = _BARS[kind]
    for at, piece in enumerate(pieces):
        if kind == OUTCOME and (piece.is_asked or not _is_prose(piece.text)):
            continue
        around = set[Term]().union(*found[max(0, at - 1) : at + 2])
        worth = sum(held[term] * (1 if term in found[at] else 0.5) for term in around)
        # Two words meet by chance, unless they are most of the topic.
        is_enough = len(around) > 2 or worth > 0.6 * whole
        words = worth**2 / whole * (1 if is_enough else 0.5) if len(found[at]) > 1 else 0
        strength = (cosines[at] + 0.3 * min(words, 1.2)) / with_meaning if cosines else words / by_words
        yield strength, piece.text


def _is_prose(text: str) -> bool:
    """Not code or a table."""
    letters = sum(c.isalpha() or c == " " for c in text)
    return letters > 0.82 * len(text) and "```" not in text and text.count("|") < 2
