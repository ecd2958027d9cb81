"""Assigns each call, and the memories that it read, to a session."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from gateway.accounts import policy
from gateway.accounts.sql import clients
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status, new_id
from gateway.learning.sessions import sql
from gateway.learning.sessions.records import IDLE, Session
from gateway.runtime.core import Core
from gateway.runtime.write_behind import WriteBehind
from gateway.safety.cleaning import Clean

_BRIEFED = 1
_READ = 2
"""A memory that a client asked for counts for more than one that came with a briefing."""


@dataclass
class _Stretch:
    """One client's calls, with no idle gap between them."""

    principal: Principal
    first: datetime
    last: datetime
    uses: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class _Call:
    principal: Principal
    at: datetime
    ids: Sequence[str]
    briefing: bool = False
    """Not a call of its own: it says that these ids, just noted as read, came with a briefing."""


class SessionTracker:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._calls = WriteBehind(core.db, self._store)
        self.store_calls = self._calls.flush

    def note(self, principal: Principal, read: Sequence[Memory] = ()) -> None:
        """Count a call, and what it read. A person at the dashboard is not at work on a task."""
        if not principal.person:
            ids = [memory.id for memory in read if memory.status is Status.ACTIVE]
            self._calls.add(_Call(principal, self._core.clock(), ids))

    def briefed(self, principal: Principal, shown: Sequence[Memory]) -> None:
        """Count for less what was just noted as read, since it came with a briefing."""
        self._calls.add(_Call(principal, self._core.clock(), [memory.id for memory in shown], briefing=True))

    def flush(self) -> None:
        """Store the noted calls, and end the sessions that have lain idle."""
        self.store_calls()
        now = self._core.clock()
        with self._core.db.read() as tx:
            if not sql.any_idle(tx, now):
                return
        with self._core.db.write(wait=False) as tx:
            sql.end_idle(tx, now)

    def open(
        self,
        tx: Transaction,
        principal: Principal,
        at: datetime,
        scope: Clean | None = None,
        task: Clean | None = None,
    ) -> Session:
        """Start a session: an implicit one, unless it has a task."""
        scope = scope or self._core.scope(policy.default_scope(principal))
        session = Session(
            id=new_id(),
            client_id=principal.client_id,
            client=principal.name,
            scope=scope,
            task=task,
            started=at,
            active=at,
        )
        sql.insert(tx, principal.user_id, session, scope=scope, task=task)
        return session

    def _store(self, tx: Transaction, calls: list[_Call]) -> None:
        for stretch in _stretches(calls):
            if not clients.get(tx, stretch.principal.client_id):
                continue  # Its user has been removed.
            latest = sql.open_at(tx, stretch.principal, stretch.first)[:1]
            # After a pause, a call may be about anything: it must not keep a forgotten task open.
            if latest and stretch.first - latest[0].active < IDLE:
                session = latest[0]
            else:
                session = self.open(tx, stretch.principal, stretch.first)
            sql.touch(tx, session.id, stretch.last)
            sql.add_uses(tx, session.id, stretch.uses)


def _stretches(calls: list[_Call]) -> list[_Stretch]:
    stretches: list[_Stretch] = []
    latest: dict[str, _Stretch] = {}
    for call in calls:
        stretch = latest.get(call.principal.client_id)
        if not call.briefing:
            if not stretch or call.at - stretch.last >= IDLE:
                stretch = latest[call.principal.client_id] = _Stretch(call.principal, call.at, call.at)
                stretches.append(stretch)
            stretch.last = call.at
            stretch.uses.update(dict.fromkeys(call.ids, _READ))
        elif stretch:
            stretch.uses.subtract({id: _READ - _BRIEFED for id in call.ids if id in stretch.uses})
    return stretches
