"""What a model should know before it starts: memories in full, an index of more, then guides."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.budget import count_tokens
from gateway.domain.errors import Invalid
from gateway.domain.expiry import marked
from gateway.domain.principal import Brief, Principal
from gateway.domain.records import GLOBAL, WORK, Memory, MemoryType, Status
from gateway.domain.scopes import ancestry, project_note, within
from gateway.learning.briefings.layers import Layers
from gateway.learning.guides import sql as guides_sql
from gateway.learning.guides.records import Guide
from gateway.memories import fading
from gateway.memories.index.search import Search
from gateway.memories.queries import Follow, Mode
from gateway.memories.sql import memories, scans
from gateway.memories.sql.filters import Filter
from gateway.memories.usage import Usage
from gateway.runtime.core import Core
from gateway.safety.blocks import Block, reply

# What each reason to be in a briefing adds to a base of 1.
_PINNED = 100.0
_TASK = 7.0
_IN_SCOPE = 2.0
_BY_TYPE = {
    MemoryType.PREFERENCE: 4.0,
    MemoryType.TODO: 2.5,
    MemoryType.ISSUE: 2.0,
    MemoryType.WARNING: 1.0,
    MemoryType.PROJECT: 1.0,
    MemoryType.DECISION: 0.5,
    MemoryType.LESSON: 0.5,
}
_URGENCY = {"high": 1.0, "critical": 1.5, "major": 0.5, "low": -1.0}
_OVERDUE = 1.0
_OUTDATED = 0.8
_JUST_ABOVE = 1e-6
# Each further memory of one type gets less of that type's bonus, so fifty todos cannot fill a briefing.
_CROWDING = 0.88
# A smaller budget is better spent on memories than on naming the open project.
_ROOM_FOR_NOTE = 300


@dataclass(frozen=True)
class Briefing:
    text: str
    memories: tuple[Memory, ...]
    delivery_id: str | None


class CodeMap(Protocol):
    @property
    def text(self) -> Block: ...

    @property
    def source_tokens(self) -> int: ...


class CodeMaps(Protocol):
    def map(self, principal: Principal, scope: str | None, task: str | None, tokens: int) -> CodeMap | None:
        """An outline of the scope's repository within a token budget, if one is indexed."""


class DeliveryLog(Protocol):
    def delivered(self, principal: Principal, text: str, found: CodeMap | None) -> str:
        """Note a briefing that is being sent, and return its id."""


