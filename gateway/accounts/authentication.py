"""Turns a token into a principal. The store is asked every time, so a revocation holds at once."""

from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Protocol

from gateway.accounts import policy
from gateway.accounts.attempts import network
from gateway.accounts.rate_limits import RateLimiter
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.sql import clients
from gateway.accounts.tokens import digest
from gateway.db.database import Transaction
from gateway.domain.errors import Throttled
from gateway.domain.principal import Principal
from gateway.domain.zones import zone
from gateway.runtime.core import Core
from gateway.runtime.write_behind import WriteBehind

_GUESSES_A_MINUTE = 30
_KNOWN_KEPT = 10_000
_DEAD_TOKENS_KEPT = timedelta(days=90)


class TokenUse(Enum):
    """Where a token was shown. An OAuth token opens only the resource that it was issued for."""

    SECRET_URL = auto()
    MCP = auto()
    OTHER = auto()


class RefusalCounter(Protocol):
    def refused(self, reason: str) -> None: ...

    def throttled(self) -> None: ...


class Authenticator:
    def __init__(self, core: Core, metrics: RefusalCounter) -> None:
        self._core = core
        self._metrics = metrics
        self._calls = RateLimiter(core.settings.rate_limit) if core.settings.rate_limit else None
        self._guesses = RateLimiter(_GUESSES_A_MINUTE)
        self._seen = WriteBehind(core.db, self._store_seen)
        self.flush = self._seen.flush
        self._known: set[str] = set()

    def is_known(self, token: str) -> bool:
        """Whether this process has accepted the token before. It only picks a queue, and grants nothing."""
        return digest(token) in self._known

    def authenticate(self, token: str, peer: str, use: TokenUse = TokenUse.OTHER) -> Principal | None:
        """Who holds the token, or None. Raises `Throttled` past a client's rate or a peer's wrong guesses.

        Only a token that was never issued counts as a guess. All clients behind a tunnel can share one
        address, and one whose token has expired must hear so, in order to refresh it.
        """
        now = self._core.clock()
        with self._core.db.read() as tx:
            held = clients.holder(tx, digest(token))
            shares = shares_sql.accepted_by(tx, held[0].user_id) if held else []
        if not held:
            self._metrics.refused("unknown")
            if wait := self._guesses.spend(network(peer), now):
                raise Throttled(f"Too many wrong tokens from this address. Try again in {wait} s.", wait)
            return None
        client, issued, timezone = held
        if refusal := self._refusal(client.state(now), issued, now, use):
            self._metrics.refused(refusal)
            return None
        if self._calls and (wait := self._calls.spend(client.id, now)):
            self._metrics.throttled()
            limit = self._core.settings.rate_limit
            raise Throttled(
                f"This client is over its rate limit of {limit} calls a minute. Try again in {wait} s.", wait
            )
        self._seen.add((client.id, now))
        if len(self._known) > _KNOWN_KEPT:
            self._known.clear()
        self._known.add(issued.hash)
        return client.principal(
            zone=zone(timezone or self._core.settings.timezone), shares=policy.shared_scopes(client, shares)
        )

    def _store_seen(self, tx: Transaction, seen: list[tuple[str, datetime]]) -> None:
        clients.mark_used(tx, dict(seen))
        clients.delete_expired_tokens(tx, self._core.clock() - _DEAD_TOKENS_KEPT)

    def _refusal(self, state: str, token: clients.Token, now: datetime, use: TokenUse) -> str | None:
        if state != "active":
            return state
        if token.expires and token.expires <= now:
            return "expired"
        modes = self._core.settings.auth_modes
        if token.resource is None:
            usable = "url" in modes or use is not TokenUse.SECRET_URL
        else:
            usable = (
                "oauth" in modes and use is TokenUse.MCP and token.resource == self._core.address.resource
            )
        return None if usable else "misplaced"
