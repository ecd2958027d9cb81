"""Taking in many facts at once. They are all stored first; a judge, if there is one, only tidies afterwards."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.records import Draft, Memory, MemoryType, Status, new_id
from gateway.domain.text import essence
from gateway.learning.absorb.judge import Verdict
from gateway.learning.absorb.rulings import Absorbed, Consolidation, Tidier
from gateway.memories import deduplication
from gateway.memories.conflicts.detection import Comparison, Detector, Similar
from gateway.memories.conflicts.rules import conflict, may_conflict
from gateway.memories.editing import Memories, WriteOutcome
from gateway.memories.linker import Linker, closest
from gateway.memories.sql import memories
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import CleanDraft
from gateway.search.overlap import likely_pairs, topic
from gateway.search.ranking import QueryVector

_CANDIDATES = 8


@dataclass(frozen=True)
class Absorption:
    facts: list[Absorbed]
    consolidations: list[Consolidation]
    redacted: tuple[str, ...]
    dry_run: bool
    judge_failure: str | None
    similar_scopes: tuple[str, ...]


class Absorber:
    def __init__(
        self, core: Core, writer: Writer, memories: Memories, detector: Detector, linker: Linker
    ) -> None:
        self._core = core
        self._memories = memories
        self._writer = writer
        self._detector = detector
        self._linker = linker

    def absorb(
        self,
        principal: Principal,
        facts: Sequence[str],
        scope: str | None = None,
        tags: Sequence[str] = (),
        *,
        type: MemoryType = MemoryType.FACT,
        occurred_at: datetime | None = None,
        dry_run: bool = False,
    ) -> Absorption:
        """One bad fact refuses the call before anything is written."""
        shared = Draft(content="-", type=type, scope=scope, tags=tuple(tags), occurred_at=occurred_at)
        drafts = self._cleaned(principal, facts, shared)
        absorbed = self._compared(principal, drafts)
        similar_scopes: tuple[str, ...] = ()
        if not dry_run:
            with self._core.db.write() as tx:
                similar_scopes = self._store(tx, principal, drafts, absorbed)
        tidier = Tidier(self._core, self._writer, self._linker, principal, dry_run=dry_run)
        failure = tidier.tidy(absorbed)
        with self._core.db.read() as tx:
            shown = [memory.id for one in absorbed for memory in (one.memory, *one.others, *one.suspects)]
            _refresh(absorbed, {memory.id: memory for memory in memories.by_ids(tx, principal, shown)})
        redacted = tuple(kind for draft in drafts for kind in draft.redacted)
        return Absorption(absorbed, tidier.consolidations, redacted, dry_run, failure, similar_scopes)

    def _cleaned(self, principal: Principal, facts: Sequence[str], shared: Draft) -> list[CleanDraft]:
        limits.check_count("facts", len(facts), limits.FACTS)
        if not facts:
            raise Invalid("facts is empty. Give a list of statements, each complete by itself.")
        # This checks the scope and tags alone, so that their faults are not blamed on a fact.
        policy.authorize_and_redact(principal, shared, self._core.cleaner)
        drafts = []
        for number, fact in enumerate(facts, 1):
            try:
                drafts.append(
                    policy.authorize_and_redact(principal, replace(shared, content=fact), self._core.cleaner)
                )
            except Invalid as error:
                raise Invalid(f"Nothing was stored. In fact {number}, {error}") from None
        return drafts

    def _compared(self, principal: Principal, drafts: Sequence[CleanDraft]) -> list[Absorbed]:
        """Each fact against the store and the facts before it. New ones are not stored yet."""
        with self._core.db.read() as tx:
            known = [deduplication.duplicate(tx, principal, draft) for draft in drafts]
        earlier: defaultdict[int, list[int]] = defaultdict(list)
        for before, after in likely_pairs([topic(None, draft.content) for draft in drafts], _CANDIDATES):
            earlier[after].append(before)
        absorbed: list[Absorbed] = []
        seen: dict[str, Memory] = {}
        embedded: list[tuple[Memory, QueryVector]] = []
        for number, draft in enumerate(drafts):
            if same := known[number] or seen.get(essence(draft.content)):
                absorbed.append(Absorbed(same, Verdict.DUPLICATE, fresh=False))
                continue
            memory = seen[essence(draft.content)] = self._unstored(principal, draft)
            comparison = self._detector.compare(principal, draft, embedded)
            embedded += [(memory, comparison.meaning)] if comparison.meaning else []
            siblings = [absorbed[before].memory for before in earlier[number] if absorbed[before].fresh]
            absorbed.append(_by_rules(memory, siblings, comparison))
        return absorbed

    def _store(
        self, tx: Transaction, principal: Principal, drafts: Sequence[CleanDraft], absorbed: list[Absorbed]
    ) -> tuple[str, ...]:
        """Return the scopes that may have been meant, if the facts' own is new."""
        stored: dict[str, Memory] = {}
        similar_scopes: tuple[str, ...] = ()
        for draft, one in zip(drafts, absorbed, strict=True):
            _refresh([one], stored)
            written = self._memories.write(tx, principal, draft, one.comparison)
            similar_scopes = similar_scopes or written.similar_scopes
            stored[one.memory.id] = written.memory
            one.memory = written.memory
            # Another client may have stored or forgotten the same text since it was compared.
            if written.outcome is WriteOutcome.DUPLICATE:
                one.verdict, one.others, one.fresh = Verdict.DUPLICATE, [], False
            elif not one.fresh:
                one.verdict, one.fresh = Verdict.NEW, True
            elif one.verdict is Verdict.RELATED:
                for other in one.others:
                    self._linker.connect(tx, principal, one.memory.id, other.id)
        return similar_scopes

    def _unstored(self, principal: Principal, draft: CleanDraft) -> Memory:
        now = self._core.clock()
        return Memory(
            id=new_id(),
            seq=0,
            user_id=principal.user_id,
            scope=draft.scope,
            type=draft.type,
            status=Status.ACTIVE,
            title=None,
            content=draft.content,
            tags=draft.tags,
            metadata=draft.metadata,
            source_id=principal.client_id,
            source=principal.name,
            created=now,
            updated=now,
            occurred_at=draft.occurred_at or now,
        )


