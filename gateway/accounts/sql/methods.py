"""Rows of the passkeys and identities tables."""

from dataclasses import astuple, fields
from datetime import datetime
from typing import Any, TypeVar

from gateway.accounts.signin.records import Identity, Passkey
from gateway.db.database import Params, Transaction, marks, moment

M = TypeVar("M", Passkey, Identity)

TABLES = {Passkey: "passkeys", Identity: "identities"}
"""Each record's fields are its table's columns, in order."""


def insert(tx: Transaction, method: Passkey | Identity) -> bool:
    """Return False if that credential or identity is already some user's."""
    row = astuple(method)
    sql = f"INSERT INTO {TABLES[type(method)]} VALUES ({marks(row)}) ON CONFLICT DO NOTHING"
    return bool(tx.execute(sql, row))


def delete(tx: Transaction, method: Passkey | Identity) -> None:
    tx.execute(f"DELETE FROM {TABLES[type(method)]} WHERE id = ?", [method.id])


def every(tx: Transaction) -> list[Passkey | Identity]:
    return [*_select(tx, Passkey, ""), *_select(tx, Identity, "")]


def of_user(tx: Transaction, kind: type[M], user_id: str) -> list[M]:
    return _select(tx, kind, "WHERE user_id = ? ORDER BY created, id", [user_id])


def passkey(tx: Transaction, credential_id: bytes) -> Passkey | None:
    return next(iter(_select(tx, Passkey, "WHERE credential_id = ?", [credential_id])), None)


def any_passkey(tx: Transaction, host: str) -> bool:
    return bool(tx.row("SELECT 1 FROM passkeys WHERE host = ? LIMIT 1", [host]))


def identity(tx: Transaction, issuer: str, subject_hash: str) -> Identity | None:
    found = _select(tx, Identity, "WHERE issuer = ? AND subject_hash = ?", [issuer, subject_hash])
    return next(iter(found), None)


def mark_passkey_used(tx: Transaction, id: str, sign_count: int, now: datetime) -> None:
    tx.execute("UPDATE passkeys SET sign_count = ?, last_used = ? WHERE id = ?", [sign_count, now, id])


def mark_identity_used(tx: Transaction, id: str, now: datetime) -> None:
    tx.execute("UPDATE identities SET last_used = ? WHERE id = ?", [now, id])


def _select(tx: Transaction, kind: type[M], rest: str, params: Params = ()) -> list[M]:
    names, found = [field.name for field in fields(kind)], []
    for row in tx.rows(f"SELECT {', '.join(names)} FROM {TABLES[kind]} {rest}", params):
        values: dict[str, Any] = dict(zip(names, row, strict=True))
        found.append(kind(**values | {name: moment(values[name]) for name in ("created", "last_used")}))
    return found
