"""A Markdown file's YAML front matter, kept so that one key can change and the rest stay as typed.

Every scalar is a string, as in YAML's failsafe schema: `title: 2025-10-24` is no date, and `1.0` no number.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from ruamel import yaml
from ruamel.yaml.error import YAMLError

from gateway.domain.errors import Invalid
from gateway.domain.limits import JSON_DEPTH, check_size
from gateway.transfer.fields import TOO_DEEP, Fields, Pairs, fold_key

Value = str | list[str] | dict[str, str]

_LARGEST = 128 * 1024
_ALIASES = 100
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.MULTILINE)
_ODD_SPACES = re.compile(r"^[\t\xa0]+|(?<=\w:)\xa0", re.MULTILINE)
_SEPARATING_TAB = re.compile(r"(?<=[:,\[\]{}-])\t|\t(?=[#\n,\]}])")
_AFTER_NEWLINE = re.compile(r"(?<=\n)")
_AFTER_BREAK = re.compile(r"(?<=[\n\x85\u2028\u2029])")
"""The C parser counts all of these as lines, and the Python one only newlines."""
_ODD_BREAK = re.compile(r"[\x85\u2028\u2029]")
_BEFORE_KEY = re.compile(r"^(?=[^\s#\]}-])", re.MULTILINE)
_KEYED = re.compile(r"(\w[\w .-]{0,60}?) *:(?!//)")
_NULLS = ("", "~", "null", "Null", "NULL")
_NEEDS_QUOTES = re.compile(r"^[-?:,\[\]{}#&*!|>'\"%@`=<\s]|^\.\.\.|\s$|:(\s|$)|\s#")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\xa0\u2028\u2029\ufeff\ufffe\uffff]")


class Malformed(Invalid):
    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


class _Unparsed(Malformed):
    """Not YAML, or not a map. Unlike front matter past a limit, it can still be read key by key."""


@dataclass
class _Block:
    key: str
    value: Any
    text: str
    line: int = 0
    comments: str = ""
    """The comment and blank lines above it."""


@dataclass
class Document:
    body: str = ""
    blocks: list[_Block] = field(default_factory=list)
    _last_comments: str = ""
    faults: list[Malformed] = field(default_factory=list)
    """What could not be read as YAML. A document with any must not be written back."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (opening := _OPENING.match(text)) or not (closing := _CLOSING.search(text, opening.end())):
            return cls(text)
        # Editors indent with tabs, and pasted text has no-break spaces. YAML takes neither for a space.
        head = _ODD_SPACES.sub(lambda odd: "  " * len(odd[0]), text[opening.end() : closing.start()])
        check_size("The front matter", head, _LARGEST, "Move long text below it.")
        body, first_line = text[closing.end() :], opening[0].count("\n") + 1
        try:
            return cls(body, *_parsed(head, first_line), faults=_odd_breaks(head, first_line))
        except _Unparsed as error:
            blocks, faults, strays = _key_by_key(head, first_line)
            if not blocks:  # The dashes were a rule across the page.
                return cls(text, faults=[Malformed(f"{error} It was taken as part of the text.", error.line)])
            return cls(strays + body, blocks, faults=faults or [error])

    def fields(self) -> Fields:
        return Fields(Pairs([(block.key, block.value) for block in self.blocks]))

    def block(self, key: str, *, exact: bool = False) -> _Block | None:
        """The first in any case and spacing, unless it must be `exact`."""
        spelling = str if exact else fold_key
        return next((block for block in self.blocks if spelling(block.key) == spelling(key)), None)

    def set(self, key: str, value: Value | None, *, exact: bool = False) -> None:
        """None removes the key."""
        block = self.block(key, exact=exact)
        if block and value is None:
            self.blocks.remove(block)
        elif block:
            block.value, block.text = value, _written(block.key, value)
        elif value is not None:
            self.add(key, value)

    def add(self, key: str, value: Value) -> None:
        self.blocks.append(_Block(key, value, _written(key, value)))

    def text(self, order: Sequence[str]) -> str:
        """With the keys of `order` first, and the others after them as they were."""
        ranks = {fold_key(key): rank for rank, key in enumerate(order)}
        blocks = sorted(self.blocks, key=lambda block: ranks.get(fold_key(block.key), len(ranks)))
        head = "".join(block.comments + block.text for block in blocks) + self._last_comments
        return f"---\n{head}---\n{self.body.rstrip(chr(10))}\n"


def has_front_matter(text: str) -> bool:
    return bool((opening := _OPENING.match(text)) and _CLOSING.search(text, opening.end()))


def _odd_breaks(head: str, first_line: int) -> list[Malformed]:
    """YAML's parsers disagree on these, so a rewritten file might not read the same."""
    if not (found := _ODD_BREAK.search(head)):
        return []
    cause = f"It holds the invisible line break U+{ord(found[0]):04X}. Delete it, or type the line again."
    return [Malformed(cause, first_line + head.count("\n", 0, found.start()))]


def _parsed(head: str, first_line: int) -> tuple[list[_Block], str]:
    """The C parser is many times faster, but too old to read `[https://x]`. The Python one refuses tabs."""
    with suppress(Malformed):
        return _Parser(head, first_line, pure=False).blocks()
    return _Parser(_SEPARATING_TAB.sub(" ", head), first_line, pure=True).blocks()


