"""The restore drill: bring the replica back into a scratch folder, and compare every table with the store."""

from collections.abc import Callable
from contextlib import ExitStack

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock, format_time
from gateway.replication import lineage
from gateway.replication.backends.interface import Backend
from gateway.replication.download import Damaged, checked, fetch, generation_at
from gateway.replication.manifest import look, number_of
from gateway.replication.state import Files, Verification
from gateway.settings import Settings


def verify(
    settings: Settings, place: Backend, db: SqliteDatabase, clock: Clock, sync: Callable[[], int]
) -> int:
    """Give the number of memories compared, or raise `Damaged`. Either outcome is kept for `Health`."""
    files = Files(settings.home)
    _check_store(db, files)
    # A new write shows that writes still arrive. It also makes an idle store take its daily snapshot.
    with db.write(wait=False) as tx:
        meta.put(tx, "last_drill", format_time(clock()))
    sync()
    with files.scratch() as scratch:
        folder = generation_at(look(place).record)
        with ExitStack() as reading:
            # Writers wait for this one sync, so that both sides are of the same instant.
            with db.write(wait=False):
                txid = sync()
                digests = reading.enter_context(lineage.frozen(db.path))
            ours = digests()
        try:
            fetch(settings, place, folder, scratch / "store.db", txid=txid)
            with checked(scratch / "store.db", f"The store in {place.url}") as copy:
                count = _compare(copy, ours, place)
        except Damaged as damage:
            problem = f"{damage} The next sync uploads a whole new copy: verify again after it."
            failed = {"problem": problem, "generation": number_of(folder)}
            files.save_verdict(files.verdict().model_copy(update=failed))
            raise Damaged(problem) from None
        files.save_verdict(Verification(passed_at=clock()))
    return count


def _check_store(db: SqliteDatabase, files: Files) -> None:
    """Otherwise the difference would be blamed on the replica, and the damage uploaded over it."""
    try:
        if db.problems():
            raise Unavailable("The store is damaged. Stop `serve`, and run `memory-gateway restore`.")
    except Unavailable as failure:
        files.save_verdict(Verification(passed_at=files.verdict().passed_at, problem=str(failure)))
        raise


def _compare(copy: SqliteDatabase, ours: dict[str, str], place: Backend) -> int:
    with lineage.frozen(copy.path) as digests:
        theirs = digests()
    if differing := sorted({table for table, _ in ours.items() ^ theirs.items()}):
        raise Damaged(f"The replica {place.url} differs from the store in: {', '.join(differing)}.")
    with copy.read() as tx:
        return lineage.count_memories(tx)
