"""A share, from the offer to its end."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from gateway.domain.sharing import Role, shared_name


class ShareState(StrEnum):
    OFFERED = "offered"
    ACCEPTED = "accepted"
    DECLINED = "declined"
    LEFT = "left"
    REMOVED = "removed"


@dataclass(frozen=True, kw_only=True)
class Share:
    """One scope of one owner, offered to one member. An ended share stays ended: a new offer is a new one."""

    id: str
    owner_id: str
    owner: str
    member_id: str
    member: str
    scope: str
    role: Role
    review: bool
    state: ShareState
    client_ids: tuple[str, ...] | None = None
    """The member's clients that see it. None stands for those that have all scopes."""
    project: str | None = None
    """The member's own scope that it is tied to."""
    created: datetime
    changed: datetime

    @property
    def name(self) -> str:
        """What the member calls it."""
        return shared_name(self.owner, self.scope)

    @property
    def ended(self) -> bool:
        return self.state not in (ShareState.OFFERED, ShareState.ACCEPTED)

    @property
    def under_review(self) -> bool:
        return self.role is Role.WRITER and self.review

    @property
    def terms(self) -> str:
        """The member's role, in words."""
        return "writer under review" if self.under_review else self.role


@dataclass(frozen=True)
class Preferences:
    """What a member chooses about a share. The owner sees neither."""

    client_ids: Sequence[str] | None = None
    """The clients that see it. None stands for those that have all scopes."""
    project: str | None = None
    """The member's own scope whose briefings and searches include it."""
