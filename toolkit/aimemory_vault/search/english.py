"""What search knows of English beyond the stemmer: small words, related words, and names of days."""

import datetime
import re

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|sept|{'|'.join(month[:3] for month in _MONTHS)})\.?"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_WAYS = (  # the fullest first
    rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])(?:-{_DAY})?",
    rf"{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?",
    rf"{_MONTH} {_DAY}(?:, ?{_YEAR}| (?P<bare_year>(?:19|20)\d\d))?",
    rf"{_MONTH},? {_YEAR}",
    rf"(?P<month>{'|'.join(month for month in _MONTHS if month != 'may')}|(?<=\bin )may)",
    rf"(?<=\bin ){_YEAR}",
    r"(?P<recent>today|yesterday)",
)
_COULD_NAME_A_DAY = r"\d|day|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"


def _groups(text: str) -> list[list[str]]:
    return [group.split() for group in text.split(",")]


# They count only in a query that has nothing else. A few are Korean or Chinese.
SMALL_WORDS = frozenset(
    """a about after again all already also am an and any anybody anyone anything are as at be because been
    before being both but by ca can could did discuss discussed do does doing during ever for from get got
    had happen happened has have he her here him his how i if in instead into is it its just know many may
    me mention mentioned might much must my no nor not of on or our out over per please said say she should
    so some someone something such talk talked tell than that the their them then there these they this
    those to too up us use used uses using very was we were what when where whether which while who whose
    why will with wo would yet you your
    왜 언제 어디 어디서 누가 무엇 무슨 어떤 어떻게 얼마나 什么 为什 怎么 如何 是否 我们 哪里 哪个
    """.split()  # noqa: SIM905
)
# Any day's work on any project is asked for in these, so they do not tell what a prompt is about.
_CHORES = frozenset(
    """add address again ahead all also branch bug build change check clean cleanup code comment commit
    conflict continue correct create current delete diff doc docs done error example explain fail failing
    failure feedback file find fix follow format function go good handle help implement import improve issue
    keep last latest let like line lint linter look main make master merge method module more move need new
    next now ok okay open option pass plan please pr problem pull push readme rebase refactor remove rename
    reply repo request resolve review run same see should show simple simpler sort start still summarise
    summarize summary sure test thank thing think try unit unused update use want warning way work write yes
    """.split()  # noqa: SIM905
)
# Forms that the stemmer does not bring together.
_FORMS = _groups(
    """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, choose chose chosen choice, come came, decide decided decision decisions, draw drew drawn,
    drive drove driven, eat ate eaten, fail failed failure failures, fall fell fallen, feel felt, find found,
    fly flew flown, forget forgot forgotten, freeze froze frozen, give gave given, go went gone,
    grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, lead led, lose lost,
    make made, mean meant, meet met, pay paid, run ran, see saw seen, sell sold, send sent, speak spoke,
    spend spent, stick stuck, take took taken, teach taught, think thought, throw threw thrown, try tried,
    win won, write wrote written, rewrite rewrote rewritten, overwrite overwrote overwritten,
    rebuild rebuilt, child children, index indices, person people, analyse analyze analysis,
    verify verified verification"""
)
# Words that people who build software use for one another.
_RELATED = _groups(
    """delete remove drop erase purge, create add introduce, change modify edit update, fix repair mend solve
    resolve, bug defect fault error, fail crash broken, stop abort cancel kill halt terminate,
    start begin launch, finish complete done, unfinished incomplete partial, hang stall stuck freeze,
    block stuck, refuse reject deny forbidden, accept approve, allow permit, choose pick select decide,
    postpone defer delay, revert undo rollback, replace swap switch, retry resume restart, upgrade bump,
    check verify validate confirm, investigate diagnose debug, reason cause, result outcome finding,
    slow sluggish latency bottleneck, fast quick speed, performance speed throughput, big large huge,
    small tiny, limit cap maximum quota, reduce shrink shorten lower, increase raise, duplicate twice double,
    wrong incorrect mistake, flaky intermittent unstable, old obsolete stale outdated deprecated,
    save store persist keep, fetch download retrieve, send push upload, show display render,
    deploy release ship publish, config configuration setting option, parameter argument flag,
    folder directory dir, repo repository, db database, doc documentation readme, env environment,
    dependency package library, login signin authentication auth, permission authorization privilege,
    secret credential password, memory ram, disk storage, image picture photo, mobile phone,
    frontend ui, backend server, endpoint route api, webhook callback, function method, field column,
    notify notification alert remind, warn caution, user customer client, cost price, money currency,
    design architecture, plan proposal, concurrent parallel simultaneous, timeout expire deadline,
    log record trace, benchmark measure profile, colour color, behaviour behavior, licence license,
    optimise optimize, initialise initialize, serialise serialize, grey gray"""
)


def is_chore(word: str) -> bool:
    stems = {word.lower().removesuffix(ending) for ending in ("", "s", "es", "ed", "ing")}
    return any(stem in _CHORES or f"{stem}e" in _CHORES for stem in stems)


def forms_of(word: str) -> list[str]:
    """`chose` gives choose, chose, chosen and choice; a regular word gives itself."""
    return next((group for group in _FORMS if word in group), [word])


def related_to(word: str) -> list[str]:
    """`removed` gives delete, drop, erase and purge."""
    bases = set(forms_of(word))
    for ending in ("s", "es", "ed", "ing"):
        if word.endswith(ending) and len(stem := word.removesuffix(ending)) > 2:
            bases |= {stem, f"{stem}e", stem.removesuffix(stem[-2]), f"{stem.removesuffix('i')}y"}
    others = (other for group in _RELATED if not bases.isdisjoint(group) for other in group)
    return [form for other in dict.fromkeys(others) if other not in bases for form in forms_of(other)]


def one_edit_from(word: str) -> set[str]:
    """With a letter dropped, added or changed, or two swapped. The first letter is seldom the wrong one."""
    edits = set()
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        edits |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        for letter in "abcdefghijklmnopqrstuvwxyz":
            edits |= {head + letter + tail, head + letter + tail[1:]}
    return edits - {word}


def day_words(date: str) -> str:
    """How the index holds a date, or the known parts of one: `0y2031 0m03 0d04`, which no one would type."""
    parts = zip("ymd", date[:10].split("-"), strict=False)
    return " ".join(f"0{unit}{part}" for unit, part in parts if part.isdigit())


def named_days(query: str, today: datetime.date) -> tuple[dict[str, str], str]:
    """Each date as it was typed, with a pattern such as `....-03-04`; and the query without them."""
    found: dict[str, str] = {}

    def take(match: re.Match[str]) -> str:
        found[match[0]] = _meant(match.groupdict(""), today)
        return " "

    if re.search(_COULD_NAME_A_DAY, query.lower()):  # the patterns take a while to compile
        for way in _WAYS:
            # A date within a path or a name is part of that word.
            query = re.sub(rf"(?ai)(?<![^\s(]){way}(?:'s)?(?=[.,;:?!)]*(?:\s|$))", take, query)
    return found, query


def _meant(parts: dict[str, str], today: datetime.date) -> str:
    if recent := parts.get("recent", "").lower():
        return str(today if recent == "today" else today - datetime.timedelta(days=1))
    month, day = parts.get("month", "").lower(), parts.get("day", "")
    if month.isalpha():
        month = next(f"{number:02}" for number, name in enumerate(_MONTHS, 1) if name.startswith(month))
    year = parts.get("year") or parts.get("bare_year")
    return f"{year or '....'}-{month or '..'}-{day.zfill(2) if day else '..'}"
