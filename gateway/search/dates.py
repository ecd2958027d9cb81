"""Reads the period that a query names, such as "in May 2026", "letzte Woche" or "先週".

Each language's `[dates]` table lists its months, weekdays, numbers from one to ten and units, and gives one
or more patterns for each form in `_FORMS`. In a pattern, `{month}` and the like stand for those words.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, partial

from dateutil.relativedelta import relativedelta

from gateway.search import languages
from gateway.search.folding import fold
from gateway.search.languages import Language

_LENGTHS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_UNITS = list(_LENGTHS)
_LISTS = {"month": "months", "weekday": "weekdays", "count": "numbers", "unit": "units"}
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_NUMERIC = (
    rf"(?<![\da-z]){_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?(?![\da-z])",
    rf"(?<![\da-z])(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}(?![\da-z])",
)
_ALSO_WORDS = ("may", "march", "mar", "jan", "Jan")
"""As written, these are as often a verb or a name as a month."""
_AFTER_A_DATE = re.compile(
    r"\s*(?:$|[^\w\s']|(?:about|and|at|but|did|for|i|in|last|of|on|or|that|this|to|we|what|when|with)\b)",
    re.I,
)


@dataclass(frozen=True)
class Period:
    start: datetime
    stop: datetime


Parts = dict[str, int]
"""What a pattern matched. Words are numbered from 1 by their place in the language's list."""


def named_period(text: str, now: datetime) -> Period | None:
    """The most exact one, in the zone of `now`. A date with no year is the latest such date that has begun."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for read, parts in _readings(" ".join(fold(text).split())):
        try:
            return read(parts, today)
        except (ValueError, OverflowError):  # 31 February
            continue
    return None


def _readings(text: str) -> Iterator[tuple["Reader", Parts]]:
    for numeric in _NUMERIC:
        if found := re.search(numeric, text):
            yield _calendar, {name: int(part) for name, part in found.groupdict().items() if part}
    possible, stop_words = languages.written_in(text.lower()), languages.guess(text).stop_words
    if languages.every()["zh"] in possible:  # Japanese may be all in Chinese characters.
        possible.append(languages.every()["ja"])
    for form, read in _FORMS.items():
        for language in possible:
            for pattern in _patterns(language, form):
                for found in pattern.finditer(text):
                    if not _means_something_else(found, stop_words):
                        parts = found.groupdict().items()
                        yield read, {name: _number(language, name, part) for name, part in parts if part}


def _means_something_else(found: re.Match[str], stop_words: frozenset[str]) -> bool:
    """Tell "this may fail", "ask Jan 3 times" and the German "hier" from dates."""
    text, parts = found.string, found.groupdict()
    if found[0].lower() in stop_words:
        return True
    if parts.get("month") not in _ALSO_WORDS or parts.get("year") or re.search(r"\d[a-z]", found[0]):
        return False
    introduced = parts.get("day") and text[: found.start()].lower().endswith((" on ", " the "))
    return not (introduced or _AFTER_A_DATE.match(text, found.end()))


@cache
def _patterns(language: Language, form: str) -> list[re.Pattern[str]]:
    given = language.dates.get(form, [])
    if not given:
        return []
    slots = {name: "|".join(_words(language, name)) for name in _LISTS}
    slots |= {"count": r"\d{1,3}|" + slots["count"], "day": r"\d\d?"}
    groups = {name: f"(?P<{name}>{pattern})" for name, pattern in slots.items()} | {"year": _YEAR}
    before, after = (r"(?<!\w)", r"(?!\w)") if language.dates.get("spaced", True) else (r"(?<!\d)", "")
    return [
        re.compile(f"{before}(?:{fold(template).format_map(groups)}){after}", re.IGNORECASE)
        for template in ([given] if isinstance(given, str) else given)
    ]


def _words(language: Language, name: str) -> list[str]:
    return fold(language.dates[_LISTS[name]]).split()


def _number(language: Language, name: str, part: str) -> int:
    if part.isdecimal():
        return int(part)
    return next(at for at, word in enumerate(_words(language, name), 1) if re.fullmatch(word, part, re.I))


def _calendar(parts: Parts, today: datetime) -> Period:
    start = today.replace(parts.get("year", today.year), parts.get("month", 1), parts.get("day", 1))
    if "year" not in parts and start > today:
        start -= _LENGTHS["year"]
    return Period(start, start + _LENGTHS[next(unit for unit in _LENGTHS if unit in parts)])


def _ago(back: int, parts: Parts, today: datetime) -> Period:
    """A whole day, week, month or year, `back` from this one unless the text gives a count."""
    unit = _UNITS[parts.get("unit", 1) - 1]
    current = {
        "day": today,
        "week": today - relativedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[unit]
    start = current - _LENGTHS[unit] * parts.get("count", back)
    return Period(start, start + _LENGTHS[unit])


def _recent(parts: Parts, today: datetime) -> Period:
    length = _LENGTHS[_UNITS[parts["unit"] - 1]] * parts.get("count", 1)
    return Period(today - length, today + _LENGTHS["day"])


def _weekday(parts: Parts, today: datetime) -> Period:
    start = today - relativedelta(days=(today.isoweekday() - parts["weekday"]) % 7 or 7)
    return Period(start, start + _LENGTHS["day"])


Reader = Callable[[Parts, datetime], Period]

_FORMS: dict[str, Reader] = {
    "date": _calendar,
    "month_of_year": _calendar,
    "before_yesterday": partial(_ago, 2),
    "yesterday": partial(_ago, 1),
    "today": partial(_ago, 0),
    "ago": partial(_ago, 1),
    "past": _recent,
    "weekday": _weekday,
    "last": partial(_ago, 1),
    "this": partial(_ago, 0),
    # These need a word such as "in" before them: alone, "2048" is as often a size.
    "month": _calendar,
    "year": _calendar,
}
