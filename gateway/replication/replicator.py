"""One process's turn at replicating: the lease, and a Litestream that fills the current generation."""

import threading
from contextlib import suppress
from datetime import timedelta

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.replication import lineage
from gateway.replication.backends.interface import Refused
from gateway.replication.lease import Lease
from gateway.replication.litestream import Litestream, can_resume, find_litestream
from gateway.replication.manifest import NAME, Generation, folder_of, number_of
from gateway.replication.ownership import Ownership
from gateway.replication.state import Verification
from gateway.system import files
from gateway.system.home import Home

_FAILURES_BEFORE_STARTING_OVER = 3
_SYNC_SECONDS = 30
_SLOWEST_BYTES_A_SECOND = 100_000


class Replicator:
    """The caller has `Files.turn`, and calls `sync` from one thread at a time."""

    def __init__(self, admission: Ownership, db: SqliteDatabase, clock: Clock) -> None:
        self._ownership = admission
        self._settings, self._place, self._files = admission.settings, admission.place, admission.files
        self._db = db
        self._clock = clock
        self._lease: Lease | None = None
        self._litestream: Litestream | None = None
        self._generation: int | None = None
        self._failures = 0
        self._noting = threading.Lock()
        self._naming = threading.Lock()
        """For the list of generations, which the drill's thread prunes."""
        self._state = self._files.update(valid_until=None)
        self._synced_at = self._state.synced_at

    @property
    def known(self) -> bool:
        """Whether this home has filled this replica before."""
        return self._state.url == self._place.url

    @property
    def retention(self) -> timedelta:
        return self.attach().record.retention or self._settings.replica_retention

    def attach(self, *, standby: bool = False) -> Lease:
        """Take the lease, unless this stream has it."""
        if self._lease:
            return self._lease
        find_litestream(self._settings)
        seen = self._ownership.claim(self._db, standby=standby)
        lease = self._lease = self._ownership.take(seen)
        lease.keep(on_failure=self._halt)
        if self.known and seen.record.beat == self._state.released:
            self._generation = self._state.generation
        term = lease.record.term
        supersedes = term if self._state.supersedes else None
        self._note(holder=lease.record.holder, term=term, released=None, supersedes=supersedes)
        if self.known:
            self._note(disk=self._place.disk())
        if self._is_spoiled():
            self._generation = None
        return lease

    def sync(self) -> int:
        """Wait until a restore would give every commit so far. Give Litestream's number for that state."""
        lease = self.attach()
        try:
            self._check(lease)
            with self._db.read() as tx:
                mark = lineage.last_mark(tx)
            txid = self._ship(lease)
            # A sync counts only if no other gateway can have restored the replica before it arrived.
            self._check(lease)
        except Unavailable:
            self._halt()
            lease.check()  # If the lease is the cause, it has the better explanation.
            raise
        if not self._is_published(lease):
            self._publish(lease, mark)
        lease.floor, self._synced_at = mark, self._clock()
        if self._state.problem or self._state.valid_until != lease.valid_until:
            self._note(problem=None, refused=False, valid_until=lease.valid_until)
        return txid

    def report(self, failure: Unavailable) -> None:
        """Let other processes know that the replica is behind."""
        refused = self._state.refused or isinstance(failure, Refused)
        if self._lease:
            self._lease.renew_soon()
        if self._state.problem != str(failure) and refused == isinstance(failure, Refused):
            self._synced_at = self._synced_at or self._clock()
            with suppress(Unavailable):
                self._note(problem=str(failure), refused=refused)

    def heal(self) -> None:
        """Start over if a verification has found this generation wrong."""
        if self._is_spoiled():
            self._halt()
            self._generation = None

    def prune(self, *, everything: bool = False) -> None:
        """Erase unfinished generations, and those that ended before the retention or, if asked, at all."""
        lease, before = self.attach(), self._clock() - self.retention
        with self._naming:
            every = lease.record.generations
            old = [i for i, each in enumerate(every) if everything or each.began <= before]
            kept = every[max(old, default=0) :]
            if kept != every:
                lease.write(generations=kept)
        # A higher number may be a successor's, which this process has not heard of.
        unwanted = set(range(1, kept[-1].number)) - {each.number for each in kept}
        # A bucket does not list a folder of which only old versions are left.
        if not everything:
            unwanted &= set(map(number_of, self._place.folders()))
        for number in sorted(unwanted):
            self._place.remove(folder_of(number), versions=everything)

    def close(self) -> None:
        self._halt()
        with suppress(Unavailable):
            self._note(valid_until=None)
            if lease := self._lease:
                with self._db.read() as tx:
                    ceiling = lineage.last_mark(tx)
                published = self._is_published(lease)
                lease.release(ceiling if published else None)
                if published:
                    self._note(released=lease.record.beat)

    def _check(self, lease: Lease) -> None:
        lease.check()
        self._place.check_mounted(NAME)

    def _ship(self, lease: Lease) -> int:
        litestream = self._litestream
        if not (litestream and litestream.running):
            litestream = self._start(lease)
        self._failures += 1
        txid = litestream.sync(_SYNC_SECONDS + self._db.size() // _SLOWEST_BYTES_A_SECOND)
        self._failures = 0
        return txid

    def _start(self, lease: Lease) -> Litestream:
        self._halt()
        stuck = self._failures >= _FAILURES_BEFORE_STARTING_OVER
        if self._generation is None or stuck or not can_resume(self._files):
            self._note(valid_until=None)
            unfinished = None if self._is_published(lease) else self._generation
            self._generation, self._failures = None, 0
            self._files.clear_staging()
            lease.write(last_number=lease.record.last_number + 1)
            self._generation = lease.record.last_number
            if unfinished:
                with suppress(Unavailable):  # `prune` tries again.
                    self._place.remove(folder_of(unfinished))
        with files.explained("start Litestream"):
            replica = self._place.litestream_config(folder_of(self._generation))
            settings = self._settings.model_copy(update={"replica_retention": self.retention})
            litestream = self._litestream = Litestream(settings, replica)
        self._note(socket=litestream.socket)
        return litestream

    def _halt(self) -> None:
        if litestream := self._litestream:
            litestream.stop()

    def _is_published(self, lease: Lease) -> bool:
        return any(each.number == self._generation for each in lease.record.generations[-1:])

    def _is_spoiled(self) -> bool:
        verdict = self._files.verdict()
        return bool(verdict.problem) and verdict.generation == self._generation

    def _publish(self, lease: Lease, mark: lineage.LogPosition) -> None:
        with self._db.read() as tx:
            store_id = meta.store_id(tx)
        generation = Generation(lease.record.last_number, self._clock())
        with self._naming:
            lease.write(store_id=store_id, generations=(*lease.record.generations, generation), floor=mark)
        if not self.known:
            self._files.save_verdict(Verification())
            key = self._settings.key_file or Home(self._settings.home).key
            self._ownership.notify(
                f"Replicating to {self._place.url}. A dead disk takes the home folder with it, so keep these"
                f" off this machine: that URL, any keys to it, your settings, and the key file {key}."
            )
        self._note(
            url=self._place.url, disk=self._place.disk(), generation=generation.number, supersedes=None
        )

    def _note(self, **changes: object) -> None:
        with self._noting:
            self._state = self._files.update(synced_at=self._synced_at, **changes)
