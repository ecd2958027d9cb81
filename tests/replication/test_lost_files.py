"""A replica whose files are deleted behind the gateway's back, by a person or a lifecycle rule."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest

from gateway.domain.errors import Unavailable
from gateway.domain.times import system_clock
from gateway.replication import continuity
from gateway.replication.backends.folder import FolderBackend
from gateway.replication.continuity import FilesMissing
from gateway.replication.health import replica_health
from gateway.replication.lease import Lease, wait_until_free
from gateway.replication.manifest import MANIFEST_FILE, read_manifest
from gateway.replication.replicator import Replicator
from gateway.replication.verify import check_files
from tests.support.gateway import Gateway
from tests.support.programs import need, wait_for
from tests.support.replicas import notes, replica_files, write

QUICK = {"replica_takeover": timedelta(seconds=3)}


@pytest.fixture(autouse=True)
def _list_often(monkeypatch):
    monkeypatch.setattr("gateway.replication.replicator._LIST_FILES_SECONDS", 0.2)
    monkeypatch.setattr("gateway.replication.replicator._REFILL_AFTER_SECONDS", 0.2)


@pytest.fixture
def delete(request):
    """Deletes those of a replica's files for whose path `chosen` is true."""

    def delete(url, chosen):
        doomed = [remove for name, remove in replica_files(url, request).items() if chosen(name)]
        assert doomed
        for remove in doomed:
            with suppress(FileNotFoundError):
                remove()

    return delete


def restorable(machine):
    with suppress(Unavailable, IndexError):
        return machine.replicated_notes()


def wait_for_snapshot(machine):
    """Litestream takes one as it starts. If that came after a deletion, it would mend it."""
    wait_for(
        lambda: any(name.endswith(".ltx") for name in machine.backend.ltx_files("00000001", 9, after=""))
    )


class Listing:
    """A generation with files of these ranges, by level."""

    def __init__(self, levels):
        self.levels, self.listed = levels, []

    def ltx_files(self, folder, level, *, after):
        names = [f"{first:016x}-{last:016x}.ltx" for first, last in self.levels.get(level, ())]
        self.listed += (found := [name for name in names if name > after])
        return [*found, "upload.ltx.tmp"]


@pytest.mark.parametrize(
    ("levels", "whole"),
    [
        ({}, False),
        ({9: [(1, 9)]}, True),
        ({9: [(1, 7)], 0: [(8, 8), (9, 9)]}, True),
        ({9: [(1, 7)], 0: [(9, 9)]}, False),
        ({9: [(1, 7)], 0: [(8, 8)]}, False),
        ({1: [(5, 8)], 0: [(9, 9)]}, False),
        ({9: [(1, 6)], 1: [(5, 8)], 0: [(9, 9)]}, True),
        ({3: [(1, 2), (5, 6)], 2: [(1, 2), (3, 4), (5, 6)], 1: [(7, 9)]}, True),
        ({3: [(1, 2), (5, 6)], 1: [(7, 9)]}, False),
    ],
)
def test_the_chain_may_cross_levels_but_not_a_gap(levels, whole):
    assert continuity.reaches(Listing(levels), "", 9) == whole


def test_files_that_a_higher_level_has_merged_are_not_listed():
    listing = Listing({3: [(1, 5000)], 1: [(n, n) for n in range(1, 5002)]})
    assert continuity.reaches(listing, "", 5001)
    assert len(listing.listed) == 2


def test_an_intact_replica_is_not_uploaded_again(machine, each_url, monkeypatch):
    monkeypatch.setattr("gateway.replication.replicator._LIST_FILES_SECONDS", 0)
    first = machine(url=each_url)
    with first.serving() as db:
        write(db, *"abcde")
        assert not db.replica.behind
        check_files(first.settings)
    assert len(first.manifest.generations) == 1


def test_a_deleted_generation_makes_writes_warn_until_it_is_refilled(machine, each_url, delete, monkeypatch):
    def start_when_allowed(*arguments):
        allowed.wait()
        return start(*arguments)

    first, allowed, start = machine(url=each_url), threading.Event(), Replicator._start
    with first.serving() as db:
        write(db, "before")
        wait_for_snapshot(first)
        monkeypatch.setattr(Replicator, "_start", start_when_allowed)
        try:
            delete(each_url, lambda name: name.startswith("00000001/"))
            wait_for(lambda: db.replica.behind)
            write(db, "during")
            health = replica_health(first.settings, system_clock)
            assert (db.replica.behind, health.state, "lost files" in health.problem) == (True, "behind", True)
        finally:
            allowed.set()
        wait_for(lambda: not db.replica.behind)
        assert replica_health(first.settings, system_clock).state == "ok"
    shutil.rmtree(first.settings.home)
    with first.serving() as db:
        assert notes(db) == ["before", "during"]


