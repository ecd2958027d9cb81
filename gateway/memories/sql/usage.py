"""How often two memories were read together."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from gateway.db.database import Transaction, batches, marks


def add_pairs(tx: Transaction, pairs: Mapping[tuple[str, str], int], now: datetime) -> None:
    """A memory that was purged since it was read is skipped."""
    tx.many(
        "INSERT INTO read_pairs SELECT a.id, b.id, ?, ? FROM memories a, memories b"
        " WHERE a.id = ? AND b.id = ? ON CONFLICT (first_id, second_id)"
        " DO UPDATE SET reads = read_pairs.reads + excluded.reads, last_read = excluded.last_read",
        [(count, now, *pair) for pair, count in pairs.items()],
    )


def frequent_pairs(tx: Transaction, reads: int, limit: int) -> list[tuple[str, str]]:
    sql = "SELECT first_id, second_id FROM read_pairs WHERE reads >= ? ORDER BY reads DESC, 1, 2 LIMIT ?"
    return tx.rows(sql, [reads, limit])


def drop_pairs(tx: Transaction, pairs: Sequence[tuple[str, str]], idle_since: datetime) -> None:
    """Forget the given pairs, and all that have not been read together lately."""
    tx.many("DELETE FROM read_pairs WHERE first_id = ? AND second_id = ?", pairs)
    tx.execute("DELETE FROM read_pairs WHERE last_read < ?", [idle_since])


def owners(tx: Transaction, ids: Sequence[str]) -> dict[str, str]:
    """The user of each active memory among `ids`, for background work that has no principal yet."""
    return {
        id: user_id
        for batch in batches(ids)
        for id, user_id, status in tx.rows(
            f"SELECT id, user_id, status FROM memories WHERE id IN ({marks(batch)})", batch
        )
        if status == "active"
    }
