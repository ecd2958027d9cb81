"""Finds the memories that match a text."""

from collections.abc import Container
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace

from gateway.db.database import Engine
from gateway.domain.errors import Unavailable
from gateway.domain.records import Memory
from gateway.memories.index import hits
from gateway.memories.index.indexer import Indexer, Progress
from gateway.memories.index.keywords import PLACES
from gateway.memories.index.postgres import PostgresIndex
from gateway.memories.index.sqlite import SqliteIndex
from gateway.memories.queries import Mode
from gateway.memories.sql import memories
from gateway.memories.sql.filters import Filter
from gateway.models.embedder import Embedder
from gateway.models.loading import EmbeddingModel
from gateway.runtime.core import Core
from gateway.search import ranking
from gateway.search.dates import named_period
from gateway.search.passages import match_offset

_WAITS_FOR = {Mode.HYBRID: 32, Mode.SEMANTIC: 256}
"""The longest backlog that any search embeds before it answers."""
_POOLS = (50, 200, 1000, 4000)
"""How many candidates each kind of search puts forward. A wider pool only adds results after those of the
narrower, so that pages of one search never overlap."""


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    offset: int = 0
    """Where the part of the content that matched starts."""


class Search:
    """Opens its own transactions, so call it outside any."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._index = SqliteIndex(core.db) if core.db.engine is Engine.SQLITE else PostgresIndex(core.db)
        self._model = EmbeddingModel(core.settings)
        self._indexer = Indexer(core.db, self._model)

    @property
    def embedder(self) -> Embedder | None:
        """None while the model is off, loading or failing."""
        return self._model.current

    @property
    def state(self) -> str:
        return "hybrid" if self.embedder else "keyword"

    @property
    def problem(self) -> str | None:
        """Why embedding last failed, with the remedy."""
        return self._model.problem

    def load(self) -> Embedder | None:
        """Wait for the model, downloading it if need be. None if it is turned off."""
        return self._model.load()

    def backlog(self) -> int:
        return self._indexer.backlog()

    def running(self) -> AbstractContextManager[None]:
        """Load the model and embed new passages in the background."""
        return self._indexer.running()

    def reindex(self, progress: Progress) -> int:
        """Rebuild every index of memories, and return how many there are."""
        return self._indexer.rebuild(progress)

    def rank(self, text: str, wanted: Filter, mode: Mode, limit: int) -> list[Hit]:
        """The best matches first. Without a model, every mode goes by keywords."""
        meaning = None if mode is Mode.KEYWORD else self._meaning(text, wanted, mode)
        now = self._core.clock()
        chosen: list[Hit] = []
        for pool in _POOLS:
            with self._index.corpus(wanted, meaning.embedder.key if meaning else None) as corpus:
                if meaning:
                    found = ranking.by_meaning(
                        corpus, text, meaning, now, pool, with_words=mode is Mode.HYBRID
                    )
                else:
                    found = ranking.by_words(corpus, text, now, pool)
            seen, room = {hit.memory.seq for hit in chosen}, limit - len(chosen)
            best = self._hits(found, wanted, room, seen)
            # A question about a past time may well want the older one.
            if any(hit.memory.conflicts_with for hit in best) and not named_period(text, now):
                best = _newer_first(self._with_rivals(best, found, wanted, seen))[:room]
            chosen += best
            if len(chosen) == limit or not found.more:
                break
        return chosen

    def similar(self, wanted: Filter, text: str, limit: int) -> list[Hit]:
        """Memories with many of the text's words, scored from 0 to about 1. It runs no model."""
        with self._index.corpus(wanted) as corpus:
            found = ranking.by_overlap(corpus, text, 2 * limit)
        return self._hits(found, wanted, limit) if found.passages else []

    def _meaning(self, text: str, wanted: Filter, mode: Mode) -> ranking.QueryVector | None:
        if not (embedder := self.embedder):
            return None
        with self._model.watched():
            meaning = ranking.QueryVector(embedder.query(text), embedder)
            # A store that cannot be written can still be searched.
            with suppress(Unavailable):
                self._indexer.catch_up(embedder, wanted.principal, self._core.clock(), _WAITS_FOR[mode])
            return meaning
        return None

    def _hits(
        self, found: ranking.Ranking, wanted: Filter, limit: int, seen: Container[int] = ()
    ) -> list[Hit]:
        with self._core.db.read() as tx:
            best = hits.best(tx, wanted, found.passages, limit, self._core.clock(), seen)
            chosen = memories.by_seqs(tx, wanted.principal, list(best))
        return [
            Hit(memory, part.score, match_offset(memory.content, part.start, part.stop, found.weights))
            for memory in chosen
            for part in [best[memory.seq]]
        ]

    def _with_rivals(
        self, best: list[Hit], found: ranking.Ranking, wanted: Filter, seen: Container[int]
    ) -> list[Hit]:
        """Add the lower-ranked candidates that these conflict with, and theirs in turn."""
        ranked, added, asked = list(best), best, {hit.memory.id for hit in best}
        while ids := {id for hit in added for id in hit.memory.conflicts_with} - asked:
            asked |= ids
            with self._core.db.read() as tx:
                seqs = {memory.seq for memory in memories.by_ids(tx, wanted.principal, list(ids))}
            theirs = [passage for passage in found.passages if passage[0] // PLACES in seqs]
            added = self._hits(replace(found, passages=theirs), wanted, len(seqs), seen) if theirs else []
            ranked += added
        return sorted(ranked, key=lambda hit: (hit.score, hit.memory.seq), reverse=True)


def _newer_first(found: list[Hit]) -> list[Hit]:
    """Of two memories in conflict, the newer takes the better place."""
    for at in range(len(found)):
        while rivals := [
            later
            for later in range(at + 1, len(found))
            if found[later].memory.id in found[at].memory.conflicts_with
            and found[later].memory.recency > found[at].memory.recency
        ]:
            found.insert(at, found.pop(rivals[0]))
    return found
