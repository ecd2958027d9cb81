"""Opens the SQLite store together with its replica."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from gateway.db import schema
from gateway.db.database import NoReplica
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.times import Clock
from gateway.replication import wal
from gateway.replication.backends.interface import open_backend
from gateway.replication.health import unconfirmed_off
from gateway.replication.state import ReplicaFiles
from gateway.settings import Settings

_LOCK_SECONDS = 120


@contextmanager
def replicated(
    settings: Settings,
    clock: Clock,
    open_db: Callable[[bool], SqliteDatabase],
    *,
    serving: bool,
    notify: Callable[[str], None],
) -> Iterator[SqliteDatabase]:
    """Open the store, and replicate it if it has a replica.

    `open_db` is told whether it may checkpoint, and is called only after any restore.
    A command whose environment lacks REPLICA_URL still takes part, if the home folder has a replica.
    """
    files = ReplicaFiles(settings.home)
    wal.check_not_replaced(files)
    if serving and not settings.replica_url and files.folder.exists():
        _stop_replicating(files, clock, notify)
    if not settings.replica_url and not files.has_replica():
        with closing(open_db(True)) as db, closing(_AwaitingReplica(settings, db, clock, notify)) as awaiting:
            db.replica = _Unreplicated(files) if serving else awaiting
            yield db
        return

    # These take time to import, which a command on a store with no replica should not pay.
    from gateway.replication.command_sync import CommandSync
    from gateway.replication.litestream import find_litestream
    from gateway.replication.ownership import Ownership
    from gateway.replication.serving import replicating, retry

    backend = open_backend(settings.replica_url or str(files.state().url), settings)
    ownership = Ownership(settings, backend, notify, serving=serving)
    with ExitStack() as stack:
        if serving:
            find_litestream(settings)
            stack.enter_context(_replicator_lock(files))
            if _is_missing(files):
                retry(ownership.recover)
        elif _is_missing(files):
            with _replicator_lock(files):
                if _is_missing(files):
                    ownership.recover()
        db = stack.enter_context(closing(open_db(False)))
        if serving:
            stack.enter_context(replicating(ownership, db, clock))
        else:
            db.replica = stack.enter_context(closing(CommandSync(settings, db, clock, notify)))
        yield db


def turn_off(settings: Settings) -> str | None:
    """Confirm that the store is to have no replica. Return the URL of the one that it had, if any."""
    if settings.replica_url:
        raise Invalid("REPLICA_URL is still set. Remove it from the environment or config.toml first.")
    files = ReplicaFiles(settings.home)
    if not files.folder.exists():
        return None
    with files.replicator_lock() as locked:
        if not locked:
            raise Unavailable("The store is being replicated. Restart `serve` without REPLICA_URL first.")
        state = files.state()
        files.clear()
    return state.url or state.former_url


def _stop_replicating(files: ReplicaFiles, clock: Clock, notify: Callable[[str], None]) -> None:
    """Forget the replica except for its URL, so that a forgotten setting goes on being reported."""
    state = files.state()
    files.clear()
    if url := state.url or state.former_url:
        files.update(former_url=url, synced_at=state.synced_at or clock())
        notify(unconfirmed_off(url))


class _Unreplicated(NoReplica):
    """Makes the answer to a write warn, while replication is off and nobody has confirmed that."""

    def __init__(self, files: ReplicaFiles) -> None:
        self._files = files
        self._unconfirmed = bool(files.state().former_url)
        self._wrote = False

    @property
    def behind(self) -> bool:  # type: ignore[override]
        self._unconfirmed = self._unconfirmed and bool(self._files.state().former_url)
        return self._unconfirmed and self._wrote

    def check_writable(self) -> None:
        self._wrote = True


class _AwaitingReplica(_Unreplicated):
    """Starts confirming writes once the store gets a replica, since a `stdio` can run for weeks."""

    def __init__(
        self, settings: Settings, db: SqliteDatabase, clock: Clock, notify: Callable[[str], None]
    ) -> None:
        super().__init__(ReplicaFiles(settings.home))
        self._settings, self._db, self._clock, self._notify = settings, db, clock, notify
        self._joining = threading.Lock()
        self._joined = ExitStack()

    def check_writable(self) -> None:
        super().check_writable()
        if not self._files.has_replica():
            return
        from gateway.replication.command_sync import CommandSync

        with self._joining:
            if self._db.replica is self:
                self._db.stop_checkpoints()
                sync = CommandSync(self._settings, self._db, self._clock, self._notify)
                self._db.replica = self._joined.enter_context(closing(sync))
        self._db.replica.check_writable()

    def close(self) -> None:
        self._joined.close()


@contextmanager
def _replicator_lock(files: ReplicaFiles) -> Iterator[None]:
    with files.replicator_lock(_LOCK_SECONDS) as locked:
        if not locked:
            raise Unavailable(
                "Another process here is waiting for the replica. Try again when it has started."
            )
        yield


def _is_missing(files: ReplicaFiles) -> bool:
    """Whether there is no store. An empty file counts as none, though Litestream takes it for one."""
    if not files.store.exists() or not files.store.stat().st_size:
        return True
    with closing(SqliteDatabase(files.store, checkpoints=False)) as db:
        return schema.is_new(db)
