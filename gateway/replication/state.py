"""What a home folder knows about its replica. All of it is in `replication/`, and none of it is precious."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from gateway.domain.errors import Unavailable
from gateway.settings import Settings
from gateway.system import files
from gateway.system.home import Home
from gateway.system.locks import file_lock

Model = TypeVar("Model", bound=BaseModel)
_LONGEST_DOWNLOAD = 3600


class ReplicaState(BaseModel):
    """Written only by the process that has `Files.turn`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    url: str | None = None
    """The replica that this home last filled."""
    disk: int | None = None
    """The disk that it was on."""
    holder: str | None = None
    term: str | None = None
    """The name and term of its last lease."""
    released: str | None = None
    """The record's beat when it let that lease go. While that stands, nobody else has written."""
    supersedes: str | None = None
    """After a `restore`: the term or beat of the replica that this store may replace, though it is older."""
    generation: int | None = None

    socket: Path | None = None
    valid_until: float | None = None
    """While Litestream runs: the time until which a sync counts, because the lease is certain."""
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


class Files:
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

    def verdict(self) -> Verification:
        return self._read("verified.json", Verification)

    def save_verdict(self, verdict: Verification) -> None:
        self._write("verified.json", verdict.model_dump_json(indent=1))

    def holder(self) -> str:
        """This home's name in a lease. A copy of the folder has another, since its file has another inode."""
        path = self.folder / "holder"
        if not path.exists():
            self._write(path.name, secrets.token_hex(8))
        return f"{path.read_text(errors='replace')}-{path.stat().st_ino}"

    def with_known_replica(self, settings: Settings) -> Settings:
        """For commands about the replica, run where REPLICA_URL is not set. A copied home has no claim."""
        state = self.state()
        if settings.replica_url or not state.url or state.holder != self.holder():
            return settings
        return settings.model_copy(update={"replica_url": state.url})

    def turn(self, wait: float = 0) -> AbstractContextManager[bool]:
        """Held by the one process of this home that may take the lease and run Litestream."""
        return file_lock(self.home / "litestream.lock", wait=wait)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the store's own disk. What a crash leaves there, the next use removes."""
        folder = self.home / "scratch"
        with file_lock(self.home / "scratch.lock", wait=_LONGEST_DOWNLOAD) as taken:
            if not taken:
                raise Unavailable(
                    "Another command is still reading the replica. Try again when it has ended."
                )
            with files.explained(f"work in {folder}"):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(mode=0o700)
                try:
                    yield folder
                finally:
                    shutil.rmtree(folder, ignore_errors=True)

    def staged(self) -> list[Path]:
        """One file for each sync that Litestream has not yet merged and dropped, oldest first."""
        return sorted((self.staging / "ltx" / "0").glob("*.ltx"))

    def clear_staging(self) -> None:
        """Make Litestream forget its position, so that it begins with the whole store."""
        with files.explained(f"remove {self.staging}"), suppress(FileNotFoundError):
            shutil.rmtree(self.staging)

    def clear_copies(self) -> None:
        """Remove every copy of the store's pages that replication has left in the home folder."""
        self.clear_staging()
        with self.scratch():
            pass

    def _read(self, name: str, model: type[Model]) -> Model:
        try:
            return model.model_validate_json((self.folder / name).read_bytes())
        except (OSError, ValueError):
            return model()

    def _write(self, name: str, text: str) -> None:
        with files.explained(f"write to {self.folder}"):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            files.write(self.folder / name, text.encode())
