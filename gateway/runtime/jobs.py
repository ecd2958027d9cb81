"""Work that a serving process repeats in the background."""

import logging
import sched
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from gateway.db.database import Database
from gateway.domain.errors import GatewayError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    name: str
    seconds: float
    run: Callable[[], object]
    flushes: bool = False
    """It stores what this process has gathered, so every node runs it, and once more on the way out.
    Other jobs run on one node at a time."""


@contextmanager
def running(db: Database, jobs: Sequence[Job]) -> Iterator[None]:
    stopping = threading.Event()
    schedule = sched.scheduler()

    def repeat(job: Job, reported: str | None = None) -> None:
        problem = _run(db, job, reported)
        schedule.enter(job.seconds, 0, repeat, (job, problem))

    def work() -> None:
        while not stopping.wait(schedule.run(blocking=False)):
            pass

    for job in jobs:
        # A gateway that is restarted often must still get to its rare jobs.
        schedule.enter(min(job.seconds, 60), 0, repeat, (job,))
    worker = threading.Thread(target=work, name="jobs", daemon=True)
    worker.start()
    try:
        yield
    finally:
        stopping.set()
        worker.join()
        for job in jobs:
            if job.flushes:
                _run(db, job)


def _run(db: Database, job: Job, reported: str | None = None) -> str | None:
    """Give what the job must wait for. That is logged once, not on every try of a long outage."""
    try:
        with nullcontext(True) if job.flushes else db.lock(job.name) as mine:
            if mine:
                job.run()
    except GatewayError as error:
        if str(error) != reported:
            log.warning("The %s job must wait. %s", job.name, error)
        return str(error)
    except Exception:
        log.exception("The %s job failed", job.name)
    return None
