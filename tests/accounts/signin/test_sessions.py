import html
import re
from urllib.parse import urlencode

import pytest

from gateway.domain.principal import Grant
from tests.support.oauth import PASSWORD, Person, field


def signed_in(http):
    return http.get("/signin").status_code == 303


def session_cookie(response):
    return next(cookie for cookie in response.headers.get_list("set-cookie") if "session" in cookie)


def test_a_fresh_server_names_the_command_and_cannot_be_claimed(http):
    page = http.get("/signin")
    assert "memory-gateway user passwd owner" in page.text
    assert "<form" not in page.text
    assert http.post("/signin", data={"username": "owner", "password": ""}).status_code == 403
    assert not signed_in(http)


def test_a_user_with_no_password_cannot_sign_in_with_an_empty_one(services, person):
    services.users.add("guest")
    assert person.sign_in(username="guest", password="").status_code == 403


def test_the_cookie_is_secure_over_https(person):
    cookie = session_cookie(person.sign_in(username=" Owner "))
    assert cookie.startswith("__Host-")
    assert {"secure", "httponly", "samesite=lax", "path=/"} <= set(cookie.lower().split("; "))
    assert signed_in(person.http)


def test_the_same_gateway_signs_in_on_plain_loopback(services, person, visit):
    local = Person(visit(services, "http://127.0.0.1:8765"))
    assert "Secure" not in session_cookie(local.sign_in())
    assert signed_in(local.http)


def test_a_wrong_password_and_an_unknown_user_get_the_same_answer(person):
    wrong, unknown = person.sign_in(password="not the password"), person.sign_in(username="no\0body")
    assert (wrong.status_code, unknown.status_code) == (403, 403)
    assert wrong.text.replace("owner", "") == unknown.text.replace("no\0body", "")


def test_signing_in_needs_the_forms_own_token(person):
    assert person.sign_in(csrf="").status_code == 403
    assert person.sign_in(csrf="é").status_code == 403
    assert not signed_in(person.http)


def test_no_page_can_be_framed_or_cached(person, app):
    for page in (person.http.get("/signin"), person.open(app.url()), person.http.get("/oauth/authorize")):
        assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
        assert (page.headers["x-frame-options"], page.headers["cache-control"]) == ("DENY", "no-store")


@pytest.mark.parametrize("name", ["owner", "nobody"])
def test_guesses_are_throttled_for_a_while(person, clock, name):
    statuses = [person.sign_in(username=name, password="a guess").status_code for _ in range(9)]
    assert statuses == [403] * 8 + [429]
    assert person.sign_in(username=name).headers["retry-after"] == "900"
    clock.advance(minutes=15)
    assert person.sign_in().status_code == 303


def test_one_address_cannot_lock_a_user_out_but_many_are_stopped(services, person, visit):
    def guess(number):
        guesser = Person(visit(services, peer=f"2001:db8:{number}::1"), password="a guess")
        return [guesser.sign_in().status_code for _ in range(9)]

    guess(0)
    assert person.sign_in().status_code == 303
    assert all(guess(number).count(403) == 8 for number in range(1, 5))
    assert set(guess(5)) == {429}
    services.users.set_password("owner", PASSWORD)
    assert person.sign_in().status_code == 303


def test_strangers_cannot_lock_out_a_browser_that_has_signed_in_before(services, person, visit, clock):
    services.users.add("guest", PASSWORD)
    guest = Person(visit(services), "guest")
    assert person.sign_in().status_code == guest.sign_in().status_code == 303
    clock.advance(days=15)
    stranger = Person(visit(services), password="a guess")  # Behind one proxy, all share an address.
    assert [stranger.sign_in().status_code for _ in range(9)][-1] == 429
    assert guest.sign_in(username="owner").status_code == 429
    assert person.sign_in().status_code == 303
    clock.advance(days=15)
    assert [person.sign_in(password="a guess").status_code for _ in range(9)] == [403] * 8 + [429]


def test_right_passwords_are_not_throttled(person):
    for _ in range(10):
        person.http.cookies.clear()
        assert person.sign_in().status_code == 303


