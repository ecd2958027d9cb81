"""How far each conversation has been read for lasting facts. Only the person's own messages count."""

from gateway.conversations.records import Conversation
from gateway.conversations.sql.rows import Selection, where
from gateway.db.database import Transaction
from gateway.domain.principal import Principal

_UNREAD = "FROM messages m WHERE m.conversation_seq = c.seq AND m.position > c.distilled AND m.role = 'user'"


def count_unread(tx: Transaction, principal: Principal, selection: Selection) -> int:
    condition, params = where(principal, selection)
    sql = f"SELECT count(*) FROM conversations c WHERE {condition} AND EXISTS (SELECT 1 {_UNREAD})"
    return int(tx.value(sql, params))


def latest_unread(tx: Transaction, principal: Principal, selection: Selection) -> str | None:
    condition, params = where(principal, selection)
    sql = f"SELECT c.id FROM conversations c WHERE {condition} AND EXISTS (SELECT 1 {_UNREAD})"
    id: str | None = tx.value(f"{sql} ORDER BY c.ended DESC LIMIT 1", params)
    return id


def first_unread(tx: Transaction, conversation: Conversation) -> int:
    sql = f"SELECT (SELECT min(m.position) {_UNREAD}) FROM conversations c WHERE c.seq = ?"
    return int(tx.value(sql, [conversation.seq]))


def mark_read(tx: Transaction, conversation: Conversation, position: int) -> None:
    sql = "UPDATE conversations SET distilled = ? WHERE seq = ? AND distilled < ?"
    tx.execute(sql, [position, conversation.seq, position])
