"""Finds the stored memories that a new one may replace or contradict, by meaning and by the word rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from gateway.accounts.clients import Clients
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, Memory, Status
from gateway.memories.conflicts.people import different_people
from gateway.memories.conflicts.rules import CLAIMS, conflict, may_conflict
from gateway.memories.index.neighbours import Neighbours
from gateway.memories.index.search import Search
from gateway.memories.sql import memories, replacements, scans
from gateway.memories.sql.filters import Filter
from gateway.memories.sql.replacements import Replacement
from gateway.runtime.core import Core
from gateway.safety.drafts import CleanDraft
from gateway.search.fitted import weights_for
from gateway.search.ranking import QueryVector
from gateway.search.replacement import discount, likelihoods, pair_features
from gateway.search.thresholds import POSSIBLE

_BY_WORDS = 8
_BY_MEANING = 5
_WORTH_A_LOOK = 0.004
_MEMORIES_A_STEP = 100


class Similar(NamedTuple):
    memory: Memory
    likelihood: float = 0
    """That the newer of the two replaces the older. 0 if only their words were compared."""
    reason: str | None = None
    """Why the word rules take them to contradict each other."""

    @property
    def suspect(self) -> bool:
        return bool(self.likelihood or self.reason)


@dataclass(frozen=True)
class Comparison:
    similar: list[Similar] = field(default_factory=list)
    """Those that the new memory may replace come first."""
    meaning: QueryVector | None = None
    """The vector of its first passage."""
    complete: bool = True
    """False if the model could not compare it with every memory, which the background then does."""


class Detector:
    def __init__(self, core: Core, search: Search, clients: Clients) -> None:
        self._core = core
        self._search = search
        self._clients = clients

    def compare(
        self, principal: Principal, draft: CleanDraft, unstored: Sequence[tuple[Memory, QueryVector]] = ()
    ) -> Comparison:
        """Compare a draft with the store, and with others that will be stored before it. It runs the model."""
        hits = self._search.similar(Filter(principal), draft.content, _BY_WORDS)
        found = {hit.memory.id: Similar(hit.memory) for hit in hits}
        meaning, complete = None, not _can_replace(draft)
        if not complete and (meaning := self._search.embed(principal, draft.title, draft.content)):
            near = self._search.neighbours(_rivals(principal, draft), meaning)
            occurred = draft.occurred_at or self._core.clock()
            likely = self._likely(principal, draft.content, occurred, meaning, near, unstored)
            found |= {one.memory.id: one for one in likely}
            complete = near.complete
        checked = [
            one._replace(reason=conflict(one.memory.content, draft.content))
            if may_conflict(one.memory, draft.type, draft.scope) and not draft.valid_until
            else one
            for one in found.values()
        ]
        checked.sort(key=lambda one: (not one.reason, -one.likelihood))
        return Comparison(checked, meaning, complete)

    def record(self, tx: Transaction, memory: Memory, comparison: Comparison) -> None:
        """Keep what a comparison found, in the transaction that stores its memory."""
        replacements.add(tx, _guesses(memory, comparison.similar))
        if comparison.complete:
            replacements.dequeue(tx, [memory.id])
        if comparison.meaning:
            self._search.keep_vector(tx, memory, comparison.meaning)

    def step(self) -> int:
        """Compare the next memories that were imported or written without the model, and say how many."""
        with self._core.db.read() as tx:
            waiting = replacements.queued(tx, self._search.last_embedded(tx), _MEMORIES_A_STEP)
        if not waiting:
            return 0
        owners = {user_id: self._clients.local(user_id, "linker") for _, user_id in set(waiting)}
        guesses = [guess for id, user_id in waiting for guess in self._of_stored(owners[user_id], id)]
        with self._core.db.write(wait=False) as tx:
            dismissed = scans.severed(tx, [id for guess in guesses for id in guess[:2]])
            replacements.add(
                tx, [one for one in guesses if (frozenset(one[:2]), LinkType.CONTRADICTS) not in dismissed]
            )
            replacements.dequeue(tx, [id for id, _ in waiting])
        return len(waiting)

    def _of_stored(self, owner: Principal, id: str) -> list[Replacement]:
        with self._core.db.read() as tx:
            memory = memories.get(tx, owner, id)
        if not memory or memory.status not in (Status.ACTIVE, Status.PENDING) or not _can_replace(memory):
            return []
        if not (meaning := self._search.stored_vector(_rivals(owner, memory), memory)):
            return []
        near = self._search.neighbours(_rivals(owner, memory), meaning, before=memory)
        return _guesses(memory, self._likely(owner, memory.content, memory.occurred_at, meaning, near))

    def _likely(
        self,
        principal: Principal,
        content: str,
        occurred: datetime,
        meaning: QueryVector,
        near: Neighbours,
        unstored: Sequence[tuple[Memory, QueryVector]] = (),
    ) -> list[Similar]:
        if unstored:
            near = replace(
                near,
                vectors=np.vstack([near.vectors, *(theirs.vector for _, theirs in unstored)]),
                occurred=[*near.occurred, *(occurred for _ in unstored)],
            )
        if not near.occurred:
            return []
        weights, older = weights_for(meaning.embedder), np.array([at <= occurred for at in near.occurred])
        features = pair_features(meaning.vector, near.vectors, older, weights)
        estimates = likelihoods(features, weights)
        best = [at for at in np.argsort(-estimates)[:_BY_MEANING].tolist() if estimates[at] >= _WORTH_A_LOOK]
        stored = len(near.seqs)
        with self._core.db.read() as tx:
            loaded = memories.by_seqs(tx, principal, [near.seqs[at] for at in best if at < stored])
        by_seq = {memory.seq: memory for memory in loaded}
        found: dict[str, Similar] = {}
        for at in best:
            other = by_seq.get(near.seqs[at]) if at < stored else unstored[at - stored][0]
            if other and not other.valid_until and not different_people(other.content, content):
                likelihood = float(estimates[at]) * discount(other.content, content)
                found.setdefault(other.id, Similar(other, likelihood))
        return list(found.values())


def _can_replace(new: CleanDraft | Memory) -> bool:
    """A temporary fact leaves the lasting ones true: a week in Porto is not a move."""
    return new.type in CLAIMS and not new.valid_until


def _rivals(principal: Principal, new: CleanDraft | Memory) -> Filter:
    return Filter(principal, scopes=(new.scope,), types=CLAIMS)


def _guesses(memory: Memory, similar: Sequence[Similar]) -> list[Replacement]:
    return [
        Replacement(other.id, memory.id, likelihood)
        if other.recency < memory.recency
        else Replacement(memory.id, other.id, likelihood)
        for other, likelihood, _ in similar
        if likelihood >= POSSIBLE
    ]
