"""The home folder: where its files are, and who may use it at once."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import apsw

from gateway.domain.errors import Unavailable
from gateway.system.locks import file_lock

_REMEDY = "Fix its owner and mode, or choose another folder with --home or MEMORY_GATEWAY_HOME."


@dataclass(frozen=True)
class Home:
    path: Path

    @property
    def store(self) -> Path:
        return self.path / "memory.db"

    @property
    def key(self) -> Path:
        return self.path / "secret.key"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def on_postgresql(self) -> Path:
        """An empty file, there while the last `serve` in this home used PostgreSQL."""
        return self.path / "on-postgresql"

    def create(self) -> None:
        """Make the folder if need be, for its owner's eyes only."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not os.access(self.path, os.W_OK):
                raise Unavailable(f"The home folder {self.path} is not writable. {_REMEDY}")
            if self.path.stat().st_mode & 0o077:
                self.path.chmod(0o700)
        except OSError as error:
            raise Unavailable(
                f"Cannot use {self.path} as the home folder: {error.strerror}. {_REMEDY}"
            ) from None

    def shared(self) -> AbstractContextManager[None]:
        """Held by every process that has the store open."""
        busy = f"A restore, purge, migration or upgrade is using {self.path}. Try again when it has ended."
        return self._hold("home", busy, shared=True)

    def exclusive(self, purpose: str) -> AbstractContextManager[None]:
        busy = f"{purpose} needs {self.path} to itself. Stop `serve` and any other command there, then try again."
        return self._hold("home", busy)

    def serving(self, *, alone: bool = True) -> AbstractContextManager[object]:
        """Held by `serve`. Nodes on PostgreSQL may share a home, and the first one holds it."""
        if not alone:
            return file_lock(self.path / "serve.lock")
        busy = f"Another `serve` is already using {self.path}. Stop it, or give this one another --home."
        return self._hold("serve", busy)

    def is_serving(self) -> bool:
        with file_lock(self.path / "serve.lock", shared=True) as free:
            return not free

    @contextmanager
    def _hold(self, name: str, busy: str, *, shared: bool = False) -> Iterator[None]:
        path = self.path / f"{name}.lock"
        try:
            apsw.Connection(str(path)).close()
        except apsw.CantOpenError:
            raise Unavailable(f"The home folder {self.path} is not writable. {_REMEDY}") from None
        with file_lock(path, shared=shared, wait=1) as taken:
            if not taken:
                raise Unavailable(busy)
            yield
