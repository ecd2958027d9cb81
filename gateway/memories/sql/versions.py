"""Which memory supersedes which, or proposes to. These give bare ids; the caller checks access."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gateway.db.database import Transaction
from gateway.domain.records import Status


@dataclass(frozen=True)
class Version:
    id: str
    status: Status
    approved: bool
    successor_id: str | None


def supersede(tx: Transaction, old_id: str, new_id: str, at: datetime) -> None:
    tx.execute("INSERT INTO supersessions VALUES (?, ?, ?)", [old_id, new_id, at])


def detach(tx: Transaction, old_id: str) -> None:
    """Leave a memory with no successor."""
    tx.execute("DELETE FROM supersessions WHERE old_id = ?", [old_id])


def predecessors(tx: Transaction, id: str) -> list[str]:
    return tx.column("SELECT old_id FROM supersessions WHERE new_id = ? ORDER BY old_id", [id])


def lineage(tx: Transaction, id: str) -> list[str]:
    """`id`, its successor, and so on to the latest version."""
    return tx.column(
        "WITH RECURSIVE later (id, step) AS (SELECT id, 0 FROM memories WHERE id = ?"
        " UNION ALL SELECT s.new_id, step + 1 FROM supersessions s JOIN later ON s.old_id = later.id)"
        " SELECT id FROM later ORDER BY step",
        [id],
    )


def chain(tx: Transaction, id: str) -> list[Version]:
    """Every version that leads to the same latest one as `id`: oldest first, and the latest last."""
    rows = tx.rows(
        "WITH RECURSIVE earlier (id, step) AS (SELECT id, 0 FROM memories WHERE id = ?"
        " UNION ALL SELECT s.old_id, step + 1 FROM supersessions s JOIN earlier ON s.new_id = earlier.id)"
        " SELECT m.id, m.status, m.approved, (SELECT new_id FROM supersessions WHERE old_id = m.id)"
        " FROM earlier JOIN memories m ON m.id = earlier.id ORDER BY step DESC, m.created, m.seq",
        lineage(tx, id)[-1:] or [id],
    )
    return [
        Version(id, Status(status), bool(approved), successor) for id, status, approved, successor in rows
    ]


def propose(tx: Transaction, new_id: str, old_ids: Sequence[str]) -> None:
    tx.many("INSERT INTO proposals VALUES (?, ?)", [(new_id, old_id) for old_id in old_ids])


def proposed(tx: Transaction, new_id: str) -> list[str]:
    """What a pending memory would supersede."""
    return tx.column("SELECT old_id FROM proposals WHERE new_id = ? ORDER BY old_id", [new_id])


def withdraw(tx: Transaction, new_id: str) -> None:
    tx.execute("DELETE FROM proposals WHERE new_id = ?", [new_id])
