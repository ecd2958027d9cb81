"""Edits JSON that may hold comments and trailing commas, changing no other character.

Comments and trailing commas are blanked with spaces. That leaves strict JSON with the same offsets, which
the standard parser can both check and measure.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[}}\]])")
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")
_SPACES = " \t\r\n"  # Any other is part of a comment, and must stay in it.
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    key: str | int
    start: int
    value_start: int
    end: int


@dataclass(frozen=True)
class _Container:
    """An object, or an array whose members are keyed by position."""

    start: int
    members: list[_Member]
    close: int

    def find(self, key: str | int) -> _Member | None:
        """The last one, as parsers keep the last of a repeated key."""
        return next((member for member in reversed(self.members) if member.key == key), None)


def loads(text: str) -> Any:
    """An empty object if the text is only comments and space."""
    strict = _strict(text)
    return json.loads(strict) if strict.strip() else {}


def put(text: str, path: Sequence[str], value: Any) -> str:
    """Set the value at `path`, making the objects on the way. Those that exist must be objects or null."""
    strict = _strict(text)
    if not strict.strip():
        comments = text.rstrip() + "\n" if text.strip() else ""
        return comments + _format(_nest(path, value), "", "  ") + "\n"
    holder = _root(strict)
    for depth, key in enumerate(path, start=1):
        member = holder.find(key)
        if member is None:
            return _add(text, strict, holder, f"{json.dumps(key)}: ", _nest(path[depth:], value))
        if depth == len(path) or strict[member.value_start] != "{":
            new = _format(_nest(path[depth:], value), _indent_at(text, member.start), _step(text, strict))
            return text[: member.value_start] + new + text[member.end :]
        holder = _container_at(strict, member.value_start)
    raise ValueError("The path is empty.")


def append(text: str, path: Sequence[str], value: Any) -> str:
    """Add `value` to the array at `path`, which is made if need be."""
    strict = _strict(text)
    with suppress(KeyError, ValueError):
        if strict[(holder := _holder(strict, path)).start] == "[":
            return _add(text, strict, holder, "", value)
    return put(text, path, [value])


def remove(text: str, path: Sequence[str | int]) -> str:
    holder = _holder(_strict(text), path[:-1])
    member = _require(holder, path[-1])
    uncommented = _blank(_COMMENT, text)
    comma = uncommented.find(",", member.end, holder.close)
    if comma < 0 and len(holder.members) > 1:
        comma = uncommented.find(",", holder.members[-2].end)
    space = text[: member.start].rstrip(_SPACES)
    # The line break before the member goes with it, unless that break ends a comment.
    start = len(space) if uncommented[len(space) - 1] == space[-1] else member.start
    cuts = [(start, member.end), *([(comma, comma + 1)] if comma >= 0 else [])]
    for begin, end in sorted(cuts, reverse=True):
        text = text[:begin] + text[end:]
    return text


def _add(text: str, strict: str, holder: _Container, label: str, value: Any) -> str:
    step, outer = _step(text, strict), _indent_at(text, holder.start)
    last = holder.members[-1] if holder.members else None
    indent = (
        _indent_at(text, last.start) if last and "\n" in text[holder.start : last.start] else outer + step
    )
    end = len(text[: holder.close].rstrip(_SPACES))
    head, tail = text[:end], text[end:]
    if last and "," not in _blank(_COMMENT, text[last.end : holder.close]):
        head = head[: last.end] + "," + head[last.end :]
    if "\n" not in text[end : holder.close]:
        tail = "\n" + outer + text[holder.close :]
    return f"{head}\n{indent}{label}{_format(value, indent, step)}{tail}"


def _strict(text: str) -> str:
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of what the pattern's group matches. Its other branches only step over text."""
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text)


def _root(strict: str) -> _Container:
    return _container_at(strict, strict.index("{"))


def _holder(strict: str, path: Sequence[str | int]) -> _Container:
    holder = _root(strict)
    for key in path:
        start = _require(holder, key).value_start
        if strict[start] not in "[{":
            raise KeyError(key)
        holder = _container_at(strict, start)
    return holder


def _container_at(strict: str, start: int) -> _Container:
    members: list[_Member] = []
    position = _skip(_SEPARATORS, strict, start + 1)
    while strict[position] not in "]}":
        is_array = strict[start] == "["
        key, key_end = (len(members), position) if is_array else _DECODER.raw_decode(strict, position)
        value_start = _skip(_SEPARATORS, strict, key_end)
        _, end = _DECODER.raw_decode(strict, value_start)
        members.append(_Member(key, position, value_start, end))
        position = _skip(_SEPARATORS, strict, end)
    return _Container(start, members, position)


def _require(holder: _Container, key: str | int) -> _Member:
    if member := holder.find(key):
        return member
    raise KeyError(key)


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _indent_at(text: str, position: int) -> str:
    line = text.rfind("\n", 0, position) + 1
    return text[line : _skip(_INDENT, text, line)]


def _step(text: str, strict: str) -> str:
    """One level of the file's own indentation."""
    first = _skip(_SEPARATORS, strict, strict.index("{") + 1)
    return _indent_at(text, first) or "  "


def _nest(path: Sequence[str], value: Any) -> Any:
    return {path[0]: _nest(path[1:], value)} if path else value


def _format(value: Any, indent: str, step: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + indent)
