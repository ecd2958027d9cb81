"""All of a user's records, as one snapshot. Clients and credentials are not records."""

from dataclasses import replace

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.learning.guides import sql as guides_sql
from gateway.learning.guides.records import TrackRecord
from gateway.learning.sessions import sql as sessions_sql
from gateway.learning.sessions.records import Session
from gateway.memories.sql import memories, versions
from gateway.runtime.core import Core
from gateway.transfer import jsonl, sql
from gateway.transfer.bundle import AttemptEntry, Bundle, Entry, Relation, SessionEntry


class Exporter:
    def __init__(self, core: Core) -> None:
        self._core = core

    def bundle(self, person: Principal) -> Bundle:
        policy.require_person(person)
        person = policy.without_shares(person)
        with self._core.db.read() as tx:
            ids = [row[0] for row in sql.outlines(tx, person)]
            records = guides_sql.own(tx, ids)
            unreviewed = sql.unreviewed_sessions(tx, person.user_id)
            return Bundle(
                jsonl.FORMAT,
                entries=[_entry(tx, one, records.get(one.id)) for one in memories.by_ids(tx, person, ids)],
                relations=[
                    Relation(tie.source_id, tie.type, tie.target_id, automatic=tie.automatic, at=tie.at)
                    for tie in sql.ties(tx, person)
                ],
                sessions=[
                    _session(tx, one, one.id in unreviewed)
                    for one in reversed(sessions_sql.of_user(tx, person))
                ],
            )


def _entry(tx: Transaction, memory: Memory, outcomes: TrackRecord | None) -> Entry:
    return Entry(
        draft=replace(memory.draft(), occurred_at=memory.occurred_at),
        key=memory.id,
        id=memory.id,
        status=memory.status,
        rejected=not memory.approved and memory.status is not Status.PENDING,
        source=memory.attribution,
        created=memory.created,
        updated=memory.updated,
        pinned=memory.pinned,
        confidence=memory.confidence,
        uses=memory.uses,
        last_used=memory.last_used,
        outcomes=outcomes if outcomes and outcomes.uses else None,
        proposes=() if memory.approved else tuple(versions.proposed(tx, memory.id)),
    )


def _session(tx: Transaction, session: Session, unreviewed: bool) -> SessionEntry:
    return SessionEntry(
        id=session.id,
        source=session.client,
        scope=session.scope,
        task=session.task,
        started=session.started,
        active=session.active,
        ended=session.ended,
        outcome=session.outcome,
        unreviewed=unreviewed,
        attempts=tuple(
            AttemptEntry(
                id=one.id, approach=one.approach, outcome=one.outcome, reason=one.reason, created=one.created
            )
            for one in sessions_sql.attempts(tx, session.id)
        ),
    )
