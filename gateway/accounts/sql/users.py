"""Rows of the users table."""

from datetime import datetime

from gateway.accounts.records import User
from gateway.db.changes import Action
from gateway.db.database import Params, Transaction, as_json, moment
from gateway.safety.cleaning import Clean

_HOLDINGS = (
    "users WHERE id = ? AND password_hash IS NOT NULL",
    "passkeys WHERE user_id = ?",
    "identities WHERE user_id = ?",
    "clients WHERE user_id = ? AND kind <> 'local'",
    "shares WHERE member_id = ? AND state = 'accepted'",
    "memories WHERE user_id = ?",
    "conversations WHERE user_id = ?",
    "sessions WHERE user_id = ?",
    "code_repositories WHERE user_id = ?",
    "completions WHERE user_id = ?",
)


def insert(tx: Transaction, id: str, name: Clean, created: datetime) -> None:
    tx.execute("INSERT INTO users (id, name, created) VALUES (?, ?, ?)", [id, name, created])


def set_password_hash(tx: Transaction, id: str, password_hash: str | None) -> None:
    tx.execute("UPDATE users SET password_hash = ? WHERE id = ?", [password_hash, id])


def timezone(tx: Transaction, id: str) -> str | None:
    name: str | None = tx.value("SELECT timezone FROM users WHERE id = ?", [id])
    return name


def set_timezone(tx: Transaction, id: str, name: Clean | None) -> None:
    tx.execute("UPDATE users SET timezone = ? WHERE id = ?", [name, id])


def delete(tx: Transaction, id: str) -> None:
    """Their clients and memories go with them. The change log stays, but for the tags in it."""
    blank = as_json({"before": [], "after": []})
    tx.execute("UPDATE changes SET detail = ? WHERE user_id = ? AND action = ?", [blank, id, Action.RETAG])
    tx.execute("DELETE FROM users WHERE id = ?", [id])


def is_unused(tx: Transaction, id: str) -> bool:
    """Whether the user has no way to sign in, no client, no accepted share and nothing stored."""
    return not any(tx.row(f"SELECT 1 FROM {rows} LIMIT 1", [id]) for rows in _HOLDINGS)


def get(tx: Transaction, id: str) -> User | None:
    return next(iter(_select(tx, "WHERE id = ?", [id])), None)


def named(tx: Transaction, name: str) -> User | None:
    return next(iter(_select(tx, "WHERE name = ?", [name])), None)


def every(tx: Transaction) -> list[User]:
    return _select(tx, "ORDER BY created, id")


def _select(tx: Transaction, rest: str, params: Params = ()) -> list[User]:
    rows = tx.rows(f"SELECT id, name, created, password_hash FROM users {rest}", params)
    return [User(id=id, name=name, created=moment(at), password_hash=hashed) for id, name, at, hashed in rows]
