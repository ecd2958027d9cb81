"""`replica.json`: whose store a replica holds, which generation is current, and who has the lease.

A generation is one unbroken Litestream replica, in a numbered folder. Whenever the gateway cannot prove
that it is continuing one, it uploads a new one in full and only then names it here. So a restore never
meets a gap or half an upload, and a writer that has lost the lease cannot harm its successor's files.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from gateway.replication.backends.interface import Backend, Refused
from gateway.replication.lineage import LogPosition

MANIFEST_FILE = "replica.json"
_DIGITS = 8
# On a disk Litestream keeps its levels under `ltx`. In a bucket they are at the top.
_LITESTREAM_FOLDERS = {"ltx", "0000", "0001", "0009"}


@dataclass(frozen=True)
class Generation:
    number: int
    began: datetime
    encryption: str = ""
    """Its server-side encryption, as `sse.fingerprint` gives it."""


class ReplicaManifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1]
    store_id: str | None = None
    generations: tuple[Generation, ...] = ()
    last_number: int = 0
    """Counts generations that were begun, so that no folder is used twice."""
    floor: LogPosition = LogPosition()
    """Lower bound: the replica has at least this change."""
    ceiling: LogPosition | None = None
    """Upper bound: the replica has no later change. Known only once the lease is released."""
    retention: timedelta | None = None
    """The last `serve`'s. Commands follow it, since their own settings may be just the defaults."""

    holder: str | None = None
    """The id of the home folder that holds the lease."""
    host: str = ""
    takeover_seconds: float = 0
    term: str = ""
    """A random id, new each time the lease is acquired."""
    beat: str = ""
    """The heartbeat: a random id, new at every write of the manifest."""


@dataclass(frozen=True)
class VersionedManifest:
    """A manifest, and the version (an ETag or a hash) that a compare-and-swap on it must name."""

    manifest: ReplicaManifest
    version: str | None


def read_manifest(backend: Backend) -> VersionedManifest:
    """Read the manifest. An empty replica gives a blank one, with no version."""
    found = backend.read(MANIFEST_FILE)
    if found is None:
        if any(name in _LITESTREAM_FOLDERS or number_of(name) for name in backend.folders()):
            raise Refused(
                f"{backend.url} holds Litestream files but no {MANIFEST_FILE}. Choose an empty place for the replica,"
                " or give `restore --from` the URL of the folder that Litestream wrote to."
            )
        return VersionedManifest(ReplicaManifest(format=1), None)
    try:
        return VersionedManifest(ReplicaManifest.model_validate_json(found[0]), found[1])
    except ValidationError:
        raise Refused(
            f"{MANIFEST_FILE} in {backend.url} is damaged, or from a newer release. Upgrade this install; or point"
            " REPLICA_URL at an empty place, and give `restore --from` the highest numbered folder in this one."
        ) from None


def is_litestream_replica(backend: Backend) -> bool:
    """Whether Litestream's files are right here, as they are in the folder of one generation."""
    return not _LITESTREAM_FOLDERS.isdisjoint(backend.folders())


def folder_of(number: int) -> str:
    return str(number).zfill(_DIGITS)


def number_of(folder: str) -> int | None:
    return int(folder) if len(folder) == _DIGITS and folder.isascii() and folder.isdigit() else None
