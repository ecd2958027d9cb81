"""Deletes conversations. There is no trash: the app's own export is the copy to go back to."""

from dataclasses import dataclass, replace
from datetime import datetime

from gateway.accounts import policy
from gateway.conversations.index import keywords
from gateway.conversations.reader import find, normalised
from gateway.conversations.records import Conversation
from gateway.conversations.sql import forgotten, rows
from gateway.conversations.sql.rows import Selection
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction, batches
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.runtime.core import Core

_CONVERSATIONS_A_TURN = 20
_IN_SPAN = "FROM messages WHERE conversation_seq = ? AND at >= ? AND at < ?"
_OF_A_CLIENT = (
    "FROM messages WHERE client_id = (SELECT id FROM clients WHERE id = ? AND user_id = ?) AND added >= ?"
)


@dataclass(frozen=True)
class Forgotten:
    conversations: int
    """How many lost messages. One that lost them all is gone."""
    messages: int


class Forgetting:
    def __init__(self, core: Core) -> None:
        self._core = core

    def preview(self, person: Principal, selection: Selection) -> Forgotten:
        with self._core.db.read() as tx:
            chosen = self._chosen(tx, person, selection)
        return Forgotten(len(chosen), sum(chosen.values()))

    def forget(self, person: Principal, selection: Selection) -> Forgotten:
        """Delete the selected messages, in short transactions. An empty selection means all of them."""
        with self._core.db.read() as tx:
            chosen = list(self._chosen(tx, person, selection))
        deleted = 0
        for batch in batches(chosen, _CONVERSATIONS_A_TURN):
            with self._core.db.write(wait=False) as tx:
                count = sum(_delete(tx, conversation, selection) for conversation in batch)
                self._log(tx, person, count)
            deleted += count
        self._core.db.replica.confirm()
        return Forgotten(len(chosen), deleted)

    def added_since(self, tx: Transaction, user_id: str, client_id: str, since: datetime) -> int:
        """How many messages `take_back` would delete."""
        return int(tx.value(f"SELECT count(*) {_OF_A_CLIENT}", [client_id, user_id, since]))

    def take_back(self, tx: Transaction, person: Principal, client_id: str, since: datetime) -> None:
        """Delete what one of the person's clients added. A later import may add it again."""
        params = [client_id, person.user_id, since]
        if touched := tx.column(f"SELECT DISTINCT conversation_seq {_OF_A_CLIENT}", params):
            self._log(tx, person, tx.execute(f"DELETE {_OF_A_CLIENT}", params))
        for seq in touched:
            rows.recount(tx, seq)

    def _chosen(self, tx: Transaction, person: Principal, selection: Selection) -> dict[Conversation, int]:
        policy.require_person(person)
        limits.check_count("The list of ids", len(selection.ids), limits.RESULTS)
        named = [find(tx, person, id) for id in selection.ids]
        if any(position for _, position in named):
            raise Invalid("That is a message's id. Give its conversation's, and dates to forget only a part.")
        ids = tuple(conversation.id for conversation, _ in named)
        counts = {
            one: tx.value(f"SELECT count(*) {_IN_SPAN}", [one.seq, *_span(selection)])
            for one in rows.conversations(tx, person, replace(normalised(self._core, selection), ids=ids))
        }
        return {conversation: count for conversation, count in counts.items() if count}

    def _log(self, tx: Transaction, person: Principal, messages: int) -> None:
        changes.record(tx, person, self._core.clock(), Action.HISTORY_FORGET, "", messages=messages)
        keywords.next_generation(tx)


def _span(selection: Selection) -> tuple[datetime, datetime]:
    return selection.after or forgotten.ALWAYS[0], selection.before or forgotten.ALWAYS[1]


def _delete(tx: Transaction, conversation: Conversation, selection: Selection) -> int:
    identity = forgotten.identity(conversation.source, conversation.source_id, conversation.scope)
    forgotten.add(tx, conversation.user_id, identity, *_span(selection))
    deleted = tx.execute(f"DELETE {_IN_SPAN}", [conversation.seq, *_span(selection)])
    rows.recount(tx, conversation.seq)
    return deleted
