"""Undoing everything that one client did since a moment: the cure for a leaked URL or a poisoned assistant.

The client's changes are reversed newest first, as ordinary logged changes, so no memory is erased. What
somebody else has built on since is left alone, and reported. The owner of a shared scope undoes a member's
changes in the same way.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from gateway.accounts import policy
from gateway.accounts.sharing.records import Share
from gateway.accounts.sql import clients
from gateway.db import changes
from gateway.db.changes import Action, Change
from gateway.db.clauses import Clause
from gateway.db.database import Transaction
from gateway.domain.errors import Denied, NotFound
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory, Status
from gateway.memories.lookup import latest
from gateway.memories.sql import activity, memories, personal, versions
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.safety.drafts import clean_tags

_CURRENT = (Status.ACTIVE, Status.PENDING)


class UndoResult(StrEnum):
    TRASHED = "trashed"
    RESTORED = "restored"
    SUPERSEDED = "superseded"
    ADJUSTED = "adjusted"
    """Its tags, pin or confidence are as they were."""
    LINKED = "linked"
    UNLINKED = "unlinked"
    KEPT = "kept"
    """The client wrote it, and somebody else has edited it since."""


@dataclass(frozen=True)
class UndoEffect:
    result: UndoResult
    memory: Memory
    other: Memory | None = None


class SessionLog(Protocol):
    def shared_since(self, tx: Transaction, user_id: str, client_id: str, since: datetime) -> list[str]:
        """The ids of a client's sessions that were in use since then, and that other clients can read."""

    def hide(self, tx: Transaction, session_id: str) -> None:
        """Hide a session from every client but its own."""


class ChatHistory(Protocol):
    def added_since(self, tx: Transaction, user_id: str, client_id: str, since: datetime) -> int:
        """How many messages a client has added since then."""

    def take_back(self, tx: Transaction, person: Principal, client_id: str, since: datetime) -> None:
        """Delete them."""


class _RollBack(Exception):
    pass


class Undo:
    def __init__(self, core: Core, writer: Writer, sessions: SessionLog, history: ChatHistory) -> None:
        self._history = history
        self._core = core
        self._sessions = sessions
        self._writer = writer

    def preview(self, person: Principal, actor: str | Share, since: datetime) -> list[UndoEffect]:
        """The very work of `revert`, rolled back, so that the two cannot disagree."""
        effects: list[UndoEffect] = []
        with suppress(_RollBack), self._core.db.write() as tx:
            effects = _Reversal(self._core, self._writer, tx, person).run(actor, since)
            raise _RollBack
        return effects

    def shared_sessions(self, person: Principal, client_id: str, since: datetime) -> int:
        """How many sessions `revert` would hide from other clients, who are shown their dead ends."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            return len(self._sessions.shared_since(tx, person.user_id, client_id, since))

    def added_messages(self, person: Principal, client_id: str, since: datetime) -> int:
        """How many messages `revert` would delete from the chat history."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            return self._history.added_since(tx, person.user_id, client_id, since)

    def revert(self, person: Principal, actor: str | Share, since: datetime) -> list[UndoEffect]:
        """`actor` is the id of one of the person's clients, or a share that stands for its member."""
        with self._core.db.write() as tx:
            effects = _Reversal(self._core, self._writer, tx, person).run(actor, since)
            if isinstance(actor, str):
                for id in self._sessions.shared_since(tx, person.user_id, actor, since):
                    self._sessions.hide(tx, id)
                self._history.take_back(tx, person, actor, since)
            return effects


