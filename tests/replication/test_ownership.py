import shutil
from datetime import timedelta

import pytest

from gateway.domain.errors import Unavailable
from gateway.replication.backends.folder import FolderBackend
from gateway.replication.backends.interface import Refused
from gateway.replication.download import Damaged
from gateway.replication.lease import Lease
from gateway.replication.manifest import MANIFEST_FILE, read_manifest
from tests.support.replicas import notes, write


@pytest.fixture
def first(machine):
    first = machine()
    with first.serving() as db:
        write(db, "old")
    return first


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def as_if_killed(machine, floor):
    """Leave the manifest as a holder does that dies just after a write, before it renews."""
    lease = Lease(machine.backend, read_manifest(machine.backend), machine.files.holder(), 0.1)
    lease.write(floor=floor)
    machine.files.update(term=lease.manifest.term)


@pytest.mark.parametrize("way", ["serving", "command"])
def test_a_home_with_no_store_gets_the_replicas(first, machine, way):
    with getattr(machine("second"), way)() as db:
        assert notes(db) == ["old"]
        write(db, "new")
    assert first.replicated_notes() == ["old", "new"]


def test_an_empty_file_is_no_store_and_its_stale_wal_is_dropped(first):
    first.files.store.write_bytes(b"")
    with first.serving() as db:
        assert notes(db) == ["old"]


def test_an_unreachable_replica_is_an_error_and_never_a_fresh_start(machine, tmp_path):
    first = machine(url=(tmp_path / "unmounted" / "replica").as_uri())
    with pytest.raises(Unavailable, match="Cannot reach the replica"), first.serving():
        pass
    assert not first.files.store.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "remedy"),
    [("outage", "network"), ("bucket", "Create the bucket"), ("key", "AWS_ACCESS_KEY_ID")],
)
def test_nor_is_a_bucket_that_cannot_be_read(machine, s3, monkeypatch, fault, remedy):
    url = s3.url().replace("memories", "mistyped") if fault == "bucket" else s3.url()
    if fault == "key":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    if fault == "outage":
        s3.down()
    first = machine(url=url, replica_timeout=timedelta(seconds=1))
    with pytest.raises(Unavailable, match=remedy), first.serving():
        pass
    assert not first.files.store.exists()


def test_a_known_replica_that_is_now_empty_is_no_fresh_start(first, tmp_path):
    shutil.rmtree(tmp_path / "disk" / "replica")
    first.files.store.unlink()
    with pytest.raises(Unavailable, match="is empty"), first.serving():
        pass


@pytest.mark.parametrize("content", [None, b"", b"{}", b'{"format": 2}'])
def test_a_replica_with_no_readable_manifest_is_no_fresh_start(first, machine, tmp_path, content):
    manifest = tmp_path / "disk" / "replica" / MANIFEST_FILE
    manifest.unlink() if content is None else manifest.write_bytes(content)
    with pytest.raises(Refused, match="restore --from"), machine("second").serving():
        pass


def test_a_replica_that_lost_its_newest_file_is_not_served_from(first, machine, tmp_path):
    max((tmp_path / "disk").rglob("0/*.ltx")).unlink()
    with pytest.raises(Damaged, match="lost its newest"), machine("second").serving():
        pass
    assert not machine("second").files.store.exists()


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("diverged", [False, True])
def test_an_older_store_never_replaces_the_replica(first, machine, tmp_path, killed, diverged):
    shutil.copytree(first.settings.home, tmp_path / "second")
    floor = first.manifest.floor
    with first.serving() as db:
        write(db, "new")
    if killed:
        as_if_killed(first, floor)
    if diverged:
        shutil.rmtree(tmp_path / "second" / "replication")
        with machine("second", url=None).command() as db:
            write(db, "its own", "and more of them")
    before = files_of(tmp_path / "disk")
    with pytest.raises(Refused, match="older than its replica"), machine("second").serving():
        pass
    assert files_of(tmp_path / "disk") == before


def test_a_restart_after_a_kill_goes_on_at_once(first):
    Lease(first.backend, read_manifest(first.backend), first.files.holder(), 3600)
    with first.serving() as db:
        write(db, "new")
    assert first.replicated_notes() == ["old", "new"]


def test_a_sound_store_replaces_a_replica_that_no_longer_restores(first, tmp_path):
    as_if_killed(first, first.manifest.floor)
    for path in (tmp_path / "disk").rglob("*.ltx"):
        path.write_bytes(b"rot" * 100)
    with first.serving():
        assert first.replicated_notes() == ["old"]


@pytest.mark.parametrize("name", ["check_conditional_writes", "read"])
def test_one_failed_request_does_not_end_a_first_start(machine, monkeypatch, name):
    def fail_once(*_):
        monkeypatch.setattr(FolderBackend, name, real)
        raise Unavailable("Timed out.")

    real = getattr(FolderBackend, name)
    monkeypatch.setattr(FolderBackend, name, fail_once)
    with machine().serving() as db:
        assert not db.replica.behind
