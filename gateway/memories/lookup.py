"""Finding a memory by id. One outside the grant is answered exactly as one that does not exist."""

from gateway.db.database import Transaction
from gateway.domain.errors import Invalid, NotFound, Stale
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status, is_id
from gateway.memories.sql import memories, versions


def find(tx: Transaction, principal: Principal, id: str) -> Memory:
    """That very version, whatever its status."""
    id = id.strip().upper()
    memory = memories.get(tx, principal, id) if is_id(id) else None
    if not memory:
        raise NotFound("No memory has that id. Take the id from a block that recall returned.")
    return memory


def latest(tx: Transaction, principal: Principal, memory: Memory) -> Memory:
    """The newest version that the principal may read."""
    if memory.status in (Status.ACTIVE, Status.PENDING):
        return memory
    lineage = versions.lineage(tx, memory.id)
    return memories.get(tx, principal, lineage[-1]) or memories.by_ids(tx, principal, lineage)[-1]


def history(tx: Transaction, principal: Principal, memory: Memory) -> list[Memory]:
    """Every version that the principal may read, oldest first."""
    return memories.by_ids(tx, principal, [version.id for version in versions.chain(tx, memory.id)])


def require_active(tx: Transaction, principal: Principal, memory: Memory) -> Memory:
    if memory.status is Status.TRASHED:
        raise Invalid(f"{memory.id} is in the trash. Bring it back first: forget with undo=true.")
    if memory.status is Status.PENDING:
        raise Invalid(f"{memory.id} awaits a person's approval. Try again once it is approved.")
    if memory.status is Status.SUPERSEDED:
        current = latest(tx, principal, memory)
        if current.status is not Status.ACTIVE:
            raise Stale(f"{memory.id} has been superseded, so nothing was changed. Store a new memory.", None)
        raise Stale(
            f"{memory.id} has been superseded, so nothing was changed."
            f" If the change still applies to the current version, repeat it with id {current.id}.",
            current,
        )
    return memory


def find_active(tx: Transaction, principal: Principal, id: str) -> Memory:
    return require_active(tx, principal, find(tx, principal, id))
