"""Records which memories clients read: for ranking, for automatic links and for the read log."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations

from gateway.accounts import policy
from gateway.accounts.sql import clients
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Memory, Status
from gateway.memories.sql import activity, personal, usage
from gateway.memories.sql.activity import Read
from gateway.runtime.core import Core
from gateway.runtime.write_behind import WriteBehind

# The tail of a long result is skimmed at best, and pairs grow with the square.
_READ_TOGETHER = 4


@dataclass(frozen=True, slots=True)
class _Reply:
    """The ids of the memories in one reply."""

    user_id: str
    client_id: str
    at: datetime
    logged: Sequence[str]
    used: Sequence[str] = ()
    paired: Sequence[str] = ()


class Usage:
    def __init__(self, core: Core, on_use: Callable[[Principal, Sequence[Memory]], None]) -> None:
        """`on_use` is told of each read, on the reader's thread, and must not commit."""
        self._core = core
        self._on_use = on_use
        self._replies = WriteBehind(core.db, self._store)
        self.flush = self._replies.flush
        self.flush_if_possible = self._replies.flush_if_possible

    def note(self, principal: Principal, memories: Sequence[Memory], *, together: bool = True) -> None:
        """Count a read. Pass `together=False` for a listing, whose neighbours have nothing in common."""
        used = list(dict.fromkeys(memory.id for memory in memories if memory.status is Status.ACTIVE))
        # Pairs become links, which a client that may not link must not bring about. Links between shared
        # memories would also tell their owner what a member reads.
        own = {memory.id for memory in memories if memory.user_id == principal.user_id}
        paired = (
            [id for id in used if id in own][:_READ_TOGETHER]
            if together and policy.may_change(principal)
            else []
        )
        logged = self._logged(principal, memories)
        self._replies.add(
            _Reply(principal.user_id, principal.client_id, self._core.clock(), logged, used, paired)
        )
        self._on_use(principal, memories)

    def show(self, principal: Principal, memories: Sequence[Memory]) -> None:
        """Log memories that a client was sent, without counting that as use."""
        if logged := self._logged(principal, memories):
            self._replies.add(_Reply(principal.user_id, principal.client_id, self._core.clock(), logged))

    def _logged(self, principal: Principal, memories: Sequence[Memory]) -> list[str]:
        wanted = self._core.settings.read_log_retention and not principal.person
        return [memory.id for memory in memories] if wanted else []

    def _store(self, tx: Transaction, replies: list[_Reply]) -> None:
        # A member who was removed meanwhile has no client, while the shared memories that they read remain.
        removed = {id for id in {reply.client_id for reply in replies} if not clients.get(tx, id)}
        replies = [reply for reply in replies if reply.client_id not in removed]
        uses = Counter((reply.user_id, id) for reply in replies for id in reply.used)
        personal.add_reads(
            tx, uses, {(reply.user_id, id): reply.at for reply in replies for id in reply.used}
        )
        pairs = Counter(pair for reply in replies for pair in combinations(sorted(reply.paired), 2))
        usage.add_pairs(tx, pairs, self._core.clock())
        reads = Counter((reply.client_id, id) for reply in replies for id in reply.logged)
        latest = {(reply.client_id, id): reply.at for reply in replies for id in reply.logged}
        activity.add_reads(tx, [Read(*key, count, latest[key]) for key, count in reads.items()])
