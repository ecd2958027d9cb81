import json

import pytest
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.testclient import TestClient

from gateway.domain.principal import Grant
from gateway.mcp.transport import Transport
from gateway.web.site import site

CALL = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "list_scopes"}}
PLAIN = [
    CALL,
    CALL | {"id": "seven"},
    CALL | {"params": {"name": "recall", "arguments": {"limit": -1}, "_meta": {"progressToken": 1}}},
    CALL | {"params": {"name": "成语"}},
]
AMISS = [
    *(CALL | {"id": id} for id in (None, True, 1.5)),
    *(CALL | {"params": params} for params in ([], {}, {"name": 1}, {"name": "get", "arguments": []})),
    CALL | {"jsonrpc": "1.0"},
    CALL | {"result": {}},
    [CALL],
]


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def post(services, owner):
    token = services.clients.add(owner, "laptop", Grant()).token
    with TestClient(site(services), base_url="http://127.0.0.1") as http:

        def send(message, revision):
            headers = {"content-type": "application/json"} | (
                {"mcp-protocol-version": revision} if revision else {}
            )
            response = http.post(f"/mcp/{token}", content=json.dumps(message), headers=headers)
            return (
                response.status_code,
                response.headers.get("content-type"),
                response.content and response.json(),
            )

        yield send


@pytest.mark.parametrize("revision", [None, "2025-03-26", "2025-11-25", "1999-01-01"])
def test_the_short_way_answers_as_the_sdk_does(post, monkeypatch, revision):
    ours = [post(message, revision) for message in PLAIN + AMISS]
    monkeypatch.delattr(Transport, "handle_request")
    assert ours == [post(message, revision) for message in PLAIN + AMISS]


def test_a_plain_tool_call_sets_up_no_connection(post, monkeypatch):
    monkeypatch.delattr(StreamableHTTPSessionManager, "handle_request")
    assert all("result" in post(message, "2025-11-25")[2] for message in PLAIN)
