"""Search on PostgreSQL: its text search and pgvector. A node holds nothing in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from gateway.accounts import policy
from gateway.db.database import Database, Transaction
from gateway.memories.index import embeddings
from gateway.memories.index.keywords import PLACES
from gateway.memories.sql.filters import Filter, where
from gateway.search.corpus import Corpus, Floats, Integers, Matches, Span

EXACT = 5000
"""A filter that allows up to this many passages is searched exactly."""
_SHARE = 0.02
"""So is one that allows less than this share of all vectors: HNSW would wade through other users'."""


class PostgresIndex:
    def __init__(self, db: Database) -> None:
        self._db = db

    @contextmanager
    def snapshot(self, wanted: Filter, model: str | None = None) -> Iterator[tuple[Transaction, Corpus]]:
        with self._db.read() as tx:
            yield tx, _Corpus(tx, wanted, model or "")


class _Corpus:
    def __init__(self, tx: Transaction, wanted: Filter, model: str) -> None:
        self._tx, self._wanted, self._model = tx, wanted, model
        # The best plan depends on whose memories and which words, so none is reused.
        self._all_vectors: float = tx.value(
            "SELECT (SELECT reltuples FROM pg_class WHERE oid = CAST('embeddings' AS regclass)),"
            " set_config('plan_cache_mode', 'force_custom_plan', true), set_config('jit', 'off', true),"
            " set_config('hnsw.iterative_scan', 'relaxed_order', true), set_config('hnsw.ef_search', '200', true)"
        )
        condition, params = where(wanted)
        sql = f"SELECT count(*) FROM memories m JOIN memory_terms t ON t.seq = m.seq WHERE {condition}"
        self.size: int = tx.value(sql, params)

    def matches(self, terms: Sequence[str]) -> Matches:
        condition, params = where(self._wanted)
        quoted = [f"'{term}'" for term in terms]
        held = "".join(", w.words @@ CAST(? AS tsquery)" for _ in terms)
        rows = terms and self._tx.rows(
            f"SELECT t.id, t.length, m.occurred_at{held} FROM memory_words w"
            " JOIN memory_terms t ON t.id = w.id JOIN memories m ON m.seq = t.seq"
            f" WHERE w.words @@ CAST(? AS tsquery) AND {condition} ORDER BY t.id",
            [*quoted, self._among_owners(" | ".join(quoted)), *params],
        )
        ids, lengths, occurred, *flags = np.array(rows, np.int64).reshape(-1, 3 + len(terms)).T
        return Matches(ids, lengths, occurred, [np.flatnonzero(column) for column in flags])

    def terms_starting(self, opening: str) -> list[str]:
        return self._tx.column(
            "SELECT DISTINCT term FROM memory_words w, unnest(tsvector_to_array(w.words)) AS term"
            " WHERE w.words @@ CAST(? AS tsquery) AND starts_with(term, ?)",
            [self._among_owners(f"'{opening}':*"), opening],
        )

    def nearest(self, vector: Floats, count: int, during: Span | None = None) -> Integers:
        condition, params = where(self._wanted)
        if during:
            condition += " AND m.occurred_at >= ? AND m.occurred_at < ?"
            params += during
        rows = (
            "SELECT e.id FROM embeddings e JOIN memories m ON m.seq = e.seq"
            f" WHERE {embeddings.of_model(self._model)} AND {condition}"
        )
        params += [embeddings.literal(vector), count]
        ids = []
        if self.size > max(EXACT, _SHARE * self._all_vectors):
            indexed = embeddings.indexed(len(vector))
            ids = self._tx.column(f"{rows} ORDER BY {indexed} <#> CAST(? AS halfvec) LIMIT ?", params)
        # HNSW gives up after a fixed number of rows, which may all be other users'.
        if len(ids) < count:
            ids = self._tx.column(f"{rows} ORDER BY vector <#> CAST(? AS halfvec) LIMIT ?", params)
        return np.array(ids, np.int64)

    def describe(self, ids: Integers, dimensions: int) -> tuple[Floats, Integers]:
        rows = self._tx.rows(
            "SELECT substr(halfvec_send(e.vector), 5), m.occurred_at"
            " FROM unnest(CAST(? AS bigint[])) WITH ORDINALITY AS p (id, place)"
            f" JOIN memories m ON m.seq = p.id / {PLACES}"
            " LEFT JOIN embeddings e ON e.model = ? AND e.id = p.id ORDER BY p.place",
            [ids.tolist(), self._model],
        )
        halves = np.frombuffer(b"".join(row[0] or bytes(2 * dimensions) for row in rows), ">f2")
        return halves.reshape(-1, dimensions).astype(np.float32), np.array([row[1] for row in rows], np.int64)

    def _among_owners(self, query: str) -> str:
        """Narrow a text query to the owners whose passages the caller may read. The filter does the rest."""
        owners = " | ".join(f"'@{id}'" for id in policy.owner_ids(self._wanted.principal))
        return f"({owners}) & ({query})"
