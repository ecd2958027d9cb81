"""Where a replica lives: a folder, or a prefix in an S3 bucket."""

from typing import Protocol

from gateway.domain.errors import Invalid, Unavailable
from gateway.settings import Settings


class Refused(Unavailable):
    """This store may not write to this replica. Unlike an outage, waiting does not help."""


class Backend(Protocol):
    """The little that the gateway itself does to a replica. Every failure is raised as `Unavailable`."""

    url: str
    """Complete enough to find the place again, and free of credentials."""

    def read(self, name: str) -> tuple[bytes, str] | None:
        """A file's content and version, or None if the place answers that it has no such file."""

    def swap(self, name: str, content: bytes, version: str | None) -> str | None:
        """Write a file only if it still has `version` (None: is absent). Give its new version, or None."""

    def check_swap(self) -> None:
        """Raise `Refused` if two callers of `swap` could both win."""

    def check_mounted(self, name: str) -> None:
        """Raise if Litestream could now write to something else under the same name. Costs no request."""

    def disk(self) -> int:
        """A number that changes when another disk, or none, is mounted there."""

    def folders(self) -> list[str]: ...

    def remove(self, folder: str, *, versions: bool = False) -> None:
        """Erase a folder, and if asked the old versions of its files. It may be gone already."""

    def litestream_config(self, folder: str) -> dict[str, object]: ...


def locate(url: str, settings: Settings) -> Backend:
    if url.startswith("file://"):
        from gateway.replication.backends.folder import FolderBackend

        return FolderBackend(url, settings.home)
    if url.startswith("s3://"):
        from gateway.replication.backends.s3 import Bucket

        return Bucket(url, settings)
    raise Invalid("Not a replica's URL. Write it as file:///mnt/backup/memory or s3://bucket/memory.")
