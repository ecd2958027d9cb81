"""Browser sessions, and starting one with a password or a one-time link."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from gateway.accounts import attempts, policy
from gateway.accounts.attempts import Limit
from gateway.accounts.clients import Clients
from gateway.accounts.names import find_user, user_name
from gateway.accounts.passwords import verify_password
from gateway.accounts.signin.browsers import Browser
from gateway.accounts.signin.records import SignInKind, SignInToken
from gateway.accounts.sql import methods, signins, throttles, users
from gateway.accounts.tokens import digest, new_token
from gateway.db.database import Transaction
from gateway.domain.errors import Denied
from gateway.domain.principal import Principal
from gateway.runtime.core import Core

LINK_PATH = "/signin/link"
INVITATION_PATH = "/signin/invitation"
SESSION_LIFETIME = timedelta(days=14)
BROWSER_LIFETIME = timedelta(days=365)
INVITATION_LIFETIME = timedelta(days=7)

_LIFETIMES = {
    SignInKind.SESSION: SESSION_LIFETIME,
    SignInKind.LINK: timedelta(minutes=10),
    SignInKind.INVITATION: INVITATION_LIFETIME,
    SignInKind.BROWSER: BROWSER_LIFETIME,
}
_WINDOW = timedelta(minutes=15)
_GUESSES = 8
_WRONG = "That user name and password do not match."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SignInAttempt:
    name: str
    network: str
    limits: list[Limit]


class SignIn:
    def __init__(self, core: Core, clients: Clients) -> None:
        self._core = core
        self._clients = clients

    def is_set_up(self) -> bool:
        """Whether anybody has a password, a passkey or a linked account yet."""
        with self._core.db.read() as tx:
            return any(user.password_hash for user in users.every(tx)) or bool(methods.every(tx))

    def has_password(self) -> bool:
        """Whether anybody has one."""
        with self._core.db.read() as tx:
            return any(user.password_hash for user in users.every(tx))

    def sole_user(self) -> str:
        """The user's name if there is only one, with which to fill in the sign-in form."""
        with self._core.db.read() as tx:
            everybody = users.every(tx)
        return everybody[0].name if len(everybody) == 1 else ""

    def attempt(self, name: str, peer: str, browser: str = "") -> SignInAttempt:
        """Count a try at a password, or refuse it. This is quick, and checking the password is not.

        A browser in which that user has signed in before has a limit of its own, which no stranger can use up.
        """
        name, network = user_name(name), attempts.network(peer)
        known = self._token(browser, SignInKind.BROWSER)
        if known and known.user.name == name:
            limits = [Limit(f"password in {digest(browser)}", _GUESSES, _WINDOW)]
        else:
            limits = _limits(name, network)
        attempts.charge(self._core.db, self._core.clock(), "wrong passwords", limits)
        return SignInAttempt(name, network, limits)

    def with_password(self, attempt: SignInAttempt, password: str) -> str:
        """Check the password, start a session, and return its token."""
        with self._core.db.read() as tx:
            user = find_user(tx, attempt.name)
        if not verify_password(password, user.password_hash if user else None) or not user:
            log.warning("A sign-in from %s was refused.", attempt.network)
            raise Denied(_WRONG)
        with self._core.db.write() as tx:
            if users.get(tx, user.id) != user:  # The password changed while this one was being checked.
                raise Denied(_WRONG)
            for limit in attempt.limits:
                throttles.uncount(tx, limit.bucket)
            return start_session(tx, user.id, self._core.clock(), verified=self._core.clock())

    def link(self, user_id: str) -> str:
        """Return a URL that signs the user in once. Only the command line may ask for one."""
        with self._core.db.write() as tx:
            token = issue_token(tx, SignInKind.LINK, user_id, self._core.clock())
        return f"{self._core.address.public_url}{LINK_PATH}?token={token}"

    def with_link(self, token: str) -> str:
        """Use a link up, start a session, and return its token."""
        now = self._core.clock()
        if self._token(token, SignInKind.LINK):  # A made-up one is refused without taking the write lock.
            with self._core.db.write() as tx:
                if link := find_token(tx, token, SignInKind.LINK, now):
                    signins.delete(tx, link.hash)
                    return start_session(tx, link.user.id, now, verified=now)
        raise Denied(
            "That link was already used, or has expired. Run `memory-gateway dashboard --user NAME` for another."
        )

    def invitation(self, token: str) -> SignInToken:
        """Look an invitation up. Only setting up a sign-in method uses it, so a link preview does no harm."""
        with self._core.db.read() as tx:
            if invitation := find_token(tx, token, SignInKind.INVITATION, self._core.clock()):
                policy.require_usable_invitation(invitation, unused=users.is_unused(tx, invitation.user.id))
                return invitation
        raise Denied(
            "That invitation was already used, or has expired. Ask this gateway's owner for another."
        )

    def mark_browser(self, session: str, browser: Browser) -> str:
        """Note which browser holds a new session, end the one that it had, and return its new mark."""
        now = self._core.clock()
        with self._core.db.write(wait=False) as tx:
            for token, kind in ((browser.mark, SignInKind.BROWSER), (browser.session, SignInKind.SESSION)):
                if old := find_token(tx, token, kind, now):
                    signins.delete(tx, old.hash)
            if not (new := find_token(tx, session, SignInKind.SESSION, now)):
                return ""
            signins.set_browser(tx, new.hash, browser.description, browser.network)
            return issue_token(tx, SignInKind.BROWSER, new.user.id, now)

    def person(self, session: str) -> tuple[SignInToken, Principal] | None:
        found = self._token(session, SignInKind.SESSION)
        return (found, self._clients.local(found.user.id, "dashboard")) if found else None

    def end(self, session: SignInToken) -> None:
        with self._core.db.write() as tx:
            signins.delete(tx, session.hash)

    def _token(self, token: str, kind: SignInKind) -> SignInToken | None:
        with self._core.db.read() as tx:
            return find_token(tx, token, kind, self._core.clock())


def find_token(tx: Transaction, token: str, kind: SignInKind, now: datetime) -> SignInToken | None:
    found = signins.get(tx, digest(token), now)
    return found if found and found.kind is kind else None


def issue_token(
    tx: Transaction, kind: SignInKind, user_id: str, now: datetime, verified: datetime | None = None
) -> str:
    token = new_token()
    signins.delete_expired(tx, now)
    signins.add(
        tx, digest(token), kind, user_id, created=now, expires=now + _LIFETIMES[kind], verified=verified
    )
    return token


def start_session(tx: Transaction, user_id: str, now: datetime, *, verified: datetime | None) -> str:
    return issue_token(tx, SignInKind.SESSION, user_id, now, verified)


def _limits(name: str, network: str) -> list[Limit]:
    """The limits on a password attempt. One address is stopped long before it can lock a user out."""
    # Every name counts, so that a refusal does not tell who exists. Few digits of its hash are kept,
    # since people type their password into this field by mistake.
    account = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:4]
    return [
        Limit(f"password {account} {network}", _GUESSES, _WINDOW),
        Limit(f"password {account}", 40, _WINDOW),
        Limit(f"password from {network}", 24, _WINDOW),
    ]
