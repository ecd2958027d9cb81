"""Whole flows by the protocol's own clients and checker, over HTTPS, against a real `serve`."""

import json
import os
import re
import subprocess

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from gateway.accounts.sql import clients
from gateway.app import open_services
from gateway.settings import Settings
from tests.support.https import behind_caddy
from tests.support.node import TYPESCRIPT_CLIENTS, tool, typescript_client
from tests.support.oauth import PASSWORD, App, Person
from tests.support.programs import free_port, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    with behind_caddy(tmp_path_factory.mktemp("https")) as proxied:
        proxied.gateway.run("user", "passwd", input=PASSWORD)
        yield proxied


@pytest.fixture(scope="module")
def person(proxied):
    with proxied.client() as http:
        yield Person(http)


@pytest.fixture(scope="module")
def services(proxied):
    with open_services(Settings(home=proxied.gateway.home, embedding_model=None)) as services:
        yield services


def expire_access(services, name):
    client = services.clients.named(services.clients.person(), name)
    with services.core.db.write() as tx:
        clients.end_tokens(tx, client.id, services.core.clock())


def revoke(services, name):
    services.clients.revoke(services.clients.person(), name)


@pytest.mark.parametrize(
    ("mode", "method"), [("auto", "none"), ("legacy", "client_secret_basic"), ("auto", "client_secret_post")]
)
def test_the_python_client_signs_in_calls_refreshes_and_is_refused(proxied, person, services, mode, method):
    name, decisions = f"Python {method}", ["allow", "deny"]

    def browse(url):
        with httpx2.Client(trust_env=False) as loopback:
            authorize = loopback.get(url).headers["location"]
            loopback.get(person.allow(authorize, decision=decisions.pop(0)))

    async def flow():
        async with anyio.create_task_group() as browser:

            async def open_url(url):
                browser.start_soon(anyio.to_thread.run_sync, browse, url)

            def new_client(**options):
                return httpx2.AsyncClient(verify=proxied.trust, trust_env=False, timeout=60, **options)

            registration = {"token_endpoint_auth_method": method}
            auth = BrowserAuth(
                name, registration_params=registration, http_client_factory=new_client, open_url=open_url
            )
            async with (
                new_client(auth=auth) as http,
                Client(streamable_http_client(f"{proxied.url}/mcp", http_client=http), mode=mode) as client,
            ):
                stored = await client.call_tool("remember", {"content": f"Written by {name}."})
                assert f'source="{name}"' in stored.content[0].text
                expire_access(services, name)
                assert not (await client.call_tool("list_scopes")).is_error
                assert decisions == ["deny"]
                revoke(services, name)
                with pytest.raises(Exception, match="access_denied"):
                    await client.call_tool("list_scopes")

    anyio.run(flow)
    assert decisions == []


@pytest.mark.parametrize("package", TYPESCRIPT_CLIENTS)
def test_the_typescript_client_signs_in_calls_refreshes_and_is_refused(proxied, person, services, package):
    name = f"TypeScript {package}"
    with typescript_client(package, f"{proxied.url}/mcp", proxied.certificate) as client:
        asking = client.call("remember", content=f"Written by {name}.")
        stored = client.send(person.allow(asking["authorize"]))
        assert f'source="{name}"' in stored["text"]
        expire_access(services, name)
        assert client.call("list_scopes")["tokens"]["refresh_token"] != stored["tokens"]["refresh_token"]
        revoke(services, name)
        assert list(client.call("list_scopes")) == ["authorize"]


def test_the_conformance_suites_authorization_scenarios_pass(proxied, person, tmp_path):
    port = free_port()
    app = App(person.http, redirect=f"http://127.0.0.1:{port}/callback")
    options = ["--url", proxied.url, "--client-id", app.client_id, "--resource", f"{proxied.url}/mcp"]
    with subprocess.Popen(
        [*tool("conformance"), "authorization", *options, "--port", str(port), "--output-dir", tmp_path],
        env=os.environ | {"NODE_EXTRA_CA_CERTS": str(proxied.certificate)},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as suite:
        try:
            for line in suite.stdout:
                if link := re.search(r"https://\S+/oauth/authorize\?\S+", line):
                    httpx2.get(person.allow(link[0]), trust_env=False)
            assert suite.wait() == 0
        finally:
            suite.kill()
    results = [json.loads(path.read_bytes()) for path in tmp_path.rglob("checks.json")]
    assert [{check["status"] for check in checks} for checks in results] == [{"SUCCESS"}] * 2


def test_a_grant_survives_a_restart_and_is_a_client_at_the_command_line(proxied, person):
    gateway, app = proxied.gateway, App(person.http, client_name="Lasting")
    tokens = app.connect(person)
    gateway.stop()
    gateway.start()
    wait_for(proxied.answers, "Caddy to see the gateway again")
    assert app.works(tokens)
    tokens = app.refresh(tokens).json()
    assert ("Lasting", "oauth") in [(one["name"], one["kind"]) for one in gateway.json("client", "list")]
    gateway.run("client", "revoke", "Lasting")
    assert not app.works(tokens)
    assert "mgw_" not in gateway.output.partition("/mcp/mgw_")[2]
