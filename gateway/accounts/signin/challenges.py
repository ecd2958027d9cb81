"""One-time values that tie a passkey's or a provider's answer to the browser that asked for it.

They are kept in the store, so that a sign-in begun on one node can finish on another.
"""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from gateway.accounts import attempts
from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.records import SignInKind, SignInToken
from gateway.accounts.signin.sessions import find_token
from gateway.accounts.sql import challenges, signins
from gateway.accounts.tokens import digest
from gateway.domain.errors import Denied
from gateway.runtime.core import Core

CHALLENGE_LIFETIME = timedelta(minutes=10)

_EACH_LIFETIME = 60
_KEPT = 2000
_GONE = "That sign-in took too long, or was started in another browser. Try again."


class ChallengePurpose(StrEnum):
    PASSKEY = "passkey"
    ADD_PASSKEY = "add passkey"
    OPENID = "openid"
    OPENID_AGAIN = "openid again"
    ADD_IDENTITY = "add identity"


@dataclass(frozen=True)
class Challenge:
    purpose: ChallengePurpose
    proof: SignInToken | None
    """The session or invitation that is adding a sign-in method."""


class Challenges:
    def __init__(self, core: Core) -> None:
        self._db = core.db
        self._clock = core.clock

    def issue(self, browser: Browser, purpose: ChallengePurpose, proof: SignInToken | None = None) -> str:
        """Return a new challenge. A known browser has a limit of its own, which strangers cannot use up."""
        value, now = secrets.token_urlsafe(32), self._clock()
        with self._db.read() as tx:
            known = proof or find_token(tx, browser.mark, SignInKind.BROWSER, now)
        bucket = f"challenge {known.id if known else browser.network}"
        attempts.charge(
            self._db, now, "sign-ins", [attempts.Limit(bucket, _EACH_LIFETIME, CHALLENGE_LIFETIME)]
        )
        with self._db.write(wait=False) as tx:
            challenges.prune(tx, now, _KEPT - 1)
            proof_hash = proof.hash if proof else None
            challenges.add(tx, _key(browser, value), purpose, proof_hash, now + CHALLENGE_LIFETIME)
        return value

    def redeem(self, browser: Browser, value: str, *purposes: ChallengePurpose) -> Challenge:
        """Use a challenge up, whatever comes of its answer."""
        key, now = _key(browser, value), self._clock()
        with self._db.read() as tx:  # A made-up one is refused without taking the write lock.
            row = challenges.get(tx, key, now)
        if not row or row[0] not in purposes:
            raise Denied(_GONE)
        purpose, proof_hash = row
        with self._db.write(wait=False) as tx:
            unused = challenges.delete(tx, key)
            proof = signins.get(tx, proof_hash, now) if proof_hash else None
        if not unused:
            raise Denied(_GONE)
        if proof_hash and not proof:
            raise Denied("The session or invitation that began this has ended, so nothing was changed.")
        return Challenge(ChallengePurpose(purpose), proof)


def _key(browser: Browser, value: str) -> str:
    return digest(digest(browser.visitor) + value)
