"""Codes, tokens, refreshing and revocation."""

import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.domain.principal import Grant
from tests.support.oauth import PASSWORD, REDIRECT, App, Person, field, query_of


def refusal(response):
    return response.status_code, response.json().get("error")


DEAD = (400, "invalid_grant")


def test_a_code_earns_short_lived_tokens(person, app, clock):
    response = app.exchange(app.code(person))
    tokens = response.json()
    assert (tokens["token_type"], tokens["expires_in"], tokens["scope"]) == (
        "Bearer",
        3600,
        "memory offline_access",
    )
    assert response.headers["cache-control"] == "no-store"
    assert app.works(tokens)
    clock.advance(hours=1)
    assert 'error="invalid_token"' in app.send(tokens).headers["www-authenticate"]
    assert app.works(app.refresh(tokens).json())


def test_a_code_needs_its_verifier_redirect_application_and_resource(http, person, app):
    code = app.code(person)
    assert refusal(app.exchange(code, code_verifier="v" * 43)) == DEAD
    assert refusal(app.exchange(code, code_verifier=None)) == (400, "invalid_request")
    assert refusal(app.exchange(code, redirect_uri=REDIRECT + "2")) == DEAD
    assert refusal(app.exchange(code, client_id=App(http).client_id)) == DEAD
    assert refusal(app.exchange(code, resource="https://other.test/mcp")) == (400, "invalid_target")
    assert refusal(app.refresh({"refresh_token": code})) == DEAD
    assert app.exchange(code).status_code == 200


def test_the_redirect_need_not_be_repeated_but_must_be_the_one_that_was_used(person, app):
    assert app.exchange(app.code(person), redirect_uri=None).status_code == 200
    code = query_of(person.allow(app.url(redirect_uri=None)))["code"]
    assert refusal(app.exchange(code, redirect_uri="https://other.test/")) == DEAD
    assert app.exchange(code).status_code == 200


def test_the_resource_may_be_spelled_as_it_was_typed(person, app, public_url):
    tokens = app.connect(person)
    for ending in ("/mcp", "/mcp/", "", "/", ":443/mcp"):
        assert app.refresh(tokens, resource=public_url + ending).status_code == 200
    assert refusal(app.refresh(tokens, resource=public_url + "/other")) == (400, "invalid_target")


def test_scopes_that_mean_nothing_here_are_dropped(person, app):
    tokens = app.exchange(query_of(person.allow(app.url(scope="openid admin")))["code"]).json()
    assert tokens["scope"] == app.refresh(tokens, scope="openid admin").json()["scope"] == "memory"


def test_a_code_that_is_never_used_expires_and_takes_its_client_with_it(services, owner, person, app, clock):
    app.connect(person, name="used")
    code = app.code(person, name="unused")
    clock.advance(minutes=5)
    assert refusal(app.exchange(code)) == DEAD
    services.oauth.grants.sweep()
    states = {client.name: client.state(clock()) for client in services.clients.every(owner)}
    assert states == {"used": "active", "unused": "revoked"}


def test_a_code_used_twice_revokes_what_it_earned(person, app):
    code = app.code(person)
    tokens = app.exchange(code).json()
    assert refusal(app.exchange(code)) == DEAD
    assert not app.works(tokens)


@pytest.mark.parametrize("method", ["client_secret_post", "client_secret_basic"])
def test_an_application_with_a_secret_must_show_it(http, person, method):
    app = App(http, token_endpoint_auth_method=method)
    code = app.code(person)
    for wrong in ({"client_secret": None}, {"client_secret": "é"}, {"auth": (app.client_id, "wrong")}):
        assert refusal(app.exchange(code, **wrong)) == (401, "invalid_client")
    basic = {"auth": (app.client_id, app.secret)} if method.endswith("basic") else {}
    assert app.works(app.exchange(code, **basic).json())


def test_an_unknown_application_gets_the_401_on_which_claude_registers_again(http):
    assert refusal(App(http, "forgotten").refresh({"refresh_token": "x"})) == (401, "invalid_client")


@pytest.mark.parametrize("database_url", [None])
def test_a_malformed_token_request_gets_an_oauth_error(http, app):
    start = f"client_id={app.client_id}&grant_type="
    bodies = ["", "\xff\0", "{}", start + "password", start + '"é', start + "refresh_token", "a=b&" * 99]
    bodies += [start + "refresh_token&refresh_token=a&refresh_token=b", start + "authorization_code&code=%00"]
    for body in bodies:
        for path in ("/oauth/token", "/oauth/revoke"):
            status, error = refusal(http.post(path, content=body, headers={"Authorization": "Basic !"}))
            assert status in (400, 401), body
            assert error
    assert refusal(app.post("/oauth/token")) == (400, "invalid_request")


def test_five_refreshes_at_once_and_another_80_s_later_keep_the_client_signed_in(person, app, clock):
    first = app.connect(person)
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(lambda _: app.refresh(first).raise_for_status().json(), range(5)))
    clock.advance(seconds=80)
    answers.append(app.refresh(first).raise_for_status().json())
    assert len({first["refresh_token"], *(tokens["refresh_token"] for tokens in answers)}) == 7
    assert all(map(app.works, answers))
    clock.advance(hours=2)
    assert app.works(app.refresh(answers[2]).json())


