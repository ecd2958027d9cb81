"""Every tool and route is tried with no credential, a revoked one, read-only, another scope and another user."""

import pytest
from starlette.routing import Route

from gateway.domain.principal import Grant
from gateway.mcp.catalog import TOOLS
from gateway.mcp.tool import Effect
from tests.support.access import EVERYTHING, MARK, SCOPE, Private
from tests.support.oauth import App, Person, field

pytestmark = pytest.mark.slow
# For what does not rest on the store's own filters.
one_engine = pytest.mark.parametrize("database_url", [None])

# All that may answer with no credential. A new route is closed unless it is added here.
PUBLIC = (
    *("/health", "/ready", "/signin", "/signin/link"),
    *("/signin/passkey", "/signin/passkey/options", "/signin/oidc", "/signin/oidc/callback"),
    *(f"/signin/invitation{way}" for way in ("", "/password", "/passkey", "/passkey/options", "/oidc")),
    *("/oauth/register", "/oauth/token", "/oauth/revoke", "/oauth/authorize"),
    *("/api", "/api/", "/api/docs", "/api/openapi.json"),
)
# A read may note what it delivered, in which session, and which folder follows the store.
BOOKKEEPING = ("deliveries ", "sessions ", "session_uses ", "vault_folders ")


@pytest.fixture
def private(services, call):
    return Private(services, call)


@pytest.fixture
def routes(http):
    assert [route.path for route in http.app.routes if not isinstance(route, Route)] == ["/static/{version}"]
    return [route for route in http.app.routes if isinstance(route, Route)]


@pytest.fixture
def closed(routes):
    return [one for one in routes if one.path not in PUBLIC and not one.path.startswith("/.well-known/")]


@pytest.fixture
def api(closed):
    return [route for route in closed if route.path.startswith("/api/")]


@pytest.fixture
def pages(closed):
    return [route for route in closed if not route.path.startswith(("/api/", "/mcp", "/signout"))]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def sign_in(services, http, person):
    http.get(services.signin.link(person.user_id))
    return {"X-CSRF-Token": field(Person(http).open(App(http).url()), "csrf")}


def is_turned_away(response):
    to_sign_in = response.status_code == 303 and response.headers["location"].startswith("/signin?")
    return to_sign_in or response.status_code in (401, 404, 429)


def trespasses(private, http, probes, headers):
    """The names of the probes that read or changed anything private."""
    found, kept = set(), private.rows()
    known = set(kept)
    for probe in probes:
        response = probe.send(http, **headers)
        assert response.status_code < 500, probe
        assert "failed unexpectedly" not in response.text, probe
        unasked = [id for id in private.ids if id not in f"{probe.path} {probe.options}"]
        if MARK in response.text.lower() or any(id in response.text for id in unasked):
            found.add(f"read by {probe.name}")
        if probe.method != "GET":
            rows = private.rows()
            if kept - rows or any(id in row for row in rows - known for id in private.ids):
                found.add(f"changed by {probe.name}")
            kept, known = kept & rows, rows
    return found


@one_engine
@pytest.mark.parametrize("credential", ["none", "revoked", "expired", "revoked grant"])
def test_nothing_closed_answers_without_a_live_credential(
    services, owner, private, http, visit, closed, person, app, clock, credential
):
    token = services.clients.add(owner, "ended", Grant(**EVERYTHING), clock()).token
    if credential == "revoked":
        services.clients.change(owner, "ended", expires=None)
        services.clients.revoke(owner, "ended")
    elif credential == "revoked grant":
        token = app.connect(person)["access_token"]
        services.clients.revoke(owner, "Notes")
    http.cookies.clear()
    headers = {} if credential == "none" else bearer(token)
    probes = [*private.calls(), *private.calls(f"/mcp/{token}"), *private.visits(closed)]
    before = private.rows()
    one_each = {(probe.name, probe.path.startswith("/mcp/")): probe for probe in probes}.values()
    assert [probe.name for probe in one_each if not is_turned_away(probe.send(http, **headers))] == []
    assert private.rows() == before


