"""Holds the lease, and runs the Litestream that uploads the current generation."""

import threading
import time
from contextlib import suppress
from datetime import timedelta
from itertools import dropwhile

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.replication import continuity, lineage, sse
from gateway.replication.backends.interface import Refused
from gateway.replication.continuity import FilesMissing
from gateway.replication.lease import Emptied, Lease
from gateway.replication.litestream import Litestream, can_resume, find_litestream
from gateway.replication.manifest import MANIFEST_FILE, Generation, folder_of, number_of
from gateway.replication.ownership import Ownership
from gateway.replication.state import Verification
from gateway.system import files
from gateway.system.home import Home

_FAILURES_BEFORE_STARTING_OVER = 3
_LIST_FILES_SECONDS = 15.0
_REFILL_AFTER_SECONDS = 10.0
_CLOCK_TOLERANCE = timedelta(minutes=1)
_SYNC_SECONDS = 30
_SLOWEST_BYTES_A_SECOND = 100_000


class Replicator:
    """The caller holds `ReplicaFiles.replicator_lock`, and calls `sync` from one thread at a time."""

    def __init__(self, ownership: Ownership, db: SqliteDatabase, clock: Clock) -> None:
        self._ownership = ownership
        self._settings, self._backend, self._files = ownership.settings, ownership.backend, ownership.files
        self._db = db
        self._clock = clock
        self._lease: Lease | None = None
        self._litestream: Litestream | None = None
        self._generation: int | None = None
        self._encryption = ""
        self._failures = 0
        self._state_lock = threading.Lock()
        self._generations_lock = threading.Lock()
        """Needed because the verifier's thread prunes generations."""
        self._state = self._files.update(valid_until=None)
        self._synced_at, self._txid = self._state.synced_at, self._state.txid
        self._listed_at: float | None = None
        self._emptied_at: float | None = None
        self._lost_files = False

    @property
    def known(self) -> bool:
        """Whether this home has filled this replica before."""
        return self._state.url == self._backend.url

    @property
    def retention(self) -> timedelta:
        return self.acquire_lease().manifest.retention or self._settings.replica_retention

    def acquire_lease(self, *, standby: bool = False) -> Lease:
        """Acquire the lease, unless this replicator already holds it."""
        if self._lease:
            return self._lease
        find_litestream(self._settings)
        current = self._ownership.claim(self._db, standby=standby)
        lease = self._lease = self._ownership.take(current)
        lease.start_renewing(on_failure=self._stop_litestream)
        if self.known and current.manifest.beat == self._state.released:
            self._generation = self._state.generation
        term = lease.manifest.term
        supersedes = term if self._state.supersedes else None
        self._save_state(holder=lease.manifest.holder, term=term, released=None, supersedes=supersedes)
        if self.known:
            self._save_state(disk=self._backend.device_id())
        self._encryption = sse.fingerprint(self._settings)
        rekeyed = any(each.encryption != self._encryption for each in lease.manifest.generations[-1:])
        if rekeyed or self._failed_verification():
            self._generation = None
        return lease

    def sync(self) -> int:
        """Wait until a restore would give every commit so far. Return Litestream's transaction id."""
        lease = self.acquire_lease()
        try:
            self._recreate_if_emptied(lease)
            self._check(lease)
            if self._is_published(lease):
                self._check_clock(lease)
                self._check_files()
            with self._db.read() as tx:
                position = lineage.last_position(tx)
            txid = self._upload(lease)
            # A sync counts only if no other gateway can have restored the replica before it arrived.
            self._check(lease)
        except Unavailable:
            self._stop_litestream()
            lease.check()  # If the lease is the cause, it has the better explanation.
            raise
        if not self._is_published(lease):
            self._publish(lease, position, txid)
        self._txid = txid
        lease.floor, self._synced_at = position, self._clock()
        if self._state.problem or self._state.valid_until != lease.valid_until:
            self._save_state(problem=None, refused=False, valid_until=lease.valid_until)
        return txid

    def first_sync(self) -> None:
        """Sync, and if the replica has lost files refill it at once, since a command has no next sync."""
        try:
            self.sync()
        except FilesMissing as loss:
            self.report(loss)
            self._ownership.notify(str(loss))
            self.sync()

    def report(self, failure: Unavailable) -> None:
        """Let other processes know that the replica is behind."""
        refused = self._state.refused or isinstance(failure, Refused)
        if self._lease:
            self._lease.renew_soon()
        if self._state.problem != str(failure) and refused == isinstance(failure, Refused):
            self._synced_at = self._synced_at or self._clock()
            with suppress(Unavailable):
                self._save_state(problem=str(failure), refused=refused)

    def restart_if_damaged(self) -> None:
        """Abandon the current generation if it has failed a verification."""
        if self._failed_verification():
            self._abandon_generation()

    def prune(self, *, everything: bool = False) -> None:
        """Erase unfinished generations, and those that ended before the retention or, if asked, at all."""
        lease, before = self.acquire_lease(), self._clock() - self.retention
        with self._generations_lock:
            every = lease.manifest.generations
            old = [i for i, each in enumerate(every) if everything or each.began <= before]
            kept = every[max(old, default=0) :]
            if kept != every:
                lease.write(generations=kept)
        # A higher number may be a successor's, which this process has not heard of.
        unwanted = set(range(1, kept[-1].number)) - {each.number for each in kept}
        # A bucket does not list a folder of which only old versions are left.
        if not everything:
            unwanted &= set(map(number_of, self._backend.folders()))
        for number in sorted(unwanted):
            self._backend.remove(folder_of(number), versions=everything)

    def close(self) -> None:
        self._stop_litestream()
        with suppress(Unavailable):
            self._save_state(valid_until=None)
            if lease := self._lease:
                with self._db.read() as tx:
                    ceiling = lineage.last_position(tx)
                published = self._is_published(lease)
                lease.release(ceiling if published else None)
                if published:
                    self._save_state(released=lease.manifest.beat)

    def _check(self, lease: Lease) -> None:
        lease.check()
        self._backend.check_mounted(MANIFEST_FILE)

    def _check_files(self) -> None:
        """Raise, at most one listing interval late, if files that were uploaded have gone."""
        now = time.monotonic()
        if not self._generation or (self._listed_at and now - self._listed_at < _LIST_FILES_SECONDS):
            return
        if not continuity.reaches(self._backend, folder_of(self._generation), self._txid):
            self._lost_files = True
            self._abandon_generation()
            raise FilesMissing(self._backend.url)
        self._listed_at = now

    def _check_clock(self, lease: Lease) -> None:
        """Leave a generation that is dated in the future, since `restore --at` could not get past its files."""
        began = lease.manifest.generations[-1].began
        if max(began, self._synced_at or began) > self._clock() + _CLOCK_TOLERANCE:
            self._abandon_generation()

    def _recreate_if_emptied(self, lease: Lease) -> None:
        """Put the manifest back once it has stayed away for a while: a deletion may still be under way."""
        try:
            lease.check()
        except Emptied:
            self._emptied_at = self._emptied_at or time.monotonic()
            pause = min(_REFILL_AFTER_SECONDS, self._settings.replica_takeover.total_seconds())
            if time.monotonic() - self._emptied_at < pause:
                raise
            self._ownership.check_refill()
            lease.write(create=True)
            self._listed_at = None
        self._emptied_at = None

    def _abandon_generation(self) -> None:
        """Make the next sync upload the whole store as a new generation."""
        self._stop_litestream()
        self._generation = None

    def _upload(self, lease: Lease) -> int:
        litestream = self._litestream
        if not (litestream and litestream.running):
            litestream = self._start(lease)
        self._failures += 1
        txid = litestream.sync(_SYNC_SECONDS + self._db.size() // _SLOWEST_BYTES_A_SECOND)
        self._failures = 0
        return txid

    def _start(self, lease: Lease) -> Litestream:
        self._stop_litestream()
        stuck = self._failures >= _FAILURES_BEFORE_STARTING_OVER
        if self._generation is None or stuck or not can_resume(self._files):
            self._save_state(valid_until=None)
            unfinished = None if self._is_published(lease) else self._generation
            self._generation, self._failures = None, 0
            self._files.clear_staging()
            lease.write(last_number=lease.manifest.last_number + 1)
            self._generation = lease.manifest.last_number
            if unfinished:
                with suppress(Unavailable):  # `prune` tries again.
                    self._backend.remove(folder_of(unfinished))
        with files.explained("start Litestream"):
            replica = self._backend.litestream_config(folder_of(self._generation))
            replica |= sse.litestream_options(self._settings)
            settings = self._settings.model_copy(update={"replica_retention": self.retention})
            litestream = self._litestream = Litestream(settings, replica)
        self._save_state(socket=litestream.socket)
        return litestream

    def _stop_litestream(self) -> None:
        if litestream := self._litestream:
            litestream.stop()

    def _is_published(self, lease: Lease) -> bool:
        return any(each.number == self._generation for each in lease.manifest.generations[-1:])

    def _failed_verification(self) -> bool:
        verification = self._files.verification()
        return bool(verification.problem) and verification.generation == self._generation

    def _publish(self, lease: Lease, position: lineage.LogPosition, txid: int) -> None:
        with self._db.read() as tx:
            store_id = meta.store_id(tx)
        generation = Generation(lease.manifest.last_number, self._clock(), self._encryption)
        with self._generations_lock:
            earlier = lease.manifest.generations
            if self._lost_files:
                earlier = tuple(dropwhile(self._is_lost, earlier))
            lease.write(store_id=store_id, generations=(*earlier, generation), floor=position)
        self._txid, self._listed_at, self._lost_files = txid, time.monotonic(), False
        if not self.known:
            self._files.save_verification(Verification())
            key = self._settings.key_file or Home(self._settings.home).key
            self._ownership.notify(
                f"Replicating to {self._backend.url}. A dead disk takes the home folder with it, so keep these"
                f" off this machine: that URL, any keys to it, your settings, and the key file {key}."
            )
        self._save_state(
            url=self._backend.url,
            disk=self._backend.device_id(),
            generation=generation.number,
            supersedes=None,
            former_url=None,
        )

    def _is_lost(self, generation: Generation) -> bool:
        return not continuity.reaches(self._backend, folder_of(generation.number), 1)

    def _save_state(self, **changes: object) -> None:
        with self._state_lock:
            self._state = self._files.update(synced_at=self._synced_at, txid=self._txid, **changes)
