"""Replication while `serve` runs: writers share syncs, and stop waiting when the replica is down."""

import logging
import threading
import time
from contextlib import AbstractContextManager

from gateway.db.database import Transaction
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.replication import lineage
from gateway.replication.backends.interface import Refused
from gateway.replication.control import too_slow
from gateway.replication.replicator import Replicator
from gateway.settings import Settings

log = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0
_FIRST_RETRY, _LONGEST_RETRY = 0.1, 2.0


class ServerSync:
    """Each commit takes a ticket. A sync serves all the tickets that were taken before it began."""

    def __init__(self, replicator: Replicator, settings: Settings, clock: Clock) -> None:
        self._replicator = replicator
        self._clock = clock
        self._waits = settings.replica_mode == "sync"
        self._timeout = settings.replica_timeout.total_seconds()
        self._changed = threading.Condition()
        self._taken = self._served = self._last_unconfirmed = 0
        self._failure: Unavailable | None = None
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="replica", daemon=True)

    @property
    def behind(self) -> bool:
        return self._failure is not None or self._last_unconfirmed > self._served

    def check_writable(self) -> None:
        with self._changed:  # `_fail` tells other processes of a refusal before it sets it here.
            if isinstance(self._failure, Refused):
                raise Refused(str(self._failure))

    def marked(self, tx: Transaction) -> AbstractContextManager[None]:
        return lineage.marked(tx, self._clock)

    def confirm(self) -> None:
        if not self._waits:
            return
        with self._changed:
            self._taken += 1
            ticket = self._taken
            self._changed.notify_all()
            if not self._changed.wait_for(lambda: self._served >= ticket or self._failure, self._timeout):
                self._fail(Unavailable(too_slow(self._timeout)))
            if self._served < ticket:
                self._last_unconfirmed = max(self._last_unconfirmed, ticket)

    def start(self, failure: Unavailable | None = None) -> None:
        """Start the sync thread. `failure` is why the first sync did not succeed, if it did not."""
        if failure:
            self._fail(failure)
        self._thread.start()

    def stop(self) -> None:
        """Sync once more, unless the replica is down."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._thread.join(0.1 if self._failure else self._timeout)

    def _run(self) -> None:
        retry, checked_at = _FIRST_RETRY, time.monotonic()
        while not isinstance(self._failure, Refused):
            with self._changed:
                self._changed.wait_for(self._is_wanted, retry if self._failure else _IDLE_SECONDS)
                ticket, last = self._taken, self._stopping
            if last and self._failure:
                return
            if time.monotonic() - checked_at > _IDLE_SECONDS:
                self._replicator.restart_if_damaged()
                checked_at = time.monotonic()
            retry = _FIRST_RETRY if self._sync(ticket) else min(retry * 2, _LONGEST_RETRY)
            if last:
                return

    def _is_wanted(self) -> bool:
        return self._stopping or (self._taken > self._served and not self._failure)

    def _sync(self, ticket: int) -> bool:
        try:
            self._replicator.sync()
        except Unavailable as failure:
            self._fail(failure)
            return False
        except Exception:
            # Without this thread nothing would be replicated again.
            log.exception("Replication failed unexpectedly.")
            self._fail(Unavailable("Replication failed unexpectedly. See the server's log."))
            return False
        with self._changed:
            if self._failure:
                log.warning("The replica has caught up.")
            self._served, self._failure = ticket, None
            self._changed.notify_all()
        return True

    def _fail(self, failure: Unavailable) -> None:
        with self._changed:
            if isinstance(failure, Refused):
                log.error("%s", failure)
            elif not self._failure:
                log.warning("%s Until it is back, writes are saved here only.", failure)
            self._replicator.report(failure)
            self._failure = failure
            self._changed.notify_all()
