"""An app that starts OAuth although it was given a secret URL, as Claude.ai is reported to."""

import logging

import pytest

from gateway.connect.setup import app_credential
from gateway.domain.principal import Grant
from tests.support.oauth import query_of

REMEMBER = {"name": "remember", "arguments": {"content": "Tea at four."}}


@pytest.fixture
def credential(services, owner):
    return services.clients.add(owner, "claude-ai", Grant(read_only=True))


@pytest.fixture
def tokens(http, app, credential):
    sent_back = http.get(app.url(resource=credential.url))
    assert (sent_back.status_code, sent_back.headers["referrer-policy"]) == (303, "no-referrer")
    assert sent_back.headers["location"].startswith(app.redirect)
    assert credential.token not in str(sent_back.headers)
    code = query_of(sent_back.headers["location"])["code"]
    return app.exchange(code, resource=credential.url).raise_for_status().json()


def post(http, url, tokens, **headers):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": REMEMBER}
    return http.post(
        url, json=request, headers={"Authorization": f"Bearer {tokens['access_token']}"} | headers
    )


def test_it_ends_connected_with_no_password_and_within_the_urls_limits(
    caplog, services, owner, http, app, credential, tokens
):
    caplog.set_level(logging.DEBUG, "gateway")
    tokens = app.refresh(tokens, resource=credential.url).raise_for_status().json()
    assert "read-only" in post(http, credential.url, tokens).raise_for_status().text
    assert not app.works(tokens)
    assert [client.name for client in services.clients.every(owner)] == ["claude-ai"]
    with services.core.db.read() as tx:
        rows = [tx.rows(f"SELECT * FROM {table}") for table in tx.tables() if table.startswith("oauth")]
    assert credential.token not in f"{rows}"
    assert credential.token not in str(
        [record for record in caplog.records if record.name.startswith("gateway")]
    )


def test_rotating_the_url_ends_the_connection(services, owner, http, credential, tokens):
    services.clients.rotate(owner, "claude-ai")
    assert post(http, credential.url, tokens).status_code == 404


def test_ending_the_grant_leaves_the_url_working(http, app, credential, tokens):
    assert app.post("/oauth/revoke", token=tokens["refresh_token"]).is_success
    assert app.refresh(tokens).status_code == 400
    assert post(http, credential.url, tokens).is_success


@pytest.mark.parametrize("spoil", [lambda url: url + "x", lambda url: url.replace("memory.", "other.")])
def test_a_wrong_secret_url_is_refused_and_not_passed_on(http, app, credential, spoil):
    refused = http.get(app.url(resource=spoil(credential.url)))
    assert (refused.status_code, refused.headers.get("location")) == (400, None)
    assert credential.token not in refused.text


@pytest.mark.parametrize("origin", ["https://claude.ai", "https://chatgpt.com"])
def test_the_chat_apps_origins_may_call_mcp_and_nothing_else(http, credential, origin):
    for url in (credential.url, "/mcp"):
        answer = post(http, url, {"access_token": credential.token}, Origin=origin)
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, origin)
    assert {http.get(path, headers={"Origin": origin}).status_code for path in ("/", "/api/code")} == {403}


def test_a_url_for_an_app_that_signed_in_starts_with_the_same_limits(services, owner, app, person):
    app.connect(person, name="ChatGPT", access="read-only", scopes="work")
    grant = app_credential(services.clients, owner, "chatgpt", {}).client.grant
    assert (grant.read_only, grant.scopes) == (True, ("work",))
