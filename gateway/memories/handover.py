"""Keeps the notes in shared scopes when a user is removed, so that nobody loses what somebody else deleted."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from gateway.accounts import policy
from gateway.accounts.records import ClientKind
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.sql import clients
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, new_id
from gateway.domain.sharing import shared_name
from gateway.memories.sql import authorship, memories, versions
from gateway.memories.sql.memories import RowState
from gateway.memories.writer import Writer
from gateway.runtime.core import Core


class Handover:
    def __init__(self, core: Core, writer: Writer) -> None:
        self._core = core
        self._writer = writer

    def describe(self, user_id: str) -> list[str]:
        """Say what removing a user would do to shared scopes, for whoever is asked to confirm it."""
        with self._core.db.read() as tx:
            ending = {share.scope for share in shares_sql.offered_by(tx, user_id) if not share.ended}
            copies = Counter(shares_sql.user_name(tx, member) for member, _ in _last_versions(tx, user_id))
            staying = authorship.count_elsewhere(tx, user_id)
        # The gateway's owner reads this, and may not be a member, so no scope is named.
        lines = [f"Their shared scopes go too, and the members lose them ({len(ending):,})."] * bool(ending)
        lines += [
            f"{name} keeps a copy of what they wrote there ({count:,})." for name, count in copies.items()
        ]
        return lines + [f"What they wrote in other users' scopes stays there ({staying:,})."] * bool(staying)

    def before_removal(self, tx: Transaction, user_id: str) -> None:
        """Leave what the user wrote in others' scopes there, and give others what they wrote in the user's."""
        authorship.detach(tx, user_id)
        if not (written := _last_versions(tx, user_id)):
            return
        owner, name = _in_person(tx, user_id), shares_sql.user_name(tx, user_id)
        members = {id: _in_person(tx, id) for id in {member_id for member_id, _ in written}}
        for member_id, id in written:
            for memory in memories.by_ids(tx, owner, [id]):
                self._copy(tx, members[member_id], memory, name)

    def _copy(self, tx: Transaction, member: Principal, memory: Memory, owner: str) -> None:
        # Tags change in place, so a former member's note may have some that they never saw.
        tags = memory.tags if policy.may_read_scope(member, shared_name(owner, memory.scope)) else ()
        draft = replace(memory.draft(), scope=f"shared-{owner}/{memory.scope}", tags=tags)
        state = RowState(
            id=new_id(), user_id=member.user_id, source_id=memory.source_id, created=memory.created
        )
        self._writer.place(tx, member, policy.authorize_and_redact(member, draft, self._core.cleaner), state)


def _last_versions(tx: Transaction, owner_id: str) -> list[tuple[str, str]]:
    """Each member's id, with the id of the last version that they wrote of each of the owner's memories."""
    written = authorship.by_members(tx, owner_id)
    known = set(written)
    return [
        (member_id, id)
        for member_id, id in written
        if not any((member_id, later) in known for later in _later_versions(tx, id))
    ]


def _later_versions(tx: Transaction, id: str) -> Iterator[str]:
    """One at a time, since the next is usually by the same member, and a chain can be long."""
    while successor := versions.successor(tx, id):
        yield (id := successor)


def _in_person(tx: Transaction, user_id: str) -> Principal:
    """Whoever has offered or accepted a share did so in person, and so has a local client."""
    client = next(one for one in clients.of_user(tx, user_id) if one.kind is ClientKind.LOCAL)
    return client.principal(
        person=True, shares=policy.shared_scopes(client, shares_sql.accepted_by(tx, user_id))
    )
