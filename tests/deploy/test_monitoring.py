import json
import re
import subprocess

import httpx2
import pyrage
import pytest
from ruamel.yaml import YAML

from tests.support.deployment import DEPLOY, answers
from tests.support.gateway import ROOT, Gateway
from tests.support.programs import free_port, need, wait_for
from tests.support.s3 import S3Server
from tests.support.secrets import github_token

FOLDER = DEPLOY / "prometheus"
RULES = YAML(typ="safe").load((FOLDER / "alerts.yml").read_text())["groups"][0]["rules"]


def prometheus(start, folder, metrics_port):
    """A real one with the shipped config and rules, but quicker. Returns a function that asks it."""
    config = (FOLDER / "prometheus.yml").read_text().replace("15s", "1s")
    config = config.replace("gateway:9464", f"127.0.0.1:{metrics_port}")
    (folder / "prometheus.yml").write_text(config.replace("alerts.yml", str(FOLDER / "alerts.yml")))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/series"]
    start("prometheus", [need("prometheus"), *flags, f"--web.listen-address={address}"])
    wait_for(lambda: answers(f"http://{address}/-/ready"))

    def query(expression):
        response = httpx2.get(f"http://{address}/api/v1/query", params={"query": expression}, trust_env=False)
        found = response.raise_for_status().json()["data"]["result"]
        return [series for series in found if series["value"][1] != "NaN"]

    return query


def test_every_alert_has_a_passing_promtool_test_and_is_documented():
    for command in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts.test.yml"]):
        done = subprocess.run([need("promtool"), *command], cwd=FOLDER, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    for file in (FOLDER / "alerts.test.yml", ROOT / "docs/monitoring.md"):
        assert set(re.findall(r"MemoryGateway\w+", file.read_text())) == {rule["alert"] for rule in RULES}


@pytest.mark.slow
def test_every_dashboard_query_has_data_and_an_s3_outage_fires_the_alert(start, tmp_path, home):
    port = free_port()
    with (
        S3Server(tmp_path) as s3,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in s3.environment.items():
            patch.setenv(name, value)
        recipient = pyrage.x25519.Identity.generate().to_public()
        backups = {"backup_url": (tmp_path / "backups").as_uri(), "backup_encrypt_to": recipient}
        with Gateway(
            home, replica_url=s3.url(), metrics_port=port, replica_timeout="10s", **backups
        ) as gateway:
            query = prometheus(start, tmp_path, port)
            token = gateway.add_client("laptop")["token"]
            gateway.call(token, "remember", content=f"Deploy with {github_token()}")
            gateway.post("mgw_wrong", "ping")
            gateway.run("replica", "verify")

            wait_for(lambda: query("count_over_time(memory_gateway_refused_credentials_total[1m]) > 2"))
            wait_for(lambda: query("memory_gateway_replica_last_verified_timestamp_seconds > 0"))
            gateway.call(token, "remember", content="Tea at four.")
            for panel in json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]:
                for target in panel["targets"]:
                    expression = target["expr"].replace("$__rate_interval", "5m")
                    wait_for(lambda expression=expression: query(expression), panel["title"], 30)
            for name in re.findall(r"memory_gateway_\w+", " ".join(rule["expr"] for rule in RULES)):
                assert query(name), name

            firing = 'ALERTS{alertstate="firing"}'
            assert not query(firing)
            s3.down()
            assert "not yet replicated" in gateway.call(token, "remember", content="Coffee at nine.")
            assert "not yet replicated" in gateway.run("status").stdout
            assert re.search(r"failed +replica", gateway.run("doctor", check=False).stdout)
            [alert] = wait_for(lambda: query(firing), "the alert")
            assert alert["metric"]["alertname"] == "MemoryGatewayReplicaBehind"
            s3.up()
            wait_for(lambda: not query(firing), "the alert to end")
