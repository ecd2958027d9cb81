"""Copies the present state of credentials into an earlier copy of the same store."""

from dataclasses import replace
from datetime import datetime

from gateway.accounts.records import Client, ClientKind
from gateway.accounts.sharing import sql as shares
from gateway.accounts.signin.records import Identity, Passkey, SignInKind
from gateway.accounts.sql import clients, methods, signins, users
from gateway.db.changes import Action
from gateway.db.database import Transaction, marks

_HELD_BY_A_CLIENT = ("tokens", "oauth_tickets")
_CLIENT_ACTIONS = (Action.CLIENT_SET, Action.CLIENT_ROTATE, Action.CLIENT_REVOKE)
_USER_ACTIONS = (Action.USER_PASSWORD, Action.USER_JOIN, Action.USER_REMOVE)
_INVITATION_ACTIONS = (Action.USER_INVITE, Action.USER_UNINVITE)
_METHOD_ACTIONS = (Action.PASSKEY_ADD, Action.PASSKEY_REMOVE, Action.IDENTITY_ADD, Action.IDENTITY_REMOVE)
_CHANGE = "at, user_id, client_id, action, subject_id, detail"


def carry_over(reference: Transaction, target: Transaction, now: datetime) -> list[str]:
    """Apply each revocation, rotation, limit, sign-in method and share that only `reference` has. Name the clients.

    Either store may be the newer one, or each may have changes of its own. For each client the later
    state wins, except that a revocation always does.
    """
    removed = _carry_users(reference, target)
    _carry_methods(reference, target, removed)
    shares.carry_over(reference, target, removed, now)
    changed = []
    for client in clients.every(target):
        present = (
            replace(client, revoked=now) if client.user_id in removed else clients.get(reference, client.id)
        )
        if client.revoked or not present:
            continue
        if present.revoked or _last_touched(reference, client.id) > _last_touched(target, client.id):
            # Its present name may be another's in the earlier store.
            clients.save(target, replace(present, name=client.name))
            _copy_tokens(reference, target, client.id)
            if _copy_changes(reference, target, client.id, _CLIENT_ACTIONS) or present.revoked:
                changed.append(replace(present, name=client.name))
    # An application can revoke one access token, which only moves its end.
    ended = reference.rows("SELECT expires, hash, expires FROM tokens WHERE expires IS NOT NULL")
    target.many("UPDATE tokens SET expires = ? WHERE hash = ? AND (expires IS NULL OR expires > ?)", ended)
    return list(_names(target, changed).values())


def valid(tx: Transaction, now: datetime) -> dict[str, str]:
    """The name of each client, passkey, linked account and share that gives access, by id."""
    owners = {user.id: user.name for user in users.every(tx)}
    names = _names(tx, [client for client in clients.every(tx) if client.state(now) == "active"])
    for one in _methods(tx):
        kind = "passkey" if isinstance(one, Passkey) else "linked account"
        names[one.id] = f"{owners[one.user_id]}'s {kind} {one.name}".strip()
    return names | {share.id: f"{share.member}'s access to {share.name}" for share in shares.live(tx)}


def ids(tx: Transaction) -> set[str]:
    own = {client.id for client in clients.every(tx)} | {one.id for one in _methods(tx)}
    return own | {share.id for share in shares.live(tx)}


def read_all(tx: Transaction) -> None:
    """Read all that `carry_over` needs from a reference, so that damage shows before anything relies on it."""
    for table in ("meta", "users", "clients", *_HELD_BY_A_CLIENT):
        tx.rows(f"SELECT * FROM {table}")
    _methods(tx)
    shares.live(tx)
    tx.rows("SELECT max(at), max(detail) FROM changes")
    tx.rows("SELECT count(*) FROM changes WHERE subject_id > ''")


def end_signins(tx: Transaction) -> None:
    """End every session, link and invitation, since a sign-out leaves no record to carry over."""
    tx.execute("DELETE FROM signins")


