"""What a reader can ask for."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from gateway.domain.records import MemoryType, Metadata


class Mode(StrEnum):
    HYBRID = "hybrid"
    KEYWORD = "keyword"
    SEMANTIC = "semantic"


class Follow(StrEnum):
    """What to do about versions that have been superseded."""

    ACTIVE = "active"
    """Leave them out."""
    LATEST = "latest"
    """Give the current version in their place."""
    FULL_HISTORY = "full_history"
    """Give every version, oldest first."""
    ALL = "all"
    """Give each match as it is, the trash included."""


@dataclass(frozen=True, kw_only=True)
class Query:
    text: str | None = None
    scope: str | None = None
    type: MemoryType | None = None
    tags: tuple[str, ...] = ()
    tags_any: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=dict)
    after: datetime | None = None
    before: datetime | None = None
    as_of: datetime | None = None
    follow: Follow | None = None
    """By default `LATEST`, or with `as_of` the versions of that time."""
    mode: Mode = Mode.HYBRID
    limit: int = 10
    trim: bool = False
    """Whether the first page ends early, where matches become much weaker than the best."""
    cursor: str | None = None

    @property
    def following(self) -> Follow:
        return self.follow or (Follow.ACTIVE if self.as_of else Follow.LATEST)
