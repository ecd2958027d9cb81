"""A user's own changes to how they sign in, and to where they are signed in.

Each takes a `proof`: a fresh session or, for adding a method, an invitation.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.accounts.passwords import hash_password
from gateway.accounts.records import User
from gateway.accounts.signin.records import Identity, Passkey, SignInKind, SignInToken
from gateway.accounts.signin.sessions import start_session
from gateway.accounts.sql import methods, signins, users
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.domain.principal import Principal
from gateway.runtime.core import Core

MOST_METHODS = 20

_ADDED = {Passkey: Action.PASSKEY_ADD, Identity: Action.IDENTITY_ADD}
_REMOVED = {Passkey: Action.PASSKEY_REMOVE, Identity: Action.IDENTITY_REMOVE}


@dataclass(frozen=True)
class UserMethods:
    password: bool
    passkeys: list[Passkey]
    identities: list[Identity]

    @classmethod
    def read(cls, tx: Transaction, user: User) -> "UserMethods":
        passkeys, identities = methods.of_user(tx, Passkey, user.id), methods.of_user(tx, Identity, user.id)
        return cls(bool(user.password_hash), passkeys, identities)

    @property
    def passwordless(self) -> list[Passkey | Identity]:
        return [*self.passkeys, *self.identities]

    def __len__(self) -> int:
        return self.password + len(self.passwordless)


@dataclass(frozen=True)
class _Change:
    """One transaction, in which `proof` has been checked."""

    tx: Transaction
    proof: SignInToken
    person: Principal


class SignInMethods:
    def __init__(self, core: Core, clients: Clients) -> None:
        self._core = core
        self._clients = clients

    def of(self, user: User) -> UserMethods:
        with self._core.db.read() as tx:
            return UserMethods.read(tx, user)

    def sessions(self, user: User) -> list[SignInToken]:
        with self._core.db.read() as tx:
            return signins.of_user(tx, user.id, SignInKind.SESSION, self._core.clock())

    def set_password(self, proof: SignInToken, password: str) -> str:
        """Sign every browser out, and return the token of a new session for this one."""
        hashed = hash_password(password)
        with self._adding(proof) as change:
            self._store_password(change, hashed)
            signins.delete_all(change.tx, proof.user.id)
            return self._next_session(change)

    def add(self, proof: SignInToken, method: Passkey | Identity) -> str:
        """Store a verified passkey or identity, and return the token of the session that replaces `proof`."""
        with self._adding(proof) as change:
            if len(UserMethods.read(change.tx, change.proof.user).passwordless) >= MOST_METHODS:
                raise Invalid(
                    f"A user may have {MOST_METHODS} passkeys and linked accounts. Remove one first."
                )
            if not methods.insert(change.tx, method):
                kind = "passkey" if isinstance(method, Passkey) else "account"
                raise Invalid(
                    f"That {kind} already signs in to this gateway. Use another, or remove it first."
                )
            self._record(change, _ADDED[type(method)], method.id)
            return self._next_session(change)

    def remove(self, session: SignInToken, id: str) -> None:
        """Remove a passkey, an identity or, with the id `password`, that. Other browsers are signed out."""
        with self._changing(session) as change:
            held = UserMethods.read(change.tx, change.proof.user)
            if method := next((one for one in held.passwordless if one.id == id), None):
                self._delete(change, method)
            elif id == "password" and held.password:
                self._store_password(change, None)
            else:
                raise NotFound("There is no such sign-in method.")
            if len(held) == 1:
                raise Invalid("That is your only way to sign in. Add another first.")
            signins.delete_kind(change.tx, session.user.id, SignInKind.SESSION, but=session.hash)

    def end_sessions(self, session: SignInToken, id: str | None = None) -> None:
        """End one of the user's other sessions or, with no `id`, all of them."""
        with self._changing(session) as change:
            for other in signins.of_user(change.tx, session.user.id, SignInKind.SESSION, self._core.clock()):
                if other.hash != session.hash and id in (None, other.id):
                    signins.delete(change.tx, other.hash)

    @contextmanager
    def _changing(self, proof: SignInToken) -> Iterator[_Change]:
        person = self._clients.local(proof.user.id, "dashboard")
        with self._core.db.write() as tx:
            # It may have been ended or used while a password was hashed, or a provider asked.
            present = signins.get(tx, proof.hash, self._core.clock())
            if not present:
                raise Denied("That session or invitation has ended, so nothing was changed.")
            if present.kind is SignInKind.INVITATION:
                policy.require_usable_invitation(present, unused=users.is_unused(tx, present.user.id))
            else:
                policy.require_fresh(present, self._core.clock())
            yield _Change(tx, present, person)

    @contextmanager
    def _adding(self, proof: SignInToken) -> Iterator[_Change]:
        """Accepting an invitation first removes every earlier method, since one may be in the wrong hands."""
        with self._changing(proof) as change:
            if proof.kind is SignInKind.INVITATION:
                for method in UserMethods.read(change.tx, proof.user).passwordless:
                    self._delete(change, method)
                users.set_password_hash(change.tx, proof.user.id, None)
                signins.delete_all(change.tx, proof.user.id)
                self._record(change, Action.USER_JOIN, proof.user.id)
            yield change

    def _next_session(self, change: _Change) -> str:
        proof, now = change.proof, self._core.clock()
        signins.delete(change.tx, proof.hash)
        return start_session(change.tx, proof.user.id, now, verified=proof.verified or now)

    def _store_password(self, change: _Change, hashed: str | None) -> None:
        users.set_password_hash(change.tx, change.proof.user.id, hashed)
        self._record(change, Action.USER_PASSWORD, change.proof.user.id)

    def _delete(self, change: _Change, method: Passkey | Identity) -> None:
        methods.delete(change.tx, method)
        self._record(change, _REMOVED[type(method)], method.id)

    def _record(self, change: _Change, action: Action, subject_id: str) -> None:
        changes.record(change.tx, change.person, self._core.clock(), action, subject_id)
