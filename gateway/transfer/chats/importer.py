"""Brings chat history into a store, here or on another machine, in batches.

The store knows what it has, so a run that was interrupted only needs to be repeated.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from gateway.conversations.cleaning import CleanConversation, clean_conversation
from gateway.conversations.recorder import Recorder
from gateway.conversations.records import ConversationRecord, Receipt, SavedMemory
from gateway.conversations.saved_memories import SavedMemories
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL
from gateway.domain.scopes import within
from gateway.safety.cleaning import Cleaner
from gateway.safety.drafts import clean_scope
from gateway.transfer.bundle import Problem
from gateway.transfer.chats.values import ChatItem

_BATCH_BYTES = 256 * 1024
_MESSAGE_OVERHEAD = 150
_BATCH_RECORDS = 100


class Destination(Protocol):
    """Each method gives one receipt for each record."""

    def add_conversations(self, conversations: Sequence[CleanConversation]) -> list[Receipt]: ...

    def add_memories(self, memories: Sequence[SavedMemory]) -> list[Receipt]: ...


@dataclass(frozen=True)
class LocalDestination:
    """Does not wait for the replica after each batch, so confirm once at the end."""

    recorder: Recorder
    saved_memories: SavedMemories
    person: Principal
    dry_run: bool = False
    restore: bool = False

    def add_conversations(self, conversations: Sequence[CleanConversation]) -> list[Receipt]:
        return self.recorder.store(
            self.person, conversations, dry_run=self.dry_run, restore=self.restore, wait=False
        )

    def add_memories(self, memories: Sequence[SavedMemory]) -> list[Receipt]:
        return self.saved_memories.add(self.person, memories, dry_run=self.dry_run)


@dataclass
class ChatReport:
    conversations: int = 0
    """Those that are new to the store."""
    messages: int = 0
    messages_present: int = 0
    messages_forgotten: int = 0
    memories: int = 0
    memories_in_inbox: int = 0
    memories_present: int = 0
    redacted: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)


def import_chats(
    items: Iterable[ChatItem],
    destination: Destination,
    cleaner: Cleaner,
    *,
    scope: str | None = None,
    progress: Callable[[], None] = lambda: None,
) -> ChatReport:
    """Redact and hand on. With `scope`, everything goes under it."""
    run = _Run(destination, cleaner, scope and clean_scope(cleaner, scope))
    for item in items:
        if isinstance(item, Problem):
            run.report.problems.append(item)
            continue
        try:
            queued = run.prepare(item)
        except Invalid as error:
            run.report.problems.append(Problem(item.where, str(error)))
            continue
        for one in queued:
            run.queue(one)
        progress()
    run.flush()
    return run.report


class _Run:
    def __init__(self, destination: Destination, cleaner: Cleaner, under: str | None) -> None:
        self._destination, self._cleaner, self._under = destination, cleaner, under
        self._conversations: list[CleanConversation] = []
        self._memories: list[SavedMemory] = []
        self._size = 0
        self._created: set[tuple[str, str, str | None]] = set()
        self.report = ChatReport()

    def prepare(self, item: ConversationRecord | SavedMemory) -> list[CleanConversation | SavedMemory]:
        if isinstance(item, SavedMemory):
            return [replace(item, draft=replace(item.draft, scope=self._scope(item.draft.scope)))]
        cleaned = clean_conversation(self._cleaner, replace(item, scope=self._scope(item.scope)))
        self.report.problems += [Problem(item.where, cause) for cause in cleaned.left_out]
        return list(cleaned.pieces())

    def queue(self, item: CleanConversation | SavedMemory) -> None:
        if isinstance(item, SavedMemory):
            size = len(item.draft.content.encode(errors="replace"))
        else:
            size = item.size + _MESSAGE_OVERHEAD * len(item.messages)
        if (
            self._size + size > _BATCH_BYTES
            or len(self._conversations) + len(self._memories) == _BATCH_RECORDS
        ):
            self.flush()
        self._size += size
        if isinstance(item, SavedMemory):
            self._memories.append(item)
        else:
            self._conversations.append(item)

    def flush(self) -> None:
        report, conversations, memories = self.report, self._conversations, self._memories
        self._conversations, self._memories, self._size = [], [], 0
        receipts = self._destination.add_conversations(conversations) if conversations else []
        for one, receipt in zip(conversations, receipts, strict=True):
            self._note(one.where, receipt)
            if receipt.created:  # In a dry run, each piece of a long conversation says so.
                self._created.add((one.source, one.id, one.scope))
            report.messages += receipt.added
            report.messages_present += receipt.present
            report.messages_forgotten += receipt.forgotten
        report.conversations = len(self._created)
        for saved, receipt in zip(
            memories, self._destination.add_memories(memories) if memories else [], strict=True
        ):
            self._note(saved.where, receipt)
            report.memories += receipt.added
            report.memories_in_inbox += receipt.added * saved.uncertain
            report.memories_present += receipt.present

    def _note(self, where: str, receipt: Receipt) -> None:
        self.report.redacted.update(receipt.redacted)
        if receipt.problem and (problem := Problem(where, receipt.problem)) not in self.report.problems[-1:]:
            self.report.problems.append(problem)

    def _scope(self, own: str | None) -> str | None:
        if self._under in (None, GLOBAL) or not own:
            return own or self._under
        scope = clean_scope(self._cleaner, own)
        assert self._under
        return (
            self._under
            if scope == GLOBAL
            else scope
            if within(scope, self._under)
            else f"{self._under}/{scope}"
        )
