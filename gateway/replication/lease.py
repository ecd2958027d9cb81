"""The lease that lets one gateway at a time write to a replica.

No two machines' clocks are compared. The holder rewrites the record several times in each takeover period,
and stops acknowledging well before one has passed. Another gateway moves in only after it has itself
watched the record stay the same for a whole period.
"""

import platform
import secrets
import threading
import time
from collections.abc import Callable

from gateway.domain.errors import Unavailable
from gateway.replication.backends.interface import Backend, Refused
from gateway.replication.lineage import LogPosition
from gateway.replication.manifest import NAME, ReplicaManifest, Seen, look

_RENEW_AFTER = 1 / 3
_TRUST_FOR = 0.8
_LOOK_EVERY = 1 / 30


def wait_until_free(
    place: Backend,
    holder: str,
    *,
    check: Callable[[ReplicaManifest], None],
    notify: Callable[[str], None],
    standby: bool,
) -> Seen:
    """Wait out a dead holder. A live one is an error, except for a standby, which waits for its end."""
    seen, since, alive = look(place), time.monotonic(), False
    check(seen.record)
    if seen.record.holder not in (None, holder):
        notify(
            f"A gateway on {seen.record.host} holds the replica's lease."
            f" Waiting for it to stop, or to stay silent for {seen.record.takeover_seconds:g} seconds."
        )
    while seen.record.holder not in (None, holder):
        time.sleep(seen.record.takeover_seconds * _LOOK_EVERY)
        asked, latest = time.monotonic(), look(place)
        if latest.version == seen.version:
            if asked - since >= seen.record.takeover_seconds:
                break
            continue
        seen, since = latest, time.monotonic()
        check(seen.record)
        if seen.record.holder and not alive:
            alive = True
            running = (
                f"Another gateway, on {seen.record.host}, is running and holds the lease on {place.url}."
            )
            if not standby:
                raise Refused(f"{running} Stop it, or give this one another REPLICA_URL.")
            notify(f"{running} This one stands by, and starts when that one ends. Ctrl-C gives up.")
    return seen


class Lease:
    """Taken by replacing exactly the record that was `seen`, so it fails if anything happened since."""

    def __init__(self, place: Backend, seen: Seen, holder: str, seconds: float) -> None:
        self._place = place
        self._seconds = seconds
        self._version = seen.version
        self._writing = threading.Lock()
        self._wake = threading.Event()
        self._ended = False
        self._failure: Unavailable | None = None
        self._renewed = 0.0
        self.valid_until = 0.0
        self.floor = seen.record.floor
        self.record = seen.record.model_copy(update={"term": secrets.token_hex(8)})
        try:
            self.write(holder=holder, host=platform.node(), takeover_seconds=seconds, ceiling=None)
        except Refused:
            raise Unavailable(
                f"Another gateway has just taken the lease on {place.url}. Try again."
            ) from None

    def keep(self, on_failure: Callable[[], None]) -> None:
        """Renew in the background until `release`, or until another gateway has the lease."""
        threading.Thread(target=self._renew, args=[on_failure], name="lease", daemon=True).start()

    def renew_soon(self) -> None:
        self._wake.set()

    def check(self) -> None:
        """Raise unless no other gateway can have the lease yet."""
        if self._ended:
            raise Unavailable(f"The lease on {self._place.url} has been released.")
        if failure := self._failure:
            raise type(failure)(str(failure))
        # The monotonic clock stands still while a machine sleeps, and the other can be set back.
        if time.monotonic() - self._renewed > self._seconds * _TRUST_FOR or time.time() > self.valid_until:
            self.renew_soon()
            raise Unavailable(f"The lease on {self._place.url} was not renewed in time. Check the replica.")

    def write(self, **changes: object) -> None:
        """Change the record, which also renews the lease."""
        with self._writing:
            if self._ended:
                return
            began, began_at = time.monotonic(), time.time()
            record = self.record.model_copy(
                update={"floor": self.floor, "beat": secrets.token_hex(8)} | changes
            )
            content = record.model_dump_json(indent=1).encode()
            version = self._place.swap(NAME, content, self._version)
            # An earlier write may have arrived although its answer did not.
            version = version or self._place.swap(NAME, content, self._version_if_still_ours())
            if version is None:
                raise Unavailable(f"The lease on {self._place.url} changed while it was being renewed.")
            self.record, self._version, self._failure = record, version, None
            self._renewed, self.valid_until = began, began_at + self._seconds * _TRUST_FOR
            self._ended = record.holder is None
            if "floor" in changes:
                self.floor = record.floor

    def release(self, ceiling: LogPosition | None) -> None:
        try:
            self.check()
            self.write(holder=None, ceiling=ceiling)
        finally:
            self._ended = True
            self._wake.set()

    def _version_if_still_ours(self) -> str | None:
        if self._place.read(NAME) is None:
            raise Unavailable(
                f"The replica {self._place.url} has gone. Mount its disk again; or, if it was emptied"
                " on purpose, restart `serve` to fill it."
            )
        seen = look(self._place)
        if seen.record.term != self.record.term:
            raise Refused(
                f"A gateway on {seen.record.host} took over the replica {self._place.url}, so this one"
                " refuses writes; its store is kept. Run `memory-gateway export FILE` here and `import FILE`"
                " there to save what was not replicated. To move back, stop both and run `restore` here."
            )
        return seen.version

    def _renew(self, on_failure: Callable[[], None]) -> None:
        while not self._ended and not isinstance(self._failure, Refused):
            self._wake.wait(self._seconds * (_LOOK_EVERY if self._failure else _RENEW_AFTER))
            self._wake.clear()
            try:
                self.write()
            except Unavailable as failure:
                self._failure = failure
                on_failure()
