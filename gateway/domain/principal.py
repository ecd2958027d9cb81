"""Who is calling, and what their credential allows."""

from dataclasses import dataclass
from enum import StrEnum

from gateway.domain.errors import Denied
from gateway.domain.records import GLOBAL
from gateway.domain.scopes import within

OWNER = "owner"


class ToolSet(StrEnum):
    MEMORY = "memory"
    LEARNING = "learning"
    CODE = "code"


class Brief(StrEnum):
    OFF = "off"
    PINNED = "pinned"
    AUTO = "auto"


@dataclass(frozen=True, kw_only=True)
class Grant:
    read_only: bool = False
    scopes: tuple[str, ...] = ()
    """Empty allows every scope."""
    tool_sets: tuple[ToolSet, ...] = (ToolSet.MEMORY, ToolSet.LEARNING)
    review: bool = False
    brief: Brief = Brief.PINNED

    @property
    def default_scope(self) -> str:
        return self.scopes[0] if self.scopes else GLOBAL

    @property
    def may_change(self) -> bool:
        """Whether what it writes takes effect at once."""
        return not (self.read_only or self.review)

    def allows(self, scope: str) -> bool:
        return not self.scopes or any(within(scope, allowed) for allowed in self.scopes)


@dataclass(frozen=True, kw_only=True)
class Principal:
    user_id: str
    client_id: str
    name: str
    grant: Grant
    person: bool = False
    """True at the command line and in the dashboard; never for a token."""
    project: str | None = None
    """The scope of the project that the client has open, if it said so and may read it."""

    def require_scope(self, scope: str) -> None:
        if not self.grant.allows(scope):
            raise Denied("This client may not use that scope. Leave scope out, or pick one from list_scopes.")

    def require_tool_set(self, tool_set: ToolSet, *alternatives: ToolSet) -> None:
        if {tool_set, *alternatives}.isdisjoint(self.grant.tool_sets):
            raise Denied(
                f"This client lacks the {tool_set} tools. Its owner can add them with `client set --tools`."
            )

    def require_code_context(self) -> None:
        """The code index and the developer profile feed tools of both sets, so either opens them."""
        self.require_tool_set(ToolSet.CODE, ToolSet.MEMORY)

    def require_write(self) -> None:
        """For a write that can wait in the inbox."""
        if self.grant.read_only:
            raise Denied(
                "This client is read-only. Its owner can change that with `client set --read-write`."
            )

    def require_change(self) -> None:
        """For a change that takes effect at once, which a client under review may not make."""
        self.require_write()
        if self.grant.review:
            raise Denied("This client may only propose memories and new versions. Ask the user to do this.")

    def require_person(self) -> None:
        if not self.person:
            raise Denied("Only a person can do this, in the dashboard or at the command line.")
