import os
from datetime import timedelta

import pytest

from gateway.accounts.sql import credentials
from gateway.db.database import moment
from gateway.domain.times import format_time, system_clock
from gateway.replication.health import replica_health
from gateway.replication.restore import Restorer
from gateway.replication.state import Verification
from tests.support.desk import Desk
from tests.support.programs import wait_for
from tests.support.replicas import notes, write

AHEAD = timedelta(days=40)


def ahead():
    return system_clock() + AHEAD


def soon(url):
    """A moment after every write so far. Some stores keep times only to the second."""
    then = system_clock() + timedelta(seconds=1.1 if url.startswith("s3") else 0.02)
    wait_for(lambda: system_clock() > then)
    return then


def restore(machine, at):
    restored = Restorer(machine.settings, system_clock, machine.said.append, credentials).from_replica(at=at)
    with machine.command() as db:
        return restored, notes(db)


def start_once_ahead(machine, url):
    with machine(url=url).serving() as db:
        write(db, "before")
    with machine(url=url, clock=ahead).command() as db:
        write(db, "ahead", clock=ahead)


def date_files_ahead(folder):
    """As Litestream would have, under the same clock."""
    for path in folder.rglob("*.ltx"):
        os.utime(path, (ahead().timestamp(),) * 2)


def test_a_recent_time_gives_the_recent_state_after_the_clock_is_corrected(machine, each_url, tmp_path):
    start_once_ahead(machine, each_url)
    date_files_ahead(tmp_path / "disk" / "replica" / "00000002")
    first, began = machine(url=each_url), system_clock()
    with first.command() as db:
        write(db, "corrected")
    restored, held = restore(first, soon(each_url))
    assert held == ["before", "ahead", "corrected"]
    assert began < restored.last_change < system_clock()


def test_a_generation_dated_in_the_future_is_used_if_its_files_are_not(machine, each_url):
    start_once_ahead(machine, each_url)
    assert restore(machine(url=each_url), soon(each_url))[1] == ["before", "ahead"]


def test_an_older_state_is_never_passed_off_as_the_time_asked_for(machine, folder_url, tmp_path, monkeypatch):
    start_once_ahead(machine, folder_url)
    date_files_ahead(tmp_path / "disk" / "replica" / "00000002")
    first = machine()
    with first.command() as db, db.read() as tx:
        before = tx.value("SELECT at FROM changes WHERE subject_id = 'before'")
    desk = Desk(tmp_path, monkeypatch)
    desk.set(home=first.settings.home, replica_url=folder_url)
    done = desk.run("restore", "--at", format_time(soon(folder_url)))
    assert "00000002 was written under a wrong clock" in done.stderr
    assert f"its last change, at {format_time(moment(before))}" in done.stdout


def test_changes_from_before_the_time_that_a_restore_lacks_are_counted(machine, folder_url):
    first = machine()
    with first.command() as db:
        write(db, "replicated")
    with machine(url=None).command() as db:
        write(db, "not", "replicated")
    assert restore(first, soon(folder_url))[0].missing_changes == 2


@pytest.mark.slow
def test_a_verification_dated_in_the_future_does_not_put_off_the_next(machine):
    first = machine(replica_verify_interval=timedelta(seconds=1))
    with first.serving():
        first.files.save_verification(Verification(passed_at=ahead()))
        wait_for(lambda: replica_health(first.settings, system_clock).verified_at < system_clock())
