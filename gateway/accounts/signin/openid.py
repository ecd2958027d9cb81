"""Sign-in through an OpenID Connect provider.

An account there opens nothing until a signed-in or invited user links it. It is then known by its issuer
and subject, and never by its e-mail address.
"""

import hmac
import logging
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from gateway.accounts import policy
from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.challenges import ChallengePurpose, Challenges
from gateway.accounts.signin.methods import SignInMethods
from gateway.accounts.signin.records import Identity, SignInKind, SignInToken
from gateway.accounts.signin.sessions import SESSION_LIFETIME, start_session
from gateway.accounts.sql import methods
from gateway.accounts.tokens import digest
from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.domain.records import new_id
from gateway.runtime.core import Core

if TYPE_CHECKING:
    from gateway.accounts.signin.provider import OpenIdProvider, ProviderAccount

CALLBACK_PATH = "/signin/oidc/callback"

_LONGEST_NAME = 320
_PURPOSES = (ChallengePurpose.OPENID, ChallengePurpose.OPENID_AGAIN, ChallengePurpose.ADD_IDENTITY)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProviderOffer:
    """What a page needs in order to offer the provider."""

    name: str
    scheme: str
    elsewhere: str | None
    """The address to open first, if the browser is at another: the provider returns only to the public one."""


class OpenId:
    def __init__(self, core: Core, challenges: Challenges, methods: SignInMethods) -> None:
        self._core = core
        self._challenges = challenges
        self._methods = methods

    def offer(self, browser: Browser) -> ProviderOffer | None:
        """None if no provider is set."""
        if not self._core.settings.oidc_issuer:
            return None
        issuer, address = urlsplit(self._core.settings.oidc_issuer), self._core.address
        is_here = address.is_public(f"{urlsplit(address.public_url).scheme}://{browser.host}")
        return ProviderOffer(issuer.hostname or "", issuer.scheme, None if is_here else address.public_url)

    def begin(self, browser: Browser, *, again: bool = False) -> str:
        """Return the provider's URL at which to sign in. `again` has it ask even someone who is signed in there."""
        purpose = ChallengePurpose.OPENID_AGAIN if again else ChallengePurpose.OPENID
        return self._begin(browser, purpose, None, again)

    def begin_link(self, browser: Browser, proof: SignInToken) -> str:
        """Return the provider's URL at which a signed-in or invited user chooses the account to link."""
        return self._begin(browser, ChallengePurpose.ADD_IDENTITY, proof, ask_again=True)

    def finish(self, browser: Browser, state: str, code: str) -> str:
        """Take the provider's answer, sign in or link as was begun, and return a new session's token."""
        provider, challenge = self._provider, self._challenges.redeem(browser, state, *_PURPOSES)
        proof = challenge.proof
        if proof and proof.kind is SignInKind.SESSION and proof.hash != digest(browser.session):
            raise Denied("This browser's session has changed, so nothing was linked. Try again.")
        if not code:
            raise Denied("The sign-in was cancelled or refused at the provider.")
        account = provider.exchange(self._redirect_uri, code, **_derived(browser, state))
        if proof:
            return self._methods.add(proof, self._identity(proof, account))
        return self._sign_in(browser, account, self._verified(account, challenge.purpose))

    def _begin(
        self, browser: Browser, purpose: ChallengePurpose, proof: SignInToken | None, ask_again: bool
    ) -> str:
        provider, offer = self._provider, self.offer(browser)
        if offer and offer.elsewhere:
            raise Invalid(f"The provider does not return to this address. Open {offer.elsewhere} instead.")
        state = self._challenges.issue(browser, purpose, proof)
        # Any `max_age` obliges a provider to say when the person signed in there.
        max_age = policy.FRESH_FOR / 2 if ask_again else SESSION_LIFETIME
        return provider.authorization_url(
            self._redirect_uri, state=state, max_age=max_age, ask_again=ask_again, **_derived(browser, state)
        )

    def _verified(self, account: "ProviderAccount", purpose: ChallengePurpose) -> datetime | None:
        """When the person last proved who they are. A provider lets a browser through for weeks after that."""
        now = self._core.clock()
        verified = min(account.authenticated, now) if account.authenticated else None
        if purpose is not ChallengePurpose.OPENID_AGAIN:
            return verified
        if not verified and not self._provider.reports_auth_time:
            return now
        if not verified or verified <= now - policy.FRESH_FOR:
            raise Denied(
                "The provider did not ask you to sign in again. Sign out there first, or use another way."
            )
        return verified

    def _sign_in(self, browser: Browser, account: "ProviderAccount", verified: datetime | None) -> str:
        now = self._core.clock()
        with self._core.db.write() as tx:
            identity = methods.identity(tx, account.issuer, digest(account.subject))
            if not identity:
                log.warning(
                    "A sign-in from %s was refused: its OpenID account is not linked.", browser.network
                )
                raise Denied(
                    "That account is not linked to a user here. Sign in another way and link it on your account"
                    " page, or ask this gateway's owner for an invitation."
                )
            methods.mark_identity_used(tx, identity.id, now)
            return start_session(tx, identity.user_id, now, verified=verified)

    def _identity(self, proof: SignInToken, account: "ProviderAccount") -> Identity:
        return Identity(
            id=new_id(),
            user_id=proof.user.id,
            name=self._core.cleaner.clean(account.name if len(account.name) <= _LONGEST_NAME else ""),
            issuer=account.issuer,
            subject_hash=digest(account.subject),
            created=self._core.clock(),
        )

    @property
    def _redirect_uri(self) -> str:
        return self._core.address.public_url + CALLBACK_PATH

    @cached_property
    def _provider(self) -> "OpenIdProvider":
        settings = self._core.settings
        if not settings.oidc_issuer or not settings.oidc_client_id:
            raise NotFound("This gateway has no OpenID provider. Its operator can set OIDC_ISSUER.")
        from gateway.accounts.signin.provider import (
            OpenIdProvider,
        )  # Slow to import, and no command needs it.

        secret = settings.oidc_client_secret.get_secret_value() if settings.oidc_client_secret else None
        return OpenIdProvider(settings.oidc_issuer, settings.oidc_client_id, secret)


def _derived(browser: Browser, state: str) -> dict[str, str]:
    """The nonce and the PKCE verifier come from the browser's cookie, so that the store holds neither."""
    key = digest(f"openid {browser.visitor}").encode()
    return {
        name: hmac.digest(key, f"{name} {state}".encode(), "sha256").hex() for name in ("nonce", "verifier")
    }
