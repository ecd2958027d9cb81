"""Lists conversations, and reads their messages."""

from collections.abc import Iterator
from dataclasses import replace

from gateway.accounts import policy
from gateway.conversations.cleaning import clean_source
from gateway.conversations.read_log import ReadLog
from gateway.conversations.records import Conversation, ConversationRecord, Message, MessageRecord
from gateway.conversations.sql import rows
from gateway.conversations.sql.rows import Selection
from gateway.db.database import Transaction
from gateway.domain.errors import NotFound
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import is_id
from gateway.runtime.core import Core


class ConversationReader:
    def __init__(self, core: Core, read_log: ReadLog) -> None:
        self._core = core
        self._read_log = read_log

    def newest(
        self, person: Principal, selection: Selection, limit: int, skip: int = 0
    ) -> list[Conversation]:
        policy.require_person(person)
        with self._core.db.read() as tx:
            return rows.conversations(tx, person, normalised(self._core, selection), limit, skip)

    def totals(self, person: Principal, selection: Selection | None = None) -> dict[str, tuple[int, int]]:
        """The number of conversations and of their messages, by source."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            return rows.totals(tx, person, normalised(self._core, selection or Selection()))

    def scopes(self, person: Principal) -> list[str]:
        policy.require_person(person)
        condition, params = rows.where(person, Selection())
        with self._core.db.read() as tx:
            return tx.column(f"SELECT DISTINCT c.scope FROM conversations c WHERE {condition}", params)

    def find(self, principal: Principal, id: str) -> tuple[Conversation, int | None]:
        """The conversation with this id. For a message's id, its conversation and its position."""
        policy.require_tool_set(principal, ToolSet.HISTORY)
        with self._core.db.read() as tx:
            return find(tx, principal, id)

    def messages(
        self, principal: Principal, conversation: Conversation, first: int = 1, limit: int | None = None
    ) -> list[Message]:
        """In order, from position `first`. The conversation must come from `find` or `newest`."""
        self._read_log.note(principal, [conversation])
        with self._core.db.read() as tx:
            return rows.messages_of(tx, conversation, first, limit)

    def records(self, person: Principal) -> Iterator[ConversationRecord]:
        """Every conversation, oldest first and one at a time, for an export."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            conversations = rows.conversations(tx, person, Selection())
        for one in reversed(conversations):
            messages = self.messages(person, one)
            yield ConversationRecord(
                id=one.source_id,
                source=one.source,
                title=one.title,
                scope=one.scope,
                messages=tuple(
                    MessageRecord(m.role, m.content, m.at if m.dated else None, m.name) for m in messages
                ),
            )


def find(tx: Transaction, principal: Principal, id: str) -> tuple[Conversation, int | None]:
    if is_id(id := id.strip().upper()):
        for conversation in rows.conversations(tx, principal, Selection(ids=(id,))):
            return conversation, None
        for message in rows.messages_by(tx, principal, "id", [id]):
            return message.conversation, message.position
    raise NotFound("There is no such conversation. Use an id that a search of the history gave.")


def normalised(core: Core, selection: Selection) -> Selection:
    """With its scope and source as they are stored."""
    return replace(
        selection,
        scope=core.scope(selection.scope) if selection.scope else None,
        source=clean_source(core.cleaner, selection.source) if selection.source else None,
    )
