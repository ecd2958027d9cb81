"""Copies the present state of credentials into an earlier copy of the same store."""

from dataclasses import replace
from datetime import datetime

from gateway.accounts.records import Client, ClientKind
from gateway.accounts.sql import clients, users
from gateway.db.changes import Action
from gateway.db.database import Transaction, marks

_HELD_BY_A_CLIENT = ("tokens", "oauth_tickets")
_CLIENT_ACTIONS = (Action.CLIENT_SET, Action.CLIENT_ROTATE, Action.CLIENT_REVOKE)
_USER_ACTIONS = (Action.USER_PASSWORD, Action.USER_REMOVE)
_CHANGE = "at, user_id, client_id, action, subject_id, detail"


def carry_over(witness: Transaction, target: Transaction, now: datetime) -> list[str]:
    """Apply each revocation, rotation, limit and password that only `witness` knows. Name those clients.

    Either store may be the newer one, or each may have changes of its own. For each client the later
    state wins, except that a revocation always does.
    """
    removed = _carry_users(witness, target)
    changed = []
    for client in clients.every(target):
        present = (
            replace(client, revoked=now) if client.user_id in removed else clients.get(witness, client.id)
        )
        if client.revoked or not present:
            continue
        if present.revoked or _last_touched(witness, client.id) > _last_touched(target, client.id):
            # Its present name may be another's in the earlier store.
            clients.save(target, replace(present, name=client.name))
            _copy_tokens(witness, target, client.id)
            if _copy_changes(witness, target, client.id, _CLIENT_ACTIONS) or present.revoked:
                changed.append(replace(present, name=client.name))
    # An application can revoke one access token, which only moves its end.
    ended = witness.rows("SELECT expires, hash, expires FROM tokens WHERE expires IS NOT NULL")
    target.many("UPDATE tokens SET expires = ? WHERE hash = ? AND (expires IS NULL OR expires > ?)", ended)
    return list(_names(target, changed).values())


def valid(tx: Transaction, now: datetime) -> dict[str, str]:
    return _names(tx, [client for client in clients.every(tx) if client.state(now) == "active"])


def client_ids(tx: Transaction) -> set[str]:
    return {client.id for client in clients.every(tx)}


def read_all(tx: Transaction) -> None:
    """Touch what `carry_over` reads from a witness, so that damage shows before anything relies on it."""
    for table in ("meta", "users", "clients", *_HELD_BY_A_CLIENT):
        tx.rows(f"SELECT * FROM {table}")
    tx.rows("SELECT max(at), max(detail) FROM changes")
    tx.rows("SELECT count(*) FROM changes WHERE subject_id > ''")


def end_signins(tx: Transaction) -> None:
    """A sign-out leaves no record to carry over, so every browser signs in again."""
    tx.execute("DELETE FROM signins")


def _names(tx: Transaction, found: list[Client]) -> dict[str, str]:
    owners = {user.id: user.name for user in users.every(tx)}
    return {one.id: f"{owners[one.user_id]}/{one.name}" for one in found if one.kind is not ClientKind.LOCAL}


def _carry_users(witness: Transaction, target: Transaction) -> set[str]:
    """Give the ids of the users who have been removed since. Their memories return, but not their access."""
    removed = set()
    for user in users.every(target):
        newer = _last_change(witness, user.id, _USER_ACTIONS) > _last_change(target, user.id, _USER_ACTIONS)
        if newer:
            present = users.get(witness, user.id)
            password = present.password_hash if present else None
            target.execute("UPDATE users SET password_hash = ? WHERE id = ?", [password, user.id])
            _copy_changes(witness, target, user.id, _USER_ACTIONS)
            if not present:
                removed.add(user.id)
    return removed


def _last_touched(tx: Transaction, client_id: str) -> tuple[int, ...]:
    """Refreshing an OAuth grant is not in the change log, but it shows in the tokens."""
    refreshed = tx.value("SELECT max(created) FROM tokens WHERE client_id = ?", [client_id])
    return *_last_change(tx, client_id, _CLIENT_ACTIONS), refreshed or 0


def _last_change(tx: Transaction, subject_id: str, actions: tuple[Action, ...]) -> tuple[int, int]:
    sql = f"SELECT max(at), count(*) FROM changes WHERE subject_id = ? AND action IN ({marks(actions)})"
    at, count = tx.rows(sql, [subject_id, *actions])[0]
    return at or 0, count


def _copy_tokens(witness: Transaction, target: Transaction, client_id: str) -> None:
    for table in _HELD_BY_A_CLIENT:
        target.execute(f"DELETE FROM {table} WHERE client_id = ?", [client_id])
        for row in witness.rows(f"SELECT * FROM {table} WHERE client_id = ?", [client_id]):
            target.execute(f"INSERT INTO {table} VALUES ({marks(row)})", row)


def _copy_changes(
    witness: Transaction, target: Transaction, subject_id: str, actions: tuple[Action, ...]
) -> bool:
    """So that the audit still shows them, and a later restore carries them over again."""
    sql = f"SELECT {_CHANGE} FROM changes WHERE subject_id = ? AND action IN ({marks(actions)}) ORDER BY seq"
    known = set(target.rows(sql, [subject_id, *actions]))
    missing = [row for row in witness.rows(sql, [subject_id, *actions]) if row not in known]
    target.many(f"INSERT INTO changes ({_CHANGE}) VALUES (?, ?, ?, ?, ?, ?)", missing)
    return bool(missing)
