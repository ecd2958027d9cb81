"""Users and their passwords. Only the command line comes here: whoever runs it has the store in hand."""

import re
import unicodedata
from dataclasses import dataclass

from gateway.accounts.clients import Clients
from gateway.accounts.passwords import hash_password
from gateway.accounts.records import ClientKind, ScopeSizes, User
from gateway.accounts.sql import clients, signins, throttles, users
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import OWNER, Principal
from gateway.domain.records import new_id
from gateway.domain.text import normalized
from gateway.runtime.core import Core

_LONGEST_NAME = 64


@dataclass(frozen=True)
class Account:
    user: User
    clients: int
    memories: int


class Users:
    def __init__(self, core: Core, clients: Clients, scope_sizes: ScopeSizes) -> None:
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

    def check_new(self, name: str) -> None:
        """Refuse a name before a password has been typed for it."""
        with self._core.db.read() as tx:
            self._check_new(tx, user_name(name))

    def add(self, name: str, password: str | None = None) -> User:
        name, id = user_name(name), new_id()
        hashed = None if password is None else hash_password(password)
        operator = self._clients.person()
        with self._core.db.write() as tx:
            self._check_new(tx, name)
            users.insert(tx, id, self._core.cleaner.clean(name), self._core.clock())
            if hashed:
                users.set_password_hash(tx, id, hashed)
            self._record(tx, operator, Action.USER_ADD, id)
            return self._named(tx, name)

    def set_password(self, name: str, password: str) -> None:
        """Every browser is signed out, and earlier wrong guesses are forgiven. Clients stay connected."""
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

    def remove(self, name: str) -> None:
        """Delete a user, with their memories and credentials."""
        user = self.removable(name).user
        operator = self._clients.person()
        with self._core.db.write() as tx:
            users.delete(tx, user.id)
            self._record(tx, operator, Action.USER_REMOVE, user.id)

    def _account(self, user: User) -> Account:
        person, now = self._clients.local(user.id, "cli"), self._core.clock()
        with self._core.db.read() as tx:
            credentials = [one for one in clients.of_user(tx, user.id) if one.kind is not ClientKind.LOCAL]
            active = sum(client.state(now) == "active" for client in credentials)
        return Account(user, active, sum(self._scope_sizes(person).values()))

    def _check_new(self, tx: Transaction, name: str) -> None:
        if not _is_name(name) or self._core.cleaner.clean(name) != name:
            raise Invalid(
                f"A user's name is 1 to {_LONGEST_NAME} letters, digits and . _ - + @, and no secret."
                " Try one like guest."
            )
        if users.named(tx, name):
            raise Invalid(f"The user {name} exists. Set a password with `memory-gateway user passwd {name}`.")

    def _named(self, tx: Transaction, name: str) -> User:
        user = find_user(tx, name)
        if user is None:
            raise NotFound("There is no such user. See `memory-gateway user list`.")
        return user

    def _record(self, tx: Transaction, operator: Principal, action: Action, user_id: str) -> None:
        changes.record(tx, operator, self._core.clock(), action, user_id)


def user_name(text: str) -> str:
    """Phones capitalise the first letter, and add a space after a word."""
    return normalized("NFKC", text).strip().replace("İ", "i").lower()


def find_user(tx: Transaction, text: str) -> User | None:
    name = user_name(text)
    return users.named(tx, name) if _is_name(name) else None


def _is_name(name: str) -> bool:
    letters = "".join(character for character in name if not unicodedata.category(character).startswith("M"))
    return len(name) <= _LONGEST_NAME and bool(re.fullmatch(r"\w[\w.+@-]*", letters))
