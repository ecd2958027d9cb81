"""What a folder and a gateway say to each other, in one process or over HTTP."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from gateway.transfer.markdown.pages import Page

BATCH = 100
"""The most edits, links or ids in one call."""


@dataclass(frozen=True)
class Greeting:
    user_id: str
    known: bool
    """Whether this folder has held files of this user's before."""
    alone: bool = False
    """Whether it is also the only one that has, on any device."""


@dataclass(frozen=True)
class Index:
    mark: str
    """Differs whenever `revisions` does."""
    revisions: dict[str, str]
    """For each memory's id, a digest of all that can change about it."""


@dataclass(frozen=True)
class PageEdit:
    before: Page | None
    """The file when it was last in step, abridged. None for one that is new here."""
    after: Page | None
    """None for a deleted file."""
    distinct: bool = False
    """Make a new memory, even if one has the same text."""


class EditResult(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    CONFLICT = "conflict"
    TRASHED = "trashed"
    UNCHANGED = "unchanged"
    KEPT = "kept"
    """The file was deleted, but its memory has changed since."""
    REFUSED = "refused"


@dataclass(frozen=True)
class EditReceipt:
    result: EditResult
    seen: Page | None = None
    """The file as the store took it, redacted and abridged, with the id of the memory that it now is."""
    redacted: tuple[str, ...] = ()
    reason: str = ""
    """Why it was refused, or why the file's text was not taken as an edit."""


@dataclass(frozen=True)
class Relink:
    id: str
    key: str
    target_id: str
    remove: bool = False


class Gateway(Protocol):
    """One credential's view of a store. Repeating any call does no harm."""

    def greet(self, folder: str, filled: bool) -> Greeting:
        """`folder` is a digest of the machine and path. `filled` records that it holds files."""

    def mark(self) -> str: ...

    def index(self) -> Index: ...

    def pages(self, ids: Sequence[str]) -> list[Page]:
        """Those that exist and may be read."""

    def withdrawn(self, pages: Sequence[Page]) -> list[str]:
        """Of abridged pages that the index lacks, the ids of those that were purged or are now out of reach."""

    def edit(self, edits: Sequence[PageEdit]) -> list[EditReceipt]: ...

    def relink(self, links: Sequence[Relink]) -> list[str | None]:
        """For each, why it was refused, or None."""
