"""Linking memories, and reading their links."""

from dataclasses import dataclass

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory
from gateway.memories.lookup import find, find_active, require_active
from gateway.memories.sql import links, memories, versions
from gateway.memories.writer import Writer
from gateway.runtime.core import Core


@dataclass(frozen=True)
class Neighbour:
    link: Link
    memory: Memory
    """The link's other end."""

    @property
    def outgoing(self) -> bool:
        return self.link.target_id == self.memory.id


@dataclass(frozen=True)
class LinkPage:
    neighbours: list[Neighbour]
    total: int


class Links:
    def __init__(self, core: Core, writer: Writer) -> None:
        self._core = core
        self._writer = writer

    def relate(
        self, principal: Principal, id: str, target_id: str, type: LinkType, *, remove: bool = False
    ) -> bool:
        """Add or remove "`id` `type` `target_id`", and return whether that changed anything."""
        policy.require_change(principal)
        with self._core.db.write() as tx:
            source, target = find_active(tx, principal, id), find(tx, principal, target_id)
            if source.id == target.id:
                raise Invalid("A memory cannot be linked to itself. Give another id as target.")
            if type is LinkType.SUPERSEDES:
                return self._supersede(tx, principal, source, target, remove)
            link = Link(source.id, target.id, type)
            if remove:
                return self._writer.unlink(tx, principal, link)
            require_active(tx, principal, target)
            return self._writer.link(tx, principal, link)

    def every(self, principal: Principal, memory: Memory) -> list[Link]:
        """Its links to the active memories that the principal may read, those that someone made first."""
        with self._core.db.read() as tx:
            return links.to_active(tx, principal, memory.id)

    def page(self, principal: Principal, memory: Memory, limit: int, skip: int = 0) -> LinkPage:
        """Some of `every`, each with the memory at its other end."""
        with self._core.db.read() as tx:
            every = links.to_active(tx, principal, memory.id)
            shown = every[skip : skip + limit]
            ends = [link.target_id if link.source_id == memory.id else link.source_id for link in shown]
            return LinkPage(list(map(Neighbour, shown, memories.by_ids(tx, principal, ends))), len(every))

    def _supersede(
        self, tx: Transaction, principal: Principal, new: Memory, old: Memory, remove: bool
    ) -> bool:
        # The successor may have had new versions since, and only the latest can be named.
        if (new.id in versions.lineage(tx, old.id)) != remove:
            return False
        if remove:
            self._writer.detach(tx, principal, old.id)
        else:
            self._writer.supersede(
                tx, principal, [require_active(tx, principal, old).id], new.id, log_links=True
            )
        return True
