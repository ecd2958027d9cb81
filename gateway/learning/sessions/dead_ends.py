"""Finds the earlier attempts that a client should know of before it goes on."""

from collections.abc import Iterable
from functools import lru_cache

from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL
from gateway.domain.scopes import within
from gateway.learning.sessions import sql
from gateway.learning.sessions.records import AttemptOutcome, DeadEnd
from gateway.learning.sessions.similarity import SIMILAR, Meanings, likeness
from gateway.memories.index.search import Search
from gateway.runtime.core import Core
from gateway.safety import blocks
from gateway.search.terms import query_terms

_SEARCHED = 2000
_SHOWN = 10
_WARNED = 3
_SAME_APPROACH = 0.6
_SEARCHED_BY_RECALL = 200
_MOST_OF_A_QUERY = 0.5
_HINTED = 2
_PART_CHARACTERS = 600


class DeadEnds:
    def __init__(self, core: Core, search: Search) -> None:
        self._core = core
        self._search = search
        self._meanings = Meanings()

    def of_tasks_like(self, principal: Principal, task: str, scope: str) -> list[DeadEnd]:
        earlier = self._bearing_on(principal, scope)
        meant = self._meanings.closeness(self._search.embedder, task, [_topic(one) for one in earlier])

        def score(one: DeadEnd) -> float:
            texts = [_topic(one), one.attempt.approach, f"{one.attempt.approach} {one.attempt.reason or ''}"]
            return max(meant.get(_topic(one), 0), *(likeness(task, text) for text in texts))

        return _best(((score(one), one) for one in earlier), SIMILAR)[:_SHOWN]

    def latest(self, principal: Principal, scope: str) -> list[DeadEnd]:
        """The newest of one scope, for when the task is not known yet."""
        own = (one for one in self._bearing_on(principal, scope) if within(one.session.scope, scope))
        return _best(((1, one) for one in own), 0)[:_SHOWN]

    def repeated_by(self, principal: Principal, approach: str, scope: str, besides: str) -> list[DeadEnd]:
        """By words alone: to a model, using Redis and using Memcached are nearly the same approach."""
        scored = (
            (likeness(approach, one.attempt.approach), one)
            for one in self._bearing_on(principal, scope)
            if one.attempt.outcome is AttemptOutcome.REJECTED and one.attempt.id != besides
        )
        return _best(scored, _SAME_APPROACH)[:_WARNED]

    def asked_about(self, principal: Principal, query: str, scope: str | None) -> list[DeadEnd]:
        """Rejected attempts that hold most of a query's words. Every recall asks, so it runs no model."""
        wanted = set(query_terms(query))
        scored = (
            (len(wanted & _terms(f"{one.attempt.approach} {one.attempt.reason or ''}")) / len(wanted), one)
            for one in self._bearing_on(principal, scope or GLOBAL, _SEARCHED_BY_RECALL)
            if one.attempt.outcome is AttemptOutcome.REJECTED and wanted
        )
        return _best(scored, _MOST_OF_A_QUERY)[:_HINTED]

    def _bearing_on(self, principal: Principal, scope: str, limit: int = _SEARCHED) -> list[DeadEnd]:
        """Newest first. What failed in one project may well work in another."""
        with self._core.db.read() as tx:
            newest = sql.dead_ends(tx, principal, limit)
        return [one for one in newest if _related(scope, one.session.scope)]


def as_block(dead_end: DeadEnd) -> blocks.Block:
    attempt, session = dead_end.attempt, dead_end.session
    parts = {"Task": session.task, "Tried": attempt.approach, "Reason": attempt.reason}
    text = "\n".join(f"{label}: {_opening(part)}" for label, part in parts.items() if part)
    return blocks.data_block(
        "attempt",
        text,
        outcome=attempt.outcome,
        scope=session.scope,
        source=session.client,
        at=attempt.created,
    )


def _opening(text: str) -> str:
    return text if len(text) <= _PART_CHARACTERS else f"{text[:_PART_CHARACTERS]}…"


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(query_terms(text))


def _related(one: str, other: str) -> bool:
    return GLOBAL in (one, other) or within(one, other) or within(other, one)


def _topic(dead_end: DeadEnd) -> str:
    """An implicit session has no task."""
    return dead_end.session.task or dead_end.attempt.approach


def _best(scored: Iterable[tuple[float, DeadEnd]], threshold: float) -> list[DeadEnd]:
    """The closest first and then the newest, each approach once."""
    best: dict[str, DeadEnd] = {}
    for score, dead_end in sorted(scored, key=lambda pair: pair[0], reverse=True):
        if score >= threshold:
            best.setdefault(dead_end.attempt.approach.casefold(), dead_end)
    return list(best.values())
