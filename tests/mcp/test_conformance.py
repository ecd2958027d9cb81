"""The protocol's own checkers, and its TypeScript clients, against a real `serve`."""

import json
import os
import subprocess

import pytest

from gateway.mcp.catalog import TOOLS
from tests.support.gateway import Gateway
from tests.support.node import TYPESCRIPT_CLIENTS, tool, typescript_client

pytestmark = pytest.mark.slow

SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
    "2026-07-28": [
        "tools-list",
        "dns-rebinding-protection",
        "http-header-validation",
        "caching",
        "server-stateless",
    ],
}
# These call tools that only the suite's own example server has.
NEED_FIXTURES = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("conformance") / "home") as gateway:
        yield gateway.add_client("checker", "--tools", "memory,learning,code,history")["url"]


@pytest.mark.parametrize(
    ("revision", "scenario"), [(revision, name) for revision, names in SCENARIOS.items() for name in names]
)
def test_the_conformance_suites_server_scenarios_pass(url, tmp_path, revision, scenario):
    options = ["--url", url, "--scenario", scenario, "--spec-version", revision, "--output-dir", tmp_path]
    subprocess.run([*tool("conformance"), "server", *options], capture_output=True, check=False)
    (results,) = tmp_path.rglob("checks.json")
    checks = [check for check in json.loads(results.read_bytes()) if check["id"] not in NEED_FIXTURES]
    assert [check for check in checks if check["status"] in ("FAILURE", "WARNING")] == []
    assert any(check["status"] == "SUCCESS" for check in checks)


def test_inspector_finds_every_schema_portable(url, tmp_path):
    command = [
        *tool("mcp-inspector"),
        "--cli",
        url,
        "--transport",
        "http",
        "--method",
        "tools/list",
        "--strict",
    ]
    done = subprocess.run(command, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert [listed["name"] for listed in json.loads(done.stdout)["tools"]] == list(TOOLS)


def test_the_typescript_clients_share_a_memory(url):
    old, new = TYPESCRIPT_CLIENTS
    with typescript_client(old, url) as writer, typescript_client(new, url) as reader:
        assert "Stored." in writer.call("remember", content="The kestrel nests in May.")["text"]
        assert "nests in May" in reader.call("recall", query="kestrel")["text"]
        assert "/memories/" in reader.call("search", query="kestrel")["text"]
