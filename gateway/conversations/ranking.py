"""Ranks messages: by their best passage, their neighbours, and who spoke.

docs/history.md explains each part, and docs/benchmarks.md has the measurements behind the numbers.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

Place = tuple[int, int]
"""A conversation's `seq`, and a position in it."""

_ASSISTANT = 0.8
_NEIGHBOURS = {-2: 0.15, -1: 0.2, 1: 0.3, 2: 0.15}
_REPEAT = 0.9
_ASKS_THE_ASSISTANT = re.compile(r"\b(?:you|your|assistant)\b", re.IGNORECASE)


class MessageMatch(NamedTuple):
    place: Place
    by_a_person: bool
    score: float


def order(query: str, matches: Iterable[MessageMatch]) -> list[Place]:
    """The best first. A neighbour that did not match may be among them, and may not exist."""
    assistant = 1 if _ASKS_THE_ASSISTANT.search(query) else _ASSISTANT
    scores: dict[Place, float] = defaultdict(float)
    for (conversation, position), by_a_person, score in matches:
        score *= 1 if by_a_person else assistant
        scores[conversation, position] += score
        for distance, share in _NEIGHBOURS.items():
            scores[conversation, position + distance] += share * score
    return sorted(scores, key=scores.__getitem__, reverse=True)
