"""Adds conversations, or the new messages of stored ones. Sending the same messages again changes nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gateway.accounts import policy
from gateway.conversations.cleaning import CleanConversation, CleanMessage, clean_conversation
from gateway.conversations.index import embeddings, keywords
from gateway.conversations.records import Conversation, ConversationRecord, Receipt
from gateway.conversations.sql import forgotten, rows
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.errors import Denied, Invalid
from gateway.domain.principal import Principal
from gateway.memories.sql import redactions
from gateway.runtime.core import Core
from gateway.safety.cleaning import Clean

Analysed = dict[CleanMessage, list[keywords.AnalysedPassage]]


@dataclass(frozen=True)
class _Difference:
    """What a record holds that the store lacks."""

    scope: Clean
    held: Conversation | None
    new: list[tuple[CleanMessage, datetime]]
    receipt: Receipt


class Recorder:
    def __init__(self, core: Core) -> None:
        self._core = core

    def add(
        self, principal: Principal, records: Sequence[ConversationRecord], *, dry_run: bool = False
    ) -> list[Receipt]:
        """Redact and store. A record that is refused gets a receipt that says why, and costs no other."""
        policy.require_history_write(principal)
        cleaned: dict[int, CleanConversation] = {}
        receipts: dict[int, Receipt] = {}
        for number, record in enumerate(records):
            try:
                cleaned[number] = clean_conversation(self._core.cleaner, record)
            except Invalid as error:
                receipts[number] = Receipt(problem=str(error))
        stored = self.store(principal, list(cleaned.values()), dry_run=dry_run)
        for (number, given), receipt in zip(cleaned.items(), stored, strict=True):
            receipts[number] = replace(receipt, problem=receipt.problem or " ".join(given.left_out) or None)
        return [receipts[number] for number in range(len(records))]

    def store(
        self,
        principal: Principal,
        given: Sequence[CleanConversation],
        *,
        dry_run: bool = False,
        restore: bool = False,
        wait: bool = True,
    ) -> list[Receipt]:
        """Store in one transaction, and `wait` for the replica. `restore` adds what was forgotten too."""
        policy.require_history_write(principal)
        if restore:
            policy.require_person(principal)
        with self._core.db.read() as tx:
            expected = [self._difference(tx, principal, one, restore) for one in given]
        if dry_run or not any(difference.new for difference in expected):
            return [difference.receipt for difference in expected]
        # Analysis takes longer than storing, and other writers need not wait for it.
        analysed = [_analysed(one, found, {}) for one, found in zip(given, expected, strict=True)]
        with self._core.db.write(wait=wait) as tx:
            receipts = [
                self._append(tx, principal, *pair, restore) for pair in zip(given, analysed, strict=True)
            ]
            redactions.tally(tx, principal.user_id, (kind for one in receipts for kind in one.redacted))
            added = sum(receipt.added for receipt in receipts)
            changes.record(tx, principal, self._core.clock(), Action.HISTORY_ADD, "", messages=added)
        return receipts

    def _append(
        self,
        tx: Transaction,
        principal: Principal,
        given: CleanConversation,
        analysed: Analysed,
        restore: bool,
    ) -> Receipt:
        found = self._difference(tx, principal, given, restore)
        if not found.new:
            return found.receipt
        if restore:
            forgotten.clear(tx, principal.user_id, forgotten.identity(given.source, given.id, found.scope))
        seq = (
            found.held.seq if found.held else rows.add_conversation(tx, principal.user_id, given, found.scope)
        )
        if given.title and not (found.held and found.held.title == given.title):
            rows.retitle(tx, seq, given.title)
            _index_title(tx, seq)
        seqs = rows.add_messages(tx, seq, found.new, principal.client_id, self._core.clock())
        analysed = _analysed(given, found, analysed)
        keywords.add(tx, zip(seqs, (analysed[message] for message, _ in found.new), strict=True))
        embeddings.enqueue(tx, seqs[0])
        return found.receipt

    def _difference(
        self, tx: Transaction, principal: Principal, given: CleanConversation, restore: bool
    ) -> _Difference:
        scope = given.scope or self._core.scope(policy.default_scope(principal))
        try:
            policy.require_scope(principal, scope)
        except Denied as error:
            return _Difference(scope, None, [], Receipt(problem=str(error)))
        held = rows.held_as(tx, principal, given, scope)
        known = rows.fingerprints(tx, held) if held else set()
        identity = forgotten.identity(given.source, given.id, scope)
        spans = [] if restore else forgotten.spans(tx, principal.user_id, identity)
        unknown = [(message, at) for message, at in _timed(given) if message.fingerprint not in known]
        # A message with no time may be from any span.
        kept = [
            (m, at) for m, at in unknown if not any(not at or start <= at < stop for start, stop in spans)
        ]
        receipt = Receipt(
            added=len(kept),
            present=len(given.messages) - len(unknown),
            forgotten=len(unknown) - len(kept),
            created=bool(kept and not held),
            redacted=tuple(kind for message, _ in kept for kind in message.redacted),
        )
        return _Difference(scope, held, [(m, at or self._core.clock()) for m, at in kept], receipt)


def _index_title(tx: Transaction, conversation_seq: int) -> None:
    """Replace the old title's terms, which are stored with the first message.

    Passage ids do not change, so processes keep their copies of the index. One that has cached a term misses
    this change for that term, which is cheaper than having all of them reload whenever an app names a chat.
    """
    sql = "SELECT seq FROM messages WHERE conversation_seq = ? AND position = 1"
    for seq in tx.column(sql, [conversation_seq]):
        keywords.rebuild(tx, seq - 1, 1)


def _timed(given: CleanConversation) -> list[tuple[CleanMessage, datetime | None]]:
    """Give a message with no time that of the one before it, or else the first that there is."""
    at = next((message.at for message in given.messages if message.at), None)
    return [(message, at := message.at or at) for message in given.messages]


def _analysed(given: CleanConversation, found: _Difference, done: Analysed) -> Analysed:
    return {
        message: done.get(message)
        or keywords.analyse(message.content, message.name, None if place or found.held else given.title)
        for place, (message, _) in enumerate(found.new)
    }
