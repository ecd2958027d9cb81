"""Reverses units of the change log, newest first, as ordinary logged changes.

A row that has been reversed is marked, and so is each row that reversed it. The two cancel out: a later undo
neither repeats them nor takes them for somebody's decision. A row that a later change stands on is left
unmarked and reported, so it can still be undone once that change has been.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

from gateway.db import changes
from gateway.db.changes import Action, Change
from gateway.db.database import Transaction
from gateway.domain.errors import Denied
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory, Status
from gateway.memories.changelog.effects import UndoEffect, UndoResult
from gateway.memories.changelog.units import by_unit, primary, transition
from gateway.memories.lookup import latest
from gateway.memories.sql import activity, memories, personal, replacements, versions
from gateway.memories.sql.replacements import Replacement
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import clean_tags

REVERSIBLE = (
    *(Action.ADD, Action.STATUS, Action.RETAG, Action.PIN),
    *(Action.LINK, Action.UNLINK, Action.VOTE, Action.ANSWER),
)
_OF_VERSIONS = (Action.ADD, Action.STATUS, Action.PIN)
_CURRENT = (Status.ACTIVE, Status.PENDING)


class SuggestionAnswers(Protocol):
    def reopen(self, tx: Transaction, user_id: str, id: str) -> None:
        """Forget the answer to a suggestion."""


class Reversal:
    def __init__(
        self, core: Core, writer: Writer, suggestions: SuggestionAnswers, tx: Transaction, person: Principal
    ) -> None:
        self._core, self._writer, self._suggestions = core, writer, suggestions
        self._tx, self._person = tx, person
        self._started = changes.last(tx)
        self._heads = versions.Heads(tx)
        self._before: dict[str, Memory] = {}
        self._pairs: dict[tuple[frozenset[str], str], UndoEffect] = {}

    def run(self, made: Sequence[Change]) -> list[UndoEffect]:
        """Reverse whole units, whose rows are given newest first."""
        open_rows = [one for one in made if one.action in REVERSIBLE and not one.undo]
        left = [change for unit in by_unit(open_rows) for change in self._reverse_unit(unit)]
        changes.mark_undo_since(self._tx, self._started)
        added = {one.subject_id for one in made if one.action == Action.ADD}
        unmet = {effect.memory.id: effect for one in left for effect in self._unmet(one, added)}
        return [*self._net_effects(), *filter(self._is_visible, self._pairs.values()), *unmet.values()]

    def _reverse_unit(self, unit: list[Change]) -> list[Change]:
        """Return the changes that had to be left."""
        left = [one for one in primary(unit) if one.action != Action.PIN]
        for _ in range(2):  # An import can log a memory's versions in either order.
            left = [one for one in left if not self._reverse(one)]
        # What followed from a change that is left stays with it.
        held = {self._family(one) for one in left if one.action in (Action.ADD, Action.STATUS)}
        with_them = {
            one.seq for one in unit if held and one.action in _OF_VERSIONS and self._family(one) in held
        }
        pins = [one for one in unit if one.action == Action.PIN and one.seq not in with_them]
        left += [one for one in pins if not self._reverse(one)]
        staying = with_them | {one.seq for one in left}
        changes.mark_undone(self._tx, [one.seq for one in unit if one.seq not in staying])
        return left

    def _reverse(self, change: Change) -> bool:
        """Return whether nothing of the change remains."""
        if not (memory := self._get(change.subject_id)):
            return False
        try:
            match change.action:
                case Action.ADD:
                    return self._remove(memory)
                case Action.STATUS:
                    return self._reset_status(change, memory)
                case Action.PIN:
                    return self._reset_pin(change, memory)
                case Action.VOTE:
                    return self._reset_confidence(change, memory)
                case Action.RETAG:
                    self._reset_tags(change, memory)
                case Action.ANSWER:
                    self._reopen(change, memory)
                case _:
                    self._reset_link(change, memory)
        except Denied:  # It is in a share where the person may no longer write.
            return False
        return True

    def _remove(self, memory: Memory) -> bool:
        if memory.status not in _CURRENT:
            return False
        olds = self._predecessors(memory)
        self._writer.revert(self._tx, self._person, memory)
        self._heads.changed(memory.id)
        for old in memories.by_ids(self._tx, self._person, olds):
            if memory.pinned and old.content == memory.content:
                self._writer.pin(self._tx, self._person, old, True)
        return True

    def _reset_status(self, change: Change, memory: Memory) -> bool:
        """Older versions go to and from the trash with the latest, so only its row comes here."""
        if transition(change)[1:] != (memory.status,) or self._overtaken(change, Action.STATUS):
            return False
        match transition(change):
            case (_, Status.TRASHED):
                self._writer.restore(self._tx, self._person, memory.id)
            case (Status.TRASHED, _):
                self._writer.trash(self._tx, self._person, memory.id)
            case (Status.PENDING, _):
                self._predecessors(memory)
                self._writer.unapprove(self._tx, self._person, memory.id)
            case (Status.ACTIVE, Status.SUPERSEDED):
                self._writer.detach(self._tx, self._person, memory.id)
            case _:
                if not self._reattach(change, memory):
                    return False
        self._heads.changed(memory.id)
        return True

    def _reattach(self, change: Change, memory: Memory) -> bool:
        """Not `Writer.supersede`, which would copy links that the successor has since lost."""
        earlier = [one for one in self._supersessions(memory) if one.seq < change.seq]
        successor = self._get(earlier[-1].detail["by"]) if earlier else None
        current = successor and self._latest(successor)
        if not (successor and current and current.status is Status.ACTIVE and current.id != memory.id):
            return False
        self._writer.set_status(
            self._tx, self._person, memory.id, Status.ACTIVE, Status.SUPERSEDED, by=successor.id
        )
        versions.supersede(self._tx, memory.id, successor.id, self._core.clock())
        return True

    def _reset_pin(self, change: Change, memory: Memory) -> bool:
        """A pin vouches for exactly what the person saw, so it returns only if nobody else has been here."""
        wanted = not change.detail.get("pinned")
        rivals = (Action.STATUS, Action.RETAG, Action.PIN) if wanted else (Action.PIN,)
        if any(self._overtaken(change, action) for action in rivals):
            return False
        if memory.status is Status.ACTIVE:
            self._writer.pin(self._tx, self._person, memory, wanted)
        return True

    def _reset_confidence(self, change: Change, memory: Memory) -> bool:
        if memory.confidence != change.detail.get("after"):
            return False
        personal.set_confidence(self._tx, self._person.user_id, memory.id, change.detail["before"])
        detail = {"before": memory.confidence, "after": change.detail["before"]}
        changes.record(self._tx, self._person, self._core.clock(), Action.VOTE, memory.id, **detail)
        return True

    def _reset_tags(self, change: Change, memory: Memory) -> None:
        """Tags that others have added or removed since stay that way."""
        before, after = change.detail.get("before", []), change.detail.get("after", [])
        for version in {one.id: one for one in (memory, self._heir(change, memory))}.values():
            self._before.setdefault(version.id, version)
            old = [tag for tag in before if tag in version.tags or tag not in after]
            others = [tag for tag in version.tags if tag not in after]
            self._writer.retag(self._tx, self._person, version, clean_tags(self._core.cleaner, old + others))

    def _reset_link(self, change: Change, memory: Memory) -> None:
        if not (target := self._get(change.detail["target"])):
            return
        source, target = self._heir(change, memory), self._heir(change, target)
        if source.id == target.id:
            return
        type, was = LinkType(change.detail["type"]), change.detail.get("was")
        link = Link(source.id, target.id, type, automatic=was == "automatic")
        if change.action == Action.LINK:
            if self._writer.unlink(self._tx, self._person, link, keep_guesses=True):
                self._note(UndoResult.UNLINKED, source, target, type)
            return
        replacements.add(self._tx, [Replacement(*guess) for guess in change.detail.get("guesses", ())])
        if was == "absent":
            self._note(UndoResult.REOPENED, source, target, "dismissal")
        elif self._writer.link(self._tx, self._person, link):
            self._note(UndoResult.LINKED, source, target, type)

    def _reopen(self, change: Change, memory: Memory) -> None:
        self._suggestions.reopen(self._tx, change.user_id, change.detail["suggestion"])
        if not change.detail["accepted"]:
            self._note(UndoResult.REOPENED, memory, None, change.detail["suggestion"])

    def _note(self, result: UndoResult, memory: Memory, other: Memory | None, about: str) -> None:
        """A link that is removed and added again in one undo is no effect."""
        key = frozenset(end.id for end in (memory, other) if end), about
        if (known := self._pairs.pop(key, None)) is None or known.result is result:
            self._pairs[key] = UndoEffect(result, memory, other)

    def _heir(self, change: Change, memory: Memory) -> Memory:
        """Links and tags carry over, so if there has been a new version since, that is the one to put right."""
        since = any(self._stands_after(change, one) for one in self._supersessions(memory))
        return self._latest(memory) if since else memory

    def _supersessions(self, memory: Memory) -> list[Change]:
        return [one for one in activity.history(self._tx, memory.id, Action.STATUS) if "by" in one.detail]

    def _overtaken(self, change: Change, action: Action) -> bool:
        """Whether a later action that still stands did that to the same memory."""
        return any(
            self._stands_after(change, later)
            for later in activity.history(self._tx, change.subject_id, action)
            if later.user_id == change.user_id or action is not Action.PIN
        )

    def _stands_after(self, change: Change, later: Change) -> bool:
        return change.seq < later.seq <= self._started and later.unit != change.unit and not later.undo

    def _latest(self, memory: Memory) -> Memory:
        head = memories.bare(self._tx, self._person, self._heads.of(memory.id))
        return head or latest(self._tx, self._person, memory)

    def _family(self, change: Change) -> str:
        """The same for every version of one memory."""
        return self._heads.of(change.subject_id)

    def _predecessors(self, memory: Memory) -> list[str]:
        return [id for id in versions.predecessors(self._tx, memory.id) if self._get(id)]

    def _get(self, id: str) -> Memory | None:
        """A memory as it is now. The first sight of each is kept, to compare with at the end."""
        memory = memories.bare(self._tx, self._person, id)
        if memory:
            self._before.setdefault(id, memory)
        return memory

    def _unmet(self, change: Change, added: set[str]) -> Iterator[UndoEffect]:
        """What to tell of a change that was left. Nothing, if somebody has already put it right."""
        memory = self._get(change.subject_id)
        if not memory or transition(change)[:1] == (memory.status,):
            return
        if change.action == Action.PIN and memory.pinned and not change.detail.get("pinned"):
            return
        if (current := self._latest(memory)).status in _CURRENT:
            yield UndoEffect(UndoResult.KEPT, current)
        elif change.action in (Action.ADD, Action.STATUS):
            originals = change.detail.get("supersedes", ()) if change.action == Action.ADD else [memory.id]
            for old in memories.by_ids(self._tx, self._person, [id for id in originals if id not in added]):
                if old.status is Status.TRASHED:
                    yield UndoEffect(UndoResult.FORGOTTEN, old)

    def _is_visible(self, effect: UndoEffect) -> bool:
        ends = (memories.bare(self._tx, self._person, end.id) for end in (effect.memory, effect.other) if end)
        return all(end.status in _CURRENT for end in ends if end)

    def _net_effects(self) -> Iterator[UndoEffect]:
        for now in memories.by_ids(self._tx, self._person, list(self._before)):
            was = self._before[now.id]
            if was.status is not now.status and (was.status in _CURRENT or now.status in _CURRENT):
                result = UndoResult.RESTORED if now.status is Status.ACTIVE else UndoResult(now.status)
                yield UndoEffect(result, now)
            elif now.status in _CURRENT and _adjustable(was) != _adjustable(now):
                yield UndoEffect(UndoResult.ADJUSTED, now)


def _adjustable(memory: Memory) -> tuple[object, ...]:
    return memory.tags, memory.pinned, memory.confidence
