"""Locks between processes, which the system releases when their holder dies."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw


@contextmanager
def file_lock(path: Path, *, shared: bool = False, wait: float = 0) -> Iterator[bool]:
    """Yield whether the lock was taken within `wait` seconds.

    The file is an empty SQLite database, since SQLite has shared and exclusive locks on every platform.
    """
    with closing(apsw.Connection(str(path))) as connection:
        connection.set_busy_timeout(int(wait * 1000))
        take = (
            "BEGIN; SELECT 1 FROM sqlite_schema" if shared else "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE"
        )
        try:
            connection.execute(take).fetchall()
            taken = True
        except apsw.BusyError:
            taken = False
        yield taken
