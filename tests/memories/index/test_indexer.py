import json

import pytest

from gateway.domain.records import Draft
from gateway.memories.queries import Mode, Query
from tests.support.embedding import DEFAULT, Endpoint, embedder, model  # noqa: F401
from tests.support.gateway import Gateway
from tests.support.programs import wait_for

CAR, TEA = "Drives a Skoda Octavia estate.", "Drinks green tea every morning."


def store(services, *contents):
    for content in contents:
        services.memories.remember(services.clients.person(), Draft(content=content))


def first(services, text, mode=Mode.HYBRID):
    found = services.reader.recall(services.clients.person(), Query(text=text, mode=mode)).memories
    return found[0].content if found else None


@pytest.fixture
def endpoint():
    """A real model, cut to another size."""
    real = embedder("minilm")
    with Endpoint(lambda texts: real.passages(texts)[:, :300]) as running:
        yield running


def test_missing_vectors_are_filled_in_the_background(services, open_with, model):  # noqa: F811
    store(services, CAR, *(f"Invoice {number} was paid." for number in range(40)))
    with open_with(embedding_model=model) as later:
        assert later.search.backlog() == 41
        with later.search.running():
            wait_for(lambda: not later.search.backlog())
            assert (later.search.state, first(later, "what car do I own")) == ("hybrid", CAR)


def test_a_search_does_not_wait_for_a_long_backlog_and_finds_it_by_keywords(services, open_with, model):  # noqa: F811
    with open_with(embedding_model=model) as searching:
        store(services, TEA)
        assert first(searching, "favourite beverage") == TEA
        store(services, *(f"Invoice {number} was paid." for number in range(40)), CAR)
        assert first(searching, "skoda") == CAR
        assert searching.search.backlog() == 41


def test_a_client_waits_for_its_own_burst_of_writes_and_others_do_not(services, open_with, principal, model):  # noqa: F811
    writer, other = principal(), principal()
    for content in (*(f"Invoice {number} was paid." for number in range(40)), CAR):
        services.memories.remember(writer, Draft(content=content))
    with open_with(embedding_model=model) as searching:
        query = Query(text="what car do I own")
        assert searching.reader.recall(other, query).memories == []
        assert searching.reader.recall(writer, query).memories[0].content == CAR


def test_a_failing_endpoint_is_asked_once_and_keywords_go_on(open_with, endpoint):
    with open_with(embedding_model="cut", embedding_url=endpoint.url) as services:
        store(services, CAR)
        assert services.search.state == "hybrid"
        endpoint.answer, endpoint.requests = (500, b""), []
        store(services, TEA)
        assert [first(services, "tea"), first(services, "skoda")] == [TEA, CAR]
        assert (services.search.state, len(endpoint.requests)) == ("keyword", 1)
        assert "HTTP 500" in services.search.problem


def test_an_endpoint_that_comes_up_late_is_adopted(open_with, endpoint):
    endpoint.answer = (503, b"")
    with open_with(embedding_model="cut", embedding_url=endpoint.url) as services, services.search.running():
        store(services, CAR, TEA)
        wait_for(lambda: services.search.problem)
        assert first(services, "skoda") == CAR
        endpoint.answer = None
        wait_for(lambda: services.search.state == "hybrid")
        assert first(services, "what car do I own") == CAR


def test_reindex_repairs_both_indexes_under_a_running_process(open_with, model):  # noqa: F811
    with open_with(embedding_model=model) as serving, open_with(embedding_model=model) as command:
        store(serving, CAR, TEA)
        with serving.core.db.write() as tx:
            tx.execute("DELETE FROM memory_terms WHERE seq = 1")
        assert first(serving, "skoda", Mode.KEYWORD) is None
        assert first(serving, "what car do I own") != CAR
        assert command.search.reindex(lambda *_: None) == 2
        assert command.search.backlog() == 0
        assert [first(serving, "skoda", Mode.KEYWORD), first(serving, "what car do I own")] == [CAR, CAR]


@pytest.mark.slow
def test_offline_the_server_answers_by_keywords_and_says_why(home, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with Gateway(home, embedding_model=DEFAULT) as gateway:
        token = gateway.add_client("laptop")["token"]
        gateway.call(token, "remember", content=CAR)
        wait_for(lambda: "the download failed" in gateway.output)
        assert gateway.http.get("/ready").json()["search"] == "keyword"
        assert gateway.call(token, "recall", query="skoda").bodies == [CAR]
        failed = gateway.run("reindex", check=False)
        assert failed.returncode and "EMBEDDING_MODEL" in failed.stderr


@pytest.mark.slow
def test_a_server_finds_by_meaning_what_a_command_wrote_and_reindexed(home, model):  # noqa: F811
    with Gateway(home, embedding_model=model) as gateway:
        token = gateway.add_client("laptop")["token"]
        wait_for(lambda: gateway.http.get("/ready").json()["search"] == "hybrid")
        gateway.run("remember", TEA)
        gateway.run("remember", CAR)
        assert gateway.call(token, "recall", query="what car do I own").bodies[0] == CAR
        assert json.loads(gateway.run("reindex", "--json").stdout) == {
            "memories": 2,
            "messages": 0,
            "search": "hybrid",
        }
        assert gateway.call(token, "recall", query="what car do I own").bodies[0] == CAR
