"""Checks from a listing that a generation's files still form an unbroken chain of transactions.

Litestream goes on reporting success after files that it uploaded have been deleted. Each of its files is
named by the range of transactions in it. Level 0 has one for each sync, levels 1 to 3 merge the level
below, and level 9 holds snapshots.
"""

import re

from gateway.domain.errors import Unavailable
from gateway.replication.backends.interface import Backend

_SNAPSHOTS = 9
_LEVELS = (3, 2, 1, 0)
_FILE = re.compile(r"([0-9a-f]{16})-([0-9a-f]{16})\.ltx")


class FilesMissing(Unavailable):
    """The replica has lost files that a restore of its latest state needs."""

    def __init__(self, url: str) -> None:
        super().__init__(
            f"The replica {url} has lost files that a restore needs. `serve`, or the next write, uploads the"
            " store again. Find what deleted them, such as a bucket's lifecycle rule."
        )


def reaches(backend: Backend, folder: str, txid: int) -> bool:
    """Whether the generation in `folder` has the files to restore transaction `txid`."""
    # A compaction between two listings can hide a range from both, so a gap must be seen twice.
    return any(_last_restorable(backend, folder, txid) >= txid for _ in range(2))


def _last_restorable(backend: Backend, folder: str, wanted: int) -> int:
    """Follow the chain from the newest snapshot, as a restore does, and stop once it reaches `wanted`."""
    reached = max((last for _, last in _ranges(backend, folder, _SNAPSHOTS, 0)), default=0)
    merged = 0
    for level in _LEVELS:
        if reached >= wanted:
            break
        # What a higher level has merged is not listed again: level 1 can hold 80,000 files.
        for first, last in _ranges(backend, folder, level, merged):
            if first <= reached + 1:
                reached, merged = max(reached, last), max(merged, last)
    return reached


def _ranges(backend: Backend, folder: str, level: int, after: int) -> list[tuple[int, int]]:
    names = backend.ltx_files(folder, level, after=f"{after + 1:016x}")
    return sorted((int(match[1], 16), int(match[2], 16)) for match in map(_FILE.fullmatch, names) if match)
