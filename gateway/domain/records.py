"""What a memory is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from ulid import ULID

GLOBAL = "global"
DEFAULT_CONFIDENCE = 0.7

_ID = re.compile(r"[0-7][0-9A-HJKMNP-TV-Z]{25}")

Scalar = str | int | float | bool
Metadata = Mapping[str, Scalar]


class MemoryType(StrEnum):
    FACT = "fact"
    PREFERENCE = "preference"
    DECISION = "decision"
    NOTE = "note"
    PROJECT = "project"
    CONTEXT = "context"
    PATTERN = "pattern"
    LESSON = "lesson"
    WARNING = "warning"
    GUIDE = "guide"
    TODO = "todo"
    ISSUE = "issue"
    SECTION = "section"


WORK = (MemoryType.TODO, MemoryType.ISSUE)


class Status(StrEnum):
    ACTIVE = "active"
    PENDING = "pending"
    SUPERSEDED = "superseded"
    TRASHED = "trashed"


class LinkType(StrEnum):
    SUPERSEDES = "supersedes"
    CONTRADICTS = "contradicts"
    SUPPORTS = "supports"
    IMPLEMENTS = "implements"
    EXTENDS = "extends"
    REFERENCES = "references"
    RELATED_TO = "related_to"


@dataclass(frozen=True, kw_only=True)
class Draft:
    """What a writer asks to store, before cleaning, redaction and checks."""

    content: str
    type: MemoryType = MemoryType.FACT
    scope: str | None = None
    title: str | None = None
    tags: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=dict)
    occurred_at: datetime | None = None
    valid_until: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Memory:
    """One stored version."""

    id: str
    seq: int
    """The store's own row number, by which the indexes know it. Never shown."""
    user_id: str
    """The owner, who in a shared scope may be neither the reader nor the author."""
    scope: str
    """As the reader names it. The pin, confidence and uses below are the reader's own too."""
    type: MemoryType
    status: Status
    title: str | None
    content: str
    tags: tuple[str, ...]
    metadata: Metadata
    source_id: str
    source: str
    created: datetime
    updated: datetime
    occurred_at: datetime
    valid_until: datetime | None = None
    """The last moment at which it holds. For a todo or an issue, when it is due."""
    approved: bool = True
    """False for a proposal that awaits a person, or that one rejected."""
    pinned: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    uses: int = 0
    last_used: datetime | None = None
    author: str | None = None
    """The user who wrote this version. None if the reader wrote it, in their own memory."""
    superseded_by: str | None = None
    conflicts_with: tuple[str, ...] = ()
    maybe_replaced_by: str | None = None
    """A newer memory that has probably outdated this one. It is a guess."""
    expired: bool = False
    overdue: bool = False
    """This and `expired` depend on the time, so `expiry.marked` sets them."""

    @property
    def attribution(self) -> str:
        """The client that wrote it, as `USER/CLIENT` if sharing is involved."""
        return f"{self.author}/{self.source}" if self.author else self.source

    @property
    def closed(self) -> bool:
        return is_closed(self.type, self.metadata)

    @property
    def recency(self) -> tuple[datetime, int]:
        """The sort key for "newer": when it occurred, and then the order of writing."""
        return self.occurred_at, self.seq

    def draft(self) -> Draft:
        """The starting point for this memory's next version."""
        return Draft(
            content=self.content,
            type=self.type,
            scope=self.scope,
            title=self.title,
            tags=self.tags,
            metadata=self.metadata,
            occurred_at=None if self.occurred_at == self.created else self.occurred_at,
            valid_until=self.valid_until,
        )


@dataclass(frozen=True)
class Link:
    source_id: str
    target_id: str
    type: LinkType
    automatic: bool = False


def is_closed(type: MemoryType, metadata: Metadata) -> bool:
    return type in WORK and metadata.get("status") == "closed"


def is_id(text: str) -> bool:
    """Whether the text is a ULID in upper case, as `new_id` writes it."""
    return _ID.fullmatch(text) is not None


def new_id() -> str:
    return str(ULID())
