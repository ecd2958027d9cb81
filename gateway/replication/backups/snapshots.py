"""Single-file backups of the store, including the one that a restore makes of the store it replaces."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import apsw

from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Invalid, Unavailable
from gateway.replication import lineage, wal
from gateway.replication.download import checked
from gateway.replication.state import ReplicaFiles
from gateway.system import files
from gateway.system.encryption import Decryptor, Encryptor, is_encrypted
from gateway.system.home import Home


def back_up(
    db: SqliteDatabase, target: Path, *, overwrite: bool = False, encryptor: Encryptor | None = None
) -> int:
    """Write a checked snapshot while others go on writing. Return the number of memories in it."""
    with files.explained(f"write {target}", "Check that its folder exists, is writable and has room."):
        _check_target(target, db.path, overwrite)
        with _atomic_file(target) as draft:
            return encrypted_snapshot(db, draft, encryptor) if encryptor else _snapshot(db, draft)


def encrypted_snapshot(db: SqliteDatabase, target: Path, encryptor: Encryptor) -> int:
    """Write an encrypted snapshot, whose plaintext stays in the home folder. Return its number of memories."""
    with ReplicaFiles(db.path.parent).scratch("backup") as scratch:
        total = _snapshot(db, scratch / "store.db")
        with (scratch / "store.db").open("rb") as plain, target.open("wb") as encrypted:
            encryptor.encrypt(plain, encrypted)
    return total


def _snapshot(db: SqliteDatabase, target: Path) -> int:
    db.backup(target)
    with checked(target, "The store") as copy, copy.read() as tx:
        total = lineage.count_memories(tx)
    with closing(apsw.Connection(str(target))) as connection:
        # Whoever opens the backup then leaves no files beside it.
        connection.pragma("journal_mode", "delete")
    return total


@contextmanager
def _atomic_file(target: Path) -> Iterator[Path]:
    """Yield a private temporary path, and move that file to `target` if the block succeeds."""
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as folder:
        draft = Path(folder, "store.db")
        yield draft
        files.put(draft, target)


def _check_target(target: Path, store: Path, overwrite: bool) -> None:
    if target.is_dir():
        raise Invalid(f"{target} is a folder. Name a file, such as {target / 'memory-backup.db'}.")
    if target.resolve().parent == store.resolve().parent:
        raise Invalid("That is among the store's own files. Put the backup in another folder.")
    if target.exists() and not (overwrite and target.is_file()):
        raise Invalid(f"{target} exists. Choose another name, or replace it with --force.")


def copy_in(source: Path, target: Path, decryptor: Decryptor | None = None) -> None:
    """Copy or decrypt a backup, or copy a store's raw files, without changing them."""
    try:
        if not source.is_file():
            raise Invalid(f"{source} is not a file. Name one made by `backup`, or a replica with --from URL.")
        if decryptor and is_encrypted(source):
            decryptor.decrypt(source, target)
            _read_header(target, source)
            return
        header = _read_header(source, source)
        shutil.copyfile(source, target)
        # A WAL beside a backup is that of a store which the backup was copied over.
        if not wal.is_backup(header):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{source}-wal", f"{target}-wal")
    except OSError as error:
        raise Unavailable(
            f"Cannot copy {source}: {error.strerror}. Check its mode, and free space."
        ) from None


def _read_header(path: Path, name: Path) -> bytes:
    with path.open("rb") as file:
        header = file.read(wal.HEADER_BYTES)
    if not header.startswith(b"SQLite format 3"):
        raise Invalid(f"{name} is not a backup. Unpack it if it is compressed; read an export with `import`.")
    return header


def set_aside(home: Home, now: datetime) -> Path | None:
    """Copy the store into the backups, even if it is damaged. It stays in place until it is replaced."""
    if not home.store.exists() or not home.store.stat().st_size:
        return None
    with suppress(Unavailable), closing(SqliteDatabase(home.store)) as db:
        db.run("PRAGMA wal_checkpoint(TRUNCATE)")
    stem = f"before-restore-{now:%Y%m%dT%H%M%SZ}"
    names = (home.backups / f"{stem}{f'-{n}' if n else ''}.db" for n in count())
    target = next(name for name in names if not name.exists())
    with files.explained(f"set the store aside in {home.backups}"):
        home.backups.mkdir(mode=0o700, exist_ok=True)
        for suffix in ("", "-wal"):
            if (source := Path(f"{home.store}{suffix}")).exists():
                with _atomic_file(Path(f"{target}{suffix}")) as draft:
                    shutil.copyfile(source, draft)
    return target
