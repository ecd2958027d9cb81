"""Dates as people and programs spell them.

One with no zone is in UTC, not in the user's zone. A record's dates are part of what identifies it, so a file
must read the same in every import and on every device.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from enum import StrEnum

from dateutil import parser

from gateway.domain.errors import Invalid
from gateway.domain.times import parse_time

_LONGEST = 80
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)(?!\d)")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[/.年년] ?(\d{1,2}) ?[/.月월] ?(\d{1,2})[.日일]?")
# dateutil reads `GMT+2` as POSIX does, two hours west. People and JavaScript mean east.
_NAMED_OFFSET = re.compile(r"\b(?:GMT|UTC) ?([+-]\d[\d:]*)( \(.*\))?")
_REMEDY = "Write it as 2026-10-05 or 2026-10-05T09:12:00Z."


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


_ORDER: ContextVar[DateOrder | None] = ContextVar("date order", default=None)


@contextmanager
def in_date_order(order: DateOrder | None) -> Iterator[None]:
    """Within the block, read a date such as 03/04/2025 in this order. With None, it is ambiguous."""
    token = _ORDER.set(order)
    try:
        yield
    finally:
        _ORDER.reset(token)


class Ambiguous(Invalid):
    """It is a date, but could be more than one."""


def read_date(text: str, *, last: bool = False) -> datetime:
    """With `last`, a date with no time of day stands for the end of that day."""
    text = " ".join(text.split())
    if _EPOCH.fullmatch(text):
        seconds = float(text)
        return datetime.fromtimestamp(seconds / 1000 if seconds >= 1e11 else seconds, UTC)
    with suppress(Invalid):
        return parse_time(text, end=last)
    if len(text) <= _LONGEST:
        with suppress(ValueError, ArithmeticError):
            spelled = _spelled(_NAMED_OFFSET.sub(r"\1", _in_iso_order(text)))
            return read_date(str(spelled.date()), last=True) if last and ":" not in text else spelled
    raise Invalid(f"Not a date. {_REMEDY}")


def _in_iso_order(text: str) -> str:
    if match := _YEAR_FIRST.match(text):
        return f"{match[1]}-{match[2]}-{match[3]} {text[match.end() :]}"
    if not (match := _YEAR_LAST.match(text)):
        return text
    day, month = int(match[1]), int(match[3])
    order, year = _ORDER.get(), match[4]
    choose = f"Give --day-first or --month-first. Or {_REMEDY[0].lower()}{_REMEDY[1:]}"
    if len(year) == 2:
        if not order:
            raise Ambiguous(f"{match[0]} does not say which part is the year. {choose}")
        year = str(parser.parserinfo().convertyear(int(year)))
    if month > 12 or (day <= 12 and order is DateOrder.MONTH_FIRST):
        day, month = month, day
    elif not order and day <= 12 and day != month and match[2] != ".":  # Only day-first countries write dots.
        raise Ambiguous(f"{match[0]} could be day first or month first. {choose}")
    return f"{year}-{month}-{day}{text[match.end() :]}"


def _spelled(text: str) -> datetime:
    # dateutil fills what is missing from a default, so two defaults show whether anything was.
    defaults = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
    one, other = (parser.parse(text, default=default, tzinfos=_offset) for default in defaults)
    if one != other:
        raise ValueError("incomplete")
    return one.astimezone(UTC) if one.tzinfo else one.replace(tzinfo=UTC)


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise Ambiguous(f"The zone {name} has more than one meaning. Write an offset, such as +02:00.")
    return seconds or 0
