"""Finds the memories that match a text."""

from contextlib import AbstractContextManager, suppress
from itertools import chain, islice

from gateway.db.database import Engine
from gateway.domain.errors import Unavailable
from gateway.memories.index.hits import Hit, Hits
from gateway.memories.index.indexer import Indexer, Progress
from gateway.memories.index.postgres import PostgresIndex
from gateway.memories.index.sqlite import SqliteIndex
from gateway.memories.queries import Follow, Mode
from gateway.memories.sql.filters import Filter
from gateway.models.embedder import Embedder
from gateway.models.loading import EmbeddingModel
from gateway.runtime.core import Core
from gateway.search import ranking
from gateway.search.dates import named_period

_WAITS_FOR = {Mode.HYBRID: 32, Mode.SEMANTIC: 256}
"""The longest backlog that any search embeds before it answers."""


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

    def rank(
        self, text: str, wanted: Filter, mode: Mode, limit: int, follow: Follow = Follow.ACTIVE
    ) -> list[Hit]:
        """The best matches first. Without a model, every mode goes by keywords."""
        meaning = None if mode is Mode.KEYWORD else self._meaning(text, wanted, mode)
        now = self._core.clock().astimezone(wanted.principal.zone)
        question = ranking.Question(text, named_period(text, now), meaning, mode is not Mode.SEMANTIC)
        with self._index.snapshot(wanted, meaning.embedder.key if meaning else None) as (tx, corpus):
            hits = Hits(tx, wanted, now)
            found = chain.from_iterable(
                # A question about a past time may well want the older one.
                hits.of(pool, newer_first=not question.period)
                for pool in ranking.rank(corpus, question)
            )
            return list(islice(hits.following(found, follow), limit))

    def similar(self, wanted: Filter, text: str, limit: int) -> list[Hit]:
        """Memories with many of the text's words, scored from 0 to about 1. It runs no model."""
        with self._index.snapshot(wanted) as (tx, corpus):
            found = ranking.by_overlap(corpus, text, 2 * limit)
            return list(islice(Hits(tx, wanted, self._core.clock()).of(found), limit))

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
