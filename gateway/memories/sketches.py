"""A light view of a memory, for work that looks at all of them."""

from dataclasses import dataclass
from datetime import datetime

from gateway.domain.records import MemoryType


@dataclass(frozen=True, slots=True)
class Sketch:
    id: str
    scope: str
    type: MemoryType
    source: str
    title: str | None
    opening: str
    whole: bool
    """Whether the opening is all of the content."""
    details: str
    """Equal for two memories that have the same metadata and the same stated date."""
    closed: bool
    pinned: bool
    confidence: float
    uses: int
    created: datetime
    updated: datetime
    last_used: datetime | None
