"""Suggestions for upkeep. They are worked out afresh from the memories; only answers are stored."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import chain, islice

from gateway.accounts import policy
from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.budget import shorten
from gateway.domain.errors import NotFound, Unavailable
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import Memory, MemoryType, Status
from gateway.learning.guides import sql as guides_sql
from gateway.learning.guides.practice import Guides
from gateway.learning.guides.records import guide_name
from gateway.learning.suggestions import rules, sql
from gateway.learning.suggestions.rules import SuggestionKind, UpkeepFinding
from gateway.learning.suggestions.sql import SuggestionMark, SuggestionState
from gateway.memories.editing import Edit, Memories
from gateway.memories.sketches import Sketch
from gateway.memories.sql import memories, scans, versions
from gateway.memories.sql.filters import Filter
from gateway.runtime.core import Core
from gateway.search.overlap import relatedness, topic

_ACTIONS = {
    SuggestionKind.MERGE: "Accepting merges them, and keeps both in history.",
    SuggestionKind.DISTIL: "Accepting adds each to a guide as a learning.",
    SuggestionKind.REFINE: "It needs a better manual, which accepting cannot write: use update.",
    SuggestionKind.ARCHIVE: "Accepting moves it to the trash, which can be undone.",
}
_OPENING = 1000
_NAME = 60
_LEARNING_TOKENS = 600
_OF_A_KIND = 5
_NUDGE_EVERY = timedelta(days=1)
_NUDGE_WORTH = 0.35
_GLANCE = 100
_GLANCE_EVERY = timedelta(hours=1)


@dataclass(frozen=True)
class Suggestion:
    id: str
    kind: SuggestionKind
    message: str
    memories: tuple[Memory, ...]

    @property
    def action(self) -> str:
        return _ACTIONS[self.kind]


@dataclass(frozen=True)
class Response:
    message: str
    memories: tuple[Memory, ...] = ()
    kind: SuggestionKind | None = None


class Suggestions:
    def __init__(self, core: Core, memories: Memories, guides: Guides) -> None:
        self._core = core
        self._memories = memories
        self._guides = guides
        self._rest: dict[str, tuple[int, datetime]] = {}
        """For each client, the writes to let pass and the time to wait before another glance."""

    def list(self, principal: Principal, limit: int = 10) -> Sequence[Suggestion]:
        """Most useful first. Each dismissal leaves its kind one place fewer, down to one."""
        findings, marks = self._survey(principal)
        dismissals = Counter(mark.kind for mark in marks if mark.state is SuggestionState.DISMISSED)
        chosen = _best_first(
            one
            for kind, found in findings.items()
            for one in islice(found, max(_OF_A_KIND - dismissals[kind], 1))
        )
        return [self._loaded(principal, finding) for finding in chosen[:limit]]

    def nudge(self, principal: Principal) -> Suggestion | None:
        """The one to put on a write's reply: at most one a day for a user, and never the same twice."""
        now = self._core.clock()
        if not (policy.has_tool_set(principal, ToolSet.LEARNING) and policy.may_change(principal)):
            return None
        writes, until = self._rest.get(principal.client_id, (0, now))
        if writes > 0 and now < until:
            self._rest[principal.client_id] = (writes - 1, until)
            return None
        # The write has succeeded, so no trouble here may turn its reply into an error.
        with suppress(Unavailable):
            return self._glance(principal, now)
        return None

    def respond(self, principal: Principal, id: str, accept: bool) -> Response:
        policy.require_change(principal)
        id = id.strip().lower()
        findings, marks = self._survey(principal)
        # An offer came from a part of the store, where its memories may have been grouped differently.
        offered = [
            UpkeepFinding(SuggestionKind(mark.kind), tuple(mark.subjects), 0, "")
            for mark in marks
            if mark.state is SuggestionState.OFFERED
        ]
        of_its_kind = (found for kind, found in findings.items() if id.startswith(kind))
        finding = next((one for one in chain(*of_its_kind, offered) if one.id == id), None)
        subjects = self._loaded(principal, finding).memories if finding else ()
        if not finding or len(subjects) < len(finding.subjects):
            raise NotFound("That suggestion is not open. List the suggestions again for those that are.")
        with changes.one_unit():
            response = (
                self._carry_out(principal, finding.kind, subjects)
                if accept
                else Response("Dismissed. It will not return, and its kind will be offered less.")
            )
            self._mark(principal, finding, SuggestionState.ACCEPTED if accept else SuggestionState.DISMISSED)
        return replace(response, kind=finding.kind)

    def _glance(self, principal: Principal, now: datetime) -> Suggestion | None:
        """Look at the likeliest part of the store, then rest in proportion, so that writes stay quick."""
        with self._core.db.read() as tx:
            last = sql.last_marked(tx, principal.user_id)
            if last and now - last < _NUDGE_EVERY:
                return None
            size = memories.count(tx, Filter(principal))
        self._rest[principal.client_id] = (size // 4, now + _GLANCE_EVERY)
        findings, marks = self._survey(principal, _GLANCE)
        offered = {mark.id for mark in marks}
        ranked = _best_first(chain(*findings.values()))
        best = next((one for one in ranked if one.id not in offered and one.worth >= _NUDGE_WORTH), None)
        if not best:
            return None
        self._mark(principal, best, SuggestionState.OFFERED)
        return self._loaded(principal, best)

    def _survey(
        self, principal: Principal, depth: int | None = None
    ) -> tuple[Mapping[SuggestionKind, Iterator[UpkeepFinding]], Sequence[SuggestionMark]]:
        """What is open of each kind, best first, and all that was offered or answered before.

        Merges take long to find, so only as many are looked for as the caller takes. A share's upkeep is its owner's.
        """
        wanted = Filter(policy.without_shares(principal))
        with self._core.db.read() as tx:
            sketches = scans.sketches(tx, wanted, _OPENING) if depth is None else _sample(tx, wanted, depth)
            teachings = [one for one in sketches if one.type in rules.TEACHINGS]
            taught = scans.linked_to_guides(tx, principal, [one.id for one in teachings])
            records = guides_sql.records(
                tx, principal, [one.id for one in sketches if one.type is MemoryType.GUIDE]
            )
            marks = sql.of_user(tx, principal.user_id)
            refused = _refused(tx, marks)
        untaught = [
            one
            for one in teachings
            if one.id not in taught and (SuggestionKind.DISTIL, one.id) not in refused
        ]
        answered = {mark.id for mark in marks if mark.state is not SuggestionState.OFFERED}
        welcome = _welcome(marks)

        def unanswered(findings: Iterable[UpkeepFinding]) -> Iterator[UpkeepFinding]:
            for one in findings:
                if one.id not in answered and not all((one.kind, id) in refused for id in one.subjects):
                    yield replace(one, worth=one.worth * welcome[one.kind])

        return {
            SuggestionKind.REFINE: unanswered(rules.to_refine(records)),
            SuggestionKind.MERGE: unanswered(rules.to_merge(sketches)),
            SuggestionKind.DISTIL: unanswered(_best_first(rules.to_distil(untaught))),
            SuggestionKind.ARCHIVE: unanswered(_best_first(rules.to_archive(sketches, self._core.clock()))),
        }, marks

    def _carry_out(self, principal: Principal, kind: SuggestionKind, subjects: Sequence[Memory]) -> Response:
        first = subjects[0]
        match kind:
            case SuggestionKind.MERGE:
                texts = [
                    first.content,
                    *(one.content for one in subjects if not rules.covers(first.content, one.content)),
                ]
                title = next((one.title for one in subjects if one.title), None)
                edit = Edit(
                    content="\n\n".join(texts),
                    title=title,
                    metadata=first.metadata,
                    occurred_at=first.draft().occurred_at,
                    valid_until=first.valid_until,
                )
                merged = self._memories.merge(principal, [one.id for one in subjects], edit).memory
                return Response("Merged. The originals stay in its history.", (merged,))
            case SuggestionKind.DISTIL:
                name = self._guide_for(principal, subjects)
                for one in subjects:
                    learning = shorten(one.content, _LEARNING_TOKENS)
                    guide = self._guides.distill(principal, one.id, name, learning, beside=True).guide
                return Response("Added to this guide.", (guide.memory,))
            case SuggestionKind.REFINE:
                return Response(f'Now rewrite the manual: update(id="{first.id}", content=...).', (first,))
            case SuggestionKind.ARCHIVE:
                trashed = self._memories.forget(principal, first.id)
                return Response(
                    f'Moved to the trash. To undo: forget(id="{first.id}", undo=true).', (trashed,)
                )

    def _guide_for(self, principal: Principal, subjects: Sequence[Memory]) -> str:
        """The scope's guide on the same subject, or else a name for a new one."""
        text = " ".join(
            f"{one.title or ''} {' '.join(one.tags)} {one.content[:_OPENING]}" for one in subjects
        )
        about = topic(None, text)
        with self._core.db.read() as tx:
            wanted = Filter(principal, (subjects[0].scope,), (MemoryType.GUIDE,))
            for guide in memories.newest(tx, wanted, _GLANCE):
                name = topic(None, guide_name(guide))
                fits = (name and name <= about) or relatedness(about, topic(guide.title, guide.content))
                if fits and guide.scope == subjects[0].scope:
                    return guide.id
        return _name_for(subjects)

    def _loaded(self, principal: Principal, finding: UpkeepFinding) -> Suggestion:
        with self._core.db.read() as tx:
            found = memories.by_ids(tx, principal, finding.subjects)
        current = tuple(
            one
            for one in found
            if one.status is Status.ACTIVE
            and (not one.pinned or finding.kind in (SuggestionKind.DISTIL, SuggestionKind.REFINE))
        )
        return Suggestion(finding.id, finding.kind, finding.message, current)

    def _mark(self, principal: Principal, finding: UpkeepFinding, state: SuggestionState) -> None:
        with self._core.db.write(wait=state is not SuggestionState.OFFERED) as tx:
            mark = SuggestionMark(finding.id, finding.kind, state, finding.subjects, self._core.clock())
            sql.mark(tx, principal.user_id, mark)
            if state is not SuggestionState.OFFERED:
                detail = {"suggestion": finding.id, "accepted": state is SuggestionState.ACCEPTED}
                changes.record(tx, principal, mark.at, Action.ANSWER, finding.subjects[0], **detail)


def _best_first(findings: Iterable[UpkeepFinding]) -> list[UpkeepFinding]:
    return sorted(findings, key=lambda one: -one.worth)


def _name_for(subjects: Sequence[Memory]) -> str:
    """Name a new guide after words that a writer chose: a tag that all share, a title, or the opening words."""
    first = subjects[0]
    if shared := [tag for tag in first.tags if all(tag in one.tags for one in subjects)]:
        return f"Lessons on {shared[0]}"
    if title := next((one.title for one in subjects if one.title), None):
        return title
    opening = re.split(r"(?<=[.!?])\s|\n", min((one.content.strip() for one in subjects), key=len))[0]
    return (
        textwrap.shorten(opening[:_OPENING], _NAME, placeholder="…").strip("#. ").removeprefix("…")
        or "Lessons"
    )


def _sample(tx: Transaction, wanted: Filter, depth: int) -> list[Sketch]:
    found = {
        one.id: one
        for types, order in (
            ((), scans.NEWEST),
            ((), scans.LONGEST_IDLE),
            ((MemoryType.GUIDE, *rules.TEACHINGS), scans.MOST_USED),
        )
        for one in scans.sketches(tx, replace(wanted, types=types), _OPENING, order, depth)
    }
    return list(found.values())


def _refused(tx: Transaction, marks: Sequence[SuggestionMark]) -> set[tuple[str, str]]:
    """Kind and memory of each dismissal, through later versions too: an edit must not bring one back."""
    return {
        (mark.kind, version)
        for mark in marks
        if mark.state is SuggestionState.DISMISSED
        for id in mark.subjects
        for version in versions.lineage(tx, id)
    }


def _welcome(marks: Sequence[SuggestionMark]) -> dict[SuggestionKind, float]:
    """For each kind, the share of answers that accepted it, counting one acceptance to start with."""
    answers = Counter((mark.kind, mark.state) for mark in marks)
    accepted = {kind: 1 + answers[kind, SuggestionState.ACCEPTED] for kind in SuggestionKind}
    return {
        kind: accepted[kind] / (accepted[kind] + answers[kind, SuggestionState.DISMISSED])
        for kind in SuggestionKind
    }
