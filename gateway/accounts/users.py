"""Adding, inviting and removing users. It is for the command line, and for the owner in the dashboard.

`by` is the person to whom a change is attributed: by default, the owner at the command line.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.accounts.names import LONGEST_NAME, find_user, is_user_name, user_name
from gateway.accounts.passwords import hash_password
from gateway.accounts.records import ClientKind, ScopeSizes, User
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.signin.methods import UserMethods
from gateway.accounts.signin.records import SignInKind, SignInToken
from gateway.accounts.signin.sessions import INVITATION_PATH, issue_token
from gateway.accounts.sql import clients, signins, throttles, users
from gateway.accounts.tokens import digest
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.domain.principal import OWNER, Principal
from gateway.domain.records import new_id
from gateway.runtime.core import Core


@dataclass(frozen=True)
class Account:
    user: User
    clients: int
    memories: int
    methods: UserMethods
    invited_until: datetime | None
    sharing: list[str]
    """What removing the user would do to shared scopes."""
    invitable: bool
    """Whether the owner may make the user's invitation in the dashboard."""


@dataclass(frozen=True)
class Invitation:
    account: Account
    url: str


class SharedNotes(Protocol):
    def describe(self, user_id: str) -> list[str]:
        """Say what removing a user would do to shared scopes."""

    def before_removal(self, tx: Transaction, user_id: str) -> None:
        """Keep the notes that are not the user's alone."""


class Users:
    def __init__(self, core: Core, clients: Clients, shared: SharedNotes, scope_sizes: ScopeSizes) -> None:
        self._shared = shared
        self._scope_sizes = scope_sizes
        self._core = core
        self._clients = clients

    def every(self) -> list[Account]:
        with self._core.db.read() as tx:
            everybody = users.every(tx)
        return [self._account(user) for user in everybody]

    def named(self, name: str) -> Account:
        with self._core.db.read() as tx:
            user = self._named(tx, name)
        return self._account(user)

    def exists(self, name: str) -> bool:
        with self._core.db.read() as tx:
            return find_user(tx, name) is not None

    def check_new(self, name: str) -> None:
        """Refuse a name before a password has been typed for it."""
        with self._core.db.read() as tx:
            self._check_new(tx, user_name(name))

    def add(self, name: str, password: str | None = None, *, by: Principal | None = None) -> User:
        name, id = user_name(name), new_id()
        hashed = None if password is None else hash_password(password)
        operator = by or self._clients.person()
        with self._core.db.write() as tx:
            self._check_new(tx, name)
            users.insert(tx, id, self._core.cleaner.clean(name), self._core.clock())
            if hashed:
                users.set_password_hash(tx, id, hashed)
            self._record(tx, operator, Action.USER_ADD, id)
            return self._named(tx, name)

    def invite(self, name: str) -> Invitation:
        """Make a one-time link with which any user sets up their sign-in. Only the command line may ask."""
        operator = self._clients.person()
        with self._core.db.write() as tx:
            user = self._named(tx, name)
            token = self._issue(tx, operator, user)
        return self._invitation(user, token)

    def invite_in_browser(self, name: str, session: SignInToken, *, by: Principal) -> Invitation:
        """As `invite`, for a user who has not set up a sign-in and holds nothing."""
        with self._core.db.write() as tx:
            user = self._named(tx, name)
            if not _is_invitable(tx, user):
                raise Denied(
                    "That user already has a sign-in, clients, notes or shares, which a link would hand over."
                    " Make their link on the server instead."
                )
            token = self._issue(tx, by, user)
            signins.set_browser(tx, digest(token), session.browser or "A browser", session.network or "")
        return self._invitation(user, token)

    def cancel_invitation(self, name: str, *, by: Principal) -> None:
        with self._core.db.write() as tx:
            user = self._named(tx, name)
            signins.delete_kind(tx, user.id, SignInKind.INVITATION)
            self._record(tx, by, Action.USER_UNINVITE, user.id)

    def set_password(self, name: str, password: str) -> None:
        """Set a password, sign the user's browsers out, and lift the limits on guesses. Clients stay connected."""
        hashed = hash_password(password)
        operator = self._clients.person()
        with self._core.db.write() as tx:
            user = self._named(tx, name)
            users.set_password_hash(tx, user.id, hashed)
            signins.delete_all(tx, user.id)
            throttles.clear(tx, "password ")
            self._record(tx, operator, Action.USER_PASSWORD, user.id)

    def removable(self, name: str) -> Account:
        account = self.named(name)
        if account.user.name == OWNER:
            raise Invalid(
                "The owner cannot be removed: commands act as that user. Revoke its clients instead."
            )
        return account

    def remove(self, name: str, *, by: Principal | None = None) -> None:
        """Delete a user, with their memories and credentials."""
        user = self.removable(name).user
        operator = by or self._clients.person()
        with self._core.db.write() as tx:
            self._shared.before_removal(tx, user.id)
            users.delete(tx, user.id)
            self._record(tx, operator, Action.USER_REMOVE, user.id)

    def _issue(self, tx: Transaction, operator: Principal, user: User) -> str:
        """Return the token of a new invitation, which replaces the user's earlier one."""
        signins.delete_kind(tx, user.id, SignInKind.INVITATION)
        self._record(tx, operator, Action.USER_INVITE, user.id)
        return issue_token(tx, SignInKind.INVITATION, user.id, self._core.clock())

    def _invitation(self, user: User, token: str) -> Invitation:
        url = f"{self._core.address.public_url}{INVITATION_PATH}?token={token}"
        return Invitation(self._account(user), url)

    def _account(self, user: User) -> Account:
        person, now = self._clients.local(user.id, "cli"), self._core.clock()
        with self._core.db.read() as tx:
            credentials = [one for one in clients.of_user(tx, user.id) if one.kind is not ClientKind.LOCAL]
            active = sum(client.state(now) == "active" for client in credentials)
            methods = UserMethods.read(tx, user)
            invitations = signins.of_user(tx, user.id, SignInKind.INVITATION, now)
            invitable = _is_invitable(tx, user)
        memories = sum(self._scope_sizes(policy.without_shares(person)).values())
        invited_until = invitations[0].expires if invitations else None
        sharing = self._shared.describe(user.id)
        return Account(user, active, memories, methods, invited_until, sharing, invitable)

    def _check_new(self, tx: Transaction, name: str) -> None:
        if not is_user_name(name) or self._core.cleaner.clean(name) != name:
            raise Invalid(
                f"A user's name is 1 to {LONGEST_NAME} letters, digits and . _ - + @, and no secret."
                " Try one like guest."
            )
        if users.named(tx, name):
            raise Invalid(f"The user {name} exists. Choose another name.")

    def _named(self, tx: Transaction, name: str) -> User:
        user = find_user(tx, name)
        if user is None:
            raise NotFound("There is no such user. See `memory-gateway user list`.")
        return user

    def _record(self, tx: Transaction, operator: Principal, action: Action, user_id: str) -> None:
        changes.record(tx, operator, self._core.clock(), action, user_id)


def _is_invitable(tx: Transaction, user: User) -> bool:
    return policy.may_invite_in_browser(
        unused=users.is_unused(tx, user.id), offers=shares_sql.offered_to(tx, user.id)
    )
