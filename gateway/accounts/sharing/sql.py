"""Rows of the shares table."""

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from gateway.accounts.sharing.records import Share, ShareState
from gateway.db.database import Params, Row, Transaction, as_json, marks, moment
from gateway.domain.sharing import Role


def save(tx: Transaction, share: Share) -> None:
    changing = {
        "role": share.role,
        "review": share.review,
        "state": share.state,
        "clients": None if share.client_ids is None else as_json(share.client_ids),
        "project": share.project,
        "changed": share.changed,
    }
    row = {
        "id": share.id,
        "owner_id": share.owner_id,
        "member_id": share.member_id,
        "scope": share.scope,
        "created": share.created,
    } | changing
    updates = ", ".join(f"{column} = excluded.{column}" for column in changing)
    sql = f"INSERT INTO shares ({', '.join(row)}) VALUES ({marks(row)}) ON CONFLICT (id) DO UPDATE SET {updates}"
    tx.execute(sql, list(row.values()))


def get(tx: Transaction, id: str) -> Share | None:
    return next(iter(_select(tx, "s.id = ?", [id])), None)


def accepted_by(tx: Transaction, member_id: str) -> list[Share]:
    return _select(tx, "s.member_id = ? AND s.state = ?", [member_id, ShareState.ACCEPTED])


def offered_to(tx: Transaction, member_id: str) -> list[Share]:
    """In any state."""
    return _select(tx, "s.member_id = ?", [member_id])


def offered_by(tx: Transaction, owner_id: str) -> list[Share]:
    """In any state."""
    return _select(tx, "s.owner_id = ?", [owner_id])


def user_name(tx: Transaction, user_id: str) -> str:
    """The name by which the others in a share know a user."""
    return str(tx.value("SELECT name FROM users WHERE id = ?", [user_id]))


def live(tx: Transaction) -> list[Share]:
    """Every share that has not ended. A store from before sharing has none."""
    return [share for share in _every(tx) if not share.ended]


def carry_over(reference: Transaction, target: Transaction, removed: Collection[str], now: datetime) -> None:
    """Bring the shares of a restored store up to date with `reference`, another copy of that store.

    For each share the later state wins, except that an end always does. `removed` are the ids of the
    users who have been removed since.
    """
    known = {share.id: share for share in _every(reference)}
    for share in live(target):
        present = known.get(share.id)
        if share.owner_id in removed or share.member_id in removed:
            save(target, replace(share, state=ShareState.REMOVED, changed=now))
        elif present and (present.ended or present.changed >= share.changed):
            save(target, present)


def _every(tx: Transaction) -> list[Share]:
    return _select(tx, "1 = 1") if "shares" in tx.tables() else []


def _select(tx: Transaction, condition: str, params: Params = ()) -> list[Share]:
    rows = tx.rows(
        "SELECT s.id, o.id, o.name, m.id, m.name, s.scope, s.role, s.review, s.state, s.clients, s.project,"
        " s.created, s.changed FROM shares s JOIN users o ON o.id = s.owner_id"
        f" JOIN users m ON m.id = s.member_id WHERE {condition} ORDER BY s.created, s.id",
        params,
    )
    return [_share(row) for row in rows]


def _share(row: Row) -> Share:
    id, owner_id, owner, member_id, member, scope, role, review, state, clients, project = row[:11]
    return Share(
        id=id,
        owner_id=owner_id,
        owner=owner,
        member_id=member_id,
        member=member,
        scope=scope,
        role=Role(role),
        review=bool(review),
        state=ShareState(state),
        client_ids=None if clients is None else tuple(json.loads(clients)),
        project=project,
        created=moment(row[11]),
        changed=moment(row[12]),
    )
