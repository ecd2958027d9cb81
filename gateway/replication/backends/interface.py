"""Where a replica or scheduled backups live: a folder, or a prefix in an S3 bucket."""

from pathlib import Path
from typing import Literal, Protocol

from gateway.domain.errors import Invalid, Unavailable
from gateway.settings import Settings

Role = Literal["replica", "backup"]
"""What a backend is used for, so that its errors name the right thing and setting."""


class Refused(Unavailable):
    """This store may not write to this replica. Unlike an outage, waiting does not help."""


class Backend(Protocol):
    """The operations that the gateway itself needs on a replica. Every failure is raised as `Unavailable`."""

    url: str
    """Complete enough to find the replica again, and free of credentials."""

    def read(self, name: str) -> tuple[bytes, str] | None:
        """Return a file's content and version, or None if there is no such file."""

    def compare_and_swap(self, name: str, content: bytes, version: str | None) -> str | None:
        """Write a file only if it still has `version` (None: is absent). Return its new version, or None."""

    def check_conditional_writes(self) -> None:
        """Raise `Refused` if two callers of `compare_and_swap` could both win. Call it before the first."""

    def check_mounted(self, name: str) -> None:
        """Raise if Litestream could now write to something else under the same name. Costs no request."""

    def device_id(self) -> int:
        """Return a number that changes when another disk, or none, is mounted there."""

    def folders(self) -> list[str]: ...

    def remove(self, folder: str, *, versions: bool = False) -> None:
        """Erase a folder, and if asked the old versions of its files. It may be gone already."""

    def litestream_config(self, folder: str) -> dict[str, object]: ...

    def ltx_files(self, folder: str, level: int, *, after: str) -> list[str]:
        """List the non-empty Litestream files of one level whose names sort after `after`."""

    def files(self) -> list[str]:
        """List the files that are in no folder."""

    def upload(self, name: str, source: Path) -> None:
        """Copy a file of any size, which appears only once it is whole."""

    def delete(self, name: str) -> None: ...


def open_backend(url: str, settings: Settings, *, role: Role = "replica") -> Backend:
    if url.startswith("file://"):
        from gateway.replication.backends.folder import FolderBackend

        return FolderBackend(url, settings.home, role)
    if url.startswith("s3://"):
        from gateway.replication.backends.s3 import S3Backend

        return S3Backend(url, settings, role)
    raise Invalid("Not a replica's URL. Write it as file:///mnt/backup/memory or s3://bucket/memory.")