class _Reversal:
    def __init__(self, core: Core, writer: Writer, tx: Transaction, person: Principal) -> None:
        policy.require_person(person)
        self._core, self._writer, self._tx, self._person = core, writer, tx, person
        self._started = changes.last(tx)
        self._before: dict[str, Memory] = {}
        self._links: dict[tuple[frozenset[str], LinkType], UndoEffect] = {}
        self._kept: dict[str, UndoEffect] = {}
        self._client_ids: set[str] = set()

    def run(self, actor: str | Share, since: datetime) -> list[UndoEffect]:
        made = activity.changes_since(self._tx, self._made_by(actor), since)
        self._client_ids = {change.client_id for change in made}
        updates = {(old, change.subject_id) for change in made for old in change.detail.get("supersedes", ())}
        for change in made:
            memory = self._get(change.subject_id)
            # The old version comes back together with the removal of the new one, or not at all.
            if memory and (memory.id, change.detail.get("by")) not in updates:
                with suppress(Denied):  # It is in a share where the person may no longer write.
                    self._reverse(change, memory)
        for change in made:
            if change.action == Action.PIN and change.detail.get("pinned") is False:
                self._repin(change)
        return [*self._net_effects(), *filter(self._is_visible, self._links.values()), *self._kept.values()]

    def _made_by(self, actor: str | Share) -> Clause:
        if isinstance(actor, Share):
            policy.require_owner_of(self._person, actor)
            return activity.of_member(actor)
        client = clients.get(self._tx, actor)
        if not client or client.user_id != self._person.user_id:
            raise NotFound("There is no such client. Choose one from the list of clients.")
        return activity.of_person(self._person, actor)

    def _reverse(self, change: Change, memory: Memory) -> None:
        match change.action:
            case Action.ADD:
                self._remove(memory)
            case Action.STATUS if not self._overruled(change, Action.STATUS):
                self._reset_status(change, memory)
            case Action.RETAG:
                self._reset_tags(change, memory)
            case Action.VOTE if memory.confidence == change.detail.get("after"):
                self._reset_confidence(memory, change.detail["before"])
            case Action.LINK | Action.UNLINK if not change.detail.get("automatic"):
                self._reset_link(change, memory)

    def _remove(self, memory: Memory) -> None:
        if memory.status in _CURRENT:
            for old_id in versions.predecessors(self._tx, memory.id):
                self._get(old_id)
            self._writer.revert(self._tx, self._person, memory)
        elif (current := latest(self._tx, self._person, memory)).status is Status.ACTIVE:
            self._kept[current.id] = UndoEffect(UndoResult.KEPT, current)

    def _reset_status(self, change: Change, memory: Memory) -> None:
        """Older versions go to and from the trash with the latest, so only its row counts."""
        before, after = change.detail["before"], change.detail["after"]
        if memory.status != after:
            return
        if after == Status.TRASHED and before in _CURRENT:
            self._writer.restore(self._tx, self._person, memory.id)
        elif before == Status.TRASHED and after in _CURRENT:
            self._writer.trash(self._tx, self._person, memory.id)
        elif (before, after) == (Status.ACTIVE, Status.SUPERSEDED):
            self._writer.detach(self._tx, self._person, memory.id)
        elif (before, after) == (Status.SUPERSEDED, Status.ACTIVE):
            self._reattach(change, memory)

    def _reattach(self, change: Change, memory: Memory) -> None:
        """Not `Writer.supersede`, which would copy links that the successor has since lost."""
        earlier = [one for one in self._supersessions(memory) if one.seq < change.seq]
        successor = self._get(earlier[-1].detail["by"]) if earlier else None
        current = successor and latest(self._tx, self._person, successor)
        if successor and current and current.status is Status.ACTIVE and current.id != memory.id:
            self._writer.set_status(
                self._tx, self._person, memory.id, Status.ACTIVE, Status.SUPERSEDED, by=successor.id
            )
            versions.supersede(self._tx, memory.id, successor.id, self._core.clock())

    def _reset_tags(self, change: Change, memory: Memory) -> None:
        """Tags that others have added or removed since stay that way."""
        before, after = change.detail.get("before", []), change.detail.get("after", [])
        old = [tag for tag in before if tag in memory.tags or tag not in after]
        others = [tag for tag in memory.tags if tag not in after]
        self._writer.retag(self._tx, self._person, memory, clean_tags(self._core.cleaner, old + others))

    def _reset_confidence(self, memory: Memory, confidence: float) -> None:
        personal.set_confidence(self._tx, self._person.user_id, memory.id, confidence)
        detail = {"before": memory.confidence, "after": confidence}
        changes.record(self._tx, self._person, self._core.clock(), Action.VOTE, memory.id, **detail)

    def _reset_link(self, change: Change, memory: Memory) -> None:
        if not (target := self._get(change.detail["target"])):
            return
        source, target = self._heir(change, memory), self._heir(change, target)
        link = Link(source.id, target.id, LinkType(change.detail["type"]))
        adding = change.action == Action.UNLINK
        act = self._writer.link if adding else self._writer.unlink
        if source.id != target.id and act(self._tx, self._person, link):
            key = frozenset((source.id, target.id)), link.type
            if not self._links.pop(key, None):
                self._links[key] = UndoEffect(
                    UndoResult.LINKED if adding else UndoResult.UNLINKED, source, target
                )

    def _heir(self, change: Change, memory: Memory) -> Memory:
        """Links carry over, so if there has been a new version since, that is the one to put right."""
        since = any(one.seq > change.seq for one in self._supersessions(memory))
        return latest(self._tx, self._person, memory) if since else memory

    def _supersessions(self, memory: Memory) -> list[Change]:
        return [one for one in activity.history(self._tx, memory.id, Action.STATUS) if "by" in one.detail]

    def _repin(self, change: Change) -> None:
        """A pin vouches for exactly what the person saw, so it returns only if nobody else has been here."""
        memory = self._get(change.subject_id)
        touched = any(self._overruled(change, action) for action in (Action.STATUS, Action.RETAG, Action.PIN))
        if memory and memory.status is Status.ACTIVE and not touched:
            self._writer.pin(self._tx, self._person, memory, True)

    def _overruled(self, change: Change, action: Action) -> bool:
        """Whether somebody else has since done that to the same memory."""
        return any(
            change.seq < later.seq <= self._started and later.client_id not in self._client_ids
            for later in activity.history(self._tx, change.subject_id, action)
            if later.user_id == change.user_id or action is not Action.PIN
        )

    def _get(self, id: str) -> Memory | None:
        """A memory as it is now. The first sight of each is kept, to compare with at the end."""
        memory = memories.get(self._tx, self._person, id)
        if memory:
            self._before.setdefault(id, memory)
        return memory

    def _is_visible(self, effect: UndoEffect) -> bool:
        ends = [end.id for end in (effect.memory, effect.other) if end]
        return all(end.status in _CURRENT for end in memories.by_ids(self._tx, self._person, ends))

    def _net_effects(self) -> list[UndoEffect]:
        effects = []
        for now in memories.by_ids(self._tx, self._person, list(self._before)):
            was = self._before[now.id]
            if (was.status in _CURRENT) != (now.status in _CURRENT):
                result = UndoResult.RESTORED if now.status in _CURRENT else UndoResult(now.status)
                effects.append(UndoEffect(result, now))
            elif now.status in _CURRENT and _adjustable(was) != _adjustable(now):
                effects.append(UndoEffect(UndoResult.ADJUSTED, now))
        return effects


def _adjustable(memory: Memory) -> tuple[object, ...]:
    return memory.tags, memory.pinned, memory.confidence
