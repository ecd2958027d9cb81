"""One record's values, read as leniently as is safe: every reader takes them from here."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any, TypeVar

from gateway.domain.errors import Invalid
from gateway.domain.limits import JSON_DEPTH
from gateway.domain.records import Scalar, is_id
from gateway.domain.tags import parse_tags
from gateway.domain.text import normalized
from gateway.transfer.dates import read_date

Choice = TypeVar("Choice", bound=StrEnum)

TOO_DEEP = f"It is nested deeper than the limit of {JSON_DEPTH}. Flatten it."

_FLAGS = dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "n", "0"), False
)
_LARGEST_COUNT = 10**12


class Pairs(dict[str, Any]):
    """A parsed object that remembers every key, so that one given twice is not silently dropped."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


class Fields:
    """Keys match in any case and spacing. An empty value is a missing one.

    Each method takes a field's names, best first, and marks the one that it read as used.
    """

    def __init__(self, record: object) -> None:
        if not isinstance(record, Mapping):
            raise Invalid('It is not an object. Write a record as {"content": "…"}.')
        self._pairs = record.pairs if isinstance(record, Pairs) else list(record.items())
        self._values: dict[str, list[Any]] = {}
        self._used: set[str] = set()
        for key, value in self._pairs:
            self._values.setdefault(fold_key(key), []).append(value)

    def has(self, *names: str) -> bool:
        return any(fold_key(name) in self._values for name in names)

    def value(self, *names: str) -> Any:
        for name in names:
            self._used.add(key := fold_key(name))
            given = [value for value in self._values.get(key, ()) if not _is_empty(value)]
            if any(value != given[0] for value in given[1:]):
                raise Invalid(f"{name} is given twice, with different values. Keep one.")
            if given:
                return given[0]
        return None

    def text(self, *names: str) -> str | None:
        value = self.value(*names)
        if isinstance(value, list | dict | bytes):
            raise Invalid(f"{names[0]} must be text. Put it in quotes.")
        return None if value is None else as_text(value)

    def word(self, *names: str) -> str | None:
        """Text whose surrounding spaces mean nothing."""
        return (self.text(*names) or "").strip() or None

    def required(self, *names: str) -> str:
        if (text := self.text(*names)) is None:
            raise _missing(names[0])
        return text

    def choice(self, choices: type[Choice], *names: str) -> Choice | None:
        if (text := self.text(*names)) is None:
            return None
        if (chosen := member(choices, text)) is None:
            raise Invalid(f"{names[0]} must be one of: {', '.join(choices)}.")
        return chosen

    def time(self, *names: str, last: bool = False) -> datetime | None:
        """With `last`, a bare date stands for the end of that day."""
        text = self.text(*names)
        try:
            return None if text is None else read_date(text, last=last)
        except Invalid as error:
            raise type(error)(f"{names[0]}: {error}") from None

    def required_time(self, *names: str) -> datetime:
        if (time := self.time(*names)) is None:
            raise _missing(names[0])
        return time

    def flag(self, *names: str) -> bool:
        flag = _FLAGS.get((self.word(*names) or "no").lower())
        if flag is None:
            raise Invalid(f"{names[0]} must be true or false.")
        return flag

    def count(self, *names: str) -> int:
        return int(self._number(names, 0, _LARGEST_COUNT, "1200"))

    def share(self, name: str, default: float) -> float:
        return self._number((name,), default, 1, "0.5")

    def items(self, *names: str) -> list[Any]:
        """A list, which may be JSON in a string, as databases keep them. A lone value is a list of one."""
        value = _unpacked(self.value(*names))
        return value if isinstance(value, list) else [] if value is None else [value]

    def texts(self, *names: str) -> tuple[str, ...]:
        return tuple(as_text(item) for item in self.items(*names) if not _is_empty(item))

    def tags(self, *names: str) -> tuple[str, ...]:
        value = _unpacked(self.value(*names))
        if isinstance(value, str):
            parts = re.split(r"[,;\n]|\s(?=#)", value.strip().removeprefix("[").removesuffix("]"))
            return parse_tags(part.strip().strip("\"'") for part in parts)
        if any(isinstance(item, dict) for item in self.items(*names)):
            raise Invalid(f"{names[0]} must be a list of words.")
        return parse_tags(self.texts(*names))

    def inner(self, name: str) -> "Fields":
        value = _unpacked(self.value(name))
        if not isinstance(value, dict | None):
            raise Invalid(f"{name} must be an object of names and values.")
        return Fields(value or {})

    def rest(self) -> dict[str, Scalar]:
        """The fields not yet used, as flat metadata."""
        return flat((key, value) for key, value in self._pairs if fold_key(key) not in self._used)

    def _number(self, names: tuple[str, ...], default: float, most: float, example: str) -> float:
        text = self.word(*names)
        with suppress(ValueError):
            if 0 <= (number := default if text is None else float(text)) <= most:
                return number
        raise Invalid(f"{names[0]} must be a number from 0 to {most:,}, such as {example}.")


@lru_cache(maxsize=1024)
def fold_key(key: str) -> str:
    """`Created At`, `createdAt` and `created_at` are one key."""
    return "".join(normalized("NFKC", key).casefold().replace("_", " ").replace("-", " ").split())


def member(choices: type[Choice], text: str) -> Choice | None:
    key = fold_key(text).removesuffix(".")
    return next((choice for choice in choices if choice.replace("_", "") == key), None)


def ulid(text: str | None) -> str | None:
    text = (text or "").strip().upper()
    return text if is_id(text) else None


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    _check_depth(value)
    return json.dumps(value, ensure_ascii=False, default=repr)


def flat(pairs: Iterable[tuple[str, Any]]) -> dict[str, Scalar]:
    """Metadata holds no lists or objects, so those are kept as JSON text."""
    return {
        key: value if _is_scalar(value) else as_text(value)
        for key, value in pairs
        if value not in (None, [], {})
    }


def _missing(name: str) -> Invalid:
    return Invalid(f"{name} is missing or empty. Add it, or remove the record.")


def _is_scalar(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int)


def _is_empty(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def _unpacked(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("[", "{", "null")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _check_depth(value: object, depth: int = 0) -> None:
    if isinstance(value, list | dict):
        if depth >= JSON_DEPTH:
            raise Invalid(TOO_DEEP)
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, depth + 1)
