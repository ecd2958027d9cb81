"""Recalling and reading memories."""

import re
from dataclasses import dataclass, replace

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.expiry import marked
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, Memory, Status
from gateway.domain.scopes import resembling, within
from gateway.memories.index import profile
from gateway.memories.index.hits import Hit
from gateway.memories.index.search import Search
from gateway.memories.lookup import find, history, latest
from gateway.memories.queries import Follow, Query
from gateway.memories.sql import memories
from gateway.memories.sql.filters import ANY_STATUS, Filter
from gateway.memories.usage import Usage
from gateway.runtime.core import Core
from gateway.safety.drafts import clean_metadata, clean_tags
from gateway.search.closeness import CLOSE, STRONG
from gateway.search.ranking import Question

_DEEPEST = 1000
_HEAD = 3
_HEAD_SHARE, _TAIL_SHARE = 0.45, 0.8
"""The share of the best score that a trimmed page asks of its first few, and of the rest."""
_CLEARLY_CLOSER = 0.1
_BAD_CURSOR = "cursor is not one that this search gave. Repeat the call without it."


@dataclass(frozen=True)
class Found:
    memory: Memory
    offset: int
    """Where the matching part of the content starts."""
    cursor: str
    """Continues after this one, so that a reply can stop anywhere in a page."""
    strong: bool = False
    """Whether it matches well enough to be offered unasked."""
    by_old_wording: bool = False


@dataclass(frozen=True)
class ResultPage:
    found: list[Found]
    more: bool
    close: bool = True
    """False if the query has a text, and nothing answers it well."""
    closer_in_global: bool = False
    """Whether a search of another scope would have done better there."""
    similar_scopes: tuple[str, ...] = ()
    """If the scope holds nothing, those that may have been meant."""

    @property
    def memories(self) -> list[Memory]:
        return [one.memory for one in self.found]

    @property
    def cursor(self) -> str | None:
        return self.found[-1].cursor if self.more else None


