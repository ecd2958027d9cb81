"""Sign-in and consent in Chromium, over HTTPS, with an application that listens on loopback."""

import pytest

from tests.support.browser import PHONE, fits_its_width
from tests.support.callback import BlankPage, listening_callback
from tests.support.https import behind_caddy
from tests.support.oauth import PASSWORD, App, query_of

pytestmark = pytest.mark.slow


class Callback(BlankPage):
    """Sends the browser on to another host, as the callbacks of web applications do."""

    def send_status(self):
        onward = self.path.startswith("/callback")
        self.send_response(302 if onward else 200)
        self.send_header("Location", f"http://localhost:{self.server.server_port}/done{self.path}")


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    with behind_caddy(tmp_path_factory.mktemp("https")) as proxied:
        proxied.gateway.run("user", "add", "guest", input=PASSWORD)
        proxied.gateway.run("remember", "Standup is at nine.", "--scope", "work", "--user", "guest")
        yield proxied


@pytest.fixture
def app(proxied):
    with listening_callback(Callback) as redirect, proxied.client() as http:
        name = "<img src=x onerror=alert(1)>" + "W" * 80
        yield App(http, redirect=redirect, client_name=name)


def sign_in(page, password=PASSWORD):
    page.get_by_label("User name").fill("guest")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_a_person_signs_in_and_lets_an_app_in_on_a_phone(page, proxied, app):
    page.set_viewport_size(PHONE)
    page.goto(proxied.url + app.url(state="s" * 2000))
    assert fits_its_width(page)
    sign_in(page, "not the password")
    assert "do not match" in page.get_by_role("alert").inner_text()
    assert "403" in page.problems.pop()
    sign_in(page)
    page.wait_for_url("**/oauth/authorize?*")
    assert "<img src=x" in page.get_by_role("heading").inner_text()
    assert fits_its_width(page)
    page.get_by_label("Name").fill("Phone")
    page.get_by_label("Review its writes").check()
    page.get_by_label("work", exact=True).check()
    with page.expect_response(lambda response: response.request.method == "POST") as posted:
        page.get_by_role("button", name="Allow").click()
    assert posted.value.status == 303
    page.wait_for_url("**/done/callback?*")
    answer = query_of(page.url)
    assert (answer["state"], answer["iss"]) == ("s" * 2000, proxied.url)
    stored = app.call(app.exchange(answer["code"]).json(), "remember", content="Lunch is at noon.").blocks[0]
    assert (stored["source"], stored["scope"], stored["status"]) == ("Phone", "work", "pending")
    assert all(cookie["secure"] and cookie["httpOnly"] for cookie in page.context.cookies())


def test_a_person_can_sign_out_come_back_and_refuse(page, proxied, app):
    page.goto(proxied.url + app.url())
    sign_in(page)
    page.get_by_role("button", name="Sign out").click()
    sign_in(page)
    page.get_by_label("Read only").check()
    assert page.get_by_label("Review its writes").is_hidden()
    page.get_by_label("Name").clear()
    page.get_by_role("button", name="Deny").click()
    page.wait_for_url("**/done/callback?error=access_denied*")
