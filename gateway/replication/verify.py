"""The trial restore: download the replica to a scratch folder, and compare every table with the store."""

from collections.abc import Callable
from contextlib import ExitStack

from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import Clock, format_time
from gateway.replication import continuity, lineage
from gateway.replication.backends.interface import Backend, open_backend
from gateway.replication.download import Damaged, checked, current_folder, fetch
from gateway.replication.manifest import MANIFEST_FILE, folder_of, number_of, read_manifest
from gateway.replication.state import ReplicaFiles, Verification
from gateway.settings import Settings


def verify(
    settings: Settings, backend: Backend, db: SqliteDatabase, clock: Clock, sync: Callable[[], int]
) -> int:
    """Return the number of memories compared, or raise `Damaged`. Either outcome is saved for `Health`."""
    files = ReplicaFiles(settings.home)
    _check_store(db, files)
    # A new write shows that writes still arrive. It also makes an idle store take its daily snapshot.
    with db.write(wait=False) as tx:
        meta.put(tx, "last_drill", format_time(clock()))
    sync()
    with files.scratch() as scratch:
        folder = current_folder(read_manifest(backend).manifest)
        with ExitStack() as reading:
            # Writers wait for this one sync, so that both sides are of the same instant.
            with db.write(wait=False):
                txid = sync()
                digests = reading.enter_context(lineage.snapshot_digests(db.path))
            ours = digests()
        try:
            fetch(settings, backend, folder, scratch / "store.db", txid=txid)
            with checked(scratch / "store.db", f"The store in {backend.url}") as copy:
                count = _compare(copy, ours, backend)
        except Damaged as damage:
            problem = f"{damage} The next sync uploads a whole new copy: verify again after it."
            failed = {"problem": problem, "generation": number_of(folder)}
            files.save_verification(files.verification().model_copy(update=failed))
            raise Damaged(problem) from None
        files.save_verification(Verification(passed_at=clock()))
    return count


def check_files(settings: Settings) -> None:
    """Raise `FilesMissing` unless the replica still lists what this home folder last uploaded to it."""
    state = ReplicaFiles(settings.home).state()
    if not (state.url and state.generation):
        return
    backend = open_backend(state.url, settings)
    present = backend.read(MANIFEST_FILE) is not None
    if not (present and continuity.reaches(backend, folder_of(state.generation), state.txid)):
        raise continuity.FilesMissing(backend.url)


def _check_store(db: SqliteDatabase, files: ReplicaFiles) -> None:
    """Raise if the store is damaged, or the replica would be blamed and the damage uploaded over it."""
    try:
        if db.problems():
            raise Unavailable("The store is damaged. Stop `serve`, and run `memory-gateway restore`.")
    except Unavailable as failure:
        files.save_verification(Verification(passed_at=files.verification().passed_at, problem=str(failure)))
        raise


def _compare(copy: SqliteDatabase, ours: dict[str, str], backend: Backend) -> int:
    with lineage.snapshot_digests(copy.path) as digests:
        theirs = digests()
    if differing := sorted({table for table, _ in ours.items() ^ theirs.items()}):
        raise Damaged(f"The replica {backend.url} differs from the store in: {', '.join(differing)}.")
    with copy.read() as tx:
        return lineage.count_memories(tx)
