"""From an invitation to two users' assistants in one project: Chromium, a real `serve` and a real provider."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.accounts import gateway_with_provider, sign_in_at_provider
from tests.support.browser import PHONE, press, sees
from tests.support.callback import listening_callback
from tests.support.oauth import App, query_of
from tests.support.passkeys import virtual_authenticator
from tests.support.sharing import HERON, SHARED

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)


@pytest.fixture
def server(home):
    with gateway_with_provider(home) as running:
        yield running
        assert "Traceback" not in running.output


@pytest.fixture
def redirect():
    with listening_callback() as uri:
        yield uri


def sign_in_as_owner(page, server):
    page.goto(re.search(r"http\S+", server.run("dashboard", "--no-open").stdout)[0])


def test_an_invited_user_joins_a_project_and_keeps_the_rest_private(page, server, redirect):
    virtual_authenticator(page)
    page.set_viewport_size(PHONE)
    laptop = server.add_client("laptop")["token"]
    server.call(laptop, "remember", content="Heron's staging server listens on port 8080.", scope=HERON)
    server.call(laptop, "remember", content="The owner's home server is under the stairs.")
    invitation = server.json("user", "invite", "sam")["url"]

    sign_in_as_owner(page, server)
    press(page, "Sharing")
    page.get_by_label("Scope").fill(HERON)
    page.get_by_label("User").fill("sam")
    page.get_by_label("Writer under review").check()
    press(page, "Offer")
    sees(page, "They see nothing until they accept")
    press(page, "Sign out")

    page.goto(invitation)
    press(page, "Create a passkey")
    press(page, "Link an account")
    sign_in_at_provider(page, "sam")
    sees(page, "sam@example.test")
    press(page, "Sign out")
    page.goto(server.url + "/sharing")
    press(page, "Use a passkey")
    press(page, "See the offer")
    expect(page.get_by_text("You have no clients yet")).to_be_hidden()
    page.get_by_label("Tie it to a project").fill("work/heron")
    press(page, "Accept")
    sees(page, "Accepted.")
    press(page, "Sign out")

    app = App(server.http, redirect=redirect)
    page.goto(server.url + app.url())
    press(page, "Continue with")
    sees(page, "Signed in as sam")
    press(page, "Allow")
    page.wait_for_url(f"{redirect}?*")
    tokens = app.exchange(query_of(page.url)["code"]).raise_for_status().json()

    app.call(tokens, "remember", content="Sam's own server is in the attic.")
    app.call(tokens, "remember", content="Heron's build server runs at night.", scope=SHARED)
    briefing = app.call(tokens, "get_context", scope="work/heron")
    assert "port 8080" in briefing
    assert "at night" not in server.call(laptop, "recall", query="server")

    sign_in_as_owner(page, server)
    press(page, "Inbox")
    sees(page, "sam/Notes")
    press(page, "Approve")
    sees(page, "Approved")
    owners, sams = server.call(laptop, "recall", limit=10), app.call(tokens, "recall", limit=10)
    assert [(one["scope"], one.attributes.get("author"), one["source"]) for one in owners.blocks] == [
        (HERON, "sam", "Notes"),
        ("global", None, "laptop"),
        (HERON, None, "laptop"),
    ]
    assert [(one["scope"], one.attributes.get("author"), one["source"]) for one in sams.blocks] == [
        (SHARED, "sam", "Notes"),
        ("global", None, "Notes"),
        (SHARED, "owner", "laptop"),
    ]
    assert "attic" not in owners
    assert "stairs" not in sams

    press(page, "Sharing")
    press(page, f"{HERON} with sam")
    sees(page, "sam/Notes added")
    press(page, "Remove from this scope")
    sees(page, "What they wrote stays")
    assert app.call(tokens, "recall").bodies == ["Sam's own server is in the attic."]
    assert "at night" in server.call(laptop, "recall", query="build server")
