"""A guide is a memory: its title is its name, and its content is a manual with three optional lists.

The lists live in the content, as Markdown, so that they are searched, versioned, redacted and exported
like any other text, and so that a person can edit them anywhere.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from gateway.domain.records import Memory

DEFAULT_CATEGORY = "general"

_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])[ \t]+(.*)")
_FENCE = re.compile(r" {0,3}(```|~~~)")


class TaskOutcome(StrEnum):
    """How a use of a guide, or a session, went."""

    SUCCESS = "success"
    PARTIAL = "partial"
    FAILURE = "failure"


class Section(StrEnum):
    LEARNINGS = "Learnings"
    PITFALLS = "Pitfalls"
    ANTI_PATTERNS = "Anti-patterns"


@dataclass(frozen=True)
class Manual:
    text: str = ""
    learnings: tuple[str, ...] = ()
    pitfalls: tuple[str, ...] = ()
    anti_patterns: tuple[str, ...] = ()

    @classmethod
    def parse(cls, content: str) -> Self:
        lines = content.split("\n")
        spans = _spans(lines)
        listed = {number for span in spans.values() for number in span}
        text = "\n".join(line for number, line in enumerate(lines) if number not in listed).strip()
        lists = (_items(lines[number] for number in spans.get(section, [])[1:]) for section in Section)
        return cls(text, *lists)

    def __str__(self) -> str:
        return self.added_to(self.text)

    @property
    def lists(self) -> tuple[tuple[str, ...], ...]:
        return self.learnings, self.pitfalls, self.anti_patterns

    def added_to(self, content: str) -> str:
        """Another guide's content, with the items of this one's lists."""
        for section, items in zip(Section, self.lists, strict=True):
            content = with_items(content, section, items)
        return content


@dataclass(frozen=True)
class TrackRecord:
    successes: int = 0
    partials: int = 0
    failures: int = 0

    @classmethod
    def of(cls, outcome: TaskOutcome) -> Self:
        return cls(*(int(outcome is each) for each in TaskOutcome))

    @property
    def uses(self) -> int:
        return self.successes + self.partials + self.failures

    @property
    def rate(self) -> float | None:
        """The share of uses that worked, a partial success counting as half. None before the first use."""
        return (self.successes + self.partials / 2) / self.uses if self.uses else None


@dataclass(frozen=True)
class Guide:
    memory: Memory
    record: TrackRecord

    @property
    def name(self) -> str:
        return guide_name(self.memory)

    @property
    def category(self) -> str:
        return str(self.memory.metadata.get("category", DEFAULT_CATEGORY))

    @property
    def manual(self) -> Manual:
        return Manual.parse(self.memory.content)


def guide_name(memory: Memory) -> str:
    """A guide that was stored with no title goes by its first line."""
    return memory.title or memory.content.strip().partition("\n")[0].lstrip("# ").strip()


def same_name(one: str, other: str) -> bool:
    """`Release checklist` is `release-checklist`, but `C` is not `C++`."""
    return _name_key(one) == _name_key(other)


def with_items(content: str, section: Section, items: Iterable[str]) -> str:
    """Add to one list the items that it lacks, and leave every other line as it was written."""
    lines = content.split("\n")
    span = _spans(lines).get(section, [])
    known = {_item_key(item) for item in _items(lines[number] for number in span[1:])}
    bullets = []
    for item in items:
        if (key := _item_key(item)) and key not in known:
            known.add(key)
            bullets.append("- " + item.strip().replace("\n", "\n    "))
    if not bullets:
        return content
    if not span:
        return "\n".join([content.rstrip(), "", f"## {section}", *bullets]).lstrip("\n")
    end = max(number for number in span if lines[number].strip()) + 1
    return "\n".join([*lines[:end], *bullets, *lines[end:]])


def _spans(lines: list[str]) -> dict[Section, list[int]]:
    """The numbers of the lines in each list, starting with its heading."""
    names = {_name_key(section): section for section in Section}
    spans: dict[Section, list[int]] = {}
    current, fenced = None, False
    for number, line in enumerate(lines):
        fenced ^= bool(_FENCE.match(line))
        if not fenced and (heading := _HEADING.fullmatch(line)):
            current = names.get(_name_key(heading[1].rstrip(": ")))
        if current:
            spans.setdefault(current, []).append(number)
    return spans


def _items(lines: Iterable[str]) -> tuple[str, ...]:
    items: list[list[str]] = []
    for line in lines:
        if bullet := _BULLET.fullmatch(line):
            items.append([bullet[1]])
        elif _HEADING.fullmatch(line):
            continue  # A merge of two guides repeats the heading.
        elif items:
            items[-1].append(line.removeprefix("    "))
        elif line.strip():
            items.append([line])
    return tuple("\n".join(item).strip() for item in items)


def _name_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _item_key(item: str) -> str:
    return " ".join(item.casefold().split()).rstrip(".")
