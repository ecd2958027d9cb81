"""Replication for commands and `stdio`: wait on the running Litestream, or else sync once under the lease."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress

from gateway.db import changes
from gateway.db.database import Transaction
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import GatewayError, Unavailable
from gateway.domain.times import Clock
from gateway.replication import control, lineage
from gateway.replication.backends.interface import Refused, open_backend
from gateway.replication.manifest import MANIFEST_FILE
from gateway.replication.ownership import Ownership
from gateway.replication.replicator import Replicator
from gateway.replication.state import ReplicaFiles
from gateway.replication.verify import verify
from gateway.settings import Settings

_LOCK_SECONDS = 60
_RETRY_SECONDS = 5.0
_MAX_UNMERGED = 500


class CommandSync:
    """Confirms the writes of a process that is not `serve`."""

    def __init__(
        self, settings: Settings, db: SqliteDatabase, clock: Clock, notify: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._files = ReplicaFiles(settings.home)
        self._db = db
        self._clock = clock
        self._notify = notify
        self._syncing = threading.Lock()
        self._wrote = False
        self._synced = self._last_change()
        self._closing = threading.Event()
        self._catching_up: threading.Thread | None = None
        self.behind = False

    def check_writable(self) -> None:
        self._wrote = True
        if self._files.state().refused:
            # The cause may have gone since. If not, this raises it again.
            with self.connected() as sync:
                sync()

    def marked(self, tx: Transaction) -> AbstractContextManager[None]:
        return lineage.marked(tx, self._clock)

    def confirm(self) -> None:
        if self._settings.replica_mode == "sync" or not self._files.state().streaming:
            self._confirm()

    def close(self) -> None:
        if self._wrote and self._last_change() > self._synced:
            self.confirm()
        self._closing.set()
        if self._catching_up:
            self._catching_up.join(self._settings.replica_timeout.total_seconds())

    def verify(self) -> int:
        """Run a trial restore, and return the number of memories compared."""
        with self.connected() as sync:
            backend = open_backend(str(self._files.state().url), self._settings)
            return verify(self._settings, backend, self._db, self._clock, sync)

    @contextmanager
    def own_replicator(self) -> Iterator[Replicator]:
        """Yield a replicator that has just synced, for a command that has the home folder to itself."""
        with self._files.replicator_lock(_LOCK_SECONDS) as locked:
            if not locked:
                raise Unavailable("Another process here is using the replica. Stop it, then try again.")
            with self._replicator() as replicator:
                yield replicator

    @contextmanager
    def connected(self) -> Iterator[Callable[[], int]]:
        """Yield a function like `Replicator.sync`, which goes through whichever process runs Litestream."""
        deadline = time.monotonic() + _LOCK_SECONDS
        while True:
            with self._files.replicator_lock() as locked:
                if locked:
                    with self._replicator() as replicator:
                        yield replicator.sync
                    return
            state = self._files.state()
            if state.problem:
                raise (Refused if state.refused else Unavailable)(state.problem)
            if state.streaming:
                yield self._sync_through_server
                return
            if time.monotonic() > deadline:
                raise Unavailable("Another process is still connecting to the replica. Try again later.")
            time.sleep(0.05)

    @contextmanager
    def _replicator(self) -> Iterator[Replicator]:
        """Replicate from this process. The caller holds `ReplicaFiles.replicator_lock`."""
        if not self._settings.replica_url:
            problem = (
                "This store has a replica, but REPLICA_URL is not set here. Set it, or start `serve`;"
                " to end replication, run `memory-gateway replica off`."
            )
            state = self._files.state()
            if state.refused:
                raise Refused(state.problem)
            self._files.update(problem=problem)
            raise Unavailable(problem)
        ownership = Ownership(
            self._settings, open_backend(self._settings.replica_url, self._settings), self._notify
        )
        # Litestream runs too briefly here to merge its files, and each one slows a restore.
        if len(self._files.staged()) > _MAX_UNMERGED:
            self._files.clear_staging()
        last = self._last_change()
        with closing(Replicator(ownership, self._db, self._clock)) as replicator:
            try:
                replicator.first_sync()
            except Unavailable as failure:
                replicator.report(failure)
                raise
            self._synced = last
            yield replicator
            with suppress(Unavailable):
                replicator.prune()

    def _sync_through_server(self) -> int:
        before = self._files.state()
        if not (before.socket and before.url):
            raise control.NotListening("Litestream is not running.")
        backend = open_backend(before.url, self._settings)
        backend.check_mounted(MANIFEST_FILE)
        txid = control.sync(before.socket, self._files.store, self._settings.replica_timeout.total_seconds())
        backend.check_mounted(MANIFEST_FILE)
        after = self._files.state()
        if not after.streaming or after.generation != before.generation:
            raise control.NotListening(after.problem or "Litestream was stopped during the sync.")
        return txid

    def _confirm(self) -> None:
        with self._syncing:
            if self.behind:
                return
            try:
                self._sync()
            except GatewayError as failure:
                self._notify(str(failure))
                self.behind = True
                self._catching_up = threading.Thread(target=self._catch_up, name="replica", daemon=True)
                self._catching_up.start()

    def _sync(self) -> None:
        if not (self._settings.replica_url or self._files.has_replica()):
            return  # Replication has been turned off since this process began.
        last = self._last_change()
        deadline = time.monotonic() + self._settings.replica_timeout.total_seconds()
        while True:
            try:
                with self.connected() as sync:
                    sync()
                break
            except control.NotListening:
                # The other process has released the lock, or is restarting Litestream.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        self._synced = last

    def _catch_up(self) -> None:
        """Retry in the background while the replica is down, so that writers need not wait for it."""
        while not self._closing.wait(_RETRY_SECONDS):
            try:
                self._sync()
                # Once more with writers held back, for what they committed during the first.
                with self._syncing:
                    self._sync()
                    self.behind = False
                    return
            except GatewayError:
                continue

    def _last_change(self) -> int:
        with self._db.read() as tx:
            return changes.last(tx)
