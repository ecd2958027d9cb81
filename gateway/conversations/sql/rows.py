"""Rows of the conversations and messages tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gateway.accounts import policy
from gateway.conversations.cleaning import CleanConversation, CleanMessage
from gateway.conversations.records import UNNAMED_SOURCE, Conversation, Message, Speaker
from gateway.db.clauses import Clause, all_of, in_scopes
from gateway.db.database import Row, Transaction, batches, marks, moment
from gateway.domain.principal import Principal
from gateway.domain.records import new_id
from gateway.safety.cleaning import Clean

_COLUMNS = (
    "c.seq, c.id, c.user_id, c.scope, c.source, c.source_id, c.started, c.ended, c.messages,"
    " c.last_position, c.distilled, c.title"
)
_MESSAGE_COLUMNS = "m.seq, m.id, m.position, m.role, m.name, m.at, m.dated, m.content"


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which conversations, and which of their messages by time. An empty one selects all."""

    ids: tuple[str, ...] = ()
    scope: str | None = None
    source: str | None = None
    after: datetime | None = None
    before: datetime | None = None

    def covers(self, at: datetime) -> bool:
        return (not self.after or at >= self.after) and (not self.before or at < self.before)


def where(principal: Principal, selection: Selection) -> Clause:
    """Match the conversations `c` that the principal may read, and that reach into the selected time."""
    clauses = [policy.readable_history(principal, "c")]
    if selection.ids:
        clauses.append((f"c.id IN ({marks(selection.ids)})", list(selection.ids)))
    if selection.scope:
        clauses.append(in_scopes([selection.scope], "c"))
    tests: dict[str, object] = {"c.source = ?": selection.source, "c.ended >= ?": selection.after}
    tests["c.started < ?"] = selection.before
    return all_of([*clauses, *((sql, [value]) for sql, value in tests.items() if value)])


def conversations(
    tx: Transaction, principal: Principal, selection: Selection, limit: int | None = None, skip: int = 0
) -> list[Conversation]:
    """The latest first."""
    condition, params = where(principal, selection)
    sql = f"SELECT {_COLUMNS} FROM conversations c WHERE {condition} ORDER BY c.ended DESC, c.seq DESC"
    rows = tx.rows(f"{sql} LIMIT ? OFFSET ?", [*params, limit, skip]) if limit else tx.rows(sql, params)
    return [_conversation(row) for row in rows]


def totals(tx: Transaction, principal: Principal, selection: Selection) -> dict[str, tuple[int, int]]:
    """The number of conversations and of messages, by source."""
    condition, params = where(principal, selection)
    sql = f"SELECT c.source, count(*), sum(c.messages) FROM conversations c WHERE {condition}"
    return {source: (count, size) for source, count, size in tx.rows(f"{sql} GROUP BY 1 ORDER BY 1", params)}


def held_as(
    tx: Transaction, principal: Principal, given: CleanConversation, scope: str
) -> Conversation | None:
    """The stored conversation that a record continues.

    An app's ids are unique, while the scope of its working folder can change. An id with no source, such
    as `1`, is trusted only within its scope.
    """
    condition, params = policy.readable_history(principal, "c")
    rows = tx.rows(
        f"SELECT {_COLUMNS} FROM conversations c WHERE c.source = ? AND c.source_id = ? AND {condition}"
        " ORDER BY c.seq",
        [given.source, given.id, *params],
    )
    found = (one for one in map(_conversation, rows) if one.scope == scope or one.source != UNNAMED_SOURCE)
    return next(found, None)


def fingerprints(tx: Transaction, conversation: Conversation) -> set[str]:
    return set(tx.column("SELECT fingerprint FROM messages WHERE conversation_seq = ?", [conversation.seq]))


