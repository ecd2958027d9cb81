"""Copies a whole store to another, on either engine."""

from collections.abc import Callable, Iterable
from hashlib import sha256
from itertools import islice

from gateway.db import changes, schema
from gateway.db.database import Database, Engine, Row, Transaction, marks
from gateway.domain.errors import Invalid, Unavailable

# Each engine keeps these in its own form: the word index is refilled by a trigger, vectors by the model.
_NOT_COPIED = ("migrations", "memory_words", "message_words", "embeddings")
_BATCH = 1000
_SIGNS_OF_USE = (
    "SELECT 1 FROM changes UNION ALL SELECT 1 FROM memories UNION ALL SELECT 1 FROM tokens"
    " UNION ALL SELECT 1 FROM users WHERE password_hash IS NOT NULL LIMIT 1"
)

Progress = Callable[[int, int], None]


def transfer(source: Database, target: Database, progress: Progress) -> dict[str, int]:
    """Copy, compare and return each table's row count. It is one transaction: the target gets all or nothing."""
    with source.read() as old, target.write() as new:
        schema.upgrade(new)
        if new.row(_SIGNS_OF_USE):
            raise Invalid(
                "The target already holds a store, and nothing was changed. Choose an empty database."
            )
        new.execute("DELETE FROM users")
        new.execute("DELETE FROM meta")
        tables = [table for table in old.tables() if not table.startswith(_NOT_COPIED)]
        tables = [table for table in new.tables() if table in tables]
        total, done = sum(old.value(f"SELECT count(*) FROM {table}") for table in tables), 0
        counts: dict[str, int] = {}
        for table in tables:
            rows, copied = old.stream(f"SELECT * FROM {table}"), (0, 0)
            while batch := list(islice(rows, _BATCH)):
                new.many(f"INSERT INTO {table} VALUES ({marks(batch[0])})", batch)
                copied = _summed(batch, copied)
                progress(done := done + len(batch), total)
            if _summed(new.stream(f"SELECT * FROM {table}")) != copied:
                raise Unavailable(
                    f"The copy of {table} differs from the original, so it was discarded. Try again."
                )
            counts[table] = copied[0]
        _continue_numbering(new, tables)
        with source.read() as now:
            if changes.last(now) != changes.last(old):
                raise Unavailable("The store changed while it was copied. Stop every node, then try again.")
    if target.engine is Engine.SQLITE:
        # People move the one file, so nothing may be left in its WAL.
        target.run("PRAGMA wal_checkpoint(TRUNCATE)")
    return counts


def _summed(rows: Iterable[Row], start: tuple[int, int] = (0, 0)) -> tuple[int, int]:
    """A count, and a digest that does not depend on the order of the rows."""
    count, digest = start
    for row in rows:
        count += 1
        digest += int.from_bytes(sha256(repr(row).encode()).digest())
    return count, digest


def _continue_numbering(tx: Transaction, tables: list[str]) -> None:
    """PostgreSQL's counters do not notice rows that bring their own numbers."""
    if tx.engine is Engine.POSTGRESQL:
        for table, column in tx.rows(
            "SELECT table_name, column_name FROM information_schema.columns"
            " WHERE is_identity = 'YES' AND table_schema = current_schema()"
        ):
            if table in tables:
                tx.rows(
                    f"SELECT setval(pg_get_serial_sequence(?, ?), max({column})) FROM {table}",
                    [table, column],
                )
