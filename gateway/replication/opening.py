"""Opens the SQLite store together with its replica."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from gateway.db import schema
from gateway.db.database import NoReplica
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock
from gateway.replication.backends.interface import locate
from gateway.replication.state import Files
from gateway.settings import Settings

_TURN_SECONDS = 120


@contextmanager
def replicated(
    settings: Settings,
    clock: Clock,
    open_db: Callable[[bool], SqliteDatabase],
    *,
    serving: bool,
    notify: Callable[[str], None],
) -> Iterator[SqliteDatabase]:
    """`open_db` is told whether it may checkpoint, and is called only after any restore.

    A command whose environment lacks REPLICA_URL still takes part, if the home folder has a replica.
    """
    files = Files(settings.home)
    if serving and not settings.replica_url and files.folder.exists():
        if url := files.state().url:
            notify(f"REPLICA_URL is not set, so changes no longer go to {url}.")
        shutil.rmtree(files.folder)
    if not settings.replica_url and not files.has_replica():
        with closing(open_db(True)) as db, closing(_Bystander(settings, db, clock, notify)) as bystander:
            if not serving:
                db.replica = bystander
            yield db
        return

    # These take time to import, which a command on a store with no replica should not pay.
    from gateway.replication.command_sync import CommandSync
    from gateway.replication.litestream import find_litestream
    from gateway.replication.ownership import Ownership
    from gateway.replication.serving import kept, persist

    place = locate(settings.replica_url or str(files.state().url), settings)
    admission = Ownership(settings, place, notify, serving=serving)
    with ExitStack() as stack:
        if serving:
            find_litestream(settings)
            stack.enter_context(_turn(files))
            if _is_missing(files):
                persist(admission.recover)
        elif _is_missing(files):
            with _turn(files):
                if _is_missing(files):
                    admission.recover()
        db = stack.enter_context(closing(open_db(False)))
        if serving:
            stack.enter_context(kept(admission, db, clock))
        else:
            db.replica = stack.enter_context(closing(CommandSync(settings, db, clock, notify)))
        yield db


class _Bystander(NoReplica):
    """For a store with no replica. A `stdio` can run for weeks, and takes part once it has one."""

    def __init__(
        self, settings: Settings, db: SqliteDatabase, clock: Clock, notify: Callable[[str], None]
    ) -> None:
        self._settings, self._db, self._clock, self._notify = settings, db, clock, notify
        self._files = Files(settings.home)
        self._joining = threading.Lock()
        self._joined = ExitStack()

    def check_writable(self) -> None:
        if not self._files.has_replica():
            return
        from gateway.replication.command_sync import CommandSync

        with self._joining:
            if self._db.replica is self:
                self._db.stop_checkpoints()
                guest = CommandSync(self._settings, self._db, self._clock, self._notify)
                self._db.replica = self._joined.enter_context(closing(guest))
        self._db.replica.check_writable()

    def close(self) -> None:
        self._joined.close()


@contextmanager
def _turn(files: Files) -> Iterator[None]:
    with files.turn(_TURN_SECONDS) as mine:
        if not mine:
            raise Unavailable(
                "Another process here is waiting for the replica. Try again when it has started."
            )
        yield


def _is_missing(files: Files) -> bool:
    """An empty file is no store either, though Litestream takes it for one."""
    if not files.store.exists() or not files.store.stat().st_size:
        return True
    with closing(SqliteDatabase(files.store, checkpoints=False)) as db:
        return schema.is_new(db)