def _by_rules(fact: Memory, siblings: list[Memory], comparison: Comparison) -> Absorbed:
    """`siblings` are earlier facts of the same call that share words with this one."""
    compared = {one.memory.id for one in comparison.similar}
    similar = [
        Similar(
            one,
            reason=conflict(one.content, fact.content) if may_conflict(one, fact.type, fact.scope) else None,
        )
        for one in siblings
        if one.id not in compared
    ] + comparison.similar
    similar.sort(key=lambda one: not one.suspect)
    nearby, comparison = [one.memory for one in similar], replace(comparison, similar=similar)
    if rivals := [one for one in similar if one.reason]:
        others = [one.memory for one in rivals]
        return Absorbed(fact, Verdict.CONTRADICTION, others, rivals[0].reason, nearby, comparison=comparison)
    related = closest(fact, nearby)
    verdict = Verdict.RELATED if related else Verdict.NEW
    return Absorbed(fact, verdict, related, nearby=nearby, comparison=comparison)


def _refresh(absorbed: Sequence[Absorbed], current: dict[str, Memory]) -> None:
    for one in absorbed:
        one.memory = current.get(one.memory.id, one.memory)
        one.others = [current.get(other.id, other) for other in one.others]
        one.nearby = [current.get(other.id, other) for other in one.nearby]
        similar = [
            other._replace(memory=current.get(other.memory.id, other.memory))
            for other in one.comparison.similar
        ]
        one.comparison = replace(one.comparison, similar=similar)
