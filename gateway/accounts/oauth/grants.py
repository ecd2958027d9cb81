"""The life of an OAuth grant, from a person's consent to its last refresh."""

import logging
import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.accounts.oauth import sql
from gateway.accounts.oauth.sql import Application, Ticket, TicketKind
from gateway.accounts.records import Client, ClientKind
from gateway.accounts.sql import clients
from gateway.accounts.sql.clients import Token
from gateway.accounts.tokens import digest, new_token
from gateway.db.database import Transaction
from gateway.domain.principal import Grant, Principal
from gateway.runtime.core import Core

CODE_LIFETIME = timedelta(minutes=5)
REFRESH_LIFETIME = timedelta(days=90)
GRACE = timedelta(minutes=2)
"""How long a spent refresh token still works: applications refresh from several places at once."""

log = logging.getLogger(__name__)


def token_in(resource: str) -> str | None:
    """The token, if a resource is a secret URL."""
    found = re.search(r"/mcp/(mgw_[^/?#]*)", resource)
    return found[1] if found else None


@dataclass(frozen=True)
class Consent:
    """What a person chose on the consent page."""

    name: str
    grant: Grant


class Grants:
    def __init__(self, core: Core, clients: Clients) -> None:
        self._core = core
        self._clients = clients

    def is_resource(self, uri: str) -> bool:
        """Applications send the URL as it was typed, which may be a secret URL, or only its origin."""
        url = uri.rstrip("/").removesuffix(f"/{token_in(uri)}" if token_in(uri) else "")
        return self._core.address.is_public(url.removesuffix("/mcp"))

    def approve(
        self,
        person: Principal,
        choice: Consent,
        application: Application,
        scope: str,
        redirect_uri: str,
        challenge: str,
    ) -> str:
        """Make the client, and return the authorization code for its first tokens."""
        policy.require_person(person)
        with self._core.db.write() as tx:
            client = self._clients.enrol(tx, person, choice.name, ClientKind.OAUTH, choice.grant)
            return self._code(tx, client.id, application, scope, redirect_uri, challenge)

    def approve_secret_url(
        self, holder: Principal, application: Application, scope: str, redirect_uri: str, challenge: str
    ) -> str:
        """Give a code to an application that insists on OAuth for a secret URL.

        The tokens that it earns open nothing. The URL stays the only credential, so its limits, rotation and
        revocation hold as before.
        """
        with self._core.db.write() as tx:
            sql.delete_tickets(tx, holder.client_id)
            return self._code(tx, holder.client_id, application, scope, redirect_uri, challenge)

    def ticket(self, application: Application, kind: TicketKind, token: str) -> Ticket | None:
        with self._core.db.read() as tx:
            found = self._live_ticket(tx, digest(token), kind)
            return found[0] if found and sql.granted_to(tx, found[1].id, application.id) else None

    def redeem(self, presented: Ticket) -> dict[str, Any] | None:
        now = self._core.clock()
        with self._core.db.write() as tx:
            if not (found := self._live_ticket(tx, presented.hash, presented.kind)):
                return None
            ticket, client = found
            if ticket.spent is None:
                # Others issued in a grace period are spent with it, or a thief could keep one for ever.
                sql.spend_tickets(tx, client.id, now)
            elif ticket.kind is TicketKind.CODE or now - ticket.spent > GRACE:
                log.warning(
                    "The grant of client %s was revoked: its %s token was used twice.", client.id, ticket.kind
                )
                self._end(tx, client)
                return None
            return self._issue(tx, ticket, client)

    def revoke(self, application: Application, token: str) -> bool:
        """A refresh token takes the whole grant with it, even an expired grant, which could be extended."""
        token_hash = digest(token)
        with self._core.db.read() as tx:
            refresh = sql.ticket(tx, token_hash, TicketKind.REFRESH, self._core.clock())
            access = clients.holder(tx, token_hash)
            client = clients.get(tx, refresh.client_id) if refresh else access[0] if access else None
            if client is None or not sql.granted_to(tx, client.id, application.id):
                return client is None
        with self._core.db.write() as tx:
            if refresh:
                self._end(tx, client)
            else:
                sql.end_access_token(tx, token_hash, self._core.clock())
        return True

    def sweep(self) -> None:
        """Drop what has expired, and revoke the grants that can never be used again."""
        now = self._core.clock()
        with self._core.db.write(wait=False) as tx:
            for id in sql.lapsed_grants(tx, now):
                if client := clients.get(tx, id):
                    self._end(tx, client)
            sql.delete_expired(tx, now)

    def _code(
        self, tx: Transaction, client_id: str, application: Application, scope: str, uri: str, challenge: str
    ) -> str:
        code, expires = new_token(), self._core.clock() + CODE_LIFETIME
        sql.save_application(tx, application, expires)
        sql.add_grant(tx, client_id, application.id)
        ticket = Ticket(
            hash=digest(code), kind=TicketKind.CODE, client_id=client_id, scope=scope, expires=expires
        )
        sql.add_ticket(tx, replace(ticket, redirect_uri=uri, challenge=challenge))
        return code

    def _live_ticket(
        self, tx: Transaction, token_hash: str, kind: TicketKind
    ) -> tuple[Ticket, Client] | None:
        now = self._core.clock()
        ticket = sql.ticket(tx, token_hash, kind, now)
        client = ticket and clients.get(tx, ticket.client_id)
        return (ticket, client) if ticket and client and client.state(now) == "active" else None

    def _issue(self, tx: Transaction, spent: Ticket, client: Client) -> dict[str, Any]:
        now, lifetime = self._core.clock(), self._core.settings.access_token_lifetime
        access, refresh = new_token(), new_token()
        if client.kind is ClientKind.OAUTH:
            token = Token(hash=digest(access), client_id=client.id, created=now, expires=now + lifetime)
            clients.add_token(tx, replace(token, resource=self._core.address.resource))
        sql.add_ticket(
            tx,
            Ticket(
                hash=digest(refresh),
                kind=TicketKind.REFRESH,
                client_id=spent.client_id,
                scope=spent.scope,
                expires=now + REFRESH_LIFETIME,
            ),
        )
        return {
            "access_token": access,
            "token_type": "Bearer",
            "expires_in": int(lifetime.total_seconds()),
            "refresh_token": refresh,
            "scope": spent.scope,
        }

    def _end(self, tx: Transaction, client: Client) -> None:
        sql.delete_tickets(tx, client.id)
        if client.kind is ClientKind.OAUTH:  # A secret URL outlives its grant.
            self._clients.end(tx, client.principal(), client)
