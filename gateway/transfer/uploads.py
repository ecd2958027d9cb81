"""Imports a file that a person sends from a browser: in pieces, checked first, and in the background.

The file has not been redacted yet, so it waits in an encrypted spool.
"""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import PureWindowsPath

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.domain import limits
from gateway.domain.errors import GatewayError, Invalid, NotFound, Unavailable
from gateway.domain.principal import Principal
from gateway.domain.records import new_id
from gateway.domain.zones import in_zone
from gateway.runtime.core import Core
from gateway.system import files
from gateway.system.spool import EncryptedSpool
from gateway.transfer.chats.files import ChatFile
from gateway.transfer.file_import import FileImport, ImportSummary

log = logging.getLogger(__name__)

UPLOAD_BYTES = 2 * 1024**3
PIECE_BYTES = 768 * 1024
_ROOM_FOR_THE_STORE = 256 * 1024**2
_IDLE = timedelta(minutes=30)


class UploadState(StrEnum):
    RECEIVING = "receiving"
    CHECKING = "checking"
    CHECKED = "checked"
    IMPORTING = "importing"
    IMPORTED = "imported"
    FAILED = "failed"


@dataclass(kw_only=True)
class Upload:
    name: str
    size: int
    scope: str | None
    spool: EncryptedSpool
    touched: datetime
    id: str = field(default_factory=new_id)
    state: UploadState = UploadState.RECEIVING
    progress: float = 0
    """From 0 to 1, of the check or the import."""
    summary: ImportSummary | None = None
    failure: str | None = None
    cancelled: bool = False

    @property
    def busy(self) -> bool:
        return self.state in (UploadState.CHECKING, UploadState.IMPORTING)


class _Cancelled(Exception):
    pass


class Uploads:
    """Holds one upload for each user, in this process."""

    def __init__(self, core: Core, clients: Clients, importer: FileImport) -> None:
        self._core, self._clients, self._importer = core, clients, importer
        self._uploads: dict[str, Upload] = {}
        self._workers: list[threading.Thread] = []
        self._lock = threading.Lock()
        # One file is read at a time, which bounds the memory that all users' imports take together.
        self._turn = threading.Lock()

    def current(self, person: Principal) -> Upload | None:
        policy.require_person(person)
        return self._uploads.get(person.user_id)

    def begin(self, person: Principal, name: str, size: int, scope: str | None) -> Upload:
        """Make room for a file, in place of the person's last one."""
        limits.check_size("The file's name", name, limits.TITLE_BYTES)
        name = PureWindowsPath(self._core.cleaner.clean(name)).name or "file"
        scope = self._core.scope(scope) if scope else None
        if size < 1:
            raise Invalid("That file is empty, or is a folder. Choose one file.")
        if size > UPLOAD_BYTES:
            raise Invalid("That file is over the limit of 2 GB. Import it with `memory-gateway import`.")
        with self._lock, files.explained("keep the file"):
            if (last := self.current(person)) and last.busy:
                raise Invalid("Another file is still being read. Wait for it, or cancel it.")
            self._drop(person.user_id)
            coming = sum(one.size - one.spool.size for one in self._uploads.values() if not one.failure)
            if shutil.disk_usage(self._core.home.path).free < size + coming + _ROOM_FOR_THE_STORE:
                raise Unavailable("The gateway's disk has no room for that file. Free some space.")
            spool = EncryptedSpool(self._core.home.path)
            upload = Upload(name=name, size=size, scope=scope, spool=spool, touched=self._core.clock())
            self._uploads[person.user_id] = upload
        return upload

    def receive(self, person: Principal, id: str, offset: int, data: bytes) -> None:
        """Add a piece, unless it has come before. The last one starts the check."""
        with self._lock:
            upload = self._find(person, id)
            if offset + len(data) <= upload.spool.size:
                return
            if offset != upload.spool.size or offset + len(data) > upload.size:
                raise Invalid("The file changed, or a part of it was lost on the way. Choose it again.")
            try:
                with files.explained("keep the file"):
                    upload.spool.append(data)
            except Unavailable:
                self._drop(person.user_id)
                raise
            upload.touched = self._core.clock()
            if upload.spool.size == upload.size:
                self._start(person, upload, UploadState.CHECKING)

    def confirm(self, person: Principal, id: str) -> None:
        """Import what was checked. To confirm again does nothing."""
        with self._lock:
            if (upload := self._find(person, id)).state is UploadState.CHECKED:
                self._start(person, upload, UploadState.IMPORTING)

    def cancel(self, person: Principal, id: str) -> None:
        """What an import has stored by then is kept."""
        with self._lock:
            self._find(person, id)
            self._drop(person.user_id)

    def prune(self) -> None:
        with self._lock:
            for user_id, upload in list(self._uploads.items()):
                if not upload.busy and upload.touched < self._core.clock() - _IDLE:
                    self._drop(user_id)

    @contextmanager
    def running(self) -> Iterator[None]:
        """On leaving, stop every import before the store closes."""
        try:
            yield
        finally:
            with self._lock:
                for user_id in list(self._uploads):
                    self._drop(user_id)
            for worker in self._workers:
                worker.join()

    def _find(self, person: Principal, id: str) -> Upload:
        if not (upload := self.current(person)) or upload.id != id:
            raise NotFound("That upload has ended. Choose the file again.")
        return upload

    def _drop(self, user_id: str) -> None:
        if upload := self._uploads.pop(user_id, None):
            upload.cancelled = True
            if not upload.busy:  # Otherwise its worker closes it.
                upload.spool.close()

    def _start(self, person: Principal, upload: Upload, state: UploadState) -> None:
        upload.state, upload.progress = state, 0
        worker = threading.Thread(target=self._work, args=(person, upload), name="import", daemon=True)
        self._workers = [*filter(threading.Thread.is_alive, self._workers), worker]
        worker.start()

    def _work(self, person: Principal, upload: Upload) -> None:
        checking, outcome = upload.state is UploadState.CHECKING, UploadState.FAILED
        try:
            with self._turn, in_zone(person.zone):
                upload.summary = self._read(person, upload, dry_run=checking)
            outcome = UploadState.CHECKED if checking else UploadState.IMPORTED
        except _Cancelled:
            pass
        except GatewayError as error:
            upload.failure = str(error)
        except Exception:
            log.exception("An import failed")
            upload.failure = "The import failed unexpectedly. The gateway's log says why."
        with self._lock:
            upload.state, upload.touched = outcome, self._core.clock()
            if upload.cancelled or outcome is not UploadState.CHECKED:
                upload.spool.close()

    def _read(self, person: Principal, upload: Upload, *, dry_run: bool) -> ImportSummary:
        def progress(done: int, total: int) -> None:
            if upload.cancelled:
                raise _Cancelled
            upload.progress = done / max(total, 1)

        progress(0, 1)
        importing = self._clients.local(person.user_id, "import")
        file = ChatFile(upload.name, upload.size, upload.spool.open)
        return self._importer.run(importing, file, scope=upload.scope, dry_run=dry_run, progress=progress)
