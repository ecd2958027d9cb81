import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psutil
import pytest

from gateway.domain.times import system_clock
from gateway.replication import control
from gateway.replication.health import replica_health
from tests.support.programs import wait_for
from tests.support.replicas import litestream_of, notes, write


@pytest.fixture
def syncs(monkeypatch):
    """Counts syncs, and holds them back while `.gate` is clear."""

    def sync(*arguments):
        sync.count += 1
        sync.gate.wait()
        return real(*arguments)

    real, sync.count, sync.gate = control.sync, 0, threading.Event()
    sync.gate.set()
    monkeypatch.setattr(control, "sync", sync)
    yield sync
    sync.gate.set()


def test_a_write_returns_only_once_the_replica_has_it(machine, each_url):
    first = machine(url=each_url)
    with first.serving() as db:
        for count in range(1, 4):
            write(db, "note")
            assert not db.replica.behind
            assert len(first.replicated_notes()) == count


def test_concurrent_writes_share_a_sync(machine, syncs):
    first = machine()
    with first.serving() as db, ThreadPoolExecutor(16) as pool:
        syncs.gate.clear()
        writes = [pool.submit(write, db, str(number)) for number in range(16)]
        wait_for(lambda: len(notes(db)) == 16)
        assert not any(each.done() for each in writes)
        before = syncs.count
        syncs.gate.set()
        for each in writes:
            each.result()
        assert syncs.count - before <= 3
        assert len(first.replicated_notes()) == 16


def test_in_async_mode_a_write_does_not_wait_and_arrives_later(machine, syncs):
    first = machine(replica_mode="async")
    with first.serving() as db:
        syncs.gate.clear()
        write(db, "note")
        assert not db.replica.behind
        assert first.replicated_notes() == []
        syncs.gate.set()
        wait_for(lambda: first.replicated_notes() == ["note"])


def test_only_the_first_write_of_an_outage_waits(machine, syncs):
    first = machine(replica_timeout=timedelta(seconds=0.2))
    with first.serving() as db:
        syncs.gate.clear()
        write(db, "first")
        assert db.replica.behind
        assert replica_health(first.settings, system_clock).state == "behind"
        db.replica._timeout = 3600
        write(db, "second", "third")
        assert db.replica.behind
        syncs.gate.set()
        wait_for(lambda: not db.replica.behind)
        assert first.replicated_notes() == ["first", "second", "third"]
        assert replica_health(first.settings, system_clock).state == "ok"


def test_a_folder_that_is_unmounted_is_not_made_again_and_catches_up_later(machine, tmp_path):
    first = machine(replica_takeover=timedelta(seconds=3))
    with first.serving() as db:
        (tmp_path / "disk" / "replica").rename(tmp_path / "away")
        write(db, "during")
        assert db.replica.behind
        assert not list((tmp_path / "disk").iterdir())
        (tmp_path / "away").rename(tmp_path / "disk" / "replica")
        wait_for(lambda: not db.replica.behind)
        assert first.replicated_notes() == ["during"]


def test_a_gateway_with_a_store_starts_during_an_outage(machine, tmp_path):
    first = machine()
    with first.serving() as db:
        write(db, "before")
    (tmp_path / "disk").rename(tmp_path / "away")
    with first.serving() as db:
        write(db, "during")
        assert db.replica.behind
        (tmp_path / "away").rename(tmp_path / "disk")
        wait_for(lambda: not db.replica.behind)
    assert first.replicated_notes() == ["before", "during"]


def test_a_killed_litestream_is_started_again_and_goes_on_where_it_was(machine):
    first = machine()
    with first.serving() as db:
        for number in range(3):
            os.kill(litestream_of(psutil.Process()).pid, signal.SIGKILL)
            write(db, str(number))
            wait_for(lambda: not db.replica.behind)
        assert first.replicated_notes() == ["0", "1", "2"]
        assert len(first.manifest.generations) == 1
    assert not litestream_of(psutil.Process())


def test_a_clean_restart_of_a_large_store_continues_the_generation(machine, each_url, monkeypatch):
    monkeypatch.setattr("gateway.replication.wal.MAX_MERGED_BYTES", 0)
    first = machine(url=each_url)
    for note in "ab":
        with first.serving() as db:
            write(db, note, padding=5_000_000)  # Enough for Litestream to checkpoint.
    assert first.replicated_notes() == ["a", "b"]
    assert len(first.manifest.generations) == 1


def test_a_replica_emptied_on_purpose_is_filled_at_the_next_start(machine, tmp_path):
    first = machine()
    with first.serving() as db:
        write(db, "note")
    shutil.rmtree(tmp_path / "disk" / "replica")
    with first.serving():
        assert first.replicated_notes() == ["note"]


def test_turning_replication_on_says_once_what_to_keep(machine):
    first = machine()
    for _ in range(2):
        with first.serving():
            pass
    assert [("off this machine" in line, "secret.key" in line) for line in first.said] == [(True, True)]


def test_odd_and_long_paths_replicate(machine, tmp_path):
    first = machine("ev $HOME ğ😀 " + "x" * 120, url=f"file://{tmp_path}/yedek $USER ş #1")
    with first.serving() as db:
        write(db, "note")
        assert first.replicated_notes() == ["note"]
    assert (tmp_path / "yedek $USER ş #1" / "replica.json").exists()
