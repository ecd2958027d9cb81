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
from gateway.replication.backends.interface import Refused, locate
from gateway.replication.manifest import NAME
from gateway.replication.ownership import Ownership
from gateway.replication.replicator import Replicator
from gateway.replication.state import Files
from gateway.replication.verify import verify
from gateway.settings import Settings

_TURN_SECONDS = 60
_RETRY_SECONDS = 5.0
_MOST_UNMERGED = 500


class CommandSync:
    def __init__(
        self, settings: Settings, db: SqliteDatabase, clock: Clock, notify: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._files = Files(settings.home)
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
        """Run the restore drill. Give the number of memories compared."""
        with self.connected() as sync:
            place = locate(str(self._files.state().url), self._settings)
            return verify(self._settings, place, self._db, self._clock, sync)

    @contextmanager
    def own_stream(self) -> Iterator[Replicator]:
        """For a command that has the home folder to itself. The stream has just synced."""
        with self._files.turn(_TURN_SECONDS) as mine:
            if not mine:
                raise Unavailable("Another process here is using the replica. Stop it, then try again.")
            with self._stream() as stream:
                yield stream

    @contextmanager
    def connected(self) -> Iterator[Callable[[], int]]:
        """A function that syncs, as `Replicator.sync` does, through whichever process has the turn."""
        deadline = time.monotonic() + _TURN_SECONDS
        while True:
            with self._files.turn() as mine:
                if mine:
                    with self._stream() as stream:
                        yield stream.sync
                    return
            state = self._files.state()
            if state.problem:
                raise (Refused if state.refused else Unavailable)(state.problem)
            if state.streaming:
                yield self._sync_through_other
                return
            if time.monotonic() > deadline:
                raise Unavailable("Another process is still connecting to the replica. Try again later.")
            time.sleep(0.05)

    @contextmanager
    def _stream(self) -> Iterator[Replicator]:
        """The caller has `Files.turn`."""
        if not self._settings.replica_url:
            problem = (
                "This store has a replica, but REPLICA_URL is not set here. Set it, or start `serve`;"
                f" to end replication, remove {self._files.folder}."
            )
            state = self._files.state()
            if state.refused:
                raise Refused(state.problem)
            self._files.update(problem=problem)
            raise Unavailable(problem)
        admission = Ownership(
            self._settings, locate(self._settings.replica_url, self._settings), self._notify
        )
        # Litestream runs too briefly here to merge its files, and each one slows a restore.
        if len(self._files.staged()) > _MOST_UNMERGED:
            self._files.clear_staging()
        last = self._last_change()
        with closing(Replicator(admission, self._db, self._clock)) as stream:
            try:
                stream.sync()
            except Unavailable as failure:
                stream.report(failure)
                raise
            self._synced = last
            yield stream
            with suppress(Unavailable):
                stream.prune()

    def _sync_through_other(self) -> int:
        before = self._files.state()
        if not (before.socket and before.url):
            raise control.NotListening("Litestream is not running.")
        place = locate(before.url, self._settings)
        place.check_mounted(NAME)
        txid = control.sync(before.socket, self._files.store, self._settings.replica_timeout.total_seconds())
        place.check_mounted(NAME)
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
                # The other process has ended its turn, or is restarting Litestream.
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        self._synced = last

    def _catch_up(self) -> None:
        """While the replica is down, it is this thread that waits for it, and not the writers."""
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
