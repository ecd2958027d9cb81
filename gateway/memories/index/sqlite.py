"""Search on SQLite: FTS5 says which passages hold a term, and arrays in memory do the rest.

The arrays are a copy that any process can make, and each search first brings them up to date. Passages
and vectors are only appended, and the change log says which memories a filter must look at again.
"""

import sys
import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Database, Transaction, marks
from gateway.memories.index import keywords
from gateway.memories.index.keywords import PLACES
from gateway.memories.sql.filters import Filter, where
from gateway.search.corpus import Corpus, Floats, Integers, Matches, Span
from gateway.search.vectors import Vectors
from gateway.system.turns import Turns

Flags = NDArray[np.bool_]

_FILTERS = 64
_CHANGES = 500
"""After more changes than this, a filter is run afresh instead of patched."""
_TERMS = 20_000
_ARRIVALS = 256
"""After more new passages than this, a term is looked up afresh instead of extended."""
_PAGE = 4096
_TURN_SECONDS = 0.05
"""Several times what a usual search takes."""


class SqliteIndex:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._turns = Turns(_TURN_SECONDS)
        self._copy = _Copy(generation=-1)

    @contextmanager
    def snapshot(self, wanted: Filter, model: str | None = None) -> Iterator[tuple[Transaction, Corpus]]:
        """A read transaction, and the passages that the filter allows in it.

        The lock covers only bringing the copy up to date. The copy then only grows, so a search goes on
        reading its own part of it while others extend it.
        """
        with self._turns.take(), ExitStack() as stack:
            with self._lock:
                # The transaction starts inside the lock, so that it is never older than the copy.
                tx = stack.enter_context(self._db.read())
                generation, newest, change, revision = keywords.state(tx)
                if generation != self._copy.generation:
                    self._copy = _Copy(generation)
                copy = self._copy
                copy.revise(revision)
                copy.read_passages(tx, newest)
                vectors = copy.vectors(tx, model) if model else None
                corpus = _Corpus(tx, copy, self._lock, copy.allowed(tx, wanted, change), vectors)
            yield tx, corpus


@dataclass
class _Selection:
    flags: Flags
    change: int


