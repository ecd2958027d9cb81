"""The HTTP surface of a real `serve` process."""

import asyncio
import json
import mimetypes
import socket

import mcp
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from gateway.domain import limits
from gateway.web.pages import static_files
from tests.support.gateway import Gateway
from tests.support.replies import Reply

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
JSON = {"content-type": "application/json"}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    settings = {
        "public_url": "https://memory.example",
        "allowed_origins": "https://app.example",
        "log_level": "debug",
    }
    with Gateway(tmp_path_factory.mktemp("site") / "home", show_url=False, **settings) as running:
        yield running


@pytest.fixture(scope="module")
def token(gateway):
    return gateway.add_client("laptop")["token"]


def test_official_clients_of_both_eras_share_memories(gateway, token):
    async def converse():
        phone = gateway.add_client("phone", "--read-only")["token"]
        async with (
            mcp.Client(f"{gateway.url}/mcp/{token}") as new,
            mcp.Client(f"{gateway.url}/mcp/{phone}", mode="legacy") as old,
        ):
            assert (new.protocol_version, old.protocol_version) == ("2026-07-28", "2025-11-25")
            stored = Reply.of(
                await new.call_tool("remember", {"content": "Prefers oolong.", "type": "preference"})
            )
            assert Reply.of(await old.call_tool("recall", {"query": "oolong"})).ids == [stored.id]
            assert all(tool.annotations.read_only_hint for tool in (await old.list_tools()).tools)
            assert (await old.call_tool("remember", {"content": "x"})).is_error
            for client in (new, old):
                assert "remember" in client.instructions or "recall" in client.instructions
                assert stored.id in (await client.read_resource("memory://profile")).contents[0].text
                assert stored.id in (await client.get_prompt("load_context")).messages[0].content.text
            cited = await new.call_tool("search", {"query": "oolong"})
            assert json.loads(cited.content[0].text) == cited.structured_content
            assert (
                cited.structured_content["results"][0]["url"]
                == f"https://memory.example/memories/{stored.id}"
            )

    asyncio.run(converse())


def test_one_token_is_a_secret_url_and_a_bearer_token(gateway, token):
    assert gateway.http.post(f"/mcp/{token}", json=PING).status_code == 200
    assert (
        gateway.http.post("/mcp", json=PING, headers={"authorization": f"bearer {token}"}).status_code == 200
    )
    assert gateway.http.post("/mcp/mgw_wrong", json=PING).status_code == 404
    refused = gateway.http.post("/mcp", json=PING)
    assert refused.status_code == 401
    assert 'resource_metadata="https://memory.example/.well-known/' in refused.headers["www-authenticate"]


def test_rotation_and_revocation_hold_from_the_next_request(gateway):
    first = gateway.add_client("tablet")["token"]
    second = gateway.json("client", "rotate", "tablet")["token"]
    assert [gateway.post(token, "ping").status_code for token in (first, second)] == [404, 200]
    gateway.run("client", "revoke", "tablet")
    assert gateway.post(second, "ping").status_code == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "Memory.Example:443"}, 200),
        ({"host": "localhost"}, 200),
        ({"host": "memory.example.evil.example"}, 421),
        ({"host": "localhost.evil.example"}, 421),
        ({"origin": "https://memory.example"}, 200),
        ({"origin": "https://app.example"}, 200),
        ({"origin": "https://evil.example"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked_but_not_for_probes(gateway, token, headers, status):
    assert gateway.post(token, "ping", headers=headers).status_code == status
    assert gateway.http.get("/ready", headers=headers).json() == {"status": "ready", "search": "keyword"}


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(gateway, token):
    body = b" " * (limits.REQUEST_BYTES + 1)
    for content in (body, iter([body[:1000], body[1000:]])):
        refused = gateway.http.post(f"/mcp/{token}", content=content, headers=JSON)
        assert refused.status_code == 413
        assert "2 MB" in refused.text


def test_deep_json_is_refused_but_brackets_in_text_are_not(gateway, token):
    refused = gateway.http.post(f"/mcp/{token}", content=b"[" * 100_000, headers=JSON)
    assert (refused.status_code, "32" in refused.text) == (400, True)
    assert not gateway.call(token, "remember", content='"' + "[{" * 100).failed


def test_endless_headers_are_refused(gateway):
    with socket.create_connection(("127.0.0.1", gateway.settings["port"])) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Long: " + b"a" * 70_000)
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_the_log_holds_no_token_and_no_content(gateway, token):
    gateway.call(token, "remember", content="Quince jam needs lemon.")
    gateway.call(token, "remember", content="Quince", type="Quince")
    gateway.post(token, "tools/call", {"name": ["Quince"], "arguments": "Quince"})
    gateway.post(token, "Quince")
    gateway.http.post(f"/mcp/{token}", content=b"{Quince", headers=JSON)
    assert "remember by client" in gateway.output
    assert "mgw_" not in gateway.output
    assert "Quince" not in gateway.output


def test_a_script_has_its_type_whatever_the_system_says():
    mimetypes.add_type("text/plain", ".js")
    reply = TestClient(Starlette(routes=[static_files()])).get("/static/1/dashboard.js")
    assert reply.headers["content-type"].startswith("text/javascript")
