"""A buffer for bookkeeping that is stored later, in batches, so that a read commits nothing."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Generic, TypeVar

from gateway.db.database import Database, Transaction
from gateway.domain.errors import Unavailable

T = TypeVar("T")

_MOST_WAITING = 100_000
_RECORDING = ContextVar("recording", default=True)


@contextmanager
def unrecorded() -> Iterator[None]:
    """Drop all the bookkeeping of the reads in the block, so that they leave no trace."""
    token = _RECORDING.set(False)
    try:
        yield
    finally:
        _RECORDING.reset(token)


class WriteBehind(Generic[T]):
    """Safe to share between threads. Past its size, as in a long outage, the oldest items are dropped."""

    def __init__(self, db: Database, store: Callable[[Transaction, list[T]], None]) -> None:
        self._db = db
        self._store = store
        self._waiting: deque[T] = deque(maxlen=_MOST_WAITING)
        self._adding = threading.Lock()
        self._flushing = threading.Lock()

    def add(self, item: T) -> None:
        if _RECORDING.get():
            with self._adding:
                self._waiting.append(item)

    def flush(self) -> None:
        """Store all that was added so far, in a transaction of its own. If the store is down, keep it."""
        with self._flushing:
            with self._adding:
                batch = list(self._waiting)
                self._waiting.clear()
            if not batch:
                return
            try:
                with self._db.write(wait=False) as tx:
                    self._store(tx, batch)
            except Unavailable:
                with self._adding:
                    self._waiting = deque([*batch, *self._waiting], maxlen=_MOST_WAITING)
                raise

    def flush_if_possible(self) -> None:
        """For a reader that wants the latest figures, but must still answer on a full disk."""
        with suppress(Unavailable):
            self.flush()
