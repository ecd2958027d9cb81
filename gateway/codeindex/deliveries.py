"""The size of each context that a client was given, and whether it fell short."""

from dataclasses import astuple, dataclass
from datetime import datetime

from gateway.db.database import Transaction
from gateway.domain.principal import Principal


@dataclass(frozen=True)
class Delivery:
    id: str
    user_id: str
    client_id: str
    at: datetime
    tokens: int
    map_tokens: int
    source_tokens: int


@dataclass(frozen=True)
class Totals:
    contexts: int
    reprompts: int
    maps: int
    tokens: int
    map_tokens: int
    source_tokens: int


def add(tx: Transaction, delivery: Delivery) -> None:
    """It may have waited in memory while its user was removed."""
    if tx.row("SELECT 1 FROM users WHERE id = ?", [delivery.user_id]):
        tx.execute(
            "INSERT INTO deliveries (id, user_id, client_id, at, tokens, map_tokens, source_tokens, reprompted) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
            astuple(delivery),
        )


def latest(tx: Transaction, principal: Principal, until: datetime) -> str | None:
    sql = "SELECT id FROM deliveries WHERE client_id = ? AND at <= ? ORDER BY at DESC, seq DESC LIMIT 1"
    id: str | None = tx.value(sql, [principal.client_id, until])
    return id


def mark_reprompted(tx: Transaction, principal: Principal, id: str) -> bool:
    sql = "UPDATE deliveries SET reprompted = 1 WHERE id = ? AND client_id = ?"
    return tx.execute(sql, [id, principal.client_id]) > 0


def totals(tx: Transaction, user_id: str, since: datetime, client_id: str | None) -> Totals:
    row = tx.rows(
        "SELECT count(*), sum(reprompted), count(CASE WHEN source_tokens > 0 THEN 1 END), sum(tokens), "
        "sum(map_tokens), sum(source_tokens) FROM deliveries "
        "WHERE user_id = ? AND at >= ? AND client_id = coalesce(?, client_id)",
        [user_id, since, client_id],
    )[0]
    return Totals(*(int(value or 0) for value in row))


def prune(tx: Transaction, user_id: str, before: datetime) -> None:
    tx.execute("DELETE FROM deliveries WHERE user_id = ? AND at < ?", [user_id, before])
