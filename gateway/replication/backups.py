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
from gateway.replication import lineage
from gateway.replication.download import checked
from gateway.system import files
from gateway.system.home import Home


def back_up(db: SqliteDatabase, target: Path, *, overwrite: bool = False) -> int:
    """Write a checked snapshot while others go on writing. Return the number of memories in it."""
    with files.explained(f"write {target}", "Check that its folder exists, is writable and has room."):
        _check_target(target, db.path, overwrite)
        with _atomic_file(target) as draft:
            db.backup(draft)
            with checked(draft, "The store") as copy, copy.read() as tx:
                total = lineage.count_memories(tx)
            with closing(apsw.Connection(str(draft))) as connection:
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


def copy_in(source: Path, target: Path) -> None:
    """Copy a backup, or a store's raw files, without changing them."""
    try:
        if not source.is_file():
            raise Invalid(f"{source} is not a file. Name one made by `backup`, or a replica with --from URL.")
        with source.open("rb") as file:
            if not file.read(16).startswith(b"SQLite format 3"):
                raise Invalid(
                    f"{source} is not a backup. Unpack it if it is compressed; read an export with `import`."
                )
        shutil.copyfile(source, target)
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{source}-wal", f"{target}-wal")
    except OSError as error:
        raise Unavailable(
            f"Cannot copy {source}: {error.strerror}. Check its mode, and free space."
        ) from None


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
