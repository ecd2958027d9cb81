"""Rows of sessions, their attempts, and the memories that they used."""

from collections.abc import Mapping
from datetime import datetime

from gateway.accounts import policy
from gateway.db.clauses import Clause
from gateway.db.database import Params, Row, Transaction, marks, moment
from gateway.db.sweep import Sweep
from gateway.domain.principal import Principal
from gateway.learning.guides.records import TaskOutcome
from gateway.learning.sessions.records import (
    ABANDONED,
    IDLE,
    Attempt,
    AttemptOutcome,
    DeadEnd,
    Session,
    SessionStats,
)
from gateway.safety.cleaning import Clean

_SESSION = (
    "s.id, s.client_id, COALESCE(s.origin, (SELECT name FROM clients WHERE id = s.client_id)), s.scope,"
    " s.task, s.started, s.active, s.ended, s.outcome,"
    " (SELECT count(*) FROM session_attempts WHERE session_id = s.id)"
)
_ATTEMPT = "a.id, a.session_id, a.approach, a.outcome, a.reason, a.created"
_OPEN = "s.ended IS NULL AND (s.task IS NULL AND s.active > ? OR s.task IS NOT NULL AND s.active > ?)"


def insert(
    tx: Transaction,
    user_id: str,
    session: Session,
    *,
    scope: Clean,
    task: Clean | None,
    origin: Clean | None = None,
) -> None:
    row = {
        "id": session.id,
        "user_id": user_id,
        "client_id": session.client_id,
        "origin": origin,
        "scope": scope,
        "task": task,
        "started": session.started,
        "active": session.active,
        "ended": session.ended,
        "outcome": session.outcome,
    }
    tx.execute(f"INSERT INTO sessions ({', '.join(row)}) VALUES ({marks(row)})", list(row.values()))


def touch(tx: Transaction, id: str, at: datetime) -> None:
    tx.execute("UPDATE sessions SET active = ? WHERE id = ? AND active < ?", [at, id, at])


def resume(tx: Transaction, id: str, at: datetime, *, unreviewed: bool) -> None:
    """A client wrote in it. Once that was a client under review, it stays hidden from the others."""
    hidden = ", unreviewed = 1" if unreviewed else ""
    tx.execute(f"UPDATE sessions SET active = ?, ended = NULL{hidden} WHERE id = ?", [at, id])


def shared_since(tx: Transaction, user_id: str, client_id: str, since: datetime) -> list[str]:
    """A client's sessions that were in use since then, and whose task or attempts others can read."""
    return tx.column(
        "SELECT id FROM sessions s WHERE user_id = ? AND client_id = ? AND active >= ? AND unreviewed = 0"
        " AND (task IS NOT NULL OR EXISTS (SELECT 1 FROM session_attempts WHERE session_id = s.id))",
        [user_id, client_id, since],
    )


def hide(tx: Transaction, session_id: str) -> None:
    """Hide a session from other clients, as if its client were under review."""
    tx.execute("UPDATE sessions SET unreviewed = 1 WHERE id = ?", [session_id])


def end(tx: Transaction, id: str, at: datetime, outcome: TaskOutcome | None) -> None:
    tx.execute("UPDATE sessions SET ended = ?, active = ?, outcome = ? WHERE id = ?", [at, at, outcome, id])
    tx.execute("DELETE FROM session_uses WHERE session_id = ?", [id])


def end_implicit(tx: Transaction, session: Session) -> None:
    """Make way for a task. One that holds nothing was only the calls that led up to it."""
    if session.attempts:
        end(tx, session.id, session.active, None)
    else:
        tx.execute("DELETE FROM sessions WHERE id = ?", [session.id])


def end_idle(tx: Transaction, now: datetime) -> None:
    for id, active in tx.rows(
        f"SELECT s.id, s.active FROM sessions s WHERE s.ended IS NULL AND NOT ({_OPEN})", _cutoffs(now)
    ):
        end(tx, id, moment(active), None)


def any_idle(tx: Transaction, now: datetime) -> bool:
    sql = f"SELECT 1 FROM sessions s WHERE s.ended IS NULL AND NOT ({_OPEN}) LIMIT 1"
    return tx.row(sql, _cutoffs(now)) is not None


def exists(tx: Transaction, id: str) -> bool:
    return tx.row("SELECT 1 FROM sessions WHERE id = ?", [id]) is not None


def own(tx: Transaction, principal: Principal, id: str) -> Session | None:
    return next(iter(_select(tx, principal, "s.id = ? AND s.client_id = ?", [id, principal.client_id])), None)


def open_at(tx: Transaction, principal: Principal, at: datetime) -> list[Session]:
    """The client's own sessions that are open, the one that it worked in last first."""
    found = _select(tx, principal, f"s.client_id = ? AND {_OPEN}", [principal.client_id, *_cutoffs(at)])
    return sorted(found, key=lambda session: session.active, reverse=True)


def last_own(tx: Transaction, principal: Principal) -> Session | None:
    return next(iter(_select(tx, principal, "s.client_id = ?", [principal.client_id], limit=1)), None)


