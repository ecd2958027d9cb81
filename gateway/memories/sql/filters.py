"""Which memories a principal may read, and which of those a query asks for."""

import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from gateway.accounts import policy
from gateway.db.clauses import Clause, all_of
from gateway.db.database import marks
from gateway.domain.principal import Principal
from gateway.domain.records import WORK, MemoryType, Metadata, Scalar, Status
from gateway.domain.tags import fold_tag
from gateway.memories.sql import personal

ANY_STATUS = tuple(Status)


@dataclass(frozen=True)
class Filter:
    """Every field that is set must hold. The principal's grant always does."""

    principal: Principal
    scopes: tuple[str, ...] = ()
    """Any of these, a descendant, or a share that is tied to one."""
    types: tuple[MemoryType, ...] = ()
    statuses: tuple[Status, ...] = (Status.ACTIVE,)
    tags: tuple[str, ...] = ()
    tags_any: tuple[str, ...] = ()
    metadata: Metadata = field(default_factory=dict)
    after: datetime | None = None
    """Occurred at or after."""
    before: datetime | None = None
    as_of: datetime | None = None
    """Stored by then and not yet superseded. Give it statuses that include superseded."""
    valid_at: datetime | None = None
    """Not expired by then."""
    pinned: bool | None = None
    closed: bool | None = None
    source_id: str | None = None
    last_versions: bool = False
    """Without the old versions that went to the trash together with their successor."""


def where(wanted: Filter, m: str = "m") -> Clause:
    """A condition on the `memories` table, which the query calls `m`."""
    clauses = [visible(wanted.principal, m), *_columns(wanted, m), *_labels(wanted, m)]
    if wanted.as_of:
        replaced = f"SELECT 1 FROM supersessions s WHERE s.old_id = {m}.id AND s.at <= ?"
        clauses.append((f"{m}.created <= ? AND NOT EXISTS ({replaced})", [wanted.as_of] * 2))
    return all_of(clauses)


def visible(principal: Principal, m: str = "m") -> Clause:
    """The access rule alone, for any status."""
    return policy.readable_memories(principal, m)


def metadata_entry(key: str, value: Scalar) -> str:
    """What a filter matches on: `5` is `"5"`, and case does not count."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    entry = unicodedata.normalize("NFC", f"{key}\0{value}").casefold()
    return sha256(entry.encode()).hexdigest()[:32]


def _columns(wanted: Filter, m: str) -> list[Clause]:
    clauses: list[Clause] = [(f"{m}.status IN ({marks(wanted.statuses)})", [*wanted.statuses])]
    if wanted.scopes:
        clauses.append(policy.in_named_scopes(wanted.principal, wanted.scopes, m))
    if wanted.types:
        clauses.append((f"{m}.type IN ({marks(wanted.types)})", [*wanted.types]))
    if wanted.valid_at:
        lasting = f"{m}.valid_until IS NULL OR {m}.valid_until >= ? OR {m}.type IN ({marks(WORK)})"
        clauses.append((f"({lasting})", [wanted.valid_at, *WORK]))
    if wanted.last_versions:
        successor = (
            f"SELECT 1 FROM supersessions s JOIN memories n ON n.id = s.new_id WHERE s.old_id = {m}.id"
        )
        clauses.append((f"NOT EXISTS ({successor} AND n.status = 'trashed')", []))
    if wanted.pinned is not None:
        clauses.append(personal.pinned(wanted.principal, wanted.pinned, m))
    comparisons = {
        "occurred_at >=": wanted.after,
        "occurred_at <": wanted.before,
        "closed =": wanted.closed,
        "source_id =": wanted.source_id,
    }
    return clauses + [(f"{m}.{test} ?", [value]) for test, value in comparisons.items() if value is not None]


def _labels(wanted: Filter, m: str) -> list[Clause]:
    choices = [(tag,) for tag in wanted.tags] + ([wanted.tags_any] if wanted.tags_any else [])
    tags: list[Clause] = [
        (
            f"{m}.id IN (SELECT memory_id FROM memory_tags WHERE tag IN ({marks(choice)}))",
            [*map(fold_tag, choice)],
        )
        for choice in choices
    ]
    entries = sorted({metadata_entry(key, value) for key, value in wanted.metadata.items()})
    if not entries:
        return tags
    having = f"SELECT memory_id FROM memory_metadata WHERE entry IN ({marks(entries)}) GROUP BY memory_id"
    return [*tags, (f"{m}.id IN ({having} HAVING count(*) = ?)", [*entries, len(entries)])]
