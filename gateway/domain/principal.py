"""Who is calling, and what their credential grants. `accounts/policy.py` decides what that allows."""

from dataclasses import dataclass
from datetime import UTC, tzinfo
from enum import StrEnum

from gateway.domain.sharing import SharedScope

OWNER = "owner"


class ToolSet(StrEnum):
    MEMORY = "memory"
    LEARNING = "learning"
    CODE = "code"
    HISTORY = "history"
    """Never a default: only a person's own choice gives it to a credential."""


class Brief(StrEnum):
    OFF = "off"
    PINNED = "pinned"
    AUTO = "auto"

    @classmethod
    def usual_for(cls, client_name: str) -> "Brief":
        """ChatGPT keeps its copy of the tool list until someone presses Refresh, so a briefing goes stale."""
        return cls.OFF if "chatgpt" in client_name.lower().replace(" ", "") else cls.PINNED


@dataclass(frozen=True, kw_only=True)
class Grant:
    read_only: bool = False
    scopes: tuple[str, ...] = ()
    """Empty allows every scope."""
    tool_sets: tuple[ToolSet, ...] = (ToolSet.MEMORY, ToolSet.LEARNING)
    review: bool = False
    brief: Brief = Brief.PINNED


@dataclass(frozen=True, kw_only=True)
class Principal:
    user_id: str
    client_id: str
    name: str
    grant: Grant
    person: bool = False
    """True at the command line and in the dashboard; never for a token."""
    zone: tzinfo = UTC
    """The user's time zone."""
    shares: tuple[SharedScope, ...] = ()
    """What other users have shared, as far as this caller sees it. Read afresh for each request."""
    project: str | None = None
    """The scope of the project that the client has open, if it said so and may read it."""
