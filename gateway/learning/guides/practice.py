"""Guides grow with use: each practice adds to a guide's record, and each learning makes a new version."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.accounts import policy
from gateway.accounts.sharing import sql as shares_sql
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, Draft, Link, LinkType, Memory, MemoryType, is_id
from gateway.domain.scopes import within
from gateway.domain.sharing import is_shared
from gateway.learning.guides import sql
from gateway.learning.guides.records import (
    DEFAULT_CATEGORY,
    Guide,
    Manual,
    TaskOutcome,
    TrackRecord,
    guide_name,
    same_name,
)
from gateway.memories.lookup import find, latest, require_active
from gateway.memories.sql import memories, versions
from gateway.memories.sql.filters import Filter
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import clean_field

ITEM_BYTES = 4 * 1024

_ALL = 100_000


@dataclass(frozen=True)
class Revised:
    guide: Guide
    created: bool
    changed: bool
    """Whether there is a new version."""
    redacted: tuple[str, ...]


@dataclass(frozen=True)
class _Revision:
    """What a caller asks of a guide, already cleaned."""

    name: str
    additions: Manual
    category: str | None
    redacted: tuple[str, ...]


class Guides:
    def __init__(self, core: Core, writer: Writer) -> None:
        self._core = core
        self._writer = writer

    def every(self, principal: Principal) -> list[Guide]:
        """The active guides, most used first."""
        with self._core.db.read() as tx:
            found = memories.newest(tx, Filter(principal, types=(MemoryType.GUIDE,)), _ALL)
            return sorted(
                _with_records(tx, principal, found), key=lambda guide: guide.record.uses, reverse=True
            )

    def practice(
        self,
        principal: Principal,
        guide: str,
        outcome: TaskOutcome,
        additions: Manual | None = None,
        *,
        scope: str | None = None,
        category: str | None = None,
    ) -> Revised:
        """Record one use of a guide, which is made if there is none of that name."""
        policy.require_write(principal)
        revision = self._cleaned(guide, additions or Manual(), category)
        place = self._core.scope(scope) if scope else None
        if place:
            policy.require_readable_scope(principal, place)
        with self._core.db.write() as tx:
            old = _lookup(tx, principal, revision.name, place, anywhere=not scope)
            new = self._revise(tx, principal, old, revision, place)
            if new.approved:  # A proposal's record starts to count only when a person approves it.
                policy.require_change(principal, new.scope)
            sql.add(tx, new.id, TrackRecord.of(outcome))
            return _revised(tx, principal, old, new, revision)

    def distill(
        self, principal: Principal, id: str, guide: str, learning: str | None = None, *, beside: bool = False
    ) -> Revised:
        """Make a memory one of a guide's learnings, and link the two both ways.

        `beside` keeps to the memory's own scope, since another has other readers.
        """
        policy.require_write(principal)
        with self._core.db.write() as tx:
            source = require_active(tx, principal, latest(tx, principal, find(tx, principal, id)))
            if not (learning or "").strip():
                learning = source.content
                limits.check_size("That memory", learning, ITEM_BYTES, "Give its gist as learning.")
            revision = self._cleaned(guide, Manual(learnings=(learning or "",)), None)
            # A shared memory goes into the user's own guide, unless a shared guide is given by its id.
            place = None if is_shared(source.scope) else source.scope
            old = _lookup(tx, principal, revision.name, place, anywhere=not beside)
            if old and beside and old.scope != source.scope:
                old = None
            if old and old.id == source.id:
                raise Invalid("A guide cannot be distilled into itself. Give another memory's id.")
            new = self._revise(tx, principal, old, revision, place)
            if new.approved:
                policy.require_change(principal, new.scope)
            self._writer.link(tx, principal, Link(new.id, source.id, LinkType.REFERENCES))
            self._writer.link(tx, principal, Link(source.id, new.id, LinkType.SUPPORTS))
            return _revised(tx, principal, old, new, revision)

    def _cleaned(self, name: str, additions: Manual, category: str | None) -> _Revision:
        found: list[str] = []

        def clean(what: str, text: str, limit: int) -> str:
            return clean_field(self._core.cleaner, what, text, limit, found).strip()

        limits.check_count("The list of learnings", sum(map(len, additions.lists)), limits.FACTS)
        if not (name := clean("guide", name, limits.TITLE_BYTES)):
            raise Invalid("guide is empty. Give its name, such as release-checklist, or its id.")
        lists = [tuple(clean("A learning", item, ITEM_BYTES) for item in items) for items in additions.lists]
        category = clean("category", category or "", limits.TAG_BYTES)
        return _Revision(name, Manual("", *lists), category or None, tuple(found))

    def _revise(
        self,
        tx: Transaction,
        principal: Principal,
        old: Memory | None,
        revision: _Revision,
        scope: str | None,
    ) -> Memory:
        """The version that holds the revision. It is made inside the write, so no learning loses a race."""
        blank = Draft(
            content=f"# {revision.name}",
            type=MemoryType.GUIDE,
            scope=scope,
            title=revision.name,
            metadata={"category": DEFAULT_CATEGORY},
        )
        start = old.draft() if old else blank
        draft = replace(
            start,
            content=revision.additions.added_to(start.content),
            metadata={**start.metadata, **({"category": revision.category} if revision.category else {})},
        )
        if old and draft == start:
            return old
        cleaned = replace(
            policy.authorize_and_redact(principal, draft, self._core.cleaner), redacted=revision.redacted
        )
        if old is None or old.approved:
            return find(tx, principal, self._writer.add(tx, principal, cleaned, [old] if old else []))
        # A client's next proposal takes the place of its last, so that its owner reviews just one.
        olds = [
            require_active(tx, principal, find(tx, principal, id)) for id in versions.proposed(tx, old.id)
        ]
        self._writer.trash(tx, principal, old.id)
        id = self._writer.add(tx, principal, cleaned, olds)
        sql.add(tx, id, sql.own(tx, [old.id]).get(old.id, TrackRecord()))
        return find(tx, principal, id)


def _lookup(
    tx: Transaction, principal: Principal, name: str, scope: str | None, *, anywhere: bool
) -> Memory | None:
    """By id, or else by name: in the scope, above it, in global and, if `anywhere`, in any other.

    A guide in a share, even the caller's own, is found by name only if `scope` lies in that share, since the
    caller is about to write to it.
    """
    if is_id(name.upper()):
        memory = latest(tx, principal, find(tx, principal, name))
        if memory.type is not MemoryType.GUIDE:
            raise Invalid(f"{memory.id} is a {memory.type}, not a guide. Give a guide's name or id.")
        current = memory.status in policy.current_statuses(principal, memory.scope)
        return memory if current else require_active(tx, principal, memory)
    if not (scope and is_shared(scope)):
        principal, scope = policy.without_shares(principal), scope or policy.default_scope(principal)
    statuses = policy.current_statuses(principal, scope)
    every = memories.newest(tx, Filter(principal, types=(MemoryType.GUIDE,), statuses=statuses), _ALL)
    named = [memory for memory in every if same_name(guide_name(memory), name)]
    near = [memory for memory in named if within(scope, memory.scope) or memory.scope == GLOBAL]
    if near:
        return max(near, key=lambda memory: (within(scope, memory.scope), len(memory.scope)))
    given = shares_sql.offered_by(tx, principal.user_id)
    named = [memory for memory in named if not policy.is_read_by_others(memory.scope, given)]
    if anywhere and len({memory.scope for memory in named}) > 1:
        ids = ", ".join(memory.id for memory in named[:10])
        raise Invalid(f"Several scopes have a guide of that name. Give one's id as guide: {ids}.")
    return named[0] if named and anywhere else None


def _with_records(tx: Transaction, principal: Principal, found: Sequence[Memory]) -> list[Guide]:
    records = sql.records(tx, principal, [memory.id for memory in found])
    return [Guide(memory, records[memory.id]) for memory in found]


def _revised(
    tx: Transaction, principal: Principal, old: Memory | None, new: Memory, revision: _Revision
) -> Revised:
    return Revised(_with_records(tx, principal, [new])[0], old is None, new is not old, revision.redacted)
