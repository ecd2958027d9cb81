"""Remembering, updating and forgetting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Literal

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain import limits
from gateway.domain.errors import Invalid
from gateway.domain.expiry import marked
from gateway.domain.principal import Principal
from gateway.domain.records import GLOBAL, Draft, Link, LinkType, Memory, MemoryType, Scalar, Status
from gateway.domain.scopes import resembling
from gateway.domain.sharing import same_owner
from gateway.memories import deduplication
from gateway.memories.conflicts.detection import Comparison, Detector
from gateway.memories.lookup import find, latest, require_active
from gateway.memories.sql import memories, redactions, versions
from gateway.memories.sql.filters import Filter
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import CleanDraft, clean_tags

_SIMILAR = 3


class WriteOutcome(StrEnum):
    STORED = "stored"
    UPDATED = "updated"
    RETAGGED = "retagged"
    DUPLICATE = "duplicate"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class Written:
    memory: Memory
    outcome: WriteOutcome
    redacted: tuple[str, ...] = ()
    similar: tuple[Memory, ...] = ()
    """Those that it may replace first."""
    conflicts: Mapping[str, str] = field(default_factory=dict)
    """Why each memory, by id, seems to contradict this one."""
    suspects: frozenset[str] = frozenset()
    """The ids of those that it may replace, or that may replace it."""
    similar_scopes: tuple[str, ...] = ()
    """If it is the first in its scope, others that may have been meant."""


@dataclass(frozen=True, kw_only=True)
class Edit:
    """What to change. None leaves a field as it is."""

    content: str | None = None
    title: str | None = None
    """Empty removes it."""
    type: MemoryType | None = None
    scope: str | None = None
    tags: tuple[str, ...] | None = None
    metadata: Mapping[str, Scalar | None] | None = None
    """Keys to set. None removes a key."""
    occurred_at: datetime | None = None
    valid_until: datetime | Literal[""] | None = None
    """Empty removes it."""

    def applied_to(self, draft: Draft) -> Draft:
        given = {name: value for name, value in vars(self).items() if value is not None}
        given["scope"] = self.scope or draft.scope
        if self.valid_until == "":
            given["valid_until"] = None
        patched = {**draft.metadata, **(self.metadata or {})}
        given["metadata"] = {key: value for key, value in patched.items() if value is not None}
        return replace(draft, **given)


class Memories:
    def __init__(self, core: Core, writer: Writer, detector: Detector) -> None:
        self._core = core
        self._writer = writer
        self._detector = detector

    def remember(self, principal: Principal, draft: Draft) -> Written:
        """Store a memory, or return the one that already says this."""
        cleaned = policy.authorize_and_redact(principal, draft, self._core.cleaner)
        nearby = self.nearby(principal, cleaned)
        with self._core.db.write() as tx:
            return self.write(tx, principal, cleaned, nearby)

    def write(self, tx: Transaction, principal: Principal, draft: CleanDraft, nearby: Comparison) -> Written:
        """`remember` inside the caller's transaction, for a draft that `authorize_and_redact` passed."""
        if not (known := deduplication.duplicate(tx, principal, draft)):
            return self.store(tx, principal, draft, [], nearby)
        if draft.tags and not policy.only_proposes(principal, draft.scope):
            self._writer.retag(tx, principal, known, clean_tags(self._core.cleaner, known.tags + draft.tags))
        return self._kept(tx, principal, known, draft, WriteOutcome.DUPLICATE)

    def update(self, principal: Principal, id: str, edit: Edit) -> Written:
        """Write the next version. Tags alone change in place."""
        policy.require_write(principal)
        if edit == Edit():
            raise Invalid(
                "Nothing to change. Give at least one of content, title, type, scope, tags, metadata"
                " or valid_until."
            )
        with self._core.db.read() as tx:
            old = find(tx, principal, id)
        cleaned = policy.authorize_and_redact(principal, edit.applied_to(old.draft()), self._core.cleaner)
        if not deduplication.same_version(old, cleaned):
            return self._supersede(principal, edit, cleaned, [old])
        with self._core.db.write() as tx:
            old = find(tx, principal, id)
            if old.status is not Status.PENDING:
                require_active(tx, principal, old)
            if edit.tags is None or old.tags == cleaned.tags:
                return self._kept(tx, principal, old, cleaned, WriteOutcome.UNCHANGED)
            policy.require_change(principal, old.scope)
            self._writer.retag(tx, principal, old, cleaned.tags)
            return self._kept(tx, principal, old, cleaned, WriteOutcome.RETAGGED)

    def merge(self, principal: Principal, ids: Sequence[str], edit: Edit) -> Written:
        """Supersede one or more memories with new content.

        Unless the edit says otherwise, it takes the first one's type and scope, and the tags of all.
        """
        policy.require_write(principal)
        limits.check_count("supersedes", len(ids), limits.MERGED)
        with self._core.db.read() as tx:
            olds = list({old.id: old for old in (find(tx, principal, id) for id in ids)}.values())
        start = Draft(content="", type=olds[0].type, scope=olds[0].scope)
        return self._supersede(
            principal,
            edit,
            policy.authorize_and_redact(principal, edit.applied_to(start), self._core.cleaner),
            olds,
        )

    def forget(self, principal: Principal, id: str, *, undo: bool = False) -> Memory:
        """Move a memory and all its versions to the trash, or bring them back. Returns the latest."""
        policy.require_change(principal)
        with self._core.db.write() as tx:
            memory = latest(tx, principal, find(tx, principal, id))
            if versions.lineage(tx, memory.id) != [memory.id]:
                raise Invalid(f"{memory.id} is only an old version, so nothing was changed. Ask the user.")
            (self._writer.restore if undo else self._writer.trash)(tx, principal, memory.id)
            return find(tx, principal, memory.id)

    def _supersede(self, principal: Principal, edit: Edit, draft: CleanDraft, olds: list[Memory]) -> Written:
        same = all((old.content, old.scope) == (draft.content, draft.scope) for old in olds)
        nearby = Comparison() if same else self.nearby(principal, draft)
        with self._core.db.write() as tx:
            olds = [find(tx, principal, old.id) for old in olds]
            if edit.tags is None:
                # Tags change in place, so another client may have added one since the draft was made.
                tags = tuple(tag for old in olds for tag in old.tags)
                draft = replace(draft, tags=clean_tags(self._core.cleaner, tags))
            # A new version of a proposal takes its place, and supersedes what it would have.
            proposals = [old for old in olds if not old.approved]
            ids = [id for old in olds for id in ([old.id] if old.approved else versions.proposed(tx, old.id))]
            if made := deduplication.retried(tx, principal, draft, ids):
                return Written(made, WriteOutcome.UPDATED, draft.redacted)
            for proposal in proposals:
                if proposal.status is not Status.PENDING:
                    require_active(tx, principal, proposal)
                self._writer.trash(tx, principal, proposal.id)
            olds = [require_active(tx, principal, find(tx, principal, id)) for id in dict.fromkeys(ids)]
            return self.store(tx, principal, draft, olds, nearby)

    def nearby(self, principal: Principal, draft: CleanDraft) -> Comparison:
        """What `write` needs to know of the stored memories. It runs the model, so call it before the transaction."""
        return self._detector.compare(principal, draft)

    def store(
        self, tx: Transaction, principal: Principal, draft: CleanDraft, olds: list[Memory], nearby: Comparison
    ) -> Written:
        """Add a memory in place of the active `olds`, and note those that it may replace or contradict."""
        similar_scopes = _similar_scopes(tx, principal, draft.scope)
        id = self._writer.add(tx, principal, draft, olds)
        # They were read before the transaction began, and some may have been superseded since.
        others = [one.memory.id for one in nearby.similar if all(one.memory.id != old.id for old in olds)]
        stored, *loaded = memories.by_ids(tx, principal, [id, *others])
        active = {other.id: other for other in loaded if other.status is Status.ACTIVE}
        alike = [
            one._replace(memory=active[one.memory.id]) for one in nearby.similar if one.memory.id in active
        ]
        self._detector.record(tx, stored, replace(nearby, similar=alike))
        conflicts = {one.memory.id: one.reason for one in alike if one.reason}
        for other_id in conflicts:
            self._writer.link(tx, principal, Link(id, other_id, LinkType.CONTRADICTS, automatic=True))
        shown = [id, *(one.memory.id for one in alike[:_SIMILAR])]
        stored, *similar = (marked(one, self._core.clock()) for one in memories.by_ids(tx, principal, shown))
        outcome = WriteOutcome.UPDATED if olds else WriteOutcome.STORED
        suspects = frozenset(one.memory.id for one in alike if one.suspect)
        return Written(stored, outcome, draft.redacted, tuple(similar), conflicts, suspects, similar_scopes)

    def _kept(
        self, tx: Transaction, principal: Principal, memory: Memory, draft: CleanDraft, outcome: WriteOutcome
    ) -> Written:
        redactions.tally(tx, principal.user_id, draft.redacted)
        return Written(marked(find(tx, principal, memory.id), self._core.clock()), outcome, draft.redacted)


def _similar_scopes(tx: Transaction, principal: Principal, scope: str) -> tuple[str, ...]:
    if scope == GLOBAL or memories.exists(tx, Filter(principal, scopes=(scope,))):
        return ()
    # A private note in a scope that is named like a share must not be steered into it.
    known = memories.count_by_scope(tx, Filter(principal))
    return resembling(scope, [other for other in known if same_owner(scope, other)])
