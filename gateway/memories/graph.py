"""A map of memories and their links, no larger than a browser can draw."""

from dataclasses import dataclass, replace

from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Link
from gateway.memories.browsing import Browsing
from gateway.memories.lookup import find, latest
from gateway.memories.queries import Follow, Query
from gateway.memories.reader import Reader, ResultPage
from gateway.memories.sql import browsing, links, memories
from gateway.memories.sql.browsing import Node
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core

MOST_NODES = 2000
_STEPS = 3


@dataclass(frozen=True)
class Map:
    nodes: list[Node]
    links: list[Link]
    total: int
    """How many memories pass the filter, drawn or not."""
    matches: list[str]
    """The ids that the search found, best first."""
    close: bool
    """False if those are only the nearest."""


class Graph:
    def __init__(self, core: Core, reader: Reader, browsing: Browsing) -> None:
        self._core = core
        self._reader = reader
        self._browsing = browsing

    def map(
        self, principal: Principal, query: Query, focus: str | None = None, limit: int = MOST_NODES
    ) -> Map:
        """Everything, if it fits. Otherwise the neighbourhood of `focus`, of the matches or of the most used."""
        query = replace(query, follow=Follow.ACTIVE)
        wanted = self._reader.filter(principal, query)
        found = self._browsing.matches(wanted, query) if query.text else ResultPage([], more=False)
        matches = [memory.id for memory in found.memories]
        with self._core.db.read() as tx:
            total = memories.count(tx, wanted)
            if focus:
                seeds = [latest(tx, principal, find(tx, principal, focus)).id]
            elif query.text:
                seeds = matches
            else:
                # In a large store, half the room is left for neighbours.
                seeds = browsing.prominent(tx, wanted, limit if total <= limit else limit // 2)
            # Three steps from each of several matches would bury them.
            nodes = _neighbourhood(tx, wanted, seeds, limit, 1 if query.text and not focus else _STEPS)
            between = [
                link
                for link in links.touching(tx, list(nodes))
                if link.source_id in nodes and link.target_id in nodes
            ]
        return Map(list(nodes.values()), between, total, [id for id in matches if id in nodes], found.close)


def _neighbourhood(
    tx: Transaction, wanted: Filter, seeds: list[str], limit: int, steps: int
) -> dict[str, Node]:
    nodes = {node.id: node for node in browsing.nodes(tx, wanted, seeds[:limit])}
    edge = list(nodes)
    for _ in range(steps):
        ends = (end for link in links.touching(tx, edge) for end in (link.source_id, link.target_id))
        unseen = [end for end in dict.fromkeys(ends) if end not in nodes]
        found = browsing.nodes(tx, wanted, unseen)[: limit - len(nodes)]
        nodes |= {node.id: node for node in found}
        edge = [node.id for node in found]
    return nodes
