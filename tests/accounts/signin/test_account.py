import re

import pytest

from gateway.domain.errors import Denied
from tests.support.accounts import submit, whoami
from tests.support.oauth import PASSWORD, Person, field
from tests.support.passkeys import Device

NEW = {"password": PASSWORD + " new", "repeated": PASSWORD + " new"}
FIREFOX = "Mozilla/5.0 (Android 15; Linux; rv:140.0) Gecko/140.0 Firefox/140.0"


@pytest.fixture
def change(person):
    person.sign_in()
    return lambda path, **form: submit(person.http, "/account", f"/account/{path}", **form)


@pytest.fixture
def phone(services, visit, person):
    """The owner, signed in in a second browser."""
    phone = Person(visit(services, peer="198.51.100.7"))
    phone.http.headers["user-agent"] = FIREFOX
    phone.sign_in()
    return phone


def test_a_new_password_keeps_this_browser_and_signs_out_the_rest(services, http, change, phone):
    old_session = http.cookies["__Host-memory-gateway-session"]
    assert change("password", **NEW).status_code == 303
    assert (whoami(http), whoami(phone.http), services.signin.person(old_session)) == ("owner", None, None)
    assert phone.sign_in().status_code == 403
    assert phone.sign_in(password=NEW["password"]).status_code == 303


def test_a_users_new_password_does_not_lift_the_limit_on_guessing_anothers(services, visit, change):
    guesser = Person(visit(services), "nobody")
    assert [guesser.sign_in().status_code for _ in range(9)][-1] == 429
    change("password", **NEW)
    assert guesser.sign_in().status_code == 429


def test_every_change_asks_for_a_fresh_sign_in(services, http, person, change, phone, clock):
    clock.advance(minutes=10)
    assert "Sign in again" in http.get("/account").text
    paths = [route.path for route in http.app.routes if route.path.startswith("/account/")]
    asked = {
        change(path.removeprefix("/account/").format(id="password"), **NEW).headers["location"]
        for path in paths
    }
    assert asked == {"/signin?next=%2Faccount%3Fdone%3Dconfirmed&again=1"}
    assert whoami(phone.http) == "owner"
    assert person.sign_in(asked.pop()).headers["location"] == "/account?done=confirmed"
    assert len(services.methods.sessions(services.users.named("owner").user)) == 2
    assert change("password", **NEW).headers["location"] == "/account?done=password"


def test_a_change_does_not_keep_a_session_fresh(http, change, clock):
    clock.advance(minutes=9)
    change("password", **NEW)
    clock.advance(minutes=1)
    assert "Sign in again" in http.get("/account").text


def test_a_user_with_no_password_signs_in_again_with_a_passkey_or_a_link(services, owner, http, clock):
    device = Device()
    http.get(services.signin.link(owner.user_id))
    device.add(http)
    for sign_in in (lambda: device.sign_in(http), lambda: http.get(services.signin.link(owner.user_id))):
        clock.advance(hours=1)
        assert "Sign in again" in http.get("/account").text
        sign_in()
        assert "Sign in again" not in http.get("/account").text


def test_a_session_that_ends_during_a_request_changes_nothing(services, http, change):
    session, _ = services.signin.person(http.cookies["__Host-memory-gateway-session"])
    services.signin.end(session)
    with pytest.raises(Denied):
        services.methods.set_password(session, NEW["password"])


def test_sessions_are_listed_and_ended_one_by_one_or_all_at_once(http, change, phone):
    listed = http.get("/account")
    assert re.search(r"Firefox on Android.*?198\.51\.100\.7", listed.text, re.DOTALL)
    for form in ({"session": field(listed, "session")}, {}):
        change("sessions/end", **form)
        assert (whoami(http), whoami(phone.http)) == ("owner", None)
        phone.sign_in()


def test_nobody_touches_anothers_session_or_passkey(services, http, visit, change, phone):
    Device().add(http)
    [passkey] = services.users.named("owner").methods.passkeys
    services.users.add("guest", PASSWORD)
    guest = Person(visit(services), "guest")
    guest.sign_in()
    submit(guest.http, "/account", "/account/sessions/end", session=field(http.get("/account"), "session"))
    assert submit(guest.http, "/account", f"/account/methods/{passkey.id}/remove").status_code == 404
    assert (whoami(phone.http), services.users.named("owner").methods.passkeys) == ("owner", [passkey])


def test_the_last_way_in_cannot_be_removed(services, http, change, phone):
    assert "only way" in change("methods/password/remove").text
    assert whoami(phone.http) == "owner"
    Device().add(http)
    assert change("methods/password/remove").status_code == 303
    assert (whoami(phone.http), phone.sign_in().status_code) == (None, 403)
    [passkey] = services.users.named("owner").methods.passkeys
    assert "only way" in change(f"methods/{passkey.id}/remove").text


def test_the_time_zone_is_set_checked_and_cleared(services, owner, change):
    change("timezone", zone="asia/tokyo")
    assert "Europe/Lisbon" in change("timezone", zone="Lisbonn").text.partition("data-problem")[2][:200]
    assert services.timezones.chosen(owner) == "Asia/Tokyo"
    change("timezone", zone=" ")
    assert services.timezones.chosen(owner) is None