def test_a_refresh_token_used_after_its_grace_revokes_the_grant(services, owner, person, app, clock):
    stolen = app.connect(person)
    current = app.refresh(stolen).json()
    clock.advance(seconds=121)
    assert refusal(app.refresh(stolen)) == refusal(app.refresh(current)) == DEAD
    assert not app.works(current)
    assert services.clients.named(owner, "Notes").revoked


def test_a_copy_made_within_the_grace_is_found_out_later(person, app, clock):
    first = app.connect(person)
    ours, theirs = app.refresh(first).json(), app.refresh(first).json()
    clock.advance(hours=1)
    ours = app.refresh(ours).json()
    clock.advance(minutes=5)
    assert refusal(app.refresh(theirs)) == DEAD
    assert not app.works(ours)


def test_a_grant_lasts_as_long_as_it_is_refreshed(person, app, clock):
    tokens = app.connect(person)
    for _ in range(2):
        clock.advance(days=89)
        tokens = app.refresh(tokens).raise_for_status().json()
    clock.advance(days=90)
    assert refusal(app.refresh(tokens)) == DEAD


def test_a_grant_is_set_and_revoked_like_any_client(services, owner, person, app, clock):
    tokens = app.connect(person)
    services.clients.change(owner, "Notes", read_only=True)
    assert app.call(tokens, "remember", content="No.").failed
    services.clients.change(owner, "Notes", expires=clock())
    assert refusal(app.refresh(tokens)) == DEAD
    services.clients.change(owner, "Notes", expires=None)
    assert app.works(tokens)
    services.clients.revoke(owner, "Notes")
    assert not app.works(tokens)
    assert refusal(app.refresh(tokens)) == DEAD


def test_revoking_an_access_token_ends_it_and_a_refresh_token_ends_the_grant(person, app):
    tokens = app.connect(person)
    assert app.post("/oauth/revoke", token=tokens["access_token"]).status_code == 200
    assert not app.works(tokens)
    tokens = app.refresh(tokens).json()
    assert (
        app.post("/oauth/revoke", token=tokens["refresh_token"], token_type_hint="other").status_code == 200
    )
    assert not app.works(tokens)
    assert refusal(app.refresh(tokens)) == DEAD


def test_extending_an_expired_grant_does_not_revive_what_its_application_revoked(
    services, owner, person, app, clock
):
    tokens = app.connect(person)
    services.clients.change(owner, "Notes", expires=clock())
    assert app.post("/oauth/revoke", token=tokens["refresh_token"]).status_code == 200
    assert services.clients.named(owner, "Notes").revoked


def test_an_application_can_neither_use_nor_revoke_anothers_tokens(services, owner, http, person, app):
    tokens, other = app.connect(person), App(http)
    laptop = services.clients.add(owner, "laptop", Grant()).token
    assert refusal(other.refresh(tokens)) == DEAD
    for token in (tokens["access_token"], tokens["refresh_token"], laptop):
        assert refusal(other.post("/oauth/revoke", token=token)) == DEAD
    assert other.post("/oauth/revoke", token="unknown").status_code == 200
    assert app.works(tokens)
    assert app.works({"access_token": laptop})


def test_an_access_token_is_only_a_bearer_for_its_own_resource(open_with, visit, http, person, app):
    tokens = app.connect(person)
    assert http.post(f"/mcp/{tokens['access_token']}", json={}).status_code == 404
    assert not app.works({"access_token": tokens["refresh_token"]})
    for method, path in (("GET", "/api/context"), ("POST", "/api/vault/index")):
        refused = http.request(method, path, headers={"Authorization": f"Bearer {tokens['access_token']}"})
        assert (refused.status_code, refused.headers["www-authenticate"]) == (
            401,
            'Bearer error="invalid_token"',
        )
    with open_with(public_url="https://moved.example.test") as moved:
        app.http = visit(moved, "https://moved.example.test")
        assert not app.works(tokens)


def test_each_step_of_a_flow_may_reach_another_node(open_with, visit, public_url, person, app):
    with open_with(public_url=public_url) as second:
        other = visit(second)
        csrf = field(person.http.get("/signin"), "csrf")
        other.cookies = person.http.cookies
        other.post("/signin", data={"csrf": csrf, "username": "owner", "password": PASSWORD})
        person.http.cookies = other.cookies
        form = {"csrf": field(person.http.get(app.url()), "csrf"), "name": "Notes", "decision": "allow"}
        tokens = app.exchange(query_of(other.post(app.url(), data=form).headers["location"])["code"]).json()
        app.http = other
        assert app.works(app.refresh(tokens).json())


@pytest.mark.parametrize("database_url", [None])
def test_no_secret_of_a_flow_reaches_the_disk_or_the_log(home, http, person, caplog):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.WARNING, "httpx2")
    caplog.handler.setLevel(logging.DEBUG)
    Person(http, name=PASSWORD).sign_in()
    app = App(http, token_endpoint_auth_method="client_secret_post")
    code = app.code(person)
    tokens = app.refresh(app.exchange(code).json()).json()
    secrets = [
        PASSWORD,
        app.secret,
        code,
        tokens["access_token"],
        tokens["refresh_token"],
        *http.cookies.values(),
    ]
    kept = caplog.text.encode() + b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"$argon2id$" in kept
    assert [secret for secret in secrets if secret.encode() in kept] == []
