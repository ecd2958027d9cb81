"""`purge --secrets`. The secret is one that only a pattern added later knows."""

import secrets
from datetime import timedelta

import pytest

from gateway.codeindex.records import Module
from gateway.conversations.sql.rows import Selection
from gateway.domain.errors import Denied
from gateway.domain.principal import ToolSet
from gateway.domain.records import Draft
from gateway.memories.editing import Edit
from gateway.memories.queries import Query
from gateway.style.samples import CompletionOutcome
from tests.support.chats import START, chat
from tests.support.embedding import Endpoint
from tests.support.gateway import Gateway
from tests.support.traces import files_holding, holding

RULE = {"badge": "zq[a-z]{9}x"}
MARKER = "[REDACTED:badge]"


@pytest.fixture
def word():
    return "zq" + "".join(secrets.choice("bcdfgkmpv") for _ in range(9)) + "x"


def remember(services, person, content, **fields):
    return services.memories.remember(person, Draft(content=content, **fields)).memory.id


def column(services, sql):
    with services.core.db.read() as tx:
        return tx.column(sql)


def test_no_trace_is_left_of_any_kind_of_text(services, open_with, owner, principal, call, word):
    client = principal(tool_sets=tuple(ToolSet))
    fields = {"title": word, "tags": (word,), "metadata": {word: word}, "scope": f"projects/{word}"}
    first = remember(services, owner, f"The door opens to {word}", **fields)
    second = services.memories.update(owner, first, Edit(content=f"The gate opens to {word}")).memory.id
    services.memories.update(owner, second, Edit(tags=("other",)))
    services.memories.forget(owner, remember(services, owner, f"Trashed {word}"))
    remember(services, principal(review=True), f"Proposed {word}")
    call(client, "session_start", task=f"Try {word}")
    call(client, "session_attempt", approach=word, outcome="rejected", reason=word)
    services.style.log(client, f"a = {word}", word, CompletionOutcome.CORRECTED, f"b({word})", "python")
    sizes = {"language": "python", "digest": "0" * 8, "tokens": 9, "modified": 1}
    services.code.update(client, "heron", [Module(path=f"{word}.py", doc=word, **sizes)], [])
    record = chat("a", f"My badge is {word}", "Noted.", title=word)
    services.recorder.add(owner, [record])

    with open_with(redact=RULE) as later:
        found = later.purger.find_secrets(owner)
        assert files_holding(word, later)
        assert later.purger.purge(owner, [], secrets=True).redacted == found
        assert files_holding(word, later) == []
        assert later.core.db.problems() == []
        assert later.purger.find_secrets(owner) == []
        assert later.recorder.add(owner, [record])[0].added == 0
    assert word not in repr(found)
    assert call(owner, "recall", query="gate").bodies == [f"The gate opens to {MARKER}"]
    assert call(owner, "get", id=second, follow="full_history").ids == [first, second]
    assert call(client, "search_conversations", query="badge").bodies == [f"My badge is {MARKER}"]


def test_no_trace_is_left_of_a_conversations_earlier_title(services, open_with, owner, word):
    services.recorder.add(owner, [chat("a", "Hello", title=word)])
    services.recorder.add(owner, [chat("a", "Hello", "Hi", title="Badges")])
    with open_with(redact=RULE) as later:
        later.purger.purge(owner, [], secrets=True)
        assert files_holding(word, later) == []
        assert len(later.conversation_search.find(owner, "badges", Selection()).hits) == 1


@pytest.mark.parametrize("imported_since", [False, True])
def test_a_conversation_whose_source_id_is_cleaned_is_still_recognised(
    services, open_with, owner, word, imported_since
):
    record = chat(word, "one", "two", step=timedelta(days=1), source="my-app")
    services.recorder.add(owner, [record])
    services.forgetting.forget(owner, Selection(before=START + timedelta(hours=1)))
    with open_with(redact=RULE) as later:
        if imported_since:
            later.recorder.add(owner, [record])
        assert [one.kinds for one in later.purger.purge(owner, [], secrets=True).redacted] == [["badge"]]
        assert files_holding(word, later) == []
        assert later.recorder.add(owner, [record])[0].added == 0


def test_only_a_person_cleans_and_only_their_own(services, open_with, owner, stranger, principal, word):
    remember(services, stranger, word)
    remember(services, owner, "The lighthouse is white")
    before = column(services, "SELECT content || updated FROM memories ORDER BY seq")
    with open_with(redact=RULE) as later:
        assert later.purger.purge(owner, [], secrets=True).redacted == []
        with pytest.raises(Denied):
            later.purger.purge(principal(), [], secrets=True)
    assert column(services, "SELECT content || updated FROM memories ORDER BY seq") == before


def test_the_vector_of_a_cleaned_memory_is_made_again(open_with, word):
    with Endpoint(lambda texts: [[1, word in text, 0] for text in texts]) as endpoint:
        model = {"embedding_model": "stand-in", "embedding_url": endpoint.url}
        with open_with(**model) as services:
            owner = services.clients.person()
            for content in ("Before", word, "After"):
                remember(services, owner, content)
            services.search.reindex(lambda *_: None)
            assert len(set(column(services, "SELECT vector FROM embeddings"))) == 2
        with open_with(**model, redact=RULE) as later:
            later.purger.purge(owner, [], secrets=True)
            assert len(column(later, "SELECT vector FROM embeddings")) == 1
            later.reader.recall(owner, Query(text="A search embeds what it needs"))
            vectors = column(later, "SELECT vector FROM embeddings")
            assert (len(vectors), len(set(vectors))) == (3, 1)


def test_a_memory_that_would_outgrow_its_limit_is_named_and_kept(services, open_with, owner, word):
    id = remember(services, owner, "Short", title=f"{word} " * 70)
    with open_with(redact=RULE) as later:
        [problem] = later.purger.purge(owner, [], secrets=True).not_redacted
    assert id in problem


@pytest.mark.slow
def test_the_command_previews_and_then_cleans(home, word):
    Gateway(home).run("remember", f"The door opens to {word}")
    gateway = Gateway(home, redact='{"badge": "zq[a-z]{9}x"}')
    preview = gateway.run("purge", "--secrets", "--dry-run").stdout
    assert f"The door opens to {MARKER}\nThis would erase 1 secret." in preview
    assert holding(word, home)
    assert "Erased 1 secret from the store" in gateway.run("purge", "--secrets").stdout
    assert holding(word, home) == []
    assert gateway.json("purge", "--secrets")["redacted"] == []
