"""Fixtures for the whole site in this process, at a public HTTPS address, on the injected clock."""

from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from gateway.accounts import passwords
from gateway.web.site import site
from tests.support.oauth import PASSWORD, App, Person

PUBLIC_URL = "https://memory.example.test"


@pytest.fixture(autouse=True)
def _cheap_passwords(monkeypatch):
    monkeypatch.setattr(passwords, "_MEMORY_KIB", 8)


@pytest.fixture
def public_url():
    return PUBLIC_URL


@pytest.fixture
def services(open_with, public_url):
    with open_with(public_url=public_url) as services:
        yield services


@pytest.fixture
def visit(public_url):
    """Gives a new HTTP client, with no cookies, for the site of some services."""
    with ExitStack() as stack:

        def visit(services, base_url=public_url, peer="192.0.2.1"):
            client = TestClient(site(services), base_url, follow_redirects=False, client=(peer, 50000))
            return stack.enter_context(client)

        yield visit


@pytest.fixture
def http(services, visit):
    return visit(services)


@pytest.fixture
def person(services, http):
    services.users.set_password("owner", PASSWORD)
    return Person(http)


@pytest.fixture
def app(http):
    return App(http)