@pytest.mark.parametrize("database_url", [None])
def test_sign_in_leads_only_to_this_site(person):
    wanted = {"/memories/1?a=b": "/memories/1?a=b"} | dict.fromkeys(
        ["https://other.test/", "//other.test", "/\\other.test", "/\t/other.test", "/a\r\nX: y", ""], "/"
    )
    for given, expected in wanted.items():
        person.http.cookies.clear()
        assert person.sign_in("/signin?" + urlencode({"next": given})).headers["location"] == expected


def test_a_link_works_once(services, owner, http, visit):
    link = services.signin.link(owner.user_id)
    assert http.head(link).status_code == 200
    assert http.get(link).headers["location"] == "/"
    assert signed_in(http)
    again = visit(services).get(link)
    assert again.status_code == 403
    assert "memory-gateway dashboard" in again.text


def test_links_and_sessions_expire(services, owner, http, clock):
    first, second = services.signin.link(owner.user_id), services.signin.link(owner.user_id)
    http.get(first)
    clock.advance(minutes=10)
    assert http.get(second).status_code == 403
    assert signed_in(http)
    clock.advance(days=14)
    assert not signed_in(http)


def test_signing_out_ends_the_session_on_the_server(services, person, app):
    csrf = field(person.open(app.url()), "csrf")
    session = person.http.cookies["__Host-memory-gateway-session"]
    assert person.http.post("/signout").status_code == 403
    assert person.http.post("/signout", headers={"X-CSRF-Token": csrf}).headers["location"] == "/signin"
    assert services.signin.person(session) is None


def test_a_new_password_signs_browsers_out_and_leaves_clients(services, person, app):
    tokens = app.connect(person)
    services.users.set_password("owner", PASSWORD + "!")
    assert not signed_in(person.http)
    assert app.works(tokens)


def test_tokens_sessions_and_links_do_not_stand_in_for_each_other(services, owner, person, app):
    token = services.clients.add(owner, "laptop", Grant()).token
    link = services.signin.link(owner.user_id).partition("=")[2]
    session = services.signin.with_password(services.signin.attempt("owner", ""), PASSWORD)
    assert services.signin.person(token) is None
    assert services.signin.person(link) is None
    assert person.http.get("/signin/link", params={"token": token}).status_code == 403
    assert not app.works({"access_token": session})


def test_no_advice_names_a_command_that_would_act_on_the_owner_instead(services, person):
    services.users.add("guest", PASSWORD)
    pages = person.sign_in(username="guest", password="forgotten").text + person.http.get("/signin/link").text
    assert set(re.findall(r"memory-gateway ([^<`]+)", pages)) == {"user passwd NAME", "dashboard --user NAME"}
    assert field(person.http.get("/signin"), "username") == ""


def test_a_session_that_ends_during_consent_returns_to_the_apps_request(services, person, app):
    csrf = field(person.open(app.url()), "csrf")
    services.users.set_password("owner", PASSWORD)
    refused = person.http.post(app.url(), data={"csrf": csrf, "name": "Notes", "decision": "allow"})
    link = html.unescape(re.search(r'<a href="(.*?)">Sign in', refused.text)[1])
    assert person.sign_in(link).headers["location"] == app.url()
    assert app.works(app.connect(person))


def test_signing_out_of_a_session_that_has_ended_still_leads_on(http, app):
    onward = urlencode({"next": app.url()})
    assert http.post(f"/signout?{onward}").headers["location"] == f"/signin?{onward}"


def test_a_form_from_an_ended_or_replaced_session_links_back_to_its_page(person, public_url):
    def link(referer):
        text = person.http.post("/memories/new", headers={"Referer": referer}).text
        return re.search(r'<a href="(.*?)"', text)[1]

    assert link(f"{public_url}/memories/new?scope=work") == "/signin?next=%2Fmemories%2Fnew%3Fscope%3Dwork"
    person.sign_in()
    assert link(f"{public_url}/memories/new") == "/memories/new"
    assert link(f"{public_url}/account/password") == "/account"
    assert {
        link(referer) for referer in ("https://other.test/a", f"{public_url}//other.test", "http://[")
    } == {"/"}
