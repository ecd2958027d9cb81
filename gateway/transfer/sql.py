"""What export, import and the vault ask of the store: whole listings, and whether a record is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from gateway.db.changes import Action
from gateway.db.database import Row, Transaction, marks, moment
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Status
from gateway.memories.sql.filters import visible
from gateway.memories.sql.links import SYMMETRIC
from gateway.memories.sql.memories import fingerprint
from gateway.safety.drafts import CleanDraft

Table = Literal["memories", "sessions", "session_attempts"]

_FOLDERS_KEPT = 200


@dataclass(frozen=True)
class Tie:
    """A link, or with the type `supersedes`, a version and the one before it."""

    source_id: str
    type: LinkType
    target_id: str
    automatic: bool
    at: datetime | None
    source_status: Status
    target_status: Status


def outlines(tx: Transaction, principal: Principal) -> list[Row]:
    """For each memory, in the order stored: its id, and then what can differ under that id.

    That includes the text, since a file may have been edited before it gave a restored store its id back.
    """
    allowed, params = visible(principal)
    columns = "m.id, m.status, m.updated, m.pinned, m.tags, m.fingerprint, m.title, m.type, m.scope"
    sql = f"SELECT {columns} FROM memories m WHERE {allowed} ORDER BY m.seq"
    return tx.rows(sql, params)


def ties(tx: Transaction, principal: Principal, ids: Sequence[str] | None = None) -> list[Tie]:
    """Those with both ends in the principal's sight, and with one among `ids` if any are given."""
    (near, near_params), (far, far_params) = visible(principal, "a"), visible(principal, "b")
    found = []
    for table, source, target, rest in (
        ("supersessions", "new_id", "old_id", "'supersedes', 0, t.at"),
        ("links", "source_id", "target_id", "t.type, t.automatic, NULL"),
    ):
        among = f"t.{source} IN ({marks(ids)}) OR t.{target} IN ({marks(ids)})" if ids else "1 = 1"
        # As a result column, the access rule cannot tempt the planner away from the links' indexes.
        rows = tx.rows(
            f"SELECT {near} AND {far}, a.id, b.id, a.status, b.status, {rest} FROM {table} t"
            f" JOIN memories a ON a.id = t.{source} JOIN memories b ON b.id = t.{target}"
            f" WHERE {among} ORDER BY a.seq, b.seq, 6",
            [*near_params, *far_params, *(ids or ()), *(ids or ())],
        )
        found += [
            Tie(one, LinkType(type), other, bool(automatic), moment(at), Status(first), Status(second))
            for allowed, one, other, first, second, type, automatic, at in rows
            if allowed
        ]
    return found


def twins(tx: Transaction, user_id: str, draft: CleanDraft, occurred_at: datetime | None) -> list[str]:
    """The ids, in any status, with the draft's text, scope and type, and its title and time if given."""
    # The empty string and the zero keep the planner on the fingerprint's index.
    tests = {
        "fingerprint": fingerprint(draft.content),
        "user_id || ''": user_id,
        "scope": draft.scope,
        "type": draft.type,
        "title": draft.title,
        "occurred_at + 0": occurred_at,
        "valid_until": draft.valid_until,
    }
    given = {column: value for column, value in tests.items() if value is not None}
    condition = " AND ".join(f"{column} = ?" for column in given)
    return tx.column(f"SELECT id FROM memories WHERE {condition} ORDER BY seq", list(given.values()))


def stored_link(tx: Transaction, link: Link) -> Link | None:
    """The link as it is stored, which says whether it is automatic."""
    ends = [(link.source_id, link.target_id), (link.target_id, link.source_id)]
    sql = "SELECT automatic FROM links WHERE source_id = ? AND target_id = ? AND type = ?"
    for pair in ends if link.type in SYMMETRIC else ends[:1]:
        if row := tx.row(sql, [*pair, link.type]):
            return Link(*pair, link.type, bool(row[0]))
    return None


def is_taken(tx: Transaction, table: Table, id: str) -> bool:
    """By any user."""
    return tx.row(f"SELECT 1 FROM {table} WHERE id = ?", [id]) is not None


def has_session(tx: Transaction, user_id: str, id: str) -> bool:
    return bool(tx.value("SELECT user_id FROM sessions WHERE id = ?", [id]) == user_id)


def unreviewed_sessions(tx: Transaction, user_id: str) -> set[str]:
    return set(tx.column("SELECT id FROM sessions WHERE user_id = ? AND unreviewed = 1", [user_id]))


def last_change(tx: Transaction, user_id: str) -> int:
    return int(tx.value("SELECT max(seq) FROM changes WHERE user_id = ?", [user_id]) or 0)


def was_purged(tx: Transaction, user_id: str, id: str) -> bool:
    sql = "SELECT 1 FROM changes WHERE subject_id = ? AND action = ? AND user_id = ?"
    return tx.row(sql, [id, Action.PURGE, user_id]) is not None


def owns_memory(tx: Transaction, user_id: str, id: str) -> bool:
    """In any of the user's scopes, whatever the caller's grant."""
    return tx.row("SELECT 1 FROM memories WHERE id = ? AND user_id = ?", [id, user_id]) is not None


def count_folders(tx: Transaction, user_id: str) -> int:
    return int(tx.value("SELECT count(*) FROM vault_folders WHERE user_id = ?", [user_id]))


def knows_folder(tx: Transaction, user_id: str, digest: str) -> bool:
    sql = "SELECT 1 FROM vault_folders WHERE user_id = ? AND digest = ?"
    return tx.row(sql, [user_id, digest]) is not None


def add_folder(tx: Transaction, user_id: str, digest: str, now: datetime) -> None:
    tx.execute("INSERT INTO vault_folders VALUES (?, ?, ?) ON CONFLICT DO NOTHING", [user_id, digest, now])
    tx.execute(
        "DELETE FROM vault_folders WHERE user_id = ? AND digest NOT IN"
        " (SELECT digest FROM vault_folders WHERE user_id = ? ORDER BY filled DESC LIMIT ?)",
        [user_id, user_id, _FOLDERS_KEPT],
    )
