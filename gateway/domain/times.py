"""Times are aware and in UTC, whatever zone the machine is in."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from gateway.domain.errors import Invalid

Clock = Callable[[], datetime]

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}
_LONGEST = 100 * _SECONDS["y"]


def system_clock() -> datetime:
    return datetime.now(UTC)


def parse_time(text: str) -> datetime:
    """Read an ISO 8601 year, month, date or time. One with no zone is in UTC."""
    text = text.strip().upper()
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = (text + "-01-01")[:10]
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Invalid("Not a date. Write it as 2026-10-05 or 2026-10-05T09:12:00Z.") from None


def format_time(moment: datetime) -> str:
    """RFC 3339, with a fraction of a second only if there is one."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def parse_duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,10}(?:\.\d{1,6})?) ?([smhdwy])", text.strip().lower())
    if not match or (seconds := float(match[1]) * _SECONDS[match[2]]) > _LONGEST:
        raise Invalid("Not a duration of up to 100 years. Write it as 90s, 15m, 1h, 30d or 2w.")
    return timedelta(seconds=seconds)
