"""Keeps `memory.db` and its write-ahead log from being mistaken for one self-contained file."""

from contextlib import suppress

import apsw

from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.replication.state import ReplicaFiles

MAX_MERGED_BYTES = 100_000_000
HEADER_BYTES = 100


def merge(db: SqliteDatabase, files: ReplicaFiles) -> bool:
    """Move the WAL into the main file once Litestream has stopped. Return whether that file is now whole.

    Litestream cannot safely resume after that, so the next sync uploads the whole store. A large store is
    therefore left as it is.
    """
    with suppress(Unavailable):
        if db.path.stat().st_size <= MAX_MERGED_BYTES:
            # First, so that even a checkpoint that is cut off leads to a new generation, and not to a gap.
            files.clear_staging()
            [(busy, _, _)] = db.run("PRAGMA wal_checkpoint(TRUNCATE)")
            return not busy
    return False


def check_not_replaced(files: ReplicaFiles) -> None:
    """Raise if a backup was copied over the store while it had a WAL, which SQLite would replay into it."""
    with suppress(OSError, apsw.Error):
        if files.wal.stat().st_size and is_backup(_header(files)):
            raise Unavailable(
                f"A backup was copied over {files.store}, but {files.wal.name} belongs to the store that it"
                " replaced. Move the backup out of the home folder, and run `memory-gateway restore FILE`."
            )


def is_backup(header: bytes) -> bool:
    """Tell by a SQLite file's header: a backup uses a rollback journal, and a store a WAL."""
    return header[18:20] == b"\x01\x01"


def _header(files: ReplicaFiles) -> bytes:
    # Through SQLite, since closing a plain file would drop this process's locks on the store.
    flags = apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY
    file = apsw.VFSFile("", str(files.store), [flags, 0])
    try:
        return file.xRead(HEADER_BYTES, 0)
    finally:
        file.xClose()
