"""What a person forgot, kept without its text so that a later import leaves it out."""

from datetime import UTC, datetime

from gateway.conversations.cleaning import digest
from gateway.conversations.records import UNNAMED_SOURCE
from gateway.db.database import Transaction, moment

ALWAYS = (datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC))


def identity(source: str, source_id: str, scope: str) -> str:
    """Tells conversations apart as `rows.held_as` does."""
    return digest(source, source_id, scope if source == UNNAMED_SOURCE else "")


def add(tx: Transaction, user_id: str, identity: str, start: datetime, stop: datetime) -> None:
    sql = "INSERT INTO forgotten_conversations VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    tx.execute(sql, [user_id, identity, start, stop])


def spans(tx: Transaction, user_id: str, identity: str) -> list[tuple[datetime, datetime]]:
    sql = "SELECT start, stop FROM forgotten_conversations WHERE user_id = ? AND identity = ?"
    return [(moment(start), moment(stop)) for start, stop in tx.rows(sql, [user_id, identity])]


def copy(tx: Transaction, user_id: str, old: str, new: str) -> None:
    """Have what was forgotten under one identity stay forgotten under another."""
    for start, stop in spans(tx, user_id, old):
        add(tx, user_id, new, start, stop)


def clear(tx: Transaction, user_id: str, identity: str) -> None:
    tx.execute("DELETE FROM forgotten_conversations WHERE user_id = ? AND identity = ?", [user_id, identity])
