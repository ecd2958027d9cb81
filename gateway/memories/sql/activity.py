"""What clients did: the read log, and the change log as one user sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from gateway.db.changes import Action, Change, change
from gateway.db.database import Transaction, moment


@dataclass(frozen=True)
class Read:
    client_id: str
    memory_id: str
    count: int
    latest: datetime


def add_reads(tx: Transaction, reads: Iterable[Read]) -> None:
    """A read of a memory that has gone since, with its user, is dropped."""
    tx.many(
        "INSERT INTO reads SELECT ?, id, ?, ?, ? FROM memories WHERE id = ?"
        " ON CONFLICT (client_id, memory_id, day) DO UPDATE SET count = reads.count + excluded.count,"
        " latest = CASE WHEN excluded.latest > reads.latest THEN excluded.latest ELSE reads.latest END",
        [
            (read.client_id, read.latest.toordinal(), read.count, read.latest, read.memory_id)
            for read in reads
        ],
    )


def drop_reads(tx: Transaction, before: datetime) -> None:
    tx.execute("DELETE FROM reads WHERE latest < ?", [before])


def reads(tx: Transaction, user_id: str, client_id: str | None, skip: int, limit: int) -> list[Read]:
    """Newest first."""
    mine, params = _of(user_id, "id", client_id)
    rows = tx.rows(
        "SELECT client_id, memory_id, count, latest FROM reads"
        f" WHERE client_id IN (SELECT id FROM clients WHERE {mine})"
        " ORDER BY latest DESC, memory_id, client_id LIMIT ? OFFSET ?",
        [*params, limit, skip],
    )
    return [Read(client, memory, count, moment(latest)) for client, memory, count, latest in rows]


def readers(tx: Transaction, memory_id: str) -> list[Read]:
    """One for each client, the latest first."""
    rows = tx.rows(
        "SELECT client_id, sum(count), max(latest) FROM reads WHERE memory_id = ? GROUP BY 1 ORDER BY 3 DESC",
        [memory_id],
    )
    return [Read(client, memory_id, int(count), moment(latest)) for client, count, latest in rows]


def changes(tx: Transaction, user_id: str, client_id: str | None, skip: int, limit: int) -> list[Change]:
    """Newest first, without the links that the gateway made by itself."""
    mine, params = _of(user_id, "client_id", client_id)
    rows = tx.rows(
        f"SELECT * FROM changes WHERE {mine} AND detail NOT LIKE ? ORDER BY seq DESC LIMIT ? OFFSET ?",
        [*params, '%"automatic":true%', limit, skip],
    )
    return [change(row) for row in rows]


def changes_since(tx: Transaction, client_id: str, since: datetime) -> list[Change]:
    """Newest first."""
    sql = "SELECT * FROM changes WHERE client_id = ? AND at >= ? ORDER BY seq DESC"
    return [change(row) for row in tx.rows(sql, [client_id, since])]


def history(tx: Transaction, subject_id: str, action: Action) -> list[Change]:
    """Oldest first."""
    sql = "SELECT * FROM changes WHERE subject_id = ? AND action = ? ORDER BY seq"
    return [change(row) for row in tx.rows(sql, [subject_id, action])]


def _of(user_id: str, column: str, client_id: str | None) -> tuple[str, list[object]]:
    return (
        (f"user_id = ? AND {column} = ?", [user_id, client_id]) if client_id else ("user_id = ?", [user_id])
    )
