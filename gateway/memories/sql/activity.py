"""What clients did: the read log, and the change log as one user sees it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from gateway.accounts.sharing.records import Share
from gateway.db.changes import Action, Change, change, last, since
from gateway.db.clauses import Clause, all_of, any_of, in_scopes
from gateway.db.database import Transaction, moment
from gateway.domain.principal import Principal
from gateway.memories.sql.filters import visible

_CLIENTS = "SELECT id FROM clients WHERE user_id = ?"
_ROWS_A_STEP = 500


@dataclass(frozen=True)
class Read:
    client_id: str
    memory_id: str
    count: int
    latest: datetime


def add_reads(tx: Transaction, reads: Iterable[Read]) -> None:
    """A read of a memory that has gone since, with its user, is dropped."""
    tx.many(
        "INSERT INTO reads SELECT ?, id, ?, ?, ? FROM memories WHERE id = ?"
        " ON CONFLICT (client_id, memory_id, day) DO UPDATE SET count = reads.count + excluded.count,"
        " latest = CASE WHEN excluded.latest > reads.latest THEN excluded.latest ELSE reads.latest END",
        [
            (read.client_id, read.latest.toordinal(), read.count, read.latest, read.memory_id)
            for read in reads
        ],
    )


def drop_reads(tx: Transaction, before: datetime) -> None:
    tx.execute("DELETE FROM reads WHERE latest < ?", [before])


def reads(tx: Transaction, user_id: str, client_id: str | None, skip: int, limit: int) -> list[Read]:
    """Newest first."""
    rows = tx.rows(
        "SELECT client_id, memory_id, count, latest FROM reads"
        f" WHERE client_id IN ({_CLIENTS} AND id = COALESCE(?, id))"
        " ORDER BY latest DESC, memory_id, client_id LIMIT ? OFFSET ?",
        [user_id, client_id, limit, skip],
    )
    return [Read(client, memory, count, moment(latest)) for client, memory, count, latest in rows]


def readers(tx: Transaction, user_id: str, memory_id: str) -> list[Read]:
    """One for each of the user's own clients, the latest first."""
    rows = tx.rows(
        "SELECT client_id, sum(count), max(latest) FROM reads WHERE memory_id = ?"
        f" AND client_id IN ({_CLIENTS}) GROUP BY 1 ORDER BY 3 DESC",
        [memory_id, user_id],
    )
    return [Read(client, memory_id, int(count), moment(latest)) for client, count, latest in rows]


def of_person(person: Principal, client_id: str | None = None) -> Clause:
    """Match the changes to a user's own data, and those that their clients made in shares that they still see."""
    mine: Clause = ("c.user_id = ?", [person.user_id])
    if person.shares:
        allowed, params = visible(person)
        # A pin in another user's log is that user's.
        elsewhere = f"c.client_id IN ({_CLIENTS}) AND c.action <> ? AND {_subject(allowed)}"
        mine = any_of([mine, (elsewhere, [person.user_id, Action.PIN, *params])])
    return all_of([mine, ("c.client_id = ?", [client_id])]) if client_id else mine


def of_member(share: Share) -> Clause:
    """Match the changes that a member made to the owner's memories in a shared scope."""
    inside, params = in_scopes([share.scope], "m")
    sql = f"c.user_id = ? AND c.client_id IN ({_CLIENTS}) AND {_subject(inside)}"
    return sql, [share.owner_id, share.member_id, *params]


def units(tx: Transaction, whose: Clause, skip: int, limit: int) -> list[list[Change]]:
    """Whole units, newest first, without the links that the gateway made by itself. Each is oldest first."""
    condition, params = all_of([whose, ("c.detail NOT LIKE ?", ['%"automatic":true%'])])
    sql = f"SELECT seq, unit FROM changes c WHERE {condition} AND seq < ? ORDER BY seq DESC LIMIT {_ROWS_A_STEP}"
    found: dict[str | int, None] = {}
    below = last(tx) + 1
    while len(found) < skip + limit and (rows := tx.rows(sql, [*params, below])):
        found |= {unit or seq: None for seq, unit in rows}
        below = rows[-1][0]
    return [
        of_unit(tx, whose, key) if isinstance(key, str) else since(tx, key - 1, 1)
        for key in list(found)[skip : skip + limit]
    ]


def of_unit(tx: Transaction, whose: Clause, unit: str) -> list[Change]:
    """Oldest first."""
    condition, params = whose
    # As a result column, the condition cannot tempt the planner away from the unit's index.
    rows = tx.rows(f"SELECT {condition}, c.* FROM changes c WHERE c.unit = ? ORDER BY seq", [*params, unit])
    return [change(row[1:]) for row in rows if row[0]]


def changes_since(tx: Transaction, whose: Clause, start: datetime) -> list[Change]:
    """Newest first. A unit that began before `start` and ended after it is given whole."""
    condition, params = whose
    recent = f"SELECT c.unit FROM changes c WHERE {condition} AND c.at >= ?"
    sql = f"SELECT * FROM changes c WHERE {condition} AND c.unit IN ({recent}) ORDER BY seq DESC"
    return [change(row) for row in tx.rows(sql, [*params, *params, start])]


def retired_pinned(tx: Transaction, user_id: str, id: str) -> bool:
    """Whether the user's pin was dropped when a memory was last trashed or superseded."""
    sql = (
        "SELECT * FROM changes WHERE subject_id = ? AND (action = ? AND detail LIKE ? OR action = ? AND user_id = ?)"
        " ORDER BY seq DESC LIMIT 2"
    )
    rows = tx.rows(sql, [id, Action.STATUS, '%"before":"active"%', Action.PIN, user_id])
    found = [change(row) for row in rows]
    return [one.action for one in found] == [Action.STATUS, Action.PIN] and found[0].unit == found[1].unit


def history(tx: Transaction, subject_id: str, action: Action) -> list[Change]:
    """Oldest first."""
    sql = "SELECT * FROM changes WHERE subject_id = ? AND action = ? ORDER BY seq"
    return [change(row) for row in tx.rows(sql, [subject_id, action])]


def _subject(condition: str) -> str:
    return f"EXISTS (SELECT 1 FROM memories m WHERE m.id = c.subject_id AND {condition})"
