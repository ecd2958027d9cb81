"""The promise itself, on real processes: what was acknowledged survives the loss of the home folder."""

import os
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

import httpx2
import psutil
import pytest

from gateway.app import open_services
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.principal import Grant
from gateway.settings import Settings
from tests.support.gateway import Gateway
from tests.support.oauth import PASSWORD, App, Person
from tests.support.programs import need, wait_for
from tests.support.replicas import litestream_of

pytestmark = pytest.mark.slow

ROUNDS, SECRET_URLS, OAUTH_GRANTS = 10, 12, 4
NOT_REPLICATED = "not yet replicated"


@pytest.fixture
def gateway_on(home):
    need("litestream")
    return lambda url, **settings: Gateway(home, replica_url=url, **{"replica_takeover": "1.5s"} | settings)


def kill_everything(gateway):
    litestream = litestream_of(psutil.Process(gateway.process.pid))
    gateway.kill()
    if litestream:
        with suppress(psutil.NoSuchProcess):
            litestream.kill()


def stored(gateway):
    with closing(SqliteDatabase(gateway.home / "memory.db", checkpoints=False)) as db, db.read() as tx:
        return set(tx.column("SELECT content FROM memories"))


def write_until_killed(call, name, acknowledged):
    with suppress(httpx2.TransportError):
        for number in count():
            reply = call("remember", content=(content := f"Note {number} by {name}"))
            assert not reply.failed, reply.text
            if NOT_REPLICATED not in reply:
                acknowledged.setdefault(name, []).append(content)


@pytest.mark.timeout(900)
def test_ten_dead_disks_lose_no_acknowledged_write_and_no_credential(gateway_on, each_url, home):
    with open_services(Settings(home=home), notify=lambda line: None) as services:
        services.users.set_password("owner", PASSWORD)
        owner = services.clients.person()
        tokens = [services.clients.add(owner, f"url-{n}", Grant()).token for n in range(SECRET_URLS)]
    chance, promised = random.Random(4), set()
    with gateway_on(each_url, rate_limit=0) as gateway, httpx2.Client(trust_env=False, timeout=60) as http:
        http.base_url = gateway.url
        app, person = App(http), Person(http)
        grants = [app.connect(person, name=f"oauth-{n}") for n in range(OAUTH_GRANTS)]
        calls = [lambda *a, token=token, **k: gateway.call(token, *a, **k) for token in tokens]
        calls += [lambda *a, n=n, **k: app.call(grants[n], *a, **k) for n in range(OAUTH_GRANTS)]
        for round in range(ROUNDS):
            acknowledged, enough = {}, chance.randint(40, 120)
            with ThreadPoolExecutor(len(calls)) as pool:
                writers = [
                    pool.submit(write_until_killed, call, f"client {n} in round {round}", acknowledged)
                    for n, call in enumerate(calls)
                ]
                try:
                    wait_for(
                        lambda done=acknowledged, enough=enough: (
                            len(done) == len(calls) and sum(map(len, list(done.values()))) >= enough
                        ),
                        "an acknowledged write by every credential",
                    )
                finally:
                    kill_everything(gateway)
            for writer in writers:
                writer.result()
            promised.update(*acknowledged.values())
            shutil.rmtree(home)
            gateway.start()
            assert promised - stored(gateway) == set()
            assert all(map(app.works, grants))
            grants[:] = [app.refresh(grant).raise_for_status().json() for grant in grants]
        assert all(not call("list_scopes").failed for call in calls)
        assert "client rotate" in gateway.run("client", "url", "url-0", check=False).stderr
        assert gateway.json("replica", "verify")["memories"] >= len(promised)
        assert not any(token in gateway.output for token in tokens)
    print(f"{len(promised)} acknowledged writes, none lost")


def test_a_dead_disk_revives_no_revoked_or_rotated_token(gateway_on, folder_url, home):
    with gateway_on(folder_url) as gateway:
        revoked, old = (gateway.add_client(name)["token"] for name in ("revoked", "rotated"))
        new = gateway.json("client", "rotate", "rotated")["token"]
        assert NOT_REPLICATED not in gateway.run("client", "revoke", "revoked").stderr
        kill_everything(gateway)
        shutil.rmtree(home)
        gateway.start()
        assert [gateway.post(token, "ping").status_code for token in (revoked, old, new)] == [404, 404, 200]


def test_litestream_dies_with_a_killed_gateway_whose_restart_need_not_wait(gateway_on, folder_url):
    with gateway_on(folder_url, replica_takeover="1h") as gateway:
        litestream = litestream_of(psutil.Process(gateway.process.pid))
        gateway.kill()
        wait_for(lambda: not litestream.is_running() or litestream.status() == psutil.STATUS_ZOMBIE)
        gateway.start()
        assert gateway.json("replica", "status")["state"] == "ok"


def test_a_frozen_gateway_that_wakes_after_a_takeover_acknowledges_nothing(gateway_on, folder_url, tmp_path):
    with gateway_on(folder_url) as frozen:
        token = frozen.add_client("laptop")["token"]
        os.kill(frozen.process.pid, signal.SIGSTOP)
        try:
            successor = Gateway(tmp_path / "successor", replica_url=folder_url).start()
        finally:
            os.kill(frozen.process.pid, signal.SIGCONT)
        try:
            reply = frozen.call(token, "remember", content="Written to the wrong gateway")
            assert reply.failed or NOT_REPLICATED in reply
            wait_for(lambda: "took over" in frozen.call(token, "remember", content="And again"))
            assert not frozen.call(token, "recall", query="gateway").failed
            assert NOT_REPLICATED not in successor.call(token, "remember", content="Written to the right one")
            assert successor.json("replica", "verify")["memories"] == 1
        finally:
            successor.stop()


def test_in_an_outage_every_answer_says_so_and_the_replica_catches_up(gateway_on, s3):
    with gateway_on(s3.url(), replica_timeout="1s", replica_takeover="6s") as gateway:
        token = gateway.add_client("laptop")["token"]
        gateway.add_client("phone")
        s3.down()
        assert NOT_REPLICATED in gateway.call(token, "remember", content="Written in the outage")
        for action in ("rotate", "revoke"):
            assert NOT_REPLICATED in gateway.run("client", action, "phone").stderr
        ready = gateway.http.get("/ready")
        assert (ready.status_code, "behind" in ready.text) == (200, True)
        s3.up()
        wait_for(lambda: "behind" not in gateway.http.get("/ready").text)
        assert gateway.json("replica", "verify")["memories"] == 1
