"""Dates and times, as agents write them and as users type them.

A *stamp* is the writer's clock, as 2031-03-04T09:10. A *moment* is a stamp followed by its offset from UTC,
as 2031-03-04T09:10+09:00, or by nothing if that is unknown.
"""

import datetime
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from aimemory_vault.base.problems import WrongUsage

QUIET = datetime.timedelta(days=7)  # an open task with no event for so long may be abandoned

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<m>(?a:{'|'.join(_MONTHS)})[a-z]{{0,6}})\.?"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_DATES = (
    r"(?P<y>\d{4}) ?[-/.年년] ?(?P<m>\d\d?) ?[-/.月월] ?(?P<d>\d\d?)(?!\d)[日일]?",
    r"(?P<y>[12]\d{3})(?P<m>\d\d)(?P<d>\d\d)(?!\d)",
    rf"{_MONTH} {_DAY},? (?P<y>\d{{4}})",
    rf"{_DAY}[ -]{_MONTH},?[ -](?P<y>\d{{4}})",
    r"(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<y>\d{4}|\d\d)(?!\d)",
)
_WEEKDAY = r"(?:\(?(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\)?|[(（]\w{1,3}[)）])"
_TIME = (
    r"(?P<half>오전|오후|上午|下午)? ?(?P<h>\d\d?)[:：h](?P<min>\d\d)(?::(?P<s>\d\d)(?:[.,]\d{1,9})?)?(?!\d)"
    r"(?: ?(?P<ampm>[ap])\.?m\b\.?)?"
)
_ZONE = (
    r"(?: ?\(?(?P<zone>Z|UTC|GMT|[A-Z]{1,3}[SD]T|[A-Z]{2}T(?<!GET)(?<!PUT))(?![A-Za-z_])\)?)?"
    r"(?P<offset> ?(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?"
)
# In hours. Names with several meanings, such as CST and IST, are left out.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "HKT": 8, "SGT": 8} | {
    "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "EDT": -4, "EST": -5, "MDT": -6, "PDT": -7, "PST": -8,
}  # fmt: skip
UTC = "+00:00"


class Stamp(NamedTuple):
    date: str | None = None  # YYYY-MM-DD
    time: str | None = None  # HH:MM or HH:MM:SS
    doubt: str | None = None  # why a date that was there could not be read
    zone: str = ""  # its offset from UTC, as +09:00, if it states one

    def __str__(self) -> str:
        return f"{self.date}T{self.time}" if self.date and self.time else self.date or ""


def read_stamp(text: str) -> tuple[Stamp, str] | None:
    """The date or time with which the text starts, and the text after it."""
    date = doubt = time = None
    zone = ""
    rest = re.sub(rf"(?i)^{_WEEKDAY},? ", "", text)
    for pattern in _DATES:
        if match := re.match(pattern, rest, re.IGNORECASE):
            date, doubt = _date_of(match)
            rest = rest[match.end() :]
            break
    gap = rf"(?:\.? ?{_WEEKDAY})?(?:[T_]|[\s,.]*(?:at |[-–—@~] ?)?)" if date or doubt else ""
    if match := re.match(f"(?i:{gap}{_TIME}){_ZONE}", rest):
        time = _time_of(match)
        zone = _zone_of(match, time) if time else ""
        rest = rest[match.end() :]
    return (Stamp(date, time, doubt, zone), rest) if date or doubt or time else None


@lru_cache(maxsize=1024)
def is_date(text: str) -> bool:
    try:
        return datetime.date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def date_in(text: str) -> str | None:
    """The first date in a file name or a sentence, as 2031-03-04 or 20310304."""
    found = re.findall(r"(\d{4})-(\d\d)-(\d\d)|(?<![^\W_])(20\d\d)(\d\d)(\d\d)(?!\d)", text)
    return next(filter(is_date, ("-".join(filter(None, parts)) for parts in found)), None)


def days_after(date: str, days: int) -> str:
    try:
        return (datetime.date.fromisoformat(date) + datetime.timedelta(days)).isoformat()
    except OverflowError:
        return date


def split_moment(moment: str) -> tuple[str, str]:
    """Its stamp and its offset."""
    return (moment[:-6], moment[-6:]) if len(moment) > len("2031-03-04T09:10:11") else (moment, "")


