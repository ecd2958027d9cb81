"""Work that is cut off half-way, and surroundings that are not what they seem."""

import errno
import shutil
from datetime import timedelta

import pytest

from gateway.accounts.sql import credentials
from gateway.app import open_services
from gateway.db import meta
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.records import Draft
from gateway.domain.times import system_clock
from gateway.memories.purge import Purger
from gateway.replication.backends.interface import Refused
from gateway.replication.backends.s3 import S3Backend
from gateway.replication.download import Damaged
from gateway.replication.lease import Lease
from gateway.replication.litestream import Litestream
from gateway.replication.manifest import read_manifest
from gateway.replication.restore import Restorer
from tests.support.replicas import write


def remember(machine, content):
    with open_services(machine.settings, notify=machine.said.append) as services:
        return services.memories.remember(services.clients.person(), Draft(content=content)).memory.id


def fail(error):
    def failing(*_, **__):
        raise error

    return failing


def test_a_store_that_lacks_only_a_session_or_a_refreshed_token_is_older_too(machine):
    first, second = machine(), machine("second")
    with first.serving() as db:
        write(db, "note")
    with second.serving() as db, db.write() as tx:
        meta.put(tx, "acknowledged", "but not in the change log")
    with pytest.raises(Refused, match="older than its replica"), first.serving():
        pass


def test_a_restore_that_is_cut_off_does_not_let_the_old_store_replace_the_replica(machine, monkeypatch):
    stale, current = machine("stale"), machine("current")
    remember(stale, "Before")
    remember(current, "After")
    monkeypatch.setattr("gateway.replication.restore.install", fail(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        Restorer(stale.settings, system_clock, stale.said.append, credentials).from_replica()
    with pytest.raises(Refused, match="older than its replica"), stale.serving():
        pass


def test_a_failed_download_does_not_let_a_store_replace_another_gateways_last_writes(machine, monkeypatch):
    first, second = machine(), machine("second")
    with first.serving() as db:
        write(db, "old")
    floor = first.manifest.floor
    with second.serving() as db:
        write(db, "new")
    Lease(second.backend, read_manifest(second.backend), second.files.holder(), 0.1).write(floor=floor)
    monkeypatch.setattr(
        "gateway.replication.ownership.fetch", fail(Damaged("It cannot be restored (SlowDown)."))
    )
    with pytest.raises(Refused, match="SlowDown"), first.serving():
        pass
    assert first.replicated_notes() == ["old", "new"]


def test_a_command_keeps_as_much_history_as_the_server(machine):
    server = machine(replica_retention=timedelta(days=365))
    for note in "ab":
        with server.serving() as db:
            write(db, note)
    with machine(replica_retention=timedelta(microseconds=1)).command() as db:
        write(db, "c")
    assert sorted(server.backend.folders()) == ["00000001", "00000002", "00000003"]
    assert f'"retention": "{366 * 86_400}s"' in (server.files.folder / "litestream.yml").read_text()


def test_an_empty_mount_point_is_not_filled_in_place_of_its_disk(machine, tmp_path):
    first = machine()
    with first.serving() as db:
        write(db, "before")
    (tmp_path / "disk").rename(tmp_path / "away")
    (tmp_path / "disk").mkdir()
    first.files.update(disk=-1)  # A test cannot mount anything, so the disk that was there is made up.
    with first.serving() as db:
        write(db, "during")
        assert db.replica.behind
        assert not list((tmp_path / "disk").iterdir())
    (tmp_path / "away").replace(tmp_path / "disk")
    with first.serving():
        assert first.replicated_notes() == ["before", "during"]


def test_a_damaged_store_is_not_uploaded_over_its_sound_replica(machine):
    first = machine()
    remember(first, "Sound")
    with first.command() as db:
        db.run("PRAGMA wal_checkpoint(TRUNCATE)")
        write(db, "note")
        [(page,)] = db.run("SELECT rootpage FROM sqlite_schema WHERE name = 'memories'")
    with first.files.store.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 64)
    generations = first.manifest.generations
    with first.command() as db:
        with pytest.raises(Unavailable, match="store is damaged"):
            db.replica.verify()
        write(db, "later")
    assert first.manifest.generations == generations
    assert "store is damaged" in first.files.verification().problem


def test_a_purge_that_runs_out_of_room_says_what_is_left_to_do(machine, monkeypatch):
    first = machine(url=None)
    id = remember(first, "Secret")
    monkeypatch.setattr(SqliteDatabase, "run", fail(Unavailable("The disk is full, so nothing was changed.")))
    with open_services(first.settings) as services, pytest.raises(Unavailable, match="purge --leftovers"):
        Purger(services.core).purge(services.clients.person(), [id])


def test_a_copy_that_is_cut_off_is_not_left_among_the_backups(machine, monkeypatch):
    def half_copy(source, target):
        target.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    first = machine()
    remember(first, "Note")
    monkeypatch.setattr(shutil, "copyfile", half_copy)
    with pytest.raises(Unavailable, match="No space"):
        Restorer(first.settings, system_clock, first.said.append, credentials).from_replica()
    assert list((first.settings.home / "backups").iterdir()) == []


@pytest.mark.slow
def test_keys_that_may_not_touch_versions_replicate_on_after_a_failed_upload(machine, s3, monkeypatch):
    def fail_once(*_):
        monkeypatch.setattr(Litestream, "sync", real)
        raise Unavailable("Timed out.")

    real = Litestream.sync
    monkeypatch.setattr(Litestream, "sync", fail_once)
    monkeypatch.setattr(S3Backend, "_versions", fail(Unavailable("AccessDenied")))
    first = machine(url=s3.url())
    with first.serving() as db:
        write(db, "note")
    assert first.replicated_notes() == ["note"]


@pytest.mark.slow
def test_a_clean_replica_has_no_version_of_a_generation_that_was_deleted_before(machine, s3, monkeypatch):
    bucket = {"Bucket": "kept-versions"}
    s3.client.create_bucket(**bucket)
    s3.client.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Enabled"})
    first = machine(url=f"s3://kept-versions/at?endpoint={s3.endpoint}")
    id = remember(first, "Secret")
    first.files.clear_staging()
    remember(first, "Kept")
    for each in s3.client.list_objects_v2(**bucket, Prefix="at/00000001/")["Contents"]:
        s3.client.delete_object(**bucket, Key=each["Key"])
    monkeypatch.setattr(
        S3Backend, "folders", lambda _: ["00000002"]
    )  # As AWS lists it; SeaweedFS shows both.
    with open_services(first.settings) as services:
        purged = Purger(services.core).purge(services.clients.person(), [id], clean_replica=True)
    assert not purged.replica_holds
    assert not s3.client.list_object_versions(**bucket, Prefix="at/00000001/").get("Versions")
