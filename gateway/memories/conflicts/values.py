"""Numbers, dates and times in running text, in a form in which `one hour` equals `60 minutes`."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Value(NamedTuple):
    kind: str
    """Only values of one kind can disagree."""
    key: str


def _numbered(*languages: str) -> dict[str, int]:
    return {
        word: number
        for language in languages
        for number, forms in enumerate(language.split(), 1)
        for word in forms.split("/")
    }


DATE_KINDS = frozenset({"year", "quarter", "month", "day", "weekday", "time", "period"})

_MONTHS = _numbered(
    "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug september/sep/sept"
    " october/oct november/nov december/dec",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_WEEKDAYS = _numbered(
    "monday tuesday wednesday thursday friday saturday sunday weekday weekend",
    "mondays tuesdays wednesdays thursdays fridays saturdays sundays weekdays weekends",
    "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "lunes martes miércoles jueves viernes sábado domingo",
    "pazartesi salı çarşamba perşembe cuma cumartesi pazar",
)
_PERIODS = _numbered(
    "hourly daily/nightly weekly fortnightly/biweekly monthly quarterly yearly/annually/annual"
)
_EVERY = _numbered("hour day/night week fortnight month quarter year")
_COUNTS = (
    _numbered(
        "one/once two/twice three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
        " sixteen seventeen eighteen nineteen twenty"
    )
    | {word: 10 * tens for word, tens in _numbered("ten twenty thirty forty fifty sixty seventy").items()}
    | {"zero": 0, "eighty": 80, "ninety": 90}
)
_ORDINALS = _numbered("first second third fourth fifth sixth seventh eighth ninth tenth")
_SCALES = {"k": 1e3, "hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9}
_SIZES: dict[str, dict[str, float]] = {
    "duration": {
        "ms millisecond": 0.001,
        "s sec second": 1,
        "min minute": 60,
        "h hr hour": 3600,
        "d day": 86_400,
        "week": 7 * 86_400,
        "month": 30 * 86_400,
        "year": 360 * 86_400,
    },
    "size": {"byte": 1, "kb kib": 2**10, "mb mib": 2**20, "gb gib": 2**30, "tb tib": 2**40},
    "length": {"mm": 0.001, "cm": 0.01, "m metre meter": 1, "km kilometre kilometer": 1000, "mile": 1609},
    "weight": {"mg": 0.001, "g gram": 1, "kg kilo kilogram": 1000, "lb": 454},
    "share": {"% percent": 1},
    "number": {"dollar euro pound usd eur gbp": 1},
}
_UNITS = {
    unit: (kind, size)
    for kind, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for unit in (name, name + "s")
}

_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:t[\d:.]+z?)?")
_CLOCK = re.compile(r"(\d\d?)(?::(\d\d))?(?::\d\d)?([ap]m)?")
_VERSION = re.compile(r"v\d+(?:\.\d+)*|\d+(?:\.\d+){2,}")
_AMOUNT = re.compile(r"(-?\d{1,3}(?:,\d{3}){1,6}|-?\d{1,18})(\.\d{1,9})?-?([a-z%]*)")
_NAMED = {*_MONTHS, *_WEEKDAYS, *_PERIODS, *_COUNTS, *_ORDINALS, "every", "each", "noon", "midnight"}
_ORDINAL_ENDINGS = ("st", "nd", "rd", "th")


def read_values(words: list[str], at: int) -> tuple[list[Value], int]:
    """The values that start at one of a sentence's lower-case words, and how many words they take."""
    word = words[at]
    if word.isalpha() and word not in _NAMED:
        return [], 0
    before = words[at - 1] if at else ""
    after = words[at + 1] if at + 1 < len(words) else ""
    if word in ("every", "each") and after in _EVERY:
        return [Value("period", str(_EVERY[after]))], 2
    if word[0].isdigit() and after in ("am", "pm"):
        return list(_dates(word + after, before, "")), 2
    if dates := list(_dates(word, before, after)):
        return dates, 1
    if word in _ORDINALS and before not in ("a", "per"):
        return [Value("ordinal", str(_ORDINALS[word]))], 1
    if word[0] in "v0123456789" and _VERSION.fullmatch(word):
        return [Value("number", word.lstrip("v"))], 1
    return _quantity(word, words[at + 1 : at + 3])


def _dates(word: str, before: str, after: str) -> Iterator[Value]:
    if word in _WEEKDAYS:
        yield Value("weekday", str(_WEEKDAYS[word]))
    elif word in _PERIODS:
        yield Value("period", str(_PERIODS[word]))
    elif word in _MONTHS and (word != "may" or before == "in" or before[:1].isdigit() or after[:1].isdigit()):
        yield Value("month", str(_MONTHS[word]))
    elif word in ("q1", "q2", "q3", "q4"):
        yield Value("quarter", word)
    elif word in ("noon", "midnight"):
        yield Value("time", "12:00" if word == "noon" else "0:00")
    elif word[0].isdigit():
        yield from _numeric_dates(word, before, after)


def _numeric_dates(word: str, before: str, after: str) -> Iterator[Value]:
    day = word[:-2] if word.endswith(_ORDINAL_ENDINGS) else word
    if date := _ISO_DATE.fullmatch(word):
        for kind, part in zip(("year", "month", "day"), date.groups(), strict=True):
            yield Value(kind, str(int(part)))
    elif day.isdecimal() and len(day) <= 2 and (before in _MONTHS or after in _MONTHS or day != word):
        yield Value("day" if before in _MONTHS or after in _MONTHS else "ordinal", str(int(day)))
    elif (clock := _CLOCK.fullmatch(word)) and (clock[2] or clock[3]):
        hour = int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1])
        yield Value("time", f"{hour}:{clock[2] or '00'}")
    elif len(word) == 4 and "1900" <= word < "2100" and _leads_year(before):
        yield Value("year", word)


def _leads_year(word: str) -> bool:
    return word in ("in", "since", "until", "by", "for", ",") or word in _MONTHS or word[:1].isdigit()


def _quantity(word: str, following: list[str]) -> tuple[list[Value], int]:
    if word in _COUNTS:
        amount, written, suffix = float(_COUNTS[word]), str(_COUNTS[word]), ""
    elif match := _AMOUNT.fullmatch(word):
        written, suffix = match[1].replace(",", "") + (match[2] or ""), match[3]
        amount = float(written)
    else:
        return [], 0
    rest = [suffix, *following] if suffix else following
    taken = 0 if suffix else 1
    if rest and rest[0] in _SCALES:
        amount *= _SCALES[rest[0]]
        written, rest, taken = f"{amount:.15g}", rest[1:], taken + 1
    if rest and rest[0] in _UNITS:
        kind, size = _UNITS[rest[0]]
        return [Value(kind, f"{amount * size:.15g}")], taken + 1
    # As written, since version 3.10 is not version 3.1.
    return [Value("number" if taken else suffix, written)], max(taken, 1)
