from contextlib import ExitStack
from datetime import timedelta

import pyrage
import pytest

from gateway.accounts.sql import credentials
from gateway.app import open_services
from gateway.domain.errors import Invalid, Unavailable
from gateway.domain.records import Draft
from gateway.domain.times import system_clock
from gateway.replication.backends.interface import open_backend
from gateway.replication.backups.schedule import backup_jobs
from gateway.replication.restore import Restorer
from gateway.settings import Settings, load_settings
from gateway.system.encryption import Decryptor
from tests.support.gateway import Gateway
from tests.support.programs import wait_for

DAY = timedelta(days=1)
KEY = pyrage.x25519.Identity.generate()
RECIPIENT = str(KEY.to_public())


class Scheduled:
    """A store with one memory, whose backup job runs when the test says."""

    def __init__(self, stack, home, url):
        self.now = system_clock()
        settings = Settings(
            home=home, backup_url=url, backup_encrypt_to=RECIPIENT, backup_keep=2, embedding_model=None
        )
        self.services = stack.enter_context(open_services(settings, clock=lambda: self.now, notify=id))
        self.services.memories.remember(self.services.clients.person(), Draft(content="A private diagnosis"))
        self.backend = open_backend(url, settings)
        [self.job] = backup_jobs(self.services.core)

    def run(self, later=timedelta()):
        """Return the destination's files afterwards."""
        self.now += later
        self.job.run()
        return sorted(self.backend.files())

    def metric(self, name):
        return self.services.metrics.registry.get_sample_value(f"memory_gateway_backup_{name}")


@pytest.fixture
def scheduled(tmp_path):
    with ExitStack() as stack:
        yield lambda url, name="home": Scheduled(stack, tmp_path / name, url)


def test_it_writes_one_each_interval_keeps_the_last_few_and_they_restore(scheduled, each_url, tmp_path):
    store = scheduled(each_url)
    [oldest] = store.run()
    assert store.run(DAY / 2) == [oldest]
    assert len(store.run(DAY / 2)) == 2
    kept = store.run(DAY)
    assert (len(kept), oldest in kept) == (2, False)
    assert store.metric("last_success_timestamp_seconds") == store.now.timestamp()
    content, _ = store.backend.read(kept[-1])
    assert b"diagnosis" not in content
    (tmp_path / "backup.age").write_bytes(content)
    (tmp_path / "key").write_text(str(KEY))
    restorer = Restorer(Settings(home=tmp_path / "new"), system_clock, id, credentials)
    assert restorer.from_file(tmp_path / "backup.age", Decryptor([tmp_path / "key"], str)).memories == 1


def test_it_deletes_only_its_own_stores_backups(scheduled, folder_url, tmp_path):
    [theirs] = scheduled(folder_url, "other").run()
    (tmp_path / "disk" / "replica" / "notes.txt").write_text("Not a backup")
    store = scheduled(folder_url)
    for _ in range(3):
        left = store.run(DAY)
    assert (len(left), {theirs, "notes.txt"} < set(left)) == (4, True)


def test_a_failure_shows_deletes_nothing_and_is_retried_soon(scheduled, folder_url, tmp_path):
    store = scheduled(folder_url)
    store.run()
    before = store.run(DAY)
    (tmp_path / "disk").rename(tmp_path / "away")
    with pytest.raises(Unavailable, match="Cannot reach the backup"):
        store.run(DAY)
    assert (store.metric("failed"), (tmp_path / "disk").exists()) == (1, False)
    (tmp_path / "away").rename(tmp_path / "disk")
    assert store.run(timedelta(minutes=1)) == before
    assert store.run(timedelta(minutes=10)) != before
    assert store.metric("failed") == 0


def test_a_clock_that_was_ahead_neither_stops_backups_nor_pushes_them_out(scheduled, folder_url):
    store = scheduled(folder_url)
    store.run(40 * DAY)
    future = store.run(DAY)
    store.run(-41 * DAY)
    assert set(store.run(DAY)).isdisjoint(future)


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({}, "BACKUP_ENCRYPT_TO"),
        ({"backup_encrypt_to": RECIPIENT, "database_url": "postgresql://x"}, "pg_dump"),
    ],
)
def test_it_is_never_unencrypted_nor_silently_skipped(home, given, remedy):
    with pytest.raises(Invalid, match=remedy):
        load_settings({}, home=home, backup_url="file:///mnt/backups", **given)


@pytest.mark.slow
def test_serve_refuses_a_bad_recipient_and_backs_up_with_a_good_one(home, folder_url, tmp_path):
    schedule = {"backup_url": folder_url, "backup_interval": "1s"}
    refused = Gateway(home, backup_encrypt_to=KEY, **schedule).run("serve", check=False).stderr
    assert ("BACKUP_ENCRYPT_TO is not valid" in refused, str(KEY) in refused) == (True, False)
    with Gateway(home, backup_encrypt_to=RECIPIENT, **schedule) as gateway:
        wait_for(lambda: len(list((tmp_path / "disk").rglob("*.db.age"))) > 1)
        assert "The last scheduled backup" in gateway.run("doctor", check=False).stdout
