"""Browser sessions and links, and the passkeys and OpenID identities with which users sign in."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from gateway.accounts.records import User
from gateway.safety.cleaning import Clean


class SignInKind(StrEnum):
    SESSION = "session"
    LINK = "link"
    """Starts one session."""
    INVITATION = "invitation"
    """Sets up one sign-in method, which replaces all that the user had."""
    BROWSER = "browser"
    """Marks a browser that has signed in before. It opens nothing."""


@dataclass(frozen=True, kw_only=True)
class SignInToken:
    """What the store knows of a token that was given to a browser."""

    hash: str
    kind: SignInKind
    user: User
    expires: datetime
    created: datetime | None = None
    verified: datetime | None = None
    """When the user of a session last proved who they are, if that is known."""
    browser: str | None = None
    """Describes the browser that holds a session, or in which an invitation was made."""
    network: str | None = None

    @property
    def id(self) -> str:
        return self.hash[:16]


@dataclass(frozen=True, kw_only=True)
class Passkey:
    id: str
    user_id: str
    name: Clean
    host: str
    credential_id: bytes
    public_key: bytes
    sign_count: int
    created: datetime
    last_used: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Identity:
    """An account at an OpenID provider. Its issuer and subject identify it, and `name` is only shown."""

    id: str
    user_id: str
    name: Clean
    issuer: str
    subject_hash: str
    created: datetime
    last_used: datetime | None = None
