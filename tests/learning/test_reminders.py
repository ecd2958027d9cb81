from dataclasses import replace

import pytest

from tests.support.replies import Reply


@pytest.fixture
def client(principal):
    return replace(principal(), project="projects/heron")


@pytest.mark.parametrize("words", ["plain words ", "длинные слова ", "長い文章です。", "🐦 "])
@pytest.mark.parametrize("max_bytes", [2000, 9000])
def test_it_is_whole_blocks_within_the_limit_in_any_script(services, call, client, words, max_bytes):
    for number in range(25):
        call(client, "remember", content=f"Note {number}: {words * 30}", scope=client.project)
        call(client, "session_attempt", approach=f"Try {number}: {words * 9}", outcome="rejected")
    given = services.reminders.compose(client, f"Note 3: {words * 30}", (), max_bytes, brief=True)
    assert len(given.text.encode()) <= max_bytes
    assert words.strip() not in Reply(given.text).outside
    # A line of the index shows no id, but its memory has been sent too.
    assert set(given.ids) >= set(Reply(given.text).ids) != set()
    assert len(given.ids) == len(set(given.ids)) == given.text.count("Note ")


def test_dead_ends_are_the_projects_own_and_need_the_learning_tools(services, call, principal, client):
    for scope in ("projects/heron", "projects/basalt"):
        call(client, "session_start", task="Build", scope=scope)
        call(client, "session_attempt", approach=f"Cache {scope}", outcome="rejected")
    text = services.reminders.compose(client, "", (), 9000, brief=True).text
    assert "Cache projects/heron" in text and "basalt" not in text
    plain = replace(principal(tool_sets=("memory",)), project=client.project)
    assert "Cache" not in services.reminders.compose(plain, "", (), 9000, brief=True).text


def test_a_prompt_is_matched_in_its_project_and_is_not_stored(services, call, client):
    for scope, port in (("projects/heron", 5544), ("projects/basalt", 6655)):
        call(client, "remember", content=f"The staging database listens on port {port}.", scope=scope)
    prompt = "Which port does the staging database listen on?"
    given = services.reminders.compose(client, prompt, (), 9000, brief=False)
    assert Reply(given.text).bodies == ["The staging database listens on port 5544."]
    assert services.reminders.compose(client, prompt, given.ids, 9000, brief=False).text == ""
    services.usage.flush()
    with services.core.db.read() as tx:
        assert "Which port" not in str([tx.rows(f"SELECT * FROM {table}") for table in tx.tables()])
