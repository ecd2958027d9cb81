"""Local replication state, kept in the home folder's `replication/`. Deleting it loses no memory."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeVar, get_args

from pydantic import BaseModel, ConfigDict

from gateway.domain.errors import Unavailable
from gateway.settings import Settings
from gateway.system import files
from gateway.system.home import Home
from gateway.system.locks import file_lock

Model = TypeVar("Model", bound=BaseModel)
Purpose = Literal["backup", "import"]
"""Work with a scratch folder of its own, so that it need not wait for a download."""
_SCRATCH_WAIT_SECONDS = 3600


class ReplicaState(BaseModel):
    """`state.json`. Only the process that holds `ReplicaFiles.replicator_lock` writes it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    url: str | None = None
    """The replica that this home folder last uploaded to."""
    disk: int | None = None
    """The device id of a folder replica's disk, to notice a missing mount."""
    holder: str | None = None
    term: str | None = None
    """The holder id and term of this home folder's last lease."""
    released: str | None = None
    """The manifest's heartbeat when that lease was released. If it is unchanged, nobody has written since."""
    supersedes: str | None = None
    """After a `restore`: the term or heartbeat of the replica that this older store may overwrite."""
    generation: int | None = None
    txid: int = 1
    """The last transaction that is known to have reached that generation."""
    former_url: str | None = None
    """A replica that this store had, while replication is off and nobody has confirmed that it should be."""

    socket: Path | None = None
    valid_until: float | None = None
    """While Litestream runs: the Unix time until which the lease is certainly held, and so a sync counts."""
    synced_at: datetime | None = None
    problem: str | None = None
    refused: bool = False

    @property
    def streaming(self) -> bool:
        return not self.problem and time.time() < (self.valid_until or 0)


class Verification(BaseModel):
    """The outcome of the last comparison of replica and store."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    passed_at: datetime | None = None
    problem: str | None = None
    generation: int | None = None


class ReplicaFiles:
    """Replication's files and locks in a home folder."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.store = Home(home).store
        self.wal = self.store.with_name(f"{self.store.name}-wal")
        self.folder = home / "replication"
        self.staging = self.folder / "litestream"
        """Litestream's own files, which hold copies of recent pages."""

    def state(self) -> ReplicaState:
        return self._read("state.json", ReplicaState)

    def has_replica(self) -> bool:
        return self.folder.exists() and bool(self.state().url)

    def update(self, **changes: object) -> ReplicaState:
        state = self.state().model_copy(update=changes)
        self._write("state.json", state.model_dump_json(indent=1))
        return state

    def verification(self) -> Verification:
        return self._read("verified.json", Verification)

    def save_verification(self, verification: Verification) -> None:
        self._write("verified.json", verification.model_dump_json(indent=1))

    def holder(self) -> str:
        """Return this home folder's id for leases. It includes an inode, so a copied folder gets another."""
        path = self.folder / "holder"
        if not path.exists():
            self._write(path.name, secrets.token_hex(8))
        return f"{path.read_text(errors='replace')}-{path.stat().st_ino}"

    def with_known_replica(self, settings: Settings) -> Settings:
        """Fill in an unset REPLICA_URL from the saved state, unless this home folder is a copy."""
        state = self.state()
        if settings.replica_url or not state.url or state.holder != self.holder():
            return settings
        return settings.model_copy(update={"replica_url": state.url})

    def replicator_lock(self, wait: float = 0) -> AbstractContextManager[bool]:
        """Try the lock that lets one process of this home folder hold the lease and run Litestream."""
        return file_lock(self.home / "litestream.lock", wait=wait)

    @contextmanager
    def scratch(self, purpose: Purpose | None = None) -> Iterator[Path]:
        """Yield an empty folder on the store's disk. The next use removes what a crash leaves there."""
        folder = self.home / (f"scratch-{purpose}" if purpose else "scratch")
        with file_lock(folder.with_suffix(".lock"), wait=_SCRATCH_WAIT_SECONDS) as taken:
            if not taken:
                raise Unavailable(f"Another command is still using {folder}. Try again when it has ended.")
            with files.explained(f"work in {folder}"):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(mode=0o700)
                try:
                    yield folder
                finally:
                    shutil.rmtree(folder, ignore_errors=True)

    def staged(self) -> list[Path]:
        """List Litestream's local files, one for each sync that it has not yet compacted, oldest first."""
        return sorted((self.staging / "ltx" / "0").glob("*.ltx"))

    def clear_staging(self) -> None:
        """Make Litestream forget its position, so that it begins with the whole store."""
        with files.explained(f"remove {self.staging}"), suppress(FileNotFoundError):
            shutil.rmtree(self.staging)

    def clear_copies(self) -> None:
        """Remove every copy of stored text that replication, a backup or an import has left in the home folder."""
        self.clear_staging()
        for purpose in (None, *get_args(Purpose)):
            with self.scratch(purpose):
                pass

    def clear(self) -> None:
        """Forget the replica. The caller holds `replicator_lock`, or is `serve`."""
        with files.explained(f"remove {self.folder}"), suppress(FileNotFoundError):
            shutil.rmtree(self.folder)

    def _read(self, name: str, model: type[Model]) -> Model:
        try:
            return model.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return model()

    def _write(self, name: str, text: str) -> None:
        with files.explained(f"write to {self.folder}"):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            files.write(self.folder / name, text.encode())