class Reader:
    def __init__(self, core: Core, search: Search, usage: Usage) -> None:
        self._core = core
        self._search = search
        self._usage = usage

    def recall(self, principal: Principal, query: Query) -> ResultPage:
        """The best matches, or with no text the newest."""
        return self.page(self.filter(principal, query), query)

    def page(self, wanted: Filter, query: Query) -> ResultPage:
        """As `recall`, with a filter in place of the query's own."""
        if not 1 <= query.limit <= limits.RESULTS:
            raise Invalid(f"limit must be from 1 to {limits.RESULTS}. Use cursor to get more.")
        limits.check_size("query", query.text or "", limits.QUERY_BYTES)
        text = self._core.cleaner.clean(query.text or "").strip()
        page = self._ranked(wanted, text, query) if text else self._newest(wanted, query)
        if not page.found and wanted.scopes:
            page = replace(page, similar_scopes=self._meant(wanted.principal, wanted.scopes[0]))
        self._note(wanted.principal, page.memories, together=bool(text))
        return page

    def filter(self, principal: Principal, query: Query) -> Filter:
        """A query's conditions, cleaned as stored text was, so that the two can match."""
        cleaner = self._core.cleaner
        scope = self._core.scope(query.scope) if query.scope else None
        return Filter(
            principal,
            scopes=(scope,) if scope else (),
            types=(query.type,) if query.type else (),
            statuses=_statuses(principal, query),
            tags=clean_tags(cleaner, query.tags),
            tags_any=clean_tags(cleaner, query.tags_any),
            metadata=clean_metadata(cleaner, query.metadata),
            after=query.after,
            before=query.before,
            as_of=query.as_of,
        )

    def get(self, principal: Principal, id: str, follow: Follow = Follow.LATEST) -> list[Memory]:
        """One memory, or with `FULL_HISTORY` all its versions. One in the trash is given as such."""
        with self._core.db.read() as tx:
            memory = find(tx, principal, id)
            if follow is Follow.ACTIVE and memory.status is not Status.ACTIVE:
                raise NotFound(f'{memory.id} is {memory.status}. Use follow="latest" or follow="all".')
            if follow is Follow.FULL_HISTORY:
                found = history(tx, principal, memory)
            else:
                found = [latest(tx, principal, memory) if follow is Follow.LATEST else memory]
        self._note(principal, found[-1:])
        return [marked(memory, self._core.clock()) for memory in found]

    def scopes(self, principal: Principal) -> dict[str, int]:
        """How many active memories each scope holds. A granted or shared scope is listed even when empty."""
        with self._core.db.read() as tx:
            counts = memories.count_by_scope(tx, Filter(principal))
        return dict(sorted((dict.fromkeys(policy.listed_scopes(principal), 0) | counts).items()))

    def _newest(self, wanted: Filter, query: Query) -> ResultPage:
        with self._core.db.read() as tx:
            try:
                after = find(tx, wanted.principal, query.cursor) if query.cursor else None
            except NotFound:
                raise Invalid(_BAD_CURSOR) from None
            listed = memories.newest(tx, wanted, query.limit + 1, older_than=after)
        found = [Found(marked(memory, wanted.as_of or self._core.clock()), 0, memory.id) for memory in listed]
        return ResultPage(found[: query.limit], len(found) > query.limit)

    def _ranked(self, wanted: Filter, text: str, query: Query) -> ResultPage:
        if query.cursor and not re.fullmatch(r"[0-9]{1,3}", query.cursor):
            raise Invalid(_BAD_CURSOR)
        skip = int(query.cursor or 0)
        depth = min(skip + query.limit + 1, _DEEPEST)
        if profile.is_asked_for(text) and query.following in (Follow.ACTIVE, Follow.LATEST):
            return _page(
                profile.profile(self._core, self._search, wanted, query.following, depth), skip, query.limit
            )
        question = self._search.question(wanted.principal, text, query.mode)
        hits = self._search.answer(question, wanted, depth, query.following)
        if skip:
            return _page(hits, skip, query.limit)
        best = max((hit.closeness for hit in hits), default=0)
        page = _page(hits, 0, min(_before_weak_tail(hits), query.limit) if query.trim else query.limit)
        elsewhere = self._closer_in_global(question, wanted, query, best)
        return replace(page, close=best >= CLOSE, closer_in_global=elsewhere)

    def _closer_in_global(self, question: Question, wanted: Filter, query: Query, best: float) -> bool:
        if not wanted.scopes or within(wanted.scopes[0], GLOBAL) or best >= STRONG:
            return False
        hits = self._search.answer(question, replace(wanted, scopes=(GLOBAL,)), _HEAD, query.following)
        return any(hit.closeness >= max(CLOSE, best + _CLEARLY_CLOSER) for hit in hits)

    def _meant(self, principal: Principal, scope: str) -> tuple[str, ...]:
        known = self.scopes(principal)
        return () if any(within(one, scope) for one in known) else resembling(scope, known)

    def _note(self, principal: Principal, read: list[Memory], *, together: bool = False) -> None:
        if not principal.person:
            self._usage.note(principal, read, together=together)


def _page(hits: list[Hit], skip: int, limit: int) -> ResultPage:
    found = [
        Found(hit.memory, hit.offset, str(number), hit.strong, hit.by_old_wording)
        for number, hit in enumerate(hits[skip : skip + limit], skip + 1)
    ]
    return ResultPage(found, len(hits) > skip + limit)


def _before_weak_tail(hits: list[Hit]) -> int:
    """How many come before the first that is much weaker than the best."""
    for number, hit in enumerate(hits):
        if hit.score < hits[0].score * (_HEAD_SHARE if number < _HEAD else _TAIL_SHARE) and not hit.strong:
            return max(number, 1)
    return len(hits)


def _statuses(principal: Principal, query: Query) -> tuple[Status, ...]:
    if query.following is Follow.ALL:
        return ANY_STATUS
    current = policy.current_statuses(principal)
    searches_old = query.following is Follow.FULL_HISTORY or (query.following is Follow.LATEST and query.text)
    return (*current, Status.SUPERSEDED) if query.as_of or searches_old else current
