import shutil
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta

import apsw
import pytest
from starlette.testclient import TestClient

from gateway.accounts import passwords
from gateway.accounts.sql import clients, credentials, users
from gateway.accounts.tokens import digest
from gateway.app import open_services
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import GatewayError, Invalid, NotFound, Unavailable
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.domain.times import system_clock
from gateway.replication.backends.interface import Refused
from gateway.replication.backups.snapshots import back_up
from gateway.replication.restore import Restorer
from gateway.settings import Settings
from gateway.web.site import site
from tests.support.oauth import PASSWORD, App, Person
from tests.support.programs import need, wait_for


@dataclass
class Install:
    settings: Settings
    said: list = field(default_factory=list)

    def open(self, **options):
        return open_services(self.settings, notify=self.said.append, **options)

    @property
    def restore(self):
        return Restorer(self.settings, system_clock, self.said.append, credentials)

    def remember(self, content):
        with self.open() as services:
            services.memories.remember(services.clients.person(), Draft(content=content))

    def add(self, name, user=None):
        with self.open() as services:
            return services.clients.add(services.clients.person(user), name, Grant()).token

    def back_up(self, target):
        with self.open() as services:
            back_up(services.core.db, target)
        return target

    def contents(self, **options):
        with self.open(**options) as services, services.core.db.read() as tx:
            return tx.column("SELECT content FROM memories ORDER BY seq")

    def accepts(self, *tokens):
        with self.open() as services, services.core.db.read() as tx:
            holders = [clients.holder(tx, digest(token)) for token in tokens]
        return [bool(holder) and not holder[0].revoked for holder in holders]


@pytest.fixture
def install(tmp_path):
    def make(name="home", url=None, **settings):
        if url:
            need("litestream")
        return Install(Settings(home=tmp_path / name, replica_url=url, embedding_model=None, **settings))

    return make


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


def test_a_backup_restores_and_the_store_it_replaces_is_kept(install, backup):
    home = install()
    home.remember("Before")
    home.back_up(backup)
    home.remember("After")
    restored = home.restore.from_file(backup)
    assert (restored.memories, home.contents()) == (1, ["Before"])
    again = home.restore.from_file(restored.set_aside)
    assert home.contents() == ["Before", "After"]
    assert again.set_aside != restored.set_aside


def test_a_backup_is_one_private_file_and_replaces_nothing_unasked(install, backup):
    home = install()
    home.back_up(backup)
    assert sorted(path.name for path in backup.parent.iterdir()) == ["backup.db", "home"]
    assert backup.stat().st_mode & 0o077 == 0
    with home.open() as services:
        db = services.core.db
        for target, overwrite in [
            (backup, False),
            (db.path, True),
            (backup.parent, True),
            (backup / "x", True),
        ]:
            with pytest.raises(GatewayError):
                back_up(db, target, overwrite=overwrite)
        assert back_up(db, backup, overwrite=True) == 0


def test_a_backup_has_nothing_of_an_unfinished_write(install, backup):
    home = install()
    home.remember("Committed")
    with home.open() as services, services.core.db.write() as tx:
        tx.execute("DELETE FROM memories")
        assert back_up(services.core.db, backup) == 1


def foreign_database(path, _):
    with closing(apsw.Connection(str(path))) as connection:
        connection.execute("CREATE TABLE migrations (name); INSERT INTO migrations VALUES ('theirs')")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path, good: None,
        lambda path, good: path.mkdir(),
        lambda path, good: path.write_bytes(b""),
        lambda path, good: path.write_text('{"content": "an export"}\n'),
        lambda path, good: path.write_bytes(good[: len(good) // 2]),
        lambda path, good: path.write_bytes(good[:8192] + b"\xff" * 8192 + good[16384:]),
        foreign_database,
    ],
)
def test_a_bad_file_is_refused_and_changes_nothing(install, backup, tmp_path, spoil):
    home = install()
    home.remember("Kept")
    spoil(tmp_path / "bad", home.back_up(backup).read_bytes())
    with pytest.raises(GatewayError, match="bad"):
        home.restore.from_file(tmp_path / "bad")
    assert home.contents() == ["Kept"]


