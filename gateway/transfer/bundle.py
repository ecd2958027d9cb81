"""What every reader gives and the export writes: records that belong to no store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from gateway.domain.errors import Denied, Invalid
from gateway.domain.records import DEFAULT_CONFIDENCE, Draft, LinkType, Status
from gateway.learning.guides.records import TaskOutcome, TrackRecord
from gateway.learning.sessions.records import AttemptOutcome


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One memory."""

    draft: Draft
    where: str = ""
    key: str | None = None
    """What the source's own links call it."""
    id: str | None = None
    """A ULID to keep."""
    status: Status | None = None
    """None leaves it to the links: superseded if something supersedes it, and otherwise active."""
    rejected: bool = False
    source: str | None = None
    created: datetime | None = None
    modified: datetime | None = None
    """Its file's time, which stands in for `created` but does not tell two memories apart."""
    updated: datetime | None = None
    pinned: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    uses: int = 0
    last_used: datetime | None = None
    outcomes: TrackRecord | None = None
    proposes: tuple[str, ...] = ()
    """The keys of what it will supersede once approved."""
    formerly: Draft | None = None
    """What release 1.0.0 made of the same record, if that differs. A stored copy of it is replaced."""


@dataclass(frozen=True)
class Relation:
    """A link between two keys. With the type `supersedes`, the source is the target's next version."""

    source: str
    type: LinkType
    target: str
    where: str = ""
    automatic: bool = False
    at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class AttemptEntry:
    approach: str
    outcome: AttemptOutcome
    id: str | None = None
    reason: str | None = None
    created: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class SessionEntry:
    started: datetime
    where: str = ""
    key: str | None = None
    id: str | None = None
    source: str | None = None
    scope: str | None = None
    task: str | None = None
    active: datetime | None = None
    ended: datetime | None = None
    outcome: TaskOutcome | None = None
    unreviewed: bool = False
    attempts: tuple[AttemptEntry, ...] = ()


@dataclass(frozen=True)
class Problem:
    where: str
    cause: str

    def position(self) -> tuple[str, int]:
        """For sorting, with line 9 before line 10."""
        place, _, number = self.where.rpartition(" ")
        return (place, int(number)) if number.isdecimal() else (self.where, 0)

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}"


@dataclass
class Bundle:
    format: str
    entries: list[Entry] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    sessions: list[SessionEntry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """What could not be read in records that were taken in all the same."""
    notes: list[str] = field(default_factory=list)
    """What was left out on purpose."""


@contextmanager
def noting(problems: list[Problem], where: str) -> Iterator[None]:
    """Turn one record's failure into a problem, so that the other records still count."""
    try:
        yield
    except (Invalid, Denied) as error:
        problems.append(Problem(where, str(error)))
