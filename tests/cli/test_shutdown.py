"""SIGTERM stops `serve` even while a call that never ends is running."""

import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.gateway import Gateway
from tests.support.programs import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")]

# `list_scopes` never returns from a transaction, and the waits are shorter than the real ones.
STUCK = """
import sys, threading
from gateway.cli.main import main
from gateway.memories.reader import Reader
from gateway.web import server

def stuck(self, principal):
    with getattr(self._core.db, {kind!r})() as tx:
        if {kind!r} == "write":
            tx.execute("DELETE FROM memories")
        print("stuck", flush=True)
        threading.Event().wait()

Reader.scopes = stuck
server._DRAIN_SECONDS, server._LINGER_SECONDS, server._STOP_SECONDS = 0.1, 0.1, {deadline}
main()
"""


@pytest.mark.parametrize(("kind", "deadline"), [("read", 3600), ("write", 1)])
def test_a_call_that_never_ends_is_cut_short_and_loses_nothing(home, kind, deadline):
    gateway = Gateway(home)
    client = gateway.add_client("laptop")
    gateway.run("remember", "Keeps bees.")
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_scopes"}}
    program = [sys.executable, "-c", STUCK.format(kind=kind, deadline=deadline)]
    stuck = Gateway(home, program=program).start()
    with ThreadPoolExecutor(1) as pool:
        try:
            url = f"{stuck.url}/mcp/{client['token']}"
            pool.submit(httpx2.post, url, json=request, timeout=60, trust_env=False)
            wait_for(lambda: "stuck" in stuck.output, "the call to begin")
            assert stuck.stop() == 1
        finally:
            stuck.kill()
    assert "Stopping without" in stuck.output
    assert "CancelledError" not in stuck.output
    assert "Keeps bees." in gateway.run("recall", "bees").stdout
