"""Four ways in which Litestream loses data and reports success.

Each is shown twice: with its guard, and with the guard taken away, where the loss must appear. If one of
the second kind starts to fail, Litestream has changed.
"""

import json
import shutil
from contextlib import closing, suppress
from datetime import timedelta
from http.client import HTTPConnection
from socket import AF_UNIX, socket

import apsw
import pytest

from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Unavailable
from gateway.domain.times import system_clock
from gateway.replication.backends.interface import Refused
from gateway.replication.health import replica_health
from gateway.replication.litestream import Litestream
from gateway.replication.manifest import folder_of
from gateway.replication.ownership import Ownership
from tests.support.programs import wait_for
from tests.support.replicas import notes, write

QUICK = {"replica_takeover": timedelta(seconds=2)}


def checkpoint_while_litestream_is_away(first):
    """Return what the store holds, and what a restore gives."""
    with first.command() as db:
        write(db, "replicated", padding=200_000)
    with closing(SqliteDatabase(first.files.store, checkpoints=False)) as outsider:
        write(outsider, "checkpointed", padding=20_000)
        outsider.run("PRAGMA wal_checkpoint(RESTART)")
        outsider.run("PRAGMA user_version = 1")
    with first.serving() as db:
        assert not db.replica.behind
        return notes(db), first.replicated_notes()


def test_a_checkpoint_while_litestream_is_away_loses_nothing(machine):
    held, restored = checkpoint_while_litestream_is_away(machine())
    assert restored == held == ["replicated", "checkpointed"]


def test_without_the_wal_check_that_checkpoint_leaves_a_gap(machine, monkeypatch):
    monkeypatch.setattr("gateway.replication.replicator.can_resume", lambda files: True)
    restored = None
    with suppress(Unavailable):  # The gap may also make the restored store malformed.
        _, restored = checkpoint_while_litestream_is_away(machine())
    assert restored != ["replicated", "checkpointed"]


def start_a_fresh_store_on_a_replica(machine):
    with machine().serving() as db:
        write(db, "precious")
    with machine("fresh", url=None).command():
        pass
    with machine("fresh").serving():
        pass


def test_a_fresh_store_is_refused_by_a_replica_that_holds_another(machine):
    with pytest.raises(Refused, match="holds a different store"):
        start_a_fresh_store_on_a_replica(machine)
    assert machine().replicated_notes() == ["precious"]


def test_without_the_ownership_check_the_fresh_store_becomes_the_latest(machine, monkeypatch):
    monkeypatch.setattr(Ownership, "_must_be_compared", lambda self, manifest: False)
    start_a_fresh_store_on_a_replica(machine)
    assert machine().replicated_notes() == []


def twins(machine, url):
    """Two homes with the same store."""
    first, second = machine(url=url, **QUICK), machine("second", url=url, **QUICK)
    with first.serving() as db:
        write(db, "shared")
    shutil.copytree(first.settings.home, second.settings.home)
    return first, second


def test_a_second_writer_is_kept_out_and_says_so(machine, each_url):
    first, second = twins(machine, each_url)
    with first.serving() as db, second.command() as other:
        write(other, "second's")
        write(db, "first's")
        assert (db.replica.behind, other.replica.behind) == (False, True)
        with pytest.raises(Refused):
            write(other, "second's again")
    assert any("is running and holds the lease" in line for line in second.said)
    assert first.replicated_notes() == ["shared", "first's"]


def test_without_the_lease_two_writers_both_succeed_and_one_is_lost(machine, folder_url):
    first, second = twins(machine, folder_url)
    replica = first.backend.litestream_config(folder_of(1))
    for each in (first, second):
        with closing(SqliteDatabase(each.files.store, checkpoints=False)) as db:
            write(db, each.settings.home.name)
            litestream = Litestream(each.settings, replica)
            assert litestream.sync(30)
            litestream.stop()
    restored = []
    with suppress(Unavailable, apsw.Error):  # The mixture may not even be a store.
        restored = first.replicated_notes()
    assert not {"first", "second"} <= set(restored)


def litestream_status(machine):
    with closing(HTTPConnection("litestream")) as connection:
        connection.sock = socket(AF_UNIX)
        connection.sock.connect(str(machine.files.state().socket))
        connection.request("GET", "/list")
        return json.load(connection.getresponse())["databases"][0]["status"]


@pytest.mark.slow
def test_an_outage_shows_as_lag_even_with_no_writes(machine, s3):
    first = machine(url=s3.url(), replica_timeout=timedelta(seconds=1), **QUICK)
    with first.serving():
        s3.down()
        wait_for(lambda: replica_health(first.settings, system_clock).lag > 2)
        assert replica_health(first.settings, system_clock).state == "behind"
        s3.up()
        wait_for(lambda: replica_health(first.settings, system_clock).state == "ok")


@pytest.mark.slow
def test_without_our_own_gauge_an_outage_looks_healthy(machine, s3):
    first = machine(url=s3.url(), replica_timeout=timedelta(seconds=1), replica_takeover=timedelta(hours=1))
    with first.serving() as db:
        s3.down()
        write(db, "stranded")
        assert db.replica.behind
        assert litestream_status(first) == "replicating"
        s3.up()
