"""From ranked passages to the memories that they belong to, as votes and disuse weigh them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from gateway.db.database import Transaction, batches, marks, moment
from gateway.domain.records import MemoryType
from gateway.memories import fading
from gateway.memories.index.keywords import PLACES
from gateway.memories.sql.filters import Filter, where

_BAND = 30
"""Weights reorder this many candidates at a time, so that most searches weigh only the first band."""
_HOUR = 3600 * 10**6


class Part(NamedTuple):
    """The passage of a memory that matched best."""

    score: float
    start: int
    stop: int


def best(
    tx: Transaction,
    wanted: Filter,
    passages: Sequence[tuple[int, float]],
    limit: int,
    now: datetime,
    seen: Container[int],
) -> dict[int, Part]:
    """The best memories by `seq`, in order. `passages` are ids and scores, best first."""
    leading: dict[int, tuple[int, float]] = {}
    for id, score in passages:
        if id // PLACES not in seen:
            leading.setdefault(id // PLACES, (id, score))
    found: list[tuple[int, Part]] = []
    for batch in batches(list(leading.values()), _BAND):
        weighed = _weighed(tx, wanted, dict(batch), now)
        found += sorted(weighed, key=lambda pair: (pair[1].score, pair[0]), reverse=True)
        if len(found) >= limit:
            break
    return dict(found[:limit])


def _weighed(
    tx: Transaction, wanted: Filter, scores: Mapping[int, float], now: datetime
) -> Iterator[tuple[int, Part]]:
    """The filter is checked again, since a memory may have changed after it was ranked."""
    condition, params = where(wanted)
    microseconds = int(now.timestamp() * 10**6)
    rows = tx.rows(
        f"SELECT {condition}, t.id, t.start, t.stop, m.type, m.confidence, m.pinned, m.uses,"
        " m.updated, COALESCE(m.last_used, 0) FROM memory_terms t JOIN memories m ON m.seq = t.seq"
        f" WHERE t.id IN ({marks(scores)})",
        [*params, *scores],
    )
    for allowed, id, start, stop, type, confidence, pinned, uses, updated, used in rows:
        if allowed:
            weight = _weight(type, confidence, pinned, uses, (microseconds - max(updated, used)) // _HOUR)
            yield id // PLACES, Part(scores[id] * weight, start, stop)


@lru_cache(maxsize=4096)
def _weight(type: str, confidence: float, pinned: bool, uses: int, idle_hours: int) -> float:
    return fading.weight(
        type=MemoryType(type),
        confidence=confidence,
        pinned=pinned,
        uses=uses,
        last_touched=moment(0),
        now=moment(idle_hours * _HOUR),
    )
