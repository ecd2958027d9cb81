"""Parts of a WHERE clause, each with its parameters."""

from collections.abc import Sequence

Clause = tuple[str, list[object]]


def all_of(clauses: Sequence[Clause]) -> Clause:
    return _joined(" AND ", clauses)


def any_of(clauses: Sequence[Clause]) -> Clause:
    sql, params = _joined(" OR ", clauses)
    return f"({sql})", params


def in_scopes(scopes: Sequence[str], table: str) -> Clause:
    """Match rows whose `scope` column is one of `scopes`, or a descendant."""
    # "0" follows "/", so one index range holds a scope and its descendants, and few others.
    column = f"{table}.scope"
    test = f"({column} >= ? AND {column} < ? AND ({column} = ? OR {column} > ?))"
    return any_of([(test, [scope, scope + "0", scope, scope + "/"]) for scope in scopes])


def _joined(operator: str, clauses: Sequence[Clause]) -> Clause:
    return operator.join(sql for sql, _ in clauses), [param for _, params in clauses for param in params]
