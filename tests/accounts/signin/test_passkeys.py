import json

import pytest

from gateway.accounts.signin import challenges
from tests.support.accounts import submit, whoami
from tests.support.oauth import Person, field
from tests.support.passkeys import Device
from tests.support.secrets import github_token


@pytest.fixture
def device(person):
    person.sign_in()
    device = Device()
    assert device.add(person.http).status_code == 303
    return device


@pytest.fixture
def other(services, visit):
    """A browser that has never signed in."""
    return visit(services)


def test_a_passkey_signs_in_with_no_name_and_goes_on_to_consent(device, other, app):
    signin = other.get(app.url()).headers["location"]
    answer = other.post(signin.replace("/signin", "/signin/passkey"), data=device.assertion(other))
    assert answer.headers["location"] == app.url()
    assert app.works(app.connect(Person(other, password="not asked for")))


@pytest.mark.parametrize("fault", [{"verified": False}, {"origin": "https://other.example.test"}])
def test_a_passkey_needs_this_site_and_a_verified_user(device, http, other, fault):
    assert device.sign_in(other, **fault).status_code == Device().add(http, **fault).status_code == 403
    assert whoami(other) is None


def test_a_passkey_needs_its_own_key_and_user(device, other, stranger):
    for change in ({"key": Device().key}, {"id": Device().id}, {"user_handle": None}):
        copy = Device()
        vars(copy).update(vars(device) | change)
        assert copy.sign_in(other).status_code == 403


def test_a_challenge_works_once_in_its_own_browser_for_ten_minutes(services, visit, device, other, clock):
    form, third = device.assertion(other), visit(services)
    assert (
        third.post("/signin/passkey", data=form | {"csrf": field(third.get("/signin"), "csrf")}).status_code
        == 403
    )
    assert [other.post("/signin/passkey", data=form).status_code for _ in range(2)] == [303, 403]
    form = device.assertion(other)
    clock.advance(minutes=10)
    assert other.post("/signin/passkey", data=form).status_code == 403


def test_a_counter_that_goes_back_is_refused(device, other):
    statuses = []
    for device.count in (5, 5, 4, 6):
        statuses.append(device.sign_in(other).status_code)
    assert statuses == [303, 403, 403, 303]


def test_a_removed_passkey_no_longer_signs_in(services, device, http, other):
    device.sign_in(other)
    [passkey] = services.users.named("owner").methods.passkeys
    Device().add(http)
    submit(http, "/account", f"/account/methods/{passkey.id}/remove")
    assert whoami(other) is None
    assert "was removed" in device.sign_in(other).text


def test_one_passkey_cannot_be_two_users(services, device, other, stranger):
    other.get(services.signin.link(stranger.user_id))
    assert "already signs in" in device.add(other).text


def test_a_name_is_redacted_and_stays_text(services, device, http):
    Device().add(http, name=f"<b>Key</b> {(secret := github_token())}")
    assert "&lt;b&gt;Key" in http.get("/account").text
    assert secret not in str(services.users.named("owner").methods)


@pytest.mark.parametrize("database_url", [None])
def test_a_malformed_answer_is_refused(device, http, other):
    def spoiled(form):
        whole = json.loads(form["credential"])
        parts = [whole | {"response": whole["response"] | {name: "AAAA"}} for name in whole["response"]]
        return ["", "[]", "\0", "[" * 3000, *map(json.dumps, [whole | {"rawId": 1}, *parts])]

    for browser, path, make in (
        (other, "/signin/passkey", lambda: device.assertion(other)),
        (http, "/account/passkeys", lambda: Device().creation(http, "/account", "/account/passkeys")),
    ):
        for credential in spoiled(make()):
            assert browser.post(path, data=make() | {"credential": credential}).status_code == 403, credential


def test_strangers_are_throttled_and_bounded_but_lock_out_no_known_browser(
    services, device, http, other, monkeypatch
):
    monkeypatch.setattr(challenges, "_KEPT", 10)
    form = {"csrf": field(other.get("/signin"), "csrf")}
    assert other.post("/signin/passkey/options").status_code == 403
    statuses = [other.post("/signin/passkey/options", data=form).status_code for _ in range(61)]
    assert statuses == [200] * 60 + [429]
    with services.core.db.read() as tx:
        assert tx.value("SELECT count(*) FROM signin_challenges") == 10
    assert device.sign_in(http).status_code == 303


def test_passkeys_work_at_localhost_on_the_gateways_own_port_and_at_no_ip_address(services, visit, person):
    for url, offered in (("localhost:8765", True), ("localhost:9999", False), ("127.0.0.1:8765", False)):
        local = Person(visit(services, f"http://{url}"))
        assert ("Add a passkey" in local.open("/account").text) == offered
        assert submit(local.http, "/account", "/account/passkeys/options").is_success == offered
