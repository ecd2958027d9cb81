"""Rows of the memories table. Every read takes a principal or a filter, and gives only what it may see."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256

from gateway.db.database import Row, Transaction, as_json, batches, marks, moment
from gateway.domain.principal import Principal
from gateway.domain.records import DEFAULT_CONFIDENCE, Memory, MemoryType, Status, is_closed
from gateway.domain.tags import fold_tag
from gateway.domain.text import essence
from gateway.memories.sql import links, replacements
from gateway.memories.sql.filters import Filter, metadata_entry, visible, where
from gateway.memories.sql.personal import seen_by
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import CleanDraft
from gateway.search.thresholds import LIKELY

_COLUMNS = (
    "m.id, m.seq, m.user_id, m.scope, m.type, m.status, m.title, m.content, m.tags, m.metadata, m.source_id,"
    " COALESCE(m.origin, (SELECT name FROM clients WHERE id = m.source_id)), m.created, m.updated,"
    " m.occurred_at, m.approved, m.pinned, m.confidence, m.uses, m.last_used, m.valid_until, m.author"
)


@dataclass(frozen=True, kw_only=True)
class RowState:
    """The part of a new row that does not come from its draft."""

    id: str
    user_id: str
    source_id: str
    created: datetime
    updated: datetime | None = None
    status: Status = Status.ACTIVE
    approved: bool = True
    pinned: bool = False
    confidence: float = DEFAULT_CONFIDENCE
    uses: int = 0
    last_used: datetime | None = None
    origin: Clean | None = None
    """The source to show in place of the client's name, for what was imported."""
    author: str | None = None
    """The name of the member who wrote it, in a shared scope."""


def insert(tx: Transaction, draft: CleanDraft, state: RowState) -> int:
    """Add a row, and return its `seq`."""
    row = vars(state) | {
        "updated": state.updated or state.created,
        "occurred_at": draft.occurred_at or state.created,
        "valid_until": draft.valid_until,
        "scope": draft.scope,
        "type": draft.type,
        "closed": is_closed(draft.type, draft.metadata),
        "fingerprint": fingerprint(draft.content),
        "title": draft.title,
        "tags": as_json(draft.tags),
        "metadata": as_json(draft.metadata),
        "content": draft.content,
    }
    sql = f"INSERT INTO memories ({', '.join(row)}) VALUES ({marks(row)}) RETURNING seq"
    seq: int = tx.value(sql, list(row.values()))
    _index_tags(tx, state.id, draft.tags)
    entries = {metadata_entry(key, value) for key, value in draft.metadata.items()}
    tx.many("INSERT INTO memory_metadata VALUES (?, ?)", [(state.id, entry) for entry in entries])
    return seq


def set_status(tx: Transaction, id: str, status: Status, now: datetime) -> None:
    """Only an active memory is pinned. Becoming active is approval, and becoming pending withdraws it."""
    rest = {Status.ACTIVE: "approved = 1", Status.PENDING: "approved = 0, pinned = 0"}.get(
        status, "pinned = 0"
    )
    tx.execute(f"UPDATE memories SET status = ?, updated = ?, {rest} WHERE id = ?", [status, now, id])
    tx.execute("UPDATE member_usage SET pinned = 0 WHERE memory_id = ?", [id])


def set_tags(tx: Transaction, id: str, tags: Sequence[Clean], now: datetime) -> None:
    tx.execute("UPDATE memories SET tags = ?, updated = ? WHERE id = ?", [as_json(tags), now, id])
    tx.execute("DELETE FROM memory_tags WHERE memory_id = ?", [id])
    _index_tags(tx, id, tags)


def owner_ids(tx: Transaction, ids: Sequence[str]) -> set[str]:
    """The users who own these few memories, whoever may read them."""
    return set(tx.column(f"SELECT user_id FROM memories WHERE id IN ({marks(ids)})", ids))


def get(tx: Transaction, principal: Principal, id: str) -> Memory | None:
    return next(iter(by_ids(tx, principal, [id])), None)


def by_ids(tx: Transaction, principal: Principal, ids: Sequence[str]) -> list[Memory]:
    """In the order asked for, whatever their status."""
    return _by(tx, principal, "id", ids)


def bare(tx: Transaction, principal: Principal, id: str) -> Memory | None:
    """As `get`, without its successor, conflicts and likely replacement. Finding those reads all its links."""
    return next(iter(_rows(tx, principal, "id", [id])), None)


def by_seqs(tx: Transaction, principal: Principal, seqs: Sequence[int]) -> list[Memory]:
    return _by(tx, principal, "seq", seqs)


def among(tx: Transaction, wanted: Filter, ids: Sequence[str]) -> list[Memory]:
    """Those of these memories that pass the filter."""
    condition, params = where(wanted)
    sql = f"SELECT m.seq, {condition} FROM memories m WHERE m.id IN"
    rows = [row for batch in batches(ids) for row in tx.rows(f"{sql} ({marks(batch)})", [*params, *batch])]
    return by_seqs(tx, wanted.principal, [seq for seq, allowed in rows if allowed])


