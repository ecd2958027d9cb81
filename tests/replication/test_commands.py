import asyncio

import pytest
from mcp import Client, StdioServerParameters

from gateway.app import open_services
from gateway.domain.records import Draft
from gateway.settings import Settings
from tests.support.gateway import COMMAND, Gateway
from tests.support.programs import need
from tests.support.replies import Reply

pytestmark = pytest.mark.slow


def test_backup_restore_purge_and_the_replica_commands_work_together(home, folder_url, tmp_path):
    need("litestream")
    backup = tmp_path / "my backup.db"
    with Gateway(home, replica_url=folder_url) as gateway:
        token = gateway.add_client("laptop")["token"]
        first = gateway.call(token, "remember", content="Before the backup").id
        assert gateway.json("backup", backup)["memories"] == 1
        gateway.call(token, "remember", content="After the backup")
        assert gateway.json("replica", "verify") == {"verified": True, "memories": 2}
        status = gateway.json("replica", "status")
        assert (status["state"], status["lag"], bool(status["verified_at"])) == ("ok", 0, True)
        assert "to itself" in gateway.run("purge", first, check=False).stderr
    assert "is kept as" in gateway.run("restore", backup).stdout
    said = gateway.run("purge", first).stdout
    assert "history holds the text for 30 more days" in said
    assert "before-restore-" in said
    assert gateway.json("restore")["memories"] == 0


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["restore"], "--from URL"),
        (["restore", "s3://bucket/prefix"], "--from"),
        (["restore", "file.db", "--at", "2h"], "neither"),
        (["restore", "--at", "teatime"], "2026-10-05"),
        (["backup", "file.db"], "--home"),
        (["purge"], "--trash"),
        (["replica", "verify"], "REPLICA_URL"),
    ],
)
def test_a_mistake_gets_one_line_and_makes_no_store(home, arguments, remedy):
    done = Gateway(home).run(*arguments, check=False)
    assert (done.returncode, done.stderr.count("\n"), remedy in done.stderr) == (1, 1, True)
    assert not (home / "memory.db").exists()


def test_a_write_over_stdio_is_in_the_replica_when_it_is_answered(home, folder_url, tmp_path):
    need("litestream")
    local = Gateway(home, replica_url=folder_url)
    command = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "stdio"], env=local.environment)

    async def write_then_restore():
        async with Client(command) as client:
            reply = Reply.of(await client.call_tool("remember", {"content": "Written over stdio"}))
            assert "not yet replicated" not in reply
            return Gateway(tmp_path / "elsewhere").json("restore", "--from", folder_url)

    assert asyncio.run(write_then_restore())["memories"] == 1


def test_a_store_that_lost_its_replica_can_still_be_read_and_exported(home, folder_url, tmp_path):
    need("litestream")
    for folder, content in [(home, "Only the first gateway"), (tmp_path / "second", "Only its successor")]:
        with open_services(Settings(home=folder, replica_url=folder_url), notify=print) as services:
            services.memories.remember(services.clients.person(source="dashboard"), Draft(content=content))
    first = Gateway(home, replica_url=folder_url)
    for refused in (["serve"], ["remember", "More"]):
        assert "older than its replica" in first.run(*refused, check=False).stderr
    assert "Only the first gateway" in first.run("recall", "gateway").stdout
    first.run("export", tmp_path / "saved.jsonl")
    assert "Only the first gateway" in (tmp_path / "saved.jsonl").read_text()
