"""How a connection starts. Most of these are ways in which other servers were reported to fail."""

import re

import pytest

from gateway.domain.principal import Grant
from gateway.mcp.catalog import TOOLS
from tests.support.oauth import PASSWORD, App, Person, query_of

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
DOCUMENTS = ("/.well-known/oauth-protected-resource", "/.well-known/oauth-authorization-server")


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def token(services, owner):
    return services.clients.add(owner, "laptop", Grant()).token


@pytest.mark.parametrize("host", ["memory.example.test", "memory.example.test:443"])
def test_the_public_host_is_served_over_plain_http_and_told_of_https_only(services, visit, token, host):
    services.users.set_password("owner", PASSWORD)
    proxy = visit(services, "http://memory.example.test")
    proxy.headers["Host"] = host
    assert proxy.post(f"/mcp/{token}", json=PING).status_code == 200
    link = services.signin.link(services.clients.person().user_id)
    texts = [proxy.post("/mcp", json=PING).headers["www-authenticate"], link]
    texts += [proxy.get(path).text for path in DOCUMENTS]
    for text in texts:
        assert set(re.findall(r"\w+://[^/\"]+", text)) == {"https://memory.example.test"}
    entered = proxy.get(link.replace("https:", "http:"))
    assert entered.headers["location"] == "/"
    assert "Secure" in entered.headers["set-cookie"]


@pytest.mark.parametrize("slash", ["", "/"])
def test_the_endpoint_is_served_with_and_without_a_final_slash(http, token, slash):
    assert http.post(f"/mcp/{token}{slash}", json=PING).json()["result"] == {}
    assert (
        http.post(f"/mcp{slash}", json=PING, headers={"Authorization": f"Bearer {token}"}).status_code == 200
    )
    assert http.post(f"/mcp{slash}", json=PING).status_code == 401


@pytest.mark.parametrize("accept", ["application/json", "*/*", None])
def test_any_accept_header_that_allows_json_is_served(http, token, accept):
    del http.headers["Accept"]
    response = http.post(f"/mcp/{token}", json=PING, headers={"Accept": accept} if accept else {})
    assert response.json()["result"] == {}


def test_an_unknown_session_id_is_served(http, token):
    assert http.post(f"/mcp/{token}", json=PING, headers={"Mcp-Session-Id": "unknown"}).json()["result"] == {}


@pytest.mark.parametrize("suffix", ["", "/mcp"])
def test_the_documents_and_the_redirect_name_one_issuer(http, person, app, public_url, suffix):
    resource, server = (http.get(path + suffix).json() for path in DOCUMENTS)
    issuer = query_of(person.allow(app.url()))["iss"]
    assert server["issuer"] == resource["authorization_servers"][0] == issuer == public_url
    assert resource["resource"] == f"{public_url}/mcp"


def test_the_challenge_leads_to_everything_that_claude_and_chatgpt_look_for(http):
    challenge = http.post("/mcp", json=PING).headers["www-authenticate"]
    resource = http.get(re.search('resource_metadata="(.*?)"', challenge)[1]).json()
    server = http.get(resource["authorization_servers"][0] + DOCUMENTS[1]).json()
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["client_id_metadata_document_supported"]
    assert server["authorization_response_iss_parameter_supported"]
    assert "none" in server["token_endpoint_auth_methods_supported"]
    assert "offline_access" in server["scopes_supported"]


def test_a_secret_url_has_no_documents_so_that_no_client_starts_oauth(http, token):
    assert [http.get(f"{path}/mcp/{token}").status_code for path in DOCUMENTS] == [404, 404]


def test_an_application_in_a_web_page_may_call_the_endpoints_but_not_read_the_consent_page(http, app):
    asking = {"Origin": "https://app.test", "Access-Control-Request-Method": "POST"}
    for path in (*DOCUMENTS, "/oauth/register", "/oauth/token", "/oauth/revoke"):
        headers = http.options(path, headers=asking).headers
        assert headers["access-control-allow-origin"] == "*"
        assert "access-control-allow-credentials" not in headers
    assert "access-control-allow-origin" not in http.get(app.url(), headers=asking).headers


@pytest.mark.parametrize("name", TOOLS)
def test_tool_schemas_have_no_references_or_unions_and_every_array_has_items(name):
    def check(schema):
        assert not {"$ref", "$defs", "anyOf", "oneOf", "allOf"} & schema.keys()
        assert isinstance(schema["type"], str)
        for inner in (
            [schema["items"]] if schema["type"] == "array" else schema.get("properties", {}).values()
        ):
            check(inner)

    for schema in filter(None, [TOOLS[name].input_schema, TOOLS[name].output_schema]):
        check(schema)


def test_oauth_can_be_turned_off(open_with, visit, person, app, token, public_url):
    tokens = app.connect(person)
    with open_with(public_url=public_url, auth_modes="url") as services:
        http = app.http = visit(services)
        assert {http.get(path).status_code for path in (*DOCUMENTS, app.url())} == {404}
        assert app.refresh(tokens).status_code == 404
        assert "resource_metadata" not in app.send(tokens).headers["www-authenticate"]
        assert http.post(f"/mcp/{token}", json=PING).status_code == 200


def test_secret_urls_can_be_turned_off(open_with, visit, person, token, public_url):
    with open_with(public_url=public_url, auth_modes="oauth") as services:
        http = visit(services)
        assert http.post(f"/mcp/{token}", json=PING).status_code == 404
        app = App(http)
        assert app.works(app.connect(Person(http)))


@pytest.mark.parametrize("origin", ["https://app.example", "http://localhost:6274"])
def test_an_app_in_a_browser_can_read_why_it_was_refused(open_with, visit, public_url, token, origin):
    with open_with(public_url=public_url, allowed_origins="https://app.example", rate_limit=1) as services:
        http = visit(services)
        http.headers["Origin"] = origin
        answers = [http.options("/mcp", headers={"Access-Control-Request-Method": "POST"})]
        answers += [http.post(path, json=PING) for path in ("/mcp", f"/mcp/{token}", f"/mcp/{token}")]
    assert [answer.status_code for answer in answers] == [200, 401, 200, 429]
    assert {answer.headers.get("access-control-allow-origin") for answer in answers} == {origin}