def of_user(tx: Transaction, principal: Principal, limit: int | None = None) -> list[Session]:
    """Those that the principal may see, newest first."""
    return _select(tx, principal, "1 = 1", [], limit)


def stats(tx: Transaction, principal: Principal, now: datetime) -> SessionStats:
    allowed, params = _visible(principal)
    outcomes: dict[str | None, int] = dict(
        tx.rows(f"SELECT outcome, count(*) FROM sessions s WHERE {allowed} GROUP BY 1", params)
    )
    verdicts: dict[str, int] = dict(
        tx.rows(
            "SELECT a.outcome, count(*) FROM session_attempts a JOIN sessions s ON s.id = a.session_id"
            f" WHERE {allowed} GROUP BY 1",
            params,
        )
    )
    return SessionStats(
        total=sum(outcomes.values()),
        open=tx.value(f"SELECT count(*) FROM sessions s WHERE {allowed} AND {_OPEN}", params + _cutoffs(now)),
        by_outcome={outcome: outcomes.get(outcome, 0) for outcome in TaskOutcome},
        attempts=sum(verdicts.values()),
        dead_ends=verdicts.get(AttemptOutcome.REJECTED, 0),
    )


def add_attempt(tx: Transaction, attempt: Attempt, *, approach: Clean, reason: Clean | None) -> None:
    tx.execute(
        "INSERT INTO session_attempts VALUES (?, ?, ?, ?, ?, ?)",
        [attempt.id, attempt.session_id, approach, attempt.outcome, reason, attempt.created],
    )


def attempts(tx: Transaction, session_id: str) -> list[Attempt]:
    sql = f"SELECT {_ATTEMPT} FROM session_attempts a WHERE a.session_id = ? ORDER BY a.created, a.id"
    return [_attempt(row) for row in tx.rows(sql, [session_id])]


def dead_ends(tx: Transaction, principal: Principal, limit: int) -> list[DeadEnd]:
    """The newest attempts that were rejected or only partly worked, by any client that may be seen."""
    allowed, params = _visible(principal)
    rows = tx.rows(
        f"SELECT {_ATTEMPT}, {_SESSION} FROM session_attempts a JOIN sessions s ON s.id = a.session_id"
        f" WHERE {allowed} AND a.outcome <> ? ORDER BY a.created DESC, a.id DESC LIMIT ?",
        [*params, AttemptOutcome.PROMISING, limit],
    )
    return [DeadEnd(_attempt(row[:6]), _session(row[6:])) for row in rows]


def add_uses(tx: Transaction, session_id: str, uses: Mapping[str, int]) -> None:
    # A memory may have been purged since it was read.
    tx.many(
        "INSERT INTO session_uses SELECT ?, id, ? FROM memories WHERE id = ?"
        " ON CONFLICT (session_id, memory_id) DO UPDATE SET uses = session_uses.uses + excluded.uses",
        [(session_id, count, memory_id) for memory_id, count in uses.items()],
    )


def most_used(tx: Transaction, session_id: str, limit: int) -> dict[str, int]:
    sql = "SELECT memory_id, uses FROM session_uses WHERE session_id = ? ORDER BY 2 DESC, 1 DESC LIMIT ?"
    return dict(tx.rows(sql, [session_id, limit]))


def _visible(principal: Principal) -> Clause:
    return policy.readable_once_approved(principal, "s", approved="unreviewed = 0", author="client_id")


def _cutoffs(now: datetime) -> list[object]:
    return [now - IDLE, now - ABANDONED]


def _select(
    tx: Transaction, principal: Principal, condition: str, params: Params, limit: int | None = None
) -> list[Session]:
    allowed, allowing = _visible(principal)
    order = "ORDER BY s.started DESC, s.id DESC" + ("" if limit is None else f" LIMIT {limit:d}")
    sql = f"SELECT {_SESSION} FROM sessions s WHERE {allowed} AND {condition} {order}"
    return [_session(row) for row in tx.rows(sql, [*allowing, *params])]


def _session(row: Row) -> Session:
    id, client_id, client, scope, task, started, active, ended, outcome, attempts = row
    return Session(
        id=id,
        client_id=client_id,
        client=client,
        scope=scope,
        task=task,
        started=moment(started),
        active=moment(active),
        ended=moment(ended),
        outcome=TaskOutcome(outcome) if outcome else None,
        attempts=attempts,
    )


def _attempt(row: Row) -> Attempt:
    id, session_id, approach, outcome, reason, created = row
    return Attempt(
        id=id,
        session_id=session_id,
        approach=approach,
        outcome=AttemptOutcome(outcome),
        reason=reason,
        created=moment(created),
    )


def redact_stored(sweep: Sweep) -> None:
    sweep.columns("session", "sessions", ["task", "origin", "scope"], "user_id = ?")
    owned = "session_id IN (SELECT id FROM sessions WHERE user_id = ?)"
    sweep.columns("attempt", "session_attempts", ["approach", "reason"], owned)
