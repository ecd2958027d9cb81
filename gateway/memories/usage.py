"""Which memories are read, and which together. Counted in memory, so that a read commits nothing."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import combinations

from gateway.accounts import policy
from gateway.domain.errors import Unavailable
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.memories.sql import usage
from gateway.runtime.core import Core

# The tail of a long result is skimmed at best, and pairs grow with the square.
_READ_TOGETHER = 4

Listener = Callable[[Principal, Sequence[Memory]], None]


@dataclass
class _Tally:
    reads: Counter[str] = field(default_factory=Counter)
    last: dict[str, datetime] = field(default_factory=dict)
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)


class Usage:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._tally = _Tally()
        self.listeners: list[Listener] = []
        """Told of each use, on the reader's thread. They must not commit either."""
        self.watchers: list[Listener] = []
        """The same, and also of what a client was sent unasked."""

    def note(self, principal: Principal, memories: Sequence[Memory], *, together: bool = True) -> None:
        """Count a read. Pass `together=False` for a listing, whose neighbours have nothing in common."""
        ids = list(dict.fromkeys(memory.id for memory in memories if memory.status is Status.ACTIVE))
        now = self._core.clock()
        with self._lock:
            self._tally.reads.update(ids)
            self._tally.last.update(dict.fromkeys(ids, now))
            # Pairs become links, which a client that may not link must not bring about.
            if together and policy.may_change(principal):
                self._tally.pairs.update(combinations(sorted(ids[:_READ_TOGETHER]), 2))
        for listener in self.listeners:
            listener(principal, memories)
        self.show(principal, memories)

    def show(self, principal: Principal, memories: Sequence[Memory]) -> None:
        """Report memories that a client was sent, without counting that as use."""
        for watcher in self.watchers:
            watcher(principal, memories)

    def flush(self) -> None:
        """Write what has been counted, in one commit. If that fails, it is kept for the next time."""
        with self._lock:
            tally, self._tally = self._tally, _Tally()
        if not tally.reads:
            return
        try:
            with self._core.db.write(wait=False) as tx:
                usage.add_reads(tx, tally.reads, tally.last)
                usage.add_pairs(tx, tally.pairs, self._core.clock())
        except Unavailable:
            with self._lock:
                self._tally.reads.update(tally.reads)
                self._tally.pairs.update(tally.pairs)
                self._tally.last = tally.last | self._tally.last
            raise
