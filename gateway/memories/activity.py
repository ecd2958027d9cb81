"""What each client changed and read."""

from dataclasses import dataclass
from datetime import datetime

from gateway.accounts import policy
from gateway.accounts.records import Client
from gateway.accounts.sharing import sql as shares_sql
from gateway.accounts.sharing.records import Share
from gateway.accounts.sql import clients
from gateway.db.changes import Action, Change
from gateway.db.clauses import Clause
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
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

    def _changes(self, person: Principal, whose: Clause, cursor: int | None) -> Events:
        policy.require_person(person)
        with self._core.db.read() as tx:
            found = activity.changes(tx, whose, cursor or 0, _PAGE + 1)
            page = found[:_PAGE]
            ids = [id for one in page for id in (one.subject_id, _other_id(one))]
            known, named = _memories(tx, person, ids), _clients(tx, person)
            members = {id: _member(tx, id) for id in {one.client_id for one in page} - named.keys()}
            shares = _shares(tx, person)
        hidden = _side_effects(found)
        events = [
            Event(
                one.at,
                named.get(one.client_id),
                _verb(one, known.get(one.subject_id)),
                known.get(one.subject_id),
                known.get(_other_id(one)) or named.get(one.subject_id),
                member=members.get(one.client_id),
                share=shares.get(one.subject_id),
            )
            for one in page
            if one.seq not in hidden
        ]
        return Events(events, (cursor or 0) + _PAGE if len(found) > _PAGE else None)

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


_VERBS: dict[str, str] = {
    Action.STATUS: "changed",
    Action.RETAG: "retagged",
    Action.LINK: "linked",
    Action.UNLINK: "unlinked",
    Action.VOTE: "rated",
    Action.PURGE: "purged",
    Action.REDACT: "redacted",
    Action.HISTORY_ADD: "added chat history",
    Action.HISTORY_FORGET: "forgot chat history",
    Action.CLIENT_ADD: "added the client",
    Action.CLIENT_SET: "changed the client",
    Action.CLIENT_ROTATE: "rotated the client",
    Action.CLIENT_REVOKE: "revoked the client",
    Action.SHARE_OFFER: "shared",
    Action.SHARE_REMOVE: "stopped sharing",
    Action.SHARE_ACCEPT: "accepted",
    Action.SHARE_SET: "changed the settings of",
    Action.SHARE_DECLINE: "declined",
    Action.SHARE_LEAVE: "left",
    Action.USER_ADD: "added a user",
    Action.USER_PASSWORD: "changed a password",
    Action.USER_REMOVE: "removed a user",
    Action.USER_INVITE: "made an invitation",
    Action.USER_UNINVITE: "cancelled an invitation",
    Action.USER_JOIN: "set up sign-in with an invitation",
    Action.PASSKEY_ADD: "added a passkey",
    Action.PASSKEY_REMOVE: "removed a passkey",
    Action.IDENTITY_ADD: "linked an account",
    Action.IDENTITY_REMOVE: "unlinked an account",
}


def _verb(change: Change, memory: Memory | None) -> str:
    detail = change.detail
    if change.action == Action.ADD and memory and not memory.approved:
        return "proposed"
    if change.action == Action.ADD:
        return {0: "added", 1: "updated"}.get(len(detail.get("supersedes", ())), "merged")
    if change.action == Action.PIN:
        return "pinned" if detail.get("pinned") else "unpinned"
    if change.action != Action.STATUS or not detail:  # Purging blanks the detail.
        return _VERBS.get(change.action, change.action)
    if detail["before"] == Status.PENDING:
        return "approved" if detail["after"] == Status.ACTIVE else "rejected"
    return {Status.TRASHED: "forgot", Status.SUPERSEDED: "superseded"}.get(detail["after"], "restored")


def _side_effects(changes: list[Change]) -> set[int]:
    """An update also supersedes and unpins, and forgetting also trashes old versions. One line says it all."""
    versions = {one.subject_id for one in changes if one.detail.get("supersedes")}
    moves = [one for one in changes if one.action == Action.STATUS]
    retired = {(one.subject_id, one.seq - 1) for one in moves}
    unpins = {
        one.seq
        for one in changes
        if one.detail.get("pinned") is False and (one.subject_id, one.seq) in retired
    }
    return unpins | {
        one.seq
        for one in moves
        if one.detail.get("by") in versions
        or {one.detail.get("before"), one.detail.get("after")} == {Status.SUPERSEDED, Status.TRASHED}
    }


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
