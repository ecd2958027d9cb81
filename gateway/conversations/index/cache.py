"""What a process holds of the message indexes: about 30 bytes a passage, and 60 for a vector's signs.

All searches share it. It is only appended to, so a search keeps to the places that its snapshot has,
and holds a lock only to read what is new from the store.
"""

import copy
import threading
from collections import OrderedDict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gateway.conversations.index import embeddings, keywords
from gateway.conversations.index.keywords import PLACES, numbers
from gateway.conversations.sql.rows import Selection, where
from gateway.db.database import Transaction, bind
from gateway.domain.principal import Principal
from gateway.search.corpus import Integers
from gateway.search.vectors import Signs

Flags = NDArray[np.bool_]

_PAGE = 100_000
_VECTOR_PAGE = 2048
_FILTERS = 16
_CACHED_HOLDERS = 40_000_000
"""At four bytes each. Among a million messages, that is the few hundred commonest terms."""
_CACHED_TERMS = 20_000


class PassageColumns(NamedTuple):
    """The passages of one snapshot, in order of id. A passage has one place in all the columns."""

    ids: Integers
    lengths: Integers
    occurred: Integers
    conversations: Integers
    firsts: Integers
    """Unlike the others, by a message's `seq`: the place of its first passage."""

    @property
    def newest(self) -> int:
        return int(self.ids[-1]) if len(self.ids) else 0

    def places(self, ids: Integers) -> Integers:
        """-1 for a passage that is not here, as while `reindex` runs."""
        places = self.firsts.take(ids // PLACES, mode="clip") + ids % PLACES
        return np.where((self.ids.take(places, mode="clip") == ids) & (places < len(self.ids)), places, -1)


class MessageCache:
    """For one generation of the indexes. `tx` and `passages` are always those of one search."""

    def __init__(self, generation: int) -> None:
        self.generation = generation
        self._columns, self._firsts = _Columns(4), _Columns(1)
        self._passages = self._snapshot()
        self._lock = threading.Lock()
        self._allowed: OrderedDict[tuple[object, ...], Flags] = OrderedDict()
        self._holders: OrderedDict[str, tuple[NDArray[np.int32], int]] = OrderedDict()
        self._held = 0
        self._signing = threading.Lock()
        self._signs: Signs | None = None
        self._signed = _Columns(1)
        self._last_vector = self._centred_on = 0

    def read_passages(self, tx: Transaction) -> PassageColumns:
        """Callers must take turns, each with a snapshot no older than the last one's."""
        columns = ("t.id", "t.length", "m.at", "m.conversation_seq")
        lists = ", ".join(f"string_agg(CAST({column} AS text), ',')" for column in columns)
        sql = (
            f"SELECT {lists} FROM (SELECT id, seq, length FROM message_terms WHERE seq > ? ORDER BY seq, id LIMIT ?)"
            " AS t JOIN messages m ON m.seq = t.seq"
        )
        while (row := tx.rows(sql, [self._passages.newest // PLACES, _PAGE])[0])[0]:
            new = np.stack([numbers(column) for column in row])
            new = new[:, np.argsort(new[0])]
            if new.shape[1] == _PAGE:  # Its last message may go on in the next page.
                new = new[:, new[0] // PLACES < new[0, -1] // PLACES]
            seqs = np.arange(len(self._passages.firsts), new[0, -1] // PLACES + 1)
            self._firsts.extend(len(self._passages.ids) + new[0].searchsorted(seqs * PLACES)[None])
            self._columns.extend(new)
            self._passages = self._snapshot()
        return self._passages

    def _snapshot(self) -> PassageColumns:
        return PassageColumns._make([*self._columns.rows, *self._firsts.rows])

    def allowed(
        self, tx: Transaction, passages: PassageColumns, principal: Principal, selection: Selection
    ) -> Flags:
        """Which passages the principal may read. SQL decides, so the access rule is not written twice."""
        condition, params = where(principal, selection)
        key = (condition, *params)
        flags = self._allowed.get(key)
        if flags is None or len(flags) != len(passages.ids):
            sql = f"SELECT string_agg(CAST(c.seq AS text), ',') FROM conversations c WHERE {condition}"
            flags = np.isin(passages.conversations, numbers(tx.value(sql, params)))
            after, before = bind([selection.after, selection.before])
            if after is not None:
                flags &= passages.occurred >= after
            if before is not None:
                flags &= passages.occurred < before
        with self._lock:
            self._allowed[key] = flags
            self._allowed.move_to_end(key)
            if len(self._allowed) > _FILTERS:
                self._allowed.popitem(last=False)
        return flags

    def holders(self, tx: Transaction, passages: PassageColumns, term: str) -> Integers:
        """The places of the passages that hold a term. The common terms, which cost most, stay cached."""
        places, newest = self._holders.get(term, (np.empty(0, np.int32), 0))
        if newest > passages.newest:  # A later search has been here.
            return places[: places.searchsorted(len(passages.ids))].astype(np.int64)
        if newest < passages.newest:
            added = passages.places(np.sort(keywords.holders(tx, term, newest), kind="stable"))
            places = np.concatenate([places, added[added >= 0].astype(np.int32)])
        with self._lock:
            self._held += len(places) - len(self._holders.pop(term, ((), 0))[0])
            self._holders[term] = places, passages.newest
            while self._held > _CACHED_HOLDERS or len(self._holders) > _CACHED_TERMS:
                self._held -= len(self._holders.popitem(last=False)[1][0])
        return places.astype(np.int64)

    def signs(self, tx: Transaction) -> tuple[Signs | None, Integers]:
        """The signs of every vector, and the place of each one's passage. Some may be newer than `tx`."""
        with self._signing:
            passages = self._passages
            while page := embeddings.after(tx, self._last_vector, _VECTOR_PAGE):
                last, ids, vectors = page
                if not self._signs:
                    self._signs, self._centred_on = Signs(vectors.mean(axis=0)), len(ids)
                elif self._centred_on < _VECTOR_PAGE and self._signs.count + len(ids) > 2 * self._centred_on:
                    # The centre of the first few vectors is a poor one.
                    self._signs, self._signed, self._last_vector = None, _Columns(1), 0
                    continue
                places = passages.places(ids)
                self._signs.extend(vectors[places >= 0])
                self._signed.extend(places[None, places >= 0])
                self._last_vector = last
            return copy.copy(self._signs), self._signed.rows[0]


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
