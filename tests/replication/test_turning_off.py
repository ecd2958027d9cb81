"""A store that had a replica warns until a person confirms that it should have none."""

import shutil

import pytest

from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.times import system_clock
from gateway.replication.health import replica_health
from gateway.replication.opening import turn_off
from tests.support.desk import Desk
from tests.support.replicas import write


@pytest.fixture
def first(machine):
    first = machine()
    with first.serving() as db:
        write(db, "replicated")
    return first


def test_every_start_and_write_warns_until_it_is_confirmed(first, machine):
    without = machine(url=None)
    for _ in range(2):
        with without.serving() as db:
            write(db, "note")
            assert db.replica.behind
    assert ["no longer go to" in line for line in without.said] == [True, True]
    health = replica_health(without.settings, system_clock)
    assert (health.state, health.url, health.lag > 0) == ("off", first.settings.replica_url, True)
    with without.serving() as db:
        assert turn_off(without.settings) == first.settings.replica_url
        write(db, "note")
        assert not db.replica.behind
    assert replica_health(without.settings, system_clock) is None


def test_setting_the_url_again_ends_the_warning_and_replicates_what_was_missed(first, machine):
    with machine(url=None).serving() as db:
        write(db, "missed")
    with first.serving():
        assert first.replicated_notes() == ["replicated", "missed"]
    assert replica_health(first.settings, system_clock).state == "ok"


def test_it_cannot_be_confirmed_while_replication_is_on(first, machine):
    with pytest.raises(Invalid, match="still set"):
        turn_off(first.settings)
    with first.serving(), pytest.raises(Unavailable, match="being replicated"):
        turn_off(machine(url=None).settings)


@pytest.mark.parametrize("url_in", ["the shell", "--from"])
def test_doctor_warns_after_a_restore_whose_url_was_not_kept(
    machine, folder_url, tmp_path, monkeypatch, url_in
):
    desk, without = Desk(tmp_path, monkeypatch), machine(url=None)
    desk.set(home=without.settings.home, replica_url=folder_url, embedding_model="off")
    desk.run("remember", "A note")
    shutil.rmtree(without.settings.home)
    if url_in == "the shell":
        desk.run("restore")
    desk.set(replica_url="")
    if url_in == "--from":
        desk.run("restore", "--from", folder_url)
    with without.serving():
        pass

    def warned():
        return "no longer go to" in desk.run("doctor").stdout

    assert warned()
    assert "no longer go to" in desk.run("replica", "status").stdout
    assert "not yet replicated" in desk.run("remember", "Another").stderr
    assert "not yet replicated" not in desk.run("recall", "note").stderr
    desk.run("replica", "off")
    assert not warned()
