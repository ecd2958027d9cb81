"""Changes of model, analyser and splitter, under processes that go on answering."""

import json
import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from huggingface_hub import constants

from gateway.app import Services
from gateway.db import meta
from gateway.domain.principal import Grant
from gateway.domain.records import Draft
from gateway.memories.index import embeddings, model_record, reanalysis
from gateway.memories.queries import Mode, Query
from gateway.models import catalog, prepared
from gateway.search import passages
from gateway.settings import Settings
from tests.support.embedding import DEFAULT, Endpoint, embedder
from tests.support.gateway import Gateway
from tests.support.programs import wait_for

CAR, TEA = "Drives a Skoda Octavia estate.", "Drinks green tea every morning."
E5 = catalog.FORMER_DEFAULT


@pytest.fixture
def process(services):
    """Services on the test's store, as `serve` or `stdio` would build them. With no settings, the defaults."""

    def build(serving=False, **settings):
        return Services(replace(services.core, settings=Settings(**settings), serving=serving))

    return build


@contextmanager
def running(services):
    with services.search.running():
        yield services


def store(services, *contents, **fields):
    for content in contents:
        services.memories.remember(services.clients.person(), Draft(content=content, **fields))


def first(services, text="what car do I own", mode=Mode.SEMANTIC):
    found = services.reader.recall(services.clients.person(), Query(text=text, mode=mode)).memories
    return found[0].content if found else None


def keys(services):
    with services.core.db.read() as tx:
        return embeddings.models(tx)


def settled(services, name):
    active = services.search.embedder  # Read once: it is None while the next model loads.
    return active and keys(services) == [active.key] == [embedder(name).key]


def recorded(services):
    with services.core.db.read() as tx:
        return model_record.recorded(tx)


@pytest.fixture
def released(process):
    """A store as 1.0.0 left it: e5's vectors, and no record of the model."""
    embedder(E5)
    old = process(embedding_model=E5)
    store(old, CAR, TEA)
    assert first(old) == CAR
    assert (keys(old), recorded(old)) == ([embedder(E5).key], None)
    return old


def test_the_old_model_answers_until_the_new_one_s_vectors_are_complete(released, process):
    real, allowed = embedder("minilm"), threading.Event()

    def embed(texts):
        if CAR in texts:
            allowed.wait(60)
        return real.passages(texts)[:, :300]

    with (
        Endpoint(embed) as endpoint,
        running(process(serving=True, embedding_model="cut", embedding_url=endpoint.url)) as serve,
    ):
        wait_for(lambda: any(CAR in request["input"] for request in endpoint.requests))
        store(serve, "The cat is called Miso.")
        assert (first(serve), first(serve, "my pet")) == (CAR, "The cat is called Miso.")
        assert (serve.search.models(), serve.search.embedder.key) == ((E5, "cut"), embedder(E5).key)
        allowed.set()
        wait_for(lambda: embedder(E5).key not in keys(serve))
        assert (first(serve), first(serve, "my pet")) == (CAR, "The cat is called Miso.")
        assert serve.search.models() == ("cut", None)


def test_an_upgraded_store_moves_to_the_default_model_and_others_follow(released, process):
    embedder()
    with running(process(embedding_model=E5)) as stdio:
        wait_for(lambda: recorded(stdio))
        with running(process(serving=True)) as serve:
            wait_for(lambda: settled(serve, DEFAULT) and settled(stdio, DEFAULT))
            assert first(serve) == first(stdio) == CAR


def test_offline_an_upgraded_store_goes_on_with_its_old_model(
    released, process, tmp_path, monkeypatch, caplog
):
    folder = prepared.location(catalog.find(E5))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    shutil.copytree(folder, prepared.location(catalog.find(E5)))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with running(process(serving=True)) as serve:
        wait_for(lambda: "the download failed" in caplog.text and serve.search.embedder)
        store(serve, "The cat is called Miso.")
        assert (first(serve), first(serve, "my pet")) == (CAR, "The cat is called Miso.")
        assert settled(serve, E5)
        assert "goes by keywords" not in caplog.text


