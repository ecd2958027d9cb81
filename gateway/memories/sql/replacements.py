"""Guesses that a newer memory replaces an older one, and the queue of memories that are yet to be compared."""

from collections.abc import Sequence
from typing import NamedTuple

from gateway.db.database import Transaction, marks
from gateway.memories.sql.filters import Filter, where


class Replacement(NamedTuple):
    old_id: str
    new_id: str
    likelihood: float
    new_seq: int = 0
    """Only `of` gives it."""


def add(tx: Transaction, guesses: Sequence[Replacement]) -> None:
    """Skips a guess whose memory was purged since it was compared."""
    tx.many(
        "INSERT INTO replacements SELECT a.id, b.id, ? FROM memories a, memories b WHERE a.id = ? AND b.id = ?"
        " ON CONFLICT DO NOTHING",
        [(likelihood, old_id, new_id) for old_id, new_id, likelihood, _ in guesses],
    )


def remove(tx: Transaction, one_id: str, other_id: str) -> list[Replacement]:
    """Drop the guesses between two memories, and return them."""
    sql = "DELETE FROM replacements WHERE old_id = ? AND new_id = ? RETURNING old_id, new_id, likelihood"
    return [
        Replacement(*row) for ends in ((one_id, other_id), (other_id, one_id)) for row in tx.rows(sql, ends)
    ]


def hand_over(tx: Transaction, version_id: str, successor_id: str, *, reworded: bool) -> None:
    """What a version may have replaced, so may its successor. Only the same words stay in doubt themselves."""
    rows = tx.rows(
        "SELECT old_id, ?, likelihood FROM replacements WHERE new_id = ?", [successor_id, version_id]
    )
    if not reworded:
        rows += tx.rows(
            "SELECT ?, new_id, likelihood FROM replacements WHERE old_id = ?", [successor_id, version_id]
        )
    add(tx, [Replacement(*row) for row in rows if row[0] != row[1]])


def of(tx: Transaction, newer: Filter, old_ids: Sequence[str], at_least: float) -> list[Replacement]:
    """What may have replaced these memories and passes the filter, the most likely first."""
    if not old_ids:
        return []
    condition, params = where(newer)
    rows = tx.rows(
        f"SELECT {condition}, r.old_id, r.new_id, r.likelihood, m.seq FROM replacements r"
        f" JOIN memories m ON m.id = r.new_id WHERE r.old_id IN ({marks(old_ids)}) AND r.likelihood >= ?"
        " ORDER BY r.likelihood DESC, m.seq DESC",
        [*params, *old_ids, at_least],
    )
    # As a result column, the filter cannot tempt the planner away from the key's index.
    return [Replacement(*row[1:]) for row in rows if row[0]]


def among(tx: Transaction, wanted: Filter, at_least: float) -> list[Replacement]:
    """The guesses that have both ends within the filter, the most likely first."""
    (old, params), (new, _) = where(wanted, "a"), where(wanted, "b")
    rows = tx.rows(
        "SELECT r.old_id, r.new_id, r.likelihood FROM replacements r JOIN memories a ON a.id = r.old_id"
        f" JOIN memories b ON b.id = r.new_id WHERE r.likelihood >= ? AND {old} AND {new}"
        " ORDER BY r.likelihood DESC, b.seq DESC",
        [at_least, *params, *params],
    )
    return [Replacement(*row) for row in rows]


def enqueue(tx: Transaction, seq: int) -> None:
    tx.execute("INSERT INTO uncompared VALUES (?)", [seq])


def dequeue(tx: Transaction, ids: Sequence[str]) -> None:
    tx.execute(
        f"DELETE FROM uncompared WHERE seq IN (SELECT seq FROM memories WHERE id IN ({marks(ids)}))", ids
    )


def queued(tx: Transaction, last_seq: int, limit: int) -> list[tuple[str, str]]:
    """The id and the user of the newest memories that wait, up to a `seq`."""
    return tx.rows(
        "SELECT m.id, m.user_id FROM memories m"
        " WHERE m.seq IN (SELECT seq FROM uncompared WHERE seq <= ? ORDER BY seq DESC LIMIT ?)",
        [last_seq, limit],
    )
