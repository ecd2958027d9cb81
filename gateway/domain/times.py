"""Times are aware and in UTC, whatever zone the machine is in."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from gateway.domain.errors import Invalid

Clock = Callable[[], datetime]

_DATE = re.compile(r"\d{4}(-\d\d){0,2}|\d{8}")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}
_LONGEST = 100 * _SECONDS["y"]


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_time(text: str, zone: tzinfo = UTC, *, end: bool = False) -> datetime:
    """Read an ISO 8601 year, month, date or time. One with no offset is in `zone`.

    A year, month or date stands for its first moment, or with `end` for its last.
    """
    text = text.strip().upper()
    try:
        moment = (
            _last_moment(text) if end and _DATE.fullmatch(text) else datetime.fromisoformat(_padded(text))
        )
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid("Not a date. Write it as 2026-10-05 or 2026-10-05T09:12:00Z.") from None


def _padded(text: str) -> str:
    return (text + "-01-01")[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text


def _last_moment(text: str) -> datetime:
    day = date.fromisoformat(_padded(text))
    if len(text) == len("2026"):
        day = day.replace(month=12)
    if len(text) <= len("2026-10"):
        day = day.replace(day=monthrange(day.year, day.month)[1])
    return datetime.combine(day, time.max)


def format_time(moment: datetime) -> str:
    """RFC 3339, with a fraction of a second only if there is one."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,10}(?:\.\d{1,6})?) ?([smhdwy])", text.strip().lower())
    if not match or (seconds := float(match[1]) * _SECONDS[match[2]]) > _LONGEST:
        raise Invalid("Not a duration of up to 100 years. Write it as 90s, 15m, 1h, 30d or 2w.")
    return timedelta(seconds=seconds)


def parse_moment(text: str, now: datetime, zone: tzinfo) -> datetime:
    """Read a time, or a duration back from now."""
    try:
        return now - parse_duration(text)
    except Invalid:
        return parse_time(text, zone)
