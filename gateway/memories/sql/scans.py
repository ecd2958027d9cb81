"""Reads across many memories, for briefings, review and suggestions."""

import json
from collections.abc import Sequence

from gateway.db.changes import Action
from gateway.db.database import Row, Transaction, batches, marks, moment
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, MemoryType
from gateway.memories.sketches import Sketch
from gateway.memories.sql.filters import Filter, where
from gateway.memories.sql.personal import seen_by

NEWEST = "m.created DESC"
MOST_USED = "m.uses DESC, m.created DESC"
MOST_TRUSTED = "m.confidence DESC, m.created DESC"
LONGEST_IDLE = "m.closed DESC, COALESCE(m.last_used, m.updated)"

_EVERY = 2**62


def first(
    tx: Transaction, wanted: Filter, order: str, limit: int, *, exactly: Sequence[str] = ()
) -> list[int]:
    """Row numbers in one of the orders above. `exactly` names scopes whose descendants do not count."""
    condition, params = where(wanted)
    if exactly:
        condition += seen_by(wanted.principal, f" AND m.scope IN ({marks(exactly)})")
        params += exactly
    order = seen_by(wanted.principal, order)
    sql = f"SELECT m.seq FROM memories m WHERE {condition} ORDER BY {order}, m.seq DESC LIMIT ?"
    return tx.column(sql, [*params, limit])


def sketches(
    tx: Transaction, wanted: Filter, characters: int, order: str = NEWEST, limit: int = _EVERY
) -> list[Sketch]:
    condition, params = where(wanted)
    order = seen_by(wanted.principal, order)
    chosen = f"SELECT m.seq FROM memories m WHERE {condition} ORDER BY {order}, m.seq DESC LIMIT ?"
    columns = (
        "m.id, m.scope, m.type, COALESCE(m.author || '/', '') || COALESCE(m.origin, c.name), m.title,"
        f" substr(m.content, 1, {characters + 1}), m.metadata, NULLIF(m.occurred_at, m.created), m.closed,"
        " m.pinned, m.confidence, m.uses, m.created, m.updated, m.last_used, m.valid_until"
    )
    rows = tx.rows(
        f"SELECT {seen_by(wanted.principal, columns)}"
        f" FROM memories m JOIN clients c ON c.id = m.source_id WHERE m.seq IN ({chosen})"
        f" ORDER BY {order}, m.seq DESC",
        [*params, limit],
    )
    return [_sketch(row, characters) for row in rows]


def links_among(tx: Transaction, wanted: Filter, type: LinkType | None = None) -> list[tuple[str, str, str]]:
    """Source, target and type of the links that have both ends within the filter, newest first."""
    (one, params), (other, _) = where(wanted, "a"), where(wanted, "b")
    return tx.rows(
        "SELECT l.source_id, l.target_id, l.type FROM links l JOIN memories a ON a.id = l.source_id"
        f" JOIN memories b ON b.id = l.target_id WHERE {one} AND {other} AND l.type = COALESCE(?, l.type)"
        " ORDER BY CASE WHEN a.seq > b.seq THEN a.seq ELSE b.seq END DESC, 1, 2",
        [*params, *params, type],
    )


def linked_to_guides(tx: Transaction, principal: Principal, ids: Sequence[str]) -> set[str]:
    """Those of `ids` that a guide has been distilled from."""
    condition, params = where(Filter(principal, types=(MemoryType.GUIDE,)))
    return {
        id
        for batch in batches(ids)
        for id in tx.column(
            f"SELECT l.source_id FROM links l WHERE l.source_id IN ({marks(batch)}) AND l.type = 'supports'"
            f" AND (SELECT {condition} FROM memories m WHERE m.id = l.target_id)",
            [*batch, *params],
        )
    }


def severed(tx: Transaction, ids: Sequence[str]) -> set[tuple[frozenset[str], str]]:
    """The ends and type of each link that someone removed, starting from one of `ids`.

    The removal was a judgement on two texts, so it holds for every version of them with the same words.
    """
    twins = (
        "FROM memories m JOIN memories twin ON twin.fingerprint = m.fingerprint AND twin.user_id = m.user_id"
    )
    removals = [
        (id, json.loads(text))
        for batch in batches(ids)
        for id, text in tx.rows(
            f"SELECT m.id, c.detail {twins} JOIN changes c ON c.subject_id = twin.id"
            f" WHERE m.id IN ({marks(batch)}) AND c.action = ? AND c.undo IS NULL",
            [*batch, Action.UNLINK],
        )
    ]
    return {
        (frozenset((id, target)), detail["type"])
        for id, detail in removals
        for target in tx.column(f"SELECT twin.id {twins} WHERE m.id = ?", [detail["target"]])
    }


def _sketch(row: Row, characters: int) -> Sketch:
    id, scope, type, source, title, text, metadata, occurred_at = row[:8]
    closed, pinned, confidence, uses, created, updated, last_used, valid_until = row[8:]
    return Sketch(
        id=id,
        scope=scope,
        type=MemoryType(type),
        source=source,
        title=title,
        opening=text[:characters],
        whole=len(text) <= characters,
        details=f"{metadata}{occurred_at} {valid_until}",
        closed=bool(closed),
        pinned=bool(pinned),
        confidence=confidence,
        uses=uses,
        created=moment(created),
        updated=moment(updated),
        last_used=moment(last_used),
    )
