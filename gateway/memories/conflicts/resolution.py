"""Listing, finding and settling conflicts. Each write checks itself; the scan is for all the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.domain.principal import Principal
from gateway.domain.records import Link, LinkType, Memory
from gateway.memories.conflicts.rules import CLAIMS, conflict
from gateway.memories.conflicts.scanning import likely_conflicts
from gateway.memories.conflicts.statements import READ_CHARACTERS
from gateway.memories.links import Links
from gateway.memories.lookup import find_active
from gateway.memories.sql import memories, replacements, scans
from gateway.memories.sql.filters import Filter
from gateway.memories.writer import Writer
from gateway.runtime.core import Core
from gateway.search.thresholds import LIKELY

SCANNED = 20_000
"""A scan reads this many of the newest memories."""
_BY_MEANING = "a newer statement on the same subject"


@dataclass(frozen=True)
class Conflict:
    old: Memory
    new: Memory
    reason: str | None
    """None if a client or a judge linked them for a reason that the rules cannot see."""
    linked: bool


class Conflicts:
    def __init__(self, core: Core, writer: Writer, links: Links) -> None:
        self._core = core
        self._writer = writer
        self._links = links

    def open(self, principal: Principal, limit: int = 50) -> list[Conflict]:
        """Those that are not yet settled: the linked ones, newest first, and then the likely ones, best first."""
        with self._core.db.read() as tx:
            return _loaded(tx, principal, _unsettled(tx, principal)[:limit])

    def count(self, principal: Principal) -> int:
        with self._core.db.read() as tx:
            return len(_unsettled(tx, principal))

    def scan(self, principal: Principal, limit: int = 1000) -> list[Conflict]:
        """The open conflicts, then others that the word rules find, as among imports. Writes nothing."""
        principal = policy.without_fixed_shares(principal)
        with self._core.db.read() as tx:
            linked = _unsettled(tx, principal)
            claims = scans.sketches(tx, Filter(principal, types=CLAIMS), READ_CHARACTERS, limit=SCANNED)
        found = list(likely_conflicts(claims[::-1]))[::-1]
        with self._core.db.read() as tx:
            severed = scans.severed(tx, list({id for pair in found for id in pair}))
            known = {ends for ends, type in severed if type == LinkType.CONTRADICTS} | set(
                map(frozenset, linked)
            )
            unknown = [pair for pair in found if frozenset(pair) not in known]
            return _loaded(tx, principal, [*linked, *unknown][:limit])

    def settle(self, principal: Principal, keep_id: str, drop_id: str) -> None:
        self._links.relate(principal, keep_id, drop_id, LinkType.SUPERSEDES)

    def dismiss(self, principal: Principal, one_id: str, other_id: str) -> None:
        """Say that both hold. No scan reports the pair again, whether or not it was linked."""
        policy.require_change(principal)
        with self._core.db.write() as tx:
            one, other = (find_active(tx, principal, id) for id in (one_id, other_id))
            self._writer.unlink(tx, principal, Link(one.id, other.id, LinkType.CONTRADICTS), dismiss=True)


def _unsettled(tx: Transaction, principal: Principal) -> list[tuple[str, str]]:
    """Leaves out the conflicts in a share that the principal could not settle."""
    wanted = Filter(policy.without_fixed_shares(principal))
    linked = [(one, other) for one, other, _ in scans.links_among(tx, wanted, LinkType.CONTRADICTS)]
    known = set(map(frozenset, linked))
    likely = [(guess.old_id, guess.new_id) for guess in replacements.among(tx, wanted, LIKELY)]
    return [*linked, *(pair for pair in likely if frozenset(pair) not in known)]


def _loaded(tx: Transaction, principal: Principal, pairs: Sequence[tuple[str, str]]) -> list[Conflict]:
    found = {
        one.id: one for one in memories.by_ids(tx, principal, list({id for pair in pairs for id in pair}))
    }
    ordered = (
        sorted((found[one], found[other]), key=lambda memory: memory.recency)
        for one, other in pairs
        if one in found and other in found
    )
    conflicts = (_conflict(old, new) for old, new in ordered)
    return [one for one in conflicts if one.linked or not (one.old.valid_until or one.new.valid_until)]


def _conflict(old: Memory, new: Memory) -> Conflict:
    if new.maybe_replaced_by == old.id:  # A new title or type does not make an old statement new.
        old, new = new, old
    linked = old.id in new.conflicts_with
    return Conflict(old, new, conflict(old.content, new.content) or (None if linked else _BY_MEANING), linked)
