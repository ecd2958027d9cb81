"""What an undo did to each memory, or had to leave."""

from dataclasses import dataclass
from enum import StrEnum

from gateway.domain.records import Memory


class UndoResult(StrEnum):
    TRASHED = "trashed"
    RESTORED = "restored"
    SUPERSEDED = "superseded"
    PENDING = "pending"
    ADJUSTED = "adjusted"
    """Its tags, pin or confidence are as they were."""
    LINKED = "linked"
    UNLINKED = "unlinked"
    REOPENED = "reopened"
    """A conflict or a suggestion about it is open again."""
    KEPT = "kept"
    """It has been changed since, so it stays as it is."""
    FORGOTTEN = "forgotten"
    """It would have come back, but somebody has put it in the trash since."""

    @property
    def is_left(self) -> bool:
        return self in (UndoResult.KEPT, UndoResult.FORGOTTEN)


@dataclass(frozen=True)
class UndoEffect:
    result: UndoResult
    memory: Memory
    other: Memory | None = None
