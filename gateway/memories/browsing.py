"""A store as its owner looks through it: lists that follow the typing, and the figures of the overview."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from enum import StrEnum
from itertools import accumulate

from gateway.accounts import policy
from gateway.domain import limits
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.expiry import due, marked
from gateway.domain.principal import Principal
from gateway.domain.records import WORK, Memory, MemoryType, Status
from gateway.memories.lookup import find
from gateway.memories.queries import Follow, Query
from gateway.memories.reader import Found, Reader, ResultPage
from gateway.memories.sql import browsing, memories, redactions
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core

_GROWTH_DAYS = 90
_MOST_FRAGMENTS = 8
_MOST_HOLDERS = 500
MOST_WORK = 1000


class Shelf(StrEnum):
    CURRENT = "current"
    PINNED = "pinned"
    OLD = "old"
    TRASH = "trash"
    INBOX = "inbox"


class WorkState(StrEnum):
    OPEN = "open"
    OVERDUE = "overdue"
    CLOSED = "closed"


_STATUS = {Shelf.OLD: Status.SUPERSEDED, Shelf.TRASH: Status.TRASHED, Shelf.INBOX: Status.PENDING}


@dataclass(frozen=True)
class Listing:
    page: ResultPage
    total: int
    """How many there are on all pages."""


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
        query = replace(query, follow=Follow.ACTIVE)
        wanted = self._shelved(person, query, shelf, source_id)
        if query.text:
            return _part(self.matches(wanted, query), query)
        page = self._reader.page(wanted, query)
        with self._core.db.read() as tx:
            return Listing(page, memories.count(tx, wanted))

    def matching(
        self, person: Principal, query: Query, shelf: Shelf = Shelf.CURRENT, source_id: str | None = None
    ) -> list[str]:
        """The ids of all that pass the filters and hold every word, up to one more than can be changed at once.

        Closeness in meaning is a guess, so it selects nothing.
        """
        wanted = self._shelved(person, query, shelf, source_id)
        limits.check_size("query", query.text or "", limits.QUERY_BYTES)
        words = list(dict.fromkeys(self._core.cleaner.clean(query.text or "").split()))
        if len(words) > _MOST_FRAGMENTS:
            raise Invalid(f"At most {_MOST_FRAGMENTS} words can select memories. Use fewer.")
        with self._core.db.read() as tx:
            if words:
                found = memories.by_seqs(tx, person, browsing.containing(tx, wanted, words, limits.BULK + 1))
            else:
                found = memories.newest(tx, wanted, limits.BULK + 1)
        return [memory.id for memory in found]

    def _shelved(self, person: Principal, query: Query, shelf: Shelf, source_id: str | None) -> Filter:
        policy.require_person(person)
        return replace(
            self._reader.filter(policy.without_shares(person) if shelf is Shelf.INBOX else person, query),
            statuses=(_STATUS.get(shelf, Status.ACTIVE),),
            pinned=shelf is Shelf.PINNED or None,
            source_id=source_id,
            last_versions=shelf is Shelf.TRASH,
        )

    def matches(self, wanted: Filter, query: Query) -> ResultPage:
        """All that a typed text finds: what holds its fragments, then what is close in meaning.

        Search knows whole words. Someone who is still typing has half of one, or has pasted an id.
        """
        ranked = self._reader.page(wanted, replace(query, limit=limits.RESULTS, trim=True, cursor=None))
        fragments = self._core.cleaner.clean(query.text or "").split()[:_MOST_FRAGMENTS]
        if not fragments:
            return ranked
        with self._core.db.read() as tx:
            with suppress(NotFound):
                named = find(tx, wanted.principal, " ".join(fragments))
                return ResultPage([Found(named, 0, "")], more=False)
            seqs = browsing.containing(tx, wanted, fragments, _MOST_HOLDERS)
            holders = memories.by_seqs(tx, wanted.principal, seqs)
        if not holders:
            return replace(ranked, more=False)
        first = [one for one in ranked.found if one.strong or one.memory.seq in seqs]
        by_fragment = _by_fragment([marked(one, self._core.clock()) for one in holders], fragments[0])
        unique: dict[str, Found] = {}
        for one in (*first, *by_fragment, *(ranked.found if ranked.close else ())):
            unique.setdefault(one.memory.id, one)
        return ResultPage(list(unique.values()), more=False)

    def work(self, person: Principal, scope: str | None = None) -> dict[WorkState, list[Memory]]:
        """Todos and issues: the open ones by when they are due, and the closed ones newest first."""
        policy.require_person(person)
        wanted = replace(
            self._reader.filter(person, Query(scope=scope)), types=WORK, statuses=(Status.ACTIVE,)
        )
        now = self._core.clock()
        with self._core.db.read() as tx:
            open, closed = (
                [marked(one, now) for one in memories.newest(tx, replace(wanted, closed=closed), MOST_WORK)]
                for closed in (False, True)
            )
        open.sort(key=lambda one: (due(one) is None, due(one) or now))
        overdue = [one for one in open if one.overdue]
        return {WorkState.OPEN: open, WorkState.OVERDUE: overdue, WorkState.CLOSED: closed}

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


def _by_fragment(holders: list[Memory], fragment: str) -> list[Found]:
    """Those in which the fragment begins a word come first."""
    fragment = browsing.plain(fragment)
    word = re.compile(rf"(?<!\w){re.escape(fragment)}")
    texts = {one.id: browsing.plain(one.content) for one in holders}
    ordered = sorted(holders, key=lambda one: not word.search(texts[one.id]))
    return [Found(one, max(texts[one.id].find(fragment), 0), "") for one in ordered]


def _part(matches: ResultPage, query: Query) -> Listing:
    if not re.fullmatch(r"[0-9]{0,4}", query.cursor or ""):
        raise Invalid("That page of the results does not exist. Search again.")
    skip = int(query.cursor or 0)
    end = skip + query.limit
    found = [replace(one, cursor=str(end)) for one in matches.found[skip:end]]
    return Listing(replace(matches, found=found, more=end < len(matches.found)), len(matches.found))
