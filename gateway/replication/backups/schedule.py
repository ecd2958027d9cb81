"""Encrypted backups that `serve` writes to a folder or a bucket on a schedule, keeping the last few."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from pydantic import BaseModel, ConfigDict

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import GatewayError, Invalid
from gateway.replication.backends.interface import Backend, open_backend
from gateway.replication.backups.snapshots import encrypted_snapshot
from gateway.runtime.core import Core
from gateway.runtime.jobs import Job
from gateway.settings import Settings
from gateway.system import files
from gateway.system.encryption import Encryptor, Recipients
from gateway.system.home import Home

_STATUS_FILE = "schedule.json"
_POLL = timedelta(minutes=1)
_RETRY = timedelta(minutes=10)
_TRANSFER_TIMEOUT = timedelta(minutes=1)


class BackupStatus(BaseModel):
    """The outcome of the scheduled backups so far, saved in the home folder."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    url: str | None = None
    succeeded_at: datetime | None = None
    attempted_at: datetime | None = None
    problem: str | None = None


def backup_status(settings: Settings) -> BackupStatus | None:
    """Return the status, or None if no backups are scheduled."""
    if not settings.backup_url:
        return None
    try:
        saved = BackupStatus.model_validate_json((Home(settings.home).backups / _STATUS_FILE).read_bytes())
    except (OSError, ValueError):
        saved = BackupStatus()
    return saved if saved.url == settings.backup_url else BackupStatus(url=settings.backup_url)


def backup_jobs(core: Core) -> list[Job]:
    """Return the job, if backups are scheduled. A bad URL or recipient raises now, and not at night."""
    settings = core.settings
    if not (settings.backup_url and isinstance(core.db, SqliteDatabase)):
        return []
    try:
        recipients = Recipients(settings.backup_encrypt_to)
    except Invalid as error:
        raise Invalid(f"BACKUP_ENCRYPT_TO is not valid. {error}") from None
    for_uploads = {"replica_timeout": _TRANSFER_TIMEOUT, "replica_sse_kms_key": None}
    backend = open_backend(settings.backup_url, settings.model_copy(update=for_uploads), role="backup")
    seconds = max(min(settings.backup_interval, _POLL).total_seconds(), 1)
    back_up = partial(_back_up, core, core.db, backend, recipients)
    return [Job("backup", seconds, partial(_run_if_due, core, back_up))]


def _run_if_due(core: Core, back_up: Callable[[], None]) -> None:
    status, now = backup_status(core.settings), core.clock()
    if not status or not _is_due(status, now, core.settings.backup_interval):
        return
    try:
        back_up()
    except Exception as error:
        problem = str(error) if isinstance(error, GatewayError) else "It failed. See the server's log."
        _save(core.home, status.model_copy(update={"attempted_at": now, "problem": problem}))
        raise
    _save(core.home, BackupStatus(url=status.url, succeeded_at=now, attempted_at=now))


def _is_due(status: BackupStatus, now: datetime, interval: timedelta) -> bool:
    pause = min(interval, _RETRY) if status.problem else interval
    # A time in the future came from a wrong clock, and must not put backups off until then.
    return not status.attempted_at or not timedelta() <= now - status.attempted_at < pause


def _back_up(core: Core, db: SqliteDatabase, backend: Backend, encryptor: Encryptor) -> None:
    with db.read() as tx:
        # Several gateways may share a destination, and each deletes only its own store's backups.
        prefix = f"memory-{meta.store_id(tx)}-"
    name = f"{prefix}{core.clock():%Y%m%dT%H%M%SZ}.db.age"
    ours = re.compile(rf"{re.escape(prefix)}\d{{8}}T\d{{6}}Z\.db\.age")
    earlier = [each for each in backend.files() if ours.fullmatch(each) and each != name]
    outgoing = core.home.path / "outgoing-backup.age"
    with files.explained(f"write {outgoing}"):
        try:
            encrypted_snapshot(db, outgoing, encryptor)
            backend.upload(name, outgoing)
        finally:
            outgoing.unlink(missing_ok=True)
    # Newest first, but those dated in the future go last, or they would push out every later backup.
    earlier.sort(key=lambda each: (each < name, each), reverse=True)
    for each in earlier[core.settings.backup_keep - 1 :]:
        backend.delete(each)


def _save(home: Home, status: BackupStatus) -> None:
    with files.explained(f"write to {home.backups}"):
        home.backups.mkdir(mode=0o700, exist_ok=True)
        files.write(home.backups / _STATUS_FILE, status.model_dump_json(indent=1).encode())
