import json
import subprocess
import sys

import pytest

pytest.importorskip("tree_sitter")

from tests.support.gateway import COMMAND, Gateway
from tests.support.programs import wait_for
from tests.support.repository import SHOP, write

pytestmark = pytest.mark.slow


def test_a_repository_is_indexed_listed_and_removed_on_the_local_store(home, tmp_path):
    local, root = Gateway(home), write(tmp_path / "Tea Shop", SHOP | {"a.min.js": ""})
    figures = local.json("code", "index", root)
    assert (figures["scope"], figures["added"]) == ("projects/tea-shop", len(SHOP))
    assert figures["skipped"] == {"a.min.js": "generated"}
    assert "nothing changed" in local.run("code", "index", root).stdout
    assert "projects/tea-shop" in local.run("code", "list").stdout
    assert "shop/money.py" in local.run("code", "history", root).stdout
    local.run("code", "remove", "projects/tea-shop")
    assert local.json("code", "list") == []
    assert "not a folder" in local.run("code", "index", root / "README.md", check=False).stderr


def test_a_small_change_loads_no_model(home, tmp_path):
    Gateway(home).run("client", "list")  # Makes the store.
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "gateway",
        "code",
        "index",
        write(tmp_path / "a", SHOP),
    ]
    ran = subprocess.run(command, env=Gateway(home).environment, capture_output=True, text=True, check=True)
    assert "tree_sitter" in ran.stderr and "numpy" not in ran.stderr


def test_another_device_watches_through_an_outage_and_makes_no_store(gateway, tmp_path):
    client = gateway.add_client("laptop", "--tools", "memory,code")
    laptop, root = Gateway(tmp_path / "laptop"), write(tmp_path / "shop", SHOP)
    log = tmp_path / "watch.log"

    def finds(name):
        return f'name="{name}"' in gateway.call(client["token"], "search_code", query=name).text

    command = [*COMMAND, "code", "watch", root, "--url", client["url"]]
    with (
        log.open("w") as output,
        subprocess.Popen(command, env=laptop.environment, stdout=output, stderr=output) as watcher,
    ):
        try:
            wait_for(lambda: finds("Basket"))
            gateway.stop()
            write(root, {"shop/new/refund.py": "def refund(): ..."})
            wait_for(lambda: "Trying again" in log.read_text())
            gateway.start()
            wait_for(lambda: finds("refund"))
        finally:
            watcher.terminate()
    listed = json.loads(laptop.run("code", "list", "--url", client["url"], "--json").stdout)
    assert listed == gateway.json("code", "list")
    assert not (laptop.home / "memory.db").exists()
