"""Turns ranked passages into the memories that they belong to, weighed by votes and disuse."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from gateway.db.database import Transaction, batches, marks, moment
from gateway.domain.expiry import marked
from gateway.domain.records import WORK, Memory, MemoryType, Status
from gateway.memories import fading
from gateway.memories.index.keywords import PLACES
from gateway.memories.lookup import history
from gateway.memories.queries import Follow
from gateway.memories.sql import memories
from gateway.memories.sql.filters import Filter
from gateway.search.passages import match_offset
from gateway.search.ranking import Ranking

_BAND = 30
"""Weights reorder this many candidates at a time, so that most searches weigh only the first band."""
_LOADED_AT_ONCE = 12
_EXPIRED_WEIGHT = 0.5
_HOUR = 3600 * 10**6


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    offset: int = 0
    """Where the part of the content that matched starts."""


class _Match(NamedTuple):
    """The passage of a memory that matched best."""

    score: float
    seq: int
    start: int
    stop: int


class Hits:
    """Serves one search. It gives each memory once, and reads no further than the caller takes."""

    def __init__(self, tx: Transaction, wanted: Filter, now: datetime) -> None:
        self._tx, self._wanted, self._now = tx, wanted, now
        self._then = wanted.as_of or now
        self._given: set[int] = set()

    def of(self, ranking: Ranking, *, newer_first: bool = False) -> Iterator[Hit]:
        """The ranking's memories, best first. With `newer_first`, each comes after its newer rivals."""
        leading: dict[int, tuple[int, float]] = {}
        for id, score in ranking.passages:
            if id // PLACES not in self._given:
                leading.setdefault(id // PLACES, (id, score))
        for band in batches(list(leading.values()), _BAND):
            for hit in self._loaded(dict(band), ranking):
                waiting = [hit]
                while waiting:
                    if newer_first and (rival := self._newer_rival(waiting[-1].memory, leading, ranking)):
                        waiting.append(rival)
                    elif (last := waiting.pop()).memory.seq not in self._given:
                        self._given.add(last.memory.seq)
                        yield last

    def following(self, hits: Iterable[Hit], follow: Follow) -> Iterator[Hit]:
        """Put each match's latest version, or all its versions, in its place. A history is read once."""
        done: set[str] = set()
        for hit in hits:
            if follow in (Follow.ACTIVE, Follow.ALL):
                yield hit
            elif hit.memory.id not in done:
                versions = history(self._tx, self._wanted.principal, hit.memory)
                done.update(version.id for version in versions)
                if follow is Follow.LATEST:
                    versions = [last for last in versions[-1:] if last.status is not Status.SUPERSEDED]
                yield from (
                    hit if one.id == hit.memory.id else Hit(marked(one, self._then), hit.score)
                    for one in versions
                )

    def _newer_rival(
        self, memory: Memory, leading: Mapping[int, tuple[int, float]], ranking: Ranking
    ) -> Hit | None:
        """The best candidate that contradicts the memory, is newer, and has not been given yet."""
        rivals = [
            leading[rival.seq]
            for rival in memories.by_ids(self._tx, self._wanted.principal, memory.conflicts_with)
            if rival.seq in leading and rival.seq not in self._given and rival.recency > memory.recency
        ]
        return next(self._loaded(dict(rivals), ranking), None) if rivals else None

    def _loaded(self, scores: Mapping[int, float], ranking: Ranking) -> Iterator[Hit]:
        for batch in batches(sorted(self._weighed(scores), reverse=True), _LOADED_AT_ONCE):
            matches = {match.seq: match for match in batch}
            for memory in memories.by_seqs(self._tx, self._wanted.principal, list(matches)):
                score, _, start, stop = matches[memory.seq]
                offset = match_offset(memory.content, start, stop, ranking.weights)
                yield Hit(marked(memory, self._then), score, offset)

    def _weighed(self, scores: Mapping[int, float]) -> Iterator[_Match]:
        now = int(self._now.timestamp() * 10**6)
        rows = self._tx.rows(
            "SELECT t.id, t.start, t.stop, m.type, m.confidence, m.pinned, m.uses, m.updated,"
            " COALESCE(m.last_used, 0), m.valid_until < ? FROM memory_terms t JOIN memories m ON m.seq = t.seq"
            f" WHERE t.id IN ({marks(scores)})",
            [self._then, *scores],
        )
        for id, start, stop, type, confidence, pinned, uses, updated, used, past in rows:
            weight = _weight(type, confidence, pinned, uses, (now - max(updated, used)) // _HOUR)
            if past and type not in WORK:
                weight *= _EXPIRED_WEIGHT
            yield _Match(scores[id] * weight, id // PLACES, start, stop)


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
