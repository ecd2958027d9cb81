"""Opening, upgrading and moving a store."""

import shutil
from contextlib import closing

import apsw
import pytest

from gateway.app import open_services
from gateway.db import schema
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import GatewayError, Unavailable
from gateway.settings import Settings
from gateway.startup import open_postgres
from tests.support.gateway import Gateway

on_postgresql = pytest.mark.parametrize(
    "database_url", [pytest.param("postgresql", marks=pytest.mark.slow)], indirect=True
)
on_sqlite = pytest.mark.parametrize("database_url", [None])


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Installs a later release, with one more migration."""

    def install(sql="CREATE TABLE later (id TEXT)"):
        later = shutil.copytree(schema.FOLDER, tmp_path / "migrations")
        (later / "9000_later.sql").write_text(sql)
        monkeypatch.setattr(schema, "FOLDER", later)

    return install


@on_postgresql
def test_a_command_without_the_servers_database_url_changes_no_other_store(home, database_url):
    without, node = Settings(home=home), Settings(home=home, database_url=database_url)
    with open_services(without), open_services(node, serving=True):
        pass
    with pytest.raises(Unavailable, match="DATABASE_URL is not set"), open_services(without):
        pass
    with open_services(without, serving=True), open_services(without):
        pass


@on_postgresql
def test_a_node_upgrades_beside_another_in_the_same_home(open_with, release):
    with open_with():
        release()
        with open_with() as upgraded, upgraded.core.db.read() as tx:
            assert "later" in tx.tables()


@on_postgresql
@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_is_flushed_whatever_the_servers_default(database_url, given, used):
    with closing(open_postgres(f"{database_url}%20-csynchronous_commit%3D{given}")) as db, db.write() as tx:
        assert tx.value("SHOW synchronous_commit") == used


@on_sqlite
def test_a_backup_that_is_cut_off_is_not_kept_and_nothing_is_upgraded(open_with, home, release, monkeypatch):
    def half_backup(db, target):
        target.write_bytes(b"half")
        raise Unavailable("The disk is full.")

    with open_with():
        release()
    monkeypatch.setattr(SqliteDatabase, "backup", half_backup)
    with pytest.raises(Unavailable, match="full"), open_with():
        pass
    assert list((home / "backups").iterdir()) == []


@on_sqlite
def test_an_upgrade_that_fails_again_and_again_piles_up_no_backups(open_with, home, release, clock):
    with open_with():
        release("CREATE TABLE users (id TEXT)")
    for _ in range(3):
        clock.advance(seconds=1)
        with pytest.raises(apsw.SQLError), open_with():
            pass
    assert list((home / "backups").iterdir()) == []


@pytest.mark.parametrize("table", ["users", "migrations", "recipes"])
def test_another_programs_database_is_left_alone(open_with, database_url, home, table):
    home.mkdir()
    with closing(open_postgres(database_url) if database_url else SqliteDatabase(home / "memory.db")) as db:
        db.run(f"CREATE TABLE {table} (name TEXT)")
        with pytest.raises(GatewayError, match="another program"), open_with():
            pass
        with db.read() as tx:
            assert tx.tables() == [table]


def test_a_second_try_at_a_migration_gives_one_whole_file(home, tmp_path):
    origin, moved, target = Gateway(home), Gateway(tmp_path / "moved"), tmp_path / "copy.db"
    origin.run("remember", "Quince jam needs lemon.")
    SqliteDatabase(target).close()  # As the first try leaves it.
    origin.run("migrate", "--to", f"sqlite://{target}")
    moved.home.mkdir()
    target.rename(moved.home / "memory.db")
    assert "lemon" in moved.run("recall", "quince").stdout
