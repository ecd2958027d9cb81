"""Users, and the clients that hold their credentials."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from enum import StrEnum

from gateway.domain.principal import Grant, Principal
from gateway.domain.sharing import SharedScope

ScopeSizes = Callable[[Principal], Mapping[str, int]]
"""Gives the number of active memories in each scope."""


class ClientKind(StrEnum):
    TOKEN = "token"
    OAUTH = "oauth"
    LOCAL = "local"
    """No credential: a name for what is done at the command line or in the dashboard, or was imported."""


@dataclass(frozen=True, kw_only=True)
class User:
    id: str
    name: str
    created: datetime
    password_hash: str | None = None


@dataclass(frozen=True, kw_only=True)
class Client:
    id: str
    user_id: str
    name: str
    kind: ClientKind
    grant: Grant
    created: datetime
    expires: datetime | None = None
    revoked: datetime | None = None
    last_used: datetime | None = None

    def state(self, now: datetime) -> str:
        if self.revoked:
            return "revoked"
        return "expired" if self.expires and self.expires <= now else "active"

    def principal(
        self, *, person: bool = False, zone: tzinfo = UTC, shares: tuple[SharedScope, ...] = ()
    ) -> Principal:
        return Principal(
            user_id=self.user_id,
            client_id=self.id,
            name=self.name,
            grant=self.grant,
            person=person,
            zone=zone,
            shares=shares,
        )
