"""Reads the period that an English query names, such as "in May 2026" or "last week"."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from dateutil.relativedelta import relativedelta

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = ("a", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_LENGTHS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}

_MONTH = rf"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)\b\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = rf"(?P<unit>{'|'.join(_LENGTHS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_HINT = re.compile(rf"\d|day|night|this |week|month|year|\b(?:{'|'.join(name[:3] for name in _MONTHS)})")
"""Every form holds one of these, and most queries none."""


@dataclass(frozen=True)
class Period:
    start: datetime
    stop: datetime


Parts = dict[str, str]


def named_period(text: str, now: datetime) -> Period | None:
    """The most exact one, in UTC. A date with no year is the latest such date that has begun."""
    text = text.lower()
    if not _HINT.search(text):
        return None
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern, read in _FORMS:
        if found := re.search(rf"\b{pattern}\b", text):
            try:
                return read({name: part for name, part in found.groupdict().items() if part}, today)
            except ValueError:  # 31 February
                continue
    return None


def _calendar(parts: Parts, today: datetime) -> Period:
    month = parts.get("month", "1")
    number = int(month) if month.isdigit() else [name[:3] for name in _MONTHS].index(month[:3]) + 1
    start = datetime(
        int(parts.get("year", today.year)), number, int(parts.get("day", 1)), tzinfo=today.tzinfo
    )
    if "year" not in parts and start > today:
        start -= _LENGTHS["year"]
    return Period(start, start + _LENGTHS[next(unit for unit in _LENGTHS if unit in parts)])


def _ago(parts: Parts, today: datetime) -> Period:
    """A whole day, week, month or year: this one, the last, or one further back."""
    unit = parts.get("unit", "day")
    current = {
        "day": today,
        "week": today - relativedelta(days=today.weekday()),
        "month": today.replace(day=1),
        "year": today.replace(month=1, day=1),
    }[unit]
    start = current - _LENGTHS[unit] * (0 if "this" in parts else _count(parts))
    return Period(start, start + _LENGTHS[unit])


def _recent(parts: Parts, today: datetime) -> Period:
    return Period(today - _LENGTHS[parts["unit"]] * _count(parts), today + _LENGTHS["day"])


def _weekday(parts: Parts, today: datetime) -> Period:
    back = (today.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7
    start = today - relativedelta(days=back)
    return Period(start, start + _LENGTHS["day"])


def _count(parts: Parts) -> int:
    count = parts.get("count", "1")
    return int(count) if count.isdigit() else max(_COUNTS.index(count), 1)


_FORMS: list[tuple[str, Callable[[Parts, datetime], Period]]] = [
    (rf"{_YEAR}[-/](?P<month>\d\d)(?:[-/](?P<day>\d\d))?", _calendar),
    (rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (r"(?:yesterday|last night)", _ago),
    (r"(?P<this>today|tonight|this (?:morning|afternoon|evening))", _ago),
    (rf"{_COUNT} {_UNIT}s? ago", _ago),
    (
        rf"(?:past|the last|last(?= {_COUNT.replace('?P<count>', '?:')} )) (?:{_COUNT} )?{_UNIT}s?(?! of)",
        _recent,
    ),
    (rf"(?:(?P<this>this)|last) {_UNIT}(?! of)", _ago),
    (rf"(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})", _weekday),
    # Alone, "may" and "march" are as often verbs, and "2048" is as often a size.
    (rf"(?:in|during|of|last|this|early|mid|late|the)[ -]{_MONTH}", _calendar),
    (rf"(?:in|during|of|summer|winter|spring|autumn|fall) {_YEAR}", _calendar),
]
