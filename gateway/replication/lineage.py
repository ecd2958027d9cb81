"""Tells whether two copies of a store agree, and whether one descends from the other."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path

import apsw

from gateway.db import changes
from gateway.db.database import Transaction, moment
from gateway.db.sqlite import SqliteTransaction
from gateway.domain.records import new_id
from gateway.domain.times import Clock


@dataclass(frozen=True)
class LogPosition:
    """One row of the change log. The log only grows, so a store with this row has all that came before."""

    seq: int = 0
    digest: str = ""


def last_position(tx: Transaction) -> LogPosition:
    return _position(tx, changes.last(tx))


@contextmanager
def marked(tx: Transaction, clock: Clock) -> Iterator[None]:
    """Add a change-log row for a write that makes none, such as a session's or a refreshed token's.

    The row is no user's, so no audit shows it.
    """
    last, written = changes.last(tx), tx.value("SELECT total_changes()")
    yield
    if changes.last(tx) == last and tx.value("SELECT total_changes()") > written:
        columns = "at, user_id, client_id, action, subject_id, detail"
        tx.execute(
            f"INSERT INTO changes ({columns}) VALUES (?, '', '', 'mark', ?, '{{}}')", [clock(), new_id()]
        )


def has_position(tx: Transaction, position: LogPosition) -> bool:
    return _position(tx, position.seq) == position


def last_changed(tx: Transaction) -> int:
    """Return the time of the last change, in microseconds."""
    return int(tx.value("SELECT max(at) FROM changes") or 0)


def last_change_time(tx: Transaction) -> datetime | None:
    """Return the time of the log's last row, which a wrong clock may have made earlier than others."""
    at = tx.value("SELECT at FROM changes ORDER BY seq DESC LIMIT 1")
    return None if at is None else moment(at)


def count_missing(restored: Transaction, reference: Transaction, before: datetime) -> int:
    """Count the changes that `reference` made before a time, and that `restored`, its ancestor, lacks."""
    position = last_position(restored)
    if not has_position(reference, position):
        return 0
    sql = "SELECT count(*) FROM changes WHERE seq > ? AND at < ? AND action != 'mark'"
    return int(reference.value(sql, [position.seq, before]))


def count_memories(tx: Transaction) -> int:
    """Count memories of every status, to tell a person how large a copy is."""
    return int(tx.value("SELECT count(*) FROM memories"))


def _position(tx: Transaction, seq: int) -> LogPosition:
    row = tx.row("SELECT at, client_id, action, subject_id FROM changes WHERE seq = ?", [seq])
    return LogPosition(seq, sha256(repr(row).encode()).hexdigest()[:16]) if row else LogPosition()


@contextmanager
def snapshot_digests(path: Path) -> Iterator[Callable[[], dict[str, str]]]:
    """Open a read snapshot, and yield a function that hashes each table as of that snapshot."""
    with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as connection:
        connection.set_busy_timeout(15_000)
        connection.execute("BEGIN")
        tables = SqliteTransaction(connection).tables()
        yield lambda: {table: _digest(connection, table) for table in tables}


def _digest(connection: apsw.Connection, table: str) -> str:
    digest = sha256()
    name = table.replace('"', '""')
    for row in connection.execute(f'SELECT * FROM "{name}"'):
        digest.update(repr(row).encode())
    return digest.hexdigest()
