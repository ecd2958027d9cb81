"""Lets threads that mostly run Python take turns, without letting a slow one hold up the rest."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    """A lock for speed only: it protects no data.

    SQLite and NumPy release the GIL for each short step. Threads that run side by side hand it over at every
    one, which costs more than the steps themselves.
    """

    def __init__(self, seconds: float) -> None:
        """A thread goes ahead out of turn once it has waited for `seconds` behind the same one."""
        self._seconds = seconds
        self._lock = threading.Lock()
        self._taken = 0

    @contextmanager
    def take(self) -> Iterator[None]:
        mine = self._wait()
        try:
            yield
        finally:
            if mine:
                self._lock.release()

    def _wait(self) -> bool:
        seen = None
        while seen != self._taken:
            seen = self._taken
            if self._lock.acquire(timeout=self._seconds):
                self._taken += 1
                return True
        return False
