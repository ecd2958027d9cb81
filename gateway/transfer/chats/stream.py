"""Streams the objects of a JSON array or JSON Lines file, holding one at a time.

A damaged record is reported, and reading goes on with the next. A streaming parser would stop there.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import IO, Any

from gateway.domain.errors import Invalid
from gateway.transfer.bundle import Problem

Json = dict[str, Any]
Located = tuple[str, Json]
"""A record, after its file and line."""

RECORD_CHARACTERS = 100_000_000
_CHUNK = 1 << 20
_LOOKAHEAD = 200
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"(?:[\s,\[\]\ufeff\0\x1a]|(?:#|//|```)[^\n]*)*+")
_UNDECODED = re.compile("[\udc80-\udcff]")
_FIRST_KEY = re.compile(r'\{\s*"[^"]{1,60}"')


def objects(file: IO[bytes], name: str) -> Iterator[Located | Problem]:
    """The file must have `peek`, as buffered files and zip members do."""
    encoding = json.detect_encoding(file.peek(4)[:4])  # type: ignore[attr-defined]
    with io.TextIOWrapper(file, encoding, errors="surrogateescape") as text:
        yield from _Stream(text, name).records()


class _Stream:
    def __init__(self, file: IO[str], name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at, self._line = "", 0, 1

    def records(self) -> Iterator[Located | Problem]:
        opening = None
        """Once a record was damaged: how records start, by which the next is found."""
        while (gap := self._skip_gap()) is not None:
            where = f"{self._name}, line {self._line}"
            try:
                yield where, self._decode()
            except Invalid as error:
                # Inside one long line, an inner object can pass for a record, and its end for more damage.
                if not opening or opening[0] == "\n" or self._text.startswith(opening, self._at):
                    yield Problem(where, str(error))
                    opening = self._opening(gap)
                self._skip_to(opening)

    def _decode(self) -> Json:
        while self._text.startswith("{", self._at):
            try:
                record, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                ran_out = error.msg.startswith("Unterminated") or error.pos > len(self._text) - _LOOKAHEAD
                if not (ran_out and self._read_more()):
                    raise Invalid("The record is damaged or cut short. Export it again.") from None
            except (ValueError, RecursionError):
                raise Invalid("The record is nested too deeply, or holds a huge number. Remove it.") from None
            else:
                if not self._text.isascii() and _UNDECODED.search(self._text, self._at, end):
                    raise Invalid("The text is not UTF-8 or UTF-16. Save it as UTF-8.")
                self._advance(end)
                return dict(record)
        raise Invalid("This is not a JSON object. Correct or remove it.")

    def _opening(self, gap: str) -> str:
        """A new line that is indented as this record was, or else this record's first key."""
        key = _FIRST_KEY.match(self._text, self._at)
        if "\n" in gap:
            return gap[gap.rindex("\n") :] + "{" if key else "\n"
        return key[0] if key and gap.strip() else "\n{"

    def _skip_gap(self) -> str | None:
        """Move to the next record, and return what came before it. None at the end of the file."""
        skipped = ""
        while True:
            gap = _GAP.match(self._text, self._at)
            assert gap
            skipped = (skipped + gap[0])[-_LOOKAHEAD:]
            self._advance(gap.end())
            if self._at < len(self._text):
                return skipped
            if not self._read_more():
                return None

    def _skip_to(self, opening: str) -> None:
        while (found := self._text.find(opening, self._at + 1)) < 0:
            self._advance(max(self._at, len(self._text) - len(opening) - 1))
            if not self._read_more():
                found = len(self._text)
                break
        self._advance(found)

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Double what is held, so that a large record is parsed only a few times."""
        held = len(self._text) - self._at
        if held >= RECORD_CHARACTERS:
            raise Invalid(f"The record is over the limit of {RECORD_CHARACTERS // 10**6} MB. Remove it.")
        more = self._file.read(min(max(held, _CHUNK), RECORD_CHARACTERS - held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)
