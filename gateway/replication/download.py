"""Downloads a replica's store to a file, and checks its integrity."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

import apsw

from gateway.db import schema
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.times import format_time
from gateway.replication import litestream, sse
from gateway.replication.backends.interface import Backend
from gateway.replication.manifest import MANIFEST_FILE, ReplicaManifest, folder_of, number_of, read_manifest
from gateway.settings import Settings
from gateway.system import files


class Damaged(Unavailable):
    """A replica or file can be read, but holds no intact store."""


class WrongKey(Unavailable):
    """A generation is encrypted with a key that the settings do not name."""


def current_folder(manifest: ReplicaManifest) -> str:
    return folder_of(manifest.generations[-1].number)


def fetch_as_of(
    settings: Settings,
    backend: Backend,
    manifest: ReplicaManifest,
    target: Path,
    *,
    at: datetime,
    now: datetime,
) -> list[str]:
    """Restore the last state before `at`. Return the later generations that a wrong clock makes unusable.

    Generations are in their true order, so one that is dated after its successor, or after `now`, began at
    an unknown time. It is used if it has a file from before `at`.
    """
    misdated: list[str] = []
    latest_possible = now
    for generation in reversed(manifest.generations):
        folder = folder_of(generation.number)
        if generation.began <= at:
            fetch(settings, backend, folder, target, at=at)
            return misdated
        if generation.began > latest_possible:
            with suppress(Damaged):
                fetch(settings, backend, folder, target, at=at)
                return misdated
            misdated.append(folder)
        latest_possible = min(latest_possible, generation.began)
    if misdated:
        raise Invalid(
            f"Generation {misdated[0]} was written under a wrong clock, and no other reaches back to that"
            " time. Give a later time, or leave --at out."
        )
    raise Invalid(f"The replica reaches back to {format_time(latest_possible)} at most. Give a later time.")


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
    replica = backend.litestream_config(folder) | _decryption_options(settings, backend, folder)
    check_reachable = partial(backend.read, MANIFEST_FILE)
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


def _decryption_options(settings: Settings, backend: Backend, folder: str) -> dict[str, object]:
    """S3 refuses a key for an object that has none, so each generation is read as it was written."""
    if not folder:  # A plain Litestream replica, with no manifest to say.
        return sse.litestream_options(settings)
    generations = read_manifest(backend).manifest.generations
    encryption = next((each.encryption for each in generations if each.number == number_of(folder)), "")
    if not sse.needs_key(encryption):
        return {}
    if sse.fingerprint(settings) != encryption:
        raise WrongKey(
            f"Generation {folder} of {backend.url} is encrypted. Set REPLICA_SSE_KEY_FILE to the key that it"
            " was written with."
        )
    return sse.litestream_options(settings)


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
