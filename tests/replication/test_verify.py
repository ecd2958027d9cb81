import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest

from gateway.db.sqlite import SqliteDatabase
from gateway.domain.times import system_clock
from gateway.replication import verify
from gateway.replication.download import Damaged
from gateway.replication.health import replica_health
from tests.support.programs import wait_for
from tests.support.replicas import litestream_of, notes, write

pytestmark = pytest.mark.slow


def health(machine):
    return replica_health(machine.settings, system_clock)


def test_a_sound_replica_passes_while_others_write(machine, each_url):
    first, done = machine(url=each_url), threading.Event()

    def keep_writing(db):
        while not done.is_set():
            write(db, "note", padding=100_000)

    with first.serving() as db, first.command() as beside:
        assert health(first).verified_at is None
        writer = threading.Thread(target=keep_writing, args=[db])
        writer.start()
        try:
            for _ in range(2):
                beside.replica.verify()
        finally:
            done.set()
            writer.join()
    assert health(first).verified_at


def test_a_sound_file_with_other_content_fails(machine, monkeypatch):
    def fetch_and_alter(settings, backend, folder, target, **options):
        fetch(settings, backend, folder, target, **options)
        copy = SqliteDatabase(target)
        copy.run("UPDATE changes SET subject_id = 'other'")
        copy.close()

    first, fetch = machine(), verify.fetch
    monkeypatch.setattr(verify, "fetch", fetch_and_alter)
    with first.command() as db:
        write(db, "note")
        with pytest.raises(Damaged, match="differs from the store in: changes"):
            db.replica.verify()
    assert (health(first).verified_at, "differs" in health(first).verify_problem) == (None, True)


@pytest.mark.parametrize("way", ["serving", "command"])
def test_a_damaged_replica_fails_and_is_then_replaced(machine, tmp_path, way):
    first = machine()
    with getattr(first, way)() as db, first.command() as beside:
        write(db, "note")
        with beside.replica.connected():  # A snapshot that came after the damage would be sound.
            wait_for(lambda: list((tmp_path / "disk").rglob("9/*.ltx")))
        for path in (tmp_path / "disk").rglob("*.ltx"):
            path.write_bytes(path.read_bytes()[:-200] + bytes(200))
        with pytest.raises(Damaged):
            beside.replica.verify()
        wait_for(lambda: beside.replica.confirm() or len(first.manifest.generations) == 2)
        beside.replica.verify()
    assert health(first).verify_problem is None
    assert first.replicated_notes() == ["note"]


def test_the_server_verifies_by_itself_and_erases_generations_past_the_retention(machine, tmp_path):
    second = timedelta(seconds=1)
    first = machine(replica_verify_interval=second, replica_retention=second / 2)
    with first.serving() as db:
        write(db, "note")
    first.files.clear_staging()
    with first.serving():
        wait_for(lambda: health(first).verified_at)
        wait_for(lambda: first.backend.folders() == ["00000002"])
    assert first.replicated_notes() == ["note"]


def test_killing_litestream_among_its_checkpoints_leaves_no_gap(machine):
    first, done = machine(), threading.Event()

    def keep_writing(db):
        while not done.wait(0.01):
            write(db, "note", padding=200_000)

    with first.serving() as db, first.command() as beside, ThreadPoolExecutor() as pool:
        writers = [pool.submit(keep_writing, db) for _ in range(3)]
        try:
            for round in range(1, 9):
                wait_for(lambda round=round: len(notes(db)) > round * 25 and not db.replica.behind)
                with suppress(psutil.NoSuchProcess):
                    wait_for(lambda: litestream_of(psutil.Process())).kill()
        finally:
            done.set()
        for writer in writers:
            writer.result()
        write(db, "last")
        wait_for(lambda: not db.replica.behind)
        beside.replica.verify()
        assert first.replicated_notes() == notes(db)
