"""How well rows of the full-text index match each term of a query, by their own words.

The score is BM25 with a bonus for a term that is there at all. Scoring every row that holds a
common word would be slow, so each term puts forward only its latest rows, and the common ones their best.
"""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.log.tables import NOT_ROUTINE
from aimemory_vault.search.index import ANY_ROW, END, FIRST_MEMORY, FIRST_PASSAGE, FIRST_TURN
from aimemory_vault.search.query import Term, any_of

NEAR_MISS = 0.4  # the share of a term's score that a near miss or a related word gets
_MOST_TERMS = 24  # of a longer query, the rarest
_CANDIDATES = 1500  # shared among the terms
_COMMON = 10_000  # beside a rarer term, one with more rows only counts as there or not, which is quicker
_FEW = 50  # a term with fewer rows than this also looks for near misses and related words
_BM25 = "-bm25(fulltext, 1.5, 1, 0.6)"  # title, body, extra

Scores = dict[int, dict[Term, float]]  # for each row, what each term gives it


class Probe(NamedTuple):
    """One way to look for a term. Of a term's probes, a row gets the best."""

    term: Term
    match: str
    rows: int
    rarity: float
    share: float = 1
    is_related: bool = False


class Matcher:
    def __init__(self, db: Db, terms: Sequence[Term], allowed: str = ANY_ROW) -> None:
        self.db, self.allowed = db, allowed
        self.total: int = column(db, "SELECT seq + (SELECT count(*) FROM passages) FROM searched")[0]
        self.probes = {term: list(self.probes_for(term)) for term in terms}

    def probes_for(self, term: Term) -> Iterator[Probe]:
        if exact := self._count(term.match):
            yield Probe(term, term.match, exact, self.rarity(exact))
        if exact >= _FEW:
            return
        if term.looser and (loose := self._count(term.looser)) > exact:
            yield Probe(term, term.looser, loose, self.rarity(loose), NEAR_MISS if exact else 1)
        if term.related and (related := self._count(match := any_of(term.related))):
            yield Probe(term, match, related, self.rarity(max(exact, related)), NEAR_MISS, is_related=True)

    def holders(self, term: Term) -> int:
        """How many rows have the term itself, and not just a related word."""
        return next((probe.rows for probe in self.probes[term] if not probe.is_related), 0)

    def rarity(self, rows: int) -> float:
        """BM25's weight for a word that this many rows hold."""
        return math.log(1 + (self.total - rows + 0.5) / (rows + 0.5))

    def candidates(self, least: int, most: int = END, required: Sequence[str] = ()) -> tuple[set[int], bool]:
        """The rows worth scoring, so many for each term; and whether they are all that match."""
        each = max(least, min(most, _CANDIDATES // (len(self._rarest) or 1)))
        common = [probe.match for probe in self._rarest if probe.rows > each and not probe.is_related]

        def all_of(*matches: str) -> str:
            return " AND ".join(f"({match})" for match in dict.fromkeys([*required, *matches]))

        # Rows with all the common words, or with the rarest two, are found however old they are.
        together = {all_of(*common), all_of(*common[:2])} if common else set()
        pool: set[int] = set()
        for match in together | {all_of(probe.match) for probe in self._rarest}:
            pool.update(latest := self._latest(match, each))
            if len(latest) >= each and match in together:
                pool.update(self._best(match))
        return pool, all(probe.rows <= each for probe in self._rarest)

    def scores(self, rows: Collection[int]) -> Scores:
        """Rows that match nothing are left out."""
        if not rows:
            return {}
        scores: Scores = {}
        among, first, last = json.dumps(sorted(rows)), min(rows), max(rows)
        weighed = max(_COMMON, min(probe.rows for probe in self._rarest))
        for term, match, count, rarity, share, is_related in self._rarest:
            # SQLite gives next to no weight to a word that half of the rows hold, so it gets ours.
            scale = rarity / max(math.log(math.expm1(rarity)), 1e-6) if count > _CANDIDATES else 1
            bm25 = f"{_BM25} * {scale}" if count <= weighed else rarity
            # Each spelling in an OR adds to SQLite's score, but related words must not outweigh the word.
            cap = (1.2 if is_related else 2.2) * rarity
            sql = f"""SELECT rowid, {term.weight * share} * ({rarity} + min({bm25}, {cap})) FROM fulltext
                WHERE fulltext MATCH ?2 AND rowid BETWEEN ?3 AND ?4 AND +rowid {AMONG}"""
            for row, score in self.db.execute(sql, (among, match, first, last)):
                if score > scores.setdefault(row, {}).get(term, 0):
                    scores[row][term] = score
        return scores

    @cached_property
    def _rarest(self) -> list[Probe]:
        """The probes of as many terms as are searched for, the rarest first."""
        probes = [probe for of_term in self.probes.values() for probe in of_term]
        probes.sort(key=lambda probe: (probe.is_related, probe.rows))
        terms = list(dict.fromkeys(probe.term for probe in probes))[:_MOST_TERMS]
        return [probe for probe in probes if probe.term in terms]

    def _count(self, match: str) -> int:
        return int(column(self.db, "SELECT count(*) FROM fulltext WHERE fulltext MATCH ?", match)[0])

    def _best(self, match: str) -> list[int]:
        """A decision counts double, so that it is there to be boosted. Among very many, only that counts."""
        score = _BM25 if self._rarest[0].rows <= _COMMON else 1
        sql = f"""SELECT rowid FROM fulltext WHERE fulltext MATCH ? AND +rowid {self.allowed}
            ORDER BY {score} * (1 + (+rowid IN (SELECT seq FROM decisions))) DESC, rowid DESC LIMIT 50"""
        return column(self.db, sql, match)

    def _latest(self, match: str, limit: int) -> list[int]:
        def between(first: int, end: int, condition: str = "1") -> list[int]:
            sql = f"""SELECT rowid FROM fulltext WHERE fulltext MATCH ? AND rowid >= ? AND rowid < ?
                AND +rowid {self.allowed} AND {condition} ORDER BY rowid DESC LIMIT ?"""
            return column(self.db, sql, match, first, end, limit)

        events = between(0, FIRST_PASSAGE)
        routine = f"SELECT count(*) FROM events WHERE seq {AMONG} AND NOT ({NOT_ROUTINE})"
        if len(events) == limit and column(self.db, routine, json.dumps(events))[0] > limit // 2:
            not_routine = f"EXISTS (SELECT 1 FROM events WHERE seq = fulltext.rowid AND {NOT_ROUTINE})"
            events += between(0, events[-1], not_routine)  # a program's notes must not use up the places
        bands = pairwise((FIRST_PASSAGE, FIRST_MEMORY, FIRST_TURN, END))
        return events + [row for first, end in bands for row in between(first, end)]


def best_first(totals: dict[int, float]) -> list[int]:
    """Of equals, the latest."""
    return sorted(sorted(totals, reverse=True), key=totals.__getitem__, reverse=True)
