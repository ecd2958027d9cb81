"""The messages as a `Corpus` to rank, on either engine.

The engine says which passages hold a term. The arrays of `cache.py` do the rest: they hold only a vector's
signs, which choose the few that are read from the store.
"""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from gateway.conversations.index import embeddings, keywords
from gateway.conversations.index.cache import Flags, MessageCache, PassageColumns
from gateway.conversations.sql.rows import Selection
from gateway.db.database import Database, Transaction
from gateway.domain.principal import Principal
from gateway.search.corpus import Floats, Integers, Matches, Span, top

_SHORTLIST = 800


class MessageIndex:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._cache = MessageCache(generation=-1)

    @contextmanager
    def corpus(self, principal: Principal, selection: Selection) -> Iterator["MessageCorpus"]:
        """Searches take turns to read what was added since the last one, and then rank side by side."""
        with ExitStack() as snapshot:
            with self._lock:
                # The snapshot starts inside the lock, so that it is never older than the cache.
                tx = snapshot.enter_context(self._db.read())
                if (generation := keywords.generation(tx)) != self._cache.generation:
                    self._cache = MessageCache(generation)
                cache, passages = self._cache, self._cache.read_passages(tx)
            yield MessageCorpus(tx, cache, passages, cache.allowed(tx, passages, principal, selection))


class MessageCorpus:
    """The passages that one search may see. `tx` is its snapshot of the store."""

    def __init__(
        self, tx: Transaction, cache: MessageCache, passages: PassageColumns, allowed: Flags
    ) -> None:
        self.tx, self._cache, self._passages, self._allowed = tx, cache, passages, allowed
        self.size = int(np.count_nonzero(allowed))
        self._vectors: dict[int, Floats] = {}
        self._shortlists: dict[tuple[int, Span | None], tuple[Integers, Floats]] = {}

    def matches(self, terms: Sequence[str]) -> Matches:
        passages = self._passages
        holders = [self._cache.holders(self.tx, passages, term) for term in terms]
        if self.size < len(passages.ids):
            holders = [places[self._allowed[places]] for places in holders]
        return Matches(passages.ids, passages.lengths, passages.occurred, holders)

    def nearest(self, vector: Floats, count: int, during: Span | None = None) -> Integers:
        """A corpus serves one query, so a larger pool can reuse the shortlist of a smaller."""
        key = (max(count, _SHORTLIST), during)
        if key not in self._shortlists:
            ids = self._shortlist(vector, *key)
            self._shortlists[key] = ids, np.vecdot(self.describe(ids, len(vector))[0], vector)
        ids, cosines = self._shortlists[key]
        return ids[top(cosines, count)]

    def describe(self, ids: Integers, dimensions: int) -> tuple[Floats, Integers]:
        wanted, none = ids.tolist(), np.zeros(dimensions, np.float32)
        unread = [id for id in wanted if id not in self._vectors]
        self._vectors |= dict.fromkeys(unread, none) | embeddings.of(self.tx, unread)
        vectors = np.array([self._vectors[id] for id in wanted], np.float32).reshape(-1, dimensions)
        return vectors, self._passages.occurred[self._passages.ids.searchsorted(ids)]

    def _shortlist(self, vector: Floats, size: int, during: Span | None) -> Integers:
        passages, allowed = self._passages, self._allowed
        signs, places = self._cache.signs(self.tx)
        if during:
            allowed = allowed & (passages.occurred >= during[0]) & (passages.occurred < during[1])
        flags = places < len(allowed)  # A later search may have added the vectors of newer passages.
        # Most searches see everything, and looking up a million flags takes longer than ranking does.
        if not allowed.all():
            flags &= allowed.take(places, mode="clip")
        return passages.ids[places[signs.shortlist(vector, flags, size)] if signs else places]
