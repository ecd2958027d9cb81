"""Which memories a principal may read, and which of those a query asks for."""

import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from gateway.db.database import marks
from gateway.domain.principal import Principal
from gateway.domain.records import MemoryType, Metadata, Scalar, Status
from gateway.domain.tags import fold_tag

Clause = tuple[str, list[object]]

ANY_STATUS = tuple(Status)


@dataclass(frozen=True)
class Filter:
    """Every field that is set must hold. The principal's grant always does."""

    principal: Principal
    scopes: tuple[str, ...] = ()
    """Any of these, or a descendant."""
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
    pinned: bool | None = None
    closed: bool | None = None
    source_id: str | None = None


def where(wanted: Filter, m: str = "m") -> Clause:
    """A condition on the `memories` table, which the query calls `m`."""
    clauses = [*_access(wanted.principal, m), *_columns(wanted, m), *_labels(wanted, m)]
    if wanted.as_of:
        replaced = f"SELECT 1 FROM supersessions s WHERE s.old_id = {m}.id AND s.at <= ?"
        clauses.append((f"{m}.created <= ? AND NOT EXISTS ({replaced})", [wanted.as_of] * 2))
    return _joined(" AND ", clauses)


def visible(principal: Principal, m: str = "m") -> Clause:
    """The access rule alone, for any status."""
    return _joined(" AND ", _access(principal, m))


def metadata_entry(key: str, value: Scalar) -> str:
    """What a filter matches on: `5` is `"5"`, and case does not count."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    entry = unicodedata.normalize("NFC", f"{key}\0{value}").casefold()
    return sha256(entry.encode()).hexdigest()[:32]


def _access(principal: Principal, m: str) -> list[Clause]:
    clauses: list[Clause] = [(f"{m}.user_id = ?", [principal.user_id])]
    if principal.grant.scopes:
        clauses.append(_within(principal.grant.scopes, m))
    if not principal.person:
        clauses.append((f"({m}.approved = 1 OR {m}.source_id = ?)", [principal.client_id]))
    return clauses


def _columns(wanted: Filter, m: str) -> list[Clause]:
    clauses: list[Clause] = [(f"{m}.status IN ({marks(wanted.statuses)})", [*wanted.statuses])]
    if wanted.scopes:
        clauses.append(_within(wanted.scopes, m))
    if wanted.types:
        clauses.append((f"{m}.type IN ({marks(wanted.types)})", [*wanted.types]))
    if wanted.pinned is not None:  # Written out, so that the partial index applies.
        clauses.append((f"{m}.pinned = {int(wanted.pinned)}", []))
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


def _within(scopes: tuple[str, ...], m: str) -> Clause:
    # "0" follows "/", so one index range holds a scope and its descendants, and few others.
    test = f"({m}.scope >= ? AND {m}.scope < ? AND ({m}.scope = ? OR {m}.scope > ?))"
    sql, params = _joined(" OR ", [(test, [scope, scope + "0", scope, scope + "/"]) for scope in scopes])
    return f"({sql})", params


def _joined(operator: str, clauses: list[Clause]) -> Clause:
    return operator.join(sql for sql, _ in clauses), [param for _, params in clauses for param in params]