class _Copy:
    """A passage has the same place in every array."""

    def __init__(self, generation: int) -> None:
        self.generation = generation
        self.revision = 0
        self.ids = self.lengths = self.occurred = np.empty(0, np.int64)
        self._columns = np.empty((3, 0), np.int64)
        self._selections: OrderedDict[tuple[object, ...], _Selection] = OrderedDict()
        self._holders: OrderedDict[str, Integers] = OrderedDict()
        self._vectors: dict[str, Vectors] = {}

    def revise(self, revision: int) -> None:
        """Forget which passages hold each term, if existing passages have been given other terms."""
        if revision != self.revision:
            self.revision = revision
            self._holders.clear()

    def read_passages(self, tx: Transaction, newest: int) -> None:
        known = len(self.ids)
        if newest <= self._id_before(known):
            return
        row = tx.rows(
            "SELECT group_concat(t.id), group_concat(t.length), group_concat(m.occurred_at)"
            " FROM memory_terms t CROSS JOIN memories m ON m.seq = t.seq WHERE t.seq > ?",
            [self._id_before(known) // PLACES],
        )[0]
        if row[0] is None:
            return
        new = np.stack([_numbers(column) for column in row])
        count = known + new.shape[1]
        if count > self._columns.shape[1]:
            self._columns = np.concatenate([self._columns[:, :known], np.empty((3, count), np.int64)], axis=1)
        self._columns[:, known:count] = new[:, np.argsort(new[0])]
        self.ids, self.lengths, self.occurred = self._columns[:, :count]
        if count - known > _ARRIVALS:
            self._holders.clear()
        elif self._holders:
            self._extend_holders(tx, known)

    def allowed(self, tx: Transaction, wanted: Filter, change: int) -> Flags:
        """Which passages the filter allows. SQL decides, so the access rule is not written twice."""
        condition, params = where(wanted)
        key = (condition, *params)
        known = self._selections.pop(key, None)
        flags = self._patched(tx, known, change, condition, params) if known else None
        if flags is None:
            seqs = tx.value(f"SELECT group_concat(m.seq) FROM memories m WHERE {condition}", params)
            flags = self._flagged(_numbers(seqs))
        self._selections[key] = _Selection(flags, change)
        if len(self._selections) > _FILTERS:
            self._selections.popitem(last=False)
        return flags

    def holders(self, term: str) -> Integers | None:
        """The places of the passages that hold the term, if it was looked up lately."""
        if term in self._holders:
            self._holders.move_to_end(term)
        return self._holders.get(term)

    def keep_holders(self, term: str, places: Integers) -> None:
        self._holders[term] = places
        if len(self._holders) > _TERMS:
            self._holders.popitem(last=False)

    def vectors(self, tx: Transaction, model: str) -> Vectors | None:
        """The model's vectors so far. Passages are embedded in order, so these belong to the first ones."""
        vectors = self._vectors.get(model)
        while (known := vectors.count if vectors else 0) < len(self.ids) and (
            rows := tx.rows(
                "SELECT id, vector FROM embeddings WHERE model = ? AND id > ? AND id <= ? ORDER BY id LIMIT ?",
                [model, self._id_before(known), int(self.ids[-1]), _PAGE],
            )
        ):
            places = self.ids.searchsorted([row[0] for row in rows]) - known
            # A passage that was deleted before it was embedded keeps a row of zeros.
            block = np.zeros((places[-1] + 1, len(rows[0][1])), np.int8)
            block[places] = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
            vectors = self._vectors[model] = vectors or Vectors(block.shape[1])
            vectors.extend(block)
        return vectors.snapshot() if vectors else None

    def _extend_holders(self, tx: Transaction, known: int) -> None:
        arrivals = defaultdict(list)
        rows = tx.column("SELECT terms FROM memory_terms WHERE id >= ? ORDER BY id", [int(self.ids[known])])
        for place, terms in enumerate(rows, known):
            for term in terms.split(" "):
                if term in self._holders:
                    arrivals[term].append(place)
        for term, places in arrivals.items():
            self._holders[term] = np.concatenate([self._holders[term], places])

    def _patched(
        self, tx: Transaction, known: _Selection, change: int, condition: str, params: list[object]
    ) -> Flags | None:
        added = len(self.ids) - len(known.flags)
        if change == known.change and not added:
            return known.flags
        if change - known.change > _CHANGES:
            return None
        log = changes.since(tx, known.change, _CHANGES)
        touched = {id for entry in log for id in (entry.subject_id, *entry.detail.get("supersedes", ()))}
        if len(touched) > _CHANGES or any(
            entry.action in (Action.PURGE, Action.USER_REMOVE) for entry in log
        ):
            return None
        flags = np.concatenate([known.flags, np.zeros(added, np.bool_)])
        select = f"SELECT m.seq, {condition} FROM memories m WHERE"
        newest = self._id_before(len(known.flags)) // PLACES
        for seq, allowed in tx.rows(
            f"{select} m.id IN ({marks(touched)}) UNION {select} m.seq > ?",
            [*params, *touched, *params, newest],
        ):
            start, stop = self.ids.searchsorted([seq * PLACES, (seq + 1) * PLACES])
            flags[start:stop] = allowed
        return flags

    def _flagged(self, seqs: Integers) -> Flags:
        seqs = np.sort(seqs)
        starts, stops = self.ids.searchsorted([seqs * PLACES, (seqs + 1) * PLACES])
        flags = np.zeros(len(self.ids), np.bool_)
        flags[starts[stops > starts]] = True
        for long in np.flatnonzero(stops > starts + 1):
            flags[starts[long] : stops[long]] = True
        return flags

    def _id_before(self, place: int) -> int:
        return int(self.ids[place - 1]) if place else 0


class _Corpus:
    """The copy as it was when a transaction began. Make it while holding `lock`, which guards the copy."""

    def __init__(
        self, tx: Transaction, copy: _Copy, lock: threading.Lock, allowed: Flags, vectors: Vectors | None
    ) -> None:
        self._tx, self._copy, self._lock, self._allowed, self._vectors = tx, copy, lock, allowed, vectors
        self._ids, self._lengths, self._occurred = copy.ids, copy.lengths, copy.occurred
        self._revision = copy.revision
        self.size = int(np.count_nonzero(allowed))

    def matches(self, terms: Sequence[str]) -> Matches:
        holders = [self._holders(term) for term in terms]
        return Matches(self._ids, self._lengths, self._occurred, [at[self._allowed[at]] for at in holders])

    def terms_starting(self, opening: str) -> list[str]:
        sql = "SELECT term FROM memory_words_vocabulary WHERE term >= ? AND term < ?"
        return self._tx.column(sql, [opening, opening + chr(sys.maxunicode)])

    def nearest(self, vector: Floats, count: int, during: Span | None = None) -> Integers:
        if not self._vectors:
            return self._ids[:0]
        allowed = self._allowed
        if during:
            allowed = allowed & (self._occurred >= during[0]) & (self._occurred < during[1])
        return self._ids[self._vectors.nearest(vector, allowed[: self._vectors.count], count)]

    def describe(self, ids: Integers, dimensions: int) -> tuple[Floats, Integers]:
        places = self._ids.searchsorted(ids)
        rows = np.zeros((len(ids), dimensions), np.float32)
        if self._vectors:
            embedded = places < self._vectors.count
            rows[embedded] = self._vectors.rows(places[embedded])
        return rows, self._occurred[places]

    def _holders(self, term: str) -> Integers:
        with self._lock:
            known = self._copy.holders(term)
        if known is not None:
            return known[: int(known.searchsorted(len(self._ids)))]
        sql = "SELECT group_concat(rowid) FROM memory_words WHERE memory_words MATCH ?"
        ids = _numbers(self._tx.value(sql, [f'"{term}"']))
        # While `reindex` runs, the store can hold passages that this copy has never read.
        near = np.minimum(self._ids.searchsorted(ids), len(self._ids) - 1)
        places: Integers = near[self._ids[near] == ids]
        with self._lock:
            # If another search has brought the copy up to date meanwhile, this list is too old for it.
            if (len(self._copy.ids), self._copy.revision) == (len(self._ids), self._revision):
                self._copy.keep_holders(term, places)
        return places


def _numbers(listed: str | None) -> Integers:
    """Read a `group_concat`, which is many times faster than fetching a row for each number."""
    return np.fromstring(listed or "", np.int64, sep=",")
