"""Making, limiting, rotating and revoking a user's credentials."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from gateway.accounts import policy
from gateway.accounts.keys import Key
from gateway.accounts.records import Client, ClientKind
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.sql import clients, users
from gateway.accounts.tokens import digest, new_token
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Denied, Invalid, NotFound
from gateway.domain.principal import OWNER, Grant, Principal, ToolSet
from gateway.domain.records import new_id
from gateway.domain.zones import zone
from gateway.runtime.core import Core

_LONGEST_NAME = 64


@dataclass(frozen=True)
class Credential:
    client: Client
    token: str
    url: str


class Clients:
    """Only a person manages clients, and only their own."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def person(self, user_name: str | None = None, source: str = "cli") -> Principal:
        """A user at the server's own keyboard: the owner, unless named."""
        with self._core.db.read() as tx:
            name = (user_name or OWNER).strip()
            user = users.named(tx, name) or users.named(tx, name.lower())
        if not user:
            raise NotFound("There is no such user. See `memory-gateway user list`, and name one with --user.")
        return self.local(user.id, source)

    def local(self, user_id: str, source: str) -> Principal:
        """A person acting with no credential, whose changes are attributed to `source`."""
        id = f"{user_id}.{source}"
        with self._core.db.read() as tx:
            client, timezone = clients.get(tx, id), users.timezone(tx, user_id)
            shares = shares_sql.accepted_by(tx, user_id)
        if not client:
            with self._core.db.write(wait=False, disposable=True) as tx:
                client = clients.get(tx, id) or Client(
                    id=id,
                    user_id=user_id,
                    name=f"{source} (local)" if clients.named(tx, user_id, source) else source,
                    kind=ClientKind.LOCAL,
                    grant=Grant(tool_sets=tuple(ToolSet)),
                    created=self._core.clock(),
                )
                clients.save(tx, client)
        return client.principal(
            person=True,
            zone=zone(timezone or self._core.settings.timezone),
            shares=policy.shared_scopes(client, shares),
        )

    def principal_of(self, person: Principal, client: Client) -> Principal:
        """What the token of one of the person's clients would authenticate as."""
        policy.require_person(person)
        if client.user_id != person.user_id:
            raise NotFound("There is no such client.")
        with self._core.db.read() as tx:
            shares = shares_sql.accepted_by(tx, person.user_id)
        return client.principal(zone=person.zone, shares=policy.shared_scopes(client, shares))

    def unnamed(self, person: Principal, grant: Grant) -> Principal:
        """A model that a person runs with no credential. It sees the shares that a new client would."""
        with self._core.db.read() as tx:
            client, timezone = clients.get(tx, person.client_id), users.timezone(tx, person.user_id)
            shares = shares_sql.accepted_by(tx, person.user_id)
        if not client:
            raise Denied("That user has been removed. See `memory-gateway user list`.")
        client = replace(client, kind=ClientKind.TOKEN, grant=grant)
        return client.principal(
            zone=zone(timezone or self._core.settings.timezone), shares=policy.shared_scopes(client, shares)
        )

    def every(self, person: Principal) -> list[Client]:
        policy.require_person(person)
        with self._core.db.read() as tx:
            return [one for one in clients.of_user(tx, person.user_id) if one.kind is not ClientKind.LOCAL]

    def named(self, person: Principal, name: str) -> Client:
        with self._core.db.read() as tx:
            return self._named(tx, person, name)

    def add(self, person: Principal, name: str, grant: Grant, expires: datetime | None = None) -> Credential:
        with self._core.db.write() as tx:
            return self._issue(tx, self.enrol(tx, person, name, ClientKind.TOKEN, grant, expires))

    def enrol(
        self,
        tx: Transaction,
        person: Principal,
        name: str,
        kind: ClientKind,
        grant: Grant,
        expires: datetime | None = None,
    ) -> Client:
        """Add a client that has no token yet."""
        policy.require_person(person)
        client = Client(
            id=new_id(),
            user_id=person.user_id,
            name=self._claim(tx, person, name),
            kind=kind,
            grant=self._checked(grant),
            created=self._core.clock(),
            expires=expires,
        )
        self._save(tx, person, client, Action.CLIENT_ADD)
        return client

    def credential(self, person: Principal, name: str) -> Credential:
        """A client's current token, shown again."""
        with self._core.db.read() as tx:
            client = self._with_token(tx, person, name)
            sealed = clients.sealed_token(tx, client.id)
        token = self._key().unseal(sealed, client.id) if sealed else None
        if not token:
            raise NotFound(
                "That token still works, but the key file that could show it is gone."
                " Get a new one with `memory-gateway client rotate`."
            )
        return Credential(client, token, self._core.address.secret_url(token))

    def change(self, person: Principal, name: str, **fields: object) -> Client:
        """Set any of `rename`, `expires` and the fields of a `Grant`. The rest stay as they are."""
        with self._core.db.write() as tx:
            client = self._unrevoked(tx, person, name)
            if (rename := fields.pop("rename", client.name)) != client.name:
                client = replace(client, name=self._claim(tx, person, str(rename)))
            expires = fields.pop("expires", client.expires)
            grant = self._checked(replace(client.grant, **fields))  # type: ignore[arg-type]
            client = replace(client, grant=grant, expires=expires)  # type: ignore[arg-type]
            self._save(tx, person, client, Action.CLIENT_SET)
        return client

    def rotate(self, person: Principal, name: str, grace: timedelta = timedelta()) -> Credential:
        """Give a client a new token. The old one ends after `grace`."""
        with self._core.db.write() as tx:
            client = self._with_token(tx, person, name)
            if grace:
                clients.end_tokens(tx, client.id, self._core.clock() + grace)
            else:  # An end time would depend on every node's clock.
                clients.delete_tokens(tx, client.id)
            self._save(tx, person, client, Action.CLIENT_ROTATE)
            return self._issue(tx, client)

    def revoke(self, person: Principal, name: str) -> Client:
        with self._core.db.write() as tx:
            return self.end(tx, person, self._named(tx, person, name))

    def end(self, tx: Transaction, by: Principal, client: Client) -> Client:
        """Revoke a client for good. Its memories keep their source."""
        if not client.revoked:
            client = replace(client, revoked=self._core.clock())
            clients.end_tokens(tx, client.id, self._core.clock())
            self._save(tx, by, client, Action.CLIENT_REVOKE)
        return client

    def _issue(self, tx: Transaction, client: Client) -> Credential:
        token = new_token()
        sealed = self._key().seal(token, client.id)
        clients.add_token(
            tx,
            clients.Token(hash=digest(token), client_id=client.id, created=self._core.clock(), sealed=sealed),
        )
        return Credential(client, token, self._core.address.secret_url(token))

    def _key(self) -> Key:
        return Key(self._core.settings.key_file or self._core.home.key)

    def _save(self, tx: Transaction, by: Principal, client: Client, action: Action) -> None:
        clients.save(tx, client)
        changes.record(tx, by, self._core.clock(), action, client.id)

    def _checked(self, grant: Grant) -> Grant:
        if not grant.tool_sets:
            raise Invalid(f"A client needs a tool set. Choose among: {', '.join(ToolSet)}.")
        limits.check_count("The list of scopes", len(grant.scopes), limits.GRANTED_SCOPES)
        return replace(grant, scopes=tuple(dict.fromkeys(map(self._core.scope, grant.scopes))))

    def _claim(self, tx: Transaction, person: Principal, name: str) -> str:
        """Check a name, and free it from a client that is no longer anyone's credential."""
        name = " ".join(name.split())
        if not 0 < len(name) <= _LONGEST_NAME or self._core.cleaner.clean(name) != name:
            raise Invalid(
                f"A client's name is 1 to {_LONGEST_NAME} visible characters, and no secret. Try one like laptop."
            )
        if holder := clients.named(tx, person.user_id, name):
            if holder.kind is not ClientKind.LOCAL and not holder.revoked:
                raise Invalid(
                    f"A client named {name!r} exists. Choose another name, or rotate or revoke that one."
                )
            note = f"revoked, {holder.id[-6:]}" if holder.revoked else "local"
            clients.save(tx, replace(holder, name=f"{name} ({note})"))
        return name

    def _named(self, tx: Transaction, person: Principal, name: str) -> Client:
        policy.require_person(person)
        client = clients.named(tx, person.user_id, self._core.cleaner.clean(" ".join(name.split())))
        if not client or client.kind is ClientKind.LOCAL:
            raise NotFound("There is no client of that name. See `memory-gateway client list`.")
        return client

    def _unrevoked(self, tx: Transaction, person: Principal, name: str) -> Client:
        client = self._named(tx, person, name)
        if client.revoked:
            raise Invalid("That client is revoked for good. Make a new one with `memory-gateway client add`.")
        return client

    def _with_token(self, tx: Transaction, person: Principal, name: str) -> Client:
        client = self._unrevoked(tx, person, name)
        if client.kind is ClientKind.OAUTH:
            raise Invalid(
                "That client signs in with OAuth, and has no secret URL. Revoke it to end its access."
            )
        if client.state(self._core.clock()) == "expired":
            raise Invalid("That client has expired. Extend it with `memory-gateway client set --expires`.")
        return client