class Briefings:
    def __init__(
        self, core: Core, search: Search, usage: Usage, code_search: CodeMaps, deliveries: DeliveryLog
    ) -> None:
        self._core = core
        self._search = search
        self._usage = usage
        self._code_search = code_search
        self._deliveries = deliveries

    def context(
        self,
        principal: Principal,
        scope: str | None = None,
        task: str | None = None,
        max_tokens: int | None = None,
    ) -> Briefing:
        settings = self._core.settings
        if max_tokens is not None and max_tokens < 1:
            raise Invalid("max_tokens must be at least 1. Leave it out for the usual size.")
        limits.check_size("task", task or "", limits.QUERY_BYTES)
        scope = self._core.scope(scope) if scope else principal.project
        task = self._core.cleaner.clean(task or "").strip()
        matches = self._matches(principal, scope, task)
        ranked = self._ranked(principal, scope, matches)
        # A token is at least a character, so a larger budget could buy nothing more.
        budget = min(max_tokens or settings.briefing_tokens, limits.REPLY_CHARACTERS)
        note = (
            project_note(scope) if scope and scope == principal.project and budget >= _ROOM_FOR_NOTE else ""
        )
        budget -= count_tokens(f"{note}\n") if note else 0
        others = [memory for memory in ranked if memory.type is not MemoryType.GUIDE]
        manuals = self._guides(principal, ranked)[: settings.briefing_guides]
        pack = partial(
            Layers, budget, others, manuals, full=settings.briefing_full, index=settings.briefing_index
        )
        layers = pack()
        # A map of the code gets what the memories leave, or half of the budget if that is more.
        if outline := self._code_search.map(principal, scope, task, max(layers.room, layers.whole // 2)):
            layers = pack(appendix=outline.text)
        text = reply(note, layers.text()) if note else layers.text()
        # Being in every briefing is not use: it would keep the same few memories on top for ever.
        if not principal.person:
            used = layers.read & matches.keys()
            self._usage.note(principal, [one for one in layers.shown if one.id in used], together=False)
            self._usage.show(principal, [one for one in layers.shown if one.id not in used])
        return Briefing(text, tuple(layers.shown), self._deliveries.delivered(principal, text, outline))

    def unprompted(self, principal: Principal) -> list[Memory]:
        """What this client gets with no call, best first."""
        if principal.grant.brief is Brief.AUTO:
            return self._ranked(principal, None, {})
        if principal.grant.brief is Brief.OFF:
            return []
        now = self._core.clock()
        with self._core.db.read() as tx:
            pins = memories.newest(tx, Filter(principal, pinned=True, valid_at=now), limits.RESULTS)
        return [marked(memory, now) for memory in pins]

    def _matches(self, principal: Principal, scope: str | None, task: str) -> dict[str, tuple[Memory, float]]:
        """What the task finds, each with its score as a share of the best."""
        if not task:
            return {}
        wanted = Filter(principal, (scope, GLOBAL) if scope else (), closed=False)
        with_old_wording = replace(wanted, statuses=(Status.ACTIVE, Status.SUPERSEDED))
        hits = self._search.rank(task, with_old_wording, Mode.HYBRID, self._depth, Follow.LATEST)
        # Guides are few, and would be lost among the facts.
        hits += self._search.rank(task, replace(wanted, types=(MemoryType.GUIDE,)), Mode.KEYWORD, 5)
        best = max((hit.score for hit in hits), default=0) or 1
        return {
            hit.memory.id: (hit.memory, hit.score / best) for hit in reversed(hits) if not hit.memory.expired
        }

    def _ranked(
        self, principal: Principal, scope: str | None, matches: Mapping[str, tuple[Memory, float]]
    ) -> list[Memory]:
        pool = {memory.id: memory for memory in self._candidates(principal, scope)}
        pool |= {id: memory for id, (memory, _) in matches.items()}
        now = self._core.clock()
        with self._core.db.read() as tx:
            newer = [id for memory in pool.values() if (id := memory.maybe_replaced_by) and id not in pool]
            pool |= {one.id: one for one in memories.by_ids(tx, principal, newer)}
        weights = {id: fading.weight_of(memory, now) for id, memory in pool.items()}
        fit = {
            id: _IN_SCOPE * _is_in(principal, memory, scope or GLOBAL) * (1 if scope else 0.25)
            + _TASK * (matches[id][1] if id in matches else 0)
            + _PINNED * memory.pinned
            + _urgency(memory)
            for id, memory in pool.items()
        }
        scores: dict[str, float] = {}
        crowd: Counter[MemoryType] = Counter()
        for memory in _by_score(list(pool.values()), {id: (1 + fit[id]) * weights[id] for id in pool}):
            bonus = _BY_TYPE.get(memory.type, 0) * _CROWDING ** crowd[memory.type]
            scores[memory.id] = (1 + fit[memory.id] + bonus) * weights[memory.id]
            crowd[memory.type] += 1
        for memory in sorted(pool.values(), key=lambda memory: memory.recency):
            # The newer of two in conflict comes first, since it is more likely to be right.
            newer = [id for id in memory.conflicts_with if id in pool and pool[id].recency > memory.recency]
            newer += [memory.maybe_replaced_by] if memory.maybe_replaced_by in pool else []
            for id in newer:
                scores[id] = max(scores[id], scores[memory.id] + _JUST_ABOVE)
            if newer and not memory.pinned:
                scores[memory.id] *= _OUTDATED
        return _by_score(list(pool.values()), scores)

    def _candidates(self, principal: Principal, scope: str | None) -> list[Memory]:
        """The best few by each reason, from the scope and from what lies above it, but no other project."""
        above = [GLOBAL, *ancestry(scope)[:-1]] if scope else [GLOBAL]
        now = self._core.clock()
        places: list[tuple[Filter, list[str]]] = [
            (Filter(principal, (scope,) if scope else (), valid_at=now), []),
            (Filter(principal, valid_at=now), [*above, *policy.tied_shares(principal, above)]),
        ]
        with self._core.db.read() as tx:
            seqs = {
                seq
                for place, exactly in places
                for wanted, order in (
                    (replace(place, pinned=True), scans.NEWEST),
                    (replace(place, types=(MemoryType.PREFERENCE,)), scans.MOST_TRUSTED),
                    (replace(place, types=WORK, closed=False), scans.NEWEST),
                    (replace(place, types=(MemoryType.GUIDE,)), scans.MOST_USED),
                    (replace(place, closed=False), scans.NEWEST),
                    (replace(place, closed=False), scans.MOST_USED),
                )
                for seq in scans.first(tx, wanted, order, self._depth, exactly=exactly)
            }
            return [marked(memory, now) for memory in memories.by_seqs(tx, principal, sorted(seqs))]

    def _guides(self, principal: Principal, ranked: Sequence[Memory]) -> list[Guide]:
        found = [memory for memory in ranked if memory.type is MemoryType.GUIDE]
        with self._core.db.read() as tx:
            records = guides_sql.records(tx, principal, [memory.id for memory in found])
        return [Guide(memory, records[memory.id]) for memory in found]

    @property
    def _depth(self) -> int:
        return max(self._core.settings.briefing_full + self._core.settings.briefing_index, 1)


def _is_in(principal: Principal, memory: Memory, scope: str) -> bool:
    return within(memory.scope, scope) or within(policy.project_of(principal, memory.scope), scope)


def _urgency(memory: Memory) -> float:
    stated = memory.metadata.get("priority" if memory.type is MemoryType.TODO else "severity")
    return _URGENCY.get(str(stated), 0) + _OVERDUE * memory.overdue if memory.type in WORK else 0


def _by_score(pool: list[Memory], scores: Mapping[str, float]) -> list[Memory]:
    return sorted(pool, key=lambda memory: (scores[memory.id], memory.recency), reverse=True)
