"""What each client changed and read."""

from dataclasses import dataclass
from datetime import datetime

from gateway.accounts import policy
from gateway.accounts.records import Client, ClientKind
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.sharing.records import Share
from gateway.accounts.sql import clients
from gateway.db.changes import Action, Change
from gateway.db.clauses import Clause
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory
from gateway.memories.changelog.reversal import REVERSIBLE
from gateway.memories.changelog.units import by_unit, primary
from gateway.memories.changelog.verbs import UNDID, headline, verb
from gateway.memories.sql import activity, memories
from gateway.memories.sql.activity import Read
from gateway.memories.usage import Usage
from gateway.runtime.core import Core

_PAGE = 50


@dataclass(frozen=True)
class Event:
    at: datetime
    client: Client | None
    verb: str
    memory: Memory | None = None
    """None if the event is about something else, or the memory has been purged."""
    other: Memory | Client | None = None
    times: int = 1
    member: str | None = None
    """`USER/CLIENT`, in place of `client`, for a member's change in a shared scope."""
    share: str | None = None
    """The share that the event is about, in words."""
    unit: str | None = None
    """None for a read."""
    more: int = 0
    """How many other memories the same action changed."""
    rest: tuple[Memory, ...] = ()
    """As many of those as were asked for."""
    reversible: bool = False
    undone_by: str | None = None
    """The unit of the undo that reversed all of it."""
    pinned: bool | None = None
    """If the action moved a pin as a side effect, whether one is left."""

    @property
    def is_undo(self) -> bool:
        return self.verb == UNDID

    @property
    def is_own(self) -> bool:
        """Whether the person did it, in the dashboard or at the command line."""
        return self.client is not None and self.client.kind is ClientKind.LOCAL


@dataclass(frozen=True)
class Events:
    events: list[Event]
    cursor: int | None
    """Where the next page starts, if there is one. A count: the log's numbers would tell of other users."""


class Activity:
    def __init__(self, core: Core, usage: Usage) -> None:
        self._core = core
        self._usage = usage

    def prune(self) -> None:
        with self._core.db.write(wait=False) as tx:
            activity.drop_reads(tx, self._core.clock() - self._core.settings.read_log_retention)

    def changes(self, person: Principal, client_id: str | None = None, cursor: int | None = None) -> Events:
        return self._changes(person, activity.of_person(person, client_id), cursor)

    def of_member(self, owner: Principal, share: Share, cursor: int | None = None) -> Events:
        """What a member changed in one of the owner's shared scopes. What they read is their own business."""
        policy.require_owner_of(owner, share)
        return self._changes(owner, activity.of_member(share), cursor)

    def unit(self, person: Principal, id: str, listed: int = 1) -> Event | None:
        """One action, with up to `listed` of the memories that it acted on. None if it changed nothing."""
        policy.require_person(person)
        with self._core.db.read() as tx:
            units = by_unit(activity.of_unit(tx, activity.of_person(person), id))
            return next(iter(_events(tx, person, units, listed)), None)

    def _changes(self, person: Principal, whose: Clause, cursor: int | None) -> Events:
        policy.require_person(person)
        with self._core.db.read() as tx:
            units = activity.units(tx, whose, cursor or 0, _PAGE + 1)
            events = _events(tx, person, units[:_PAGE])
        return Events(events, (cursor or 0) + _PAGE if len(units) > _PAGE else None)

    def reads(self, person: Principal, client_id: str | None = None, cursor: int | None = None) -> Events:
        self._catch_up(person)
        with self._core.db.read() as tx:
            found = activity.reads(tx, person.user_id, client_id, cursor or 0, _PAGE + 1)
            events = _read_events(tx, person, found[:_PAGE])
        return Events(events, (cursor or 0) + _PAGE if len(found) > _PAGE else None)

    def readers(self, person: Principal, memory: Memory) -> list[Event]:
        self._catch_up(person)
        with self._core.db.read() as tx:
            return _read_events(tx, person, activity.readers(tx, person.user_id, memory.id))

    def _catch_up(self, person: Principal) -> None:
        policy.require_person(person)
        self._usage.flush_if_possible()


def _events(tx: Transaction, person: Principal, units: list[list[Change]], listed: int = 1) -> list[Event]:
    """One for each unit, with up to `listed` of the memories that it acted on."""
    headlines = [headline(unit) for unit in units]
    ids = [
        id
        for rows in headlines
        for one in rows[:listed]
        for id in (one.subject_id, _other_id(one), *one.detail.get("supersedes", ()))
    ]
    known, named, shares = _memories(tx, person, ids), _clients(tx, person), _shares(tx, person)
    members = {id: _member(tx, id) for id in {unit[0].client_id for unit in units} - named.keys()}
    events = []
    for unit, (one, *rest) in zip(units, headlines, strict=True):
        reversible = [row for row in primary(unit) if row.action in REVERSIBLE and one.action != Action.UNDO]
        aside = one.action not in (Action.PIN, Action.UNDO)
        pins = [row.detail.get("pinned") for row in unit if aside and row.action == Action.PIN]
        standing = any(not row.undo for row in reversible)
        events.append(
            Event(
                unit[0].at,
                named.get(one.client_id),
                verb(one, known),
                known.get(one.subject_id),
                known.get(_other_id(one)) or named.get(one.subject_id),
                member=members.get(one.client_id),
                share=shares.get(one.subject_id),
                unit=one.unit,
                more=len(rest),
                rest=tuple(known[row.subject_id] for row in rest[: listed - 1] if row.subject_id in known),
                reversible=standing,
                undone_by=reversible[0].undo if reversible and not standing else None,
                pinned=any(pins) if pins else None,
            )
        )
    return events


def _other_id(change: Change) -> str:
    return str(change.detail.get("target") or change.detail.get("by") or "")


def _read_events(tx: Transaction, person: Principal, reads: list[Read]) -> list[Event]:
    known, named = _memories(tx, person, [read.memory_id for read in reads]), _clients(tx, person)
    return [
        Event(read.latest, named[read.client_id], "read", known[read.memory_id], times=read.count)
        for read in reads
        if read.memory_id in known
    ]


def _memories(tx: Transaction, person: Principal, ids: list[str]) -> dict[str, Memory]:
    return {memory.id: memory for memory in memories.by_ids(tx, person, list(set(ids)))}


def _member(tx: Transaction, client_id: str) -> str | None:
    """None once the member has been removed as a user."""
    client = clients.get(tx, client_id)
    return f"{shares_sql.user_name(tx, client.user_id)}/{client.name}" if client else None


def _shares(tx: Transaction, person: Principal) -> dict[str, str]:
    given = {one.id: f"{one.scope} with {one.member}" for one in shares_sql.offered_by(tx, person.user_id)}
    return given | {one.id: one.name for one in shares_sql.offered_to(tx, person.user_id)}


def _clients(tx: Transaction, person: Principal) -> dict[str, Client]:
    return {client.id: client for client in clients.of_user(tx, person.user_id)}
