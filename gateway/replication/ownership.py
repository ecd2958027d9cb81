"""Decides whether a store may write to a replica. Litestream itself lets any store replace any other."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.replication import lineage, sse
from gateway.replication.backends.interface import Backend, Refused
from gateway.replication.download import Damaged, WrongKey, checked, current_folder, fetch, install
from gateway.replication.lease import Lease, wait_until_free
from gateway.replication.lineage import LogPosition
from gateway.replication.manifest import ReplicaManifest, VersionedManifest, read_manifest
from gateway.replication.state import ReplicaFiles
from gateway.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ownership:
    """Checks a store against a replica, and writes nothing there until every check has passed.

    The caller holds `ReplicaFiles.replicator_lock`.
    """

    settings: Settings
    backend: Backend
    notify: Callable[[str], None]
    serving: bool = False

    @property
    def files(self) -> ReplicaFiles:
        return ReplicaFiles(self.settings.home)

    def wait(
        self, *, standby: bool = False, check: Callable[[ReplicaManifest], None] = lambda manifest: None
    ) -> VersionedManifest:
        if not self.settings.replica_lease:
            current = read_manifest(self.backend)
            check(current.manifest)
            return current
        holder = self.files.holder()
        return wait_until_free(self.backend, holder, check=check, notify=self.notify, standby=standby)

    def claim(self, db: SqliteDatabase, *, standby: bool = False) -> VersionedManifest:
        """Check that `db` has all that the replica has, and return the manifest to take the lease on."""
        current = self.wait(standby=standby, check=lambda manifest: self._check_manifest(db, manifest))
        manifest = current.manifest
        self._check_encryption(manifest)
        if current.version is None and self.files.state().url == self.backend.url:
            self.check_refill()
        if self._must_be_compared(manifest) and not (manifest.ceiling and _has(db, manifest.ceiling)):
            self._check_content(db, manifest)
        return current

    def take(self, current: VersionedManifest) -> Lease:
        self.backend.check_conditional_writes()
        seconds = max(self.settings.replica_takeover.total_seconds(), 1)
        if self.serving:
            current = VersionedManifest(
                current.manifest.model_copy(update={"retention": self.settings.replica_retention}),
                current.version,
            )
        return Lease(self.backend, current, self.files.holder(), seconds)

    def recover(self) -> None:
        """Restore the replica, if it holds a store, into a home folder that has none."""
        current = self.wait(standby=self.serving)
        if not current.manifest.generations:
            if self.files.state().url == self.backend.url:
                raise Unavailable(
                    f"The store is missing, and its replica {self.backend.url} is empty. Mount the replica's"
                    f" disk, or `restore` a backup. To start with nothing, remove {self.files.folder}."
                )
            return
        self.notify(f"There is no store here. Restoring it from {self.backend.url}.")
        with self.files.scratch() as scratch:
            copy = scratch / "store.db"
            try:
                fetch(self.settings, self.backend, current_folder(current.manifest), copy)
                with checked(copy, f"The store in {self.backend.url}") as db, db.read() as tx:
                    position = lineage.last_position(tx)
                    complete = lineage.has_position(tx, current.manifest.floor)
                if not complete:
                    raise Damaged(f"The replica {self.backend.url} has lost its newest files.")
            except Damaged as damage:
                raise Damaged(
                    f"{damage} Run `memory-gateway restore` to take what is left, with --at TIME for"
                    " an earlier state, or with a backup file."
                ) from None
            # This ends the old holder's term, and fails if it woke up during the download.
            self.take(current).release(ceiling=position)
            self.files.clear_staging()
            install(copy, self.files.store)
        self.notify("Restored the store, and checked it.")

    def check_refill(self) -> None:
        """Raise unless an empty replica may be filled again: an unmounted disk looks empty too."""
        empty = f"The replica {self.backend.url} is empty"
        if self.backend.device_id() != self.files.state().disk:
            raise Unavailable(
                f"{empty}, and not on the disk that it was on. Mount that. To fill this one,"
                f" stop `serve`, remove {self.files.folder} and start it again."
            )
        if not self.serving:
            raise Unavailable(f"{empty}. Mount it, or start `serve` to fill it.")
        self.notify(f"{empty}, so its history is gone. Filling it again.")

    def _check_encryption(self, manifest: ReplicaManifest) -> None:
        """Only `serve` may change the key, and a forgotten setting must never upload the store unencrypted."""
        ours = sse.fingerprint(self.settings)
        theirs = manifest.generations[-1].encryption if manifest.generations else ""
        if theirs and ours != theirs and not (ours and self.serving):
            setting = "REPLICA_SSE_KEY_FILE" if sse.needs_key(theirs) else "REPLICA_SSE_KMS_KEY"
            raise Unavailable(
                f"The replica {self.backend.url} is encrypted, and {setting} is not set to its key here."
                " Set it; or, to replicate without encryption, choose another REPLICA_URL."
            )

    def _must_be_compared(self, manifest: ReplicaManifest) -> bool:
        return bool(manifest.generations) and self.files.state().supersedes not in (
            manifest.term,
            manifest.beat,
        )

    def _check_manifest(self, db: SqliteDatabase, manifest: ReplicaManifest) -> None:
        if not self._must_be_compared(manifest):
            return
        with db.read() as tx:
            store_id = meta.store_id(tx)
        if store_id != manifest.store_id:
            raise Refused(
                f"The replica {self.backend.url} holds a different store. Run `memory-gateway restore` to use"
                " that one (this one is set aside), or give this one another REPLICA_URL."
            )
        self._require(db, manifest.floor)

    def _check_content(self, db: SqliteDatabase, manifest: ReplicaManifest) -> None:
        """Download and compare the replica: its last holder died, so the manifest may be out of date."""
        with self.files.scratch() as scratch:
            try:
                fetch(self.settings, self.backend, current_folder(manifest), scratch / "store.db")
                with checked(scratch / "store.db", "The replica's store") as copy, copy.read() as tx:
                    position = lineage.last_position(tx)
            except (Damaged, WrongKey) as damage:
                if manifest.term != self.files.state().term:
                    raise Refused(
                        f"{damage} A gateway on {manifest.host} wrote to it last, so this store may be older."
                        f" Try again, or keep this one with `memory-gateway restore {self.files.store}`."
                    ) from None
                log.warning("%s This store has all that it is known to have held, and replaces it.", damage)
                return
        self._require(db, position)

    def _require(self, db: SqliteDatabase, position: LogPosition) -> None:
        if not _has(db, position):
            raise Refused(
                f"This store is older than its replica {self.backend.url}, which has changes that it lacks."
                " Run `memory-gateway restore` to use the replica's (this one is set aside), or"
                f" `memory-gateway restore {self.files.store}` to keep this one."
            )


def _has(db: SqliteDatabase, position: LogPosition) -> bool:
    with db.read() as tx:
        return lineage.has_position(tx, position)
