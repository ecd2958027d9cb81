"""Decides whether a store may write to a replica. Litestream itself lets any store replace any other."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.replication import lineage
from gateway.replication.backends.interface import Backend, Refused
from gateway.replication.download import Damaged, checked, fetch, generation_at, install
from gateway.replication.lease import Lease, wait_until_free
from gateway.replication.lineage import LogPosition
from gateway.replication.manifest import ReplicaManifest, Seen, look
from gateway.replication.state import Files
from gateway.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ownership:
    """The caller has `Files.turn`. Nothing is written to the replica until every check has passed."""

    settings: Settings
    place: Backend
    notify: Callable[[str], None]
    serving: bool = False

    @property
    def files(self) -> Files:
        return Files(self.settings.home)

    def wait(
        self, *, standby: bool = False, check: Callable[[ReplicaManifest], None] = lambda record: None
    ) -> Seen:
        if not self.settings.replica_lease:
            seen = look(self.place)
            check(seen.record)
            return seen
        holder = self.files.holder()
        return wait_until_free(self.place, holder, check=check, notify=self.notify, standby=standby)

    def claim(self, db: SqliteDatabase, *, standby: bool = False) -> Seen:
        """The record to take the lease from, once it is certain that `db` has all that the replica has."""
        seen = self.wait(standby=standby, check=lambda record: self._check_record(db, record))
        record = seen.record
        if seen.version is None and self.files.state().url == self.place.url:
            self._check_refill()
        if self._must_be_compared(record) and not (record.ceiling and _has(db, record.ceiling)):
            self._check_content(db, record)
        return seen

    def take(self, seen: Seen) -> Lease:
        self.place.check_swap()
        seconds = max(self.settings.replica_takeover.total_seconds(), 1)
        if self.serving:
            seen = Seen(
                seen.record.model_copy(update={"retention": self.settings.replica_retention}), seen.version
            )
        return Lease(self.place, seen, self.files.holder(), seconds)

    def recover(self) -> None:
        """Give a home with no store the replica's, if it has one."""
        seen = self.wait(standby=self.serving)
        if not seen.record.generations:
            if self.files.state().url == self.place.url:
                raise Unavailable(
                    f"The store is missing, and its replica {self.place.url} is empty. Mount the replica's"
                    f" disk, or `restore` a backup. To start with nothing, remove {self.files.folder}."
                )
            return
        self.notify(f"There is no store here. Restoring it from {self.place.url}.")
        with self.files.scratch() as scratch:
            copy = scratch / "store.db"
            try:
                fetch(self.settings, self.place, generation_at(seen.record), copy)
                with checked(copy, f"The store in {self.place.url}") as db, db.read() as tx:
                    mark, complete = lineage.last_mark(tx), lineage.has_mark(tx, seen.record.floor)
                if not complete:
                    raise Damaged(f"The replica {self.place.url} has lost its newest files.")
            except Damaged as damage:
                raise Damaged(
                    f"{damage} Run `memory-gateway restore` to take what is left, with --at TIME for"
                    " an earlier state, or with a backup file."
                ) from None
            # This ends the old holder's term, and fails if it woke up during the download.
            self.take(seen).release(ceiling=mark)
            self.files.clear_staging()
            install(copy, self.files.store)
        self.notify("Restored the store, and checked it.")

    def _check_refill(self) -> None:
        """A replica that this home has filled is empty. So is the folder under an unmounted disk."""
        empty = f"The replica {self.place.url} is empty"
        if self.place.disk() != self.files.state().disk:
            raise Unavailable(
                f"{empty}, and not on the disk that it was on. Mount that. To fill this one,"
                f" stop `serve`, remove {self.files.folder} and start it again."
            )
        if not self.serving:
            raise Unavailable(f"{empty}. Mount it, or start `serve` to fill it.")
        self.notify(f"{empty}, so its history is gone. Filling it again.")

    def _must_be_compared(self, record: ReplicaManifest) -> bool:
        return bool(record.generations) and self.files.state().supersedes not in (record.term, record.beat)

    def _check_record(self, db: SqliteDatabase, record: ReplicaManifest) -> None:
        if not self._must_be_compared(record):
            return
        with db.read() as tx:
            store_id = meta.store_id(tx)
        if store_id != record.store_id:
            raise Refused(
                f"The replica {self.place.url} holds a different store. Run `memory-gateway restore` to use"
                " that one (this one is set aside), or give this one another REPLICA_URL."
            )
        self._require(db, record.floor)

    def _check_content(self, db: SqliteDatabase, record: ReplicaManifest) -> None:
        """The last holder died, so the replica may have more than its record says."""
        with self.files.scratch() as scratch:
            try:
                fetch(self.settings, self.place, generation_at(record), scratch / "store.db")
                with checked(scratch / "store.db", "The replica's store") as copy, copy.read() as tx:
                    mark = lineage.last_mark(tx)
            except Damaged as damage:
                if record.term != self.files.state().term:
                    raise Refused(
                        f"{damage} A gateway on {record.host} wrote to it last, so this store may be older."
                        f" Try again, or keep this one with `memory-gateway restore {self.files.store}`."
                    ) from None
                log.warning("%s This store has all that it is known to have held, and replaces it.", damage)
                return
        self._require(db, mark)

    def _require(self, db: SqliteDatabase, mark: LogPosition) -> None:
        if not _has(db, mark):
            raise Refused(
                f"This store is older than its replica {self.place.url}, which has changes that it lacks."
                " Run `memory-gateway restore` to use the replica's (this one is set aside), or"
                f" `memory-gateway restore {self.files.store}` to keep this one."
            )


def _has(db: SqliteDatabase, mark: LogPosition) -> bool:
    with db.read() as tx:
        return lineage.has_mark(tx, mark)
