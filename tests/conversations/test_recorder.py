from dataclasses import replace

import pytest

from gateway.conversations.cleaning import MESSAGE_BYTES, clean_conversation
from gateway.conversations.records import Receipt, SavedMemory
from gateway.conversations.sql import rows
from gateway.domain.errors import Denied
from gateway.domain.principal import ToolSet
from gateway.domain.records import Draft, Status
from gateway.safety import blocks
from tests.support.chats import HISTORY, START, chat

KEY = "ghp" + "_" + "R2d9Tf4Wb8Lm3Vc6Hn5Js1Yp07Qx4Ke8Zu2A"


@pytest.fixture
def stored(services, owner):
    def read():
        with services.core.db.read() as tx:
            found = rows.conversations(tx, owner, rows.Selection())
            return {
                (one.source_id, one.scope): [m.content for m in rows.messages_of(tx, one)] for one in found
            }

    return read


def test_sending_again_adds_only_the_new_messages(services, owner, stored):
    add = services.recorder.add
    assert add(owner, [chat("a", "one", "two")]) == [Receipt(added=2, created=True)]
    assert add(owner, [chat("a", "one", "two")]) == [Receipt(present=2)]
    longer = chat("a", "one", "two", "one", "four")
    assert add(owner, [replace(longer, messages=longer.messages[1:])]) == [Receipt(added=2, present=1)]
    assert stored() == {("a", "global"): ["one", "two", "one", "four"]}


def test_equal_messages_with_no_time_are_all_kept_even_when_sent_apart(services, owner, stored):
    pieces = list(
        clean_conversation(services.core.cleaner, chat("a", *["yes", "ok"] * 300, at=None)).pieces()
    )
    for piece in pieces * 2:
        services.recorder.store(owner, [piece])
    assert len(pieces) == 2
    assert stored() == {("a", "global"): ["yes", "ok"] * 300}


def test_an_apps_id_holds_across_scopes_and_a_bare_id_within_one(services, owner, stored):
    for scope in ("a", "b"):
        services.recorder.add(
            owner, [chat("1", "hi", scope=scope), chat("x", "hi", scope=scope, source="codex")]
        )
    assert set(stored()) == {("1", "a"), ("1", "b"), ("x", "a")}


def test_secrets_are_redacted_everywhere_and_ids_stay_apart(services, owner, stored):
    records = [chat(f"{KEY} {n}", f"Use {KEY}", title=KEY) for n in (1, 2)]
    receipts = services.recorder.add(owner, records)
    assert [len(receipt.redacted) for receipt in receipts] == [1, 1]
    assert len(stored()) == 2
    with services.core.db.read() as tx:
        tables = ("conversations", "messages", "message_terms")
        assert KEY[4:20].lower() not in str([tx.rows(f"SELECT * FROM {table}") for table in tables]).lower()


def test_our_own_blocks_are_not_history(services, owner, stored):
    echo = blocks.reply(blocks.data_block("scopes", "private <memory id> text", id="1"))
    services.recorder.add(owner, [chat("a", f"{echo}\nWhat now?", echo, "#include <memory>\n</memory>")])
    assert stored() == {("a", "global"): ["What now?", "#include <memory>\n</memory>"]}


def test_a_bad_record_or_message_costs_only_itself(services, owner, stored):
    records = [chat("a", "hi", scope="?"), chat("b", "x" * (MESSAGE_BYTES + 1), "Too long.")]
    first, second = services.recorder.add(owner, records)
    assert "scope" in first.problem
    assert "Message 1 was left out" in second.problem
    assert stored() == {("b", "global"): ["Too long."]}


def test_a_dry_run_counts_and_stores_nothing(services, owner, stored):
    assert services.recorder.add(owner, [chat("a", "hi")], dry_run=True) == [Receipt(added=1, created=True)]
    assert stored() == {}


@pytest.mark.parametrize("grant", [{}, HISTORY | {"read_only": True}, HISTORY | {"review": True}])
def test_adding_needs_the_history_set_and_the_right_to_change(services, principal, grant):
    with pytest.raises(Denied):
        services.recorder.add(principal(**grant), [chat("a", "hi")])


def test_a_client_neither_sees_nor_extends_a_conversation_outside_its_scopes(
    services, owner, principal, stored
):
    services.recorder.add(owner, [chat("a", "hi", source="codex", scope="private")])
    limited = principal(scopes=("work",), **HISTORY)
    records = [chat("a", "hi", "more", source="codex", scope=scope) for scope in ("private", None)]
    refused, apart = services.recorder.add(limited, records)
    assert "may not use that scope" in refused.problem
    assert apart == Receipt(added=2, created=True)
    assert stored() == {("a", "private"): ["hi"], ("a", "work"): ["hi", "more"]}


class TestSavedMemories:
    @pytest.fixture
    def statuses(self, services):
        def read():
            with services.core.db.read() as tx:
                return dict(tx.rows("SELECT content, status FROM memories"))

        return read

    def instructions(self, text, year):
        return SavedMemory(
            Draft(content=text, title="Instructions", occurred_at=START.replace(year=year)), "chatgpt"
        )

    def test_an_uncertain_one_waits_and_does_not_return_once_purged(self, services, owner, statuses):
        saved = [SavedMemory(Draft(content="Has a dog."), "chatgpt", uncertain=True)]
        services.saved_memories.add(owner, saved)
        assert statuses() == {"Has a dog.": Status.PENDING}
        with services.core.db.write() as tx:
            tx.execute("DELETE FROM memories")
        assert services.saved_memories.add(owner, saved) == [Receipt(present=1)]

    def test_a_newer_wording_supersedes_and_an_older_one_waits(self, services, owner, statuses):
        for text, year in (("Be brief.", 2024), ("Be thorough.", 2025), ("Be funny.", 2023)):
            services.saved_memories.add(owner, [self.instructions(text, year)])
        assert statuses() == {"Be brief.": "superseded", "Be thorough.": "active", "Be funny.": "pending"}

    def test_they_need_the_memory_set_too(self, services, principal):
        [receipt] = services.saved_memories.add(
            principal(tool_sets=(ToolSet.HISTORY,)), [self.instructions("a", 2024)]
        )
        assert "lacks the memory tools" in receipt.problem
