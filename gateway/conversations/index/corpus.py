"""The messages as a `Corpus` to rank, on either engine.

The engine says which passages hold a term. Arrays in memory do the rest, at about 30 bytes a passage and
60 a vector: they hold only a vector's signs, which choose the few that are read from the store. Each search
first reads what was added since the last.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from gateway.conversations.index import embeddings, keywords
from gateway.conversations.index.keywords import numbers
from gateway.conversations.sql.rows import Selection, where
from gateway.db.database import Database, Transaction, bind
from gateway.domain.principal import Principal
from gateway.search.corpus import Floats, Integers, Matches, Span, top
from gateway.search.vectors import Signs

Flags = NDArray[np.bool_]

_PAGE = 100_000
_VECTOR_PAGE = 2048
_SHORTLIST = 800
_FILTERS = 16
_CACHED_HOLDERS = 8_000_000
_CACHED_TERMS = 20_000


class MessageIndex:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._copy = _Copy(generation=-1)

    @contextmanager
    def corpus(self, principal: Principal, selection: Selection) -> Iterator["MessageCorpus"]:
        # The snapshot starts inside the lock, so that it is never older than the copy.
        with self._lock, self._db.read() as tx:
            if (generation := keywords.generation(tx)) != self._copy.generation:
                self._copy = _Copy(generation)
            self._copy.read_passages(tx)
            yield MessageCorpus(tx, self._copy, self._copy.allowed(tx, principal, selection))


class _Columns:
    """Columns of numbers that are only ever appended to."""

    def __init__(self, count: int) -> None:
        self._room = self.rows = np.empty((count, 0), np.int64)

    def extend(self, new: Integers) -> None:
        start, stop = self.rows.shape[1], self.rows.shape[1] + new.shape[1]
        if stop > self._room.shape[1]:
            self._room = np.empty((len(new), 2 * stop), np.int64)
            self._room[:, :start] = self.rows
        self._room[:, start:stop] = new
        self.rows = self._room[:, :stop]


class _Copy:
    """A passage has the same place in each of `ids`, `lengths`, `occurred` and `conversations`."""

    def __init__(self, generation: int) -> None:
        self.generation = generation
        self._passages = _Columns(4)
        self.ids, self.lengths, self.occurred, self.conversations = self._passages.rows
        self._allowed: OrderedDict[tuple[object, ...], Flags] = OrderedDict()
        self._holders: OrderedDict[str, tuple[Integers, int]] = OrderedDict()
        self._held = 0
        self._signs: Signs | None = None
        self._signed = _Columns(1)
        self._last_vector = self._centred_on = 0

    @property
    def newest(self) -> int:
        return int(self.ids[-1]) if len(self.ids) else 0

    def read_passages(self, tx: Transaction) -> None:
        columns = ("t.id", "t.length", "m.at", "m.conversation_seq")
        lists = ", ".join(f"string_agg(CAST({column} AS text), ',')" for column in columns)
        sql = (
            f"SELECT {lists} FROM (SELECT id, seq, length FROM message_terms WHERE seq > ? ORDER BY seq, id LIMIT ?)"
            " AS t JOIN messages m ON m.seq = t.seq"
        )
        while (row := tx.rows(sql, [self.newest // keywords.PLACES, _PAGE])[0])[0]:
            new = np.stack([numbers(column) for column in row])
            new = new[:, np.argsort(new[0])]
            if new.shape[1] == _PAGE:  # Its last message may go on in the next page.
                new = new[:, new[0] // keywords.PLACES < new[0, -1] // keywords.PLACES]
            self._passages.extend(new)
            self.ids, self.lengths, self.occurred, self.conversations = self._passages.rows
            self._allowed.clear()

    def allowed(self, tx: Transaction, principal: Principal, selection: Selection) -> Flags:
        """Which passages the principal may read. SQL decides, so the access rule is not written twice."""
        condition, params = where(principal, selection)
        key = (condition, *params)
        if (flags := self._allowed.pop(key, None)) is None:
            sql = f"SELECT string_agg(CAST(c.seq AS text), ',') FROM conversations c WHERE {condition}"
            flags = np.isin(self.conversations, numbers(tx.value(sql, params)))
            after, before = bind([selection.after, selection.before])
            if after is not None:
                flags &= self.occurred >= after
            if before is not None:
                flags &= self.occurred < before
        self._allowed[key] = flags
        if len(self._allowed) > _FILTERS:
            self._allowed.popitem(last=False)
        return flags

    def holders(self, tx: Transaction, term: str) -> Integers:
        """The places of the passages that hold a term. The common terms, which cost most, stay cached."""
        places, newest = self._holders.pop(term, (self.ids[:0], 0))
        if newest < self.newest:
            added = self.places(np.sort(keywords.holders(tx, term, newest)))
            places = np.concatenate([places, added[added >= 0]])
            self._held += int(np.count_nonzero(added >= 0))
        self._holders[term] = places, self.newest
        while self._held > _CACHED_HOLDERS or len(self._holders) > _CACHED_TERMS:
            self._held -= len(self._holders.popitem(last=False)[1][0])
        return places

    def places(self, ids: Integers) -> Integers:
        """-1 for a passage that this copy lacks, as while `reindex` runs."""
        places = np.minimum(self.ids.searchsorted(ids), len(self.ids) - 1)
        return np.where(self.ids[places] == ids, places, -1)

    def signs(self, tx: Transaction) -> tuple[Signs | None, Integers]:
        """The signs of every vector, and the place of each one's passage."""
        while page := embeddings.after(tx, self._last_vector, _VECTOR_PAGE):
            last, ids, vectors = page
            if not self._signs:
                self._signs, self._centred_on = Signs(vectors.mean(axis=0)), len(ids)
            elif self._centred_on < _VECTOR_PAGE and self._signs.count + len(ids) > 2 * self._centred_on:
                # The centre of the first few vectors is a poor one.
                self._signs, self._signed, self._last_vector = None, _Columns(1), 0
                continue
            places = self.places(ids)
            self._signs.extend(vectors[places >= 0])
            self._signed.extend(places[None, places >= 0])
            self._last_vector = last
        return self._signs, self._signed.rows[0]


class MessageCorpus:
    """The passages that one search may see. `tx` is its snapshot of the store."""

    def __init__(self, tx: Transaction, copy: _Copy, allowed: Flags) -> None:
        self.tx, self._copy, self._allowed = tx, copy, allowed
        self.size = int(np.count_nonzero(allowed))
        self._vectors: dict[int, Floats] = {}
        self._shortlists: dict[tuple[int, Span | None], tuple[Integers, Floats]] = {}

    def matches(self, terms: Sequence[str]) -> Matches:
        copy = self._copy
        holders = [copy.holders(self.tx, term) for term in terms]
        if self.size < len(copy.ids):
            holders = [places[self._allowed[places]] for places in holders]
        return Matches(copy.ids, copy.lengths, copy.occurred, holders)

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
        return vectors, self._copy.occurred[self._copy.ids.searchsorted(ids)]

    def _shortlist(self, vector: Floats, size: int, during: Span | None) -> Integers:
        copy = self._copy
        signs, places = copy.signs(self.tx)
        allowed = self._allowed
        if during:
            allowed = allowed & (copy.occurred >= during[0]) & (copy.occurred < during[1])
        # Most searches see everything, and looking up a million flags takes longer than ranking does.
        flags = np.ones(len(places), np.bool_) if allowed.all() else allowed[places]
        return copy.ids[places[signs.shortlist(vector, flags, size)] if signs else places]
