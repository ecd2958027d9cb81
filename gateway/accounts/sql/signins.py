"""Rows of the signins table."""

from datetime import datetime

from gateway.accounts.signin.records import SignInKind, SignInToken
from gateway.accounts.sql import users
from gateway.db.database import Params, Transaction, moment


def add(
    tx: Transaction,
    token_hash: str,
    kind: SignInKind,
    user_id: str,
    *,
    created: datetime,
    expires: datetime,
    verified: datetime | None,
) -> None:
    tx.execute(
        "INSERT INTO signins (hash, kind, user_id, created, expires, verified) VALUES (?, ?, ?, ?, ?, ?)",
        [token_hash, kind, user_id, created, expires, verified],
    )


def get(tx: Transaction, token_hash: str, now: datetime) -> SignInToken | None:
    """None if it is unknown or has expired."""
    return next(iter(_select(tx, "hash = ? AND expires > ?", [token_hash, now])), None)


def of_user(tx: Transaction, user_id: str, kind: SignInKind, now: datetime) -> list[SignInToken]:
    """Those that have not expired, newest first."""
    return _select(tx, "user_id = ? AND kind = ? AND expires > ? ORDER BY expires DESC", [user_id, kind, now])


def set_browser(tx: Transaction, token_hash: str, browser: str, network: str) -> None:
    tx.execute("UPDATE signins SET browser = ?, network = ? WHERE hash = ?", [browser, network, token_hash])


def delete(tx: Transaction, token_hash: str) -> None:
    tx.execute("DELETE FROM signins WHERE hash = ?", [token_hash])


def delete_all(tx: Transaction, user_id: str) -> None:
    tx.execute("DELETE FROM signins WHERE user_id = ?", [user_id])


def delete_kind(tx: Transaction, user_id: str, kind: SignInKind, *, but: str = "") -> None:
    tx.execute("DELETE FROM signins WHERE user_id = ? AND kind = ? AND hash != ?", [user_id, kind, but])


def delete_expired(tx: Transaction, now: datetime) -> None:
    tx.execute("DELETE FROM signins WHERE expires <= ?", [now])


def _select(tx: Transaction, condition: str, params: Params) -> list[SignInToken]:
    columns = "hash, kind, user_id, expires, created, verified, browser, network"
    rows = tx.rows(f"SELECT {columns} FROM signins WHERE {condition}", params)
    return [
        SignInToken(
            hash=hash,
            kind=SignInKind(kind),
            user=user,
            expires=moment(expires),
            created=moment(created),
            verified=moment(verified),
            browser=browser,
            network=network,
        )
        for hash, kind, user_id, expires, created, verified, browser, network in rows
        if (user := users.get(tx, user_id))
    ]
