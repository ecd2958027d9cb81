"""The gateway tells nobody that it runs. Real processes are traced, in a network with only loopback."""

import ipaddress
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.embedding import DEFAULT, embedder
from tests.support.gateway import ROOT
from tests.support.programs import missing, need

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_XET_TELEMETRY_ENABLED", "DO_NOT_TRACK")
# Runs inside the namespace, where loopback starts switched off.
DAY = """
import fcntl, socket, struct, sys
from pathlib import Path
from tests.support.gateway import Gateway
from tests.support.programs import wait_for

with socket.socket() as control:
    fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
work = Path(sys.argv[1])
with Gateway(work / "home", embedding_model=sys.argv[2]) as gateway:
    token = gateway.add_client("laptop")["token"]
    gateway.call(token, "remember", content="My cat is called Miso.")
    wait_for(lambda: "Miso" in gateway.call(token, "recall", query="pet", mode="semantic").text, seconds=200)
    gateway.run("remember", "I keep bees.")
    assert "bees" in gateway.run("recall", "honey insects").stdout
    gateway.run("status")
    gateway.run("doctor", check=False)
    gateway.run("export", work / "export.jsonl")
    gateway.run("import", work / "export.jsonl")
    gateway.run("backup", work / "backup.db")
gateway.run("reindex")
"""
_CREATES = re.compile(
    r'^\d+ +(?:mkdir\w*\(|creat\(|open\w*\((?=.*O_(?:CREAT|WRONLY|RDWR)))[^"]*"([^"]+)"', re.M
)


@pytest.fixture
def unswitched():
    """The environment of a user who has turned nothing off."""
    return {name: value for name, value in os.environ.items() if name not in (*SWITCHES, "XDG_CACHE_HOME")}


def test_importing_any_module_turns_telemetry_off_for_children_too(unswitched):
    child = f"import os; print(*(os.environ[name] for name in {SWITCHES}))"
    code = f"import gateway.domain, subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    given = unswitched | {"ORT_DISABLE_TELEMETRY": "0"}
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=given, cwd=ROOT).split()
        == b"1 1 0 1".split()
    )


def test_grafana_is_told_to_ask_its_makers_nothing():
    compose = (ROOT / "compose.yaml").read_text(encoding="utf-8")
    for setting in (
        "REPORTING_ENABLED",
        "CHECK_FOR_UPDATES",
        "CHECK_FOR_PLUGIN_UPDATES",
        "NEWS_FEED_ENABLED",
    ):
        assert f'{setting}: "false"' in compose


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.skipif(sys.platform != "linux", reason="Network namespaces are Linux's.")
def test_a_days_use_reaches_no_other_address_and_writes_nowhere_else(tmp_path, unswitched):
    isolate = [need("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*isolate, "true"], capture_output=True).returncode:
        missing("Support for user namespaces")
    embedder()
    work, person, trace = tmp_path / "work", tmp_path / "person", tmp_path / "trace"
    work.mkdir()
    person.mkdir()
    calls = "trace=connect,sendto,sendmsg,sendmmsg,open,openat,creat,mkdir,mkdirat"
    traced = [need("strace"), "--follow-forks", "--seccomp-bpf", "-qq", "-e", calls, "-o", trace]
    environment = unswitched | {"HOME": str(person), "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run(
        [*isolate, *traced, sys.executable, "-c", DAY, work, DEFAULT], env=environment, cwd=ROOT, check=True
    )

    log = trace.read_text(encoding="utf-8", errors="replace")
    assert "onnxruntime" in log
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', log))
    assert addresses
    assert [one for one in addresses if not ipaddress.ip_address(one).is_loopback] == []
    assert "htons(53)" not in log
    allowed = (work, Path(os.environ["HF_HOME"]), Path("/dev"))
    assert {
        path for path in _CREATES.findall(log) if not any(map(Path(path).is_relative_to, allowed))
    } == set()
    assert list(person.iterdir()) == []
