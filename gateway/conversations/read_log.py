"""Records which conversations each client was shown. As for memories, there is one row for each day."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from gateway.accounts import policy
from gateway.conversations.records import Conversation
from gateway.conversations.sql import rows
from gateway.db.database import Transaction, moment
from gateway.domain.principal import Principal
from gateway.runtime.core import Core
from gateway.runtime.write_behind import WriteBehind

_SHOWN = 50


@dataclass(frozen=True)
class ConversationRead:
    client: str
    conversation: Conversation
    times: int
    latest: datetime


class ReadLog:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._reads = WriteBehind(core.db, _store)
        self.flush = self._reads.flush

    def note(self, principal: Principal, conversations: Iterable[Conversation]) -> None:
        if self._core.settings.read_log_retention and not principal.person:
            for id in {conversation.id for conversation in conversations}:
                self._reads.add((principal.client_id, id, self._core.clock()))

    def latest(
        self, person: Principal, *, client_id: str | None = None, conversation_id: str | None = None
    ) -> list[ConversationRead]:
        """The latest reads, one for each client and conversation."""
        policy.require_person(person)
        self._reads.flush_if_possible()
        tests = {
            "k.user_id = ?": person.user_id,
            "k.id = ?": client_id,
            "r.conversation_id = ?": conversation_id,
        }
        given = {test: value for test, value in tests.items() if value}
        with self._core.db.read() as tx:
            reads = tx.rows(
                "SELECT k.name, r.conversation_id, sum(r.count), max(r.latest) FROM conversation_reads r"
                f" JOIN clients k ON k.id = r.client_id WHERE {' AND '.join(given)}"
                " GROUP BY 1, 2 ORDER BY 4 DESC, 2 LIMIT ?",
                [*given.values(), _SHOWN],
            )
            selection = rows.Selection(ids=tuple(read[1] for read in reads))
            known = {one.id: one for one in rows.conversations(tx, person, selection, _SHOWN)}
        return [ConversationRead(name, known[id], times, moment(at)) for name, id, times, at in reads]

    def prune(self) -> None:
        with self._core.db.write(wait=False) as tx:
            before = self._core.clock() - self._core.settings.read_log_retention
            tx.execute("DELETE FROM conversation_reads WHERE latest < ?", [before])


def _store(tx: Transaction, reads: list[tuple[str, str, datetime]]) -> None:
    """A read of a conversation that has been forgotten since is dropped."""
    counts = Counter((client, id) for client, id, _ in reads)
    latest = {(client, id): at for client, id, at in reads}
    tx.many(
        "INSERT INTO conversation_reads SELECT ?, id, ?, ?, ? FROM conversations WHERE id = ?"
        " ON CONFLICT (client_id, conversation_id, day)"
        " DO UPDATE SET count = conversation_reads.count + excluded.count, latest = excluded.latest",
        [(client, at.toordinal(), counts[client, id], at, id) for (client, id), at in latest.items()],
    )
