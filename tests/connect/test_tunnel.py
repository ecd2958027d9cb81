import os
import queue
from functools import partial

import psutil
import pytest

from gateway.connect.tunnel import PROGRAMS, open_tunnel
from gateway.domain.errors import Unavailable
from tests.support.programs import wait_for
from tests.support.standins import CLOUDFLARED, program, tunnel_runs
from tests.support.tunnels import LASTING

ORIGIN = "http://127.0.0.1:1"
quick_tunnel = partial(open_tunnel, PROGRAMS["cloudflared"])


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


@pytest.mark.parametrize("name", LASTING)
def test_a_lasting_tunnel_is_announced_once_however_often_it_restarts(tmp_path, monkeypatch, name):
    monkeypatch.setenv("PATH", str(tmp_path))
    source, url = LASTING[name]
    folder, urls = program(tmp_path, name, source), []
    with open_tunnel(PROGRAMS[name], ORIGIN, urls.append):
        psutil.Process(tunnel_runs(folder)[0][0]).kill()
        wait_for(lambda: len(tunnel_runs(folder)) == 2)
    assert urls == [url]
    assert ORIGIN in tunnel_runs(folder)[0][1].split()


def test_ngrok_is_asked_for_the_configured_domain_and_keeps_no_requests(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    folder, urls = program(tmp_path, "ngrok", LASTING["ngrok"][0]), []
    with open_tunnel(PROGRAMS["ngrok"], ORIGIN, urls.append, public_url="https://memory.example.com"):
        assert urls == ["https://memory.example.com"]
    assert "--inspect=false" in tunnel_runs(folder)[0][1]


@pytest.mark.parametrize(
    ("name", "output", "shown"),
    [
        (
            "tailscale",
            "Funnel is not enabled on your tailnet.\nTo enable, visit:\n\n  https://login.tailscale.com/f/funnel",
            "not enabled .* https://login.tailscale.com/f/funnel",
        ),
        (
            "ngrok",
            "ERROR:  authentication failed\nERROR:\nERROR:  Your authtoken: " + "k" * 40,
            "authentication failed .*authtoken: …",
        ),
    ],
)
def test_a_tunnel_that_is_not_set_up_says_why(tmp_path, monkeypatch, name, output, shown):
    monkeypatch.setenv("PATH", str(tmp_path))
    program(tmp_path, name, f"raise SystemExit({output!r})")
    with pytest.raises(Unavailable, match=shown), open_tunnel(PROGRAMS[name], ORIGIN, pytest.fail):
        pass
