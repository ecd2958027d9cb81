"""What the real 1.0.0 made carries on with this code, and its commands on other devices still work."""

import json
import shutil

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.chats import claude_code, write_lines
from tests.support.gateway import Gateway
from tests.support.installs import INSTALLS, Installed, checked_out, install
from tests.support.oauth import PASSWORD, App, Person
from tests.support.programs import need
from tests.support.replies import Reply

pytestmark = INSTALLS

RELEASE = "a48cacb"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    return install(checked_out(RELEASE, folder / "source"), folder, "postgres.txt")


def upgraded(old, **changes):
    """This code, with the same home folder, port and settings."""
    settings = old.settings | changes
    return Gateway(settings.pop("home"), **settings)


def test_the_store_credentials_vault_and_app_entries_carry_on(released, home, database_url, tmp_path):
    (vault := tmp_path / "vault").mkdir()
    with Installed(home, program=released, database_url=database_url) as old:
        laptop = old.add_client("laptop")["token"]
        limited = old.add_client("work", "--scope", "work", "--read-only")["token"]
        port = old.call(laptop, "remember", content="Staging is on 8080.", title="Port", tags=["infra"]).id
        old.call(laptop, "remember", content="Owns a kayak.", title="Kayak")
        old.run("user", "passwd", "owner", input=f"{PASSWORD}\n")
        tokens = (app := App(old.http)).connect(Person(old.http))
        old.run("vault", "sync", vault)
        old.run("export", export := tmp_path / "export.jsonl")
        old.run("connect", "cursor", "--file", config := tmp_path / "mcp.json")
    (vault / "global/Kayak.md").unlink()
    note = vault / "global/Port.md"
    note.write_text(note.read_text().replace("8080", "9090"))

    with upgraded(old) as new:
        app.http = new.http
        assert new.call(laptop, "recall", query="staging").ids == [port]
        assert new.call(limited, "recall").ids == [] and new.call(limited, "remember", content="x").failed
        assert app.call(app.refresh(tokens).json(), "recall", query="kayak").ids
        [entry] = json.loads(config.read_text())["mcpServers"].values()
        assert new.call(entry["url"].rpartition("/")[2], "get", id=port).id == port
        assert new.call(laptop, "search_conversations", query="staging").failed
        assert new.json("import", export)["added"] == 0
        assert new.json("vault", "sync", vault)["sent"] == {"updated": 1, "trashed": 1}
        assert "9090" in new.call(laptop, "recall", query="infra").text


def test_a_lost_home_folder_comes_back_from_the_old_replica(released, home, tmp_path):
    settings = {"replica_url": (tmp_path / "replica").as_uri(), "litestream_path": need("litestream")}
    with Installed(home, program=released, **settings) as old:
        token = old.add_client("laptop")["token"]
        id = old.call(token, "remember", content="Quince jam needs lemon.").id
    shutil.rmtree(home)

    with upgraded(old) as new:
        assert new.call(token, "recall", query="quince").ids == [id]
        assert "not yet replicated" not in new.call(token, "remember", content="And sugar.").text
        assert new.json("replica", "verify") == {"verified": True, "memories": 2}


def test_old_stdio_and_vault_sync_work_with_this_server(released, gateway, tmp_path):
    client = gateway.add_client("desk")
    device = Installed(tmp_path / "device", program=released, url=client["url"])
    (vault := tmp_path / "vault").mkdir()
    (vault / "Tea.md").write_text("Green, no sugar.")
    gateway.call(client["token"], "remember", content="In Porto.", title="Trip", valid_until="2999-01-01")

    device.run("vault", "sync", vault)
    trip = vault / "global/Trip.md"
    trip.write_text(trip.read_text().replace("Porto", "Braga"))
    assert device.json("vault", "sync", vault)["sent"] == {"updated": 1}
    [block] = gateway.call(client["token"], "recall", query="Braga").blocks
    assert block["valid_until"] == "2999-01-01"

    async def recall():
        process = StdioServerParameters(command=released[0], args=["stdio"], env=device.environment)
        async with Client(process) as session:
            return Reply.of(await session.call_tool("recall", {"query": "sugar"}))

    assert "Green, no sugar." in anyio.run(recall).text


def test_the_way_back(released, home, tmp_path):
    """The steps in docs/upgrading.md."""
    settings = {"replica_url": (tmp_path / "replica").as_uri(), "litestream_path": need("litestream")}
    with Installed(home, program=released, **settings) as old:
        token, ended = (old.add_client(name)["token"] for name in ("laptop", "phone"))
        before = old.call(token, "remember", content="Quince jam needs lemon.").id
    with upgraded(old) as new:
        since = new.call(token, "remember", content="Quince trees like sun.", valid_until="2999-01-01").id
        new.run("client", "revoke", "phone")
    new.run("import", write_lines(tmp_path / "chat.jsonl", [claude_code("1", None, "user", "Hello")]))
    new.run("export", export := tmp_path / "since.jsonl")

    assert "newer release" in old.run("client", "list", check=False).stderr
    (aside := tmp_path / "aside").mkdir()
    for file in list(home.glob("memory.db*")):
        file.rename(aside / file.name)
    old.settings["replica_url"] = (tmp_path / "another-replica").as_uri()
    old.run("restore", *home.glob("backups/before-upgrade-*.db"))
    assert "Unreadable: 1." in old.run("import", export, check=False).stdout  # The conversation.
    with old:
        assert set(old.call(token, "recall", query="quince").ids) == {before, since}
        assert old.json("replica", "verify") == {"verified": True, "memories": 2}
        assert old.post(ended, "ping").is_success  # So the docs say to revoke it again.
