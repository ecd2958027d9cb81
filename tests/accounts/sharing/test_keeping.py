"""What export, import, the vault, purge, `user remove`, a restore and an upgrade do with shared memories."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from gateway.accounts.sharing import sql
from gateway.accounts.sql import credentials
from gateway.accounts.tokens import digest, new_token
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import NotFound
from gateway.domain.records import Draft, new_id
from gateway.domain.sharing import Role
from gateway.memories.queries import Query
from gateway.transfer.bundle import Bundle, Entry
from tests.compatibility.specimen import FOLDER
from tests.support.sharing import HERON, SHARED

one_engine = pytest.mark.parametrize("database_url", [None])


def test_a_share_is_in_its_owners_export_and_vault_only(services, team):
    team.share()
    mark = services.vault.of(team.owner.principal).mark()
    shared, own = team.sam.remember("Ships Fridays.", SHARED), team.sam.remember("Mine.")
    assert services.vault.of(team.owner.principal).mark() != mark
    for one, id, source in ((team.owner, shared, "sam/sams-laptop"), (team.sam, own, "sams-laptop")):
        assert [(entry.id, entry.source) for entry in services.exporter.bundle(one.person).entries] == [
            (id, source)
        ]
        assert list(services.vault.of(one.principal).index().revisions) == [id]


def test_an_import_writes_nothing_to_a_share(services, team, http):
    team.share()
    saved = {"memories": [{"content": "Planted.", "scope": SHARED, "source": "forged"}]}
    answer = http.post(
        "/api/conversations", json=saved, headers={"Authorization": f"Bearer {team.sam.token}"}
    )
    assert "may not use that scope" in answer.text
    bundle = Bundle("test", entries=[Entry(draft=Draft(content="Planted.", scope=SHARED))])
    assert services.importer.run(team.sam.person, bundle).problems
    assert team.owner("recall").ids == []


def test_only_the_owner_purges(services, team):
    team.share()
    id = team.sam.remember("Ships Fridays.", SHARED)
    services.curation.pin(team.sam.person, id)
    with pytest.raises(NotFound):
        services.purger.purge(team.sam.person, [id])
    services.purger.purge(team.owner.person, [id])
    assert team.sam("recall", query="Fridays", follow="all").ids == []


def test_what_a_removed_user_wrote_in_a_share_stays(services, team):
    team.share()
    id = team.sam.remember("Ships Fridays.", SHARED)
    assert "stays there (1)" in services.users.named("sam").sharing[0]
    assert services.users.named("sam").memories == 0
    services.users.remove("sam")
    [block] = team.owner("recall", query="Fridays").blocks
    assert (block["id"], block["author"], block["source"]) == (id, "sam (removed)", "sams-laptop")
    assert services.activity.changes(team.owner.person).events
    assert services.core.db.problems() == []


def test_a_removed_members_unsaved_reads_cost_nobody_elses(services, team):
    team.share()
    team.owner.remember("Deploys are on Fridays.", HERON)
    for assistant in (team.sam, team.owner):
        assert assistant("recall", query="Fridays").ids
    services.users.remove("sam")
    team.flush()
    with services.core.db.read() as tx:
        assert tx.column("SELECT client_id FROM reads") == [team.owner.id]


def test_members_keep_what_they_wrote_when_the_owner_is_removed(services, team):
    name = f"shared:kim/{HERON}"
    for member in ("sam", "owner"):
        team.share(member, owner="kim")
    team.kim.remember("Kim's own.", HERON)
    draft = team.sam.remember("A draft.", name, tags=["kept"])
    team.kim("update", id=team.sam("update", id=draft, content="Sam's last word.").id, content="Kim's edit.")
    left = team.owner.remember("Written before leaving.", name)
    services.shares.leave(team.owner.person, name)
    team.kim("update", id=left, tags=["added-later"])
    assert len(services.users.named("kim").sharing) == 3
    services.users.remove("kim")
    [sams], [owners] = team.sam("recall", query="word").blocks, team.owner("recall").blocks
    assert (sams.body, sams["scope"], sams["tags"]) == ("Sam's last word.", f"shared-kim/{HERON}", "kept")
    assert (owners.body, owners.attributes.get("tags")) == ("Written before leaving.", None)
    assert team.sam("list_scopes").bodies == [f"shared-kim/{HERON}: 1"]


@one_engine
@pytest.mark.parametrize("since", ["removed", "left", "demoted", "deleted"])
def test_a_restore_does_not_give_back_what_was_taken_since(services, team, tmp_path, clock, since):
    share = team.share()
    services.core.db.run(f"VACUUM INTO '{tmp_path / 'earlier.db'}'")
    {
        "removed": lambda: services.shares.remove(team.owner.person, HERON, "sam"),
        "left": lambda: services.shares.leave(team.sam.person, SHARED),
        "demoted": lambda: team.share(role="reader"),
        "deleted": lambda: services.users.remove("sam"),
    }[since]()
    with closing(SqliteDatabase(tmp_path / "earlier.db")) as earlier, earlier.write() as restored:
        assert f"sam's access to {SHARED}" in credentials.valid(restored, clock()).values()
        with services.core.db.read() as present:
            credentials.carry_over(present, restored, clock())
        roles = [one.role for one in sql.accepted_by(restored, share.member_id)]
    assert roles == ([Role.READER] if since == "demoted" else [])


@one_engine
def test_a_released_store_with_several_users_upgrades_with_nothing_shared(home, open_with):
    home.mkdir()
    (home / "memory.db").write_bytes(gzip.decompress((FOLDER / "1.0.0/memory.db.gz").read_bytes()))
    tokens = {}
    with closing(sqlite3.connect(home / "memory.db")) as old, old:
        # 1.0.0 stored the scope shared:owner/projects/private as the last of these.
        for name, scopes in (("sam", "[]"), ("kim", '["projects/private", "shared-owner/projects/private"]')):
            user, client, tokens[name] = new_id(), new_id(), new_token()
            old.execute("INSERT INTO users VALUES (?, ?, 0, NULL)", [user, name])
            old.execute(
                "INSERT INTO clients VALUES (?, ?, 'app', 'token', 0, ?, ?, 0, 'auto', 0, NULL, NULL, NULL)",
                [client, user, scopes, '["memory"]'],
            )
            old.execute(
                "INSERT INTO tokens VALUES (?, ?, 0, NULL, NULL, NULL)", [digest(tokens[name]), client]
            )
        [moved] = old.execute(
            "UPDATE memories SET user_id = ?, source_id = ? WHERE type = 'todo' RETURNING id", [user, client]
        ).fetchone()
    with open_with() as services:
        held = {
            name: services.authenticator.authenticate(token, "192.0.2.1") for name, token in tokens.items()
        }
        seen = {name: services.reader.recall(one, Query()).memories for name, one in held.items()}
        assert (seen["sam"], [one.id for one in seen["kim"]]) == ([], [moved])
        owners = services.reader.recall(services.clients.person(), Query(limit=100)).memories
        assert owners and moved not in [one.id for one in owners]
        assert {one.author for one in [*owners, *seen["kim"]]} == {None}
        for person in map(services.clients.person, ("owner", "sam", "kim")):
            assert services.shares.given(person) == services.shares.received(person) == []
