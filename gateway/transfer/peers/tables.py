"""Another program's SQLite database, read without leaving a mark on it or beside it."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw

from gateway.domain.errors import Invalid
from gateway.transfer.fields import Fields

SQLITE_MAGIC = b"SQLite format 3\0"


_WAL_MODE = b"\x02"


class Tables:
    def __init__(self, connection: apsw.Connection, name: str) -> None:
        self._connection, self._name = connection, name

    def columns(self, table: str) -> list[str]:
        """Empty if there is no such table. A view does not count: it could run without end."""
        sql = (
            "SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.name = ? AND t.type = ?"
        )
        return [str(row[0]) for row in self._connection.execute(sql, (table, "table"))]

    def rows(self, table: str) -> list[tuple[str, Fields]]:
        """Each with the words that name it in a message."""
        if not (columns := self.columns(table)):
            return []
        rows = [
            dict(zip(columns, row, strict=True)) for row in self._connection.execute(f"SELECT * FROM {table}")
        ]
        return [
            (f"{self._name}, {table} row {row.get('id', number)}", Fields(row))
            for number, row in enumerate(rows, 1)
        ]


@contextmanager
def open_tables(path: Path) -> Iterator[Tables]:
    try:
        with ExitStack() as stack:
            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            connection = stack.enter_context(closing(apsw.Connection(_uri(path.resolve(), stack), flags)))
            connection.set_busy_timeout(5000)
            connection.execute("BEGIN")
            yield Tables(connection, path.name)
    except (apsw.Error, UnicodeDecodeError) as error:
        cause = error if isinstance(error, apsw.Error) else "its text is not UTF-8"
        raise Invalid(
            f"{path} cannot be read ({cause}). Stop the program that uses it, or import a backup of it."
        ) from None


def _uri(path: Path, stack: ExitStack) -> str:
    """Even a read-only connection makes files beside a database in WAL mode, unless told otherwise."""
    log, index = Path(f"{path}-wal"), Path(f"{path}-shm")
    with path.open("rb") as database:
        if database.read(19)[18:] != _WAL_MODE:
            return path.as_uri()
    if not log.exists():
        return f"{path.as_uri()}?immutable=1"
    if index.exists():
        return f"{path.as_uri()}?readonly_shm=1"
    # The log holds the latest rows, and SQLite cannot read it without making an index.
    scratch = Path(stack.enter_context(TemporaryDirectory()))
    for file in (path, log):
        shutil.copyfile(file, scratch / file.name)
    return (scratch / path.name).as_uri()
