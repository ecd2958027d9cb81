"""The lease that lets one gateway at a time write to a replica.

No two machines' clocks are compared. The holder rewrites the manifest several times in each takeover period,
and stops acknowledging well before one has passed. Another gateway takes over only after it has itself
watched the manifest stay the same for a whole period.
"""

import platform
import secrets
import threading
import time
from collections.abc import Callable

from gateway.domain.errors import Unavailable
from gateway.replication.backends.interface import Backend, Refused
from gateway.replication.lineage import LogPosition
from gateway.replication.manifest import MANIFEST_FILE, ReplicaManifest, VersionedManifest, read_manifest

# Multiples of the takeover period.
_RENEW_AFTER = 1 / 3
_TRUST_FOR = 0.8
_POLL_EVERY = 1 / 30
_REFILL_WITHIN = 3


class Emptied(Unavailable):
    """The manifest has gone from under its lease's holder."""


def wait_until_free(
    backend: Backend,
    holder: str,
    *,
    check: Callable[[ReplicaManifest], None],
    notify: Callable[[str], None],
    standby: bool,
) -> VersionedManifest:
    """Wait until the lease is released or expires. Raise if its holder is alive, unless `standby`."""
    current, since, alive = read_manifest(backend), time.monotonic(), False
    check(current.manifest)
    if current.manifest.holder not in (None, holder):
        notify(
            f"A gateway on {current.manifest.host} holds the replica's lease."
            f" Waiting for it to stop, or to stay silent for {current.manifest.takeover_seconds:g} seconds."
        )
    while current.manifest.holder not in (None, holder):
        time.sleep(current.manifest.takeover_seconds * _POLL_EVERY)
        asked, latest = time.monotonic(), read_manifest(backend)
        if latest.version is None and asked - since < current.manifest.takeover_seconds * _REFILL_WITHIN:
            continue  # The replica was emptied. A live holder fills it again, from the only store there is.
        if latest.version == current.version:
            if asked - since >= current.manifest.takeover_seconds:
                break
            continue
        current, since = latest, time.monotonic()
        check(current.manifest)
        if current.manifest.holder and not alive:
            alive = True
            host = current.manifest.host
            running = f"Another gateway, on {host}, is running and holds the lease on {backend.url}."
            if not standby:
                raise Refused(f"{running} Stop it, or give this one another REPLICA_URL.")
            notify(f"{running} This one stands by, and starts when that one ends. Ctrl-C gives up.")
    return current


class Lease:
    """Acquired by a compare-and-swap on `current`, so it fails if the manifest has changed since."""

    def __init__(self, backend: Backend, current: VersionedManifest, holder: str, seconds: float) -> None:
        self._backend = backend
        self._seconds = seconds
        self._version = current.version
        self._writing = threading.Lock()
        self._wake = threading.Event()
        self._ended = False
        self._failure: Unavailable | None = None
        self._renewed = 0.0
        self.valid_until = 0.0
        self.floor = current.manifest.floor
        self.manifest = current.manifest.model_copy(update={"term": secrets.token_hex(8)})
        try:
            self.write(holder=holder, host=platform.node(), takeover_seconds=seconds, ceiling=None)
        except Refused:
            raise Unavailable(
                f"Another gateway has just taken the lease on {backend.url}. Try again."
            ) from None

    def start_renewing(self, on_failure: Callable[[], None]) -> None:
        """Renew in the background until `release`, or until another gateway has the lease."""
        threading.Thread(target=self._renew, args=[on_failure], name="lease", daemon=True).start()

    def renew_soon(self) -> None:
        self._wake.set()

    def check(self) -> None:
        """Raise unless no other gateway can have the lease yet."""
        if self._ended:
            raise Unavailable(f"The lease on {self._backend.url} has been released.")
        if failure := self._failure:
            raise type(failure)(str(failure))
        # The monotonic clock stands still while a machine sleeps, and the other can be set back.
        if time.monotonic() - self._renewed > self._seconds * _TRUST_FOR or time.time() > self.valid_until:
            self.renew_soon()
            raise Unavailable(f"The lease on {self._backend.url} was not renewed in time. Check the replica.")

    def write(self, *, create: bool = False, **changes: object) -> None:
        """Update the manifest, which also renews the lease. `create` puts it back in an emptied replica."""
        with self._writing:
            if self._ended:
                return
            began, began_at = time.monotonic(), time.time()
            manifest = self.manifest.model_copy(
                update={"floor": self.floor, "beat": secrets.token_hex(8)} | changes
            )
            content = manifest.model_dump_json(indent=1).encode()
            version = self._backend.compare_and_swap(
                MANIFEST_FILE, content, None if create else self._version
            )
            # An earlier write may have arrived although its answer did not.
            version = version or self._backend.compare_and_swap(
                MANIFEST_FILE, content, self._version_if_still_ours()
            )
            if version is None:
                raise Unavailable(f"The lease on {self._backend.url} changed while it was being renewed.")
            self.manifest, self._version, self._failure = manifest, version, None
            self._renewed, self.valid_until = began, began_at + self._seconds * _TRUST_FOR
            self._ended = manifest.holder is None
            if "floor" in changes:
                self.floor = manifest.floor

    def release(self, ceiling: LogPosition | None) -> None:
        try:
            self.check()
            self.write(holder=None, ceiling=ceiling)
        finally:
            self._ended = True
            self._wake.set()

    def _version_if_still_ours(self) -> str | None:
        if self._backend.read(MANIFEST_FILE) is None:
            raise Emptied(
                f"The replica {self._backend.url} has gone. Mount its disk again. If it was emptied,"
                " `serve` fills it again."
            )
        current = read_manifest(self._backend)
        if current.manifest.term != self.manifest.term:
            raise Refused(
                f"A gateway on {current.manifest.host} took over the replica {self._backend.url}, so this one"
                " refuses writes; its store is kept. Run `memory-gateway export FILE` here and `import FILE`"
                " there to save what was not replicated. To move back, stop both and run `restore` here."
            )
        return current.version

    def _renew(self, on_failure: Callable[[], None]) -> None:
        while not self._ended and not isinstance(self._failure, Refused):
            self._wake.wait(self._seconds * (_POLL_EVERY if self._failure else _RENEW_AFTER))
            self._wake.clear()
            try:
                self.write()
            except Unavailable as failure:
                self._failure = failure
                on_failure()
