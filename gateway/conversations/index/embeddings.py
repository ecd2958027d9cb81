"""The vectors of messages, and the backlog of passages that await one."""

from collections.abc import Sequence

import numpy as np

from gateway.conversations.index import keywords
from gateway.conversations.index.keywords import PLACES
from gateway.db import meta
from gateway.db.database import Transaction, batches, marks
from gateway.models.embedder import unit
from gateway.search.corpus import Floats, Integers
from gateway.search.vectors import quantise

BY_A_PERSON = "(m.role = 'user' OR m.name IS NOT NULL)"
"""Whether message `m` is by a person. Only the members of a group chat have names."""

_MODEL = "history_model"
# An assistant writes most of the text, and its opening says what it is about. So does a long paste's.
# The other passages are found by their words.
_EMBEDDED = f"t.id - t.seq * {PLACES} < CASE WHEN {BY_A_PERSON} THEN 4 ELSE 1 END"
# People's own words first, then the newest. The step is more than all of history, in microseconds.
_PRIORITY = f"m.at + CASE WHEN {BY_A_PERSON} THEN {10**18} ELSE 0 END"


def enqueue(tx: Transaction, first_seq: int = 0, last_seq: int = 2**62) -> None:
    """Add to the backlog the messages from number `first_seq` to `last_seq`."""
    tx.execute(
        f"INSERT INTO message_backlog SELECT t.id, t.seq, {_PRIORITY} FROM messages m"
        f" JOIN message_terms t ON t.seq = m.seq WHERE m.seq BETWEEN ? AND ? AND t.seq >= ? AND {_EMBEDDED}",
        [first_seq, last_seq, first_seq],
    )


def renew(tx: Transaction, seq: int) -> None:
    """Drop the vectors of a message whose text has changed, and have them made again."""
    tx.execute("DELETE FROM message_vectors WHERE seq = ?", [seq])
    tx.execute("DELETE FROM message_backlog WHERE seq = ?", [seq])
    enqueue(tx, seq, seq)


def backlog(tx: Transaction, at_most: int = 2**62) -> int:
    return int(tx.value("SELECT count(*) FROM (SELECT 1 FROM message_backlog LIMIT ?) AS waiting", [at_most]))


def waiting(tx: Transaction, limit: int) -> dict[int, str]:
    """The ids and texts of the next passages to embed."""
    rows = tx.rows(
        "SELECT b.id, m.name, substr(m.content, CAST(t.start + 1 AS integer), CAST(t.stop - t.start AS integer))"
        " FROM (SELECT id, seq FROM message_backlog ORDER BY priority DESC, id DESC LIMIT ?) AS b"
        " JOIN messages m ON m.seq = b.seq LEFT JOIN message_terms t ON t.id = b.id",
        [limit],
    )
    return {id: f"{name}: {text}" if name else text or "" for id, name, text in rows}


def add(tx: Transaction, ids: Sequence[int], vectors: Floats) -> None:
    """Skips a passage that another process has embedded or deleted meanwhile."""
    tx.many(
        "INSERT INTO message_vectors (id, seq, vector) SELECT id, seq, ? FROM message_backlog WHERE id = ?",
        [(row.tobytes(), id) for id, row in zip(ids, quantise(vectors), strict=True)],
    )
    tx.execute(f"DELETE FROM message_backlog WHERE id IN ({marks(ids)})", ids)


def model(tx: Transaction) -> str | None:
    """The key of the embedder that made the vectors."""
    return meta.get(tx, _MODEL)


def start_over(tx: Transaction, key: str) -> None:
    """Drop every vector, and have them made by this embedder."""
    tx.execute("DELETE FROM message_vectors")
    tx.execute("DELETE FROM message_backlog")
    enqueue(tx)
    meta.put(tx, _MODEL, key)
    keywords.next_generation(tx)


def after(tx: Transaction, number: int, limit: int) -> tuple[int, Integers, Floats] | None:
    """The next vectors in the order of their making: the last one's number, their passages, and them."""
    sql = "SELECT number, id, vector FROM message_vectors WHERE number > ? ORDER BY number LIMIT ?"
    if not (rows := tx.rows(sql, [number, limit])):
        return None
    return rows[-1][0], np.array([row[1] for row in rows]), _decoded([row[2] for row in rows])


def of(tx: Transaction, ids: Sequence[int]) -> dict[int, Floats]:
    """The vectors of those of the passages that have one."""
    sql = "SELECT id, vector FROM message_vectors WHERE id IN ({})"
    found = {id: row for batch in batches(ids) for id, row in tx.rows(sql.format(marks(batch)), batch)}
    return dict(zip(found, _decoded(list(found.values())), strict=True)) if found else {}


def _decoded(stored: list[bytes]) -> Floats:
    return unit(np.frombuffer(b"".join(stored), np.int8).reshape(len(stored), -1).astype(np.float32))
