"""Which rows of the full-text index answer a query best.

1. Rows are scored by their own words, term by term (matching.py).
2. The best lend a share of each term's score to their neighbours. For each term a row keeps the better
   of its own and what it was lent, so an answer gains the words of its question.
3. The sum is boosted by what kind of record it is, and by whether the query names its author or day.
4. With search by meaning, that score is blended with how close the record is to the query.
5. What supersedes a row is put before it.

An event's neighbours are what was said just before and after it, within the hour, on its branch and in
its task. So another worktree's events, a parallel agent's task, lists of files and a dispatcher's notes
are stepped over. A task's title and prompt also speak for all that is said in the task.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from aimemory_vault.base.database import AMONG, Db, column
from aimemory_vault.base.vault import Vault
from aimemory_vault.log.listing import Selection, as_json, event_clauses, joined, shared_clauses
from aimemory_vault.log.tables import NOT_ROUTINE
from aimemory_vault.memory import decisions
from aimemory_vault.search.index import ANY_ROW, FIRST_PASSAGE, SAYS_SOMETHING
from aimemory_vault.search.matching import Matcher, Scores, best_first
from aimemory_vault.search.query import Term, respelt_as
from aimemory_vault.search.suggestions import respellings
from aimemory_vault.search.vectors import Closeness, closeness_to

_LENDERS = 50
_FLOOR = 0.2  # of the best score; below it, a match is chance
_STRONG = 0.5  # the share of a query that a good hit holds, or else its cosine

# How much of a record's match counts for those before and after it, the nearest first.
_BEFORE = (0.4, 0.3)
_AFTER = (0.6, 0.4)
_AFTER_A_QUESTION = (0.8, 0.4)
_IN_ITS_TASK = (0.5,) * 12
_BESIDE_A_TURN = 0.4
_REACH = 200  # events of the merged log in which neighbours are looked for

# A prompt is logged before the task that it begins.
_TASK = """coalesce(CASE type WHEN 'PROMPT' THEN (
    SELECT CASE next.type WHEN 'WORK_START' THEN next.task END FROM events next
    WHERE next.agent = e.agent AND next.seq > e.seq AND next.branch IS e.branch ORDER BY next.seq LIMIT 1
    ) END, task)"""

_FULL_LENGTH = 150  # characters; a shorter record has less to tell, although BM25 favours it
# Agents' ids hold these, but a question seldom means the agent by them.
_NOT_NAMES = frozenset({"agent", "bot", "cli", "code", "flash", "max", "mini", "preview", "pro", "user"})

# Each row's author, day and length, and the boost for its kind.
_FACTS = f"""
    SELECT seq, agent, date, length(body), CASE
        WHEN type LIKE 'MEMORY%' OR NOT ({NOT_ROUTINE}) THEN 0.3
        WHEN type LIKE 'FILES%' THEN 0.8
        WHEN EXISTS (SELECT 1 FROM decisions WHERE decisions.seq = events.seq) THEN 1.25
        ELSE 1 END
    FROM events WHERE seq {AMONG}
    UNION ALL SELECT id, agent, date, length(title) + length(text), CASE
        WHEN text = '' OR path LIKE 'Memory/%' THEN 0.5
        WHEN kind = 'session' THEN 0.8
        WHEN kind != 'memory' THEN 1
        WHEN EXISTS (SELECT 1 FROM memories m WHERE m.path = passages.path AND m.line = passages.line
            AND json_extract(data, '$.expires') < date('now', 'localtime')) THEN 0.5
        ELSE 1.4 END
    FROM passages WHERE id {AMONG}"""

# The rows of superseded events, memory entries and relayed decisions, with the id of each.
_SUPERSEDED = """
    SELECT e.seq, target FROM supersessions CROSS JOIN events e ON e.id = target
    UNION SELECT p.id, target FROM memories m CROSS JOIN supersessions ON target = m.id
        CROSS JOIN passages p ON p.path = m.path AND p.line = m.line
    UNION SELECT p.id, target FROM supersessions CROSS JOIN handoff_events ON event = target
        CROSS JOIN handoffs h ON h.key = handoff CROSS JOIN passages p ON p.path = h.document
        WHERE json_extract(h.data, '$.type') = 'DECISION_RELAY'"""

# A passage's file is its own document, its memory entry's evidence, or one that its turn changed.
_IS_ABOUT_FILES = """EXISTS (SELECT 1 FROM json_each(?) f WHERE f.value = 'AIMemory/' || passages.path
    OR EXISTS (SELECT 1 FROM memory_evidence e JOIN memories m USING (path, id)
        WHERE target = f.value AND m.path = passages.path AND m.line = passages.line)
    OR EXISTS (SELECT 1 FROM session_files c JOIN session_turns t USING (key, turn)
        WHERE c.path = f.value AND t.line = passages.line
            AND 'captured/' || key || '.log' = passages.path))"""


class Ranking:
    def __init__(
        self, db: Db, vault: Vault, query: str, terms: Sequence[Term], selection: Selection, at_least: int
    ) -> None:
        self.db, self.matcher = db, Matcher(db, terms, _allowed_rows(db, selection))
        self.missing = [term for term in terms if term.weight == 1 and not self.matcher.holders(term)]
        self.respelt = self._respell()
        self.terms = list(self.matcher.probes)
        self.indirect: set[int] = set()  # rows that hold no word of the query, but answer one that does
        self._authors = _named_authors(db, terms)
        self._days = "|".join(term.days for term in terms if term.days)
        self._boosts: dict[int, float] = {}

        required = [term.match for term in terms if term.required]
        pool, self.is_whole = self.matcher.candidates(at_least, required=required)
        scores = _above_floor(self.matcher.scores(pool))
        if len(terms) > 1:  # a query of one word asks where that word is
            scores = _above_floor(self._with_lent(scores, pool if required else None))
        totals = self._totals(scores)
        self.is_weak = all(self._share_held(scores[row]) < _STRONG for row in best_first(totals)[:3])
        self.closeness = closeness_to(db, vault, self._without_authors(query))
        if self.closeness:
            near = [] if required else self.closeness.nearest(max(at_least, 100), 0.2, self.matcher.allowed)
            totals = self._blended(totals, self.closeness, near)
        self.indirect &= scores.keys()
        self.by_meaning = totals.keys() - scores.keys()
        self.rows = list(dict.fromkeys(self._with_successors(best_first(totals))))

    def _respell(self) -> dict[str, str]:
        unknown = [term for term in self.missing if not (term.required or term.days or term.related)]
        respelt = respellings(self.db, [term.word for term in unknown])
        for term in unknown:
            if term.word in respelt:
                del self.matcher.probes[term]
                guess = respelt_as(respelt[term.word])
                self.matcher.probes[guess] = list(self.matcher.probes_for(guess))
        return respelt

    def _with_lent(self, scores: Scores, pool: set[int] | None) -> Scores:
        """No row outside `pool` is brought in. Terms that say who or when, and not what, are not lent."""
        lent: Scores = {}
        answers = set()
        for lender in best_first(self._totals(scores))[:_LENDERS]:
            own = {t: score for t, score in scores[lender].items() if t not in self._authors and not t.days}
            for row, share, is_answer in _neighbours(self.db, lender) if own else ():
                lent[row] = _better_of(lent.get(row, {}), {t: share * score for t, score in own.items()})
                if is_answer:
                    answers.add(row)
        others = lent.keys() - scores.keys()
        others = set(self._allowed(others)) if pool is None else others & pool
        scores |= self.matcher.scores(others)
        self.indirect = (others & answers) - scores.keys()
        for row in (lent.keys() & scores.keys()) | self.indirect:
            scores[row] = _better_of(scores.get(row, {}), lent[row])
        return scores

    def _totals(self, scores: Scores) -> dict[int, float]:
        return self._boosted({row: sum(of_row.values()) for row, of_row in scores.items()})

    def _boosted(self, totals: dict[int, float]) -> dict[int, float]:
        authors = {agent for agents in self._authors.values() for agent in agents}
        new = json.dumps(list(totals.keys() - self._boosts.keys()))
        for row, agent, date, length, boost in self.db.execute(_FACTS, (new,)):
            boost *= (min(length + 1, _FULL_LENGTH) / _FULL_LENGTH) ** 0.2
            boost *= 1.6 if agent in authors else 1
            self._boosts[row] = boost * (2 if self._days and re.match(self._days, date or "") else 1)
        return {row: total * self._boosts[row] for row, total in totals.items()}

    def _share_held(self, scores: dict[Term, float]) -> float:
        """How much of the query a row holds. Rare words count for more, and a missing one is the rarest."""
        worth = {t: t.weight * self.matcher.rarity(self.matcher.holders(t) or 1) for t in self.terms}
        # A word of its own scores about twice its rarity; a lent or related one, a share of that.
        return sum(min(worth[term], score / 2) for term, score in scores.items()) / sum(worth.values())

    def _without_authors(self, query: str) -> str:
        """A name says whose record is wanted, and would draw the query to those that speak of that author."""
        for term in self._authors:
            query = re.sub(rf"(?<!\w){re.escape(term.word)}(?:['’]s)?(?!\w)", "", query)
        return " ".join(query.split())

    def _blended(self, words: dict[int, float], closeness: Closeness, near: list[int]) -> dict[int, float]:
        """Each of the two is scaled to a top of 1. A row that has no vectors yet has its words for both."""
        cosines, share = closeness.of({*words, *near}), 0.7 if self.is_weak else 0.4
        known = {row: max(c - closeness.usual, 0) for row, c in cosines.items() if c is not None}
        meaning = self._boosted(known)
        top_words, top_meaning = (max(scores.values(), default=0) or 1 for scores in (words, meaning))
        blended = {}
        for row in cosines:
            by_words = words.get(row, 0) / top_words
            by_meaning = meaning[row] / top_meaning if row in meaning else by_words
            blended[row] = (1 - share) * by_words + share * by_meaning
        self.is_weak &= all((cosines[row] or 0) < _STRONG for row in best_first(blended)[:3])
        return blended

    def _with_successors(self, rows: list[int]) -> Iterator[int]:
        """They precede a superseded row, even if they do not match."""
        superseded = dict(self.db.execute(_SUPERSEDED))
        for row in rows:
            if row in superseded:
                later = decisions.successors_of(self.db, superseded[row])
                yield from self._allowed(event.seq for event in reversed(later))
            yield row

    def _allowed(self, rows: Iterable[int]) -> list[int]:
        sql = f"SELECT value FROM json_each(?) WHERE value {self.matcher.allowed} ORDER BY key"
        return column(self.db, sql, json.dumps(list(rows)))


def _above_floor(scores: Scores) -> Scores:
    totals = {row: sum(of_row.values()) for row, of_row in scores.items()}
    floor = _FLOOR * max(totals.values(), default=0)
    return {row: scores[row] for row, total in totals.items() if total >= floor}


def _better_of(one: dict[Term, float], other: dict[Term, float]) -> dict[Term, float]:
    return one | {term: score for term, score in other.items() if score > one.get(term, 0)}


def _neighbours(db: Db, row: int) -> list[tuple[int, float, bool]]:
    """Each with its share, and whether it answers a question, a prompt or a task."""
    if row >= FIRST_PASSAGE:  # only a session's turns have any
        sql = """SELECT id, ?2, FALSE FROM passages WHERE id IN (?1 - 1, ?1 + 1) AND kind = 'session'
            AND path = (SELECT path FROM passages WHERE id = ?1)"""
        return db.execute(sql, (row, _BESIDE_A_TURN)).fetchall()
    sql = f"""SELECT type, stamp, branch, {_TASK}, instr(body, '?') OR instr(body, '？')
        FROM events e WHERE seq = ? AND (type GLOB 'FILES*' OR {SAYS_SOMETHING})"""
    if not (found := db.execute(sql, (row,)).fetchone()):
        return []
    kind, stamp, branch, task, asks = found

    def said(step: int, hours: int, shares: tuple[float, ...]) -> list[tuple[int, float, bool]]:
        sql = f"""SELECT seq, coalesce(abs(julianday(stamp) - julianday(?)) * 24, 0) FROM events e
            WHERE seq BETWEEN ? AND ? AND branch IS ? AND {SAYS_SOMETHING} AND {_TASK} IS ?
            ORDER BY seq {"ASC" if step > 0 else "DESC"} LIMIT ?"""
        first, last = sorted((row + step, row + step * _REACH))
        rows = db.execute(sql, (stamp, first, last, branch, task, len(shares))).fetchall()
        return [
            (seq, share, shares is _IN_ITS_TASK or share == _AFTER_A_QUESTION[0])
            for (seq, apart), share in zip(rows, shares, strict=False)
            if apart <= hours
        ]

    if task and kind in ("PROMPT", "WORK_START"):
        return said(1, 24, _IN_ITS_TASK)
    return said(1, 1, _AFTER_A_QUESTION if asks or kind == "PROMPT" else _AFTER) + said(-1, 1, _BEFORE)


def _named_authors(db: Db, terms: Sequence[Term]) -> dict[Term, list[str]]:
    """`codex`, `gpt-5` and `gpt-5-codex` all name gpt-5-codex."""
    agents, named = column(db, "SELECT name FROM agents WHERE NOT routine"), {}
    for term in terms:
        word = term.word.lower()
        found = [agent for agent in agents if f"-{word}-" in re.sub("[ _/]", "-", f"-{agent.lower()}-")]
        if found and len(word) > 1 and word[0].isalpha() and word not in _NOT_NAMES:
            named[term] = found
    return named


def _allowed_rows(db: Db, selection: Selection) -> str:
    """What a row's number must be to fit, in SQL."""
    if selection == Selection():
        return ANY_ROW
    db.execute("CREATE TEMP TABLE allowed (id INTEGER PRIMARY KEY)")
    if selection.kind in (None, "event"):
        condition, parameters = joined(event_clauses(selection))
        db.execute(f"INSERT INTO allowed SELECT seq FROM events WHERE {condition}", parameters)
    own = {_IS_ABOUT_FILES: as_json(selection.files), "kind = ?": selection.kind}
    condition, parameters = joined(shared_clauses(selection) | own)
    db.execute(f"INSERT INTO allowed SELECT id FROM passages WHERE {condition}", parameters)
    return "IN allowed"
