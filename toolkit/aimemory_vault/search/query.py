"""Text as the search index holds it, and a query as terms that FTS5 cannot misread.

SQLite splits words, drops accents and stems. What it cannot do is done here first: runs of CJK
become overlapping pairs, and identifiers are also indexed by their parts.
"""

import datetime
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from aimemory_vault.base.classes import dataclass
from aimemory_vault.base.patterns import regex
from aimemory_vault.documents.phrases import FUNCTION_WORDS
from aimemory_vault.search.english import SMALL_WORDS, day_words, forms_of, is_chore, named_days, related_to

# These two are compiled only for text that is not ASCII: wide classes take milliseconds.
_RUN = r"([^\W\x00-\u3040\ud7a4-\U0001ffff]+)"  # of kana, Han or Hangul
_PARTICLE = r"(?<=..)(?:에서는?|으로|에게|까지|부터|[했하됐되인][가-힣]{0,3}|[은는이가을를의에로와과도만])$"

_ENCODED = r"(?a)(?<![\w+/=-])(?:[\w+/=-]{60,}+(?:[\s>]|\\n){0,20}+)++"
_NARROW = r"(?m)^(?:[A-Za-z0-9+/]{16,59}+\r?\n)++"
_ENCODED_CHARS = 20_000
_TOKEN = regex(r"[^\W_]+")
_HUMP = regex(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CAMEL = regex(r"\b[A-Za-z0-9_]{0,80}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2})\w*")
_LANGUAGE = regex(r"(?<![A-Za-z0-9])([CcFfGg])(\+\+|#)")
_ENDING = r"(?<=...)(?:ing|ions?|ies|e[ds]|ly|[esy])$"
_PHRASE = regex(r'"([^"]+)"')
_CLITIC = regex(r"(?i)(?<=\w)(?:n't|'(?:s|re|ve|ll|d|m))\b")
_QUOTES = str.maketrans("“”„「」’", '"""""\'')

TOPIC_CHARS = 600  # of a longer prompt, the start


@dataclass(eq=False)  # as a key of many scores, it is quicker to hash by identity
class Term:
    word: str  # as it was typed
    match: str  # an FTS5 expression
    needles: tuple[str, ...]  # what to look for in folded text, to choose a snippet
    weight: float = 1
    required: bool = False
    looser: str | None = None  # an expression that also finds near misses
    related: tuple[str, ...] = ()  # other words for the same thing
    days: str = ""  # if it names a date, a pattern for it


def read_query(query: str, today: datetime.date) -> list[Term]:
    """Quoted phrases are required. Small words count only when there is nothing else."""
    query = unicodedata.normalize("NFKC", query).translate(_QUOTES)
    phrases = [
        Term(text, match, (fold(text.strip()),), required=True)
        for text in _PHRASE.findall(query)
        if (match := _phrase(text))
    ]
    days, rest = named_days(_PHRASE.sub(" ", query), today)
    dates = [
        Term(text, f'{_phrase(text)} OR "{day_words(meant)}"', (fold(text),), days=meant)
        for text, meant in days.items()
    ]
    rest = re.sub(r"[,;?!()]", " ", _CLITIC.sub("", rest))
    pieces = [piece.strip("\"'.:") for word in rest.split() for piece in _pieces(word)]
    terms = [term for piece in pieces for term in _terms_of(piece)]
    for pair in pairwise(terms):  # in `web hook`, each word takes `webhook` as a near miss
        joined = "".join(term.word.lower() for term in pair)
        for term in pair if _is_plain(joined) and pair[0].word.lower() not in SMALL_WORDS else ():
            term.looser = f'{term.looser or term.match} OR "{joined}"'
    telling = [t for t in terms if t.word.lower() not in SMALL_WORDS]
    chosen = phrases + dates + telling or terms
    return list({term.match: term for term in reversed(chosen)}.values())[::-1]


def topic_of(text: str) -> list[Term]:
    """The terms that say what a prompt or an error is about. None if they are too few to tell."""
    terms = read_query(text[:TOPIC_CHARS], datetime.date.today())
    telling = [t for t in terms if not (is_chore(t.word) or t.word.lower() in FUNCTION_WORDS or t.days)]
    return telling if len(terms) >= 3 and len(telling) >= 2 else []


def respelt_as(word: str) -> Term:
    """A guess weighs less."""
    return replace(_terms_of(word)[0], weight=0.7, related=())


def any_of(words: Iterable[str]) -> str:
    return " OR ".join(f'"{word}"' for word in words)


def indexed(text: str) -> str:
    text = without_encoded_data(text)
    if "++" in text or "#" in text:
        text = _LANGUAGE.sub(lambda m: m[1] + ("sharp " if m[2] == "#" else "plusplus "), text)
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(_RUN, lambda run: f" {' '.join(_pairs(run[0]))} {run[0][-1]} ", text)


def identifier_parts(text: str) -> str:
    """`refresh Token` for each `refreshToken`."""
    return " ".join(_HUMP.sub(" ", name) for name in _CAMEL.findall(without_encoded_data(text)))


def without_encoded_data(text: str) -> str:
    """A long stretch of base64 or hex, on one line or wrapped, is cut to its start. Line numbers stay."""
    if len(text) <= _ENCODED_CHARS:
        return text
    text = re.sub(_NARROW, lambda run: _start_of(run[0]) if _has_pluses(run[0]) else run[0], text)
    return re.sub(_ENCODED, lambda run: _start_of(run[0]), text)


def fold(text: str) -> str:
    """Lower case without accents, and of the same length, so that a place in it is a place in the text."""
    if text.isascii():
        return text.lower()
    bare = {ord(c): (unicodedata.normalize("NFD", c) if c < "\u2000" else c).lower()[0] for c in set(text)}
    return text.translate(bare)


def excerpt(text: str, terms: Sequence[Term], width: int) -> str:
    """At most `width` characters and two ellipses, from the stretch that holds the most terms."""
    if len(text) <= width:
        return text
    text = unicodedata.normalize("NFC", text)
    folded = fold(text)
    places = sorted(
        (at, term.word)
        for term in terms
        for at in _places(folded, term.needles) or _places(folded, term.related)
    )
    lead = width // 5

    def terms_from(index: int) -> int:
        end = bisect_left(places, (places[index][0] + width - 2 * lead, ""))
        return len({word for _, word in places[index:end]})

    best = places[max(range(len(places)), key=terms_from)][0] if places else 0
    start = max(0, min(best - lead, len(text) - width))
    end = start + width
    if start and (space := text.find(" ", start, min(best, start + lead))) >= 0:
        start = space + 1
    if end < len(text) and (space := text.rfind(" ", end - lead, end)) >= 0:
        end = space
    return f"{'…' if start else ''}{text[start:end].strip()}{'…' if end < len(text) else ''}"


def _places(folded: str, needles: Sequence[str]) -> list[int]:
    """The first few of each."""
    found: list[int] = []
    for needle in set(needles):
        at = -1
        for _ in range(20):
            if (at := folded.find(needle, at + 1)) < 0:
                break
            found.append(at)
    return found


def _has_pluses(run: str) -> bool:
    """One in 64 of base64's characters is a plus. A list of hashes or names has none."""
    return run.count("+") * 128 > len(run)


def _start_of(run: str) -> str:
    return run if len(run) <= _ENCODED_CHARS else run[:1000] + "\n" * run.count("\n", 1000) + " "


def _is_cjk(word: str) -> bool:
    return not word.isascii() and bool(re.match(_RUN, word))


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _phrase(text: str) -> str:
    """Only letters and digits get between the quotes, so nothing typed is ever syntax."""
    tokens = _TOKEN.findall(indexed(text).lower())
    if not tokens:
        return ""
    # The index ends each CJK run with its last character, but in a record the run may go on.
    return f'"{" ".join(tokens)}"' + "*" * _is_cjk(tokens[-1])


def _pieces(word: str) -> list[str]:
    """A word's CJK runs and what lies between them, without the particle in `README를`."""
    pieces = [word] if word.isascii() else list(filter(None, re.split(_RUN, word)))
    is_particle = len(pieces) > 1 and re.sub(_PARTICLE, "", f"..{pieces[-1]}") == ".."
    return pieces[:-1] if is_particle else pieces


def _terms_of(word: str) -> list[Term]:
    if _is_cjk(word):
        return _cjk_terms(word)
    whole = _phrase(word)
    if not whole:
        return []
    parts = _TOKEN.findall(indexed(_HUMP.sub(" ", word)).lower())
    if len(parts) > 1:
        spellings = dict.fromkeys([whole, f'"{" ".join(parts)}"', f'"{"".join(parts)}"'])
        near = " ".join(f'"{part}"' for part in parts)
        needles = (fold(word), *(fold(joint.join(parts)) for joint in ("", "_", " ", "-")))
        # The words of `cold-start` may stand apart; the parts of a path or of `gpt-5` may not.
        looser = f"NEAR({near}, 4)" if re.sub("[-_]", "", word).isalpha() else None
        return [Term(word, " OR ".join(spellings), needles, looser=looser)]
    part, forms = parts[0], forms_of(parts[0])
    needles = (fold(word), *(fold(re.sub(_ENDING, "", form)) for form in forms))
    term = Term(word, any_of(forms), needles, related=tuple(related_to(part)))
    if len(word) >= 4:
        cuts = range(1, len(part) - 1) if _is_plain(part) else ()  # `email` may be `e-mail` in a record
        halves = [(part[:at], part[at:]) for at in cuts if part[:at] not in SMALL_WORDS]
        term.looser = " OR ".join([term.match, f"{whole}*", *(f'"{first} {rest}"' for first, rest in halves)])
        term.needles += tuple(joint.join(pair) for pair in halves for joint in " -")
    return [term]


def _is_plain(word: str) -> bool:
    return word.isascii() and word.isalpha() and len(word) <= 20


def _cjk_terms(run: str) -> list[Term]:
    """Nothing marks where its words end, so each pair counts, and the whole run counts again."""
    if run in SMALL_WORDS:
        return [Term(run, _phrase(run), (run,))]
    run = re.sub(_PARTICLE, "", run)
    if len(run) == 1:
        return [Term(run, f'"{run}"*', (run,), 0.3)]
    whole = Term(run, f'"{" ".join(_pairs(run))}"', (run,))
    return [whole, *(Term(pair, f'"{pair}"', (pair,), 0.5) for pair in _pairs(run) if len(run) > 2)]
