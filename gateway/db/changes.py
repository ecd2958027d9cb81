"""The change log: who did what and when, never content. Its numbers follow commit order.

The rows that one action writes form a unit, which is shown as one line and undone as a whole. A unit is a
transaction, unless `one_unit` joins several.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from gateway.db.database import Row, Transaction, as_json, moment
from gateway.domain.principal import Principal
from gateway.domain.records import new_id

_unit: ContextVar[str | None] = ContextVar("unit", default=None)


class Action(StrEnum):
    """The subject is a memory, unless the name says otherwise. Comments give the detail's keys."""

    ADD = "add"  # supersedes: the ids that it replaces, if any
    STATUS = "status"  # before, after
    RETAG = "retag"  # before, after
    PIN = "pin"  # pinned
    LINK = "link"  # target, type, automatic
    UNLINK = "unlink"  # target, type, was: automatic or absent, guesses: those that it dropped
    VOTE = "vote"
    ANSWER = "answer"  # suggestion, accepted
    UNDO = "undo"  # effects, sessions, messages. The subject is a client or a share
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
    unit: str
    undo: str | None
    """The unit of the undo that reversed this change, or that made it."""


@contextmanager
def one_unit() -> Iterator[str]:
    """Log the block's transactions as one action, and give its id."""
    unit = _unit.get() or new_id()
    token = _unit.set(unit)
    try:
        yield unit
    finally:
        _unit.reset(token)


def record(
    tx: Transaction, principal: Principal, at: datetime, action: str, subject_id: str, **detail: object
) -> None:
    tx.execute(
        "INSERT INTO changes (at, user_id, client_id, action, subject_id, detail, unit)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        [at, principal.user_id, principal.client_id, action, subject_id, as_json(detail), _current(tx)],
    )


def mark_undone(tx: Transaction, seqs: Sequence[int]) -> None:
    """Note that the current unit has reversed these changes."""
    tx.many("UPDATE changes SET undo = ? WHERE seq = ?", [(_current(tx), seq) for seq in seqs])


def mark_undo_since(tx: Transaction, seq: int) -> None:
    """Note that the changes after number `seq` only reverse others."""
    tx.execute("UPDATE changes SET undo = unit WHERE seq > ?", [seq])


def last(tx: Transaction) -> int:
    return int(tx.value("SELECT max(seq) FROM changes") or 0)


def since(tx: Transaction, seq: int, limit: int = 1000) -> list[Change]:
    """The changes after number `seq`, by any user, oldest first."""
    return [
        change(row)
        for row in tx.rows("SELECT * FROM changes WHERE seq > ? ORDER BY seq LIMIT ?", [seq, limit])
    ]


def change(row: Row) -> Change:
    seq, at, user_id, client_id, action, subject_id, detail, unit, undo = row
    return Change(
        seq, moment(at), user_id, client_id, action, subject_id, json.loads(detail), unit or "", undo
    )


def _current(tx: Transaction) -> str:
    return _unit.get() or tx.id