@one_engine
def test_what_is_public_shows_nothing_private(private, http, routes, closed):
    public = [route for route in routes if route not in closed]
    assert trespasses(private, http, private.visits(public), {}) == set()


@one_engine
def test_a_token_opens_no_page_and_a_session_no_endpoint(services, owner, private, http, closed, pages):
    headers = bearer(private.credential.token)
    by_name = {probe.name: probe for probe in private.visits(pages)}
    assert [name for name, probe in by_name.items() if not is_turned_away(probe.send(http, **headers))] == []
    headers = sign_in(services, http, owner)
    endpoints = [route for route in closed if route.path.startswith(("/api/", "/mcp"))]
    assert [
        one.name for one in private.visits(endpoints) if not is_turned_away(one.send(http, **headers))
    ] == []


@one_engine
def test_no_page_changes_anything_without_the_csrf_token(services, owner, private, http, pages):
    sign_in(services, http, owner)
    changes = {probe.name: probe for probe in private.visits(pages) if probe.method != "GET"}
    assert {probe.send(http).status_code for probe in changes.values()} == {403}


@one_engine
def test_a_read_only_client_changes_nothing(services, owner, private, http, api):
    headers = bearer(services.clients.add(owner, "reader", Grant(read_only=True, **EVERYTHING)).token)
    before = private.rows()
    for probe in [*private.calls(), *private.visits(api)]:
        response = probe.send(http, **headers)
        if probe.name in TOOLS and TOOLS[probe.name].effect is not Effect.READ:
            assert "read-only" in response.text, probe
    assert [row for row in private.rows() ^ before if not row.startswith(BOOKKEEPING)] == []


def test_another_scope_reaches_nothing_private(services, owner, private, http, api):
    grant = Grant(scopes=("global", SCOPE + "-not", SCOPE[:-1]), **EVERYTHING)
    headers = bearer(services.clients.add(owner, "neighbour", grant).token)
    assert trespasses(private, http, [*private.calls(), *private.visits(api)], headers) == set()


def test_another_user_reaches_nothing_private(services, stranger, private, http, api):
    headers = bearer(services.clients.add(stranger, "insider", Grant(**EVERYTHING)).token)
    assert trespasses(private, http, [*private.calls(), *private.visits(api)], headers) == set()


def test_another_users_pages_reach_nothing_private(services, stranger, private, http, pages):
    headers = sign_in(services, http, stranger)
    assert trespasses(private, http, private.visits(pages), headers) == set()


@one_engine
class TestTheProbesWouldBeNoticed:
    """With the right credential the same requests do get through, so the tests above are not empty."""

    def test_tools(self, private, http):
        order = {name: at for at, name in enumerate(TOOLS) if TOOLS[name].effect is not Effect.READ}
        # Reads first, and then update and forget last, while there is still something to read or change.
        probes = sorted(private.calls(), key=lambda probe: -order.get(probe.name, len(TOOLS)))
        found = trespasses(private, http, probes, bearer(private.credential.token))
        readers = ("initialize", "tools/list", "recall", "get", "review", "session_start", "search_code")
        assert {f"read by {name}" for name in readers} <= found
        writers = ("forget", "feedback", "relate", "guide_practice", "guide_distill", "session_end")
        assert {f"changed by {name}" for name in writers} <= found

    def test_rest(self, private, http, api):
        found = trespasses(private, http, private.visits(api), bearer(private.credential.token))
        assert {"read by GET /api/context", "read by POST /api/vault/pages"} <= found
        assert {"changed by DELETE /api/code", "changed by POST /api/vault/edit"} <= found
        assert {
            "read by GET /api/memories",
            "read by GET /api/conversations/search",
            "read by POST /api/hook",
        } <= found

    def test_pages(self, services, owner, private, http, pages):
        probes = sorted(private.visits(pages), key=lambda probe: probe.method != "GET")
        found = trespasses(private, http, probes, sign_in(services, http, owner))
        assert {"read by GET /memories/{id}", "changed by POST /clients/{id}/revoke"} <= found
        assert {"read by GET /bulk", "read by GET /activity/{id}", "read by GET /conversations/{id}"} <= found
        assert {"changed by POST /bulk", "changed by POST /conversations/forget"} <= found
