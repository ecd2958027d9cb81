"""Time zones: finding one by name, and the zone in which the current caller reads and writes dates."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from gateway.domain.errors import Invalid

_LONGEST_NAME = 64

# Dates are shown deep inside renderers and templates, so each way in sets this once for the whole call.
_current: ContextVar[tzinfo] = ContextVar("zone", default=UTC)


def zone_name(text: str) -> str:
    """The IANA name that `text` spells, in any case."""
    spelled = text.strip().lower().replace(" ", "_")[:_LONGEST_NAME]
    if spelled == "utc":
        return "UTC"
    if spelled in _names():
        return _names()[spelled]
    cities = {name.rpartition("/")[2]: name for name in sorted(_names())}
    nearest = get_close_matches(spelled.rpartition("/")[2], cities, n=1, cutoff=0.8)
    example = _names()[cities[nearest[0]]] if nearest else "Europe/Lisbon"
    raise Invalid(f"That is not a time zone. Give an IANA name, such as {example}.")


def zone_names() -> list[str]:
    return sorted(_names().values())


@cache
def zone(name: str) -> tzinfo:
    """The zone of a checked name. UTC if this machine's zone data is older than the name."""
    with suppress(LookupError):
        return UTC if name == "UTC" else ZoneInfo(name)
    return UTC


def current_zone() -> tzinfo:
    return _current.get()


def switch_zone(zone: tzinfo) -> None:
    """Change the zone for the rest of the enclosing `in_zone`."""
    _current.set(zone)


@contextmanager
def in_zone(zone: tzinfo) -> Iterator[None]:
    token = _current.set(zone)
    try:
        yield
    finally:
        _current.reset(token)


def local(moment: datetime) -> datetime:
    """The moment as the current caller's clock shows it."""
    with suppress(OverflowError):  # In the first or last hours of the calendar.
        return moment.astimezone(_current.get())
    return moment


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
