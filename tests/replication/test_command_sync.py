import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.domain.times import system_clock
from gateway.replication.health import replica_health
from gateway.replication.opening import turn_off
from tests.support.programs import wait_for
from tests.support.replicas import notes, write


@pytest.fixture
def first(machine):
    first = machine()
    with first.command() as db, db.replica.connected():
        return first


def test_a_command_with_no_server_syncs_once_and_gives_the_lease_back(machine, each_url):
    first = machine(url=each_url)
    for note in "abc":
        with first.command() as db:
            write(db, note)
            assert not db.replica.behind
            assert first.replicated_notes()[-1] == note
            assert first.manifest.holder is None
    assert len(first.manifest.generations) == 1
    assert replica_health(first.settings, system_clock).state == "ok"


def test_a_command_waits_on_the_servers_litestream_even_without_the_setting(first, machine):
    with first.serving(), machine(url=None).command() as db:
        term = first.manifest.term
        write(db, "note")
        assert not db.replica.behind
        assert first.replicated_notes() == ["note"]
        assert first.manifest.term == term


def test_a_command_that_can_reach_no_replica_says_so_and_leaves_no_gap(first, machine):
    without = machine(url=None)
    with without.command() as db:
        write(db, "note")
        assert db.replica.behind
    assert "REPLICA_URL is not set" in without.said[0]
    assert replica_health(without.settings, system_clock).state == "behind"
    with first.serving():
        assert first.replicated_notes() == ["note"]


def test_a_command_never_checkpoints_even_on_close(first, machine):
    before = first.files.store.read_bytes()
    with machine(url=None).command() as db:
        write(db, "more than SQLite lets a WAL hold", "and again", padding=5_000_000)
    assert first.files.store.read_bytes() == before


def test_a_command_that_only_reads_does_not_touch_the_replica(first, tmp_path):
    shutil.rmtree(tmp_path / "disk")
    first.said.clear()
    with first.command() as db:
        assert notes(db) == []
    assert first.said == []


def test_commands_at_the_same_time_take_turns(first):
    def run(note):
        with first.command() as db:
            write(db, note)
            return db.replica.behind

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, "abcd")) == [False] * 4
    assert sorted(first.replicated_notes()) == list("abcd")


def test_a_long_lived_command_catches_up_by_itself(first, tmp_path, monkeypatch):
    monkeypatch.setattr("gateway.replication.command_sync._RETRY_SECONDS", 0.05)
    with first.command() as db:
        (tmp_path / "disk" / "replica").rename(tmp_path / "away")
        write(db, "a", "b")
        assert db.replica.behind
        (tmp_path / "away").rename(tmp_path / "disk" / "replica")
        wait_for(lambda: not db.replica.behind)
        assert first.replicated_notes() == ["a", "b"]


def test_a_server_can_start_and_stop_beside_a_long_lived_command(first):
    with first.command() as db:
        write(db, "before")
        with first.serving():
            write(db, "during")
        write(db, "after")
        assert not db.replica.behind
    assert first.replicated_notes() == ["before", "during", "after"]


def test_commands_alone_do_not_pile_up_files_without_end(first, monkeypatch):
    monkeypatch.setattr("gateway.replication.command_sync._MAX_UNMERGED", 2)
    with first.command() as db:
        write(db, *"abcd")
    assert len(first.manifest.generations) > 1
    assert first.replicated_notes() == list("abcd")


def test_a_command_that_began_before_replication_takes_part_from_then_on(machine):
    first = machine()
    with machine(url=None).command() as db:
        write(db, "before")
        with first.serving():
            write(db, "during")
            assert first.replicated_notes() == ["before", "during"]
        stored = first.files.store.stat().st_size
        write(db, "after", padding=5_000_000)
        assert db.replica.behind
    assert first.files.store.stat().st_size == stored


def test_a_command_that_outlasts_replication_does_not_warn_of_it(first, machine):
    without = machine(url=None)
    with without.command() as db, without.serving():
        turn_off(without.settings)
        write(db, "note")
        assert not db.replica.behind
