"""Several nodes on one real PostgreSQL server."""

import itertools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

import httpx2
import pytest

from gateway.domain.errors import Unavailable
from gateway.startup import open_postgres
from tests.support.gateway import Gateway
from tests.support.postgres import Postgres
from tests.support.programs import free_port, need, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def url(postgres):
    with postgres.database() as url:
        yield url


@contextmanager
def balancer(folder, nodes):
    """Caddy in front of the nodes, as a `Gateway` that can be called."""
    front = Gateway(folder / "front")
    upstreams = " ".join(node.url for node in nodes)
    (folder / "Caddyfile").write_text(
        f"{{\nadmin off\npersist_config off\n}}\n{front.url} {{\nbind 127.0.0.1\n"
        f"reverse_proxy {upstreams} {{\nlb_policy round_robin\nlb_try_duration 5s\nfail_duration 30s\n}}\n}}\n"
    )
    environment = os.environ | dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(folder))
    with (
        subprocess.Popen(
            [need("caddy"), "run"], cwd=folder, env=environment, stderr=subprocess.DEVNULL
        ) as front.process,
        httpx2.Client(base_url=front.url, timeout=60, trust_env=False) as front.http,
    ):
        try:
            wait_for(front.answers, "Caddy")
            yield front
        finally:
            front.process.terminate()


def test_two_nodes_lose_no_write_and_fork_no_memory_while_one_is_killed(tmp_path, url):
    first, second = (Gateway(tmp_path / name, database_url=url, rate_limit=0) for name in "ab")
    written, successors, numbers, done = {}, [], itertools.count(), Event()
    with first, second, balancer(tmp_path, [first, second]) as front, ThreadPoolExecutor(32) as pool:
        token = first.add_client("fleet")["token"]
        root = second.call(token, "remember", content="Contested, version 0").id

        def work():
            while not done.is_set():
                with suppress(httpx2.HTTPStatusError):  # A call that the dying node held is not acknowledged.
                    content = f"Note n{next(numbers)}"
                    written[front.call(token, "remember", content=content).id] = content
                    current = front.call(token, "get", id=root).id
                    reply = front.call(
                        token, "update", id=current, content=f"Contested, version {next(numbers)}"
                    )
                    if not reply.failed:
                        successors.append((current, reply.id))

        workers = [pool.submit(work) for _ in range(32)]
        try:
            wait_for(lambda: len(written) > 150)
            first.kill()
            wait_for(lambda: len(written) > 300)
        finally:
            done.set()
        for worker in workers:
            worker.result()
        assert {id: second.call(token, "get", id=id).bodies[0] for id in written} == written
        history = second.call(token, "get", id=root, follow="full_history").ids
        assert successors
        assert set(successors) <= set(itertools.pairwise(history))
        assert second.call(token, "recall", query="contested").ids == history[-1:]


def test_a_revocation_on_one_node_holds_on_the_next_request_to_another(tmp_path, url):
    with Gateway(tmp_path / "a", database_url=url) as node:
        other = Gateway(tmp_path / "b", database_url=url)
        token = other.add_client("laptop")["token"]
        assert node.post(token, "ping").status_code == 200
        other.run("client", "revoke", "laptop")
        assert node.post(token, "ping").status_code == 404


def test_a_node_explains_an_outage_and_recovers_alone(home):
    with Postgres() as server, Gateway(home, database_url=server.url()) as node:
        token = node.add_client("laptop")["token"]
        id = node.call(token, "remember", content="Before the restart.").id
        server.stop()
        refused = node.post(token, "tools/call", {"name": "recall"})
        assert (refused.status_code, "database is unreachable" in refused.text) == (503, True)
        assert str(server.port) not in refused.text
        assert [node.http.get(path).status_code for path in ("/health", "/ready")] == [200, 503]
        server.start()
        wait_for(lambda: node.http.get("/ready").is_success)
        assert node.call(token, "recall", query="restart").ids == [id]


def test_a_missing_privilege_is_named_with_its_fix(postgres):
    postgres.sql("CREATE ROLE modest LOGIN")
    postgres.sql("CREATE DATABASE bare")
    with pytest.raises(Unavailable, match="CREATE EXTENSION vector"):
        open_postgres(postgres.url("bare", "modest"))
    postgres.sql("CREATE EXTENSION vector", "bare")
    with pytest.raises(Unavailable, match="GRANT USAGE, CREATE"):
        open_postgres(postgres.url("bare", "modest"))
    with pytest.raises(Unavailable, match="unreachable"):
        open_postgres(f"postgresql://modest@127.0.0.1:{free_port()}/bare")


def test_migrate_copies_a_store_there_and_back_and_refuses_a_used_target(tmp_path, url):
    with Gateway(tmp_path / "origin") as origin:
        token = origin.add_client("laptop")["token"]
        old = origin.call(
            token, "remember", content="Quince jam needs lime.", tags=["food"], metadata={"n": 1.5}
        ).id
        new = origin.call(token, "update", id=old, content="Quince jam needs lemon.").id
        assert "to itself" in origin.run("migrate", "--to", url, check=False).stderr
    assert origin.json("migrate", "--to", url)["tables"]["memories"] == 2
    assert "already holds" in origin.run("migrate", "--to", url, check=False).stderr
    with Gateway(tmp_path / "node", database_url=url) as node:
        assert node.call(token, "recall", query="quince", tags=["food"]).ids == [new]
        added = node.call(token, "remember", content="Quince ripens in October.").id
    node.run("migrate", "--to", "sqlite")
    with Gateway(node.home) as back:
        assert set(back.call(token, "recall", query="quince").ids) == {new, added}
        assert back.call(token, "get", id=old, follow="full_history").ids == [old, new]
