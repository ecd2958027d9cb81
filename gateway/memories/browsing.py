"""A store as its owner looks through it: lists that follow the typing, and the figures of the overview."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum
from itertools import accumulate

from gateway.accounts import policy
from gateway.domain.errors import NotFound
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, MemoryType, Status
from gateway.memories.lookup import find
from gateway.memories.queries import Follow, Query
from gateway.memories.reader import Found, Reader, ResultPage
from gateway.memories.sql import browsing, memories, redactions
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core

_GROWTH_DAYS = 90
_MOST_FRAGMENTS = 8


class Shelf(StrEnum):
    CURRENT = "current"
    PINNED = "pinned"
    OLD = "old"
    TRASH = "trash"


_STATUS = {Shelf.OLD: Status.SUPERSEDED, Shelf.TRASH: Status.TRASHED}


@dataclass(frozen=True)
class Listing:
    page: ResultPage
    total: int
    """How many pass the filters, whatever the text."""


@dataclass(frozen=True)
class Figures:
    growth: list[tuple[date, int]]
    """How many memories there were at the end of each recent day."""
    types: dict[MemoryType, int]
    scopes: dict[str, int]
    redactions: dict[str, int]


class Browsing:
    def __init__(self, core: Core, reader: Reader) -> None:
        self._core = core
        self._reader = reader

    def listing(
        self, person: Principal, query: Query, shelf: Shelf = Shelf.CURRENT, source_id: str | None = None
    ) -> Listing:
        policy.require_person(person)
        query = replace(query, follow=Follow.ACTIVE)
        wanted = replace(
            self._reader.filter(person, query),
            statuses=(_STATUS.get(shelf, Status.ACTIVE),),
            pinned=shelf is Shelf.PINNED or None,
            source_id=source_id,
        )
        page = self._reader.page(wanted, query)
        if query.text and not query.cursor and not page.more:
            page = self._with_fragments(wanted, query, page)
        with self._core.db.read() as tx:
            return Listing(page, memories.count(tx, wanted))

    def pending(self, person: Principal) -> int:
        policy.require_person(person)
        with self._core.db.read() as tx:
            return memories.count(tx, Filter(policy.without_shares(person), statuses=(Status.PENDING,)))

    def figures(self, person: Principal) -> Figures:
        policy.require_person(person)
        with self._core.db.read() as tx:
            now = self._core.clock().astimezone(person.zone)
            added = browsing.growth(tx, person, now.utcoffset() or timedelta())
            types = browsing.count_by_type(tx, Filter(person))
            scopes = memories.count_by_scope(tx, Filter(person))
            redacted = redactions.of_user(tx, person.user_id)
        today = now.date()
        days = [today - timedelta(days=ago) for ago in range(_GROWTH_DAYS, -1, -1)]
        earlier = sum(count for day, count in added.items() if day <= days[0])
        totals = accumulate((added.get(day, 0) for day in days[1:]), initial=earlier)
        largest = dict(sorted(scopes.items(), key=lambda item: -item[1]))
        return Figures(list(zip(days, totals, strict=True)), types, largest, redacted)

    def _with_fragments(self, wanted: Filter, query: Query, page: ResultPage) -> ResultPage:
        """Search knows whole words. Someone who is still typing has half of one, or has pasted an id."""
        fragments = self._core.cleaner.clean(query.text or "").split()[:_MOST_FRAGMENTS]
        if not fragments:
            return page
        with self._core.db.read() as tx:
            with suppress(NotFound):
                return ResultPage([_at(find(tx, wanted.principal, " ".join(fragments)), "")], more=False)
            holders = memories.by_seqs(
                tx, wanted.principal, browsing.containing(tx, wanted, fragments, query.limit)
            )
        ranked = {found.memory.id for found in page.found}
        more = [_at(memory, fragments[0]) for memory in holders if memory.id not in ranked]
        return ResultPage([*page.found, *more][: query.limit], more=False)


def _at(memory: Memory, fragment: str) -> Found:
    return Found(memory, max(memory.content.lower().find(fragment.lower()), 0), cursor="")
