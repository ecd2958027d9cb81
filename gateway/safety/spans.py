"""Where a secret is, and the linear-time patterns that find it."""

from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

import re2


class Rank(IntEnum):
    """Of overlapping spans, the first in this order names the marker: it says the most."""

    FORMAT = auto()
    VENDOR = auto()
    OPERATOR = auto()
    POSITION = auto()
    NAME = auto()
    GUESS = auto()
    """Counts only where no other rule has found anything, since those know better where the secret ends."""
    MARKER = auto()


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    rank: Rank


class Pattern:
    """An RE2 pattern, compiled on first use so that commands which clean nothing start quickly."""

    def __init__(self, source: str) -> None:
        self.source = source

    @cached_property
    def compiled(self) -> Any:
        options = re2.Options()
        options.log_errors = False
        options.max_mem = 32 << 20
        return re2.compile(self.source, options)

    def matches(self, text: str) -> Iterator[Any]:
        found: Iterator[Any] = self.compiled.finditer(text)
        return found

    def occurs_in(self, text: str) -> bool:
        return self.compiled.search(text.encode()) is not None


def merge(spans: Iterable[Span]) -> list[Span]:
    """Join spans that overlap. Skipping the later one instead would leave its tail in the text."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            last = merged[-1]
            named = span if span.rank < last.rank else last
            merged[-1] = Span(last.start, max(last.end, span.end), named.kind, named.rank)
        else:
            merged.append(span)
    return merged