def test_a_model_that_was_set_explicitly_stays(released, process):
    with running(process(serving=True, embedding_model="e5")) as serve:
        wait_for(lambda: recorded(serve) and settled(serve, E5))
        assert serve.search.models() == (E5, None)


@pytest.mark.parametrize("settings", [{}, {"embedding_model": "minilm"}])
def test_stdio_uses_the_server_s_model_even_before_the_upgraded_server_has_run(released, process, settings):
    released.clients.add(released.clients.person(), "laptop", Grant())
    with running(process(**settings)) as stdio:
        wait_for(lambda: stdio.search.embedder)
        store(stdio, "The cat is called Miso.")
        assert first(stdio, "my pet") == "The cat is called Miso."
    assert (keys(stdio), recorded(stdio)) == ([embedder(E5).key], None)


def test_with_no_server_stdio_moves_to_the_default_but_not_away_from_a_chosen_model(released, process):
    with running(process()) as stdio:
        wait_for(lambda: settled(stdio, DEFAULT))
    with running(process(embedding_model="e5")) as stdio:
        wait_for(lambda: settled(stdio, E5))
    with running(process()) as stdio:
        wait_for(lambda: settled(stdio, E5))
    assert recorded(stdio).upcoming is None


def test_reindex_changes_the_server_s_model_only_when_told_which(released, process):
    with running(process(serving=True, embedding_model="e5")) as serve:
        wait_for(lambda: recorded(serve))
        process().search.reindex(lambda *_: None)
        assert keys(serve) == [embedder(E5).key]
        process(embedding_model="minilm").search.reindex(lambda *_: None)
        wait_for(lambda: settled(serve, "minilm"))
        assert first(serve) == CAR


def test_terms_are_rebuilt_in_steps_between_which_everything_is_found(services, process, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("gateway.memories.index.keywords._labels", lambda *_: "")
        store(services, *(f"Invoice {number} was paid." for number in range(25)))
        store(services, "Renew it before June", tags=("passport",))
    with services.core.db.write() as tx:
        assert not reanalysis.is_due(tx)
        meta.put(tx, "analyser_version", "1")
    monkeypatch.setattr(reanalysis, "_STEP_SECONDS", 0)
    with services.core.db.write() as tx:
        reanalysis.step(tx)
    assert [first(services, f"invoice {number}") for number in (3, 23)] == [
        "Invoice 3 was paid.",
        "Invoice 23 was paid.",
    ]
    assert first(services, "passport") is None
    with running(process(embedding_model=None)), running(process(embedding_model=None)):
        wait_for(lambda: first(services, "passport"))
        wait_for(lambda: not is_due(services))


def test_a_new_splitter_has_passages_cut_and_embedded_again(process, monkeypatch):
    embedder()
    before = process()
    store(before, f"{TEA} " * 14 + CAR)
    assert first(before)
    monkeypatch.setattr(passages, "VERSION", passages.VERSION + 1)
    monkeypatch.setattr(passages, "_WHOLE", 400)
    with running(process(serving=True)) as serve:
        wait_for(lambda: not is_due(serve) and not serve.search.backlog())
        with serve.core.db.read() as tx:
            assert tx.value("SELECT count(*) FROM embeddings") == 2
        assert CAR in first(before)


def is_due(services):
    with services.core.db.read() as tx:
        return reanalysis.is_due(tx)


@pytest.mark.slow
def test_a_command_with_another_model_uses_and_reports_the_server_s(home):
    embedder("minilm")
    with Gateway(home, embedding_model="minilm") as gateway:
        wait_for(lambda: gateway.http.get("/ready").json()["search"] == "hybrid")
        gateway.settings["embedding_model"] = "e5"
        gateway.run("remember", CAR)
        wait_for(lambda: not json.loads(gateway.run("status", "--json").stdout)["embedding"]["backlog"])
        assert "MiniLM" in gateway.run("status").stdout
        assert CAR in gateway.run("recall", "what car do I own", "--mode", "semantic").stdout
