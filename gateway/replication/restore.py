"""Replaces the store with a backup file, or with the replica as it is or was."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Protocol

import apsw

from gateway.db import meta, schema
from gateway.db.database import Transaction
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Invalid, NotFound, Unavailable
from gateway.domain.times import Clock
from gateway.replication import lineage
from gateway.replication.backends.interface import Backend, Refused, open_backend
from gateway.replication.backups import snapshots
from gateway.replication.command_sync import CommandSync
from gateway.replication.download import Damaged, checked, current_folder, fetch, fetch_as_of, install
from gateway.replication.manifest import ReplicaManifest, is_litestream_replica, read_manifest
from gateway.replication.ownership import Ownership
from gateway.replication.state import ReplicaFiles
from gateway.settings import Settings
from gateway.system.encryption import Decryptor
from gateway.system.home import Home


@dataclass
class Restored:
    """What a restore did. Clients are named as `user/client`."""

    memories: int = 0
    last_change: datetime | None = None
    """When the restored store's last change was made: the moment that was really restored."""
    missing_changes: int = 0
    """Changes known to be from before the time asked for, which the restored state lacks."""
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
        """The name of each credential that can get in, by id."""

    def ids(self, tx: Transaction) -> set[str]: ...

    def carry_over(self, reference: Transaction, target: Transaction, now: datetime, /) -> list[str]:
        """Apply the revocations, rotations and limits that only `reference` has. Return those clients."""

    def end_signins(self, tx: Transaction) -> None: ...


class Restorer:
    def __init__(
        self, settings: Settings, clock: Clock, notify: Callable[[str], None], credentials: Credentials
    ) -> None:
        if settings.database_url:
            raise Invalid("`restore` is for SQLite. With DATABASE_URL set, use PostgreSQL's pg_restore.")
        self._home, self._files = Home(settings.home), ReplicaFiles(settings.home)
        self._settings = self._files.with_known_replica(settings)
        self._clock = clock
        self._notify = notify
        self._credentials = credentials
        url = self._settings.replica_url
        self._replica = open_backend(url, settings) if url else None

    def from_file(self, path: Path, decryptor: Decryptor | None = None) -> Restored:
        obtain = partial(snapshots.copy_in, path, decryptor=decryptor)
        return self._restore(obtain, str(path), self._replica, latest=False)

    def from_replica(self, url: str | None = None, at: datetime | None = None) -> Restored:
        backend = open_backend(url, self._settings) if url else self._replica
        if backend is None:
            raise Invalid("There is no replica to restore from. Name a backup FILE, or give --from URL.")
        if at and at > self._clock():
            raise Invalid("That time is in the future. One with no zone is in UTC. Or give an age: 2h.")
        # The folder of one generation is a plain Litestream replica, and is restored as it is.
        plain = is_litestream_replica(backend)

        def download(copy: Path) -> None:
            manifest = None if plain else read_manifest(backend).manifest
            if manifest and not manifest.generations:
                raise NotFound(
                    f"There is no replica at {backend.url}. Check the URL, and that it is mounted."
                )
            try:
                self._download(backend, manifest, copy, at)
            except Damaged as damage:
                raise Damaged(f"{damage} Try --at with another time, or a backup file.") from None

        origin = self._replica or (None if plain else backend)
        latest = not at and origin is not None and origin.url == backend.url
        return self._restore(download, f"The store in {backend.url}", origin, latest=latest, at=at)

    def _download(
        self, backend: Backend, manifest: ReplicaManifest | None, copy: Path, at: datetime | None
    ) -> None:
        if not (manifest and at):
            fetch(self._settings, backend, current_folder(manifest) if manifest else "", copy, at=at)
        elif misdated := fetch_as_of(self._settings, backend, manifest, copy, at=at, now=self._clock()):
            self._notify(
                f"Generation {misdated[0]} was written under a wrong clock, so --at cannot place it, and an"
                " earlier one is used. To restore its last state, add that folder to the URL of --from."
            )

    def _restore(
        self,
        obtain: Callable[[Path], None],
        name: str,
        origin: Backend | None,
        *,
        latest: bool,
        at: datetime | None = None,
    ) -> Restored:
        """Install the store that `obtain` writes.

        `origin` is the replica with the store's present state, and `latest` says that this is being restored.
        """
        self._home.create()
        with self._home.exclusive("`restore`"):
            manifest = self._manifest_of(origin)
            with self._files.scratch() as scratch:
                copy = scratch / "restored.db"
                obtain(copy)
                with checked(copy, name) as db:
                    restored = self._reconcile(db, origin, manifest, scratch, latest=latest, at=at)
                restored.set_aside = snapshots.set_aside(self._home, self._clock())
                self._files.clear_staging()
                install(copy, self._home.store)
                # Only now, or a crash would leave the store that was here free to replace the replica's.
                if origin:
                    # With the replica out of reach, only this home's own last term may be replaced.
                    supersedes = manifest.beat if manifest else self._files.state().term
                    self._files.update(
                        supersedes=supersedes,
                        released=None,
                        problem=None,
                        refused=False,
                        former_url=origin.url,
                    )
            if self._replica:
                restored.replicated = self._replicate()
        return restored

    def _manifest_of(self, origin: Backend | None) -> ReplicaManifest | None:
        """Read the manifest, or return None in an outage. Raise if a running gateway holds the lease."""
        try:
            if origin and origin is self._replica:
                return Ownership(self._settings, origin, self._notify).wait().manifest
            return read_manifest(origin).manifest if origin else None
        except Refused:
            raise
        except Unavailable:
            return None

    def _reconcile(
        self,
        db: SqliteDatabase,
        origin: Backend | None,
        manifest: ReplicaManifest | None,
        scratch: Path,
        *,
        latest: bool,
        at: datetime | None,
    ) -> Restored:
        """Bring the restored store's credentials up to date, from the current store and the replica."""
        restored = Restored()
        with ExitStack() as stack, db.write(wait=False) as tx:
            schema.upgrade(tx)
            store_id = meta.store_id(tx)
            current = stack.enter_context(_readable(self._home.store, self._credentials))
            owners = (None, store_id, current and meta.store_id(current))
            if origin and manifest and manifest.store_id not in owners:
                raise Refused(
                    f"The replica {origin.url} holds a different store from this one and the one to restore."
                    " Give this home another REPLICA_URL, then restore again."
                )
            references = [current] if current and meta.store_id(current) == store_id else []
            if origin and manifest and manifest.store_id == store_id and not latest:
                present = scratch / "present.db"
                if not any(
                    manifest.ceiling and lineage.has_position(each, manifest.ceiling) for each in references
                ):
                    with suppress(Unavailable):
                        fetch(self._settings, origin, current_folder(manifest), present)
                    references += filter(None, [stack.enter_context(_readable(present, self._credentials))])
            restored.last_change = lineage.last_change_time(tx)
            if at:
                missing = (lineage.count_missing(tx, each, at) for each in references)
                restored.missing_changes = max(missing, default=0)
            for reference in references:
                restored.carried_over += self._credentials.carry_over(reference, tx, self._clock())
                ours = self._credentials.ids(tx)
                restored.gone += [name for id, name in self._valid(reference).items() if id not in ours]
            if not (latest and manifest and lineage.has_position(tx, manifest.floor)):
                self._credentials.end_signins(tx)
                if not any(_is_as_recent(reference, tx) for reference in references):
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
    """Yield a read transaction, or None if the store is missing or its credentials are unreadable."""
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


def _is_as_recent(reference: Transaction, restored: Transaction) -> bool:
    return lineage.last_changed(reference) >= lineage.last_changed(restored)
