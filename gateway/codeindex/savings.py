"""How much context was delivered, against the sources it stood for, and how often it fell short."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gateway.accounts import policy
from gateway.codeindex import deliveries
from gateway.codeindex.deliveries import Delivery
from gateway.db.database import Transaction
from gateway.domain.budget import count_tokens
from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Principal, ToolSet
from gateway.domain.records import new_id
from gateway.learning.briefings.builder import CodeMap
from gateway.learning.sessions import sql as sessions_sql
from gateway.runtime.core import Core
from gateway.runtime.write_behind import WriteBehind

DAYS_KEPT = 366


@dataclass(frozen=True, kw_only=True)
class SavingsReport:
    days: int
    contexts: int
    tokens: int
    """Of all contexts, memories included."""
    maps: int
    map_tokens: int
    source_tokens: int
    """Of the files that the maps outlined."""
    saving: float | None
    reprompts: int
    reprompt_rate: float | None
    completions: dict[str, int]
    summary: str


class Savings:
    def __init__(
        self, core: Core, count_completions: Callable[[Transaction, Principal, datetime], dict[str, int]]
    ) -> None:
        self._core = core
        self._count_completions = count_completions
        self._waiting = WriteBehind(core.db, self._store)
        self.flush = self._waiting.flush

    def delivered(self, principal: Principal, text: str, found: CodeMap | None) -> str:
        """Note a context that is being sent. It is kept until `flush`, so that a read adds no commit."""
        mapped = (count_tokens(found.text), found.source_tokens) if found and found.source_tokens else (0, 0)
        delivery = self._delivery(principal, count_tokens(text), *mapped)
        self._waiting.add(delivery)
        return delivery.id

    def record(self, principal: Principal, tokens: int, source_tokens: int) -> str:
        """A context that the client put together by itself."""
        _require_reporter(principal)
        delivery = self._delivery(principal, tokens, tokens if source_tokens else 0, source_tokens)
        with self._core.db.write() as tx:
            deliveries.add(tx, delivery)
        return delivery.id

    def mark_reprompt(self, principal: Principal, session: str | None = None) -> str:
        """`session` names a context, or a learning session and so its last context. Returns the context's id."""
        _require_reporter(principal)
        session = self._core.cleaner.clean(session or "").strip().upper()
        self.flush()
        with self._core.db.write() as tx:
            if not session:
                id = deliveries.latest(tx, principal, self._core.clock())
            elif named := sessions_sql.own(tx, principal, session):
                id = deliveries.latest(tx, principal, named.ended or self._core.clock())
            else:
                id = session
            if id and deliveries.mark_reprompted(tx, principal, id):
                return id
        if session:
            raise NotFound(
                "This client has no context in that session. Leave session out to mark its latest."
            )
        raise NotFound("This client has not been given a context yet. Call get_context first.")

    def report(self, principal: Principal, days: int = 30) -> SavingsReport:
        """A client that is limited to some scopes hears only of its own contexts."""
        policy.require_code_context(principal)
        if not 1 <= days <= DAYS_KEPT:
            raise Invalid(f"days must be from 1 to {DAYS_KEPT}.")
        self._waiting.flush_if_possible()
        since = self._core.clock() - timedelta(days=days)
        only = principal.client_id if policy.granted_scopes(principal) else None
        with self._core.db.read() as tx:
            totals = deliveries.totals(tx, principal.user_id, since, only)
            completions = self._count_completions(tx, principal, since)
        saving = 1 - totals.map_tokens / totals.source_tokens if totals.source_tokens else None
        return SavingsReport(
            days=days,
            saving=saving,
            summary=_summary(saving, days),
            reprompt_rate=totals.reprompts / totals.contexts if totals.contexts else None,
            completions=completions,
            **vars(totals),
        )

    def _store(self, tx: Transaction, batch: list[Delivery]) -> None:
        for delivery in batch:
            deliveries.add(tx, delivery)
        for user_id in {delivery.user_id for delivery in batch}:
            deliveries.prune(tx, user_id, self._core.clock() - timedelta(days=DAYS_KEPT))

    def _delivery(self, principal: Principal, *sizes: int) -> Delivery:
        return Delivery(new_id(), principal.user_id, principal.client_id, self._core.clock(), *sizes)


def _require_reporter(principal: Principal) -> None:
    policy.require_tool_set(principal, ToolSet.CODE)
    policy.require_change(principal)


def _summary(saving: float | None, days: int) -> str:
    period = "the last day" if days == 1 else f"the last {days} days"
    if saving is None:
        return f"No repository map was delivered in {period}"
    comparison = f"{abs(saving):.1%} {'fewer' if saving >= 0 else 'more'}"
    return f"Repository maps took {comparison} tokens than their sources in {period}"
