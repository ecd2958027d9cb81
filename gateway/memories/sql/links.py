"""Typed links between memories."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.db.database import Transaction, batches, marks
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType
from gateway.memories.sql.filters import visible

SYMMETRIC = (LinkType.CONTRADICTS, LinkType.RELATED_TO)
_DIRECTIONS = (("source_id", "target_id"), ("target_id", "source_id"))


def add(tx: Transaction, link: Link) -> bool:
    """Return whether it is new. A link that someone asks for is no longer automatic."""
    if not link.automatic:
        tx.execute(
            "UPDATE links SET automatic = 0 WHERE source_id = ? AND target_id = ? AND type = ?", _key(link)
        )
    sql = "INSERT INTO links VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
    return tx.execute(sql, [*_key(link), link.automatic]) > 0


def remove(tx: Transaction, link: Link) -> Link | None:
    """Return the link as it was, if there was one."""
    sql = "DELETE FROM links WHERE source_id = ? AND target_id = ? AND type = ? RETURNING automatic"
    row = tx.row(sql, _key(link))
    return replace(link, automatic=bool(row[0])) if row else None


def touching(tx: Transaction, ids: Sequence[str]) -> list[Link]:
    """Every link with an end among `ids`. The caller checks who may see the other end."""
    found = {
        Link(source_id, target_id, LinkType(type), bool(automatic)): None
        for batch in batches(ids)
        for source_id, target_id, type, automatic in tx.rows(
            "SELECT source_id, target_id, type, automatic FROM links"
            f" WHERE source_id IN ({marks(batch)}) OR target_id IN ({marks(batch)}) ORDER BY 1, 2, 3",
            [*batch, *batch],
        )
    }
    return list(found)


def to_active(tx: Transaction, principal: Principal, id: str) -> list[Link]:
    """A memory's links to the active ones that the principal may read. The automatic ones come last."""
    allowed, params = visible(principal)
    halves = [
        f"SELECT l.source_id, l.target_id, l.type, l.automatic FROM links l WHERE l.{near} = ?"
        f" AND (SELECT m.status = 'active' AND {allowed} FROM memories m WHERE m.id = l.{far})"
        for near, far in _DIRECTIONS
    ]
    rows = tx.rows(f"{' UNION ALL '.join(halves)} ORDER BY 4, 1, 2, 3", [id, *params] * 2)
    return [Link(source, target, LinkType(type), bool(automatic)) for source, target, type, automatic in rows]


def conflicts(tx: Transaction, principal: Principal, ids: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """For each id that has any, the active memories that contradict it."""
    if not ids:
        return {}
    allowed, params = visible(principal)
    halves = [
        f"SELECT l.{near}, l.{far} FROM links l WHERE l.{near} IN ({marks(ids)}) AND l.type = 'contradicts'"
        f" AND (SELECT m.status = 'active' AND {allowed} FROM memories m WHERE m.id = l.{far})"
        for near, far in _DIRECTIONS
    ]
    found: dict[str, tuple[str, ...]] = {}
    for id, other in sorted(tx.rows(" UNION ALL ".join(halves), [*ids, *params] * 2)):
        found[id] = (*found.get(id, ()), other)
    return found


def successors(tx: Transaction, principal: Principal, ids: Sequence[str]) -> dict[str, str]:
    if not ids:
        return {}
    allowed, params = visible(principal)
    sql = (
        f"SELECT old_id, new_id FROM supersessions WHERE old_id IN ({marks(ids)})"
        f" AND (SELECT {allowed} FROM memories m WHERE m.id = new_id)"
    )
    return dict(tx.rows(sql, [*ids, *params]))


def _key(link: Link) -> list[str]:
    ends = [link.source_id, link.target_id]
    return [*(sorted(ends) if link.type in SYMMETRIC else ends), link.type]
