"""Which suggestions were shown on a write, accepted or dismissed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from gateway.db.database import Transaction, as_json, moment


class SuggestionState(StrEnum):
    OFFERED = "offered"
    ACCEPTED = "accepted"
    DISMISSED = "dismissed"


@dataclass(frozen=True)
class SuggestionMark:
    id: str
    kind: str
    state: SuggestionState
    subjects: Sequence[str]
    at: datetime


def mark(tx: Transaction, user_id: str, one: SuggestionMark) -> None:
    """An answer takes the place of an offer, and nothing takes the place of an answer."""
    tx.execute(
        "INSERT INTO suggestions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (user_id, id)"
        " DO UPDATE SET state = excluded.state, at = excluded.at WHERE suggestions.state = 'offered'",
        [user_id, one.id, one.kind, one.state, as_json(one.subjects), one.at],
    )


def reopen(tx: Transaction, user_id: str, id: str) -> None:
    tx.execute("DELETE FROM suggestions WHERE user_id = ? AND id = ?", [user_id, id])


def of_user(tx: Transaction, user_id: str) -> list[SuggestionMark]:
    rows = tx.rows("SELECT id, kind, state, subjects, at FROM suggestions WHERE user_id = ?", [user_id])
    return [
        SuggestionMark(id, kind, SuggestionState(state), json.loads(ids), moment(at))
        for id, kind, state, ids, at in rows
    ]


def last_marked(tx: Transaction, user_id: str) -> datetime | None:
    at: int | None = tx.value("SELECT max(at) FROM suggestions WHERE user_id = ?", [user_id])
    return moment(at)
