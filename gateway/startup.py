"""Opens the home folder and the store, making, restoring or upgrading it as needed."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from typing import TypeVar

from gateway.accounts.sql import users
from gateway.db import schema
from gateway.db.database import Database
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.principal import OWNER
from gateway.domain.records import new_id
from gateway.domain.times import Clock, system_clock
from gateway.models.language import LanguageModel
from gateway.replication.opening import replicated
from gateway.runtime.address import Address
from gateway.runtime.core import Core
from gateway.safety.cleaning import Clean, Cleaner
from gateway.settings import Settings
from gateway.system import extras
from gateway.system.home import Home

Notify = Callable[[str], None]
AnyDatabase = TypeVar("AnyDatabase", bound=Database)


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@contextmanager
def open_core(
    settings: Settings,
    *,
    clock: Clock = system_clock,
    serving: bool = False,
    alone: str | None = None,
    notify: Notify = to_stderr,
) -> Iterator[Core]:
    """`serving` is for `serve`. `alone` names work that needs the home folder to itself."""
    cleaner = Cleaner(settings.redact)
    home = Home(settings.home)
    home.create()
    address = Address(settings, home)
    with ExitStack() as stack:
        if serving:
            stack.enter_context(home.serving(alone=settings.database_url is None))
        elif home.is_serving():
            address.follow_server()
        lock = stack.enter_context(ExitStack())
        lock.enter_context(home.exclusive(alone) if alone else home.shared())
        if not settings.database_url:
            _leave_postgresql(home, serving, notify)
        db = stack.enter_context(_database(settings, clock, serving, notify))
        if settings.database_url and serving:
            home.on_postgresql.touch()
        pending = schema.pending(db)
        if pending and isinstance(db, SqliteDatabase):
            lock.close()
            with home.exclusive("Upgrading the store"):
                _back_up_and_upgrade(db, home, clock, pending, notify)
            lock.enter_context(home.exclusive(alone) if alone else home.shared())
        elif pending:
            _upgrade(db)
        yield Core(
            settings=settings,
            home=home,
            db=db,
            clock=clock,
            cleaner=cleaner,
            address=address,
            language_model=_language_model(settings),
            serving=serving,
        )


def open_postgres(url: str) -> Database:
    extras.require("postgres", "psycopg", "psycopg_pool")
    from gateway.db.postgres import PostgresDatabase

    return PostgresDatabase(url)


def _leave_postgresql(home: Home, serving: bool, notify: Notify) -> None:
    """A revocation or a memory would be acknowledged, yet go to a store that the gateway does not read."""
    if not home.on_postgresql.exists():
        return
    if not serving:
        raise Unavailable(
            f"The gateway in {home.path} uses PostgreSQL, but DATABASE_URL is not set here. Set it, or put"
            f" it in config.toml. To go back to SQLite, remove {home.on_postgresql}."
        )
    notify("DATABASE_URL is not set, so this gateway now uses SQLite, without what is in PostgreSQL.")
    home.on_postgresql.unlink()


def _database(
    settings: Settings, clock: Clock, serving: bool, notify: Notify
) -> AbstractContextManager[Database]:
    def ready(db: AnyDatabase) -> AnyDatabase:
        with ExitStack() as on_failure:
            on_failure.callback(db.close)
            if schema.is_new(db):
                create_store(db, clock)
                notify(_new_store_notice(settings))
            on_failure.pop_all()
        return db

    def sqlite(checkpoints: bool) -> SqliteDatabase:
        return ready(SqliteDatabase(Home(settings.home).store, checkpoints=checkpoints))

    if settings.database_url:
        return closing(ready(open_postgres(settings.database_url.get_secret_value())))
    return replicated(settings, clock, sqlite, serving=serving, notify=notify)


def _new_store_notice(settings: Settings) -> str:
    if settings.database_url:
        return "Made a new, empty store in PostgreSQL."
    restore = extras.command("restore", "--from", "URL")
    return f"Made a new, empty store in {settings.home}. To use a replica's instead, run: {restore}"


def create_store(db: Database, clock: Clock) -> None:
    """The tables and the first user, together or not at all."""
    # Imported here, since a command that opens an existing store may need no text analysis.
    from gateway.memories.index import reanalysis

    with db.write(wait=False) as tx:
        schema.upgrade(tx)
        if not users.every(tx):
            users.insert(tx, new_id(), Clean(OWNER), clock())
            reanalysis.mark_current(tx)


def _back_up_and_upgrade(
    db: SqliteDatabase, home: Home, clock: Clock, pending: list[int], notify: Notify
) -> None:
    from gateway.replication.backups.snapshots import back_up

    home.backups.mkdir(mode=0o700, exist_ok=True)
    backup = home.backups / f"before-upgrade-{pending[0]:04}-{clock():%Y%m%dT%H%M%S%fZ}.db"
    notify("Upgrading the store.")
    back_up(db, backup)
    try:
        _upgrade(db)
    except Exception:
        # The store is as it was, and a service that is restarted again and again would fill the disk.
        backup.unlink()
        raise
    notify(f"The old one is kept as {backup}.")


def _upgrade(db: Database) -> None:
    with db.write() as tx:
        schema.upgrade(tx)


def _language_model(settings: Settings) -> LanguageModel | None:
    if not settings.language_model:
        return None
    key = settings.language_model_api_key
    return LanguageModel(
        settings.language_model_url,
        settings.language_model,
        key.get_secret_value() if key else None,
        settings.language_model_timeout.total_seconds(),
    )
