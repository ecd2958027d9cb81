"""Success records. Each version of a guide keeps its own, so an update, a merge or an undo needs no care."""

from collections.abc import Sequence

from gateway.db.database import Transaction, batches, marks
from gateway.domain.principal import Principal
from gateway.learning.guides.records import TrackRecord
from gateway.memories.sql.filters import visible


def add(tx: Transaction, memory_id: str, record: TrackRecord) -> None:
    sums = ", ".join(f"{name} = guide_outcomes.{name} + excluded.{name}" for name in vars(record))
    tx.execute(
        f"INSERT INTO guide_outcomes VALUES (?, ?, ?, ?) ON CONFLICT (memory_id) DO UPDATE SET {sums}",
        [memory_id, record.successes, record.partials, record.failures],
    )


def own(tx: Transaction, ids: Sequence[str]) -> dict[str, TrackRecord]:
    """What was recorded while each version was the current one, for those that have anything."""
    return {
        id: TrackRecord(*counts)
        for batch in batches(ids)
        for id, *counts in tx.rows(f"SELECT * FROM guide_outcomes WHERE memory_id IN ({marks(batch)})", batch)
    }


def records(tx: Transaction, principal: Principal, ids: Sequence[str]) -> dict[str, TrackRecord]:
    """Each guide's whole record: its own, and that of every earlier version that the principal may read."""
    allowed, params = visible(principal)
    found = dict.fromkeys(ids, TrackRecord())
    for batch in batches(ids):
        rows = tx.rows(
            f"WITH RECURSIVE earlier (guide, id) AS (SELECT id, id FROM memories WHERE id IN ({marks(batch)})"
            " UNION ALL SELECT guide, s.old_id FROM supersessions s JOIN earlier ON s.new_id = earlier.id)"
            " SELECT guide, sum(successes), sum(partials), sum(failures)"
            " FROM earlier JOIN guide_outcomes ON memory_id = earlier.id"
            f" WHERE (SELECT {allowed} FROM memories m WHERE m.id = earlier.id) GROUP BY guide",
            [*batch, *params],
        )
        found |= {id: TrackRecord(*map(int, counts)) for id, *counts in rows}
    return found
