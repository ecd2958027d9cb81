"""What only a person decides: pins, the proposals in the inbox, and going back to an old version."""

from dataclasses import dataclass

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.errors import Denied, Invalid, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.memories.lookup import find, find_active, latest
from gateway.memories.sql import memories, versions
from gateway.memories.sql.filters import Filter
from gateway.memories.writer import Writer
from gateway.runtime.core import Core


@dataclass(frozen=True)
class Proposal:
    memory: Memory
    replaces: list[Memory]


class Curation:
    def __init__(self, core: Core, writer: Writer) -> None:
        self._core = core
        self._writer = writer

    def pin(self, person: Principal, id: str, pinned: bool = True) -> Memory:
        """Pin the very version that the person saw: a client may have written a newer one since."""
        policy.require_person(person)
        with self._core.db.write() as tx:
            self._writer.pin(tx, person, find_active(tx, person, id), pinned)
            return find(tx, person, id)

    def inbox(self, person: Principal, limit: int = 1000) -> list[Proposal]:
        """Newest first."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            waiting = memories.newest(
                tx, Filter(policy.without_shares(person), statuses=(Status.PENDING,)), limit
            )
            return [
                Proposal(one, memories.by_ids(tx, person, versions.proposed(tx, one.id))) for one in waiting
            ]

    def approve(self, person: Principal, id: str) -> Memory:
        with self._core.db.write() as tx:
            return self.decide(tx, person, id, approve=True)

    def reject(self, person: Principal, id: str) -> Memory:
        """Move a proposal to the trash, where no other client can see it."""
        with self._core.db.write() as tx:
            return self.decide(tx, person, id, approve=False)

    def decide(self, tx: Transaction, person: Principal, id: str, *, approve: bool) -> Memory:
        """Approve or reject inside the caller's transaction."""
        proposal = _pending(tx, person, id)
        if not approve:
            self._writer.trash(tx, person, proposal.id)
            return find(tx, person, id)
        olds = memories.by_ids(tx, person, versions.proposed(tx, proposal.id))
        for old in olds:
            if old.status is not Status.ACTIVE:
                raise Stale(
                    f"{proposal.id} would replace {old.id}, which has been {old.status} since."
                    " Reject it, and edit the current version if need be.",
                    latest(tx, person, old),
                )
        versions.withdraw(tx, proposal.id)
        self._writer.set_status(tx, person, proposal.id, Status.PENDING, Status.ACTIVE)
        reworded = any(old.content != proposal.content for old in olds)
        self._writer.supersede(tx, person, [old.id for old in olds], proposal.id, reworded=reworded)
        return find(tx, person, id)

    def restore_version(self, person: Principal, id: str, current_id: str) -> Memory:
        """Write an old version again as the next one, taking the memory out of the trash if it is there.

        `current_id` is the latest version that the person saw.
        """
        policy.require_person(person)
        with self._core.db.write() as tx:
            old = find(tx, person, id)
            current = latest(tx, person, old)
            if current.id != current_id or current.id == old.id:
                raise Stale(f"{old.id} has been changed since, so nothing was restored.", current)
            self._writer.restore(tx, person, current.id)
            draft = policy.authorize_and_redact(person, old.draft(), self._core.cleaner)
            return find(
                tx, person, self._writer.add(tx, person, draft, [find_active(tx, person, current.id)])
            )


def _pending(tx: Transaction, person: Principal, id: str) -> Memory:
    policy.require_person(person)
    memory = find(tx, person, id)
    if memory.user_id != person.user_id:
        raise Denied("Only the owner of a shared scope decides on what is proposed there.")
    if memory.status is not Status.PENDING:
        raise Invalid(f"{memory.id} is {memory.status}, not pending. See `memory-gateway inbox list`.")
    return memory
