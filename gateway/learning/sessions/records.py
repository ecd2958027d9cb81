"""A session is one client's work on one task, with the approaches that it tried."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from gateway.learning.guides.records import TaskOutcome

IDLE = timedelta(minutes=30)
"""How long an implicit session outlives its last call."""
ABANDONED = timedelta(hours=24)
"""The same for a session that was started by name, whose work may pause for a meeting or a night."""


class AttemptOutcome(StrEnum):
    REJECTED = "rejected"
    PARTIAL = "partial"
    PROMISING = "promising"


@dataclass(frozen=True, kw_only=True)
class Session:
    id: str
    client_id: str
    client: str
    scope: str
    task: str | None
    """None for an implicit session."""
    started: datetime
    active: datetime
    ended: datetime | None = None
    outcome: TaskOutcome | None = None
    """None while it is open, and after it ended by lying idle."""
    attempts: int = 0

    def over(self, now: datetime) -> bool:
        return self.ended is not None or now - self.active >= (IDLE if self.task is None else ABANDONED)


@dataclass(frozen=True, kw_only=True)
class Attempt:
    id: str
    session_id: str
    approach: str
    outcome: AttemptOutcome
    reason: str | None
    created: datetime


@dataclass(frozen=True)
class DeadEnd:
    attempt: Attempt
    session: Session


@dataclass(frozen=True, kw_only=True)
class SessionStats:
    total: int
    open: int
    by_outcome: Mapping[TaskOutcome, int]
    attempts: int
    dead_ends: int