def test_a_damaged_store_is_set_aside_too(install, backup):
    home = install()
    home.add("laptop")
    home.back_up(backup)
    (home.settings.home / "memory.db").write_bytes(b"damaged" * 1000)
    restored = home.restore.from_file(backup)
    assert restored.set_aside.read_bytes() == b"damaged" * 1000
    assert restored.valid_again == ["owner/laptop"]


def test_a_restore_needs_the_home_to_itself(install, backup):
    home = install()
    home.back_up(backup)
    with home.open(), pytest.raises(Unavailable, match="to itself"):
        home.restore.from_file(backup)


def test_a_restore_keeps_revocations_rotations_and_limits(install, backup):
    home = install()
    kept, revoked, rotated, limited = map(home.add, ("kept", "revoked", "rotated", "limited"))
    home.back_up(backup)
    with home.open() as services:
        owner = services.clients.person()
        services.clients.revoke(owner, "revoked")
        new = services.clients.rotate(owner, "rotated").token
        services.clients.change(owner, "limited", read_only=True)
    later = home.add("revoked")
    for _ in range(2):
        restored = home.restore.from_file(backup)
        assert home.accepts(kept, revoked, rotated, new, limited, later) == [1, 0, 0, 1, 1, 0]
        assert restored.carried_over == ["owner/limited", "owner/revoked", "owner/rotated"]
        assert restored.valid_again == []
    with home.open() as services:
        assert services.clients.named(services.clients.person(), "limited").grant.read_only


def test_a_restore_gives_a_removed_user_and_an_old_password_no_way_in(install, backup):
    home = install()
    with home.open() as services:
        services.users.add("guest", "a passphrase for the guest")
    token = home.add("laptop", "guest")
    home.back_up(backup)
    with home.open() as services:
        services.users.remove("guest")
        services.users.set_password("owner", "a passphrase set later")
        present = services.users.named("owner").user.password_hash
    home.restore.from_file(backup)
    assert home.accepts(token) == [False]
    with home.open() as services, services.core.db.read() as tx:
        assert {user.name: user.password_hash for user in users.every(tx)} == {
            "owner": present,
            "guest": None,
        }


def test_with_no_store_to_ask_it_lists_what_is_valid_again(install, backup):
    home = install()
    home.add("laptop")
    assert install("other").restore.from_file(home.back_up(backup)).valid_again == ["owner/laptop"]


def test_with_no_store_the_replica_tells_what_was_revoked(install, backup, folder_url):
    home = install(url=folder_url)
    token = home.add("laptop")
    home.back_up(backup)
    with home.open() as services:
        services.clients.revoke(services.clients.person(), "laptop")
    shutil.rmtree(home.settings.home)
    assert home.restore.from_file(backup).valid_again == []
    assert home.accepts(token) == [False]


def test_an_older_store_does_not_undo_the_replicas_rotation(install, folder_url, tmp_path):
    home = install(url=folder_url)
    old = home.add("laptop")
    shutil.copytree(home.settings.home, tmp_path / "stale")
    with home.open() as services:
        new = services.clients.rotate(services.clients.person(), "laptop").token
    stale = install("stale", folder_url)
    stale.restore.from_replica()
    assert stale.accepts(old, new) == [False, True]


def test_after_a_restore_to_a_time_the_server_starts_and_later_restores_find_it(install, each_url):
    home = install(url=each_url)
    home.remember("Before")
    # Some stores keep times only to the second.
    then = system_clock() + timedelta(seconds=1.1 if each_url.startswith("s3") else 0.02)
    wait_for(lambda: system_clock() > then)
    home.remember("After")
    present = system_clock()
    assert home.restore.from_replica(at=then).replicated
    assert home.contents(serving=True) == ["Before"]
    shutil.rmtree(home.settings.home)
    assert home.contents(serving=True) == ["Before"]
    home.restore.from_replica(at=present)
    assert home.contents() == ["Before", "After"]


def test_a_restore_in_an_outage_reaches_the_replica_later(install, backup, folder_url, tmp_path):
    home = install(url=folder_url)
    home.remember("Before")
    home.back_up(backup)
    home.remember("After")
    (tmp_path / "disk").rename(tmp_path / "away")
    assert install().restore.from_file(backup).replicated is False
    (tmp_path / "away").rename(tmp_path / "disk")
    assert home.contents(serving=True) == install("next", folder_url).contents() == ["Before"]


