"""Shared scopes. The owner keeps a scope's name, and a member calls it `shared:OWNER/SCOPE`."""

from dataclasses import dataclass
from enum import StrEnum

SHARED = "shared:"
"""No stored scope has a colon, so a name that starts with this is never the caller's own."""


class Role(StrEnum):
    READER = "reader"
    WRITER = "writer"


@dataclass(frozen=True, kw_only=True)
class SharedScope:
    """A part of another user's memory that a principal may read."""

    owner_id: str
    owner: str
    scope: str
    """As its owner names it."""
    role: Role
    review: bool = False
    """Whether the member's writes wait for the owner's approval."""
    project: str | None = None
    """The member's own scope that it is tied to."""

    @property
    def name(self) -> str:
        return shared_name(self.owner, self.scope)


def shared_name(owner: str, scope: str) -> str:
    return f"{SHARED}{owner}/{scope}"


def is_shared(scope: str) -> bool:
    return scope.startswith(SHARED)


def split_name(scope: str) -> tuple[str | None, str]:
    """Split a scope's name into its owner, or None for the caller's own, and the scope as it is stored."""
    if not is_shared(scope):
        return None, scope
    owner, _, stored = scope.removeprefix(SHARED).partition("/")
    return owner, stored


def same_owner(scope: str, other: str) -> bool:
    return split_name(scope)[0] == split_name(other)[0]
