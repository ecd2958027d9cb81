"""Which session each call belongs to. Calls are noted in memory, so that a read commits nothing."""

import threading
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


class SessionTracker:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._stretches: dict[str, list[_Stretch]] = {}

    def note(self, principal: Principal, read: Sequence[Memory] = ()) -> None:
        """Count a call, and what it read. A person at the dashboard is not at work on a task."""
        if principal.person:
            return
        now = self._core.clock()
        with self._lock:
            stretches = self._stretches.setdefault(principal.client_id, [])
            if not stretches or now - stretches[-1].last >= IDLE:
                stretches.append(_Stretch(principal, now, now))
            stretches[-1].last = now
            stretches[-1].uses.update({memory.id: _READ for memory in read if memory.status is Status.ACTIVE})

    def briefed(self, principal: Principal, shown: Sequence[Memory]) -> None:
        """What was just noted as read came with a briefing."""
        with self._lock:
            for stretch in self._stretches.get(principal.client_id, [])[-1:]:
                stretch.uses.subtract(
                    {memory.id: _READ - _BRIEFED for memory in shown if memory.id in stretch.uses}
                )

    def settle(self, tx: Transaction, client_id: str) -> None:
        """Put a client's noted calls into its sessions."""
        with self._lock:
            stretches = self._stretches.pop(client_id, [])
        if stretches and not clients.get(tx, client_id):
            return  # Its user has been removed.
        for stretch in stretches:
            latest = sql.open_at(tx, stretch.principal, stretch.first)[:1]
            # After a pause, a call may be about anything: it must not keep a forgotten task open.
            if latest and stretch.first - latest[0].active < IDLE:
                session = latest[0]
            else:
                session = self.open(tx, stretch.principal, stretch.first)
            sql.touch(tx, session.id, stretch.last)
            sql.add_uses(tx, session.id, stretch.uses)

    def flush(self) -> None:
        """Settle every client's calls, and end the sessions that have lain idle."""
        now = self._core.clock()
        with self._core.db.read() as tx:
            if not self._stretches and not sql.any_idle(tx, now):
                return
        with self._core.db.write(wait=False) as tx:
            for client_id in list(self._stretches):
                self.settle(tx, client_id)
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
