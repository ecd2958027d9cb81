import os
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from gateway.app import open_services
from gateway.domain.principal import Grant
from gateway.settings import PREFIX, Settings
from tests.support.clock import Clock
from tests.support.gateway import Gateway
from tests.support.postgres import Postgres

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

MODELS = os.environ.get("HF_HOME") or str(
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface"
)


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path, tmp_path_factory):
    """No test sees the user's own gateway or apps, or downloads a model unless it asks to."""
    monkeypatch.setenv("HF_HOME", MODELS)
    elsewhere = str(tmp_path_factory.getbasetemp())
    for name in ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, elsewhere)
    for name in os.environ:
        if name.startswith(PREFIX):
            monkeypatch.delenv(name)
    monkeypatch.setenv(PREFIX + "HOME", str(tmp_path / "home"))
    monkeypatch.setenv(PREFIX + "EMBEDDING_MODEL", "off")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request):
    """Each engine in turn. Override it with a fixture that returns None to test on SQLite alone."""
    if request.param == "sqlite":
        yield None
    else:
        with request.getfixturevalue("postgres").database() as url:
            yield url


@pytest.fixture
def open_with(home, database_url, clock):
    """Opens the test's store with the given settings, as another process would."""

    def opened(**overrides):
        chosen = {"home": home, "database_url": database_url, "embedding_model": None} | overrides
        return open_services(Settings(**chosen), clock=clock, notify=lambda line: None)

    return opened


@pytest.fixture
def services(open_with):
    with open_with() as services:
        yield services


@pytest.fixture
def owner(services):
    return services.clients.person()


@pytest.fixture
def principal(services, owner):
    """Makes a client of the owner, or of the person `of`, with the given grant."""
    numbers = count(1)

    def make(name=None, *, of=None, **grant):
        credential = services.clients.add(of or owner, name or f"client-{next(numbers)}", Grant(**grant))
        return credential.client.principal()

    return make


@pytest.fixture
def stranger(services):
    """Another user, in person."""
    from gateway.accounts.sql import users
    from gateway.domain.records import new_id

    with services.core.db.write() as tx:
        users.insert(tx, new_id(), services.core.cleaner.clean("stranger"), services.core.clock())
    return services.clients.person("stranger")


@pytest.fixture
def call(services):
    """Calls a tool as the MCP server would, and returns a `Reply`."""
    from gateway.mcp.calls import call_tool
    from tests.support.replies import Reply

    return lambda principal, tool, /, **arguments: Reply.of(call_tool(services, principal, tool, arguments))


@pytest.fixture
def gateway(home):
    """A real `serve` process on SQLite. Build a `Gateway` for other settings."""
    with Gateway(home) as running:
        yield running


@pytest.fixture
def me(principal):
    return principal()


@pytest.fixture
def keep(call, me):
    """Remember a text as `me`, and return its id."""
    return lambda content, **more: call(me, "remember", content=content, **more).id
