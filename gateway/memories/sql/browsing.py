"""Questions about a store as a whole, for the dashboard."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from gateway.db.database import Transaction, batches, marks
from gateway.domain.principal import Principal
from gateway.domain.records import MemoryType
from gateway.memories.sql.filters import Filter, visible, where
from gateway.memories.sql.personal import seen_by
from gateway.search.folding import fold

_DAY = 86_400_000_000
_TEXT = "COALESCE(m.title, '') || ' ' || m.content"


@dataclass(frozen=True)
class Node:
    """As much of a memory as a map shows."""

    id: str
    label: str
    type: MemoryType
    scope: str
    confidence: float
    uses: int
    pinned: bool


def growth(tx: Transaction, principal: Principal, utc_offset: timedelta) -> dict[date, int]:
    """The net number of memories added on each day. A new version adds none, and the trash does not count."""
    shift = utc_offset // timedelta(microseconds=1)
    allowed, params = visible(principal)
    added = (
        f"SELECT (m.created + {shift}) / {_DAY}, count(*) FROM memories m"
        f" WHERE {allowed} AND m.status IN (?, ?) GROUP BY 1"
    )
    replaced = (
        f"SELECT (s.at + {shift}) / {_DAY}, count(*) FROM supersessions s JOIN memories m ON m.id = s.old_id"
        f" WHERE {allowed} AND m.status = 'superseded' GROUP BY 1"
    )
    net: Counter[int] = Counter(dict(tx.rows(added, [*params, "active", "superseded"])))
    net.subtract(dict(tx.rows(replaced, params)))
    return {date(1970, 1, 1) + timedelta(days=day): count for day, count in net.items()}


def count_by_type(tx: Transaction, wanted: Filter) -> dict[MemoryType, int]:
    condition, params = where(wanted)
    sql = f"SELECT m.type, count(*) FROM memories m WHERE {condition} GROUP BY 1 ORDER BY 2 DESC, 1"
    return {MemoryType(type): count for type, count in tx.rows(sql, params)}


def containing(tx: Transaction, wanted: Filter, fragments: Sequence[str], limit: int) -> list[int]:
    """The newest memories whose text holds every fragment, even in the middle of a word.

    Case and accents do not count. SQL can tell that only of ASCII, so any other text is checked here.
    """
    condition, params = where(wanted)
    fragments = [plain(fragment) for fragment in fragments]
    likes = " AND ".join([f"lower({_TEXT}) LIKE ? ESCAPE '!'"] * len(fragments))
    params += ["%" + re.sub("[!%_]", r"!\g<0>", fragment) + "%" for fragment in fragments]
    candidates = tx.column(
        f"SELECT m.seq FROM memories m WHERE {condition} AND ({likes} OR length({_TEXT}) < octet_length({_TEXT}))"
        " ORDER BY m.created DESC, m.seq DESC",
        params,
    )
    found: list[int] = []
    for batch in batches(candidates):
        rows = tx.rows(f"SELECT m.seq, {_TEXT} FROM memories m WHERE m.seq IN ({marks(batch)})", batch)
        texts = {seq: plain(text) for seq, text in rows}
        found += [seq for seq in batch if all(fragment in texts[seq] for fragment in fragments)]
        if len(found) >= limit:
            break
    return found[:limit]


def plain(text: str) -> str:
    return fold(text).casefold()


def prominent(tx: Transaction, wanted: Filter, limit: int) -> list[str]:
    """Pinned memories, then the most used, then the newest."""
    condition, params = where(wanted)
    order = seen_by(wanted.principal, "ORDER BY m.pinned DESC, m.uses DESC, m.seq DESC")
    return tx.column(f"SELECT m.id FROM memories m WHERE {condition} {order} LIMIT ?", [*params, limit])


def nodes(tx: Transaction, wanted: Filter, ids: Sequence[str]) -> list[Node]:
    """Those of `ids` that pass the filter, in order."""
    condition, params = where(wanted)
    columns = seen_by(
        wanted.principal,
        "m.id, COALESCE(m.title, substr(m.content, 1, 120)), m.type, m.scope, m.confidence, m.uses, m.pinned",
    )
    found = {
        id: Node(id, label, MemoryType(type), scope, confidence, uses, bool(pinned))
        for batch in batches(ids)
        for passes, id, label, type, scope, confidence, uses, pinned in tx.rows(
            f"SELECT {condition}, {columns} FROM memories m WHERE m.id IN ({marks(batch)})", [*params, *batch]
        )
        if passes
    }
    return [found[id] for id in ids if id in found]
