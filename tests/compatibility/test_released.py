"""What each release stored still opens, whole."""

import gzip
import json
import tomllib
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from gateway import __version__
from gateway.db.copying import transfer
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.principal import Grant
from gateway.mcp.calls import call_tool
from gateway.startup import open_postgres
from gateway.web.site import site
from tests.compatibility.specimen import (
    FOLDER,
    LOCAL_URL,
    MEMBER_TOKEN,
    PASSWORD,
    TOKEN,
    exported,
    migration_digests,
    passkey_device,
)
from tests.support.accounts import whoami
from tests.support.chats import HISTORY, chat
from tests.support.gateway import ROOT, Gateway
from tests.support.oauth import Person
from tests.support.replies import Reply


@pytest.fixture(params=sorted(FOLDER.iterdir()), ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def stored(release, home):
    """Puts the release's store in the home folder, and gives its row counts."""
    home.mkdir()
    (home / "memory.db").write_bytes(gzip.decompress((release / "memory.db.gz").read_bytes()))
    with closing(SqliteDatabase(home / "memory.db")) as db:
        return counts(db)


def counts(db):
    with db.read() as tx:
        return {table: tx.value(f"SELECT count(*) FROM {table}") for table in tx.tables()}


def assert_holds(export, release):
    """A later release may add keys to a record, and nothing else."""
    old = map(json.loads, (release / "export.jsonl").read_text(encoding="utf-8").splitlines())
    for before, after in zip(old, map(json.loads, export.splitlines()), strict=True):
        assert before.items() <= after.items()


def test_a_released_store_opens_whole(release, stored, open_with, database_url):
    with open_with(database_url=None) as upgraded:
        assert upgraded.core.db.problems() == []
        now = counts(upgraded.core.db)
        assert [table for table, count in stored.items() if not 0 < count <= now[table]] == []
        if database_url:
            with closing(open_postgres(database_url)) as target:
                transfer(upgraded.core.db, target, lambda done, total: None)
    with open_with() as services, TestClient(site(services), services.core.address.public_url) as http:
        assert_holds(exported(services), release)
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "recall", "arguments": {"query": "绿茶"}},
        }
        assert "green tea" in http.post(f"/mcp/{TOKEN}", json=call).text
        Person(http, password=PASSWORD).sign_in()
        assert "Notes" in http.get("/clients").text


@pytest.mark.parametrize(
    "release", [one for one in sorted(FOLDER.iterdir()) if one.name != "1.0.0"], ids=lambda path: path.name
)
def test_its_chats_shares_and_passkeys_still_work(release, stored, open_with, database_url):
    if database_url:
        with open_with(database_url=None) as upgraded, closing(open_postgres(database_url)) as target:
            transfer(upgraded.core.db, target, lambda done, total: None)
    with open_with() as services, TestClient(site(services), LOCAL_URL, follow_redirects=False) as http:
        owner = services.clients.person()
        reader = services.clients.add(owner, "reader", Grant(**HISTORY)).client.principal()
        assert "Where is the ferry?" in Reply.of(
            call_tool(services, reader, "search_conversations", {"query": "渡轮"})
        )
        assert services.recorder.add(owner, [chat("gone", "Forget this.", scope="gone")])[0].forgotten == 1
        shared = http.get("/api/memories", headers={"Authorization": f"Bearer {MEMBER_TOKEN}"}).json()
        assert {(one["content"], one["pinned"]) for one in shared["memories"]} == {
            ("Heron ships on Fridays.", True),
            ("Heron's logo is blue.", False),
        }
        passkey_device(services).sign_in(http)
        assert (whoami(http), services.timezones.chosen(owner)) == ("owner", "Europe/Lisbon")


def test_this_version_is_the_packages_and_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["version"] == __version__
    assert (FOLDER / __version__).is_dir(), "Run: python -m tests.compatibility.specimen"


def test_a_released_export_imports_whole(release, home, database_url):
    cli = Gateway(home, database_url=database_url)
    cli.run("import", release / "export.jsonl")
    cli.run("export", again := home / "again.jsonl")
    assert_holds(again.read_text(encoding="utf-8"), release)


def test_no_released_migration_is_edited(release):
    assert json.loads((release / "migrations.json").read_text()).items() <= migration_digests().items()
