"""Rate limits, counted in this process."""

import math
import threading
from datetime import datetime

_MOST_KEYS = 10_000


class RateLimiter:
    """A token bucket for each key: it holds `limit`, and refills over `seconds`."""

    def __init__(self, limit: int, seconds: float = 60) -> None:
        self._limit = limit
        self._rate = limit / seconds
        self._levels: dict[str, tuple[float, datetime]] = {}
        self._lock = threading.Lock()

    def spend(self, key: str, now: datetime) -> int:
        """Take one from the key's bucket. Return 0, or if it is empty the seconds to wait."""
        with self._lock:
            level, then = self._levels.pop(key, (self._limit, now))
            level = min(level + max((now - then).total_seconds(), 0) * self._rate, self._limit)
            self._levels[key] = (level - 1 if level >= 1 else level, now)
            if len(self._levels) > _MOST_KEYS:
                del self._levels[next(iter(self._levels))]
        return 0 if level >= 1 else math.ceil((1 - level) / self._rate)
