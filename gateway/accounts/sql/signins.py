"""Rows of the signins table."""

from datetime import datetime
from enum import StrEnum

from gateway.db.database import Transaction


class SignInKind(StrEnum):
    SESSION = "session"
    LINK = "link"
    BROWSER = "browser"


def add(tx: Transaction, token_hash: str, kind: SignInKind, user_id: str, expires: datetime) -> None:
    tx.execute("INSERT INTO signins VALUES (?, ?, ?, ?)", [token_hash, kind, user_id, expires])


def holder(tx: Transaction, token_hash: str, kind: SignInKind, now: datetime) -> str | None:
    """The id of the user to whom it was issued, unless it has expired."""
    user_id: str | None = tx.value(
        "SELECT user_id FROM signins WHERE hash = ? AND kind = ? AND expires > ?", [token_hash, kind, now]
    )
    return user_id


def delete(tx: Transaction, token_hash: str) -> None:
    tx.execute("DELETE FROM signins WHERE hash = ?", [token_hash])


def delete_all(tx: Transaction, user_id: str) -> None:
    tx.execute("DELETE FROM signins WHERE user_id = ?", [user_id])


def delete_expired(tx: Transaction, now: datetime) -> None:
    tx.execute("DELETE FROM signins WHERE expires <= ?", [now])
