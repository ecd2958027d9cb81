"""Records that arrive from a file with a past of their own, by import or by vault sync."""

from datetime import datetime
from hashlib import sha256

from ulid import ULID

from gateway.db import changes
from gateway.db.changes import Action
from gateway.db.database import Transaction
from gateway.domain.errors import Invalid
from gateway.domain.limits import CONTENT_BYTES, TITLE_BYTES
from gateway.domain.principal import Principal
from gateway.domain.records import LinkType, Memory, Status, new_id
from gateway.learning.sessions import sql as sessions_sql
from gateway.learning.sessions.records import Attempt, Session
from gateway.memories.sql import memories, redactions, versions
from gateway.memories.writer import Writer
from gateway.safety.cleaning import Clean, Cleaner
from gateway.safety.drafts import CleanDraft, clean_field
from gateway.transfer import sql
from gateway.transfer.bundle import SessionEntry
from gateway.transfer.fields import as_text


def twins(tx: Transaction, principal: Principal, draft: CleanDraft, at: datetime | None) -> list[Memory]:
    """The draft's duplicates in any status, since what was forgotten or updated must not arrive again."""
    return [
        memory
        for memory in memories.by_ids(tx, principal, sql.twins(tx, principal.user_id, draft, at))
        if all(as_text(memory.metadata.get(key)) == as_text(draft.metadata[key]) for key in draft.stated)
    ]


def refuse_purged(tx: Transaction, principal: Principal, id: str | None) -> None:
    """Keep an old copy of a file from quietly bringing back what was erased for good."""
    if id and sql.was_purged(tx, principal.user_id, id):
        raise Invalid(
            "Its memory was purged, so it was not stored. Delete it, or remove its id to store it anew."
        )


def clean_origin(cleaner: Cleaner, source: str | None, found: list[str]) -> Clean | None:
    return clean_field(cleaner, "source", source or "", TITLE_BYTES, found) or None


def attach(
    tx: Transaction,
    writer: Writer,
    principal: Principal,
    old: Memory,
    new: Memory,
    at: datetime,
    now: datetime,
) -> bool:
    """Make `new` the next version of `old`, and return whether that changed anything.

    It does not if the store has moved on: `old` has a successor, or `new` has been withdrawn.
    """
    if versions.successor(tx, old.id) or Status.PENDING in (old.status, new.status):
        return False
    if old.status is Status.ACTIVE and new.status is Status.TRASHED:
        return False
    # Only a memory that has predecessors can close a circle, which spares a walk for each version of a chain.
    if old.id == new.id or (versions.predecessors(tx, old.id) and old.id in versions.lineage(tx, new.id)):
        raise Invalid("It would make a memory supersede itself. Remove one of the links in the circle.")
    versions.supersede(tx, old.id, new.id, at)
    if old.status is Status.ACTIVE:
        writer.pin(tx, principal, old, False)  # Logged, so that an undo can pin it again.
        writer.set_status(tx, principal, old.id, Status.ACTIVE, Status.SUPERSEDED, by=new.id)
    else:
        link = {"target": old.id, "type": LinkType.SUPERSEDES, "automatic": False}
        changes.record(tx, principal, now, Action.LINK, new.id, **link)
    return True


def possible_ids(principal: Principal, id: str) -> tuple[str, str]:
    """A record's own id, and the one that it always gets if another user of this store has that."""
    return id, id[:10] + _derived(principal.user_id, id)[10:]


class ArrivingSession:
    """Redacted when it is made, so before any transaction. `found` gets the kind of each secret."""

    def __init__(self, cleaner: Cleaner, entry: SessionEntry, scope: Clean, found: list[str]) -> None:
        def clean(name: str, text: str | None) -> Clean:
            return clean_field(cleaner, name, text or "", CONTENT_BYTES, found)

        self._entry, self._scope, self._found = entry, scope, found
        self._task = clean("task", entry.task) or None
        self._origin = clean_origin(cleaner, entry.source, found)
        self._texts = [
            (clean("approach", one.approach), clean("reason", one.reason)) for one in entry.attempts
        ]
        self._id = entry.id or _derived(entry.key, entry.started, scope, self._task)

    def is_stored(self, tx: Transaction, person: Principal) -> bool:
        return any(sql.has_session(tx, person.user_id, id) for id in possible_ids(person, self._id))

    def store(self, tx: Transaction, person: Principal) -> None:
        entry = self._entry
        session = Session(
            id=free_id(tx, "sessions", *possible_ids(person, self._id)),
            client_id=person.client_id,
            client=person.name,
            scope=self._scope,
            task=self._task,
            started=entry.started,
            active=entry.active or entry.ended or entry.started,
            ended=entry.ended,
            outcome=entry.outcome,
        )
        sessions_sql.insert(
            tx, person.user_id, session, scope=self._scope, task=self._task, origin=self._origin
        )
        if entry.unreviewed:
            sessions_sql.hide(tx, session.id)
        for one, (approach, reason) in zip(entry.attempts, self._texts, strict=True):
            attempt = Attempt(
                id=free_id(tx, "session_attempts", one.id),
                session_id=session.id,
                approach=approach,
                outcome=one.outcome,
                reason=reason or None,
                created=one.created or entry.started,
            )
            sessions_sql.add_attempt(tx, attempt, approach=approach, reason=reason or None)
        redactions.tally(tx, person.user_id, self._found)


def free_id(tx: Transaction, table: sql.Table, *wanted: str | None) -> str:
    """The first of `wanted` that nobody has, or else a new one."""
    return next((id for id in wanted if id and not sql.is_taken(tx, table, id)), new_id())


def _derived(*parts: object) -> str:
    return str(ULID.from_bytes(sha256(repr(parts).encode()).digest()[:16]))
