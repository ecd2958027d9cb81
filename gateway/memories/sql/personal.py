"""Each user's own view of a memory: its scope's name, and their pin, confidence and read count.

An owner's are columns of the memory's row. A member's are a row of `member_usage`, so that neither sees
or moves the other's.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from gateway.db.clauses import Clause
from gateway.db.database import Transaction, marks
from gateway.domain.principal import Principal
from gateway.domain.records import DEFAULT_CONFIDENCE
from gateway.domain.sharing import SHARED

_UNTOUCHED = {"pinned": "0", "confidence": str(DEFAULT_CONFIDENCE), "uses": "0", "last_used": "NULL"}
_PERSONAL = re.compile(rf"\b(\w+)\.(scope|author|{'|'.join(_UNTOUCHED)})\b")


def seen_by(principal: Principal, sql: str) -> str:
    """Rewrite the personal columns in a select list or an ORDER BY, such as `m.pinned`, as the principal's.

    Every query that reads one of these columns for a principal must pass it through here.
    """
    if not principal.shares:
        return sql
    # Written out, so that callers keep their parameters in order. The gateway makes user ids itself.
    user = "'" + principal.user_id.replace("'", "''") + "'"

    def rewritten(column: re.Match[str]) -> str:
        m, name = column.groups()
        owner = f"(SELECT name FROM users WHERE id = {m}.user_id)"
        if name == "scope":
            shared = f"'{SHARED}' || {owner} || '/' || {m}.scope"
        elif name == "author":
            shared = f"COALESCE({m}.author, {owner})"
        else:
            own = f"SELECT {name} FROM member_usage WHERE memory_id = {m}.id AND user_id = {user}"
            shared = f"COALESCE(({own}), {_UNTOUCHED[name]})"
        return f"(CASE WHEN {m}.user_id = {user} THEN {m}.{name} ELSE {shared} END)"

    return _PERSONAL.sub(rewritten, sql)


def pinned(principal: Principal, wanted: bool, m: str) -> Clause:
    """Match what the principal's user has pinned, or has not. The 1 is written out for the partial index."""
    if not principal.shares:
        return f"{m}.pinned = {int(wanted)}", []
    pins = (
        "SELECT id FROM memories WHERE user_id = ? AND status = 'active' AND pinned = 1"
        " UNION ALL SELECT memory_id FROM member_usage WHERE user_id = ? AND pinned = 1"
    )
    return f"{m}.id {'IN' if wanted else 'NOT IN'} ({pins})", [principal.user_id] * 2


def set_pinned(tx: Transaction, user_id: str, id: str, pinned: bool) -> None:
    _set(tx, user_id, id, "pinned", pinned)


def set_confidence(tx: Transaction, user_id: str, id: str, confidence: float) -> None:
    _set(tx, user_id, id, "confidence", confidence)


def pinned_by(tx: Transaction, id: str) -> list[str]:
    """The ids of the users who have pinned a memory."""
    return tx.column(
        "SELECT user_id FROM member_usage WHERE memory_id = ? AND pinned = 1"
        " UNION ALL SELECT user_id FROM memories WHERE id = ? AND pinned = 1",
        [id, id],
    )


def add_reads(
    tx: Transaction, reads: Mapping[tuple[str, str], int], last: Mapping[tuple[str, str], datetime]
) -> None:
    """Count reads, by user id and memory id. Those of a memory or a user that has gone since are dropped."""
    tx.many(
        "UPDATE memories SET uses = uses + ?, last_used = CASE WHEN last_used > ? THEN last_used ELSE ? END"
        " WHERE user_id = ? AND id = ?",
        [(count, last[key], last[key], *key) for key, count in reads.items()],
    )
    tx.many(
        "INSERT INTO member_usage (user_id, memory_id, uses, last_used) SELECT u.id, m.id, ?, ?"
        " FROM users u, memories m WHERE u.id = ? AND m.id = ? AND m.user_id <> u.id"
        " ON CONFLICT (memory_id, user_id) DO UPDATE SET uses = member_usage.uses + excluded.uses,"
        " last_used = CASE WHEN member_usage.last_used > excluded.last_used"
        " THEN member_usage.last_used ELSE excluded.last_used END",
        [(count, last[key], *key) for key, count in reads.items()],
    )


def inherit(tx: Transaction, id: str, old_ids: Sequence[str], *, reworded: bool) -> None:
    """Give a new version everyone's read counts. Votes were on one text, so they last only as long as it."""
    olds = marks(old_ids)
    uses = f"(SELECT sum(uses) FROM memories WHERE id IN ({olds}))"
    tx.execute(f"UPDATE memories SET uses = {uses} WHERE id = ?", [*old_ids, id])
    tx.execute(
        "INSERT INTO member_usage (user_id, memory_id, uses) SELECT user_id, ?, sum(uses) FROM member_usage"
        f" WHERE memory_id IN ({olds}) GROUP BY user_id",
        [id, *old_ids],
    )
    if not reworded:
        for user_id, confidence in tx.rows(
            "SELECT user_id, confidence FROM memories WHERE id = ? UNION ALL"
            " SELECT user_id, confidence FROM member_usage WHERE memory_id = ? AND confidence IS NOT NULL",
            [old_ids[0], old_ids[0]],
        ):
            set_confidence(tx, user_id, id, confidence)


def _set(tx: Transaction, user_id: str, id: str, column: str, value: object) -> None:
    if not tx.execute(f"UPDATE memories SET {column} = ? WHERE id = ? AND user_id = ?", [value, id, user_id]):
        tx.execute(
            f"INSERT INTO member_usage (user_id, memory_id, {column}) VALUES (?, ?, ?)"
            f" ON CONFLICT (memory_id, user_id) DO UPDATE SET {column} = excluded.{column}",
            [user_id, id, value],
        )
