"""A user's conversations, sign-in methods, shares and imports move with the store, and go with the user."""

import secrets
from contextlib import closing

import pytest

from gateway.accounts.signin.records import Identity, Passkey
from gateway.accounts.sql import methods
from gateway.conversations.records import SavedMemory
from gateway.conversations.sql.rows import Selection
from gateway.db import copying
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.records import Draft, new_id
from gateway.startup import open_postgres
from gateway.transfer.bundle import Bundle, Entry
from tests.support.chats import chat
from tests.support.sharing import HERON, Team
from tests.support.traces import files_holding

TABLES = (
    *("conversations", "messages", "message_terms", "message_backlog", "forgotten_conversations"),
    *("saved_memories", "conversation_reads", "passkeys", "identities", "shares", "member_usage"),
    "imported_files",
)


@pytest.fixture
def word():
    """New for each test, since other tests' schemas stay in the same PostgreSQL database."""
    return f"zq{secrets.token_hex(4)}x"


@pytest.fixture(autouse=True)
def _a_user_of_everything(services, clock, tmp_path, word):
    team = Team(services, "sam")
    sam = team.sam.person
    team.share()
    team.owner.remember("Deploys are on Fridays.", HERON)
    services.recorder.add(sam, [chat(word, word, title=word), chat("b", word, source="codex")])
    services.forgetting.forget(sam, Selection(source="codex"))
    services.saved_memories.add(sam, [SavedMemory(Draft(content=f"Saved {word}"), "chatgpt")])
    services.importer.run(sam, Bundle("list", [Entry(draft=Draft(content=word))]), path=tmp_path)
    own = {"user_id": sam.user_id, "name": word, "created": clock(), "last_used": None}
    key = {"credential_id": b"\0\xff", "public_key": b"\xfe\0", "sign_count": 1}
    with services.core.db.write() as tx:
        methods.insert(tx, Passkey(id=new_id(), host="localhost", **key, **own))
        methods.insert(tx, Identity(id=new_id(), issuer="https://id.example", subject_hash="0", **own))
    team.sam("recall", query="Fridays")
    team.sam("search_conversations", query=word)
    team.flush()
    assert all(rows(services.core.db).values())


def rows(db):
    with db.read() as tx:
        return {table: tx.rows(f"SELECT * FROM {table} ORDER BY 1, 2") for table in TABLES}


@pytest.mark.slow
@pytest.mark.parametrize("database_url", [None])
def test_they_reach_postgresql_and_return(services, postgres, tmp_path):
    with (
        postgres.database() as url,
        closing(open_postgres(url)) as there,
        closing(SqliteDatabase(tmp_path / "back.db")) as back,
    ):
        copying.transfer(services.core.db, there, lambda *_: None)
        copying.transfer(there, back, lambda *_: None)
        assert rows(back) == rows(services.core.db)


def test_removing_the_user_and_purging_leaves_no_trace(services, owner, word):
    services.users.remove("sam")
    services.purger.purge(owner, [])
    assert not any(rows(services.core.db).values())
    assert files_holding(word, services) == []