@pytest.mark.parametrize("folder", ["", "/00000001"])
def test_a_new_machine_restores_from_a_url_and_leaves_the_replica_alone(
    install, folder_url, tmp_path, folder
):
    install(url=folder_url).remember("Note")
    manifest = (tmp_path / "disk" / "replica" / "replica.json").read_bytes()
    fresh = install("fresh")
    assert fresh.contents() == []
    assert "restore --from" in fresh.said[0]
    assert fresh.restore.from_replica(folder_url + folder).replicated is None
    assert (tmp_path / "disk" / "replica" / "replica.json").read_bytes() == manifest
    assert install("fresh", folder_url).contents(serving=True) == ["Note"]


@pytest.mark.slow
def test_one_generation_in_a_bucket_restores_too(install, s3):
    install(url=s3.url("whole")).remember("Note")
    assert install("fresh").restore.from_replica(s3.url("whole/00000001")).memories == 1


def test_a_store_that_was_refused_as_older_can_be_kept_on_purpose(install, folder_url, tmp_path):
    home = install(url=folder_url)
    home.remember("Before")
    shutil.copytree(home.settings.home, tmp_path / "stale")
    home.remember("After")
    stale = install("stale", folder_url)
    with pytest.raises(Refused):
        stale.contents(serving=True)
    stale.restore.from_file(tmp_path / "stale" / "memory.db")
    assert stale.contents(serving=True) == install("next", folder_url).contents() == ["Before"]


def test_a_restore_does_not_replace_another_stores_replica_or_a_running_gateways(install, backup, folder_url):
    home = install(url=folder_url, replica_takeover=timedelta(seconds=2))
    home.remember("Note")
    install("other").back_up(backup)
    with pytest.raises(Refused, match="different store"):
        install("other", folder_url).restore.from_file(backup)
    with home.open(serving=True), pytest.raises(Refused, match="holds the lease"):
        install("third", folder_url).restore.from_replica()


def test_a_time_or_url_with_no_replica_is_an_error(install, folder_url):
    home = install(url=folder_url)
    with pytest.raises(NotFound, match="no replica at"):
        home.restore.from_replica()
    home.remember("Note")
    for days, cause in [(-1, "reaches back to"), (1, "future")]:
        with pytest.raises(Invalid, match=cause):
            home.restore.from_replica(at=system_clock() + timedelta(days=days))


def test_a_backup_from_an_earlier_release_is_upgraded_and_one_from_a_later_is_refused(install, backup):
    home = install()
    home.back_up(backup)
    with closing(SqliteDatabase(backup)) as db:
        db.run("DROP TABLE read_pairs; DROP TABLE suggestions; DELETE FROM migrations WHERE number = 4")
    home.restore.from_file(backup)
    with closing(SqliteDatabase(home.settings.home / "memory.db")) as db:
        assert db.run("SELECT * FROM read_pairs") == []
    with closing(SqliteDatabase(backup)) as db:
        db.run("INSERT INTO migrations VALUES (9999)")
    with pytest.raises(Unavailable, match="newer release"):
        home.restore.from_file(backup)


@pytest.mark.parametrize("since", ["refreshed", "token revoked", "grant revoked"])
def test_a_restore_revives_no_oauth_token(install, backup, monkeypatch, since):
    monkeypatch.setattr(passwords, "_MEMORY_KIB", 8)
    home = install(public_url="https://memory.example.test")

    def browser(services):
        return TestClient(site(services), home.settings.public_url, follow_redirects=False)

    with home.open() as services, browser(services) as http:
        services.users.set_password("owner", PASSWORD)
        app = App(http)
        tokens = old = app.connect(Person(http))
        back_up(services.core.db, backup)
        if since == "refreshed":
            tokens = app.refresh(old).json()
        else:
            app.post(
                "/oauth/revoke", token=old["access_token" if since == "token revoked" else "refresh_token"]
            )
    home.restore.from_file(backup)
    with home.open() as services, browser(services) as app.http:
        assert app.works(tokens) == (since == "refreshed")
        assert app.refresh(tokens).is_success == (since != "grant revoked")
