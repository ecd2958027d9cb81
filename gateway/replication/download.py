"""Downloads a replica's store to a file, and checks its integrity."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

import apsw

from gateway.db import schema
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.times import format_time
from gateway.replication import litestream
from gateway.replication.backends.interface import Backend
from gateway.replication.manifest import MANIFEST_FILE, ReplicaManifest, folder_of
from gateway.settings import Settings
from gateway.system import files


class Damaged(Unavailable):
    """A replica or file can be read, but holds no intact store."""


def generation_at(manifest: ReplicaManifest, at: datetime | None = None) -> str:
    """Return the folder of the generation that was current at a time, or is now."""
    begun = [each for each in manifest.generations if at is None or each.began <= at]
    if not begun:
        first = format_time(manifest.generations[0].began)
        raise Invalid(f"The replica reaches back to {first} at most. Give a later time.")
    return folder_of(begun[-1].number)


def fetch(
    settings: Settings,
    backend: Backend,
    folder: str,
    target: Path,
    *,
    at: datetime | None = None,
    txid: int | None = None,
) -> None:
    """Restore one generation to `target`: its latest state, or that at a time or transaction id."""
    replica, check_reachable = backend.litestream_config(folder), partial(backend.read, MANIFEST_FILE)
    # A running Litestream may merge away a file that the first try had planned to read.
    for _ in range(2):
        error = litestream.restore(
            settings, replica, target, at=at, txid=txid, check_reachable=check_reachable
        )
        if error is None:
            return
        check_reachable()  # An outage is not damage.
        if "no space left" in error:
            raise Unavailable(
                f"There is no room for a copy of the store in {target.parent}. Free some space."
            )
    when = f" as of {format_time(at)}" if at else ""
    raise Damaged(f"The replica {backend.url} cannot be restored{when} ({error}).")


@contextmanager
def checked(path: Path, name: str) -> Iterator[SqliteDatabase]:
    """Open a private copy of a store, after a full integrity check. Closing leaves it as one file."""
    try:
        db = SqliteDatabase(path)
    except Unavailable:
        raise Damaged(f"{name} is damaged, or is not a Memory Gateway store.") from None
    with closing(db):
        try:
            intact = not db.problems() and not schema.is_new(db)
        except (Unavailable, apsw.Error):
            intact = False
        if not intact:
            raise Damaged(f"{name} is damaged, or is not a Memory Gateway store.")
        yield db


def install(copy: Path, store: Path) -> None:
    """Make a checked copy the store. An earlier store's WAL would be replayed into it, so that goes first."""
    for suffix in ("-wal", "-shm"):
        store.with_name(store.name + suffix).unlink(missing_ok=True)
    files.put(copy, store)
