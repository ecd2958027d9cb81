"""Counts of attempts in fixed windows. They are in the store so that more nodes do not allow more."""

from datetime import datetime

from gateway.db.database import Transaction, moment


def full_until(tx: Transaction, bucket: str, limit: int, now: datetime) -> datetime | None:
    sql = "SELECT expires FROM throttles WHERE bucket = ? AND attempts >= ? AND expires > ?"
    until: datetime | None = moment(tx.value(sql, [bucket, limit, now]))
    return until


def count(tx: Transaction, bucket: str, expires: datetime) -> None:
    """`expires` holds only if this attempt opens the window."""
    tx.execute(
        "INSERT INTO throttles VALUES (?, 1, ?)"
        " ON CONFLICT (bucket) DO UPDATE SET attempts = throttles.attempts + 1",
        [bucket, expires],
    )


def uncount(tx: Transaction, bucket: str) -> None:
    tx.execute("UPDATE throttles SET attempts = attempts - 1 WHERE bucket = ? AND attempts > 0", [bucket])


def clear(tx: Transaction, prefix: str) -> None:
    tx.execute("DELETE FROM throttles WHERE substr(bucket, 1, ?) = ?", [len(prefix), prefix])


def delete_expired(tx: Transaction, now: datetime) -> None:
    tx.execute("DELETE FROM throttles WHERE expires <= ?", [now])
