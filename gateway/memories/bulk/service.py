"""Applies one operation to many memories, in one transaction and so with one undo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.accounts import policy
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.sql import clients
from gateway.db import changes
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Denied, Invalid, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.domain.scopes import within
from gateway.domain.tags import fold_tag
from gateway.memories.bulk.operations import Operation, Verb
from gateway.memories.curation import Curation
from gateway.memories.lookup import find, require_active
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import clean_tags


@dataclass(frozen=True)
class BulkResult:
    changed: list[Memory]
    """As they were before."""
    skipped: list[tuple[Memory, str]]
    """Each with the reason."""
    unit: str
    """What to give to `Undo.revert_action`."""


class Bulk:
    def __init__(self, core: Core, writer: Writer, curation: Curation) -> None:
        self._core = core
        self._writer = writer
        self._curation = curation

    def run(
        self, person: Principal, operation: Operation, ids: Sequence[str], *, dry_run: bool = False
    ) -> BulkResult:
        """Change exactly these versions, and skip any that has been replaced since it was chosen.

        A dry run is the same work, rolled back.
        """
        operation = self._checked(person, operation)
        if len(ids) > limits.BULK:
            raise Invalid(f"At most {limits.BULK:,} memories can be changed at once. Narrow the selection.")
        changed, skipped = [], []
        with changes.one_unit() as unit, (self._core.db.rehearse if dry_run else self._core.db.write)() as tx:
            for id in dict.fromkeys(id.strip().upper() for id in ids):
                memory = find(tx, person, id)
                try:
                    with tx.savepoint():
                        self._apply(tx, person, operation, memory)
                    changed.append(memory)
                except Stale:
                    skipped.append((memory, "It has been overtaken by a newer version."))
                except (Invalid, Denied) as error:
                    skipped.append((memory, str(error)))
        return BulkResult(changed, skipped, unit)

    def run_one(self, person: Principal, operation: Operation, id: str) -> Memory:
        """As `run`, raising where that would skip. Return the version as it now is."""
        operation = self._checked(person, operation)
        with self._core.db.write() as tx:
            self._apply(tx, person, operation, find(tx, person, id))
            return find(tx, person, id)

    def access_changes(self, person: Principal, operation: Operation, moved: Sequence[Memory]) -> list[str]:
        """Say which limited clients and which members a move would show memories to, or hide them from."""
        if operation.verb is not Verb.MOVE:
            return []
        operation, now = self._checked(person, operation), self._core.clock()
        with self._core.db.read() as tx:
            readers = [
                (f"The client {client.name}", scopes)
                for client in clients.of_user(tx, person.user_id)
                if client.state(now) == "active" and (scopes := policy.granted_scopes(client.principal()))
            ]
            shares = shares_sql.offered_by(tx, person.user_id)
        readers += [(f"The member {share.member}", (share.scope,)) for share in shares if not share.ended]
        lines = []
        for name, scopes in readers:
            seen = [
                [
                    any(within(place, scope) for scope in scopes)
                    for place in (one.scope, _target(operation, one))
                ]
                for one in moved
            ]
            if lost := seen.count([True, False]):
                lines.append(f"{name} will no longer see {lost:,} of them.")
            if gained := seen.count([False, True]):
                lines.append(f"{name} will now see {gained:,} of them.")
        return lines

    def _checked(self, person: Principal, operation: Operation) -> Operation:
        """Refuse what is wrong with the operation itself, which is no reason to skip any one memory."""
        policy.require_person(person)
        add, remove = (
            clean_tags(self._core.cleaner, tags) for tags in (operation.add_tags, operation.remove_tags)
        )
        if operation.verb is Verb.RETAG and not (add or remove):
            raise Invalid("No tag was given. Name one to add or to remove.")
        if operation.verb is not Verb.MOVE:
            return replace(operation, add_tags=add, remove_tags=remove)
        if not operation.to.strip():
            raise Invalid("No scope was given. Name the one to move to, such as projects/heron.")
        to = self._core.scope(operation.to)
        policy.destination(person, to)
        return replace(operation, to=to, renamed=operation.renamed and self._core.scope(operation.renamed))

    def _apply(self, tx: Transaction, person: Principal, operation: Operation, memory: Memory) -> None:
        match operation.verb:
            case Verb.FORGET:
                if memory.status is Status.TRASHED:
                    raise Invalid("It is already in the trash.")
                if memory.status is not Status.PENDING:
                    require_active(tx, person, memory)
                self._writer.trash(tx, person, memory.id)
            case Verb.RESTORE:
                if memory.status is not Status.TRASHED:
                    raise Invalid("It is not in the trash.")
                self._writer.restore(tx, person, memory.id)
            case Verb.MOVE:
                self._move(tx, person, require_active(tx, person, memory), operation)
            case Verb.RETAG:
                self._retag(tx, person, require_active(tx, person, memory), operation)
            case Verb.APPROVE | Verb.REJECT:
                self._curation.decide(tx, person, memory.id, approve=operation.verb is Verb.APPROVE)

    def _move(self, tx: Transaction, person: Principal, memory: Memory, operation: Operation) -> None:
        if operation.renamed and not within(memory.scope, operation.renamed):
            raise Invalid("It is not in the scope that is being renamed.")
        scope = _target(operation, memory)
        if memory.scope == scope:
            raise Invalid("It is already in that scope.")
        # With today's date, it would pass for a newer fact than those that have outdated it.
        draft = replace(memory.draft(), scope=scope, occurred_at=memory.occurred_at)
        self._writer.add(tx, person, policy.authorize_and_redact(person, draft, self._core.cleaner), [memory])

    def _retag(self, tx: Transaction, person: Principal, memory: Memory, operation: Operation) -> None:
        removed = set(map(fold_tag, operation.remove_tags))
        kept = [tag for tag in memory.tags if fold_tag(tag) not in removed]
        tags = clean_tags(self._core.cleaner, [*kept, *operation.add_tags])
        if tags == memory.tags:
            raise Invalid("Its tags are already that way.")
        self._writer.retag(tx, person, memory, tags)


def _target(operation: Operation, memory: Memory) -> str:
    return operation.to + (memory.scope.removeprefix(operation.renamed) if operation.renamed else "")
