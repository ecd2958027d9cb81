"""What `serve` runs for its replica: the sync thread, and the periodic trial restore."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import timedelta

from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.replication import wal
from gateway.replication.backends.interface import Refused
from gateway.replication.command_sync import CommandSync
from gateway.replication.download import Damaged
from gateway.replication.ownership import Ownership
from gateway.replication.replicator import Replicator
from gateway.replication.server_sync import ServerSync

log = logging.getLogger(__name__)

_TRIES = 3
_FIRST_CHECK = timedelta(minutes=1)
_RECHECK_AFTER_FAILURE = timedelta(hours=1)


@contextmanager
def replicating(ownership: Ownership, db: SqliteDatabase, clock: Clock) -> Iterator[None]:
    """Replicate for as long as the block runs. The caller holds `ReplicaFiles.replicator_lock`."""
    with ExitStack() as after_litestream, closing(Replicator(ownership, db, clock)) as replicator:
        sync = db.replica = ServerSync(replicator, ownership.settings, clock)
        sync.start(_first_sync(replicator, ownership))
        stopping = threading.Event()
        verifier = threading.Thread(
            target=_verify_periodically,
            args=[ownership, replicator, db, clock, stopping],
            name="verifier",
            daemon=True,
        )
        verifier.start()
        try:
            yield
        finally:
            stopping.set()
            verifier.join(1)
            sync.stop()
            after_litestream.callback(_leave_one_file, ownership, db)


def _leave_one_file(ownership: Ownership, db: SqliteDatabase) -> None:
    if not wal.merge(db, ownership.files):
        ownership.notify(
            f"{db.path} is incomplete without {ownership.files.wal.name}. To copy the store,"
            " use `memory-gateway backup FILE`."
        )


def retry(step: Callable[[], None], tries: int = _TRIES) -> None:
    """Retry a step that `serve` needs in order to start, so that one slow answer does not end it."""
    for left in reversed(range(tries)):
        try:
            step()
            return
        except Unavailable as failure:
            if not left or isinstance(failure, Refused | Damaged):
                raise


def _first_sync(replicator: Replicator, ownership: Ownership) -> Unavailable | None:
    """Sync, and return the failure in an outage. Raise if the replica never worked, or refuses this store."""

    def connect() -> None:
        replicator.acquire_lease(standby=True)
        replicator.first_sync()

    try:
        retry(connect, tries=1 if replicator.known else _TRIES)
    except Unavailable as failure:
        if not replicator.known:
            raise
        replicator.report(failure)
        if isinstance(failure, Refused) or ownership.files.state().refused:
            raise
        return failure
    return None


def _verify_periodically(
    ownership: Ownership, replicator: Replicator, db: SqliteDatabase, clock: Clock, stopping: threading.Event
) -> None:
    settings = ownership.settings
    interval = max(settings.replica_verify_interval, timedelta(seconds=1))
    pause = min(interval, _FIRST_CHECK)
    while not stopping.wait(pause.total_seconds()):
        pause = min(interval, _FIRST_CHECK)
        verification = ownership.files.verification()
        # A time in the future came from a wrong clock, and must not put the next check off until then.
        recent = verification.passed_at and timedelta() <= clock() - verification.passed_at < interval
        if (recent and not verification.problem) or db.replica.behind:
            continue
        try:
            CommandSync(settings, db, clock, ownership.notify).verify()
            replicator.prune()
        except Exception as failure:
            if not stopping.is_set():
                unexpected = not isinstance(failure, Unavailable)
                log.error("The replica's daily check failed. %s", failure, exc_info=unexpected)
            pause = min(interval, _RECHECK_AFTER_FAILURE)
