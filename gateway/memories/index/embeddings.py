"""Rows of the embeddings table.

Each model's vectors cover the passages up to some id and none after it, so what is left to embed is
found without a scan. `model` is an embedder's key: vectors of two models never meet.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from gateway.db.database import Engine, Transaction, moment
from gateway.memories.index.keywords import PLACES
from gateway.search.corpus import Floats
from gateway.search.vectors import quantise

_HNSW_DIMENSIONS = 4000
_LAST = "SELECT COALESCE(max(id), 0) FROM embeddings WHERE model = ?"


@dataclass(frozen=True)
class Passage:
    id: int
    text: str


class Waiting(NamedTuple):
    id: int
    user_id: str
    source_id: str
    created: datetime


def last(tx: Transaction, model: str) -> int:
    """The id of the last passage that has a vector."""
    return int(tx.value(_LAST, [model]))


def backlog(tx: Transaction, model: str) -> int:
    return int(tx.value(f"SELECT count(*) FROM memory_terms WHERE id > ({_LAST})", [model]))


def waiting(tx: Transaction, model: str, limit: int) -> list[Waiting]:
    """The next passages to embed."""
    rows = tx.rows(
        "SELECT t.id, m.user_id, m.source_id, m.created FROM"
        f" (SELECT id, seq FROM memory_terms WHERE id > ({_LAST}) ORDER BY id LIMIT ?) AS t"
        " JOIN memories m ON m.seq = t.seq ORDER BY t.id",
        [model, limit],
    )
    return [Waiting(id, user_id, source_id, moment(created)) for id, user_id, source_id, created in rows]


def passages_after(tx: Transaction, id: int, limit: int) -> list[Passage]:
    rows = tx.rows(
        "SELECT t.id, m.title, substr(m.content, CAST(t.start + 1 AS integer), CAST(t.stop - t.start AS integer))"
        " FROM memory_terms t JOIN memories m ON m.seq = t.seq WHERE t.id > ? ORDER BY t.id LIMIT ?",
        [id, limit],
    )
    return [Passage(id, f"{title}\n{text}" if title else text) for id, title, text in rows]


def add(tx: Transaction, model: str, ids: Sequence[int], vectors: Floats) -> None:
    """Skips a passage that another process has embedded or deleted meanwhile."""
    stored: list[bytes] | list[str]
    if tx.engine is Engine.SQLITE:
        value, stored = "?", [row.tobytes() for row in quantise(vectors)]
    else:
        value, stored = "CAST(? AS halfvec)", [literal(row) for row in vectors]
        if not last(tx, model) and vectors.shape[1] <= _HNSW_DIMENSIONS:
            tx.execute(
                f"CREATE INDEX IF NOT EXISTS embeddings_{model} ON embeddings"
                f" USING hnsw ({indexed(vectors.shape[1])} halfvec_ip_ops) WHERE {of_model(model)}"
            )
    tx.many(
        f"INSERT INTO embeddings SELECT ?, ?, seq, {value} FROM memories WHERE seq = ? ON CONFLICT DO NOTHING",
        [(model, id, vector, id // PLACES) for id, vector in zip(ids, stored, strict=True)],
    )


def models(tx: Transaction) -> list[str]:
    found = [""]
    while model := tx.value("SELECT min(model) FROM embeddings WHERE model > ?", [found[-1]]):
        found.append(model)
    return found[1:]


def drop(tx: Transaction, model: str) -> None:
    tx.execute("DELETE FROM embeddings WHERE model = ?", [model])
    if tx.engine is Engine.POSTGRESQL:
        tx.execute(f"DROP INDEX IF EXISTS embeddings_{model}")


def drop_all(tx: Transaction) -> None:
    for model in models(tx):
        drop(tx, model)


def of_model(model: str) -> str:
    """Written out, so that the model's partial index applies. A key is hexadecimal."""
    return f"model = '{model}'"


def indexed(dimensions: int) -> str:
    return f"(CAST(vector AS halfvec({dimensions})))"


def literal(vector: Floats) -> str:
    return "[" + ",".join(f"{value:.5f}" for value in vector.tolist()) + "]"
