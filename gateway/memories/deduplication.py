"""Recognising a write that has been made before. Similarity never decides this: only equal text does."""

from collections.abc import Sequence

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.memories.sql import memories, versions
from gateway.safety.drafts import CleanDraft


def duplicate(tx: Transaction, principal: Principal, draft: CleanDraft) -> Memory | None:
    """The open memory that already says this. A client under review also repeats its own proposals."""
    for memory in memories.same_text(tx, principal, draft):
        if (
            memory.status in policy.current_statuses(principal, draft.scope)
            and not memory.closed
            and draft.title in (None, memory.title)
            and draft.occurred_at in (None, memory.occurred_at)
            and draft.valid_until == memory.valid_until
            and all(memory.metadata.get(key) == draft.metadata.get(key) for key in draft.stated)
        ):
            return memory
    return None


def retried(
    tx: Transaction, principal: Principal, draft: CleanDraft, old_ids: Sequence[str]
) -> Memory | None:
    """The version that exactly this update or merge has already made."""
    for memory in memories.same_text(tx, principal, draft):
        if memory.status is Status.PENDING and policy.only_proposes(principal, draft.scope):
            replaced = versions.proposed(tx, memory.id)
        elif memory.status is Status.ACTIVE:
            replaced = versions.predecessors(tx, memory.id)
        else:
            continue
        if set(replaced) == set(old_ids) and same_version(memory, draft) and memory.tags == draft.tags:
            return memory
    return None


def same_version(memory: Memory, draft: CleanDraft) -> bool:
    """Whether every versioned field is equal."""
    return draft.occurred_at in (None, memory.occurred_at) and all(
        getattr(memory, name) == getattr(draft, name)
        for name in ("content", "title", "type", "scope", "metadata", "valid_until")
    )
