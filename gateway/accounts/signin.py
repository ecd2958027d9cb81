"""A person's way in from a browser: a password or a one-time link, and then a session."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import timedelta

from gateway.accounts import attempts
from gateway.accounts.attempts import Limit
from gateway.accounts.clients import Clients
from gateway.accounts.passwords import verify_password
from gateway.accounts.records import User
from gateway.accounts.sql import signins, throttles, users
from gateway.accounts.sql.signins import SignInKind
from gateway.accounts.tokens import digest, new_token
from gateway.accounts.users import find_user, user_name
from gateway.db.database import Transaction
from gateway.domain.errors import Denied
from gateway.domain.principal import Principal
from gateway.runtime.core import Core

LINK_PATH = "/signin/link"
LINK_LIFETIME = timedelta(minutes=10)
SESSION_LIFETIME = timedelta(days=14)
BROWSER_LIFETIME = timedelta(days=365)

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

    def has_password(self) -> bool:
        """Whether anybody can sign in with one yet."""
        with self._core.db.read() as tx:
            return any(user.password_hash for user in users.every(tx))

    def attempt(self, name: str, peer: str, browser: str = "") -> SignInAttempt:
        """Count a try at a password, or refuse it. This is quick, and checking the password is not.

        A browser in which that user has signed in before has a limit of its own, which no stranger can use up.
        """
        name, network = user_name(name), attempts.network(peer)
        regular = self._user(browser, SignInKind.BROWSER)
        if regular and regular.name == name:
            limits = [Limit(f"password in {digest(browser)}", _GUESSES, _WINDOW)]
        else:
            limits = _limits(name, network)
        attempts.charge(self._core.db, self._core.clock(), "wrong passwords", limits)
        return SignInAttempt(name, network, limits)

    def with_password(self, attempt: SignInAttempt, password: str) -> str:
        """Start a session, and give its token."""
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
            return self._issue(tx, SignInKind.SESSION, user.id, SESSION_LIFETIME)

    def link(self, user_id: str) -> str:
        """A URL that signs the user in once. Only someone with the store in hand can ask for one."""
        with self._core.db.write() as tx:
            token = self._issue(tx, SignInKind.LINK, user_id, LINK_LIFETIME)
        return f"{self._core.address.public_url}{LINK_PATH}?token={token}"

    def with_link(self, token: str) -> str:
        """Spend a link's token on a session, and give the session's."""
        if self._user(token, SignInKind.LINK):
            with self._core.db.write() as tx:
                if user_id := signins.holder(tx, digest(token), SignInKind.LINK, self._core.clock()):
                    signins.delete(tx, digest(token))
                    return self._issue(tx, SignInKind.SESSION, user_id, SESSION_LIFETIME)
        raise Denied(
            "That link was already used, or has expired. Run `memory-gateway dashboard` for another."
        )

    def mark_browser(self, session: str, old_mark: str) -> str:
        """A token by which `attempt` knows the browser that holds this session."""
        with self._core.db.write(wait=False) as tx:
            signins.delete(tx, digest(old_mark))
            user_id = signins.holder(tx, digest(session), SignInKind.SESSION, self._core.clock())
            return self._issue(tx, SignInKind.BROWSER, user_id, BROWSER_LIFETIME) if user_id else ""

    def person(self, session: str) -> tuple[User, Principal] | None:
        user = self._user(session, SignInKind.SESSION)
        return (user, self._clients.local(user.id, "dashboard")) if user else None

    def end(self, session: str) -> None:
        with self._core.db.write() as tx:
            signins.delete(tx, digest(session))

    def _user(self, token: str, kind: SignInKind) -> User | None:
        with self._core.db.read() as tx:
            user_id = signins.holder(tx, digest(token), kind, self._core.clock())
            return users.get(tx, user_id) if user_id else None

    def _issue(self, tx: Transaction, kind: SignInKind, user_id: str, lifetime: timedelta) -> str:
        token, now = new_token(), self._core.clock()
        signins.delete_expired(tx, now)
        signins.add(tx, digest(token), kind, user_id, now + lifetime)
        return token


def _limits(name: str, network: str) -> list[Limit]:
    """One address is stopped long before it can lock the user out from everywhere else."""
    # Every name counts, so that a refusal does not tell who exists. Few digits of its hash are kept,
    # since people type their password into this field by mistake.
    account = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:4]
    return [
        Limit(f"password {account} {network}", _GUESSES, _WINDOW),
        Limit(f"password {account}", 40, _WINDOW),
        Limit(f"password from {network}", 24, _WINDOW),
    ]
