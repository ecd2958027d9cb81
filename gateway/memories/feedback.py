"""Votes on whether a memory helped. They move its rank only for the user who cast them."""

from gateway.accounts import policy
from gateway.db import changes
from gateway.db.changes import Action
from gateway.domain.principal import Principal
from gateway.domain.records import Memory
from gateway.memories import fading
from gateway.memories.lookup import find, find_active
from gateway.memories.sql import personal
from gateway.runtime.core import Core


class Feedback:
    def __init__(self, core: Core) -> None:
        self._core = core

    def vote(self, principal: Principal, id: str, helpful: bool) -> Memory:
        """Move the confidence of the very version that was read. A good vote also counts as a use."""
        policy.require_change(principal)
        now = self._core.clock()
        with self._core.db.write() as tx:
            memory = find_active(tx, principal, id)
            after = fading.after_vote(memory.confidence, helpful)
            personal.set_confidence(tx, principal.user_id, memory.id, after)
            if helpful:
                read = (principal.user_id, memory.id)
                personal.add_reads(tx, {read: 1}, {read: now})
            detail = {"helpful": helpful, "before": memory.confidence, "after": after}
            changes.record(tx, principal, now, Action.VOTE, memory.id, **detail)
            return find(tx, principal, memory.id)
