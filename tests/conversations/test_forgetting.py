from datetime import timedelta

import pytest

from gateway.conversations.cleaning import clean_conversation
from gateway.conversations.forgetting import Forgotten
from gateway.conversations.sql.rows import Selection
from gateway.db import copying
from gateway.db.sqlite import SqliteDatabase
from gateway.domain.errors import Denied, Invalid, NotFound
from tests.support.chats import HISTORY, START, chat

DAY = timedelta(days=1)
CHATS = [
    chat("a", "heron one", "heron two", "heron three", step=DAY, source="chatgpt"),
    chat("b", "heron four", at=START + 9 * DAY, source="codex", scope="work"),
]


@pytest.fixture(autouse=True)
def _stored(services, owner):
    services.recorder.add(owner, CHATS)


@pytest.fixture
def left(services, owner):
    def search():
        hits = services.conversation_search.find(owner, "heron", Selection()).hits
        return {hit.message.content.split()[1] for hit in hits}

    assert len(search()) == 4  # So that the index has seen what is to go.
    return search


@pytest.mark.parametrize(
    ("selection", "kept"),
    [
        (Selection(source="ChatGPT"), {"four"}),
        (Selection(scope="work"), {"one", "two", "three"}),
        (Selection(after=START + DAY, before=START + 2 * DAY), {"one", "three", "four"}),
        (Selection(after=START + DAY, source="chatgpt"), {"one", "four"}),
        (Selection(), set()),
    ],
)
def test_what_is_forgotten_is_not_found_and_does_not_return(services, owner, left, selection, kept):
    expected = services.forgetting.preview(owner, selection)
    assert services.forgetting.forget(owner, selection) == expected
    assert expected.messages == 4 - len(kept)
    assert sum(receipt.forgotten for receipt in services.recorder.add(owner, CHATS)) == expected.messages
    assert left() == kept


def test_a_forgotten_conversation_stays_out_when_it_grows_until_a_person_restores_it(services, owner, left):
    [conversation] = services.conversations.newest(owner, Selection(source="codex"), 1)
    assert services.forgetting.forget(owner, Selection(ids=(conversation.id.lower(),))) == Forgotten(1, 1)
    grown = chat("b", "heron four", "heron five", at=START + 9 * DAY, source="codex", scope="elsewhere")
    services.recorder.add(owner, [grown])
    assert left() == {"one", "two", "three"}
    services.recorder.store(owner, [clean_conversation(services.core.cleaner, grown)], restore=True)
    assert left() == {"one", "two", "three", "four", "five"}


def test_messages_keep_their_positions_and_later_ones_are_still_added(services, owner):
    services.forgetting.forget(owner, Selection(after=START + DAY, before=START + 3 * DAY))
    services.recorder.add(
        owner, [chat("a", "heron one", "heron two", "heron three", "new", step=DAY, source="chatgpt")]
    )
    [conversation] = services.conversations.newest(owner, Selection(source="chatgpt"), 1)
    messages = services.conversations.messages(owner, conversation)
    assert [(one.position, one.content) for one in messages] == [(1, "heron one"), (4, "new")]
    assert conversation.messages == 2


def test_a_messages_id_does_not_forget_its_conversation(services, owner):
    hit = services.conversation_search.find(owner, "one", Selection()).hits[0]
    with pytest.raises(Invalid, match="message's id"):
        services.forgetting.forget(owner, Selection(ids=(hit.message.id,)))


def test_only_the_person_forgets_and_only_their_own(services, owner, principal, stranger, left):
    with pytest.raises(Denied):
        services.forgetting.forget(principal(**HISTORY), Selection())
    with pytest.raises(NotFound):
        services.forgetting.forget(
            stranger, Selection(ids=(services.conversations.newest(owner, Selection(), 1)[0].id,))
        )
    assert services.forgetting.forget(stranger, Selection()) == Forgotten(0, 0)
    assert len(left()) == 4


def test_undo_takes_back_what_a_client_added(services, owner, principal, stranger, clock, left):
    client = principal(**HISTORY)
    services.recorder.add(client, [chat("a", "heron planted", source="chatgpt"), chat("c", "heron planted")])
    assert services.undo.added_messages(stranger, client.client_id, clock()) == 0
    assert services.undo.added_messages(owner, client.client_id, clock()) == 2
    services.undo.revert(owner, client.client_id, clock())
    assert left() == {"one", "two", "three", "four"}
    assert services.conversations.totals(owner) == {"chatgpt": (1, 3), "codex": (1, 1)}


def test_a_removed_users_history_goes_with_them(services, stranger, left):
    services.recorder.add(stranger, [chat("s", "heron theirs")])
    services.users.remove("stranger")
    with services.core.db.read() as tx:
        assert [
            tx.value(f"SELECT count(*) FROM {one}")
            for one in ("messages", "message_terms", "message_backlog")
        ] == [4] * 3
    assert len(left()) == 4


def test_a_copy_of_the_store_is_searchable_and_knows_what_was_forgotten(services, owner, open_with, tmp_path):
    services.forgetting.forget(owner, Selection(source="codex"))
    (home := tmp_path / "copy").mkdir()
    target = SqliteDatabase(home / services.core.home.store.name)
    copying.transfer(services.core.db, target, lambda *_: None)
    target.close()
    with open_with(home=home, database_url=None) as copy:
        copy.recorder.add(owner, CHATS)
        assert len(copy.conversation_search.find(owner, "heron", Selection()).hits) == 3


@pytest.mark.parametrize("database_url", [None])
def test_a_purge_leaves_no_trace_in_the_files(services, owner, home):
    services.recorder.add(owner, [chat("zq7xid", "The zq7xword", title="zq7xtitle", source="claude")])
    services.forgetting.forget(owner, Selection(source="claude"))
    services.purger.purge(owner, [])
    services.core.db.close()
    assert not [path for path in home.rglob("*") if path.is_file() and b"q7x" in path.read_bytes()]
