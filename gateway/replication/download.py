"""Brings a replica's store back as a file, and checks it."""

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
from gateway.replication.manifest import NAME, ReplicaManifest, folder_of
from gateway.settings import Settings
from gateway.system import files


class Damaged(Unavailable):
    """A replica or file can be read, but gives no sound store."""


def generation_at(record: ReplicaManifest, at: datetime | None = None) -> str:
    """The folder of the generation that was current at a time, or is now."""
    begun = [each for each in record.generations if at is None or each.began <= at]
    if not begun:
        first = format_time(record.generations[0].began)
        raise Invalid(f"The replica reaches back to {first} at most. Give a later time.")
    return folder_of(begun[-1].number)


def fetch(
    settings: Settings,
    place: Backend,
    folder: str,
    target: Path,
    *,
    at: datetime | None = None,
    txid: int | None = None,
) -> None:
    replica, check_reach = place.litestream_config(folder), partial(place.read, NAME)
    # A running Litestream may merge away a file that the first try had planned to read.
    for _ in range(2):
        complaint = litestream.restore(settings, replica, target, at=at, txid=txid, check_reach=check_reach)
        if complaint is None:
            return
        check_reach()  # An outage is not damage.
        if "no space left" in complaint:
            raise Unavailable(
                f"There is no room for a copy of the store in {target.parent}. Free some space."
            )
    when = f" as of {format_time(at)}" if at else ""
    raise Damaged(f"The replica {place.url} cannot be restored{when} ({complaint}).")


@contextmanager
def checked(path: Path, name: str) -> Iterator[SqliteDatabase]:
    """Open a private copy of a store, after a full integrity check. Closing leaves it as one file."""
    try:
        db = SqliteDatabase(path)
    except Unavailable:
        raise Damaged(f"{name} is damaged, or is not a Memory Gateway store.") from None
    with closing(db):
        try:
            sound = not db.problems() and not schema.is_new(db)
        except (Unavailable, apsw.Error):
            sound = False
        if not sound:
            raise Damaged(f"{name} is damaged, or is not a Memory Gateway store.")
        yield db


def install(copy: Path, store: Path) -> None:
    """Make a checked copy the store. An earlier store's WAL would be replayed into it, so that goes first."""
    for suffix in ("-wal", "-shm"):
        store.with_name(store.name + suffix).unlink(missing_ok=True)
    files.put(copy, store)
