"""What a restore does to passkeys, linked accounts and invitations."""

from contextlib import closing, contextmanager

import pytest
from starlette.testclient import TestClient

from gateway.accounts.signin.records import Identity
from gateway.accounts.sql import credentials
from gateway.app import open_services
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.records import new_id
from gateway.domain.times import system_clock
from gateway.replication.backups.snapshots import back_up
from gateway.replication.restore import Restorer
from gateway.settings import Settings
from gateway.web.site import site
from tests.support.accounts import accept_with_password, submit
from tests.support.oauth import PASSWORD, Person
from tests.support.passkeys import Device
from tests.support.site import PUBLIC_URL


class Install:
    def __init__(self, folder):
        self.folder = folder
        self.settings = Settings(home=folder / "home", embedding_model=None, public_url=PUBLIC_URL)

    @contextmanager
    def open(self, user=None):
        with open_services(self.settings) as services:
            http = TestClient(site(services), PUBLIC_URL, follow_redirects=False)
            if user:
                http.get(services.signin.link(services.clients.person(user).user_id))
            yield services, http

    def back_up(self, name):
        with self.open() as (services, _):
            back_up(services.core.db, self.folder / name)
        return self.folder / name

    def restore(self, backup):
        return Restorer(self.settings, system_clock, lambda line: None, credentials).from_file(backup)

    def accepts(self, *devices):
        with self.open() as (_, http):
            http.get("/signin")
            return [device.sign_in(http).status_code == 303 for device in devices]


@pytest.fixture
def install(tmp_path):
    install = Install(tmp_path)
    with install.open() as (services, _):
        services.users.set_password("owner", "the owner's passphrase")
        services.users.add("sam")
    return install


def link_account(services, name):
    """As the provider's callback does."""
    user = services.users.named(name).user
    session, _ = services.signin.person(
        services.signin.with_link(services.signin.link(user.id).partition("=")[2])
    )
    identity = Identity(
        id=new_id(),
        user_id=user.id,
        name="",
        issuer="https://id.test",
        subject_hash="1",
        created=system_clock(),
    )
    services.methods.add(session, identity)
    return identity


def test_removed_methods_stay_removed_and_later_ones_stay_through_any_order_of_restores(install):
    kept, removed, later = Device(), Device(), Device()
    before = install.back_up("before.db")
    with install.open("sam") as (services, http):
        kept.add(http)
        removed.add(http, name="Lost")
        identity = link_account(services, "sam")
    during = install.back_up("during.db")
    with install.open("sam") as (services, http):
        [lost] = [one for one in services.users.named("sam").methods.passkeys if one.name == "Lost"]
        for method in (lost, identity):
            submit(http, "/account", f"/account/methods/{method.id}/remove")
        later.add(http)
        relinked = link_account(services, "owner")
    for backup in (during, during, before, during):
        assert install.restore(backup).gone == []
        assert install.accepts(kept, removed, later) == [True, False, True]
        with install.open() as (services, _):
            assert [account.methods.identities for account in services.users.every()] == [[relinked], []]


def test_a_removed_users_passkey_stays_dead(install):
    device = Device()
    with install.open("sam") as (_, http):
        device.add(http)
    backup = install.back_up("backup.db")
    with install.open() as (services, _):
        services.users.remove("sam")
    for _ in range(2):
        install.restore(backup)
        assert install.accepts(device) == [False]


def test_a_used_invitation_and_the_password_that_it_replaced_stay_dead(install):
    device = Device()
    with install.open() as (services, http):
        accept_with_password(http, services.users.invite("sam").url)
        invitation = services.users.invite("sam").url
    backup = install.back_up("backup.db")
    with install.open() as (_, http):
        device.accept(http, invitation)
    install.restore(backup)
    with install.open() as (_, http):
        assert http.get(invitation).status_code == Person(http, "sam").sign_in().status_code == 403
    assert install.accepts(device) == [True]


def test_a_cancelled_invitation_is_carried_over_even_where_sessions_are_kept(install):
    """That is so when the latest replica is restored, and the store at hand is ahead of it."""
    with install.open() as (services, _):
        services.users.invite("sam")
    backup = install.back_up("backup.db")
    with install.open() as (services, _), closing(SqliteDatabase(backup)) as restored:
        services.users.cancel_invitation("sam", by=services.clients.person())
        with services.core.db.read() as reference, restored.write() as target:
            credentials.carry_over(reference, target, system_clock())
            assert target.rows("SELECT * FROM signins") == []


def test_a_store_from_before_passkeys_still_serves_as_the_reference(install):
    device = Device()
    with install.open("sam") as (_, http):
        device.add(http)
    backup = install.back_up("backup.db")
    with install.open() as (services, _):
        services.users.set_password("owner", PASSWORD)
        with services.core.db.write() as tx:
            tx.script(
                "DROP TABLE passkeys; DROP TABLE identities; DELETE FROM changes WHERE action LIKE 'passkey%'"
            )
    install.restore(backup)
    with install.open() as (_, http):
        assert Person(http).sign_in().status_code == 303
    assert install.accepts(device) == [True]


def test_with_no_store_to_ask_it_lists_the_passkeys_that_are_valid_again(install, tmp_path):
    with install.open("sam") as (_, http):
        Device().add(http, name="Phone")
    assert Install(tmp_path / "other").restore(install.back_up("backup.db")).valid_again == [
        "sam's passkey Phone"
    ]
