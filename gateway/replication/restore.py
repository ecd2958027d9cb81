"""Replaces the store with a backup file, or with the replica as it is or was."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

import apsw

from gateway.db import meta, schema
from gateway.db.database import Transaction
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Invalid, NotFound, Unavailable
from gateway.domain.times import Clock
from gateway.replication import backups, lineage
from gateway.replication.backends.interface import Backend, Refused, locate
from gateway.replication.command_sync import CommandSync
from gateway.replication.download import Damaged, checked, fetch, generation_at, install
from gateway.replication.manifest import ReplicaManifest, look
from gateway.replication.ownership import Ownership
from gateway.replication.state import Files
from gateway.settings import Settings
from gateway.system.home import Home


@dataclass
class Restored:
    """Clients are named as `user/client`."""

    memories: int = 0
    set_aside: Path | None = None
    carried_over: list[str] = field(default_factory=list)
    """Revoked, rotated or limited since, and still so."""
    valid_again: list[str] = field(default_factory=list)
    """Valid now, with nothing to tell whether they had been revoked since."""
    gone: list[str] = field(default_factory=list)
    """Made since, and so unknown to the restored store."""
    replicated: bool | None = None
    """None with no replica."""


class Credentials(Protocol):
    """What a restore must know of clients and sign-ins. A client is named as `user/client`."""

    def read_all(self, tx: Transaction) -> None:
        """Read every credential, so that damage raises before anything relies on them."""

    def valid(self, tx: Transaction, now: datetime) -> dict[str, str]:
        """The name of each client that can get in, by id."""

    def client_ids(self, tx: Transaction) -> set[str]: ...

    def carry_over(self, witness: Transaction, target: Transaction, now: datetime) -> list[str]:
        """Apply the revocations, rotations and limits that only `witness` knows, and name those clients."""

    def end_signins(self, tx: Transaction) -> None: ...


class Restorer:
    def __init__(
        self, settings: Settings, clock: Clock, notify: Callable[[str], None], credentials: Credentials
    ) -> None:
        if settings.database_url:
            raise Invalid("`restore` is for SQLite. With DATABASE_URL set, use PostgreSQL's pg_restore.")
        self._home, self._files = Home(settings.home), Files(settings.home)
        self._settings = self._files.with_known_replica(settings)
        self._clock = clock
        self._notify = notify
        self._credentials = credentials
        url = self._settings.replica_url
        self._replica = locate(url, settings) if url else None

    def from_file(self, path: Path) -> Restored:
        return self._restore(lambda copy: backups.copy_in(path, copy), str(path), self._replica, latest=False)

    def from_replica(self, url: str | None = None, at: datetime | None = None) -> Restored:
        place = locate(url, self._settings) if url else self._replica
        if place is None:
            raise Invalid("There is no replica to restore from. Name a backup FILE, or give --from URL.")
        if at and at > self._clock():
            raise Invalid("That time is in the future. One with no zone is in UTC. Or give an age: 2h.")
        # The folder of one generation is a plain Litestream replica, and is restored as it is.
        plain = "ltx" in place.folders()

        def download(copy: Path) -> None:
            record = None if plain else look(place).record
            if record and not record.generations:
                raise NotFound(f"There is no replica at {place.url}. Check the URL, and that it is mounted.")
            try:
                fetch(self._settings, place, generation_at(record, at) if record else "", copy, at=at)
            except Damaged as damage:
                raise Damaged(f"{damage} Try --at with another time, or a backup file.") from None

        origin = self._replica or (None if plain else place)
        latest = not at and origin is not None and origin.url == place.url
        return self._restore(download, f"The store in {place.url}", origin, latest=latest)

    def _restore(
        self, obtain: Callable[[Path], None], name: str, origin: Backend | None, *, latest: bool
    ) -> Restored:
        """`origin` is the replica that knows the store's present state. `latest`: it is what is restored."""
        self._home.create()
        with self._home.exclusive("`restore`"):
            record = self._record_of(origin)
            with self._files.scratch() as scratch:
                copy = scratch / "restored.db"
                obtain(copy)
                with checked(copy, name) as db:
                    restored = self._reconcile(db, origin, record, scratch, latest=latest)
                restored.set_aside = backups.set_aside(self._home, self._clock())
                self._files.clear_staging()
                install(copy, self._home.store)
                # Only now, or a crash would leave the store that was here free to replace the replica's.
                if origin:
                    # With the replica out of reach, only this home's own last term may be replaced.
                    supersedes = record.beat if record else self._files.state().term
                    self._files.update(supersedes=supersedes, released=None, problem=None, refused=False)
            if self._replica:
                restored.replicated = self._replicate()
        return restored

    def _record_of(self, origin: Backend | None) -> ReplicaManifest | None:
        """None if the replica is out of reach. One that a running gateway writes to is refused."""
        try:
            if origin and origin is self._replica:
                return Ownership(self._settings, origin, self._notify).wait().record
            return look(origin).record if origin else None
        except Refused:
            raise
        except Unavailable:
            return None

    def _reconcile(
        self,
        db: SqliteDatabase,
        origin: Backend | None,
        record: ReplicaManifest | None,
        scratch: Path,
        *,
        latest: bool,
    ) -> Restored:
        """Bring the restored store's credentials up to date, from the current store and the replica."""
        restored = Restored()
        with ExitStack() as stack, db.write(wait=False) as tx:
            schema.upgrade(tx)
            store_id = meta.store_id(tx)
            current = stack.enter_context(_readable(self._home.store, self._credentials))
            owners = (None, store_id, current and meta.store_id(current))
            if origin and record and record.store_id not in owners:
                raise Refused(
                    f"The replica {origin.url} holds a different store from this one and the one to restore."
                    " Give this home another REPLICA_URL, then restore again."
                )
            witnesses = [current] if current and meta.store_id(current) == store_id else []
            if origin and record and record.store_id == store_id and not latest:
                present = scratch / "present.db"
                if not any(record.ceiling and lineage.has_mark(each, record.ceiling) for each in witnesses):
                    with suppress(Unavailable):
                        fetch(self._settings, origin, generation_at(record), present)
                    witnesses += filter(None, [stack.enter_context(_readable(present, self._credentials))])
            ours = self._credentials.client_ids(tx)
            for witness in witnesses:
                restored.carried_over += self._credentials.carry_over(witness, tx, self._clock())
                restored.gone += [name for id, name in self._valid(witness).items() if id not in ours]
            if not (latest and record and lineage.has_mark(tx, record.floor)):
                self._credentials.end_signins(tx)
                if not any(_is_as_recent(witness, tx) for witness in witnesses):
                    restored.valid_again = list(self._valid(tx).values())
            restored.gone = sorted(set(restored.gone))
            restored.carried_over = sorted(set(restored.carried_over))
            restored.memories = lineage.count_memories(tx)
        return restored

    def _valid(self, tx: Transaction) -> dict[str, str]:
        return self._credentials.valid(tx, self._clock())

    def _replicate(self) -> bool:
        with closing(SqliteDatabase(self._home.store, checkpoints=False)) as db:
            try:
                with CommandSync(self._settings, db, self._clock, self._notify).connected():
                    return True
            except Unavailable as failure:
                self._notify(str(failure))
                return False


@contextmanager
def _readable(path: Path, credentials: Credentials) -> Iterator[Transaction | None]:
    """A store's content, unless it is missing or too damaged to tell who may get in."""
    with ExitStack() as stack:
        tx = None
        with suppress(Unavailable, apsw.Error):
            if path.exists() and path.stat().st_size:
                db = stack.enter_context(closing(SqliteDatabase(path, checkpoints=False)))
                if not schema.is_new(db):
                    with db.read() as probe:
                        credentials.read_all(probe)
                    tx = stack.enter_context(db.read())
        yield tx


def _is_as_recent(witness: Transaction, restored: Transaction) -> bool:
    return lineage.last_changed(witness) >= lineage.last_changed(restored)
