"""The change log: who did what and when, never content. Its numbers follow commit order."""

import json
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from gateway.db.database import Row, Transaction, as_json, moment
from gateway.domain.principal import Principal


class Action(StrEnum):
    """The subject is a memory, unless the name says otherwise. Comments give the detail's keys."""

    ADD = "add"  # supersedes: the ids that it replaces, if any
    STATUS = "status"  # before, after
    RETAG = "retag"  # before, after
    PIN = "pin"  # pinned
    LINK = "link"  # target, type, automatic
    UNLINK = "unlink"  # target, type
    VOTE = "vote"
    PURGE = "purge"
    REDACT = "redact"
    HISTORY_ADD = "history.add"  # messages: how many. It has no subject
    HISTORY_FORGET = "history.forget"  # the same
    CLIENT_ADD = "client.add"
    CLIENT_SET = "client.set"
    CLIENT_ROTATE = "client.rotate"
    CLIENT_REVOKE = "client.revoke"
    SHARE_OFFER = "share.offer"
    SHARE_REMOVE = "share.remove"
    SHARE_ACCEPT = "share.accept"
    SHARE_SET = "share.set"
    SHARE_DECLINE = "share.decline"
    SHARE_LEAVE = "share.leave"
    USER_ADD = "user.add"
    USER_PASSWORD = "user.password"
    USER_REMOVE = "user.remove"
    USER_INVITE = "user.invite"
    USER_UNINVITE = "user.uninvite"
    USER_JOIN = "user.join"
    PASSKEY_ADD = "passkey.add"
    PASSKEY_REMOVE = "passkey.remove"
    IDENTITY_ADD = "identity.add"
    IDENTITY_REMOVE = "identity.remove"


@dataclass(frozen=True)
class Change:
    seq: int
    at: datetime
    user_id: str
    """Whose data changed. In a shared scope, the client may be another user's."""
    client_id: str
    action: str
    subject_id: str
    detail: dict[str, Any]


def record(
    tx: Transaction, principal: Principal, at: datetime, action: str, subject_id: str, **detail: object
) -> None:
    tx.execute(
        "INSERT INTO changes (at, user_id, client_id, action, subject_id, detail) VALUES (?, ?, ?, ?, ?, ?)",
        [at, principal.user_id, principal.client_id, action, subject_id, as_json(detail)],
    )


def last(tx: Transaction) -> int:
    return int(tx.value("SELECT max(seq) FROM changes") or 0)


def since(tx: Transaction, seq: int, limit: int = 1000) -> list[Change]:
    """The changes after number `seq`, by any user, oldest first."""
    return [
        change(row)
        for row in tx.rows("SELECT * FROM changes WHERE seq > ? ORDER BY seq LIMIT ?", [seq, limit])
    ]


def change(row: Row) -> Change:
    seq, at, user_id, client_id, action, subject_id, detail = row
    return Change(seq, moment(at), user_id, client_id, action, subject_id, json.loads(detail))
