import pytest

from gateway.domain.errors import Invalid, NotFound
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.mcp.calls import tool_caller
from tests.support.chats import HISTORY, chat

CALLS = {"recall": {"query": "tea"}, "get_context": {"task": "tea"}, "search_conversations": {"query": "tea"}}


def rows(services):
    for job in services.jobs():
        if job.flushes:
            job.run()
    with services.core.db.read() as tx:
        return {f"{name} {row}" for name in tx.tables() for row in tx.rows(f"SELECT * FROM {name}")}


@pytest.mark.parametrize("tool", CALLS)
def test_a_preview_is_the_real_reply_and_leaves_no_trace(services, owner, call, tool):
    client = services.clients.add(owner, "laptop", Grant(**HISTORY)).client
    services.memories.remember(owner, Draft(content="Tea at four"))
    services.recorder.add(owner, [chat("a", "Tea at four?")])
    principal, before = services.clients.principal_of(owner, client), rows(services)
    preview = tool_caller(services).preview(principal, tool, CALLS[tool])
    assert "Tea at four" in preview
    assert rows(services) == before
    assert preview == call(principal, tool, **CALLS[tool]).text
    assert rows(services) != before


def test_a_preview_shows_a_refusal_and_never_writes(services, owner, stranger, call):
    client = services.clients.add(owner, "laptop", Grant()).client
    principal, tools = services.clients.principal_of(owner, client), tool_caller(services)
    refusal = call(principal, "search_conversations", query="tea")
    assert refusal.failed
    assert tools.preview(principal, "search_conversations", {"query": "tea"}) == refusal.text
    with pytest.raises(Invalid):
        tools.preview(principal, "remember", {"content": "Tea"})
    with pytest.raises(NotFound):
        services.clients.principal_of(stranger, client)