def exists(tx: Transaction, wanted: Filter) -> bool:
    condition, params = where(wanted)
    return bool(tx.row(f"SELECT 1 FROM memories m WHERE {condition} LIMIT 1", params))


def newest(tx: Transaction, wanted: Filter, limit: int, *, older_than: Memory | None = None) -> list[Memory]:
    """The trash is in the order of forgetting, and all else in that of writing."""
    condition, params = where(wanted)
    age = "updated" if wanted.statuses == (Status.TRASHED,) else "created"
    if older_than:
        condition += f" AND (m.{age}, m.seq) < (?, ?)"
        params += [getattr(older_than, age), older_than.seq]
    order = f"ORDER BY m.{age} DESC, m.seq DESC LIMIT ?"
    seqs = tx.column(f"SELECT m.seq FROM memories m WHERE {condition} {order}", [*params, limit])
    return by_seqs(tx, wanted.principal, seqs)


def same_text(tx: Transaction, principal: Principal, draft: CleanDraft) -> list[Memory]:
    """Those of the draft's scope and type, in any status, whose text has the same essence."""
    columns = seen_by(principal, "m.seq, m.scope, m.type")
    rows = tx.rows(f"SELECT {columns} FROM memories m WHERE m.fingerprint = ?", [fingerprint(draft.content)])
    return by_seqs(tx, principal, sorted(seq for seq, *place in rows if place == [draft.scope, draft.type]))


def count(tx: Transaction, wanted: Filter) -> int:
    condition, params = where(wanted)
    return int(tx.value(f"SELECT count(*) FROM memories m WHERE {condition}", params))


def count_by_scope(tx: Transaction, wanted: Filter) -> dict[str, int]:
    condition, params = where(wanted)
    scope = seen_by(wanted.principal, "m.scope")
    sql = f"SELECT {scope}, count(*) FROM memories m WHERE {condition} GROUP BY 1 ORDER BY 1"
    return dict(tx.rows(sql, params))


def count_by_status(tx: Transaction) -> dict[Status, int]:
    """Over all users, for the operator."""
    counts: dict[str, int] = dict(tx.rows("SELECT status, count(*) FROM memories GROUP BY status"))
    return {status: counts.get(status, 0) for status in Status}


def fingerprint(content: str) -> str:
    return sha256(essence(content).encode()).hexdigest()[:32]


def _index_tags(tx: Transaction, id: str, tags: Sequence[str]) -> None:
    tx.many("INSERT INTO memory_tags VALUES (?, ?)", [(id, tag) for tag in set(map(fold_tag, tags))])


def _by(tx: Transaction, principal: Principal, key: str, values: Sequence[str | int]) -> list[Memory]:
    found: dict[str | int, Memory] = {}
    for batch in batches(values):
        memories = _with_neighbours(tx, principal, _rows(tx, principal, key, batch))
        found |= {getattr(memory, key): memory for memory in memories}
    return [found[value] for value in values if value in found]


def _rows(tx: Transaction, principal: Principal, key: str, values: Sequence[str | int]) -> list[Memory]:
    allowed, params = visible(principal)
    # As a result column, the access rule cannot tempt the planner away from the key's index.
    sql = (
        f"SELECT {allowed}, {seen_by(principal, _COLUMNS)} FROM memories m WHERE m.{key} IN ({marks(values)})"
    )
    return [_memory(row[1:]) for row in tx.rows(sql, [*params, *values]) if row[0]]


def _with_neighbours(tx: Transaction, principal: Principal, memories: list[Memory]) -> list[Memory]:
    """Name each one's successor, conflicts and likely replacement, as far as the principal may see them."""
    current = [memory.id for memory in memories if memory.status in (Status.ACTIVE, Status.PENDING)]
    conflicts = links.conflicts(tx, principal, current)
    successors = links.successors(
        tx, principal, [memory.id for memory in memories if memory.id not in current]
    )
    likely = {one.old_id: one.new_id for one in replacements.of(tx, Filter(principal), current, LIKELY)[::-1]}
    return [
        replace(
            memory,
            superseded_by=successors.get(memory.id),
            conflicts_with=conflicts.get(memory.id, ()),
            maybe_replaced_by=likely.get(memory.id),
        )
        if memory.id in successors or memory.id in conflicts or memory.id in likely
        else memory
        for memory in memories
    ]


def _memory(row: Row) -> Memory:
    id, seq, user_id, scope, type, status, title, content, tags, metadata, source_id, source = row[:12]
    created, updated, occurred_at, approved, pinned, confidence, uses, last_used, valid_until, author = row[
        12:
    ]
    return Memory(
        id=id,
        seq=seq,
        user_id=user_id,
        scope=scope,
        type=MemoryType(type),
        status=Status(status),
        title=title,
        content=content,
        tags=() if tags == "[]" else tuple(json.loads(tags)),
        metadata={} if metadata == "{}" else json.loads(metadata),
        source_id=source_id,
        source=source,
        created=moment(created),
        updated=moment(updated),
        occurred_at=moment(occurred_at),
        valid_until=moment(valid_until),
        approved=bool(approved),
        pinned=bool(pinned),
        confidence=confidence,
        uses=uses,
        last_used=moment(last_used),
        author=author,
    )
