import re
import socket

import httpx2
import pytest
from prometheus_client import generate_latest

from gateway.domain.errors import Throttled, Unavailable
from gateway.domain.principal import Grant
from gateway.web.metrics import metrics_listener
from tests.support.gateway import ROOT
from tests.support.programs import free_port
from tests.support.secrets import github_token


def value(services, name, **labels):
    return services.metrics.registry.get_sample_value(f"memory_gateway_{name}", labels)


def test_calls_are_counted_by_tool_and_outcome_and_no_label_holds_private_text(services, principal, call):
    client = principal("private-client")
    call(client, "remember", content=f"private {github_token()}", scope="private-scope", tags=["private"])
    call(principal(read_only=True), "remember", content="private")
    call(client, "private-tool")
    for tool, outcome in (("remember", "ok"), ("remember", "denied"), ("unknown", "invalid")):
        assert value(services, "tool_calls_total", tool=tool, outcome=outcome) == 1
        assert value(services, "tool_call_duration_seconds_sum", tool=tool, outcome=outcome) > 0
    assert value(services, "memories", status="active") == 1
    assert value(services, "store_size_bytes") > 0
    text = generate_latest(services.metrics.registry).decode()
    assert re.search(r'redactions_total\{kind="github[^"]*"\} 1', text)
    assert "private" not in text


def test_refusals_and_rate_limits_are_counted(open_with):
    with open_with(rate_limit=1) as services:
        token = services.clients.add(services.clients.person(), "laptop", Grant()).token
        services.authenticator.authenticate("wrong", "peer")
        services.authenticator.authenticate(token, "peer")
        with pytest.raises(Throttled):
            services.authenticator.authenticate(token, "peer")
        assert value(services, "refused_credentials_total", reason="unknown") == 1
        assert value(services, "rate_limited_total") == 1


def test_a_store_that_is_down_does_not_fail_the_scrape(services, monkeypatch):
    def down():
        raise Unavailable("The database is restarting.")

    assert value(services, "store_up") == 1
    monkeypatch.setattr(services.core.db, "read", down)
    assert (value(services, "store_up"), value(services, "store_size_bytes")) == (0, None)


def test_metrics_have_a_port_of_their_own_and_a_busy_one_is_named(open_with):
    port = free_port()
    with open_with(metrics_port=port) as services:
        with metrics_listener(services.core.settings, services.metrics):
            scraped = httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
        assert all(line.startswith(("#", "memory_gateway_")) for line in scraped.splitlines())
        assert "memory_gateway_store_up 1" in scraped
        with (
            socket.create_server(("127.0.0.1", port)),
            pytest.raises(Unavailable, match="METRICS_PORT"),
            metrics_listener(services.core.settings, services.metrics),
        ):
            pass


def test_every_metric_is_documented(open_with):
    page = (ROOT / "docs/monitoring.md").read_text()
    source = (ROOT / "gateway/monitoring/metrics.py").read_text()
    with open_with() as services:
        names = {
            family.name for family in services.metrics.registry.collect() if "process" not in family.name
        }
    names |= {f"memory_gateway_{name}" for name in re.findall(r'"((?:replica|backup)_\w+)"', source)}
    assert [name for name in names if f"`{name}" not in page] == []
