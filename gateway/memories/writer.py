"""The steps that change memories, each inside the caller's transaction and each logged.

These keep the store consistent. The caller has checked access, with `authorize_and_redact` and `lookup`.
"""

from collections.abc import Sequence
from dataclasses import replace

from gateway.accounts import policy
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import DEFAULT_CONFIDENCE, Link, LinkType, Memory, Status, new_id
from gateway.domain.times import Clock
from gateway.memories.index import keywords
from gateway.memories.sql import links, memories, redactions, replacements, versions
from gateway.memories.sql.memories import RowState
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import CleanDraft


class Writer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def place(
        self, tx: Transaction, principal: Principal, draft: CleanDraft, state: RowState, **detail: object
    ) -> int:
        """Store and index one row exactly as described, and return its `seq`."""
        seq = memories.insert(tx, draft, state)
        keywords.add(tx, seq, draft)
        replacements.enqueue(tx, seq)
        redactions.tally(tx, principal.user_id, draft.redacted)
        changes.record(tx, principal, self._clock(), Action.ADD, state.id, **detail)
        return seq

    def add(
        self, tx: Transaction, principal: Principal, draft: CleanDraft, olds: Sequence[Memory] = ()
    ) -> str:
        """Store a memory that supersedes the active `olds`, or proposes to. Returns its id."""
        reworded = any(old.content != draft.content for old in olds)
        proposal = policy.only_proposes(principal)
        state = RowState(
            id=new_id(),
            user_id=principal.user_id,
            source_id=principal.client_id,
            created=self._clock(),
            status=Status.PENDING if proposal else Status.ACTIVE,
            approved=not proposal,
            # A pin vouches for one text, so only a person's edit keeps it. Votes were on one text too.
            pinned=principal.person and any(old.pinned for old in olds),
            confidence=olds[0].confidence if olds and not reworded else DEFAULT_CONFIDENCE,
            uses=sum(old.uses for old in olds),
        )
        old_ids = [old.id for old in olds]
        self.place(tx, principal, draft, state, **({"supersedes": old_ids} if olds else {}))
        if proposal:
            versions.propose(tx, state.id, old_ids)
        elif olds:
            self.supersede(tx, principal, old_ids, state.id, reworded=reworded)
        return state.id

    def supersede(
        self,
        tx: Transaction,
        principal: Principal,
        old_ids: Sequence[str],
        new_id: str,
        *,
        reworded: bool = True,
        log_links: bool = False,
    ) -> None:
        """Make one stored memory the successor of active others, and give it their links.

        A successor that outlives an undo needs `log_links`, so that the undo can take them back.
        """
        for old in memories.by_ids(tx, principal, old_ids):
            self.pin(tx, principal, old, False)
        for old_id in old_ids:
            versions.supersede(tx, old_id, new_id, self._clock())
            replacements.hand_over(tx, old_id, new_id, reworded=reworded)
            self.set_status(tx, principal, old_id, Status.ACTIVE, Status.SUPERSEDED, by=new_id)
        successor = dict.fromkeys(old_ids, new_id)
        for link in links.touching(tx, old_ids):
            moved = replace(
                link,
                source_id=successor.get(link.source_id, link.source_id),
                target_id=successor.get(link.target_id, link.target_id),
            )
            # A suspected conflict was about the old words. The new ones are checked afresh.
            outdated = reworded and link.automatic and link.type is LinkType.CONTRADICTS
            if moved.source_id == moved.target_id or outdated:
                continue
            if log_links:
                self.link(tx, principal, moved)
            else:
                links.add(tx, moved)

    def detach(self, tx: Transaction, principal: Principal, old_id: str) -> None:
        """Make a superseded memory current again."""
        versions.detach(tx, old_id)
        self.set_status(tx, principal, old_id, Status.SUPERSEDED, Status.ACTIVE)

    def revert(self, tx: Transaction, principal: Principal, latest: Memory) -> None:
        """Trash one active or pending version, and bring back what it superseded."""
        for old_id in versions.predecessors(tx, latest.id):
            self.detach(tx, principal, old_id)
        self.set_status(tx, principal, latest.id, latest.status, Status.TRASHED)

    def trash(self, tx: Transaction, principal: Principal, id: str) -> None:
        """Trash every version within the grant. None becomes current: one outside it stays superseded."""
        for latest in memories.by_ids(tx, principal, versions.lineage(tx, id)[-1:]):
            self.pin(tx, principal, latest, False)
        for version in _granted_versions(tx, principal, id):
            self.set_status(tx, principal, version.id, version.status, Status.TRASHED)

    def restore(self, tx: Transaction, principal: Principal, id: str) -> None:
        for version in _granted_versions(tx, principal, id):
            current = Status.ACTIVE if version.approved else Status.PENDING
            status = Status.SUPERSEDED if version.successor_id else current
            self.set_status(tx, principal, version.id, version.status, status)

    def set_status(
        self, tx: Transaction, principal: Principal, id: str, before: Status, after: Status, **detail: object
    ) -> None:
        if before is not after:
            now = self._clock()
            memories.set_status(tx, id, after, now)
            changes.record(tx, principal, now, Action.STATUS, id, before=before, after=after, **detail)

    def retag(self, tx: Transaction, principal: Principal, memory: Memory, tags: Sequence[Clean]) -> None:
        if tuple(tags) != memory.tags:
            now = self._clock()
            memories.set_tags(tx, memory.id, tags, now)
            keywords.refresh(tx, memory.seq)
            changes.record(tx, principal, now, Action.RETAG, memory.id, before=memory.tags, after=tags)
            if not principal.person:
                self.pin(tx, principal, memory, False)

    def pin(self, tx: Transaction, principal: Principal, memory: Memory, pinned: bool) -> None:
        if memory.pinned != pinned:
            memories.set_pinned(tx, memory.id, pinned)
            changes.record(tx, principal, self._clock(), Action.PIN, memory.id, pinned=pinned)

    def link(self, tx: Transaction, principal: Principal, link: Link) -> bool:
        if added := links.add(tx, link):
            detail = {"target": link.target_id, "type": link.type, "automatic": link.automatic}
            changes.record(tx, principal, self._clock(), Action.LINK, link.source_id, **detail)
        return added

    def unlink(self, tx: Transaction, principal: Principal, link: Link) -> bool:
        if link.type is LinkType.CONTRADICTS:
            replacements.remove(tx, link.source_id, link.target_id)
        if removed := links.remove(tx, link):
            detail = {"target": link.target_id, "type": link.type}
            changes.record(tx, principal, self._clock(), Action.UNLINK, link.source_id, **detail)
        return removed


def _granted_versions(tx: Transaction, principal: Principal, id: str) -> list[versions.Version]:
    """A memory may have moved between scopes, so a right to one version is no right to the others."""
    chain = versions.chain(tx, id)
    granted = {memory.id for memory in memories.by_ids(tx, principal, [version.id for version in chain])}
    return [version for version in chain if version.id in granted]
