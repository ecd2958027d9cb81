import shutil
from contextlib import closing

import pytest

from gateway.accounts.sql import credentials
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import system_clock
from gateway.replication.backends.interface import Refused
from gateway.replication.backups.snapshots import back_up
from gateway.replication.restore import Restorer
from tests.support.gateway import Gateway
from tests.support.programs import need
from tests.support.replicas import notes, write


def alone(store, folder):
    """Open a copy of the main file, without its WAL."""
    return closing(SqliteDatabase(shutil.copyfile(store, folder / "alone.db")))


def test_a_clean_stop_leaves_a_whole_file_and_the_replica_goes_on_without_a_gap(machine, each_url, tmp_path):
    first = machine(url=each_url)
    with first.serving() as db:
        write(db, "a", "b", padding=200_000)
    with alone(first.files.store, tmp_path) as copy:
        assert notes(copy) == ["a", "b"]
    with first.command() as db:
        write(db, "c")
    assert first.replicated_notes() == ["a", "b", "c"]


def test_what_was_written_in_an_outage_is_in_the_file_and_reaches_the_replica_later(machine, tmp_path):
    first = machine()
    with first.serving() as db:
        (tmp_path / "disk").rename(tmp_path / "away")
        write(db, "stranded")
    with alone(first.files.store, tmp_path) as copy:
        assert notes(copy) == ["stranded"]
    (tmp_path / "away").rename(tmp_path / "disk")
    with first.serving():
        assert first.replicated_notes() == ["stranded"]


def test_a_store_too_large_to_upload_at_each_start_says_that_its_file_is_incomplete(machine, monkeypatch):
    monkeypatch.setattr("gateway.replication.wal.MAX_MERGED_BYTES", 0)
    first = machine()
    with first.serving() as db:
        write(db, "note")
    assert "incomplete without memory.db-wal" in first.said[-1]


@pytest.mark.parametrize(
    ("way", "refusal", "remedy"),
    [("serving", Refused, "older than its replica"), ("command", Unavailable, "backup was copied over")],
)
def test_a_backup_copied_over_the_store_is_neither_ignored_nor_damage(
    machine, tmp_path, way, refusal, remedy
):
    first = machine()
    with getattr(first, way)() as db:
        write(db, "before")
        back_up(db, tmp_path / "backup.db")
        write(db, "after")
    shutil.copyfile(tmp_path / "backup.db", first.files.store)
    with pytest.raises(refusal, match=remedy), first.serving():
        pass
    Restorer(first.settings, system_clock, first.said.append, credentials).from_file(first.files.store)
    with first.serving() as db:
        assert notes(db) == first.replicated_notes() == ["before"]


@pytest.mark.slow
def test_sigterm_leaves_a_whole_file(home, folder_url, tmp_path):
    need("litestream")
    with Gateway(home, replica_url=folder_url) as gateway:
        gateway.call(gateway.add_client("laptop")["token"], "remember", content="The last note")
    with alone(home / "memory.db", tmp_path) as copy:
        assert copy.run("SELECT content FROM memories") == [("The last note",)]
