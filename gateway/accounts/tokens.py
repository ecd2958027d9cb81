"""Tokens: 256 random bits, of which the store keeps a digest."""

import secrets
from hashlib import sha256

PREFIX = "mgw_"


def new_token() -> str:
    return PREFIX + secrets.token_urlsafe(32)


def digest(token: str) -> str:
    """A plain hash is enough, since a token cannot be guessed."""
    return sha256(token.encode(errors="replace")).hexdigest()
