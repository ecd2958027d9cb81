"""Rows of OAuth applications, the grants that people gave them, and the tickets that earn tokens."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from gateway.db.database import Transaction, as_json, marks, moment
from gateway.safety.cleaning import Clean


@dataclass(frozen=True, kw_only=True)
class Application:
    id: str
    """A random id from registration, or the URL of a metadata document."""
    name: Clean
    redirect_uris: tuple[str, ...]
    secret_hash: str | None = None
    updated: datetime


class TicketKind(StrEnum):
    CODE = "code"
    REFRESH = "refresh"


@dataclass(frozen=True, kw_only=True)
class Ticket:
    """An authorization code or a refresh token: what an application trades for an access token."""

    hash: str
    kind: TicketKind
    client_id: str
    scope: str
    redirect_uri: str | None = None
    challenge: str | None = None
    expires: datetime
    spent: datetime | None = None


def save_application(tx: Transaction, application: Application, expires: datetime) -> None:
    """A newer copy of a document replaces the older, and does not bring back its expiry."""
    row = vars(application) | {"redirect_uris": as_json(application.redirect_uris), "expires": expires}
    tx.execute(
        f"INSERT INTO oauth_applications ({', '.join(row)}) VALUES ({marks(row)}) ON CONFLICT (id) DO UPDATE"
        " SET name = excluded.name, redirect_uris = excluded.redirect_uris, updated = excluded.updated,"
        " expires = CASE WHEN oauth_applications.expires IS NOT NULL THEN excluded.expires END",
        list(row.values()),
    )


def application(tx: Transaction, id: str, now: datetime) -> Application | None:
    row = tx.row(
        "SELECT name, redirect_uris, secret_hash, updated FROM oauth_applications"
        " WHERE id = ? AND (expires IS NULL OR expires > ?)",
        [id, now],
    )
    if row is None:
        return None
    name, uris, secret_hash, updated = row
    redirects = tuple(json.loads(uris))
    return Application(
        id=id, name=name, redirect_uris=redirects, secret_hash=secret_hash, updated=moment(updated)
    )


def trim_unused(tx: Transaction, keep: int) -> None:
    unused = "FROM oauth_applications WHERE expires IS NOT NULL"
    tx.execute(f"DELETE {unused} AND id NOT IN (SELECT id {unused} ORDER BY expires DESC LIMIT ?)", [keep])


def add_grant(tx: Transaction, client_id: str, application_id: str) -> None:
    tx.execute("UPDATE oauth_applications SET expires = NULL WHERE id = ?", [application_id])
    tx.execute(
        "INSERT INTO oauth_grants VALUES (?, ?)"
        " ON CONFLICT (client_id) DO UPDATE SET application_id = excluded.application_id",
        [client_id, application_id],
    )


def granted_to(tx: Transaction, client_id: str, application_id: str) -> bool:
    sql = "SELECT 1 FROM oauth_grants WHERE client_id = ? AND application_id = ?"
    return tx.row(sql, [client_id, application_id]) is not None


def lapsed_grants(tx: Transaction, now: datetime) -> list[str]:
    """The unrevoked clients that have nothing left to use, or to get a token with."""
    return tx.column(
        "SELECT c.id FROM oauth_grants g JOIN clients c ON c.id = g.client_id"
        " WHERE c.revoked IS NULL AND c.kind = 'oauth'"
        " AND NOT EXISTS (SELECT 1 FROM oauth_tickets WHERE client_id = c.id AND expires > ?)"
        " AND NOT EXISTS (SELECT 1 FROM tokens WHERE client_id = c.id AND expires > ?)",
        [now, now],
    )


def add_ticket(tx: Transaction, ticket: Ticket) -> None:
    row = vars(ticket)
    tx.execute(f"INSERT INTO oauth_tickets ({', '.join(row)}) VALUES ({marks(row)})", list(row.values()))


def ticket(tx: Transaction, token_hash: str, kind: TicketKind, now: datetime) -> Ticket | None:
    row = tx.row(
        "SELECT client_id, scope, redirect_uri, challenge, expires, spent FROM oauth_tickets"
        " WHERE hash = ? AND kind = ? AND expires > ?",
        [token_hash, kind, now],
    )
    if row is None:
        return None
    client_id, scope, redirect_uri, challenge, expires, spent = row
    return Ticket(
        hash=token_hash,
        kind=kind,
        client_id=client_id,
        scope=scope,
        redirect_uri=redirect_uri,
        challenge=challenge,
        expires=moment(expires),
        spent=moment(spent),
    )


def spend_tickets(tx: Transaction, client_id: str, now: datetime) -> None:
    tx.execute("UPDATE oauth_tickets SET spent = ? WHERE client_id = ? AND spent IS NULL", [now, client_id])


def delete_tickets(tx: Transaction, client_id: str) -> None:
    tx.execute("DELETE FROM oauth_tickets WHERE client_id = ?", [client_id])


def end_access_token(tx: Transaction, token_hash: str, now: datetime) -> None:
    """Expire it, on every node's clock. The row stays, so that using it is not counted as a guess."""
    tx.execute("UPDATE tokens SET expires = ? WHERE hash = ?", [now - timedelta(days=1), token_hash])


def delete_expired(tx: Transaction, now: datetime) -> None:
    for table in ("oauth_tickets", "oauth_applications"):
        tx.execute(f"DELETE FROM {table} WHERE expires <= ?", [now])
