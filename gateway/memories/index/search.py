"""Finds the memories that match a text."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from itertools import chain, islice

from gateway.db.database import Engine, Transaction
from gateway.domain.errors import Unavailable
from gateway.domain.principal import Principal
from gateway.domain.records import Memory
from gateway.memories.index import embeddings, neighbours
from gateway.memories.index.active_model import ActiveModel
from gateway.memories.index.hits import Hit, Hits
from gateway.memories.index.indexer import Indexer, Progress
from gateway.memories.index.keywords import PLACES
from gateway.memories.index.neighbours import Neighbours
from gateway.memories.index.postgres import PostgresIndex
from gateway.memories.index.sqlite import SqliteIndex
from gateway.memories.queries import Follow, Mode
from gateway.memories.sql.filters import Filter
from gateway.models.embedder import Embedder
from gateway.runtime.core import Core
from gateway.search import passages, ranking
from gateway.search.dates import named_period
from gateway.search.fitted import weights_for

_WAITS_FOR = {Mode.HYBRID: 32, Mode.SEMANTIC: 256}
"""The longest backlog that any search embeds before it answers."""


class Search:
    """Opens its own transactions, so call it outside any."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._index = SqliteIndex(core.db) if core.db.engine is Engine.SQLITE else PostgresIndex(core.db)
        self._model = ActiveModel(core)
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
        return self._model.follow()

    def models(self) -> tuple[str | None, str | None]:
        """The name of the model that answers, and of the one that is replacing it."""
        return self._model.names()

    def backlog(self) -> int:
        return self._indexer.backlog()

    def running(self) -> AbstractContextManager[None]:
        """Load the model and embed new passages in the background."""
        return self._indexer.running()

    def reindex(self, progress: Progress) -> int:
        """Rebuild every index of memories, and return how many there are."""
        return self._indexer.rebuild(progress)

    def rank(
        self, text: str, wanted: Filter, mode: Mode, limit: int, follow: Follow = Follow.ACTIVE
    ) -> list[Hit]:
        """The best matches first. Without a model, every mode goes by keywords."""
        return self.answer(self.question(wanted.principal, text, mode), wanted, limit, follow)

    def question(self, principal: Principal, text: str, mode: Mode) -> ranking.Question:
        """Run the model on a query, which can then be answered within any number of filters."""
        meaning = None if mode is Mode.KEYWORD else self._meaning(text, principal, mode)
        period = named_period(text, self._core.clock().astimezone(principal.zone))
        return ranking.Question(text, period, meaning, mode is not Mode.SEMANTIC)

    def answer(self, question: ranking.Question, wanted: Filter, limit: int, follow: Follow) -> list[Hit]:
        embedder = question.meaning.embedder if question.meaning else None
        weights = weights_for(embedder) if embedder else None
        with self._index.snapshot(wanted, embedder.key if embedder else None) as (tx, corpus):
            hits = Hits(tx, wanted, self._core.clock(), latest=follow is Follow.LATEST)
            found: Iterator[Hit] = chain.from_iterable(
                # A question about a past time may well want the older one.
                hits.of(pool) if question.period else hits.newer_first(pool, weights)
                for pool in ranking.rank(corpus, question, weights)
            )
            return list(islice(hits.with_histories(found) if follow is Follow.FULL_HISTORY else found, limit))

    def similar(self, wanted: Filter, text: str, limit: int) -> list[Hit]:
        """Memories with many of the text's words, scored from 0 to about 1. It runs no model."""
        with self._index.snapshot(wanted) as (tx, corpus):
            found = ranking.by_overlap(corpus, text, 2 * limit)
            return list(islice(Hits(tx, wanted, self._core.clock()).of(found), limit))

    def embed(self, principal: Principal, title: str | None, content: str) -> ranking.QueryVector | None:
        """The vector of a new memory's first passage. A short backlog is embedded too, to compare it with."""
        if not (embedder := self.embedder):
            return None
        with self._model.watched():
            opening = content[: passages.split(content)[0][1]]
            vector = embedder.passages([f"{title}\n{opening}" if title else opening])[0]
            at_most = _WAITS_FOR[Mode.HYBRID]
            with self._core.db.read() as tx:
                waiting = len(embeddings.waiting(tx, embedder.key, at_most + 1))
            if 0 < waiting <= at_most:
                self._indexer.catch_up(embedder, principal, self._core.clock(), at_most)
            return ranking.QueryVector(vector, embedder)
        return None

    def keep_vector(self, tx: Transaction, memory: Memory, meaning: ranking.QueryVector) -> None:
        """Store what `embed` gave, in the memory's own transaction, unless earlier passages still wait."""
        key, id = meaning.embedder.key, memory.seq * PLACES
        if [passage.id for passage in embeddings.waiting(tx, key, 1)] == [id]:
            embeddings.add(tx, key, [id], meaning.vector[None])

    def stored_vector(self, wanted: Filter, memory: Memory) -> ranking.QueryVector | None:
        if not (embedder := self.embedder):
            return None
        with self._index.snapshot(wanted, embedder.key) as (_, corpus):
            vector = neighbours.first_vector(corpus, memory, len(embedder.noise))
        return ranking.QueryVector(vector, embedder) if vector.any() else None

    def last_embedded(self, tx: Transaction) -> int:
        """The `seq` up to which memories have vectors. 0 while there is no model."""
        key = self._model.key
        return embeddings.last(tx, key) // PLACES if key and self.embedder else 0

    def neighbours(
        self, wanted: Filter, meaning: ranking.QueryVector, before: Memory | None = None
    ) -> Neighbours:
        """The passages nearest to a vector. With `before`, only those that were stored before that memory."""
        with self._index.snapshot(wanted, meaning.embedder.key) as (tx, corpus):
            return neighbours.nearest(tx, corpus, meaning, before)

    def _meaning(self, text: str, principal: Principal, mode: Mode) -> ranking.QueryVector | None:
        if not (embedder := self.embedder):
            return None
        with self._model.watched():
            meaning = ranking.QueryVector(embedder.query(text), embedder)
            # A store that cannot be written can still be searched.
            with suppress(Unavailable):
                self._indexer.catch_up(embedder, principal, self._core.clock(), _WAITS_FOR[mode])
            return meaning
        return None