def in_utc(stamp: str, zone: str) -> str:
    """The stamp that a clock in UTC showed. A date alone stands for its first minute."""
    if stamp and zone != UTC:
        with suppress(OverflowError):
            moment = datetime.datetime.fromisoformat(f"{stamp}T00:00"[:16] + zone)
            return moment.astimezone(datetime.UTC).isoformat()[:16] + stamp[16:]
    return stamp


def on_one_clock(*moments: str) -> list[str]:
    """Stamps that can be compared: in UTC if all the offsets are known, else as they were written."""
    pairs = list(map(split_moment, moments))
    is_known = all(zone for _, zone in pairs)
    return [in_utc(stamp, zone) if is_known else stamp for stamp, zone in pairs]


def later(moment: str, other: str) -> str:
    first, second = on_one_clock(moment, other)
    return moment if first > second else other


def on_this_clock(moment: str) -> str:
    """The stamp that this machine's clock showed, to compare with `ago`."""
    stamp, zone = split_moment(moment)
    if zone:
        with suppress(OverflowError, OSError, ValueError):
            return f"{datetime.datetime.fromisoformat(moment).astimezone():%Y-%m-%dT%H:%M}{stamp[16:]}"
    return stamp


def spoken(stamp: str | None) -> str:
    """A stored stamp as people write it."""
    return stamp[:16].replace("T", " ") if stamp else "undated"


def today() -> str:
    return datetime.date.today().isoformat()


def ago(span: datetime.timedelta) -> str:
    """The stamp of that moment."""
    return f"{datetime.datetime.now() - span:%Y-%m-%dT%H:%M}"


def read_day(text: str, ahead: bool = False) -> str:
    """2031-03-04, today, yesterday, tomorrow, or 7d: seven days ago, or with `ahead` from now."""
    words = text.strip().lower()
    days = {"yesterday": -1, "today": 0, "tomorrow": 1}.get(words)
    if span := re.fullmatch(r"\+?(\d{1,5})d" if ahead else r"(\d{1,5})d", words):
        days = int(span[1]) if ahead else -int(span[1])
    if days is not None:
        return days_after(today(), days)
    read = read_stamp(text.strip())
    if not read or not read[0].date or read[1].strip():
        reason = (read and read[0].doubt) or f"'{text[:40]}' is not a date"
        hint = f"write YYYY-MM-DD, today, {'tomorrow' if ahead else 'yesterday'} or 7d"
        raise WrongUsage("bad_date", reason, hint)
    return read[0].date


def _date_of(match: re.Match[str]) -> tuple[str | None, str | None]:
    parts = match.groupdict()
    if "a" in parts:
        month, day = sorted((int(parts["a"]), int(parts["b"])))
        if len(parts["y"]) < 4 or month < day <= 12:
            return None, f"the date {match[0]} can be read in more than one way"
    else:
        name, day = parts["m"], int(parts["d"])
        month = int(name) if name.isdecimal() else _MONTHS.index(name[:3].lower()) + 1
    date = f"{int(parts['y']):04}-{month:02}-{day:02}"
    return (date, None) if is_date(date) else (None, f"{match[0]} is not a date")


def _zone_of(match: re.Match[str], time: str) -> str:
    if not match["offset"]:
        return f"{_ZONES[match['zone']]:+03}:00" if match["zone"] in _ZONES else ""
    hours, minutes = int(match["zh"]), int(match["zm"] or 0)
    zone = f"{match['sign']}{hours:02}:{minutes:02}"
    is_iso = match["zone"] or match["s"] or match[0].startswith("T")
    may_be_a_span = match["offset"].startswith("-") and not is_iso and zone[1:] > time  # 09:10-10:30
    return "" if may_be_a_span or hours > 14 or minutes not in (0, 30, 45) else zone


def _time_of(match: re.Match[str]) -> str | None:
    hour, minute, second = int(match["h"]), int(match["min"]), int(match["s"] or 0)
    half = (match["ampm"] or match["half"] or "").lower()
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in ("p", "오후", "下午") else 0)
    if hour > 23 or minute > 59 or second > 59:
        return None
    return f"{hour:02}:{minute:02}" + (f":{second:02}" if match["s"] else "")
