"""The steps that change memories, each inside the caller's transaction and each logged.

These keep the store consistent. The caller has checked access, with `authorize_and_redact` and `lookup`.
A member's role in a shared scope is checked here, so that no caller can forget it, and what a member changes
there goes into the owner's change log.
"""

from collections.abc import Sequence
from dataclasses import replace

from gateway.accounts import policy
from gateway.accounts.sharing.sql import user_name
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.errors import Denied
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory, Status, new_id
from gateway.domain.sharing import is_shared
from gateway.domain.times import Clock
from gateway.memories.index import keywords
from gateway.memories.sql import activity, links, memories, personal, redactions, replacements, versions
from gateway.memories.sql.memories import RowState
from gateway.safety.cleaning import Clean
from gateway.safety.drafts import CleanDraft, as_its_owner_names_it


class Writer:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def place(
        self, tx: Transaction, principal: Principal, draft: CleanDraft, state: RowState, **detail: object
    ) -> int:
        """Store and index one row exactly as described, and return its `seq`."""
        owner_id = principal.user_id
        if is_shared(draft.scope):
            owner_id, _ = policy.destination(principal, draft.scope)
            if state.approved:
                policy.require_change(principal, draft.scope)
            draft = as_its_owner_names_it(draft)
            state = replace(state, user_id=owner_id, author=user_name(tx, principal.user_id))
        seq = memories.insert(tx, draft, state)
        keywords.add(tx, seq, draft)
        replacements.enqueue(tx, seq)
        redactions.tally(tx, principal.user_id, draft.redacted)
        self._log(tx, principal, owner_id, Action.ADD, state.id, **detail)
        return seq

    def add(
        self, tx: Transaction, principal: Principal, draft: CleanDraft, olds: Sequence[Memory] = ()
    ) -> str:
        """Store a memory that supersedes the active `olds`, or proposes to. Returns its id."""
        reworded = any(old.content != draft.content for old in olds)
        proposal = policy.only_proposes(principal, draft.scope)
        for old in olds:
            policy.require_replaceable(principal, old, draft.scope)
        state = RowState(
            id=new_id(),
            user_id=principal.user_id,
            source_id=principal.client_id,
            created=self._clock(),
            status=Status.PENDING if proposal else Status.ACTIVE,
            approved=not proposal,
        )
        old_ids = [old.id for old in olds]
        self.place(tx, principal, draft, state, **({"supersedes": old_ids} if olds else {}))
        if olds:
            personal.inherit(tx, state.id, old_ids, reworded=reworded)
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
        owner_id = self._authorize(tx, principal, new_id)
        pinned = any(principal.user_id in personal.pinned_by(tx, id) for id in old_ids)
        for old_id in old_ids:
            if self._authorize(tx, principal, old_id) != owner_id:
                raise Denied("Only a memory of the same owner can supersede another. Link them instead.")
            versions.supersede(tx, old_id, new_id, self._clock())
            replacements.hand_over(tx, old_id, new_id, reworded=reworded)
            self.set_status(tx, principal, old_id, Status.ACTIVE, Status.SUPERSEDED, by=new_id)
        # A pin vouches for one text, so it passes on only when the same person chooses the next.
        if pinned and principal.person:
            self._pin_active(tx, principal, new_id)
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
            if log_links and _is_known(tx, principal, moved):
                self.link(tx, principal, moved)
            else:
                links.add(tx, moved)

    def detach(self, tx: Transaction, principal: Principal, old_id: str) -> None:
        """Make a superseded memory current again."""
        self.set_status(tx, principal, old_id, Status.SUPERSEDED, Status.ACTIVE)
        versions.detach(tx, old_id)
        self._repin(tx, principal, old_id)

    def unapprove(self, tx: Transaction, principal: Principal, id: str) -> None:
        """Make an approved memory a proposal again, and bring back what it superseded."""
        old_ids = versions.predecessors(tx, id)
        self.set_status(tx, principal, id, Status.ACTIVE, Status.PENDING)
        for old_id in old_ids:
            self.detach(tx, principal, old_id)
        versions.propose(tx, id, old_ids)

    def revert(self, tx: Transaction, principal: Principal, latest: Memory) -> None:
        """Trash one active or pending version, and bring back what it superseded."""
        old_ids = versions.predecessors(tx, latest.id)
        for id in (latest.id, *old_ids):  # All first, so that a refusal has changed nothing.
            self._authorize(tx, principal, id)
        for old_id in old_ids:
            self.detach(tx, principal, old_id)
        self.set_status(tx, principal, latest.id, latest.status, Status.TRASHED)

    def trash(self, tx: Transaction, principal: Principal, id: str) -> None:
        """Trash every version within the grant. None becomes current: one outside it stays superseded."""
        for latest in memories.by_ids(tx, principal, versions.lineage(tx, id)[-1:]):
            self._authorize(tx, principal, latest.id)
        for version in _granted_versions(tx, principal, id):
            self.set_status(tx, principal, version.id, version.status, Status.TRASHED)

    def restore(self, tx: Transaction, principal: Principal, id: str) -> None:
        self._authorize(tx, principal, id)
        for version in _granted_versions(tx, principal, id):
            current = Status.ACTIVE if version.approved else Status.PENDING
            status = Status.SUPERSEDED if version.successor_id else current
            self.set_status(tx, principal, version.id, version.status, status)
            if (version.status, status) == (Status.TRASHED, Status.ACTIVE):
                self._repin(tx, principal, version.id)

    def set_status(
        self, tx: Transaction, principal: Principal, id: str, before: Status, after: Status, **detail: object
    ) -> None:
        if before is not after:
            owner_id = self._authorize(tx, principal, id)
            if before is Status.ACTIVE:
                self._unpin(tx, principal, owner_id, id)
            memories.set_status(tx, id, after, self._clock())
            self._log(tx, principal, owner_id, Action.STATUS, id, before=before, after=after, **detail)

    def retag(self, tx: Transaction, principal: Principal, memory: Memory, tags: Sequence[Clean]) -> None:
        if tuple(tags) != memory.tags:
            policy.require_alterable(principal, memory)
            memories.set_tags(tx, memory.id, tags, self._clock())
            keywords.refresh(tx, memory.seq)
            self._log(tx, principal, memory.user_id, Action.RETAG, memory.id, before=memory.tags, after=tags)
            self._unpin(tx, principal, memory.user_id, memory.id, keep_own=principal.person)

    def pin(self, tx: Transaction, principal: Principal, memory: Memory, pinned: bool) -> None:
        """Pin or unpin for the principal's user alone."""
        if memory.pinned != pinned:
            personal.set_pinned(tx, principal.user_id, memory.id, pinned)
            changes.record(tx, principal, self._clock(), Action.PIN, memory.id, pinned=pinned)

    def link(self, tx: Transaction, principal: Principal, link: Link) -> bool:
        owner_id = self._authorize(tx, principal, link.source_id, link.target_id)
        if added := links.add(tx, link):
            detail = {"target": link.target_id, "type": link.type, "automatic": link.automatic}
            self._log(tx, principal, owner_id, Action.LINK, link.source_id, **detail)
        return added

    def unlink(
        self,
        tx: Transaction,
        principal: Principal,
        link: Link,
        *,
        dismiss: bool = False,
        keep_guesses: bool = False,
    ) -> bool:
        """Return whether there was such a link. `dismiss` logs a removal even if not, which a scan looks for."""
        owner_id = self._authorize(tx, principal, link.source_id, link.target_id)
        removed = links.remove(tx, link)
        if removed or dismiss:
            detail: dict[str, object] = {"target": link.target_id, "type": link.type}
            if not removed or removed.automatic:
                detail["was"] = "automatic" if removed else "absent"
            if link.type is LinkType.CONTRADICTS and not keep_guesses:
                detail["guesses"] = replacements.remove(tx, link.source_id, link.target_id)
            self._log(tx, principal, owner_id, Action.UNLINK, link.source_id, **detail)
        return removed is not None

    def _repin(self, tx: Transaction, principal: Principal, id: str) -> None:
        """A person who brings a memory back gets back the pin that it lost. A client cannot pin."""
        if principal.person and activity.retired_pinned(tx, principal.user_id, id):
            self._pin_active(tx, principal, id)

    def _pin_active(self, tx: Transaction, principal: Principal, id: str) -> None:
        if (memory := memories.get(tx, principal, id)) and memory.status is Status.ACTIVE:
            self.pin(tx, principal, memory, True)

    def _authorize(self, tx: Transaction, principal: Principal, *ids: str) -> str:
        """Check a member's role for a change to a memory, or to the link between two. Return whose log it is for.

        A link between two owners' memories is its maker's own business.
        """
        if not principal.shares:
            return principal.user_id
        owners = memories.owner_ids(tx, ids)
        if principal.user_id in owners:
            return principal.user_id
        policy.require_alterable(principal, *memories.by_ids(tx, principal, ids))
        return owners.pop() if len(owners) == 1 else principal.user_id

    def _unpin(
        self, tx: Transaction, principal: Principal, owner_id: str, id: str, *, keep_own: bool = False
    ) -> None:
        """Drop everyone's pin of a memory that has changed, and log it for those who can undo the change."""
        for user_id in personal.pinned_by(tx, id):
            if not (keep_own and user_id == principal.user_id):
                personal.set_pinned(tx, user_id, id, False)
                if user_id in (owner_id, principal.user_id):
                    self._log(tx, principal, user_id, Action.PIN, id, pinned=False)

    def _log(
        self, tx: Transaction, principal: Principal, user_id: str, action: Action, id: str, **detail: object
    ) -> None:
        changes.record(tx, replace(principal, user_id=user_id), self._clock(), action, id, **detail)


def _is_known(tx: Transaction, principal: Principal, link: Link) -> bool:
    """Whether the principal's user may know of a link. The other end can be another user's private memory."""
    ends = [link.source_id, link.target_id]
    return (
        memories.owner_ids(tx, ends) == {principal.user_id} or len(memories.by_ids(tx, principal, ends)) == 2
    )


def _granted_versions(tx: Transaction, principal: Principal, id: str) -> list[versions.Version]:
    """A memory may have moved between scopes, so a right to one version is no right to the others."""
    chain = versions.chain(tx, id)
    readable = memories.by_ids(tx, principal, [version.id for version in chain])
    granted = {memory.id for memory in readable if policy.may_alter(principal, memory)}
    return [version for version in chain if version.id in granted]
