"""Registration, and client ID metadata documents."""

import pytest

from gateway.accounts.oauth import applications, documents
from gateway.accounts.oauth.applications import Applications
from gateway.domain.errors import Unavailable
from gateway.domain.principal import Brief
from tests.support.oauth import REDIRECT, App

CURSOR = [
    "cursor://anysphere.cursor-mcp/oauth/callback",
    "https://www.cursor.com/agents/mcp/oauth/callback",
    "http://localhost:8787/callback",
]
DOCUMENT_URL = "https://app.test/oauth/client.json"
CALLBACK = "https://chatgpt.com/connector_platform_oauth_redirect"


class Publisher:
    """Stands in for the fetch, which has tests of its own."""

    def __init__(self):
        self.fetches = 0
        self.document = {
            "client_id": DOCUMENT_URL,
            "client_name": "ChatGPT",
            "redirect_uris": [CALLBACK],
            "token_endpoint_auth_method": "private_key_jwt",
            "token_endpoint_auth_methods_supported": ["private_key_jwt", "none"],
        }

    def __call__(self, url):
        self.fetches += 1
        if self.document is None:
            raise Unavailable("The client's metadata document answered 404. Try again later.")
        return self.document


@pytest.fixture
def publisher(services):
    publisher = Publisher()
    services.oauth.applications = Applications(services.core, publisher)
    return publisher


@pytest.fixture
def published(http, publisher):
    return App(http, DOCUMENT_URL, CALLBACK)


def register(http, **metadata):
    return http.post("/oauth/register", json={"redirect_uris": [REDIRECT]} | metadata)


def test_cursors_three_redirects_are_accepted_and_each_works(http, person):
    for redirect in CURSOR:
        app = App(http, redirect=redirect, redirect_uris=CURSOR)
        assert person.allow(app.url()).startswith(redirect + "?code=")


def test_grant_types_that_are_not_offered_are_left_out(http):
    extra = ["urn:ietf:params:oauth:grant-type:device_code", "urn:ietf:params:oauth:grant-type:jwt-bearer"]
    response = register(http, grant_types=["authorization_code", "refresh_token", *extra], logo_uri="x")
    assert response.status_code == 201
    assert response.json()["grant_types"] == ["authorization_code", "refresh_token"]


@pytest.mark.parametrize("database_url", [None])
def test_a_bad_registration_is_told_its_fault(http):
    redirects = [[], ["javascript://x/%0aalert(1)"], ["http://app.test/cb"], [REDIRECT] * 17, REDIRECT, [1]]
    for uris in redirects:
        response = register(http, redirect_uris=uris)
        assert (response.status_code, response.json()["error"]) == (400, "invalid_redirect_uri")
    others = [
        register(http, grant_types=["client_credentials"]),
        register(http, response_types=["token"]),
        register(http, token_endpoint_auth_method="private_key_jwt"),
        register(http, token_endpoint_auth_method=["none"]),
        register(http, client_name="n" * 257),
        register(http, client_name={}.fromkeys("a")),
        *(http.post("/oauth/register", content=body) for body in (b"", b"[]", b"\xff{", b"9" * 5000)),
    ]
    assert {(one.status_code, one.json()["error"]) for one in others} == {(400, "invalid_client_metadata")}
    assert "16 kB" in register(http, padding="x" * 17_000).text


def test_a_name_is_cleaned_and_stays_text(http, person):
    body = '{"redirect_uris": ["%s"], "client_name": "<b>N\\u202eo\\u0000tes\\ud800</b>"}' % REDIRECT  # noqa: UP031
    client_id = http.post("/oauth/register", content=body).json()["client_id"]
    page = person.open(App(http, client_id).url()).text
    assert "&lt;b&gt;Notes" in page
    assert "<b>" not in page


def test_registration_is_rate_limited_for_each_address(services, http, visit, clock):
    assert [register(http).status_code for _ in range(31)] == [201] * 30 + [429]
    assert register(http).headers["retry-after"] == "60"
    assert register(visit(services, peer="192.0.2.2")).status_code == 201
    clock.advance(minutes=1)
    assert register(http).status_code == 201


def test_only_unused_registrations_expire(services, http, person, app, clock):
    unused, tokens = App(http), app.connect(person)
    clock.advance(days=1)
    assert person.open(unused.url()).status_code == 400
    services.oauth.grants.sweep()
    assert app.refresh(tokens).status_code == 200
    with services.core.db.read() as tx:
        assert tx.column("SELECT id FROM oauth_applications") == [app.client_id]


def test_the_oldest_unused_registration_makes_room(services, http, person, app, clock, monkeypatch):
    monkeypatch.setattr(applications, "UNUSED_KEPT", 2)
    app.connect(person)
    apps = [app, *(clock.advance(seconds=1) or App(http) for _ in range(3))]
    known = [bool(services.oauth.applications.find(one.client_id)) for one in apps]
    assert known == [True, False, True, True]


def test_a_document_that_prefers_private_key_jwt_and_also_lists_none_is_accepted(person, published):
    assert "published by <strong>app.test" in person.open(published.url()).text
    tokens = published.connect(person)
    assert published.works(published.refresh(tokens).json())


def test_a_grant_for_chatgpt_has_briefings_off(services, owner, person, published, app):
    published.connect(person)
    app.connect(person)
    briefs = {client.name: client.grant.brief for client in services.clients.every(owner)}
    assert briefs == {"ChatGPT": Brief.OFF, "Notes": Brief.PINNED}


def test_a_stranger_cannot_make_the_gateway_fetch_anything(http, published, publisher):
    assert http.get(published.url()).headers["location"].startswith("/signin")
    assert published.exchange("a code").status_code == 401
    assert publisher.fetches == 0


@pytest.mark.parametrize(
    "change",
    [
        {"client_id": "https://other.test/client.json"},
        {"token_endpoint_auth_methods_supported": []},
        {"token_endpoint_auth_method": None, "token_endpoint_auth_methods_supported": ["private_key_jwt"]},
        {"token_endpoint_auth_method": "client_secret_post"},
        {"redirect_uris": ["data:text/html,x"]},
    ],
)
def test_a_bad_document_gets_a_page_and_no_redirect(person, published, publisher, change):
    publisher.document |= change
    assert person.open(published.url()).status_code == 400


def test_a_document_is_read_again_each_hour_and_its_last_good_copy_is_kept(
    person, published, publisher, clock
):
    published.connect(person)
    assert publisher.fetches == 1
    document, publisher.document = publisher.document, None
    clock.advance(days=2)
    assert published.works(published.connect(person))
    publisher.document = document | {"redirect_uris": [REDIRECT]}
    assert person.open(published.url()).status_code == 400


def test_the_real_fetch_runs_from_a_request(http, person, monkeypatch):
    async def download(url, address):
        return Publisher().document if address == "checked" else None

    monkeypatch.setattr(documents, "public_address", lambda host: "checked")
    monkeypatch.setattr(documents, "download", download)
    assert person.allow(App(http, DOCUMENT_URL, CALLBACK).url()).startswith(CALLBACK + "?code=")