def _key_by_key(head: str, first_line: int) -> tuple[list[_Block], list[Malformed], str]:
    """Read each key by itself, and one that is not YAML as text. Also gives the lines that have no key."""
    blocks, faults, strays, line = [], [], "", first_line
    for part in filter(None, _BEFORE_KEY.split(head)):
        try:
            blocks += _parsed(part, line)[0]
        except _Unparsed:
            if keyed := _KEYED.match(part):
                blocks.append(_Block(keyed[1], " ".join(part[keyed.end() :].split()), part, line))
                cause = f"{keyed[1]} is not valid YAML, and was taken as plain text. Put its value in quotes."
            else:
                strays += part
                cause = "It is not a `key: value` line, and was taken as part of the text."
            faults.append(Malformed(cause, line))
        line += part.count("\n")
    return blocks, faults, strays


class _Parser:
    """Builds values from YAML's events, which needs no recursion in C and expands no alias bomb."""

    def __init__(self, head: str, first_line: int, *, pure: bool) -> None:
        self._lines = (_AFTER_NEWLINE if pure else _AFTER_BREAK).split(head)
        self._first_line = first_line
        self._events: Iterator[Any] = yaml.YAML(typ="base", pure=pure).parse(head)
        self._anchors: dict[str, Any] = {}
        self._aliases = 0
        self._quoted: set[int] = set()
        """The lines on which a quotation ends. One that starts with # is no comment."""

    def blocks(self) -> tuple[list[_Block], str]:
        try:
            keys, in_block_style = self._top_level()
        except YAMLError as error:
            mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
            if "block mapping" in (getattr(error, "context", None) or ""):
                mark = getattr(error, "problem_mark", mark)
            cause = getattr(error, "problem", None) or "it holds a control character"
            raise self._malformed(f"is not valid YAML ({cause})", mark.line if mark else 0) from None
        if not keys:
            return [], "".join(self._lines) if in_block_style else ""
        if not in_block_style or self._aliases:  # Its lines do not stand alone.
            return [
                _Block(key, value, _written(key, value), self._first_line + n) for key, value, n in keys
            ], ""
        blocks, comments = [], "".join(self._lines[: keys[0][2]])
        ends = [line for _, _, line in keys[1:]] + [len(self._lines)]
        for (key, value, start), end in zip(keys, ends, strict=True):
            last = max(filter(self._holds_value, range(start, end)))
            text = "".join(self._lines[start : last + 1])
            blocks.append(_Block(key, value, text, self._first_line + start, comments))
            comments = "".join(self._lines[last + 1 : end])
        return blocks, comments

    def _holds_value(self, line: int) -> bool:
        return line in self._quoted or (bool(self._lines[line].strip()) and self._lines[line][0] != "#")

    def _top_level(self) -> tuple[list[tuple[str, Any, int]], bool]:
        start = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
        if start is None:
            return [], True
        if not isinstance(start, yaml.MappingStartEvent):
            raise self._malformed("is not a list of `key: value` lines", 0)
        keys, in_block_style = [], not start.flow_style
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            in_block_style &= event.start_mark.column == 0
            keys.append((self._key(event, 0), self._value(next(self._events), 1), event.start_mark.line))
        if any(isinstance(event, yaml.NodeEvent) for event in self._events):
            raise self._malformed("holds a second document", 0)
        return keys, in_block_style

    def _key(self, event: Any, depth: int) -> str:
        if isinstance(event, yaml.ScalarEvent):
            return str(event.value)
        return _inline(self._value(event, depth + 1))  # A template's {{date}} is such a key.

    def _value(self, event: Any, depth: int) -> Any:
        value: Any
        line = event.start_mark.line
        if depth > JSON_DEPTH:
            raise Malformed(TOO_DEEP, self._first_line + line)
        if isinstance(event, yaml.AliasEvent):
            self._aliases += 1
            if self._aliases > _ALIASES:
                raise Malformed(
                    f"It has over {_ALIASES} YAML aliases. Write them out.", self._first_line + line
                )
            if event.anchor not in self._anchors:
                raise self._malformed("has an alias that cannot be followed", line)
            return self._anchors[event.anchor]
        aliases = self._aliases
        if isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in _NULLS else event.value
            if event.style in ("'", '"') and event.end_mark:
                self._quoted.add(event.end_mark.line)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, depth + 1))
        else:
            value = {}
            while not isinstance(item := next(self._events), yaml.MappingEndEvent):
                key = self._key(item, depth)
                value[key] = self._value(next(self._events), depth + 1)
        if event.anchor and aliases == self._aliases:
            self._anchors[event.anchor] = value
        return value

    def _malformed(self, cause: str, line: int) -> _Unparsed:
        return _Unparsed(f"The front matter {cause}.", self._first_line + line)


def _written(key: str, value: Any) -> str:
    if value and isinstance(value, list):
        return f"{_scalar(key)}:\n" + "".join(f"  - {_scalar(item)}\n" for item in value)
    if value and isinstance(value, dict):
        return f"{_scalar(key)}:\n" + "".join(f"  {_scalar(k)}: {_scalar(v)}\n" for k, v in value.items())
    return f"{_scalar(key)}: {_scalar(value)}\n"


def _scalar(value: Any) -> str:
    plain = isinstance(value, str) and value not in _NULLS
    return (
        value
        if plain and not _NEEDS_QUOTES.search(value) and not _UNPRINTABLE.search(value)
        else _inline(value)
    )


def _inline(value: Any) -> str:
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))
