import threading
from concurrent.futures import ThreadPoolExecutor

from starlette.testclient import TestClient

from gateway.domain.principal import Grant
from gateway.web.site import site
from tests.support.programs import wait_for

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def test_a_client_does_not_wait_behind_wrong_tokens(services, owner, monkeypatch):
    token = services.clients.add(owner, "laptop", Grant()).token
    asked, released, authenticator = [], threading.Event(), services.authenticator
    authenticate, is_known = authenticator.authenticate, authenticator.is_known
    monkeypatch.setattr(authenticator, "is_known", lambda given: asked.append(given) or is_known(given))
    monkeypatch.setattr(
        authenticator,
        "authenticate",
        lambda *given: (given[0] == token or released.wait()) and authenticate(*given),
    )
    with TestClient(site(services), services.core.address.public_url) as http, ThreadPoolExecutor(51) as pool:
        http.post(f"/mcp/{token}", json=PING)
        try:
            wrong = [pool.submit(http.post, "/mcp/mgw_wrong", json=PING) for _ in range(50)]
            wait_for(lambda: len(asked) > 50, "more of them than there are worker threads")
            assert pool.submit(http.post, f"/mcp/{token}", json=PING).result(30).status_code == 200
        finally:
            released.set()
    assert {one.result().status_code for one in wrong} == {404, 429}
