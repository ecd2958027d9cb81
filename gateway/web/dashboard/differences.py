"""What changed between two versions of a memory."""

import json
import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from gateway.domain.records import Memory

# Scripts with no spaces are compared a character at a time.
_WORD = re.compile(r"\s+|\d+(?:[.:]\d+)+|[^\W\u2e80-\ud7ff]+|.")
# The matcher is quadratic at worst, so longer texts go by lines, and past that are shown as replaced whole.
_MOST_PIECES = 1500
_CONTEXT = 160


class Piece(NamedTuple):
    kind: Literal["same", "removed", "added"]
    text: str


@dataclass(frozen=True)
class Difference:
    content: list[Piece]
    """Empty if the content is the same."""
    fields: list[tuple[str, str, str]]
    """Name, before and after."""


def compare(old: Memory, new: Memory) -> Difference:
    before, after = _fields(old), _fields(new)
    names = [name for name in before | after if before.get(name) != after.get(name)]
    fields = [(name, before.get(name, ""), after.get(name, "")) for name in names]
    return Difference([] if old.content == new.content else pieces(old.content, new.content), fields)


def sides(old: Memory, new: Memory) -> tuple[list[Piece], list[Piece]]:
    """Each text by itself, with what the other lacks. Texts that share little are not marked at all."""
    found = pieces(old.content, new.content)
    before, after = ([piece for piece in found if piece.kind != other] for other in ("added", "removed"))
    shared = sum(len(text) for kind, text in found if kind == "same")
    if 3 * shared < min(sum(len(text) for _, text in side) for side in (before, after)):
        return [Piece("same", old.content)], [Piece("same", new.content)]
    return before, after


def pieces(old: str, new: str, *, by_lines: bool = False) -> list[Piece]:
    before, after = (
        text.splitlines(keepends=True) if by_lines else _WORD.findall(text) for text in (old, new)
    )
    start = _common(before, after)
    end = _common(before[start:][::-1], after[start:][::-1])
    head, tail = "".join(before[:start]), "".join(before[len(before) - end :])
    before, after = before[start : len(before) - end], after[start : len(after) - end]
    if max(len(before), len(after)) <= _MOST_PIECES:
        middle = _matched(before, after)
    elif by_lines:
        middle = [Piece("removed", "".join(before)), Piece("added", "".join(after))]
    else:
        return pieces(old, new, by_lines=True)
    return [_shortened(piece) for piece in (Piece("same", head), *middle, Piece("same", tail)) if piece.text]


def _matched(before: list[str], after: list[str]) -> list[Piece]:
    found = []
    # A space alone is no match, or a rewritten sentence would come out as confetti.
    for kind, a, b, c, d in SequenceMatcher(str.isspace, before, after).get_opcodes():
        old, new = "".join(before[a:b]), "".join(after[c:d])
        found += [Piece("same", old)] if kind == "equal" else [Piece("removed", old), Piece("added", new)]
    return found


def _common(one: list[str], other: list[str]) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))


def _shortened(piece: Piece) -> Piece:
    if piece.kind == "same" and len(piece.text) > 3 * _CONTEXT:
        return Piece("same", f"{piece.text[:_CONTEXT]} […] {piece.text[-_CONTEXT:]}")
    return piece


def _fields(memory: Memory) -> dict[str, str]:
    fields = {"title": memory.title or "", "type": memory.type.value, "scope": memory.scope}
    metadata = {
        f"metadata.{key}": json.dumps(value, ensure_ascii=False) for key, value in memory.metadata.items()
    }
    return fields | {"tags": ", ".join(memory.tags)} | metadata
