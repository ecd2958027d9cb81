"""Invitations, passkeys and an OpenID provider in Chromium, against a real `serve`."""

import pytest
from playwright.sync_api import expect

from gateway.app import open_services
from gateway.settings import Settings
from tests.support.accounts import gateway_with_provider, sign_in_at_provider
from tests.support.browser import PHONE, press, sees
from tests.support.oauth import PASSWORD, App
from tests.support.passkeys import virtual_authenticator

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with gateway_with_provider(tmp_path_factory.mktemp("accounts") / "home") as running:
        yield running
        assert "Traceback" not in running.output


@pytest.fixture
def store(server):
    with open_services(Settings(**server.settings)) as services:
        yield services


def age_sessions(store):
    with store.core.db.write() as tx:
        tx.execute("UPDATE signins SET verified = 0")


def test_an_invited_user_signs_in_both_ways_and_connects_an_app(page, server, store):
    virtual_authenticator(page)
    page.set_viewport_size(PHONE)
    page.goto(store.signin.link(store.clients.person().user_id))
    press(page, "owner")
    press(page, "Users")
    page.get_by_label("User name").fill("Sam")
    press(page, "Invite")
    sees(page, "Send sam this link")
    invitation = page.locator("#invitation pre").inner_text()
    press(page, "Sign out")

    page.goto(invitation)
    sees(page, "Your user name is sam")
    press(page, "Create a passkey")
    sees(page, "Signed in as sam")
    press(page, "Add a passkey")
    sees(page, "already has a passkey")
    press(page, "Link an account")
    sign_in_at_provider(page, "sam")
    sees(page, "sam@example.test")

    app = App(server.http)
    for way in ("Use a passkey", "Continue with"):
        press(page, "Sign out")
        page.goto(server.url + app.url())
        press(page, way)
        sees(page, "Let Notes use your memory?")
        sees(page, "Signed in as sam")


def test_a_user_with_only_a_linked_account_signs_in_again_to_add_a_passkey(page, server, store):
    virtual_authenticator(page)
    page.goto(server.json("user", "invite", "kim")["url"])
    press(page, "Continue with")
    sign_in_at_provider(page, "kim")
    sees(page, "Signed in as kim")
    age_sessions(store)
    page.get_by_label("Name of the passkey").fill("Work laptop")
    press(page, "Add a passkey")
    sees(page, "Confirm that you are kim")
    press(page, "Continue with")
    sign_in_at_provider(page, "kim")
    page.get_by_label("Name of the passkey").fill("Work laptop")
    press(page, "Add a passkey")
    sees(page, "Work laptop")

    age_sessions(store)
    page.reload()
    expect(page.get_by_role("button", name="Set password")).to_be_disabled()
    press(page, "Sign in again")
    press(page, "Use a passkey")
    expect(page.get_by_role("button", name="Set password")).to_be_enabled()


def test_the_account_page_offers_the_browsers_time_zone(page, store):
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    page.goto(store.users.invite(store.users.add("lee").name).url)
    for label in ("New password", "Repeat it"):
        page.get_by_label(label).fill(PASSWORD)
    press(page, "Set password")
    press(page, "Use this browser's")
    sees(page, "Time zone saved")
    assert store.timezones.chosen(store.clients.person("lee")) in ("Asia/Kolkata", "Asia/Calcutta")
    expect(page.get_by_role("button", name="Use this browser's")).to_be_hidden()