def add_conversation(tx: Transaction, user_id: str, given: CleanConversation, scope: Clean) -> int:
    """Returns its row number. Call `recount` once it has messages."""
    seq: int = tx.value(
        "INSERT INTO conversations (id, user_id, scope, source, source_id, started, ended, messages,"
        " last_position, distilled) VALUES (?, ?, ?, ?, ?, 0, 0, 0, 0, 0) RETURNING seq",
        [new_id(), user_id, scope, given.source, given.id],
    )
    return seq


def retitle(tx: Transaction, seq: int, title: Clean) -> None:
    tx.execute("UPDATE conversations SET title = ? WHERE seq = ?", [title, seq])


def add_messages(
    tx: Transaction,
    seq: int,
    messages: Sequence[tuple[CleanMessage, datetime]],
    client_id: str,
    now: datetime,
) -> list[int]:
    """Append messages, each with its own or its guessed time, and return their row numbers."""
    last = tx.value("SELECT last_position FROM conversations WHERE seq = ?", [seq])
    tx.many(
        "INSERT INTO messages (id, conversation_seq, position, role, name, at, dated, client_id, added,"
        " fingerprint, content) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (
                new_id(),
                seq,
                position,
                m.role,
                m.name,
                at,
                bool(m.at),
                client_id,
                now,
                m.fingerprint,
                m.content,
            )
            for position, (m, at) in enumerate(messages, last + 1)
        ],
    )
    tx.execute("UPDATE conversations SET last_position = ? WHERE seq = ?", [last + len(messages), seq])
    recount(tx, seq)
    sql = "SELECT seq FROM messages WHERE conversation_seq = ? AND position > ? ORDER BY position"
    return tx.column(sql, [seq, last])


def recount(tx: Transaction, seq: int) -> None:
    """Bring a conversation's times and size in line with its messages, or delete it if it has none."""
    sql = "SELECT count(*), min(at), max(at) FROM messages WHERE conversation_seq = ?"
    if (counted := tx.rows(sql, [seq])[0])[0]:
        tx.execute(
            "UPDATE conversations SET messages = ?, started = ?, ended = ? WHERE seq = ?", [*counted, seq]
        )
    else:
        tx.execute("DELETE FROM conversations WHERE seq = ?", [seq])


def messages_of(
    tx: Transaction, conversation: Conversation, first: int = 1, limit: int | None = None
) -> list[Message]:
    """In order, from position `first`."""
    rows = tx.rows(
        f"SELECT {_MESSAGE_COLUMNS} FROM messages m WHERE m.conversation_seq = ? AND m.position >= ?"
        " ORDER BY m.position LIMIT ?",
        [conversation.seq, first, limit or conversation.messages],
    )
    return [_message(row, conversation) for row in rows]


def messages_by(
    tx: Transaction, principal: Principal, column: str, values: Sequence[int] | Sequence[str]
) -> list[Message]:
    """The readable messages with these values of `seq` or `id`, in any order."""
    condition, params = policy.readable_history(principal, "c")
    split = _MESSAGE_COLUMNS.count(",") + 1
    return [
        _message(row[:split], _conversation(row[split:-1]))
        for batch in batches(values)
        # The condition is a column, so that no planner starts from all of the user's conversations.
        for row in tx.rows(
            f"SELECT {_MESSAGE_COLUMNS}, {_COLUMNS}, {condition} FROM messages m"
            f" JOIN conversations c ON c.seq = m.conversation_seq WHERE m.{column} IN ({marks(batch)})",
            [*params, *batch],
        )
        if row[-1]
    ]


def _conversation(row: Row) -> Conversation:
    fields = dict(zip(_COLUMNS.replace("c.", "").split(", "), row, strict=True))
    return Conversation(**fields | {name: moment(fields[name]) for name in ("started", "ended")})


def _message(row: Row, conversation: Conversation) -> Message:
    seq, id, position, role, name, at, dated, content = row
    return Message(
        seq=seq,
        id=id,
        conversation=conversation,
        position=position,
        role=Speaker(role),
        name=name,
        at=moment(at),
        dated=bool(dated),
        content=content,
    )
