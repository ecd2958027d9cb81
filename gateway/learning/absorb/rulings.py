"""Carries out a judge's rulings on facts that were just absorbed. Whatever it replaces stays in history."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.errors import GatewayError
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory, Status
from gateway.learning.absorb.judge import LONGEST, Merge, Ruling, Verdict, fits, judge
from gateway.memories.conflicts.detection import Comparison
from gateway.memories.conflicts.rules import conflict, may_conflict
from gateway.memories.linker import Linker
from gateway.memories.lookup import find
from gateway.memories.sql import memories
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.search.thresholds import POSSIBLE

_FACTS_A_CALL = 6
_SHOWN_FOR_A_FACT = 3


@dataclass
class Absorbed:
    memory: Memory
    """The fact as stored, or the memory that already said it. In a dry run a new one has `seq` 0."""
    verdict: Verdict
    others: list[Memory] = field(default_factory=list)
    """What it updates, contradicts or relates to."""
    reason: str | None = None
    nearby: list[Memory] = field(default_factory=list)
    fresh: bool = True
    """Whether this call adds it."""
    comparison: Comparison = field(default_factory=lambda: Comparison(complete=False))

    @property
    def suspects(self) -> list[Memory]:
        """The active memories that it may replace by their meaning, if no verdict has dealt with them."""
        if self.verdict in (Verdict.DUPLICATE, Verdict.UPDATE):
            return []
        flagged = {other.id for other in self.others} if self.verdict is Verdict.CONTRADICTION else set()
        return [
            other
            for other, likelihood, _ in self.comparison.similar
            if likelihood >= POSSIBLE and other.status is Status.ACTIVE and other.id not in flagged
        ][:_SHOWN_FOR_A_FACT]


@dataclass(frozen=True)
class Consolidation:
    memory: Memory
    parts: tuple[Memory, ...]


class Tidier:
    """Serves one call of absorb."""

    def __init__(
        self, core: Core, writer: Writer, linker: Linker, principal: Principal, *, dry_run: bool
    ) -> None:
        self._core = core
        self._writer = writer
        self._linker = linker
        self._principal = principal
        self._dry_run = dry_run
        self._replaced: set[str] = set()
        self._restated: set[str] = set()
        self.consolidations: list[Consolidation] = []

    def tidy(self, absorbed: Sequence[Absorbed]) -> str | None:
        """Change the verdicts that the judge overrules. If it fails, return why."""
        model = self._core.language_model
        if not model:
            return None
        self._restated = {one.memory.id for one in absorbed if not one.fresh}
        waiting = [
            one for one in absorbed if one.fresh and len(one.memory.content) <= LONGEST and fits([one.memory])
        ]
        deadline = time.monotonic() + model.timeout
        for batch in self._batches(waiting):
            if time.monotonic() > deadline:
                return "The language model ran out of time before the last facts. Send fewer at once."
            facts = {one.memory.id: one for one in batch}
            older = self._older(batch)
            if len(facts) + len(older) < 2:
                continue
            try:
                rulings, merges = judge(model, [one.memory for one in batch], list(older.values()))
                with self._core.db.read() if self._dry_run else self._core.db.write() as tx:
                    for ruling in rulings:
                        self._rule(tx, facts[ruling.fact.id], ruling)
                    for merge in merges:
                        self._merge(tx, merge, absorbed)
            except GatewayError as error:
                return str(error)
        return None

    def _batches(self, waiting: list[Absorbed]) -> Iterator[list[Absorbed]]:
        """As many facts as fit in a prompt together with what they are to be compared with."""
        while waiting:
            batch = waiting[:_FACTS_A_CALL]
            while len(batch) > 1 and not fits(
                [m for one in batch for m in (one.memory, *self._comparable(one))]
            ):
                batch.pop()
            yield batch
            waiting = waiting[len(batch) :]

    def _older(self, batch: list[Absorbed]) -> dict[str, Memory]:
        """A lone long fact is compared with those that fit, the nearest first."""
        facts = {one.memory.id: one.memory for one in batch}
        older = {other.id: other for one in batch for other in self._comparable(one) if other.id not in facts}
        while not fits([*facts.values(), *older.values()]):
            older.popitem()
        return older

    def _comparable(self, one: Absorbed) -> list[Memory]:
        return [
            other
            for other in {other.id: other for other in (*one.others, *one.nearby)}.values()
            if may_conflict(other, one.memory.type, one.memory.scope) and len(other.content) <= LONGEST
        ][:_SHOWN_FOR_A_FACT]

    def _rule(self, tx: Transaction, one: Absorbed, ruling: Ruling) -> None:
        fact, target = self._current(tx, ruling.fact), self._current(tx, ruling.target)
        if not fact or not target:
            return
        verdict = self._allowed(ruling.verdict, fact, target)
        # A judge can add a conflict or resolve one, but cannot wave one away.
        if verdict is Verdict.RELATED and one.verdict is not Verdict.NEW:
            return
        one.verdict, one.others, one.reason = verdict, [target], conflict(target.content, fact.content)
        if verdict is Verdict.UPDATE:
            one.memory = self._update(tx, fact, target)
        elif verdict is Verdict.DUPLICATE:
            self._supersede(tx, fact, target)
            one.memory, one.others = target, [fact]
        elif verdict is Verdict.CONTRADICTION:
            self._dispute(tx, fact.id, target.id)
        elif not self._dry_run:
            self._linker.connect(tx, self._principal, fact.id, target.id)

    def _allowed(self, verdict: Verdict, fact: Memory, target: Memory) -> Verdict:
        """The most that a verdict may do to these two."""
        if verdict is Verdict.DUPLICATE and conflict(target.content, fact.content):
            return Verdict.CONTRADICTION
        if verdict is Verdict.DUPLICATE and (
            policy.only_proposes(self._principal, fact.scope) or fact.scope != target.scope
        ):
            return Verdict.RELATED
        # What this very call states again is not out of date. A retry would otherwise undo its own update.
        if verdict is Verdict.UPDATE and (
            target.id in self._restated or not self._replaceable(target, fact.scope)
        ):
            return Verdict.CONTRADICTION
        return verdict

    def _update(self, tx: Transaction, fact: Memory, old: Memory) -> Memory:
        if (old.type, old.title, dict(old.metadata)) == (fact.type, None, {}) and set(old.tags) <= set(
            fact.tags
        ):
            self._supersede(tx, old, fact)
            return fact
        # A preference that is updated must stay a preference, with its tags.
        updated = self._combine(tx, fact.content, (old, fact))
        for rival in set(fact.conflicts_with) - {old.id}:
            self._dispute(tx, updated.id, rival)
        return updated

    def _merge(self, tx: Transaction, merge: Merge, absorbed: Sequence[Absorbed]) -> None:
        parts = tuple(part for one in merge.parts if (part := self._current(tx, one)))
        disputed = {
            memory.id
            for one in absorbed
            if one.verdict is Verdict.CONTRADICTION
            for memory in (one.memory, *one.others)
        }
        if len(parts) == len(merge.parts) and all(
            self._replaceable(part, parts[0].scope) and not part.conflicts_with and part.id not in disputed
            for part in parts
        ):
            # The oldest stored part gives the type and the title.
            ordered = tuple(sorted(parts, key=lambda part: (not part.seq, part.seq)))
            self.consolidations.append(Consolidation(self._combine(tx, merge.text, ordered), ordered))

    def _combine(self, tx: Transaction, text: str, parts: tuple[Memory, ...]) -> Memory:
        draft = replace(
            parts[0].draft(),
            content=text,
            tags=tuple(tag for part in parts for tag in part.tags),
            metadata={key: value for part in parts for key, value in part.metadata.items()},
            occurred_at=parts[-1].draft().occurred_at,
        )
        cleaned = policy.authorize_and_redact(self._principal, draft, self._core.cleaner)
        self._replaced.update(part.id for part in parts)
        if self._dry_run:
            return replace(parts[-1], seq=0, content=cleaned.content)
        return find(tx, self._principal, self._writer.add(tx, self._principal, cleaned, parts))

    def _supersede(self, tx: Transaction, old: Memory, new: Memory) -> None:
        self._replaced.add(old.id)
        if not self._dry_run:
            self._writer.supersede(tx, self._principal, [old.id], new.id, log_links=True)

    def _dispute(self, tx: Transaction, one: str, other: str) -> None:
        if not self._dry_run:
            self._writer.link(tx, self._principal, Link(one, other, LinkType.CONTRADICTS, automatic=True))

    def _replaceable(self, memory: Memory, scope: str) -> bool:
        """A person vouched for what is pinned, and a client under review replaces nothing."""
        return (
            memory.scope == scope and not memory.pinned and not policy.only_proposes(self._principal, scope)
        )

    def _current(self, tx: Transaction, memory: Memory) -> Memory | None:
        """The memory as it is now, unless it was replaced or forgotten while the judge was thinking."""
        found = memories.get(tx, self._principal, memory.id) if memory.seq else memory
        gone = not found or found.id in self._replaced or found.status in (Status.SUPERSEDED, Status.TRASHED)
        return None if gone else found
