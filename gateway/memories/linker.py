"""Links memories that overlap in topic or are often read together, a bounded number each."""

from collections.abc import Sequence
from datetime import timedelta

from gateway.accounts import policy
from gateway.accounts.clients import Clients
from gateway.db import changes, meta
from gateway.db.changes import Action, Change
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, Link, LinkType, Memory, Status
from gateway.memories.index.search import Search
from gateway.memories.sql import links, memories, scans, usage
from gateway.memories.sql.filters import Filter
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.search.overlap import relatedness, topic

MOST_LINKS = 5
"""Automatic links to active memories, for each memory."""
BY_TOPIC = 3
"""Of those, how many a new memory may make at once."""

_CURSOR = "linker"
_READS_TOGETHER = 3
_PAIR_LIFETIME = timedelta(days=30)
_CANDIDATES = 8
_CHANGES_A_STEP = 2000
_MEMORIES_A_STEP = 200


class Linker:
    def __init__(self, core: Core, writer: Writer, search: Search, clients: Clients) -> None:
        self._core = core
        self._writer = writer
        self._search = search
        self._clients = clients

    def step(self) -> int:
        """Look at the next changes and read counts, and return how many links that made."""
        with self._core.db.read() as tx:
            recent = changes.since(tx, int(meta.get(tx, _CURSOR) or 0), _CHANGES_A_STEP)
            pairs = usage.frequent_pairs(tx, _READS_TOGETHER, _MEMORIES_A_STEP)
            due = [change for change in recent if _is_arrival(change)]
            arrivals = [change.subject_id for change in due[:_MEMORIES_A_STEP]]
            owners = usage.owners(tx, [*arrivals, *(first for first, _ in pairs)])
        # Moving the cursor is a commit, which an idle store and its replica can do without.
        if not arrivals and not pairs and len(recent) < _CHANGES_A_STEP:
            return 0
        actors = {
            user_id: policy.without_shares(self._clients.local(user_id, "linker"))
            for user_id in set(owners.values())
        }
        by_topic = [
            (id, other) for id in arrivals if id in owners for other in self._near(actors[owners[id]], id)
        ]
        with self._core.db.write(wait=False) as tx:
            made = sum(
                self.connect(tx, actors[owners[one]], one, other)
                for one, other in (*pairs, *by_topic)
                if one in owners
            )
            usage.drop_pairs(tx, pairs, self._core.clock() - _PAIR_LIFETIME)
            if recent:
                done = due[_MEMORIES_A_STEP - 1] if len(due) > _MEMORIES_A_STEP else recent[-1]
                meta.put(tx, _CURSOR, str(done.seq))
        return made

    def connect(self, tx: Transaction, principal: Principal, one: str, other: str) -> bool:
        """Relate two memories, unless either is full, or someone has linked or unlinked them before."""
        ends = frozenset((one, other))
        existing = links.touching(tx, [one, other])
        if any({link.source_id, link.target_id} == ends for link in existing):
            return False
        automatic = [link for link in existing if link.automatic and link.type is LinkType.RELATED_TO]
        active = usage.owners(
            tx, [*ends, *(id for link in automatic for id in (link.source_id, link.target_id))]
        )
        live = [link for link in automatic if link.source_id in active and link.target_id in active]
        for end in ends:
            if (
                end not in active
                or sum(end in (link.source_id, link.target_id) for link in live) >= MOST_LINKS
            ):
                return False
        if (ends, LinkType.RELATED_TO) in scans.severed(tx, [one, other]):
            return False
        return self._writer.link(tx, principal, Link(one, other, LinkType.RELATED_TO, automatic=True))

    def _near(self, principal: Principal, id: str) -> list[str]:
        with self._core.db.read() as tx:
            memory = memories.get(tx, principal, id)
        if not memory:
            return []
        hits = self._search.similar(
            Filter(principal, scopes=(memory.scope, GLOBAL)), memory.content, _CANDIDATES
        )
        return [other.id for other in closest(memory, [hit.memory for hit in hits])]


def closest(memory: Memory, others: Sequence[Memory]) -> list[Memory]:
    """The few of `others` that are most plainly about the same thing."""
    own = topic(memory.title, memory.content)
    scores = {other.id: relatedness(own, topic(other.title, other.content)) for other in others}
    related = [other for other in others if scores[other.id] and other.id != memory.id]
    return sorted(related, key=lambda other: -scores[other.id])[:BY_TOPIC]


def _is_arrival(change: Change) -> bool:
    approved = change.action == Action.STATUS and change.detail.get("before") == Status.PENDING
    return change.action == Action.ADD or approved