def _names(tx: Transaction, found: list[Client]) -> dict[str, str]:
    owners = {user.id: user.name for user in users.every(tx)}
    return {one.id: f"{owners[one.user_id]}/{one.name}" for one in found if one.kind is not ClientKind.LOCAL}


def _carry_users(reference: Transaction, target: Transaction) -> set[str]:
    """Carry passwords over, and return the ids of users removed since. Their memories return, not their access."""
    removed = set()
    for user in users.every(target):
        if _copy_changes(reference, target, user.id, _INVITATION_ACTIONS):
            signins.delete_kind(target, user.id, SignInKind.INVITATION)
        newer = _last_change(reference, user.id, _USER_ACTIONS) > _last_change(target, user.id, _USER_ACTIONS)
        if newer:
            present = users.get(reference, user.id)
            password = present.password_hash if present else None
            users.set_password_hash(target, user.id, password)
            signins.delete_all(target, user.id)
            _copy_changes(reference, target, user.id, _USER_ACTIONS)
            if not present:
                removed.add(user.id)
    return removed


def _carry_methods(reference: Transaction, target: Transaction, removed: set[str]) -> None:
    """Merge passkeys and identities. One that a store's log names, and that the store lacks, was removed there."""
    present, logged, known = _methods(reference), _logged_methods(reference), _logged_methods(target)
    dead = logged - {one.id for one in present}
    for method in methods.every(target):
        if method.id in dead or method.user_id in removed:
            methods.delete(target, method)
    for method in present:
        if method.id not in known and users.get(target, method.user_id):
            methods.insert(target, method)
    # One that was left out for want of its user is not dead, so this store's log must not name it.
    for id in dead | {one.id for one in methods.every(target)}:
        _copy_changes(reference, target, id, _METHOD_ACTIONS)


def _methods(tx: Transaction) -> list[Passkey | Identity]:
    """A reference is read as it is, and one from an earlier release has no such tables."""
    return methods.every(tx) if "passkeys" in tx.tables() else []


def _logged_methods(tx: Transaction) -> set[str]:
    sql = f"SELECT subject_id FROM changes WHERE action IN ({marks(_METHOD_ACTIONS)})"
    return set(tx.column(sql, _METHOD_ACTIONS))


def _last_touched(tx: Transaction, client_id: str) -> tuple[int, ...]:
    """Refreshing an OAuth grant is not in the change log, but it shows in the tokens."""
    refreshed = tx.value("SELECT max(created) FROM tokens WHERE client_id = ?", [client_id])
    return *_last_change(tx, client_id, _CLIENT_ACTIONS), refreshed or 0


def _last_change(tx: Transaction, subject_id: str, actions: tuple[Action, ...]) -> tuple[int, int]:
    sql = f"SELECT max(at), count(*) FROM changes WHERE subject_id = ? AND action IN ({marks(actions)})"
    at, count = tx.rows(sql, [subject_id, *actions])[0]
    return at or 0, count


def _copy_tokens(reference: Transaction, target: Transaction, client_id: str) -> None:
    for table in _HELD_BY_A_CLIENT:
        target.execute(f"DELETE FROM {table} WHERE client_id = ?", [client_id])
        for row in reference.rows(f"SELECT * FROM {table} WHERE client_id = ?", [client_id]):
            target.execute(f"INSERT INTO {table} VALUES ({marks(row)})", row)


def _copy_changes(
    reference: Transaction, target: Transaction, subject_id: str, actions: tuple[Action, ...]
) -> bool:
    """Copy log entries, so that the audit shows them and a later restore carries them over again."""
    sql = f"SELECT {_CHANGE} FROM changes WHERE subject_id = ? AND action IN ({marks(actions)}) ORDER BY seq"
    known = set(target.rows(sql, [subject_id, *actions]))
    missing = [row for row in reference.rows(sql, [subject_id, *actions]) if row not in known]
    target.many(f"INSERT INTO changes ({_CHANGE}) VALUES (?, ?, ?, ?, ?, ?)", missing)
    return bool(missing)
