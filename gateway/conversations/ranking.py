"""Ranks messages: by their best passage, their neighbours, and who spoke.

docs/history.md explains each part, and docs/benchmarks.md has the measurements behind the numbers.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

_SHARPNESS = 3
"""Scores are raised to this power before they are added, so that several weak matches stay below a strong one."""
_NEIGHBOURS = {-2: 0.3, -1: 0.3, 1: 0.3, 2: 0.1}
_ASSISTANT = 0.45
_ASSISTANT_AS_NEIGHBOUR = 0.2
"""A reply repeats its question, so it is little further evidence."""
_OTHER_SPEAKER = 0.7
_SHORT, _FULL = 60, 200
"""In bytes. "Thanks, that helps" matches many a query and answers none."""
_FREE_HITS, _FURTHER_HIT = 3, 0.85
_ABOUT_THE_ASSISTANT = frozenset(("you", "your", "assistant"))


class MessageMatch(NamedTuple):
    seq: int
    conversation: int
    position: int
    by_a_person: bool
    name: str | None
    size: int
    score: float
    """That of its best passage."""


def order(query: str, matches: Sequence[MessageMatch]) -> list[MessageMatch]:
    """The best first. Of equals, the one that was stored later."""
    words = _words(query)
    named = {one.name for one in matches if one.name and _words(one.name) & words}
    assistant = 1 if words & _ABOUT_THE_ASSISTANT else _ASSISTANT
    lent = {
        (one.conversation, one.position): _sharp(one) * (1 if one.by_a_person else _ASSISTANT_AS_NEIGHBOUR)
        for one in matches
    }
    scores = {}
    for one in matches:
        around = (
            share * lent.get((one.conversation, one.position + step), 0)
            for step, share in _NEIGHBOURS.items()
        )
        speaker = (1 if one.by_a_person else assistant) * (
            _OTHER_SPEAKER if named and one.name not in named else 1
        )
        substance = (min(max(one.size, _SHORT), _FULL) / _FULL) ** 0.5
        scores[one] = (_sharp(one) + sum(around)) * speaker * substance
    return _varied(scores)


def _varied(scores: dict[MessageMatch, float]) -> list[MessageMatch]:
    """Discount each further hit from one conversation, so that a long one does not fill the page."""
    hits = Counter[int]()
    for one in _best_first(scores):
        hits[one.conversation] += 1
        scores[one] *= _FURTHER_HIT ** max(hits[one.conversation] - _FREE_HITS, 0)
    return _best_first(scores)


def _best_first(scores: dict[MessageMatch, float]) -> list[MessageMatch]:
    return sorted(scores, key=lambda one: (scores[one], one.seq), reverse=True)


def _sharp(match: MessageMatch) -> float:
    return float(max(match.score, 0) ** _SHARPNESS)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
