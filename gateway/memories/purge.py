"""Erasing memories, or the secrets in stored text, for good. The caller has the home folder to itself."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from gateway.accounts import policy
from gateway.db.database import Transaction
from gateway.db.sweep import Redacted, Sweep, Sweeper
from gateway.domain.errors import Invalid, NotFound, Unavailable
from gateway.domain.principal import Principal
from gateway.memories.sql import erasing, memories, redactions, sweeping, versions
from gateway.replication.command_sync import CommandSync
from gateway.replication.state import ReplicaFiles
from gateway.runtime.core import Core


@dataclass(frozen=True, kw_only=True)
class Purged:
    erased: list[str]
    redacted: list[Redacted]
    not_redacted: list[str]
    later_versions: list[str]
    """Successors that were not asked for, and may repeat the text."""
    backups: list[Path]
    """Earlier copies of the store in the home folder."""
    replica_holds: bool
    replica_days: float | None
    """For how long its history does."""
    replica_problem: str | None
    """Why the replica's current state is not the purged one yet."""


class _RollBack(Exception):
    pass


class Purger:
    def __init__(self, core: Core, sweepers: Sequence[Sweeper] = ()) -> None:
        """`sweepers` redact the text of the features above this one."""
        self._core = core
        self._sweepers = [sweeping.redact_stored, *sweepers]
        self._files = ReplicaFiles(core.home.path)

    def select(self, person: Principal, ids: Sequence[str], *, trash: bool = False) -> list[str]:
        """What `purge` would erase: these memories with their earlier versions, and the trash if asked."""
        policy.require_person(person)
        person = policy.without_shares(person)
        ids = list(dict.fromkeys(id.strip().upper() for id in ids))
        with self._core.db.read() as tx:
            if len(memories.by_ids(tx, person, [id for id in ids if id.isascii() and id.isalnum()])) < len(
                ids
            ):
                raise NotFound("There is no such memory, so nothing was erased. Check the id, and --user.")
            # A version that is not in the trash was outside the grant of whoever forgot its successor.
            trashed = erasing.trashed(tx, person.user_id) if trash else []
            return list(dict.fromkeys(erasing.with_earlier_versions(tx, ids) + trashed))

    def find_secrets(self, person: Principal) -> list[Redacted]:
        """What `purge` would redact. It is the same work, rolled back, so that the two cannot disagree."""
        policy.require_person(person)
        with suppress(_RollBack), self._core.db.write(wait=False) as tx:
            found = self._sweep(tx, person, self._sweepers).redacted
            raise _RollBack
        return found

    def purge(
        self,
        person: Principal,
        ids: Sequence[str],
        *,
        trash: bool = False,
        secrets: bool = False,
        clean_replica: bool = False,
    ) -> Purged:
        """The files are scrubbed even with nothing to erase, for a removed user or an interrupted purge."""
        db = self._core.db
        if clean_replica and not isinstance(db.replica, CommandSync):
            raise Invalid(
                "This store has no replica to clean. Set REPLICA_URL, or leave --clean-replica out."
            )
        erased = self.select(person, ids, trash=trash)
        with db.write(wait=False) as tx:
            latest = set(map(versions.Heads(tx).of, erased))
            erasing.delete(tx, person, erased, self._core.clock())
            swept = self._sweep(tx, person, self._sweepers if secrets else [])
        try:
            self._files.clear_copies()
            erasing.scrub(db)
        except Unavailable as failure:
            raise Unavailable(
                "The text is deleted, but the store's files may still hold it. To erase that,"
                f" run `memory-gateway purge --leftovers` once this is put right: {failure}"
            ) from failure
        days, problem = None, None
        if isinstance(db.replica, CommandSync):
            try:
                with db.replica.own_replicator() as replicator:
                    replicator.prune(everything=clean_replica)
                    days = None if clean_replica else replicator.retention / timedelta(days=1)
            except Unavailable as failure:
                problem = str(failure)
        return Purged(
            erased=erased,
            redacted=swept.redacted,
            not_redacted=swept.refused,
            later_versions=sorted(latest - set(erased)),
            backups=sorted(self._core.home.backups.rglob("*.db")),
            replica_holds=bool(problem or days),
            replica_days=days,
            replica_problem=problem,
        )

    def _sweep(self, tx: Transaction, person: Principal, sweepers: Sequence[Sweeper]) -> Sweep:
        sweep = Sweep(tx, self._core.cleaner, policy.without_shares(person), self._core.clock())
        for redact_stored in sweepers:
            redact_stored(sweep)
        redactions.tally(tx, person.user_id, (kind for one in sweep.redacted for kind in one.kinds))
        return sweep
