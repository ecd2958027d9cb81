"""Finds what could be merged, distilled, refined or archived. Nothing here reads or writes the store."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache, lru_cache
from hashlib import sha256

from gateway.domain.records import MemoryType
from gateway.learning.guides.records import TrackRecord
from gateway.memories import fading
from gateway.memories.conflicts.rules import disagreement
from gateway.memories.conflicts.statements import NAME, WORD, Statement, statements
from gateway.memories.sketches import Sketch
from gateway.search.overlap import likely_pairs, relatedness, topic

TEACHINGS = (MemoryType.PATTERN, MemoryType.LESSON)

_COMPARED = 10_000
_OFTEN_READ = 5
_RECURRING = 3
_MOST_IN_A_PATTERN = 8
_FAIR_TRIAL = 3
_FAILING_RATE = 0.4
_DISTRUSTED = 0.3
_CLOSED_FOR = timedelta(days=30)


class SuggestionKind(StrEnum):
    MERGE = "merge"
    DISTIL = "distil"
    REFINE = "refine"
    ARCHIVE = "archive"


@dataclass(frozen=True)
class UpkeepFinding:
    kind: SuggestionKind
    subjects: tuple[str, ...]
    worth: float
    """From 0 to 1."""
    message: str

    @property
    def id(self) -> str:
        """The same on every node, for as long as its memories stay as they are."""
        return f"{self.kind}-{sha256(' '.join(sorted(self.subjects)).encode()).hexdigest()[:10]}"


def to_merge(sketches: Sequence[Sketch]) -> Iterator[UpkeepFinding]:
    """Pairs that say nearly the same, among sketches given newest first. The fuller one is named first."""
    groups: defaultdict[tuple[str, str, str], list[Sketch]] = defaultdict(list)
    for one in sketches[:_COMPARED]:
        if one.whole and not one.pinned and not one.closed:
            groups[one.scope, one.type, one.details].append(one)
    for group in groups.values():
        keys, parse = [_keys_of(one.opening) for one in group], cache(statements)
        taken: set[int] = set()
        for newer, older in likely_pairs(keys, 2):
            possible = taken.isdisjoint((newer, older)) and _may_be_alike(keys[older], keys[newer])
            if possible and _alike(parse(group[older].opening), parse(group[newer].opening)):
                taken.update((newer, older))
                ordered = sorted((newer, older), key=lambda number: -len(topic(None, group[number].opening)))
                subjects = tuple(group[number].id for number in ordered)
                yield UpkeepFinding(SuggestionKind.MERGE, subjects, 0.8, "These two say nearly the same.")


def covers(text: str, other: str) -> bool:
    """Whether `text` says everything that `other` does."""
    return topic(None, other) <= topic(None, text) and _keys(statements(other)) <= _keys(statements(text))


def to_distil(teachings: Sequence[Sketch]) -> Iterator[UpkeepFinding]:
    """Among patterns and lessons that are in no guide: those on one subject, and those read often."""
    topics = [topic(one.title, one.opening) for one in teachings]
    leader = list(range(len(teachings)))
    for earlier, later in likely_pairs(topics, 3):
        same_scope = teachings[earlier].scope == teachings[later].scope
        if leader[later] == later and same_scope and relatedness(topics[earlier], topics[later]):
            leader[later] = leader[earlier]
    groups: defaultdict[int, list[Sketch]] = defaultdict(list)
    for number, one in enumerate(teachings):
        groups[leader[number]].append(one)
    for group in groups.values():
        if len(group) >= _RECURRING:
            subjects = tuple(one.id for one in group[:_MOST_IN_A_PATTERN])
            yield UpkeepFinding(
                SuggestionKind.DISTIL, subjects, 0.75, "These lessons keep returning to one subject."
            )
            continue
        for one in group:
            if one.uses >= _OFTEN_READ:
                message = f"This {one.type} was read {one.uses} times, and is in no guide."
                yield UpkeepFinding(SuggestionKind.DISTIL, (one.id,), 0.7, message)


def to_refine(records: Mapping[str, TrackRecord]) -> Iterator[UpkeepFinding]:
    for id, record in records.items():
        if record.uses >= _FAIR_TRIAL and (record.rate or 0) < _FAILING_RATE:
            message = f"This guide failed in {record.failures} of {record.uses} uses."
            yield UpkeepFinding(SuggestionKind.REFINE, (id,), 0.9, message)


def to_archive(sketches: Sequence[Sketch], now: datetime) -> Iterator[UpkeepFinding]:
    for one in sketches:
        idle = now - fading.last_touched(one)
        if one.pinned:
            continue
        if one.confidence < _DISTRUSTED:
            yield UpkeepFinding(
                SuggestionKind.ARCHIVE, (one.id,), 0.65, "This memory keeps being voted unhelpful."
            )
        elif one.closed and idle >= _CLOSED_FOR:
            yield UpkeepFinding(
                SuggestionKind.ARCHIVE,
                (one.id,),
                0.4,
                f"This {one.type} is closed, and unread for {idle.days} days.",
            )
        elif fading.is_stale(one, now):
            worth = 0.6 - fading.freshness(one, now) / 2
            yield UpkeepFinding(
                SuggestionKind.ARCHIVE,
                (one.id,),
                worth,
                f"This memory has not been used for {idle.days} days.",
            )


# Parsing is most of the cost of a list of suggestions, and each answer is followed by a new list.
@lru_cache(maxsize=_COMPARED)
def _keys_of(text: str) -> frozenset[str]:
    return _keys(statements(text))


def _keys(parsed: Sequence[Statement]) -> frozenset[str]:
    """What is denied, or named by its opposite, is another key."""
    return frozenset(
        "!" * (term.denied != term.opposite) + key for one in parsed for key, term in one.terms.items()
    )


def _order(parsed: Sequence[Statement], keys: set[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(key for one in parsed for key in one.terms if key in keys))


def _may_be_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    """What the keys alone can tell, which spares most pairs from being parsed again."""
    shared, every = len(one & other), len(one | other)
    if one <= other or other <= one:
        return shared >= max(2, 0.6 * every)
    # A value's key is its kind, a colon and the value.
    return shared >= 0.7 * every and not any(":" in key.strip("!:") for key in one ^ other)


def _alike(old: Sequence[Statement], new: Sequence[Statement]) -> bool:
    one, other = _keys(old), _keys(new)
    if disagreement(old, new):
        return False
    names = {key for parsed in (*old, *new) for key, term in parsed.terms.items() if term.kind == NAME}
    if _order(old, names & one & other) != _order(new, names & one & other):
        return False  # Who does what to whom.
    if one <= other or other <= one:
        return True
    # Another name or number, in the same words, is another fact.
    exact = {key for parsed in (*old, *new) for key, term in parsed.terms.items() if term.kind != WORD}
    return exact.isdisjoint(key.lstrip("!") for key in one ^ other)
