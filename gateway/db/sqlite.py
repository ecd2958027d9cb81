"""The SQLite engine, through apsw, which bundles a SQLite without the WAL-reset bug."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

import apsw

from gateway.db.database import Database, Engine, Params, Row, Transaction, bind
from gateway.domain.errors import Unavailable
from gateway.system.locks import file_lock

_BUSY_MILLISECONDS = 15_000
_IDLE_READERS = 6
_DAMAGED = "The store is damaged. Run `memory-gateway doctor`, and `restore` from a backup or the replica."
_UNWRITABLE = "The store cannot be opened for writing. Check the owner and mode of the home folder's files."
_FAILURES: dict[type[apsw.Error], str] = {
    apsw.FullError: "The disk is full, so nothing was changed. Free some space, then try again.",
    apsw.IOError: "The disk failed or is full, so nothing was changed. Free some space, then try again.",
    apsw.BusyError: "Another process has kept the store busy, so nothing was changed. Try again.",
    apsw.ReadOnlyError: _UNWRITABLE,
    apsw.CantOpenError: _UNWRITABLE,
    apsw.CorruptError: _DAMAGED,
    apsw.NotADBError: _DAMAGED,
}


class SqliteTransaction(Transaction):
    engine = Engine.SQLITE

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def rows(self, sql: str, params: Params = ()) -> list[Row]:
        return self._connection.execute(sql, bind(params)).fetchall()

    def stream(self, sql: str) -> Iterator[Row]:
        yield from self._connection.execute(sql)

    def execute(self, sql: str, params: Params = ()) -> int:
        self.rows(sql, params)
        return self._connection.changes()

    def many(self, sql: str, params: Iterable[Params]) -> None:
        self._connection.executemany(sql, map(bind, params)).fetchall()

    def script(self, sql: str) -> None:
        self.rows(sql.replace("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT").replace("{blob}", "BLOB"))

    def tables(self) -> list[str]:
        return self.column(
            "SELECT name FROM sqlite_schema WHERE type = 'table'"
            " AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_litestream_*' ORDER BY rowid"
        )


class SqliteDatabase(Database):
    """One writing connection, and a pool of readers.

    With `checkpoints` off the WAL is never moved into the main file, not even on close. That is
    Litestream's job: a checkpoint behind its back leaves a silent gap in the replica.
    """

    engine = Engine.SQLITE

    def __init__(self, path: Path, *, checkpoints: bool = True) -> None:
        self.path = path
        self._checkpoints = checkpoints
        self._writing = threading.RLock()
        self._readers: list[apsw.Connection] = []
        with _explained():
            self._writer = self._connect()
            # Switching to WAL does not wait for a busy store, so two first commands take turns.
            if self._writer.pragma("journal_mode") != "wal":
                with file_lock(path.with_name("create.lock"), wait=_BUSY_MILLISECONDS / 1000):
                    self._writer.pragma("journal_mode", "wal")

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with _explained():
            connection = self._reader()
            try:
                with _transaction(connection, "BEGIN") as tx:
                    yield tx
            finally:
                if len(self._readers) < _IDLE_READERS:
                    self._readers.append(connection)
                else:
                    connection.close()

    @contextmanager
    def _write(self) -> Iterator[Transaction]:
        with self._writing, _explained(), _transaction(self._writer, "BEGIN IMMEDIATE") as tx:
            yield tx

    def lock(self, name: str) -> AbstractContextManager[bool]:
        return file_lock(self.path.with_name(f"{name}.lock"))

    def size(self) -> int:
        files = (self.path, self.path.with_name(self.path.name + "-wal"))
        return sum(file.stat().st_size for file in files if file.exists())

    def problems(self) -> list[str]:
        # Not a pooled reader: FTS5 would check the segments that it cached, and call merged ones damaged.
        with _explained(), closing(self._connect()) as connection, _transaction(connection, "BEGIN") as tx:
            found = [line for line in tx.column("PRAGMA integrity_check") if line != "ok"]
            orphaned = sorted(set(tx.column("PRAGMA foreign_key_check")))
        return found + [f"{table} refers to a missing row" for table in orphaned]

    def backup(self, target: Path) -> None:
        """Write a consistent copy to a new file, while others go on writing."""
        with _explained(), closing(self._connect()) as connection:
            connection.execute("VACUUM INTO ?", (str(target),))
        target.chmod(0o600)

    def stop_checkpoints(self) -> None:
        """Only the writer matters: readers never checkpoint, since it is closed after them."""
        with self._writing:
            self._checkpoints = False
            _stop_checkpoints(self._writer)

    def run(self, sql: str) -> list[Row]:
        with self._writing, _explained():
            return self._writer.execute(sql).fetchall()

    def close(self) -> None:
        while self._readers:
            self._readers.pop().close()
        with self._writing:
            self._writer.close()

    def _reader(self) -> apsw.Connection:
        with suppress(IndexError):
            return self._readers.pop()
        connection = self._connect()
        connection.pragma("query_only", True)
        return connection

    def _connect(self) -> apsw.Connection:
        connection = apsw.Connection(str(self.path), statementcachesize=256)
        connection.set_busy_timeout(_BUSY_MILLISECONDS)
        # Or a statement whose LIMIT is a parameter would be planned again on every run.
        connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
        if not self._checkpoints:
            _stop_checkpoints(connection)
        # Temporary tables stay in memory, so that no text is written outside the home folder.
        connection.execute(
            "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
        ).fetchall()
        return connection


def _stop_checkpoints(connection: apsw.Connection) -> None:
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    connection.wal_autocheckpoint(0)


@contextmanager
def _transaction(connection: apsw.Connection, begin: str) -> Iterator[Transaction]:
    connection.execute(begin)
    try:
        yield SqliteTransaction(connection)
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except tuple(_FAILURES) as error:
        raise Unavailable(_FAILURES[type(error)]) from error
