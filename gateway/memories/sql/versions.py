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


def successor(tx: Transaction, id: str) -> str | None:
    found: str | None = tx.value("SELECT new_id FROM supersessions WHERE old_id = ?", [id])
    return found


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
        # With a plain JOIN, SQLite reads every memory.
        " FROM earlier CROSS JOIN memories m WHERE m.id = earlier.id ORDER BY step DESC, m.created, m.seq",
        lineage(tx, id)[-1:] or [id],
    )
    return [
        Version(id, Status(status), bool(approved), successor) for id, status, approved, successor in rows
    ]


class Heads:
    """Finds the latest version of many memories, and walks each chain once however many of them are in it."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._known: dict[str, str] = {}

    def of(self, id: str) -> str:
        if id not in self._known:
            versions = chain(self._tx, id)
            self._known |= {version.id: versions[-1].id for version in versions}
        return self._known.get(id, id)

    def changed(self, id: str) -> None:
        """Call it when a memory has gained or lost a successor or a predecessor."""
        if id in self._known:
            self._known.clear()


def propose(tx: Transaction, new_id: str, old_ids: Sequence[str]) -> None:
    tx.many("INSERT INTO proposals VALUES (?, ?)", [(new_id, old_id) for old_id in old_ids])


def proposed(tx: Transaction, new_id: str) -> list[str]:
    """What a pending memory would supersede."""
    return tx.column("SELECT old_id FROM proposals WHERE new_id = ? ORDER BY old_id", [new_id])


def withdraw(tx: Transaction, new_id: str) -> None:
    tx.execute("DELETE FROM proposals WHERE new_id = ?", [new_id])
