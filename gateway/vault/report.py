"""What one sync did."""

from collections import Counter
from dataclasses import dataclass, field

from gateway.transfer.bundle import Problem


@dataclass
class SyncReport:
    sent: Counter[str] = field(default_factory=Counter)
    """Changes made in the store, by kind."""
    written: int = 0
    """Files written or moved."""
    conflicts: list[str] = field(default_factory=list)
    redacted: dict[str, list[str]] = field(default_factory=dict)
    """For each file that holds secrets, their kinds."""
    notes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """What could not be read in files that were stored all the same."""
    problems: list[Problem] = field(default_factory=list)
