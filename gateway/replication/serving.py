"""What `serve` runs for its replica: the keeper, and the daily drill."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import timedelta

from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.replication.backends.interface import Refused
from gateway.replication.command_sync import CommandSync
from gateway.replication.download import Damaged
from gateway.replication.ownership import Ownership
from gateway.replication.replicator import Replicator
from gateway.replication.server_sync import ServerSync

log = logging.getLogger(__name__)

_TRIES = 3
_FIRST_DRILL = timedelta(minutes=1)
_DRILL_AFTER_FAILURE = timedelta(hours=1)


@contextmanager
def kept(admission: Ownership, db: SqliteDatabase, clock: Clock) -> Iterator[None]:
    """Replicate for as long as the block runs. The caller has `Files.turn`."""
    with closing(Replicator(admission, db, clock)) as stream:
        keeper = db.replica = ServerSync(stream, admission.settings, clock)
        keeper.start(_first_sync(stream, admission))
        stopping = threading.Event()
        drills = threading.Thread(
            target=_drill, args=[admission, stream, db, clock, stopping], name="drill", daemon=True
        )
        drills.start()
        try:
            yield
        finally:
            stopping.set()
            drills.join(1)
            keeper.stop()


def persist(step: Callable[[], None], tries: int = _TRIES) -> None:
    """For a step without which `serve` cannot start: one slow answer should not end it."""
    for left in reversed(range(tries)):
        try:
            step()
            return
        except Unavailable as failure:
            if not left or isinstance(failure, Refused | Damaged):
                raise


def _first_sync(stream: Replicator, admission: Ownership) -> Unavailable | None:
    """An outage does not keep a gateway from starting. A replica that has never worked, or is lost, does."""

    def connect() -> None:
        stream.attach(standby=True)
        stream.sync()

    try:
        persist(connect, tries=1 if stream.known else _TRIES)
    except Unavailable as failure:
        if not stream.known:
            raise
        stream.report(failure)
        if isinstance(failure, Refused) or admission.files.state().refused:
            raise
        return failure
    return None


def _drill(
    admission: Ownership, stream: Replicator, db: SqliteDatabase, clock: Clock, stopping: threading.Event
) -> None:
    settings = admission.settings
    interval = max(settings.replica_verify_interval, timedelta(seconds=1))
    pause = min(interval, _FIRST_DRILL)
    while not stopping.wait(pause.total_seconds()):
        pause = min(interval, _FIRST_DRILL)
        verdict = admission.files.verdict()
        due = verdict.problem or not verdict.passed_at or clock() - verdict.passed_at >= interval
        if not due or db.replica.behind:
            continue
        try:
            CommandSync(settings, db, clock, admission.notify).verify()
            stream.prune()
        except Exception as failure:
            if not stopping.is_set():
                unexpected = not isinstance(failure, Unavailable)
                log.error("The replica's daily check failed. %s", failure, exc_info=unexpected)
            pause = min(interval, _DRILL_AFTER_FAILURE)
