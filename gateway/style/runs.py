"""Training runs, and when they are due."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import StrEnum

from gateway.domain.times import Clock

WEEK = timedelta(weeks=1)
_A_SUNDAY_AT_TWO = datetime(2023, 1, 1, 2, tzinfo=UTC)


class RunStatus(StrEnum):
    RUNNING = "running"
    PROMOTED = "promoted"
    FAILED_EVAL = "failed_eval"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Run:
    id: str
    started: datetime
    status: RunStatus
    base_model: str
    through: int
    """The number of the last completion that it could see."""
    trained_on: int
    held_out: int
    baseline_loss: float | None = None
    """Of the adapter that was active, or else the base model, on the same held-out samples."""
    loss: float | None = None
    device: str | None = None


@dataclass(frozen=True)
class TrainingStatus:
    """Where one user's adapter stands."""

    samples: int
    new_samples: int
    """Since the last run that came to a verdict."""
    waiting_for: str | None
    """The gate that is still shut."""
    active: Run | None
    previous: Run | None
    runs: list[Run]


def beats(loss: float, baseline: float, margin: float) -> bool:
    """False for a run that diverged, whose loss is not a number."""
    return loss < baseline and baseline - loss >= margin - 1e-9


def last_slot(now: datetime) -> datetime:
    """The latest Sunday, 02:00 UTC."""
    return now - (now - _A_SUNDAY_AT_TWO) % WEEK


def weekly(
    clock: Clock,
    last_run: datetime | None,
    announce: Callable[[str], None],
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[None]:
    """Yields once for each slot. One that passed while the machine was off is made up at once."""
    due = last_slot(last_run or clock()) + WEEK
    while True:
        if clock() < due:
            announce(f"The next run is on {due:%A %Y-%m-%d at %H:%M} UTC.")
        # In short naps: a long sleep does not count the time for which a laptop was shut.
        while (left := (due - clock()).total_seconds()) > 0:
            sleep(min(left, 60))
        yield
        due = last_slot(clock()) + WEEK
