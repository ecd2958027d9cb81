import os
import queue

import psutil
import pytest

from gateway.connect.tunnel import quick_tunnel
from gateway.domain.errors import Unavailable
from tests.support.standins import CLOUDFLARED, program, tunnel_runs

ORIGIN = "http://127.0.0.1:1"


@pytest.fixture
def cloudflared(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    return lambda source: program(tmp_path, "cloudflared", source)


def test_a_tunnel_that_dies_comes_back_with_a_new_url_and_ends_with_its_block(cloudflared, caplog):
    folder, urls = cloudflared(CLOUDFLARED), queue.Queue()
    with quick_tunnel(ORIGIN, urls.put):
        assert urls.get_nowait() == "https://stand-in-1.trycloudflare.com"
        psutil.Process(tunnel_runs(folder)[0][0]).kill()
        assert urls.get(timeout=30) == "https://stand-in-2.trycloudflare.com"
    pid, arguments = tunnel_runs(folder)[1]
    assert arguments == f"tunnel --config {os.devnull} --no-autoupdate --url {ORIGIN}"
    assert not psutil.pid_exists(pid)
    assert "a-secret-path" not in caplog.text


def test_a_failure_is_reported_and_the_address_in_it_is_not_taken_for_a_tunnel(cloudflared):
    line = 'failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": no such host'
    cloudflared(f"raise SystemExit({line!r})")
    with pytest.raises(Unavailable, match="no such host"), quick_tunnel(ORIGIN, pytest.fail):
        pass


def test_a_users_own_log_level_does_not_hide_the_url(cloudflared, monkeypatch):
    monkeypatch.setenv("TUNNEL_LOGLEVEL", "error")
    cloudflared("import os\nassert 'TUNNEL_LOGLEVEL' not in os.environ\n" + CLOUDFLARED)
    urls = []
    with quick_tunnel(ORIGIN, urls.append):
        assert urls == ["https://stand-in-1.trycloudflare.com"]


def test_silence_is_not_waited_on_for_ever(cloudflared):
    cloudflared("import time; time.sleep(300)")
    with pytest.raises(Unavailable, match="no URL in time"), quick_tunnel(ORIGIN, pytest.fail, wait=0.2):
        pass


def test_a_missing_program_comes_with_how_to_install_it(cloudflared):
    with pytest.raises(Unavailable, match="Install it with"), quick_tunnel(ORIGIN, pytest.fail):
        pass
