"""Separate thread limits for work that needs no credential, so that a flood of it delays nothing else."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")


class ThreadLimit:
    """Runs work on at most `threads` threads, which do not count against the shared pool."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._limiter: RunVar[CapacityLimiter] = RunVar("limiter")  # A limiter belongs to one event loop.

    async def run(self, work: Callable[..., T], *arguments: object) -> T:
        if (limiter := self._limiter.get(None)) is None:
            self._limiter.set(limiter := CapacityLimiter(self._threads))
        return await to_thread.run_sync(work, *arguments, limiter=limiter)
