"""Rows of the clients and tokens tables."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from gateway.accounts.records import Client, ClientKind
from gateway.db.database import Params, Row, Transaction, as_json, marks, moment
from gateway.domain.principal import Brief, Grant, ToolSet


@dataclass(frozen=True, kw_only=True)
class Token:
    hash: str
    client_id: str
    created: datetime
    expires: datetime | None = None
    resource: str | None = None
    """The audience of an OAuth access token."""
    sealed: bytes | None = None


def save(tx: Transaction, client: Client) -> None:
    """Add the client, or write its new name, grant, expiry and revocation."""
    grant = client.grant
    changing = {
        "name": client.name,
        "read_only": grant.read_only,
        "scopes": as_json(grant.scopes),
        "tool_sets": as_json(grant.tool_sets),
        "review": grant.review,
        "brief": grant.brief,
        "expires": client.expires,
        "revoked": client.revoked,
    }
    row = {
        "id": client.id,
        "user_id": client.user_id,
        "kind": client.kind,
        "created": client.created,
    } | changing
    updates = ", ".join(f"{column} = excluded.{column}" for column in changing)
    sql = f"INSERT INTO clients ({', '.join(row)}) VALUES ({marks(row)}) ON CONFLICT (id) DO UPDATE SET {updates}"
    tx.execute(sql, list(row.values()))


def mark_used(tx: Transaction, times: Mapping[str, datetime]) -> None:
    tx.many("UPDATE clients SET last_used = ? WHERE id = ?", [(at, id) for id, at in times.items()])


def get(tx: Transaction, id: str) -> Client | None:
    return next(iter(_select(tx, "WHERE id = ?", [id])), None)


def named(tx: Transaction, user_id: str, name: str) -> Client | None:
    return next(iter(_select(tx, "WHERE user_id = ? AND name = ?", [user_id, name])), None)


def of_user(tx: Transaction, user_id: str) -> list[Client]:
    return _select(tx, "WHERE user_id = ? ORDER BY created, id", [user_id])


def every(tx: Transaction) -> list[Client]:
    return _select(tx, "ORDER BY created, id")


def add_token(tx: Transaction, token: Token) -> None:
    row = vars(token)
    tx.execute(f"INSERT INTO tokens ({', '.join(row)}) VALUES ({marks(row)})", list(row.values()))


def holder(tx: Transaction, token_hash: str) -> tuple[Client, Token, str | None] | None:
    """A token's client, the token and its user's time zone, even if the token or client has ended."""
    row = tx.row(
        "SELECT t.created, t.expires, t.resource, u.timezone, c.* FROM tokens t"
        " JOIN clients c ON c.id = t.client_id JOIN users u ON u.id = c.user_id WHERE t.hash = ?",
        [token_hash],
    )
    if not row:
        return None
    client = _client(row[4:])
    created, expires, resource, timezone = row[:4]
    token = Token(
        hash=token_hash,
        client_id=client.id,
        created=moment(created),
        expires=moment(expires),
        resource=resource,
    )
    return client, token, timezone


def sealed_token(tx: Transaction, client_id: str) -> bytes | None:
    """The encrypted copy of a client's current token: the one that no rotation has given an end."""
    sealed: bytes | None = tx.value(
        "SELECT sealed FROM tokens WHERE client_id = ? AND expires IS NULL", [client_id]
    )
    return sealed


def end_tokens(tx: Transaction, client_id: str, at: datetime) -> None:
    """Let none of a client's tokens outlive `at`."""
    sql = "UPDATE tokens SET expires = ?, sealed = NULL WHERE client_id = ? AND (expires IS NULL OR expires > ?)"
    tx.execute(sql, [at, client_id, at])


def delete_tokens(tx: Transaction, client_id: str) -> None:
    tx.execute("DELETE FROM tokens WHERE client_id = ?", [client_id])


def delete_expired_tokens(tx: Transaction, now: datetime) -> None:
    tx.execute("DELETE FROM tokens WHERE expires <= ?", [now])


def _select(tx: Transaction, rest: str, params: Params = ()) -> list[Client]:
    return [_client(row) for row in tx.rows(f"SELECT * FROM clients {rest}", params)]


def _client(row: Row) -> Client:
    id, user_id, name, kind, read_only, scopes, tool_sets, review, brief, created, expires, revoked, used = (
        row
    )
    grant = Grant(
        read_only=bool(read_only),
        scopes=tuple(json.loads(scopes)),
        tool_sets=tuple(map(ToolSet, json.loads(tool_sets))),
        review=bool(review),
        brief=Brief(brief),
    )
    return Client(
        id=id,
        user_id=user_id,
        name=name,
        kind=ClientKind(kind),
        grant=grant,
        created=moment(created),
        expires=moment(expires),
        revoked=moment(revoked),
        last_used=moment(used),
    )
