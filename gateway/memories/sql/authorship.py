"""Memories whose author is not their owner: what members wrote in shared scopes."""

from gateway.db.database import Transaction

_ELSEWHERE = "source_id IN (SELECT id FROM clients WHERE user_id = ?) AND user_id <> ?"


def by_members(tx: Transaction, owner_id: str) -> list[tuple[str, str]]:
    """The author's id and the id of each version that another user wrote, outside the trash. Oldest first."""
    return tx.rows(
        "SELECT c.user_id, m.id FROM memories m JOIN clients c ON c.id = m.source_id"
        " WHERE m.user_id = ? AND c.user_id <> m.user_id AND m.status <> 'trashed' ORDER BY m.seq",
        [owner_id],
    )


def count_elsewhere(tx: Transaction, user_id: str) -> int:
    """How many current memories the user wrote in other users' scopes."""
    sql = f"SELECT count(*) FROM memories WHERE {_ELSEWHERE} AND status IN ('active', 'pending')"
    return int(tx.value(sql, [user_id, user_id]))


def detach(tx: Transaction, user_id: str) -> None:
    """Let what a user wrote in others' scopes outlive their clients. A new user may later take their name."""
    tx.execute(
        "UPDATE memories SET author = author || ' (removed)',"
        " origin = (SELECT name FROM clients WHERE id = memories.source_id),"
        " source_id = (SELECT min(c.id) FROM clients c WHERE c.user_id = memories.user_id AND c.kind = 'local')"
        f" WHERE {_ELSEWHERE}",
        [user_id, user_id],
    )
