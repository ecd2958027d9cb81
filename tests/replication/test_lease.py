import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psutil
import pytest
from botocore.client import BaseClient

from gateway.domain.errors import Unavailable
from gateway.domain.times import system_clock
from gateway.replication import lease as leases
from gateway.replication.backends.interface import Refused
from gateway.replication.health import replica_health
from gateway.replication.lease import Lease, wait_until_free
from gateway.replication.lineage import LogPosition
from gateway.replication.manifest import read_manifest
from tests.support.programs import wait_for
from tests.support.replicas import litestream_of, notes, write

QUICK = {"replica_takeover": timedelta(seconds=2), "replica_timeout": timedelta(seconds=1)}


@pytest.fixture
def backend(machine, each_url):
    return machine(url=each_url).backend


def take(backend, holder, seconds=3600):
    return Lease(backend, read_manifest(backend), holder, seconds)


def wait(backend, holder, said=None, standby=False):
    notify = (said if said is not None else []).append
    return wait_until_free(backend, holder, check=lambda manifest: None, notify=notify, standby=standby)


def test_of_gateways_that_saw_the_same_manifest_only_one_gets_the_lease(backend):
    current = read_manifest(backend)
    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(Lease, backend, current, f"holder-{number}", 60) for number in range(6)]
    assert [type(each.exception()) for each in tries].count(Unavailable) == 5


def test_the_same_home_and_anyone_after_a_release_need_not_wait(backend):
    lease, said = take(backend, "first"), []
    wait(backend, "first", said)
    lease.release(LogPosition())
    wait(backend, "second", said)
    assert said == []


def test_a_dead_holder_is_waited_out_and_then_cannot_renew(backend):
    dead = take(backend, "first", 0.3)
    current = wait(backend, "second")
    with pytest.raises(Unavailable, match="not renewed in time"):
        dead.check()
    Lease(backend, current, "second", 60)
    with pytest.raises(Refused, match="took over"):
        dead.write()


def test_a_standby_waits_for_a_live_holder_to_end(machine):
    backend, said = machine().backend, []
    lease = take(backend, "first", 1.5)
    lease.start_renewing(lambda: None)
    with ThreadPoolExecutor() as pool:
        standby = pool.submit(wait, backend, "second", said, standby=True)
        wait_for(lambda: len(said) == 2)
        assert "stands by" in said[1]
        assert not standby.done()
        lease.release(LogPosition())
        assert standby.result().manifest.holder is None


def test_a_renewal_whose_answer_was_lost_does_not_cost_the_lease(backend):
    lease = take(backend, "first")
    before = lease._version
    lease.write()
    lease._version = before
    lease.write()
    assert read_manifest(backend).manifest.beat == lease.manifest.beat


def test_a_lease_ends_while_the_machine_sleeps(machine, monkeypatch):
    lease, later = take(machine().backend, "first", 60), time.time() + 61
    monkeypatch.setattr(leases.time, "time", lambda: later)
    with pytest.raises(Unavailable, match="not renewed in time"):
        lease.check()


@pytest.mark.slow
def test_a_holder_that_cannot_renew_stops_litestream_and_resumes_if_nobody_came(machine, s3):
    first = machine(url=s3.url(), **QUICK)
    with first.serving() as db:
        s3.down()
        wait_for(lambda: not litestream_of(psutil.Process()))
        write(db, "during")
        assert db.replica.behind
        s3.up()
        wait_for(lambda: not db.replica.behind)
        assert first.replicated_notes() == ["during"]


@pytest.mark.slow
def test_a_holder_that_was_replaced_refuses_writes_and_keeps_its_store(machine, s3):
    first = machine(url=s3.url("replaced"), **QUICK)
    second = machine("second", url=s3.url("replaced", through=s3.relay()))
    with first.serving() as db:
        write(db, "shared")
        wait_for(lambda: not db.replica.behind)
        s3.down()
        write(db, "stranded")
        with second.serving() as successor:
            write(successor, "successor's")
            s3.up()
            wait_for(lambda: replica_health(first.settings, system_clock).state == "refused")
            with pytest.raises(Refused, match=r"took over.*store is kept.*export"):
                write(db, "refused")
            with first.command() as beside, pytest.raises(Refused):
                write(beside, "refused")
            assert notes(db) == ["shared", "stranded"]
    with pytest.raises(Refused, match="older than its replica"), first.serving():
        pass
    assert second.replicated_notes() == ["shared", "successor's"]


@pytest.mark.slow
@pytest.mark.parametrize("header", ["IfMatch", "IfNoneMatch"])
def test_a_store_that_ignores_conditions_is_refused_unless_the_lease_is_off(machine, s3, monkeypatch, header):

    def careless(client, operation, arguments):
        arguments.pop(header, None)
        return real(client, operation, arguments)

    real, url = BaseClient._make_api_call, s3.url()
    monkeypatch.setattr(BaseClient, "_make_api_call", careless)
    with (
        pytest.raises(Refused, match=r"ignores conditional writes.*REPLICA_LEASE"),
        machine(url=url).serving(),
    ):
        pass
    first = machine(url=url, replica_lease=False)
    with first.serving() as db:
        write(db, "note")
    shutil.rmtree(first.settings.home)
    with first.serving() as db:
        assert notes(db) == ["note"]


@pytest.mark.slow
def test_a_store_that_refuses_quoted_etags_keeps_a_lease(machine, s3, monkeypatch):
    def bare_only(client, operation, arguments):
        if '"' in arguments.get("IfMatch", ""):
            arguments["IfMatch"] = "never-matches"
        return real(client, operation, arguments)

    real, first = BaseClient._make_api_call, machine(url=s3.url())
    monkeypatch.setattr(BaseClient, "_make_api_call", bare_only)
    with first.serving() as db:
        write(db, "note")
        assert not db.replica.behind
    assert (first.replicated_notes(), first.manifest.holder) == (["note"], None)
