"""Turns ranked passages into current memories: weighed by votes and disuse, and the newer before the older."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from gateway.db.database import Transaction, batches, marks, moment
from gateway.domain.expiry import marked
from gateway.domain.records import WORK, Memory, MemoryType, Status
from gateway.memories import fading
from gateway.memories.index.keywords import PLACES
from gateway.memories.lookup import history
from gateway.memories.sql import memories, replacements, versions
from gateway.memories.sql.filters import Filter, where
from gateway.memories.sql.personal import seen_by
from gateway.search import closeness, replacement, thresholds
from gateway.search.fitted import Weights
from gateway.search.passages import match_offset
from gateway.search.ranking import Ranking

_BAND = 30
"""Weights reorder this many candidates at a time, so that most searches weigh only the first band."""
_LOADED_AT_ONCE = 12
_EXPIRED_WEIGHT = 0.5
_OLD_WORDING_WEIGHT = 0.95
_MOST_LIFTED = 3
"""How many ever newer memories one match can bring before it."""
_HOUR = 3600 * 10**6


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    offset: int = 0
    """Where the part of the content that matched starts."""
    closeness: float = closeness.CLOSE
    by_old_wording: bool = False
    """Whether it was an earlier version that matched."""

    @property
    def strong(self) -> bool:
        """Whether it matches well enough to be offered unasked."""
        return self.closeness >= closeness.STRONG


class _Match(NamedTuple):
    score: float
    seq: int
    """The memory to give."""
    passage: int
    """The best passage of it, or of an earlier version."""
    start: int
    stop: int


class Hits:
    """Serves one search. It gives each memory once, and reads no further than the caller takes."""

    def __init__(self, tx: Transaction, wanted: Filter, now: datetime, *, latest: bool = False) -> None:
        """With `latest`, a superseded match stands for its current version, if that passes the filter too."""
        self._tx, self._now, self._then, self._latest = tx, now, wanted.as_of or now, latest
        current = tuple(status for status in wanted.statuses if status is not Status.SUPERSEDED)
        self._wanted = replace(wanted, statuses=current, as_of=None) if latest else wanted
        self._given: set[int] = set()
        self._heads: dict[str, str] = {}
        self._loaded: dict[str, Memory] = {}
        self._doubts: dict[str, list[replacements.Replacement]] = {}
        """For the id of a memory, what may have replaced it."""

    def of(self, ranking: Ranking) -> Iterator[Hit]:
        """The ranking's memories, best first."""
        for batch in self._batches(ranking):
            yield from self._once(batch)

    def newer_first(self, ranking: Ranking, weights: Weights | None) -> Iterator[Hit]:
        """As `of`, but each memory comes after the newer ones that contradict it or may have replaced it."""
        best, exact = None, {id // PLACES for id in ranking.exact}
        for batch in self._batches(ranking):
            best = batch[0].score if best is None else best
            self._read_doubts([hit.memory.id for hit in batch])
            for hit in batch:
                if hit.memory.seq not in self._given:
                    line = self._with_successors(hit, ranking, weights, hit.score - best)
                    # Someone who types the old value wants to see it, so a guess only follows it.
                    sought = hit.memory.seq in exact and not hit.memory.conflicts_with
                    if sought and exact.isdisjoint(one.memory.seq for one in line[1:]):
                        yield from self._once(line)
                    yield from self._once(reversed(line))

    def with_histories(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Every version of each hit, oldest first. A history is read once."""
        done: set[str] = set()
        for hit in hits:
            if hit.memory.id not in done:
                for one in history(self._tx, self._wanted.principal, hit.memory):
                    done.add(one.id)
                    offset = hit.offset if one.id == hit.memory.id else 0
                    yield replace(hit, memory=marked(one, self._then), offset=offset)

    def _once(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        for hit in hits:
            if hit.memory.seq not in self._given:
                self._given.add(hit.memory.seq)
                yield hit

    def _with_successors(
        self, hit: Hit, ranking: Ranking, weights: Weights | None, shortfall: float
    ) -> list[Hit]:
        """The hit, what may have replaced it, and so on. Each names the next."""
        line = [hit]
        while len(line) <= _MOST_LIFTED:
            last = line[-1].memory
            newer = self._successor(last, ranking, weights, shortfall)
            if not newer or any(one.memory.id == newer.id for one in line):
                break
            line[-1] = replace(line[-1], memory=replace(last, maybe_replaced_by=newer.id))
            line.append(Hit(marked(newer, self._then), hit.score, closeness=hit.closeness))
        return line

    def _read_doubts(self, ids: Sequence[str]) -> None:
        unread = [id for id in ids if id not in self._doubts]
        self._doubts |= {id: [] for id in unread}
        for guess in replacements.of(self._tx, self._wanted, unread, thresholds.POSSIBLE):
            self._doubts[guess.old_id].append(guess)

    def _successor(
        self, old: Memory, ranking: Ranking, weights: Weights | None, shortfall: float
    ) -> Memory | None:
        """The memory within the filter that most likely replaces this one, if any is likely enough."""
        if old.conflicts_with and (rivals := memories.among(self._tx, self._wanted, old.conflicts_with)):
            newest = max(rivals, key=lambda rival: rival.recency)
            if newest.recency > old.recency and not newest.valid_until:
                return newest
        self._read_doubts([old.id])
        likely = {}
        for guess in self._doubts[old.id]:
            cosine = ranking.cosines.get(guess.new_seq * PLACES)
            estimate = replacement.given_query(guess.likelihood, cosine, shortfall, weights) if weights else 0
            if guess.likelihood >= thresholds.LIKELY or estimate >= thresholds.LIFTED:
                likely[guess.new_id] = estimate
        if not likely:
            return None
        id = max(likely, key=likely.__getitem__)
        return self._loaded.get(id) or memories.get(self._tx, self._wanted.principal, id)

    def _batches(self, ranking: Ranking) -> Iterator[list[Hit]]:
        leading: dict[int, tuple[int, float]] = {}
        for id, score in ranking.passages:
            if id // PLACES not in self._given:
                leading.setdefault(id // PLACES, (id, score))
        for band in batches(list(leading.values()), _BAND):
            for batch in batches(sorted(self._weighed(dict(band)), reverse=True), _LOADED_AT_ONCE):
                wanted = [match for match in batch if match.seq not in self._given]
                loaded = memories.by_seqs(self._tx, self._wanted.principal, [match.seq for match in wanted])
                self._loaded |= {memory.id: memory for memory in loaded}
                if loaded:
                    yield [self._hit(*pair, ranking) for pair in zip(loaded, wanted, strict=True)]

    def _hit(self, memory: Memory, match: _Match, ranking: Ranking) -> Hit:
        earlier = match.passage // PLACES != memory.seq
        offset = 0 if earlier else match_offset(memory.content, match.start, match.stop, ranking.weights)
        # An edit often keeps the words that matched, and then they are not only an old version's.
        old_wording = earlier and memory.seq * PLACES not in ranking.closeness
        nearness = ranking.closeness.get(match.passage, 0)
        return Hit(marked(memory, self._then), match.score, offset, nearness, old_wording)

    def _weighed(self, scores: dict[int, float]) -> Iterator[_Match]:
        passages = self._tx.rows(
            "SELECT t.id, t.start, t.stop, m.id, m.status FROM memory_terms t JOIN memories m ON m.seq = t.seq"
            f" WHERE t.id IN ({marks(scores)})",
            list(scores),
        )
        heads = {
            id: self._head(id) if self._latest and status == Status.SUPERSEDED else id
            for *_, id, status in passages
        }
        weights = self._weights(set(heads.values()))
        for passage, start, stop, id, _ in passages:
            if heads[id] in weights:
                seq, weight = weights[heads[id]]
                weight *= 1 if heads[id] == id else _OLD_WORDING_WEIGHT
                yield _Match(scores[passage] * weight, seq, passage, start, stop)

    def _head(self, id: str) -> str:
        """The id of a memory's latest version. Each chain is walked once, however many of its versions match."""
        if id not in self._heads:
            chain = versions.chain(self._tx, id)
            self._heads |= {version.id: chain[-1].id for version in chain}
        return self._heads[id]

    def _weights(self, ids: set[str]) -> dict[str, tuple[int, float]]:
        """The `seq` and the weight of each of these memories that passes the filter."""
        condition, params = where(self._wanted)
        now, found = int(self._now.timestamp() * 10**6), {}
        columns = "m.id, m.seq, m.type, m.confidence, m.pinned, m.uses, m.updated, COALESCE(m.last_used, 0)"
        columns = seen_by(self._wanted.principal, columns)
        for allowed, past, id, seq, type, confidence, pinned, uses, updated, used in self._tx.rows(
            f"SELECT {condition}, m.valid_until < ?, {columns} FROM memories m WHERE m.id IN ({marks(ids)})",
            [*params, self._then, *ids],
        ):
            if allowed:
                weight = _weight(type, confidence, pinned, uses, (now - max(updated, used)) // _HOUR)
                found[id] = seq, weight * (_EXPIRED_WEIGHT if past and type not in WORK else 1)
        return found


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
