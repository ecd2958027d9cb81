"""How many secrets of each kind were kept out of the store."""

from collections import Counter
from collections.abc import Iterable

from gateway.db.database import Transaction


def tally(tx: Transaction, user_id: str, kinds: Iterable[str]) -> None:
    tx.many(
        "INSERT INTO redactions VALUES (?, ?, ?)"
        " ON CONFLICT (user_id, kind) DO UPDATE SET count = redactions.count + excluded.count",
        [(user_id, kind, count) for kind, count in Counter(kinds).items()],
    )


def of_user(tx: Transaction, user_id: str) -> dict[str, int]:
    return dict(
        tx.rows("SELECT kind, count FROM redactions WHERE user_id = ? ORDER BY count DESC, kind", [user_id])
    )


def of_all(tx: Transaction) -> dict[str, int]:
    return dict(tx.rows("SELECT kind, sum(count) FROM redactions GROUP BY kind"))
