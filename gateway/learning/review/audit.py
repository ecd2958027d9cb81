"""Faults that no constraint rules out: those of an import, a restore, or an edit made outside the gateway."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from gateway.db.database import Transaction, batches, marks
from gateway.domain.principal import Principal
from gateway.memories.sql.filters import Filter, visible, where

_SUCCESSOR = "EXISTS (SELECT 1 FROM supersessions s WHERE s.old_id = m.id)"
_TWINS = (
    "SELECT seq FROM (SELECT seq, count(*) OVER (PARTITION BY fingerprint, scope, type, title, metadata,"
    " NULLIF(occurred_at, created), valid_until) AS alike FROM memories"
    " WHERE user_id = ? AND status = 'active' AND closed = 0) AS counted WHERE alike > 1"
)


def faults(tx: Transaction, principal: Principal, now: datetime) -> dict[str, list[str]]:
    """For each check, the ids of the memories that fail it."""
    allowed, params = visible(principal)
    checks: dict[str, tuple[str, list[object]]] = {
        "duplicates": (f"m.seq IN ({_TWINS})", [principal.user_id]),
        "superseded with no successor": (f"m.status = 'superseded' AND NOT {_SUCCESSOR}", []),
        "active with a successor": (f"m.status = 'active' AND {_SUCCESSOR}", []),
        "missing from the search index": (
            "NOT EXISTS (SELECT 1 FROM memory_terms t WHERE t.seq = m.seq)",
            [],
        ),
        "confidence out of range": ("m.confidence NOT BETWEEN 0 AND 1", []),
        "stored in the future": ("m.created > ?", [now + timedelta(days=1)]),
    }
    return {
        name: tx.column(
            f"SELECT m.id FROM memories m WHERE {allowed} AND {test} ORDER BY m.seq", params + more
        )
        for name, (test, more) in checks.items()
    }


def texts(tx: Transaction, principal: Principal) -> Iterator[tuple[str, str]]:
    """The id and content of every active memory, read a few at a time."""
    condition, params = where(Filter(principal))
    for batch in batches(
        tx.column(f"SELECT m.seq FROM memories m WHERE {condition} ORDER BY 1", params), 100
    ):
        yield from tx.rows(
            f"SELECT id, content FROM memories WHERE seq IN ({marks(batch)}) ORDER BY seq", batch
        )
