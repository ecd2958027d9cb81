"""Undoing one of a person's own actions, or everything that a client did since a moment.

The second is the cure for a leaked URL or a poisoned assistant. The owner of a shared scope undoes a member's
changes in the same way. No memory is erased, and what somebody has built on since is left alone and reported.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from gateway.accounts import policy
from gateway.accounts.records import ClientKind
from gateway.accounts.sharing.records import Share
from gateway.accounts.sql import clients
from gateway.db import changes
from gateway.db.changes import Action, Change
from gateway.db.clauses import Clause
from gateway.db.database import Transaction
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Principal
from gateway.memories.changelog.effects import UndoEffect, UndoResult
from gateway.memories.changelog.reversal import Reversal, SuggestionAnswers
from gateway.memories.sql import activity, memories
from gateway.memories.writer import Writer
from gateway.runtime.core import Core


@dataclass(frozen=True)
class UndoReport:
    """What an undo did, with each memory as it is now."""

    effects: list[UndoEffect]
    sessions: int
    messages: int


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


class Undo:
    def __init__(
        self,
        core: Core,
        writer: Writer,
        sessions: SessionLog,
        history: ChatHistory,
        suggestions: SuggestionAnswers,
    ) -> None:
        self._core = core
        self._writer = writer
        self._sessions = sessions
        self._history = history
        self._suggestions = suggestions

    def preview(self, person: Principal, actor: str | Share, since: datetime) -> list[UndoEffect]:
        """The very work of `revert`, rolled back, so that the two cannot disagree."""
        with self._core.db.rehearse() as tx:
            return self._reverse(tx, person, activity.changes_since(tx, _made_by(tx, person, actor), since))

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
            effects = self._reverse(
                tx, person, activity.changes_since(tx, _made_by(tx, person, actor), since)
            )
            if isinstance(actor, Share):
                self._record(tx, person, actor.id, effects)
                return effects
            sessions = self._sessions.shared_since(tx, person.user_id, actor, since)
            for id in sessions:
                self._sessions.hide(tx, id)
            messages = self._history.added_since(tx, person.user_id, actor, since)
            self._history.take_back(tx, person, actor, since)
            self._record(tx, person, actor, effects, len(sessions), messages)
            return effects

    def revert_action(self, person: Principal, unit: str, *, dry_run: bool = False) -> list[UndoEffect]:
        """Undo one thing that the person did. A client's changes are undone from a moment on, as they build up."""
        policy.require_person(person)
        with (self._core.db.rehearse if dry_run else self._core.db.write)() as tx:
            made = activity.of_unit(tx, activity.of_person(person), unit)
            client = clients.get(tx, made[0].client_id) if made else None
            if not client or (client.user_id, client.kind) != (person.user_id, ClientKind.LOCAL):
                raise NotFound("You made no change with that id. Give the id that the command printed.")
            if any(one.action == Action.UNDO for one in made):
                raise Invalid("An undo cannot be undone. What it removed is in the trash.")
            if all(one.undo for one in made):
                raise Invalid("That has already been undone, so nothing was changed.")
            effects = self._reverse(tx, person, made[::-1])
            self._record(tx, person, client.id, effects)
            return effects

    def report(self, person: Principal, unit: str) -> UndoReport | None:
        """None if the unit is not an undo."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            rows = activity.of_unit(tx, activity.of_person(person), unit)
            if not (detail := next((one.detail for one in rows if one.action == Action.UNDO), None)):
                return None
            ids = list({id for _, *ends in detail["effects"] for id in ends})
            known = {memory.id: memory for memory in memories.by_ids(tx, person, ids)}
        effects = [
            UndoEffect(UndoResult(result), *(known[id] for id in ends))
            for result, *ends in detail["effects"]
            if all(id in known for id in ends)
        ]
        return UndoReport(effects, detail["sessions"], detail["messages"])

    def _reverse(self, tx: Transaction, person: Principal, made: list[Change]) -> list[UndoEffect]:
        return Reversal(self._core, self._writer, self._suggestions, tx, person).run(made)

    def _record(
        self,
        tx: Transaction,
        person: Principal,
        actor_id: str,
        effects: list[UndoEffect],
        sessions: int = 0,
        messages: int = 0,
    ) -> None:
        if effects or sessions or messages:
            listed = [[one.result, *(end.id for end in (one.memory, one.other) if end)] for one in effects]
            detail = {"effects": listed, "sessions": sessions, "messages": messages}
            changes.record(tx, person, self._core.clock(), Action.UNDO, actor_id, **detail)


def _made_by(tx: Transaction, person: Principal, actor: str | Share) -> Clause:
    policy.require_person(person)
    if isinstance(actor, Share):
        policy.require_owner_of(person, actor)
        return activity.of_member(actor)
    client = clients.get(tx, actor)
    if not client or client.user_id != person.user_id:
        raise NotFound("There is no such client. Choose one from the list of clients.")
    return activity.of_person(person, actor)