def test_a_gap_in_the_middle_is_noticed_with_no_write(machine, each_url, delete):
    first = machine(url=each_url)
    with first.serving() as db:
        write(db, *"abcd")
        wait_for_snapshot(first)

        def has_the_third_transaction(name):
            in_first = name.startswith("00000001/") and name.endswith(".ltx")
            return in_first and int(name[-37:-21], 16) <= 3 <= int(name[-20:-4], 16)

        def is_noticed():
            # Again at each look, since a compaction that was under way would fill the gap.
            with suppress(AssertionError):  # There was none to delete.
                delete(each_url, has_the_third_transaction)
            return first.manifest.generations[-1].number > 1

        delete(each_url, has_the_third_transaction)
        wait_for(is_noticed)
        assert first.replicated_notes() == list("abcd")


@pytest.mark.parametrize("way", ["command", "serving"])
def test_files_lost_while_nothing_ran_are_noticed_and_refilled(machine, each_url, delete, way):
    first = machine(url=each_url)
    with first.command() as db:
        write(db, "before")
    delete(each_url, lambda name: name.startswith("00000001/"))
    with pytest.raises(FilesMissing):
        check_files(first.settings)
    with getattr(first, way)() as db:
        write(db, "after")
        assert not db.replica.behind
    assert any("lost files" in line for line in first.said)
    assert first.replicated_notes() == ["before", "after"]
    assert [each.number for each in first.manifest.generations] == [2]


@pytest.mark.parametrize("lost", ["", MANIFEST_FILE], ids=["everything", "the manifest"])
def test_an_emptied_replica_is_refilled_without_a_restart(machine, each_url, delete, lost):
    first = machine(url=each_url, **QUICK)
    with first.serving() as db:
        write(db, "before")
        delete(each_url, lambda name: name.startswith(lost))
        write(db, "during")
        wait_for(lambda: restorable(first) == ["before", "during"])
        wait_for(lambda: not db.replica.behind)


def test_a_removed_folder_is_made_again_only_on_the_same_disk(machine, tmp_path, monkeypatch):
    first, checks = machine(**QUICK), []
    with first.serving() as db:
        write(db, "note")
        with monkeypatch.context() as unmounted:
            unmounted.setattr(FolderBackend, "device_id", lambda _: checks.append(1) or -1)
            (tmp_path / "disk" / "replica").rename(tmp_path / "gone")
            wait_for(lambda: len(checks) > 1)
            assert (db.replica.behind, list((tmp_path / "disk").iterdir())) == (True, [])
        wait_for(lambda: not db.replica.behind)
        assert first.replicated_notes() == ["note"]


def test_a_standby_does_not_take_a_replica_that_was_emptied_under_its_holder(machine, tmp_path):
    backend, said = machine().backend, []
    lease = Lease(backend, read_manifest(backend), "first", 3)
    with ThreadPoolExecutor() as pool:
        standby = pool.submit(wait_until_free, backend, "second", check=id, notify=said.append, standby=True)
        wait_for(lambda: said)
        (tmp_path / "disk" / "replica" / MANIFEST_FILE).unlink()
        with pytest.raises(TimeoutError):
            standby.result(0.3)
        lease.write(create=True)
        lease.release(None)
        assert standby.result().version


@pytest.mark.slow
def test_doctor_and_status_see_lost_files_and_a_real_server_survives_them(home, folder_url, tmp_path):
    need("litestream")
    replica = tmp_path / "disk" / "replica"
    with Gateway(home, replica_url=folder_url, replica_takeover="3s") as gateway:
        token = gateway.add_client("laptop")["token"]
        gateway.call(token, "remember", content="Before the loss")
        wait_for(lambda: list(replica.rglob("9/*.ltx")))
        shutil.rmtree(replica / "00000001")
        gateway.call(token, "remember", content="Inside the window")
        wait_for(lambda: "has caught up" in gateway.output)
        gateway.kill()
        shutil.rmtree(home)
        gateway.start()
        assert gateway.json("replica", "verify")["memories"] == 2
    for generation in replica.glob("0*"):
        shutil.rmtree(generation)
    assert gateway.json("replica", "status")["state"] == "behind"
    assert "lost files" in gateway.run("doctor", check=False).stdout
