"""Turns what a chat app had saved about the person into memories, each at most once."""

from collections.abc import Sequence
from dataclasses import replace

from gateway.accounts import policy
from gateway.conversations.cleaning import clean_source, digest
from gateway.conversations.records import Receipt, SavedMemory
from gateway.db.database import Transaction
from gateway.domain.errors import Denied, Invalid
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Status, new_id
from gateway.domain.text import essence
from gateway.memories.deduplication import duplicate
from gateway.memories.sql import memories
from gateway.memories.sql.memories import RowState
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import CleanDraft


class SavedMemories:
    def __init__(self, core: Core, writer: Writer) -> None:
        self._core = core
        self._writer = writer

    def add(
        self, principal: Principal, given: Sequence[SavedMemory], *, dry_run: bool = False
    ) -> list[Receipt]:
        """One that was imported before is left out, even if it has been edited, rejected or purged since."""
        policy.require_history_write(principal)
        principal = policy.without_shares(principal)
        receipts: dict[int, Receipt] = {}
        drafts: dict[int, tuple[CleanDraft, Clean]] = {}
        for number, saved in enumerate(given):
            try:
                policy.require_tool_set(principal, ToolSet.MEMORY)
                draft = policy.authorize_and_redact(principal, saved.draft, self._core.cleaner)
                drafts[number] = draft, clean_source(self._core.cleaner, saved.source)
            except (Invalid, Denied) as error:
                receipts[number] = Receipt(problem=str(error))
        with self._core.db.read() if dry_run or not drafts else self._core.db.write() as tx:
            for number, (draft, source) in drafts.items():
                fingerprint = digest(source, draft.scope, essence(draft.content))
                sql = "SELECT 1 FROM saved_memories WHERE user_id = ? AND fingerprint = ?"
                undated = replace(draft, occurred_at=None, metadata={}, stated=frozenset())
                if tx.row(sql, [principal.user_id, fingerprint]) or duplicate(tx, principal, undated):
                    receipts[number] = Receipt(present=1)
                    continue
                receipts[number] = Receipt(added=1, redacted=draft.redacted)
                if not dry_run:
                    self._store(tx, principal, draft, source, fingerprint, given[number].uncertain)
        return [receipts[number] for number in range(len(given))]

    def _store(
        self,
        tx: Transaction,
        principal: Principal,
        draft: CleanDraft,
        source: Clean,
        fingerprint: str,
        uncertain: bool,
    ) -> None:
        """A titled text, such as the custom instructions, supersedes its wording from an earlier export."""
        slot = digest(source, draft.scope, draft.type, draft.title) if draft.title else fingerprint
        sql = "SELECT memory_id FROM saved_memories WHERE user_id = ? AND slot = ?"
        earlier = memories.by_ids(tx, principal, tx.column(sql, [principal.user_id, slot]))
        current = [old for old in earlier if old.status is Status.ACTIVE]
        # A new wording of what the person has forgotten or rewritten is theirs to judge. So is an old one.
        waits = uncertain or bool(earlier and not current)
        waits |= any(draft.occurred_at and draft.occurred_at < old.occurred_at for old in current)
        state = RowState(
            id=new_id(),
            user_id=principal.user_id,
            source_id=principal.client_id,
            created=self._core.clock(),
            # A client is the source of what it writes, whatever it claims.
            origin=source if principal.person else None,
        )
        if waits:
            self._writer.place(tx, principal, draft, replace(state, status=Status.PENDING, approved=False))
        elif old_ids := [old.id for old in current]:
            self._writer.place(tx, principal, draft, state, supersedes=old_ids)
            self._writer.supersede(tx, principal, old_ids, state.id)
        else:
            self._writer.place(tx, principal, draft, state)
        tx.execute(
            "INSERT INTO saved_memories VALUES (?, ?, ?, ?)", [principal.user_id, fingerprint, slot, state.id]
        )
